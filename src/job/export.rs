//! Translates one instance of a spec for another model checker.

use stabcheck_export::{ExportFormat, export_model};

use crate::plan::Plan;
use crate::{Job, Options, Result, Run, Spec};

/// A request to write a spec on one graph as Promela or Murphi.
#[derive(Clone, Debug)]
pub struct Export {
    spec: Spec,
    options: Options,
    target: ExportFormat,
    property: Option<String>,
}

impl Export {
    /// Prepares to export `spec`, with the property named `property` if there is one.
    pub fn new(
        spec: &Spec,
        options: &Options,
        target: ExportFormat,
        property: Option<&str>,
    ) -> Self {
        let (spec, options) = (spec.clone(), options.clone());
        Self { spec, options, target, property: property.map(String::from) }
    }
}

impl Job for Export {
    type Output = String;

    fn execute(&self, run: &Run) -> Result<String> {
        let Self { spec, options, target, property } = self.clone();
        run.call_within_limits(move |budget| {
            let plan = Plan::new(&spec, &options, budget)?;
            let instance = plan.get_only_instance()?;
            let grounding = plan.ground_instance(instance)?;
            let indices = property.map(|name| spec.find_properties(&[name])).transpose()?;
            let property = indices.map(|indices| grounding.ground_property(indices[0])).transpose();
            let property = property.map_err(|errors| plan.to_instance_error(instance, errors))?;
            export_model(&grounding.model(), property.as_ref(), target)
                .map_err(|errors| plan.to_instance_error(instance, errors))
        })
    }
}
