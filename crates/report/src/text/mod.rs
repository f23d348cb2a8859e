//! Text reports for a terminal, with ANSI styles.

mod costs;
mod counterexample;
mod cycle;
mod metrics;
mod mutation;
mod overview;
mod replay;
mod run_tail;
mod simulation;
mod steps;
mod summary;
mod verdict_table;
mod verdicts;
mod worst_cases;

pub use costs::render_costs;
pub(crate) use counterexample::render_evidence;
pub use counterexample::{render_counterexample, render_false_conjunct};
pub use metrics::{WorstTrace, render_exploration, render_measurements};
pub use mutation::render_mutations;
pub use overview::render_overview;
pub use replay::render_replays;
pub(crate) use run_tail::render_run_tail;
pub use simulation::render_simulations;
pub use steps::{render_state, render_step, render_trace};
pub use summary::render_summary;
pub(crate) use verdict_table::render_verdict_tables;
pub use verdicts::{TraceSelection, render_report};
