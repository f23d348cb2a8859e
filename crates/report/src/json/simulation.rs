//! The JSON report of `simulate`.

use stabcheck_model::Model;
use stabcheck_results::json::{
    ConfigurationRecord, ConvergenceRecord, DistributionRecord, EventRecord, MonitorRecord,
    SafeU64, SimulationDocument, SimulationRecord, VERSION, ViolationRecord,
};
use stabcheck_results::{
    Availability, ConvergenceStats, DelayStats, Distribution, EventCounts, FaultTiming,
    SimulationReport, SimulationRow, Violation,
};
use stabcheck_source::Sources;

use super::trace::build_counterexample_record;
use super::{build_unknown_record, serialize_document};
use crate::sentences::summarize_violation;

/// Renders the report of `simulate`.
pub fn render_simulations(report: &SimulationReport) -> String {
    let (bursts_per_run, every) = match report.fault_injection.map(|faults| faults.timing) {
        Some(FaultTiming::OnArrival(burst_count)) => (Some(SafeU64(burst_count)), None),
        Some(FaultTiming::Periodic(period)) => (None, Some(SafeU64(period))),
        None => (None, None),
    };
    serialize_document(&SimulationDocument {
        version: VERSION,
        daemon: report.daemon.to_string(),
        overrides: Some(report.overrides),
        seed: SafeU64(report.seed),
        from: report.start_predicate.clone(),
        to: report.target_predicate.clone(),
        max_steps: report.max_steps.map(SafeU64),
        bursts_per_run,
        every,
        constrained: report.rows.iter().any(|row| row.summary.is_constrained),
        results: report.rows.iter().map(|row| build_simulation_record(report, row)).collect(),
    })
}

fn build_simulation_record(report: &SimulationReport, row: &SimulationRow) -> SimulationRecord {
    let (summary, has_target) = (&row.summary, report.target_predicate.is_some());
    let recovery_timing = report.fault_injection.filter(|_| has_target).map(|faults| faults.timing);
    let Availability { target_step_count, total_step_count } = summary.availability;
    let events = report.events.iter().zip(&summary.events);
    let properties = report.iter_properties().filter_map(|(id, property)| {
        Some(MonitorRecord {
            property: property.name.clone(),
            seen: row.get_monitor_result(id)?.into(),
            expect_fails: property.expect_fails,
            trace: (row.get_violation(id)).map(|(violation, model)| {
                build_violation_record(model, &report.sources, violation)
            }),
        })
    });
    SimulationRecord {
        configuration: ConfigurationRecord {
            faults: report.fault_injection.map(|faults| faults.process_count),
            ..(&row.configuration).into()
        },
        runs: SafeU64(summary.run_count),
        steps: SafeU64(summary.step_count),
        actions: SafeU64(summary.action_count),
        bursts: SafeU64(summary.burst_count),
        ended: SafeU64(summary.deadlock_count),
        constrained: summary.is_constrained,
        seconds: summary.time.as_secs_f64(),
        convergence: has_target.then(|| build_convergence_record(&summary.convergence)),
        recovery: recovery_timing.map(|_| build_convergence_record(&summary.recovery)),
        availability: matches!(recovery_timing, Some(FaultTiming::Periodic(_)))
            .then(|| target_step_count as f64 / total_step_count as f64),
        counts: events.map(|(event, counts)| build_event_record(event, counts)).collect(),
        delay: build_delay_record(&summary.delays),
        properties: properties.collect(),
        unknown: summary.stop.clone().map(|stop| build_unknown_record(&stop.into())),
    }
}

fn build_convergence_record(stats: &ConvergenceStats) -> ConvergenceRecord {
    ConvergenceRecord {
        arrived: SafeU64(stats.steps.count_samples()),
        stuck: SafeU64(stats.deadlock_count),
        unfinished: SafeU64(stats.unfinished_count),
        cut_short: SafeU64(stats.interrupted_count),
        steps: build_distribution_record(&stats.steps),
        rounds: build_distribution_record(&stats.rounds),
        moves: build_distribution_record(&stats.moves),
    }
}

fn build_event_record(event: &str, counts: &EventCounts) -> EventRecord {
    EventRecord {
        count: event.into(),
        occurrences: build_distribution_record(&counts.occurrences),
        steps_each: counts.estimate_steps_per_event().map(Into::into),
        rounds_each: counts.estimate_rounds_per_event().map(Into::into),
        gaps: build_distribution_record(&counts.gaps),
    }
}

/// The percentiles are over all chains, and the mean is over the runs.
fn build_delay_record(delays: &DelayStats) -> Option<DistributionRecord> {
    let lengths = build_distribution_record(&delays.lengths)?;
    let estimate = delays.estimate_mean().map_or(lengths.estimate, Into::into);
    Some(DistributionRecord { estimate, ..lengths })
}

fn build_distribution_record(samples: &Distribution) -> Option<DistributionRecord> {
    let get_percentile = |percent| samples.get_percentile(percent).map(SafeU64);
    let histogram = samples.iter().map(|(value, frequency)| (SafeU64(value), SafeU64(frequency)));
    Some(DistributionRecord {
        estimate: samples.estimate_mean()?.into(),
        min: get_percentile(0)?,
        median: get_percentile(50)?,
        p90: get_percentile(90)?,
        p99: get_percentile(99)?,
        max: get_percentile(100)?,
        histogram: histogram.collect(),
    })
}

fn build_violation_record(
    model: &Model,
    sources: &Sources,
    violation: &Violation,
) -> ViolationRecord {
    let summary = summarize_violation(violation);
    ViolationRecord {
        tail: build_counterexample_record(model, sources, &violation.failure, summary),
        run: SafeU64(violation.location.run_number),
        steps_before: SafeU64(violation.location.step_offset),
    }
}
