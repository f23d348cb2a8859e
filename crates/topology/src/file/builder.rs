//! Collects the nodes, edges and attributes that a reader finds, and numbers the processes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};
use stabcheck_source::Diagnostic;

use super::error::{ReadError, ReadResult, quote_text};
use super::number::normalize_number;
use crate::attributes::Column;
use crate::direction::EdgeDirection;
use crate::meter::BudgetMeter;
use crate::{AttributeTable, Graph, GraphFamily, ProcessId, limits};

/// The maximum number of names in the note on numbering.
const MAX_LISTED_NAMES: usize = 30;
/// The number of names that are sorted between two checks of the budget.
const SORT_CHUNK_LENGTH: usize = 1 << 14;
/// The memory of a string in a hash table, besides its text.
const STRING_OVERHEAD_BYTES: usize = 64;

/// The index of a node, from 0 in order of first appearance.
pub(super) type NodeIndex = u32;
pub(super) type NameSet = IndexSet<Box<str>, FxBuildHasher>;

/// Builds the graphs of one file, one after another.
pub(super) struct GraphBuilder<'a> {
    family: &'a mut GraphFamily,
    file_name: &'a str,
    /// Each finished graph, with its notes.
    finished: Vec<(Graph, Vec<String>)>,
    current: PartialGraph,
    attribute_count: usize,
    /// Accounts for memory that is freed when the current graph is finished.
    pub meter: BudgetMeter,
    /// Whether the edges of the current graph that state no direction are directed.
    pub is_directed: bool,
}

#[derive(Default)]
struct PartialGraph {
    /// Empty if the format numbers its nodes.
    names: NameSet,
    node_count: u32,
    edges: Vec<(NodeIndex, NodeIndex)>,
    /// The direction that each of `edges` states.
    directions: Vec<Option<EdgeDirection>>,
    self_loop_count: usize,
    first_self_loop: Option<NodeIndex>,
    /// In order of assignment. The last value for an owner applies, and an empty one unsets it.
    node_columns: BTreeMap<String, Column<NodeIndex>>,
    edge_columns: BTreeMap<String, Column<(NodeIndex, NodeIndex)>>,
    values: FxHashSet<Arc<str>>,
    notes: Vec<String>,
}

impl<'a> GraphBuilder<'a> {
    pub fn new(family: &'a mut GraphFamily, file_name: &'a str) -> Self {
        let meter = family.meter.create_scope();
        let (finished, current) = Default::default();
        Self { family, file_name, finished, current, attribute_count: 0, meter, is_directed: false }
    }

    pub fn add_note(&mut self, note: impl Into<String>) {
        self.current.notes.push(note.into());
    }

    pub fn has_node(&self, name: &str) -> bool {
        self.current.names.contains(name)
    }

    pub fn iterate_node_names(&self) -> impl Iterator<Item = &str> {
        self.current.names.iter().map(|name| &**name)
    }

    pub fn get_node_name(&self, node: NodeIndex) -> Cow<'_, str> {
        let name = self.current.names.get_index(node as usize);
        name.map_or_else(|| (node + 1).to_string().into(), |name| Cow::from(&**name))
    }

    /// Returns the index of the node `name`, which is added if it is new.
    pub fn add_node(&mut self, name: &str) -> ReadResult<NodeIndex> {
        if let Some(index) = self.current.names.get_index_of(name) {
            self.meter.count_steps(1)?;
            return Ok(index as NodeIndex);
        }
        self.set_node_count(u64::from(self.current.node_count) + 1)?;
        self.meter.reserve_bytes(STRING_OVERHEAD_BYTES + name.len())?;
        Ok(self.current.names.insert_full(name.into()).0 as NodeIndex)
    }

    /// Declares the nodes of a format that numbers them.
    pub fn set_node_count(&mut self, node_count: u64) -> ReadResult {
        let mut size_counter = self.family.size_counter;
        size_counter.add_graphs(self.file_name, 1, node_count, 0)?;
        self.current.node_count = node_count as u32;
        Ok(())
    }

    /// Renames all nodes. `names` is in order of node index.
    pub fn rename_nodes(&mut self, names: NameSet) {
        assert_eq!(names.len(), self.current.names.len());
        self.current.names = names;
    }

    /// Fails if `edge_count` more edges or `attribute_count` more values would exceed a limit.
    pub fn check_capacity(&self, edge_count: usize, attribute_count: usize) -> ReadResult {
        let mut size_counter = self.family.size_counter;
        let edge_count = edge_count.saturating_add(self.current.edges.len());
        size_counter.add_graphs(self.file_name, 1, 0, edge_count as u64)?;
        if self.attribute_count.saturating_add(attribute_count) > limits::MAX_ATTRIBUTE_VALUES {
            let (name, limit) = (self.file_name, limits::MAX_ATTRIBUTE_VALUES);
            let message = format!("`{name}` is too large: the limit is {limit} attribute values");
            return Err(Diagnostic::error(message).into());
        }
        Ok(())
    }

    /// Adds the edge from `u` to `v`, unless it is a self-loop. Without a `direction`,
    /// [`is_directed`](Self::is_directed) applies.
    pub fn add_edge(
        &mut self,
        u: NodeIndex,
        v: NodeIndex,
        direction: Option<EdgeDirection>,
    ) -> ReadResult {
        self.check_capacity(1, 0)?;
        self.meter.reserve_bytes(size_of::<(NodeIndex, NodeIndex)>() + size_of_val(&direction))?;
        if u == v {
            self.current.self_loop_count += 1;
            self.current.first_self_loop.get_or_insert(u);
        } else {
            self.current.edges.push((u, v));
            self.current.directions.push(direction);
        }
        Ok(())
    }

    pub fn set_node_attribute(&mut self, node: NodeIndex, name: &str, value: &str) -> ReadResult {
        let value = self.intern_value(name, value)?;
        append_value(&mut self.current.node_columns, name, (node, value), &mut self.meter)
    }

    /// Sets an attribute of the link from `u` to `v`. It also applies to the reverse link, unless
    /// that has a value of its own.
    pub fn set_edge_attribute(
        &mut self,
        u: NodeIndex,
        v: NodeIndex,
        name: &str,
        value: &str,
    ) -> ReadResult {
        let value = self.intern_value(name, value)?;
        if u == v {
            return Ok(());
        }
        append_value(&mut self.current.edge_columns, name, ((u, v), value), &mut self.meter)
    }

    fn intern_value(&mut self, name: &str, value: &str) -> ReadResult<Arc<str>> {
        self.check_capacity(0, 1)?;
        self.attribute_count += 1;
        self.meter.count_steps(1 + (name.len() + value.len()) / 256)?;
        let value = normalize_number(value.trim());
        if let Some(interned) = self.current.values.get(&*value) {
            return Ok(interned.clone());
        }
        self.family.meter.reserve_bytes(STRING_OVERHEAD_BYTES + value.len())?;
        let interned = Arc::<str>::from(value);
        self.current.values.insert(interned.clone());
        Ok(interned)
    }

    /// Completes the current graph, and starts the next.
    pub fn finish_graph(&mut self) -> ReadResult {
        let ids = self.assign_process_ids()?;
        if let Some(node) = self.current.first_self_loop {
            let name = quote_text(&self.get_node_name(node));
            self.add_note(match self.current.self_loop_count {
                1 => format!("the self-loop at {name} is dropped"),
                count => format!("{count} self-loops are dropped, the first at {name}"),
            });
        }
        let default_direction =
            EdgeDirection::from_is_directed(std::mem::take(&mut self.is_directed));
        let PartialGraph {
            node_count,
            mut edges,
            directions,
            node_columns,
            edge_columns,
            mut notes,
            ..
        } = std::mem::take(&mut self.current);
        self.family.size_counter.add_graphs(
            self.file_name,
            1,
            node_count.into(),
            edges.len() as u64,
        )?;
        let get_id = |node: NodeIndex| ProcessId(ids[node as usize]);
        for (u, v) in &mut edges {
            (*u, *v) = (get_id(*u).0, get_id(*v).0);
        }
        let meter = &mut self.family.meter;
        let mut graph = Graph::build_metered(String::new(), node_count, &edges, meter)?;
        let directions = directions.iter().map(|direction| direction.unwrap_or(default_direction));
        graph.orient_edges(edges.iter().copied().zip(directions), meter)?;
        if !graph.directed_edges().is_empty() {
            notes.push("the direction of edges affects only `in_nbrs` and `out_nbrs`".into());
        }
        drop(edges);
        graph.process_attributes = build_table(node_columns, meter, |column| {
            column.into_iter().map(|(node, value)| (get_id(node), value)).collect()
        })?;
        graph.link_attributes = build_table(edge_columns, meter, |mut column| {
            retain_last_values(&mut column);
            // The reverse links come first, so that a link's own value overrides theirs.
            let reversed = column.iter().map(|((u, v), value)| ((*v, *u), value.clone()));
            let links = reversed.chain(column.iter().cloned());
            links.map(|((u, v), value)| ((get_id(u), get_id(v)), value)).collect()
        })?;
        self.meter = meter.create_scope();
        self.finished.push((graph, notes));
        Ok(())
    }

    /// The process id of each node. Ids follow the names, so the order of lines does not matter.
    fn assign_process_ids(&mut self) -> ReadResult<Vec<u32>> {
        let PartialGraph { names, node_count, notes, .. } = &mut self.current;
        self.meter.reserve_bytes(*node_count as usize * size_of::<u32>())?;
        let mut ids = (1..=*node_count).collect_vec();
        let mut meter = self.meter.create_scope();
        meter.reserve_bytes(names.len() * size_of::<SortKey>())?;
        let mut keys = Vec::with_capacity(names.len());
        for (node, name) in (0..).zip(&*names) {
            meter.count_steps(1)?;
            keys.push(SortKey::new(name, node));
        }
        for chunk in keys.chunks_mut(SORT_CHUNK_LENGTH) {
            meter.count_steps(chunk.len())?;
            chunk.sort_unstable();
        }
        let (mut is_identity, mut listed) = (true, Vec::new());
        for (id, key) in (1..).zip(keys.chunks(SORT_CHUNK_LENGTH).kmerge()) {
            meter.count_steps(1)?;
            ids[key.node as usize] = id;
            is_identity &= key.name.parse() == Ok(id);
            if listed.len() < MAX_LISTED_NAMES {
                listed.push(format!("{id} = {}", key.name.escape_debug()));
            }
        }
        if !is_identity {
            let suffix =
                if keys.len() > listed.len() { ", and so on in order of name" } else { "" };
            notes.insert(0, format!("the processes are {}{suffix}", listed.join(", ")));
        }
        Ok(ids)
    }

    /// Names the finished graphs, and adds them to the family.
    pub fn commit_graphs(self) -> Result<(), Diagnostic> {
        let Self { family, file_name, finished, .. } = self;
        let graph_count = finished.len();
        if graph_count == 0 {
            return Err(Diagnostic::error(format!("{file_name} has no graph")));
        }
        for (number, (mut graph, notes)) in (1..).zip(finished) {
            let name =
                if graph_count == 1 { file_name.into() } else { format!("{file_name}#{number}") };
            if graph.process_count() == 0 {
                return Err(Diagnostic::error(format!("{name} has no processes")));
            }
            family.meter.count_steps(graph.process_count())?;
            family.notes.extend(notes.iter().map(|note| format!("{name}: {note}")));
            graph.name = name;
            family.push_user_graph(graph);
        }
        Ok(())
    }
}

/// Orders names: `root` first, then by the text before a final number, then by that number.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SortKey<'a> {
    is_not_root: bool,
    prefix: Cow<'a, str>,
    /// `i128::MIN` if the name does not end with a number.
    number: i128,
    name: &'a str,
    node: NodeIndex,
}

impl<'a> SortKey<'a> {
    fn new(name: &'a str, node: NodeIndex) -> Self {
        let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let (prefix, number) = match name.parse() {
            Ok(number) => ("", number),
            Err(_) => (prefix, name[prefix.len()..].parse().unwrap_or(i128::MIN)),
        };
        let is_lowercase = prefix.is_ascii() && !prefix.contains(char::is_uppercase);
        let prefix = if is_lowercase { prefix.into() } else { prefix.to_lowercase().into() };
        Self { is_not_root: name != "root", prefix, number, name, node }
    }
}

fn append_value<Owner>(
    columns: &mut BTreeMap<String, Column<Owner>>,
    name: &str,
    entry: (Owner, Arc<str>),
    meter: &mut BudgetMeter,
) -> ReadResult {
    meter.reserve_bytes(size_of_val(&entry))?;
    if let Some(column) = columns.get_mut(name) {
        column.push(entry);
    } else {
        meter.reserve_bytes(4 * STRING_OVERHEAD_BYTES + name.len())?;
        columns.insert(name.to_owned(), vec![entry]);
    }
    Ok(())
}

/// Converts `columns` to a table. `map_column` returns at most two entries for each that it gets.
fn build_table<Key, Owner: Copy + Ord>(
    columns: BTreeMap<String, Column<Key>>,
    meter: &mut BudgetMeter,
    map_column: impl Fn(Column<Key>) -> Column<Owner>,
) -> Result<AttributeTable<Owner>, ReadError> {
    let mut table = AttributeTable::default();
    for (name, column) in columns {
        meter.count_steps(column.len())?;
        meter.reserve_bytes(2 * size_of_val(&column[..]))?;
        let mut column = map_column(column);
        retain_last_values(&mut column);
        if !column.is_empty() {
            table.columns.insert(name, column);
        }
    }
    Ok(table)
}

/// Sorts `column` by owner, and keeps the last value of each owner unless it is empty.
fn retain_last_values<Owner: Copy + Ord>(column: &mut Column<Owner>) {
    column.reverse();
    column.sort_by_key(|entry| entry.0);
    column.dedup_by_key(|entry| entry.0);
    column.retain(|(_, value)| !value.is_empty());
}
