//! The Graph Modelling Language, as networkx, igraph, yEd and the Internet Topology Zoo write it.

use std::borrow::Cow;

use logos::{Lexer, Logos};

use super::builder::{GraphBuilder, NameSet, NodeIndex};
use super::declarations::NodeDeclarations;
use super::error::{ReadError, ReadResult, quote_text};
use super::number::normalize_number;
use crate::limits;

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[ \t\n\x0c\u{a0}]+")]
#[logos(skip(r"#[^\n]*", allow_greedy = true))]
enum Token<'a> {
    #[regex(r"[A-Za-z0-9_.+-]+")]
    Word(&'a str),
    #[regex(r#""[^"]*""#, |lexer| lexer.slice().trim_matches('"'))]
    Quoted(&'a str),
    #[token("[")]
    ListStart,
    #[token("]")]
    ListEnd,
}

enum GmlValue<'a> {
    Scalar(Cow<'a, str>),
    /// The parser is positioned after the list's `[`.
    List,
}

type Entries<'a> = Vec<(&'a str, Cow<'a, str>)>;

/// Whether the text has `graph [` after a few entries such as `Creator "yFiles"`.
pub(super) fn is_gml(text: &str) -> bool {
    let mut parser = GmlParser { lexer: Token::lexer(text) };
    let entries = std::iter::from_fn(|| parser.parse_entry(0).ok().flatten());
    let first_list = entries.take(20).find(|(_, value)| matches!(value, GmlValue::List));
    first_list.is_some_and(|(key, _)| key == "graph")
}

pub(super) fn read_graphs(text: &str, builder: &mut GraphBuilder) -> ReadResult {
    let mut parser = GmlParser { lexer: Token::lexer(text) };
    while let Some(entry) = parser.parse_entry(0)? {
        builder.meter.count_steps(1)?;
        match entry {
            ("graph", GmlValue::List) => parser.parse_graph(builder)?,
            (key @ ("node" | "edge"), _) => {
                return Err(parser.create_error(format!("`{key}` is outside `graph [ ]`")));
            }
            (_, GmlValue::List) => _ = parser.parse_list(1, builder)?,
            _ => {}
        }
    }
    Ok(())
}

struct GmlParser<'a> {
    lexer: Lexer<'a, Token<'a>>,
}

impl<'a> GmlParser<'a> {
    fn parse_graph(&mut self, builder: &mut GraphBuilder) -> ReadResult {
        let text = self.lexer.source();
        let mut declarations = NodeDeclarations::new(text);
        let mut labels: Vec<(NodeIndex, Option<Cow<str>>)> = Vec::new();
        while let Some((key, value)) = self.parse_entry(1)? {
            builder.meter.count_steps(1)?;
            let offset = self.lexer.span().start;
            let entries = match value {
                GmlValue::List => self.parse_list(2, builder)?,
                GmlValue::Scalar(_) if key == "node" || key == "edge" => Vec::new(),
                GmlValue::Scalar(value) => {
                    builder.is_directed |= key == "directed" && value == "1";
                    continue;
                }
            };
            let get_id = |id_key: &str| {
                let mut values = entries.iter().filter(|(name, _)| *name == id_key);
                let (Some((_, id)), None) = (values.next(), values.next()) else {
                    let message = format!("this `{key}` must have exactly one `{id_key}`");
                    return Err(ReadError::at_offset(text, offset, message));
                };
                Ok(normalize_number(id))
            };
            if key == "node" {
                // yEd writes the frame around a group as a node, which is not a process.
                if entries.iter().any(|(name, value)| *name == "isGroup" && value == "1") {
                    let message = "yEd's groups are not supported; ungroup the nodes";
                    return Err(ReadError::at_offset(text, offset, message));
                }
                let node = declarations.declare_node(builder, &get_id("id")?, offset)?;
                for (name, value) in entries.iter().filter(|(name, _)| *name != "id") {
                    builder.set_node_attribute(node, name, value)?;
                }
                let label = entries.into_iter().find(|(name, _)| *name == "label");
                builder.meter.reserve_bytes(128)?;
                labels.push((node, label.map(|(_, value)| value)));
            } else if key == "edge" {
                let u = declarations.resolve_node(builder, &get_id("source")?, offset)?;
                let v = declarations.resolve_node(builder, &get_id("target")?, offset)?;
                builder.add_edge(u, v, None)?;
                for (name, value) in &entries {
                    if !matches!(*name, "source" | "target") {
                        builder.set_edge_attribute(u, v, name, value)?;
                    }
                }
            }
        }
        declarations.check_references(builder)?;
        // networkx writes a node's name as its label, and its position as its id.
        labels.sort_unstable_by_key(|(node, _)| *node);
        let names: NameSet =
            labels.iter().filter_map(|(_, label)| label.as_deref()).map(Box::from).collect();
        if names.len() == labels.len() {
            builder.rename_nodes(names);
        }
        builder.finish_graph()
    }

    /// Parses the rest of a list at `depth`, and returns its scalar entries.
    fn parse_list(&mut self, depth: usize, builder: &mut GraphBuilder) -> ReadResult<Entries<'a>> {
        if depth > limits::MAX_NESTING_DEPTH {
            return Err(self
                .create_error(format!("the limit is {} nested lists", limits::MAX_NESTING_DEPTH)));
        }
        let mut meter = builder.meter.create_scope();
        let mut entries = Vec::new();
        while let Some(entry) = self.parse_entry(depth)? {
            builder.meter.count_steps(1)?;
            match entry {
                (key, GmlValue::Scalar(value)) => {
                    meter.reserve_bytes(64)?;
                    entries.push((key, value));
                }
                ("graph" | "node" | "edge", GmlValue::List) => {
                    return Err(
                        self.create_error("nested graphs are not supported; is a `]` missing?")
                    );
                }
                (_, GmlValue::List) => _ = self.parse_list(depth + 1, builder)?,
            }
        }
        Ok(entries)
    }

    /// Parses a key and its value. Returns `None` at the end of the list, or of the file at depth 0.
    fn parse_entry(&mut self, depth: usize) -> ReadResult<Option<(&'a str, GmlValue<'a>)>> {
        let key = match self.lexer.next() {
            None if depth == 0 => return Ok(None),
            Some(Ok(Token::ListEnd)) if depth > 0 => return Ok(None),
            Some(Ok(Token::Word(key)))
                if key.starts_with(|c: char| c.is_alphabetic() || c == '_') =>
            {
                key
            }
            _ => {
                return Err(self.create_mismatch_error(if depth == 0 {
                    "a key"
                } else {
                    "a key or `]`"
                }));
            }
        };
        let value = match self.lexer.next() {
            Some(Ok(Token::ListStart)) => GmlValue::List,
            Some(Ok(Token::Word(word))) => GmlValue::Scalar(word.into()),
            // Some writers do not escape `&`.
            Some(Ok(Token::Quoted(text))) => {
                GmlValue::Scalar(quick_xml::escape::unescape(text).unwrap_or(text.into()))
            }
            _ => {
                return Err(self.create_mismatch_error(&format!("a value for {}", quote_text(key))));
            }
        };
        Ok(Some((key, value)))
    }

    fn create_mismatch_error(&self, expected: &str) -> ReadError {
        self.create_error(match self.lexer.slice() {
            "" => format!("expected {expected}, but the file ends"),
            found => format!("expected {expected}, found {}", quote_text(found)),
        })
    }

    fn create_error(&self, message: impl Into<String>) -> ReadError {
        ReadError::at_offset(self.lexer.source(), self.lexer.span().start, message)
    }
}
