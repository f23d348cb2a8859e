//! Checked expressions and statements.

use stabcheck_source::Span;

use super::{
    ActionId, ConstId, DefId, Domain, EnumId, GlobalId, LocalId, MemberId, MessageId, Name, Ty,
};

/// An expression or a formula.
#[derive(Clone, Debug)]
pub struct Expr {
    /// The operator and the operands.
    pub kind: ExprKind,
    /// The source text, including any enclosing parentheses.
    pub span: Span,
    /// The inferred type.
    pub ty: Ty,
}

impl Expr {
    /// An expression whose type is derived from `kind` alone. That of a name is [`Ty::Unknown`].
    pub fn new(kind: ExprKind, span: Span) -> Self {
        Self { ty: Ty::from_expr_kind(&kind), kind, span }
    }
}

/// Structural equality, which ignores spans and types.
impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

/// Structural equality, which ignores spans.
impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        (self.id, &self.process, &self.args) == (other.id, &other.process, &other.args)
    }
}

impl PartialEq for Local {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// The forms of expression.
///
/// Sets, tables, sequences and tuples hold any type but channels, and may depend on the state. An
/// array is a table. `let` binds any type but channels.
#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// `true` or `false`.
    Bool(bool),
    /// An integer literal.
    Int(i64),
    /// `nil`: the pointer to no process, and the first value of each `T or nil`.
    Nil,
    /// A value of an enumeration, by its zero-based index.
    Enum(EnumId, usize),
    /// A constant.
    Const(ConstId),
    /// A bound variable.
    Local(LocalId),
    /// The process of the enclosing block; in a process's `def`, the process that it is read from.
    This,
    /// A global, or a member of a process: a variable or a `def`. A whole channel is read only in
    /// `observes`, in a mapping, as the set of a [`Binder`] and on the right of [`BinaryOp::In`].
    Read(Place),
    /// A `def` outside any process, with its arguments.
    Call(DefId, Vec<Expr>),
    /// A built-in function or constant, with its arguments.
    Builtin(Builtin, Vec<Expr>),
    /// `not`.
    Not(Box<Expr>),
    /// Unary `-`.
    Negate(Box<Expr>),
    /// `a and b and …`, with left-to-right short-circuit evaluation.
    And(Vec<Expr>),
    /// `a or b or …`, with left-to-right short-circuit evaluation.
    Or(Vec<Expr>),
    /// Any other binary operator.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `if … then … else …`.
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    /// `Q x in SET if COND: BODY`.
    Quantified(Quantifier, Box<Binder>, Box<Expr>),
    /// `{1, 3}`. The list may be empty, and may contain duplicates.
    Set(Vec<Expr>),
    /// `{j in SET if COND}`.
    Comprehension(Box<Binder>),
    /// `[a, b, c]` or `[]`: a table keyed from 1, which is a sequence too. Where it is assigned to
    /// or compared with an array, it lists the elements in ascending order of their keys. The same
    /// holds for a constant or a `def` with such a value.
    Table(Vec<Expr>),
    /// `[k in SET if COND: VALUE]`: a table with an entry for each key. The binder is constant.
    TableComprehension(Box<Binder>, Box<Expr>),
    /// `table[key]`, of a table, an array or a sequence, whose keys start at 1. For a sequence,
    /// `head(s)` is desugared to `s[1]`, and `last(s)` to `s[len(s)]`.
    Entry(Box<Expr>, Box<Expr>),
    /// `s[first..last]`, of a sequence. It is `[]` if `last < first`; otherwise both indices must
    /// exist. `tail(s)` is desugared to `s[2..len(s)]`.
    Slice(Box<Expr>, Box<Expr>, Box<Expr>),
    /// `(a, b, …)`, of two or more.
    Tuple(Vec<Expr>),
    /// The constant set of all values of a domain that is not a channel: the name of a message,
    /// record or other structured type, used as a set.
    Values(Box<Domain>),
    /// A message or a record: its type, the index of its kind, and its fields in order.
    Message(MessageId, usize, Vec<Expr>),
    /// `m is KIND`: the type of `m`, the index of the kind, and `m`.
    Is(MessageId, usize, Box<Expr>),
    /// `m.FIELD`: the type of `m`, the field, and `m`. If the kind of `m` lacks the field, the read
    /// is a runtime error.
    Field(MessageId, String, Box<Expr>),
    /// `len(c)`, of any channel. `empty(c)` is desugared to `len(c) == 0`.
    Length(Place),
    /// `c[k]`, of a fifo, where 1 is the oldest message. `head(c)` is desugared to `c[1]`.
    At(Place, Box<Expr>),
    /// `enabled(…)`.
    Enabled(ActionRef),
    /// `taken(…)`.
    Taken(ActionRef),
    /// A temporal operator with one operand.
    Temporal(TemporalOp, Box<Expr>),
    /// `knows(u, F)`, or `common knows(SET, F)`, or `distributed knows(SET, F)`.
    Knows(KnowledgeKind, Box<Expr>, Box<Expr>),
    /// `E'`: the value of `E` in the next state, or in this one if the computation has ended. All
    /// that `E` reads is primed, so `u.parent.x'` follows the new pointer. With every `def`
    /// inlined, `E` has no prime, temporal operator, `taken` or `knows`.
    Primed(Box<Expr>),
    /// `reaches(u, parent, v)`. The binder is `p in procs`, and the edge is `p.parent`, an integer
    /// variable or `def`. A path ends at `nil`, and at a process that lacks the member.
    Reaches(Box<PathQuery>),
    /// `dist(u, v, weight)`. The binder is `(p, q) in links`, and the edge is `p.weight[q]`, an
    /// integer input: the cost from `p` to `q`.
    WeightedDist(Box<PathQuery>),
}

/// The operands of a built-in function that follows a variable from process to process.
#[derive(Clone, Debug, PartialEq)]
pub struct PathQuery {
    /// The process at which the path starts.
    pub from: Expr,
    /// The process at which the path ends.
    pub to: Expr,
    /// Binds the processes that `edge` uses. It has no filter.
    pub binder: Binder,
    /// The named member, at the processes of `binder`.
    pub edge: Place,
}

/// A variable. A member may also be a `def`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VariableId {
    /// A variable that belongs to no process.
    Global(GlobalId),
    /// A variable or a `def` of a process.
    Member(MemberId),
}

/// An lvalue or a member call: `p.x[j]`, `p.f(a)` or `turn`.
#[derive(Clone, Debug)]
pub struct Place {
    /// The variable or `def`.
    pub id: VariableId,
    /// The owner, which is `None` exactly for a global. An unqualified `x` has [`ExprKind::This`].
    pub process: Option<Box<Expr>>,
    /// The indices of a variable, or the arguments of a `def`. A variable that is not a channel may
    /// have fewer indices than dimensions: the place is then a table over the remaining ones.
    pub args: Vec<Expr>,
    /// The source text, including the owner and the arguments.
    pub span: Span,
}

/// `u`, `u.dp4` or `u.dp4[v]`, in `enabled` or `taken`.
#[derive(Clone, Debug, PartialEq)]
pub struct ActionRef {
    /// The process, or `None` for one of [`super::Spec::actions`]. `action` is then `Some`.
    pub process: Option<Box<Expr>>,
    /// The action, or `None` for any action that is not optional.
    pub action: Option<ActionId>,
    /// One argument for each parameter of the action, or none for any instance.
    pub args: Vec<Expr>,
}

/// The declaration of a bound variable.
#[derive(Clone, Debug)]
pub struct Local {
    /// The id in [`ExprKind::Local`].
    pub id: LocalId,
    /// The declared name.
    pub name: Name,
}

/// `x in SET if FILTER`, which enumerates the set in ascending order.
///
/// In a quantifier, a set comprehension, `for` and `choose`, `set` may also be a sequence or a whole
/// channel. Each copy of an element is then enumerated: in order for a sequence or a fifo.
#[derive(Clone, Debug, PartialEq)]
pub struct Binder {
    /// `x`.
    pub local: Local,
    /// The `v` of `(u, v) in links`. `set` is then [`Builtin::Links`], which occurs nowhere else.
    /// Always `None` for the indices of variables, constants and actions.
    pub second: Option<Local>,
    /// The set that `local` ranges over.
    pub set: Expr,
    /// The condition that selects members of `set`.
    pub filter: Option<Expr>,
}

/// Built-in functions and constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    /// `n`.
    N,
    /// `procs`.
    Procs,
    /// `links`.
    Links,
    /// `diameter`.
    Diameter,
    /// `u.nbrs`, of one process.
    Nbrs,
    /// `u.degree`, of one process.
    Degree,
    /// `u.left`, of one process.
    Left,
    /// `u.right`, of one process.
    Right,
    /// `dist(u, v)`.
    Dist,
    /// `min(a, b, …)`, of two or more.
    Min,
    /// `max(a, b, …)`, of two or more.
    Max,
    /// `abs(a)`.
    Abs,
    /// `size(SET)`.
    Size,
    /// `deadlock`: only optional actions, if any, are enabled.
    Deadlock,
    /// `init`: the predicate [`super::Spec::init`], or true if there is none.
    Init,
    /// `zero`: every variable has the first value of its domain.
    Zero,
    /// `defaults`: as `zero`, but a variable or input with a declared initial value has that value.
    Defaults,
    /// `u.in_nbrs`, of one process.
    InNbrs,
    /// `u.out_nbrs`, of one process.
    OutNbrs,
    /// `subsets(SET)`: the set of all subsets of a set.
    Subsets,
    /// `len(s)`, of a sequence. `empty(s)` is desugared to `len(s) == 0`.
    Len,
    /// `append(s, e)`, of a sequence. The capacity applies only when the result is stored.
    Append,
    /// `concat(s, t)`, of two sequences.
    Concat,
    /// `faults(K, P)`, of a constant integer and a state predicate. No action, `constraint` or
    /// `assume` uses it.
    Faults,
}

/// Binary operators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    /// `=>`, which does not evaluate its right side if the left is false.
    Implies,
    /// `<=>`.
    Iff,
    /// `==`, of two values of any type but channels.
    Eq,
    /// `!=`, of the same types as `==`.
    Ne,
    /// `<`, of two values of an *ordered* type: integers, or tuples or sequences of ordered types,
    /// which compare lexicographically. The next three operators have the same operand types.
    Lt,
    /// `<=`.
    Le,
    /// `>`.
    Gt,
    /// `>=`.
    Ge,
    /// `+`.
    Add,
    /// `-`.
    Sub,
    /// `*`.
    Mul,
    /// `div`.
    Div,
    /// `mod`.
    Mod,
    /// `lo..hi`: a set, inclusive.
    Range,
    /// `x in SET`. The right side may also be a sequence or a whole channel.
    In,
    /// `A subset B`, which is true of equal sets too.
    Subset,
    /// `A union B`.
    Union,
    /// `A minus B`.
    Minus,
    /// `A intersect B`.
    Intersect,
    /// `until`.
    Until,
    /// `unless`.
    Unless,
    /// `since`.
    Since,
    /// `leadsto`.
    Leadsto,
}

/// Temporal operators with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemporalOp {
    /// `always`.
    Always,
    /// `eventually`.
    Eventually,
    /// `next`.
    Next,
    /// `previous`.
    Previous,
    /// `once`.
    Once,
}

/// The epistemic operators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KnowledgeKind {
    /// The knowledge of one process.
    Process,
    /// The common knowledge of a set of processes.
    Common,
    /// The distributed knowledge of a set of processes.
    Distributed,
}

/// How the values of a quantifier's body are aggregated. The body of `argmin` and `argmax` is an
/// integer or a tuple of integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    /// `forall`.
    Forall,
    /// `exists`.
    Exists,
    /// `count`.
    Count,
    /// `sum`.
    Sum,
    /// `min`.
    Min,
    /// `max`.
    Max,
    /// `argmin`: the smallest member that minimizes the body.
    Argmin,
    /// `argmax`: the smallest member that maximizes the body.
    Argmax,
}

/// A statement.
#[derive(Clone, Debug)]
pub struct Stmt {
    /// The form and the operands.
    pub kind: StmtKind,
    /// The source text.
    pub span: Span,
}

/// The forms of statement. `skip` is omitted, and `receive` is desugared to `let` and `remove`.
#[derive(Clone, Debug)]
pub enum StmtKind {
    /// `PLACE := VALUE`. The place is not a channel, and some block declares it as a non-input
    /// variable.
    Assign(Place, Expr),
    /// `PLACE PATH := VALUE`, as in `log[k].term := 1`: assigns a part of a structured value.
    AssignPart {
        /// The variable, as for `Assign`, with all its indices.
        place: Place,
        /// The selectors from the variable to the part, which must exist. Never empty.
        path: Vec<Selector>,
        /// The new value of the part.
        value: Expr,
    },
    /// `assert CONDITION`.
    Assert(Expr),
    /// `let v = VALUE`, in scope for the rest of the enclosing list. `VALUE` is evaluated once,
    /// here.
    Let(Local, Expr),
    /// `if COND { … } else { … }`.
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    /// `for x in SET if COND { … }`.
    For(Binder, Vec<Stmt>),
    /// `choose x in SET if COND { … }`.
    Choose(Binder, Vec<Stmt>),
    /// `send MESSAGE to CHANNEL`, of any channel: the channel, and the message.
    Send(Place, Expr),
    /// `remove MESSAGE from CHANNEL`, of any channel: the channel, and the message. Removes one
    /// copy, which in a fifo is the oldest.
    RemoveMessage(Place, Expr),
    /// `remove c[k]` or `remove c[first..last]`, of a fifo. The messages at those indices must
    /// exist.
    Remove {
        /// The channel.
        channel: Place,
        /// The first index, where 1 is the oldest message.
        first: Expr,
        /// The last index of a range. If it is less than `first`, nothing is removed.
        last: Option<Expr>,
    },
}

/// One step from a structured value to a part of it.
#[derive(Clone, Debug, PartialEq)]
pub enum Selector {
    /// `[key]`, as in [`ExprKind::Entry`].
    Entry(Expr),
    /// `.FIELD`, as in [`ExprKind::Field`].
    Field(MessageId, String),
}
