//! Tests the sparse engine against the interpreter.

mod checkpoints;
mod evaluation;
mod large_searches;
mod limits;
mod random_models;

use std::sync::Arc;

use stabcheck_ground::GroundedSpec;
use stabcheck_model::{Claim, Expr, Model};

/// Returns the model of `text` on `graph`, and the predicate of each of its `closed` properties.
fn ground_spec(text: &str, graph: &str) -> (Arc<Model>, Vec<Expr>) {
    let grounded =
        GroundedSpec::from_text(text, graph.parse().unwrap()).unwrap_or_else(|e| panic!("{e}"));
    let predicate = |claim: &Claim| match claim {
        Claim::Closed(predicate) => predicate.expr().clone(),
        _ => panic!("only `closed` names a predicate here"),
    };
    (
        grounded.model,
        grounded.properties.iter().map(|property| predicate(&property.claim)).collect(),
    )
}

fn run_on_threads<T: Send>(thread_count: usize, task: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap().install(task)
}

/// Permutes values by adjacent transpositions: n! states, and many actions that commute.
const SWAPS_SPEC: &str = "program Swaps atomicity none
    process i {
        public t: 1..n
        action swap[j in nbrs if j > i]: true -> { let old = t; t := j.t; j.t := old }
    }
    init forall u in procs: u.t == u
    property late: closed 1.t == n and 2.t == n - 1 and 3.t == n - 2";
