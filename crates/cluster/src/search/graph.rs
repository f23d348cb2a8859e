//! One host's shard of a state graph: its nodes, and the edges that are incident to them.
//!
//! An edge stores the index of its other endpoint on that endpoint's host, and the tag that
//! [`HostGroupView`] defines. All hosts have the same label table.

use std::cell::OnceCell;
use std::sync::Arc;

use itertools::Itertools;
use stabcheck_engine::{Buffer, Direction, EngineResult, StateSet};
use stabcheck_explicit::packed::iter_ones;
use stabcheck_explicit::{CsrEdges, EdgeFormat, HostGroupView, LabelTable, NodeUniverse};
use stabcheck_model::TransitionFilter;
use stabcheck_sparse::{HostGroup, LocalShard};

use super::build::EdgeBuilder;
use super::scatter::{Outbox, scatter_records};
use super::session::Session;

/// An image is sent as a bit set if its sources are at least this fraction of all nodes, inverted.
const MAX_NODES_PER_SOURCE: usize = 256;

pub struct GraphShard {
    pub session: Arc<Session>,
    pub local_nodes: NodeUniverse,
    /// The number of nodes of each host.
    pub node_counts: Vec<usize>,
    pub labels: LabelTable,
    forward: CsrEdges,
    backward: OnceCell<CsrEdges>,
}

/// Packs `node` and `label` into one word.
pub fn pack_pair(node: u32, label: u32) -> u64 {
    u64::from(node) << 32 | u64::from(label)
}

pub fn unpack_pair(word: u64) -> (u32, u32) {
    ((word >> 32) as u32, word as u32)
}

impl GraphShard {
    /// Builds the forward edges of the nodes of `shard`.
    pub fn new(shard: LocalShard, session: &Arc<Session>) -> EngineResult<Self> {
        let LocalShard { universe: local_nodes, host_partition, mut generators } = shard;
        let node_counts = session.all_gather(&[local_nodes.node_count() as u64])?;
        let node_counts = node_counts.iter().map(|count| count[0] as usize).collect_vec();
        let (forward, labels) = session.with_view(|hosts| {
            EdgeBuilder {
                session,
                hosts,
                states: local_nodes.get_packed_states(),
                words: local_nodes.layout().word_count(),
                state_index: local_nodes
                    .state_index()
                    .expect("a universe from a search has a state index"),
                host_partition: &host_partition,
            }
            .build_edges(&mut generators, node_counts.iter().copied().max().unwrap_or(0))
        })?;
        let (session, backward) = (session.clone(), OnceCell::new());
        Ok(Self { session, local_nodes, node_counts, labels, forward, backward })
    }

    /// Returns the edges in `direction`. The first call for the backward edges is collective: it
    /// transposes the forward edges across all hosts.
    pub fn get_edges(&self, direction: Direction) -> EngineResult<&CsrEdges> {
        if direction == Direction::Forward {
            return Ok(&self.forward);
        } else if let Some(cached) = self.backward.get() {
            return Ok(cached);
        }
        let backward = self.session.with_view(|hosts| self.transpose_edges(hosts))?;
        Ok(self.backward.get_or_init(|| backward))
    }

    fn transpose_edges(&self, hosts: HostGroupView) -> EngineResult<CsrEdges> {
        let (forward, node_count) = (self.forward.as_view(), self.local_nodes.node_count());
        let send = |outbox: &mut Outbox| {
            for source in 0..node_count as u32 {
                for [target, tag] in forward.iter_edges(source) {
                    let (label, rank) = hosts.decode_tag(tag);
                    outbox.send_record(rank, &[target.into(), pack_pair(source, label)])?;
                }
            }
            Ok(())
        };
        CsrEdges::from_counting_sort(node_count, &self.session.budget, |builder| {
            scatter_records(&self.session, send, &mut |rank, records| {
                for (&target, &edge) in records.iter().tuples() {
                    let (source, label) = unpack_pair(edge);
                    builder.add_edge(target as u32, [source, hosts.encode_tag(label, rank)]);
                }
                Ok(())
            })?;
            let max_node_count = self.node_counts.iter().copied().max().unwrap_or(0);
            Ok(EdgeFormat::new(max_node_count, hosts.count_tags(self.labels.count_labels())))
        })
    }

    /// Traverses the edges that `steps` admits from the `nodes` of every host. Calls `visit` once
    /// for each such edge that leads to a node of this host, with that node.
    pub fn traverse_edges(
        &self,
        direction: Direction,
        steps: &TransitionFilter,
        nodes: impl Iterator<Item = u32>,
        visit: &mut dyn FnMut(u32),
    ) -> EngineResult<()> {
        let send = |outbox: &mut Outbox| {
            self.visit_edges(direction, steps, nodes, |rank, endpoint| {
                outbox.send_record(rank, &[endpoint.into()])
            })
        };
        self.prepare_traversal(direction, steps)?;
        scatter_records(&self.session, send, &mut |_, endpoints| {
            endpoints.iter().for_each(|&endpoint| visit(endpoint as u32));
            Ok(())
        })
    }

    /// Returns this host's endpoints of the edges that `steps` admits from the `set` of every host.
    pub fn find_endpoints(
        &self,
        direction: Direction,
        steps: &TransitionFilter,
        set: &StateSet,
    ) -> EngineResult<StateSet> {
        let (local_nodes, budget) = (&self.local_nodes, &self.session.budget);
        let is_small = local_nodes.count_nodes(set) as usize * MAX_NODES_PER_SOURCE
            < self.node_counts.iter().sum();
        // A record is the index of a word of the receiver's bit set, and that word.
        let send = |outbox: &mut Outbox| {
            let nodes = local_nodes.iter_nodes(set);
            if is_small {
                return self.visit_edges(direction, steps, nodes, |rank, endpoint| {
                    outbox.send_record(rank, &[(endpoint / 64).into(), 1 << (endpoint % 64)])
                });
            }
            let words_per_host =
                self.node_counts.iter().max().map_or(0, |count| count.div_ceil(64));
            let mut buffer =
                Buffer::<u64>::zeroed(words_per_host * self.node_counts.len(), budget)?;
            let words = &mut *buffer;
            self.visit_edges(direction, steps, nodes, |rank, endpoint| {
                words[rank * words_per_host + endpoint as usize / 64] |= 1 << (endpoint % 64);
                Ok(())
            })?;
            words.iter().enumerate().filter(|&(_, &word)| word != 0).try_for_each(
                |(index, &word)| {
                    outbox.send_record(
                        index / words_per_host,
                        &[(index % words_per_host) as u64, word],
                    )
                },
            )
        };
        self.prepare_traversal(direction, steps)?;
        local_nodes.collect_set(|insert_node| {
            scatter_records(&self.session, send, &mut |_, records| {
                for (&word_index, &word) in records.iter().tuples() {
                    iter_ones(word)
                        .for_each(|bit| insert_node(64 * word_index as u32 + bit as u32));
                }
                Ok(())
            })
        })
    }

    /// Makes the collective calls that must precede the rounds of a traversal.
    fn prepare_traversal(
        &self,
        direction: Direction,
        steps: &TransitionFilter,
    ) -> EngineResult<()> {
        self.session.record_request((direction, steps));
        self.get_edges(direction).map(drop)
    }

    /// Calls `visit` with the host and the index of the other endpoint of each edge of `nodes` that
    /// `steps` admits.
    #[inline]
    fn visit_edges(
        &self,
        direction: Direction,
        steps: &TransitionFilter,
        nodes: impl Iterator<Item = u32>,
        mut visit: impl FnMut(usize, u32) -> EngineResult<()>,
    ) -> EngineResult<()> {
        let (edges, admitted) =
            (self.get_edges(direction)?.as_view(), self.labels.find_admitted_labels(steps));
        self.session.with_view(|hosts| {
            for (index, node) in nodes.enumerate() {
                if index % (1 << 16) == (1 << 16) - 1 {
                    self.session.budget.check()?;
                }
                for [endpoint, tag] in edges.iter_edges(node) {
                    let (label, rank) = hosts.decode_tag(tag);
                    if admitted[label as usize] {
                        visit(rank, endpoint)?;
                    }
                }
            }
            Ok(())
        })
    }
}
