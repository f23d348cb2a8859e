//! Grounds an abstract program on the same graph, and the refinement mapping to it.

use itertools::Itertools;
use stabcheck_lang::tree::{self, VariableId};
use stabcheck_model::{Abstraction, Expr};
use stabcheck_source::{Diagnostics, Span};
use stabcheck_topology::ProcessId;

use crate::environment::{Environment, IndexTuple};
use crate::eval::Evaluator;
use crate::sweep::ConstantSetting;
use crate::value::{Encoder, PartialValue};
use crate::variables::partition_point;
use crate::{ConstantSettings, Grounding, GroundingOptions, Result, create_error};

impl Grounding<'_> {
    pub(super) fn ground_abstraction(
        &self,
        declared: &tree::Abstraction,
    ) -> std::result::Result<Abstraction, Diagnostics> {
        let mut evaluator = Evaluator::new(&self.environment);
        let settings = declared.consts.iter().map(|(id, value)| {
            let name = declared.spec.consts[id.0].name.text.clone();
            evaluator
                .evaluate_or_fail(|this| this.evaluate_expr(value))
                .map(|value| ConstantSetting { id: *id, name, value })
        });
        let settings = ConstantSettings(settings.try_collect()?);
        // A step of several processes can map only to a step of several, so a daemon override
        // applies to both programs.
        let options = GroundingOptions {
            settings,
            daemon: self.daemon_override,
            budget: self.environment.budget.clone(),
            ..GroundingOptions::default()
        };
        let target = Grounding::new(&declared.spec, self.environment.graph.clone(), &options)?;
        let mapped =
            evaluator.capture_effects(|this| ground_mapping(this, declared, &target.environment));
        let (mapping, effects) = mapped?;
        Ok(Abstraction {
            model: target.model,
            mapping,
            error_conditions: effects.into_runtime_errors(),
        })
    }
}

/// The value of each declared variable of the abstract program, at the index of its first slot, with
/// the span that gives it.
type MappedValues = Vec<Option<(PartialValue, Span)>>;

/// Returns the code of each variable of `target`, as a function of the concrete state.
fn ground_mapping(
    evaluator: &mut Evaluator,
    declared: &tree::Abstraction,
    target: &Environment,
) -> Result<Vec<Expr>> {
    let mut values: MappedValues = vec![None; target.slots.len()];
    for line in &declared.mappings {
        evaluator.for_each_key(
            &line.binders,
            &mut IndexTuple::default(),
            &mut |evaluator, _| {
                apply_mapping_line(evaluator, line, &declared.name, target, &mut values)
            },
        )?;
    }
    let (name, mut codes) = (&declared.name, Vec::with_capacity(target.slots.len()));
    for (&(owner, id), slots) in &target.arrays {
        let Some(&(_, concrete_id)) = declared.defaults.iter().find(|pair| pair.0 == id) else {
            continue;
        };
        for slot in slots.clone().filter(|&slot| target.slots[slot].is_first()) {
            if values[slot].is_none() {
                let concrete_slot =
                    evaluator.environment().find_slot(owner, concrete_id, &target.slots[slot].key);
                values[slot] =
                    concrete_slot.map(|slot| (evaluator.get_current_value(slot), name.span));
            }
        }
    }
    for (slot, value) in target.slots.iter().zip(values).filter(|(slot, _)| slot.is_first()) {
        let variable = slot.to_declared_variable();
        let Some((value, span)) = value else {
            let message = format!("nothing gives a value to `{variable}` of `{}`", name.text);
            return Err(create_error(message, name.span)
                .with_help("add a line for it to the mapping")
                .into());
        };
        evaluator.charge_conversion(&slot.declared_type, &value, span)?;
        let mut encoder = Encoder::default();
        let own_codes = encoder.encode_value(&slot.declared_type, &value, &Expr::from_bool(true));
        let is_valid = encoder.build_validity();
        codes.extend(own_codes.iter().map(|code| is_valid.select(code, &Expr::constant(0))));
        evaluator.record_violations(encoder, span, |description| {
            format!("`{variable}` of `{}` is mapped to {description}", name.text)
        });
    }
    Ok(codes)
}

/// Adds to `values` the variables of `target`, the program `name`, that `line` maps.
fn apply_mapping_line(
    evaluator: &mut Evaluator,
    line: &tree::Mapping,
    name: &tree::Name,
    target: &Environment,
    values: &mut MappedValues,
) -> Result<()> {
    let (place, span) = (&line.variable, line.value.span);
    let owner =
        place.process.as_ref().map(|process| evaluator.evaluate_constant(process)).transpose()?;
    let owner = owner.map(|number| ProcessId(number.try_into().unwrap_or(0)));
    let missing_message =
        format!("`{}` has no such variable on `{}`", name.text, target.graph.name);
    let create_missing_error = || create_error(&missing_message, place.span);
    let array = target.arrays.get(&(owner, place.id)).ok_or_else(create_missing_error)?;
    let mut cases = evaluator.evaluate_or_fail(|this| {
        let get_key = |slot: usize| &target.slots[slot].key;
        this.resolve_indices(array.clone(), get_key, "", &place.args, place.span, |_| {
            missing_message.clone()
        })
    })?;
    let (_, slots) = cases.pop().ok_or_else(create_missing_error)?;
    let (value, mut encoder) = (evaluator.evaluate_expr(&line.value)?, Encoder::default());
    evaluator.charge_steps(slots.len(), span)?;
    for (slot, element) in target.distribute_value(
        slots,
        place.args.len(),
        value,
        &Expr::from_bool(true),
        &mut encoder,
    ) {
        if values[slot].replace((element, span)).is_some() {
            let message =
                format!("`{}` is mapped twice", target.slots[slot].to_declared_variable());
            return Err(create_error(message, place.span).into());
        }
    }
    evaluator.record_violations(encoder, span, |description| {
        format!(
            "`{}` of `{}` is mapped to {description}",
            target.get_variable_name(place.id),
            name.text
        )
    });
    Ok(())
}

impl Environment<'_> {
    /// Returns the first slot of the variable whose indices equal `key`, which is another program's.
    fn find_slot(
        &self,
        owner: Option<ProcessId>,
        id: VariableId,
        key: &IndexTuple,
    ) -> Option<usize> {
        let array = self.arrays.get(&(owner, id))?;
        let compare_key = |slot: usize| self.slots[slot].key.iter_values().cmp(key.iter_values());
        let slot = partition_point(array.clone(), |slot| compare_key(slot).is_lt());
        (slot < array.end && compare_key(slot).is_eq()).then_some(slot)
    }
}
