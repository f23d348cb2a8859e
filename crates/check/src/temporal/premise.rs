//! Decides whether a temporal premise holds on any fair computation.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_certify::{Trace, TraceEvaluator};
use stabcheck_model::{Expr, Premise};
use stabcheck_results::{QueryResult, SpecError};

use super::{RunSearch, Term, TermArena, run_formula_job};
use crate::portfolio::Portfolio;

/// Whether `premise` holds on every continuation of `trace`. A `knows` counts as undetermined.
pub fn is_premise_witnessed(premise: &Premise, trace: &Trace) -> bool {
    let formula = &premise.formula;
    let values =
        TraceEvaluator::new(formula, trace, &|_, _, _| false).evaluate_formula(formula, true);
    if premise.is_initial { values[0] } else { values.contains(&true) }
}

/// Whether one of `premises` holds on a fair computation from a state of `start`.
pub fn is_any_premise_satisfiable(
    portfolio: &Portfolio,
    start: &Expr,
    premises: Vec<Premise>,
) -> Result<QueryResult<bool>, SpecError> {
    let formulas = premises.iter().map(|premise| premise.formula.clone()).collect_vec();
    let start_states = start.clone();
    run_formula_job(
        portfolio,
        start,
        &formulas.iter().map(Arc::as_ref).collect_vec(),
        move |context| {
            let mut terms = TermArena::new(context.step_history.clone());
            let mut evaluator = context.create_evaluator(&start_states)?;
            let constant_true = terms.add_term(Term::Constant(true));
            for premise in &premises {
                let term = terms.translate_formula(&premise.formula, true);
                let root = if premise.is_initial {
                    term
                } else {
                    terms.add_term(Term::Until(constant_true, term))
                };
                for case in terms.split_into_cases(root) {
                    let (structure, mut run) = (evaluator.build_structure(&mut terms, case)?, None);
                    RunSearch::new(&terms, &structure, case)?
                        .improve_run(&mut run, context.model)?;
                    if run.is_some() {
                        return Ok(true);
                    }
                }
            }
            Ok(false)
        },
    )
}
