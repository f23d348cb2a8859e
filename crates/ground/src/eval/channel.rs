//! Evaluates the operations on channels, and checks for their runtime errors.

use stabcheck_lang::access::AccessKind;
use stabcheck_lang::tree::{self, Place};
use stabcheck_model::Expr;
use stabcheck_source::Span;

use super::{Evaluator, STEPS_PER_CASE};
use crate::Result;
use crate::environment::VariableSlot;
use crate::value::{Cases, Encoded, Encoder, GuardedSet, PartialValue, Queue, Shape, Sort};

/// The evaluated operands of a `send`.
pub struct PendingSend {
    message: PartialValue,
    /// The first slot of each channel that may be the target.
    channels: Cases<usize>,
}

impl VariableSlot<'_> {
    /// Whether a `send` to the full channel drops a message, rather than raising an error.
    fn is_lossy(&self) -> bool {
        matches!(
            self.declared_domain,
            tree::Domain::Channel { lossy: true, .. } | tree::Domain::Bag { lossy: true, .. }
        )
    }

    /// Returns the possible messages, if the channel is a `set of` them.
    fn get_set_members(&self) -> Option<(&GuardedSet, &Sort)> {
        let Shape::Set(members, sort) = self.declared_type.to_unpacked_shape() else { return None };
        Some((members, sort))
    }
}

impl Evaluator<'_> {
    /// Returns the first slot of the channel that `place` denotes, by cases on the state.
    fn resolve_channels(&mut self, place: &Place, access_kind: AccessKind) -> Result<Cases<usize>> {
        let cases = self.resolve_slots(place, access_kind)?.into_iter();
        Ok(cases.map(|(condition, slots)| (condition, slots.start)).collect())
    }

    /// Returns the current contents of the `fifo` or bag at `slot`.
    fn get_queue(&mut self, slot: usize, span: Span) -> Result<Queue> {
        let ty = self.environment.slots[slot].declared_type.clone();
        self.charge_steps(ty.count_parts() - 1, span)?;
        Ok(Queue::new(&Encoded { ty, codes: self.get_current_codes(slot) }))
    }

    pub(super) fn evaluate_length(&mut self, channel: &Place) -> Result<PartialValue> {
        let slots = self.resolve_channels(channel, AccessKind::Read)?;
        self.evaluate_cases(slots, channel.span, |this, slot| {
            if this.environment.slots[slot].get_set_members().is_none() {
                return Ok(this.get_queue(slot, channel.span)?.build_length());
            }
            let (set, _) =
                this.unfold_value(this.get_current_value(slot), channel.span)?.into_set();
            let is_nonempty = Expr::any(set.iter_candidates().map(|(_, is_member)| is_member));
            Ok(PartialValue::Scalar(set.build_cardinality(), Sort::Length([is_nonempty].into())))
        })
    }

    pub(super) fn evaluate_message_at(
        &mut self,
        channel: &Place,
        position: &tree::Expr,
        span: Span,
    ) -> Result<PartialValue> {
        let (slots, position) =
            (self.resolve_channels(channel, AccessKind::Read)?, self.evaluate_scalar(position)?);
        self.evaluate_cases(slots, span, |this, slot| {
            let queue = this.get_queue(slot, span)?;
            this.record_missing_message(
                slot,
                queue.build_missing_condition(&position, &position),
                &position,
                span,
            );
            Ok(queue.get_element(&position))
        })
    }

    fn record_missing_message(
        &mut self,
        slot: usize,
        condition: Expr,
        position: &Expr,
        span: Span,
    ) {
        let channel = &self.environment.slots[slot];
        self.record_runtime_error(condition, span, Some(position), || {
            format!("channel `{}` has no message at this position", channel.to_declared_variable())
        });
    }

    pub(super) fn prepare_send(
        &mut self,
        channel: &Place,
        message: &tree::Expr,
    ) -> Result<PendingSend> {
        Ok(PendingSend {
            message: self.evaluate_expr(message)?,
            channels: self.resolve_channels(channel, AccessKind::Write)?,
        })
    }

    /// Returns the positions other than 1 of the messages that `send` may drop from a lossy bag.
    pub(super) fn list_other_losses(
        &mut self,
        send: &PendingSend,
        span: Span,
    ) -> Result<Cases<i64>> {
        let mut losses = Vec::new();
        for (condition, slot) in &send.channels {
            if let tree::Domain::Bag { lossy: true, .. } =
                self.environment.slots[*slot].declared_domain
            {
                let bag = self.get_queue(*slot, span)?;
                losses.extend((2..=bag.capacity()).map(|position| {
                    (condition.and(&bag.has_distinct_element(position)), position)
                }));
            }
        }
        losses.retain(|(condition, _)| !condition.is_false());
        Ok(losses)
    }

    /// Executes `send`. A lossy channel that is full first drops its message at `lost_position`.
    pub(super) fn execute_send(
        &mut self,
        send: &PendingSend,
        lost_position: i64,
        span: Span,
    ) -> Result<()> {
        let PendingSend { message, channels } = send;
        for &(ref condition, slot) in channels {
            let channel = &self.environment.slots[slot];
            let format_message = |description: &str| {
                format!("`{}` is sent {description}", channel.to_declared_variable())
            };
            if let Some((members, sort)) = channel.get_set_members() {
                let is_outside = condition.and(&message.build_outside_condition(members, sort));
                self.record_runtime_error(is_outside, span, message.as_scalar(), || {
                    format_message(&format!("a value outside {}", members.format_briefly(sort)))
                });
                self.store_membership(slot, message, true, condition, span)?;
                continue;
            }
            let mut queue = self.get_queue(slot, span)?;
            let element = self.encode_checked(
                queue.element_type(),
                message,
                condition,
                span,
                format_message,
            )?;
            if channel.is_lossy() {
                queue = queue.remove_if_full(lost_position);
            } else {
                let advice = self.environment.get_overflow_advice(slot);
                self.record_runtime_error(condition.and(&queue.is_full()), span, None, || {
                    format!(
                        "a message is sent to `{}`, which is full{advice}",
                        channel.to_declared_variable()
                    )
                });
            }
            self.store_codes(slot, condition, &queue.insert_element(&element).to_codes(), span)?;
        }
        Ok(())
    }

    /// Adds `message` to the set at `slot`, or removes it. Only the scalars of the messages that it
    /// may equal are written, so operations on different messages do not conflict.
    fn store_membership(
        &mut self,
        slot: usize,
        message: &PartialValue,
        is_member: bool,
        condition: &Expr,
        span: Span,
    ) -> Result<()> {
        let (members, sort) =
            self.environment.slots[slot].get_set_members().expect("the channel is a set");
        let cases = message.match_candidates(members, sort);
        self.charge_steps(cases.len() * STEPS_PER_CASE, span)?;
        cases.into_iter().try_for_each(|(is_equal, member)| {
            self.store_value(
                slot + members.get_index(member),
                &condition.and(&is_equal),
                &Expr::from_bool(is_member),
                span,
            )
        })
    }

    /// Executes `remove channel[first..last]`.
    pub(super) fn execute_remove(
        &mut self,
        channel: &Place,
        first: &tree::Expr,
        last: Option<&tree::Expr>,
        span: Span,
    ) -> Result<()> {
        let (slots, first) =
            (self.resolve_channels(channel, AccessKind::Remove)?, self.evaluate_scalar(first)?);
        let last = last.map_or(Ok(first.clone()), |last| self.evaluate_scalar(last))?;
        for (condition, slot) in slots {
            let (queue, condition) =
                (self.get_queue(slot, span)?, condition.and(&last.less_than(&first).not()));
            if first != last && last.minus(&first).as_constant().is_none() {
                let width = self.environment.slots[slot].declared_type.width;
                self.charge_steps((width - 1) * queue.capacity() as usize, span)?;
            }
            let position = first.less_than(&Expr::constant(1)).select(&first, &last);
            self.record_missing_message(
                slot,
                condition.and(&queue.build_missing_condition(&first, &last)),
                &position,
                span,
            );
            self.store_codes(
                slot,
                &condition,
                &queue.remove_range(&first, &last).to_codes(),
                span,
            )?;
        }
        Ok(())
    }

    /// Executes `remove message from channel`.
    pub(super) fn execute_remove_message(
        &mut self,
        channel: &Place,
        message: &tree::Expr,
        span: Span,
    ) -> Result<()> {
        let message = self.evaluate_expr(message)?;
        for (condition, slot) in self.resolve_channels(channel, AccessKind::Remove)? {
            let channel = &self.environment.slots[slot];
            let is_absent =
                self.build_membership(&message, &self.get_current_value(slot), span)?.not();
            self.record_runtime_error(condition.and(&is_absent), span, None, || {
                format!("the message to remove is not in `{}`", channel.to_declared_variable())
            });
            if channel.get_set_members().is_some() {
                self.store_membership(slot, &message, false, &condition, span)?;
                continue;
            }
            let queue = self.get_queue(slot, span)?;
            // A message outside the element type is absent, which is an error already.
            let element =
                Encoder::default().encode_value(queue.element_type(), &message, &condition);
            self.store_codes(slot, &condition, &queue.remove_element(&element).to_codes(), span)?;
        }
        Ok(())
    }
}
