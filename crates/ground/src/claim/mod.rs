//! Grounds the claims of properties.

mod abstraction;
mod faults;
mod formula;
mod predicate;

use std::sync::Arc;

use stabcheck_lang::tree;
use stabcheck_model::{Claim, ConvergenceBound, Expr, Predicate, Premise, TimeUnit};
use stabcheck_source::{Diagnostics, Span};

pub use faults::evaluate_faults;
use formula::mark_step_predicates;
pub use formula::{FormulaGrounder, build_state_formula, evaluate_primed};
pub use predicate::ground_predicate;

use crate::eval::Evaluator;
use crate::{Grounding, Result, create_error};

impl Grounding<'_> {
    pub(crate) fn ground_claim(
        &self,
        claim: &tree::Claim,
        span: Span,
        premises: &mut Vec<Premise>,
    ) -> std::result::Result<Claim, Diagnostics> {
        let ground_source = |from: &Option<tree::Expr>| match from {
            Some(from) => self.ground_predicate(from),
            None => Ok(Predicate::from_expr(Expr::from_bool(true), span)),
        };
        Ok(match claim {
            tree::Claim::Closed(predicate) => {
                Claim::Closed(self.collect_premises(premises, |evaluator| {
                    ground_predicate(evaluator, predicate)
                })?)
            }
            tree::Claim::ConvergesWeakly { from, to } => Claim::ConvergesWeakly {
                from: ground_source(from)?,
                to: self.collect_premises(premises, |evaluator| ground_predicate(evaluator, to))?,
            },
            tree::Claim::Reachable { start, target } => Claim::Reachable {
                from: self.ground_predicate(start)?,
                to: self.ground_predicate(target)?,
            },
            tree::Claim::Converges { from, to, silently, within } => Claim::Converges {
                from: ground_source(from)?,
                to: self.collect_premises(premises, |evaluator| ground_predicate(evaluator, to))?,
                silently: *silently,
                within: within.as_ref().map(|within| self.ground_bound(within)).transpose()?,
            },
            tree::Claim::From { start, formula } => {
                let from = self.ground_predicate(start)?;
                let mut formula = self.collect_premises(premises, |evaluator| {
                    FormulaGrounder::new(evaluator).ground_formula(formula, &Expr::from_bool(true))
                })?;
                let formulas = premises.iter_mut().map(|premise| &mut premise.formula);
                mark_step_predicates(
                    formulas.chain([&mut formula]).collect(),
                    self.model.variables.len(),
                );
                Claim::Temporal { from, formula: Arc::unwrap_or_clone(formula) }
            }
            tree::Claim::Refines { start, abstraction, part } => Claim::Refines {
                from: self.ground_predicate(start)?,
                abstraction: Arc::new(
                    self.ground_abstraction(&self.environment.spec.abstractions[abstraction.0])?,
                ),
                part: *part,
            },
            tree::Claim::Serializable { start } => {
                Claim::Serializable(self.ground_predicate(start)?)
            }
        })
    }

    /// Runs `evaluate`, and appends the premises that it encounters to `premises`.
    fn collect_premises<T>(
        &self,
        premises: &mut Vec<Premise>,
        evaluate: impl FnOnce(&mut Evaluator) -> Result<T>,
    ) -> std::result::Result<T, Diagnostics> {
        let (result, new_premises) =
            Evaluator::new(&self.environment).collect_premises(evaluate)?;
        premises.extend(new_premises);
        Ok(result)
    }

    fn ground_bound(&self, (expr, unit): &(tree::Expr, TimeUnit)) -> Result<ConvergenceBound> {
        let max = Evaluator::new(&self.environment).evaluate_constant(expr)?;
        let create_negative_error = |_| {
            let message = format!(
                "on `{}` this bound is {max}, which is negative",
                self.environment.graph.name
            );
            create_error(message, expr.span)
        };
        Ok(ConvergenceBound {
            max_count: max.try_into().map_err(create_negative_error)?,
            unit: *unit,
        })
    }
}
