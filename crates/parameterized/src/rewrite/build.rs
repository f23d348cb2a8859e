//! Builds typed AST nodes with a given span.
//!
//! The constructors of `stabcheck_lang::build` do not suit here: reasons quote the span of a node,
//! and the rewritten tree must not be simplified.

use stabcheck_lang::tree::{BinaryOp, Builtin, Expr, ExprKind, Local, Stmt, StmtKind, Ty};
use stabcheck_source::Span;

/// Builds nodes that all have this span.
#[derive(Clone, Copy)]
pub struct NodeBuilder(pub Span);

impl NodeBuilder {
    /// For a `kind` that determines its type. Other kinds need [`Self::build_typed`].
    pub fn build_expr(self, kind: ExprKind) -> Expr {
        Expr::new(kind, self.0)
    }

    pub fn build_typed(self, kind: ExprKind, ty: Ty) -> Expr {
        Expr { kind, span: self.0, ty }
    }

    pub fn build_statement(self, kind: StmtKind) -> Stmt {
        Stmt { kind, span: self.0 }
    }

    pub fn build_bool(self, value: bool) -> Expr {
        self.build_expr(ExprKind::Bool(value))
    }

    pub fn build_int(self, value: i64) -> Expr {
        self.build_expr(ExprKind::Int(value))
    }

    pub fn build_local(self, local: &Local, ty: Ty) -> Expr {
        self.build_typed(ExprKind::Local(local.id), ty)
    }

    /// A use of `local`, which ranges over `set`.
    pub fn build_member(self, local: &Local, set: &Expr) -> Expr {
        self.build_local(local, set.ty.to_element_type())
    }

    pub fn build_and(self, operands: impl IntoIterator<Item = Expr>) -> Expr {
        self.build_expr(ExprKind::And(operands.into_iter().collect()))
    }

    pub fn build_binary(self, op: BinaryOp, left: Expr, right: Expr) -> Expr {
        self.build_expr(ExprKind::Binary(op, left.into(), right.into()))
    }

    pub fn build_builtin(self, builtin: Builtin, arguments: Vec<Expr>) -> Expr {
        self.build_expr(ExprKind::Builtin(builtin, arguments))
    }

    pub fn build_if(self, condition: Expr, then_value: Expr, else_value: Expr) -> Expr {
        self.build_expr(ExprKind::If(condition.into(), then_value.into(), else_value.into()))
    }

    /// `value`, after evaluating the integer `first` for its runtime errors.
    pub fn build_sequence(self, first: Expr, value: Expr) -> Expr {
        self.build_if(
            self.build_binary(BinaryOp::Eq, first, self.build_int(0)),
            value.clone(),
            value,
        )
    }

    /// `value`, with a runtime error where `exists` is false.
    pub fn build_checked(self, exists: Expr, value: Expr) -> Expr {
        let key = self.build_if(exists, self.build_int(1), self.build_int(0));
        self.build_expr(ExprKind::Entry(
            self.build_expr(ExprKind::Table(vec![value])).into(),
            key.into(),
        ))
    }
}

/// True only of a rewritten expression that reads no variable and no bound name.
pub fn is_constant(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Bool(_) | ExprKind::Int(_) | ExprKind::Enum(..) | ExprKind::Const(_) => true,
        ExprKind::Nil => true,
        ExprKind::Negate(operand) => is_constant(operand),
        ExprKind::Binary(_, left, right) | ExprKind::Entry(left, right) => {
            is_constant(left) && is_constant(right)
        }
        ExprKind::Set(operands)
        | ExprKind::Builtin(Builtin::Min | Builtin::Max | Builtin::Abs, operands) => {
            operands.iter().all(is_constant)
        }
        _ => false,
    }
}
