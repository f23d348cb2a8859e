//! Grounds the declared domains of variables and fields, and chooses their layouts.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_lang::tree::{self, Builtin, ExprKind, MessageId, Name};
use stabcheck_model::{Domain, Expr};
use stabcheck_source::Span;

use super::Evaluator;
use super::structure::create_set_size_error;
use crate::value::{
    GuardedSet, MessageConstructor, MessageType, PartialValue, Shape, Sort, Type, VariableType,
};
use crate::{Result, create_error, limits};

/// The maximum number of values of a message type that is stored as one code. A larger one is split
/// into its fields.
const MAX_NUMERIC_MESSAGES: u32 = 1 << 16;

/// The types that an evaluator has built, so that equal declarations share the work.
#[derive(Default)]
pub struct TypeCache {
    messages: FxHashMap<MessageId, Arc<MessageType>>,
    types: FxHashMap<Shape, Arc<Type>>,
    packed_types: FxHashMap<Arc<Type>, Arc<Type>>,
    values: FxHashMap<Arc<Type>, (GuardedSet, Sort)>,
}

pub(super) fn is_small_numeric(message: &MessageType) -> bool {
    message.numeric_domain.as_ref().is_some_and(|domain| domain.size() <= MAX_NUMERIC_MESSAGES)
}

/// Whether each field is a Boolean, an integer or a member of an enumeration.
fn has_plain_fields(kinds: &[MessageConstructor]) -> bool {
    let mut fields = kinds.iter().flat_map(|kind| &kind.fields);
    fields.all(
        |(_, ty)| matches!(&ty.shape, Shape::Scalar(ty) if !matches!(ty.sort, Sort::Message(_))),
    )
}

fn build_numeric_type(message: &Arc<MessageType>) -> Option<Arc<Type>> {
    let domain = message.numeric_domain.clone()?;
    Some(Type::from_scalar(VariableType::from_domain(domain, Sort::Message(message.clone()))))
}

/// Returns the number of values of `ty`, which is exact if it fits in a domain.
fn count_values(ty: &Type) -> f64 {
    ty.layout.compute_value_bits().exp2().round()
}

impl Evaluator<'_> {
    /// Grounds `domain`, which is declared for the variable or field `name`.
    pub fn ground_type(&mut self, domain: &tree::Domain, name: &Name) -> Result<Arc<Type>> {
        let shape = match domain {
            tree::Domain::Bool => {
                return Ok(Type::from_scalar(VariableType::from_domain(Domain::Bool, Sort::Bool)));
            }
            tree::Domain::Enum(id) => {
                let sort = self.environment.enums[id.0].clone();
                let Sort::Named(names) = &sort else { unreachable!("an enumeration has names") };
                return Ok(Type::from_scalar(VariableType::from_domain(
                    Domain::Enum(names.clone()),
                    sort,
                )));
            }
            tree::Domain::Set { set, nil: false }
                if let ExprKind::Builtin(Builtin::Subsets, operands) = &set.kind =>
            {
                let (members, sort) = self.evaluate_set(&operands[0])?;
                Shape::Set(members, sort)
            }
            tree::Domain::Range(..) | tree::Domain::Set { nil: false, .. } => {
                let (values, sort) = self.list_domain_values(domain, name)?;
                return self.build_member_type(values, &sort, name);
            }
            tree::Domain::Set { set, nil: true } => {
                let (targets, sort) = self.evaluate_set(set)?;
                if sort == Sort::Int && targets.iter_values().next().is_none_or(|target| target > 0)
                {
                    return self.build_pointer_type(&targets, set.span, name);
                }
                Shape::Optional(self.build_member_type(targets, &sort, name)?)
            }
            tree::Domain::Message(id) => match self.get_message_type(*id)? {
                message
                    if is_small_numeric(&message)
                        && let Some(ty) = build_numeric_type(&message) =>
                {
                    return Ok(ty);
                }
                message => Shape::Message(message),
            },
            tree::Domain::Channel { capacity, element, .. } => {
                let capacity = self.evaluate_capacity(capacity, true)?;
                match self.find_numeric_element(capacity, element, name)? {
                    Some(element) => Shape::NumericQueue(capacity, element),
                    None => Shape::Sequence(capacity, self.ground_packed_type(element, name)?),
                }
            }
            tree::Domain::Bag { capacity, element, .. } => Shape::Bag(
                self.evaluate_capacity(capacity, true)?,
                self.ground_packed_type(element, name)?,
            ),
            tree::Domain::Sequence { capacity, element } => Shape::Sequence(
                self.evaluate_capacity(capacity, false)?,
                self.ground_packed_type(element, name)?,
            ),
            tree::Domain::MessageSet(element) | tree::Domain::Subset(element) => {
                let (members, sort) = self.list_domain_values(element, name)?;
                Shape::Set(members, sort)
            }
            tree::Domain::Array { keys, element } => {
                let (keys, sort) = self.evaluate_set(keys)?;
                Shape::Array(keys, sort, self.ground_type(element, name)?)
            }
            tree::Domain::Optional(value) => Shape::Optional(self.ground_packed_type(value, name)?),
        };
        self.build_structured_type(shape, name)
    }

    fn build_structured_type(&mut self, shape: Shape, name: &Name) -> Result<Arc<Type>> {
        if matches!(&shape, Shape::Set(members, _) if members.count_candidates() > limits::MAX_SET_CANDIDATES)
        {
            return Err(create_set_size_error(name.span).into());
        }
        let width = shape.count_scalars();
        if width > limits::MAX_VARIABLE_SCALARS {
            let message = format!(
                "`{}` has more than {} scalar components",
                name.text,
                limits::MAX_VARIABLE_SCALARS
            );
            return Err(create_error(message, name.span).into());
        }
        self.charge_steps(width, name.span)?;
        let ty = self
            .type_cache
            .types
            .entry(shape)
            .or_insert_with_key(|shape| Type::new(shape.clone()))
            .clone();
        // Packing removes the ill-formed codes of a queue, and gives an empty type a scalar.
        let is_packed = width == 0 || matches!(ty.shape, Shape::Sequence(..) | Shape::Bag(..));
        Ok(if is_packed { self.pack_if_small(ty) } else { ty })
    }

    fn pack_if_small(&mut self, ty: Arc<Type>) -> Arc<Type> {
        self.type_cache.packed_types.entry(ty).or_insert_with_key(Type::pack_if_small).clone()
    }

    fn ground_packed_type(&mut self, domain: &tree::Domain, name: &Name) -> Result<Arc<Type>> {
        let ty = self.ground_type(domain, name)?;
        Ok(self.pack_if_small(ty))
    }

    /// Returns the type `targets or nil`, in which 0 represents `nil`.
    fn build_pointer_type(
        &mut self,
        targets: &GuardedSet,
        span: Span,
        name: &Name,
    ) -> Result<Arc<Type>> {
        self.charge_steps(targets.count_candidates(), span)?;
        check_domain_size(targets.count_candidates().saturating_add(1), name)?;
        Ok(Type::from_scalar(VariableType {
            domain: Domain::Pointer(targets.iter_values().collect()),
            values: GuardedSet::List([0].into_iter().chain(targets.iter_values()).collect()),
            sort: Sort::Int,
        }))
    }

    /// Returns the type whose values are the members of the constant set `values`.
    fn build_member_type(
        &mut self,
        values: GuardedSet,
        sort: &Sort,
        name: &Name,
    ) -> Result<Arc<Type>> {
        let Some(low) = values.iter_values().next() else {
            let note =
                format!("{} it is {}", self.describe_location(), values.format_members(&Sort::Int));
            let message = format!("the domain of `{}` is empty", name.text);
            return Err(create_error(message, name.span).with_note(note).into());
        };
        let size = check_domain_size(values.count_candidates(), name)?;
        if *sort != Sort::Int {
            self.charge_steps(values.count_candidates(), name.span)?;
            let members =
                values.iter_values().map(|member| PartialValue::from_constant(member, sort));
            return self.build_structured_type(Shape::Listed(members.collect()), name);
        }
        let domain = match &values {
            // Consecutive integers that include 0 are a range, however they are written.
            GuardedSet::List(members)
                if !members.contains(&0)
                    || members[members.len() - 1].abs_diff(low) >= size.into() =>
            {
                Domain::IntSet(members.clone())
            }
            _ => Domain::Range { low, size },
        };
        Ok(Type::from_scalar(VariableType { domain, values, sort: Sort::Int }))
    }

    fn evaluate_capacity(&mut self, expr: &tree::Expr, is_channel: bool) -> Result<u32> {
        let (capacity, max) = (self.evaluate_constant(expr)?, limits::MAX_CHANNEL_CAPACITY);
        if (i64::from(is_channel)..=max).contains(&capacity) {
            return Ok(capacity as u32);
        }
        let message = match is_channel {
            true => format!("a channel holds 1 to {max} messages, not {capacity}"),
            false => format!("a sequence holds 0 to {max} elements, not {capacity}"),
        };
        Err(create_error(message, expr.span).into())
    }

    /// Returns the type of `element`, if it is plain and one code can number the contents of a
    /// `fifo` of it with `capacity`.
    fn find_numeric_element(
        &mut self,
        capacity: u32,
        element: &tree::Domain,
        name: &Name,
    ) -> Result<Option<Arc<Type>>> {
        let ty = match element {
            tree::Domain::Message(id) => {
                let message = self.get_message_type(*id)?;
                build_numeric_type(&message).filter(|_| has_plain_fields(&message.kinds))
            }
            _ => Some(self.ground_type(element, name)?)
                .filter(|ty| matches!(ty.shape, Shape::Scalar(_))),
        };
        Ok(ty.filter(|ty| {
            let element_count = i128::from(ty.get_only_domain().size());
            let content_count = (0..capacity)
                .fold(1_i128, |sum, _| sum.saturating_mul(element_count).saturating_add(1));
            content_count <= limits::MAX_DOMAIN_SIZE.into()
        }))
    }

    pub fn get_message_type(&mut self, id: MessageId) -> Result<Arc<MessageType>> {
        if let Some(cached) = self.type_cache.messages.get(&id) {
            return Ok(cached.clone());
        }
        let (declared, mut kinds) = (&self.environment.spec.messages[id.0], Vec::new());
        for kind in &declared.kinds {
            let ground_field = |(name, domain): &(Name, _)| {
                self.evaluate_or_fail(|this| {
                    Ok((name.text.as_str().into(), this.ground_type(domain, name)?))
                })
            };
            let fields = kind.fields.iter().map(ground_field).try_collect()?;
            kinds.push(MessageConstructor { name: kind.name.text.as_str().into(), fields });
        }
        let count_messages = |kind: &MessageConstructor| {
            kind.fields.iter().map(|(_, ty)| count_values(ty)).product::<f64>()
        };
        let max_count =
            if has_plain_fields(&kinds) { limits::MAX_DOMAIN_SIZE } else { MAX_NUMERIC_MESSAGES };
        let mut is_numeric = !declared.is_record
            && kinds.iter().map(count_messages).sum::<f64>() <= max_count.into();
        if is_numeric {
            for (_, ty) in kinds.iter_mut().flat_map(|kind| &mut kind.fields) {
                *ty = self.pack_if_small(ty.clone());
                is_numeric &= ty.width == 1;
            }
        }
        let message = Arc::new(match is_numeric {
            true => MessageType::from_numeric_kinds(kinds),
            false => MessageType { kinds, is_record: declared.is_record, numeric_domain: None },
        });
        if message.count_scalars() > limits::MAX_VARIABLE_SCALARS {
            self.build_structured_type(Shape::Message(message.clone()), &declared.name)?;
        }
        self.type_cache.messages.insert(id, message.clone());
        Ok(message)
    }

    /// Returns the set of the values of `domain`, which may be empty.
    pub(super) fn list_domain_values(
        &mut self,
        domain: &tree::Domain,
        name: &Name,
    ) -> Result<(GuardedSet, Sort)> {
        match domain {
            tree::Domain::Range(low, high) => Ok((
                GuardedSet::from_range(self.evaluate_constant(low)?, self.evaluate_constant(high)?),
                Sort::Int,
            )),
            tree::Domain::Set { set, nil: false } => self.evaluate_set(set),
            _ => {
                let ty = self.ground_type(domain, name)?;
                self.list_type_values(&ty, name.span)
            }
        }
    }

    /// Returns the set of the values of `ty`.
    pub(super) fn list_type_values(
        &mut self,
        ty: &Arc<Type>,
        span: Span,
    ) -> Result<(GuardedSet, Sort)> {
        if let Shape::Scalar(scalar) = &ty.shape {
            return Ok((scalar.values.clone(), scalar.get_value_sort()));
        }
        if let Some(cached) = self.type_cache.values.get(ty) {
            return Ok(cached.clone());
        }
        if count_values(ty) > limits::MAX_SET_CANDIDATES as f64 {
            return Err(create_set_size_error(span).into());
        }
        self.charge_steps(count_values(ty) as usize * ty.width, span)?;
        let members =
            ty.list_constants().into_iter().map(|constant| (Expr::from_bool(true), constant));
        let values = self.collect_set(members.collect(), span)?;
        self.type_cache.values.insert(ty.clone(), values.clone());
        Ok(values)
    }
}

fn check_domain_size(size: usize, name: &Name) -> Result<u32> {
    let limit = limits::MAX_DOMAIN_SIZE;
    let create_size_error =
        || create_error(format!("`{}` has more than {limit} values", name.text), name.span);
    Ok(u32::try_from(size).ok().filter(|&size| size <= limit).ok_or_else(create_size_error)?)
}
