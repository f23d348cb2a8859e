//! Message types and record types, and the parts of their values.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use stabcheck_model::{Domain, Expr, MessageKind, Op, Value};

use super::{Cases, Encoder, GuardedSet, PartialValue, Shape, Sort, Type};

/// A message type or a record type. A value is *numeric*, which is one code, or *split* into the
/// scalars of [`Shape::Message`].
#[derive(Debug, PartialEq, Eq)]
pub struct MessageType {
    pub kinds: Vec<MessageConstructor>,
    pub is_record: bool,
    /// The codes of the numeric form, if there is one. Each field then has one scalar.
    pub numeric_domain: Option<Domain>,
}

/// One kind of message, or the constructor of a record type.
#[derive(Debug, PartialEq, Eq)]
pub struct MessageConstructor {
    pub name: Arc<str>,
    pub fields: Vec<(Arc<str>, Arc<Type>)>,
}

impl std::hash::Hash for MessageType {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.kinds[0].name.hash(hasher);
    }
}

impl MessageType {
    /// Returns the type with a numeric form. Each field must have one scalar, and the number of
    /// messages must fit in a domain.
    pub fn from_numeric_kinds(kinds: Vec<MessageConstructor>) -> Self {
        let to_model_kind = |kind: &MessageConstructor| MessageKind {
            name: kind.name.clone(),
            fields: kind
                .fields
                .iter()
                .map(|(name, ty)| (name.clone(), ty.get_only_domain()))
                .collect(),
        };
        let numeric_domain = Some(Domain::Message(kinds.iter().map(to_model_kind).collect()));
        Self { kinds, is_record: false, numeric_domain }
    }

    fn get_numeric_kinds(&self) -> &[MessageKind] {
        let Some(Domain::Message(kinds)) = &self.numeric_domain else {
            unreachable!("only a type with a numeric form has numeric values")
        };
        kinds
    }

    /// Whether both types, which may belong to different programs, have the same numeric form.
    pub fn has_same_codes(&self, other: &MessageType) -> bool {
        let has_same_fields = |(a, b): (&MessageKind, &MessageKind)| {
            a.fields.iter().map(|field| &field.1).eq(b.fields.iter().map(|field| &field.1))
        };
        std::ptr::eq(self, other)
            || self.get_numeric_kinds().iter().zip(other.get_numeric_kinds()).all(has_same_fields)
    }

    /// Returns the code of the first message of `kind`, or the message count if `kind` is the
    /// number of kinds.
    fn get_first_code(&self, kind: usize) -> i64 {
        self.get_numeric_kinds()[..kind].iter().map(|kind| i64::from(kind.size())).sum()
    }

    /// Returns the codes of the numeric form.
    pub fn get_codes(&self) -> GuardedSet {
        GuardedSet::from_range(0, self.get_first_code(self.kinds.len()) - 1)
    }

    /// Returns the weight of `field` in the code of a message of `kind`.
    fn get_stride(&self, kind: usize, field: usize) -> Expr {
        let fields = &self.get_numeric_kinds()[kind].fields[..field];
        Expr::constant(fields.iter().map(|(_, domain)| i64::from(domain.size())).product())
    }

    /// Returns the message of `code`, or the first message if there is none.
    pub fn decode_constant(&self, code: i64) -> Value {
        let code = if self.get_codes().contains_constant(code).is_true() { code as u32 } else { 0 };
        self.numeric_domain.as_ref().map_or(Value::Nil, |domain| domain.decode_value(code))
    }

    /// Returns the numeric form of the message of `kind` whose fields have the codes `payload`.
    pub fn build_code(&self, kind: usize, payload: &[Expr]) -> Expr {
        let terms = payload
            .iter()
            .enumerate()
            .map(|(field, code)| code.apply_binary(Op::Product, &self.get_stride(kind, field)));
        Expr::sum([Expr::constant(self.get_first_code(kind))].into_iter().chain(terms))
    }

    /// Returns the number of scalars of the split form, saturating at `usize::MAX`.
    pub fn count_scalars(&self) -> usize {
        let fields = self.kinds.iter().flat_map(|kind| &kind.fields);
        fields.map(|(_, ty)| ty.width).fold(usize::from(!self.is_record), usize::saturating_add)
    }

    /// Returns the scalars of the split form that hold `fields` of `kind`.
    pub fn get_field_range(&self, kind: usize, fields: Range<usize>) -> Range<usize> {
        let count_scalars =
            |fields: &[(Arc<str>, Arc<Type>)]| fields.iter().map(|(_, ty)| ty.width).sum::<usize>();
        let earlier_count: usize =
            self.kinds[..kind].iter().map(|kind| count_scalars(&kind.fields)).sum();
        let own_fields = &self.kinds[kind].fields;
        let start = usize::from(!self.is_record)
            + earlier_count
            + count_scalars(&own_fields[..fields.start]);
        start..start + count_scalars(&own_fields[fields])
    }

    /// Returns the split form of the message of `kind` whose fields have the codes `payload`.
    pub fn build_split_codes(&self, kind: usize, payload: &[Expr]) -> Vec<Expr> {
        let mut codes = vec![Expr::constant(0); self.count_scalars()];
        if !self.is_record {
            codes[0] = Expr::constant(kind as i64);
        }
        codes[self.get_field_range(kind, 0..self.kinds[kind].fields.len())]
            .clone_from_slice(payload);
        codes
    }

    /// Returns the type of the split form.
    pub fn to_split_type(self: &Arc<Self>) -> Arc<Type> {
        Type::new(Shape::Message(self.clone()))
    }

    /// Returns the message of `kind` with the constant `fields`, unless one is outside its type.
    pub fn build_constant(
        self: &Arc<Self>,
        kind: usize,
        fields: &[PartialValue],
    ) -> Option<PartialValue> {
        let mut encoder = Encoder::default();
        let payload =
            encoder.encode_fields(self, kind, fields.iter().cloned(), &Expr::from_bool(true));
        encoder
            .build_validity()
            .is_true()
            .then(|| self.to_split_type().decode_codes(&self.build_split_codes(kind, &payload)))
    }
}

/// A message or a record, in either form.
pub struct MessageView {
    pub ty: Arc<MessageType>,
    form: MessageForm,
}

enum MessageForm {
    Numeric(Expr),
    Split(Arc<[Expr]>),
}

impl PartialValue {
    /// Returns the view of an [unfolded](Self::unfold) message or record.
    pub fn as_message(&self) -> Option<MessageView> {
        match self {
            PartialValue::Scalar(code, Sort::Message(ty)) => {
                Some(MessageView { ty: ty.clone(), form: MessageForm::Numeric(code.clone()) })
            }
            PartialValue::Encoded(encoded) => match &encoded.ty.shape {
                Shape::Message(ty) => Some(MessageView {
                    ty: ty.clone(),
                    form: MessageForm::Split(encoded.codes.clone()),
                }),
                Shape::Packed(_) | Shape::Listed(_) => self.unfold().as_message(),
                _ => None,
            },
            _ => None,
        }
    }
}

impl MessageView {
    pub fn is_of_kind(&self, kind: usize) -> Expr {
        match &self.form {
            MessageForm::Numeric(code) => GuardedSet::from_range(
                self.ty.get_first_code(kind),
                self.ty.get_first_code(kind + 1) - 1,
            )
            .contains(code),
            MessageForm::Split(_) if self.ty.is_record => Expr::from_bool(true),
            MessageForm::Split(codes) => codes[0].equals_constant(kind as i64),
        }
    }

    /// Returns the condition under which the code denotes a message. Only a runtime error gives
    /// another code.
    pub fn build_validity(&self) -> Expr {
        match &self.form {
            MessageForm::Numeric(code) => self.ty.get_codes().contains(code),
            MessageForm::Split(_) => Expr::from_bool(true),
        }
    }

    /// Returns the kinds that the message may have.
    pub fn list_kinds(&self) -> Cases<usize> {
        let cases = (0..self.ty.kinds.len()).map(|kind| (self.is_of_kind(kind), kind));
        cases.filter(|(condition, _)| !condition.is_false()).collect()
    }

    /// Returns the kinds that the message may have and that have the field `name`, each with the
    /// index of that field.
    pub fn list_field_cases(&self, name: &str) -> Cases<(usize, usize)> {
        let cases = self.ty.kinds.iter().enumerate().filter_map(|(index, kind)| {
            let field = kind.fields.iter().position(|field| *field.0 == *name)?;
            Some((self.is_of_kind(index), (index, field)))
        });
        cases.filter(|(condition, _)| !condition.is_false()).collect()
    }

    pub fn get_constant_kind(&self) -> Option<usize> {
        (0..self.ty.kinds.len()).find(|&kind| self.is_of_kind(kind).is_true())
    }

    /// Returns `field`. It is unspecified where the message is not of `kind`.
    pub fn get_field(&self, kind: usize, field: usize) -> PartialValue {
        let ty = &self.ty.kinds[kind].fields[field].1;
        match &self.form {
            MessageForm::Numeric(code) => {
                let size = self.ty.get_numeric_kinds()[kind].fields[field].1.size();
                let digit = code
                    .minus(&Expr::constant(self.ty.get_first_code(kind)))
                    .apply_binary(Op::Div, &self.ty.get_stride(kind, field))
                    .apply_binary(Op::Mod, &Expr::constant(size.into()));
                ty.decode_codes(&[digit])
            }
            MessageForm::Split(codes) => {
                ty.decode_codes(&codes[self.ty.get_field_range(kind, field..field + 1)])
            }
        }
    }

    pub fn iter_fields(&self, kind: usize) -> impl Iterator<Item = PartialValue> {
        (0..self.ty.kinds[kind].fields.len()).map(move |field| self.get_field(kind, field))
    }

    /// Returns the source-level value of a constant.
    pub fn to_value(&self) -> Value {
        let kind = self.get_constant_kind().unwrap_or(0);
        let MessageConstructor { name, fields } = &self.ty.kinds[kind];
        let names = fields.iter().map(|(name, _)| name.clone());
        let fields = names.zip(self.iter_fields(kind).map(|field| field.to_value())).collect();
        match self.ty.is_record {
            true => Value::Record { name: name.clone(), fields },
            false => Value::Message { kind: name.clone(), fields },
        }
    }
}

/// Writes a constant in the syntax of `--set`.
impl fmt::Display for MessageView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = self.get_constant_kind().unwrap_or(0);
        let MessageConstructor { name, fields } = &self.ty.kinds[kind];
        match fields.is_empty() {
            true => f.write_str(name),
            false => write!(f, "{name}({})", self.iter_fields(kind).format(", ")),
        }
    }
}
