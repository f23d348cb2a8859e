//! Limits on the work of a proof.

use std::time::Duration;

/// The maximum number of expressions and statements in a spec, with every `def` inlined.
pub const MAX_INLINED_NODES: usize = 200_000;
/// The maximum number of substitutions for the unknowns of one guard, move or predicate.
pub const MAX_SUBSTITUTIONS: usize = 100_000;
/// The timeout of the cross-check on graphs of four processes. Smaller graphs have no timeout.
pub const OPTIONAL_CROSS_CHECK_TIMEOUT: Duration = Duration::from_millis(30);
/// The timeout of the counterexample search after a failed proof.
pub const SEARCH_TIMEOUT: Duration = Duration::from_secs(10);
