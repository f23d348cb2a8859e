//! Runs the ordinary checker on concrete graphs, for the cross-check and the counterexample search.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use stabcheck_check::Checker;
use stabcheck_engine::SchedulerFactory;
use stabcheck_ground::{Grounding, ignores_ids};
use stabcheck_results::PropertyResult;
use stabcheck_source::Diagnostics;
use stabcheck_topology::{Graph, GraphFamily};

use crate::{ParameterizedChecker, ProofError, PropertyOutcome};

impl ParameterizedChecker<'_> {
    /// The graphs of `graph_specs`, smallest first, up to isomorphism if the spec ignores ids.
    pub(crate) fn list_graphs(&self, graph_specs: &[&str]) -> Result<Vec<Graph>, Diagnostics> {
        let family = GraphFamily::parse(graph_specs, Path::new(""), &self.budget.create_task());
        let mut graphs = family?.graphs;
        graphs.sort_by_cached_key(|graph| (graph.process_count(), graph.links().count()));
        if ignores_ids(self.spec, &[]) {
            graphs = graphs.into_iter().unique_by(Graph::compute_canonical_form).collect();
        }
        Ok(graphs)
    }

    /// Checks the properties at `property_indices` on `graph`, for at most `timeout` in all.
    ///
    /// A limit gives `unknown`. An error of the spec, an empty start set and an internal error give
    /// `Err`, as they do when `graph` is checked alone.
    pub(crate) fn check_on_graph(
        &self,
        graph: Graph,
        property_indices: &[usize],
        engine: &dyn SchedulerFactory,
        timeout: Duration,
    ) -> Result<Vec<PropertyOutcome>, ProofError> {
        let (started, options) = (Instant::now(), self.create_grounding_options());
        options.budget.set_time_slice(timeout);
        let grounded = Grounding::new(self.spec, Arc::new(graph), &options).and_then(|grounding| {
            let properties = property_indices.iter().map(|&index| grounding.ground_property(index));
            Ok((grounding.model(), properties.collect::<Result<Vec<_>, _>>()?))
        });
        let (model, properties) = match grounded {
            Ok(grounded) => grounded,
            Err(errors) => {
                let result = crate::convert_limit_to_unknown(errors, &options.budget)?;
                return Ok(vec![PropertyOutcome { result, model: None }; property_indices.len()]);
            }
        };
        let checker = Checker::new(model.clone(), engine, self.budget.create_task());
        checker.set_timeout(timeout.saturating_sub(started.elapsed()));
        let to_outcome = |result: PropertyResult| PropertyOutcome {
            model: result.verdict.as_failure().map(|_| model.clone()),
            result,
        };
        properties
            .iter()
            .map(|property| checker.check_property(property).map(to_outcome))
            .try_collect()
            .map_err(|error| ProofError::Concrete { model, error: Box::new(error) })
    }
}
