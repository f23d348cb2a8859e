//! JSON reports, in the schema of [`stabcheck_results::json`].

mod check;
mod measure;
mod mutation;
mod replay;
mod simulation;
mod trace;

pub use check::render_reports;
pub use measure::{render_costs, render_exploration, render_measurements};
pub use mutation::render_mutations;
pub use replay::render_replays;
use serde::Serialize;
pub use simulation::render_simulations;
use stabcheck_results::json::UnknownRecord;
use stabcheck_results::{Undecided, Verdict};
pub use trace::state;

use crate::format::format_unknown_reason;

/// Returns the text of a JSON file with the content `document`.
pub(crate) fn serialize_document(document: &impl Serialize) -> String {
    serde_json::to_string_pretty(document).expect("all keys are strings") + "\n"
}

fn build_unknown_record(reason: &Undecided) -> UnknownRecord {
    UnknownRecord {
        stop: (&reason.stop).into(),
        reason: format_unknown_reason(reason),
        progress: reason.progress.into(),
    }
}

fn build_record_if_unknown(verdict: &Verdict) -> Option<UnknownRecord> {
    match verdict {
        Verdict::Unknown(reason) => Some(build_unknown_record(reason)),
        Verdict::Holds | Verdict::Fails(_) => None,
    }
}
