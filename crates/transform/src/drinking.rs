//! Fills the hooks of the drinking layer, which has one critical section for each action instance.
//!
//! Each instance is a philosopher. Philosopher p is slot `(p - 1) div n` of its host, the process
//! `(p - 1) mod n + 1`, so a process has the number of its first philosopher.

use itertools::Itertools;
use stabcheck_lang::build::{
    make_and, make_binary, make_binder, make_bool, make_builtin, make_call, make_comprehension,
    make_guarded, make_int, make_local, make_not, make_or, make_place, make_quantified, make_read,
    make_stmt,
};
use stabcheck_lang::print::Anchor;
use stabcheck_lang::tree::{
    BinaryOp, Builtin, DefId, Expr, Local, MemberId, Quantifier, StmtKind, Ty,
};

use crate::builder::SpecBuilder;
use crate::hooks::{Hooks, PhilosopherDefs};
use crate::images::{Image, declare_images};
use crate::slots::{SlotAction, Slots};

/// The `def`s that decode the number of a philosopher. The methods build expressions over
/// `philosopher`.
struct Numbering {
    /// The parameter of each `def` that takes a philosopher.
    philosopher: Local,
    host_def: DefId,
    slot_def: DefId,
    slots: Slots,
    /// For each action, the `def` for whether a slot is one of its instances.
    instance_defs: Vec<MemberId>,
}

impl Numbering {
    fn new(builder: &mut SpecBuilder) -> Self {
        let slots = Slots::new(builder);
        let (philosopher, number) = builder.create_int_local("p");
        let index = make_binary(number, BinaryOp::Sub, make_int(1));
        let divide_index = |op| make_binary(index.clone(), op, make_builtin(Builtin::N, []));
        let host = make_binary(divide_index(BinaryOp::Mod), BinaryOp::Add, make_int(1));
        let host_def = builder.fill_def_hook("host", &[&philosopher], host);
        let slot_def = builder.add_def("slot_of", &[&philosopher], divide_index(BinaryOp::Div));
        let comment =
            "Each action instance is a philosopher, numbered by its slot and then by its host.";
        builder.add_comment(Anchor::Def(host_def), comment);
        let actions = builder.program.iter_actions().zip(&slots.actions);
        let instance_defs = actions.map(|((_, action), translated)| {
            let name = format!("is_{}", action.name.text);
            builder.add_member_def(&name, &[&slots.slot], translated.has_slot.clone())
        });
        let instance_defs = instance_defs.collect();
        Self { philosopher, host_def, slot_def, slots, instance_defs }
    }

    fn make_number(&self) -> Expr {
        make_local(&self.philosopher, Ty::Int)
    }

    fn make_host(&self) -> Expr {
        make_call(self.host_def, [self.make_number()], Ty::Int)
    }

    fn make_slot(&self) -> Expr {
        make_call(self.slot_def, [self.make_number()], Ty::Int)
    }

    fn read_host_member(&self, member: MemberId, args: impl Into<Vec<Expr>>, ty: Ty) -> Expr {
        make_read(make_place(self.make_host(), member, args), ty)
    }

    /// Whether the philosopher is an instance of an action that `is_selected`.
    fn make_instance_test(&self, is_selected: impl Fn(&SlotAction) -> bool) -> Expr {
        let actions = self.slots.actions.iter().zip(&self.instance_defs);
        let selected = actions.filter(|(action, _)| is_selected(action));
        make_or(selected.map(|(_, def)| self.read_host_member(*def, [self.make_slot()], Ty::Bool)))
    }
}

pub fn fill_hooks(builder: &mut SpecBuilder) -> Hooks {
    let (mut hooks, numbering) = (Hooks::default(), Numbering::new(builder));
    let (slots, philosopher) = (&numbering.slots, &numbering.philosopher);

    let is_optional = numbering.make_instance_test(|action| action.is_optional);
    let is_required = match is_optional == make_bool(false) {
        true => make_bool(true),
        false => make_not(is_optional.clone()),
    };
    for (name, kind_test) in [("wanted", is_required), ("offered", is_optional)] {
        let guard = make_and([kind_test, slots.make_can_run(numbering.make_slot())]);
        builder.define_member(builder.find_member_hook(name), &[philosopher], guard);
    }
    let mut command = vec![make_stmt(StmtKind::Let(slots.slot.clone(), numbering.make_slot()))];
    command.extend(make_guarded(slots.make_can_run(slots.make_slot_value()), slots.make_command()));
    hooks.fill_statement_hook(builder, "run", &[philosopher], command);

    let (neighbour, neighbour_value) = builder.create_int_local("other");
    let images = declare_images(builder, &neighbour_value);
    hooks.fill_image_hooks(builder, &[philosopher, &neighbour], &images);
    fill_variable_hooks(builder, &numbering, &neighbour, &images);
    hooks.philosophers = Some(define_conflict_graph(builder, &numbering));
    hooks
}

/// Fills the hooks `imaged`, `reads`, `writes` and `fresh`, which number the imaged variables from 1.
fn fill_variable_hooks(
    builder: &mut SpecBuilder,
    numbering: &Numbering,
    neighbour: &Local,
    images: &[Image],
) {
    let variables = images.iter().map(|image| image.variable).dedup().collect_vec();
    let (variable, variable_number) = builder.create_int_local("w");
    let select_by_variable = |make_case: &dyn Fn(MemberId) -> Expr| {
        let cases = variables.iter().map(|id| make_case(*id)).zip(1..);
        make_or(cases.filter(|(case, _)| *case != make_bool(false)).map(|(case, number)| {
            make_and([make_binary(variable_number.clone(), BinaryOp::Eq, make_int(number)), case])
        }))
    };

    let count = i64::try_from(variables.len()).expect("a spec has few variables");
    let imaged_def = builder.fill_def_hook(
        "imaged",
        &[],
        make_binary(make_int(1), BinaryOp::Range, make_int(count)),
    );
    let names = variables.iter().map(|id| &builder.program.member_names[id.0]).join(", ");
    builder.add_comment(
        Anchor::Def(imaged_def),
        &format!("The variables that have images, numbered from 1: {names}."),
    );

    let params = [&numbering.philosopher, &variable];
    let reads =
        select_by_variable(&|id| numbering.make_instance_test(|action| action.reads.contains(&id)));
    builder.fill_def_hook("reads", &params, reads);
    let writes = select_by_variable(&|id| {
        numbering.make_instance_test(|action| action.writes.contains(&id))
    });
    builder.fill_def_hook("writes", &params, writes);

    let is_stale = select_by_variable(&|id| {
        make_or(
            images.iter().filter(|image| image.variable == id).map(|image| image.is_stale.clone()),
        )
    });
    let differs_def = builder.add_member_def("differs", &[neighbour, &variable], is_stale);
    let args = [make_local(neighbour, Ty::Int), variable_number];
    let is_fresh = make_not(numbering.read_host_member(differs_def, args, Ty::Bool));
    builder.fill_def_hook("fresh", &[&numbering.philosopher, neighbour, &variable], is_fresh);
}

/// Defines the philosophers, and links those of neighbouring hosts that conflict.
fn define_conflict_graph(builder: &mut SpecBuilder, numbering: &Numbering) -> PhilosopherDefs {
    let (philosopher, number, host) =
        (&numbering.philosopher, numbering.make_number(), numbering.host_def);
    let (other, other_number) = builder.create_int_local("q");
    let other_host = make_call(host, [other_number.clone()], Ty::Int);
    let count_def = numbering.slots.count_def;

    let slot_count = make_read(make_place(other_number.clone(), count_def, []), Ty::Int);
    let each_process = [make_binder(&other, make_builtin(Builtin::Procs, []))];
    let max_slot_count = make_quantified(Quantifier::Max, each_process, slot_count);
    let max_number = make_binary(make_builtin(Builtin::N, []), BinaryOp::Mul, max_slot_count);
    let numbers = make_binary(make_int(1), BinaryOp::Range, max_number);
    let has_slot = make_binary(
        numbering.make_slot(),
        BinaryOp::Lt,
        numbering.read_host_member(count_def, [], Ty::Int),
    );
    let all =
        builder.add_def("philosophers", &[], make_comprehension(philosopher, numbers, has_slot));
    let select_others =
        |filter| make_comprehension(&other, make_call(all, [], Ty::Int.to_set_type()), filter);

    let has_same_host = make_binary(other_host.clone(), BinaryOp::Eq, numbering.make_host());
    let siblings = builder.fill_def_hook("siblings", &[philosopher], select_others(has_same_host));
    let host_neighbours = make_builtin(Builtin::Nbrs, [numbering.make_host()]);
    let hosts_near = builder.fill_def_hook("hosts_near", &[philosopher], host_neighbours);

    let (variable, variable_number) = builder.create_int_local("w");
    let [imaged, reads, writes] =
        ["imaged", "reads", "writes"].map(|name| builder.find_def_hook(name));
    let make_access = |def, accessor: &Expr| {
        make_call(def, [accessor.clone(), variable_number.clone()], Ty::Bool)
    };
    let has_conflict =
        make_or([(reads, writes), (writes, reads)].map(|(own_access, other_access)| {
            make_and([make_access(own_access, &number), make_access(other_access, &other_number)])
        }));
    let each_variable = [make_binder(&variable, make_call(imaged, [], Ty::Int.to_set_type()))];
    let has_conflict = make_quantified(Quantifier::Exists, each_variable, has_conflict);
    let conflict = builder.add_def("conflict", &[philosopher, &other], has_conflict);
    builder.add_comment(
        Anchor::Def(conflict),
        "Actions of neighbours conflict if one writes what the other reads.",
    );

    let is_near = make_binary(
        other_host,
        BinaryOp::In,
        make_call(hosts_near, [number.clone()], Ty::Int.to_set_type()),
    );
    let is_rival = make_and([is_near, make_call(conflict, [number, other_number], Ty::Bool)]);
    let rivals = builder.add_def("rivals", &[philosopher], select_others(is_rival));
    PhilosopherDefs { all, rivals, host, siblings }
}
