//! Fills an [`Environment`] with the declarations of a spec.

mod constants;
mod inputs;
mod variables;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use stabcheck_lang::tree::{self, VariableId};
use stabcheck_source::{Diagnostic, Span};
use stabcheck_topology::ProcessId;

pub use constants::{check_sweep_limit, enumerate_range, list_set_members};
pub use inputs::find_neighbour_set;

use crate::environment::{ActionInstance, Environment, IndexTuple};
use crate::eval::Evaluator;
use crate::{Result, create_error, limits};
use variables::SlotLayout;

impl<'s> Environment<'s> {
    /// Allocates the variables and the action instances. All constants must be defined.
    pub fn declare_members(&mut self) -> Result<()> {
        let mut evaluator = Evaluator::new(self);
        let evaluate_role = |block| {
            self.graph.processes().map(|u| evaluator.is_block_applicable(block, u)).collect()
        };
        self.roles = self.spec.blocks.iter().map(evaluate_role).try_collect()?;

        let mut layout = SlotLayout::default();
        let mut evaluator = Evaluator::new(self);
        for global in &self.spec.globals {
            layout.add_variable(&mut evaluator, global, VariableId::Global(global.id))?;
        }
        let mut checked_roles = FxHashSet::default();
        for process in self.graph.processes() {
            if checked_roles.insert(self.get_blocks(process).map(std::ptr::from_ref).collect_vec())
            {
                self.check_duplicate_names(process)?;
            }
            evaluator.set_current_process(process);
            for block in self.get_blocks(process) {
                for variable in &block.variables {
                    layout.add_variable(
                        &mut evaluator,
                        variable,
                        VariableId::Member(variable.id),
                    )?;
                }
            }
        }
        (self.arrays, self.slots) = (layout.arrays, layout.slots);
        self.has_structured_variables = self.slots.iter().any(|slot| slot.component.is_some());

        // The parameters of an action may range over the contents of a variable.
        let (mut evaluator, mut instances) = (Evaluator::new(self), Vec::new());
        add_instances(&mut instances, &mut evaluator, &self.spec.actions)?;
        for process in self.graph.processes() {
            evaluator.set_current_process(process);
            for block in self.get_blocks(process) {
                add_instances(&mut instances, &mut evaluator, &block.actions)?;
            }
        }
        self.instances = instances;
        Ok(())
    }

    /// Checks that no two blocks that apply to `process` declare the same name.
    fn check_duplicate_names(&self, process: ProcessId) -> Result<()> {
        let mut first_spans = FxHashMap::default();
        for block in self.get_blocks(process) {
            let variables = block
                .variables
                .iter()
                .map(|variable| ((Namespace::Member, variable.id.0), &variable.name));
            let defs = block.defs.iter().map(|def| ((Namespace::Member, def.id.0), &def.name));
            let actions =
                block.actions.iter().map(|action| ((Namespace::Action, action.id.0), &action.name));
            for (id, name) in variables.chain(defs).chain(actions) {
                if let Some(first) = first_spans.insert(id, name.span) {
                    let message = format!("process {process} has `{}` twice", name.text);
                    let diagnostic = Diagnostic::error(message)
                        .with_label(name.span, "declared again here")
                        .with_label(first, "first declared here")
                        .with_note(format!("on `{}`, both blocks apply to it", self.graph.name));
                    return Err(diagnostic.into());
                }
            }
        }
        Ok(())
    }
}

/// Variables and `def`s share one space of ids, and actions have another.
#[derive(PartialEq, Eq, Hash)]
enum Namespace {
    Member,
    Action,
}

/// Adds the instances of `actions` at the current process of `evaluator`, if it has one.
fn add_instances<'s>(
    instances: &mut Vec<ActionInstance<'s>>,
    evaluator: &mut Evaluator,
    actions: &'s [tree::Action],
) -> Result<()> {
    let process = evaluator.current_process();
    actions.iter().try_for_each(|action| {
        evaluator.for_each_key(&action.params, &mut IndexTuple::default(), &mut |_, key| {
            instances.push(ActionInstance { action, process, key: key.clone() });
            check_instance_limit(instances.len(), "action instances", action.name.span)
        })
    })
}

fn check_instance_limit(count: usize, item_name: &str, span: Span) -> Result<()> {
    if count > limits::MAX_INSTANCES {
        return Err(create_error(
            format!("there are more than {} {item_name}", limits::MAX_INSTANCES),
            span,
        )
        .into());
    }
    Ok(())
}
