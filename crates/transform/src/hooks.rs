//! The hooks that both layers have: statement hooks, images and the initial states.

use std::collections::BTreeMap;

use stabcheck_lang::build::{
    make_and, make_binary, make_binder, make_builtin, make_int, make_or, make_place,
    make_quantified, make_read,
};
use stabcheck_lang::tree::{
    Access, BinaryOp, Builtin, DefId, Expr, ExprKind, Local, LocalId, MemberId, Quantifier, Stmt,
    Ty,
};
use stabcheck_lang::visit::mutable::{Visitor, walk_expr, walk_stmts};

use crate::builder::SpecBuilder;
use crate::images::Image;
use crate::translate::{ReadMode, Translator};

/// The results of filling the hooks, other than the `def`s that are already in the output.
#[derive(Default)]
pub struct Hooks {
    /// The statements that replace `if HOOK(…) { skip }` in the layer.
    pub statements: BTreeMap<MemberId, StatementHook>,
    pub round_robin_pointer: Option<MemberId>,
    /// The `def`s that map philosophers to processes, if each action instance is one.
    pub philosophers: Option<PhilosopherDefs>,
}

/// The global `def`s that describe philosophers, the virtual processes of the drinking layer.
#[derive(Clone, Copy)]
pub struct PhilosopherDefs {
    /// The set of all philosophers.
    pub all: DefId,
    /// The philosophers that conflict with a given one.
    pub rivals: DefId,
    /// The process that a philosopher belongs to.
    pub host: DefId,
    /// The philosophers with the same host as a given one.
    pub siblings: DefId,
}

/// Statements with parameters.
pub struct StatementHook {
    params: Vec<LocalId>,
    body: Vec<Stmt>,
}

impl StatementHook {
    /// The statements, with `args` substituted for the parameters.
    pub fn instantiate_body(&self, args: &[Expr]) -> Vec<Stmt> {
        let mut body = self.body.clone();
        walk_stmts(&mut Substitution(self.params.iter().copied().zip(args).collect()), &mut body);
        body
    }
}

struct Substitution<'a>(BTreeMap<LocalId, &'a Expr>);

impl Visitor for Substitution<'_> {
    fn visit_expr(&mut self, expr: &mut Expr) {
        match &expr.kind {
            ExprKind::Local(id) if let Some(arg) = self.0.get(id) => expr.clone_from(arg),
            _ => walk_expr(self, expr),
        }
    }
}

impl Hooks {
    /// Fills the layer's statement hook that is called `name`.
    pub fn fill_statement_hook(
        &mut self,
        builder: &SpecBuilder,
        name: &str,
        params: &[&Local],
        body: Vec<Stmt>,
    ) {
        let params = params.iter().map(|param| param.id).collect();
        self.statements.insert(builder.find_member_hook(name), StatementHook { params, body });
    }

    /// Fills the hooks `stale` and `copy`. The last of `params` is the neighbour of `images`.
    pub fn fill_image_hooks(
        &mut self,
        builder: &mut SpecBuilder,
        params: &[&Local],
        images: &[Image],
    ) {
        let is_stale = make_or(images.iter().map(|image| image.is_stale.clone()));
        builder.define_member(builder.find_member_hook("stale"), params, is_stale);
        let updates = images.iter().flat_map(|image| image.update.clone()).collect();
        self.fill_statement_hook(builder, "copy", params, updates);
    }
}

/// Whether `init zero` describes the initial states of the output. An image of an input has no
/// fixed first value.
pub fn is_zero_initialized(builder: &SpecBuilder) -> bool {
    let program = builder.program;
    let is_input = |id: &MemberId| {
        program.find_variables(*id).any(|(_, variable)| variable.access == Access::Input)
    };
    program.init.as_ref().is_none_or(|init| *init == make_builtin(Builtin::Zero, []))
        && !builder.images.variables.keys().any(is_input)
}

/// Fills the hook `H_init` with the program's initial states, and resets the round-robin pointer.
pub fn fill_init_hook(builder: &mut SpecBuilder, hooks: &Hooks) {
    let mut conjuncts = vec![Translator::new(builder, ReadMode::Direct).translate_init()];
    if let Some(pointer) = hooks.round_robin_pointer {
        let (local, process) = builder.create_int_local("u");
        let pointer_value = make_read(make_place(process, pointer, []), Ty::Int);
        let binder = make_binder(&local, make_builtin(Builtin::Procs, []));
        let is_reset = make_binary(pointer_value, BinaryOp::Eq, make_int(0));
        conjuncts.push(make_quantified(Quantifier::Forall, [binder], is_reset));
    }
    builder.fill_def_hook("H_init", &[], make_and(conjuncts));
}
