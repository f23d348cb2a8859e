//! The syntax tree, before name resolution.
//!
//! Declarations are in `Arc`s, because the symbol table keeps each until its first use.

use std::sync::Arc;

use stabcheck_source::Span;

use crate::tree::{
    Access, Atomicity, BinaryOp, Daemon, Fairness, FairnessKind, KnowledgeKind, KnowledgeSemantics,
    Name, Quantifier, RefinementPart, TemporalOp, TimeUnit,
};

#[derive(Debug, Default)]
pub struct Program {
    pub name: Name,
    pub extends: Vec<Name>,
    pub items: Vec<Item>,
}

#[derive(Debug)]
pub enum Item {
    Header(Header, Span),
    Const(Arc<Const>),
    Type(Arc<TypeAlias>),
    Message(Arc<Message>),
    Globals(Vec<Arc<Variable>>),
    Def(Arc<Def>),
    Behaviour(Behaviour),
    Process(Process),
    Init(Arc<Expr>),
    Assume(Expr),
    Constraint(Expr),
    Abstraction(Abstraction),
    Property(Property),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Header {
    Atomicity(Atomicity),
    Fairness(Fairness),
    Daemon(Daemon),
    Knowledge(KnowledgeSemantics),
    Graphs(Vec<Name>),
}

#[derive(Debug)]
pub struct Const {
    pub name: Name,
    pub indices: Vec<Binder>,
    pub range: Option<ConstRange>,
    pub value: Expr,
    /// The tokens of the declaration, by which those of two files are compared.
    pub tokens: String,
    pub span: Span,
}

#[derive(Debug)]
pub enum ConstRange {
    /// `: TYPE`.
    Members(Type),
    /// `: subset of TYPE`.
    Subsets(Type),
}

#[derive(Debug)]
pub struct TypeAlias {
    pub name: Name,
    pub ty: Type,
    pub span: Span,
}

#[derive(Debug)]
pub struct Message {
    pub name: Name,
    pub kinds: Vec<MessageKind>,
    pub is_record: bool,
    pub span: Span,
}

#[derive(Debug)]
pub struct MessageKind {
    pub name: Name,
    pub fields: Vec<(Name, Type)>,
}

#[derive(Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum TypeKind {
    Enum(Vec<Name>),
    /// A set, or the name of a type.
    Values(Expr),
    /// A `record` that is not the whole right side of a `type` declaration, and so has no name.
    Record(Arc<Message>),
    /// `CONTAINER of ELEMENT`.
    Container(Container, Box<Type>),
    /// `TYPE or nil`.
    Optional(Box<Type>),
}

/// The text before the `of` of a type.
#[derive(Debug)]
pub enum Container {
    Fifo { lossy: bool, capacity: Expr },
    Bag { lossy: bool, capacity: Expr },
    MessageSet,
    Subset,
    Sequence(Expr),
    Array(Box<Type>),
}

#[derive(Debug)]
pub struct Variable {
    pub name: Name,
    pub access: Access,
    pub indices: Vec<Binder>,
    pub ty: Arc<Type>,
    pub initial: Option<Arc<Expr>>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Def {
    pub name: Name,
    pub params: Vec<(Name, Option<Type>)>,
    pub body: Expr,
    pub span: Span,
}

#[derive(Debug)]
pub struct Process {
    pub process_name: Name,
    pub condition: Option<Arc<Expr>>,
    pub items: Vec<ProcessItem>,
    /// From `process` to the end of the condition.
    pub span: Span,
    pub full_span: Span,
}

/// One declaration in a `process` block.
#[derive(Debug)]
pub enum ProcessItem {
    Variables(Vec<Arc<Variable>>),
    Def(Arc<Def>),
    Behaviour(Behaviour),
    Observes(Vec<Expr>, Vec<Binder>),
}

/// A declaration of an action or a procedure, inside or outside a `process` block.
#[derive(Debug)]
pub enum Behaviour {
    Action(Arc<Action>),
    Extend(Arc<Extension>),
    Drop(Name),
    Procedure(Arc<Procedure>),
}

#[derive(Debug)]
pub struct Procedure {
    pub name: Name,
    pub params: Vec<(Name, Option<Type>)>,
    pub body: Vec<Stmt>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Action {
    pub name: Name,
    pub fairness_kind: FairnessKind,
    pub params: Vec<Binder>,
    pub guard: Expr,
    pub body: Vec<Stmt>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Extension {
    pub name: Name,
    pub params: Vec<Name>,
    pub rename: Option<Name>,
    pub guard: Option<Expr>,
    pub body: Vec<Stmt>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Abstraction {
    pub name: Name,
    pub source: AbstractSource,
    pub consts: Vec<(Name, Expr)>,
    pub mappings: Vec<Mapping>,
}

#[derive(Debug)]
pub enum AbstractSource {
    File(Name),
    Inline(Program),
}

#[derive(Debug)]
pub struct Mapping {
    pub variable: Expr,
    pub value: Expr,
    pub binders: Vec<Binder>,
}

#[derive(Debug)]
pub struct Property {
    pub name: Name,
    pub expect_fails: bool,
    pub claim: Claim,
    pub span: Span,
}

#[derive(Debug)]
pub enum Claim {
    Closed(Expr),
    Converges {
        from: Option<Expr>,
        to: Expr,
        silently: bool,
        within: Option<(Expr, TimeUnit)>,
    },
    ConvergesWeakly {
        from: Option<Expr>,
        to: Expr,
    },
    From(Expr, Expr),
    Reachable {
        start: Expr,
        target: Expr,
        /// The keyword and the whole text as a formula, if a declared `reachable` could start it.
        formula: Option<(Name, Expr)>,
    },
    Refines(Expr, Name, RefinementPart),
}

#[derive(Debug)]
pub struct Binder {
    pub name: Name,
    pub second: Option<Name>,
    pub set: Expr,
    pub filter: Option<Expr>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    Bool(bool),
    Int(i64),
    Name(Name),
    Member(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    Call(Box<Expr>, Vec<Expr>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    Quantified(Quantifier, Box<Binder>, Box<Expr>),
    Set(Vec<Expr>),
    Comprehension(Box<Binder>),
    Table(Vec<Expr>),
    TableComprehension(Box<Binder>, Box<Expr>),
    Tuple(Vec<Expr>),
    Primed(Box<Expr>),
    Is(Box<Expr>, Name),
    Enabled(Box<Expr>),
    Taken(Box<Expr>),
    Temporal {
        op: TemporalOp,
        operand: Box<Expr>,
        /// The parentheses that start `operand` without enclosing all of it, as in `next(x) > 0`.
        argument: Option<Span>,
    },
    Knows(KnowledgeKind, Box<Expr>, Box<Expr>),
}

impl Expr {
    /// Splits `a[j][k]` into `a` and its indices.
    pub fn split_indices(&self) -> (&Expr, Vec<&Expr>) {
        let (mut base, mut indices) = (self, Vec::new());
        while let ExprKind::Index(inner, index) = &base.kind {
            indices.push(&**index);
            base = inner;
        }
        indices.reverse();
        (base, indices)
    }
}

#[derive(Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum StmtKind {
    Skip,
    Assign(Expr, Expr),
    Let(Name, Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    For(Box<Binder>, Vec<Stmt>),
    Choose(Box<Binder>, Vec<Stmt>),
    Send { message: Expr, channel: Expr },
    Receive(Name, Expr),
    Remove(Expr),
    RemoveMessage { message: Expr, channel: Expr },
    Assert(Expr),
    Call(Name, Vec<Expr>),
}
