//! The parameters of an action that range over the contents of a variable, as in `deliver[m in c]`.

use stabcheck_lang::tree::{self, Binder, ExprKind};
use stabcheck_model::Expr;

use super::Evaluator;
use crate::Result;
use crate::value::{GuardedSet, PartialValue, Shape, Sort};

impl Evaluator<'_> {
    /// Returns the value of the set of `binder`, if it depends on the state.
    fn evaluate_variable_set(&mut self, binder: &Binder) -> Result<Option<PartialValue>> {
        if !matches!(binder.set.kind, ExprKind::Read(_)) {
            return Ok(None);
        }
        Ok(Some(self.evaluate_expr(&binder.set)?).filter(|value| !value.is_constant()))
    }

    /// Returns every value that the set of `binder` may contain, if it depends on the state.
    pub(super) fn list_parameter_values(
        &mut self,
        binder: &Binder,
    ) -> Result<Option<(GuardedSet, Sort)>> {
        let Some(collection) = self.evaluate_variable_set(binder)? else { return Ok(None) };
        let collection = collection.split_optional().1;
        if let PartialValue::Encoded(encoded) = &collection {
            match encoded.ty.to_unpacked_shape() {
                Shape::Set(members, sort) => return Ok(Some((members.clone(), sort.clone()))),
                Shape::NumericQueue(_, element)
                | Shape::Sequence(_, element)
                | Shape::Bag(_, element) => {
                    return self.list_type_values(element, binder.set.span).map(Some);
                }
                _ => {}
            }
        }
        let (set, sort) = self.collect_set(collection.list_elements(), binder.set.span)?;
        Ok(Some((GuardedSet::List(set.iter_values().collect()), sort)))
    }

    /// Returns the condition under which the instance of `action` is enabled, given the evaluation
    /// of its guard. The parameters must be bound.
    pub(super) fn evaluate_enabling_condition(
        &mut self,
        action: &tree::Action,
        evaluate_guard: impl FnOnce(&mut Self) -> Result<Expr>,
    ) -> Result<Expr> {
        let mut memberships = Vec::new();
        for binder in &action.params {
            if let Some(collection) = self.evaluate_variable_set(binder)? {
                let value =
                    self.find_local_value(binder.local.id).expect("parameters are bound").clone();
                let (is_present, collection) = collection.split_optional();
                memberships.push(is_present.and(&self.build_membership(
                    &value,
                    &collection,
                    binder.set.span,
                )?));
            }
        }
        if memberships.is_empty() {
            return evaluate_guard(self);
        }
        let is_member = Expr::all(memberships);
        Ok(is_member.and(&self.with_path_condition(&is_member, evaluate_guard)?))
    }
}
