//! Graphviz's DOT language, in full.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use logos::{Lexer, Logos};
use rustc_hash::FxHashSet;

use super::builder::{GraphBuilder, NodeIndex};
use super::error::{ReadError, ReadResult};
use crate::direction::EdgeDirection;
use crate::limits;

type Attributes = BTreeMap<String, String>;

#[derive(Logos, Clone, Debug, PartialEq)]
#[logos(skip r"[ \t\n\x0c\u{a0}]+")]
#[logos(skip(r"(//|#)[^\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
enum Token<'a> {
    #[regex(
        r"[A-Za-z_\u{a1}-\u{10ffff}][A-Za-z_0-9\u{a1}-\u{10ffff}]*|-?(\.[0-9]+|[0-9]+(\.[0-9]*)?)"
    )]
    Word(&'a str),
    #[regex(r#""([^"\\]|\\(.|\n))*""#, lex_quoted)]
    #[token("<", lex_html)]
    Text(String),
    #[regex(r"--|->|[\[\]{};,=:+]")]
    Symbol(&'a str),
}

fn lex_quoted<'a>(lexer: &mut Lexer<'a, Token<'a>>) -> String {
    let text = lexer.slice();
    text[1..text.len() - 1].replace("\\\n", "").replace("\\\"", "\"")
}

fn lex_html<'a>(lexer: &mut Lexer<'a, Token<'a>>) -> Option<String> {
    let rest = lexer.remainder();
    let mut depth = 1;
    let end = rest.find(|c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        depth == 0
    })?;
    lexer.bump(end + 1);
    Some(rest[..end].to_owned())
}

/// Whether the text begins as a DOT file does.
pub(super) fn is_dot(text: &str) -> bool {
    let mut tokens = TokenStream::new(text);
    tokens.consume_keyword("strict");
    (tokens.consume_keyword("graph") || tokens.consume_keyword("digraph"))
        && (tokens.consume_symbol("{") || tokens.parse_id().is_ok() && tokens.consume_symbol("{"))
}

pub(super) fn read_graphs(text: &str, builder: &mut GraphBuilder) -> ReadResult {
    let mut tokens = TokenStream::new(text);
    while tokens.next.is_some() {
        let is_strict = tokens.consume_keyword("strict");
        let is_directed = tokens.consume_keyword("digraph");
        if !is_directed && !tokens.consume_keyword("graph") {
            return Err(tokens.create_mismatch_error("`graph`"));
        }
        builder.is_directed = is_directed;
        let mut parser = DotParser {
            tokens: &mut tokens,
            builder,
            strict_edges: is_strict.then(FxHashSet::default),
            subgraph_count: 0,
            named_subgraphs: HashMap::new(),
        };
        parser.parse_body(&Scope::default())?;
        builder.finish_graph()?;
        tokens.consume_symbol(";");
    }
    Ok(())
}

/// The defaults that `node [...]` and `edge [...]` have set in the enclosing subgraphs.
#[derive(Clone, Default)]
struct Scope {
    node_defaults: Attributes,
    edge_defaults: Attributes,
    depth: usize,
    subgraph_id: usize,
}

/// The defaults and the nodes of one subgraph. A named subgraph may be opened again.
#[derive(Default)]
struct Subgraph {
    id: usize,
    node_defaults: Attributes,
    edge_defaults: Attributes,
    nodes: Vec<NodeIndex>,
}

/// Parses one graph.
struct DotParser<'a, 'text, 'family> {
    tokens: &'a mut TokenStream<'text>,
    builder: &'a mut GraphBuilder<'family>,
    /// The edges so far, if the graph is `strict`.
    strict_edges: Option<FxHashSet<(NodeIndex, NodeIndex)>>,
    subgraph_count: usize,
    /// Keyed by the parent's id and the subgraph's name.
    named_subgraphs: HashMap<(usize, String), Subgraph>,
}

impl DotParser<'_, '_, '_> {
    /// Parses `[NAME] { statements }`, and returns the nodes of that subgraph.
    fn parse_body(&mut self, outer: &Scope) -> ReadResult<Vec<NodeIndex>> {
        let mut key = None;
        if !self.tokens.consume_symbol("{") {
            key = Some((outer.subgraph_id, self.tokens.parse_id()?));
            self.tokens.expect_symbol("{")?;
        }
        self.subgraph_count += 1;
        let reopened = key.as_ref().and_then(|key| self.named_subgraphs.remove(key));
        let mut subgraph =
            reopened.unwrap_or(Subgraph { id: self.subgraph_count, ..<_>::default() });
        let mut scope = Scope { depth: outer.depth + 1, subgraph_id: subgraph.id, ..outer.clone() };
        scope.node_defaults.extend(subgraph.node_defaults.clone());
        scope.edge_defaults.extend(subgraph.edge_defaults.clone());
        let defaults = scope.node_defaults.iter().chain(&scope.edge_defaults);
        let mut meter = self.builder.meter.create_scope();
        let copied_bytes: usize = defaults.map(|(name, value)| estimate_bytes(name, value)).sum();
        meter.reserve_bytes(copied_bytes)?;
        self.builder.meter.count_steps(1 + copied_bytes / 128)?;
        if scope.depth > limits::MAX_NESTING_DEPTH {
            let message = format!("the limit is {} nested subgraphs", limits::MAX_NESTING_DEPTH);
            return Err(self.tokens.create_error(message));
        }
        while !self.tokens.consume_symbol("}") {
            if self.tokens.consume_keyword("node") {
                let attributes = self.parse_attributes()?;
                subgraph.node_defaults.extend(attributes.clone());
                scope.node_defaults.extend(attributes);
            } else if self.tokens.consume_keyword("edge") {
                let attributes = self.parse_attributes()?;
                subgraph.edge_defaults.extend(attributes.clone());
                scope.edge_defaults.extend(attributes);
            } else if self.tokens.consume_keyword("graph") {
                self.parse_attributes()?;
            } else {
                let groups = self.parse_statement(&scope)?;
                if scope.depth > 1 {
                    subgraph.nodes.extend(groups.into_iter().flatten());
                }
            }
            self.builder.meter.count_steps(1)?;
            self.tokens.consume_symbol(";");
        }
        self.builder.meter.count_steps(subgraph.nodes.len())?;
        subgraph.nodes.sort_unstable();
        subgraph.nodes.dedup();
        self.builder.meter.reserve_bytes(2 * size_of_val(&subgraph.nodes[..]))?;
        let nodes = subgraph.nodes.clone();
        if let Some(key) = key {
            self.builder.meter.reserve_bytes(2 * size_of::<Subgraph>() + key.1.len())?;
            self.named_subgraphs.insert(key, subgraph);
        }
        Ok(nodes)
    }

    /// Parses `a [attributes]`, `a -- b -- { c d } [attributes]` or `key = value`, and returns the
    /// nodes of each operand.
    fn parse_statement(&mut self, scope: &Scope) -> ReadResult<Vec<Vec<NodeIndex>>> {
        let is_subgraph = self.tokens.is_at_subgraph();
        let mut groups = vec![self.parse_operand(scope)?];
        let mut meter = self.builder.meter.create_scope();
        while self.tokens.consume_symbol("--") || self.tokens.consume_symbol("->") {
            meter.reserve_bytes(64)?;
            groups.push(self.parse_operand(scope)?);
        }
        let attributes = self.parse_attributes()?;
        if let (false, [nodes]) = (is_subgraph, &groups[..]) {
            for (&node, (name, value)) in nodes.iter().cartesian_product(&attributes) {
                self.builder.set_node_attribute(node, name, value)?;
            }
        }
        for (sources, targets) in groups.iter().tuple_windows() {
            // A product of subgraphs is quadratic in the length of its text.
            let edge_count = sources.len().saturating_mul(targets.len());
            let attribute_count = attributes.len().max(scope.edge_defaults.len());
            self.builder.check_capacity(edge_count, edge_count.saturating_mul(attribute_count))?;
            for (&u, &v) in sources.iter().cartesian_product(targets) {
                self.add_edge(u, v, &scope.edge_defaults, &attributes)?;
            }
        }
        Ok(groups)
    }

    fn add_edge(
        &mut self,
        u: NodeIndex,
        v: NodeIndex,
        defaults: &Attributes,
        attributes: &Attributes,
    ) -> ReadResult {
        let direction = match attributes.get("dir").or(defaults.get("dir")).map(String::as_str) {
            Some("forward") => Some(EdgeDirection::Forward),
            Some("back") => Some(EdgeDirection::Backward),
            Some("both" | "none") => Some(EdgeDirection::Both),
            _ => None,
        };
        self.builder.add_edge(u, v, direction)?;
        // In a strict graph, a repeated edge is the same edge, and takes no defaults again.
        let is_unordered = self.strict_edges.is_some() && !self.builder.is_directed;
        let (u, v) = if is_unordered { (u.min(v), u.max(v)) } else { (u, v) };
        let mut is_new = true;
        if let Some(edges) = &mut self.strict_edges {
            self.builder.meter.reserve_bytes(24)?;
            is_new = edges.insert((u, v));
        }
        let defaults =
            defaults.iter().filter(|(name, _)| is_new && !attributes.contains_key(*name));
        for (name, value) in defaults.chain(attributes) {
            // An empty value on a new edge must not unset the value of a parallel edge.
            if !(is_new && value.is_empty()) {
                self.builder.set_edge_attribute(u, v, name, value)?;
            }
        }
        Ok(())
    }

    /// Parses a subgraph, or nodes with commas between them.
    fn parse_operand(&mut self, scope: &Scope) -> ReadResult<Vec<NodeIndex>> {
        if self.tokens.is_at_subgraph() {
            self.tokens.consume_keyword("subgraph");
            return self.parse_body(scope);
        }
        let mut nodes = Vec::new();
        loop {
            let name = self.tokens.parse_id()?;
            if self.tokens.consume_symbol("=") {
                return self.tokens.parse_id().map(|_| nodes);
            }
            // A port says where on the node to draw the edge.
            while self.tokens.consume_symbol(":") {
                self.tokens.parse_id()?;
            }
            let is_new = !scope.node_defaults.is_empty() && !self.builder.has_node(&name);
            let node = self.builder.add_node(&name)?;
            for (name, value) in scope.node_defaults.iter().take_while(|_| is_new) {
                self.builder.set_node_attribute(node, name, value)?;
            }
            nodes.push(node);
            if !self.tokens.consume_symbol(",") {
                return Ok(nodes);
            }
        }
    }

    fn parse_attributes(&mut self) -> ReadResult<Attributes> {
        let mut attributes = Attributes::new();
        let mut meter = self.builder.meter.create_scope();
        while self.tokens.consume_symbol("[") {
            while !self.tokens.consume_symbol("]") {
                let name = self.tokens.parse_id()?;
                let value = if self.tokens.consume_symbol("=") {
                    self.tokens.parse_id()?
                } else {
                    "true".into()
                };
                meter.reserve_bytes(estimate_bytes(&name, &value))?;
                attributes.insert(name, value);
                let _ = self.tokens.consume_symbol(",") || self.tokens.consume_symbol(";");
            }
        }
        Ok(attributes)
    }
}

/// The memory of one entry of [`Attributes`].
fn estimate_bytes(name: &str, value: &str) -> usize {
    128 + name.len() + value.len()
}

/// The lexer, with one token of lookahead.
struct TokenStream<'a> {
    lexer: Lexer<'a, Token<'a>>,
    next: Option<Result<Token<'a>, ()>>,
}

impl<'a> TokenStream<'a> {
    fn new(text: &'a str) -> Self {
        let mut lexer = Token::lexer(text);
        Self { next: lexer.next(), lexer }
    }

    fn is_at_subgraph(&self) -> bool {
        match self.next {
            Some(Ok(Token::Word(word))) => word.eq_ignore_ascii_case("subgraph"),
            ref other => *other == Some(Ok(Token::Symbol("{"))),
        }
    }

    fn parse_id(&mut self) -> ReadResult<String> {
        let mut name = String::new();
        loop {
            match &self.next {
                Some(Ok(Token::Word(word))) => name += word,
                Some(Ok(Token::Text(text))) => name += text,
                _ => return Err(self.create_mismatch_error("a name")),
            }
            self.next = self.lexer.next();
            if !self.consume_symbol("+") {
                return Ok(name);
            }
        }
    }

    fn consume_keyword(&mut self, keyword: &str) -> bool {
        self.advance_if(
            matches!(self.next, Some(Ok(Token::Word(word))) if word.eq_ignore_ascii_case(keyword)),
        )
    }

    fn consume_symbol(&mut self, symbol: &str) -> bool {
        self.advance_if(self.next == Some(Ok(Token::Symbol(symbol))))
    }

    fn advance_if(&mut self, is_match: bool) -> bool {
        if is_match {
            self.next = self.lexer.next();
        }
        is_match
    }

    fn expect_symbol(&mut self, symbol: &str) -> ReadResult {
        if self.consume_symbol(symbol) {
            Ok(())
        } else {
            Err(self.create_mismatch_error(&format!("`{symbol}`")))
        }
    }

    fn create_mismatch_error(&self, expected: &str) -> ReadError {
        self.create_error(match self.lexer.slice().lines().next() {
            Some(found) if self.next.is_some() => format!("expected {expected}, found `{found}`"),
            _ => format!("expected {expected}, but the file ends"),
        })
    }

    fn create_error(&self, message: String) -> ReadError {
        ReadError::at_offset(self.lexer.source(), self.lexer.span().start, message)
    }
}
