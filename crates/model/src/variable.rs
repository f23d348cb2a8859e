//! Variables and states.
//!
//! A state stores the *code* of each variable, an integer in `0..size`. Its [`Domain`] maps codes
//! to values.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_source::Span;
use stabcheck_topology::ProcessId;

use crate::{Domain, Value, ValueType};

/// The index of a variable in [`Model::variables`](crate::Model::variables).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VarId(pub u32);

impl VarId {
    /// Returns the id of the variable at `index`.
    pub fn new(index: usize) -> Self {
        Self(u32::try_from(index).expect("ground models are limited in size"))
    }

    /// The index in the model's variables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One scalar of the state: a [`DeclaredVariable`](crate::DeclaredVariable) of a scalar type, or
/// one component of a declared variable of a structured type.
#[derive(Clone, Debug)]
pub struct Variable {
    /// The declared name, such as `a`.
    pub name: Arc<str>,
    /// The values of the declared indices, if there are any.
    pub indices: Vec<Value>,
    /// The owning process, or `None` for a global.
    pub owner: Option<ProcessId>,
    /// Which processes may read and write the variable.
    pub visibility: Visibility,
    /// The values that the variable can have.
    pub domain: Domain,
    /// The span of the declared name.
    pub span: Span,
    /// `Some` if the declared variable has a structured type.
    pub component: Option<Component>,
}

/// The position of a scalar within a declared variable of a structured type.
#[derive(Clone, Debug)]
pub struct Component {
    /// The type of the declared variable.
    pub declared_type: Arc<ValueType>,
    /// The index among the scalars of the declared variable, which have consecutive ids.
    pub index: usize,
    /// The selectors after the name of the declared variable, such as `[2].term`.
    pub path: Box<str>,
    /// Whether the declared variable is a `fifo`, a `bag` or a `set of` messages.
    pub is_channel: bool,
}

impl Variable {
    /// Returns the name without the owner, such as `a[2]` or `log[2].term`.
    pub fn format_local_name(&self) -> String {
        let path = self.component.as_ref().map_or("", |component| &component.path);
        format_indexed_name(&self.name, &self.indices) + path
    }
}

/// Writes the qualified name, such as `1.a[2]`.
impl std::fmt::Display for Variable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(owner) = self.owner {
            write!(f, "{owner}.")?;
        }
        f.write_str(&self.format_local_name())
    }
}

pub(crate) fn format_indexed_name(name: &str, indices: &[Value]) -> String {
    if indices.is_empty() {
        name.to_owned()
    } else {
        format!("{name}[{}]", indices.iter().join(", "))
    }
}

/// Which processes may read and write a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    /// Readable by the owner and its neighbours.
    Public,
    /// Readable only by the owner.
    Private,
    /// Public, and never changed by an action or a transient fault.
    Input,
}

/// The code of each variable. States are ordered lexicographically, with the first variable most
/// significant.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct State(pub Box<[u32]>);

impl std::ops::Index<VarId> for State {
    type Output = u32;

    fn index(&self, variable: VarId) -> &u32 {
        &self.0[variable.index()]
    }
}

impl std::ops::IndexMut<VarId> for State {
    fn index_mut(&mut self, variable: VarId) -> &mut u32 {
        &mut self.0[variable.index()]
    }
}

impl FromIterator<u32> for State {
    fn from_iter<I: IntoIterator<Item = u32>>(codes: I) -> Self {
        Self(codes.into_iter().collect())
    }
}
