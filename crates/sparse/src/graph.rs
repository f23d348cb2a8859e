//! Builds the state graph on the states of a finished search.

use rayon::prelude::*;
use stabcheck_engine::{Budget, EngineResult};
use stabcheck_explicit::{BudgetedVec, CsrEdges, EdgeFormat, GraphSpace, NodeUniverse, StateIndex};

use crate::step::SuccessorGenerator;

/// The number of nodes whose edges are generated together.
const NODES_PER_CHUNK: usize = 1024;

/// Replaces each of some packed states, for example with the representative of its orbit.
pub type TargetMap<'a> = &'a (dyn Fn(&mut [u64]) + Sync);

/// Consecutive nodes, whose edges one thread writes.
struct NodePartition<'a> {
    states: &'a [u64],
    /// The index of each node's first edge in the whole graph.
    offsets: &'a [usize],
    /// The storage of these edges. It starts with the edge at index `offsets[0]`.
    bytes: &'a mut [u8],
}

/// Builds the graph on the states of `universe`, which must be closed under transitions. Each of
/// `generators` runs on one thread. `map_targets`, if present, is applied to each batch of targets
/// before their nodes are looked up.
pub fn build_graph(
    generators: &mut [SuccessorGenerator],
    universe: NodeUniverse,
    map_targets: Option<TargetMap>,
) -> EngineResult<GraphSpace> {
    let (states, budget) = (universe.get_packed_states(), universe.budget());
    let (words, node_count) = (universe.layout().word_count(), universe.node_count());
    let mut offsets = BudgetedVec::<usize>::zeroed(node_count + 1, budget)?;
    let nodes_per_thread = node_count.div_ceil(generators.len()).max(1);

    // Out-degrees are computed first, so that each thread can write its edges in place.
    let partitions =
        states.chunks(nodes_per_thread * words).zip(offsets[1..].chunks_mut(nodes_per_thread));
    run_in_parallel(generators, partitions, |generator, (states, degrees)| {
        let mut chunks =
            states.chunks(NODES_PER_CHUNK * words).zip(degrees.chunks_mut(NODES_PER_CHUNK));
        chunks
            .try_for_each(|(states, degrees)| generator.count_out_degrees(states, degrees, budget))
    })?;
    let prefix_sums = &mut *offsets;
    (0..node_count).for_each(|node| prefix_sums[node + 1] += prefix_sums[node]);

    let ranges = (0..node_count)
        .step_by(nodes_per_thread)
        .map(|first| first..node_count.min(first + nodes_per_thread));
    let format = EdgeFormat::new(node_count, generators[0].get_max_label_count());
    let mut bytes = BudgetedVec::zeroed(
        format.count_bytes(offsets[node_count]) + EdgeFormat::PADDING_BYTES,
        budget,
    )?;
    let mut remaining_bytes = &mut *bytes;
    let partitions = ranges.clone().map(|range| {
        let byte_count = format.count_bytes(offsets[range.end] - offsets[range.start]);
        let bytes = remaining_bytes.split_off_mut(..byte_count);
        NodePartition {
            states: &states[range.start * words..range.end * words],
            offsets: &offsets[range],
            bytes: bytes.expect("`bytes` is sized by the sum of the degrees"),
        }
    });
    let state_index = universe.state_index().expect("a universe from a search has a state index");
    run_in_parallel(generators, partitions, |generator, partition| {
        write_edges(generator, state_index, partition, format, map_targets, budget)
    })?;

    let mut labels = generators[0].labels().clone();
    for (generator, range) in generators.iter().zip(ranges).skip(1) {
        let translation = labels.merge_labels(generator.labels());
        if !translation.iter().copied().eq(0..translation.len() as u32) {
            for edge_index in offsets[range.start]..offsets[range.end] {
                let [target, label] = format.read_edge(&bytes, edge_index);
                format.write_edge(&mut bytes, edge_index, [target, translation[label as usize]]);
            }
        }
    }
    Ok(GraphSpace::new(universe, CsrEdges::new(offsets, bytes, format), labels))
}

/// Calls `task` on each pair of a generator and a partition. A single pair runs on the calling
/// thread.
fn run_in_parallel<T: Send>(
    generators: &mut [SuccessorGenerator],
    partitions: impl Iterator<Item = T>,
    task: impl Fn(&mut SuccessorGenerator, T) -> EngineResult<()> + Sync,
) -> EngineResult<()> {
    let jobs: Vec<_> = generators.iter_mut().zip(partitions).collect();
    match jobs.len() {
        0 | 1 => jobs.into_iter().try_for_each(|(generator, partition)| task(generator, partition)),
        _ => jobs.into_par_iter().try_for_each(|(generator, partition)| task(generator, partition)),
    }
}

fn write_edges(
    generator: &mut SuccessorGenerator,
    state_index: &StateIndex,
    NodePartition { states, offsets, bytes }: NodePartition,
    format: EdgeFormat,
    map_targets: Option<TargetMap>,
    budget: &Budget,
) -> EngineResult<()> {
    let (mut cursors, mut mapped_states) = (Vec::new(), Vec::new());
    for (states, chunk_offsets) in states
        .chunks(NODES_PER_CHUNK * generator.layout().word_count())
        .zip(offsets.chunks(NODES_PER_CHUNK))
    {
        cursors.clear();
        cursors.extend(chunk_offsets.iter().map(|offset| offset - offsets[0]));
        generator.generate_successors(states, &mut |successors| {
            let targets = state_index.find_indices(map_targets.map_or(&successors.states, |map| {
                mapped_states.clone_from(&successors.states);
                map(&mut mapped_states);
                &mapped_states
            }));
            for ((&row, &target), &label) in
                successors.sources.iter().zip(&targets).zip(&successors.labels)
            {
                let edge_index = &mut cursors[row as usize];
                format.write_edge(bytes, *edge_index, [target, label]);
                *edge_index += 1;
            }
            budget.check()
        })?;
    }
    Ok(())
}
