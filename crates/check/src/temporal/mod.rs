//! Temporal properties, `from P: F`, by automata-theoretic model checking (Vardi and Wolper, "An
//! Automata-Theoretic Approach to Automatic Program Verification", LICS 1986).
//!
//! The negation of F is split into disjunctive cases. A case that depends on one state is decided
//! by the engine's reachability search, which stops at the first violation. Every other case is
//! translated to an [`automaton`], and a counterexample is a fair run of its [`product`] with the
//! model.

mod automaton;
mod cases;
mod explain;
mod global;
mod kripke;
mod premise;
mod present;
mod product;
mod run;
mod run_search;
mod step;
mod tableau;
mod terms;

use std::sync::Arc;

use automaton::create_size_limit_stop;
use cases::ViolationCases;
pub use explain::Justification;
pub use global::GlobalFairness;
pub use kripke::{KripkeStructure, StutterEncoding};
pub use premise::{is_any_premise_satisfiable, is_premise_witnessed};
pub use present::PresentEvaluator;
pub use product::get_product_parts;
pub use run::{AcceptingRun, shorten_trace};
pub use run_search::RunSearch;
use stabcheck_engine::{Advice, BigUint, Engine, EngineResult, SearchResult, StopReason};
use stabcheck_explicit::GraphSpace;
use stabcheck_model::{
    Expr, Formula, FormulaErrors, KnowledgeSemantics, Model, Operator, Predicate, RuntimeError,
    TransitionFilter,
};
use stabcheck_results::{
    AlternativeRun, Failure, FailureKind, PropertyResult, QueryResult, SpecError, Undecided,
};
use step::StepHistory;
pub use terms::{FactId, KnowledgeFact, Term, TermArena, TermId};

use crate::knowledge::{
    self, KnowledgeBasis, KnowledgeEvaluator, ObservationKnowledge, RecallKnowledge,
};
use crate::portfolio::Portfolio;
use crate::runtime_errors::{create_runtime_error, reject_errors_in, reject_reachable_errors};
use crate::start_states::compute_start_states;
use crate::trace::StatePath;
use crate::{CheckError, CheckResult};

/// The claim that `formula` is true at the start of every computation from `from`.
#[derive(Clone)]
struct FormulaQuery {
    from: Predicate,
    formula: Formula,
    /// The runtime errors of the formula and of the model.
    errors: FormulaErrors,
}

/// Checks that `formula` is true at the start of every computation from `from`.
pub fn check_formula(
    portfolio: &Portfolio,
    from: &Predicate,
    formula: &Formula,
) -> Result<QueryResult<PropertyResult>, SpecError> {
    let mut errors = formula.collect_errors();
    errors.reachable.splice(0..0, portfolio.model().collect_error_conditions());
    let query = FormulaQuery { from: from.clone(), formula: formula.clone(), errors };
    if formula.has_operator(|operator| matches!(operator, Operator::Step(_))) {
        return step::check_step_formula(portfolio, query);
    }
    check_with_automata(portfolio, query)
}

/// Checks `query`, whose errors read no primed variable.
fn check_with_automata(
    portfolio: &Portfolio,
    query: FormulaQuery,
) -> Result<QueryResult<PropertyResult>, SpecError> {
    let (start, formula) = (query.from.expr().clone(), query.formula.clone());
    run_formula_job(portfolio, &start, &[&formula], move |context| decide_formula(context, &query))
}

/// An engine on which some formulas can be evaluated.
struct FormulaContext<'a> {
    /// Its model extends `model` with the variables of `step_history`.
    engine: &'a dyn Engine,
    model: &'a Arc<Model>,
    step_history: &'a Option<Arc<StepHistory>>,
    basis: KnowledgeBasis,
}

impl FormulaContext<'_> {
    /// Returns the start states of the engine's model that correspond to `start`.
    fn extend_start_states(&self, start: &Expr) -> Expr {
        self.step_history.as_ref().map_or(start.clone(), |history| start.and(&history.start_states))
    }

    /// Creates the knowledge evaluator for the states that are reachable from `start`.
    fn create_evaluator(&self, start: &Expr) -> EngineResult<KnowledgeEvaluator> {
        let (engine, model, start) =
            (self.engine, self.model.clone(), &self.extend_start_states(start));
        let variable_count = engine.model().variables.len();
        let global_fairness = GlobalFairness::from_model(&model)?;
        if self.basis == KnowledgeBasis::History {
            let space = GraphSpace::from_engine(engine, start)?;
            let knowledge =
                RecallKnowledge::new(engine.model().clone(), space, start, global_fairness)?;
            return Ok(KnowledgeEvaluator::Recall(knowledge));
        }
        let structure = KripkeStructure {
            global_fairness: global_fairness
                .map(|fairness| fairness.with_variable_count(variable_count)),
            ..KripkeStructure::new(&model, engine.compute_reachable_states(start)?)?
        };
        Ok(KnowledgeEvaluator::Observation(ObservationKnowledge::new(
            model,
            variable_count,
            structure,
        )))
    }
}

/// Runs `job` on an engine that can evaluate `formulas`. The searches of `job` must begin in `start`.
fn run_formula_job<T: Send + 'static>(
    portfolio: &Portfolio,
    start: &Expr,
    formulas: &[&Formula],
    job: impl Fn(&FormulaContext) -> CheckResult<T> + Send + Sync + 'static,
) -> Result<QueryResult<T>, SpecError> {
    let (model, mut basis) = (portfolio.model().clone(), KnowledgeBasis::CurrentView);
    for formula in formulas {
        basis = basis.max(knowledge::classify_knowledge(&model, formula)?);
    }
    let (instrumented, step_history) =
        StepHistory::instrument_model(&model, formulas.iter().copied())
            .map(|(model, history)| (portfolio.derive_for_model(model), Arc::new(history)))
            .unzip();
    let portfolio = instrumented.as_ref().unwrap_or(portfolio);
    let start =
        step_history.as_ref().map_or(start.clone(), |history| start.and(&history.start_states));
    // The size of an automaton is the same on every engine, so its limit is a final result.
    let job = move |engine: &dyn Engine| match job(&FormulaContext {
        engine,
        model: &model,
        step_history: &step_history,
        basis,
    }) {
        Err(CheckError::Stopped(stop)) if stop == create_size_limit_stop() => {
            let advice = Some(Advice::SplitProperty);
            Ok(Err(Undecided { advice, ..stop.into() }))
        }
        Err(CheckError::Spec(SpecError::Runtime { error, mut trace })) => {
            trace.states.iter_mut().for_each(|state| *state = model.project_state(state));
            Err(SpecError::Runtime { error, trace }.into())
        }
        result => result.map(Ok),
    };
    let QueryResult { value, engine, symmetry, time } = match basis {
        KnowledgeBasis::History => portfolio.run_graph_job(job)?,
        KnowledgeBasis::CurrentView => portfolio.run_job(&start, job)?,
    };
    Ok(QueryResult { value: value.flatten(), engine, symmetry, time })
}

/// Decides `query`. Creates a knowledge evaluator only if a case needs an automaton.
fn decide_formula(context: &FormulaContext, query: &FormulaQuery) -> CheckResult<PropertyResult> {
    let FormulaQuery { from, formula, errors: runtime_errors } = query;
    let (engine, model) = (context.engine, &**context.model);
    let model_start = compute_start_states(engine, from)?;
    let start = context.extend_start_states(&model_start);
    let mut terms = TermArena::new(context.step_history.clone());
    let cases = ViolationCases::new(&mut terms, formula);
    let (mut best_run, mut covered_count) =
        find_violating_state(engine, model, &start, &cases, runtime_errors)?;
    let is_shortest = |best_run: &Option<AcceptingRun>| {
        best_run.as_ref().and_then(AcceptingRun::get_finite_length) == Some(0)
    };

    let mut alternatives = Vec::new();
    if !cases.temporal.is_empty() && !is_shortest(&best_run) {
        let mut search = || {
            if covered_count.is_none() {
                reject_reachable_errors(engine, &start, &runtime_errors.reachable)?;
            }
            let (mut evaluator, mut best_run) =
                (context.create_evaluator(&model_start)?, best_run.clone());
            if covered_count.is_none() {
                let reachable = engine.compute_reachable_states(&start)?;
                covered_count = Some(reachable.space.count_states(&reachable.states)?);
            }
            for &case in &cases.temporal {
                let structure = evaluator.build_structure(&mut terms, case)?;
                RunSearch::new(&terms, &structure, case)?.improve_run(&mut best_run, model)?;
                if is_shortest(&best_run) {
                    break;
                }
            }
            let find_alternatives = |run| {
                knowledge::find_alternative_runs(
                    model,
                    &model_start,
                    &mut evaluator,
                    &mut terms,
                    formula,
                    run,
                )
            };
            Ok((
                best_run.as_ref().map(find_alternatives).transpose()?.unwrap_or_default(),
                best_run,
            ))
        };
        match search() {
            Ok(found) => (alternatives, best_run) = found,
            // `best_run` already refutes the formula; this search could only have shortened it.
            Err(
                CheckError::Stopped(StopReason::MemoryLimit(_))
                | CheckError::Spec(SpecError::Runtime { .. }),
            ) if best_run.is_some() => {}
            Err(CheckError::Stopped(stop))
                if best_run.is_some() && stop == create_size_limit_stop() => {}
            Err(error) => return Err(error),
        }
    }
    let failure = best_run.map(|run| create_failure(model, &terms, formula, &run, alternatives));
    Ok(PropertyResult { covered_state_count: covered_count, ..PropertyResult::new(failure.into()) })
}

/// Returns the shortest run to a state that satisfies a non-temporal case of `cases`, and the
/// number of reachable states if the search was exhaustive.
fn find_violating_state(
    engine: &dyn Engine,
    model: &Model,
    start: &Expr,
    cases: &ViolationCases,
    runtime_errors: &FormulaErrors,
) -> CheckResult<(Option<AcceptingRun>, Option<BigUint>)> {
    reject_errors_in(engine, start, &runtime_errors.initial)?;
    let error_states = RuntimeError::build_any_condition(&runtime_errors.reachable);
    let violating_start = start.and(&cases.initial);
    let first =
        if violating_start.is_false() { None } else { engine.find_witness(&violating_start)? };
    let (mut path, mut covered_count) = (first.map(|state| vec![state]), None);
    let target = cases.reachable.or(&error_states);
    if !error_states.is_false() || (path.is_none() && !target.is_false()) {
        match engine.search_path(start, &target, &error_states)? {
            SearchResult::Found(found) if error_states.holds_in(&found[found.len() - 1]) => {
                return Err(create_runtime_error(model, found, &runtime_errors.reachable));
            }
            SearchResult::Found(found) => path = path.or(Some(found)),
            SearchResult::Exhausted(states) => covered_count = Some(states),
        }
    }
    let trace = path
        .map(|path| StatePath::new(path, &TransitionFilter::all()).to_trace(model))
        .transpose()?;
    let create_run = |trace| AcceptingRun {
        kind: FailureKind::BadPrefix,
        trace,
        fact_values: Default::default(),
    };
    Ok((trace.map(create_run), covered_count))
}

fn create_failure(
    model: &Model,
    terms: &TermArena,
    formula: &Formula,
    run: &AcceptingRun,
    mut alternatives: Vec<AlternativeRun>,
) -> Failure {
    let root = Justification { formula, truth: false, point: 0 };
    let mut blame = run.with_evaluator(terms, formula, |evaluator| root.compute_blame(evaluator));
    // Only clocked knowledge distinguishes between the points after the end of a computation.
    if let Some(first) = alternatives.first_mut()
        && model.knowledge != KnowledgeSemantics::Clocked
    {
        first.original_point_index =
            first.original_point_index.min(run.get_finite_length().unwrap_or(usize::MAX));
    }
    let trace = shorten_trace(
        &run.trace,
        alternatives.first().map_or(0, |alternative| alternative.original_point_index),
    );
    if let Some((clause, state_index)) = &mut blame.false_clause
        && *state_index >= trace.states.len()
    {
        let is_same_state = |&index: &usize| trace.states[index] == run.trace.states[*state_index];
        let is_same_step = |index: &usize| trace.after(*index) == run.trace.after(*state_index);
        let mut same_states = (0..trace.states.len()).rev().filter(is_same_state);
        let is_step = clause.expr.has_primed_variable(model.variables.len());
        let same_state_index = same_states.find(|index| !is_step || is_same_step(index));
        *state_index = same_state_index.expect("`shorten_trace` removes only repeated states");
    }
    Failure { blame: Some(blame), alternatives, ..Failure::new(run.kind, trace) }
}
