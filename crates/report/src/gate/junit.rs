//! JUnit XML: a suite for each check, and a test for each property.

use std::time::Duration;

use itertools::Itertools;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use stabcheck_results::{Report, Status};

use super::alert::Alert;
use crate::markup::escape_control_characters;

/// Renders `reports` as JUnit XML. An unexpected verdict or a policy violation is a failure, a warning
/// goes to `system-err`, and every other alert is an error.
pub fn render_junit(reports: &[Report]) -> String {
    let mut document = quick_junit::Report::new("stabcheck");
    document.add_test_suites(reports.iter().map(build_suite));
    let total_time = document.test_suites.iter().filter_map(|suite| suite.time).sum();
    document.set_time(total_time).to_string().expect("writing to a string cannot fail")
}

fn build_suite(report: &Report) -> TestSuite {
    let title = escape_control_characters(&report.title);
    let mut suite = TestSuite::new(&title);
    let mut add_case = |name: &str, time, alerts: &[Alert]| {
        let mut case = TestCase::new(name, build_status(alerts));
        case.set_classname(&title).set_time(time);
        suite.add_test_case(case);
    };
    let iter_violation_alerts = |property| {
        let violations = report.iter_policy_violations(property);
        violations.map(|violation| Alert::from_policy_violation(report, violation))
    };
    for property in report.property_ids() {
        let verdict_alert = Alert::from_property(report, property);
        let alerts = std::iter::chain(verdict_alert, iter_violation_alerts(Some(property)));
        add_case(&report[property].name, report.get_property_time(property), &alerts.collect_vec());
    }
    let (warnings, errors): (Vec<_>, Vec<_>) = (report.diagnostics.iter())
        .map(|diagnostic| Alert::from_diagnostic(report, diagnostic))
        .partition(|alert| alert.status == Status::Met);
    for (number, alert) in (1..).zip(errors.into_iter().chain(iter_violation_alerts(None))) {
        add_case(&format!("{} {number}", alert.rule.get_id()), Duration::ZERO, &[alert]);
    }
    let total_time = suite.test_cases.iter().filter_map(|case| case.time).sum();
    let warnings = warnings.iter().map(|alert| &alert.evidence).join("\n\n");
    suite.set_time(total_time).set_system_err(escape_control_characters(&warnings));
    suite
}

fn build_status(alerts: &[Alert]) -> TestCaseStatus {
    let Some(first) = alerts.first() else { return TestCaseStatus::success() };
    let is_failure = alerts.iter().any(|alert| alert.status == Status::Unmet);
    let kind = if is_failure { NonSuccessKind::Failure } else { NonSuccessKind::Error };
    let description = alerts.iter().map(Alert::format_full_text).join("\n\n");
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(escape_control_characters(&first.message));
    status.set_description(escape_control_characters(&description));
    status
}
