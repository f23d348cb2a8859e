//! Searches small graphs for a counterexample to each property that the abstraction did not prove.

use std::time::Instant;

use itertools::Itertools;
use stabcheck_engine::{Advice, StopReason};
use stabcheck_results::{PropertyResult, ResultNote, Undecided, Verdict};

use crate::{
    FailedProof, ParameterizedChecker, ProofError, PropertyOutcome, convert_limit_to_unknown,
    limits,
};

const SEARCH_GRAPHS: [&str; 2] = ["all:4", "ring:5"];

/// A property that is neither proved nor refuted.
struct OpenProperty {
    /// An index into the `property_indices` of the search.
    index: usize,
    failed_proof: FailedProof,
    /// The number of graphs on which the property holds.
    passed_graph_count: usize,
    /// The last limit that a check reached, other than the timeout of the search.
    limit: Option<StopReason>,
}

impl ParameterizedChecker<'_> {
    pub(crate) fn search_counterexamples(
        &self,
        property_indices: &[usize],
        failed_proofs: Vec<(usize, FailedProof)>,
        mut report: impl FnMut(usize, PropertyOutcome),
    ) -> Result<(), ProofError> {
        if failed_proofs.is_empty() {
            return Ok(());
        }
        let (started, run_budget) = (Instant::now(), self.budget.create_task());
        let graphs = match self.list_graphs(&SEARCH_GRAPHS) {
            Ok(graphs) => graphs,
            Err(errors) => {
                let result = convert_limit_to_unknown(errors, &run_budget)?;
                for (index, _) in failed_proofs {
                    report(index, PropertyOutcome { result: result.clone(), model: None });
                }
                return Ok(());
            }
        };
        let mut open_properties = failed_proofs
            .into_iter()
            .map(|(index, failed_proof)| OpenProperty {
                index,
                failed_proof,
                passed_graph_count: 0,
                limit: None,
            })
            .collect_vec();
        for graph in graphs {
            let timeout = limits::SEARCH_TIMEOUT.saturating_sub(started.elapsed());
            if open_properties.is_empty() || timeout.is_zero() || run_budget.check().is_err() {
                break;
            }
            let note = Some(ResultNote::CounterexampleGraph { graph_name: graph.name.clone() });
            let indices =
                open_properties.iter().map(|open| property_indices[open.index]).collect_vec();
            let outcomes = self.check_on_graph(graph, &indices, self.engine, timeout)?;
            for (mut open, PropertyOutcome { result, model }) in
                std::mem::take(&mut open_properties).into_iter().zip_eq(outcomes)
            {
                match result.verdict {
                    Verdict::Fails(_) => {
                        let result = PropertyResult {
                            note: note.clone(),
                            time: started.elapsed(),
                            ..result
                        };
                        report(open.index, PropertyOutcome { result, model });
                        continue;
                    }
                    Verdict::Holds => open.passed_graph_count += 1,
                    Verdict::Unknown(Undecided {
                        stop: stop @ StopReason::MemoryLimit(_), ..
                    }) => open.limit = Some(stop),
                    Verdict::Unknown(_) => {}
                }
                open_properties.push(open);
            }
        }
        for OpenProperty { index, failed_proof, passed_graph_count, limit } in open_properties {
            if let Some(error) = failed_proof.spec_error {
                return Err(ProofError::Diagnostics(error.into()));
            }
            let reason = format!(
                "{}, but holds on the small graphs tried ({passed_graph_count})",
                failed_proof.reason
            );
            let undecided = match run_budget.check().err().or(limit) {
                Some(stop) => {
                    Undecided { advice: Some(Advice::UnfinishedSearch { reason }), ..stop.into() }
                }
                None => StopReason::Inconclusive(reason).into(),
            };
            let result = PropertyResult {
                time: started.elapsed(),
                ..PropertyResult::new(Verdict::Unknown(undecided))
            };
            report(index, PropertyOutcome { result, model: None });
        }
        Ok(())
    }
}
