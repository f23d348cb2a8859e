//! The JSON reports of `explore` and `measure`.

use itertools::Itertools;
use stabcheck_model::{Model, TimeUnit};
use stabcheck_results::json::{
    CostDocument, CostRangeRecord, CostRecord, EngineRecord, ExplorationDocument,
    MeasurementDocument, MeasurementRecord, MetricsRecord, SafeU64, SizeSummaryRecord, TraceRecord,
    VERSION, VerdictName,
};
use stabcheck_results::{
    CostReport, CostRow, ExplorationReport, Measurement, MeasurementReport, MeasurementRow,
    QueryResult,
};
use stabcheck_source::Sources;

use super::trace::{build_counterexample_record, build_trace_record};
use super::{build_unknown_record, serialize_document};
use crate::sentences::summarize_failure;

/// Renders the report of `explore`.
pub fn render_exploration(report: &ExplorationReport) -> String {
    let stats = report.result.value.as_ref().ok();
    serialize_document(&ExplorationDocument {
        version: VERSION,
        start: stats.map(|stats| stats.start_count.to_string()),
        states: stats.map(|stats| stats.state_count.to_string()),
        transitions: stats.map(|stats| stats.transition_count.to_string()),
        levels: stats.map(|stats| SafeU64(stats.level_count)),
        constrained: report.is_constrained,
        configuration: (&report.configuration).into(),
        engine: build_engine_record(&report.result),
    })
}

/// Renders the report of `measure --to`.
pub fn render_measurements(report: &MeasurementReport) -> String {
    let worst = match report.rows.iter().find(|row| row.get_unknown_reason().is_some()) {
        Some(undecided_row) => Some(build_measurement_record(undecided_row)),
        None => build_worst_record(report),
    };
    let constrained = report.rows.iter().any(MeasurementRow::is_constrained);
    let worst = worst.map(|worst| MeasurementRecord { constrained, ..worst });
    let results = report.rows.iter().map(build_measurement_record).collect();
    let worst_by_size = SizeSummaryRecord::from_summaries(report.summarize_by_size(), SafeU64);
    serialize_document(&MeasurementDocument { version: VERSION, worst, results, worst_by_size })
}

/// Builds the record of the primary row, with its trace and the maximum of each unit over all rows.
fn build_worst_record(report: &MeasurementReport) -> Option<MeasurementRecord> {
    let (row, primary) = report.find_primary_row()?;
    let get_max_time = |unit| report.find_worst_row(unit)?.1.get_max_time(unit);
    let build_trace = |model| build_worst_trace_record(model, &report.sources, primary);
    let metrics = MetricsRecord {
        trace: row.model.as_deref().map(build_trace),
        ..build_metrics_record(primary, get_max_time)
    };
    Some(MeasurementRecord { metrics: Some(metrics), ..build_measurement_record(row) })
}

fn build_worst_trace_record(
    model: &Model,
    sources: &Sources,
    measurement: &Measurement,
) -> Option<TraceRecord> {
    match &measurement.divergence {
        Some(failure) => {
            Some(build_counterexample_record(model, sources, failure, summarize_failure(failure)))
        }
        None => measurement.worst_trace.as_ref().map(|trace| build_trace_record(model, trace)),
    }
}

fn build_measurement_record(row: &MeasurementRow) -> MeasurementRecord {
    MeasurementRecord {
        metrics: row.result.value.as_ref().ok().map(|measurement| {
            build_metrics_record(measurement, |unit| measurement.get_max_time(unit))
        }),
        configuration: (&row.configuration).into(),
        same_shape_as: row.representative_graph.clone(),
        constrained: row.is_constrained(),
        engine: build_engine_record(&QueryResult {
            value: row.get_unknown_reason().cloned().map_or(Ok(()), Err),
            engine: row.result.engine,
            symmetry: row.result.symmetry.clone(),
            time: row.result.time,
        }),
    }
}

fn build_metrics_record(
    measurement: &Measurement,
    get_max_time: impl Fn(TimeUnit) -> Option<Option<u64>>,
) -> MetricsRecord {
    let build_figure = |unit| get_max_time(unit).map(|max_time| max_time.map(SafeU64));
    MetricsRecord {
        steps: build_figure(TimeUnit::Steps),
        rounds: build_figure(TimeUnit::Rounds),
        moves: build_figure(TimeUnit::Moves),
        least_steps: measurement.min_steps.map(SafeU64),
        start: measurement.start_count.to_string(),
        arrives: measurement.divergence.is_none(),
        histogram: measurement.histogram.iter().map(ToString::to_string).collect(),
        trace: None,
    }
}

/// Renders the report of `measure --per` or `measure --delay`.
pub fn render_costs(report: &CostReport) -> String {
    let results = report.rows.iter().map(build_cost_record).collect_vec();
    let only_result = results.iter().exactly_one().ok().cloned();
    let worst_by_size =
        SizeSummaryRecord::from_summaries(report.summarize_by_size(), |cost| cost.to_string());
    serialize_document(&CostDocument { version: VERSION, only_result, results, worst_by_size })
}

fn build_cost_record(CostRow { configuration, result, is_constrained }: &CostRow) -> CostRecord {
    let range = result.value.as_ref().ok().map(|range| CostRangeRecord {
        least: range.map(|range| range.min.to_string()),
        most: range.and_then(|range| range.max).map(|max| max.to_string()),
    });
    CostRecord {
        range,
        constrained: *is_constrained,
        configuration: configuration.into(),
        engine: build_engine_record(result),
    }
}

fn build_engine_record<T>(result: &QueryResult<T>) -> EngineRecord {
    let unknown = result.value.as_ref().err().map(build_unknown_record);
    EngineRecord {
        engine: result.engine.into(),
        symmetry: result.symmetry.as_ref().map(Into::into),
        seconds: result.time.as_secs_f64(),
        verdict: unknown.is_some().then_some(VerdictName::Unknown),
        unknown,
    }
}
