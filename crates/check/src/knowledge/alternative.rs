//! Explains a false `knows` by an alternative run: an indistinguishable run on which its operand is
//! false.
//!
//! The alternative run is described by a term, and found like any counterexample. The interpreter
//! then confirms that the run is fair, that it is indistinguishable, and that the operand is false.

use itertools::Itertools;
use stabcheck_model::{
    Expr, Formula, GroupKnowledge, KnowledgeSemantics, Model, ProcessView, State,
};
use stabcheck_results::{AlternativeRun, SpecError};
use stabcheck_source::Span;

use super::{KnowledgeEvaluator, create_same_view_predicate, list_observed_exprs};
use crate::CheckResult;
use crate::temporal::{
    AcceptingRun, Justification, RunSearch, Term, TermArena, TermId, shorten_trace,
};

/// Returns the chain of alternative runs that explains why `formula` is false at the start of
/// `run`. The chain is empty if no false `knows` is among the causes.
pub fn find_alternative_runs(
    model: &Model,
    start: &Expr,
    evaluator: &mut KnowledgeEvaluator,
    terms: &mut TermArena,
    formula: &Formula,
    run: &AcceptingRun,
) -> CheckResult<Vec<AlternativeRun>> {
    let mut search = AlternativeSearch { model, start, evaluator, terms, alternatives: Vec::new() };
    let (mut run, mut justification) =
        (run.clone(), Justification { formula, truth: false, point: 0 });
    while let Some((knows, point_index)) =
        run.with_evaluator(search.terms, justification.formula, |trace_evaluator| {
            justification.find_false_knows(trace_evaluator)
        })
    {
        let formula = knows.operands()[0];
        let point;
        (run, point) = search.explain_false_knows(knows, run, point_index)?;
        justification = Justification { formula, truth: false, point };
    }
    let mut alternatives = search.alternatives;
    for index in 0..alternatives.len() {
        let required_index = alternatives[index]
            .point_index
            .max(alternatives.get(index + 1).map_or(0, |next| next.original_point_index));
        alternatives[index].trace = shorten_trace(&alternatives[index].trace, required_index);
    }
    Ok(alternatives)
}

struct AlternativeSearch<'a> {
    model: &'a Model,
    start: &'a Expr,
    evaluator: &'a mut KnowledgeEvaluator,
    terms: &'a mut TermArena,
    alternatives: Vec<AlternativeRun>,
}

impl AlternativeSearch<'_> {
    /// Returns a run, and a point of it at which the operand of `knows` is false. `knows` must be
    /// false at `point_index` of `run`.
    fn explain_false_knows(
        &mut self,
        knows: &Formula,
        mut run: AcceptingRun,
        mut point_index: usize,
    ) -> CheckResult<(AcceptingRun, usize)> {
        let fact =
            self.terms[self.terms.find_fact(knows).expect("`knows` has been translated")].clone();
        let mut views = &fact.views[..];
        if let (GroupKnowledge::Common, KnowledgeEvaluator::Observation(observation)) =
            (fact.group, &mut *self.evaluator)
        {
            let chain = observation.find_indistinguishability_chain(
                self.terms,
                &fact,
                &run.trace.states[point_index],
            )?;
            for (view, state) in &chain[..chain.len() - 1] {
                let state_term =
                    self.terms.add_term(Term::State(self.model.build_state_predicate(state), true));
                let mark_state = |run: &AcceptingRun, _: &TermArena| {
                    run.trace.states.iter().map(|other| other == state).collect()
                };
                let view = std::slice::from_ref(*view);
                (run, point_index) = self.find_alternative_run(
                    view,
                    &run,
                    point_index,
                    state_term,
                    knows.span,
                    mark_state,
                )?;
            }
            views = std::slice::from_ref(chain[chain.len() - 1].0);
        }
        let operand = knows.operands()[0];
        let is_false = |run: &AcceptingRun, terms: &TermArena| {
            run.with_evaluator(terms, operand, |trace_evaluator| {
                trace_evaluator.evaluate_formula(operand, false).to_vec()
            })
        };
        self.find_alternative_run(
            views,
            &run,
            point_index,
            fact.negated_operand,
            operand.span,
            is_false,
        )
    }

    /// Returns a run, and a point of it at which `term` is true and that `views` cannot distinguish
    /// from `original_point_index` of `original_run`.
    ///
    /// `evaluate_term` evaluates `term` at each point without the automaton. `fact_span` is the
    /// source of `term`.
    fn find_alternative_run(
        &mut self,
        views: &[ProcessView],
        original_run: &AcceptingRun,
        original_point_index: usize,
        term: TermId,
        fact_span: Span,
        evaluate_term: impl Fn(&AcceptingRun, &TermArena) -> Vec<bool>,
    ) -> CheckResult<(AcceptingRun, usize)> {
        let (model, observed) = (self.model, list_observed_exprs(self.model, views));
        let compute_views = |states: &[State]| {
            states.iter().map(|state| create_same_view_predicate(&observed, state)).collect_vec()
        };
        let expected_history = compute_history(
            model,
            &compute_views(&original_run.trace.states[..=original_point_index]),
        );
        let root = self.create_history_term(&expected_history, term);
        let structure = self.evaluator.build_structure(self.terms, root)?;
        let create_internal_error =
            |problem: &str| SpecError::Internal(format!("an alternative run {problem}"));
        let mut run = None;
        RunSearch::new(self.terms, &structure, root)?.improve_run(&mut run, model)?;
        let run = run.ok_or_else(|| create_internal_error("was not found"))?;

        let (run_views, is_true) =
            (compute_views(&run.trace.states), evaluate_term(&run, self.terms));
        let is_match = |&point_index: &usize| {
            is_true[point_index]
                && compute_history(model, &run_views[..=point_index]) == expected_history
        };
        let point_index = (0..run_views.len()).find(is_match);
        let point_index = point_index
            .ok_or_else(|| create_internal_error("is distinguishable from the original run"))?;
        run.trace
            .validate_steps(model)
            .map_err(|mismatch| create_internal_error(&format!("is invalid: {mismatch}")))?;
        if !self.start.holds_in(&run.trace.states[0]) {
            return Err(create_internal_error("does not begin in a start state").into());
        }
        let (processes, trace) =
            (views.iter().map(|view| view.process).collect(), run.trace.clone());
        self.alternatives.push(AlternativeRun {
            processes,
            original_point_index,
            trace,
            point_index,
            fact_span,
        });
        Ok((run, point_index))
    }

    /// Returns the term that states that `term` is true at a point with the view history `history`.
    fn create_history_term(&mut self, history: &[Expr], term: TermId) -> TermId {
        let terms = &mut *self.terms;
        let views = history.iter().map(|view| terms.add_term(Term::State(view.clone(), true)));
        let views = views.collect_vec();
        let (&last, earlier) = views.split_last().expect("a history includes the current view");
        let final_term = terms.add_term(Term::And(vec![last, term]));
        let from_last = match self.model.knowledge {
            KnowledgeSemantics::Observation => return terms.add_eventually(final_term),
            KnowledgeSemantics::Recall => terms.add_term(Term::Until(last, final_term)),
            KnowledgeSemantics::Clocked => final_term,
        };
        earlier.iter().rfold(from_last, |later, &view| {
            let suffix = match self.model.knowledge {
                KnowledgeSemantics::Clocked => terms.intern_term(Term::Next(later)),
                _ => terms.add_term(Term::Until(view, later)),
            };
            terms.add_term(Term::And(vec![view, suffix]))
        })
    }
}

/// Returns the part of the sequence `views` that a process remembers under the semantics of
/// `model`.
fn compute_history(model: &Model, views: &[Expr]) -> Vec<Expr> {
    match model.knowledge {
        KnowledgeSemantics::Observation => views[views.len() - 1..].to_vec(),
        KnowledgeSemantics::Recall => views.iter().dedup().cloned().collect(),
        KnowledgeSemantics::Clocked => views.to_vec(),
    }
}
