//! The concrete model, with its steps split into classes by their effect on the abstract state.
//!
//! A [`TransitionFilter`] selects steps by their actions. The part of a step that is in a class
//! therefore becomes a separate action, in addition to the action for the whole step. The reachable
//! states do not change.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_certify::Trace;
use stabcheck_engine::{EngineResult, FairnessConstraint, Space};
use stabcheck_model::{
    Action, ActionId, ActionSet, Daemon, Expr, FairnessKind, FairnessObligation, Model, Move, Step,
    TransitionFilter, VariableWrite,
};
use stabcheck_results::SpecError;

use super::mapping::RefinementMapping;
use super::symbolic_step::SymbolicEffect;
use crate::temporal::GlobalFairness;
use crate::trace::StatePath;

/// Defines a class of steps: maps a step's effect on the abstract state to the states in which the
/// step is in the class.
pub type StepClassifier<'a> = Box<dyn Fn(&SymbolicEffect) -> Expr + 'a>;

/// The correspondence between the split model and the concrete model.
pub struct SplitModel {
    /// For each class, the filter that admits its steps.
    pub class_filters: Vec<TransitionFilter>,
    /// For each action of the split model, the concrete step that it is a part of.
    steps: Vec<Step>,
    obligations: Vec<FairnessObligation>,
}

impl SplitModel {
    /// Returns the split model, whose daemon is central, and its correspondence to the concrete
    /// model.
    pub fn new(mapping: &RefinementMapping, classifiers: &[StepClassifier]) -> (Model, Self) {
        let concrete_model = &*mapping.model;
        let (mut actions, mut steps) = (Vec::new(), Vec::new());
        let mut forbidden = vec![Vec::new(); classifiers.len()];
        for (symbolic_step, effect) in &mapping.concrete_steps {
            let conditions = classifiers.iter().map(|classify| classify(effect)).collect_vec();
            let parts = std::iter::once(Expr::from_bool(true)).chain(conditions.iter().cloned());
            for part in parts.filter(|part| !part.is_false()).unique() {
                for class_index in conditions.iter().positions(|condition| *condition != part) {
                    forbidden[class_index].push(ActionId::new(actions.len()));
                }
                let write = |(&variable, value): (_, &Expr)| VariableWrite {
                    variable,
                    value: value.clone(),
                    assignment_condition: Expr::from_bool(true),
                };
                let writes = symbolic_step.effect.0.iter().map(write).collect();
                let first = &concrete_model[symbolic_step.step.0[0].action];
                actions.push(Action {
                    name: first.name.clone(),
                    indices: first.indices.clone(),
                    process: first.process,
                    fairness_kind: FairnessKind::Optional,
                    guard: symbolic_step.condition.and(&part),
                    moves: vec![Move { condition: Expr::from_bool(true), writes }],
                    error_conditions: Vec::new(),
                    span: first.span,
                });
                steps.push(symbolic_step.step.clone());
            }
        }
        let list_parts = |concrete_actions: &ActionSet| {
            steps
                .iter()
                .positions(|step| step.takes_any(concrete_actions))
                .map(ActionId::new)
                .collect()
        };
        let obligations = concrete_model.build_fairness_obligations().into_iter();
        let obligations = obligations.map(|obligation| FairnessObligation {
            actions: list_parts(&obligation.actions),
            ..obligation
        });
        let obligations = obligations.collect();
        let class_filters = forbidden
            .into_iter()
            .map(|ids| TransitionFilter::all().with_forbidden(&ids.into_iter().collect()));
        let model = Model { actions, daemon: Daemon::Central, ..concrete_model.clone() };
        (model, Self { class_filters: class_filters.collect(), steps, obligations })
    }

    /// Returns the fairness constraints of the concrete model, over the actions of the split model.
    pub fn build_constraints(&self, space: &dyn Space) -> EngineResult<Vec<FairnessConstraint>> {
        FairnessConstraint::from_obligations(space, &self.obligations)
    }

    /// Translates `fairness`, that of the concrete model, to the split model `model`. Returns the
    /// requirement on the cycles of each class of `classifiers`.
    pub fn split_global_fairness(
        &self,
        fairness: &GlobalFairness,
        mapping: &RefinementMapping,
        model: &Model,
        classifiers: &[StepClassifier],
    ) -> Vec<GlobalFairness> {
        let (model, required_steps) = (Arc::new(model.clone()), &fairness.required_steps);
        let optional_parts = self.steps.iter().positions(|step| !required_steps.admits_step(step));
        let optional_parts = optional_parts.map(ActionId::new).collect();
        let split_class = |(classify, filter): (&StepClassifier, &TransitionFilter)| {
            let steps = mapping
                .concrete_steps
                .iter()
                .filter(|(step, _)| required_steps.admits_step(&step.step));
            let leaves_class =
                steps.map(|(step, effect)| step.condition.and(&classify(effect).not()));
            GlobalFairness {
                model: model.clone(),
                required_steps: filter.with_forbidden(&optional_parts),
                excluded_states: Expr::any(leaves_class).or(&fairness.excluded_states),
                ..fairness.clone()
            }
        };
        classifiers.iter().zip(&self.class_filters).map(split_class).collect()
    }

    /// Converts `path`, a path of the split model `model`, to a trace of the concrete model.
    pub fn to_concrete_trace(&self, model: &Model, path: &StatePath) -> Result<Trace, SpecError> {
        let trace = path.to_trace(model)?;
        let steps = trace.steps.iter().map(|step| self.steps[step.0[0].action.index()].clone());
        Ok(Trace { steps: steps.collect(), ..trace })
    }
}
