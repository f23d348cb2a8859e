//! Distinguishes temporal formulas from state expressions, which have the same type.

use rustc_hash::FxHashMap;
use stabcheck_lang::tree::{BinaryOp, Expr, ExprKind, LocalId, Spec, VariableId};

use super::{ValueWithEffects, find_local};
use crate::value::PartialValue;

/// Decides which expressions of a spec are temporal.
pub struct TemporalClassifier<'s> {
    spec: &'s Spec,
    /// The result for the body of each `def`, by address.
    body_cache: FxHashMap<*const Expr, bool>,
}

impl<'s> TemporalClassifier<'s> {
    pub fn new(spec: &'s Spec) -> Self {
        Self { spec, body_cache: FxHashMap::default() }
    }

    /// Whether `expr`, with `locals` bound, may contain a temporal or knowledge operator, or
    /// `taken`. Only the positions in which the type checker allows a formula are searched.
    pub fn is_temporal(&mut self, expr: &Expr, locals: &[(LocalId, ValueWithEffects)]) -> bool {
        let spec = self.spec;
        let mut is_temporal = |operand: &Expr| self.is_temporal(operand, locals);
        match &expr.kind {
            ExprKind::Taken(_) | ExprKind::Temporal(..) | ExprKind::Knows(..) => true,
            ExprKind::Binary(
                BinaryOp::Until | BinaryOp::Unless | BinaryOp::Since | BinaryOp::Leadsto,
                ..,
            ) => true,
            ExprKind::Binary(BinaryOp::Implies | BinaryOp::Iff, a, b) => {
                is_temporal(a) || is_temporal(b)
            }
            ExprKind::Not(operand) | ExprKind::Quantified(_, _, operand) => is_temporal(operand),
            ExprKind::And(operands) | ExprKind::Or(operands) => operands.iter().any(is_temporal),
            ExprKind::If(condition, a, b) => {
                is_temporal(condition) || is_temporal(a) || is_temporal(b)
            }
            ExprKind::Local(id) => find_local(locals, *id)
                .is_some_and(|local| matches!(local.value(), PartialValue::Formula(_))),
            ExprKind::Call(id, arguments) => {
                arguments.iter().any(is_temporal) || self.is_temporal_body(&spec.defs[id.0].body)
            }
            ExprKind::Read(place) => {
                place.args.iter().any(is_temporal)
                    || spec.blocks.iter().flat_map(|block| &block.defs).any(|def| {
                        place.id == VariableId::Member(def.id) && self.is_temporal_body(&def.body)
                    })
            }
            _ => false,
        }
    }

    fn is_temporal_body(&mut self, body: &Expr) -> bool {
        if let Some(&cached) = self.body_cache.get(&std::ptr::from_ref(body)) {
            return cached;
        }
        let is_temporal = self.is_temporal(body, &[]);
        self.body_cache.insert(body, is_temporal);
        is_temporal
    }
}
