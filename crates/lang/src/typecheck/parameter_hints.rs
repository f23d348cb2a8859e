//! Infers the type of a `def`'s parameter from a call, where the body alone is ambiguous.
//!
//! `x in p` fits a set or a sequence, and `p.term` a process or a record. The checker assumes the
//! first of each. If a call then fails to type-check, the type of its argument becomes a hint, and
//! the program is checked again. A program without type errors is checked once, and has no hints.

use rustc_hash::{FxHashMap, FxHashSet};

use super::symbol_table::Entity;
use super::unifier::{TypeClass, Unifier};
use crate::tree::{Expr, ExprKind, Ty};

/// The types that calls suggest for the parameters of `def`s.
#[derive(Clone, Default)]
pub struct ParameterHints {
    /// By `def` and parameter index. A [`Ty::Variable`] stands for any type.
    types: FxHashMap<(Entity, usize), Ty>,
    /// The `def`s whose bodies have had a diagnostic in any pass.
    failed_defs: FxHashSet<Entity>,
}

impl ParameterHints {
    pub fn hint_count(&self) -> usize {
        self.types.len()
    }

    pub fn record_failed_def(&mut self, def: Entity) {
        self.failed_defs.insert(def);
    }

    /// Records the type of `argument` for `parameter`, if it is structured, and either it differs
    /// from `expected` or the body of the `def` has an error. The first such call wins.
    pub fn record_argument(
        &mut self,
        parameter: (Entity, usize),
        argument: &Expr,
        expected: &Ty,
        unifier: &mut Unifier,
    ) {
        if unifier.unify(&argument.ty, expected) && !self.failed_defs.contains(&parameter.0) {
            return;
        }
        let ty = match (unifier.resolve_type(&argument.ty), &argument.kind) {
            (Ty::Table(_, element), ExprKind::Table(_)) => Ty::Sequence(element),
            (ty @ (Ty::Message(_) | Ty::Set(_) | Ty::Sequence(_) | Ty::Table(..)), _) => ty,
            _ => return,
        };
        self.types.entry(parameter).or_insert(ty);
    }

    /// The hint for `parameter`, with fresh type variables.
    pub fn instantiate_hint(
        &self,
        parameter: (Entity, usize),
        unifier: &mut Unifier,
    ) -> Option<Ty> {
        Some(refresh_variables(self.types.get(&parameter)?, unifier))
    }
}

fn refresh_variables(ty: &Ty, unifier: &mut Unifier) -> Ty {
    match ty {
        Ty::Variable(_) | Ty::Unknown => unifier.create_variable(TypeClass::DATA),
        _ => ty.map_arguments(|argument| refresh_variables(argument, unifier)),
    }
}
