//! Builds the forward edges of one host's nodes, in rounds. In each, the host sends the successors of
//! some nodes to their owners, which reply with their node indices.

use std::ops::Range;

use itertools::Itertools;
use stabcheck_engine::{EngineResult, StopReason};
use stabcheck_explicit::{
    CsrEdges, Edge, EdgeFormat, HostGroupView, LabelTable, StateIndex, Tiling, packed, parallel,
};
use stabcheck_sparse::{HostGroup, SuccessorGenerator, Successors};

use super::session::Session;

/// The approximate size of the successors of one thread in one round, in words.
const WORDS_PER_ROUND: usize = 1 << 18;

/// The number of nodes whose successors are generated together in the first round.
const INITIAL_CHUNK_SIZE: usize = 64;

/// The number of states that a thread looks up at once. It is even, as a word has two indices.
const LOOKUP_BATCH_SIZE: usize = 4096;

pub struct EdgeBuilder<'a> {
    pub session: &'a Session,
    pub hosts: HostGroupView<'a>,
    /// The packed states of this host's nodes, which have `words` words each, and their index.
    pub states: &'a [u64],
    pub words: usize,
    pub state_index: &'a StateIndex,
    pub host_partition: &'a Tiling,
}

/// The transitions of one thread in one round.
#[derive(Default)]
struct TransitionChunk {
    nodes: Range<usize>,
    /// For each host, the targets that it owns, and the source row and the label of each.
    targets: Vec<Vec<u64>>,
    sources: Vec<Vec<[u32; 2]>>,
}

impl EdgeBuilder<'_> {
    /// Returns the edges, and the label table of all hosts. Each of `generators` runs on one thread.
    /// No host has more than `max_node_count` nodes.
    pub fn build_edges(
        &self,
        generators: &mut [SuccessorGenerator],
        max_node_count: usize,
    ) -> EngineResult<(CsrEdges, LabelTable)> {
        let (node_count, budget) = (self.states.len() / self.words, &self.session.budget);
        let max_tag_count =
            self.hosts.count_tags(generators[0].get_max_label_count()).min(u32::MAX as usize);
        let mut edges = CsrEdges::empty(EdgeFormat::new(max_node_count, max_tag_count), budget)?;
        let mut chunks = generators.iter().map(|_| TransitionChunk::default()).collect_vec();
        let (mut chunk_size, mut generated_ranges, mut is_finished) =
            (INITIAL_CHUNK_SIZE, Vec::new(), false);
        while !is_finished {
            for (first, chunk) in (edges.count_nodes()..).step_by(chunk_size).zip(&mut chunks) {
                chunk.nodes = first.min(node_count)..(first + chunk_size).min(node_count);
            }
            parallel::map_workers(generators.iter_mut().zip(&mut chunks), budget, |tasks| {
                for (generator, chunk) in tasks {
                    self.generate_chunk(generator, chunk)?;
                }
                Ok(())
            })?;
            let replies;
            (replies, is_finished) = self.resolve_targets(&chunks)?;
            let mut indices = replies.iter().map(|reply| bytemuck::cast_slice(reply)).collect_vec();
            for (generator_index, chunk) in
                chunks.iter().enumerate().filter(|(_, chunk)| !chunk.nodes.is_empty())
            {
                self.append_chunk(chunk, &mut indices, &mut edges)?;
                generated_ranges.push((generator_index, chunk.nodes.clone()));
            }
            let word_count: usize = chunks[0].targets.iter().map(Vec::len).sum();
            chunk_size = (chunk_size * WORDS_PER_ROUND / word_count.max(1))
                .clamp(1, (4 * chunk_size).min(WORDS_PER_ROUND));
        }
        let (labels, translations) = self.merge_label_tables(generators)?;
        for (generator_index, nodes) in
            generated_ranges.into_iter().filter(|_| !translations.is_empty())
        {
            let [first, last] = [nodes.start, nodes.end - 1]
                .map(|node| edges.as_view().get_edge_range(node as u32));
            edges.map_labels(first.start..last.end, |tag| {
                let (label, rank) = self.hosts.decode_tag(tag);
                self.hosts.encode_tag(translations[generator_index][label as usize], rank)
            });
        }
        Ok((edges, labels))
    }

    fn generate_chunk(
        &self,
        generator: &mut SuccessorGenerator,
        chunk: &mut TransitionChunk,
    ) -> EngineResult<()> {
        let (words, host_count) = (self.words, self.session.host_count());
        chunk.targets.iter_mut().for_each(Vec::clear);
        chunk.sources.iter_mut().for_each(Vec::clear);
        chunk.targets.resize(host_count, Vec::new());
        chunk.sources.resize(host_count, Vec::new());
        let mut buckets = vec![Vec::new(); host_count];
        let states = &self.states[chunk.nodes.start * words..chunk.nodes.end * words];
        let sink = &mut |Successors { states, sources, labels }: &Successors| {
            self.host_partition.partition_states_by_host(states, &mut buckets);
            for (rank, rows) in buckets.iter().enumerate() {
                packed::append_rows(words, states, rows, &mut chunk.targets[rank]);
                chunk.sources[rank]
                    .extend(rows.iter().map(|&row| [sources[row as usize], labels[row as usize]]));
            }
            self.session.budget.check()
        };
        generator.generate_successors(states, sink).map(drop)
    }

    /// Returns the node indices of the targets of `chunks` from each host, two in each word, and
    /// whether this is the last round of every host.
    fn resolve_targets(&self, chunks: &[TransitionChunk]) -> EngineResult<(Vec<Vec<u64>>, bool)> {
        let (words, budget) = (self.words, &self.session.budget);
        let is_last = chunks.iter().any(|chunk| chunk.nodes.end == self.states.len() / self.words);
        let create_request = |rank: usize| {
            let status = [is_last.into()];
            chunks
                .iter()
                .map(|chunk| &chunk.targets[rank][..])
                .chain([&status[..]])
                .collect_vec()
                .concat()
        };
        let mut requests = self
            .session
            .exchange_payloads((0..self.session.host_count()).map(create_request).collect())?;
        let is_finished =
            requests.iter_mut().fold(true, |all, request| all & (request.pop() == Some(1)));
        let mut replies = requests
            .iter()
            .map(|request| vec![0; (request.len() / words).div_ceil(2)])
            .collect_vec();
        let batches = requests.iter().zip(&mut replies).flat_map(|(request, reply)| {
            request.chunks(LOOKUP_BATCH_SIZE * words).zip(reply.chunks_mut(LOOKUP_BATCH_SIZE / 2))
        });
        parallel::run_tasks(
            batches.collect_vec().into_iter(),
            budget,
            |(states, reply): (_, &mut [u64])| {
                let indices = self.state_index.find_indices(states);
                bytemuck::cast_slice_mut(reply)[..indices.len()].copy_from_slice(&indices);
            },
        )?;
        Ok((self.session.exchange_payloads(replies)?, is_finished))
    }

    /// Appends the nodes of `chunk` to `edges`. Takes their targets from the start of each host's
    /// `indices`.
    fn append_chunk(
        &self,
        chunk: &TransitionChunk,
        indices: &mut [&[u32]],
        edges: &mut CsrEdges,
    ) -> EngineResult<()> {
        let mut cursors = vec![0; chunk.nodes.len() + 1];
        chunk.sources.iter().flatten().for_each(|&[row, _]| cursors[row as usize + 1] += 1);
        (0..chunk.nodes.len()).for_each(|row| cursors[row + 1] += cursors[row]);
        let mut sorted_edges: Vec<Edge> = vec![[0; 2]; cursors[chunk.nodes.len()]];
        for (rank, (sources, indices)) in chunk.sources.iter().zip(indices).enumerate() {
            let targets =
                indices.split_off(..sources.len()).expect("a reply has an index for each target");
            for (&[row, label], &target) in sources.iter().zip(targets) {
                sorted_edges[cursors[row as usize]] = [target, self.hosts.encode_tag(label, rank)];
                cursors[row as usize] += 1;
            }
        }
        edges.push_nodes(&sorted_edges, &cursors[..chunk.nodes.len()], &self.session.budget)
    }

    /// Returns the union of the label tables of all hosts' generators. Unless all are equal, also
    /// returns the translation of the labels of each of `generators`.
    fn merge_label_tables(
        &self,
        generators: &[SuccessorGenerator],
    ) -> EngineResult<(LabelTable, Vec<Vec<u32>>)> {
        let mut labels = generators[0].labels().clone();
        generators[1..].iter().for_each(|generator| drop(labels.merge_labels(generator.labels())));
        let tables = self.session.all_gather(&labels.to_words())?;
        labels = LabelTable::from_words(&tables[0]);
        tables[1..]
            .iter()
            .for_each(|words| drop(labels.merge_labels(&LabelTable::from_words(words))));
        if self.hosts.count_tags(labels.count_labels()) > u32::MAX as usize {
            return Err(StopReason::Unsupported(
                "the edge labels exceed the cluster engine's 32-bit tags".into(),
            ));
        }
        let mut translations = generators
            .iter()
            .map(|generator| labels.merge_labels(generator.labels()))
            .collect_vec();
        if translations
            .iter()
            .all(|translation| translation.iter().copied().eq(0..translation.len() as u32))
        {
            translations.clear();
        }
        Ok((labels, translations))
    }
}
