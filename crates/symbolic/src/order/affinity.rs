//! The affinity graph of the items to order, and the width of a cut of an order.
//!
//! A BDD must remember a variable from its level until the last variable that depends on it. The
//! *width* of a cut estimates the remembered bits: an item above the cut counts with up to all its
//! bits, by the share of its affinity that is below the cut. So a global that every process reads
//! counts once if it is on top, and does not draw the processes' variables together.

use stabcheck_engine::{Budget, EngineResult};

/// A hyperedge with more members is ignored, because its pairs are many and their affinity is low.
const MAX_HYPEREDGE_SIZE: usize = 128;

/// A hyperedge with more members counts as wide.
const MAX_NARROW_SIZE: u64 = 5;

/// The affinity that a hyperedge of weight 1 gives its two members. Affinities are integers, so
/// that their sums do not depend on the order of the hyperedges.
const UNIT_AFFINITY: u64 = 1 << 20;

/// Items that are used together.
pub struct Hyperedge {
    /// Distinct items.
    pub members: Vec<usize>,
    pub weight: u64,
}

/// The affinity between an item and one neighbour.
#[derive(Clone, Copy)]
pub struct Link {
    pub neighbour: usize,
    /// The affinity as a share of the neighbour's total.
    share: f64,
}

/// The bits of one item.
#[derive(Clone, Copy)]
pub struct ItemSize {
    pub level_count: f64,
    /// An estimate of the bits that other items depend on.
    pub information: f64,
}

pub struct AffinityGraph {
    pub sizes: Vec<ItemSize>,
    pub links: Vec<Vec<Link>>,
}

impl AffinityGraph {
    /// Connects each pair of members of each of `edges`. The affinity falls with the square of the
    /// member count, and beyond [`MAX_NARROW_SIZE`] with its cube: a wide hyperedge is usually a
    /// conjunction, which carries one bit across a cut, and many processes have the same one.
    pub fn new(sizes: Vec<ItemSize>, edges: &[Hyperedge], budget: &Budget) -> EngineResult<Self> {
        let mut incident_edges = vec![Vec::new(); sizes.len()];
        for edge in edges.iter().filter(|edge| edge.members.len() <= MAX_HYPEREDGE_SIZE) {
            edge.members.iter().for_each(|&item| incident_edges[item].push(edge));
        }
        let (mut links, mut affinities) = (vec![Vec::new(); sizes.len()], vec![0; sizes.len()]);
        for (item, edges) in incident_edges.iter().enumerate() {
            budget.check()?;
            // The initial value keeps the shares of a weakly connected item small.
            let (mut neighbours, mut total) = (Vec::new(), UNIT_AFFINITY);
            for edge in edges {
                let size = edge.members.len() as u64;
                let affinity = edge.weight * 4 * UNIT_AFFINITY / size.pow(2)
                    * size.min(MAX_NARROW_SIZE)
                    / size;
                for &member in edge.members.iter().filter(|&&member| member != item && affinity > 0)
                {
                    if affinities[member] == 0 {
                        neighbours.push(member);
                    }
                    affinities[member] += affinity;
                    total += affinity;
                }
            }
            for neighbour in neighbours {
                let share = std::mem::take(&mut affinities[neighbour]) as f64 / total as f64;
                links[neighbour].push(Link { neighbour: item, share });
            }
        }
        Ok(Self { sizes, links })
    }

    pub fn len(&self) -> usize {
        self.sizes.len()
    }

    /// Returns the bits of `item` that are remembered if `share` of its affinity is below a cut.
    fn count_live_bits(&self, item: usize, share: f64) -> f64 {
        self.sizes[item].information * share * (2.0 - share)
    }
}

/// A partition of the items into those above and those below.
pub struct Cut<'a> {
    graph: &'a AffinityGraph,
    is_above: Vec<bool>,
    /// For each item, the share of its affinity that is below the cut.
    shares_below: Vec<f64>,
    pub width: f64,
}

impl<'a> Cut<'a> {
    /// Creates the cut with every item below it.
    pub fn new(graph: &'a AffinityGraph) -> Self {
        let mut shares_below = vec![0.0; graph.len()];
        graph.links.iter().flatten().for_each(|link| shares_below[link.neighbour] += link.share);
        Self { graph, is_above: vec![false; graph.len()], shares_below, width: 0.0 }
    }

    /// Returns the width that the cut would have with `item` on the other side.
    pub fn compute_moved_width(&self, item: usize) -> f64 {
        let (graph, sign) = (self.graph, if self.is_above[item] { -1.0 } else { 1.0 });
        let mut width = self.width + sign * graph.count_live_bits(item, self.shares_below[item]);
        for link in graph.links[item].iter().filter(|link| self.is_above[link.neighbour]) {
            let share = self.shares_below[link.neighbour];
            width += graph.count_live_bits(link.neighbour, share - sign * link.share)
                - graph.count_live_bits(link.neighbour, share);
        }
        width
    }

    /// Moves `item` to the other side.
    pub fn move_item(&mut self, item: usize) {
        self.width = self.compute_moved_width(item);
        self.is_above[item] ^= true;
        let sign = if self.is_above[item] { 1.0 } else { -1.0 };
        for link in &self.graph.links[item] {
            self.shares_below[link.neighbour] -= sign * link.share;
        }
    }
}
