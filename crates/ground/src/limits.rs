//! Size limits of a ground model. They are far above practical use, and make grounding reject an
//! accidentally huge spec instead of hanging.

/// The maximum domain size of a scalar.
pub const MAX_DOMAIN_SIZE: u32 = 1 << 31;
/// The maximum capacity of a channel or a sequence.
pub const MAX_CHANNEL_CAPACITY: i64 = 1 << 10;
/// The maximum number of possible members of a stored set, and of a set of structured values.
pub const MAX_SET_CANDIDATES: usize = 1 << 16;
/// The maximum number of scalars of one structured value.
pub const MAX_VARIABLE_SCALARS: usize = 1 << 20;
/// The maximum number of variables, and of action instances.
pub const MAX_INSTANCES: usize = 1 << 22;
/// The maximum number of moves of one action instance.
pub const MAX_MOVES: usize = 1 << 16;
/// The maximum depth of an expression, after unrolling loops and substituting earlier assignments.
pub const MAX_EXPR_DEPTH: u32 = 1000;
/// The maximum number of variables that the predicate of `faults` relates to one another.
pub const MAX_FAULT_VARIABLES: usize = 1000;
/// The maximum number of combinations of constant values in a sweep.
pub const MAX_SWEEP_COMBINATIONS: usize = 1 << 20;

/// Returns the maximum number of evaluation steps for grounding a program or a property.
/// `graph_size` is the number of processes plus the number of directed links.
pub fn compute_max_steps(graph_size: usize) -> usize {
    (10_000_000 + 300 * graph_size).min(100_000_000)
}
