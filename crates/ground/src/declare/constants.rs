//! Evaluates constants, applies overrides, and enumerates declared ranges.

use itertools::Itertools;
use stabcheck_lang::tree::{self, Binder, ConstRange};
use stabcheck_source::Span;

use crate::environment::Environment;
use crate::eval::Evaluator;
use crate::value::{GuardedSet, PartialValue, Table, unify_sets};
use crate::{Result, create_error, limits};

impl Environment<'_> {
    /// Defines the next constant as `override_value`, or else as its declared value.
    pub fn define_next_constant(&mut self, override_value: Option<PartialValue>) -> Result<()> {
        let constant = &self.spec.consts[self.constants.len()];
        let mut evaluator = Evaluator::new(self);
        let value = evaluator.evaluate_or_fail(|this| {
            evaluate_entries(this, constant, &constant.indices, override_value)
        })?;
        self.constants.push(value);
        Ok(())
    }
}

/// Evaluates `constant` over its remaining `indices`. The entries of `override_value` are assigned
/// to the declared keys in order.
fn evaluate_entries(
    evaluator: &mut Evaluator,
    constant: &tree::Const,
    indices: &[Binder],
    override_value: Option<PartialValue>,
) -> Result<PartialValue> {
    let Some((binder, rest)) = indices.split_first() else {
        let value = override_value.map_or_else(
            || evaluator.evaluate_or_fail(|evaluator| evaluator.evaluate_expr(&constant.value)),
            Ok,
        )?;
        return check_constant_range(evaluator, constant, &value).map(|()| value);
    };
    let members = evaluator.map_members(binder, |_, _| Ok(()))?;
    let override_entries = match override_value {
        Some(value)
            if let PartialValue::Table(table) = value.unfold()
                && table.entries.len() == members.len() =>
        {
            Some(table.entries)
        }
        Some(other) => {
            let (name, count) = (&constant.name, members.len());
            let message = format!(
                "`{}` needs {count} entries on `{}`",
                name.text,
                evaluator.environment().graph.name
            );
            return Err(create_error(message, name.span)
                .with_note(format!("it is set to {other}"))
                .into());
        }
        None => None,
    };
    let sort = members.first().map(|(member, ())| member.sort.clone()).unwrap_or_default();
    let mut entries = Vec::new();
    for (index, (member, ())) in members.into_iter().enumerate() {
        let entry =
            override_entries.as_ref().map(|override_entries| override_entries[index].1.clone());
        let entry = evaluator.with_locals(member.to_locals(binder), |evaluator| {
            evaluate_entries(evaluator, constant, rest, entry)
        })?;
        entries.push((member.value, entry));
    }
    Ok(PartialValue::Table(Table::from_entries(entries, sort)))
}

fn check_constant_range(
    evaluator: &mut Evaluator,
    constant: &tree::Const,
    value: &PartialValue,
) -> Result<()> {
    let Some(ConstRange::Members(range) | ConstRange::Subsets(range)) = &constant.range else {
        return Ok(());
    };
    let (allowed, sort) = evaluator.evaluate_set(range)?;
    let (is_in_range, relation) = match constant.range {
        Some(ConstRange::Subsets(_)) => {
            let (set, allowed, _) =
                unify_sets(value.clone().into_set(), (allowed.clone(), sort.clone()));
            (
                set.iter_values().all(|member| allowed.contains_constant(member).is_true()),
                "a subset of",
            )
        }
        _ => (value.build_outside_condition(&allowed, &sort).is_false(), "in"),
    };
    if is_in_range {
        return Ok(());
    }
    let message = format!("`{}` cannot be {value}", constant.name.text);
    Err(create_error(message, range.span)
        .with_note(format!("it must be {relation} {}", allowed.format_members(&sort)))
        .into())
}

/// Returns every value in the range of `constant`, over its remaining `indices`. The last entry of
/// a table changes fastest.
pub fn enumerate_range(
    evaluator: &mut Evaluator,
    constant: &tree::Const,
    indices: &[Binder],
) -> Result<Vec<PartialValue>> {
    let name = &constant.name;
    if let Some((binder, rest)) = indices.split_first() {
        let entries = evaluator
            .map_members(binder, |evaluator, _| enumerate_range(evaluator, constant, rest))?;
        check_sweep_limit(
            entries.iter().fold(1, |count, entry| entry.1.len().saturating_mul(count)),
            name.span,
        )?;
        let sort = entries.first().map(|(member, _)| member.sort.clone()).unwrap_or_default();
        let entries = entries
            .into_iter()
            .map(|(member, choices)| choices.into_iter().map(move |choice| (member.value, choice)));
        let build_table = |entries| PartialValue::Table(Table::from_entries(entries, sort.clone()));
        return Ok(entries.multi_cartesian_product().map(build_table).collect());
    }
    match &constant.range {
        Some(ConstRange::Members(range)) => list_set_members(evaluator, range),
        Some(ConstRange::Subsets(range)) => {
            let (set, sort) = evaluator.evaluate_set(range)?;
            check_sweep_limit(
                2_usize.saturating_pow(set.count_candidates().try_into().unwrap_or(u32::MAX)),
                range.span,
            )?;
            let build_subset = |members: Vec<i64>| {
                PartialValue::Set(GuardedSet::List(members.into()), sort.clone())
            };
            Ok(set.iter_values().powerset().map(build_subset).collect())
        }
        None => {
            let message = format!("`{}` has no range to sweep", name.text);
            let help = format!("declare one, as in `const {}: 1..3 = 1`", name.text);
            Err(create_error(message, name.span).with_help(help).into())
        }
    }
}

/// Returns the members of the constant set `expr`.
pub fn list_set_members(evaluator: &mut Evaluator, expr: &tree::Expr) -> Result<Vec<PartialValue>> {
    let (set, sort) = evaluator.evaluate_set(expr)?;
    check_sweep_limit(set.count_candidates(), expr.span)?;
    Ok(set.iter_values().map(|value| PartialValue::from_constant(value, &sort)).collect())
}

pub fn check_sweep_limit(count: usize, span: Span) -> Result<()> {
    if count > limits::MAX_SWEEP_COMBINATIONS {
        let message =
            format!("the sweep has more than {} combinations", limits::MAX_SWEEP_COMBINATIONS);
        return Err(create_error(message, span)
            .with_help("sweep fewer constants, or use a smaller graph")
            .into());
    }
    Ok(())
}
