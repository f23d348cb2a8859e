//! Strongly connected components, by an iterative version of Tarjan's algorithm ("Depth-first
//! search and linear graph algorithms", 1972).
//!
//! Threads search different classes. A depth-first search serializes its cache misses, so a thread
//! first copies its classes to records that cost one miss for each node.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use stabcheck_engine::{Budget, Buffer, EngineResult};

use super::partition::{NO_CLASS, Partition};
use crate::graph::edges::CsrView;
use crate::graph::{BudgetPoller, make_node_limit_error};
use crate::parallel;
use crate::simd::prefetch;

/// A record consists of a node's rank, its component, the offsets of its successors' records, and a
/// terminating 0.
const COMPONENT_OFFSET: usize = 1;
const SUCCESSORS_OFFSET: usize = 2;

/// Small classes are searched together until they have this many nodes.
const MIN_BATCH_SIZE: usize = 1 << 13;

/// The rank of an unvisited node. The rank of a node on the stack is its height plus this value.
const UNVISITED: u32 = 1;

/// The rank of a node whose component is known.
const COMPLETED: u32 = 0;

/// The prefetch distance on the call stack, in frames.
const PREFETCH_DISTANCE: usize = 6;

/// Consecutive classes that one thread searches.
struct ClassBatch<'a> {
    nodes: &'a [u32],
    /// The range of their records among those of all batches.
    cells: Range<u32>,
    /// The number of their components that contain a cycle.
    component_count: u32,
}

impl Partition<'_> {
    /// Replaces the classes with the strongly connected components that contain a cycle.
    ///
    /// Meanwhile `self.classes` has the offset of each node's record, and then a number for its
    /// component. Both are in the cell range of its batch, by which other batches ignore the node.
    pub fn split_into_components(&mut self) -> EngineResult<()> {
        let mut nodes = Buffer::zeroed(self.nodes.count_members() as usize, self.budget)?;
        let mut batches = self.assign_records(&mut nodes)?;
        let (edges, admitted, budget) = (self.edges, self.admitted, self.budget);
        let offsets = &*AtomicU32::from_mut_slice(&mut self.classes);
        // The largest batches start first, which balances the threads.
        batches.sort_by_key(|batch| std::cmp::Reverse(batch.nodes.len()));
        parallel::map_workers(batches.iter_mut(), budget, |batches| {
            for batch in batches {
                batch.search_components(edges, admitted, offsets, budget)?;
            }
            Ok(())
        })?;
        self.class_limit = 1;
        let first_classes = batches.iter().map(|batch| {
            self.class_limit += batch.component_count as usize;
            (batch, self.class_limit as u32 - batch.component_count)
        });
        parallel::run_tasks(first_classes, budget, |(batch, first_class)| {
            for class in batch.nodes.iter().map(|&node| &offsets[node as usize]) {
                if let Some(component) = class.load(Relaxed).checked_sub(batch.cells.start) {
                    class.store(first_class + component, Relaxed);
                }
            }
        })?;
        self.reassign_classes(|_, class| class)
    }

    /// Sorts the nodes by class into `sorted_nodes`, and replaces each class in `self.classes` with
    /// the offset of the node's record.
    fn assign_records<'n>(
        &mut self,
        sorted_nodes: &'n mut [u32],
    ) -> EngineResult<Vec<ClassBatch<'n>>> {
        let (edges, classes) = (self.edges, &mut *self.classes);
        let count_cells = |node| SUCCESSORS_OFFSET + edges.get_edge_range(node).len() + 1;
        let mut buffer = Buffer::<[usize; 2]>::zeroed(self.class_limit, self.budget)?;
        let (cursors, mut poller) = (&mut *buffer, BudgetPoller::new(self.budget));
        for node in self.nodes.iter() {
            poller.poll_budget()?;
            let [node_count, cell_count] = &mut cursors[classes[node as usize] as usize];
            (*node_count, *cell_count) = (*node_count + 1, *cell_count + count_cells(node));
        }
        let (mut end, mut boundaries) = ([0, 1], vec![[0, 1]]);
        for cursor in &mut *cursors {
            (*cursor, end) = (end, [end[0] + cursor[0], end[1] + cursor[1]]);
            let size = end[0] - boundaries[boundaries.len() - 1][0];
            if size >= MIN_BATCH_SIZE || size > 0 && end[0] == sorted_nodes.len() {
                boundaries.push(end);
            }
        }
        u32::try_from(end[1]).map_err(|_| make_node_limit_error())?;
        for node in self.nodes.iter() {
            poller.poll_budget()?;
            let [index, offset] = &mut cursors[classes[node as usize] as usize];
            (sorted_nodes[*index], classes[node as usize]) = (node, *offset as u32);
            (*index, *offset) = (*index + 1, *offset + count_cells(node));
        }
        let sorted_nodes = &*sorted_nodes;
        let create_batch = |[start, end]: &[[usize; 2]; 2]| ClassBatch {
            nodes: &sorted_nodes[start[0]..end[0]],
            cells: start[1] as u32..end[1] as u32,
            component_count: 0,
        };
        Ok(boundaries.array_windows().map(create_batch).collect())
    }
}

impl ClassBatch<'_> {
    /// Replaces the element of `offsets` for each node with the start of the cell range plus the
    /// index of its component, or with [`NO_CLASS`] if it is on no cycle.
    fn search_components(
        &mut self,
        edges: CsrView,
        admitted: &[bool],
        offsets: &[AtomicU32],
        budget: &Budget,
    ) -> EngineResult<()> {
        let (Range { start, end }, mut poller) = (self.cells.clone(), BudgetPoller::new(budget));
        // A node outside the batch has the record at offset 0, whose rank is `COMPLETED`.
        let get_record = |node: u32| {
            let offset = offsets[node as usize].load(Relaxed).wrapping_sub(start);
            std::hint::select_unpredictable(offset < end - start, offset.wrapping_add(1), 0)
        };
        let mut buffer = Buffer::zeroed((end - start) as usize + 1, budget)?;
        let records = &mut *buffer;
        for (index, &node) in self.nodes.iter().enumerate() {
            poller.poll_budget()?;
            edges.prefetch_edges(&self.nodes[index..]);
            let first = get_record(node) as usize;
            let mut next = first + SUCCESSORS_OFFSET;
            records[first] = UNVISITED;
            for [target, label] in edges.iter_edges(node) {
                records[next] = get_record(target) * u32::from(admitted[label as usize]);
                next += usize::from(records[next] != 0);
            }
        }
        let (mut stack, mut call_stack) =
            (Buffer::zeroed(self.nodes.len(), budget)?, Buffer::zeroed(self.nodes.len(), budget)?);
        let (stack, call_stack) = (&mut *stack, &mut *call_stack);
        let mut search = TarjanSearch { records, stack, call_stack, component_count: 0, poller };
        for &node in self.nodes {
            let root = get_record(node) as usize;
            if search.records[root] == UNVISITED {
                search.search_from(root)?;
            }
            let component = search.records[root + COMPONENT_OFFSET].checked_sub(1);
            offsets[node as usize]
                .store(component.map_or(NO_CLASS, |index| start + index), Relaxed);
        }
        self.component_count = search.component_count;
        Ok(())
    }
}

struct TarjanSearch<'a> {
    records: &'a mut [u32],
    /// Tarjan's stack: the records whose component is incomplete.
    stack: &'a mut [u32],
    /// The call stack. A frame has a record, its lowlink, and the offset of its next successor.
    call_stack: &'a mut [[u32; 3]],
    /// The number of components that contain a cycle. They are numbered from 1.
    component_count: u32,
    poller: BudgetPoller<'a>,
}

impl TarjanSearch<'_> {
    fn search_from(&mut self, root: usize) -> EngineResult<()> {
        let (records, stack, call_stack) =
            (&mut *self.records, &mut *self.stack, &mut *self.call_stack);
        let (mut record, mut next, mut lowlink) = (root, root + SUCCESSORS_OFFSET, UNVISITED + 1);
        let (mut height, mut depth) = (1, 0);
        (stack[0], records[root]) = (root as u32, lowlink);
        loop {
            let successor = records[next] as usize;
            if successor != 0 {
                next += 1;
                if records[successor] != UNVISITED {
                    // After a wrapping decrement, `COMPLETED` is the maximum rank.
                    lowlink = (lowlink - 1).min(records[successor].wrapping_sub(1)) + 1;
                    continue;
                }
                self.poller.poll_budget()?;
                call_stack[depth] = [record as u32, lowlink, next as u32];
                stack[height] = successor as u32;
                (height, depth) = (height + 1, depth + 1);
                (record, next, lowlink) =
                    (successor, successor + SUCCESSORS_OFFSET, UNVISITED + height as u32);
                records[record] = lowlink;
                for upcoming in iter_successors(records, next) {
                    prefetch(records, upcoming);
                    prefetch(records, upcoming + 8);
                }
                continue;
            }
            if lowlink == records[record] {
                let first = (lowlink - UNVISITED - 1) as usize;
                let members = &stack[first..height];
                if members.len() > 1
                    || iter_successors(records, record + SUCCESSORS_OFFSET)
                        .any(|successor| successor == record)
                {
                    self.component_count += 1;
                    for &member in members {
                        records[member as usize] = COMPLETED;
                        records[member as usize + COMPONENT_OFFSET] = self.component_count;
                    }
                }
                (records[record], height) = (COMPLETED, first);
            }
            if depth == 0 {
                return Ok(());
            }
            depth -= 1;
            prefetch(records, call_stack[depth.saturating_sub(2 * PREFETCH_DISTANCE)][2] as usize);
            for upcoming in iter_successors(
                records,
                call_stack[depth.saturating_sub(PREFETCH_DISTANCE)][2] as usize,
            ) {
                prefetch(records, upcoming);
            }
            let [caller, caller_lowlink, resume_offset] = call_stack[depth];
            // The root of a completed component has a higher rank than its caller, so it does not
            // lower the lowlink.
            (record, next, lowlink) =
                (caller as usize, resume_offset as usize, lowlink.min(caller_lowlink));
        }
    }
}

/// Yields the successors in a record from offset `next` on.
fn iter_successors(records: &[u32], next: usize) -> impl Iterator<Item = usize> {
    records[next..]
        .iter()
        .map(|&record_offset| record_offset as usize)
        .take_while(|&record_offset| record_offset != 0)
}
