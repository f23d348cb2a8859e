//! Adds the layer's process, `init` line and properties to the output.

use std::collections::BTreeMap;
use std::mem::take;

use itertools::Itertools;
use stabcheck_lang::build::{
    make_binder, make_builtin, make_call, make_local, make_quantified, make_this,
};
use stabcheck_lang::print::{Anchor, NameGenerator};
use stabcheck_lang::tree::{
    ActionRef, Binder, Block, Builtin, Claim, Expr, ExprKind, FairnessKind, Local, MemberId, Place,
    RefinementPart, Spec, Stmt, StmtKind, Ty, VariableId,
};
use stabcheck_lang::visit::mutable::{
    Visitor, walk_block, walk_claim, walk_expr, walk_place, walk_spec,
};
use stabcheck_source::{Sources, Span, iter_comments_above, strip_comment_marker};

use crate::builder::SpecBuilder;
use crate::has_optional_action;
use crate::hooks::{Hooks, PhilosopherDefs, StatementHook, fill_init_hook, is_zero_initialized};
use crate::images::split_place;

/// A copy of `layer` in which the ids of constants, `def`s and members follow those of `program`.
pub fn shift_ids(layer: &Spec, program: &Spec) -> Spec {
    let mut layer = layer.clone();
    walk_spec(&mut IdShifter(program), &mut layer);
    layer.defs.iter_mut().for_each(|def| def.id.0 += program.defs.len());
    for block in &mut layer.blocks {
        block.variables.iter_mut().for_each(|variable| variable.id.0 += program.member_names.len());
        block.defs.iter_mut().for_each(|def| def.id.0 += program.member_names.len());
    }
    layer
}

struct IdShifter<'a>(pub &'a Spec);

impl Visitor for IdShifter<'_> {
    fn visit_expr(&mut self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::Const(id) => id.0 += self.0.consts.len(),
            ExprKind::Call(id, _) => id.0 += self.0.defs.len(),
            _ => {}
        }
        walk_expr(self, expr);
    }

    fn visit_place(&mut self, place: &mut Place) {
        if let VariableId::Member(id) = &mut place.id {
            id.0 += self.0.member_names.len();
        }
        walk_place(self, place);
    }
}

/// Adds `layer`, whose ids are shifted and whose text is in `sources`, with `hooks` filled in.
pub fn add_layer(builder: &mut SpecBuilder, layer: &Spec, sources: &Sources, hooks: &Hooks) {
    let (philosopher, _) = builder.create_int_local("me");
    let mut mapper = hooks.philosophers.map(|defs| PhilosopherMapper { defs, philosopher });

    let mut block = merge_blocks(builder, layer);
    for action in &block.actions {
        builder.add_comment(Anchor::Action(action.id), &find_comment_above(sources, action.span));
    }
    mapper.iter_mut().for_each(|mapper| mapper.map_block(&mut block));
    for action in &mut block.actions {
        HookExpander(&hooks.statements).expand_body(&mut action.body);
    }
    let comment = "The layer, whose critical section runs one action.";
    builder.add_comment(Anchor::Block(builder.spec.blocks.len()), comment);
    builder.spec.blocks.push(block);

    builder.spec.init = if is_zero_initialized(builder) {
        Some(make_builtin(Builtin::Zero, []))
    } else {
        fill_init_hook(builder, hooks);
        layer.init.clone()
    };
    add_properties(builder, layer, sources, hooks);
    for def in
        layer.defs.iter().filter(|def| !builder.filled_def_hooks.contains(&def.id)).collect_vec()
    {
        builder.add_comment(Anchor::Def(def.id), &find_comment_above(sources, def.name.span));
        mapper.iter_mut().for_each(|mapper| mapper.visit_def(&mut builder.spec.defs[def.id.0]));
    }
    if let Some(mapper) = &mut mapper {
        builder.spec.init.iter_mut().for_each(|init| mapper.visit_expr(init));
        builder
            .spec
            .properties
            .iter_mut()
            .for_each(|property| walk_claim(mapper, &mut property.claim));
    }
}

/// The layer's blocks as one, without the `def`s that the program has replaced. Optional actions
/// come last, and only if the program has one.
fn merge_blocks(builder: &SpecBuilder, layer: &Spec) -> Block {
    let mut merged = Block::default();
    for block in layer.blocks.iter().cloned() {
        merged.variables.extend(block.variables);
        merged.defs.extend(block.defs);
        merged.actions.extend(block.actions);
    }
    merged.defs.retain(|def| !builder.spec.is_member_def(def.id));
    merged.actions.sort_by_key(|action| action.fairness_kind == FairnessKind::Optional);
    if !has_optional_action(builder.program) {
        merged.actions.retain(|action| action.fairness_kind != FairnessKind::Optional);
    }
    merged
}

/// Adds the layer's properties that hold of this refinement.
fn add_properties(builder: &mut SpecBuilder, layer: &Spec, sources: &Sources, hooks: &Hooks) {
    let program = builder.program;
    for mut property in layer.properties.iter().cloned() {
        let is_preserved = match property.claim {
            Claim::Refines { part: RefinementPart::Completeness, .. } => {
                hooks.round_robin_pointer.is_none()
            }
            // A process can request an optional action and decline it infinitely often.
            Claim::Refines { part: RefinementPart::Fixpoints, .. } => !has_optional_action(program),
            _ => true,
        };
        if is_preserved {
            let properties = program.properties.iter().chain(&builder.spec.properties);
            let is_taken = |name: &str| properties.clone().any(|other| other.name.text == name);
            property.name.text =
                NameGenerator::default().find_unused_name(&property.name.text, is_taken);
            let comment = find_comment_above(sources, property.name.span);
            builder.add_comment(Anchor::Property(builder.spec.properties.len()), &comment);
            builder.spec.properties.push(property);
        }
    }
}

/// The text of the comment lines just above the line on which `span` starts.
fn find_comment_above(sources: &Sources, span: Span) -> String {
    let comments = iter_comments_above(sources.get_text(span.file), span.to_range().start);
    comments
        .filter_map(strip_comment_marker)
        .map(str::trim_start)
        .collect_vec()
        .iter()
        .rev()
        .join("\n")
}

/// Replaces each `if HOOK(…) { skip }` by the statements of that hook.
struct HookExpander<'a>(&'a BTreeMap<MemberId, StatementHook>);

impl HookExpander<'_> {
    fn expand_body(&self, body: &mut Vec<Stmt>) {
        for mut stmt in take(body) {
            match &mut stmt.kind {
                StmtKind::If(Expr { kind: ExprKind::Read(place), .. }, ..)
                    if let Some(hook) = self.0.get(&split_place(place).0) =>
                {
                    body.extend(hook.instantiate_body(&place.args));
                    continue;
                }
                StmtKind::If(_, then_body, else_body) => {
                    self.expand_body(then_body);
                    self.expand_body(else_body);
                }
                StmtKind::For(_, inner) | StmtKind::Choose(_, inner) => self.expand_body(inner),
                _ => {}
            }
            // A span of the layer's text could equal one of the program's, which anchors a comment.
            body.push(Stmt { span: Span::default(), ..stmt });
        }
    }
}

/// Turns each process of the layer into a philosopher: the first index of its host's members.
struct PhilosopherMapper {
    defs: PhilosopherDefs,
    /// The variable that replaces the process of the layer's block.
    philosopher: Local,
}

impl PhilosopherMapper {
    fn map_block(&mut self, block: &mut Block) {
        walk_block(self, block);
        let siblings = make_call(self.defs.siblings, [make_this()], Ty::Int.to_set_type());
        let binder = make_binder(&self.philosopher, siblings);
        block.variables.iter_mut().for_each(|variable| variable.indices.insert(0, binder.clone()));
        block.actions.iter_mut().for_each(|action| action.params.insert(0, binder.clone()));
        block.defs.iter_mut().for_each(|def| def.params.insert(0, self.philosopher.clone()));
    }

    /// Inserts the philosopher `process` at the front of `args`, and replaces `process` by its
    /// host.
    fn move_to_host(&self, process: &mut Expr, args: &mut Vec<Expr>) {
        args.insert(0, process.clone());
        *process = match process.kind == ExprKind::Local(self.philosopher.id) {
            true => make_this(),
            false => make_call(self.defs.host, [process.clone()], Ty::Int),
        };
    }

    fn make_all(&self) -> Expr {
        make_call(self.defs.all, [], Ty::Int.to_set_type())
    }

    fn make_rivals(&self, philosopher: Expr) -> Expr {
        make_call(self.defs.rivals, [philosopher], Ty::Int.to_set_type())
    }
}

impl Visitor for PhilosopherMapper {
    fn visit_expr(&mut self, expr: &mut Expr) {
        walk_expr(self, expr);
        match &mut expr.kind {
            ExprKind::This => *expr = make_local(&self.philosopher, Ty::Int),
            ExprKind::Builtin(Builtin::Procs, _) => *expr = self.make_all(),
            ExprKind::Builtin(Builtin::Nbrs, args) => *expr = self.make_rivals(args.remove(0)),
            ExprKind::Enabled(action) | ExprKind::Taken(action) => {
                if let ActionRef { process: Some(process), action: Some(_), args } = action {
                    self.move_to_host(process, args);
                }
            }
            ExprKind::Quantified(quantifier, binder, body) if let Some(second) = &binder.second => {
                let rivals = self.make_rivals(make_local(&binder.local, Ty::Int));
                let inner = Binder { filter: binder.filter.clone(), ..make_binder(second, rivals) };
                let binders = [make_binder(&binder.local, self.make_all()), inner];
                *expr = make_quantified(*quantifier, binders, (**body).clone());
            }
            _ => {}
        }
    }

    fn visit_place(&mut self, place: &mut Place) {
        walk_place(self, place);
        if let Some(process) = &mut place.process {
            self.move_to_host(process, &mut place.args);
        }
    }
}
