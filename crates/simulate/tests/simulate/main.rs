//! Differential tests of the simulator on random models.

mod execution;
mod simulation;

use stabcheck_model::{Action, Model};
use stabcheck_testkit::{DAEMONS, ModelGenerator};

fn generate_model(random: &mut ModelGenerator, max_state_count: u64) -> Model {
    Model {
        daemon: random.pick_item(&DAEMONS),
        ..generate_conflict_free_model(random, max_state_count)
    }
}

fn generate_conflict_free_model(random: &mut ModelGenerator, max_state_count: u64) -> Model {
    let is_local = |model: &Model, action: &Action| {
        action.process.is_none()
            || action
                .collect_written_variables()
                .iter()
                .all(|&id| model[id].owner == action.process)
    };
    std::iter::repeat_with(|| random.generate_model(max_state_count))
        .find(|model| model.actions.iter().all(|action| is_local(model, action)))
        .unwrap()
}
