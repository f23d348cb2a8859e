//! Parses expressions, by precedence climbing.

use stabcheck_source::{Diagnostic, Span};

use super::ast::{Binder, Expr, ExprKind};
use super::operator::{BinarySyntax, Precedence};
use super::parser::{ParseResult, Parser, TokenRole};
use super::token::{TokenKind, find_closing_bracket};
use crate::tree::{BinaryOp, Keyword, KnowledgeKind, Quantifier, TemporalOp};

#[derive(Clone, Copy)]
enum Infix {
    Binary(BinaryOp),
    And,
    Or,
    NotIn,
    Is,
}

struct InfixOperator {
    infix: Infix,
    precedence: Precedence,
    /// The lowest precedence of a right operand without parentheses.
    right_precedence: Precedence,
}

impl Parser<'_> {
    /// Parses the whole text as one expression.
    pub fn parse_standalone_expr(&mut self) -> Option<Expr> {
        let expr = self.parse_expr().ok()?;
        if self.is_at_end() { Some(expr) } else { self.report_expected("an operator", &[]).ok() }
    }

    pub(super) fn parse_expr(&mut self) -> ParseResult<Expr> {
        self.parse_operators(Precedence::Leadsto)
    }

    /// Parses an expression that has no comparison or logical operator outside brackets.
    pub(super) fn parse_set_expr(&mut self) -> ParseResult<Expr> {
        self.parse_operators(Precedence::Union)
    }

    /// Parses an expression that has no infix operator outside brackets.
    pub(super) fn parse_operand(&mut self) -> ParseResult<Expr> {
        self.parse_operators(Precedence::Negation)
    }

    pub(super) fn is_infix(&self, distance: usize) -> bool {
        self.peek_infix(distance).is_some()
    }

    /// The token at `distance` as an infix operator, if it is one.
    fn peek_infix(&self, distance: usize) -> Option<InfixOperator> {
        use Precedence::{And, Comparison, Or, Union, Until};
        // Since `;` is optional, a contextual keyword may be a variable that starts a statement.
        let (token, next) = (self.peek(distance), self.peek(distance + 1));
        let is_assignment_target = matches!(next.text, ":=" | "=" | "[" | ".");
        let (infix, precedence, right_precedence) = match token.text {
            "or" => (Infix::Or, Or, And),
            "and" => (Infix::And, And, Until),
            "not" if next.text == "in" => (Infix::NotIn, Comparison, Union),
            "∉" => (Infix::NotIn, Comparison, Union),
            _ if is_assignment_target && token.is_name() => return None,
            "is" => (Infix::Is, Comparison, Union),
            symbol => {
                let syntax = BinarySyntax::from_symbol(symbol)?;
                (Infix::Binary(syntax.op), syntax.precedence, syntax.right_precedence)
            }
        };
        Some(InfixOperator { infix, precedence, right_precedence })
    }

    fn parse_operators(&mut self, min_precedence: Precedence) -> ParseResult<Expr> {
        self.parse_nested(|parser| {
            let (start, first_index) = (parser.peek_token(), parser.token_index);
            let mut left = parser.parse_prefix_expr()?;
            let mut previous_precedence = None;
            while let Some(InfixOperator { infix, precedence, right_precedence }) =
                parser.peek_infix(0).filter(|operator| operator.precedence >= min_precedence)
            {
                if previous_precedence == Some(precedence) && precedence == Precedence::Comparison {
                    let error = Diagnostic::error("comparisons do not chain")
                        .with_label(parser.peek_token().span, "a second comparison")
                        .with_help("join the two with `and`, or put one in brackets");
                    return parser.report_error(error);
                }
                if start.text == "always"
                    && previous_precedence.is_none()
                    && precedence == Precedence::Implies
                {
                    parser.warn_of_always_precedence(left.span);
                }
                let kind = parser.parse_infix(left, infix, right_precedence)?;
                left = Expr { kind, span: parser.get_span_since(start.span) };
                previous_precedence = Some(precedence);
                if precedence == Precedence::Range {
                    parser.mark_range_operators(first_index);
                }
            }
            Ok(left)
        })
    }

    /// Gives the role `Tight` to the unbracketed arithmetic operators from the token `first_index`
    /// on.
    fn mark_range_operators(&mut self, first_index: usize) {
        let mut bracket_depth = 0;
        for (token, role) in
            self.tokens[first_index..self.token_index].iter().zip(&mut self.roles[first_index..])
        {
            match token.text {
                "(" | "[" | "{" => bracket_depth += 1,
                ")" | "]" | "}" => bracket_depth -= 1,
                "+" | "-" | "*" if bracket_depth == 0 && *role == TokenRole::Plain => {
                    *role = TokenRole::Tight
                }
                _ => {}
            }
        }
    }

    fn warn_of_always_precedence(&mut self, always_span: Span) {
        let warning = Diagnostic::warning("`always p => q` means `(always p) => q`")
            .with_label(always_span, "`always` covers only this")
            .with_help("write `always (p => q)`, or `(always p) => q` if that is meant");
        self.diagnostics.push(warning);
    }

    /// Consumes the operator `infix`, and parses its right operand.
    fn parse_infix(
        &mut self,
        left: Expr,
        infix: Infix,
        right_precedence: Precedence,
    ) -> ParseResult<ExprKind> {
        self.increase_depth()?;
        let operator = self.take_token();
        Ok(match infix {
            Infix::Binary(op) => {
                ExprKind::Binary(op, left.into(), self.parse_operators(right_precedence)?.into())
            }
            Infix::And | Infix::Or => {
                let mut operands = vec![left, self.parse_operators(right_precedence)?];
                while self.consume_if(operator.text) {
                    operands.push(self.parse_operators(right_precedence)?);
                }
                if matches!(infix, Infix::And) {
                    ExprKind::And(operands)
                } else {
                    ExprKind::Or(operands)
                }
            }
            Infix::NotIn => {
                self.increase_depth()?;
                self.consume_if("in");
                let set = self.parse_operators(right_precedence)?;
                let span = left.span.extend_to(set.span);
                let kind = ExprKind::Binary(BinaryOp::In, left.into(), set.into());
                ExprKind::Not(Expr { kind, span }.into())
            }
            Infix::Is => ExprKind::Is(left.into(), self.parse_name("a kind of message")?),
        })
    }

    fn parse_prefix_expr(&mut self) -> ParseResult<Expr> {
        let start = self.peek_token().span;
        let kind = if let Some(op) = TemporalOp::from_keyword(self.peek_token().text) {
            self.take_token();
            self.parse_temporal_operand(op)?
        } else if let Some(quantifier) = self.peek_quantifier() {
            self.take_token();
            self.parse_quantified(quantifier)?
        } else if self.consume_if("not") {
            ExprKind::Not(self.parse_operators(Precedence::Comparison)?.into())
        } else if self.consume_with_role("-", TokenRole::Prefix) {
            ExprKind::Negate(self.parse_operand()?.into())
        } else if self.consume_if("if") {
            self.parse_conditional()?
        } else {
            return self.parse_postfix_expr();
        };
        Ok(Expr { kind, span: self.get_span_since(start) })
    }

    fn parse_conditional(&mut self) -> ParseResult<ExprKind> {
        let condition = self.parse_expr()?;
        self.expect_token("then")?;
        let then_value = self.parse_expr()?;
        self.expect_token("else")?;
        Ok(ExprKind::If(condition.into(), then_value.into(), self.parse_expr()?.into()))
    }

    /// Parses the operand of `op`, and records whether it starts as a call of `op` would.
    fn parse_temporal_operand(&mut self, op: TemporalOp) -> ParseResult<ExprKind> {
        let first_index = self.token_index;
        let operand = self.parse_operators(Precedence::Comparison)?;
        let tokens = &self.tokens[first_index..self.token_index];
        let argument = find_closing_bracket(tokens)
            .filter(|&close| tokens[0].text == "(" && close + 1 < tokens.len())
            .map(|close| tokens[0].span.extend_to(tokens[close].span));
        Ok(ExprKind::Temporal { op, operand: operand.into(), argument })
    }

    fn peek_quantifier(&self) -> Option<Quantifier> {
        let texts = [1, 2, 3, 4, 5, 6].map(|distance| self.peek(distance).text);
        let has_binder = matches!(texts, [_, "in", ..] | ["(", _, ",", _, ")", "in"]);
        // `min(a, b) in SET` is a function call: only a binder over `links` binds a pair.
        let has_binder = has_binder && (texts[0] != "(" || self.peek(7).text == "links");
        Quantifier::from_keyword(self.peek_token().text).filter(|quantifier| match quantifier {
            Quantifier::Min | Quantifier::Max => has_binder || texts[0] != "(",
            Quantifier::Argmin | Quantifier::Argmax => has_binder && self.peek(1).is_name(),
            _ => true,
        })
    }

    /// Parses the text after the keyword of `quantifier`. `Q x in A, y in B: …` is desugared to
    /// nested quantifiers.
    fn parse_quantified(&mut self, quantifier: Quantifier) -> ParseResult<ExprKind> {
        use Quantifier::{Count, Exists, Forall, Sum};
        let binder = Box::new(self.parse_binder()?);
        if matches!(quantifier, Forall | Exists | Count | Sum) && self.consume_if(",") {
            let start = self.peek_token().span;
            let kind = self.parse_nested(|parser| parser.parse_quantified(quantifier))?;
            let outer = if quantifier == Count { Sum } else { quantifier };
            let inner = Expr { kind, span: self.get_span_since(start) };
            return Ok(ExprKind::Quantified(outer, binder, inner.into()));
        }
        self.expect_token(":")?;
        Ok(ExprKind::Quantified(quantifier, binder, self.parse_expr()?.into()))
    }

    /// Parses `x in SET if COND`, or `(u, v) in links if COND`.
    pub(super) fn parse_binder(&mut self) -> ParseResult<Binder> {
        let start = self.peek_token().span;
        let is_pair = self.consume_if("(");
        let name = self.parse_name("a name to bind")?;
        let mut second = None;
        if is_pair {
            self.expect_token(",")?;
            second = Some(self.parse_name("a name to bind")?);
            self.expect_token(")")?;
        }
        self.expect_token("in")?;
        let set = self.parse_set_expr()?;
        let filter = self.consume_if("if").then(|| self.parse_expr()).transpose()?;
        Ok(Binder { name, second, set, filter, span: self.get_span_since(start) })
    }

    fn parse_postfix_expr(&mut self) -> ParseResult<Expr> {
        let mut expr = self.parse_atom()?;
        let start = expr.span;
        loop {
            let is_callable = matches!(expr.kind, ExprKind::Name(_) | ExprKind::Member(..));
            // Since `;` is optional, a parenthesis at the start of a line starts a statement.
            let kind = if is_callable
                && !self.peek_token().starts_line
                && self.consume_with_role("(", TokenRole::Attached)
            {
                ExprKind::Call(expr.into(), self.parse_list(")", Self::parse_expr)?)
            } else if self.consume_if(".") {
                ExprKind::Member(expr.into(), self.parse_word("a name after the `.`")?)
            } else if self.consume_with_role("'", TokenRole::Attached) {
                ExprKind::Primed(expr.into())
            } else if self.consume_with_role("[", TokenRole::Attached) {
                let mut index = self.parse_expr()?;
                while self.consume_if(",") {
                    self.increase_depth()?;
                    let kind = ExprKind::Index(expr.into(), index.into());
                    expr = Expr { kind, span: self.get_span_since(start) };
                    index = self.parse_expr()?;
                }
                self.expect_token("]")?;
                ExprKind::Index(expr.into(), index.into())
            } else {
                return Ok(expr);
            };
            self.increase_depth()?;
            expr = Expr { kind, span: self.get_span_since(start) };
        }
    }

    fn parse_atom(&mut self) -> ParseResult<Expr> {
        let token = self.peek_token();
        let kind = match token.text {
            "(" => self.parse_parenthesized()?,
            "{" => self.parse_braced_set()?,
            "[" => self.parse_table()?,
            "true" | "false" => ExprKind::Bool(self.take_token().text == "true"),
            "enabled" | "taken" => {
                self.take_token();
                self.expect_with_role("(", TokenRole::Attached)?;
                let action = self.parse_expr()?.into();
                self.expect_token(")")?;
                if token.text == "taken" {
                    ExprKind::Taken(action)
                } else {
                    ExprKind::Enabled(action)
                }
            }
            "knows" => self.parse_knows(KnowledgeKind::Process)?,
            "common" if self.peek(1).text == "knows" => self.parse_knows(KnowledgeKind::Common)?,
            "distributed" if self.peek(1).text == "knows" => {
                self.parse_knows(KnowledgeKind::Distributed)?
            }
            "min" | "max" | "init" | "bool" => ExprKind::Name(self.parse_word("a name")?),
            _ if token.kind == TokenKind::Number => self.parse_number()?,
            _ if token.is_name() => ExprKind::Name(self.parse_word("a name")?),
            _ => return self.report_expected("an expression", &[]),
        };
        Ok(Expr { kind, span: self.get_span_since(token.span) })
    }

    /// Parses `(a)` or `(a, b, …)`.
    fn parse_parenthesized(&mut self) -> ParseResult<ExprKind> {
        self.take_token();
        let mut components = self.parse_comma_separated(Self::parse_expr)?;
        self.expect_token(")")?;
        Ok(if components.len() == 1 {
            components.remove(0).kind
        } else {
            ExprKind::Tuple(components)
        })
    }

    /// Parses `[a, b, …]` or `[k in SET if COND: VALUE]`.
    fn parse_table(&mut self) -> ParseResult<ExprKind> {
        self.take_token();
        if self.consume_if("]") {
            return Ok(ExprKind::Table(Vec::new()));
        }
        let first = self.parse_expr()?;
        let has_binder = self.is_at(":") || self.is_at("if");
        let first = match first.kind {
            ExprKind::Binary(BinaryOp::In, key, set)
                if has_binder && matches!(key.kind, ExprKind::Name(_)) =>
            {
                let ExprKind::Name(name) = key.kind else {
                    unreachable!("the guard matches a name")
                };
                let filter = self.consume_if("if").then(|| self.parse_expr()).transpose()?;
                let span = self.get_span_since(first.span);
                let binder = Binder { name, second: None, set: *set, filter, span };
                self.expect_token(":")?;
                let value = self.parse_expr()?;
                self.expect_token("]")?;
                return Ok(ExprKind::TableComprehension(binder.into(), value.into()));
            }
            kind => Expr { kind, span: first.span },
        };
        if !self.is_at("]") && !self.consume_if(",") {
            return self.report_expected("`,` or `]`", &[]);
        }
        let mut entries = self.parse_list("]", Self::parse_expr)?;
        entries.insert(0, first);
        Ok(ExprKind::Table(entries))
    }

    fn parse_number(&mut self) -> ParseResult<ExprKind> {
        let token = self.take_token();
        if let Ok(value) = token.text.parse() {
            return Ok(ExprKind::Int(value));
        }
        let error = if token.text.bytes().all(|byte| byte.is_ascii_digit()) {
            Diagnostic::error("this number is too large")
                .with_label(token.span, format!("the largest is {}", i64::MAX))
        } else {
            Diagnostic::error(format!("`{}` is neither a number nor a name", token.text))
                .with_label(token.span, "a number has only digits, and a name starts with a letter")
        };
        self.report_error(error)
    }

    fn parse_braced_set(&mut self) -> ParseResult<ExprKind> {
        self.take_token();
        if self.is_at("}") || self.peek(1).text != "in" {
            return Ok(ExprKind::Set(self.parse_list("}", Self::parse_expr)?));
        }
        let binder = self.parse_binder()?;
        self.expect_token("}")?;
        Ok(ExprKind::Comprehension(binder.into()))
    }

    fn parse_knows(&mut self, knowledge_kind: KnowledgeKind) -> ParseResult<ExprKind> {
        if knowledge_kind != KnowledgeKind::Process {
            self.take_token();
        }
        self.take_token();
        self.expect_with_role("(", TokenRole::Attached)?;
        let processes = self.parse_expr()?;
        self.expect_token(",")?;
        let formula = self.parse_expr()?;
        self.expect_token(")")?;
        Ok(ExprKind::Knows(knowledge_kind, processes.into(), formula.into()))
    }
}
