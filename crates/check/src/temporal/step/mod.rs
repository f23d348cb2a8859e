//! Formulas with step predicates, which compare a state with its successor.
//!
//! `always` of a step predicate is reduced to an invariant, by its weakest precondition under each
//! move. Every other formula is checked on a model with [history variables](history).

mod history;

use std::sync::Arc;

pub use history::StepHistory;
use itertools::Itertools;
use stabcheck_engine::{Engine, SearchResult};
use stabcheck_model::{
    Expr, Formula, FormulaErrors, Model, Operator, Predicate, RuntimeError, Step, StepViolation,
    TransitionFilter,
};
use stabcheck_results::{Failure, FailureKind, PropertyResult, QueryResult, SpecError, Verdict};

use super::{AcceptingRun, FormulaQuery, TermArena, check_with_automata, create_failure};
use crate::CheckResult;
use crate::portfolio::Portfolio;
use crate::runtime_errors::{create_runtime_error, reject_errors_in};
use crate::start_states::compute_start_states;
use crate::trace::StatePath;

/// Checks `query`, whose formula has step predicates, and whose errors may read primed variables.
pub(super) fn check_step_formula(
    portfolio: &Portfolio,
    mut query: FormulaQuery,
) -> Result<QueryResult<PropertyResult>, SpecError> {
    let variable_count = portfolio.model().variables.len();
    let is_primed = |error: &mut RuntimeError| {
        error
            .value
            .iter()
            .chain([&error.condition])
            .any(|expr| expr.has_primed_variable(variable_count))
    };
    let step_errors = FormulaErrors {
        initial: query.errors.initial.extract_if(.., is_primed).collect(),
        reachable: query.errors.reachable.extract_if(.., is_primed).collect(),
    };
    let Some(formula) = build_error_freedom(&step_errors) else {
        return check_without_step_errors(portfolio, query);
    };
    let error_result =
        check_without_step_errors(portfolio, FormulaQuery { formula, ..query.clone() })?;
    let error_trace = match &error_result.value {
        Ok(PropertyResult { verdict: Verdict::Holds, .. }) => {
            return check_without_step_errors(portfolio, query);
        }
        Ok(PropertyResult { verdict: Verdict::Fails(failure), .. }) => failure.trace.clone(),
        _ => return Ok(error_result),
    };
    let is_earlier = |failure: &Failure| {
        failure.kind == FailureKind::BadPrefix
            && failure.trace.steps.len() < error_trace.steps.len()
    };
    if query.formula.extract_invariants().is_step_complete {
        let result = check_without_step_errors(portfolio, query)?;
        if result
            .value
            .as_ref()
            .is_ok_and(|result| result.verdict.as_failure().is_some_and(is_earlier))
        {
            return Ok(result);
        }
    }
    let find_error = |index: usize| {
        let codes = error_trace.states[index].with_successor(error_trace.after(index));
        let initial_errors = step_errors.initial.iter().filter(|_| index == 0);
        let error =
            RuntimeError::find_first_raised(initial_errors.chain(&step_errors.reachable), &codes)?;
        Some(Box::new(error.bind_codes(&codes)))
    };
    Err(match (0..error_trace.states.len()).find_map(find_error) {
        Some(error) => SpecError::Runtime { error, trace: error_trace },
        None => SpecError::Internal(
            "the interpreter does not reproduce a runtime error of a step".into(),
        ),
    })
}

/// Returns the formula that no step raises one of `errors`, or `None` if none can.
fn build_error_freedom(errors: &FormulaErrors) -> Option<Formula> {
    let span = errors.initial.iter().chain(&errors.reachable).next()?.span;
    let build_formula = |operator| Formula { operator, span, bindings: Vec::new() };
    let build_atom = |errors: &[RuntimeError]| {
        let condition =
            Some(RuntimeError::build_any_condition(errors)).filter(|expr| !expr.is_false())?;
        Some(Arc::new(build_formula(Operator::Step(Predicate::from_expr(condition.not(), span)))))
    };
    let invariant =
        build_atom(&errors.reachable).map(|atom| Arc::new(build_formula(Operator::Always(atom))));
    let conjuncts = build_atom(&errors.initial).into_iter().chain(invariant).collect_vec();
    (!conjuncts.is_empty()).then(|| build_formula(Operator::And(conjuncts)))
}

fn check_without_step_errors(
    portfolio: &Portfolio,
    query: FormulaQuery,
) -> Result<QueryResult<PropertyResult>, SpecError> {
    if let Some(invariant) = StepInvariant::new(portfolio.model(), &query) {
        let QueryResult { value, engine, symmetry, time } =
            portfolio.run_job(query.from.expr(), move |engine| invariant.check_steps(engine))?;
        if let Some(value) = value.transpose() {
            return Ok(QueryResult { value, engine, symmetry, time });
        }
    }
    let from = query.from.clone();
    let mut result = check_with_automata(portfolio, query)?;
    // The search has counted the states of the instrumented model.
    if let Ok(PropertyResult { covered_state_count: count @ Some(_), .. }) = &mut result.value {
        let count_result = portfolio.run_job(&from.expr().clone(), move |engine| {
            let (start, never) = (compute_start_states(engine, &from)?, Expr::from_bool(false));
            Ok(match engine.search_path(&start, &never, &never)? {
                SearchResult::Exhausted(count) => Some(count),
                SearchResult::Found(_) => None,
            })
        })?;
        *count = count_result.value.ok().flatten();
    }
    Ok(result)
}

/// A formula that is a conjunction of `always` of state and step predicates.
struct StepInvariant {
    model: Arc<Model>,
    query: FormulaQuery,
    /// The states that falsify a conjunct with no primed variable.
    violating_states: Expr,
    /// The states in which a computation may end, and its stutter step is a violation.
    violating_ends: Expr,
    violations: Vec<StepViolation>,
}

impl StepInvariant {
    /// Returns `None` if the formula has another form, or too many kinds of step can falsify it.
    fn new(model: &Arc<Model>, query: &FormulaQuery) -> Option<Self> {
        let invariants =
            Some(query.formula.extract_invariants()).filter(|found| found.is_step_complete)?;
        let predicates = invariants.predicates.iter().chain(&invariants.step_predicates);
        let (step_conjuncts, state_conjuncts): (Vec<_>, Vec<_>) = predicates
            .flat_map(|predicate| predicate.expr().conjuncts())
            .cloned()
            .partition(|conjunct| conjunct.has_primed_variable(model.variables.len()));
        let step_predicate = Expr::all(step_conjuncts);
        let is_stutter_allowed = step_predicate.to_unprimed(model.variables.len());
        Some(Self {
            model: model.clone(),
            query: query.clone(),
            violating_states: Expr::all(state_conjuncts).not(),
            violating_ends: model.build_deadlock_predicate().and(&is_stutter_allowed.not()),
            violations: model.list_step_violations(&step_predicate)?,
        })
    }

    /// Returns `None` if the constraint cuts the violating steps that are nearest.
    fn check_steps(&self, engine: &dyn Engine) -> CheckResult<Option<PropertyResult>> {
        let (model, FormulaQuery { from, formula, errors }) = (&*self.model, &self.query);
        let start = compute_start_states(engine, from)?;
        reject_errors_in(engine, &start, &errors.initial)?;
        let error_states = RuntimeError::build_any_condition(&errors.reachable);
        let final_states = error_states.or(&self.violating_states);
        let sources =
            Expr::any(self.violations.iter().map(|violation| violation.condition.clone()));
        // A trace to one of these needs no further step.
        let preferred = final_states.or(&self.violating_ends);
        let mut states = match engine.search_path(&start, &final_states.or(&sources), &preferred)? {
            SearchResult::Found(states) => states,
            SearchResult::Exhausted(count) => {
                let covered_state_count = Some(count);
                return Ok(Some(PropertyResult {
                    covered_state_count,
                    ..PropertyResult::new(Verdict::Holds)
                }));
            }
        };
        // An error takes precedence over a violation at the same depth.
        if preferred.holds_in(&states[states.len() - 1])
            && !error_states.is_false()
            && let SearchResult::Found(path) =
                engine.search_path(&start, &preferred, &error_states)?
        {
            states = path;
        }
        let is_final = final_states.holds_in(&states[states.len() - 1]);
        if error_states.holds_in(&states[states.len() - 1]) {
            return Err(create_runtime_error(model, states, &errors.reachable));
        }
        let (mut trace, mut kind) = (
            StatePath::new(states, &TransitionFilter::all()).to_trace(model)?,
            FailureKind::BadPrefix,
        );
        if !is_final {
            let mut violations = self
                .violations
                .iter()
                .filter(|violation| violation.condition.holds_in(trace.last()));
            let stutter = self.violating_ends.holds_in(trace.last()).then(Step::default);
            match stutter.or_else(|| {
                violations.find_map(|violation| model.find_violating_step(violation, trace.last()))
            }) {
                None => return Ok(None),
                Some(step) if step.0.is_empty() => {
                    (kind, trace.loop_start) = (FailureKind::Deadlock, Some(trace.steps.len()));
                    trace.steps.push(Step::default());
                }
                Some(step) => trace.push_step(model, step),
            }
        }
        let run = AcceptingRun { kind, trace, fact_values: Default::default() };
        let failure = create_failure(model, &TermArena::default(), formula, &run, Vec::new());
        Ok(Some(PropertyResult::new(Some(failure).into())))
    }
}
