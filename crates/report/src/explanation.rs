//! Locates the innermost conjunct that a counterexample refutes.

use itertools::Itertools;
use stabcheck_model::{Binding, Model, VarId};
use stabcheck_results::Failure;
use stabcheck_source::Span;

/// The innermost conjunct that a counterexample refutes, and the bindings under which it is false.
#[derive(Clone, Debug)]
pub(crate) struct Explanation {
    /// The source range of the conjunct.
    pub span: Span,
    /// The names of the `def`s that enclose the conjunct, outermost first.
    pub def_names: Vec<String>,
    /// The names of the `def`s that hold in the outermost false conjunction.
    pub satisfied_defs: Vec<String>,
    /// The bindings of the quantifiers that enclose the conjunct, outermost first.
    pub bindings: Vec<Binding>,
    /// The index of the state in which the conjunct is false, or `None` if it is a temporal formula.
    pub state_index: Option<usize>,
    /// Whether the conjunct is false in every state of the trace's cycle.
    pub is_false_in_whole_cycle: bool,
    /// The scalars that the conjunct reads, in ascending order.
    pub variables: Vec<VarId>,
    /// The variables that the conjunct reads in the next state.
    pub primed_variables: Vec<VarId>,
}

impl Explanation {
    /// Returns `None` if `failure` has no [`blame`](Failure::blame).
    pub fn from_failure(failure: &Failure) -> Option<Self> {
        let blame = failure.blame.as_ref()?;
        let mut explanation = Self {
            span: blame.span,
            def_names: Vec::new(),
            satisfied_defs: Vec::new(),
            bindings: blame.bindings.clone(),
            state_index: None,
            is_false_in_whole_cycle: false,
            variables: Vec::new(),
            primed_variables: Vec::new(),
        };
        let Some((clause, state_index)) = &blame.false_clause else { return Some(explanation) };
        let (trace, variable_count) = (&failure.trace, failure.trace.last().0.len());
        let state = &trace.states[*state_index].with_successor(trace.after(*state_index));
        let false_clauses = clause.find_false_conjunct_path(state);
        explanation.state_index = Some(*state_index);
        for false_clause in &false_clauses {
            explanation.span = false_clause.span;
            explanation.def_names.extend(false_clause.name.as_deref().map(String::from));
            let is_new = |binding: &&Binding| !blame.bindings.contains(binding);
            explanation.bindings.extend(false_clause.bindings.iter().filter(is_new).cloned());
        }
        if let Some(leaf) = false_clauses.last() {
            explanation.primed_variables = leaf.expr.list_primed_variables(variable_count);
            let loop_start = trace.loop_start.filter(|_| explanation.primed_variables.is_empty());
            let cycle = loop_start.map(|start| &trace.states[start..]);
            explanation.is_false_in_whole_cycle =
                cycle.is_some_and(|cycle| cycle.iter().all(|state| !leaf.expr.holds_in(state)));
            explanation.variables = leaf.expr.compute_support();
            explanation.variables.retain(|id| id.index() < variable_count);
        }
        if let Some(conjunction) =
            false_clauses.iter().find(|false_clause| false_clause.parts.len() > 1)
        {
            let satisfied = conjunction
                .parts
                .iter()
                .filter(|part| part.bindings.is_empty() && part.expr.holds_in(state));
            explanation.satisfied_defs = satisfied
                .filter_map(|part| part.name.as_deref())
                .unique()
                .map(String::from)
                .collect();
        }
        Some(explanation)
    }

    /// Describes the bindings: `on link (u, v) = (1, 2)`. The result is empty if there are none.
    pub fn describe_bindings(&self, model: &Model) -> String {
        let describe_binding = |Binding { pattern, value, processes }: &Binding| match processes[..]
        {
            [u, v] if model.graph.are_adjacent(u, v) => format!("on link {pattern} = {value}"),
            [_] => format!("at process {pattern} = {value}"),
            _ => format!("for {pattern} = {value}"),
        };
        self.bindings.iter().map(describe_binding).join(", ")
    }
}
