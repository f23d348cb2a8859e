//! GraphML, without nested graphs and hyperedges.

use std::collections::BTreeMap;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion, escape};

use super::builder::GraphBuilder;
use super::declarations::NodeDeclarations;
use super::error::{ReadError, ReadResult, quote_text};
use crate::direction::EdgeDirection;
use crate::limits;
use crate::meter::BudgetMeter;

/// Attribute names and their values.
type Attributes = BTreeMap<String, String>;

pub(super) fn read_graphs(text: &str, builder: &mut GraphBuilder) -> ReadResult {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let (key_names, node_defaults, edge_defaults) = Default::default();
    let meter = builder.meter.create_scope();
    let mut parser = GraphmlParser {
        text,
        reader,
        offset: 0,
        depth: 0,
        meter,
        key_names,
        node_defaults,
        edge_defaults,
    };
    while let Some(root) = parser.read_child()? {
        match root.local_name().into_inner() {
            "graphml" => parser.parse_document(builder)?,
            "gexf" => return Err(ReadError::Unsupported("GEXF")),
            "gxl" => return Err(ReadError::Unsupported("GXL")),
            "graph" => return Err(ReadError::Unsupported("XGMML, or XML without `<graphml>`")),
            "svg" => return Err(ReadError::Unsupported("an SVG image")),
            "html" | "HTML" => return Err(ReadError::Unsupported("an HTML page")),
            "mxfile" => return Err(ReadError::Unsupported("a draw.io diagram")),
            _ => return Err(ReadError::Unsupported("XML other than GraphML")),
        }
    }
    Ok(())
}

struct GraphmlParser<'a> {
    text: &'a str,
    reader: Reader<&'a [u8]>,
    /// The start of the last event in `text`.
    offset: usize,
    /// The number of open elements.
    depth: usize,
    meter: BudgetMeter,
    /// The attribute name of each `<key>`, by its id.
    key_names: BTreeMap<String, String>,
    node_defaults: Attributes,
    edge_defaults: Attributes,
}

impl<'a> GraphmlParser<'a> {
    fn parse_document(&mut self, builder: &mut GraphBuilder) -> ReadResult {
        while let Some(element) = self.read_child()? {
            match element.local_name().into_inner() {
                "key" => self.parse_key(&element)?,
                "graph" => self.parse_graph(&element, builder)?,
                _ => self.skip_element(&element)?,
            }
        }
        Ok(())
    }

    fn parse_key(&mut self, key: &BytesStart) -> ReadResult {
        let id = self.require_attribute(key, "id")?;
        let name = self.get_attribute(key, "attr.name")?.unwrap_or_else(|| id.clone());
        let domain = self.get_attribute(key, "for")?.unwrap_or_else(|| "all".into());
        self.meter.reserve_bytes(512 + 3 * key.len())?;
        while let Some(child) = self.read_child()? {
            if let (Some(value), "default") = (self.read_text()?, child.local_name().into_inner()) {
                if domain == "node" || domain == "all" {
                    self.node_defaults.insert(name.clone(), value.clone());
                }
                if domain == "edge" || domain == "all" {
                    self.edge_defaults.insert(name.clone(), value);
                }
            }
        }
        self.key_names.insert(id, name);
        Ok(())
    }

    fn parse_graph(&mut self, graph: &BytesStart, builder: &mut GraphBuilder) -> ReadResult {
        builder.is_directed =
            self.get_attribute(graph, "edgedefault")?.as_deref() == Some("directed");
        let mut declarations = NodeDeclarations::new(self.text);
        while let Some(element) = self.read_child()? {
            match element.local_name().into_inner() {
                "node" => {
                    let id = self.require_attribute(&element, "id")?;
                    let node = declarations.declare_node(builder, &id, self.offset)?;
                    for (name, value) in self.parse_data(self.node_defaults.clone())? {
                        builder.set_node_attribute(node, &name, &value)?;
                    }
                }
                "edge" => {
                    let source = self.require_attribute(&element, "source")?;
                    let target = self.require_attribute(&element, "target")?;
                    let directed = self.get_attribute(&element, "directed")?;
                    let direction = directed.map(|value| {
                        EdgeDirection::from_is_directed(matches!(value.trim(), "true" | "1"))
                    });
                    let u = declarations.resolve_node(builder, &source, self.offset)?;
                    let v = declarations.resolve_node(builder, &target, self.offset)?;
                    builder.add_edge(u, v, direction)?;
                    for (name, value) in self.parse_data(self.edge_defaults.clone())? {
                        builder.set_edge_attribute(u, v, &name, &value)?;
                    }
                }
                _ => self.skip_element(&element)?,
            }
        }
        declarations.check_references(builder)?;
        builder.finish_graph()
    }

    /// Returns `attributes` updated with the `<data>` children of the current node or edge.
    fn parse_data(&mut self, mut attributes: Attributes) -> ReadResult<Attributes> {
        while let Some(child) = self.read_child()? {
            if child.local_name().into_inner() != "data" {
                self.skip_element(&child)?;
                continue;
            }
            let key = self.require_attribute(&child, "key")?;
            let Some(name) = self.key_names.get(&key).cloned() else {
                return Err(
                    self.create_error(format!("no `<key>` has the id {}", quote_text(&key)))
                );
            };
            attributes.extend(self.read_text()?.map(|value| (name, value)));
        }
        Ok(attributes)
    }

    /// Skips the current element, unless ignoring it would change the graph.
    fn skip_element(&mut self, element: &BytesStart) -> ReadResult {
        let message = match element.local_name().into_inner() {
            "graph" => "nested graphs are not supported; ungroup the nodes",
            "hyperedge" => "hyperedges are not supported",
            "locator" => "`<locator>` refers to another file, which is not supported",
            "node" | "edge" => "nodes and edges must be children of `<graph>`",
            "data" | "desc" | "port" | "key" => return self.read_text().map(drop),
            // Extensions have a namespace prefix.
            _ if element.name().prefix().is_some() => return self.read_text().map(drop),
            name => &format!("{} is not a GraphML element", quote_text(name)),
        };
        Err(self.create_error(message))
    }

    /// Reads to the next child of the current element. Returns `None` after the element's end.
    fn read_child(&mut self) -> ReadResult<Option<BytesStart<'a>>> {
        loop {
            match self.read_event()? {
                Event::Start(element) => return Ok(Some(element)),
                Event::End(_) | Event::Eof => return Ok(None),
                _ => {}
            }
        }
    }

    /// Reads to the end of the current element. Returns its text, or `None` if it has children.
    fn read_text(&mut self) -> ReadResult<Option<String>> {
        let depth = self.depth;
        let (mut content, mut has_children) = (String::new(), false);
        while self.depth >= depth {
            match self.read_event()? {
                Event::Start(_) => has_children = true,
                Event::Text(text) => content += &text,
                Event::CData(text) => content += &text,
                Event::GeneralRef(name) => {
                    let reference = format!("&{};", &*name);
                    content +=
                        &escape::unescape(&reference).map_err(|error| self.create_error(error))?;
                }
                _ => {}
            }
        }
        Ok((!has_children).then_some(content))
    }

    fn read_event(&mut self) -> ReadResult<Event<'a>> {
        self.meter.count_steps(1)?;
        self.offset = self.reader.buffer_position() as usize;
        let event = self.reader.read_event().map_err(|error| self.create_error(error))?;
        match event {
            Event::Start(_) if self.depth == limits::MAX_NESTING_DEPTH => {
                return Err(self.create_error(format!(
                    "the limit is {} nested elements",
                    limits::MAX_NESTING_DEPTH
                )));
            }
            Event::Start(_) => self.depth += 1,
            // The reader rejects an end tag that has no start tag.
            Event::End(_) => self.depth -= 1,
            Event::Eof if self.depth > 0 => {
                return Err(self.create_error("the file ends inside an element"));
            }
            _ => {}
        }
        Ok(event)
    }

    fn get_attribute(&self, element: &BytesStart, name: &str) -> ReadResult<Option<String>> {
        let attribute =
            element.try_get_attribute(name).map_err(|error| self.create_error(error))?;
        let Some(attribute) = attribute else { return Ok(None) };
        let value = attribute.normalized_value(XmlVersion::Implicit1_0);
        Ok(Some(value.map_err(|error| self.create_error(error))?.into_owned()))
    }

    fn require_attribute(&self, element: &BytesStart, name: &str) -> ReadResult<String> {
        self.get_attribute(element, name)?.ok_or_else(|| {
            let tag = element.local_name().into_inner();
            self.create_error(format!("this `<{tag}>` has no `{name}` attribute"))
        })
    }

    fn create_error(&self, message: impl ToString) -> ReadError {
        ReadError::at_offset(self.text, self.offset, message.to_string())
    }
}
