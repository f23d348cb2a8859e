//! Adds auxiliary variables and actions to a model. The existing ids do not change.

use stabcheck_model::{
    Action, ActionSet, Domain, Expr, FairnessKind, Model, Move, TransitionFilter, VarId, Variable,
    VariableWrite, Visibility,
};
use stabcheck_topology::ProcessId;

/// Appends a variable with `size` codes, which transient faults do not corrupt.
pub fn add_auxiliary_variable(
    model: &mut Model,
    name: &str,
    owner: Option<ProcessId>,
    size: u32,
) -> VarId {
    model.variables.push(Variable {
        name: name.into(),
        indices: Vec::new(),
        owner,
        visibility: Visibility::Input,
        domain: Domain::Range { low: 0, size },
        span: model.init.clause.span,
        component: None,
    });
    VarId::new(model.variables.len() - 1)
}

/// The two kinds of step of a model with auxiliary actions.
pub struct AuxiliarySteps {
    /// The steps that take no auxiliary action.
    pub program_steps: TransitionFilter,
    /// The steps that take only auxiliary actions.
    pub auxiliary_steps: TransitionFilter,
}

/// Appends an [auxiliary action](create_auxiliary_action) of the last process.
pub fn add_auxiliary_action(
    model: &mut Model,
    name: &str,
    guard: Expr,
    assignments: impl IntoIterator<Item = (VarId, Expr)>,
) -> AuxiliarySteps {
    let program_actions: ActionSet = model.action_ids().collect();
    let action =
        create_auxiliary_action(model, name, model.graph.processes().last(), guard, assignments);
    model.actions.push(action);
    let auxiliary_action = model.action_ids().next_back().into_iter().collect();
    AuxiliarySteps {
        program_steps: TransitionFilter::all().with_forbidden(&auxiliary_action),
        auxiliary_steps: TransitionFilter::all().with_forbidden(&program_actions),
    }
}

/// Returns an optional action of `process`, which makes `assignments` where `guard` holds. Their
/// variables must be ascending.
pub fn create_auxiliary_action(
    model: &Model,
    name: &str,
    process: Option<ProcessId>,
    guard: Expr,
    assignments: impl IntoIterator<Item = (VarId, Expr)>,
) -> Action {
    let writes = assignments.into_iter().map(|(variable, value)| VariableWrite {
        variable,
        value,
        assignment_condition: Expr::from_bool(true),
    });
    Action {
        name: name.into(),
        indices: Vec::new(),
        process,
        fairness_kind: FairnessKind::Optional,
        guard,
        moves: vec![Move { condition: Expr::from_bool(true), writes: writes.collect() }],
        error_conditions: Vec::new(),
        span: model.init.clause.span,
    }
}
