//! The jobs of the library, through its public names alone.

use stabcheck::model::TimeUnit;
use stabcheck::results::{FailureKind, StopReason};
use stabcheck::{
    Check, CheckOptions, ErrorKind, Explore, Measure, MeasureOptions, Options, Resources, Result,
    Run, Simulate, SimulateOptions, Spec, Status,
};

const RING_SPEC: &str = "@examples/kstate.gc";

#[test]
fn one_run_performs_several_jobs() -> Result<()> {
    let (spec, options) = (Spec::load(RING_SPEC)?, Options::on("ring:4"));
    let run = Run::new(&Resources::default())?;

    let measure = Measure::new(&spec, &options, &MeasureOptions::new("Legitimate"));
    let measurement = run.perform(&measure)?.rows.remove(0).result.value.unwrap();
    assert_eq!(measurement.max_times, [(TimeUnit::Steps, Some(13)), (TimeUnit::Rounds, Some(5))]);

    let stats = run.perform(&Explore::new(&spec, &options, "true"))?.result.value.unwrap();
    assert_eq!(stats.state_count, 256u32.into());
    Ok(())
}

#[test]
fn failure_kind_can_be_matched() -> Result<()> {
    let options = Options { set: vec!["K=2".into()], ..Options::on("ring:4") };
    let check = Check::new(&Spec::load(RING_SPEC)?, &options, &CheckOptions::default())?;
    let report = check.run(&Resources::default())?;
    assert_eq!(report.standing(0), Status::Unmet);
    assert_eq!(report.counterexample("stabilizing").unwrap().0.kind, FailureKind::FairCycle);
    Ok(())
}

#[test]
fn interrupted_run_is_undecided() -> Result<()> {
    let run = Run::new(&Resources::default())?;
    run.create_interrupt_handle().interrupt_run();
    let explore = Explore::new(&Spec::load(RING_SPEC)?, &Options::on("ring:4"), "true");
    assert_eq!(run.perform(&explore)?.result.value.unwrap_err().stop, StopReason::Interrupted);
    Ok(())
}

#[test]
fn option_out_of_range_is_invalid_input() -> Result<()> {
    let simulate_options = SimulateOptions { runs: Some(0), ..SimulateOptions::default() };
    let job = Simulate::new(&Spec::load(RING_SPEC)?, &Options::on("ring:4"), &simulate_options);
    let error = Run::new(&Resources::default())?.perform(&job).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    assert!(error.to_string().contains("`runs` is 0"), "{error}");
    Ok(())
}
