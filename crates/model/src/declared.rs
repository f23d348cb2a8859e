//! The variables of a model as its spec declares them. Every reader and writer of states uses this
//! view, and only the engines use the scalars.

use std::ops::Range;
use std::sync::Arc;

use stabcheck_topology::ProcessId;

use crate::variable::format_indexed_name;
use crate::{Domain, Model, State, Value, ValueType, VarId, Variable, Visibility};

/// A variable of one process or a global, at one value of its declared indices. It is stored in one
/// or more consecutive scalars of [`Model::variables`].
#[derive(Clone, Copy, Debug)]
pub struct DeclaredVariable<'m> {
    first_id: VarId,
    scalars: &'m [Variable],
}

impl Model {
    /// Iterates over the declared variables, in the order of their scalars.
    pub fn iter_declared_variables(&self) -> impl Iterator<Item = DeclaredVariable<'_>> + Clone {
        let is_first = |&id: &VarId| self[id].component.as_ref().is_none_or(|part| part.index == 0);
        self.variable_ids().filter(is_first).map(|id| self.get_declared_variable(id))
    }

    /// Returns the declared variable that `scalar` is, or is a component of.
    pub fn get_declared_variable(&self, scalar: VarId) -> DeclaredVariable<'_> {
        let (offset, count) = match &self[scalar].component {
            Some(component) => (component.index, component.declared_type.count_scalars()),
            None => (0, 1),
        };
        let first = scalar.index() - offset;
        DeclaredVariable { first_id: VarId::new(first), scalars: &self.variables[first..][..count] }
    }
}

impl<'m> DeclaredVariable<'m> {
    /// The id of the first scalar, which identifies the declared variable.
    pub fn first_id(self) -> VarId {
        self.first_id
    }

    /// The first scalar. Its `name`, `indices`, `owner`, `visibility` and `span` are those of the
    /// declared variable.
    pub fn first_scalar(self) -> &'m Variable {
        &self.scalars[0]
    }

    /// The owning process, or `None` for a global.
    pub fn owner(self) -> Option<ProcessId> {
        self.first_scalar().owner
    }

    /// Which processes may read and write the variable.
    pub fn visibility(self) -> Visibility {
        self.first_scalar().visibility
    }

    /// Whether the variable is a `fifo`, a `bag` or a `set of` messages.
    pub fn is_channel(self) -> bool {
        match &self.first_scalar().component {
            Some(component) => component.is_channel,
            None => matches!(self.first_scalar().domain, Domain::Channel(_)),
        }
    }

    /// Iterates over the ids of the scalars in ascending order.
    pub fn scalar_ids(self) -> impl ExactSizeIterator<Item = VarId> + Clone + use<> {
        self.get_index_range().map(VarId::new)
    }

    fn get_index_range(self) -> Range<usize> {
        self.first_id.index()..self.first_id.index() + self.scalars.len()
    }

    /// Returns the type. That of a scalar variable is allocated on each call.
    pub fn get_type(self) -> Arc<ValueType> {
        match &self.first_scalar().component {
            Some(component) => component.declared_type.clone(),
            None => Arc::new(ValueType::Scalar(self.first_scalar().domain.clone())),
        }
    }

    /// Returns the name without the owner, such as `log` or `out[2]`.
    pub fn format_local_name(self) -> String {
        format_indexed_name(&self.first_scalar().name, &self.first_scalar().indices)
    }

    /// Returns the codes of the scalars in `state`. Equal values have equal codes.
    pub fn get_codes(self, state: &State) -> &[u32] {
        &state.0[self.get_index_range()]
    }

    /// Sets the scalars in `state` to `codes`, which has one code for each.
    pub fn set_codes(self, state: &mut State, codes: &[u32]) {
        state.0[self.get_index_range()].copy_from_slice(codes);
    }

    /// Returns the value in `state`.
    pub fn read_value(self, state: &State) -> Value {
        match &self.first_scalar().component {
            Some(component) => component.declared_type.decode_value(self.get_codes(state)),
            None => self.first_scalar().domain.decode_value(state[self.first_id]),
        }
    }

    /// See [`ValueType::encode_value`].
    pub fn encode_value(self, value: &Value) -> Option<Vec<u32>> {
        self.get_type().encode_value(value)
    }

    /// Returns the codes of the value that `text` denotes, in the syntax of [`Value`]'s `Display`.
    /// Returns `None` if `text` is malformed, or if its value is not of the type.
    pub fn parse_value(self, text: &str) -> Option<Vec<u32>> {
        self.encode_value(&Value::parse_literal(text)?)
    }

    /// Draws a value uniformly at random, and calls `assign` with each scalar and its code. For a
    /// scalar variable, the only draw is `rng.u32(..size)`.
    pub fn sample_value(self, rng: &mut fastrand::Rng, mut assign: impl FnMut(VarId, u32)) {
        match &self.first_scalar().component {
            Some(component) => {
                std::iter::zip(self.scalar_ids(), component.declared_type.sample_codes(rng))
                    .for_each(|(id, code)| assign(id, code))
            }
            None => assign(self.first_id, rng.u32(..self.first_scalar().domain.size())),
        }
    }
}

/// Writes the qualified name, such as `1.log` or `1.out[2]`.
impl std::fmt::Display for DeclaredVariable<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(owner) = self.owner() {
            write!(f, "{owner}.")?;
        }
        f.write_str(&self.format_local_name())
    }
}
