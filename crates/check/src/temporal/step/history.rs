//! Instruments a model with history variables, from which a state predicate reads the value that a
//! step predicate had on the last step.
//!
//! Invariant: the history variables after a step depend only on the two model states of the step.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use stabcheck_model::{
    ActionSet, Choice, Expr, Formula, Model, Op, Operator, VarId, VariableWrite,
};

use crate::instrument::add_auxiliary_variable;
use crate::temporal::{Term, TermArena, TermId};

/// A subexpression with more values is recorded through its operands.
const MAX_RECORDED_RANGE: u64 = 1 << 16;

/// The translation of step predicates to an instrumented model.
pub struct StepHistory {
    /// The states in which every history variable has its first code.
    pub start_states: Expr,
    /// For each step predicate, the state predicate that holds after a step of which it is true.
    recorded_predicates: FxHashMap<Expr, Expr>,
    all_actions: ActionSet,
    variable_count: usize,
}

impl StepHistory {
    /// Returns `base_model` with the history variables for the step predicates of `formulas`, or
    /// `None` if they have none.
    pub fn instrument_model<'a>(
        base_model: &Model,
        formulas: impl IntoIterator<Item = &'a Formula>,
    ) -> Option<(Model, Self)> {
        let predicates =
            Formula::collect_subformulas(formulas).into_iter().filter_map(|formula| match &formula
                .operator
            {
                Operator::Step(predicate) => Some(predicate.expr()),
                _ => None,
            });
        let predicates = predicates.unique().collect_vec();
        if predicates.is_empty() {
            return None;
        }
        let variable_count = base_model.variables.len();
        let mut recorder =
            Recorder { base_model, model: base_model.clone(), values: FxHashMap::default() };
        let mut primed_exprs = FxHashSet::default();
        for expr in Expr::collect_subexpressions(predicates.iter().copied()) {
            if matches!(expr.op(), Op::Variable { id, .. } if id.index() >= variable_count)
                || expr.operands().iter().any(|operand| primed_exprs.contains(operand))
            {
                primed_exprs.insert(expr);
            }
        }
        let record_predicate = |&predicate: &&Expr| {
            // One move determines the whole step, so one bit suffices.
            if base_model.get_scheduling_rules().is_interleaving() {
                return (predicate.clone(), recorder.record_value(predicate));
            }
            let recorded = predicate.rewrite_subexpressions(&mut |expr| {
                let is_variable = matches!(expr.op(), Op::Variable { .. });
                let is_narrow = expr.bounds().low.abs_diff(expr.bounds().high) < MAX_RECORDED_RANGE;
                match primed_exprs.contains(expr) {
                    true => is_variable.then(|| expr.to_unprimed(variable_count)),
                    false => (is_variable || is_narrow).then(|| recorder.record_value(expr)),
                }
            });
            (predicate.clone(), recorded)
        };
        let recorded_predicates = predicates.iter().map(record_predicate).collect();
        let model = recorder.model;
        let history_variables = model.variable_ids().skip(variable_count);
        let start_states =
            Expr::all(history_variables.map(|id| model.build_variable_expr(id).equals_constant(0)));
        let all_actions = base_model.action_ids().collect();
        Some((model, Self { start_states, recorded_predicates, all_actions, variable_count }))
    }

    /// Returns the term that is true where the step predicate `predicate` has the value `truth`.
    pub fn translate_predicate(
        &self,
        terms: &mut TermArena,
        predicate: &Expr,
        truth: bool,
    ) -> TermId {
        let recorded =
            terms.add_term(Term::State(self.recorded_predicates[predicate].clone(), truth));
        let on_step = terms.add_term(Term::Next(recorded));
        let on_stutter =
            terms.add_term(Term::State(predicate.to_unprimed(self.variable_count), truth));
        let cases = [(true, on_step), (false, on_stutter)].map(|(has_action, value)| {
            let kind = terms.add_term(Term::Taken(self.all_actions.clone(), has_action));
            terms.add_term(Term::And(vec![kind, value]))
        });
        terms.add_term(Term::Or(cases.into()))
    }
}

struct Recorder<'a> {
    base_model: &'a Model,
    model: Model,
    /// For each recorded expression, the state expression that reads its value.
    values: FxHashMap<Expr, Expr>,
}

impl Recorder<'_> {
    /// Makes every move store the value of `expr` on its step, and returns the stored value. `expr`
    /// may have primed variables only if steps have one move.
    fn record_value(&mut self, expr: &Expr) -> Expr {
        if let Some(value) = self.values.get(expr).or(expr.as_constant().map(|_| expr)) {
            return value.clone();
        }
        let (low, size) = (expr.bounds().low, expr.bounds().high - expr.bounds().low + 1);
        let variable: VarId = add_auxiliary_variable(&mut self.model, "history", None, size as u32);
        let code = expr.minus(&Expr::constant(low));
        for (action, instrumented) in self.base_model.action_ids().zip(&mut self.model.actions) {
            for (move_index, action_move) in instrumented.moves.iter_mut().enumerate() {
                let value = self
                    .base_model
                    .build_step_precondition(&code, &[Choice { action, move_index }]);
                let assignment_condition = Expr::from_bool(true);
                action_move.writes.push(VariableWrite { variable, value, assignment_condition });
            }
        }
        let value = Expr::sum([self.model.build_variable_expr(variable), Expr::constant(low)]);
        self.values.insert(expr.clone(), value.clone());
        value
    }
}
