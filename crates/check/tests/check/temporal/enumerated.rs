//! Enumerates fair computations, and evaluates formulas on them directly from the semantics.

use itertools::Itertools;
use stabcheck_certify::Trace;
use stabcheck_model::{
    Expr, Formula, GroupKnowledge, KnowledgeSemantics, Model, Operator, ProcessView, Step,
};
use stabcheck_results::FailureKind;
use stabcheck_testkit::enumerate_states;

/// The maximum nesting depth of past operators in a generated formula.
const MAX_PAST_DEPTH: usize = 4;

/// A set of lassos. A finite computation has a cycle of one stutter step.
pub struct EnumeratedRuns {
    runs: Vec<Trace>,
    knowledge: KnowledgeSemantics,
    /// Whether `runs` contains every fair computation.
    pub is_complete: bool,
}

/// A value for each point of each run.
type TruthTable = Vec<Vec<bool>>;

impl EnumeratedRuns {
    /// Enumerates the runs that close one of the `max_path_count` shortest paths from `start`.
    pub fn from_start(model: &Model, start: &Expr, max_path_count: usize) -> Self {
        let first = enumerate_states(model).into_iter().filter(|state| start.holds_in(state));
        let first =
            first.map(|state| Trace { states: vec![state], steps: Vec::new(), loop_start: None });
        Self::from_prefixes(model, first.collect(), max_path_count)
    }

    /// Returns the run of the counterexample `trace`, or some of its continuations if `kind` is
    /// [`FailureKind::Violates`].
    pub fn from_trace(model: &Model, trace: &Trace, kind: FailureKind) -> Self {
        let run = match trace.loop_start {
            _ if kind == FailureKind::BadPrefix => {
                return Self::from_prefixes(model, vec![trace.clone()], 20);
            }
            Some(_) => trace.clone(),
            None => close_loop(trace, Step::default(), trace.steps.len()),
        };
        Self { runs: vec![run], knowledge: model.knowledge, is_complete: false }
    }

    fn from_prefixes(model: &Model, mut paths: Vec<Trace>, max_path_count: usize) -> Self {
        let (mut runs, deadlock) = (Vec::new(), model.build_deadlock_predicate());
        for next in 0..max_path_count {
            let Some(path) = paths.get(next).filter(|path| path.steps.len() < 12).cloned() else {
                break;
            };
            if deadlock.holds_in(path.last()) {
                runs.push(close_loop(&path, Step::default(), path.steps.len()));
            }
            for step in model.enumerate_steps(path.last()) {
                let state = model.apply_step(path.last(), &step);
                let returns = path.states.iter().positions(|earlier| *earlier == state);
                let lassos = returns.map(|start| close_loop(&path, step.clone(), start));
                runs.extend(lassos.filter(|lasso| lasso.validate_steps(model).is_ok()));
                if paths.len() < max_path_count {
                    let mut longer = path.clone();
                    longer.states.push(state);
                    longer.steps.push(step);
                    paths.push(longer);
                }
            }
        }
        let is_complete = paths.len() < max_path_count
            && runs.iter().all(|run| find_stutter_start(run).is_some());
        runs.truncate(2 * max_path_count);
        Self { runs, knowledge: model.knowledge, is_complete }
    }

    pub fn is_satisfied(&self, formula: &Formula) -> bool {
        self.evaluate_formula(formula).iter().all(|run| run[0])
    }

    pub fn is_refuted_by_all(&self, formula: &Formula) -> bool {
        self.evaluate_formula(formula).iter().all(|run| !run[0])
    }

    /// Returns the minimum length of a finite run that refutes `formula`, or `usize::MAX`.
    pub fn find_min_refuting_length(&self, formula: &Formula) -> usize {
        let refuting =
            self.runs.iter().zip(self.evaluate_formula(formula)).filter(|(_, values)| !values[0]);
        refuting.filter_map(|(run, _)| find_stutter_start(run)).min().unwrap_or(usize::MAX)
    }

    /// Whether some run begins with `trace`, and `formula` is false on all such runs. If `kind` is
    /// [`FailureKind::Stuck`], only the runs that end with `trace` count.
    pub fn is_bad_prefix(&self, formula: &Formula, trace: &Trace, kind: FailureKind) -> bool {
        let moves = trace.steps.iter().take_while(|step| !step.0.is_empty()).cloned().collect_vec();
        let has_prefix = |run: &Trace| {
            run.states[0] == trace.states[0]
                && run.steps.starts_with(&moves)
                && (kind != FailureKind::Deadlock || find_stutter_start(run) == Some(moves.len()))
        };
        let values =
            self.runs.iter().zip(self.evaluate_formula(formula)).filter(|(run, _)| has_prefix(run));
        values.map(|(_, values)| values[0]).dedup().eq([false])
    }

    /// Returns the points at which `views` know `fact`. Requires a complete enumeration.
    fn evaluate_knows(
        &self,
        group: GroupKnowledge,
        views: &[ProcessView],
        fact: &TruthTable,
    ) -> TruthTable {
        let mut is_known_at = fact.clone();
        loop {
            let before = is_known_at.clone();
            for views in views.chunks(if group == GroupKnowledge::Common { 1 } else { views.len() })
            {
                let points = (0..self.runs.len()).cartesian_product(0..fact[0].len());
                let get_history =
                    |&(run, now): &(usize, usize)| self.compute_history(views, run, now);
                for indistinguishable in points.into_group_map_by(get_history).into_values() {
                    let is_known =
                        indistinguishable.iter().all(|&(run, now)| is_known_at[run][now]);
                    indistinguishable
                        .into_iter()
                        .for_each(|(run, now)| is_known_at[run][now] = is_known);
                }
            }
            if is_known_at == before {
                return is_known_at;
            }
        }
    }

    fn compute_history(&self, views: &[ProcessView], run: usize, now: usize) -> Vec<Vec<i64>> {
        let states = &self.runs[run].states;
        let view = |point: usize| {
            let state = &states[point.min(states.len() - 1)];
            let own = views.iter().flat_map(|view| &view.variables).map(|&id| state[id].into());
            let observed = views.iter().flat_map(|view| &view.observed);
            own.chain(observed.map(|expr| expr.evaluate(state))).collect_vec()
        };
        match self.knowledge {
            KnowledgeSemantics::Observation => vec![view(now)],
            KnowledgeSemantics::Recall => (0..=now).map(view).dedup().collect(),
            KnowledgeSemantics::Clocked => (0..=now).map(view).collect(),
        }
    }

    fn evaluate_formula(&self, formula: &Formula) -> TruthTable {
        let operands = formula
            .operands()
            .into_iter()
            .map(|operand| self.evaluate_formula(operand))
            .collect_vec();
        if let Operator::Knows(group, views, _) = &formula.operator {
            return self.evaluate_knows(*group, views, &operands[0]);
        }
        let max_loop_start = self.runs.iter().filter_map(|run| run.loop_start).max().unwrap_or(0);
        let evaluate_run = |(run_index, run): (usize, &Trace)| {
            let start = run.loop_start.expect("every run loops");
            let cycle_length = run.states.len() - start;
            let length = max_loop_start + cycle_length * (MAX_PAST_DEPTH + 1);
            let wrap_index = |point: usize, end: usize| {
                if point < end { point } else { end - cycle_length + (point - end) % cycle_length }
            };
            let get_value =
                |operand: usize, point| operands[operand][run_index][wrap_index(point, length)];
            let (a, b) = (|point| get_value(0, point), |point| get_value(1, point));
            let value = |now: usize| {
                let (index, mut later) =
                    (wrap_index(now, start + cycle_length), now..length + cycle_length);
                let until = later.clone().take_while_inclusive(|&point| a(point));
                match &formula.operator {
                    Operator::State(predicate) => predicate.expr().holds_in(&run.states[index]),
                    Operator::Step(predicate) => predicate
                        .expr()
                        .holds_in(&run.states[index].with_successor(run.after(index))),
                    Operator::Taken(actions) => run.steps[index].takes_any(actions),
                    Operator::Not(_) => !a(now),
                    Operator::And(junction_operands) => {
                        (0..junction_operands.len()).all(|operand| get_value(operand, now))
                    }
                    Operator::Or(junction_operands) => {
                        (0..junction_operands.len()).any(|operand| get_value(operand, now))
                    }
                    Operator::Next(_) => a(now + 1),
                    Operator::Always(_) => later.all(a),
                    Operator::Eventually(_) => later.any(a),
                    Operator::Until(..) => until.into_iter().any(b),
                    Operator::Unless(..) => until.into_iter().any(b) || later.all(a),
                    Operator::Previous(_) => now > 0 && a(now - 1),
                    Operator::Once(_) => (0..=now).any(a),
                    Operator::Since(..) => {
                        (0..=now).any(|point| b(point) && (point + 1..=now).all(a))
                    }
                    Operator::Knows(..) => unreachable!("`knows` is evaluated over all runs above"),
                }
            };
            (0..length).map(value).collect()
        };
        self.runs.iter().enumerate().map(evaluate_run).collect()
    }
}

/// Extends `path` to a lasso by `step`, which returns to the state at index `start`.
fn close_loop(path: &Trace, step: Step, start: usize) -> Trace {
    let steps = path.steps.iter().cloned().chain([step]).collect();
    Trace { states: path.states.clone(), steps, loop_start: Some(start) }
}

/// Returns the index of the first stutter step of `run`.
fn find_stutter_start(run: &Trace) -> Option<usize> {
    run.steps.iter().position(|step| step.0.is_empty())
}
