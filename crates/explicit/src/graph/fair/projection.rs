//! Splits classes by the strongly connected components of their projection onto a few variables.
//!
//! A cycle maps to a cycle of the projection, whichever variables that has. The useful ones are
//! constant or monotonic within a class, such as a counter whose reset the subgraph excludes. They
//! are chosen on a sample, which therefore affects only the speed.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use stabcheck_engine::{Buffer, EngineResult};
use stabcheck_model::PackedField;

use super::HostGroupView;
use super::partition::{ConstraintGroup, Partition};
use crate::graph::edges::{CsrEdges, EdgeFormat};
use crate::graph::node_set::{NODES_PER_TASK, NodeBitSet};
use crate::packed::iter_ones;
use crate::{BudgetedVec, NodeUniverse, PackedLayout, parallel};

/// A node of the projection is a key: a class, followed by the bits of the chosen variables.
type Key = u16;

/// Projections stop when they have processed this multiple of the initial number of nodes.
const MAX_WORK_FACTOR: u64 = 3;

const KEYS_PER_MESSAGE: usize = 1 << 19;

/// A wider variable is represented by its highest bits.
const MAX_FIELD_WIDTH: u32 = 6;

/// The minimum number of sampled nodes in a class from which a variable may look constant. It is
/// multiplied by the number of hosts, because the sample has only the edges within one host.
const MIN_SAMPLE_CLASS_SIZE: usize = 96;

/// The minimum number of sampled changes for each value from which a variable may look monotonic.
const MIN_CHANGES_PER_VALUE: usize = 3;

/// The maximum number of variables that are tested for one projection, with repetitions.
const MAX_FIELD_TESTS: usize = 1024;

/// The size of the cache that keeps repeated edges of the projection out of its hash set.
const RECENT_EDGE_BITS: u32 = 12;

/// The sampled states of one class, and their edges within it.
#[derive(Default)]
struct SampleClass<'a> {
    states: Vec<&'a [u64]>,
    edges: Vec<[&'a [u64]; 2]>,
}

impl SampleClass<'_> {
    /// Returns, for each value of `field`, a representative of its strongly connected component in
    /// the sample. Returns `None` if the sample has too few changes of `field`.
    fn find_value_components(&self, field: PackedField) -> Option<[u8; 64]> {
        let (mut reachable, mut changing_values, mut change_count) = ([0_u64; 64], 0_u64, 0);
        for edge in &self.edges {
            let [old, new] = edge.map(|state| field.read_code(state) as usize);
            reachable[old] |= 1 << new;
            changing_values |= u64::from(old != new) << old;
            change_count += usize::from(old != new);
        }
        if change_count < MIN_CHANGES_PER_VALUE * changing_values.count_ones() as usize {
            return None;
        }
        for (via, value) in iter_ones(changing_values)
            .flat_map(|via| iter_ones(changing_values).map(move |value| (via, value)))
        {
            reachable[value] |= reachable[via] * (reachable[value] >> via & 1);
        }
        Some(std::array::from_fn(|value| {
            iter_ones(reachable[value])
                .find(|&other| reachable[other] >> value & 1 != 0)
                .unwrap_or(value) as u8
        }))
    }

    /// Returns the number of states outside the largest of `components`.
    fn count_separated_states(&self, field: PackedField, components: &[u8; 64]) -> usize {
        let mut sizes = [0; 64];
        self.states
            .iter()
            .for_each(|state| sizes[usize::from(components[field.read_code(state) as usize])] += 1);
        self.states.len() - sizes.into_iter().max().unwrap_or(0)
    }

    fn split_class(self, field: PackedField, components: &[u8; 64]) -> Vec<Self> {
        let get_component = |state| usize::from(components[field.read_code(state) as usize]);
        let mut parts = (0..1 << field.width).map(|_| Self::default()).collect_vec();
        self.states.into_iter().for_each(|state| parts[get_component(state)].states.push(state));
        for edge in
            self.edges.into_iter().filter(|edge| get_component(edge[0]) == get_component(edge[1]))
        {
            parts[get_component(edge[0])].edges.push(edge);
        }
        parts
    }
}

/// Returns the mask of at most `max_bit_count` bits whose projection splits `classes`.
fn choose_projection(
    layout: &PackedLayout,
    mut classes: Vec<SampleClass>,
    min_class_size: usize,
    mut max_bit_count: u32,
) -> Vec<u64> {
    let min_separated_count = classes.iter().map(|class| class.states.len()).sum::<usize>() / 64;
    let (mut mask, mut failure_count) = (vec![0; layout.word_count()], 0);
    for &field in layout.fields().iter().cycle().take(MAX_FIELD_TESTS) {
        classes.retain(|class| class.states.len() >= min_class_size);
        if failure_count == layout.fields().len() || classes.is_empty() {
            break;
        }
        failure_count += 1;
        let width = field.width.min(MAX_FIELD_WIDTH);
        let field = PackedField { shift: field.shift + field.width - width, width, ..field };
        let added_bit_count = (field.mask() & !mask[field.word_index]).count_ones();
        if added_bit_count > max_bit_count {
            continue;
        }
        let components = classes
            .iter()
            .map(|class| class.find_value_components(field).unwrap_or([0; 64]))
            .collect_vec();
        let counts = classes
            .iter()
            .zip(&components)
            .map(|(class, components)| class.count_separated_states(field, components));
        if counts.sum::<usize>() > min_separated_count {
            mask[field.word_index] |= field.mask();
            (max_bit_count, failure_count) = (max_bit_count - added_bit_count, 0);
            let parts = classes.into_iter().zip(&components);
            classes = parts
                .flat_map(|(class, components)| class.split_class(field, components))
                .collect();
        }
    }
    mask
}

impl Partition<'_> {
    /// Refines and prunes the classes by projections, while they have at least `min_node_count` nodes
    /// in all. Returns the number of nodes of each class.
    pub fn refine_by_projections(
        &mut self,
        universe: &NodeUniverse,
        groups: &[ConstraintGroup],
        min_node_count: u64,
    ) -> EngineResult<Vec<u64>> {
        let mut sizes = self.count_class_sizes()?;
        let mut remaining_work = MAX_WORK_FACTOR * sizes.iter().sum::<u64>();
        while let node_count = sizes.iter().sum()
            && (min_node_count..=remaining_work).contains(&node_count)
            && self.split_by_projection(&universe.layout, &universe.states, groups)?
        {
            remaining_work -= node_count;
            sizes = self.remove_empty_classes()?;
            if sizes.iter().all(|&size| size < min_node_count) {
                break;
            }
        }
        Ok(sizes)
    }

    /// Refines and prunes the classes by one projection, if the sample suggests one. `states` has
    /// the packed state of each node.
    fn split_by_projection(
        &mut self,
        layout: &PackedLayout,
        states: &[u64],
        groups: &[ConstraintGroup],
    ) -> EngineResult<bool> {
        let max_bit_count = Key::BITS.saturating_sub(self.class_limit.next_power_of_two().ilog2());
        let mut mask = vec![0; layout.word_count()];
        if self.hosts.rank == 0 {
            let min_class_size = MIN_SAMPLE_CLASS_SIZE * self.hosts.host_count;
            mask = choose_projection(
                layout,
                self.sample_classes(layout, states),
                min_class_size,
                max_bit_count,
            );
        }
        self.hosts.all_reduce(&mut mask, |a, b| a | b)?;
        let bit_count = mask.iter().map(|word| word.count_ones()).sum();
        if bit_count == 0 {
            return Ok(false);
        }
        let keys = self.compute_keys(layout, states, &mask)?;
        let key_count = self.class_limit << bit_count;
        let projected_edges = self.project_edges(&keys, bit_count, key_count)?;
        let (edges, mut used_keys) =
            (projected_edges.as_view(), NodeBitSet::empty(key_count, self.budget)?);
        (0..key_count as u32)
            .filter(|&key| !edges.get_edge_range(key).is_empty())
            .for_each(|key| used_keys.insert(key));
        let mut quotient = Partition::new(edges, self.admitted, used_keys, self.budget)?;
        quotient.split_into_components()?;
        let (keys, key_classes) = (&*keys, &*quotient.classes);
        self.reassign_classes(|node, _| key_classes[usize::from(keys[node as usize])])?;
        self.class_limit = quotient.class_limit;
        self.prune_unfair_nodes(groups, Some(&quotient))?;
        Ok(true)
    }

    fn sample_classes<'s>(&self, layout: &PackedLayout, states: &'s [u64]) -> Vec<SampleClass<'s>> {
        let (node_count, words) = (self.nodes.count_members() as usize, layout.word_count());
        let get_state = |node: u32| &states[node as usize * words..][..words];
        let mut classes = (0..self.class_limit).map(|_| SampleClass::default()).collect_vec();
        let sample_size = (node_count / 512).clamp(1 << 10, 1 << 14) * self.hosts.host_count;
        for node in self.nodes.iter().step_by((node_count / sample_size) | 1) {
            let class = self.classes[node as usize];
            let targets = self.edges.iter_edges(node).filter_map(|[target, tag]| {
                let (label, rank) = self.hosts.decode_tag(tag);
                let is_local = self.admitted[label as usize] && rank == self.hosts.rank;
                (is_local && self.classes[target as usize] == class).then_some(target)
            });
            let sample = &mut classes[class as usize];
            sample.states.push(get_state(node));
            sample.edges.extend(targets.take(32).map(|target| [node, target].map(get_state)));
        }
        classes
    }

    /// Returns the key of each node: its class, and then the bits of its state that are in `mask`.
    fn compute_keys(
        &self,
        layout: &PackedLayout,
        states: &[u64],
        mask: &[u64],
    ) -> EngineResult<Buffer<Key>> {
        let (words, extractor) = (layout.word_count(), layout.create_extractor(mask));
        let bit_count: u32 = mask.iter().map(|word| word.count_ones()).sum();
        let mut keys = Buffer::zeroed(states.len() / words, self.budget)?;
        let inputs = states.chunks(NODES_PER_TASK * words).zip(self.classes.chunks(NODES_PER_TASK));
        parallel::run_tasks(
            keys.chunks_mut(NODES_PER_TASK).zip(inputs),
            self.budget,
            |(keys, (states, classes))| {
                extractor.visit_keys(states, keys, |row, bits, key| {
                    *key = (classes[row] << bit_count | bits as u32) as Key;
                });
            },
        )?;
        Ok(keys)
    }

    /// Returns the graph on keys that has the image of each edge of the subgraph.
    fn project_edges(
        &self,
        keys: &[Key],
        bit_count: u32,
        key_count: usize,
    ) -> EngineResult<CsrEdges> {
        let (edges, admitted, hosts, budget) = (self.edges, self.admitted, self.hosts, self.budget);
        let remote_keys = self.gather_keys(keys)?;
        let mut keys_by_rank =
            remote_keys.iter().map(|words| bytemuck::cast_slice(words)).collect_vec();
        keys_by_rank[hosts.rank] = keys;
        let keys_by_rank = &keys_by_rank[..];
        let edge_sets = parallel::map_workers(self.nodes.iter_chunks(), budget, |chunks| {
            // No edge is 0, because its keys have a class.
            let (mut recent_edges, mut edge_set) =
                ([0; 1 << RECENT_EDGE_BITS], FxHashSet::default());
            let mut reservations = Vec::new();
            for chunk in chunks {
                let old_capacity = edge_set.capacity();
                chunk.visit_nodes(|node| {
                    let source_key = u64::from(keys[node as usize]);
                    for [target, tag] in edges.iter_edges(node) {
                        let (label, rank) = hosts.decode_tag(tag);
                        let target_key = u64::from(keys_by_rank[rank][target as usize]);
                        let is_inside = admitted[label as usize]
                            & ((source_key ^ target_key) >> bit_count == 0);
                        let edge = (u64::from(label) << 32 | source_key << 16 | target_key)
                            * u64::from(is_inside);
                        let slot = (edge.wrapping_mul(0x9e37_79b9_7f4a_7c15)
                            >> (64 - RECENT_EDGE_BITS)) as usize;
                        if recent_edges[slot] != edge {
                            recent_edges[slot] = edge;
                            edge_set.insert(edge);
                        }
                    }
                });
                if edge_set.capacity() > old_capacity {
                    reservations
                        .push(budget.reserve(32 * (edge_set.capacity() - old_capacity) as u64)?);
                }
            }
            edge_set.remove(&0);
            Ok((edge_set, reservations))
        })?;
        let local_edges =
            edge_sets.iter().flat_map(|(edge_set, _)| edge_set).copied().collect_vec();
        // Every host lists the edges in the same order, so all number the components alike.
        let all_edges = (hosts.all_gather)(&local_edges)?;
        CsrEdges::from_counting_sort(key_count, budget, |builder| {
            for &edge in all_edges.iter().flatten() {
                builder.add_edge(
                    (edge >> 16) as Key as u32,
                    [edge as Key as u32, (edge >> 32) as u32],
                );
            }
            Ok(EdgeFormat::new(key_count, admitted.len()))
        })
    }

    /// Returns the keys of the nodes of every other host, by rank. `keys` has those of this host.
    fn gather_keys(&self, keys: &[Key]) -> EngineResult<Vec<BudgetedVec<u64>>> {
        let HostGroupView { rank, host_count, all_gather, .. } = self.hosts;
        let mut gathered = (0..host_count).map(|_| BudgetedVec::default()).collect_vec();
        let (mut chunks, mut is_finished) = (keys.chunks(KEYS_PER_MESSAGE), host_count == 1);
        while !is_finished {
            let messages =
                all_gather(&bytemuck::pod_collect_to_vec(chunks.next().unwrap_or_default()))?;
            is_finished = messages.iter().all(Vec::is_empty);
            for (sender_rank, message) in
                messages.iter().enumerate().filter(|&(sender_rank, _)| sender_rank != rank)
            {
                gathered[sender_rank].extend_from_slice(message, self.budget)?;
            }
        }
        Ok(gathered)
    }

    /// Numbers the classes that have nodes consecutively, which frees bits of the next keys. Returns
    /// the number of nodes of each class.
    fn remove_empty_classes(&mut self) -> EngineResult<Vec<u64>> {
        let (mut new_classes, mut sizes) = (Vec::new(), vec![0]);
        for size in self.count_class_sizes()? {
            new_classes.push(sizes.len() as u32);
            sizes.extend((size > 0).then_some(size));
        }
        self.class_limit = sizes.len();
        self.reassign_classes(|_, class| new_classes[class as usize])?;
        Ok(sizes)
    }
}
