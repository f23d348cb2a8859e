//! The line of totals at the end of `check` and `ci`.

use itertools::Itertools;
use stabcheck_results::{Report, Status};
use stabcheck_source::Severity;

use crate::format::{
    FAILURE_STYLE, SUCCESS_STYLE, WARNING_STYLE, apply_style, format_count, format_number,
    format_time_suffix,
};

/// Renders one line that counts the properties of `reports` by status, and their errors.
pub fn render_summary(reports: &[Report]) -> String {
    let statuses = reports.iter().flat_map(|report| {
        report.property_ids().map(|id| (report.standing(id), report[id].expect_fails))
    });
    let counts = statuses.counts();
    let [[holding, expected_failing], [failing, unexpected_holding], unknown] =
        [Status::Met, Status::Unmet, Status::Undecided].map(|status| {
            [false, true].map(|expect_fails| *counts.get(&(status, expect_fails)).unwrap_or(&0))
        });
    let [stopped, invalid, internal] = [Severity::Undecided, Severity::Error, Severity::Internal]
        .map(|severity| {
            let has_severity = |report: &&Report| {
                report.diagnostics.iter().any(|diagnostic| diagnostic.severity == severity)
            };
            reports.iter().filter(has_severity).count()
        });
    let violation_count = reports.iter().map(|report| report.policy_violations.len()).sum();

    let format_total = |count: usize, style, singular, plural| {
        let phrase = if count == 1 { singular } else { plural };
        (count > 0).then(|| apply_style(style, format!("{} {phrase}", format_number(count))))
    };
    let totals = [
        format_total(holding, SUCCESS_STYLE, "holds", "hold"),
        format_total(expected_failing, SUCCESS_STYLE, "fails as expected", "fail as expected"),
        format_total(failing, FAILURE_STYLE, "FAILS", "FAIL"),
        format_total(
            unexpected_holding,
            FAILURE_STYLE,
            "HOLDS but should fail",
            "HOLD but should fail",
        ),
        format_total(unknown.iter().sum(), WARNING_STYLE, "is unknown", "are unknown"),
        format_total(stopped, WARNING_STYLE, "check reached a limit", "checks reached a limit"),
        format_total(invalid, FAILURE_STYLE, "check has ERRORS", "checks have ERRORS"),
        format_total(
            internal,
            FAILURE_STYLE,
            "check has an INTERNAL ERROR",
            "checks have INTERNAL ERRORS",
        ),
        format_total(violation_count, FAILURE_STYLE, "OBJECTION", "OBJECTIONS"),
    ];
    format!(
        "{}: {}  {}\n",
        format_count(counts.values().sum::<usize>(), "property"),
        totals.into_iter().flatten().join(", "),
        format_time_suffix(reports.iter().map(|report| report.time).max().unwrap_or_default())
    )
}
