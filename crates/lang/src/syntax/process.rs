//! Parses a `process` block, and the declarations that may also occur outside one.

use std::sync::Arc;

use stabcheck_source::Diagnostic;

use super::ast::{
    Action, Behaviour, Binder, Def, Extension, Procedure, Process, ProcessItem, Type, Variable,
};
use super::item::PROGRAM_KEYWORDS;
use super::parser::{ParseResult, Parser, TokenRole};
use super::stmt::STATEMENT_KEYWORDS;
use crate::limits;
use crate::tree::{Access, FairnessKind, Name};

/// The keywords that start a declaration only inside a process.
pub(super) const PROCESS_KEYWORDS: &[&str] = &["public", "private", "input", "observes"];
/// The keywords that start a declaration both inside and outside a process.
pub(super) const SHARED_KEYWORDS: &[&str] =
    &["def", "channel", "action", "optional", "strong", "extend", "drop", "proc"];

impl Parser<'_> {
    pub(super) fn parse_process(&mut self) -> ParseResult<Process> {
        let start = self.take_token().span;
        let process_name = self.parse_name("a name for the process, such as `i`")?;
        let condition = self.consume_if("if").then(|| self.parse_expr()).transpose()?;
        let span = self.get_span_since(start);
        self.expect_with_role("{", TokenRole::Brace)?;
        let (mut items, mut is_error_free) = (Vec::new(), true);
        while !self.consume_with_role("}", TokenRole::Brace) {
            let first_index = self.token_index;
            if self.is_at_end() || PROGRAM_KEYWORDS.contains(&self.peek_token().text) {
                // Error recovery may have skipped the closing brace.
                if is_error_free {
                    let error = self
                        .make_unexpected_error("`}`", &[])
                        .with_label(span, "this block is not closed");
                    self.diagnostics.push(match self.peek_token().text {
                        "" => error,
                        word => {
                            error.with_note(format!("`{word}` is allowed only outside a process"))
                        }
                    });
                }
                break;
            } else if !self.consume_if(";") {
                self.set_role(TokenRole::Declaration);
                if let Ok(item) = self.parse_process_item() {
                    items.push(item);
                } else {
                    is_error_free = false;
                    self.skip_to_declaration(
                        first_index,
                        &[PROCESS_KEYWORDS, SHARED_KEYWORDS, PROGRAM_KEYWORDS],
                    );
                }
            }
        }
        Ok(Process {
            process_name,
            condition: condition.map(Arc::new),
            items,
            span,
            full_span: self.get_span_since(start),
        })
    }

    fn parse_process_item(&mut self) -> ParseResult<ProcessItem> {
        Ok(match self.peek_token().text {
            "public" => ProcessItem::Variables(self.parse_variables(Access::Public)?),
            "private" => ProcessItem::Variables(self.parse_variables(Access::Private)?),
            "input" => ProcessItem::Variables(self.parse_variables(Access::Input)?),
            "channel" => ProcessItem::Variables(self.parse_variables(Access::Channel)?),
            "def" => ProcessItem::Def(self.parse_def()?),
            "action" | "optional" | "strong" | "extend" | "drop" | "proc" => {
                ProcessItem::Behaviour(self.parse_behaviour()?)
            }
            "observes" => {
                self.take_token();
                ProcessItem::Observes(
                    self.parse_comma_separated(Self::parse_expr)?,
                    self.parse_for_clause()?,
                )
            }
            _ => {
                let description = "`public`, `private`, `def`, `action` or `}`";
                return self
                    .report_expected(description, &[PROCESS_KEYWORDS, SHARED_KEYWORDS].concat());
            }
        })
    }

    pub(super) fn parse_behaviour(&mut self) -> ParseResult<Behaviour> {
        Ok(match self.peek_token().text {
            "optional" => Behaviour::Action(self.parse_action(FairnessKind::Optional)?),
            "strong" => Behaviour::Action(self.parse_action(FairnessKind::Strong)?),
            "extend" => Behaviour::Extend(self.parse_extension()?),
            "drop" => {
                self.take_token();
                self.expect_token("action")?;
                Behaviour::Drop(self.parse_word("the name of an action")?)
            }
            "proc" => Behaviour::Procedure(self.parse_procedure()?),
            _ => Behaviour::Action(self.parse_action(FairnessKind::Default)?),
        })
    }

    /// Parses an optional `for x in A, y in B`.
    pub(super) fn parse_for_clause(&mut self) -> ParseResult<Vec<Binder>> {
        if self.consume_if("for") {
            self.parse_comma_separated(Self::parse_binder)
        } else {
            Ok(Vec::new())
        }
    }

    /// Parses an optional `[x in A, y in B]` or `[x in A][y in B]`.
    pub(super) fn parse_indices(&mut self) -> ParseResult<Vec<Binder>> {
        let mut indices = Vec::new();
        while self.consume_with_role("[", TokenRole::Attached) {
            indices.extend(self.parse_comma_separated(Self::parse_binder)?);
            self.expect_token("]")?;
        }
        if let Some(second) = indices.iter().find_map(|index| index.second.as_ref()) {
            let error = Diagnostic::error("an index is one value, not a pair")
                .with_label(second.span, "")
                .with_help("write `[u in procs, v in u.nbrs]`");
            return self.report_error(error);
        }
        Ok(indices)
    }

    pub(super) fn parse_variables(&mut self, access: Access) -> ParseResult<Vec<Arc<Variable>>> {
        let keyword = self.take_token();
        let names = self.parse_comma_separated(|parser| {
            Ok((parser.parse_name("the name of a variable")?, parser.parse_indices()?))
        })?;
        self.expect_token(":")?;
        let ty = Arc::new(self.parse_type()?);
        if self.is_at(":=") {
            return self.report_expected("`=`", &["="]);
        }
        let initial = self.consume_if("=").then(|| self.parse_expr()).transpose()?.map(Arc::new);
        let span = self.get_span_since(keyword.span);
        let make_variable = |(name, indices)| Variable {
            name,
            access,
            indices,
            ty: ty.clone(),
            initial: initial.clone(),
            span,
        };
        Ok(names.into_iter().map(make_variable).map(Arc::new).collect())
    }

    pub(super) fn parse_def(&mut self) -> ParseResult<Arc<Def>> {
        let start = self.take_token().span;
        let name = self.parse_name("a name for the `def`")?;
        let params = self.parse_params("def")?;
        self.expect_token("=")?;
        let body = self.parse_expr()?;
        Ok(Arc::new(Def { name, params, body, span: self.get_span_since(start) }))
    }

    fn parse_procedure(&mut self) -> ParseResult<Arc<Procedure>> {
        let start = self.take_token().span;
        let name = self.parse_name("a name for the `proc`")?;
        if STATEMENT_KEYWORDS.contains(&&*name.text) {
            let error = Diagnostic::error(format!("a `proc` cannot be called `{}`", name.text));
            return self.report_error(error.with_label(name.span, "this word starts a statement"));
        }
        let (params, body) = (self.parse_params("proc")?, self.parse_block()?);
        Ok(Arc::new(Procedure { name, params, body, span: self.get_span_since(start) }))
    }

    /// Parses the optional `(a, b: TYPE)` of a declaration that starts with `keyword`.
    fn parse_params(&mut self, keyword: &str) -> ParseResult<Vec<(Name, Option<Type>)>> {
        let mut params = Vec::new();
        if self.consume_with_role("(", TokenRole::Attached) {
            params = self.parse_list(")", |parser| {
                Ok((
                    parser.parse_name("a parameter")?,
                    parser.consume_if(":").then(|| parser.parse_type()).transpose()?,
                ))
            })?;
        }
        if let Some((extra, _)) = params.get(limits::MAX_PARAMETERS) {
            let message =
                format!("a `{keyword}` has at most {} parameters", limits::MAX_PARAMETERS);
            return self.report_error(Diagnostic::error(message).with_label(extra.span, ""));
        }
        Ok(params)
    }

    fn parse_action(&mut self, fairness_kind: FairnessKind) -> ParseResult<Arc<Action>> {
        let start = self.peek_token().span;
        if fairness_kind != FairnessKind::Default {
            self.take_token();
        }
        self.expect_token("action")?;
        let name = self.parse_word("a name for the action")?;
        let params = self.parse_indices()?;
        self.expect_token(":")?;
        let guard = self.parse_expr()?;
        self.expect_token("->")?;
        let body = self.parse_block()?;
        Ok(Arc::new(Action {
            name,
            fairness_kind,
            params,
            guard,
            body,
            span: self.get_span_since(start),
        }))
    }

    fn parse_extension(&mut self) -> ParseResult<Arc<Extension>> {
        let start = self.take_token().span;
        self.expect_token("action")?;
        let name = self.parse_word("the name of an action")?;
        let mut params = self.parse_extension_params()?;
        let rename =
            self.consume_if("as").then(|| self.parse_word("the action's new name")).transpose()?;
        if params.is_empty() {
            params = self.parse_extension_params()?;
        }
        let guard = self.consume_if(":").then(|| self.parse_expr()).transpose()?;
        if rename.is_none() && guard.is_none() && !self.is_at("->") {
            return self.report_expected("`as`, `:` or `->`", &[]);
        }
        let body = if self.consume_if("->") { self.parse_block()? } else { Vec::new() };
        Ok(Arc::new(Extension {
            name,
            params,
            rename,
            guard,
            body,
            span: self.get_span_since(start),
        }))
    }

    fn parse_extension_params(&mut self) -> ParseResult<Vec<Name>> {
        let mut params = Vec::new();
        while self.consume_with_role("[", TokenRole::Attached) {
            params.extend(
                self.parse_comma_separated(|parser| parser.parse_name("a name for the parameter"))?,
            );
            if self.is_at("in") {
                let error = self.make_unexpected_error("`]`", &[]);
                return self.report_error(
                    error.with_help("give only a name: the action keeps its instances"),
                );
            }
            self.expect_token("]")?;
        }
        Ok(params)
    }
}
