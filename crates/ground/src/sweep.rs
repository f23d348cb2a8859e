//! Enumerates the combinations of constant values that `--set` and sweep options describe.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_budget::Budget;
use stabcheck_lang::tree::{self, ConstId, ConstSetting, Spec};
use stabcheck_source::{Diagnostic, Diagnostics};
use stabcheck_topology::Graph;

use crate::Result;
use crate::declare::{check_sweep_limit, enumerate_range, list_set_members};
use crate::environment::Environment;
use crate::eval::Evaluator;
use crate::value::{PartialValue, Sort};

/// Values for some of a spec's constants on one graph. The default sets none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ConstantSettings(pub(crate) Vec<ConstantSetting>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ConstantSetting {
    pub id: ConstId,
    pub name: String,
    pub value: PartialValue,
}

impl ConstantSettings {
    /// Returns each name and value in the syntax of `--set`, in declaration order.
    pub fn to_string_pairs(&self) -> Vec<(String, String)> {
        self.0.iter().map(|setting| (setting.name.clone(), setting.value.to_string())).collect()
    }

    /// Returns the value of each constant of `spec` on `graph` that is an integer, a Boolean (0 or 1)
    /// or a member of an enumeration (its index), and `None` for each other constant.
    pub fn evaluate_scalars(
        &self,
        spec: &Spec,
        graph: Arc<Graph>,
        budget: &Budget,
    ) -> std::result::Result<Vec<Option<i64>>, Diagnostics> {
        // An environment takes time linear in the size of `graph`.
        if spec.consts.is_empty() {
            return Ok(Vec::new());
        }
        let mut environment = Environment::new(spec, graph, budget);
        for index in 0..spec.consts.len() {
            environment.define_next_constant(self.get(ConstId(index)))?;
        }
        let is_plain =
            |sort| matches!(sort, &Sort::Int | &Sort::Bool) || environment.enums.contains(sort);
        let scalars = environment.constants.iter().map(|constant| match constant {
            PartialValue::Scalar(value, sort) if is_plain(sort) => value.as_constant(),
            _ => None,
        });
        Ok(scalars.collect())
    }

    pub(crate) fn get(&self, id: ConstId) -> Option<PartialValue> {
        self.0.iter().find(|setting| setting.id == id).map(|setting| setting.value.clone())
    }
}

/// Writes `K=3 B=1`.
impl std::fmt::Display for ConstantSettings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let assignments =
            self.0.iter().format_with(" ", |ConstantSetting { name, value, .. }, f| {
                f(&format_args!("{name}={value}"))
            });
        assignments.fmt(f)
    }
}

/// The values to assign to constants. Other constants keep their declared values.
#[derive(Clone, Debug, Default)]
pub struct Sweep {
    /// Single values, and sets of values to try. The last setting of a constant takes precedence.
    pub settings: Vec<ConstSetting>,
    /// Constants that take every value of their declared range, unless they are set.
    pub swept_constants: Vec<ConstId>,
    /// The condition that a combination must satisfy.
    pub condition: Option<tree::Expr>,
}

/// The backtracking state of one constant in the depth-first enumeration of combinations.
struct SweepLevel {
    /// Whether the sweep sets the constant.
    is_overridden: bool,
    /// The values that are still to be tried. `None` stands for the declared value.
    remaining_values: std::vec::IntoIter<Option<PartialValue>>,
}

impl Sweep {
    /// Returns the combinations on `graph`, possibly none. The last constant changes fastest.
    pub fn expand_settings(
        &self,
        spec: &Spec,
        graph: &Arc<Graph>,
        budget: &Budget,
    ) -> std::result::Result<Vec<ConstantSettings>, Diagnostics> {
        if self.settings.is_empty() && self.swept_constants.is_empty() && self.condition.is_none() {
            return Ok(vec![ConstantSettings::default()]);
        }
        self.enumerate_combinations(&mut Environment::new(spec, graph.clone(), budget))
            .map_err(Diagnostics::from)
    }

    fn enumerate_combinations(
        &self,
        environment: &mut Environment,
    ) -> Result<Vec<ConstantSettings>> {
        let (mut settings, mut tried_count) = (Vec::new(), 0);
        let mut stack: Vec<SweepLevel> = Vec::new();
        loop {
            environment.budget.check().map_err(Diagnostic::from)?;
            if stack.len() < environment.spec.consts.len() {
                let choices = self.list_candidate_values(environment, ConstId(stack.len()))?;
                let is_overridden = choices.is_some();
                let choices =
                    choices.map_or(vec![None], |values| values.into_iter().map(Some).collect());
                // The product of the remaining counts rejects a huge sweep before it is enumerated.
                let remaining_count = stack.iter().fold(choices.len(), |count, level| {
                    count.saturating_mul(level.remaining_values.len() + 1)
                });
                check_sweep_limit(
                    remaining_count.max(tried_count),
                    environment.spec.consts[stack.len()].name.span,
                )?;
                stack.push(SweepLevel { is_overridden, remaining_values: choices.into_iter() });
            } else {
                tried_count += 1;
                let evaluate_condition =
                    |condition| Evaluator::new(environment).evaluate_constant(condition);
                if self.condition.as_ref().map_or(Ok(1), evaluate_condition)? != 0 {
                    let build_setting = |index: usize| ConstantSetting {
                        id: ConstId(index),
                        name: environment.spec.consts[index].name.text.clone(),
                        value: environment.constants[index].clone(),
                    };
                    settings.push(ConstantSettings(
                        stack
                            .iter()
                            .positions(|level| level.is_overridden)
                            .map(build_setting)
                            .collect(),
                    ));
                }
            }
            let next = loop {
                let Some(level) = stack.last_mut() else { return Ok(settings) };
                match level.remaining_values.next() {
                    Some(choice) => break choice,
                    None => _ = stack.pop(),
                }
            };
            environment.constants.truncate(stack.len() - 1);
            environment.define_next_constant(next)?;
        }
    }

    /// Returns the values to try for the constant `id`, given the earlier constants in
    /// `environment`, or `None` if it keeps its declared value.
    fn list_candidate_values(
        &self,
        environment: &Environment,
        id: ConstId,
    ) -> Result<Option<Vec<PartialValue>>> {
        let is_for_constant = |setting: &&ConstSetting| {
            let (ConstSetting::Value(setting_id, _) | ConstSetting::Sweep(setting_id, _)) = setting;
            *setting_id == id
        };
        let constant = &environment.spec.consts[id.0];
        Evaluator::new(environment).evaluate_or_fail(|this| {
            match self.settings.iter().rfind(is_for_constant) {
                Some(ConstSetting::Value(_, value)) => Ok(Some(vec![this.evaluate_expr(value)?])),
                Some(ConstSetting::Sweep(_, values)) => list_set_members(this, values).map(Some),
                None if self.swept_constants.contains(&id) => {
                    enumerate_range(this, constant, &constant.indices).map(Some)
                }
                None => Ok(None),
            }
        })
    }
}
