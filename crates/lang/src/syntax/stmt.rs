//! Parses statements.

use stabcheck_source::Diagnostic;

use super::ast::{ExprKind, Stmt, StmtKind};
use super::hints::{PRIMED_ASSIGNMENT_HINT, find_word_hint};
use super::parser::{ParseResult, Parser, TokenRole};
use super::token::TokenKind;

/// The contextual keywords that start a statement, unless they start the target of an assignment.
pub(super) const STATEMENT_KEYWORDS: &[&str] = &["send", "receive", "remove", "assert"];

impl Parser<'_> {
    /// Parses `{ STATEMENTS }`.
    pub(super) fn parse_block(&mut self) -> ParseResult<Vec<Stmt>> {
        self.expect_with_role("{", TokenRole::Brace)?;
        let mut body = Vec::new();
        while !self.consume_with_role("}", TokenRole::Brace) {
            if !self.consume_if(";") {
                self.set_role(TokenRole::Start);
                body.push(self.parse_stmt()?);
            }
        }
        Ok(body)
    }

    fn parse_stmt(&mut self) -> ParseResult<Stmt> {
        let start = self.peek_token().span;
        let kind = self.parse_nested(Self::parse_stmt_kind)?;
        Ok(Stmt { kind, span: self.get_span_since(start) })
    }

    fn parse_stmt_kind(&mut self) -> ParseResult<StmtKind> {
        let token = self.peek_token();
        let is_assignment_target =
            STATEMENT_KEYWORDS.contains(&token.text) && self.is_at_assignment();
        Ok(if self.consume_if("skip") {
            StmtKind::Skip
        } else if self.consume_if("let") {
            let name = self.parse_name("a name to bind")?;
            self.expect_token("=")?;
            StmtKind::Let(name, self.parse_expr()?)
        } else if self.consume_if("if") {
            self.parse_if_stmt()?
        } else if self.consume_if("for") {
            StmtKind::For(self.parse_binder()?.into(), self.parse_block()?)
        } else if self.consume_if("choose") {
            StmtKind::Choose(self.parse_binder()?.into(), self.parse_block()?)
        } else if !is_assignment_target && self.consume_if("send") {
            let message = self.parse_expr()?;
            self.expect_token("to")?;
            StmtKind::Send { message, channel: self.parse_operand()? }
        } else if !is_assignment_target && self.consume_if("receive") {
            let name = self.parse_name("a name for the message")?;
            self.expect_token("from")?;
            StmtKind::Receive(name, self.parse_operand()?)
        } else if !is_assignment_target && self.consume_if("remove") {
            let message = self.parse_expr()?;
            match self.consume_if("from") {
                true => StmtKind::RemoveMessage { message, channel: self.parse_operand()? },
                false => StmtKind::Remove(message),
            }
        } else if !is_assignment_target && self.consume_if("assert") {
            StmtKind::Assert(self.parse_expr()?)
        } else if token.is_name() || token.kind == TokenKind::Number || token.text == "(" {
            self.parse_assignment_or_call()?
        } else {
            return self.report_expected("a statement or `}`", &[]);
        })
    }

    /// Whether the next token is followed by selectors or arguments, and then by `:=` or `=`.
    fn is_at_assignment(&self) -> bool {
        let mut distance = 1;
        loop {
            distance = match (self.peek(distance).text, self.skip_brackets(distance)) {
                (".", _) => distance + 2,
                (_, Some(end)) => end,
                (text, None) => return matches!(text, ":=" | "="),
            };
        }
    }

    fn parse_assignment_or_call(&mut self) -> ParseResult<StmtKind> {
        let first = self.peek_token();
        let target = self.parse_operand()?;
        if let ExprKind::Primed(_) = target.kind {
            let error = Diagnostic::error("a primed value cannot be assigned");
            return self
                .report_error(error.with_label(target.span, "").with_help(PRIMED_ASSIGNMENT_HINT));
        }
        if self.consume_if(":=") {
            return Ok(StmtKind::Assign(target, self.parse_expr()?));
        }
        let next = self.peek_token();
        let is_at_word = matches!(next.kind, TokenKind::Word | TokenKind::Number);
        let is_at_end = matches!(next.text, ";" | "}")
            || (next.starts_line && (is_at_word || next.text == "("));
        match target.kind {
            ExprKind::Name(name) if is_at_end => return Ok(StmtKind::Call(name, Vec::new())),
            ExprKind::Call(callee, args) if is_at_end || is_at_word => {
                if let ExprKind::Name(name) = callee.kind {
                    return Ok(StmtKind::Call(name, args));
                }
                let error = Diagnostic::error("a `proc` is called by its name alone")
                    .with_label(callee.span, "")
                    .with_help(
                        "to change a set or a sequence, assign it, as in `s := append(s, e)`",
                    );
                return self.report_error(error);
            }
            _ => {}
        }
        let mut error = self.make_unexpected_error("`:=`", &[":="]);
        if let Some(help) = find_word_hint(first.text).filter(|_| next.text != "=") {
            error.help = Some(help.to_owned());
        }
        self.report_error(error)
    }

    fn parse_if_stmt(&mut self) -> ParseResult<StmtKind> {
        let condition = self.parse_expr()?;
        let then_body = self.parse_block()?;
        let else_body = match self.consume_if("else") {
            true if self.is_at("if") => vec![self.parse_stmt()?],
            true => self.parse_block()?,
            false => Vec::new(),
        };
        Ok(StmtKind::If(condition, then_body, else_body))
    }
}
