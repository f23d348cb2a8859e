//! Translates expressions and statements of the program into those of the output.
//!
//! The program's actions and its `init` line are not in the output, so `enabled`, `deadlock`,
//! `init`, `zero` and `defaults` are expanded. Each bound variable gets a new id, so substitution
//! captures none.

use std::collections::BTreeMap;

use itertools::Itertools;
use stabcheck_lang::build::{
    make_and, make_binary, make_binder, make_bool, make_builtin, make_first_value, make_if,
    make_local, make_not, make_or, make_place, make_quantified, make_read, make_this,
};
use stabcheck_lang::tree::{
    Access, Action, ActionRef, BinaryOp, Binder, Block, Builtin, Def, Expr, ExprKind, FairnessKind,
    Local, LocalId, Quantifier, Stmt, StmtKind, Ty,
};
use stabcheck_lang::visit::mutable::{Visitor, walk_binders, walk_expr, walk_stmt, walk_stmts};

use crate::builder::SpecBuilder;

/// The translation of a read of another process's variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadMode {
    /// A read of that variable.
    Direct,
    /// A read of its image.
    Images,
}

/// An expression of the output that is substituted for a name of the program.
#[derive(Clone, Debug)]
pub struct Substitute {
    pub expr: Expr,
    /// Whether its value is known to be a neighbour of the current process.
    pub is_neighbour: bool,
}

impl From<Expr> for Substitute {
    fn from(expr: Expr) -> Self {
        Self { expr, is_neighbour: false }
    }
}

/// The translation of one scope of the program. As a visitor, it translates nodes in place.
pub struct Translator<'b, 'a> {
    pub builder: &'b mut SpecBuilder<'a>,
    pub mode: ReadMode,
    /// The substitute for the process of the enclosing block.
    pub process: Substitute,
    pub locals: BTreeMap<LocalId, Substitute>,
}

impl<'b, 'a> Translator<'b, 'a> {
    /// A translator for a declaration of the current process.
    pub fn new(builder: &'b mut SpecBuilder<'a>, mode: ReadMode) -> Self {
        Self { builder, mode, process: make_this().into(), locals: BTreeMap::new() }
    }

    /// A translator for another declaration, as `process` evaluates it.
    pub fn enter_process(&mut self, process: impl Into<Substitute>) -> Translator<'_, 'a> {
        Translator { process: process.into(), ..Translator::new(self.builder, self.mode) }
    }

    /// A translator for the same scope, whose new bindings do not affect this one.
    pub fn fork_scope(&mut self) -> Translator<'_, 'a> {
        let (process, locals) = (self.process.clone(), self.locals.clone());
        Translator { builder: self.builder, mode: self.mode, process, locals }
    }

    pub fn translate_expr(&mut self, expr: &Expr) -> Expr {
        let mut translated = expr.clone();
        self.visit_expr(&mut translated);
        translated
    }

    pub fn translate_exprs(&mut self, exprs: &[Expr]) -> Vec<Expr> {
        exprs.iter().map(|expr| self.translate_expr(expr)).collect()
    }

    pub fn translate_stmts(&mut self, stmts: &[Stmt]) -> Vec<Stmt> {
        let mut translated = stmts.to_vec();
        walk_stmts(self, &mut translated);
        translated
    }

    /// The translation of `binders`, which stay in scope, and a use of each one's variable.
    pub fn translate_binders(&mut self, binders: &[Binder]) -> (Vec<Binder>, Vec<Expr>) {
        let mut translated = binders.to_vec();
        walk_binders(self, &mut translated);
        let values = binders.iter().map(|binder| self.locals[&binder.local.id].expr.clone());
        (translated, values.collect())
    }

    /// Whether the translator's process belongs to `block`.
    pub fn translate_condition(&mut self, block: &Block) -> Expr {
        block.condition.as_ref().map_or(make_bool(true), |condition| self.translate_expr(condition))
    }

    /// The translation of the `init` predicate, or `true` if there is none.
    pub fn translate_init(&mut self) -> Expr {
        let init = self.builder.program.init.as_ref();
        init.map_or(make_bool(true), |init| self.enter_process(make_this()).translate_expr(init))
    }

    /// The body of `def` as `process` evaluates it, with `args` substituted for its parameters.
    pub fn inline_def<Id>(&mut self, process: Substitute, def: &Def<Id>, args: &[Expr]) -> Expr {
        let bindings = def.params.iter().zip(args);
        let locals =
            bindings.map(|(param, arg)| (param.id, self.translate_substitute(arg))).collect();
        Translator { locals, ..self.enter_process(process) }.translate_expr(&def.body)
    }

    /// Whether the translator's process has an enabled action that `is_selected`: the instance with
    /// `args`, or any instance if there are none.
    pub fn expand_guards(&mut self, is_selected: impl Fn(&Action) -> bool, args: &[Expr]) -> Expr {
        let actions = self.builder.program.iter_actions();
        let guards = actions.filter(|(_, action)| is_selected(action)).map(|(block, action)| {
            let mut translator = self.fork_scope();
            let (binders, params) = translator.translate_binders(&action.params);
            let equalities = params.into_iter().zip(args);
            let equalities =
                equalities.map(|(param, arg)| make_binary(param, BinaryOp::Eq, arg.clone()));
            let guard = make_and(equalities.chain([translator.translate_expr(&action.guard)]));
            let guard = make_quantified(Quantifier::Exists, binders, guard);
            make_and([translator.translate_condition(block), guard])
        });
        make_or(guards.collect_vec())
    }

    fn expand_enabled(&mut self, reference: &ActionRef) -> Expr {
        let process = reference.process.as_ref().expect("actions of no process are rejected");
        let process = self.translate_substitute(process);
        let args = self.translate_exprs(&reference.args);
        let is_selected = |action: &Action| {
            reference
                .action
                .map_or(action.fairness_kind != FairnessKind::Optional, |id| action.id == id)
        };
        self.enter_process(process).expand_guards(is_selected, &args)
    }

    /// `forall u in procs: …`, with the body that `make_body` returns for the process `u`.
    fn expand_for_all_processes(
        &mut self,
        make_body: impl FnOnce(&mut Translator) -> Expr,
    ) -> Expr {
        let (local, process) = self.builder.create_int_local("u");
        let body = make_body(&mut self.enter_process(process));
        let binder = make_binder(&local, make_builtin(Builtin::Procs, []));
        make_quantified(Quantifier::Forall, [binder], body)
    }

    /// The conjunct of `predicate`, which is `zero` or `defaults`, for the translator's process.
    fn expand_start_values(&mut self, predicate: Builtin) -> Expr {
        let (program, mut conjuncts) = (self.builder.program, Vec::new());
        for (block, variable) in program.iter_variables() {
            let initial = variable.initial.clone().filter(|_| predicate == Builtin::Defaults);
            if variable.access == Access::Input && initial.is_none() {
                continue;
            }
            let (binders, indices) = self.translate_binders(&variable.indices);
            let place = make_place(self.process.expr.clone(), variable.id, indices);
            let start_value = initial
                .or_else(|| make_first_value(program, &variable.domain))
                .expect("channels are rejected");
            let current_value = make_read(place, Ty::from_domain(&variable.domain));
            let equality =
                make_binary(current_value, BinaryOp::Eq, self.translate_expr(&start_value));
            let conjunct = make_quantified(Quantifier::Forall, binders, equality);
            conjuncts.push(make_if(self.translate_condition(block), conjunct, make_bool(true)));
        }
        make_and(conjuncts)
    }

    /// Replaces `local` by a new variable of type `ty`, and brings it into scope.
    fn rebind_local(&mut self, local: &mut Local, ty: Ty) -> &mut Substitute {
        let source_id = local.id;
        *local = self.builder.create_local(&local.name.text);
        self.locals.insert(source_id, make_local(local, ty).into());
        self.locals.get_mut(&source_id).expect("`source_id` is inserted above")
    }
}

impl Visitor for Translator<'_, '_> {
    fn visit_expr(&mut self, expr: &mut Expr) {
        let has_images = self.mode == ReadMode::Images;
        let replacement = match &expr.kind {
            ExprKind::Local(id) => self.locals[id].expr.clone(),
            ExprKind::This => self.process.expr.clone(),
            ExprKind::Read(place) if has_images => self.translate_image_read(place, &expr.ty),
            ExprKind::Call(id, args) if has_images => {
                self.inline_def(self.process.clone(), &self.builder.program.defs[id.0], args)
            }
            ExprKind::Enabled(reference) => self.expand_enabled(reference),
            ExprKind::Builtin(Builtin::Init, _) => self.translate_init(),
            ExprKind::Builtin(predicate @ (Builtin::Zero | Builtin::Defaults), _) => self
                .expand_for_all_processes(|translator| translator.expand_start_values(*predicate)),
            ExprKind::Builtin(Builtin::Deadlock, _) => {
                self.expand_for_all_processes(|translator| {
                    make_not(translator.expand_guards(
                        |action| action.fairness_kind != FairnessKind::Optional,
                        &[],
                    ))
                })
            }
            _ => return walk_expr(self, expr),
        };
        expr.kind = replacement.kind;
    }

    fn visit_binder(&mut self, binder: &mut Binder) {
        let is_neighbour = self.is_neighbour_set(&binder.set);
        self.visit_expr(&mut binder.set);
        let ty = binder.set.ty.to_element_type();
        self.rebind_local(&mut binder.local, ty).is_neighbour = is_neighbour;
        if let Some(second) = &mut binder.second {
            self.rebind_local(second, Ty::Int);
        }
        if let Some(filter) = &mut binder.filter {
            self.visit_expr(filter);
        }
    }

    fn visit_stmt(&mut self, stmt: &mut Stmt) {
        walk_stmt(self, stmt);
        if let StmtKind::Let(local, value) = &mut stmt.kind {
            self.rebind_local(local, value.ty.clone());
        }
    }

    fn visit_def<Id>(&mut self, def: &mut Def<Id>) {
        // Each use of a parameter keeps its own type.
        def.params.iter_mut().for_each(|param| _ = self.rebind_local(param, Ty::Unknown));
        self.visit_expr(&mut def.body);
    }
}
