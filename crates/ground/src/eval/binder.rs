//! Evaluates binders and quantifiers.
//!
//! A quantifier evaluates its body for every member that passes the filter. It does not
//! short-circuit, so its runtime errors do not depend on the order of process ids.

use itertools::Itertools;
use stabcheck_lang::tree::{self, Binder, Keyword, LocalId, Quantifier};
use stabcheck_lang::usage::UsageCollector;
use stabcheck_lang::visit::Visitor;
use stabcheck_model::{Expr, Op};
use stabcheck_source::Span;

use super::{Evaluator, STEPS_PER_CASE, ValueWithEffects};
use crate::Result;
use crate::environment::IndexTuple;
use crate::value::{Cases, GuardedSet, PartialValue, Sort};

/// One value of a binder's variable, or one link.
#[derive(Clone)]
pub struct BinderMember {
    pub value: i64,
    /// The second process of a link.
    pub second: Option<i64>,
    pub sort: Sort,
    /// The states in which it is a member of the binder's set.
    pub condition: Expr,
    /// The element of a sequence or a channel. `value` and `sort` then only name it.
    element: Option<PartialValue>,
}

impl BinderMember {
    pub fn to_locals(&self, binder: &Binder) -> impl Iterator<Item = (LocalId, ValueWithEffects)> {
        let locals = std::iter::once(&binder.local).chain(&binder.second).map(|local| local.id);
        let second = self.second.map(|value| PartialValue::from_constant(value, &self.sort));
        locals.zip(std::iter::once(self.to_value()).chain(second).map(Into::into))
    }

    fn new(value: i64, sort: &Sort, condition: Expr) -> Self {
        Self { value, second: None, sort: sort.clone(), condition, element: None }
    }

    fn to_value(&self) -> PartialValue {
        self.element.clone().unwrap_or_else(|| PartialValue::from_constant(self.value, &self.sort))
    }
}

/// Returns one member for each position of a sequence or a channel.
fn list_element_members(elements: Cases<PartialValue>) -> Vec<BinderMember> {
    let names = (1..).zip(&elements).map(|(position, (_, element))| match element.is_constant() {
        true => element.to_string().into(),
        false => format!("element {position}").into(),
    });
    let sort = Sort::Named(names.collect());
    let build_member = |(index, (condition, element))| BinderMember {
        element: Some(element),
        ..BinderMember::new(index, &sort, condition)
    };
    (0..).zip(elements).map(build_member).collect()
}

impl Evaluator<'_> {
    /// Returns the candidates of the set of `binder`, without applying its filter.
    pub(super) fn list_members(&mut self, binder: &Binder) -> Result<Vec<BinderMember>> {
        if binder.second.is_some() {
            let links = self.environment.graph.links().map(|(u, v)| BinderMember {
                second: Some(v.0.into()),
                ..BinderMember::new(u.0.into(), &Sort::Int, Expr::from_bool(true))
            });
            let links = links.collect_vec();
            self.charge_steps(links.len(), binder.set.span)?;
            return Ok(links);
        }
        match self.evaluate_unfolded(&binder.set)? {
            PartialValue::Table(table) => {
                self.charge_steps(table.entries.len() * STEPS_PER_CASE, binder.set.span)?;
                Ok(list_element_members(table.iter_elements().collect()))
            }
            set => self.list_set_members(set.into_set(), binder.set.span),
        }
    }

    fn list_set_members(
        &mut self,
        (set, sort): (GuardedSet, Sort),
        span: Span,
    ) -> Result<Vec<BinderMember>> {
        // Charging first rejects a huge set before it is enumerated.
        let steps = if set.is_constant() { 2 } else { STEPS_PER_CASE };
        self.charge_steps(set.count_candidates().saturating_mul(steps), span)?;
        let candidates = set.iter_candidates().filter(|(_, condition)| !condition.is_false());
        Ok(candidates
            .map(|(value, condition)| BinderMember::new(value, &sort, condition))
            .collect())
    }

    /// Returns the set of the values of `members`.
    fn collect_members(
        &mut self,
        members: Vec<BinderMember>,
        span: Span,
    ) -> Result<(GuardedSet, Sort)> {
        if members.iter().any(|member| member.element.is_some()) {
            return self.collect_set(
                members
                    .iter()
                    .map(|member| (member.condition.clone(), member.to_value()))
                    .collect(),
                span,
            );
        }
        let sort = members.first().map(|member| member.sort.clone()).unwrap_or_default();
        Ok((
            GuardedSet::from_candidates(
                members.into_iter().map(|member| (member.value, member.condition)),
            ),
            sort,
        ))
    }

    /// Returns the condition under which `member` is in the set of `binder` and passes its filter.
    /// The names of `binder` must be bound to `member`.
    pub(super) fn evaluate_filter(
        &mut self,
        binder: &Binder,
        member: &BinderMember,
    ) -> Result<Expr> {
        let Some(filter) = &binder.filter else { return Ok(member.condition.clone()) };
        Ok(member.condition.and(
            &self.with_path_condition(&member.condition, |this| this.evaluate_scalar(filter))?,
        ))
    }

    /// Calls `run` for each member of `binder` that may pass the filter. The condition of each
    /// member then includes the filter.
    pub fn map_members<T>(
        &mut self,
        binder: &Binder,
        run: impl FnMut(&mut Self, &BinderMember) -> Result<T>,
    ) -> Result<Vec<(BinderMember, T)>> {
        let members = self.list_members(binder)?;
        self.map_listed_members(binder, members, run)
    }

    /// Like [`map_members`](Self::map_members), but binds each distinct value of the elements of a
    /// sequence or a channel as a constant, which a temporal operator does not evaluate again.
    pub fn map_constant_members<T>(
        &mut self,
        binder: &Binder,
        run: impl FnMut(&mut Self, &BinderMember) -> Result<T>,
    ) -> Result<Vec<(BinderMember, T)>> {
        let mut members = self.list_members(binder)?;
        if members.iter().any(|member| member.element.is_some()) {
            let values = self.collect_members(members, binder.set.span)?;
            members = self.list_set_members(values, binder.set.span)?;
        }
        self.map_listed_members(binder, members, run)
    }

    /// Like [`map_members`](Self::map_members), for a quantifier over `body`. If a prime or `faults`
    /// may evaluate the bound name in another state, each element is split into its constant values.
    pub fn map_quantified_members<T>(
        &mut self,
        binder: &Binder,
        body: Option<&tree::Expr>,
        run: impl FnMut(&mut Self, &BinderMember) -> Result<T>,
    ) -> Result<Vec<(BinderMember, T)>> {
        let mut members = self.list_members(binder)?;
        if !self.access_checker.is_in_action()
            && members.iter().any(|member| member.element.is_some())
        {
            let mut collector = UsageCollector::new(self.environment.spec);
            binder.filter.iter().chain(body).for_each(|expr| collector.visit_expr(expr));
            if collector.usage.has_step_operator || collector.usage.has_faults {
                for member in std::mem::take(&mut members) {
                    let values = self.collect_members(vec![member], binder.set.span)?;
                    let constants = self.list_set_members(values, binder.set.span)?.into_iter();
                    members.extend(constants.map(|constant| BinderMember {
                        element: Some(constant.to_value()),
                        ..constant
                    }));
                }
            }
        }
        self.map_listed_members(binder, members, run)
    }

    fn map_listed_members<T>(
        &mut self,
        binder: &Binder,
        members: Vec<BinderMember>,
        mut run: impl FnMut(&mut Self, &BinderMember) -> Result<T>,
    ) -> Result<Vec<(BinderMember, T)>> {
        let mut results = Vec::new();
        for mut member in members {
            let locals = member.to_locals(binder).collect_vec();
            let result = self.with_selection_condition(&member.condition.clone(), |this| {
                this.with_locals(locals, |this| {
                    member.condition = this.evaluate_filter(binder, &member)?;
                    if member.condition.is_false() {
                        return Ok(None);
                    }
                    this.with_path_condition(&member.condition, |this| run(this, &member)).map(Some)
                })
            })?;
            results.extend(result.map(|result| (member, result)));
        }
        Ok(results)
    }

    /// Calls `run` for each combination of the values of the constant `binders`, in lexicographic
    /// order. `key` holds the values of the enclosing binders. A binder over a variable takes each
    /// value that the variable may contain.
    pub fn for_each_key(
        &mut self,
        binders: &[Binder],
        key: &mut IndexTuple,
        run: &mut dyn FnMut(&mut Self, &IndexTuple) -> Result<()>,
    ) -> Result<()> {
        let Some((binder, rest)) = binders.split_first() else { return run(self, key) };
        let members = self.evaluate_or_fail(|this| {
            let members = match this.list_parameter_values(binder)? {
                Some(values) => this.list_set_members(values, binder.set.span)?,
                None => this.list_members(binder)?,
            };
            this.map_listed_members(binder, members, |_, _| Ok(()))
        })?;
        for (member, ()) in members {
            key.0.push((member.value, member.sort.clone()));
            self.with_locals(member.to_locals(binder), |this| this.for_each_key(rest, key, run))?;
            key.0.pop();
        }
        Ok(())
    }

    pub(super) fn evaluate_comprehension(&mut self, binder: &Binder) -> Result<PartialValue> {
        let members = self.map_quantified_members(binder, None, |_, _| Ok(()))?;
        let members = members.into_iter().map(|(member, ())| member).collect();
        let (set, sort) = self.collect_members(members, binder.set.span)?;
        Ok(PartialValue::Set(set, sort))
    }

    pub(super) fn evaluate_quantifier(
        &mut self,
        quantifier: Quantifier,
        binder: &Binder,
        body: &tree::Expr,
        span: Span,
    ) -> Result<PartialValue> {
        let results = self.map_quantified_members(binder, Some(body), |this, _| {
            let value = this.evaluate_expr(body)?;
            Ok(match this.require_operand(value, body.span) {
                tuple @ PartialValue::Tuple(_) => tuple,
                scalar => PartialValue::from_int(scalar.into_scalar()),
            })
        })?;
        let zero = Expr::constant(0);
        let pairs = results
            .iter()
            .map(|(member, value)| (&member.condition, value.as_scalar().unwrap_or(&zero)));
        Ok(match quantifier {
            Quantifier::Forall => PartialValue::from_bool(Expr::all(
                pairs.map(|(condition, value)| condition.implies(value)),
            )),
            Quantifier::Exists => PartialValue::from_bool(Expr::any(
                pairs.map(|(condition, value)| condition.and(value)),
            )),
            Quantifier::Count => PartialValue::from_int(Expr::sum(
                pairs.map(|(condition, value)| condition.and(value)),
            )),
            Quantifier::Sum => PartialValue::from_int(Expr::sum(
                pairs.map(|(condition, value)| condition.select(value, &zero)),
            )),
            Quantifier::Min | Quantifier::Max | Quantifier::Argmin | Quantifier::Argmax => {
                let is_empty = Expr::any(pairs.map(|(condition, _)| condition.clone())).not();
                self.record_runtime_error(is_empty, span, None, || {
                    format!("`{}` over an empty set", quantifier.to_keyword())
                });
                build_extremum(quantifier, results)
            }
        })
    }
}

/// The minimum or maximum over some members of a binder.
struct Extremum {
    /// The states in which at least one of the members is in the set.
    is_nonempty: Expr,
    score: PartialValue,
    member: PartialValue,
}

fn build_extremum(
    quantifier: Quantifier,
    results: Vec<(BinderMember, PartialValue)>,
) -> PartialValue {
    let is_min = matches!(quantifier, Quantifier::Min | Quantifier::Argmin);
    let to_extremum = |(member, score): (BinderMember, PartialValue)| Extremum {
        member: member.to_value(),
        is_nonempty: member.condition,
        score,
    };
    // A balanced reduction keeps the depth logarithmic. On a tie, the smaller member is chosen.
    let best = results.into_iter().map(to_extremum).tree_reduce(|a, b| {
        let is_second_better = if is_min {
            b.score.build_less_than(&a.score)
        } else {
            a.score.build_less_than(&b.score)
        };
        let is_second_chosen = b.is_nonempty.and(&a.is_nonempty.implies(&is_second_better));
        let combined_score = match (a.score.as_scalar(), b.score.as_scalar()) {
            (Some(a), Some(b)) => {
                PartialValue::from_int(a.apply_binary(if is_min { Op::Min } else { Op::Max }, b))
            }
            _ => PartialValue::select_by_condition(
                &is_second_better,
                b.score.clone(),
                a.score.clone(),
            ),
        };
        let first_score =
            PartialValue::select_by_condition(&b.is_nonempty, combined_score, a.score);
        Extremum {
            score: PartialValue::select_by_condition(&a.is_nonempty, first_score, b.score),
            is_nonempty: a.is_nonempty.or(&b.is_nonempty),
            member: PartialValue::select_by_condition(&is_second_chosen, b.member, a.member),
        }
    });
    match (best, quantifier) {
        (None, _) => PartialValue::Undefined,
        (Some(best), Quantifier::Min | Quantifier::Max) => best.score,
        (Some(best), _) => best.member,
    }
}
