//! Worst-case rounds, without a product of the graph and the sets of pending processes.
//!
//! Of two computations that reach a state, the one in the later round has at least as many rounds
//! in the end, and so has the one with a subset of the other's pending processes. Each node therefore
//! keeps only its latest round, and the minimal pending sets of that round.

use std::ops::{BitAnd, BitOrAssign, Shl};

use itertools::Itertools;
use smallvec::SmallVec;
use stabcheck_engine::{BigUint, EngineResult, FairnessConstraint, Space, StateSet};
use stabcheck_explicit::GraphSpace;
use stabcheck_model::{FairnessObligation, TransitionFilter};

use super::{NodeOrder, POLL_INTERVAL};

/// Returns the maximum number of rounds that begin in `within`, or `None` if that is unbounded.
/// Each of `participants` has the required actions of one process, which are weakly fair.
pub fn count_max_rounds(
    graph: &GraphSpace,
    participants: &[FairnessObligation],
    within: &StateSet,
) -> EngineResult<Option<u64>> {
    let order = NodeOrder::new(graph, within)?;
    if order.has_cycle {
        // A cycle completes a round if and only if it is weakly fair to each process.
        let constraints = FairnessConstraint::from_obligations(graph, participants)?;
        if !graph.is_empty(&graph.compute_fair_hull(
            &TransitionFilter::all(),
            within,
            &constraints,
        )?) {
            return Ok(None);
        }
    }
    match participants.len() <= u64::BITS as usize {
        true => propagate_progress::<u64>(graph, participants, &order),
        false => propagate_progress::<BigUint>(graph, participants, &order),
    }
    .map(Some)
}

/// The best progress of the computations that reach one node.
#[derive(Clone, Default)]
struct RoundProgress<M> {
    /// The round of the next step, counted from 1. It is 0 outside the searched nodes.
    round: u32,
    has_changed: bool,
    enabled: M,
    /// The minimal sets of pending participants. If there is none, all enabled ones are pending.
    pending_sets: SmallVec<M, 2>,
}

impl<M: Clone + Default + Eq> RoundProgress<M>
where
    for<'a> &'a M: BitAnd<Output = M>,
{
    /// Records an arrival in `round` with the participants `pending`, of which some may be disabled.
    #[inline]
    fn record_arrival(&mut self, round: u32, pending: &M) {
        let pending = pending & &self.enabled;
        let is_complete = pending == M::default();
        let round = round + u32::from(is_complete);
        if round < self.round {
            return;
        } else if round > self.round {
            self.pending_sets.clear();
            (self.round, self.has_changed) = (round, true);
        }
        let is_subset = |a: &M, b: &M| a & b == *a;
        if !is_complete
            && pending != self.enabled
            && !self.pending_sets.iter().any(|set| is_subset(set, &pending))
        {
            self.pending_sets.retain(|set| !is_subset(&pending, set));
            self.pending_sets.push(pending);
            self.has_changed = true;
        }
    }
}

/// Returns the latest round at any node of `order`, which must be bounded. `M` is a set of
/// participants, as a bit mask.
fn propagate_progress<M>(
    graph: &GraphSpace,
    participants: &[FairnessObligation],
    order: &NodeOrder,
) -> EngineResult<u64>
where
    M: Clone + Default + Eq + From<u8> + Shl<usize, Output = M> + for<'a> BitOrAssign<&'a M>,
    for<'a> &'a M: BitAnd<Output = M>,
{
    let (budget, labels) = (graph.budget(), graph.labels());
    let _memory = budget.reserve((graph.node_count() * size_of::<RoundProgress<M>>()) as u64)?;
    let mut progress = vec![RoundProgress::<M>::default(); graph.node_count()];
    let mut idle_participants = vec![M::default(); labels.count_labels()];
    for (index, FairnessObligation { actions, enabled, .. }) in participants.iter().enumerate() {
        let bit = M::from(1) << index;
        for node in graph.iter_nodes(&graph.evaluate_predicate(enabled)?) {
            progress[node as usize].enabled |= &bit;
        }
        for label in
            labels.find_labels_with_action(actions).iter().positions(|has_action| !has_action)
        {
            idle_participants[label] |= &bit;
        }
    }
    for &node in order.postorder.iter() {
        (progress[node as usize].round, progress[node as usize].has_changed) = (1, true);
    }
    let (mut max_round, mut pending_sets, mut spilled_memory) = (0, Vec::new(), Vec::new());
    loop {
        let mut has_expanded = false;
        for nodes in order.postorder.rchunks(POLL_INTERVAL) {
            budget.check()?;
            let mut spilled_bytes = 0;
            for &node in nodes.iter().rev() {
                let source = &mut progress[node as usize];
                if !std::mem::take(&mut source.has_changed) {
                    continue;
                }
                let round = source.round;
                pending_sets.clear();
                pending_sets.extend_from_slice(&source.pending_sets);
                if pending_sets.is_empty() {
                    pending_sets.push(source.enabled.clone());
                } else if !order.has_cycle {
                    source.pending_sets = SmallVec::new();
                } else if source.pending_sets.spilled() {
                    spilled_bytes += size_of_val(&pending_sets[..]);
                }
                for [target, label] in graph.iter_edges(node) {
                    let target = &mut progress[target as usize];
                    if (1..=round).contains(&target.round) {
                        for pending in &pending_sets {
                            target.record_arrival(
                                round,
                                &(pending & &idle_participants[label as usize]),
                            );
                        }
                    }
                }
                (max_round, has_expanded) = (max_round.max(round), true);
            }
            if spilled_bytes > 0 {
                spilled_memory.push(budget.reserve(spilled_bytes as u64)?);
            }
        }
        if !has_expanded || !order.has_cycle {
            return Ok(max_round.into());
        }
    }
}
