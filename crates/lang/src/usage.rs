//! Finds what a part of a spec depends on, directly or through other declarations.

use std::collections::BTreeSet;

use crate::tree::{
    Builtin, ConstId, DefId, Expr, ExprKind, GlobalId, MemberId, Place, Spec, TemporalOp,
    VariableId,
};
use crate::visit::{Visitor, walk_const, walk_expr, walk_place};

/// The declarations and operators that occur in the visited nodes.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// The constants.
    pub consts: BTreeSet<ConstId>,
    /// The `def`s outside any process.
    pub defs: BTreeSet<DefId>,
    /// The global variables.
    pub globals: BTreeSet<GlobalId>,
    /// The variables and `def`s of processes.
    pub members: BTreeSet<MemberId>,
    /// Whether `init` occurs.
    pub has_init: bool,
    /// Whether `zero` occurs.
    pub has_zero: bool,
    /// Whether `defaults` occurs.
    pub has_defaults: bool,
    /// Whether `faults` occurs.
    pub has_faults: bool,
    /// Whether `reaches`, or `dist` with a weight, occurs.
    pub has_path_query: bool,
    /// Whether a `knows` operator occurs.
    pub has_knowledge: bool,
    /// Whether `next`, `previous`, `taken` or a prime occurs.
    pub has_step_operator: bool,
}

/// A visitor that follows each use of a constant, a `def` or `init` into its declaration, once.
/// It does not follow `enabled` and `deadlock` into guards.
pub struct UsageCollector<'a> {
    spec: &'a Spec,
    /// The result so far.
    pub usage: Usage,
}

impl<'a> UsageCollector<'a> {
    /// A collector for nodes of `spec`.
    pub fn new(spec: &'a Spec) -> Self {
        Self { spec, usage: Usage::default() }
    }
}

impl Visitor for UsageCollector<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        let (spec, usage) = (self.spec, &mut self.usage);
        match &expr.kind {
            ExprKind::Const(id) if usage.consts.insert(*id) => walk_const(self, &spec.consts[id.0]),
            ExprKind::Call(id, _) if usage.defs.insert(*id) => self.visit_def(&spec.defs[id.0]),
            ExprKind::Builtin(Builtin::Init, _) if !usage.has_init => {
                usage.has_init = true;
                spec.init.iter().for_each(|init| self.visit_expr(init));
            }
            ExprKind::Builtin(Builtin::Zero, _) => usage.has_zero = true,
            ExprKind::Builtin(Builtin::Defaults, _) => usage.has_defaults = true,
            ExprKind::Builtin(Builtin::Faults, _) => usage.has_faults = true,
            ExprKind::Reaches(_) | ExprKind::WeightedDist(_) => usage.has_path_query = true,
            ExprKind::Knows(..) => usage.has_knowledge = true,
            ExprKind::Taken(_)
            | ExprKind::Primed(_)
            | ExprKind::Temporal(TemporalOp::Next | TemporalOp::Previous, _) => {
                usage.has_step_operator = true;
            }
            _ => {}
        }
        walk_expr(self, expr);
    }

    fn visit_place(&mut self, place: &Place) {
        match place.id {
            VariableId::Global(id) => _ = self.usage.globals.insert(id),
            VariableId::Member(id) if self.usage.members.insert(id) => {
                for (block, def) in self.spec.find_member_defs(id) {
                    block.condition.iter().for_each(|condition| self.visit_expr(condition));
                    self.visit_def(def);
                }
            }
            VariableId::Member(_) => {}
        }
        walk_place(self, place);
    }
}
