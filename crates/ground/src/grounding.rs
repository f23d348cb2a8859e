//! Grounds one spec on one graph: the model eagerly, and each property on demand.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_budget::Budget;
use stabcheck_lang::tree::{self, Access, Spec};
use stabcheck_model::{
    Daemon, Expr, Fairness, KnowledgeSemantics, Model, Predicate, Property, RuntimeError,
};
use stabcheck_source::{Diagnostic, Diagnostics};
use stabcheck_topology::Graph;

use crate::bag_conflicts::add_bag_conflicts;
use crate::claim::ground_predicate;
use crate::environment::Environment;
use crate::eval::Evaluator;
use crate::{ConstantSettings, Result, create_error};

/// Overrides of the spec's declarations, and resource limits.
#[derive(Clone, Debug, Default)]
pub struct GroundingOptions {
    /// Values for constants, from a [`Sweep`](crate::Sweep) on the same spec and graph.
    pub settings: ConstantSettings,
    /// Overrides the `daemon` line.
    pub daemon: Option<Daemon>,
    /// Overrides the `fairness` line.
    pub fairness: Option<Fairness>,
    /// Overrides the `knowledge` line.
    pub knowledge: Option<KnowledgeSemantics>,
    /// The time and memory limits of grounding.
    pub budget: Budget,
}

/// The model of a spec on one graph, with the environment that grounds its properties.
pub struct Grounding<'s> {
    pub(crate) environment: Environment<'s>,
    pub(crate) model: Arc<Model>,
    pub(crate) daemon_override: Option<Daemon>,
}

type GroundingResult<T> = std::result::Result<T, Diagnostics>;

impl<'s> Grounding<'s> {
    /// Grounds the program of `spec` on `graph`, and checks the atomicity of each action instance.
    pub fn new(
        spec: &'s Spec,
        graph: Arc<Graph>,
        options: &GroundingOptions,
    ) -> GroundingResult<Self> {
        options.budget.check().map_err(Diagnostic::from)?;
        let mut environment = Environment::new(spec, graph, &options.budget);
        let mut violations = Diagnostics::default();
        match Self::build_model(&mut environment, options, &mut violations) {
            Ok(model) if violations.is_empty() => {
                Ok(Self { environment, model: Arc::new(model), daemon_override: options.daemon })
            }
            Ok(_) => Err(violations),
            Err(error) => Err(violations.into_iter().chain([*error]).collect()),
        }
    }

    fn build_model(
        environment: &mut Environment,
        options: &GroundingOptions,
        violations: &mut Diagnostics,
    ) -> Result<Model> {
        let spec = environment.spec;
        for index in 0..spec.consts.len() {
            environment.define_next_constant(options.settings.get(tree::ConstId(index)))?;
        }
        environment.declare_members()?;
        let constraint;
        (constraint, environment.constrained_slots) =
            Evaluator::new(environment).ground_constraints()?;

        let mut evaluator = Evaluator::new(environment);
        let mut actions = Vec::with_capacity(environment.instances.len());
        for index in 0..environment.instances.len() {
            let (action, violation) = evaluator.ground_action(index)?;
            actions.push(action);
            // Report each violation once, and not for every instance of the action.
            violations.extend(
                violation.filter(|new| violations.iter().all(|old| old.message != new.message)),
            );
        }
        let daemon = options.daemon.unwrap_or(spec.header.daemon);
        let is_serializability =
            |property: &tree::Property| matches!(property.claim, tree::Claim::Serializable { .. });
        let has_joint_steps =
            daemon != Daemon::Central || spec.properties.iter().any(is_serializability);
        environment.remove_identity_writes(&mut actions, has_joint_steps);
        let mut model = Model {
            name: spec.name.text.clone(),
            graph: environment.graph.clone(),
            variables: environment.slots.iter().map(|slot| slot.to_model_variable()).collect(),
            actions,
            assumption: ground_assumptions(environment)?,
            constraint: Predicate::from_expr(Expr::from_bool(true), spec.name.span),
            init: match &spec.init {
                Some(init) => ground_predicate(&mut Evaluator::new(environment), init)?,
                None => Predicate::from_expr(Expr::from_bool(true), spec.name.span),
            },
            daemon,
            fairness: options.fairness.unwrap_or(spec.header.fairness),
            knowledge: options.knowledge.unwrap_or(spec.header.knowledge),
        };
        add_bag_conflicts(environment, &mut model);
        Ok(model.with_constraint(constraint))
    }

    /// The ground program.
    pub fn model(&self) -> Arc<Model> {
        self.model.clone()
    }

    /// Grounds the property at `index` in [`Spec::properties`].
    pub fn ground_property(&self, index: usize) -> GroundingResult<Property> {
        let property = &self.environment.spec.properties[index];
        let mut premises = Vec::new();
        Ok(Property {
            name: property.name.text.clone(),
            expect_fails: property.expect_fails,
            claim: self.ground_claim(&property.claim, property.span, &mut premises)?,
            premises,
            span: property.name.span.extend_to(property.span),
        })
    }

    /// Grounds the state predicate `expr`, such as the argument of `--from`.
    pub fn ground_predicate(&self, expr: &tree::Expr) -> GroundingResult<Predicate> {
        ground_predicate(&mut Evaluator::new(&self.environment), expr).map_err(Diagnostics::from)
    }

    /// Returns the name and the value of every constant, in the syntax of `--set`.
    pub fn format_constants(&self) -> Vec<(String, String)> {
        let constants = self.environment.spec.consts.iter().zip(&self.environment.constants);
        constants.map(|(constant, value)| (constant.name.text.clone(), value.to_string())).collect()
    }
}

/// Returns the conjunction of the `assume` lines and of the well-formedness of every variable.
fn ground_assumptions(environment: &Environment) -> Result<Predicate> {
    let mut evaluator = Evaluator::new(environment);
    let assumptions = environment
        .spec
        .assumptions
        .iter()
        .map(|assumption| ground_predicate(&mut evaluator, assumption));
    let assumptions: Vec<_> = assumptions.try_collect()?;
    for assumption in &assumptions {
        let read_slots = assumption
            .expr()
            .compute_support()
            .into_iter()
            .map(|id| &environment.slots[id.index()]);
        if let Some(slot) = read_slots.into_iter().find(|slot| slot.access != Access::Input) {
            let message = format!(
                "an assumption reads `{}`, which is not an input",
                slot.to_declared_variable()
            );
            return Err(create_error(message, assumption.clause.span)
                .with_help("say it in `init` or after `from`")
                .into());
        }
    }
    let span =
        assumptions.first().map_or(environment.spec.name.span, |assumption| assumption.clause.span);
    let is_well_formed = environment.build_well_formedness(0..environment.slots.len());
    let conjuncts = assumptions.iter().map(|assumption| assumption.expr().clone());
    let mut conjunction =
        Predicate::from_expr(Expr::all(conjuncts.chain([is_well_formed.clone()])), span);
    for assumption in assumptions {
        conjunction.error_conditions.extend(assumption.error_conditions.into_iter().map(|error| {
            RuntimeError { condition: is_well_formed.and(&error.condition), ..error }
        }));
        conjunction
            .clause
            .parts
            .extend(Some(assumption.clause).filter(|clause| !clause.expr.is_true()));
    }
    Ok(conjunction)
}
