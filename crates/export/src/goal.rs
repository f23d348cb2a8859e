//! Reduces a property to what other checkers support: start states, an invariant and an LTL
//! formula.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_model::{Claim, Expr, Formula, Model, Operator, Predicate, Property, RuntimeError};
use stabcheck_source::{Diagnostic, Span};

use crate::ExportResult;

pub struct ExportGoal {
    /// The property's name.
    pub name: String,
    pub start: Expr,
    /// The predicate that must hold in every reachable state.
    pub invariant: Expr,
    /// The spec is invalid if no start state satisfies this predicate.
    pub required_start: Expr,
    /// The error conditions that apply to every state, reachable or not.
    pub global_errors: Vec<Expr>,
    /// The error condition that applies to the reachable states.
    pub reachable_error: Expr,
    /// The formula that must hold on every fair computation, if `invariant` is not sufficient.
    pub formula: Option<Arc<Formula>>,
}

/// Returns the error that `construct` at `span` cannot be exported, with `reason` as its label.
pub fn make_unsupported_error(construct: &str, span: Span, reason: &str) -> Diagnostic {
    Diagnostic::error(format!("{construct} cannot be exported")).with_label(span, reason)
}

impl ExportGoal {
    pub fn new(model: &Model, property: Option<&Property>) -> ExportResult<Self> {
        let (true_predicate, assumption) = (Expr::from_bool(true), model.assumption.expr());
        let (mut reachable_errors, mut required_start) =
            (model.collect_error_conditions(), true_predicate.clone());
        // The errors count in the same states as they do for `check`.
        let mut global_errors =
            restrict_errors(&true_predicate, &model.assumption.error_conditions);
        let mut add_predicate = |predicate: &Predicate| {
            global_errors.extend(restrict_errors(assumption, &predicate.error_conditions));
            predicate.expr().clone()
        };
        let (start, invariant, formula) =
            match property.map(|property| (&property.claim, property.span)) {
                None => (add_predicate(&model.init), true_predicate, None),
                Some((Claim::Closed(predicate), _)) => {
                    (add_predicate(predicate), predicate.expr().clone(), None)
                }
                Some((Claim::Temporal { formula, .. }, span))
                    if formula.has_operator(|operator| matches!(operator, Operator::Step(_))) =>
                {
                    let reason = "neither checker's properties can read the next state";
                    return Err(make_unsupported_error("a primed value", span, reason).into());
                }
                Some((Claim::Temporal { from, formula }, _)) => {
                    let (start, errors) = (add_predicate(from), formula.collect_errors());
                    reachable_errors.extend(errors.reachable);
                    global_errors.extend(restrict_errors(&assumption.and(&start), &errors.initial));
                    match formula.extract_invariants().to_equivalent_conjuncts() {
                        Some(conjuncts) => (start, Expr::all(conjuncts.cloned()), None),
                        None => (start, true_predicate, Some(Arc::new(formula.clone()))),
                    }
                }
                Some((Claim::Converges { within: Some(_), .. }, span)) => {
                    return Err(make_unsupported_error(
                        "a bound on convergence",
                        span,
                        "neither checker counts steps",
                    )
                    .into());
                }
                Some((Claim::Converges { from, to, silently, .. }, span)) => {
                    required_start = add_predicate(from);
                    let termination =
                        if *silently { Termination::Required } else { Termination::Optional };
                    let formula = build_convergence_formula(model, from, to, termination, span);
                    (required_start.or(&add_predicate(to)), true_predicate, Some(formula))
                }
                Some((Claim::ConvergesWeakly { .. }, span)) => {
                    let reason = "neither checker can state that some computation converges";
                    return Err(make_unsupported_error("weak convergence", span, reason).into());
                }
                Some((Claim::Reachable { .. }, span)) => {
                    let reason =
                        "export `always not` of the target, whose counterexample is the witness";
                    return Err(make_unsupported_error("`reachable`", span, reason).into());
                }
                Some((Claim::Refines { .. } | Claim::Serializable(_), span)) => {
                    return Err(make_unsupported_error(
                        "this property",
                        span,
                        "neither checker can express refinement or serializability",
                    )
                    .into());
                }
            };
        Ok(Self {
            name: property.map_or("init", |property| &property.name).to_owned(),
            start: assumption.and(&start),
            invariant,
            required_start,
            global_errors: global_errors.into_iter().unique().collect(),
            reachable_error: RuntimeError::build_any_condition(&reachable_errors),
            formula,
        })
    }
}

/// Returns the condition of each of `errors` conjoined with `states`, omitting those that are
/// false.
fn restrict_errors(states: &Expr, errors: &[RuntimeError]) -> Vec<Expr> {
    let conditions =
        errors.iter().map(|error| states.and(&RuntimeError::build_any_condition([error])));
    conditions.filter(|condition| !condition.is_false()).collect()
}

/// Whether every computation must end, as a claim with `silently` requires.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Termination {
    Required,
    Optional,
}

/// Returns the convergence claim as a formula on the computations that start in `from` or `to`.
fn build_convergence_formula(
    model: &Model,
    from: &Predicate,
    to: &Predicate,
    termination: Termination,
    span: Span,
) -> Arc<Formula> {
    use Operator::{Always, And, Eventually, Not, Or, Taken};
    let make_formula = |operator| Arc::new(Formula { operator, span, bindings: Vec::new() });
    let make_state_formula =
        |expr: &Expr| make_formula(Operator::State(Predicate::from_expr(expr.clone(), span)));
    let make_closure_formula = |predicate: &Expr| {
        make_formula(Or(vec![
            make_state_formula(&predicate.not()),
            make_formula(Always(make_state_formula(predicate))),
        ]))
    };
    let mut conjuncts = vec![
        make_formula(Eventually(make_state_formula(to.expr()))),
        make_formula(Always(make_closure_formula(to.expr()))),
    ];
    conjuncts.extend((!from.expr().is_true()).then(|| make_closure_formula(from.expr())));
    if termination == Termination::Required {
        let is_deadlocked = make_formula(Not(make_formula(Taken(model.action_ids().collect()))));
        conjuncts.push(make_formula(Or(vec![
            make_state_formula(&from.expr().not()),
            make_formula(Eventually(is_deadlocked)),
        ])));
    }
    make_formula(And(conjuncts))
}
