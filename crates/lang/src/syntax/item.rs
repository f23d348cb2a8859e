//! Parses a program: its header and declarations.

use std::sync::Arc;

use itertools::Itertools;

use super::ast::{
    AbstractSource, Abstraction, Const, ConstRange, Header, Item, Mapping, Message, MessageKind,
    Program, Type, TypeAlias, TypeKind,
};
use super::parser::{ParseResult, Parser, TokenRole};
use super::process::{PROCESS_KEYWORDS, SHARED_KEYWORDS};
use super::token::TokenKind;
use crate::tree::{
    Access, Atomicity, Daemon, Fairness, FairnessStrength, Keyword, KnowledgeSemantics, Name,
};

/// The keywords that start a declaration only outside a process.
#[rustfmt::skip]
pub(super) const PROGRAM_KEYWORDS: &[&str] = &[
    "atomicity", "fairness", "daemon", "knowledge", "graphs", "const", "type", "message", "global",
    "process", "init", "assume", "constraint", "abstraction", "property",
];

/// The token that ends a program.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ProgramEnd {
    EndOfFile,
    /// The `}` of an inline abstraction.
    ClosingBrace,
}

impl Parser<'_> {
    /// Parses the whole text as a program. Declarations that have errors are omitted.
    pub fn parse_file(&mut self) -> Program {
        self.parse_program(ProgramEnd::EndOfFile)
    }

    /// Parses a program up to `end`, which is not consumed.
    fn parse_program(&mut self, end: ProgramEnd) -> Program {
        let mut program = Program::default();
        let first_index = self.token_index;
        if self.parse_program_line(&mut program).is_err() && !self.is_at_item() {
            self.skip_to_declaration(first_index, &[PROGRAM_KEYWORDS, SHARED_KEYWORDS]);
        }
        loop {
            while self.consume_if(";") {}
            if self.is_at_end() || (end == ProgramEnd::ClosingBrace && self.is_at("}")) {
                return program;
            }
            let first_index = self.token_index;
            self.set_role(TokenRole::Declaration);
            if let Ok(item) = self.parse_item() {
                program.items.push(item);
                continue;
            }
            if end == ProgramEnd::EndOfFile {
                self.skip_rest_of_braces(first_index);
            }
            self.skip_to_declaration(first_index, &[PROGRAM_KEYWORDS, SHARED_KEYWORDS]);
        }
    }

    /// Skips the braced body of the declaration that starts at the token `first_index`, if the body
    /// is closed, so that its lines are not parsed as top-level declarations.
    fn skip_rest_of_braces(&mut self, first_index: usize) {
        let brace_depth = self.tokens[first_index].brace_depth;
        self.token_index = self.token_index.max(first_index + 1).min(self.tokens.len() - 1);
        while !self.peek_token().starts_line {
            self.take_token();
        }
        let mut rest = self.tokens[self.token_index..].iter();
        if let Some(length) = rest.position(|token| token.brace_depth <= brace_depth) {
            self.token_index += length;
        }
    }

    fn is_at_item(&self) -> bool {
        PROGRAM_KEYWORDS.contains(&self.peek_token().text)
            || SHARED_KEYWORDS.contains(&self.peek_token().text)
    }

    fn parse_program_line(&mut self, program: &mut Program) -> ParseResult<()> {
        if !self.consume_with_role("program", TokenRole::Declaration) {
            return self.report_expected("`program NAME`", &["program"]);
        }
        program.name = self.parse_word("a name for the program")?;
        if self.consume_if("extends") {
            program.extends =
                self.parse_comma_separated(|parser| parser.parse_quoted("a path in quotes"))?;
        }
        Ok(())
    }

    fn parse_item(&mut self) -> ParseResult<Item> {
        let start = self.peek_token().span;
        Ok(match self.peek_token().text {
            "atomicity" | "fairness" | "daemon" | "knowledge" | "graphs" => {
                Item::Header(self.parse_header()?, self.get_span_since(start))
            }
            "const" => Item::Const(self.parse_const()?),
            "type" => self.parse_type_declaration()?,
            "message" => Item::Message(self.parse_message()?),
            "global" | "channel" => {
                if self.peek(1).text == "channel" && self.peek(2).is_name() {
                    self.take_token();
                }
                Item::Globals(self.parse_variables(Access::Global)?)
            }
            "def" => Item::Def(self.parse_def()?),
            "action" | "optional" | "strong" | "extend" | "drop" | "proc" => {
                Item::Behaviour(self.parse_behaviour()?)
            }
            "process" => Item::Process(self.parse_process()?),
            "init" => {
                self.take_token();
                Item::Init(self.parse_expr()?.into())
            }
            "assume" => {
                self.take_token();
                Item::Assume(self.parse_expr()?)
            }
            "constraint" => {
                self.take_token();
                Item::Constraint(self.parse_expr()?)
            }
            "abstraction" => Item::Abstraction(self.parse_nested(Self::parse_abstraction)?),
            "property" => Item::Property(self.parse_property()?),
            word => {
                let description = "`const`, `process`, `def`, `init` or `property`";
                let error = self.make_unexpected_error(
                    description,
                    &[PROGRAM_KEYWORDS, SHARED_KEYWORDS].concat(),
                );
                return self.report_error(match PROCESS_KEYWORDS.contains(&word) {
                    true => error
                        .with_help(format!("`{word}` is allowed only inside `process i {{ … }}`")),
                    false => error,
                });
            }
        })
    }

    fn parse_header(&mut self) -> ParseResult<Header> {
        Ok(match self.take_token().text {
            "atomicity" => Header::Atomicity(self.parse_keyword(Atomicity::KEYWORDS)?),
            "fairness" => {
                let strength = self.parse_keyword(FairnessStrength::KEYWORDS)?;
                let per_process =
                    matches!(strength, FairnessStrength::Weak | FairnessStrength::Strong)
                        && self.consume_if("per")
                        && self.parse_keyword(&[("process", true), ("action", false)])?;
                Header::Fairness(Fairness { strength, per_process })
            }
            "daemon" => Header::Daemon(self.parse_keyword(Daemon::KEYWORDS)?),
            "knowledge" => Header::Knowledge(self.parse_keyword(KnowledgeSemantics::KEYWORDS)?),
            _ => {
                let mut graphs = Vec::new();
                while !self.peek_token().starts_line || graphs.is_empty() {
                    graphs.extend(self.parse_comma_separated(Self::parse_graph)?);
                    if self.is_at(";") || self.is_at("}") {
                        break;
                    }
                }
                Header::Graphs(graphs)
            }
        })
    }

    /// Parses a graph specification: a string literal, or the text up to a space or a comma. The
    /// commas within an edge list are included.
    fn parse_graph(&mut self) -> ParseResult<Name> {
        let first = self.peek_token();
        if first.kind == TokenKind::Quoted {
            return self.parse_quoted("a graph");
        }
        if self.is_at_end() || self.is_at(",") || (first.starts_line && self.is_at_item()) {
            return self.report_expected("a graph, such as `path:2`", &[]);
        }
        self.set_role(TokenRole::Graph);
        let mut span = self.take_token().span;
        loop {
            let (token, next) = (self.peek_token(), self.peek(1));
            let is_before_edge = first.kind == TokenKind::Number
                && next.kind == TokenKind::Number
                && next.span.start == token.span.end;
            let is_end =
                matches!(token.text, "" | ";" | "}") || (token.text == "," && !is_before_edge);
            if is_end || token.span.start != span.end {
                return Ok(Name { text: self.text[span.to_range()].to_owned(), span });
            }
            self.set_role(TokenRole::Raw);
            span = span.extend_to(self.take_token().span);
        }
    }

    fn parse_const(&mut self) -> ParseResult<Arc<Const>> {
        let (first_index, start) = (self.token_index, self.take_token().span);
        let name = self.parse_name("a name for the constant")?;
        let indices = self.parse_indices()?;
        let mut range = None;
        if self.consume_if(":") {
            let is_subset_range =
                self.peek(1).text == "of" && self.consume_if("subset") && self.consume_if("of");
            let ty = self.parse_type()?;
            range = Some(if is_subset_range {
                ConstRange::Subsets(ty)
            } else {
                ConstRange::Members(ty)
            });
        }
        self.expect_token("=")?;
        let value = self.parse_expr()?;
        let tokens =
            self.tokens[first_index..self.token_index].iter().map(|token| token.text).join(" ");
        Ok(Arc::new(Const {
            name,
            indices,
            range,
            value,
            tokens,
            span: self.get_span_since(start),
        }))
    }

    /// Parses `type NAME = TYPE`. A record is a message type with one kind, which has its name.
    fn parse_type_declaration(&mut self) -> ParseResult<Item> {
        let start = self.take_token().span;
        let name = self.parse_name("a name for the type")?;
        self.expect_token("=")?;
        let (ty, span) = (self.parse_type()?, self.get_span_since(start));
        Ok(match ty {
            Type { kind: TypeKind::Record(record), .. } => {
                let mut record = Arc::into_inner(record).expect("the record has just been parsed");
                record.kinds[0].name = name.clone();
                Item::Message(Arc::new(Message { name, span, ..record }))
            }
            ty => Item::Type(Arc::new(TypeAlias { name, ty, span })),
        })
    }

    fn parse_message(&mut self) -> ParseResult<Arc<Message>> {
        let start = self.take_token().span;
        let name = self.parse_name("a name for the message type")?;
        let kinds = self.parse_braced_list("the first kind of message", |parser| {
            let name = parser.parse_name("a kind of message")?;
            let has_fields = parser.consume_with_role("(", TokenRole::Attached);
            let fields =
                if has_fields { parser.parse_list(")", Self::parse_field)? } else { Vec::new() };
            Ok(MessageKind { name, fields })
        })?;
        Ok(Arc::new(Message { name, kinds, is_record: false, span: self.get_span_since(start) }))
    }

    fn parse_abstraction(&mut self) -> ParseResult<Abstraction> {
        self.take_token();
        let name = self.parse_name("a name for the abstraction")?;
        let (source, has_mapping) = if self.consume_with_role("{", TokenRole::Brace) {
            let program = self.parse_program(ProgramEnd::ClosingBrace);
            self.expect_with_role("}", TokenRole::Brace)?;
            (AbstractSource::Inline(program), self.consume_if("mapping"))
        } else if self.consume_if("=") {
            let path = self.parse_quoted("a path in quotes")?;
            (AbstractSource::File(path), self.consume_if("mapping") || self.is_at("{"))
        } else {
            return self.report_expected("`= \"PATH\"` or `{ program … }`", &[]);
        };
        let mut abstraction = Abstraction { name, source, consts: vec![], mappings: vec![] };
        if has_mapping {
            self.expect_with_role("{", TokenRole::Brace)?;
            while !self.consume_with_role("}", TokenRole::Brace) {
                if !self.consume_if(";") {
                    self.parse_mapping(&mut abstraction)?;
                }
            }
        }
        Ok(abstraction)
    }

    fn parse_mapping(&mut self, abstraction: &mut Abstraction) -> ParseResult<()> {
        self.set_role(TokenRole::Start);
        if self.consume_if("const") {
            let name = self.parse_name("the name of a constant")?;
            self.expect_token("=")?;
            abstraction.consts.push((name, self.parse_expr()?));
        } else {
            let variable = self.parse_operand()?;
            self.expect_token("=")?;
            let value = self.parse_expr()?;
            abstraction.mappings.push(Mapping {
                variable,
                value,
                binders: self.parse_for_clause()?,
            });
        }
        Ok(())
    }
}
