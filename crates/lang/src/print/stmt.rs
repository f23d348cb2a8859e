//! Prints statements, one to a line.

use super::{Anchor, Printer, Style, print_braced};
use crate::tree::{BinaryOp, Selector, Stmt, StmtKind};

/// The maximum total size of the head and the body of a block that is printed on one line.
const MAX_INLINE_BLOCK_BYTES: usize = 80;

impl Printer<'_> {
    /// `head { body }`, with a final line end.
    pub(super) fn print_body(&mut self, head: &str, body: &[Stmt]) -> String {
        let text: String =
            self.with_scope(|printer| body.iter().map(|stmt| printer.print_stmt(stmt)).collect());
        let text = if body.is_empty() { "skip" } else { text.trim_end() };
        let is_short = !text.contains('\n') && head.len() + text.len() <= MAX_INLINE_BLOCK_BYTES;
        if is_short && self.style == Style::Source {
            format!("{head} {{ {text} }}\n")
        } else {
            print_braced(head, text)
        }
    }

    fn print_stmt(&mut self, stmt: &Stmt) -> String {
        self.print_comment(Anchor::Statement(stmt.span)) + &self.print_stmt_kind(&stmt.kind)
    }

    fn print_stmt_kind(&mut self, kind: &StmtKind) -> String {
        match kind {
            StmtKind::Assign(place, value) => {
                format!("{} := {}\n", self.print_place(place), self.print_expr(value))
            }
            StmtKind::AssignPart { place, path, value } => {
                let mut target = self.print_place(place);
                for selector in path {
                    target += &match selector {
                        Selector::Entry(key) => format!("[{}]", self.print_expr(key)),
                        Selector::Field(_, field) => format!(".{field}"),
                    };
                }
                format!("{target} := {}\n", self.print_expr(value))
            }
            StmtKind::Assert(condition) => format!("assert {}\n", self.print_expr(condition)),
            StmtKind::RemoveMessage(channel, message) => {
                format!("remove {} from {}\n", self.print_expr(message), self.print_place(channel))
            }
            StmtKind::Let(local, value) => {
                let value = self.print_expr(value);
                format!("let {} = {value}\n", self.bind_local(local))
            }
            StmtKind::If(condition, then_body, else_body) => {
                let head = format!("if {}", self.print_delimited(condition));
                let text = self.print_body(&head, then_body);
                match &else_body[..] {
                    [] => text,
                    [Stmt { kind: kind @ StmtKind::If(..), .. }] => {
                        format!("{} else {}", text.trim_end(), self.print_stmt_kind(kind))
                    }
                    _ => self.print_body(&format!("{} else", text.trim_end()), else_body),
                }
            }
            StmtKind::For(binder, body) | StmtKind::Choose(binder, body) => {
                let keyword = if matches!(kind, StmtKind::For(..)) { "for" } else { "choose" };
                self.with_scope(|printer| {
                    let head = format!("{keyword} {}", printer.print_binder(binder));
                    printer.print_body(&head, body)
                })
            }
            StmtKind::Send(channel, message) => {
                format!("send {} to {}\n", self.print_expr(message), self.print_place(channel))
            }
            StmtKind::Remove { channel, first, last } => {
                let channel = self.print_place(channel);
                let indices = match last {
                    Some(last) => self.print_binary(first, BinaryOp::Range, last),
                    None => self.print_expr(first),
                };
                format!("remove {channel}[{indices}]\n")
            }
        }
    }
}
