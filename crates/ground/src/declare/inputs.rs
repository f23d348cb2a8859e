//! Reads the values of inputs from the attributes of a graph.

use std::sync::Arc;

use stabcheck_lang::tree::{self, Builtin, ExprKind};
use stabcheck_model::{Expr, Value};
use stabcheck_topology::{Graph, ProcessId};

use crate::environment::IndexTuple;
use crate::value::{Shape, Sort, Type};
use crate::{Result, create_error};

/// Returns the subtype of `ty` that has only the value of the attribute with the name of `input`,
/// if the graph has one: that of
/// the process `owner` for a scalar, and that of the link to `key` for an array over neighbours.
/// For an array over `in_nbrs`, it is the link from `key`.
pub fn find_attribute_type<Id>(
    graph: &Graph,
    input: &tree::Variable<Id>,
    owner: ProcessId,
    key: &IndexTuple,
    ty: &Arc<Type>,
) -> Result<Option<Arc<Type>>> {
    let name = &input.name.text;
    let (text, location) = match (&input.indices[..], &key.0[..]) {
        ([], []) => (graph.process_attributes.get(owner, name), format!("process {owner}")),
        (_, [(other, _)]) if let Some(set) = find_neighbour_set(input) => {
            let other = ProcessId(*other as u32);
            let (u, v) = if set == Builtin::InNbrs { (other, owner) } else { (owner, other) };
            (graph.link_attributes.get((u, v), name), format!("link {u}-{v}"))
        }
        _ => return Ok(None),
    };
    let Some(text) = text else { return Ok(None) };
    match restrict_type(ty, text.trim()) {
        Some(restricted) => Ok(Some(restricted)),
        None => {
            let message = format!("`{}` gives {location} `{name}={text}`", graph.name);
            let note = match &ty.shape {
                Shape::Scalar(ty) => format!("the values of this input are {}", ty.format_values()),
                _ => format!("the type of this input is {}", ty.layout),
            };
            Err(create_error(message, input.name.span).with_note(note).into())
        }
    }
}

/// Returns `nbrs`, `in_nbrs` or `out_nbrs`, if that is the set of the only index of `input`.
pub fn find_neighbour_set<Id>(input: &tree::Variable<Id>) -> Option<Builtin> {
    let [binder] = &input.indices[..] else { return None };
    match binder.set.kind {
        ExprKind::Builtin(set @ (Builtin::Nbrs | Builtin::InNbrs | Builtin::OutNbrs), _) => {
            Some(set)
        }
        _ => None,
    }
}

/// Returns the subtype of `ty` whose only value is that of `text`, if `ty` has that value.
fn restrict_type(ty: &Arc<Type>, text: &str) -> Option<Arc<Type>> {
    if let Shape::Scalar(scalar) = &ty.shape
        && let Some(value) = parse_attribute(text, &scalar.sort)
    {
        let is_member = scalar.values.contains_constant(value).is_true();
        return is_member.then(|| Type::from_scalar(scalar.restrict_to_value(value)));
    }
    let codes = ty.layout.encode_value(&Value::parse_literal(text)?)?;
    let codes: Vec<_> = codes.into_iter().map(|code| Expr::constant(code.into())).collect();
    Some(Type::new(Shape::Listed([ty.decode_codes(&codes).unfold()].into())))
}

fn parse_attribute(text: &str, sort: &Sort) -> Option<i64> {
    match (sort, text.to_lowercase().as_str()) {
        (Sort::Named(names), _) => {
            names.iter().position(|name| **name == *text).map(|code| code as i64)
        }
        (Sort::Bool, "true" | "yes") => Some(1),
        (Sort::Bool, "false" | "no") | (Sort::Int, "nil") => Some(0),
        _ => text.parse().ok(),
    }
}
