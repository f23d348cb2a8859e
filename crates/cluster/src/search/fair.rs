//! Distributed fair-cycle detection.
//!
//! Projections remove most nodes, and split the rest into classes that no fair cycle leaves. Each
//! class is then copied to one host, which searches it as a single machine would. If the classes do
//! not fit in the hosts' memory, the hosts run the Emerson-Lei algorithm on their nodes instead.

use std::cmp::Reverse;

use itertools::Itertools;
use stabcheck_engine::Direction::Forward;
use stabcheck_engine::{EngineResult, FairnessConstraint, Space, StateSet, defaults};
use stabcheck_explicit::{
    BudgetedVec, CsrView, CycleCandidates, GraphBuilder, GraphSpace, HostGroupView,
};
use stabcheck_model::TransitionFilter;
use stabcheck_sparse::HostGroup;

use super::graph::{GraphShard, pack_pair, unpack_pair};
use super::scatter::{Outbox, scatter_records};

/// The memory of a projection: for its graph, for each node of this host, and for each of any host.
const PROJECTION_GRAPH_BYTES: u64 = 16 << 20;
const PROJECTION_BYTES_PER_LOCAL_NODE: u64 = 8;
const PROJECTION_BYTES_PER_NODE: u64 = 4;

/// Upper bounds on the memory of a copied node, apart from its record and state, and of its edges.
const BYTES_PER_COPIED_NODE: u64 = 64;
const BYTES_PER_COPIED_EDGE: u64 = 32;

/// The nodes that one host has copied from another.
#[derive(Default)]
struct CopiedNodes {
    /// For each node, its index on the sender, its state, and one bit for each constraint that it
    /// disables. The indices are ascending.
    records: BudgetedVec<u64>,
    /// For each 64 nodes of the sender, the mask of the copied ones and the first of their copies.
    directory: BudgetedVec<[u64; 2]>,
}

impl CopiedNodes {
    /// Returns the index of the copy of the sender's `node`, if it has one.
    fn find_copy(&self, node: u32) -> Option<u32> {
        let ([mask, first_copy], bit) =
            (*self.directory.get(node as usize / 64)?, 1 << (node % 64));
        (mask & bit != 0).then(|| first_copy as u32 + (mask & (bit - 1)).count_ones())
    }
}

/// The copying of each class to its host.
struct ClassTransfer<'a> {
    shard: &'a GraphShard,
    hosts: HostGroupView<'a>,
    edges: CsrView<'a>,
    constraints: &'a [FairnessConstraint],
    candidates: &'a CycleCandidates,
    ranks_by_class: Vec<usize>,
}

impl GraphShard {
    /// Implements [`Space::compute_fair_hull`].
    pub fn find_fair_nodes(
        &self,
        steps: &TransitionFilter,
        within: &StateSet,
        constraints: &[FairnessConstraint],
    ) -> EngineResult<StateSet> {
        self.session.record_request(("fair hull", steps, constraints.len()));
        let projection_bytes = PROJECTION_GRAPH_BYTES
            + PROJECTION_BYTES_PER_LOCAL_NODE * self.local_nodes.node_count() as u64
            + PROJECTION_BYTES_PER_NODE * self.node_counts.iter().sum::<usize>() as u64;
        if !self.fits_on_all_hosts(projection_bytes)? {
            return defaults::compute_fair_hull(self, steps, within, constraints);
        }
        let edges = self.get_edges(Forward)?.as_view();
        self.session.with_view(|hosts| {
            let graph = (&self.local_nodes, edges, &self.labels);
            let candidates = CycleCandidates::new(hosts, graph, steps, within, constraints)?;
            let ranks_by_class = assign_classes(&candidates.class_sizes, self.session.host_count());
            let transfer = ClassTransfer {
                shard: self,
                hosts,
                edges,
                constraints,
                candidates: &candidates,
                ranks_by_class,
            };
            if self.fits_on_all_hosts(transfer.estimate_received_bytes()?)? {
                return transfer.search_classes(steps);
            }
            let nodes = candidates.nodes.clone();
            drop(candidates);
            defaults::compute_fair_hull(self, steps, &nodes, constraints)
        })
    }

    fn fits_on_all_hosts(&self, local_bytes: u64) -> EngineResult<bool> {
        Ok(self.session.all_reduce_sum((local_bytes > self.budget().remaining_memory()).into())?
            == 0)
    }
}

/// Returns the host of each class. The largest class goes first, each to the least loaded host.
fn assign_classes(class_sizes: &[u64], host_count: usize) -> Vec<usize> {
    let (mut ranks, mut loads) = (vec![0; class_sizes.len()], vec![0; host_count]);
    for (class, size) in class_sizes.iter().enumerate().sorted_by_key(|&(_, size)| Reverse(size)) {
        ranks[class] = loads.iter().position_min().unwrap_or(0);
        loads[ranks[class]] += size;
    }
    ranks
}

impl ClassTransfer<'_> {
    /// Yields each candidate of this host, with the host that it is copied to.
    fn iter_nodes(&self) -> impl Iterator<Item = (u32, usize)> {
        let nodes = self.shard.local_nodes.iter_nodes(&self.candidates.nodes);
        nodes.map(|node| {
            (node, self.ranks_by_class[self.candidates.classes[node as usize] as usize])
        })
    }

    fn count_record_words(&self) -> usize {
        1 + self.shard.local_nodes.layout().word_count() + self.constraints.len().div_ceil(64)
    }

    fn estimate_received_bytes(&self) -> EngineResult<u64> {
        // A record, a state and the disabled sets are each at most as large as a record, and may have
        // as much spare capacity.
        let node_bytes =
            BYTES_PER_COPIED_NODE + 4 * (size_of::<u64>() * self.count_record_words()) as u64;
        let mut bytes = vec![0; self.shard.session.host_count()];
        for (node, rank) in self.iter_nodes() {
            bytes[rank] +=
                node_bytes + BYTES_PER_COPIED_EDGE * self.edges.get_edge_range(node).len() as u64;
        }
        self.hosts.all_reduce(&mut bytes, |a, b| a + b)?;
        Ok(bytes[self.shard.session.rank()]
            + self.shard.node_counts.iter().sum::<usize>() as u64 / 4)
    }

    /// Copies the classes to their hosts, and returns this host's nodes that are on a fair cycle.
    fn search_classes(&self, steps: &TransitionFilter) -> EngineResult<StateSet> {
        let GraphShard { session, local_nodes, labels, .. } = self.shard;
        let mut builder = GraphBuilder::new(local_nodes.layout(), labels.clone(), &session.budget);
        let copies = self.copy_nodes(&mut builder)?;
        self.copy_edges(steps, &copies, &mut builder)?;
        let graph = builder.into_graph()?;
        let records = copies.iter().enumerate().flat_map(|(rank, nodes)| {
            nodes.records.chunks(self.count_record_words()).map(move |record| (rank, record))
        });
        let constraints =
            self.decode_constraints(&graph, records.clone().map(|(_, record)| record))?;
        let all_nodes = graph.collect_set(|insert_node| {
            (0..graph.node_count() as u32).for_each(insert_node);
            Ok(())
        })?;
        let fair_nodes = graph.compute_fair_hull(steps, &all_nodes, &constraints)?;
        let send = |outbox: &mut Outbox| {
            let mut fair_records =
                (0..).zip(records).filter(|&(copy, _)| graph.contains_node(&fair_nodes, copy));
            fair_records.try_for_each(|(_, (rank, record))| outbox.send_record(rank, &record[..1]))
        };
        local_nodes.collect_set(|insert_node| {
            scatter_records(session, send, &mut |_, nodes| {
                nodes.iter().for_each(|&node| insert_node(node as u32));
                Ok(())
            })
        })
    }

    /// Sends the candidates to their hosts. Adds those that this host receives to `builder`, by
    /// ascending rank of the sender, and returns them.
    fn copy_nodes(&self, builder: &mut GraphBuilder) -> EngineResult<Vec<CopiedNodes>> {
        let GraphShard { session, local_nodes, node_counts, .. } = self.shard;
        let send = |outbox: &mut Outbox| {
            let mut record = Vec::new();
            self.iter_nodes().try_for_each(|(node, rank)| {
                record.clear();
                record.push(node.into());
                record.extend_from_slice(local_nodes.get_packed_state(node));
                record.extend(self.constraints.chunks(64).map(|group| {
                    group.iter().rfold(0, |mask, constraint| {
                        mask << 1
                            | u64::from(
                                local_nodes.contains_node(&constraint.disabled_states, node),
                            )
                    })
                }));
                outbox.send_record(rank, &record)
            })
        };
        let mut copies = node_counts.iter().map(|_| CopiedNodes::default()).collect_vec();
        scatter_records(session, send, &mut |rank, records| {
            copies[rank].records.extend_from_slice(records, &session.budget)
        })?;
        for (CopiedNodes { records, directory }, node_count) in copies.iter_mut().zip(node_counts) {
            *directory = BudgetedVec::zeroed(node_count.div_ceil(64), &session.budget)?;
            for record in records.chunks(self.count_record_words()) {
                let copy =
                    builder.add_packed_node(&record[1..=local_nodes.layout().word_count()])?;
                let [mask, first_copy] = &mut directory[record[0] as usize / 64];
                *first_copy = u64::from(copy - mask.count_ones());
                *mask |= 1 << (record[0] % 64);
            }
        }
        Ok(copies)
    }

    /// Sends the edges of the candidates to their hosts. Adds those between `copies` to `builder`.
    fn copy_edges(
        &self,
        steps: &TransitionFilter,
        copies: &[CopiedNodes],
        builder: &mut GraphBuilder,
    ) -> EngineResult<()> {
        let admitted = self.shard.labels.find_admitted_labels(steps);
        let send = |outbox: &mut Outbox| {
            for (node, rank) in self.iter_nodes() {
                for [target, tag] in self.edges.iter_edges(node) {
                    if admitted[self.hosts.decode_tag(tag).0 as usize] {
                        outbox.send_record(rank, &[node.into(), pack_pair(target, tag)])?;
                    }
                }
            }
            Ok(())
        };
        scatter_records(&self.shard.session, send, &mut |source_rank, records| {
            for (&source, &edge) in records.iter().tuples() {
                let (target, tag) = unpack_pair(edge);
                let (label, target_rank) = self.hosts.decode_tag(tag);
                if let Some(target) = copies[target_rank].find_copy(target) {
                    let source = copies[source_rank].find_copy(source as u32);
                    builder.add_edge(
                        source.expect("a node is sent before its edges"),
                        target,
                        label,
                    )?;
                }
            }
            Ok(())
        })
    }

    /// Returns the constraints on `graph`, whose nodes have `records`.
    fn decode_constraints<'r>(
        &self,
        graph: &GraphSpace,
        records: impl Iterator<Item = &'r [u64]> + Clone,
    ) -> EngineResult<Vec<FairnessConstraint>> {
        let first_mask_index = 1 + graph.layout().word_count();
        let decode_constraint = |(index, constraint): (usize, &FairnessConstraint)| {
            let disabled_states = graph.collect_set(|insert_node| {
                let flags = records
                    .clone()
                    .map(|record| record[first_mask_index + index / 64] >> (index % 64) & 1 != 0);
                flags
                    .positions(|is_disabled| is_disabled)
                    .for_each(|node| insert_node(node as u32));
                graph.budget().check()
            })?;
            Ok(FairnessConstraint { disabled_states, ..constraint.clone() })
        };
        self.constraints.iter().enumerate().map(decode_constraint).collect()
    }
}
