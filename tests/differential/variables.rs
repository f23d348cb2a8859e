//! The kinds of variable that a random spec declares.

use itertools::Itertools;

use crate::data::{Data, DataType};
use crate::spec::SpecGenerator;

/// A spec has at most one variable of each kind, and always a count.
#[derive(Clone, Copy, PartialEq)]
pub enum VariableKind {
    Count,
    Flag,
    Colour,
    Pointer,
    LinkFlags,
    Array,
    Queue,
    Input,
    Global,
    Weights,
    Structured,
    Network,
}

impl VariableKind {
    pub const OPTIONAL: [Self; 11] = {
        use VariableKind::*;
        [
            Flag, Colour, Pointer, LinkFlags, Array, Queue, Input, Global, Weights, Structured,
            Network,
        ]
    };

    pub fn name(self) -> &'static str {
        [
            "x_", "on_", "hue_", "next_", "seen_", "cell_", "out_", "weight_", "turn_", "cost_",
            "data_", "net_",
        ][self as usize]
    }

    pub fn is_input(self) -> bool {
        matches!(self, Self::Input | Self::Weights)
    }
}

/// One variable of one process, one element of an array, or one global.
pub struct GroundVariable {
    /// The name in traces.
    pub key: String,
    pub kind: VariableKind,
    pub owner: Option<i64>,
}

impl SpecGenerator {
    pub fn is_global(&self, kind: VariableKind) -> bool {
        matches!(kind, VariableKind::Global | VariableKind::Network)
            || (kind == VariableKind::Structured && self.is_data_global)
    }

    pub fn format_declaration(&self, kind: VariableKind) -> String {
        use VariableKind::*;
        let (name, lossy) = (kind.name(), if self.is_lossy { "lossy " } else { "" });
        let declaration = match kind {
            Count if self.has_initial_values => {
                format!("public {name}: {}..K-1 = i mod K", self.min_value)
            }
            Count => format!("public {name}: {}..K-1", self.min_value),
            Flag => format!("public {name}: bool"),
            Colour => format!("public {name}: Colour"),
            Pointer => format!("public {name}: nbrs or nil"),
            LinkFlags => format!("public {name}[j in nbrs]: bool"),
            Array if self.has_initial_values => format!("public {name}[c in 0..1]: bool = c == 1"),
            Array => format!("public {name}[c in 0..1]: bool"),
            Queue => format!("channel {name}[j in nbrs]: {lossy}fifo({}) of 0..1", self.capacity),
            Input => format!("input {name}: 1..2"),
            Weights => format!("input {name}[j in nbrs]: {{1, 3}}"),
            Global => format!("global {name}: 0..2"),
            Structured if self.is_data_global => format!("global {name}: {}", self.data_type),
            Structured => format!("public {name}: {}", self.data_type),
            Network => format!("channel {name}: {}", self.network),
        };
        if self.is_global(kind) { declaration } else { format!("process i {{ {declaration} }}") }
    }

    pub fn list_variables(&self, kind: VariableKind) -> Vec<GroundVariable> {
        use VariableKind::*;
        let name = kind.name();
        if self.is_global(kind) {
            return vec![GroundVariable { key: name.into(), kind, owner: None }];
        }
        let variables = (1..=self.process_count()).flat_map(|owner| {
            let format_indices =
                |indices: &[i64]| indices.iter().map(|j| format!("[{j}]")).collect_vec();
            let suffixes = match kind {
                LinkFlags | Queue | Weights => format_indices(self.graph.get_neighbours(owner)),
                Array => format_indices(&[0, 1]),
                _ => vec![String::new()],
            };
            suffixes.into_iter().map(move |suffix| GroundVariable {
                key: format!("{owner}.{name}{suffix}"),
                kind,
                owner: Some(owner),
            })
        });
        variables.collect()
    }

    /// Lists the values of `variable`. Its type's first value comes first.
    pub fn list_values(&self, variable: &GroundVariable) -> Vec<Data> {
        use VariableKind::*;
        let data_type = match variable.kind {
            Count => DataType::Range(self.min_value, self.max_value),
            Flag | LinkFlags | Array => DataType::Bool,
            Colour | Global => DataType::Range(0, 2),
            Input => DataType::Range(1, 2),
            Queue => DataType::Sequence(self.capacity, DataType::Range(0, 1).into()),
            Structured => self.data_type.clone(),
            Weights => return vec![Data::Int(1), Data::Int(3)],
            Network => return self.network.list_contents(),
            Pointer => {
                let targets = self.graph.get_neighbours(variable.owner.unwrap());
                return [Data::Nil]
                    .into_iter()
                    .chain(targets.iter().copied().map(Data::Int))
                    .collect();
            }
        };
        data_type.list_values()
    }

    /// Returns the declared initial value of `variable`, or else its first value.
    pub fn get_default_value(&self, variable: &GroundVariable) -> Data {
        match (variable.kind, variable.owner.filter(|_| self.has_initial_values)) {
            (VariableKind::Count, Some(owner)) => Data::Int(owner % (self.max_value + 1)),
            (VariableKind::Array, Some(_)) => Data::Int(variable.key.ends_with("[1]").into()),
            _ => self.list_values(variable).swap_remove(0),
        }
    }

    /// An upper bound on the factor by which `kind` multiplies the number of states.
    pub fn count_valuations(&self, kind: VariableKind) -> f64 {
        let count_values = |variable: &GroundVariable| match kind {
            VariableKind::Structured => self.data_type.count_values(),
            VariableKind::Network => self.network.count_contents(),
            _ => self.list_values(variable).len() as f64,
        };
        self.list_variables(kind).iter().map(count_values).product()
    }
}
