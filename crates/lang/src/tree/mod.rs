//! The checked tree: a spec with every name resolved, every expression typed and `extends` merged.
//!
//! Invariants, which later passes may rely on:
//! - It is well typed. Processes and pointers are integers. `T or nil` has the type of `T`, and
//!   `nil` has every type: using it other than to compare or copy it is a runtime error.
//! - Each call of a `proc` is expanded to one `let` for each argument, followed by the body.
//! - There is no dependency cycle, even through `enabled`, `deadlock` or `init`. With every `def`
//!   inlined, no expression is deeper than [`crate::limits::MAX_INLINED_DEPTH`]. No chain of
//!   declarations is longer than [`crate::limits::MAX_DECLARATION_DEPTH`].
//! - With every `def` inlined, a temporal operator, `taken` or `knows` occurs only in the formula
//!   of [`Claim::From`], and only under `not`, `and`, `or`, `=>`, `<=>`, `if`, the body of `forall`
//!   or `exists`, or another such operator.
//! - With every `def` inlined, [`ExprKind::Primed`] occurs only in that formula too, at any depth.
//! - A *constant* expression reads no variable, but may depend on the graph.
//!
//! Which process has which member depends on the graph, and is not checked here.

mod expr;
mod header;
mod keyword;
mod lookup;
mod types;

pub use expr::*;
pub use header::*;
pub use keyword::Keyword;
pub use stabcheck_semantics::{
    Daemon, Fairness, FairnessKind, FairnessStrength, KnowledgeSemantics, RefinementPart, TimeUnit,
};
use stabcheck_source::Span;
pub use types::Ty;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub usize);
    )*};
}

ids! {
    /// An index into [`Spec::consts`].
    ConstId,
    /// An index into [`Spec::defs`].
    DefId,
    /// An index into [`Spec::globals`].
    GlobalId,
    /// An index into [`Spec::enums`].
    EnumId,
    /// An index into [`Spec::messages`].
    MessageId,
    /// An index into [`Spec::abstractions`].
    AbstractionId,
    /// The name of a process's variable or `def`: an index into [`Spec::member_names`].
    ///
    /// Several blocks may declare a member, with the same type and the same number of indices or
    /// parameters. If that number is 0, it may be a variable in one block and a `def` in another.
    MemberId,
    /// The name of an action: an index into [`Spec::action_names`]. Several blocks may declare it.
    ActionId,
    /// A bound variable: a parameter, a `let`, or the variable of a [`Binder`].
    LocalId,
}

/// An identifier or a string from the source text, with its span.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Name {
    /// The text.
    pub text: String,
    /// The location of `text`.
    pub span: Span,
}

/// A whole program, with its properties.
#[derive(Clone, Debug, Default)]
pub struct Spec {
    /// The name after `program`.
    pub name: Name,
    /// The header lines.
    pub header: Header,
    /// The graph specifications of the `graphs` line, unparsed and without quotes.
    pub graphs: Vec<Name>,
    /// The constants in topological order: each uses only earlier ones, also after `--set`.
    pub consts: Vec<Const>,
    /// The enumerations. Declarations that list the same values in the same order share an entry.
    pub enums: Vec<Enum>,
    /// The message types and the record types.
    pub messages: Vec<Message>,
    /// The variables that belong to no process.
    pub globals: Vec<Variable<GlobalId>>,
    /// The `def`s outside any process.
    pub defs: Vec<Def<DefId>>,
    /// The actions of no process. They do not use [`ExprKind::This`], and no block has an action
    /// with the same [`ActionId`].
    pub actions: Vec<Action>,
    /// The `process` blocks, inherited ones first.
    pub blocks: Vec<Block>,
    /// The text of each [`MemberId`].
    pub member_names: Vec<String>,
    /// The text of each [`ActionId`], after renaming.
    pub action_names: Vec<String>,
    /// The `init` line, or [`Builtin::Defaults`] if there is none and a variable declares an
    /// initial value. If it is `None`, every state is initial.
    pub init: Option<Expr>,
    /// The `assume` lines.
    pub assumptions: Vec<Expr>,
    /// The `constraint` lines: state predicates whose conjunction bounds the search.
    pub constraints: Vec<Expr>,
    /// The programs that this one claims to refine.
    pub abstractions: Vec<Abstraction>,
    /// The properties, which have distinct names.
    pub properties: Vec<Property>,
}

/// `const NAME[INDICES]: RANGE = VALUE`.
#[derive(Clone, Debug)]
pub struct Const {
    /// The declared name.
    pub name: Name,
    /// If this is not empty, the constant is a table with one dimension for each index.
    pub indices: Vec<Binder>,
    /// The allowed values of the constant, or of each entry. May use the indices.
    pub range: Option<ConstRange>,
    /// The value of the constant, or of each entry. May use the indices.
    pub value: Expr,
}

/// The values that a sweep gives to a constant.
#[derive(Clone, Debug)]
pub enum ConstRange {
    /// Each member of a constant set. `bool` and enumerations are expanded to sets.
    Members(Expr),
    /// Each subset of a constant set.
    Subsets(Expr),
}

/// A parsed `--set NAME=VALUE`. The expression is constant.
#[derive(Clone, Debug)]
pub enum ConstSetting {
    /// The whole value. For a constant with indices, a table of its entries in ascending order.
    Value(ConstId, Expr),
    /// A set of values to sweep, as in `K=2..n`.
    Sweep(ConstId, Expr),
}

/// `enum { idle, trying }`.
#[derive(Clone, Debug)]
pub struct Enum {
    /// The values, in order. Never empty.
    pub values: Vec<Name>,
}

/// `message Msg { request(ts: 1..M), grant }`, or `type Entry = record { term: 1..M }`.
#[derive(Clone, Debug)]
pub struct Message {
    /// The declared name.
    pub name: Name,
    /// The kinds of message, in order. Never empty.
    pub kinds: Vec<MessageKind>,
    /// Whether this is a record type. It then has one kind, which has the name of the type.
    pub is_record: bool,
}

/// One kind of message.
#[derive(Clone, Debug)]
pub struct MessageKind {
    /// The declared name.
    pub name: Name,
    /// The fields. Their domains are the same at every process, and are not channels. No type
    /// contains itself, but a field may use a type with a greater [`MessageId`].
    pub fields: Vec<(Name, Domain)>,
}

/// The values that a variable can have. Its expressions are constant, and may use the indices.
///
/// The *channel domains* are `Channel`, `Bag` and `MessageSet`. They are never nested in a domain.
#[derive(Clone, Debug, PartialEq)]
pub enum Domain {
    /// `bool`.
    Bool,
    /// `lo..hi`, inclusive.
    Range(Expr, Expr),
    /// Any other constant set, such as `nbrs` or a set of sets.
    Set {
        /// The set.
        set: Expr,
        /// Whether `nil` is a value. It is then the first, and the members are integers.
        nil: bool,
    },
    /// An enumeration.
    Enum(EnumId),
    /// One message or record.
    Message(MessageId),
    /// `fifo(capacity) of element`: any sequence of up to `capacity` elements. The first value is
    /// the empty sequence.
    Channel {
        /// Whether messages may be lost.
        lossy: bool,
        /// The maximum length.
        capacity: Expr,
        /// The domain of the elements, which is not a channel.
        element: Box<Domain>,
    },
    /// `bag(capacity) of element`: an unordered channel, which is a multiset of up to `capacity`
    /// elements. The first value is empty.
    Bag {
        /// Whether sending to a full bag first drops any one element, instead of being an error.
        lossy: bool,
        /// The maximum number of elements, counting duplicates.
        capacity: Expr,
        /// The domain of the elements.
        element: Box<Domain>,
    },
    /// `set of ELEMENT`: an unordered, duplicating channel. The first value is empty.
    MessageSet(Box<Domain>),
    /// `subset of ELEMENT`. The first value is `{}`. The element domain may be empty.
    Subset(Box<Domain>),
    /// `seq(capacity) of element`. The first value is `[]`.
    Sequence {
        /// The maximum length.
        capacity: Expr,
        /// The domain of the elements.
        element: Box<Domain>,
    },
    /// `array [keys] of element`. `array [S, T] of U` is desugared to nested arrays.
    Array {
        /// A constant set of Booleans, integers or values of an enumeration. It may be empty.
        keys: Expr,
        /// The domain of each element.
        element: Box<Domain>,
    },
    /// `T or nil`, where `T` is neither optional nor a set of integers. The first value is `nil`.
    Optional(Box<Domain>),
}

/// Who may read and write a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// `public`.
    Public,
    /// `private`.
    Private,
    /// `input`: public, and never assigned.
    Input,
    /// `channel`: its owner sends; the process that is its first index reads and removes.
    Channel,
    /// `global`, or a `channel` outside any process.
    Global,
}

/// One variable or array.
#[derive(Clone, Debug)]
pub struct Variable<Id = MemberId> {
    /// The id by which expressions refer to the declaration.
    pub id: Id,
    /// The declared name.
    pub name: Name,
    /// The keyword of the declaration.
    pub access: Access,
    /// One constant binder for each dimension. Each may use the previous ones.
    pub indices: Vec<Binder>,
    /// The domain of the variable, or of each element.
    pub domain: Domain,
    /// The declared initial value of the variable, or of each element. It is constant, and may use
    /// the indices and [`ExprKind::This`]. That of a channel is a sequence or a set.
    pub initial: Option<Expr>,
}

/// `def NAME(PARAMS) = BODY`. Arguments are passed by name, so an argument may be a formula.
#[derive(Clone, Debug)]
pub struct Def<Id = MemberId> {
    /// The id by which expressions refer to the declaration.
    pub id: Id,
    /// The declared name.
    pub name: Name,
    /// The parameters.
    pub params: Vec<Local>,
    /// The body, whose only free variables are `params`.
    pub body: Expr,
}

/// `process i if CONDITION { … }`. Inside, `i` is [`ExprKind::This`].
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// From `process` to the end of the condition.
    pub span: Span,
    /// Selects the processes that the block applies to. It is constant, and uses no member.
    pub condition: Option<Expr>,
    /// The variables, in source order.
    pub variables: Vec<Variable>,
    /// The `def`s, in source order.
    pub defs: Vec<Def>,
    /// The actions, in source order.
    pub actions: Vec<Action>,
    /// What the processes observe in addition to their own variables.
    pub observations: Vec<Observation>,
}

/// `observes VALUES for BINDERS`.
#[derive(Clone, Debug)]
pub struct Observation {
    /// The constant binders of the `for` clause.
    pub binders: Vec<Binder>,
    /// Values of any type, or whole channels.
    pub values: Vec<Expr>,
}

/// `action NAME[PARAMS]: GUARD -> { BODY }`, with its extensions merged in.
#[derive(Clone, Debug)]
pub struct Action {
    /// The id in [`ActionRef`].
    pub id: ActionId,
    /// The name after renaming.
    pub name: Name,
    /// The original declaration, without its extensions.
    pub span: Span,
    /// The fairness modifier of the declaration.
    pub fairness_kind: FairnessKind,
    /// The action has one instance for each combination of the values of these binders.
    ///
    /// Each filter is constant. Each set is constant too, or else it is a [`ExprKind::Read`] with
    /// a constant owner and indices, of a channel or of a variable that is a set or a sequence.
    /// There is then an instance for each value of the element domain that satisfies the filter,
    /// which is enabled while the variable contains that value and `guard` is true.
    pub params: Vec<Binder>,
    /// The enabling condition.
    pub guard: Expr,
    /// The command.
    pub body: Vec<Stmt>,
}

/// `abstraction H = "h.gc" { MAPPING }`: another program, on the same graph.
#[derive(Clone, Debug)]
pub struct Abstraction {
    /// The declared name.
    pub name: Name,
    /// The abstract program, whose ids are separate from the concrete program's.
    pub spec: Spec,
    /// `const K = VALUE`: a constant of the abstract program, and a constant concrete expression.
    pub consts: Vec<(ConstId, Expr)>,
    /// The refinement mapping: the values of abstract variables in a concrete state.
    pub mappings: Vec<Mapping>,
    /// Abstract variables, each with the concrete member of the same name and type. Where no
    /// mapping applies, the value is that member's, at the same process and indices.
    pub defaults: Vec<(VariableId, VariableId)>,
}

/// `u.x[j] = VALUE for BINDERS`. Only `variable.id` belongs to the abstract program.
#[derive(Clone, Debug)]
pub struct Mapping {
    /// The constant binders of the `for` clause.
    pub binders: Vec<Binder>,
    /// The abstract variable. Its process and indices are constant.
    pub variable: Place,
    /// The concrete expression. An enumeration or a message type has the same structure in both
    /// programs.
    pub value: Expr,
}

/// `property NAME expect fails: CLAIM`.
#[derive(Clone, Debug)]
pub struct Property {
    /// The declared name.
    pub name: Name,
    /// Whether the property is marked `expect fails`.
    pub expect_fails: bool,
    /// The claim to check.
    pub claim: Claim,
    /// The text after the colon.
    pub span: Span,
}

/// What a property claims.
#[derive(Clone, Debug)]
pub enum Claim {
    /// `closed P`.
    Closed(Expr),
    /// `P converges to Q`, or `stabilizes to Q`.
    Converges {
        /// The predicate P, or `None` for `stabilizes`.
        from: Option<Expr>,
        /// The target predicate Q.
        to: Expr,
        /// Whether every computation must also terminate.
        silently: bool,
        /// `within E steps`, `rounds` or `moves`. E is constant.
        within: Option<(Expr, TimeUnit)>,
    },
    /// `P converges weakly to Q`, or `stabilizes weakly to Q`: both predicates are closed, and
    /// from every covered state some computation reaches Q.
    ConvergesWeakly {
        /// The predicate P, or `None` for `stabilizes`.
        from: Option<Expr>,
        /// The target predicate Q.
        to: Expr,
    },
    /// `from START: reachable TARGET`: some state of `start` reaches some state of `target`.
    Reachable {
        /// The start states.
        start: Expr,
        /// A state predicate.
        target: Expr,
    },
    /// `from START: FORMULA`.
    From {
        /// The start states.
        start: Expr,
        /// The temporal formula that must hold at the start of every computation.
        formula: Expr,
    },
    /// `from START: refines H PART`.
    Refines {
        /// The start states.
        start: Expr,
        /// The abstraction H.
        abstraction: AbstractionId,
        /// The part of refinement that is claimed.
        part: RefinementPart,
    },
    /// `from START: serializable`: every distributed step equals some interleaving of its actions.
    Serializable {
        /// The start states.
        start: Expr,
    },
}
