//! Compiles actions on first use, and selects the step relation for the daemon.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use stabcheck_engine::{Direction, EngineResult};
use stabcheck_model::{ActionId, Model, TransitionFilter};

use super::{ActionRelation, CentralStep, CompiledProcesses, JointStep};
use crate::compile::MaskCompiler;
use crate::executor::Executor;

/// The steps that a filter admits, in one direction.
pub enum StepRelation<'a> {
    Central(CentralStep<'a>),
    /// Always pulls from successors, regardless of the direction.
    Joint(JointStep<'a>),
}

pub struct StepCompiler {
    model: Arc<Model>,
    executor: Arc<Executor>,
    relations: Vec<OnceCell<ActionRelation>>,
    processes: OnceCell<CompiledProcesses>,
}

impl StepCompiler {
    pub fn new(model: Arc<Model>, executor: Arc<Executor>) -> Self {
        let relations = model.action_ids().map(|_| OnceCell::new()).collect();
        Self { model, executor, relations, processes: OnceCell::new() }
    }

    pub fn get_step_relation(
        &self,
        compiler: &RefCell<MaskCompiler>,
        direction: Direction,
        filter: &TransitionFilter,
    ) -> EngineResult<StepRelation<'_>> {
        let (model, compiler) = (&*self.model, &mut *compiler.borrow_mut());
        if !model.get_scheduling_rules().is_interleaving() {
            let processes =
                get_or_try_init(&self.processes, || CompiledProcesses::new(compiler, model))?;
            return JointStep::new(&self.executor, model, processes, filter)
                .map(StepRelation::Joint);
        }
        let get_relation = |id: ActionId| {
            let action = &model[id];
            let compile = || ActionRelation::new(compiler, &action.guard, &action.moves);
            get_or_try_init(&self.relations[id.index()], compile)
        };
        let is_useful =
            |&id: &ActionId| filter.admits_single_action(id) && !model[id].moves.is_empty();
        let relations = model.action_ids().filter(is_useful).map(get_relation);
        Ok(StepRelation::Central(CentralStep::new(
            direction,
            relations.collect::<EngineResult<Vec<_>>>()?,
        )))
    }
}

fn get_or_try_init<T>(
    cell: &OnceCell<T>,
    initialize: impl FnOnce() -> EngineResult<T>,
) -> EngineResult<&T> {
    match cell.get() {
        Some(cached) => Ok(cached),
        None => initialize().map(|value| cell.get_or_init(|| value)),
    }
}
