//! Executes assignments, of whole variables and of their parts.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_lang::access::AccessKind;
use stabcheck_lang::tree::{self, Access, Place, Selector};
use stabcheck_model::Expr;
use stabcheck_source::Span;

use super::Evaluator;
use crate::Result;
use crate::value::{Encoder, PartialValue, PathStep, Shape, Type};

impl Evaluator<'_> {
    /// Records a runtime error for each violation of `encoder`. `format_message` gives its message
    /// from the violation's description.
    pub fn record_violations(
        &mut self,
        encoder: Encoder,
        span: Span,
        format_message: impl Fn(&str) -> String,
    ) {
        for violation in encoder.violations {
            self.record_runtime_error(violation.condition, span, violation.value.as_ref(), || {
                format_message(&violation.description)
            });
        }
    }

    /// Returns the codes of `value` in `ty`, and records a runtime error where `condition` holds and
    /// `value` is outside `ty`. See [`record_violations`](Self::record_violations).
    pub fn encode_checked(
        &mut self,
        ty: &Arc<Type>,
        value: &PartialValue,
        condition: &Expr,
        span: Span,
        format_message: impl Fn(&str) -> String,
    ) -> Result<Vec<Expr>> {
        self.charge_conversion(ty, value, span)?;
        let mut encoder = Encoder::default();
        let codes = encoder.encode_value(ty, value, condition);
        self.record_violations(encoder, span, format_message);
        Ok(codes)
    }

    pub fn charge_conversion(&mut self, ty: &Type, value: &PartialValue, span: Span) -> Result<()> {
        self.charge_steps((ty.count_parts() - 1).saturating_add(value.count_parts() - 1), span)
    }

    /// Executes `place path := value`.
    pub(super) fn execute_assignment(
        &mut self,
        place: &Place,
        path: &[Selector],
        value: &tree::Expr,
        span: Span,
    ) -> Result<()> {
        let (environment, targets) =
            (self.environment, self.resolve_slots(place, AccessKind::Write)?);
        let path: Vec<_> =
            path.iter().map(|selector| self.evaluate_selector(selector)).try_collect()?;
        let value = self.evaluate_expr(value)?;
        for (condition, slots) in targets {
            if let Some(slot) =
                environment.slots[slots.clone()].first().filter(|slot| slot.access == Access::Input)
            {
                self.record_runtime_error(condition, span, None, || {
                    format!("`{}` is an input, and cannot be assigned", slot.to_declared_variable())
                });
                continue;
            }
            self.charge_steps(
                (value.count_parts() - 1).saturating_add(slots.len().saturating_sub(1)),
                span,
            )?;
            let mut encoder = Encoder::default();
            let elements = environment.distribute_value(
                slots,
                place.args.len(),
                value.clone(),
                &condition,
                &mut encoder,
            );
            self.record_violations(encoder, span, |description| {
                format!("`{}` is assigned {description}", environment.get_variable_name(place.id))
            });
            for (slot, element) in elements {
                self.assign_variable(slot, &path, &element, &condition, span)?;
            }
        }
        Ok(())
    }

    fn evaluate_selector<'s>(&mut self, selector: &'s Selector) -> Result<PathStep<'s>> {
        Ok(match selector {
            Selector::Entry(key) => {
                let value = self.evaluate_expr(key)?;
                PathStep::Entry(self.require_operand(value, key.span))
            }
            Selector::Field(_, name) => PathStep::Field(name),
        })
    }

    /// Assigns the part at `path` of the variable that starts at `slot`, where `condition` holds.
    fn assign_variable(
        &mut self,
        slot: usize,
        path: &[PathStep],
        value: &PartialValue,
        condition: &Expr,
        span: Span,
    ) -> Result<()> {
        let (variable, mut encoder) = (&self.environment.slots[slot], Encoder::default());
        let advice = self.environment.get_overflow_advice(slot);
        let format_message = |description: &str| {
            format!("`{}` is assigned {description}{advice}", variable.to_declared_variable())
        };
        if let (Shape::Scalar(ty), []) = (&variable.declared_type.shape, path) {
            let value = encoder.convert_scalar(ty, value, condition);
            self.record_violations(encoder, span, format_message);
            return self.store_value(slot, condition, &value, span);
        }
        self.charge_conversion(&variable.declared_type, value, span)?;
        let codes = self.get_current_codes(slot);
        let writes = encoder.update_part((&variable.declared_type, &codes), path, value, condition);
        self.record_violations(encoder, span, format_message);
        writes.into_iter().try_for_each(|write| {
            self.store_codes(
                slot + write.index,
                &condition.and(&write.condition),
                &[write.code],
                span,
            )
        })
    }

    /// Assigns `codes` to consecutive slots from `first_slot`, where `condition` holds.
    pub(super) fn store_codes(
        &mut self,
        first_slot: usize,
        condition: &Expr,
        codes: &[Expr],
        span: Span,
    ) -> Result<()> {
        (first_slot..).zip(codes).try_for_each(|(slot, code)| {
            self.store_value(
                slot,
                condition,
                &self.environment.slots[slot].ty.decode_value(code.clone()),
                span,
            )
        })
    }
}
