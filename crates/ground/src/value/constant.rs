//! Constant values: their order, their display, and the constants that a value may equal.

use std::fmt;

use itertools::Itertools;
use stabcheck_model::{Expr, Value};

use super::{Cases, GuardedSet, MessageView, PartialValue, Sort, Table};

/// The identity of a constant, whatever its representation. Sets enumerate their structured members
/// in this order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ConstantKey {
    Nil,
    Int(i64),
    List(Vec<ConstantKey>),
}

impl PartialValue {
    /// Returns `None` if the value depends on the state.
    pub fn to_key(&self) -> Option<ConstantKey> {
        let list_keys = |values: &mut dyn Iterator<Item = PartialValue>| {
            values.map(|value| value.to_key()).collect::<Option<Vec<_>>>()
        };
        if self.may_be_nil() {
            let (is_present, payload) = self.split_optional();
            return if is_present.as_constant()? == 0 {
                Some(ConstantKey::Nil)
            } else {
                payload.to_key()
            };
        }
        let unfolded = self.unfold();
        if let Some(message) = unfolded.as_message() {
            let kind = message.get_constant_kind()?;
            let fields = list_keys(&mut message.iter_fields(kind))?;
            return Some(ConstantKey::List([vec![ConstantKey::Int(kind as i64)], fields].concat()));
        }
        Some(ConstantKey::List(match &unfolded {
            PartialValue::Scalar(value, _) => return value.as_constant().map(ConstantKey::Int),
            PartialValue::Set(set, sort) if set.is_constant() => {
                let mut members =
                    set.iter_values().map(|member| PartialValue::from_constant(member, sort));
                list_keys(&mut members)?.into_iter().sorted().collect()
            }
            // The keys are omitted, because a literal lists the elements of an array without them.
            PartialValue::Table(table) if table.keys.is_constant() => {
                list_keys(&mut table.iter_elements().map(|(_, value)| value))?
            }
            PartialValue::Tuple(components) => list_keys(&mut components.iter().cloned())?,
            _ => return None,
        }))
    }

    /// Whether the value is independent of the state.
    pub fn is_constant(&self) -> bool {
        match self {
            PartialValue::Scalar(value, _) => value.as_constant().is_some(),
            PartialValue::Set(set, _) => set.is_constant(),
            PartialValue::Table(table) => {
                table.keys.is_constant()
                    && table.iter_elements().all(|(_, value)| value.is_constant())
            }
            PartialValue::Tuple(components) => components.iter().all(PartialValue::is_constant),
            PartialValue::Optional(is_present, payload) => {
                is_present.is_false() || is_present.is_true() && payload.is_constant()
            }
            PartialValue::Encoded(encoded) => {
                encoded.codes.iter().all(|code| code.as_constant().is_some())
            }
            PartialValue::Formula(_) | PartialValue::Undefined => false,
        }
    }

    /// Returns the source-level value of a constant.
    pub fn to_value(&self) -> Value {
        match self.unfold() {
            PartialValue::Scalar(value, sort) => sort.to_value(value.bounds().low),
            PartialValue::Set(set, sort) => {
                Value::Set(set.iter_values().map(|member| sort.to_value(member)).collect())
            }
            PartialValue::Table(table) => {
                let elements = table.iter_elements().map(|(_, value)| value.to_value());
                if table.is_positional {
                    return Value::Sequence(elements.collect());
                }
                let keys = table.keys.iter_values().map(|key| table.key_sort.to_value(key));
                Value::Array(keys.zip(elements).collect())
            }
            PartialValue::Tuple(components) => {
                Value::Tuple(components.iter().map(Self::to_value).collect())
            }
            PartialValue::Optional(is_present, payload) if is_present.is_true() => {
                payload.to_value()
            }
            value => value.as_message().map_or(Value::Nil, |message| message.to_value()),
        }
    }

    /// Returns the constants that the value may equal, each with its condition. Returns `None` if
    /// there are more than `max_count`.
    pub fn list_cases(&self, max_count: usize) -> Option<Cases<PartialValue>> {
        if self.is_constant() {
            return Some(vec![(Expr::from_bool(true), self.clone())]);
        }
        if self.may_be_nil() {
            let (is_present, payload) = self.split_optional();
            let mut cases = vec![(is_present.not(), PartialValue::nil())];
            cases.extend(restrict_cases(&is_present, payload.list_cases(max_count)?));
            return Some(cases);
        }
        Some(match self.unfold() {
            PartialValue::Scalar(value, sort) => {
                let (values, sort) =
                    (GuardedSet::from_scalar_values(&value, &sort), sort.to_plain());
                (values.count_candidates() <= max_count).then_some(())?;
                let build_case =
                    |number| (value.equals_constant(number), Self::from_constant(number, &sort));
                values.iter_values().map(build_case).collect()
            }
            PartialValue::Set(set, sort) => {
                (set.count_candidates() <= max_count).then_some(())?;
                let factors = set.iter_candidates().map(|(member, is_member)| {
                    Some(vec![(is_member.not(), None), (is_member, Some(member))])
                });
                map_cases(multiply_cases(factors, max_count)?, |members| {
                    PartialValue::Set(
                        GuardedSet::List(members.into_iter().flatten().collect()),
                        sort.clone(),
                    )
                })
            }
            PartialValue::Table(table) => list_table_cases(&table, max_count)?,
            PartialValue::Tuple(components) => {
                let factors = components.iter().map(|component| component.list_cases(max_count));
                map_cases(multiply_cases(factors, max_count)?, |parts| {
                    PartialValue::Tuple(parts.into())
                })
            }
            value => match value.as_message() {
                Some(message) => list_message_cases(&message, max_count)?,
                None => Vec::new(),
            },
        })
    }
}

fn list_table_cases(table: &Table, max_count: usize) -> Option<Cases<PartialValue>> {
    let (mut complete, mut partial) = (Vec::new(), vec![(Expr::from_bool(true), Vec::new())]);
    for (key, (is_present, value)) in table.keys.iter_values().zip(table.iter_elements()) {
        let absent = restrict_cases(&is_present.not(), partial.clone());
        let values = restrict_cases(&is_present, value.list_cases(max_count)?);
        (partial.len() * values.len() + absent.len() + complete.len() <= max_count).then_some(())?;
        let extend_entries = |((condition, entries), (has_value, value)): (
            &(Expr, Vec<_>),
            &(Expr, PartialValue),
        )| {
            (condition.and(has_value), [&entries[..], &[(key, value.clone())]].concat())
        };
        partial = partial.iter().cartesian_product(&values).map(extend_entries).collect();
        // A sequence has no element after an absent one.
        if table.is_positional { &mut complete } else { &mut partial }.extend(absent);
    }
    complete.extend(partial);
    Some(map_cases(complete, |entries| {
        let keyed = Table::from_entries(entries, table.key_sort.clone());
        PartialValue::Table(Table { is_positional: table.is_positional, ..keyed })
    }))
}

fn list_message_cases(message: &MessageView, max_count: usize) -> Option<Cases<PartialValue>> {
    let mut cases = Vec::new();
    for (is_of_kind, kind) in message.list_kinds() {
        let factors = message.iter_fields(kind).map(|field| field.list_cases(max_count));
        for (condition, fields) in restrict_cases(&is_of_kind, multiply_cases(factors, max_count)?)
        {
            cases.extend(message.ty.build_constant(kind, &fields).map(|value| (condition, value)));
        }
    }
    (cases.len() <= max_count).then_some(cases)
}

/// Returns the combinations of one case of each of `factors`, or `None` if a factor is `None` or
/// there are more than `max_count`.
fn multiply_cases<T: Clone>(
    factors: impl Iterator<Item = Option<Cases<T>>>,
    max_count: usize,
) -> Option<Cases<Vec<T>>> {
    let factors: Vec<_> = factors
        .map(|cases| Some(restrict_cases(&Expr::from_bool(true), cases?)))
        .collect::<Option<_>>()?;
    (factors.iter().map(Vec::len).fold(1, usize::saturating_mul) <= max_count).then_some(())?;
    let combinations = factors.into_iter().multi_cartesian_product().map(|combination| {
        let (conditions, values): (Vec<_>, Vec<_>) = combination.into_iter().unzip();
        (Expr::all(conditions), values)
    });
    Some(combinations.collect())
}

/// Conjoins `condition` to each of `cases`, and removes those that become constantly false.
pub fn restrict_cases<T>(condition: &Expr, cases: Cases<T>) -> Cases<T> {
    let restricted = cases.into_iter().map(|(own, value)| (condition.and(&own), value));
    restricted.filter(|(condition, _)| !condition.is_false()).collect()
}

fn map_cases<T>(cases: Cases<T>, convert: impl Fn(T) -> PartialValue) -> Cases<PartialValue> {
    cases.into_iter().map(|(condition, value)| (condition, convert(value))).collect()
}

/// Writes a constant value in the syntax of `--set`.
impl fmt::Display for PartialValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.unfold() {
            PartialValue::Scalar(expr, sort) if !matches!(sort, Sort::Message(_)) => {
                f.write_str(&sort.to_value(expr.bounds().low).to_string())
            }
            PartialValue::Set(set, sort) => f.write_str(&set.format_members(&sort)),
            PartialValue::Table(table) => {
                write!(f, "[{}]", table.iter_elements().map(|(_, value)| value).format(", "))
            }
            PartialValue::Tuple(components) => write!(f, "({})", components.iter().format(", ")),
            PartialValue::Optional(is_present, _) if is_present.is_false() => f.write_str("nil"),
            PartialValue::Optional(_, payload) => payload.fmt(f),
            value => match value.as_message() {
                Some(message) => message.fmt(f),
                None => f.write_str("?"),
            },
        }
    }
}
