//! The operators of mutation testing. Each deletes an action, a conjunct of a guard, or a statement.

use stabcheck_lang::tree::{Action, Expr, ExprKind, Spec, Stmt, StmtKind};
use stabcheck_lang::visit::mutable::{Visitor, walk_stmt, walk_stmts};
use stabcheck_results::{Mutation, MutationKind};

/// One application of an operator to one node of a spec. It holds no copy of the spec.
#[derive(Clone, Debug)]
pub struct MutationSite {
    mutation: Mutation,
    /// `None` for an action of no process.
    block_index: Option<usize>,
    action_index: usize,
    /// The index of the mutated node in the order of [`visit_targets`].
    target_index: usize,
}

impl MutationSite {
    /// Lists the mutation sites of `spec`, action by action.
    pub fn list_all(spec: &Spec) -> Vec<Self> {
        let mut sites = Vec::new();
        let blocks = spec.blocks.iter().enumerate();
        let action_lists = blocks.map(|(index, block)| (Some(index), &block.actions));
        for (block_index, actions) in action_lists.chain([(None, &spec.actions)]) {
            for (action_index, action) in actions.iter().enumerate() {
                let first_index = sites.len();
                visit_targets(&mut action.clone(), |target| {
                    let (kind, span) = match target {
                        Target::Action(_) => (MutationKind::Action, action.name.span),
                        Target::Conjunct(conjunct) => (MutationKind::Conjunct, conjunct.span),
                        Target::Statement(stmt) => (MutationKind::Statement, stmt.span),
                    };
                    let mutation = Mutation { action: action.name.text.clone(), kind, span };
                    let target_index = sites.len() - first_index;
                    sites.push(Self { mutation, block_index, action_index, target_index });
                });
            }
        }
        sites
    }

    /// The description of the mutation, for a report.
    pub fn mutation(&self) -> &Mutation {
        &self.mutation
    }

    /// Returns a mutated copy of `spec`, which must be the spec that this site was listed from.
    pub fn apply_to(&self, spec: &Spec) -> Spec {
        let (mut mutant, mut target_indices) = (spec.clone(), 0..);
        let action = match self.block_index {
            Some(index) => &mut mutant.blocks[index].actions[self.action_index],
            None => &mut mutant.actions[self.action_index],
        };
        let guard_span = action.guard.span;
        visit_targets(action, |target| match target {
            _ if target_indices.next() != Some(self.target_index) => {}
            Target::Action(guard) => guard.kind = ExprKind::Bool(false),
            Target::Conjunct(conjunct) => conjunct.kind = ExprKind::Bool(true),
            Target::Statement(stmt) => {
                let condition = Expr::new(ExprKind::Bool(true), guard_span);
                stmt.kind = StmtKind::If(condition, Vec::new(), Vec::new());
            }
        });
        mutant
    }
}

/// A node that an operator applies to.
enum Target<'a> {
    /// The whole guard, which becomes false. The action stays declared for predicates that name it.
    Action(&'a mut Expr),
    /// A conjunct of a guard, which becomes true.
    Conjunct(&'a mut Expr),
    /// An assignment, a `send` or a `remove`, which becomes a statement with no effect.
    Statement(&'a mut Stmt),
}

/// Calls `callback` on each target in `action`, in pre-order.
fn visit_targets(action: &mut Action, mut callback: impl FnMut(Target)) {
    callback(Target::Action(&mut action.guard));
    let mut visitor = TargetVisitor(callback);
    visitor.visit_conjunct(&mut action.guard);
    walk_stmts(&mut visitor, &mut action.body);
}

struct TargetVisitor<F>(F);

impl<F: FnMut(Target)> TargetVisitor<F> {
    fn visit_conjunct(&mut self, conjunct: &mut Expr) {
        if !matches!(conjunct.kind, ExprKind::And(_) | ExprKind::Bool(_)) {
            self.0(Target::Conjunct(conjunct));
        }
        self.visit_nested_conjuncts(conjunct);
    }

    /// Descends only through `and`, `or` and quantifier bodies, so not under a negation.
    fn visit_nested_conjuncts(&mut self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::And(operands) => {
                operands.iter_mut().for_each(|operand| self.visit_conjunct(operand));
            }
            ExprKind::Or(operands) => {
                operands.iter_mut().for_each(|operand| self.visit_nested_conjuncts(operand));
            }
            ExprKind::Quantified(_, _, body) => self.visit_nested_conjuncts(body),
            _ => {}
        }
    }
}

impl<F: FnMut(Target)> Visitor for TargetVisitor<F> {
    fn visit_stmt(&mut self, stmt: &mut Stmt) {
        match stmt.kind {
            StmtKind::Assign(..)
            | StmtKind::AssignPart { .. }
            | StmtKind::Send(..)
            | StmtKind::Remove { .. }
            | StmtKind::RemoveMessage(..) => {
                self.0(Target::Statement(stmt));
            }
            StmtKind::Let(..) | StmtKind::If(..) | StmtKind::For(..) | StmtKind::Choose(..) => {
                walk_stmt(self, stmt);
            }
            // An assertion is part of the specification, and not of the program under test.
            StmtKind::Assert(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use stabcheck_lang::print::{Comments, print_spec};
    use stabcheck_lang::{load_program, read_file};
    use stabcheck_source::Sources;

    use super::*;

    #[test]
    fn each_site_deletes_exactly_one_node() {
        let text = "program P process i { public x, y: bool
            action a: x and not (x and y) -> { let v = y  if v { x := v } y := x } }";
        let mut sources = Sources::default();
        let loaded = load_program(&mut sources, "p.gc".as_ref(), text, &read_file);
        let spec = loaded.program.unwrap().spec;
        let print_line =
            |spec: &Spec| print_spec(spec, &Comments::default()).split_whitespace().join(" ");

        let expected = [
            (MutationKind::Action, "a", "x and not (x and y)", "false"),
            (MutationKind::Conjunct, "x", "a: x and", "a: true and"),
            (MutationKind::Conjunct, "not (x and y)", "not (x and y)", "true"),
            (MutationKind::Statement, "x := v", "x := v", "if true { skip }"),
            (MutationKind::Statement, "y := x", "y := x", "if true { skip }"),
        ];
        let sites = MutationSite::list_all(&spec);
        for (site, (kind, source_text, old, new)) in sites.iter().zip_eq(expected) {
            assert_eq!(site.mutation().kind, kind);
            assert_eq!(sources.get_slice(site.mutation().span), source_text);
            assert_eq!(print_line(&site.apply_to(&spec)), print_line(&spec).replace(old, new));
        }
    }

    #[test]
    fn mutates_actions_of_no_process_and_keeps_assertions() {
        let text = "program P global s: seq(1) of bool  channel c: set of bool
            action a: true -> { assert len(s) > 0; s[1] := true; remove true from c }";
        let mut sources = Sources::default();
        let loaded = load_program(&mut sources, "p.gc".as_ref(), text, &read_file);
        let spec = loaded.program.unwrap().spec;
        let sites = MutationSite::list_all(&spec);
        let source_texts = sites.iter().map(|site| sources.get_slice(site.mutation().span));
        assert_eq!(source_texts.collect_vec(), ["a", "s[1] := true", "remove true from c"]);
        assert_eq!(sites[0].apply_to(&spec).actions[0].guard.kind, ExprKind::Bool(false));
    }
}
