//! Data structures for explicit-state model checking: packed states, predicate tables, exact state
//! sets, and a state graph that implements [`Space`](stabcheck_engine::Space).
//!
//! Invariant: this crate generates no successors. An engine supplies the states and transitions.

mod budgeted_vec;
mod bytecode;
mod graph;
mod labels;
pub mod packed;
pub mod parallel;
pub mod simd;
pub mod table;
mod visited;

pub use budgeted_vec::BudgetedVec;
pub use graph::{
    CsrBuilder, CsrEdges, CsrView, CycleCandidates, Edge, EdgeFormat, GraphBuilder, GraphSpace,
    HostGroupView, NodeUniverse,
};
pub use labels::LabelTable;
pub use packed::PackedLayout;
pub use visited::{StateIndex, Tiling, VisitedSet};
