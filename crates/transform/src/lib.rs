//! Transformations from a spec to a spec: [`mutation`] operators, and atomicity refinement.
//!
//! [`refine_spec`] converts a high-atomicity spec to a low-atomicity one by composing it with a
//! layer (Nesterenko and Arora, "Stabilization-preserving atomicity refinement", 2002). The layer
//! is also a spec: a protocol for local mutual exclusion, with `def`s as hooks for the program's
//! guards, commands and images, and an invariant `I_C` within which the two agree.
//!
//! Invariants of the refinement:
//! - It depends on neither the layer's protocol nor any graph.
//! - The program's constants, `def`s, members and types keep their ids in the output.

mod builder;
mod dining;
mod disjoint;
mod drinking;
mod hooks;
mod images;
mod layer;
mod lift;
pub mod mutation;
mod prune;
mod refinable;
mod rename;
mod slots;
mod translate;

use stabcheck_lang::print::{Anchor, Comments, NameGenerator};
use stabcheck_lang::tree::{FairnessKind, FairnessStrength, Spec};
use stabcheck_source::{Diagnostics, Sources};

use crate::builder::SpecBuilder;

/// The unit that has a critical section in the layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Granularity {
    /// Each process of the program is a process of the layer.
    PerProcess,
    /// Each action instance of the program is a process of the layer.
    PerAction,
}

/// The mutual exclusion protocol that a program is composed with.
#[derive(Clone, Copy)]
pub struct Layer<'a> {
    /// The checked tree of the layer.
    pub spec: &'a Spec,
    /// The source text of the layer, from which comments are copied.
    pub sources: &'a Sources,
    /// What each process of the layer represents.
    pub granularity: Granularity,
}

/// The result of [`refine_spec`].
#[derive(Clone, Debug)]
pub struct RefinedSpec {
    /// A self-contained `atomicity low` spec, with the properties that verify the refinement.
    pub spec: Spec,
    /// The comments to print with it.
    pub comments: Comments,
}

/// The refinement of `program` in `layer`.
pub fn refine_spec(program: &Spec, layer: Layer) -> Result<RefinedSpec, Diagnostics> {
    refinable::check_refinable(program)?;
    let mut names = NameGenerator::from_builtins(program);
    let program = rename::rename_declarations(program, &mut names);
    let layer_spec =
        layer::shift_ids(&rename::rename_declarations(layer.spec, &mut names), &program);
    let mut builder = SpecBuilder::new(&program, layer.spec, &layer_spec, names);

    lift::lift_declarations(&mut builder);
    let hooks = match layer.granularity {
        Granularity::PerProcess => dining::fill_hooks(&mut builder),
        Granularity::PerAction => drinking::fill_hooks(&mut builder),
    };
    layer::add_layer(&mut builder, &layer_spec, layer.sources, &hooks);
    lift::lift_properties(&mut builder, &hooks);
    lift::add_abstraction(&mut builder, &layer.spec.abstractions[0].name.text);
    add_heading(&mut builder, &hooks);
    Ok(builder.into_refined_spec())
}

/// Adds the comment at the top of the output, which lists the guarantees that are not preserved.
fn add_heading(builder: &mut SpecBuilder, hooks: &hooks::Hooks) {
    let program = builder.program;
    let name = &program.name.text;
    let mut text = format!("{name} under read/write atomicity, as `stabcheck refine` makes it.");
    if let Some(pointer) = hooks.round_robin_pointer {
        text += &format!(
            "\n\nTwo actions of a process may be enabled together, so the pointer `{}` runs them in turn.\n\
             That keeps their fairness, and gives up completeness: some computations of {name} are lost.",
            builder.spec.member_names[pointer.0]
        );
    }
    let has_strong_action =
        program.iter_actions().any(|(_, action)| action.fairness_kind == FairnessKind::Strong);
    if matches!(
        program.header.fairness.strength,
        FairnessStrength::Strong | FairnessStrength::Global
    ) || has_strong_action
    {
        text += "\n\nThe refinement gives each action weak fairness only, and not the strong that it asks for.";
    }
    builder.add_comment(Anchor::Program, &text);
}

fn has_optional_action(spec: &Spec) -> bool {
    spec.iter_actions().any(|(_, action)| action.fairness_kind == FairnessKind::Optional)
}
