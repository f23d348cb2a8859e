//! One action's relation in one direction, as masked shifts.
//!
//! A tile has a few *edges*, each to one tile. For each block, an edge has a list of *terms*: the
//! states of a term's mask have a neighbour at the term's bit offset. If domain sizes are powers of
//! two, a term's bits stay within one word, and the shift is a rotation.

use std::ops::Range;

use rustc_hash::FxHashMap;
use stabcheck_engine::{EngineResult, Reservation};

use crate::bits::{Bits512, Block, BlockSet, MAX_BLOCKS, PaddedTile, TileBuffer, tile};
use crate::compile::{MaskId, MaskInterner, TileTable};
use crate::executor::Executor;
use crate::layout::{DigitSet, TileAddress};

/// The shifts of one edge, each with the mask of the states that have a neighbour at that offset.
pub type ShiftList = Vec<(i32, MaskId)>;

/// The edges of one tile: each is a tile offset and an index into a [`ShiftList`] table.
pub type TileEdgeList = Vec<(i32, u32)>;

#[derive(Clone, Copy)]
struct ShiftTerm {
    /// The shift within a word. It is 64 bits wide, so that broadcasting it is one load.
    bits: u64,
    mask: u32,
    /// The first word read.
    word: u8,
    /// Whether some bits come from the next word.
    crosses_word: bool,
}

/// The neighbour relation between two tiles.
#[derive(Default)]
pub struct TileEdge {
    /// The blocks in which a state has a neighbour. `footprint` has the mask of those states for
    /// each.
    blocks: BlockSet,
    footprint: [u32; MAX_BLOCKS],
    /// Where each block's terms start and end.
    terms: [u32; MAX_BLOCKS + 1],
    /// For each block, the blocks of the target tile that it reads. `readers` is the inverse
    /// relation.
    reads: [BlockSet; MAX_BLOCKS],
    pub readers: [BlockSet; MAX_BLOCKS],
}

impl TileEdge {
    /// Returns the range of lines that `blocks` read in the target tile, which has `line_count`
    /// lines. `blocks` must read at least one.
    #[inline(always)]
    pub fn get_lines_read(&self, blocks: BlockSet, line_count: usize) -> Range<usize> {
        let mut read = BlockSet::default();
        for block in blocks.iter() {
            read.union_with(self.reads[block]);
        }
        let (first, end) = (read.0.trailing_zeros(), u8::BITS - read.0.leading_zeros());
        first as usize * Block::LINES..line_count.min(end as usize * Block::LINES)
    }
}

/// The edges of one tile.
pub struct TileEdges {
    /// The edge to the tile itself.
    self_edge: Option<u32>,
    remote_edges: Box<[(i32, u32)]>,
}

pub struct ActionEdges {
    pub edges_by_tile: TileTable<TileEdges>,
    edges: Vec<TileEdge>,
    terms: Vec<ShiftTerm>,
    masks: Vec<Block>,
    _reservations: Vec<Reservation>,
}

impl ActionEdges {
    /// Builds the edges. `rows` maps each row of `digits` to an index into `edge_lists`.
    pub fn new(
        executor: &Executor,
        masks: &mut MaskInterner,
        shifts: &[ShiftList],
        digits: DigitSet,
        rows: Vec<u32>,
        edge_lists: &[TileEdgeList],
    ) -> EngineResult<Self> {
        let to_tile_edges = |edge_list: &TileEdgeList| TileEdges {
            self_edge: edge_list.iter().find(|edge| edge.0 == 0).map(|edge| edge.1),
            remote_edges: edge_list.iter().filter(|edge| edge.0 != 0).copied().collect(),
        };
        let reservations = vec![
            executor.pool.reserve_items::<(i32, u32)>(edge_lists.iter().map(Vec::len).sum())?,
            executor.pool.reserve_items::<TileEdge>(shifts.len())?,
        ];
        let mut builder = EdgeBuilder {
            executor,
            block_masks: FxHashMap::default(),
            result: Self {
                edges_by_tile: TileTable::new(
                    executor,
                    digits,
                    rows,
                    edge_lists.iter().map(to_tile_edges).collect(),
                )?,
                edges: Vec::with_capacity(shifts.len()),
                terms: Vec::new(),
                masks: Vec::new(),
                _reservations: reservations,
            },
        };
        for edge in shifts {
            executor.budget.check()?;
            executor.run_vectorized(
                #[inline(always)]
                || builder.add_edge(masks, edge),
            )?;
        }
        Ok(builder.result)
    }

    /// Returns the self-edge of the tile at `address`, and its other edges with their target tiles.
    #[inline(always)]
    pub fn get_edges(
        &self,
        address: TileAddress,
    ) -> (Option<&TileEdge>, impl Iterator<Item = (usize, &TileEdge)>) {
        let TileEdges { self_edge, remote_edges } = self.edges_by_tile.get_case(address);
        let remote_edges = remote_edges.iter().map(move |&(tiles, edge)| {
            (address.tile.wrapping_add_signed(tiles as isize), &self.edges[edge as usize])
        });
        (self_edge.map(|edge| &self.edges[edge as usize]), remote_edges)
    }

    /// Returns those of `blocks` in which a member of `states` has a neighbour along `edge`.
    #[inline(always)]
    pub fn find_affected_blocks(
        &self,
        edge: &TileEdge,
        states: &TileBuffer,
        blocks: BlockSet,
    ) -> BlockSet {
        let mut affected_blocks = BlockSet::default();
        for block in blocks.intersection(edge.blocks).iter() {
            let footprint = self.masks[edge.footprint[block] as usize];
            affected_blocks
                .set_member(block, !states.get_block(block).intersection(footprint).is_empty());
        }
        affected_blocks
    }

    /// Returns the states of `candidates`, which is `block` of a tile, with no neighbour along
    /// `edge` in `padded_tile`.
    #[inline(always)]
    pub fn remove_with_neighbour(
        &self,
        edge: &TileEdge,
        padded_tile: &PaddedTile,
        block: usize,
        mut candidates: Block,
    ) -> Block {
        for term in &self.terms[edge.terms[block] as usize..edge.terms[block + 1] as usize] {
            let source = if term.crosses_word {
                padded_tile.load_shifted(term.word, term.bits)
            } else {
                padded_tile.load_rotated(term.word, term.bits)
            };
            candidates = candidates.difference(source.intersection(self.masks[term.mask as usize]));
            tile::prevent_loop_vectorization();
        }
        candidates
    }
}

/// The part of a mask in one block.
#[derive(Clone, Copy)]
struct BlockMask {
    /// Its index in [`ActionEdges::masks`].
    mask: u32,
    /// The indices of its first and last nonzero words. `bits` is the bitwise or of all its words.
    words: [u8; 2],
    bits: u64,
}

type BlockMasks = [Option<BlockMask>; MAX_BLOCKS];

struct EdgeBuilder<'a> {
    executor: &'a Executor,
    block_masks: FxHashMap<MaskId, BlockMasks>,
    result: ActionEdges,
}

impl EdgeBuilder<'_> {
    #[inline(always)]
    fn add_edge(&mut self, masks: &mut MaskInterner, shifts: &ShiftList) -> EngineResult<()> {
        let mut union = self.executor.create_tile_buffer();
        let mut split_shifts = Vec::with_capacity(shifts.len());
        for &(shift, mask) in shifts {
            tile::union_with(&mut union, &masks[mask]);
            split_shifts.push((shift, self.split_mask(masks, mask)?));
        }
        let union =
            masks.intern_mask(self.executor, &union)?.expect("an edge has at least one shift");
        let footprint = self.split_mask(masks, union)?;
        let ActionEdges { terms, _reservations: reservations, .. } = &mut self.result;
        reservations
            .extend(self.executor.pool.grow_vector(terms, MAX_BLOCKS * split_shifts.len())?);
        let mut edge = TileEdge::default();
        for block in 0..MAX_BLOCKS {
            edge.blocks.set_member(block, footprint[block].is_some());
            edge.footprint[block] = footprint[block].map_or(0, |part| part.mask);
            edge.terms[block] = terms.len() as u32;
            for (shift, parts) in &split_shifts {
                let Some(part) = parts[block] else { continue };
                let bits = shift.rem_euclid(64) as u64;
                let same_word_mask = u64::MAX >> bits;
                let (has_same_word_bits, has_next_word_bits) =
                    (part.bits & same_word_mask != 0, part.bits & !same_word_mask != 0);
                let word = (block * Block::WORDS) as isize + shift.div_euclid(64) as isize;
                let (first, last) = (
                    word + isize::from(!has_same_word_bits),
                    word + isize::from(has_next_word_bits),
                );
                let (word, crosses_word) = (PaddedTile::to_word_index(first), first != last);
                terms.push(ShiftTerm { bits, mask: part.mask, word, crosses_word });
                let read = [first + isize::from(part.words[0]), last + isize::from(part.words[1])];
                for read in
                    read.map(|word| (word.max(0) as usize / Block::WORDS).min(MAX_BLOCKS - 1))
                {
                    edge.readers[read].set_member(block, true);
                    edge.reads[block].set_member(read, true);
                }
            }
            // Sort by kind, so that the branch on the kind is predictable.
            terms[edge.terms[block] as usize..].sort_by_key(|term| term.crosses_word);
        }
        edge.terms[MAX_BLOCKS] = terms.len() as u32;
        self.result.edges.push(edge);
        Ok(())
    }

    #[inline(always)]
    fn split_mask(&mut self, masks: &MaskInterner, mask: MaskId) -> EngineResult<BlockMasks> {
        if let Some(&parts) = self.block_masks.get(&mask) {
            return Ok(parts);
        }
        let ActionEdges { masks: blocks, _reservations: reservations, .. } = &mut self.result;
        reservations.extend(self.executor.pool.grow_vector(blocks, MAX_BLOCKS)?);
        let mut parts = BlockMasks::default();
        for (part, lines) in parts.iter_mut().zip(masks[mask].chunks(Block::LINES)) {
            let words: &[u64] = bytemuck::cast_slice(lines);
            let Some(first) = words.iter().position(|&word| word != 0) else { continue };
            let last = words.iter().rposition(|&word| word != 0).unwrap_or(first);
            let block = Block::from_fn(|k| lines.get(k).copied().unwrap_or(Bits512::EMPTY));
            // Most masks repeat from block to block.
            if blocks.last() != Some(&block) {
                blocks.push(block);
            }
            let bits = words.iter().fold(0, |all, word| all | word);
            *part = Some(BlockMask {
                mask: blocks.len() as u32 - 1,
                words: [first as u8, last as u8],
                bits,
            });
        }
        self.block_masks.insert(mask, parts);
        Ok(parts)
    }
}
