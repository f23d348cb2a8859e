//! Numbers the action instances of each process from 0. A slot is such a number, by which the
//! round-robin pointer or a philosopher selects an instance.

use std::collections::BTreeSet;

use itertools::{Either, Itertools};
use stabcheck_lang::build::{
    make_and, make_binary, make_binder, make_builtin, make_expr, make_guarded, make_if, make_int,
    make_local, make_loops, make_or, make_quantified, make_stmt,
};
use stabcheck_lang::print::Anchor;
use stabcheck_lang::tree::{
    Action, BinaryOp, Binder, Block, Builtin, Expr, ExprKind, FairnessKind, Local, MemberId,
    Quantifier, Stmt, StmtKind, Ty,
};
use stabcheck_lang::usage::UsageCollector;
use stabcheck_lang::visit::{Visitor, walk_stmt, walk_stmts};

use crate::builder::{SpecBuilder, read_own_member};
use crate::images::split_place;
use crate::translate::{ReadMode, Translator};

/// One declared action, translated to images. Its expressions use the variable [`Slots::slot`].
pub struct SlotAction {
    /// Whether the slot is an instance of the action.
    pub has_slot: Expr,
    /// Whether the slot is an enabled instance of the action.
    is_enabled: Expr,
    /// Runs the slot, if it is an instance of the action.
    command: Vec<Stmt>,
    pub is_optional: bool,
    /// The variables that the action reads at neighbours.
    pub reads: BTreeSet<MemberId>,
    pub writes: BTreeSet<MemberId>,
}

/// The actions of a process, by slot.
pub struct Slots {
    pub slot: Local,
    /// The `def` for the number of slots of a process, which is at least 1.
    pub count_def: MemberId,
    /// The `def` for whether a slot is enabled.
    can_run_def: MemberId,
    pub actions: Vec<SlotAction>,
}

impl Slots {
    /// Translates the program's actions, and defines the members that number them.
    pub fn new(builder: &mut SpecBuilder) -> Self {
        let (slot, slot_value) = builder.create_int_local("slot");
        let (mut actions, mut slot_count) = (Vec::new(), make_int(0));
        for (block, action) in builder.program.iter_actions() {
            let mut first_slot = slot_count;
            if !matches!(first_slot.kind, ExprKind::Int(_)) {
                let id =
                    builder.add_member_def(&format!("first_{}", action.name.text), &[], first_slot);
                first_slot = read_own_member(id, [], Ty::Int);
            }
            actions.push(translate_action(builder, block, action, &slot_value, first_slot.clone()));
            let mut translator = Translator::new(builder, ReadMode::Images);
            let size = count_instances(&mut translator, &action.params);
            let size = make_if(translator.translate_condition(block), size, make_int(0));
            slot_count = make_sum([first_slot, size]);
        }
        let slot_count = make_builtin(Builtin::Max, [slot_count, make_int(1)]);
        let count_def = builder.add_member_def("slots", &[], slot_count);
        let guards = actions.iter().sorted_by_key(|action| action.is_optional);
        let can_run = make_or(guards.map(|action| action.is_enabled.clone()));
        let can_run_def = builder.add_member_def("can_run", &[&slot], can_run);
        Self { slot, count_def, can_run_def, actions }
    }

    pub fn make_slot_value(&self) -> Expr {
        make_local(&self.slot, Ty::Int)
    }

    /// Whether the current process's instance with the number `slot` is enabled.
    pub fn make_can_run(&self, slot: Expr) -> Expr {
        read_own_member(self.can_run_def, [slot], Ty::Bool)
    }

    /// The statements that run [`Self::slot`], which is enabled.
    pub fn make_command(&self) -> Vec<Stmt> {
        self.actions.iter().flat_map(|action| action.command.clone()).collect()
    }
}

/// Puts the name of `action` in a comment above `command`, which is its translation.
pub fn label_command(builder: &mut SpecBuilder, action: &Action, command: &mut [Stmt]) {
    if let Some(first_stmt) = command.first_mut() {
        first_stmt.span = action.name.span;
        builder
            .comments
            .insert(Anchor::Statement(action.name.span), vec![action.name.text.clone()]);
    }
}

fn translate_action(
    builder: &mut SpecBuilder,
    block: &Block,
    action: &Action,
    slot: &Expr,
    first_slot: Expr,
) -> SlotAction {
    let mut translator = Translator::new(builder, ReadMode::Images);
    let has_action = translator.translate_condition(block);
    let (binders, params) = translator.translate_binders(&action.params);
    let offsets = params.into_iter().enumerate().map(|(index, param)| {
        count_earlier_instances(&mut translator.fork_scope(), &action.params[index..], param)
    });
    let number = make_sum([first_slot].into_iter().chain(offsets));
    let is_selected = make_binary(slot.clone(), BinaryOp::Eq, number);
    let guard = make_and([is_selected.clone(), translator.translate_expr(&action.guard)]);
    let mut command = translator.translate_stmts(&action.body);
    let is_optional = action.fairness_kind == FairnessKind::Optional;
    if is_optional {
        let (local, choice) = builder.create_int_local("willing");
        let binder = make_binder(&local, make_binary(make_int(0), BinaryOp::Range, make_int(1)));
        let body = make_guarded(make_binary(choice, BinaryOp::Eq, make_int(1)), command);
        command = vec![make_stmt(StmtKind::Choose(binder, body))];
    }
    command = make_loops(binders.clone(), make_guarded(is_selected.clone(), command));
    command = make_guarded(has_action.clone(), command);
    label_command(builder, action, &mut command);

    let mut collector = UsageCollector::new(&builder.spec);
    collector.visit_expr(&guard);
    walk_stmts(&mut collector, &command);
    let mut writes = WriteCollector::default();
    walk_stmts(&mut writes, &action.body);
    let for_some_instance = |predicate| {
        make_and([
            has_action.clone(),
            make_quantified(Quantifier::Exists, binders.clone(), predicate),
        ])
    };
    SlotAction {
        has_slot: for_some_instance(is_selected),
        is_enabled: for_some_instance(guard),
        command,
        is_optional,
        reads: builder.images.find_imaged_variables(&collector.usage.members),
        writes: writes.0,
    }
}

#[derive(Default)]
struct WriteCollector(BTreeSet<MemberId>);

impl Visitor for WriteCollector {
    fn visit_stmt(&mut self, stmt: &Stmt) {
        if let StmtKind::Assign(place, _) | StmtKind::AssignPart { place, .. } = &stmt.kind {
            self.0.insert(split_place(place).0);
        }
        walk_stmt(self, stmt);
    }
}

/// The sum of `terms`, with the literals folded into one.
fn make_sum(terms: impl IntoIterator<Item = Expr>) -> Expr {
    let (literals, others): (Vec<i64>, Vec<_>) =
        terms.into_iter().partition_map(|term| match term.kind {
            ExprKind::Int(value) => Either::Left(value),
            _ => Either::Right(term),
        });
    let literal = Some(literals.into_iter().sum()).filter(|sum| *sum != 0).map(make_int);
    let sum =
        others.into_iter().chain(literal).reduce(|sum, term| make_binary(sum, BinaryOp::Add, term));
    sum.unwrap_or(make_int(0))
}

/// The number of combinations of values of `params`.
fn count_instances(translator: &mut Translator, params: &[Binder]) -> Expr {
    if let [Binder { set, filter: None, .. }] = params {
        return make_builtin(Builtin::Size, [translator.translate_expr(set)]);
    }
    make_quantified(Quantifier::Sum, translator.translate_binders(params).0, make_int(1))
}

/// The number of combinations of values of `params` in which the first precedes `value`.
fn count_earlier_instances(translator: &mut Translator, params: &[Binder], value: Expr) -> Expr {
    let (binders, mut values) = translator.translate_binders(&params[..1]);
    let candidate = values.remove(0);
    let is_earlier = match &params[0].set.kind {
        ExprKind::Binary(BinaryOp::Range, ..) | ExprKind::Builtin(..) => {
            make_binary(candidate, BinaryOp::Lt, value)
        }
        // Booleans and enumerations have no `<`, but `argmin` of a constant is the first member.
        _ => {
            let pair = make_expr(ExprKind::Set(vec![candidate, value.clone()]));
            let binder = make_binder(&translator.builder.create_local("either"), pair);
            make_binary(
                make_quantified(Quantifier::Argmin, [binder], make_int(0)),
                BinaryOp::Ne,
                value,
            )
        }
    };
    match &params[1..] {
        [] => make_quantified(Quantifier::Count, binders, is_earlier),
        later_params => {
            let count = make_if(is_earlier, count_instances(translator, later_params), make_int(0));
            make_quantified(Quantifier::Sum, binders, count)
        }
    }
}
