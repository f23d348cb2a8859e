//! Reads the counterexamples of a JSON report of `check`, `ci` or `simulate`.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;
use stabcheck_results::HeaderOverrides;
use stabcheck_results::json::{
    CheckDocument, ConfigurationRecord, PropertyRecord, SimulationDocument, TraceRecord, VERSION,
};
use stabcheck_source::read_text;

use super::error::ReportError;
use super::selection::select_results;
use super::simulation::SavedSimulation;
use crate::{Error, Options, Result, Spec};

/// The maximum size of a saved report.
const MAX_REPORT_BYTES: usize = 256 << 20;

/// A counterexample, and the configuration that it was found in.
pub(super) struct SavedCounterexample {
    pub property: String,
    /// It is well formed.
    pub trace: TraceRecord,
    pub configuration: ConfigurationRecord,
    pub overrides: HeaderOverrides,
    /// The names of the isomorphic graphs that reused this counterexample.
    pub isomorphic_graphs: Vec<String>,
    /// The simulation that found the counterexample, or `None` if `check` or `ci` found it.
    pub simulation: Option<SavedSimulation>,
}

impl SavedCounterexample {
    /// Returns `given_options`, completed with the saved constants and header overrides.
    ///
    /// A declaration that no option overrode is the current spec's, because a fix may have changed it.
    pub fn merge_options(&self, given_options: &Options) -> Options {
        let mut options = given_options.clone();
        let settings =
            self.list_settings().into_iter().map(|(name, value)| format!("{name}={value}"));
        options.set = settings.chain(options.set).collect();
        options.daemon = options.daemon.or(self.overrides.daemon);
        options.fairness = options.fairness.or(self.overrides.fairness);
        options.knowledge = options.knowledge.or(self.overrides.knowledge);
        options
    }

    /// Returns the name and the value of each saved constant, sorted by name.
    pub fn list_settings(&self) -> Vec<(String, String)> {
        list_settings(&self.configuration)
    }

    /// Returns the value of `check --faults`. That of `simulate --faults` does not restrict the start
    /// states, so it does not affect the property.
    pub fn get_fault_count(&self) -> Option<u32> {
        self.configuration.faults.filter(|_| self.simulation.is_none())
    }
}

fn list_settings(configuration: &ConfigurationRecord) -> Vec<(String, String)> {
    configuration.set.iter().map(|(name, value)| (name.clone(), value.clone())).sorted().collect()
}

/// Reads the counterexamples to `properties` of `spec` from the report at `path`, or those to all
/// its properties if `properties` is empty. The result is not empty.
pub(super) fn read_counterexamples(
    path: &Path,
    spec: &Spec,
    properties: &[String],
) -> Result<Vec<SavedCounterexample>> {
    let mut counterexamples = parse_report(&read_text(path, MAX_REPORT_BYTES)?, spec)
        .map_err(|error| error.with_path(path))?;
    let report_path = path.display();
    let is_saved = |name: &String| counterexamples.iter().any(|saved| saved.property == *name);
    if let Some(name) = properties.iter().find(|name| !is_saved(name)) {
        return Err(Error::from_message(format!(
            "{report_path} has no counterexample to `{name}`"
        )));
    }
    counterexamples.retain(|saved| properties.is_empty() || properties.contains(&saved.property));
    if counterexamples.is_empty() {
        let spec_path = spec.path.display();
        let message = format!("{report_path} has no counterexample to replay on {spec_path}");
        return Err(Error::from_message(message));
    }
    Ok(counterexamples)
}

type ParseResult<T> = std::result::Result<T, ReportError>;

/// The top-level keys that determine the schema of a report.
#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct DocumentHeader {
    version: u64,
    /// Only `simulate` writes it.
    seed: Option<IgnoredAny>,
}

fn parse_report(text: &str, spec: &Spec) -> ParseResult<Vec<SavedCounterexample>> {
    serde_json::from_str::<IgnoredAny>(text).map_err(ReportError::Syntax)?;
    let DocumentHeader { version, seed } =
        serde_json::from_str(text).map_err(ReportError::Schema)?;
    if version != u64::from(VERSION) {
        return Err(ReportError::Version(version));
    }
    let counterexamples = if seed.is_some() {
        collect_simulated(serde_json::from_str(text).map_err(ReportError::Schema)?, spec)?
    } else {
        let document: CheckDocument = serde_json::from_str(text).map_err(ReportError::Schema)?;
        collect_checked(select_results(document.results, &spec.path)?)
    };
    match counterexamples.iter().find(|saved| !saved.trace.is_well_formed()) {
        Some(saved) => Err(ReportError::MalformedTrace { property: saved.property.clone() }),
        None => Ok(counterexamples),
    }
}

/// Collects the counterexamples of `results`. The results of isomorphic graphs share one.
fn collect_checked(results: Vec<PropertyRecord>) -> Vec<SavedCounterexample> {
    let (mut counterexamples, mut indices) = (Vec::<SavedCounterexample>::new(), HashMap::new());
    for result in results {
        let PropertyRecord { property, configuration, same_shape_as, check, overrides, .. } =
            result;
        let Some(trace) = result.trace else { continue };
        let reusing_graph = same_shape_as.is_some().then(|| configuration.graph.clone());
        let checked_graph = same_shape_as.unwrap_or_else(|| configuration.graph.clone());
        let settings = list_settings(&configuration);
        let key = (check, property.clone(), settings, configuration.faults, checked_graph);
        if reusing_graph.is_some()
            && let Some(&index) = indices.get(&key)
        {
            let representative: &mut SavedCounterexample = &mut counterexamples[index];
            representative.isomorphic_graphs.extend(reusing_graph);
            continue;
        }
        // The result of `checked_graph` itself may have been deleted from the report.
        let isomorphic_graphs = Vec::from_iter(reusing_graph);
        indices.insert(key, counterexamples.len());
        counterexamples.push(SavedCounterexample {
            property,
            trace,
            configuration,
            overrides,
            isomorphic_graphs,
            simulation: None,
        });
    }
    counterexamples
}

/// Collects the violations of `document`.
fn collect_simulated(
    document: SimulationDocument,
    spec: &Spec,
) -> ParseResult<Vec<SavedCounterexample>> {
    // A report without `overrides` does not record whether an option selected its daemon.
    let overrides = match document.overrides {
        Some(overrides) => overrides,
        None => {
            let saved_daemon = document.daemon.parse().map_err(ReportError::Daemon)?;
            let is_overridden = saved_daemon != spec.program.spec.header.daemon;
            HeaderOverrides { daemon: is_overridden.then_some(saved_daemon), ..Default::default() }
        }
    };
    let mut counterexamples = Vec::new();
    for result in &document.results {
        for monitor in &result.properties {
            let Some(violation) = &monitor.trace else { continue };
            counterexamples.push(SavedCounterexample {
                property: monitor.property.clone(),
                trace: violation.tail.clone(),
                configuration: result.configuration.clone(),
                overrides,
                isomorphic_graphs: Vec::new(),
                simulation: Some(SavedSimulation::new(&document, result, violation)),
            });
        }
    }
    Ok(counterexamples)
}
