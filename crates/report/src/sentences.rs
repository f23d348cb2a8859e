//! One-line descriptions of results, which several formats share. They contain no ANSI styles.

use stabcheck_certify::Trace;
use stabcheck_model::TimeUnit;
use stabcheck_results::{
    Failure, FailureKind, Mutation, MutationKind, MutationReport, PropertyId, Recheck, ReplayNote,
    Report, ResultNote, Status, SymmetryOrder, TailLocation, Verdict, Violation,
};
use stabcheck_source::Sources;

use crate::format::{
    collapse_source, format_configurations, format_count, format_first_of, format_large_count,
    format_list, format_number, format_unknown_reason,
};

/// Describes a group: `symmetry: 120 permutations of processes × 2 of values`.
pub(crate) fn describe_symmetry(order: &SymmetryOrder) -> String {
    let factors = [(&order.process_count, "processes"), (&order.value_count, "values")];
    let factors = factors.into_iter().filter(|(count, _)| count.bits() > 1).enumerate();
    let factors = factors.map(|(index, (count, noun))| match index {
        0 => format!("{} of {noun}", format_large_count(count, "permutation")),
        _ => format!("{} of {noun}", format_number(count)),
    });
    format!("symmetry: {}", Vec::from_iter(factors).join(" × "))
}

/// Describes the verdict on `property`, as the predicate of a sentence: `holds on ring:3`.
pub(crate) fn describe_verdict(report: &Report, property: PropertyId) -> String {
    let expect_fails = report[property].expect_fails;
    let failures =
        summarize_verdicts(report, property, |verdict| verdict.as_failure().map(summarize_failure));
    if let Some(VerdictSummary { scope, description }) = failures {
        let expected = if expect_fails { ", as expected" } else { "" };
        return format!("fails on {scope}{expected}: {description}");
    }
    describe_unknown_verdict(report, property).unwrap_or_else(|| {
        let mut scope = describe_scope(report, property);
        if report.rows.iter().any(|row| row[property].result.is_constrained()) {
            scope += &format!(" ({})", ResultNote::Constrained);
        }
        match report.standing(property) {
            Status::Met => format!("holds on {scope}"),
            _ => format!("is marked `expect fails`, but holds on {scope}"),
        }
    })
}

/// Like [`describe_verdict`], followed by the messages of the policy violations of `property`.
pub(crate) fn describe_gate_result(report: &Report, property: PropertyId) -> String {
    let violations = report.iter_policy_violations(Some(property));
    violations.fold(describe_verdict(report, property), |text, violation| {
        format!("{text}; {}", violation.message)
    })
}

/// Describes where and why `property` is unknown, as the predicate of a sentence. Returns `None` if
/// it is decided in every configuration.
pub(crate) fn describe_unknown_verdict(report: &Report, property: PropertyId) -> Option<String> {
    let VerdictSummary { scope, description } =
        summarize_verdicts(report, property, |verdict| match verdict {
            Verdict::Unknown(reason) => Some(format_unknown_reason(reason)),
            Verdict::Holds | Verdict::Fails(_) => None,
        })?;
    Some(format!("is unknown on {scope}: {description}"))
}

/// Describes the configurations that `property` was checked in: `path:2 and ring:3`, or `43 cases`.
pub(crate) fn describe_scope(report: &Report, property: PropertyId) -> String {
    let outcomes = report.list_distinct_outcomes(property);
    format_configurations(outcomes.iter().map(|(configuration, _)| &**configuration))
}

/// The verdicts of one kind on a property.
struct VerdictSummary {
    /// The first configuration with such a verdict, and the number of others.
    scope: String,
    /// The description of the first verdict.
    description: String,
}

/// Summarizes the verdicts on `property` for which `describe` returns a description.
fn summarize_verdicts(
    report: &Report,
    property: PropertyId,
    describe: impl Fn(&Verdict) -> Option<String>,
) -> Option<VerdictSummary> {
    let outcomes = report.list_distinct_outcomes(property).into_iter();
    let mut matches = outcomes.filter_map(|(configuration, outcome)| {
        Some((configuration, describe(&outcome.result.verdict)?))
    });
    let (first_configuration, description) = matches.next()?;
    let scope = format_first_of(&first_configuration, matches.count());
    Some(VerdictSummary { scope, description })
}

/// Describes the kind and the length of `failure`: `closure is broken in 1 step`.
pub(crate) fn summarize_failure(failure: &Failure) -> String {
    let step_count = failure.trace.count_steps();
    let length = format_count(step_count, "step");
    match (failure.kind, failure.trace.loop_start) {
        (FailureKind::BoundExceeded { bound, worst_case }, _) => {
            let unit = get_unit_noun(bound.unit);
            let worst_case = worst_case
                .map_or(format!("any number of {unit}s"), |count| format_count(count, unit));
            format!("it can take {worst_case}, and the bound is {}", bound.max_count)
        }
        (FailureKind::NoWitness, _) => "no computation reaches the target".into(),
        (FailureKind::Witness, _) if step_count == 0 => "reached in a start state".into(),
        (FailureKind::Witness, _) => format!("reached in {length}"),
        (FailureKind::TargetUnreachable, _) if step_count == 0 => {
            "the target is unreachable from a start state".into()
        }
        (FailureKind::TargetUnreachable, _) => format!("the target is unreachable after {length}"),
        (_, Some(0)) => format!("a loop of {length}"),
        (_, Some(stem_length)) => format!(
            "a loop of {} after {}",
            format_count(step_count - stem_length, "step"),
            format_count(stem_length, "step")
        ),
        (FailureKind::ClosureViolation, None) => format!("closure is broken in {length}"),
        (FailureKind::Deadlock, None) if step_count == 0 => "stuck in a start state".into(),
        (FailureKind::Deadlock, None) => format!("stuck after {length}"),
        (_, None) if step_count == 0 => "false in a start state".into(),
        (_, None) => format!("false after {length}"),
    }
}

/// Describes the kind and the position of a simulated violation: `it is false after step 4 of run 3`.
pub(crate) fn summarize_violation(Violation { failure, location }: &Violation) -> String {
    let description = match failure.kind {
        FailureKind::ClosureViolation => "closure is broken".into(),
        FailureKind::Deadlock => "it is stuck short of its target".into(),
        FailureKind::BoundExceeded { bound, .. } => {
            let bound = format_count(bound.max_count, get_unit_noun(bound.unit));
            format!("it passes the bound of {bound}")
        }
        _ => "it is false".into(),
    };
    format!("{description} {}", describe_run_position(&failure.trace, *location))
}

fn get_unit_noun(unit: TimeUnit) -> &'static str {
    match unit {
        TimeUnit::Steps => "step",
        TimeUnit::Rounds => "round",
        TimeUnit::Moves => "move",
    }
}

/// Describes the position of the state that follows `step_count` steps of a trace.
pub(crate) fn describe_position(step_count: usize) -> String {
    if step_count == 0 { "at the start".into() } else { format!("after step {step_count}") }
}

/// Describes the position in its run of the last state of `tail`, which starts at `location`.
pub(crate) fn describe_run_position(tail: &Trace, location: TailLocation) -> String {
    let step_count = location.step_offset + tail.steps.len() as u64;
    let (step_number, run_number) = (format_number(step_count), location.run_number);
    if location.is_after_burst && tail.steps.is_empty() {
        format!("after the faults at step {step_number} of run {run_number}")
    } else if step_count == 0 {
        format!("at the start of run {run_number}")
    } else {
        format!("after step {step_number} of run {run_number}")
    }
}

/// Describes `mutation` as an imperative: `drop the action flip`.
pub(crate) fn describe_mutation(sources: &Sources, mutation: &Mutation) -> String {
    let Mutation { action, kind, span } = mutation;
    let source_text = collapse_source(sources.get_slice(*span));
    match kind {
        MutationKind::Action => format!("drop the action {action}"),
        MutationKind::Conjunct => format!("drop `{source_text}` from the guard of {action}"),
        _ => format!("drop `{source_text}` from {action}"),
    }
}

/// Describes the configuration of `report` in which a mutant was caught. `None` denotes all.
pub(crate) fn describe_catch_scope(
    report: &MutationReport,
    configuration_index: Option<usize>,
) -> String {
    configuration_index
        .map_or("every graph".into(), |index| report.configurations[index].to_string())
}

/// Describes the counterexample that `recheck` found, if it found one.
pub(crate) fn summarize_recheck_failure(recheck: &Recheck) -> Option<String> {
    let simulated = recheck.simulated_violation.as_ref().map(summarize_violation);
    simulated.or_else(|| recheck.get_verdict().as_failure().map(summarize_failure))
}

pub(crate) fn describe_replay_note(note: &ReplayNote) -> String {
    match note {
        ReplayNote::NewVariables(names) => {
            format!("new variables start at their first value: {}", format_list(names))
        }
        ReplayNote::DifferentStates(deviation) => {
            format!("it now differs from step {} on: {}", deviation.step_number, deviation.cause)
        }
        ReplayNote::MissingAttributes(graph_name) => format!(
            "the report has no attributes and `{graph_name}` is missing or has changed, so inputs \
             may have any value"
        ),
    }
}
