//! The tableau rules that expand an automaton state into its transitions.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_engine::{EngineResult, StateSet};
use stabcheck_model::TransitionFilter;

use super::automaton::{AutomatonState, check_edge_limit};
use super::kripke::{KripkeStructure, StutterEncoding};
use super::present::PresentEvaluator;
use super::terms::{Term, TermId};

/// One way to satisfy the obligations of an automaton state at the current point.
pub struct TableauTransition {
    pub target: AutomatonState,
    pub steps: TransitionFilter,
    /// The model states from which the transition can be taken.
    pub guard: StateSet,
}

/// A partial expansion of the obligations of an automaton state.
#[derive(Clone)]
struct TableauBranch {
    unexpanded: Vec<TermId>,
    expanded: BTreeSet<TermId>,
    guard: StateSet,
    steps: TransitionFilter,
    /// The obligations of the successor state.
    obligations: BTreeSet<TermId>,
    pending_eventualities: BTreeSet<TermId>,
    /// For each term that the successor state records, whether this branch establishes it.
    past_values: FxHashMap<TermId, bool>,
}

/// Returns the outgoing transitions of `automaton_state` in the automaton of `root`.
pub fn expand_state(
    evaluator: &mut PresentEvaluator,
    root: TermId,
    automaton_state: &AutomatonState,
) -> EngineResult<Vec<TableauTransition>> {
    let KripkeStructure { space, states, stutter, .. } = evaluator.structure;
    let guard = match stutter {
        StutterEncoding::Implicit(deadlocked_states) if automaton_state.is_stuttering => {
            deadlocked_states
        }
        StutterEncoding::Explicit(stutter_states) if automaton_state.obligations.is_empty() => {
            stutter_states
        }
        _ if automaton_state.obligations.is_empty() => return Ok(Vec::new()),
        _ => states,
    };
    evaluator.set_past(&automaton_state.past);
    let initial_branch = TableauBranch {
        unexpanded: automaton_state.obligations.iter().copied().collect(),
        expanded: BTreeSet::new(),
        guard: guard.clone(),
        steps: TransitionFilter::all(),
        obligations: BTreeSet::new(),
        pending_eventualities: BTreeSet::new(),
        past_values: FxHashMap::default(),
    };
    let mut tableau = Tableau { evaluator, root, open_branches: vec![initial_branch] };
    let mut transitions = Vec::new();
    while let Some(branch) = tableau.open_branches.pop() {
        space.budget().check()?;
        let Some(TableauBranch {
            guard,
            steps,
            obligations,
            pending_eventualities,
            past_values,
            ..
        }) = tableau.advance_branch(branch)?
        else {
            continue;
        };
        let past =
            past_values.into_iter().filter_map(|(id, expanded)| expanded.then_some(id)).collect();
        let target = AutomatonState {
            obligations,
            pending_eventualities,
            past: Some(past),
            is_stuttering: false,
        };
        if let StutterEncoding::Implicit(deadlocked_states) = stutter
            && steps.required.is_empty()
            && let stutter_guard = space.intersection(&guard, deadlocked_states)?
            && !space.is_empty(&stutter_guard)
        {
            transitions.push(TableauTransition {
                target: AutomatonState { is_stuttering: true, ..target.clone() },
                steps: TransitionFilter::all(),
                guard: stutter_guard,
            });
        }
        if !automaton_state.is_stuttering {
            transitions.push(TableauTransition { target, steps, guard });
        }
        check_edge_limit(transitions.len())?;
    }
    Ok(transitions)
}

struct Tableau<'a, 'b> {
    evaluator: &'a mut PresentEvaluator<'b>,
    root: TermId,
    open_branches: Vec<TableauBranch>,
}

impl Tableau<'_, '_> {
    /// Returns `branch` if it is fully expanded. Otherwise applies one rule and pushes the
    /// resulting branches.
    fn advance_branch(&mut self, mut branch: TableauBranch) -> EngineResult<Option<TableauBranch>> {
        let terms = self.evaluator.terms;
        // Expand present terms first: they may close the branch before it is split.
        let present_index = branch.unexpanded.iter().position(|&id| terms.is_present(id));
        if let Some(id) = present_index
            .map(|index| branch.unexpanded.remove(index))
            .or_else(|| branch.unexpanded.pop())
        {
            if branch.expanded.insert(id) {
                self.expand_term(branch, id)?;
            } else {
                self.open_branches.push(branch);
            }
            return Ok(None);
        }
        let recorded_terms = branch.obligations.iter().flat_map(|&id| terms.get_past_terms(id));
        let Some(&id) = recorded_terms.filter(|id| !branch.past_values.contains_key(id)).min()
        else {
            return Ok(Some(branch));
        };
        let mut negative_branch = branch.clone();
        branch.past_values.insert(id, true);
        if branch.expanded.contains(&id) {
            self.open_branches.push(branch);
        } else {
            negative_branch.past_values.insert(id, false);
            let negative_branch = self.exclude_term(negative_branch, id)?;
            self.open_branches.extend(negative_branch);
            self.push_branch(branch, &[id]);
        }
        Ok(None)
    }

    fn expand_term(&mut self, mut branch: TableauBranch, id: TermId) -> EngineResult<()> {
        let (terms, space) = (self.evaluator.terms, &*self.evaluator.structure.space);
        match terms[id] {
            _ if terms.is_present(id) => {
                branch.guard =
                    space.intersection(&branch.guard, &self.evaluator.evaluate_term(id)?)?;
                self.open_branches.extend((!space.is_empty(&branch.guard)).then_some(branch));
            }
            Term::Taken(ref actions, truth) => {
                let steps = &branch.steps;
                branch.steps = if truth {
                    steps.with_required(actions)
                } else {
                    steps.with_forbidden(actions)
                };
                let TransitionFilter { forbidden, required } = &branch.steps;
                if required.iter().all(|set| set.iter().any(|action| !forbidden.contains(action))) {
                    self.open_branches.push(branch);
                }
            }
            Term::And(ref operands) => self.push_branch(branch, operands),
            Term::Or(ref operands) => {
                let mut remaining_branch = Some(branch);
                for &operand in
                    operands.iter().sorted_by_key(|&&operand| !terms.is_present(operand))
                {
                    let Some(branch) = remaining_branch else { break };
                    remaining_branch = self.split_branch(branch, operand)?;
                }
            }
            Term::Next(a) => self.push_branch_with_obligation(branch, a, &[]),
            Term::Until(a, b) => {
                // The root may be postponed even where `b` holds, so that a run can select any such
                // point.
                let postponed_branch = if id == self.root {
                    self.push_branch(branch.clone(), &[b]);
                    Some(branch)
                } else {
                    self.split_branch(branch, b)?
                };
                if let Some(mut branch) = postponed_branch {
                    branch.pending_eventualities.insert(id);
                    self.push_branch_with_obligation(branch, id, &[a]);
                }
            }
            Term::Release(..) if terms.match_recurrence(id).is_some() => {
                self.push_branch_with_obligation(branch, id, &[])
            }
            Term::Release(a, b) => {
                branch.unexpanded.push(b);
                if let Some(branch) = self.split_branch(branch, a)? {
                    self.push_branch_with_obligation(branch, id, &[]);
                }
            }
            Term::Since(a, b) => {
                if let Some(branch) = self.split_branch(branch, b)?
                    && self.evaluator.was_true(id, false)
                {
                    self.push_branch(branch, &[a]);
                }
            }
            Term::Trigger(_, b) if self.evaluator.was_true(id, true) => {
                self.push_branch(branch, &[b])
            }
            Term::Trigger(a, b) => self.push_branch(branch, &[a, b]),
            Term::Constant(_) | Term::State(..) | Term::Knows(..) | Term::Previous(..) => {
                unreachable!("the first arm handles present terms")
            }
        }
        Ok(())
    }

    fn push_branch(&mut self, mut branch: TableauBranch, unexpanded: &[TermId]) {
        branch.unexpanded.extend(unexpanded);
        self.open_branches.push(branch);
    }

    fn push_branch_with_obligation(
        &mut self,
        mut branch: TableauBranch,
        next_obligation: TermId,
        current_terms: &[TermId],
    ) {
        branch.obligations.insert(next_obligation);
        self.push_branch(branch, current_terms);
    }

    /// Pushes a branch that establishes `id`, and returns the branch for the other disjuncts.
    fn split_branch(
        &mut self,
        branch: TableauBranch,
        id: TermId,
    ) -> EngineResult<Option<TableauBranch>> {
        self.push_branch(branch.clone(), &[id]);
        self.exclude_term(branch, id)
    }

    /// If `id` is a present term, removes its states from the guard of `branch`. Returns `None` if
    /// the guard becomes empty.
    fn exclude_term(
        &mut self,
        mut branch: TableauBranch,
        id: TermId,
    ) -> EngineResult<Option<TableauBranch>> {
        if !self.evaluator.terms.is_present(id) {
            return Ok(Some(branch));
        }
        let space = &*self.evaluator.structure.space;
        branch.guard = space.difference(&branch.guard, &self.evaluator.evaluate_term(id)?)?;
        Ok((!space.is_empty(&branch.guard)).then_some(branch))
    }
}
