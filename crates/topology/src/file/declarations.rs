//! Checks that each node of a GraphML, GML or JSON graph is declared exactly once.

use rustc_hash::FxHashMap;

use super::builder::{GraphBuilder, NodeIndex};
use super::error::{ReadError, ReadResult, quote_text};

/// An edge may refer to a node before the node's declaration.
pub(super) struct NodeDeclarations<'a> {
    text: &'a str,
    /// The offset in `text` of the first reference to each node that is not yet declared.
    undeclared: FxHashMap<NodeIndex, usize>,
}

impl<'a> NodeDeclarations<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, undeclared: FxHashMap::default() }
    }

    /// Adds the node `id`, whose declaration is at `offset`.
    pub fn declare_node(
        &mut self,
        builder: &mut GraphBuilder,
        id: &str,
        offset: usize,
    ) -> ReadResult<NodeIndex> {
        let is_known = builder.has_node(id);
        let node = builder.add_node(id)?;
        if is_known && self.undeclared.remove(&node).is_none() {
            let message = format!("the node {} is declared twice", quote_text(id));
            return Err(ReadError::at_offset(self.text, offset, message));
        }
        Ok(node)
    }

    /// Returns the node `id`, which an edge at `offset` refers to.
    pub fn resolve_node(
        &mut self,
        builder: &mut GraphBuilder,
        id: &str,
        offset: usize,
    ) -> ReadResult<NodeIndex> {
        let is_known = builder.has_node(id);
        let node = builder.add_node(id)?;
        if !is_known {
            builder.meter.reserve_bytes(32)?;
            self.undeclared.insert(node, offset);
        }
        Ok(node)
    }

    /// Fails if an edge refers to a node that has no declaration.
    pub fn check_references(&self, builder: &GraphBuilder) -> ReadResult {
        let Some((&node, &offset)) = self.undeclared.iter().min() else { return Ok(()) };
        let id = quote_text(&builder.get_node_name(node));
        let message = format!("an edge refers to {id}, but no node is declared with that id");
        Err(ReadError::at_offset(self.text, offset, message))
    }
}
