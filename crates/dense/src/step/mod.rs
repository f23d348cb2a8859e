//! The step relation of each daemon, evaluated one tile at a time.

mod central;
mod compiler;
mod edges;
mod joint;
mod relation;

use stabcheck_engine::EngineResult;

pub use central::CentralStep;
pub use compiler::{StepCompiler, StepRelation};
pub use joint::{CompiledProcesses, ForwardExpander, JointStep};
pub use relation::ActionRelation;

use crate::bits::{TileBuffer, TileSource, Worklist};
use crate::layout::TileAddress;

/// A step relation in one direction, evaluated by pulling.
///
/// A state's *neighbours* are its successors for a backward image, and its predecessors for a
/// forward image. The image of a set is the states with a neighbour in it, so each tile of the
/// result has exactly one writing thread.
pub trait PullStep: Sync {
    /// The scratch space of one thread.
    type Scratch;

    fn create_scratch(&self) -> Self::Scratch;

    /// Removes from `candidates`, which are states of the tile at `address`, those with a neighbour
    /// in `source`. It may ignore neighbours in the same tile. If a candidate remains, the caller
    /// must handle those with one of the next three methods.
    fn remove_with_remote_neighbour(
        &self,
        scratch: &mut Self::Scratch,
        address: TileAddress,
        source: &impl TileSource,
        candidates: &mut TileBuffer,
    ) -> EngineResult<()>;

    /// Removes from the candidates the states with a neighbour in the current tile.
    fn remove_with_local_neighbour(
        &self,
        _: &mut Self::Scratch,
        _current_tile: &TileBuffer,
        _candidates: &mut TileBuffer,
    ) {
    }

    /// Removes from `current_tile` the `removal_candidates` with no neighbour in it, until a
    /// fixpoint.
    fn trim_locally(
        &self,
        _: &mut Self::Scratch,
        current_tile: &mut TileBuffer,
        removal_candidates: &TileBuffer,
    ) {
        current_tile.difference_with(removal_candidates);
    }

    /// Adds to the current tile the unvisited states with a neighbour in it, until a fixpoint.
    fn expand_locally(
        &self,
        _: &mut Self::Scratch,
        _current_tile: &mut TileBuffer,
        _unvisited: &TileBuffer,
    ) {
    }

    /// Adds to `worklist` each tile that satisfies `is_relevant` and has a state with a neighbour
    /// in `changed`, which belongs to another tile at `address`.
    fn enqueue_dependents(
        &self,
        address: TileAddress,
        changed: &TileBuffer,
        is_relevant: impl Fn(usize) -> bool,
        worklist: &Worklist,
    );

    /// Whether [`Self::enqueue_dependents`] is implemented. If not, a change may affect any tile.
    const TRACKS_DEPENDENTS: bool;
}
