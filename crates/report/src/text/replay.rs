//! The text report of `replay`.

use itertools::Itertools;
use stabcheck_results::{Deviation, Recheck, ReplayResult, Status, TraceStatus, Verdict};
use stabcheck_source::escape_unprintable;

use crate::format::{
    FAILURE_STYLE, SUCCESS_STYLE, WARNING_STYLE, apply_style, format_configurations, format_title,
    format_unknown_reason,
};
use crate::sentences::{describe_replay_note, summarize_recheck_failure};

/// Renders, for each result, a line with its verdict and indented lines with its evidence and notes.
pub fn render_replays(results: &[ReplayResult]) -> String {
    results.iter().map(render_result).collect()
}

fn render_result(result: &ReplayResult) -> String {
    let style = if result.get_status() == Status::Met { SUCCESS_STYLE } else { FAILURE_STYLE };
    let mut details = Vec::new();
    let headline = match (&result.trace_status, result.is_failing()) {
        (TraceStatus::Refutes, _) => apply_style(style, "still a counterexample"),
        (TraceStatus::Proves, _) => apply_style(style, "still a witness"),
        (TraceStatus::Invalid(deviation), Some(false)) if !result.is_witness => {
            let deviation = escape_unprintable(&describe_deviation(deviation));
            format!("{}, {deviation}", apply_style(style, "no longer a counterexample"))
        }
        (trace_status, is_failing) => {
            details.extend(describe_undeciding_trace(trace_status));
            match is_failing {
                Some(true) if result.is_witness => apply_style(style, "no longer reachable"),
                Some(false) if result.is_witness => apply_style(style, "still reachable"),
                Some(true) => apply_style(style, "still fails"),
                Some(false) => apply_style(style, "no longer a counterexample"),
                None => apply_style(WARNING_STYLE, "unknown"),
            }
        }
    };
    details.extend(result.recheck.as_ref().map(describe_recheck));
    details.extend(result.expect_fails.then(|| "the property is marked `expect fails`".into()));
    details.extend(result.notes.iter().map(describe_replay_note));
    format!(
        "{} on {}: {headline}\n{}",
        format_title(&result.property),
        result.overrides.append_to(&result.configuration),
        details.iter().map(|line| format!("  {}\n", escape_unprintable(line))).join("")
    )
}

/// Describes why a replayed trace does not decide its property.
fn describe_undeciding_trace(status: &TraceStatus) -> Option<String> {
    match status {
        TraceStatus::Invalid(deviation) => {
            Some(format!("the trace no longer applies, {}", describe_deviation(deviation)))
        }
        TraceStatus::Inconclusive(cause) => {
            Some(format!("the trace is still possible, but {cause}"))
        }
        TraceStatus::Refutes | TraceStatus::Proves | TraceStatus::NotReplayed => None,
    }
}

fn describe_deviation(Deviation { step_number, cause }: &Deviation) -> String {
    match step_number {
        0 => format!("at the start: {cause}"),
        _ => format!("at step {step_number}: {cause}"),
    }
}

fn describe_recheck(recheck: &Recheck) -> String {
    let conclusion = match recheck.get_verdict() {
        Verdict::Holds => "the property holds".to_owned(),
        Verdict::Fails(_) => summarize_recheck_failure(recheck).unwrap_or_default(),
        Verdict::Unknown(reason) => format_unknown_reason(reason),
    };
    if recheck.configurations.is_empty() {
        return conclusion;
    }
    let verb = if recheck.simulated_violation.is_some() { "simulated" } else { "checked" };
    format!(
        "{verb} again on {}: {conclusion}",
        format_configurations(recheck.configurations.iter())
    )
}
