//! Type inference by first-order unification with an occurs check, as in Hindley-Milner typing.
//! A `def` is polymorphic: each use instantiates the free type variables of its signature.
//!
//! `[a, b]`, and a parameter that is indexed, may be a table or a sequence. Until that is known,
//! the type is a [`Ty::Table`] whose key is the tuple of the real key and a *shape* variable. No
//! real key is a tuple, and [`Unifier::resolve_type`] removes this encoding.

use rustc_hash::FxHashMap;

use crate::limits::MAX_TYPE_NODES;
use crate::tree::{Expr, ExprKind, Ty};
use crate::visit::mutable::{Visitor, walk_expr};

/// The values of a shape variable.
const TABLE_SHAPE: Ty = Ty::Bool;
const SEQUENCE_SHAPE: Ty = Ty::Int;

/// The set of type constructors that a type variable may be bound to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeClass(u16);

impl TypeClass {
    const BOOL_OR_ENUM: u16 = 1;
    const INT: u16 = 1 << 1;
    const MESSAGE: u16 = 1 << 2;
    const TUPLE: u16 = 1 << 3;
    const SEQUENCE: u16 = 1 << 4;
    const SET_OR_TABLE: u16 = 1 << 5;
    const CHANNEL: u16 = 1 << 6;

    /// Booleans, integers and enumerations.
    pub const SCALAR: Self = Self(Self::BOOL_OR_ENUM | Self::INT);
    /// Scalars, messages and records.
    pub const VALUE: Self = Self(Self::SCALAR.0 | Self::MESSAGE);
    /// Integers, and tuples of this class.
    pub const RANK: Self = Self(Self::INT | Self::TUPLE);
    /// Integers, and tuples and sequences of this class.
    pub const ORDERED: Self = Self(Self::RANK.0 | Self::SEQUENCE);
    /// Everything but channels.
    pub const DATA: Self = Self(Self::CHANNEL - 1);
    /// Everything.
    pub const ANY: Self = Self(Self::DATA.0 | Self::CHANNEL);
    /// The class of shape variables.
    const SHAPE: Self = Self(Self::SCALAR.0 | 1 << 7);

    fn admits(self, constructors: u16) -> bool {
        self.0 & constructors != 0
    }

    /// Whether every type of the class is ordered.
    pub fn is_ordered(self) -> bool {
        !self.admits(!Self::ORDERED.0)
    }
}

impl Ty {
    pub(super) fn is_scalar(&self) -> bool {
        matches!(self, Ty::Bool | Ty::Int | Ty::Enum(_))
    }

    /// This type, with `map_argument` applied to each of its direct type arguments.
    pub(super) fn map_arguments(&self, mut map_argument: impl FnMut(&Ty) -> Ty) -> Ty {
        match self {
            Ty::Set(member) => Ty::Set(map_argument(member).into()),
            Ty::Table(key, entry) => {
                Ty::Table(map_argument(key).into(), map_argument(entry).into())
            }
            Ty::Sequence(element) => Ty::Sequence(map_argument(element).into()),
            Ty::Tuple(components) => Ty::Tuple(components.iter().map(map_argument).collect()),
            Ty::Channel(element) => Ty::Channel(map_argument(element).into()),
            other => other.clone(),
        }
    }

    /// The key, the shape and the element of a table or a sequence.
    fn split_indexed(&self) -> Option<[Ty; 3]> {
        let (key, shape, element) = match self {
            Ty::Sequence(element) => (Ty::Int, SEQUENCE_SHAPE, element),
            Ty::Table(key, element) => match &**key {
                Ty::Tuple(parts) => (parts[0].clone(), parts[1].clone(), element),
                key => (key.clone(), TABLE_SHAPE, element),
            },
            _ => return None,
        };
        Some([key, shape, (**element).clone()])
    }
}

#[derive(Clone)]
enum VariableState {
    Free(TypeClass),
    Bound(Ty),
}

/// The current substitution, indexed by [`Ty::Variable`].
#[derive(Clone, Default)]
pub struct Unifier {
    variables: Vec<VariableState>,
    /// Whether a traversal has stopped at [`MAX_TYPE_NODES`]. Tuples can make a type exponentially
    /// larger than its expression.
    is_over_limit: bool,
}

impl Unifier {
    pub fn create_variable(&mut self, class: TypeClass) -> Ty {
        self.variables.push(VariableState::Free(class));
        Ty::Variable(self.variables.len() - 1)
    }

    /// The type of a table from `key` to `element`, or of a sequence if `key` is an integer.
    pub fn create_indexed_type(&mut self, key: Ty, element: Ty) -> Ty {
        element.into_table_type(Ty::Tuple(vec![key, self.create_variable(TypeClass::SHAPE)]))
    }

    /// Whether a type has exceeded [`MAX_TYPE_NODES`] since the last call.
    pub fn take_limit_violation(&mut self) -> bool {
        std::mem::take(&mut self.is_over_limit)
    }

    /// `ty`, with bound variables followed until the result is a constructor or a free variable.
    pub fn resolve_head<'a>(&'a self, mut ty: &'a Ty) -> &'a Ty {
        while let Ty::Variable(variable) = ty
            && let VariableState::Bound(bound) = &self.variables[*variable]
        {
            ty = bound;
        }
        ty
    }

    /// As [`Self::resolve_head`], without the encoding of a shape. An unknown shape is a table's.
    pub fn resolve_shape(&self, ty: &Ty) -> Ty {
        let ty = self.resolve_head(ty);
        match ty.split_indexed() {
            Some([_, shape, element]) if *self.resolve_head(&shape) == SEQUENCE_SHAPE => {
                Ty::Sequence(element.into())
            }
            Some([key, _, element]) => element.into_table_type(key),
            None => ty.clone(),
        }
    }

    pub fn get_class(&self, variable: usize) -> TypeClass {
        match &self.variables[variable] {
            VariableState::Free(class) => *class,
            VariableState::Bound(_) => unreachable!("`resolve_head` skips bound variables"),
        }
    }

    /// `ty`, and the entry type of each nested table, outermost first.
    pub fn iter_table_layers<'a>(&'a self, ty: &'a Ty) -> impl Iterator<Item = &'a Ty> {
        std::iter::successors(Some(self.resolve_head(ty)), |ty| match ty {
            Ty::Table(_, entry) | Ty::Sequence(entry) => Some(self.resolve_head(entry)),
            _ => None,
        })
    }

    /// Counts one node in `node_count`, and returns whether that is within the limit.
    fn count_node(&mut self, node_count: &mut usize) -> bool {
        *node_count += 1;
        self.is_over_limit |= *node_count > MAX_TYPE_NODES;
        *node_count <= MAX_TYPE_NODES
    }

    /// Extends the substitution so that `a` equals `b`. Returns `false` if that is impossible.
    pub fn unify(&mut self, a: &Ty, b: &Ty) -> bool {
        self.unify_nodes(a, b, &mut 0)
    }

    fn unify_nodes(&mut self, a: &Ty, b: &Ty, node_count: &mut usize) -> bool {
        if !self.count_node(node_count) {
            return true;
        }
        let (a, b) = match (self.resolve_head(a).clone(), self.resolve_head(b).clone()) {
            (a, b) if a == b => return true,
            (Ty::Variable(a), Ty::Variable(b)) => {
                // Binding the newer variable to the older keeps the chains short.
                let class = TypeClass(self.get_class(a).0 & self.get_class(b).0);
                self.variables[a.min(b)] = VariableState::Free(class);
                self.variables[a.max(b)] = VariableState::Bound(Ty::Variable(a.min(b)));
                return true;
            }
            (Ty::Variable(variable), ty) | (ty, Ty::Variable(variable)) => {
                return self.bind_variable(variable, ty, node_count);
            }
            (Ty::Unknown, ty) | (ty, Ty::Unknown) => {
                self.apply_default(&ty, &Ty::Unknown);
                return true;
            }
            (Ty::Set(a), Ty::Set(b)) | (Ty::Channel(a), Ty::Channel(b)) => (vec![*a], vec![*b]),
            (Ty::Tuple(a), Ty::Tuple(b)) if a.len() == b.len() => (a, b),
            (a, b) => match (a.split_indexed(), b.split_indexed()) {
                (Some(a), Some(b)) => (a.into(), b.into()),
                _ => return false,
            },
        };
        a.iter().zip(&b).all(|(a, b)| self.unify_nodes(a, b, node_count))
    }

    /// Binds the free `variable` to `ty`, which is not a variable, if its class admits that.
    fn bind_variable(&mut self, variable: usize, ty: Ty, node_count: &mut usize) -> bool {
        let class = self.get_class(variable);
        let is_admitted = match &ty {
            Ty::Variable(_) | Ty::Unknown => true,
            Ty::Bool | Ty::Enum(_) => class.admits(TypeClass::BOOL_OR_ENUM),
            Ty::Int => class.admits(TypeClass::INT),
            Ty::Message(_) => class.admits(TypeClass::MESSAGE),
            Ty::Channel(_) => class.admits(TypeClass::CHANNEL),
            _ if self.contains_variable(&ty, variable) => false,
            _ if class.admits(TypeClass::SET_OR_TABLE) => true,
            Ty::Tuple(components) if class.admits(TypeClass::TUPLE) => {
                components.iter().all(|component| {
                    let expected = self.create_variable(class);
                    self.unify_nodes(component, &expected, node_count)
                })
            }
            _ if class.admits(TypeClass::SEQUENCE) => {
                let expected = Ty::Sequence(self.create_variable(class).into());
                self.unify_nodes(&ty, &expected, node_count)
            }
            _ => false,
        };
        if is_admitted {
            // Past the limit, the occurs check is incomplete.
            let ty = if self.is_over_limit { Ty::Unknown } else { ty };
            self.variables[variable] = VariableState::Bound(ty);
        }
        is_admitted
    }

    fn contains_variable(&mut self, ty: &Ty, variable: usize) -> bool {
        let mut is_found = false;
        self.map_variables(ty, &mut 0, &mut |_, free_variable| {
            is_found |= free_variable == variable;
            Ty::Unknown
        });
        is_found
    }

    /// `ty` with each bound variable replaced by its value, and each free one by `map_variable`.
    fn map_variables(
        &mut self,
        ty: &Ty,
        node_count: &mut usize,
        map_variable: &mut impl FnMut(&mut Self, usize) -> Ty,
    ) -> Ty {
        if !self.count_node(node_count) {
            return Ty::Unknown;
        }
        match self.resolve_head(ty).clone() {
            Ty::Variable(variable) => map_variable(self, variable),
            ty => ty.map_arguments(|inner| self.map_variables(inner, node_count, map_variable)),
        }
    }

    /// Binds each free variable of `ty` but shapes to `default`, and returns the resolved type.
    pub fn apply_default(&mut self, ty: &Ty, default: &Ty) -> Ty {
        self.map_variables(ty, &mut 0, &mut |unifier, variable| {
            if unifier.get_class(variable) == TypeClass::SHAPE {
                return Ty::Variable(variable);
            }
            unifier.variables[variable] = VariableState::Bound(default.clone());
            default.clone()
        })
    }

    /// A copy of `ty` with a fresh variable for each free one, so that each call of a `def` is
    /// typed independently. `instances` maps the variables that are already copied.
    pub fn instantiate_type(&mut self, ty: &Ty, instances: &mut FxHashMap<usize, Ty>) -> Ty {
        self.map_variables(ty, &mut 0, &mut |unifier, variable| {
            let create_instance = || unifier.create_variable(unifier.get_class(variable));
            instances.entry(variable).or_insert_with(create_instance).clone()
        })
    }

    /// `ty` with each inferred type variable replaced by its value.
    pub fn resolve_type(&mut self, ty: &Ty) -> Ty {
        let ty = self.map_variables(ty, &mut 0, &mut |_, variable| Ty::Variable(variable));
        self.remove_shapes(&ty)
    }

    fn remove_shapes(&self, ty: &Ty) -> Ty {
        self.resolve_shape(ty).map_arguments(|inner| self.remove_shapes(inner))
    }
}

/// Writes the inferred types into the expressions that it visits.
impl Visitor for Unifier {
    fn visit_expr(&mut self, expr: &mut Expr) {
        expr.ty = match (&expr.kind, self.resolve_type(&expr.ty)) {
            (ExprKind::Nil, Ty::Variable(_)) => Ty::Int,
            (_, ty) => ty,
        };
        walk_expr(self, expr);
    }
}
