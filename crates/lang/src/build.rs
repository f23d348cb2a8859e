//! Constructors for nodes of the checked tree, for passes that generate a spec.
//!
//! The nodes have the default span. Connectives omit their neutral operands.

use itertools::Itertools;
use stabcheck_source::Span;

use crate::tree::{
    BinaryOp, Binder, Builtin, DefId, Domain, Expr, ExprKind, Local, LocalId, MemberId, Name,
    Place, Quantifier, Spec, Stmt, StmtKind, Ty, VariableId,
};

/// A name with no source location.
pub fn make_name(text: impl Into<String>) -> Name {
    Name { text: text.into(), span: Span::default() }
}

/// An expression of `kind`. See [`Expr::new`] for its type.
pub fn make_expr(kind: ExprKind) -> Expr {
    Expr::new(kind, Span::default())
}

/// An expression of `kind` and of type `ty`.
pub fn make_typed(kind: ExprKind, ty: Ty) -> Expr {
    Expr { kind, span: Span::default(), ty }
}

/// `true` or `false`.
pub fn make_bool(value: bool) -> Expr {
    make_expr(ExprKind::Bool(value))
}

/// An integer literal.
pub fn make_int(value: i64) -> Expr {
    make_expr(ExprKind::Int(value))
}

/// The process of the enclosing block.
pub fn make_this() -> Expr {
    make_expr(ExprKind::This)
}

/// A use of `local`, which has type `ty`.
pub fn make_local(local: &Local, ty: Ty) -> Expr {
    make_typed(ExprKind::Local(local.id), ty)
}

/// `builtin(args)`.
pub fn make_builtin(builtin: Builtin, args: impl Into<Vec<Expr>>) -> Expr {
    make_expr(ExprKind::Builtin(builtin, args.into()))
}

/// `def(args)`, which has type `ty`.
pub fn make_call(def: DefId, args: impl Into<Vec<Expr>>, ty: Ty) -> Expr {
    make_typed(ExprKind::Call(def, args.into()), ty)
}

/// `process.member[args]`, or `process.member(args)` for a `def`.
pub fn make_place(process: Expr, member: MemberId, args: impl Into<Vec<Expr>>) -> Place {
    let (id, process) = (VariableId::Member(member), Some(process.into()));
    Place { id, process, args: args.into(), span: Span::default() }
}

/// The value of `place`, which has type `ty`.
pub fn make_read(place: Place, ty: Ty) -> Expr {
    make_typed(ExprKind::Read(place), ty)
}

/// `not operand`.
pub fn make_not(operand: Expr) -> Expr {
    make_expr(ExprKind::Not(operand.into()))
}

/// `left op right`.
pub fn make_binary(left: Expr, op: BinaryOp, right: Expr) -> Expr {
    make_expr(ExprKind::Binary(op, left.into(), right.into()))
}

/// The conjunction of `operands`.
pub fn make_and(operands: impl IntoIterator<Item = Expr>) -> Expr {
    make_connective(operands, true, ExprKind::And)
}

/// The disjunction of `operands`.
pub fn make_or(operands: impl IntoIterator<Item = Expr>) -> Expr {
    make_connective(operands, false, ExprKind::Or)
}

fn make_connective(
    operands: impl IntoIterator<Item = Expr>,
    neutral_value: bool,
    make_kind: fn(Vec<Expr>) -> ExprKind,
) -> Expr {
    let neutral = make_bool(neutral_value);
    match operands.into_iter().filter(|operand| *operand != neutral).at_most_one() {
        Ok(operand) => operand.unwrap_or_else(|| make_bool(neutral_value)),
        Err(operands) => make_expr(make_kind(operands.collect())),
    }
}

/// `if condition then then_value else else_value`, or `then_value` if `condition` is `true`.
pub fn make_if(condition: Expr, then_value: Expr, else_value: Expr) -> Expr {
    match condition.kind {
        ExprKind::Bool(true) => then_value,
        _ => make_expr(ExprKind::If(condition.into(), then_value.into(), else_value.into())),
    }
}

/// `local in set`.
pub fn make_binder(local: &Local, set: Expr) -> Binder {
    Binder { local: local.clone(), second: None, set, filter: None }
}

/// `body` under `quantifier`, once for each of `binders`, the first outermost.
pub fn make_quantified(
    quantifier: Quantifier,
    binders: impl Into<Vec<Binder>>,
    body: Expr,
) -> Expr {
    binders.into().into_iter().rfold(body, |body, binder| {
        make_expr(ExprKind::Quantified(quantifier, binder.into(), body.into()))
    })
}

/// `{local in set if filter}`.
pub fn make_comprehension(local: &Local, set: Expr, filter: Expr) -> Expr {
    let binder = Binder { filter: Some(filter), ..make_binder(local, set) };
    make_expr(ExprKind::Comprehension(binder.into()))
}

/// The first value of `domain`, which belongs to `spec`. An empty channel has no expression.
pub fn make_first_value(spec: &Spec, domain: &Domain) -> Option<Expr> {
    Some(match domain {
        Domain::Bool => make_bool(false),
        Domain::Range(low, _) => low.clone(),
        Domain::Set { nil: true, .. } | Domain::Optional(_) => make_expr(ExprKind::Nil),
        Domain::Set { set, nil: false } => {
            // No other variable is used in this scope, so any id that `spec` lacks is safe.
            let member = Local { id: LocalId(usize::MAX), name: make_name("v") };
            let binder = make_binder(&member, set.clone());
            match Ty::from_domain(domain) {
                Ty::Int => make_quantified(Quantifier::Min, [binder], make_local(&member, Ty::Int)),
                _ => make_quantified(Quantifier::Argmin, [binder], make_int(0)),
            }
        }
        Domain::Enum(id) => make_expr(ExprKind::Enum(*id, 0)),
        Domain::Message(id) => {
            let fields = spec.messages[id.0].kinds[0].fields.iter();
            let values = fields.map(|(_, domain)| make_first_value(spec, domain));
            make_expr(ExprKind::Message(*id, 0, values.collect::<Option<_>>()?))
        }
        Domain::Subset(_) => make_expr(ExprKind::Set(Vec::new())),
        Domain::Sequence { .. } => make_expr(ExprKind::Table(Vec::new())),
        Domain::Array { keys, element } => {
            let key = Local { id: LocalId(usize::MAX), name: make_name("k") };
            let (binder, value) =
                (make_binder(&key, keys.clone()), make_first_value(spec, element)?);
            make_expr(ExprKind::TableComprehension(binder.into(), value.into()))
        }
        Domain::Channel { .. } | Domain::Bag { .. } | Domain::MessageSet(_) => return None,
    })
}

/// A statement of `kind`.
pub fn make_stmt(kind: StmtKind) -> Stmt {
    Stmt { kind, span: Span::default() }
}

/// `if condition { body }`, or `body` if `condition` is `true`.
pub fn make_guarded(condition: Expr, body: Vec<Stmt>) -> Vec<Stmt> {
    match condition.kind {
        ExprKind::Bool(true) => body,
        _ => vec![make_stmt(StmtKind::If(condition, body, Vec::new()))],
    }
}

/// `body` in a `for` loop for each of `binders`, the first outermost.
pub fn make_loops(binders: Vec<Binder>, body: Vec<Stmt>) -> Vec<Stmt> {
    binders.into_iter().rfold(body, |body, binder| vec![make_stmt(StmtKind::For(binder, body))])
}
