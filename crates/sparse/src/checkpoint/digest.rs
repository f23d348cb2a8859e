//! The digests that identify a search. They are part of the checkpoint format.
//!
//! No Rust identifier and no name from the spec enters the digest of a search, so renaming is safe.
//! A change to any of these invalidates existing checkpoints:
//!
//! - the order of the variants of `Op`, `Daemon` and the fairness kind of an action;
//! - the order and the integer types of the fields of `Op` and `Instruction`, and of the tuple
//!   in [`compute_search_digest`];
//! - the expressions that grounding produces, and the order in which `ExprProgram` emits them;
//! - the strings of `SearchKind::get_file_prefix`.

use std::hash::{Hash, Hasher};

use stabcheck_model::{ExprProgram, Model};
use twox_hash::XxHash3_128;

use crate::query::SearchQuery;

/// Adapts the 128-bit XXH3 hash to [`Hasher`].
struct DigestHasher(XxHash3_128);

impl Hasher for DigestHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.write(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.finish_128() as u64
    }
}

/// Returns the 128-bit digest of `value`. It is not cryptographic.
pub fn compute_digest(value: impl Hash) -> u128 {
    let mut hasher = DigestHasher(XxHash3_128::new());
    value.hash(&mut hasher);
    hasher.0.finish_128()
}

/// Returns the digest of the transition relation of `model` and of `query`. Expressions are
/// hashed as compiled programs, because their own hash is too short.
pub fn compute_search_digest(model: &Model, query: SearchQuery) -> u128 {
    let expressions = model.actions.iter().flat_map(|action| action.iterate_expressions());
    let constraint = model.has_constraint().then(|| model.constraint.expr());
    let ExprProgram { inputs, instructions, outputs } = ExprProgram::new(
        expressions.chain([query.from, query.to, query.preferred]).chain(constraint),
    );
    let sizes: Vec<_> = model.variable_ids().map(|id| model.get_domain_size(id)).collect();
    let actions = model.actions.iter().map(|action| {
        let written = action
            .moves
            .iter()
            .map(|branch| branch.writes.iter().map(|write| write.variable).collect());
        (
            action.get_participant_number(),
            action.fairness_kind as u8,
            written.collect::<Vec<Vec<_>>>(),
        )
    });
    let graph = (model.graph.process_count(), model.graph.links().collect::<Vec<_>>());
    compute_digest((
        inputs,
        instructions,
        outputs,
        sizes,
        actions.collect::<Vec<_>>(),
        graph,
        model.daemon,
    ))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use stabcheck_model::{Daemon, FairnessKind, Op, VarId};

    use super::*;

    #[test]
    fn enum_variants_hash_as_the_indices_of_the_checkpoint_format() {
        use Op::*;
        assert_eq!(compute_digest(Constant(-7)), compute_digest((0_isize, -7_i64)));
        assert_eq!(
            compute_digest(Variable { id: VarId(3), size: 5 }),
            compute_digest((1_isize, 3_u32, 5_u32))
        );
        let operators = [Not, And, Or, Sum, Product, Div, Mod, Min, Max, Equal, Less, If];
        assert!(operators.map(compute_digest).into_iter().eq((2..14_isize).map(compute_digest)));
        assert_eq!(
            compute_digest(Lookup(Arc::new([4, 2]))),
            compute_digest((14_isize, 2_usize, 4_i64, 2_i64))
        );
        let daemons = [Daemon::Central, Daemon::Distributed, Daemon::Local, Daemon::Synchronous];
        assert_eq!(daemons.map(compute_digest), [0_isize, 1, 2, 3].map(compute_digest));
        assert_eq!(
            [FairnessKind::Optional, FairnessKind::Default, FairnessKind::Strong]
                .map(|kind| kind as u8),
            [0, 1, 2]
        );
    }
}
