//! Bounds the work of grounding, so that a spec that is too large is rejected quickly.

use stabcheck_source::{Diagnostic, Span};

use crate::environment::Environment;
use crate::{Result, create_error, limits};

/// The number of evaluation steps between two checks of the time and memory limits.
const STEPS_PER_BUDGET_CHECK: usize = 1 << 12;

/// Counts evaluation steps against [`limits::compute_max_steps`].
pub struct StepCounter<'w> {
    environment: &'w Environment<'w>,
    max_steps: usize,
    remaining_steps: usize,
}

impl<'w> StepCounter<'w> {
    pub fn new(environment: &'w Environment<'w>) -> Self {
        let max_steps = limits::compute_max_steps(environment.compute_graph_size());
        Self { environment, max_steps, remaining_steps: max_steps }
    }

    /// Counts `step_count` steps, before the work that they represent is done. Fails at `span` if
    /// they exceed the step limit. Periodically checks the time and memory limits too.
    pub fn charge_steps(&mut self, step_count: usize, span: Span) -> Result<()> {
        if step_count > self.remaining_steps % STEPS_PER_BUDGET_CHECK {
            self.environment.budget.check().map_err(Diagnostic::from)?;
        }
        self.remaining_steps = self.remaining_steps.checked_sub(step_count).ok_or_else(|| {
            let graph_name = &self.environment.graph.name;
            create_error(format!("the spec is too large to unroll on `{graph_name}`"), span)
                .with_note(format!("it takes more than {} evaluation steps", self.max_steps))
                .with_help("use smaller sets in quantifiers, loops and indices, or a smaller graph")
        })?;
        Ok(())
    }
}
