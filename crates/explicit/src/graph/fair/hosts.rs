//! The hosts among which the nodes of a graph are divided.

use stabcheck_engine::EngineResult;

/// Sends some words to every host, and returns those of each host by rank.
type AllGather<'a> = &'a (dyn Fn(&[u64]) -> EngineResult<Vec<Vec<u64>>> + Sync);

/// One host's view of the group. An edge is stored with its source. It has the index of its target
/// on the target's host, and in place of its label a tag: the label, followed by that host's rank.
#[derive(Clone, Copy)]
pub struct HostGroupView<'a> {
    pub(super) rank: usize,
    pub(super) host_count: usize,
    rank_bits: u32,
    pub(super) all_gather: AllGather<'a>,
}

impl<'a> HostGroupView<'a> {
    /// The group of one host, in which a tag is a label.
    pub(super) const SINGLE: Self = Self::new(0, 1, &|words| Ok(vec![words.to_vec()]));

    /// Creates the view of the host of `rank`, among `host_count`.
    pub const fn new(rank: usize, host_count: usize, all_gather: AllGather<'a>) -> Self {
        Self { rank, host_count, rank_bits: host_count.next_power_of_two().ilog2(), all_gather }
    }

    /// Returns the number of tags for `label_count` labels.
    pub fn count_tags(self, label_count: usize) -> usize {
        label_count << self.rank_bits
    }

    /// Returns the tag of an edge with `label` whose other endpoint is on the host of `rank`.
    #[inline(always)]
    pub fn encode_tag(self, label: u32, rank: usize) -> u32 {
        label << self.rank_bits | rank as u32
    }

    /// Returns the label and the rank in `tag`.
    #[inline(always)]
    pub fn decode_tag(self, tag: u32) -> (u32, usize) {
        (tag >> self.rank_bits, (tag & ((1 << self.rank_bits) - 1)) as usize)
    }

    /// Replaces each of `words` with its combination by `combine` over all hosts.
    pub fn all_reduce(
        self,
        words: &mut [u64],
        combine: impl Fn(u64, u64) -> u64,
    ) -> EngineResult<()> {
        if self.host_count > 1 {
            let gathered = (self.all_gather)(words)?;
            words.copy_from_slice(&gathered[0]);
            for (word, &other) in gathered[1..].iter().flat_map(|others| others.iter().enumerate())
            {
                words[word] = combine(words[word], other);
            }
        }
        Ok(())
    }
}
