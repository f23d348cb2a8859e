//! Differential tests on random models. The oracles use only the reference interpreter.

mod convergence;
mod cost;
mod measure;
mod reachability;
mod refinement;
mod state_graph;
mod temporal;

use std::sync::Arc;

use stabcheck_check::Checker;
use stabcheck_engine::Budget;
use stabcheck_model::{Claim, Model, Property};
use stabcheck_portfolio::EngineChoice;
use stabcheck_results::PropertyResult;
use stabcheck_testkit::{ModelGenerator, create_reference_engine};

fn create_checkers(model: &Arc<Model>) -> [Checker; 5] {
    use EngineChoice::*;
    [Other("reference", Arc::new(create_reference_engine)), Dense, Sparse, Symbolic, Auto]
        .map(|choice| Checker::new(model.clone(), &choice, Budget::default()))
}

/// Checks `claim` on each of `checkers`, and asserts that the verdicts, traces and counts are
/// equal.
fn check_on_all_engines(seed: u64, checkers: &[Checker], claim: Claim) -> PropertyResult {
    let span = ModelGenerator::new(seed).span;
    let name = format!("seed {seed}");
    let property = Property { name, expect_fails: false, claim, premises: Vec::new(), span };
    let check =
        |checker: &Checker| checker.check_property(&property).expect("the claim has no error");
    let summarize_result = |result: &PropertyResult| {
        let verdicts = result.parts.iter().map(|part| &part.1).chain([&result.verdict]);
        let summary = verdicts.map(|verdict| {
            (verdict.to_string(), verdict.as_failure().map(|failure| failure.trace.clone()))
        });
        (summary.collect::<Vec<_>>(), result.covered_state_count.clone())
    };
    let first = check(&checkers[0]);
    for result in checkers[1..].iter().map(check) {
        assert_eq!(
            summarize_result(&result),
            summarize_result(&first),
            "seed {seed}, {}",
            result.engine
        );
    }
    first
}
