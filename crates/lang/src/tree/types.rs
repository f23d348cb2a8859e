//! The types of expressions.

use super::{BinaryOp, Builtin, Domain, EnumId, Expr, ExprKind, MessageId, Quantifier};

/// The type of an expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ty {
    /// A Boolean, or a formula.
    Bool,
    /// An integer or a process.
    Int,
    /// A value of an enumeration.
    Enum(EnumId),
    /// A message or a record.
    Message(MessageId),
    /// A set, with the type of its members.
    Set(Box<Ty>),
    /// A table or an array, with the types of its keys and of its entries.
    Table(Box<Ty>, Box<Ty>),
    /// A sequence, with the type of its elements.
    Sequence(Box<Ty>),
    /// A tuple, with the types of its components.
    Tuple(Vec<Ty>),
    /// A channel of any kind, with the type of its elements.
    Channel(Box<Ty>),
    /// A type variable: in a polymorphic `def`, or for the members of an unconstrained empty set.
    Variable(usize),
    /// The type of an expression that has an error, or of a name that was built without a type.
    Unknown,
}

impl Domain {
    /// Whether this is the domain of a channel of any kind.
    pub fn is_channel(&self) -> bool {
        matches!(self, Domain::Channel { .. } | Domain::Bag { .. } | Domain::MessageSet(_))
    }
}

impl Ty {
    /// The type of the values of `domain`.
    pub fn from_domain(domain: &Domain) -> Ty {
        match domain {
            Domain::Bool => Ty::Bool,
            Domain::Range(..) => Ty::Int,
            Domain::Set { set, .. } => Ty::from_constant_set(set),
            Domain::Enum(id) => Ty::Enum(*id),
            Domain::Message(id) => Ty::Message(*id),
            Domain::Channel { element, .. }
            | Domain::Bag { element, .. }
            | Domain::MessageSet(element) => Ty::Channel(Ty::from_domain(element).into()),
            Domain::Subset(element) => Ty::from_domain(element).to_set_type(),
            Domain::Sequence { element, .. } => Ty::Sequence(Ty::from_domain(element).into()),
            Domain::Array { keys, element } => {
                Ty::from_domain(element).into_table_type(Ty::from_constant_set(keys))
            }
            Domain::Optional(value) => Ty::from_domain(value),
        }
    }

    /// The type of the members of `set`, which are integers if its type does not determine them.
    fn from_constant_set(set: &Expr) -> Ty {
        match set.ty.to_element_type() {
            Ty::Unknown | Ty::Variable(_) => Ty::Int,
            element => element,
        }
    }

    /// The type of a set with members of this type.
    pub fn to_set_type(&self) -> Ty {
        Ty::Set(self.clone().into())
    }

    /// The type of a table from `key` to this type.
    pub fn into_table_type(self, key: Ty) -> Ty {
        Ty::Table(key.into(), self.into())
    }

    /// The type of the members of this set, or of the elements of this table, sequence or channel.
    pub fn to_element_type(&self) -> Ty {
        match self {
            Ty::Set(element)
            | Ty::Table(_, element)
            | Ty::Sequence(element)
            | Ty::Channel(element) => (**element).clone(),
            _ => Ty::Unknown,
        }
    }

    /// The type that follows from `kind` and the types of its operands.
    pub(super) fn from_expr_kind(kind: &ExprKind) -> Ty {
        use {BinaryOp as Op, ExprKind as Kind};
        let get_first_type =
            |exprs: &[Expr]| exprs.first().map_or(Ty::Unknown, |first| first.ty.clone());
        match kind {
            Kind::Const(_) | Kind::Local(_) | Kind::Read(_) | Kind::Call(..) => Ty::Unknown,
            Kind::Field(..) | Kind::At(..) => Ty::Unknown,
            Kind::Bool(_) | Kind::Not(_) | Kind::And(_) | Kind::Or(_) | Kind::Is(..) => Ty::Bool,
            Kind::Enabled(_) | Kind::Taken(_) | Kind::Temporal(..) | Kind::Knows(..) => Ty::Bool,
            Kind::Int(_) | Kind::Nil | Kind::This | Kind::Negate(_) | Kind::Length(_) => Ty::Int,
            Kind::Enum(id, _) => Ty::Enum(*id),
            Kind::Message(id, ..) => Ty::Message(*id),
            Kind::Builtin(Builtin::Procs | Builtin::Links, _)
            | Kind::Builtin(Builtin::Nbrs | Builtin::InNbrs | Builtin::OutNbrs, _) => {
                Ty::Int.to_set_type()
            }
            Kind::Builtin(Builtin::Deadlock | Builtin::Init | Builtin::Zero, _) => Ty::Bool,
            Kind::Builtin(Builtin::Defaults | Builtin::Faults, _) | Kind::Reaches(_) => Ty::Bool,
            Kind::Builtin(Builtin::Subsets, args) => get_first_type(args).to_set_type(),
            Kind::Builtin(Builtin::Append | Builtin::Concat, args) => get_first_type(args),
            Kind::Builtin(..) | Kind::WeightedDist(_) => Ty::Int,
            Kind::Binary(Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Mod, ..) => Ty::Int,
            Kind::Binary(Op::Range, ..) => Ty::Int.to_set_type(),
            Kind::Binary(Op::Union | Op::Minus | Op::Intersect, left, _) => left.ty.clone(),
            Kind::Binary(..) => Ty::Bool,
            Kind::If(_, then_value, _) => then_value.ty.clone(),
            Kind::Quantified(Quantifier::Forall | Quantifier::Exists, ..) => Ty::Bool,
            Kind::Quantified(Quantifier::Argmin | Quantifier::Argmax, binder, _) => {
                binder.set.ty.to_element_type()
            }
            Kind::Quantified(..) => Ty::Int,
            Kind::Set(members) => get_first_type(members).to_set_type(),
            Kind::Comprehension(binder) => binder.set.ty.to_element_type().to_set_type(),
            Kind::Table(entries) => get_first_type(entries).into_table_type(Ty::Int),
            Kind::Entry(table, _) => table.ty.to_element_type(),
            Kind::TableComprehension(binder, value) => {
                value.ty.clone().into_table_type(binder.set.ty.to_element_type())
            }
            Kind::Slice(operand, ..) | Kind::Primed(operand) => operand.ty.clone(),
            Kind::Tuple(parts) => Ty::Tuple(parts.iter().map(|part| part.ty.clone()).collect()),
            Kind::Values(domain) => Ty::from_domain(domain).to_set_type(),
        }
    }
}
