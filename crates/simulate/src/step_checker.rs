//! Evaluates the step invariants of a run, on only the conjuncts that a step can falsify.

use rustc_hash::FxHashMap;
use stabcheck_model::{Expr, ExprProgram, Model, Predicate, RuntimeError, State, VarId};

use crate::Execution;

/// The conjuncts of a step predicate, indexed by the variables whose next codes they read.
pub struct StepConjuncts {
    by_variable: FxHashMap<VarId, Vec<Expr>>,
    /// The conjuncts that may be false of a step that writes none of those variables.
    irreflexive: Vec<Expr>,
}

impl StepConjuncts {
    /// Indexes the conjuncts of `predicate`, and the negations of its runtime errors.
    pub fn new(model: &Model, predicate: &Predicate) -> Self {
        let (mut by_variable, mut irreflexive) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        let has_no_error = predicate.error_conditions.iter().map(|error| error.condition.not());
        for conjunct in predicate.expr().conjuncts().iter().cloned().chain(has_no_error) {
            if ExprProgram::may_hold(&conjunct.to_unprimed(model.variables.len()).not()) {
                irreflexive.push(conjunct);
                continue;
            }
            for variable in conjunct.list_primed_variables(model.variables.len()) {
                by_variable.entry(variable).or_default().push(conjunct.clone());
            }
        }
        Self { by_variable, irreflexive }
    }
}

/// The two states of the last step of a run.
pub struct StepChecker<'a> {
    model: &'a Model,
    /// The codes before the step, followed by those after it.
    codes: State,
    written_variables: Vec<VarId>,
}

impl<'a> StepChecker<'a> {
    /// Starts in the current state of `execution`.
    pub fn new(model: &'a Model, execution: &Execution) -> Self {
        let state = execution.to_state();
        Self { model, codes: state.with_successor(&state), written_variables: Vec::new() }
    }

    /// Records the last step of `execution`, whose previous step must have been recorded.
    pub fn record_step(&mut self, execution: &Execution) {
        let (before, after) = self.codes.0.split_at_mut(self.model.variables.len());
        self.written_variables.drain(..).for_each(|id| before[id.index()] = after[id.index()]);
        for &choice in &execution.get_last_step().0 {
            for write in &self.model.get_move(choice).writes {
                after[write.variable.index()] = execution.get_code(write.variable);
                self.written_variables.push(write.variable);
            }
        }
    }

    /// Whether each of `conjuncts` is true of the last step.
    pub fn is_satisfied(&self, conjuncts: &StepConjuncts) -> bool {
        let affected = self.written_variables.iter().filter_map(|id| conjuncts.by_variable.get(id));
        affected
            .flatten()
            .chain(&conjuncts.irreflexive)
            .all(|conjunct| conjunct.holds_in(&self.codes))
    }

    /// Returns the first runtime error that `predicate` raises on the last step.
    pub fn find_error(&self, predicate: &Predicate) -> Option<RuntimeError> {
        let error = RuntimeError::find_first_raised(&predicate.error_conditions, &self.codes)?;
        Some(error.bind_codes(&self.codes))
    }
}
