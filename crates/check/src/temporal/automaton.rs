//! Constructs the automaton that accepts the computations on which a term is true.
//!
//! This is a tableau construction in the style of Gerth, Peled, Vardi and Wolper ("Simple
//! On-the-fly Automatic Verification of Linear Temporal Logic", PSTV 1995). An automaton state is a
//! set of obligations, and an edge is one way to satisfy them at the current point. Guards are
//! state sets of the Kripke structure, so an edge with an unsatisfiable guard is never created.
//!
//! For past operators, an automaton state records the terms that were established at the previous
//! point. A recorded term with future operators is established nondeterministically and adds no
//! obligation otherwise, so a run has only the obligations that it needs.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_engine::{EngineResult, StateSet, StopReason};
use stabcheck_model::TransitionFilter;

use super::kripke::KripkeStructure;
use super::present::PresentEvaluator;
use super::tableau::{TableauTransition, expand_state};
use super::terms::{Term, TermArena, TermId};

/// The maximum number of edges of an automaton, and of tableau transitions from one of its states.
const MAX_EDGE_COUNT: usize = 1 << 18;

/// The number of unexpanded states that are sampled to estimate the size of an automaton.
const SAMPLED_STATE_COUNT: usize = 4;

/// A state of an [`Automaton`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AutomatonState {
    /// The terms that must be true at the current point.
    pub obligations: BTreeSet<TermId>,
    /// The `until` terms that the last step postponed. An accepting run postpones none
    /// indefinitely.
    pub pending_eventualities: BTreeSet<TermId>,
    /// The terms that were established at the previous point, or `None` at the first point.
    pub past: Option<BTreeSet<TermId>>,
    /// Whether the computation has terminated. Set only under `StutterEncoding::Implicit`.
    pub is_stuttering: bool,
}

/// An edge between the automaton states with indices `from` and `to`. An edge into a stuttering
/// state does not change the model's state.
pub struct AutomatonEdge {
    pub from: usize,
    pub to: usize,
    /// The model states from which the edge can be taken.
    pub guard: StateSet,
    pub steps: TransitionFilter,
}

/// An automaton whose initial state has index 0. A state with no obligations accepts every
/// continuation, so its only outgoing edges are stutter steps.
pub struct Automaton {
    pub automaton_states: Vec<AutomatonState>,
    pub edges: Vec<AutomatonEdge>,
}

impl Automaton {
    /// Constructs the automaton of `root`. `structure` must have the facts of `root`.
    pub fn new(terms: &TermArena, structure: &KripkeStructure, root: TermId) -> EngineResult<Self> {
        let space = &*structure.space;
        let obligations = BTreeSet::from([root]);
        // Give the initial state the form that it has when it is re-entered, which saves a state.
        let pending_eventualities =
            obligations.iter().copied().filter(|&term| matches!(terms[term], Term::Until(..)));
        let past = terms.get_past_terms(root).is_empty().then(BTreeSet::new);
        let initial_state = AutomatonState {
            pending_eventualities: pending_eventualities.collect(),
            obligations,
            past,
            is_stuttering: false,
        };
        let mut state_indices = FxHashMap::from_iter([(initial_state.clone(), 0)]);
        let (mut automaton_states, mut edges) = (vec![initial_state], Vec::<AutomatonEdge>::new());
        let mut evaluator = PresentEvaluator::new(terms, structure);
        for from in 0.. {
            let Some(automaton_state) = automaton_states.get(from).cloned() else { break };
            let mut edge_indices: FxHashMap<_, usize> = FxHashMap::default();
            for TableauTransition { target, steps, guard } in
                expand_state(&mut evaluator, root, &automaton_state)?
            {
                let to = *state_indices.entry(target).or_insert_with_key(|target| {
                    automaton_states.push(target.clone());
                    automaton_states.len() - 1
                });
                let edge_index = *edge_indices.entry((to, steps.clone())).or_insert(edges.len());
                match edges.get_mut(edge_index) {
                    Some(edge) => edge.guard = space.union(&edge.guard, &guard)?,
                    None => edges.push(AutomatonEdge { from, to, guard, steps }),
                }
            }
            check_edge_limit(edges.len())?;
            let expanded_count = from + 1;
            if expanded_count.is_power_of_two() {
                let mean_degree = edges.len() / expanded_count;
                check_estimated_size(
                    &mut evaluator,
                    root,
                    &automaton_states[expanded_count..],
                    mean_degree,
                )?;
            }
        }
        Ok(Self { automaton_states, edges })
    }
}

/// Returns the stop reason for an automaton with more than [`MAX_EDGE_COUNT`] edges.
pub fn create_size_limit_stop() -> StopReason {
    StopReason::Unsupported(format!(
        "the automaton of the formula exceeds the limit of {MAX_EDGE_COUNT} transitions"
    ))
}

/// Fails if `edge_count` exceeds [`MAX_EDGE_COUNT`].
pub fn check_edge_limit(edge_count: usize) -> EngineResult<()> {
    if edge_count > MAX_EDGE_COUNT { Err(create_size_limit_stop()) } else { Ok(()) }
}

/// Fails early if the `pending` states would have more than twice [`MAX_EDGE_COUNT`] edges, both at
/// `mean_degree` edges each and at the minimum degree of an evenly spaced sample.
fn check_estimated_size(
    evaluator: &mut PresentEvaluator,
    root: TermId,
    pending: &[AutomatonState],
    mean_degree: usize,
) -> EngineResult<()> {
    let pending =
        pending.iter().filter(|automaton_state| !automaton_state.is_stuttering).collect_vec();
    let is_excessive = |degree: usize| degree.saturating_mul(pending.len()) > 2 * MAX_EDGE_COUNT;
    if !is_excessive(mean_degree) {
        return Ok(());
    }
    for automaton_state in pending.iter().rev().step_by(pending.len().div_ceil(SAMPLED_STATE_COUNT))
    {
        let edges = expand_state(evaluator, root, automaton_state)?;
        if !is_excessive(edges.iter().map(|edge| (&edge.target, &edge.steps)).unique().count()) {
            return Ok(());
        }
    }
    Err(create_size_limit_stop())
}
