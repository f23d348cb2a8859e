//! The Kripke structure that terms are evaluated on.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use stabcheck_engine::{EngineResult, FairnessConstraint, ReachableStates, Space, StateSet};
use stabcheck_model::{Model, State};

use super::global::GlobalFairness;
use super::terms::FactId;

/// The computations from a set of start states, labelled with the values of knowledge facts.
pub struct KripkeStructure {
    pub space: Rc<dyn Space>,
    pub start: StateSet,
    /// The states that are reachable from `start`.
    pub states: StateSet,
    pub stutter: StutterEncoding,
    /// The fairness constraints of the model.
    pub constraints: Rc<[FairnessConstraint]>,
    /// The further requirement on cycles, if the model's fairness is global.
    pub global_fairness: Option<GlobalFairness>,
    /// The states in which each fact holds.
    pub fact_states: FxHashMap<FactId, StateSet>,
}

/// How a terminated computation is extended to an infinite one by stutter steps.
#[derive(Clone)]
pub enum StutterEncoding {
    /// The space has no stutter steps, so the automaton adds them. The set holds the deadlocks.
    Implicit(StateSet),
    /// The space has stutter steps: they are the transitions into this set.
    Explicit(StateSet),
}

impl KripkeStructure {
    /// Creates the structure of `model` over `covered`, with no facts and no global fairness.
    pub fn new(model: &Model, covered: ReachableStates) -> EngineResult<Self> {
        let ReachableStates { space, start, states } = covered;
        let stutter = StutterEncoding::Implicit(space.intersection(
            &states,
            &space.evaluate_predicate(&model.build_deadlock_predicate())?,
        )?);
        let constraints =
            FairnessConstraint::from_obligations(&*space, &model.build_fairness_obligations())?
                .into();
        let global_fairness = None;
        Ok(Self {
            space,
            start,
            states,
            stutter,
            constraints,
            global_fairness,
            fact_states: FxHashMap::default(),
        })
    }

    /// Returns a copy whose facts are `fact_states`.
    pub fn with_facts(&self, fact_states: FxHashMap<FactId, StateSet>) -> Self {
        let (space, constraints) = (self.space.clone(), self.constraints.clone());
        let (start, states) = (self.start.clone(), self.states.clone());
        let (stutter, global_fairness) = (self.stutter.clone(), self.global_fairness.clone());
        Self { space, start, states, stutter, constraints, global_fairness, fact_states }
    }

    /// Whether `state` is in `set`.
    pub fn contains_state(&self, set: &StateSet, state: &State) -> EngineResult<bool> {
        Ok(!self.space.is_empty(&self.space.intersection(&self.space.make_singleton(state)?, set)?))
    }
}
