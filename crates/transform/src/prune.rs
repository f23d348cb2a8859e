//! Dead-code elimination for `def`s.

use std::collections::BTreeMap;

use stabcheck_lang::tree::{Def, DefId, Expr, ExprKind, Place, Spec};
use stabcheck_lang::usage::UsageCollector;
use stabcheck_lang::visit::{self, mutable};

/// Removes each `def` that is used by no other kind of declaration, even indirectly. Returns the
/// new id of each global `def` that remains.
pub fn remove_unused_defs(spec: &mut Spec) -> BTreeMap<DefId, DefId> {
    let mut roots = RootCollector(UsageCollector::new(spec));
    visit::walk_spec(&mut roots, spec);
    let usage = roots.0.usage;
    for block in &mut spec.blocks {
        block.defs.retain(|def| usage.members.contains(&def.id));
    }
    spec.defs.retain(|def| usage.defs.contains(&def.id));
    let mut renumberer = DefRenumberer(usage.defs.into_iter().zip((0..).map(DefId)).collect());
    spec.defs.iter_mut().for_each(|def| def.id = renumberer.0[&def.id]);
    mutable::walk_spec(&mut renumberer, spec);
    renumberer.0
}

/// Collects usage from every declaration other than a `def`.
struct RootCollector<'a>(UsageCollector<'a>);

impl visit::Visitor for RootCollector<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        self.0.visit_expr(expr);
    }

    fn visit_place(&mut self, place: &Place) {
        self.0.visit_place(place);
    }

    fn visit_def<Id>(&mut self, _: &Def<Id>) {}
}

struct DefRenumberer(BTreeMap<DefId, DefId>);

impl mutable::Visitor for DefRenumberer {
    fn visit_expr(&mut self, expr: &mut Expr) {
        if let ExprKind::Call(id, _) = &mut expr.kind {
            *id = self.0[id];
        }
        mutable::walk_expr(self, expr);
    }
}
