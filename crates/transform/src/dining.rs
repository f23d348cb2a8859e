//! Fills the hooks of the dining layer, which has one critical section for each process.

use stabcheck_lang::build::{
    make_and, make_binary, make_binder, make_guarded, make_if, make_int, make_place,
    make_quantified, make_stmt, make_this,
};
use stabcheck_lang::print::Anchor;
use stabcheck_lang::tree::{
    BinaryOp, Domain, FairnessKind, MemberId, Quantifier, Stmt, StmtKind, Ty,
};

use crate::builder::{SpecBuilder, read_own_member};
use crate::disjoint::has_disjoint_guards;
use crate::hooks::Hooks;
use crate::images::declare_images;
use crate::slots::{Slots, label_command};
use crate::translate::{ReadMode, Translator};

pub fn fill_hooks(builder: &mut SpecBuilder) -> Hooks {
    let mut hooks = Hooks::default();
    let command = if has_disjoint_guards(builder.program) {
        fill_guard_hook(builder, "wanted", |_| true);
        make_if_chain(builder)
    } else {
        let pointer = builder.declare_member("turn");
        hooks.round_robin_pointer = Some(pointer);
        make_round_robin(builder, pointer)
    };
    hooks.fill_statement_hook(builder, "run", &[], command);

    let (neighbour, neighbour_value) = builder.create_int_local("other");
    let images = declare_images(builder, &neighbour_value);
    hooks.fill_image_hooks(builder, &[&neighbour], &images);
    hooks
}

/// Fills the hook `name` with the disjunction of the guards whose fairness `is_selected`.
fn fill_guard_hook(builder: &mut SpecBuilder, name: &str, is_selected: fn(FairnessKind) -> bool) {
    let mut translator = Translator::new(builder, ReadMode::Images);
    let guard = translator.expand_guards(|action| is_selected(action.fairness_kind), &[]);
    builder.define_member(builder.find_member_hook(name), &[], guard);
}

/// The statements that run the one enabled action, if there is one.
fn make_if_chain(builder: &mut SpecBuilder) -> Vec<Stmt> {
    let mut branches = Vec::new();
    for (block, action) in builder.program.iter_actions() {
        let mut translator = Translator::new(builder, ReadMode::Images);
        let guard = make_and([
            translator.translate_condition(block),
            translator.translate_expr(&action.guard),
        ]);
        let mut body = translator.translate_stmts(&action.body);
        label_command(builder, action, &mut body);
        branches.push((guard, body));
    }
    branches.into_iter().rfold(Vec::new(), |else_body, (guard, body)| {
        vec![make_stmt(StmtKind::If(guard, body, else_body))]
    })
}

/// The statements that run the first enabled slot from `pointer` on, and advance `pointer` past it.
/// Also defines `pointer`, and fills the guard hooks.
fn make_round_robin(builder: &mut SpecBuilder, pointer: MemberId) -> Vec<Stmt> {
    let slots = Slots::new(builder);
    let slot = slots.make_slot_value();
    let slot_count = read_own_member(slots.count_def, [], Ty::Int);
    let last_slot = make_binary(slot_count.clone(), BinaryOp::Sub, make_int(1));
    builder.define_variable(pointer, Vec::new(), Domain::Range(make_int(0), last_slot.clone()));
    builder.add_comment(
        Anchor::Member(pointer),
        "The action instances are numbered from 0, and take turns.",
    );

    let each_slot =
        [make_binder(&slots.slot, make_binary(make_int(0), BinaryOp::Range, last_slot))];
    let can_run = slots.make_can_run(slot.clone());
    let can_run_any = make_quantified(Quantifier::Exists, each_slot.clone(), can_run.clone());
    if crate::has_optional_action(builder.program) {
        fill_guard_hook(builder, "wanted", |fairness| fairness != FairnessKind::Optional);
        fill_guard_hook(builder, "offered", |fairness| fairness == FairnessKind::Optional);
    } else {
        builder.define_member(builder.find_member_hook("wanted"), &[], can_run_any.clone());
    }

    let wrap_around = |value| make_binary(value, BinaryOp::Mod, slot_count.clone());
    let offset = make_binary(slot.clone(), BinaryOp::Sub, read_own_member(pointer, [], Ty::Int));
    let distance = make_if(can_run, wrap_around(offset), slot_count.clone());
    let nearest_slot = make_quantified(Quantifier::Argmin, each_slot, distance);
    let next_slot = wrap_around(make_binary(slot, BinaryOp::Add, make_int(1)));
    let mut command = vec![
        make_stmt(StmtKind::Let(slots.slot.clone(), nearest_slot)),
        make_stmt(StmtKind::Assign(make_place(make_this(), pointer, []), next_slot)),
    ];
    command.extend(slots.make_command());
    make_guarded(can_run_any, command)
}
