//! Parses properties.

use stabcheck_source::Diagnostic;

use super::ast::{Claim, Expr, Property};
use super::item::PROGRAM_KEYWORDS;
use super::parser::{ParseResult, Parser, TokenRole};
use super::process::SHARED_KEYWORDS;
use super::token::TokenKind;
use crate::tree::{Keyword, RefinementPart, TimeUnit};

impl Parser<'_> {
    pub(super) fn parse_property(&mut self) -> ParseResult<Property> {
        self.take_token();
        let name = self.parse_word("a name for the property")?;
        let expect_fails = self.consume_if("expect")
            && self.parse_keyword(&[("fails", true), ("holds", false)])?;
        self.expect_token(":")?;
        let start = self.peek_token().span;
        let claim = self.parse_claim()?;
        Ok(Property { name, expect_fails, claim, span: self.get_span_since(start) })
    }

    fn parse_claim(&mut self) -> ParseResult<Claim> {
        if self.consume_if("closed") {
            return Ok(Claim::Closed(self.parse_expr()?));
        }
        if self.consume_if("from") {
            return self.parse_from_claim();
        }
        let from = if self.consume_if("stabilizes") { None } else { Some(self.parse_expr()?) };
        if from.is_some() && !self.consume_if("converges") {
            let mut error = self.make_unexpected_error("`converges to`", &["converges"]);
            if let Some(from) = from.filter(|_| self.peek_token().starts_line) {
                error.message = "this property does not say where computations start".to_owned();
                error.labels[0].span = from.span;
                error.help = Some("put `from init:` or `from PREDICATE:` before it".to_owned());
            }
            let forms = "`closed P`, `P converges to Q`, `stabilizes to Q` or `from P: F`";
            return self.report_error(error.with_note(format!("a property is {forms}")));
        }
        let weakly = self.consume_if("weakly");
        let silently = !weakly && self.consume_if("silently");
        if !self.consume_if("to") {
            let keywords: &[_] =
                if weakly || silently { &["to"] } else { &["to", "weakly", "silently"] };
            return self.report_expected("`to`", keywords);
        }
        let to = self.parse_expr()?;
        if weakly && self.is_at("within") {
            let error = Diagnostic::error("weak convergence has no bound");
            return self.report_error(error.with_label(self.peek_token().span, ""));
        } else if weakly {
            return Ok(Claim::ConvergesWeakly { from, to });
        }
        let mut within = None;
        if self.consume_if("within") {
            let units = TimeUnit::KEYWORDS;
            let parse_singular_unit = |parser: &mut Self| {
                units.iter().find(|(plural, _)| parser.consume_if(&plural[..plural.len() - 1]))
            };
            let bound = self.parse_expr()?;
            let unit = parse_singular_unit(self)
                .map_or_else(|| self.parse_keyword(units), |unit| Ok(unit.1))?;
            within = Some((bound, unit));
        }
        Ok(Claim::Converges { from, to, silently, within })
    }

    fn parse_from_claim(&mut self) -> ParseResult<Claim> {
        let start = self.parse_expr()?;
        self.expect_token(":")?;
        if self.is_at("reachable") && self.is_expr_start(1) {
            return self.parse_reachable(start);
        }
        let has_abstraction_name = self.peek(1).is_name() && !self.peek(1).starts_line;
        if !(has_abstraction_name && self.consume_if("refines")) {
            return Ok(Claim::From(start, self.parse_expr()?));
        }
        let name = self.parse_name("the name of an abstraction")?;
        let part = self.parse_keyword(RefinementPart::KEYWORDS)?;
        Ok(Claim::Refines(start, name, part))
    }

    /// Whether the token at `distance` can start an expression, and starts no declaration.
    fn is_expr_start(&self, distance: usize) -> bool {
        let (token, next) = (self.peek(distance), self.peek(distance + 1));
        if PROGRAM_KEYWORDS.contains(&token.text) || SHARED_KEYWORDS.contains(&token.text) {
            let has_operand = matches!(next.kind, TokenKind::Word | TokenKind::Number)
                && !next.starts_line
                && !self.is_infix(distance + 1)
                && (token.text != "init" || !PROGRAM_KEYWORDS.contains(&next.text));
            return (token.is_name() || token.text == "init") && !token.starts_line && !has_operand;
        }
        match token.kind {
            TokenKind::Word | TokenKind::Number => !self.is_infix(distance),
            _ => matches!(token.text, "(" | "[" | "{" | "-"),
        }
    }

    /// Parses `reachable TARGET`. If the text is also a formula that starts with the name
    /// `reachable`, the type checker decides by whether that name is declared.
    fn parse_reachable(&mut self, start: Expr) -> ParseResult<Claim> {
        let (first_index, diagnostics) = (self.token_index, self.diagnostics.clone());
        let [word, first, second] = [0, 1, 2].map(|distance| self.peek(distance));
        let formula =
            matches!(first.text, "(" | "[" | "-").then(|| self.parse_expr().ok()).flatten();
        let (formula_end, formula_role) = (self.token_index, self.roles[first_index + 1]);
        (self.token_index, self.diagnostics) = (first_index, diagnostics.clone());
        self.roles[first_index + 1] = TokenRole::Plain;
        let keyword = self.parse_word("`reachable`")?;
        let (target, formula) = match (self.parse_expr(), formula) {
            (Err(_), Some(formula)) => {
                (self.token_index, self.diagnostics) = (formula_end, diagnostics);
                self.roles[first_index + 1] = formula_role;
                return Ok(Claim::From(start, formula));
            }
            (target, formula) => (target?, formula),
        };
        // The formatter cannot resolve names, so it keeps the author's spacing.
        let is_spaced_as_formula = word.span.end == first.span.start
            || (first.text == "-" && first.span.end < second.span.start);
        if formula.is_some() && is_spaced_as_formula {
            self.roles[first_index + 1] = formula_role;
        }
        Ok(Claim::Reachable { start, target, formula: formula.map(|formula| (keyword, formula)) })
    }
}
