//! Lifts the program's declarations and properties into the output, and adds it as the abstraction.

use std::mem::take;

use itertools::Itertools;
use stabcheck_lang::build::{make_and, make_call, make_name, make_typed};
use stabcheck_lang::print::Anchor;
use stabcheck_lang::tree::{
    Abstraction, Claim, ConstId, Daemon, Expr, ExprKind, FairnessKind, FairnessStrength, Header,
    Property, Spec, Ty, VariableId,
};
use stabcheck_lang::usage::UsageCollector;
use stabcheck_lang::visit::{self, mutable};

use crate::builder::SpecBuilder;
use crate::hooks::Hooks;
use crate::prune::remove_unused_defs;
use crate::translate::{ReadMode, Translator};

/// Translates the program's declarations, which the builder has copied, in place.
pub fn lift_declarations(builder: &mut SpecBuilder) {
    let (program, generated_block) = (builder.program, builder.get_generated_block_index());
    let mut declarations = Spec {
        defs: builder.spec.defs.drain(..program.defs.len()).collect(),
        blocks: take(&mut builder.spec.blocks),
        assumptions: take(&mut builder.spec.assumptions),
        ..Spec::default()
    };
    mutable::walk_spec(&mut Translator::new(builder, ReadMode::Direct), &mut declarations);
    builder.spec.defs.splice(..0, declarations.defs);
    (builder.spec.blocks, builder.spec.assumptions) =
        (declarations.blocks, declarations.assumptions);
    if generated_block > 0 {
        builder.add_comment(Anchor::Block(0), &format!("The variables of {}.", program.name.text));
    }
    let comment = "Its guards, on images of the neighbours' variables.";
    builder.add_comment(Anchor::Block(generated_block), comment);
}

/// Adds the program's properties, each restricted to the layer's invariant, and a comment for each
/// that cannot be lifted.
pub fn lift_properties(builder: &mut SpecBuilder, hooks: &Hooks) {
    let (program, invariant) = (builder.program, builder.find_def_hook("I_C"));
    let invariant_name = &builder.spec.defs[invariant.0].name.text;
    let heading = format!("The properties of {}, once {invariant_name} holds.", program.name.text);
    builder.add_comment(Anchor::Property(builder.spec.properties.len()), &heading);
    for property in &program.properties {
        let anchor = Anchor::Property(builder.spec.properties.len());
        if let Some(reason) = find_omission_reason(program, property, hooks) {
            builder
                .add_comment(anchor, &format!("`{}` is left out: {reason}.", property.name.text));
            continue;
        }
        let mut claim = property.claim.clone();
        if let Claim::Converges { within, .. } = &mut claim
            && within.take().is_some()
        {
            builder.add_comment(anchor, "Without its bound, as one step has become many.");
        }
        mutable::walk_claim(&mut Translator::new(builder, ReadMode::Direct), &mut claim);
        restrict_claim(&mut claim, &make_call(invariant, [], Ty::Bool));
        builder.spec.properties.push(Property { claim, ..property.clone() });
    }
}

/// The reason to omit `property`, if the refinement may not preserve its verdict.
fn find_omission_reason(
    program: &Spec,
    property: &Property,
    hooks: &Hooks,
) -> Option<&'static str> {
    let mut collector = UsageCollector::new(program);
    visit::walk_claim(&mut collector, &property.claim);
    let is_bounded = matches!(property.claim, Claim::Converges { within: Some(_), .. });
    let has_same_computations = hooks.round_robin_pointer.is_none()
        && (program.header.fairness.strength, program.header.daemon)
            == (FairnessStrength::Weak, Daemon::Central)
        && program.iter_actions().all(|(_, action)| action.fairness_kind == FairnessKind::Default);
    if matches!(property.claim, Claim::Refines { .. } | Claim::Serializable { .. }) {
        Some("it is about single steps")
    } else if let Claim::Reachable { .. } = property.claim {
        Some("`reachable` is about some computation, which need not be one here")
    } else if let Claim::ConvergesWeakly { .. } = property.claim {
        Some("`weakly` is about some computation, which need not be one here")
    } else if collector.usage.has_faults {
        Some("`faults` would corrupt the layer's variables too")
    } else if collector.usage.has_step_operator || collector.usage.has_knowledge {
        Some("it speaks of single steps, or of knowledge")
    } else if property.expect_fails && (is_bounded || !has_same_computations) {
        Some("its counterexample need not be a computation here")
    } else {
        None
    }
}

/// Conjoins `invariant` to each state predicate of `claim`.
fn restrict_claim(claim: &mut Claim, invariant: &Expr) {
    let restrict =
        |predicate: &mut Expr| *predicate = make_and([invariant.clone(), predicate.clone()]);
    match claim {
        Claim::Converges { from, to, .. } | Claim::ConvergesWeakly { from, to } => {
            from.iter_mut().chain([to]).for_each(restrict)
        }
        Claim::Closed(predicate)
        | Claim::From { start: predicate, .. }
        | Claim::Reachable { start: predicate, .. }
        | Claim::Refines { start: predicate, .. }
        | Claim::Serializable { start: predicate } => restrict(predicate),
    }
}

/// Adds the program as an abstraction, under the central daemon and weak fairness.
pub fn add_abstraction(builder: &mut SpecBuilder, preferred_name: &str) {
    let program = builder.program;
    let mut spec = program.clone();
    spec.header = Header::default();
    (spec.graphs, spec.assumptions, spec.abstractions, spec.properties) = Default::default();
    let mut collector = UsageCollector::new(program);
    for block in &mut spec.blocks {
        block.observations.clear();
        for action in &mut block.actions {
            visit::walk_action(&mut collector, action);
            if action.fairness_kind == FairnessKind::Strong {
                action.fairness_kind = FairnessKind::Default;
            }
        }
    }
    spec.init.take_if(|_| !collector.usage.has_init);
    if !collector.usage.has_defaults {
        let variables = spec.blocks.iter_mut().flat_map(|block| &mut block.variables);
        variables.for_each(|variable| variable.initial = None);
    }
    remove_unused_defs(&mut spec);

    let consts = spec.consts.iter().enumerate().map(|(index, constant)| {
        let entry_type = constant.value.ty.clone();
        let key_types = constant.indices.iter().map(|binder| binder.set.ty.to_element_type());
        let ty = key_types.rfold(entry_type, Ty::into_table_type);
        (ConstId(index), make_typed(ExprKind::Const(ConstId(index)), ty))
    });
    let variables = spec.iter_variables().map(|(_, variable)| VariableId::Member(variable.id));
    let (consts, defaults) = (consts.collect(), variables.unique().map(|id| (id, id)).collect());
    let name = make_name(builder.names.generate_name(preferred_name));
    builder.spec.abstractions.push(Abstraction {
        name,
        spec,
        consts,
        mappings: Vec::new(),
        defaults,
    });
    builder.add_comment(Anchor::Abstraction(0), "The program that is refined.");
}
