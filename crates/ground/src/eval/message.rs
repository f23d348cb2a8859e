//! Evaluates the constructors, the kinds and the fields of messages and records.

use std::sync::Arc;

use stabcheck_lang::tree::{self, MessageId};
use stabcheck_model::Expr;
use stabcheck_source::Span;

use super::Evaluator;
use super::types::is_small_numeric;
use crate::Result;
use crate::value::{MessageType, MessageView, PartialValue, Sort};

impl Evaluator<'_> {
    pub(super) fn evaluate_message(
        &mut self,
        id: MessageId,
        kind: usize,
        fields: &[tree::Expr],
    ) -> Result<PartialValue> {
        let (ty, mut payload) = (self.get_message_type(id)?, Vec::new());
        for (field, (name, field_type)) in fields.iter().zip(&ty.kinds[kind].fields) {
            let value = self.evaluate_expr(field)?;
            let format_message =
                |description: &str| format!("the field `{name}` is given {description}");
            payload.extend(self.encode_checked(
                field_type,
                &value,
                &Expr::from_bool(true),
                field.span,
                format_message,
            )?);
        }
        // Without structured variables, a message can be stored only in its numeric form.
        if is_small_numeric(&ty)
            || ty.numeric_domain.is_some() && !self.environment.has_structured_variables
        {
            return Ok(PartialValue::Scalar(ty.build_code(kind, &payload), Sort::Message(ty)));
        }
        Ok(ty.to_split_type().decode_codes(&ty.build_split_codes(kind, &payload)))
    }

    /// Evaluates `message is KIND`, which is false of `nil`.
    pub(super) fn evaluate_kind_test(
        &mut self,
        id: MessageId,
        kind: usize,
        message: &tree::Expr,
    ) -> Result<PartialValue> {
        let (ty, (is_present, value)) =
            (self.get_message_type(id)?, self.evaluate_expr(message)?.split_optional());
        let is_of_kind =
            view_message(ty, value).map_or(Expr::from_bool(false), |view| view.is_of_kind(kind));
        Ok(PartialValue::from_bool(is_present.and(&is_of_kind)))
    }

    pub(super) fn evaluate_field(
        &mut self,
        id: MessageId,
        name: &str,
        message: &tree::Expr,
        span: Span,
    ) -> Result<PartialValue> {
        let (ty, value) = (self.get_message_type(id)?, self.evaluate_present(message)?);
        let Some(message) = view_message(ty, value) else { return Ok(PartialValue::Undefined) };
        let cases = message.list_field_cases(name);
        let is_missing =
            message.build_validity().and(&Expr::any(cases.iter().map(|case| case.0.clone())).not());
        self.record_runtime_error(is_missing, span, None, || {
            format!("this kind of message has no field `{name}`")
        });
        let fields = cases
            .into_iter()
            .map(|(condition, (kind, field))| (condition, message.get_field(kind, field)));
        Ok(PartialValue::merge_cases(fields.collect()))
    }
}

/// Returns the view of `value`, whose static type is `ty`. A value without a sort is a code.
fn view_message(ty: Arc<MessageType>, value: PartialValue) -> Option<MessageView> {
    value.as_message().or_else(|| {
        ty.numeric_domain.as_ref()?;
        PartialValue::Scalar(value.into_scalar(), Sort::Message(ty)).as_message()
    })
}
