//! Converts a value to the codes of a type, and finds the states in which it is outside the type.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_model::{Domain, Expr};

use super::membership::renumber_member;
use super::{
    Encoded, GuardedSet, MessageType, MessageView, PartialValue, Queue, Shape, Sort, Table, Type,
    VariableType, build_slot, select_codes,
};

/// A way in which a value is outside a type.
pub struct TypeViolation {
    pub condition: Expr,
    /// A noun phrase for the value, such as "a value outside 0..3".
    pub description: String,
    /// The invalid integer, if there is one.
    pub value: Option<Expr>,
}

/// Collects the violations of the conversions that it makes.
///
/// Each method takes `path_condition`, the states in which the result is used. A result is
/// unspecified where there is a violation.
#[derive(Default)]
pub struct Encoder {
    pub violations: Vec<TypeViolation>,
}

impl Encoder {
    /// Returns the condition under which there is no violation.
    pub fn build_validity(&self) -> Expr {
        Expr::any(self.violations.iter().map(|violation| violation.condition.clone())).not()
    }

    pub(super) fn record_violation(
        &mut self,
        condition: Expr,
        value: Option<&Expr>,
        describe: impl FnOnce() -> String,
    ) {
        if !condition.is_false() {
            self.violations.push(TypeViolation {
                condition,
                description: describe(),
                value: value.cloned(),
            });
        }
    }

    /// Returns the code of each scalar of `ty` for `value`.
    pub fn encode_value(
        &mut self,
        ty: &Arc<Type>,
        value: &PartialValue,
        path_condition: &Expr,
    ) -> Vec<Expr> {
        match (&ty.shape, value) {
            (Shape::Scalar(scalar), _) => {
                vec![scalar.encode_value(&self.convert_scalar(scalar, value, path_condition))]
            }
            (_, PartialValue::Undefined) => vec![Expr::constant(0); ty.width],
            (_, PartialValue::Encoded(encoded)) if encoded.ty == *ty => encoded.codes.to_vec(),
            (Shape::Optional(inner), _) => {
                let (is_present, payload) = value.split_optional();
                self.encode_slot(inner, &is_present, &payload, path_condition)
            }
            (Shape::Listed(members), _) => vec![self.encode_listed(members, value, path_condition)],
            _ if value.may_be_nil() => {
                let (is_present, payload) = self.require_present(value, path_condition);
                self.encode_value(ty, &payload, &is_present)
            }
            (_, PartialValue::Encoded(encoded)) if matches!(encoded.ty.shape, Shape::Packed(_)) => {
                self.encode_value(ty, &PartialValue::Encoded(encoded.unpack()), path_condition)
            }
            (Shape::Packed(packing), _) => {
                vec![packing.pack_codes(&self.encode_value(
                    &packing.unpacked,
                    value,
                    path_condition,
                ))]
            }
            (Shape::Set(members, sort), _) => self.encode_set(members, sort, value, path_condition),
            (Shape::Array(keys, sort, element), _) => {
                let elements = self.match_array_keys(keys, sort, value, path_condition);
                elements
                    .iter()
                    .flat_map(|value| self.encode_value(element, value, path_condition))
                    .collect()
            }
            (Shape::Message(target), _) => match value.as_message() {
                Some(message) => {
                    self.encode_message(target, &message, path_condition, |kind, payload| {
                        target.build_split_codes(kind, payload)
                    })
                }
                None => vec![Expr::constant(0); ty.width],
            },
            (Shape::NumericQueue(..) | Shape::Sequence(..) | Shape::Bag(..), _) => {
                self.encode_queue(ty, value, path_condition)
            }
        }
    }

    /// Returns the integer that represents `value` in `ty`.
    pub fn convert_scalar(
        &mut self,
        ty: &VariableType,
        value: &PartialValue,
        path_condition: &Expr,
    ) -> Expr {
        let number = match (value, &ty.sort) {
            (PartialValue::Scalar(number, sort), target)
                if sort.has_same_numbering(target)
                    && (target.is_integer() || !sort.may_be_nil()) =>
            {
                number.clone()
            }
            _ if value.may_be_nil() && matches!(ty.domain, Domain::Pointer(_)) => {
                let (is_present, payload) = value.split_optional();
                let payload = payload.into_scalar();
                let is_zero = Expr::all([
                    path_condition.clone(),
                    is_present.clone(),
                    payload.equals_constant(0),
                ]);
                self.record_violation(is_zero, Some(&payload), || describe_scalar_violation(ty));
                is_present.select(&payload, &Expr::constant(0))
            }
            _ if value.may_be_nil() => {
                let (is_present, payload) = self.require_present(value, path_condition);
                return self.convert_scalar(ty, &payload, &is_present);
            }
            (_, Sort::Message(target)) if let Some(message) = value.as_message() => {
                return self.encode_numeric_message(target, &message, path_condition);
            }
            _ => value.clone().into_scalar(),
        };
        let is_outside = path_condition.and(&ty.values.contains(&number).not());
        self.record_violation(is_outside, Some(&number), || describe_scalar_violation(ty));
        number
    }

    /// Records a violation where `value` is `nil`. Returns the path condition of its payload, and
    /// the payload.
    fn require_present(
        &mut self,
        value: &PartialValue,
        path_condition: &Expr,
    ) -> (Expr, PartialValue) {
        let (is_present, payload) = value.split_optional();
        self.record_violation(path_condition.and(&is_present.not()), None, || {
            "`nil`, which its type lacks".to_owned()
        });
        (path_condition.and(&is_present), payload)
    }

    fn encode_slot(
        &mut self,
        ty: &Arc<Type>,
        is_present: &Expr,
        value: &PartialValue,
        path_condition: &Expr,
    ) -> Vec<Expr> {
        build_slot(is_present, &self.encode_value(ty, value, &path_condition.and(is_present)))
    }

    fn encode_listed(
        &mut self,
        members: &[PartialValue],
        value: &PartialValue,
        path_condition: &Expr,
    ) -> Expr {
        let cases = (0..).zip(members).map(|(code, member)| {
            (value.build_equality(member), PartialValue::from_constant(code, &Sort::Int))
        });
        let cases = cases.filter(|(is_equal, _)| !is_equal.is_false()).collect_vec();
        let is_outside = Expr::any(cases.iter().map(|(is_equal, _)| is_equal.clone())).not();
        self.record_violation(path_condition.and(&is_outside), None, || {
            "a value outside its type".to_owned()
        });
        PartialValue::merge_cases(cases).into_scalar()
    }

    fn encode_set(
        &mut self,
        members: &GuardedSet,
        sort: &Sort,
        value: &PartialValue,
        path_condition: &Expr,
    ) -> Vec<Expr> {
        let (mut conditions, mut is_outside) =
            (vec![Vec::new(); members.count_candidates()], Vec::new());
        match value.unfold() {
            PartialValue::Set(set, own_sort) => {
                for (member, is_member) in set.iter_candidates() {
                    match renumber_member(member, &own_sort, sort)
                        .filter(|&member| members.contains_constant(member).is_true())
                    {
                        Some(member) => conditions[members.get_index(member)].push(is_member),
                        None => is_outside.push(is_member),
                    }
                }
            }
            sequence => {
                for (is_present, element) in sequence.list_elements() {
                    is_outside
                        .push(is_present.and(&element.build_outside_condition(members, sort)));
                    for (is_equal, member) in element.match_candidates(members, sort) {
                        conditions[members.get_index(member)].push(is_present.and(&is_equal));
                    }
                }
            }
        }
        self.record_violation(path_condition.and(&Expr::any(is_outside)), None, || {
            format!("a set with a member outside {}", members.format_briefly(sort))
        });
        conditions.into_iter().map(Expr::any).collect()
    }

    /// Returns the element of `value`, an array or a literal, for each of `keys`.
    pub fn match_array_keys(
        &mut self,
        keys: &GuardedSet,
        sort: &Sort,
        value: &PartialValue,
        path_condition: &Expr,
    ) -> Vec<PartialValue> {
        let (path_condition, value) = self.require_present(value, path_condition);
        let PartialValue::Table(table) = value.unfold() else {
            return vec![PartialValue::Undefined; keys.count_candidates()];
        };
        let (elements, has_same_keys) = table.match_keys(keys, sort);
        self.record_violation(path_condition.and(&has_same_keys.not()), None, || {
            match table.is_positional {
                true => format!("a list whose length is not {}", keys.count_candidates()),
                false => format!("an array whose indices are not {}", keys.format_briefly(sort)),
            }
        });
        elements
    }

    /// Returns the codes of `fields`, which are those of a message of `kind`.
    pub fn encode_fields(
        &mut self,
        ty: &MessageType,
        kind: usize,
        fields: impl Iterator<Item = PartialValue>,
        path_condition: &Expr,
    ) -> Vec<Expr> {
        let types = ty.kinds[kind].fields.iter().map(|(_, ty)| ty);
        types
            .zip(fields)
            .flat_map(|(ty, field)| self.encode_value(ty, &field, path_condition))
            .collect()
    }

    pub fn encode_numeric_message(
        &mut self,
        target: &MessageType,
        message: &MessageView,
        path_condition: &Expr,
    ) -> Expr {
        self.encode_message(target, message, path_condition, |kind, payload| {
            vec![target.build_code(kind, payload)]
        })
        .remove(0)
    }

    /// `build_codes` gives the codes of a message from its kind and the codes of its fields.
    fn encode_message(
        &mut self,
        target: &MessageType,
        message: &MessageView,
        path_condition: &Expr,
        build_codes: impl Fn(usize, &[Expr]) -> Vec<Expr>,
    ) -> Vec<Expr> {
        let mut kinds = message.list_kinds();
        if kinds.is_empty() {
            kinds.push((Expr::from_bool(false), 0));
        }
        let cases = kinds.into_iter().map(|(is_of_kind, kind)| {
            let payload = self.encode_fields(
                target,
                kind,
                message.iter_fields(kind),
                &path_condition.and(&is_of_kind),
            );
            (is_of_kind, build_codes(kind, &payload))
        });
        let merged = cases.tree_reduce(|a, b| (a.0.or(&b.0), select_codes(&a.0, &a.1, &b.1)));
        merged.map(|(_, codes)| codes).unwrap_or_default()
    }

    fn encode_queue(
        &mut self,
        ty: &Arc<Type>,
        value: &PartialValue,
        path_condition: &Expr,
    ) -> Vec<Expr> {
        let mut queue = Queue::new(&Encoded {
            ty: ty.clone(),
            codes: vec![Expr::constant(0); ty.width].into(),
        });
        let (capacity, element) = (queue.capacity(), queue.element_type().clone());
        let describe_overflow = || format!("a sequence of more than {capacity} elements");
        match (&ty.shape, value) {
            // The code of a sequence does not depend on the capacity.
            (Shape::NumericQueue(..), PartialValue::Encoded(encoded)) if matches!(&encoded.ty.shape, Shape::NumericQueue(_, own) if own.has_same_scalar_codes(&element)) =>
            {
                let codes = GuardedSet::from_range(0, i64::from(ty.get_only_domain().size()) - 1);
                self.record_violation(
                    path_condition.and(&codes.contains(&encoded.codes[0]).not()),
                    None,
                    describe_overflow,
                );
                encoded.codes.to_vec()
            }
            (Shape::Sequence(..), _)
                if let PartialValue::Table(table @ Table { is_positional: true, .. }) =
                    value.unfold() =>
            {
                self.record_violation(
                    path_condition.and(&table.keys.contains_constant(capacity + 1)),
                    None,
                    describe_overflow,
                );
                let slots = (1..=capacity).map(|position| table.get_element(position));
                slots
                    .flat_map(|(is_present, value)| {
                        self.encode_slot(&element, &is_present, &value, path_condition)
                    })
                    .collect()
            }
            _ => {
                for (is_present, value) in value.list_elements() {
                    let path_condition = path_condition.and(&is_present);
                    self.record_violation(
                        path_condition.and(&queue.is_full()),
                        None,
                        describe_overflow,
                    );
                    let extended =
                        queue.insert_element(&self.encode_value(&element, &value, &path_condition));
                    queue = extended.select_over(&is_present, &queue);
                }
                queue.to_codes()
            }
        }
    }
}

impl Type {
    /// Whether both types are scalar, and give equal values equal codes.
    pub fn has_same_scalar_codes(&self, other: &Type) -> bool {
        matches!((&self.shape, &other.shape), (Shape::Scalar(a), Shape::Scalar(b)) if a.domain == b.domain)
    }
}

fn describe_scalar_violation(ty: &VariableType) -> String {
    format!("a value outside {}", ty.format_values())
}
