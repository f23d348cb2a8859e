//! Builds the model of a spec on one graph, without checking it.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_model::{Model, Predicate, Property};

use crate::plan::Plan;
use crate::{Job, Options, Result, Run, Spec};

/// A request to build the model of a spec on one graph, with one value for each constant.
#[derive(Clone, Debug)]
pub struct Ground {
    spec: Spec,
    options: Options,
    predicates: Vec<String>,
}

/// The result of a [`Ground`].
#[derive(Clone, Debug)]
pub struct GroundOutput {
    /// The variables and the actions.
    pub model: Arc<Model>,
    /// The properties of the spec, in order.
    pub properties: Vec<Property>,
    /// The requested predicates, in order.
    pub predicates: Vec<Predicate>,
}

impl Ground {
    /// Prepares to ground `spec`, and `predicates`, which are expressions in its language.
    pub fn new(spec: &Spec, options: &Options, predicates: &[&str]) -> Self {
        let predicates = predicates.iter().map(ToString::to_string).collect();
        Self { spec: spec.clone(), options: options.clone(), predicates }
    }
}

impl Job for Ground {
    type Output = GroundOutput;

    fn execute(&self, run: &Run) -> Result<GroundOutput> {
        let Self { spec, options, predicates } = self.clone();
        run.call_within_limits(move |budget| {
            let mut plan = Plan::new(&spec, &options, budget)?;
            let predicates = predicates.iter().map(|text| plan.parse_predicate("predicate", text));
            let predicates: Vec<_> = predicates.try_collect()?;
            let instance = plan.get_only_instance()?;
            let grounding = plan.ground_instance(instance)?;
            let to_error = |errors| plan.to_instance_error(instance, errors);
            let property_indices = 0..spec.program.spec.properties.len();
            let properties = property_indices.map(|index| grounding.ground_property(index));
            let predicates = predicates.iter().map(|expr| grounding.ground_predicate(expr));
            Ok(GroundOutput {
                model: grounding.model(),
                properties: properties.try_collect().map_err(to_error)?,
                predicates: predicates.try_collect().map_err(to_error)?,
            })
        })
    }
}
