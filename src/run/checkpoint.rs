//! Opens the checkpoint directory of a run, and creates the engine that saves to it.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_engine::SimdLevel;
use stabcheck_portfolio::EngineChoice;
use stabcheck_source::Diagnostic;
use stabcheck_sparse::{CheckpointDirectory, CheckpointError, SparseEngine};

use crate::plan::Plan;
use crate::{Error, Resources, Result};

/// Opens the checkpoint directory of `resources`, if there is one.
pub fn open_store(resources: &Resources) -> Result<Option<Arc<CheckpointDirectory>>> {
    let Some(directory) = &resources.checkpoint else { return Ok(None) };
    resources.require_sparse("--checkpoint")?;
    Ok(Some(
        CheckpointDirectory::open(directory, resources.checkpoint_every)
            .map_err(convert_error)?
            .into(),
    ))
}

/// Refuses a directory that holds the searches of other specs than those of `plans`.
pub fn claim_store<'a>(
    checkpoints: &CheckpointDirectory,
    plans: impl Iterator<Item = &'a Plan> + Clone,
) -> Result<()> {
    let specs = plans.map(|plan| &plan.spec);
    // The mutants of one spec share its plan.
    let specs = specs.dedup_by(|first, second| std::ptr::eq(*first, *second));
    let name = specs.clone().map(|spec| spec.path.display().to_string()).dedup().join(", ");
    let texts =
        specs.flat_map(|spec| spec.sources.file_ids().map(|file| spec.sources.get_text(file)));
    checkpoints.bind_to_spec(&name, &texts.collect_vec()).map_err(convert_error)
}

/// The sparse engine, saving in `checkpoints`.
pub fn create_engine_choice(checkpoints: &Arc<CheckpointDirectory>) -> EngineChoice {
    let checkpoints = checkpoints.clone();
    EngineChoice::Other(
        "sparse",
        Arc::new(move |model, budget| {
            let engine = SparseEngine::new(model, budget, SimdLevel::from_environment()?);
            Ok(Box::new(engine.with_checkpoints(checkpoints.clone())))
        }),
    )
}

fn convert_error(error: CheckpointError) -> Error {
    Diagnostic::error(error.to_string())
        .with_help("name another directory, or empty this one to start again")
        .into()
}
