//! A partition of a subgraph into classes, and the passes that remove nodes from it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use stabcheck_engine::{Budget, Buffer, EngineResult, FairnessConstraint};

use super::HostGroupView;
use crate::bytecode::transpose_bits;
use crate::graph::edges::{CsrView, Edge};
use crate::graph::level::LevelExpander;
use crate::graph::node_set::{NODES_PER_TASK, NodeBitSet, NodeSet, WORDS_PER_TASK};
use crate::packed::iter_ones;
use crate::simd::prefetch;
use crate::{LabelTable, parallel};

/// The class of a node that is not in the subgraph.
pub const NO_CLASS: u32 = 0;

/// Up to 64 fairness constraints, each with a bit in a mask.
pub struct ConstraintGroup<'a> {
    disabled_states: Vec<&'a NodeSet>,
    /// For each label, the constraints that it satisfies.
    label_masks: Buffer<u64>,
    weak_mask: u64,
    strong_mask: u64,
}

impl<'a> ConstraintGroup<'a> {
    pub fn group_constraints(
        constraints: &'a [FairnessConstraint],
        labels: &LabelTable,
        budget: &Budget,
    ) -> EngineResult<Vec<Self>> {
        let create_group = |constraints: &'a [FairnessConstraint]| {
            let mut label_masks = Buffer::zeroed(labels.count_labels(), budget)?;
            let mut masks = [0; 2];
            for (bit, constraint) in constraints.iter().enumerate() {
                budget.check()?;
                masks[usize::from(constraint.is_strong)] |= 1 << bit;
                let is_satisfying = labels.find_labels_with_action(&constraint.actions);
                (label_masks.iter_mut().zip(is_satisfying))
                    .for_each(|(mask, is_satisfying)| *mask |= u64::from(is_satisfying) << bit);
            }
            let disabled_states = constraints
                .iter()
                .map(|constraint| constraint.disabled_states.downcast_ref())
                .collect();
            Ok(Self { disabled_states, label_masks, weak_mask: masks[0], strong_mask: masks[1] })
        };
        constraints.chunks(64).map(create_group).collect()
    }

    /// Returns the mask of the disabled constraints for each of the 64 nodes at `word_index`.
    #[inline]
    fn get_disabled_masks(&self, word_index: usize) -> [u64; 64] {
        let mut matrix = [0; 64];
        (matrix.iter_mut().zip(&self.disabled_states))
            .for_each(|(word, states)| *word = states.get_word(word_index));
        transpose_bits(pulp::Arch::Scalar, &mut matrix);
        matrix
    }
}

/// A subgraph, whose edges are those with an admitted label and both endpoints in one class.
pub struct Partition<'a> {
    pub edges: CsrView<'a>,
    pub admitted: &'a [bool],
    /// Only projection supports several hosts.
    pub hosts: HostGroupView<'a>,
    pub budget: &'a Budget,
    pub nodes: NodeBitSet,
    /// The class of each member of `nodes`, and [`NO_CLASS`] for every other node.
    pub classes: Buffer<u32>,
    /// All classes are below this.
    pub class_limit: usize,
}

/// Ors `mask` into `cell`. The test spares the shared cache line almost all writes.
#[inline(always)]
fn or_atomically(cell: &AtomicU64, mask: u64) {
    if mask & !cell.load(Relaxed) != 0 {
        cell.fetch_or(mask, Relaxed);
    }
}

impl<'a> Partition<'a> {
    /// Creates the partition with one class.
    pub fn new(
        edges: CsrView<'a>,
        admitted: &'a [bool],
        nodes: NodeBitSet,
        budget: &'a Budget,
    ) -> EngineResult<Self> {
        let classes = Buffer::zeroed(64 * nodes.0.len(), budget)?;
        let hosts = HostGroupView::SINGLE;
        let mut partition = Self { edges, admitted, hosts, budget, nodes, classes, class_limit: 2 };
        partition.reassign_classes(|_, _| 1)?;
        Ok(partition)
    }

    /// Replaces the class of each node with the result of `get_class` for the node and its class.
    /// [`NO_CLASS`] removes the node.
    pub fn reassign_classes(
        &mut self,
        get_class: impl Fn(u32, u32) -> u32 + Sync,
    ) -> EngineResult<()> {
        self.reassign_by_word(|word_index| {
            let get_class = &get_class;
            move |bit, class| get_class((64 * word_index + bit) as u32, class)
        })
    }

    /// Like [`Self::reassign_classes`], with one function for the 64 nodes at each word index.
    fn reassign_by_word<F: Fn(usize, u32) -> u32>(
        &mut self,
        create_function: impl Fn(usize) -> F + Sync,
    ) -> EngineResult<()> {
        let tasks =
            self.nodes.0.chunks_mut(WORDS_PER_TASK).zip(self.classes.chunks_mut(NODES_PER_TASK));
        parallel::run_tasks(tasks.enumerate(), self.budget, |(task_index, (words, classes))| {
            let words =
                (task_index * WORDS_PER_TASK..).zip(words).zip(classes.as_chunks_mut::<64>().0);
            for ((word_index, word), classes) in words.filter(|((_, word), _)| **word != 0) {
                let (get_class, mut kept) = (create_function(word_index), 0);
                for bit in iter_ones(*word) {
                    classes[bit] = get_class(bit, classes[bit]);
                    kept |= u64::from(classes[bit] != NO_CLASS) << bit;
                }
                *word = kept;
            }
        })
    }

    /// Returns the number of nodes of each class, on all hosts.
    pub fn count_class_sizes(&self) -> EngineResult<Vec<u64>> {
        let (classes, class_limit) = (&*self.classes, self.class_limit);
        let counts = parallel::map_workers(self.nodes.iter_chunks(), self.budget, |chunks| {
            let mut sizes = vec![0; class_limit];
            chunks.for_each(|chunk| {
                chunk.visit_nodes(|node| sizes[classes[node as usize] as usize] += 1)
            });
            Ok(sizes)
        })?;
        let mut sizes: Vec<_> =
            (0..class_limit).map(|class| counts.iter().map(|sizes| sizes[class]).sum()).collect();
        self.hosts.all_reduce(&mut sizes, |a, b| a + b)?;
        Ok(sizes)
    }

    /// Moves the nodes of the classes that satisfy `is_extracted` to `destination`.
    pub fn extract_classes(
        &mut self,
        is_extracted: impl Fn(usize) -> bool + Sync,
        destination: &mut NodeBitSet,
    ) -> EngineResult<()> {
        // Toggling before and after the removal leaves exactly the removed nodes toggled.
        let mut toggle_nodes = |nodes: &NodeBitSet| {
            destination.0.iter_mut().zip(&*nodes.0).for_each(|(word, toggled)| *word ^= toggled);
        };
        toggle_nodes(&self.nodes);
        self.reassign_classes(
            |_, class| if is_extracted(class as usize) { NO_CLASS } else { class },
        )?;
        toggle_nodes(&self.nodes);
        Ok(())
    }

    /// Returns, for each class, the mask of the constraints of `group` that one of its edges
    /// satisfies.
    fn find_taken_constraints(&self, group: &ConstraintGroup) -> EngineResult<Buffer<AtomicU64>> {
        let buffer = Buffer::zeroed(self.class_limit, self.budget)?;
        let (edges, admitted, classes) = (self.edges, self.admitted, &*self.classes);
        let (taken_masks, label_masks) = (&*buffer, &*group.label_masks);
        self.nodes.visit_in_parallel(self.budget, move |node| {
            let (class, mut mask) = (classes[node as usize], 0);
            for [target, label] in edges.iter_edges(node) {
                let is_inside = admitted[label as usize] & (classes[target as usize] == class);
                mask |= label_masks[label as usize] * u64::from(is_inside);
            }
            or_atomically(&taken_masks[class as usize], mask);
        })?;
        Ok(buffer)
    }

    /// Removes the nodes that the constraints exclude from every fair cycle in their class. Returns,
    /// for each class, whether it has lost a node.
    ///
    /// `quotient`, if present, must have the same classes, and in each at least the same labels.
    pub fn prune_unfair_nodes(
        &mut self,
        groups: &[ConstraintGroup],
        quotient: Option<&Partition>,
    ) -> EngineResult<Buffer<bool>> {
        let mut buffer = Buffer::<bool>::zeroed(self.class_limit, self.budget)?;
        let is_pruned = &*AtomicBool::from_mut_slice(&mut buffer);
        for group in groups {
            let mut taken_masks = quotient.unwrap_or(self).find_taken_constraints(group)?;
            let (satisfied_masks, classes) = (&*taken_masks, &*self.classes);
            // A weak constraint is also satisfied by one node where it is disabled.
            parallel::run_tasks(self.nodes.iter_chunks(), self.budget, |chunk| {
                for (word_index, word) in chunk.iter_words() {
                    let disabled_masks = group.get_disabled_masks(word_index);
                    for bit in iter_ones(word) {
                        let class = classes[64 * word_index + bit] as usize;
                        or_atomically(
                            &satisfied_masks[class],
                            disabled_masks[bit] & group.weak_mask,
                        );
                    }
                }
            })?;
            let satisfied_masks = AtomicU64::get_mut_slice(&mut taken_masks);
            self.hosts.all_reduce(satisfied_masks, |a, b| a | b)?;
            let satisfied_masks = &*satisfied_masks;
            self.reassign_by_word(|word_index| {
                let has_strong = group.strong_mask != 0;
                let disabled_masks = has_strong.then(|| group.get_disabled_masks(word_index));
                move |bit: usize, class| {
                    let disabled_mask = disabled_masks.as_ref().map_or(0, |masks| masks[bit]);
                    let required_mask = group.weak_mask | group.strong_mask & !disabled_mask;
                    if required_mask & !satisfied_masks[class as usize] == 0 {
                        return class;
                    } else if !is_pruned[class as usize].load(Relaxed) {
                        is_pruned[class as usize].store(true, Relaxed);
                    }
                    NO_CLASS
                }
            })?;
        }
        Ok(buffer)
    }

    /// Repeatedly removes the nodes that no edge enters, as in Kahn's topological sort.
    pub fn trim_sources(&mut self) -> EngineResult<()> {
        let (admitted, classes, budget) = (self.admitted, &*self.classes, self.budget);
        let buffer = Buffer::<AtomicU32>::zeroed(classes.len(), budget)?;
        let in_degrees = &*buffer;
        let is_inside = move |source: u32, [target, label]: Edge| {
            prefetch(in_degrees, target as usize);
            admitted[label as usize] & (classes[target as usize] == classes[source as usize])
        };
        let mut queue = Buffer::zeroed(self.nodes.count_members() as usize, budget)?;
        queue.iter_mut().zip(self.nodes.iter()).for_each(|(cell, node)| *cell = node);
        let mut expander = LevelExpander::new(self.edges, budget);
        let has_overflow = AtomicBool::new(false);
        expander.expand_level(&queue, &mut [], is_inside, |target| {
            if in_degrees[target as usize].fetch_add(1, Relaxed) == u32::MAX {
                has_overflow.store(true, Relaxed);
            }
            false
        })?;
        if has_overflow.into_inner() {
            return Err(crate::graph::make_node_limit_error());
        }
        let is_source = |node: u32| in_degrees[node as usize].load(Relaxed) == 0;
        let sources = self.nodes.iter().filter(|&node| is_source(node));
        let mut level = 0..queue.iter_mut().zip(sources).map(|(cell, node)| *cell = node).count();
        while !level.is_empty() {
            let (removed, next_level) = queue.split_at_mut(level.end);
            let count = expander.expand_level(
                &removed[level.start..],
                next_level,
                is_inside,
                |target| in_degrees[target as usize].fetch_sub(1, Relaxed) == 1,
            )?;
            level = level.end..level.end + count;
        }
        self.reassign_classes(|node, class| if is_source(node) { NO_CLASS } else { class })
    }
}
