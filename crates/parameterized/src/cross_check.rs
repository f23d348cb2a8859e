//! Checks on the small connected graphs each property that the abstraction has proved.
//!
//! Invariant: this module uses nothing of the abstraction, and only it reports `holds`.

use std::time::{Duration, Instant};

use itertools::Itertools;
use stabcheck_engine::Advice;
use stabcheck_results::{PropertyResult, Undecided, Verdict};
use stabcheck_source::{Diagnostic, Diagnostics};
use stabcheck_topology::Graph;

use crate::{ParameterizedChecker, ProofError, PropertyOutcome, convert_limit_to_unknown, limits};

impl ParameterizedChecker<'_> {
    /// Reports each of `proofs`, an index into `property_indices` with the abstraction's result.
    /// A property that a limit leaves undecided on a graph of up to three processes is `unknown`.
    pub(crate) fn cross_check(
        &self,
        property_indices: &[usize],
        mut proofs: Vec<(usize, PropertyResult)>,
        mut report: impl FnMut(usize, PropertyOutcome),
    ) -> Result<(), ProofError> {
        if proofs.is_empty() {
            return Ok(());
        }
        let started = Instant::now();
        let check_graph = |graph, proofs: &[(usize, PropertyResult)], timeout| {
            let indices = proofs.iter().map(|(index, _)| property_indices[*index]).collect_vec();
            self.confirm_on_graph(graph, &indices, timeout)
        };
        let mut report_result = |index, result: PropertyResult| {
            let time = result.time + started.elapsed();
            report(
                index,
                PropertyOutcome { result: PropertyResult { time, ..result }, model: None },
            );
        };

        let required_graphs = match self.list_graphs(&["all:3"]) {
            Ok(graphs) => graphs,
            Err(errors) => {
                let result = convert_limit_to_unknown(errors, &self.budget.create_task())?;
                proofs.iter().for_each(|(index, _)| report_result(*index, result.clone()));
                return Ok(());
            }
        };
        for graph in required_graphs {
            let stops = check_graph(graph, &proofs, Duration::MAX)?;
            for ((index, proof), limit) in std::mem::take(&mut proofs).into_iter().zip_eq(stops) {
                match limit {
                    None => proofs.push((index, proof)),
                    Some(limit) => {
                        report_result(
                            index,
                            PropertyResult {
                                verdict: Verdict::Unknown(limit),
                                note: None,
                                ..proof
                            },
                        );
                    }
                }
            }
            if proofs.is_empty() {
                return Ok(());
            }
        }

        // If the smaller graphs took longer than the timeout, few of the larger ones would finish.
        if started.elapsed() < limits::OPTIONAL_CROSS_CHECK_TIMEOUT {
            let deadline = Instant::now() + limits::OPTIONAL_CROSS_CHECK_TIMEOUT;
            let graphs = self.list_graphs(&["all:4"]).or_else(|errors| {
                convert_limit_to_unknown(errors, &self.budget.create_task()).map(|_| Vec::new())
            })?;
            for graph in graphs.into_iter().filter(|graph| graph.process_count() == 4) {
                let Some(timeout) = deadline.checked_duration_since(Instant::now()) else { break };
                // These graphs are optional, so a limit ends the cross-check and keeps the proofs.
                if check_graph(graph, &proofs, timeout)?.iter().any(Option::is_some) {
                    break;
                }
            }
        }
        proofs.into_iter().for_each(|(index, proof)| report_result(index, proof));
        Ok(())
    }

    /// For each of `property_indices`: `None` if it holds on `graph`, or the limit that was
    /// reached. A counterexample is an internal error.
    fn confirm_on_graph(
        &self,
        graph: Graph,
        property_indices: &[usize],
        timeout: Duration,
    ) -> Result<Vec<Option<Undecided>>, ProofError> {
        let graph_name = graph.name.clone();
        let outcomes =
            self.check_on_graph(graph, property_indices, self.cross_check_engine, timeout)?;
        let confirm_outcome =
            |(outcome, &index): (PropertyOutcome, &usize)| match outcome.result.verdict {
                Verdict::Holds => Ok(None),
                Verdict::Unknown(limit) => {
                    let advice = Advice::UnfinishedCrossCheck { graph_name: graph_name.clone() };
                    Ok(Some(Undecided { advice: Some(advice), ..limit }))
                }
                Verdict::Fails(_) => {
                    let name = &self.spec.properties[index].name;
                    let message = format!(
                        "`{}` was proved for every graph, but fails on the graph {graph_name}",
                        name.text
                    );
                    Err(Diagnostics::from(Diagnostic::internal(message).with_label(name.span, ""))
                        .into())
                }
            };
        outcomes.into_iter().zip_eq(property_indices).map(confirm_outcome).collect()
    }
}
