//! The text reports of `explore` and `measure --to`.

use itertools::Itertools;
use stabcheck_model::TimeUnit;
use stabcheck_results::{
    BigUint, ExplorationReport, MeasurementReport, MeasurementRow, QueryResult, ResultNote,
    Undecided,
};
use stabcheck_source::escape_unprintable;

use super::verdict_table::describe_isomorphic_cases;
use super::worst_cases::render_worst_cases;
use super::{render_evidence, render_trace};
use crate::format::{
    DIM_STYLE, WARNING_STYLE, apply_style, collapse_source, format_bound, format_count,
    format_duration, format_number, format_title, format_unknown_reason,
};
use crate::sentences::{describe_symmetry, summarize_failure};
use crate::table::{align_columns, render_bars, render_table};

/// The maximum number of bars in a histogram.
const MAX_BAR_COUNT: usize = 32;

/// Whether to render a computation that takes the maximum number of steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorstTrace {
    /// Render it.
    Show,
    /// Omit it. A computation that never reaches the target is still rendered.
    Hide,
}

/// Renders the size of the state space, or the progress of the search if it did not finish.
pub fn render_exploration(report: &ExplorationReport) -> String {
    let body = match &report.result.value {
        Ok(stats) => render_counts([
            ("start states", format_number(&stats.start_count)),
            ("states", format_number(&stats.state_count)),
            ("transitions", format_number(&stats.transition_count)),
            ("levels", format_number(stats.level_count)),
        ]),
        Err(reason) => format!("  {}\n", format_unknown_cell(reason)),
    };
    format!(
        "{} on {}, from {}  {}\n\n{body}",
        format_title(&report.title),
        report.configuration,
        collapse_source(&report.start_predicate),
        format_engine_usage(&report.result, report.is_constrained)
    )
}

/// Renders a table with the worst case of each configuration, and the details of the configuration
/// with the most steps.
pub fn render_measurements(report: &MeasurementReport, worst_trace: WorstTrace) -> String {
    let heading = format!(
        "{}: the worst case until {}  {}\n",
        format_title(&report.title),
        collapse_source(&report.target_predicate),
        apply_style(DIM_STYLE, format!("({})", report.scheduling))
    );
    let measured_rows = report.rows.iter().filter(|row| row.representative_graph.is_none());
    let reused_count = report.rows.len() - measured_rows.clone().count();
    let unit_names = report.units.iter().map(|unit| unit.get_name());
    let header = itertools::chain!(["graph"], unit_names, ["start states", ""]).collect_vec();
    let rows = measured_rows.map(|row| render_measurement_row(row, &report.units));
    let mut sections = vec![heading, render_table(&header, rows)];
    sections
        .extend(describe_isomorphic_cases(report.rows.len(), reused_count).map(|line| line + "\n"));
    sections.extend(render_worst_cases(&report.summarize_by_size()));
    sections.extend(render_worst_case(report, worst_trace).unwrap_or_default());
    sections.join("\n")
}

/// Renders the sections on the configuration with the most steps. Returns `None` if no measurement
/// is decided.
fn render_worst_case(report: &MeasurementReport, worst_trace: WorstTrace) -> Option<Vec<String>> {
    let (MeasurementRow { configuration, model, .. }, worst) = report.find_primary_row()?;
    let mut sections = Vec::new();
    if report.rows.len() > 1 {
        let describe_worst = |&unit: &TimeUnit| {
            let (row, measurement) = report.find_worst_row(unit)?;
            Some(format!(
                "{} for {unit} ({})",
                row.configuration,
                format_bound(measurement.get_max_time(unit)?)
            ))
        };
        let mut clauses = report.units.iter().filter_map(describe_worst).collect_vec();
        if let [_, .., last] = &mut clauses[..] {
            last.insert_str(0, "and ");
        }
        sections.push(format!("The worst is {}.\n", clauses.join(", ")));
    }
    if worst.is_constrained && worst.divergence.is_none() {
        sections.push(
            "A computation that is cut counts up to its last state, so without the constraint \
             the worst case may be longer.\n"
                .into(),
        );
    }
    if let Some(min_steps @ 1..) = worst.min_steps {
        let min_steps = format_count(min_steps, "step");
        sections.push(format!("On {configuration} the best case is {min_steps}.\n"));
    }
    if !worst.histogram.is_empty() {
        sections.push(format!(
            "Start states by the steps that they need at worst, on {configuration}:\n\n{}",
            render_histogram(&worst.histogram)
        ));
    }
    if let Some(model) = model {
        let (graph, sources) = (escape_unprintable(&model.graph.name), &report.sources);
        if let Some(divergence) = &worst.divergence {
            sections.push(format!(
                "On {graph} a computation never arrives: {}\n\n{}",
                summarize_failure(divergence),
                render_evidence(model, sources, divergence)
            ));
        }
        if let (Some(trace), WorstTrace::Show) = (&worst.worst_trace, worst_trace) {
            sections.push(format!(
                "A computation of {} on {graph}:\n\n{}",
                format_count(trace.steps.len(), "step"),
                render_trace(model, sources, trace)
            ));
        }
    }
    if worst.divergence.is_none() && worst.get_max_time(TimeUnit::Steps) == Some(None) {
        sections.push(
            "Every fair computation arrives, but may wait any number of steps first.\n".into(),
        );
    }
    Some(sections)
}

fn render_measurement_row(row: &MeasurementRow, units: &[TimeUnit]) -> Vec<String> {
    let configuration = row.configuration.to_string();
    let measurement = match &row.result.value {
        Ok(measurement) => measurement,
        Err(reason) => return vec![configuration, format_unknown_cell(reason)],
    };
    let format_figure = |&unit: &TimeUnit| {
        measurement.get_max_time(unit).map_or(apply_style(WARNING_STYLE, "unknown"), format_bound)
    };
    let reason = measurement.unknown_reason.iter().map(format_unknown_reason);
    let remarks = [format_engine_usage(&row.result, row.is_constrained())]
        .into_iter()
        .chain(reason)
        .join("  ");
    let last_cells = [format_number(&measurement.start_count), remarks];
    itertools::chain!([configuration], units.iter().map(format_figure), last_cells).collect()
}

pub(super) fn format_unknown_cell(reason: &Undecided) -> String {
    format!("{}: {}", apply_style(WARNING_STYLE, "unknown"), format_unknown_reason(reason))
}

/// Formats the engine and the time of `result`: `(dense, 12 ms)`, and a note if `is_constrained`.
pub(super) fn format_engine_usage<T>(result: &QueryResult<T>, is_constrained: bool) -> String {
    let time =
        if result.time.is_zero() { "not started".into() } else { format_duration(result.time) };
    let symmetry = result.symmetry.as_ref().map(describe_symmetry).unwrap_or_default();
    let parts = [result.engine, &time, &symmetry];
    let usage = apply_style(
        DIM_STYLE,
        format!("({})", parts.iter().filter(|part| !part.is_empty()).join(", ")),
    );
    if is_constrained { format!("{usage}  {}", ResultNote::Constrained) } else { usage }
}

/// Renders pairs of a name and a formatted count, with the counts right-aligned.
fn render_counts(counts: [(&str, String); 4]) -> String {
    let width = counts.iter().map(|(_, count)| count.len()).max().unwrap_or(0);
    align_columns("  ", &counts.map(|(name, count)| vec![name.into(), format!("{count:>width$}")]))
}

fn render_histogram(counts: &[BigUint]) -> String {
    let bucket_width = counts.len().div_ceil(MAX_BAR_COUNT);
    let summarize_bucket = |(bucket_index, bucket): (usize, &[BigUint])| {
        let first = bucket_index * bucket_width;
        let label = [first, first + bucket.len() - 1].iter().dedup().join("..");
        (label, bucket.iter().sum())
    };
    render_bars(&counts.chunks(bucket_width).enumerate().map(summarize_bucket).collect_vec())
}
