//! Closure, convergence and reachability properties.

mod closure;
mod convergence;
mod reachability;
mod stages;

pub use closure::check_closure;
pub use convergence::{
    ConvergenceClaim, ConvergenceKind, compute_pre_target_states, find_divergence,
};
pub use reachability::check_reachability;
