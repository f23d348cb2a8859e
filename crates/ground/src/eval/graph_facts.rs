//! Evaluates the built-in functions of the graph: the sets of neighbours, `degree`, `left`, `right`
//! and `dist` without weights.

use stabcheck_lang::tree::{self, Builtin};
use stabcheck_model::Expr;
use stabcheck_source::Span;
use stabcheck_topology::ProcessId;

use super::Evaluator;
use crate::Result;
use crate::value::{GuardedSet, PartialValue, Sort};

impl Evaluator<'_> {
    pub(super) fn evaluate_process_builtin(
        &mut self,
        builtin: Builtin,
        process: &tree::Expr,
    ) -> Result<PartialValue> {
        let (environment, cases) = (self.environment, self.evaluate_processes(process)?);
        self.evaluate_cases(cases, process.span, |_, process| {
            let (neighbours, number) =
                (&environment.neighbours[process.index()], i64::from(process.0));
            let value = match builtin {
                Builtin::Nbrs => {
                    return Ok(PartialValue::Set(GuardedSet::List(neighbours.clone()), Sort::Int));
                }
                Builtin::InNbrs | Builtin::OutNbrs => {
                    let to_number = |neighbour: ProcessId| i64::from(neighbour.0);
                    let members = match builtin {
                        Builtin::InNbrs => {
                            environment.graph.in_neighbours(process).map(to_number).collect()
                        }
                        _ => environment.graph.out_neighbours(process).map(to_number).collect(),
                    };
                    return Ok(PartialValue::Set(GuardedSet::List(members), Sort::Int));
                }
                Builtin::Degree => neighbours.len() as i64,
                Builtin::Left => (number - 2).rem_euclid(environment.process_count()) + 1,
                _ => number % environment.process_count() + 1,
            };
            Ok(PartialValue::from_constant(value, &Sort::Int))
        })
    }

    pub(super) fn evaluate_distance(
        &mut self,
        u: &tree::Expr,
        v: &tree::Expr,
        span: Span,
    ) -> Result<PartialValue> {
        let (sources, targets) = (self.evaluate_processes(u)?, self.evaluate_processes(v)?);
        self.evaluate_cases(sources, span, |this, u| {
            this.evaluate_cases(targets.clone(), span, |this, v| {
                let distance =
                    this.distance_cache.compute_distance(u, v, &mut this.step_counter, span)?;
                this.record_runtime_error(Expr::from_bool(distance.is_none()), span, None, || {
                    format!("no path leads from process {u} to process {v}")
                });
                Ok(PartialValue::from_constant(distance.unwrap_or(0).into(), &Sort::Int))
            })
        })
    }
}
