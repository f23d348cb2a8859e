//! The baseline: what a passing run checked, so that a later run cannot pass by checking less.

mod compare;
mod snapshot;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use crate::{Report, Result};
use serde::{Deserialize, Serialize};
pub use snapshot::CheckSnapshot;
use snapshot::PropertySnapshot;
use stabcheck_source::{Diagnostic, Span};

use super::config::CheckEntry;
use super::toml_file::TomlFile;

/// The version that is written. Every earlier version is still read.
const VERSION: u32 = 2;
const UPDATE_HELP: &str = "if the change is intended, run `stabcheck ci --update-baseline`";

/// The content of a baseline file: one `Check` for each title.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct BaselineDocument<Check> {
    version: u32,
    checks: BTreeMap<String, Check>,
}

pub struct Baseline {
    file: TomlFile,
    checks: BTreeMap<String, CheckSnapshot>,
}

impl Baseline {
    pub fn load(path: &Path) -> Result<Self> {
        let file = TomlFile::read(path, VERSION)?;
        let checks = if file.version == 1 {
            let document: BaselineDocument<BTreeMap<String, PropertySnapshot>> = file.parse()?;
            let upgrade = |(title, properties)| {
                (title, CheckSnapshot { model: None, properties, is_unexpanded: false })
            };
            document.checks.into_iter().map(upgrade).collect()
        } else {
            file.parse::<BaselineDocument<CheckSnapshot>>()?.checks
        };
        Ok(Self { file, checks })
    }

    /// Renders the file for `checks`, which maps each title to its snapshot.
    pub fn render_file(checks: BTreeMap<String, CheckSnapshot>) -> String {
        let text = toml::to_string(&BaselineDocument { version: VERSION, checks })
            .expect("tables of strings are TOML");
        format!("# Written by `stabcheck ci --update-baseline`.\n{text}")
    }

    /// Adds a policy violation to `report` for each difference of its `snapshot` from the baseline.
    pub fn compare_report(&self, report: &mut Report, snapshot: &CheckSnapshot) {
        let title = report.title.clone();
        let Some(pinned) = self.checks.get(&title) else {
            let message = format!("the check `{title}` is not in the baseline");
            let span = self.locate_key(report, &["version"]);
            return report.policy_violations.push(make_policy_violation(message, span));
        };
        for mismatch in compare::compare_checks(pinned, snapshot, report) {
            let span = match mismatch.property.and_then(|name| report.find_property(name)) {
                Some(property) => report[property].name_span,
                None => {
                    self.locate_key(report, &[&["checks", &title], &mismatch.keys[..]].concat())
                }
            };
            let violation = Diagnostic {
                notes: mismatch.notes,
                ..make_policy_violation(mismatch.message, span)
            };
            report.policy_violations.push(violation.with_note(format!("in the check `{title}`")));
        }
    }

    /// A report for each pinned check that is not among `entries`.
    pub(super) fn report_removed_checks(&self, entries: &[CheckEntry]) -> Vec<Report> {
        let is_removed = |title: &&String| entries.iter().all(|entry| entry.title != **title);
        let reports = self.checks.keys().filter(is_removed).map(|title| {
            let mut report = Report { title: title.clone(), ..Report::default() };
            let message = format!("the check `{title}` is in the baseline, but is gone");
            let span = self.locate_key(&mut report, &["checks", title]);
            Report { policy_violations: vec![make_policy_violation(message, span)], ..report }
        });
        reports.collect()
    }

    /// If the baseline has version 1, adds a warning to `report` that lists what it does not pin.
    pub fn warn_if_outdated(&self, report: &mut Report) {
        if self.file.version == 1 {
            let message = "this version 1 baseline does not pin the meaning of the properties, the \
                daemon, the fairness, the knowledge, the atomicity, the constants, the domains, \
                the start states, the assumptions, the faults, the vacuity policy or the graphs";
            let warning = Diagnostic::warning(message)
                .with_label(self.locate_key(report, &["version"]), "")
                .with_help("run `stabcheck ci --update-baseline` to pin them");
            report.diagnostics.push(warning);
        }
    }

    /// The span of the nested key `keys` in the baseline, which is added to the sources of `report`.
    fn locate_key(&self, report: &mut Report, keys: &[&str]) -> Span {
        self.file.locate_key(Arc::make_mut(&mut report.sources), keys)
    }
}

fn make_policy_violation(message: String, span: Span) -> Diagnostic {
    Diagnostic::error(message).with_label(span, "").with_help(UPDATE_HELP)
}
