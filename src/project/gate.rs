//! Runs the checks of a project, and compares them with its baseline.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use itertools::Itertools;

use super::baseline::{Baseline, CheckSnapshot};
use super::config::{CheckEntry, ProjectConfig};
use crate::job::run_checks;
use crate::plan::Plan;
use crate::{Check, Job, Report, Result, Run, Spec, Status};

/// A request to run the checks of a project. An error in one check does not prevent the others.
#[derive(Clone, Copy)]
pub struct Gate<'a> {
    /// The project.
    pub config: &'a ProjectConfig,
    /// Whether the baseline is compared or replaced.
    pub baseline_mode: BaselineMode,
}

/// What a [`Gate`] does with the baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BaselineMode {
    /// Runs the checks of one shard, and compares them with the baseline if there is one.
    Compare(Shard),
    /// Runs all checks, and makes a new baseline if they pass.
    Update,
}

/// One of several disjoint subsets of the checks, written `I/N`. The default has all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// From 0.
    index: usize,
    count: usize,
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        match text.split('/').map(|part| part.parse::<usize>().ok()).collect_tuple() {
            Some((Some(number @ 1..), Some(count))) if number <= count => {
                Ok(Self { index: number - 1, count })
            }
            _ => Err("it is I/N with I from 1 to N, as in 2/4"),
        }
    }
}

/// The result of a [`Gate`].
#[derive(Clone, Debug)]
pub struct GateOutput {
    /// A report for each check that was run, and for each that only the baseline has.
    pub reports: Vec<Report>,
    /// The text to write to [`ProjectConfig::baseline_path`], if an update has passed.
    pub new_baseline: Option<String>,
}

impl Job for Gate<'_> {
    type Output = GateOutput;

    fn execute(&self, run: &Run) -> Result<GateOutput> {
        match self.baseline_mode {
            BaselineMode::Compare(shard) => self.compare_with_baseline(shard, run),
            BaselineMode::Update => self.update_baseline(run),
        }
    }
}

impl Gate<'_> {
    fn compare_with_baseline(&self, shard: Shard, run: &Run) -> Result<GateOutput> {
        let (config, path) = (self.config, self.config.baseline_path());
        let has_baseline = config.is_baseline_required || path.exists();
        let baseline = has_baseline.then(|| Baseline::load(path)).transpose()?;
        let mut reports = Vec::new();
        for CheckedEntry { entry, mut report, plan } in self.check_entries(shard, run)? {
            if let Some((baseline, plan)) = baseline.as_ref().zip(plan) {
                let snapshot = capture_snapshot(entry, &plan, &mut report, run);
                baseline.compare_report(&mut report, &snapshot);
            }
            reports.push(report);
        }
        if let Some(baseline) = baseline {
            reports.extend(baseline.report_removed_checks(&config.entries));
            reports.iter_mut().take(1).for_each(|report| baseline.warn_if_outdated(report));
        }
        Ok(GateOutput { reports, new_baseline: None })
    }

    fn update_baseline(&self, run: &Run) -> Result<GateOutput> {
        let (mut reports, mut snapshots) = (Vec::new(), BTreeMap::new());
        for CheckedEntry { entry, mut report, plan } in self.check_entries(Shard::default(), run)? {
            let snapshot = plan.map(|plan| capture_snapshot(entry, &plan, &mut report, run));
            snapshots.extend(snapshot.map(|snapshot| (entry.title.clone(), snapshot)));
            reports.push(report);
        }
        let has_passed = reports.iter().all(|report| report.status() == Status::Met);
        let new_baseline = has_passed.then(|| Baseline::render_file(snapshots));
        Ok(GateOutput { reports, new_baseline })
    }

    fn check_entries(&self, shard: Shard, run: &Run) -> Result<Vec<CheckedEntry<'_>>> {
        let entries = self.config.entries.iter().skip(shard.index).step_by(shard.count);
        let checks = Vec::from_iter(entries.clone().map(|entry| {
            Check::new(&Spec::load(&entry.spec_path)?, &entry.options, &entry.check_options)
        }));
        let valid_checks = checks.iter().flatten().cloned().collect_vec();
        let mut results = run_checks(&valid_checks, run)?.into_iter();
        let checked_entries = entries.zip(checks).map(|(entry, check)| {
            let title = entry.title.clone();
            match check.and_then(|_| results.next().expect("each valid check has a result")) {
                Ok((report, plan)) => {
                    CheckedEntry { entry, report: Report { title, ..report }, plan: Some(plan) }
                }
                Err(mut error) => {
                    // SARIF locates an error without a span in the first source.
                    let config_name = self.config.path.to_string_lossy();
                    Arc::make_mut(&mut error.sources).add_file(config_name, "");
                    CheckedEntry { entry, report: error.into_report(title), plan: None }
                }
            }
        });
        Ok(checked_entries.collect())
    }
}

struct CheckedEntry<'a> {
    entry: &'a CheckEntry,
    report: Report,
    /// `None` if the check ended with an error.
    plan: Option<Plan>,
}

fn capture_snapshot(
    entry: &CheckEntry,
    plan: &Plan,
    report: &mut Report,
    run: &Run,
) -> CheckSnapshot {
    // A worker thread has the large stack that the traversal of formulas needs.
    run.install(|| CheckSnapshot::capture(plan, entry.check_options.vacuity, report))
}
