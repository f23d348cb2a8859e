//! The node-link JSON of networkx and D3. Nodes and edges are decoded one at a time.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use super::builder::GraphBuilder;
use super::declarations::NodeDeclarations;
use super::error::{ReadError, ReadResult};
use super::number::normalize_number;
use crate::meter::BudgetMeter;

type Object<'a> = BTreeMap<String, &'a RawValue>;

/// The maximum size in bytes of a node id, which is decoded in full.
const MAX_ID_BYTES: usize = 1 << 16;

/// Top-level keys that identify other JSON graph formats.
const OTHER_FORMATS: [(&str, &str); 6] = [
    ("adjacency", "networkx's adjacency JSON"),
    ("elements", "Cytoscape JSON"),
    ("children", "networkx's tree JSON"),
    ("_subgraph_cnt", "Graphviz JSON"),
    ("graphs", "the JSON Graph Format"),
    ("options", "graphology's JSON"),
];

pub(super) fn read_graph(text: &str, builder: &mut GraphBuilder) -> ReadResult {
    let document = Document { text };
    let root = document.parse_object(text, &builder.meter)?;
    let (nodes, edges) = match (root.get("nodes"), root.get("links"), root.get("edges")) {
        (Some(_), Some(_), Some(edges)) => {
            return Err(document
                .create_error(edges.get(), "there are both `links` and `edges`; remove one"));
        }
        (Some(nodes), Some(edges), None) | (Some(nodes), None, Some(edges)) => (nodes, edges),
        _ => {
            let format = OTHER_FORMATS.iter().find(|(key, _)| root.contains_key(*key));
            let fallback = "JSON without the node-link keys `nodes` and `edges` or `links`";
            return Err(ReadError::Unsupported(format.map_or(fallback, |(_, name)| name)));
        }
    };
    builder.is_directed = root.get("directed").is_some_and(|value| value.get() == "true");
    let mut declarations = NodeDeclarations::new(text);
    let mut has_ids = None;
    for (index, element) in document.split_array(nodes)?.enumerate() {
        let mut object = document.parse_object(element, &builder.meter)?;
        // D3 refers to nodes without an id by their index.
        let id = if *has_ids.get_or_insert(object.contains_key("id")) || object.contains_key("id") {
            document.take_id(&mut object, "id", element)?
        } else {
            index.to_string()
        };
        let node = declarations.declare_node(builder, &id, document.get_offset(element))?;
        for (name, value) in decode_scalars(object) {
            builder.set_node_attribute(node, &name, &value)?;
        }
    }
    for element in document.split_array(edges)? {
        let mut object = document.parse_object(element, &builder.meter)?;
        let source = document.take_id(&mut object, "source", element)?;
        let target = document.take_id(&mut object, "target", element)?;
        let u = declarations.resolve_node(builder, &source, document.get_offset(element))?;
        let v = declarations.resolve_node(builder, &target, document.get_offset(element))?;
        builder.add_edge(u, v, None)?;
        for (name, value) in decode_scalars(object) {
            builder.set_edge_attribute(u, v, &name, &value)?;
        }
    }
    declarations.check_references(builder)?;
    builder.finish_graph()
}

/// Every `fragment` parameter is a slice of `text`.
struct Document<'a> {
    text: &'a str,
}

impl<'a> Document<'a> {
    fn parse_object(&self, fragment: &'a str, meter: &BudgetMeter) -> ReadResult<Object<'a>> {
        if !fragment.trim_start().starts_with('{') {
            return Err(
                self.create_error(fragment, "each node and each edge must be a JSON object")
            );
        }
        // The map has at most one entry for each colon, and the nested objects of the root have most.
        let colon_count = fragment.matches(':').count();
        let nested_count = fragment.matches('{').count();
        meter.create_scope().reserve_bytes(96 * colon_count / nested_count)?;
        serde_json::from_str(fragment).map_err(|error| {
            let preceding_lines = self.text[..self.get_offset(fragment)].matches('\n').count();
            ReadError::at_line(preceding_lines + error.line(), format!("invalid JSON: {error}"))
        })
    }

    /// The text of each element of `array`, which serde_json has validated.
    fn split_array(&self, array: &'a RawValue) -> ReadResult<impl Iterator<Item = &'a str>> {
        let Some(mut remaining) = array.get().strip_prefix('[') else {
            return Err(
                self.create_error(array.get(), "the nodes and the edges must be JSON arrays")
            );
        };
        Ok(std::iter::from_fn(move || {
            let mut stream = Deserializer::from_str(remaining).into_iter::<&RawValue>();
            let element = stream.next()?.ok()?;
            remaining = remaining[stream.byte_offset()..].trim_start().trim_start_matches(',');
            Some(element.get())
        }))
    }

    /// Removes `key` from `object`, whose text is `fragment`, and returns its value as a node name.
    fn take_id(&self, object: &mut Object, key: &str, fragment: &str) -> ReadResult<String> {
        let id = object.remove(key).filter(|id| id.get().len() <= MAX_ID_BYTES);
        let id = id.and_then(|id| serde_json::from_str(id.get()).ok());
        id.as_ref().and_then(format_id).ok_or_else(|| {
            let message =
                format!("expected `{key}` with a string, a number or an array as its value");
            self.create_error(fragment, &message)
        })
    }

    fn get_offset(&self, fragment: &str) -> usize {
        fragment.as_ptr().addr() - self.text.as_ptr().addr()
    }

    fn create_error(&self, fragment: &str, message: &str) -> ReadError {
        ReadError::at_offset(self.text, self.get_offset(fragment), message)
    }
}

/// Formats `id` as networkx does in its other formats. An array is a Python tuple.
fn format_id(id: &Value) -> Option<String> {
    match id {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(normalize_number(&number.to_string()).into_owned()),
        Value::Array(items) => {
            let format_item = |item: &Value| match item {
                Value::String(text) => Some(format!("'{text}'")),
                other => format_id(other),
            };
            let items: Vec<_> = items.iter().map(format_item).collect::<Option<_>>()?;
            Some(format!("({})", items.iter().join(", ")))
        }
        _ => None,
    }
}

/// The entries of `object` as text. An array or an object keeps its JSON text, and `null` is omitted.
fn decode_scalars(object: Object<'_>) -> impl Iterator<Item = (String, String)> {
    object.into_iter().filter(|(_, value)| value.get() != "null").map(|(name, value)| {
        (name, serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned()))
    })
}
