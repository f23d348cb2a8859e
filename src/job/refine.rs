//! The low-atomicity refinement of a spec.

use stabcheck_lang::print::{print_spec, wrap_lines};
use stabcheck_source::Sources;
use stabcheck_transform::{Granularity, Layer, refine_spec};

use crate::examples::EXAMPLES_DIRECTORY;
use crate::{Error, Job, Result, Run, Spec};

/// The pairs of actions of neighbours that a refinement makes mutually exclusive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Philosophers {
    /// All pairs.
    #[default]
    Dining,
    /// The pairs in which one action writes what the other reads.
    Drinking,
}

/// A request to [refine](Spec::refine) a spec within the limits of a run.
#[derive(Clone, Debug)]
pub struct Refine {
    /// The high-atomicity spec.
    pub spec: Spec,
    /// The synchronization layer.
    pub philosophers: Philosophers,
}

impl Job for Refine {
    type Output = String;

    fn execute(&self, run: &Run) -> Result<String> {
        let Self { spec, philosophers } = self.clone();
        run.call_within_limits(move |_| spec.refine(philosophers))
    }
}

impl Spec {
    /// The text of a self-contained `atomicity low` spec that refines this one, with the
    /// properties that state the refinement.
    pub fn refine(&self, philosophers: Philosophers) -> Result<String> {
        let (kind, granularity) = match philosophers {
            Philosophers::Dining => ("dining", Granularity::PerProcess),
            Philosophers::Drinking => ("drinking", Granularity::PerAction),
        };
        let layer = Spec::load(format!("{EXAMPLES_DIRECTORY}/refinement/{kind}_layer.gc"))?;
        let layer = Layer { spec: &layer.program.spec, sources: &layer.sources, granularity };
        let refined = refine_spec(&self.program.spec, layer)
            .map_err(|errors| Error::new(errors, &self.sources))?;
        let text = wrap_lines(&print_spec(&refined.spec, &refined.comments));
        let (mut sources, name) = (Sources::default(), "the refinement");
        let text = stabcheck_lang::format_source(&mut sources, name, &text)
            .map_err(|errors| Error::new(errors, &sources))?;
        // The refinement may exceed a limit that the original spec does not.
        Spec::parse(name, &text)?;
        Ok(text)
    }
}
