//! Checks `nil`, which has the type of any value that may be optional.

use std::mem::{discriminant, take};

use stabcheck_source::{Diagnostic, Span};

use super::TypeChecker;
use crate::tree::{ExprKind, Ty};
use crate::typecheck::unifier::TypeClass;

/// The uses of `nil`, which are checked once all types are inferred and all domains are known.
#[derive(Clone, Default)]
pub struct NilUses {
    unchecked_uses: Vec<(Span, Ty)>,
    /// The distinct types `T`, other than integers, for which there is a domain `T or nil`.
    optional_types: Vec<Ty>,
}

impl NilUses {
    pub fn add_optional_type(&mut self, ty: Ty) {
        if !self.may_be_nil(&ty) {
            self.optional_types.push(ty);
        }
    }

    /// Whether `ty` has the outermost constructor of an optional type.
    fn may_be_nil(&self, ty: &Ty) -> bool {
        let is_alike = |optional: &Ty| match (optional, ty) {
            (Ty::Enum(_) | Ty::Message(_), _) => optional == ty,
            (Ty::Table(..) | Ty::Sequence(_), Ty::Table(..) | Ty::Sequence(_)) => true,
            _ => discriminant(optional) == discriminant(ty),
        };
        matches!(ty, Ty::Int | Ty::Variable(_) | Ty::Unknown)
            || self.optional_types.iter().any(is_alike)
    }
}

impl TypeChecker {
    pub(super) fn check_nil(&mut self, span: Span) -> (ExprKind, Ty) {
        let ty = self.unifier.create_variable(TypeClass::DATA);
        self.nil_uses.unchecked_uses.push((span, ty.clone()));
        (ExprKind::Nil, ty)
    }

    /// Reports each `nil` of a type that is nowhere optional.
    pub(super) fn check_nil_uses(&mut self) {
        for (span, ty) in take(&mut self.nil_uses.unchecked_uses) {
            if !self.nil_uses.may_be_nil(self.unifier.resolve_head(&ty)) {
                let help = match self.unifier.resolve_shape(&ty) {
                    Ty::Sequence(_) => {
                        "an optional sequence is `(seq(K) of T) or nil`; without the parentheses, `or nil` belongs to `T`"
                    }
                    Ty::Table(..) => {
                        "an optional array is `(array [S] of T) or nil`; without the parentheses, `or nil` belongs to `T`"
                    }
                    _ => "only a type that is declared as `T or nil` has this value",
                };
                let error =
                    Diagnostic::error(format!("expected {}, found `nil`", self.describe_type(&ty)))
                        .with_label(span, "")
                        .with_help(help);
                self.reporter.report_diagnostic(error);
            }
        }
    }
}
