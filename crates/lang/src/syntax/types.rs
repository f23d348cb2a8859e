//! Parses types.

use std::sync::Arc;

use stabcheck_source::Diagnostic;

use super::ast::{Container, Expr, Message, MessageKind, Type, TypeKind};
use super::parser::{ParseResult, Parser, TokenRole};
use crate::limits::MAX_NESTING;
use crate::tree::Name;

impl Parser<'_> {
    /// Parses a type. An `or nil` belongs to the innermost type before it, other than the members
    /// of a `subset`.
    pub(super) fn parse_type(&mut self) -> ParseResult<Type> {
        let start = self.peek_token().span;
        let mut ty = self.parse_required_type()?;
        if self.consume_if("or") {
            self.expect_token("nil")?;
            ty = Type { kind: TypeKind::Optional(ty.into()), span: self.get_span_since(start) };
        }
        Ok(ty)
    }

    /// Parses a type without a final `or nil` of its own.
    fn parse_required_type(&mut self) -> ParseResult<Type> {
        let start = self.peek_token().span;
        let kind = self.parse_type_kind()?;
        Ok(Type { kind, span: self.get_span_since(start) })
    }

    fn parse_type_kind(&mut self) -> ParseResult<TypeKind> {
        if self.is_at_parenthesized_type() {
            self.take_token();
            let inner = self.parse_nested(Self::parse_type)?;
            self.expect_token(")")?;
            return Ok(inner.kind);
        }
        if !self.is_type_keyword(0) {
            return Ok(TypeKind::Values(self.parse_set_expr()?));
        }
        let lossy = self.consume_if("lossy");
        let keyword = self.take_token();
        let container = match keyword.text {
            "enum" => {
                let parse_value = |parser: &mut Self| parser.parse_name("the name of a value");
                let values =
                    self.parse_braced_list("the first value of the enumeration", parse_value);
                return Ok(TypeKind::Enum(values?));
            }
            "record" => {
                let name = Name { text: keyword.text.to_owned(), span: keyword.span };
                return Ok(TypeKind::Record(
                    self.parse_nested(|parser| parser.parse_record(name))?,
                ));
            }
            "array" => {
                self.take_token();
                return self.parse_array();
            }
            "fifo" => Container::Fifo { lossy, capacity: self.parse_capacity()? },
            "bag" => Container::Bag { lossy, capacity: self.parse_capacity()? },
            "seq" | "set" | "subset" if lossy => {
                let error = Diagnostic::error("only a `fifo` or a `bag` can be `lossy`")
                    .with_label(keyword.span, "")
                    .with_help("write a loss as an optional action");
                return self.report_error(error);
            }
            "seq" => Container::Sequence(self.parse_capacity()?),
            "set" => Container::MessageSet,
            _ => Container::Subset,
        };
        self.parse_element_type(container)
    }

    /// Whether the token at `distance` starts a type, and is not a user's name.
    fn is_type_keyword(&self, distance: usize) -> bool {
        let is_before_of =
            || self.skip_brackets(distance + 1).is_none_or(|end| self.peek(end).text == "of");
        match (self.peek(distance).text, self.peek(distance + 1).text) {
            ("enum", _) | ("record", "{") | ("set" | "subset", "of") => true,
            ("fifo" | "bag" | "seq", "(") | ("array", "[") => is_before_of(),
            ("lossy", "fifo" | "bag" | "seq" | "set" | "subset") => {
                self.is_type_keyword(distance + 1)
            }
            _ => false,
        }
    }

    /// Whether the next token is a `(` around a type that is not also an expression.
    fn is_at_parenthesized_type(&self) -> bool {
        let open_count = (0..MAX_NESTING).take_while(|&index| self.peek(index).text == "(").count();
        let ends_with_nil = |end: usize| {
            end > 3 && [self.peek(end - 3).text, self.peek(end - 2).text] == ["or", "nil"]
        };
        open_count > 0
            && (self.is_type_keyword(open_count)
                || self.skip_brackets(0).is_some_and(ends_with_nil))
    }

    fn parse_capacity(&mut self) -> ParseResult<Expr> {
        self.expect_with_role("(", TokenRole::Attached)?;
        let capacity = self.parse_expr()?;
        self.expect_token(")")?;
        Ok(capacity)
    }

    fn parse_element_type(&mut self, container: Container) -> ParseResult<TypeKind> {
        self.expect_token("of")?;
        let parse_element = match container {
            Container::Subset => Self::parse_required_type,
            _ => Self::parse_type,
        };
        Ok(TypeKind::Container(container, self.parse_nested(parse_element)?.into()))
    }

    /// Parses the text after `array [`. `array [S, T] of U` is desugared to nested arrays.
    fn parse_array(&mut self) -> ParseResult<TypeKind> {
        let container = Container::Array(self.parse_nested(Self::parse_type)?.into());
        if !self.consume_if(",") {
            self.expect_token("]")?;
            return self.parse_element_type(container);
        }
        let start = self.peek_token().span;
        let kind = self.parse_nested(Self::parse_array)?;
        Ok(TypeKind::Container(container, Type { kind, span: self.get_span_since(start) }.into()))
    }

    /// Parses the `{ FIELDS }` of the record type `name`.
    fn parse_record(&mut self, name: Name) -> ParseResult<Arc<Message>> {
        let fields = self.parse_braced_list("the first field of the record", Self::parse_field)?;
        let span = self.get_span_since(name.span);
        let kinds = vec![MessageKind { name: name.clone(), fields }];
        Ok(Arc::new(Message { name, kinds, is_record: true, span }))
    }

    /// Parses `NAME: TYPE`. The name may be reserved, as it is used only after a `.`.
    pub(super) fn parse_field(&mut self) -> ParseResult<(Name, Type)> {
        let name = self.parse_word("the name of a field")?;
        self.expect_token(":")?;
        Ok((name, self.parse_type()?))
    }

    /// Parses a non-empty comma-separated list in braces, which the formatter treats as a block.
    /// `first_description` names the first element, for the error if there is none.
    pub(super) fn parse_braced_list<T>(
        &mut self,
        first_description: &str,
        mut parse_element: impl FnMut(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<Vec<T>> {
        self.expect_with_role("{", TokenRole::Brace)?;
        if self.is_at("}") {
            return self.report_expected(first_description, &[]);
        }
        let elements = self.parse_list("}", |parser| {
            parser.set_role(TokenRole::Start);
            parse_element(parser)
        })?;
        self.roles[self.token_index - 1] = TokenRole::Brace;
        Ok(elements)
    }
}
