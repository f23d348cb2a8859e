//! Evaluates `knows` formulas, innermost first.
//!
//! A fact is not known at a point if some indistinguishable point has a fair continuation on which
//! the fact is false (Fagin, Halpern, Moses and Vardi, "Reasoning About Knowledge", 1995). Under
//! `observation`, indistinguishability depends only on the state. Under `recall` and `clocked` it
//! depends on the sequence of views, so the model is unfolded with a [`belief`] automaton that
//! reads that sequence.

mod alternative;
mod belief;
mod observation;
mod pair_graph;
mod recall;
mod unfolding;

pub use alternative::find_alternative_runs;
pub use observation::ObservationKnowledge;
pub use recall::RecallKnowledge;
use stabcheck_engine::EngineResult;
use stabcheck_model::{
    Expr, Formula, GroupKnowledge, KnowledgeSemantics, Model, Operator, ProcessView, State,
};
use stabcheck_results::SpecError;

use crate::temporal::{KripkeStructure, TermArena, TermId};

/// Evaluates knowledge facts under one of the knowledge semantics.
pub enum KnowledgeEvaluator {
    Observation(ObservationKnowledge),
    Recall(RecallKnowledge),
}

impl KnowledgeEvaluator {
    /// Returns a Kripke structure that is labelled with the facts of `term`.
    pub fn build_structure(
        &mut self,
        terms: &mut TermArena,
        term: TermId,
    ) -> EngineResult<KripkeStructure> {
        match self {
            KnowledgeEvaluator::Observation(observation) => {
                observation.build_structure(terms, term)
            }
            KnowledgeEvaluator::Recall(recall) => recall.build_structure(terms, term),
        }
    }
}

/// The information that the `knows` formulas of a query depend on, in increasing order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum KnowledgeBasis {
    /// At most the current view. Every engine can evaluate this.
    CurrentView,
    /// The history of views, which needs an explicit graph.
    History,
}

/// Returns the information that the `knows` formulas in `formula` depend on. Fails with
/// [`SpecError::Unsupported`] if the knowledge of a group cannot be decided under the semantics of
/// `model`.
pub fn classify_knowledge(model: &Model, formula: &Formula) -> Result<KnowledgeBasis, SpecError> {
    if model.knowledge == KnowledgeSemantics::Observation {
        return Ok(KnowledgeBasis::CurrentView);
    }
    let mut has_knows = false;
    for formula in Formula::collect_subformulas([formula]) {
        let Operator::Knows(group, views, _) = &formula.operator else { continue };
        has_knows = true;
        let reason = match (group, model.knowledge) {
            _ if views.len() == 1 => continue,
            (GroupKnowledge::Distributed, KnowledgeSemantics::Clocked) => continue,
            (GroupKnowledge::Distributed, _) => {
                "distributed knowledge cannot be checked under `knowledge recall`, where processes \
                 do not know how their memories interleave; use `observation` or `clocked`"
                    .to_owned()
            }
            (GroupKnowledge::Common, knowledge) => format!(
                "common knowledge cannot be checked under `knowledge {knowledge}`; \
                 use `observation`, or nest `knows` as deep as it must go"
            ),
        };
        return Err(SpecError::Unsupported { reason, span: formula.span });
    }
    Ok(if has_knows { KnowledgeBasis::History } else { KnowledgeBasis::CurrentView })
}

/// Returns the variables and expressions that at least one of `views` observes.
fn list_observed_exprs(model: &Model, views: &[ProcessView]) -> Vec<Expr> {
    let own_variables =
        views.iter().flat_map(|view| &view.variables).map(|&id| model.build_variable_expr(id));
    own_variables.chain(views.iter().flat_map(|view| view.observed.iter().cloned())).collect()
}

/// Returns the states in which each of `observed` has the same value as in `state`.
fn create_same_view_predicate(observed: &[Expr], state: &State) -> Expr {
    Expr::all(observed.iter().map(|expr| expr.equals_constant(expr.evaluate(state))))
}
