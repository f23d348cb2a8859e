//! Labelled edges in compressed sparse row (CSR) format. An edge usually takes three or four bytes.

use std::ops::Range;

use stabcheck_engine::{Budget, EngineResult};

use super::BudgetPoller;
use crate::BudgetedVec;
use crate::simd::prefetch;

/// The target node and the label of an edge.
pub type Edge = [u32; 2];

/// The encoding of an edge: its target and its label, in as few bytes as they need.
#[derive(Clone, Copy)]
pub struct EdgeFormat {
    bytes_per_edge: usize,
    label_bits: u32,
    label_mask: u32,
    target_mask: u32,
}

impl EdgeFormat {
    /// The format in which every target and label fits.
    pub const WIDE: Self = Self::from_widths(32, 32);

    /// The number of bytes that must follow the last edge, because each is read as a whole word.
    pub const PADDING_BYTES: usize = 8;

    /// Returns the format for targets below `node_count` and labels below `label_count`.
    pub fn new(node_count: usize, label_count: usize) -> Self {
        let [target_bits, label_bits] =
            [node_count, label_count].map(|count| count.max(2).next_power_of_two().ilog2());
        Self::from_widths(target_bits, label_bits)
    }

    const fn from_widths(target_bits: u32, label_bits: u32) -> Self {
        Self {
            bytes_per_edge: (target_bits + label_bits).div_ceil(8) as usize,
            label_bits,
            label_mask: u32::MAX >> (32 - label_bits),
            target_mask: u32::MAX >> (32 - target_bits),
        }
    }

    /// Returns the number of bytes that `edge_count` edges take.
    #[inline]
    pub fn count_bytes(self, edge_count: usize) -> usize {
        edge_count * self.bytes_per_edge
    }

    /// Decodes the edge at `edge_index` of `bytes`.
    #[inline(always)]
    pub fn read_edge(self, bytes: &[u8], edge_index: usize) -> Edge {
        let word = bytes[self.count_bytes(edge_index)..].first_chunk().expect("edges are padded");
        let word = u64::from_le_bytes(*word);
        [(word >> self.label_bits) as u32 & self.target_mask, word as u32 & self.label_mask]
    }

    /// Encodes an edge at `edge_index` of `bytes`.
    #[inline(always)]
    pub fn write_edge(self, bytes: &mut [u8], edge_index: usize, [target, label]: Edge) {
        let (word, len) =
            (u64::from(target) << self.label_bits | u64::from(label), self.bytes_per_edge);
        crate::unroll_words!(len, bytes[edge_index * len..][..len].copy_from_slice(&word.to_le_bytes()[..len]), 2 3 4 5 8);
    }
}

/// The edges of each node.
pub struct CsrEdges {
    /// The index of each node's first edge, followed by the total edge count.
    offsets: BudgetedVec<usize>,
    bytes: BudgetedVec<u8>,
    format: EdgeFormat,
}

/// [`CsrEdges`], borrowed for a loop.
#[derive(Clone, Copy)]
pub struct CsrView<'a> {
    offsets: &'a [usize],
    bytes: &'a [u8],
    format: EdgeFormat,
}

impl CsrView<'_> {
    /// Returns the index range of the edges of `node`.
    #[inline(always)]
    pub fn get_edge_range(self, node: u32) -> Range<usize> {
        self.offsets[node as usize]..self.offsets[node as usize + 1]
    }

    /// Returns the edge at `edge_index`.
    #[inline(always)]
    pub fn get_edge(self, edge_index: usize) -> Edge {
        self.format.read_edge(self.bytes, edge_index)
    }

    /// Yields the edges of `node`.
    #[inline(always)]
    pub fn iter_edges(self, node: u32) -> impl Iterator<Item = Edge> {
        self.get_edge_range(node).map(move |edge_index| self.get_edge(edge_index))
    }

    /// Yields the targets of the edges of `node` whose labels are `admitted`.
    #[inline(always)]
    pub fn iter_targets(self, node: u32, admitted: &[bool]) -> impl Iterator<Item = u32> {
        self.iter_edges(node)
            .filter(|[_, label]| admitted[*label as usize])
            .map(|[target, _]| target)
    }

    /// Returns whether one of [`Self::iter_targets`] satisfies `predicate`.
    #[inline(always)]
    pub fn has_target(self, node: u32, admitted: &[bool], predicate: impl Fn(u32) -> bool) -> bool {
        for [target, label] in self.iter_edges(node) {
            if admitted[label as usize] && predicate(target) {
                return true;
            }
        }
        false
    }

    /// Prefetches the edges of later nodes in `upcoming`.
    #[inline(always)]
    pub fn prefetch_edges(self, upcoming: &[u32]) {
        if let Some(&far_node) = upcoming.get(16) {
            prefetch(self.offsets, far_node as usize);
            prefetch(self.bytes, self.format.count_bytes(self.offsets[upcoming[8] as usize]));
        }
    }
}

/// Receives the edges for [`CsrEdges::from_counting_sort`].
pub struct CsrBuilder<'a> {
    /// For each node, its edge count in the first pass, and its next edge index in the second.
    cursors: &'a mut [usize],
    bytes: Option<(&'a mut [u8], EdgeFormat)>,
}

impl CsrBuilder<'_> {
    /// Adds an edge of `node`.
    #[inline(always)]
    pub fn add_edge(&mut self, node: u32, edge: Edge) {
        let edge_index = &mut self.cursors[node as usize];
        if let Some((bytes, format)) = &mut self.bytes {
            format.write_edge(bytes, *edge_index, edge);
        }
        *edge_index += 1;
    }
}

impl CsrEdges {
    /// Wraps `bytes`, which are encoded in `format` and padded. `offsets` has the index of each node's first
    /// edge, followed by the total edge count.
    pub fn new(offsets: BudgetedVec<usize>, bytes: BudgetedVec<u8>, format: EdgeFormat) -> Self {
        Self { offsets, bytes, format }
    }

    /// Creates a graph without nodes, for [`Self::push_node`].
    pub fn empty(format: EdgeFormat, budget: &Budget) -> EngineResult<Self> {
        let bytes = BudgetedVec::zeroed(EdgeFormat::PADDING_BYTES, budget)?;
        Ok(Self::new(BudgetedVec::zeroed(1, budget)?, bytes, format))
    }

    /// Appends a node with `edges`, whose targets may be appended later.
    #[inline]
    pub fn push_node(&mut self, edges: &[Edge], budget: &Budget) -> EngineResult<()> {
        self.push_nodes(edges, &[edges.len()], budget)
    }

    /// Appends one node for each of `ends`, which has the end of its edges in `edges`.
    #[inline]
    pub fn push_nodes(
        &mut self,
        edges: &[Edge],
        ends: &[usize],
        budget: &Budget,
    ) -> EngineResult<()> {
        let (first_index, added_bytes) =
            (self.offsets[self.count_nodes()], self.format.count_bytes(edges.len()));
        self.bytes.reserve_spare(added_bytes, budget)?;
        let offsets = self.offsets.reserve_spare(ends.len(), budget)?;
        offsets.iter_mut().zip(ends).for_each(|(offset, end)| *offset = first_index + end);
        self.offsets.set_len(self.offsets.len() + ends.len());
        self.bytes.set_len(self.bytes.len() + added_bytes);
        let bytes = &mut *self.bytes;
        (first_index..)
            .zip(edges)
            .for_each(|(index, &edge)| self.format.write_edge(bytes, index, edge));
        Ok(())
    }

    /// Replaces the label of each edge at `edge_range` with the result of `map_label`.
    pub fn map_labels(&mut self, edge_range: Range<usize>, map_label: impl Fn(u32) -> u32) {
        let (bytes, format) = (&mut *self.bytes, self.format);
        for edge_index in edge_range {
            let [target, label] = format.read_edge(bytes, edge_index);
            format.write_edge(bytes, edge_index, [target, map_label(label)]);
        }
    }

    /// Returns the number of nodes.
    #[inline]
    pub fn count_nodes(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Borrows the edges as slices, which a loop can keep in registers.
    #[inline]
    pub fn as_view(&self) -> CsrView<'_> {
        CsrView { offsets: &self.offsets, bytes: &self.bytes, format: self.format }
    }

    /// Groups edges by source node with a counting sort. `emit_edges` is called twice. It must add
    /// the same edges each time, and return a format in which they fit.
    pub fn from_counting_sort(
        node_count: usize,
        budget: &Budget,
        mut emit_edges: impl FnMut(&mut CsrBuilder) -> EngineResult<EdgeFormat>,
    ) -> EngineResult<Self> {
        let mut offsets = BudgetedVec::<usize>::zeroed(node_count + 2, budget)?;
        let cursors = &mut *offsets;
        let format = emit_edges(&mut CsrBuilder { cursors: &mut cursors[2..], bytes: None })?;
        (1..node_count + 2).for_each(|node| cursors[node] += cursors[node - 1]);
        let mut bytes = BudgetedVec::zeroed(
            format.count_bytes(cursors[node_count + 1]) + EdgeFormat::PADDING_BYTES,
            budget,
        )?;
        emit_edges(&mut CsrBuilder {
            cursors: &mut cursors[1..],
            bytes: Some((&mut bytes, format)),
        })?;
        offsets.set_len(node_count + 1);
        Ok(Self { offsets, bytes, format })
    }

    /// Returns the transposed graph.
    pub(super) fn to_transposed(&self, budget: &Budget) -> EngineResult<Self> {
        let (node_count, view, mut poller) =
            (self.count_nodes(), self.as_view(), BudgetPoller::new(budget));
        Self::from_counting_sort(node_count, budget, |builder| {
            for node in 0..node_count as u32 {
                poller.poll_budget()?;
                view.iter_edges(node)
                    .for_each(|[target, label]| builder.add_edge(target, [node, label]));
            }
            Ok(self.format)
        })
    }
}
