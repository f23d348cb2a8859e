//! Replaces each use of a `def` by its body, within a size limit.

use std::mem::replace;

use rustc_hash::FxHashMap;

use crate::build::{make_expr, make_if};
use crate::tree::{Def, Expr, ExprKind, Local, LocalId, MemberId, Place, Spec, VariableId};
use crate::visit::mutable::{Visitor, walk_expr};

/// The maximum number of nodes visited to inline one expression. Baselines depend on this value.
const MAX_INLINED_NODES: usize = 10_000;
/// The maximum recursion depth while inlining one expression. Baselines depend on this value.
const MAX_RECURSION_DEPTH: usize = 200;

/// A visitor that inlines the `def`s of each outermost expression. An expression that would exceed
/// a limit is left unchanged, and so are the declarations of the `def`s.
///
/// A process's `def` becomes a chain of `if`s over the conditions of its blocks. If no block
/// applies and the member is not a variable, an empty table represents the runtime error.
pub struct DefInliner<'a>(pub &'a Spec);

impl Visitor for DefInliner<'_> {
    fn visit_expr(&mut self, expr: &mut Expr) {
        let mut inlined = expr.clone();
        let mut expansion = Expansion {
            spec: self.0,
            bindings: Bindings::default(),
            node_count: 0,
            depth: 0,
            is_over_limit: false,
        };
        expansion.visit_expr(&mut inlined);
        if !expansion.is_over_limit {
            *expr = inlined;
        }
    }

    fn visit_def<Id>(&mut self, _: &mut Def<Id>) {}
}

/// The inlined values of the process and of the parameters of one use of a `def`.
#[derive(Default)]
struct Bindings {
    process: Option<Expr>,
    arguments: FxHashMap<LocalId, Expr>,
}

/// The inlining of one outermost expression. Substitution captures no variable, because no `def`
/// is recursive.
struct Expansion<'a> {
    spec: &'a Spec,
    bindings: Bindings,
    node_count: usize,
    depth: usize,
    is_over_limit: bool,
}

impl Expansion<'_> {
    /// An inlined copy of `body`, in the scope of `bindings` alone.
    fn expand_copy(&mut self, body: &Expr, bindings: Bindings) -> Expr {
        let mut copy = body.clone();
        let outer_bindings = replace(&mut self.bindings, bindings);
        self.visit_expr(&mut copy);
        self.bindings = outer_bindings;
        copy
    }

    fn expand_member(&mut self, id: MemberId, place: &Place) -> Expr {
        let process = place.process.as_deref();
        let mut value = make_expr(match self.spec.is_variable(id) {
            true => ExprKind::Read(place.clone()),
            false => ExprKind::Table(Vec::new()),
        });
        for (block, def) in self.spec.find_member_defs(id) {
            self.depth += 1;
            let body = self.expand_copy(&def.body, bind_call(process, &def.params, &place.args));
            value = match &block.condition {
                Some(condition) => {
                    make_if(self.expand_copy(condition, bind_call(process, &[], &[])), body, value)
                }
                None => body,
            };
            if self.is_over_limit {
                break;
            }
        }
        value
    }

    fn expand_node(&mut self, expr: &mut Expr) {
        let substitute = match &expr.kind {
            ExprKind::This => self.bindings.process.clone(),
            ExprKind::Local(id) => self.bindings.arguments.get(id).cloned(),
            _ => None,
        };
        if let Some(substitute) = substitute {
            *expr = substitute;
            return self.count_nodes(expr);
        }
        walk_expr(self, expr);
        match &expr.kind {
            ExprKind::Call(id, args) => {
                let def = &self.spec.defs[id.0];
                *expr = self.expand_copy(&def.body, bind_call(None, &def.params, args));
            }
            ExprKind::Read(place @ Place { id: VariableId::Member(id), .. })
                if self.spec.is_member_def(*id) =>
            {
                *expr = self.expand_member(*id, place);
            }
            _ => {}
        }
    }

    /// Counts the nodes of `expr`, which is already inlined, against the limits.
    fn count_nodes(&mut self, expr: &mut Expr) {
        struct NodeCounter<'a, 'b>(&'a mut Expansion<'b>);
        impl Visitor for NodeCounter<'_, '_> {
            fn visit_expr(&mut self, expr: &mut Expr) {
                if self.0.enter_node() {
                    walk_expr(self, expr);
                }
                self.0.depth -= 1;
            }
        }
        walk_expr(&mut NodeCounter(self), expr);
    }

    /// Counts one node one level deeper, and returns whether that is within the limits.
    fn enter_node(&mut self) -> bool {
        self.node_count += 1;
        self.depth += 1;
        self.is_over_limit |=
            self.node_count > MAX_INLINED_NODES || self.depth > MAX_RECURSION_DEPTH;
        !self.is_over_limit
    }
}

impl Visitor for Expansion<'_> {
    fn visit_expr(&mut self, expr: &mut Expr) {
        let outer_depth = self.depth;
        if self.enter_node() {
            self.expand_node(expr);
        }
        self.depth = outer_depth;
    }
}

fn bind_call(process: Option<&Expr>, params: &[Local], args: &[Expr]) -> Bindings {
    let arguments = params.iter().map(|param| param.id).zip(args.iter().cloned()).collect();
    Bindings { process: process.cloned(), arguments }
}
