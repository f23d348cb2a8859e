//! Evaluates the built-in functions that follow a variable from process to process: `reaches`, and
//! `dist` with weights.

mod elimination;
mod reaches;
mod weighted;

use stabcheck_lang::tree::{Atomicity, PathQuery};
use stabcheck_model::Expr;
use stabcheck_topology::ProcessId;

pub use self::reaches::PointerGraphCache;
pub use self::weighted::WeightedGraphCache;
use super::{AccessChecker, Evaluator};
use crate::Result;
use crate::value::{PartialValue, Sort};

impl Evaluator<'_> {
    /// Reads the member that `query` follows, with the names of its binder bound to `processes`.
    fn read_edge(&mut self, query: &PathQuery, processes: &[ProcessId]) -> Result<Expr> {
        let locals = std::iter::once(&query.binder.local).chain(&query.binder.second);
        let bindings = locals.zip(processes).map(|(local, process)| {
            (local.id, PartialValue::from_constant(process.0.into(), &Sort::Int).into())
        });
        self.charge_steps(1, query.edge.span)?;
        self.with_locals(bindings, |this| Ok(this.evaluate_read(&query.edge)?.into_scalar()))
    }

    /// Like [`read_edge`](Self::read_edge), but records no effect. Also returns the condition under
    /// which the read is a runtime error.
    fn peek_edge(&mut self, query: &PathQuery, processes: &[ProcessId]) -> Result<(Expr, Expr)> {
        let (value, effects) = self.with_access_checker(AccessChecker::default(), |this| {
            this.capture_effects(|this| this.read_edge(query, processes))
        })?;
        let errors = effects.runtime_errors().iter();
        Ok((value, Expr::any(errors.map(|error| error.condition.clone()))))
    }

    /// Whether the atomicity of the spec restricts what the current code reads.
    fn has_restricted_reads(&self) -> bool {
        self.access_checker != AccessChecker::default()
            && self.environment.spec.header.atomicity != Atomicity::None
    }
}
