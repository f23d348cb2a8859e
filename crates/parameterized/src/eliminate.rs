//! Eliminates the unknowns from a model and its claims, by substituting each of their values.
//!
//! The result has may and must transitions, as in Larsen and Thomsen, "A modal process logic"
//! (LICS 1988).

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_engine::Budget;
use stabcheck_model::{
    Action, Claim, Clause, Expr, Fairness, FairnessKind, FairnessStrength, Formula, Model, Move,
    Operator, Predicate, RuntimeError, VarId, VariableWrite,
};
use stabcheck_source::Span;
use stabcheck_topology::ProcessId;

use crate::start::StartSet;
use crate::{AbstractionResult, limits, reject_construct};

/// How the unknowns of a condition are quantified.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Approximation {
    /// Existentially (may): the concrete condition implies the result.
    Over,
    /// Universally (must): the result implies the concrete condition.
    Under,
}

impl Approximation {
    fn to_dual(self) -> Self {
        if self == Approximation::Over { Approximation::Under } else { Approximation::Over }
    }
}

/// Eliminates the unknowns of one model.
#[derive(Clone, Copy)]
pub struct UnknownEliminator<'b> {
    /// The lowest id of an unknown. Every variable with a higher id is an unknown too.
    pub first_unknown: VarId,
    pub budget: &'b Budget,
}

impl UnknownEliminator<'_> {
    /// The distinct results of substituting values for the unknowns in `exprs`, whose first element
    /// is a condition. Omits those where that is the neutral constant of `approximation`.
    fn enumerate_substitutions(
        self,
        exprs: Vec<Expr>,
        approximation: Approximation,
        span: Span,
    ) -> AbstractionResult<Vec<Vec<Expr>>> {
        let neutral_value = approximation == Approximation::Under;
        let is_kept = |exprs: &Vec<Expr>| exprs[0].as_constant() != Some(neutral_value.into());
        let unknowns = Expr::compute_sized_support(&exprs)
            .into_iter()
            .filter(|&(id, _)| id >= self.first_unknown);
        let (mut instances, mut substitution_count) =
            (Vec::from_iter(Some(exprs).filter(is_kept)), 0_usize);
        for (unknown, size) in unknowns {
            self.budget.check()?;
            substitution_count = substitution_count.saturating_add(instances.len() * size as usize);
            if substitution_count > limits::MAX_SUBSTITUTIONS {
                return reject_construct(span, "depends on the other links in too many ways");
            }
            let substitute_code = |(exprs, code): (&Vec<Expr>, u32)| {
                let get_value = |id| (id == unknown).then(|| Expr::constant(code.into()));
                exprs.iter().map(|expr| expr.substitute_variables(get_value)).collect_vec()
            };
            instances = instances
                .iter()
                .cartesian_product(0..size)
                .map(substitute_code)
                .filter(is_kept)
                .unique()
                .collect();
        }
        Ok(instances)
    }

    fn approximate_condition(
        self,
        approximation: Approximation,
        expr: &Expr,
        span: Span,
    ) -> AbstractionResult<Expr> {
        let instances = self
            .enumerate_substitutions(vec![expr.clone()], approximation, span)?
            .into_iter()
            .flatten();
        Ok(if approximation == Approximation::Under {
            Expr::all(instances)
        } else {
            Expr::any(instances)
        })
    }

    fn approximate_errors<'a>(
        self,
        errors: impl IntoIterator<Item = &'a RuntimeError>,
    ) -> AbstractionResult<Vec<RuntimeError>> {
        let over_approximate = |error: &RuntimeError| {
            Ok(RuntimeError {
                condition: self.approximate_condition(
                    Approximation::Over,
                    &error.condition,
                    error.span,
                )?,
                value: None,
                ..error.clone()
            })
        };
        errors
            .into_iter()
            .map(over_approximate)
            .filter_ok(|error| !error.condition.is_false())
            .collect()
    }

    /// Every move that `action` may make, with its over-approximated condition.
    fn approximate_moves(self, action: &Action) -> AbstractionResult<Vec<Move>> {
        let mut moves = Vec::new();
        for branch in &action.moves {
            let values = branch.writes.iter().map(|write| write.value.clone());
            let exprs = [action.build_move_condition(branch)].into_iter().chain(values).collect();
            let instances =
                self.enumerate_substitutions(exprs, Approximation::Over, action.span)?;
            let by_effect = instances.iter().into_group_map_by(|instance| &instance[1..]);
            for values in instances.iter().map(|instance| &instance[1..]).unique() {
                let build_write = |(old, value): (&VariableWrite, &Expr)| VariableWrite {
                    variable: old.variable,
                    value: value.clone(),
                    assignment_condition: Expr::from_bool(true),
                };
                let condition =
                    Expr::any(by_effect[values].iter().map(|instance| instance[0].clone()));
                moves.push(Move {
                    condition,
                    writes: branch.writes.iter().zip(values).map(build_write).collect(),
                });
            }
        }
        Ok(moves)
    }

    /// Splits the fairness unit `members` into a fair action, for the states where it must be
    /// enabled, and an optional action, for the other states where it may be.
    fn split_fairness_unit(
        self,
        members: &[Action],
        fairness: Fairness,
    ) -> AbstractionResult<[Action; 2]> {
        let (mut must_guard, mut may_guard, mut moves) = (Vec::new(), Vec::new(), Vec::new());
        for action in members {
            if action.fairness_kind == FairnessKind::Strong
                || action.fairness_kind == FairnessKind::Default
                    && fairness.strength != FairnessStrength::None
            {
                must_guard.push(self.approximate_condition(
                    Approximation::Under,
                    &action.guard,
                    action.span,
                )?);
            }
            may_guard.push(self.approximate_condition(
                Approximation::Over,
                &action.guard,
                action.span,
            )?);
            moves.extend(self.approximate_moves(action)?);
        }
        let (must_guard, may_guard, first_member) =
            (Expr::any(must_guard), Expr::any(may_guard), &members[0]);
        // Strong fairness could be satisfied on a concrete graph by steps that are optional here.
        let is_exact = must_guard == may_guard;
        let is_strong = members.len() == 1
            && is_exact
            && (first_member.fairness_kind == FairnessKind::Strong
                || fairness.strength == FairnessStrength::Strong);
        let build_part = |guard, fairness_kind| Action {
            guard,
            fairness_kind,
            moves: moves.clone(),
            error_conditions: Vec::new(),
            ..first_member.clone()
        };
        let optional_guard =
            if is_exact { Expr::from_bool(false) } else { may_guard.and(&must_guard.not()) };
        Ok([
            build_part(
                must_guard,
                if is_strong { FairnessKind::Strong } else { FairnessKind::Default },
            ),
            build_part(optional_guard, FairnessKind::Optional),
        ])
    }

    pub fn approximate_model(self, model: &Model) -> AbstractionResult<Model> {
        let (fairness, span) = (model.fairness, model.init.clause.span);
        let is_per_process = fairness.per_process && fairness.strength != FairnessStrength::None;
        let mut actions = Vec::new();
        for members in
            model.actions.chunk_by(|left, right| is_per_process && left.process == right.process)
        {
            actions.extend(
                self.split_fairness_unit(members, fairness)?
                    .into_iter()
                    .filter(|part| !part.guard.is_false()),
            );
        }
        actions.push(Action {
            name: "elsewhere".into(),
            indices: Vec::new(),
            process: Some(ProcessId(2)),
            fairness_kind: FairnessKind::Optional,
            guard: Expr::from_bool(true),
            moves: vec![Move { condition: Expr::from_bool(true), writes: Vec::new() }],
            error_conditions: self.approximate_errors(
                model.actions.iter().flat_map(|action| &action.error_conditions),
            )?,
            span,
        });
        Ok(Model {
            variables: model.variables[..self.first_unknown.index()].to_vec(),
            actions,
            assumption: self.approximate_predicate(Approximation::Over, &model.assumption)?,
            fairness: Fairness { strength: FairnessStrength::Weak, per_process: false },
            ..model.clone()
        })
    }

    fn approximate_clause(
        self,
        approximation: Approximation,
        clause: &Clause,
    ) -> AbstractionResult<Clause> {
        let parts: Vec<_> = clause
            .parts
            .iter()
            .map(|part| self.approximate_clause(approximation, part))
            .try_collect()?;
        let expr = match parts.is_empty() {
            true => self.approximate_condition(approximation, &clause.expr, clause.span)?,
            false => Expr::all(parts.iter().map(|part| part.expr.clone())),
        };
        Ok(Clause { expr, parts, span: clause.span, name: None, bindings: Vec::new() })
    }

    fn approximate_predicate(
        self,
        approximation: Approximation,
        predicate: &Predicate,
    ) -> AbstractionResult<Predicate> {
        Ok(Predicate {
            clause: self.approximate_clause(approximation, &predicate.clause)?,
            error_conditions: self.approximate_errors(&predicate.error_conditions)?,
        })
    }

    /// The start states of `claim` that satisfy `assumption`. `uniform_start` is the conjunction of
    /// the two, given that every link is in the same uniform state.
    pub fn approximate_start_set(
        self,
        claim: &Claim,
        assumption: &Predicate,
        uniform_start: &Predicate,
    ) -> AbstractionResult<StartSet> {
        let start = match claim {
            Claim::Closed(from)
            | Claim::Converges { from, .. }
            | Claim::ConvergesWeakly { from, .. }
            | Claim::Reachable { from, .. }
            | Claim::Temporal { from, .. }
            | Claim::Refines { from, .. }
            | Claim::Serializable(from) => &from.clause,
        };
        let over_approximate =
            |clause| self.approximate_clause(Approximation::Over, clause).map(|clause| clause.expr);
        Ok(StartSet {
            over_approximation: over_approximate(&assumption.clause)?
                .and(&over_approximate(start)?),
            under_approximation: self
                .approximate_clause(Approximation::Under, &uniform_start.clause)?
                .expr,
            span: if start.expr.is_true() { assumption.clause.span } else { start.span },
        })
    }

    /// Claims on the link that together imply `claim` on it in every graph. The main one is last.
    pub fn build_link_claims(self, claim: &Claim) -> AbstractionResult<Vec<Claim>> {
        let mut claims = Vec::new();
        // A predicate that is claimed closed must not depend on other links, which can change at
        // any time.
        let mut require_exact = |predicate: &Predicate| {
            let (may_hold, must_hold) = (
                self.approximate_predicate(Approximation::Over, predicate)?,
                self.approximate_predicate(Approximation::Under, predicate)?,
            );
            if may_hold.expr() != must_hold.expr() {
                let span = must_hold.clause.span;
                let formula =
                    Formula { operator: Operator::State(must_hold), span, bindings: Vec::new() };
                claims.push(Claim::Temporal { from: may_hold.clone(), formula });
            }
            AbstractionResult::Ok(may_hold)
        };
        let main_claim = match claim {
            Claim::Closed(invariant) => Claim::Closed(require_exact(invariant)?),
            Claim::Converges { from, to, silently, within } => Claim::Converges {
                from: require_exact(from)?,
                to: require_exact(to)?,
                silently: *silently,
                within: *within,
            },
            Claim::Temporal { from, formula } => Claim::Temporal {
                from: self.approximate_predicate(Approximation::Over, from)?,
                formula: Arc::unwrap_or_clone(self.approximate_formula(
                    Approximation::Under,
                    formula,
                    &mut FxHashMap::default(),
                )?),
            },
            Claim::ConvergesWeakly { .. }
            | Claim::Reachable { .. }
            | Claim::Refines { .. }
            | Claim::Serializable(_) => {
                unreachable!("`rewrite` rejects these constructs")
            }
        };
        claims.push(main_claim);
        Ok(claims)
    }

    /// Every operator but `not` is monotonic, so only `not` switches to the dual approximation.
    fn approximate_formula(
        self,
        approximation: Approximation,
        formula: &Formula,
        cache: &mut FxHashMap<(*const Formula, Approximation), Arc<Formula>>,
    ) -> AbstractionResult<Arc<Formula>> {
        if let Some(cached) = cache.get(&(std::ptr::from_ref(formula), approximation)) {
            return Ok(cached.clone());
        }
        let mut approximate_operand =
            |operand: &Arc<Formula>| self.approximate_formula(approximation, operand, cache);
        let operator = match &formula.operator {
            Operator::State(predicate) => {
                Operator::State(self.approximate_predicate(approximation, predicate)?)
            }
            Operator::And(operands) => {
                Operator::And(operands.iter().map(approximate_operand).try_collect()?)
            }
            Operator::Or(operands) => {
                Operator::Or(operands.iter().map(approximate_operand).try_collect()?)
            }
            Operator::Next(operand) => Operator::Next(approximate_operand(operand)?),
            Operator::Always(operand) => Operator::Always(approximate_operand(operand)?),
            Operator::Eventually(operand) => Operator::Eventually(approximate_operand(operand)?),
            Operator::Previous(operand) => Operator::Previous(approximate_operand(operand)?),
            Operator::Once(operand) => Operator::Once(approximate_operand(operand)?),
            Operator::Until(left, right) => {
                Operator::Until(approximate_operand(left)?, approximate_operand(right)?)
            }
            Operator::Unless(left, right) => {
                Operator::Unless(approximate_operand(left)?, approximate_operand(right)?)
            }
            Operator::Since(left, right) => {
                Operator::Since(approximate_operand(left)?, approximate_operand(right)?)
            }
            Operator::Not(operand) => {
                Operator::Not(self.approximate_formula(approximation.to_dual(), operand, cache)?)
            }
            Operator::Step(_) | Operator::Taken(_) | Operator::Knows(..) => {
                unreachable!("`rewrite` rejects these constructs")
            }
        };
        let approximated = Arc::new(Formula { operator, span: formula.span, bindings: Vec::new() });
        cache.insert((formula, approximation), approximated.clone());
        Ok(approximated)
    }
}
