//! The text report of `simulate`.

use itertools::Itertools;
use stabcheck_model::Daemon;
use stabcheck_results::{
    Availability, ConvergenceStats, Distribution, EventCounts, FaultInjection, FaultTiming,
    MeanEstimate, MonitorResult, PropertyId, PropertyInfo, ResultNote, SimulationReport,
    SimulationRow, SimulationSummary,
};
use stabcheck_source::escape_unprintable;

use super::counterexample::format_failure_heading;
use super::run_tail::render_violation;
use crate::format::{
    DIM_STYLE, FAILURE_STYLE, WARNING_STYLE, apply_style, collapse_source, format_count,
    format_list, format_number, format_time_suffix, format_title,
};
use crate::sentences::summarize_violation;
use crate::table::{align_columns, render_bars, render_table};

/// The maximum number of bars in a histogram.
const MAX_BAR_COUNT: u64 = 10;
/// A distribution with fewer samples than this has no histogram.
const MIN_HISTOGRAM_SAMPLES: u64 = 20;

/// Renders the statistics of each configuration, the result of monitoring each property, and the
/// tail of each unexpected violation.
pub fn render_simulations(report: &SimulationReport) -> String {
    let parameters =
        apply_style(DIM_STYLE, format!("(daemon {}, seed {})", report.daemon, report.seed));
    let mut sections =
        vec![format!("{}: random runs  {parameters}\n", format_title(&report.title))];
    let run_summaries = report
        .rows
        .iter()
        .map(|row| vec![row.configuration.to_string(), summarize_runs(&row.summary)]);
    sections.push(align_columns("  ", &run_summaries.collect_vec()));
    if let Some(target) = report.target_predicate.as_deref().map(collapse_source) {
        let heading = format!("From {} to {target}:", collapse_source(&report.start_predicate));
        sections.extend(render_convergence(report, &heading, |summary| &summary.convergence));
        if let Some(FaultInjection { process_count, timing }) = report.fault_injection {
            let period = match timing {
                FaultTiming::OnArrival(_) => String::new(),
                FaultTiming::Periodic(steps) => format!(" every {},", format_count(steps, "step")),
            };
            let heading = format!(
                "From faults at {}{period} to {target}:",
                format_count(process_count, "process")
            );
            sections.extend(render_convergence(report, &heading, |summary| &summary.recovery));
            sections.extend((!period.is_empty()).then(|| render_availability(report, &target)));
        }
    }
    sections.extend(
        report
            .events
            .iter()
            .enumerate()
            .map(|(index, name)| render_event_counts(report, index, name)),
    );
    sections.extend(report.delay_action.as_deref().map(|action| render_delays(report, action)));
    sections.extend(render_properties(report));
    let properties = report.iter_properties();
    sections.extend(
        properties.filter_map(|(id, property)| render_property_violation(report, id, property)),
    );
    sections.join("\n")
}

fn summarize_runs(summary: &SimulationSummary) -> String {
    let SimulationSummary { run_count, step_count, action_count, deadlock_count, time, .. } =
        summary;
    let mut parts = vec![format_count(run_count, "run"), format_count(step_count, "step")];
    parts.extend((action_count != step_count).then(|| format_count(action_count, "action")));
    parts.extend(
        (summary.burst_count > 0)
            .then(|| format_count(summary.burst_count, "burst") + " of faults"),
    );
    parts.extend(
        (*deadlock_count > 0)
            .then(|| format!("{} ended with nothing enabled", format_number(deadlock_count))),
    );
    parts.extend(summary.is_constrained.then(|| ResultNote::Constrained.to_string()));
    parts.extend(
        summary.stop.iter().map(|stop| apply_style(WARNING_STYLE, format!("cut short: {stop}"))),
    );
    format!("{}  {}", parts.join(", "), format_time_suffix(*time))
}

/// Renders the sections on the statistics that `get_stats` selects: a table, a histogram if there is
/// only one configuration, and the counts of the attempts that did not reach the target.
fn render_convergence(
    report: &SimulationReport,
    heading: &str,
    get_stats: fn(&SimulationSummary) -> &ConvergenceStats,
) -> Vec<String> {
    let header = ["", "arrived", "", "least", "median", "90%", "99%", "most", "mean"];
    let mut rows = Vec::new();
    let mut remarks = String::new();
    for SimulationRow { configuration, summary, .. } in &report.rows {
        let stats = get_stats(summary);
        let arrived = format!(
            "{} of {}",
            format_number(stats.steps.count_samples()),
            format_number(stats.count_attempts())
        );
        if stats.steps.count_samples() == 0 {
            rows.push(vec![configuration.to_string(), arrived]);
        } else {
            rows.push(
                [
                    vec![configuration.to_string(), arrived, "steps".into()],
                    format_percentiles(&stats.steps),
                ]
                .concat(),
            );
            let moves = (report.daemon != Daemon::Central).then_some(("moves", &stats.moves));
            for (unit, samples) in [("rounds", &stats.rounds)].into_iter().chain(moves) {
                rows.push(
                    [["", "", unit].map(String::from).into(), format_percentiles(samples)].concat(),
                );
            }
        }
        let cutoff = match report.fault_injection {
            Some(FaultInjection { timing: FaultTiming::Periodic(_), .. }) => {
                "the next faults or the end of the run"
            }
            _ => "the limit, which --steps sets",
        };
        let outcomes = [
            (stats.deadlock_count, "ended short of it".into()),
            (
                stats.unfinished_count - stats.interrupted_count,
                format!("had not arrived by {cutoff}"),
            ),
            (stats.interrupted_count, "had not arrived when the simulation was cut short".into()),
        ];
        let outcomes = outcomes.iter().filter(|(count, _)| *count > 0);
        let outcomes = format_list(outcomes.map(|(count, description): &(_, String)| {
            format!("{} {description}", format_number(count))
        }));
        if !outcomes.is_empty() {
            remarks += &format!(
                "  {}\n",
                apply_style(WARNING_STYLE, format!("On {configuration}, {outcomes}."))
            );
        }
    }
    let only_row = report.rows.iter().exactly_one().ok();
    let chart = only_row.and_then(|row| render_histogram(&get_stats(&row.summary).steps));
    let sections =
        [Some(format!("{heading}\n\n{}", render_table(&header, rows))), chart, Some(remarks)];
    sections.into_iter().flatten().filter(|section| !section.is_empty()).collect()
}

fn format_percentiles(samples: &Distribution) -> Vec<String> {
    let percentiles =
        [0, 50, 90, 99, 100].into_iter().filter_map(|percent| samples.get_percentile(percent));
    percentiles.map(format_number).chain([format_estimate(samples.estimate_mean())]).collect()
}

/// Formats a mean and its standard error: `1,204.35 ± 0.12`.
fn format_estimate(estimate: Option<MeanEstimate>) -> String {
    let Some(MeanEstimate { mean, standard_error }) = estimate else { return "-".into() };
    let format_decimal = |value: f64| {
        let hundredths = (value * 100.0).round() as u64;
        format!("{}.{:02}", format_number(hundredths / 100), hundredths % 100)
    };
    std::iter::chain([mean], standard_error).map(format_decimal).join(" ± ")
}

fn render_histogram(samples: &Distribution) -> Option<String> {
    let (min_sample, max_sample) = (samples.get_percentile(0)?, samples.get_percentile(100)?);
    let width = (max_sample - min_sample + 1).div_ceil(MAX_BAR_COUNT);
    let summarize_bucket = |first: u64| {
        let range = first..=max_sample.min(first + width - 1);
        let bucket = samples.iter().filter(|(value, _)| range.contains(value));
        let count = bucket.map(|(_, frequency)| frequency).sum::<u64>();
        let label = [range.start(), range.end()].into_iter().dedup().map(format_number).join("..");
        (format!("{label} steps"), count.into())
    };
    let lines =
        (min_sample..=max_sample).step_by(width as usize).map(summarize_bucket).collect_vec();
    (samples.count_samples() >= MIN_HISTOGRAM_SAMPLES && min_sample < max_sample)
        .then(|| render_bars(&lines))
}

fn render_availability(report: &SimulationReport, target: &str) -> String {
    let render_row = |SimulationRow { configuration, summary, .. }: &SimulationRow| {
        let Availability { target_step_count, total_step_count } = summary.availability;
        let percent = 100.0 * target_step_count as f64 / total_step_count.max(1) as f64;
        format!("  On {configuration}, {target} was true {percent:.2}% of the time.\n")
    };
    report.rows.iter().map(render_row).collect()
}

fn render_event_counts(report: &SimulationReport, index: usize, name: &str) -> String {
    let header = ["", "in a run", "steps each", "rounds each", "least gap", "median", "most"];
    let render_row = |row: &SimulationRow| {
        let format_cells = |event_counts: &EventCounts| {
            let means = [
                event_counts.occurrences.estimate_mean(),
                event_counts.estimate_steps_per_event(),
                event_counts.estimate_rounds_per_event(),
            ]
            .map(format_estimate);
            let gaps = [0, 50, 100]
                .into_iter()
                .filter_map(|percent| event_counts.gaps.get_percentile(percent));
            means.into_iter().chain(gaps.map(format_number)).collect_vec()
        };
        let cells = row.summary.events.get(index).map(format_cells).unwrap_or_default();
        [vec![row.configuration.to_string()], cells].concat()
    };
    let table = render_table(&header, report.rows.iter().map(render_row));
    format!("Occurrences of {}:\n\n{table}", collapse_source(name))
}

fn render_delays(report: &SimulationReport, action: &str) -> String {
    let header = ["", "chains", "mean", "least", "median", "most"];
    let render_row = |row: &SimulationRow| {
        let delays = &row.summary.delays;
        let percentiles =
            [0, 50, 100].into_iter().filter_map(|percent| delays.lengths.get_percentile(percent));
        let cells = [
            row.configuration.to_string(),
            format_number(delays.lengths.count_samples()),
            format_estimate(delays.estimate_mean()),
        ];
        cells.into_iter().chain(percentiles.map(format_number)).collect()
    };
    let table = render_table(&header, report.rows.iter().map(render_row));
    format!("The delay from {} to a neighbour's:\n\n{table}", escape_unprintable(action))
}

fn render_properties(report: &SimulationReport) -> Option<String> {
    let rows = report.iter_properties().map(|(id, property)| {
        vec![property.name.clone(), describe_monitor_results(report, id, property)]
    });
    let table = align_columns("  ", &rows.collect_vec());
    (!report.properties.is_empty())
        .then(|| format!("Properties, which a simulation can refute but not prove:\n\n{table}"))
}

/// Describes the most informative result of monitoring `property` in any configuration.
fn describe_monitor_results(
    report: &SimulationReport,
    id: PropertyId,
    property: &PropertyInfo,
) -> String {
    let has_result = |is_match: fn(&MonitorResult) -> bool| {
        report.rows.iter().any(|row| row.get_monitor_result(id).is_some_and(is_match))
    };
    match report.rows.iter().find_map(|row| Some((row, row.get_violation(id)?.0))) {
        Some((row, violation)) if property.expect_fails => {
            let summary = summarize_violation(violation);
            format!("fails, as expected: on {}, {summary}", row.configuration)
        }
        Some(_) => apply_style(FAILURE_STYLE, "FAILS"),
        None if report.rows.iter().all(|row| row.summary.run_count == 0) => {
            apply_style(WARNING_STYLE, "unknown: no run was made")
        }
        None if has_result(|result| matches!(result, MonitorResult::NoViolation)) => {
            "no violation seen".into()
        }
        None if has_result(|result| matches!(result, MonitorResult::NeverApplied)) => {
            apply_style(WARNING_STYLE, "no run came to one of its start states; try --from")
        }
        None => apply_style(DIM_STYLE, "not watched"),
    }
}

/// Renders the first violation of `property`. That of a property marked `expect fails` is rendered
/// only if no other property is selected.
fn render_property_violation(
    report: &SimulationReport,
    id: PropertyId,
    property: &PropertyInfo,
) -> Option<String> {
    let (row, (violation, model)) =
        report.rows.iter().find_map(|row| Some((row, row.get_violation(id)?)))?;
    (!property.expect_fails || report.properties.len() == 1).then(|| {
        format!(
            "{}\n       on {}: {}\n\n{}",
            format_failure_heading(&report.sources, property),
            row.configuration,
            summarize_violation(violation),
            render_violation(model, &report.sources, violation),
        )
    })
}
