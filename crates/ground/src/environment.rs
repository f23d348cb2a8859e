//! The entities that an expression can refer to: the graph, constants, variables and actions.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use stabcheck_budget::Budget;
use stabcheck_lang::tree::{self, Spec, VariableId};
use stabcheck_model::{Component, Expr, Value, Variable};
use stabcheck_topology::{Graph, ProcessId};

use crate::value::{PartialValue, Sort, Type, VariableType};

/// The ground declarations of a spec. The fields are filled in declaration order, and each stage
/// reads only the fields before it.
pub struct Environment<'s> {
    pub spec: &'s Spec,
    pub graph: Arc<Graph>,
    pub budget: Budget,
    /// The neighbours of each process.
    pub neighbours: Vec<Arc<[i64]>>,
    /// The sort of each enumeration.
    pub enums: Vec<Sort>,
    /// Computed at first use.
    pub diameter: OnceLock<i64>,
    pub constants: Vec<PartialValue>,
    /// For each block, whether it applies to each process.
    pub roles: Vec<Vec<bool>>,
    /// The range of `slots` that each declared variable occupies, by owner and id.
    pub arrays: FxHashMap<(Option<ProcessId>, VariableId), Range<usize>>,
    /// The variables of the model, indexed like [`VarId`](stabcheck_model::VarId).
    pub slots: Vec<VariableSlot<'s>>,
    /// Whether some slot is a component of a structured variable.
    pub has_structured_variables: bool,
    /// The actions of the model, indexed like [`ActionId`](stabcheck_model::ActionId).
    pub instances: Vec<ActionInstance<'s>>,
    /// The slots that the `constraint` lines read.
    pub constrained_slots: FxHashSet<usize>,
}

/// The index values of one array element or action instance.
#[derive(Clone, Default)]
pub struct IndexTuple(pub Vec<(i64, Sort)>);

impl IndexTuple {
    pub fn iter_values(&self) -> impl Iterator<Item = i64> {
        self.0.iter().map(|index| index.0)
    }

    pub fn iter_constants(&self) -> impl Iterator<Item = PartialValue> {
        self.0.iter().map(|(value, sort)| PartialValue::from_constant(*value, sort))
    }

    pub fn to_values(&self) -> Vec<Value> {
        self.0.iter().map(|(value, sort)| sort.to_value(*value)).collect()
    }
}

/// One scalar of the model: a declared variable at one value of its indices, or a component of one.
pub struct VariableSlot<'s> {
    pub name: &'s tree::Name,
    pub access: tree::Access,
    pub owner: Option<ProcessId>,
    pub key: IndexTuple,
    pub ty: Arc<VariableType>,
    /// The variable's value, as a function of its code in the current state.
    pub value: Expr,
    pub declared_domain: &'s tree::Domain,
    /// The type of the whole declared variable.
    pub declared_type: Arc<Type>,
    pub component: Option<Component>,
    /// The `value` of each slot of the declared variable, if this is its first and it is no
    /// [`Shape::Scalar`](crate::value::Shape::Scalar).
    pub codes: Option<Arc<[Expr]>>,
    /// The code in the declared initial value, if there is one.
    pub initial_code: Option<u32>,
}

impl VariableSlot<'_> {
    /// Whether this is the first slot of its declared variable.
    pub fn is_first(&self) -> bool {
        self.component.as_ref().is_none_or(|component| component.index == 0)
    }

    pub fn to_model_variable(&self) -> Variable {
        Variable { component: self.component.clone(), ..self.to_declared_variable() }
    }

    /// Returns a variable that is displayed as the whole declared variable.
    pub fn to_declared_variable(&self) -> Variable {
        use stabcheck_model::Visibility;
        Variable {
            name: self.name.text.as_str().into(),
            indices: self.key.to_values(),
            owner: self.owner,
            visibility: match self.access {
                tree::Access::Private => Visibility::Private,
                tree::Access::Input => Visibility::Input,
                _ => Visibility::Public,
            },
            domain: self.ty.domain.clone(),
            span: self.name.span,
            component: None,
        }
    }
}

/// An action declaration at one process or at none, with one value for each parameter.
pub struct ActionInstance<'s> {
    pub action: &'s tree::Action,
    pub process: Option<ProcessId>,
    pub key: IndexTuple,
}

impl<'s> Environment<'s> {
    pub fn new(spec: &'s Spec, graph: Arc<Graph>, budget: &Budget) -> Self {
        let list_neighbour_ids = |u| graph.neighbours(u).iter().map(|v| v.0.into()).collect();
        let names = |enumeration: &tree::Enum| {
            enumeration.values.iter().map(|name| name.text.as_str().into()).collect()
        };
        Self {
            spec,
            neighbours: graph.processes().map(list_neighbour_ids).collect(),
            enums: spec.enums.iter().map(|enumeration| Sort::Named(names(enumeration))).collect(),
            graph,
            budget: budget.clone(),
            diameter: OnceLock::new(),
            constants: Vec::new(),
            roles: Vec::new(),
            arrays: FxHashMap::default(),
            slots: Vec::new(),
            has_structured_variables: false,
            instances: Vec::new(),
            constrained_slots: FxHashSet::default(),
        }
    }

    pub fn process_count(&self) -> i64 {
        self.graph.process_count() as i64
    }

    /// Returns the number of processes plus the number of directed links.
    pub fn compute_graph_size(&self) -> usize {
        self.neighbours.iter().map(|neighbours| 1 + neighbours.len()).sum()
    }

    /// Iterates over the `process` blocks that apply to `process`.
    pub fn get_blocks(&self, process: ProcessId) -> impl Iterator<Item = &'s tree::Block> {
        let blocks = self.spec.blocks.iter().zip_eq(&self.roles);
        blocks.filter(move |(_, role)| role[process.index()]).map(|(block, _)| block)
    }

    /// Returns the text that follows the error of a value or a message that does not fit in `slot`.
    pub fn get_overflow_advice(&self, slot: usize) -> &'static str {
        if self.constrained_slots.contains(&slot) {
            "; the constraint is evaluated after the step, so the type needs room for the step that is cut"
        } else {
            ""
        }
    }

    /// Returns the range of `instances` that belongs to `process`, or to no process.
    pub fn get_instance_range(&self, process: Option<ProcessId>) -> Range<usize> {
        self.instances.partition_point(|instance| instance.process < process)
            ..self.instances.partition_point(|instance| instance.process <= process)
    }

    pub fn get_variable_name(&self, id: VariableId) -> &'s str {
        match id {
            VariableId::Global(global) => &self.spec.globals[global.0].name.text,
            VariableId::Member(member) => &self.spec.member_names[member.0],
        }
    }
}
