//! Knowledge under `recall` and `clocked`.
//!
//! An *observer* is the [`BeliefAutomaton`] of a group of processes. Whether a fact is known
//! depends only on the observer's belief, so the fact is a set of states in the product of the
//! model and the observer. Nested facts use nested products.

use std::rc::Rc;
use std::sync::Arc;

use bitvec::vec::BitVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_engine::Direction::Forward;
use stabcheck_engine::{Budget, EngineResult, Space, StateSet};
use stabcheck_explicit::GraphSpace;
use stabcheck_model::{ActionId, Expr, Model};
use stabcheck_topology::ProcessId;

use super::belief::BeliefAutomaton;
use super::list_observed_exprs;
use super::pair_graph::PairGraph;
use super::unfolding::{BaseGraph, Unfolding};
use crate::temporal::{
    FactId, GlobalFairness, KripkeStructure, RunSearch, TermArena, TermId, get_product_parts,
};

/// The maximum number of cached unfoldings. Consecutive cases usually concern the same processes.
const MAX_CACHED_UNFOLDINGS: usize = 12;

/// Identifies an observer.
#[derive(Clone, PartialEq, Eq, Hash)]
struct ObserverKey {
    processes: Vec<ProcessId>,
    /// The indices of the observers of the nested facts.
    inner: Vec<usize>,
    /// The term whose past subterms the observer tracks. Facts with no past operator share an
    /// observer.
    past_term: Option<TermId>,
}

struct Observer {
    automaton: BeliefAutomaton,
    /// The view at each node of the base graph.
    views: Rc<[u32]>,
}

struct EvaluatedFact {
    observer_index: usize,
    /// The beliefs of that observer in which the fact is known.
    known_beliefs: BitVec,
}

/// Evaluates facts as sets of beliefs, and caches observers and unfoldings.
pub struct RecallKnowledge {
    model: Arc<Model>,
    global_fairness: Option<GlobalFairness>,
    budget: Budget,
    base_graph: Rc<BaseGraph>,
    base_unfolding: Rc<Unfolding>,
    /// For each group of processes, its view at each node of `base_graph`.
    views: FxHashMap<Vec<ProcessId>, Rc<[u32]>>,
    observers: Vec<Observer>,
    observer_indices: FxHashMap<ObserverKey, usize>,
    facts: FxHashMap<FactId, EvaluatedFact>,
    /// The cached unfoldings, keyed by their observer indices, least recently used first.
    unfoldings: Vec<(Vec<usize>, Rc<Unfolding>)>,
}

impl RecallKnowledge {
    /// Creates an evaluator for the computations from `start`. `space` must contain all their
    /// states.
    pub fn new(
        model: Arc<Model>,
        space: Rc<GraphSpace>,
        start: &Expr,
        global_fairness: Option<GlobalFairness>,
    ) -> EngineResult<Self> {
        let budget = space.budget().clone();
        let base_graph = Rc::new(BaseGraph::new(model.clone(), space, start)?);
        let base_unfolding = Rc::new(Unfolding::from_base(base_graph.clone()));
        let (views, observers, observer_indices, facts, unfoldings) = Default::default();
        // An unfolding has one more variable, and one more action for its stutter steps.
        let global_fairness = global_fairness.map(|fairness| {
            let stutter_action = [ActionId::new(model.actions.len())].into_iter().collect();
            let required_steps = fairness.required_steps.with_forbidden(&stutter_action);
            GlobalFairness { required_steps, ..fairness }
                .with_variable_count(model.variables.len() + 1)
        });
        Ok(Self {
            model,
            global_fairness,
            budget,
            base_graph,
            base_unfolding,
            views,
            observers,
            observer_indices,
            facts,
            unfoldings,
        })
    }

    /// Returns a Kripke structure that is labelled with the facts of `term`.
    pub fn build_structure(
        &mut self,
        terms: &mut TermArena,
        term: TermId,
    ) -> EngineResult<KripkeStructure> {
        let observers = self.collect_observers(terms, term)?;
        let unfolding = self.get_unfolding(&observers)?;
        let (space, structure) = unfolding.get_space()?;
        let fact_states = terms.get_facts(term).iter().map(|fact| {
            let EvaluatedFact { observer_index, known_beliefs } = &self.facts[fact];
            let beliefs =
                &unfolding.beliefs[observers.partition_point(|index| index < observer_index)];
            let nodes = unfolding
                .graph()
                .iter_nodes()
                .filter(|&node| known_beliefs[beliefs[node as usize] as usize]);
            Ok((*fact, space.make_set(&nodes.collect_vec())?))
        });
        let has_memory = !observers.is_empty();
        Ok(KripkeStructure {
            global_fairness: self
                .global_fairness
                .clone()
                .map(|fairness| GlobalFairness { has_memory, ..fairness }),
            ..structure.with_facts(fact_states.collect::<EngineResult<_>>()?)
        })
    }

    /// Evaluates the facts of `term`, and returns the indices of their observers in ascending
    /// order.
    fn collect_observers(
        &mut self,
        terms: &mut TermArena,
        term: TermId,
    ) -> EngineResult<Vec<usize>> {
        let mut observers = Vec::new();
        for fact in terms.get_facts(term).clone() {
            if !self.facts.contains_key(&fact) {
                self.evaluate_fact(terms, fact)?;
            }
            observers.push(self.facts[&fact].observer_index);
        }
        Ok(observers.into_iter().sorted().dedup().collect())
    }

    fn get_unfolding(&mut self, observers: &[usize]) -> EngineResult<Rc<Unfolding>> {
        let Some((&last, earlier)) = observers.split_last() else {
            return Ok(self.base_unfolding.clone());
        };
        let unfolding = match self.unfoldings.iter().position(|(key, _)| key == observers) {
            Some(index) => self.unfoldings.remove(index).1,
            None => {
                let smaller = self.get_unfolding(earlier)?;
                let Observer { automaton, views } = &self.observers[last];
                Rc::new(smaller.with_observer(automaton, views)?)
            }
        };
        if self.unfoldings.len() == MAX_CACHED_UNFOLDINGS {
            self.unfoldings.remove(0);
        }
        self.unfoldings.push((observers.to_vec(), unfolding.clone()));
        Ok(unfolding)
    }

    fn evaluate_fact(&mut self, terms: &mut TermArena, id: FactId) -> EngineResult<()> {
        let fact = terms[id].clone();
        let (structure, root) = (
            self.build_structure(terms, fact.negated_operand)?,
            terms.add_eventually(fact.negated_operand),
        );
        let inner = self.collect_observers(terms, fact.negated_operand)?;
        let unfolding = self.get_unfolding(&inner)?;
        let space = &*unfolding.get_space()?.0;
        let search = RunSearch::new(terms, &structure, root)?;
        let refuting_points = search.compute_satisfiable_points()?;
        let refuting_points = get_product_parts(&refuting_points)
            .iter()
            .map(|part| collect_node_set(space, &unfolding, part.as_ref()));
        let mut refuting_points = refuting_points.collect_vec();

        let past_term = Some(fact.negated_operand)
            .filter(|&negated_operand| !terms.get_past_terms(negated_operand).is_empty());
        let points =
            past_term.map(|_| build_pending_graph(space, &unfolding, &search)).transpose()?;
        let processes = fact.views.iter().map(|view| view.process).collect_vec();
        let key = ObserverKey { processes: processes.clone(), inner, past_term };
        if !self.views.contains_key(&processes) {
            let views =
                self.base_graph.compute_view_ids(&list_observed_exprs(&self.model, &fact.views))?;
            self.views.insert(processes.clone(), views.into());
        }
        if !self.observer_indices.contains_key(&key) {
            let views = &self.views[&processes];
            let node_views =
                unfolding.base_nodes.iter().map(|&node| views[node as usize]).collect_vec();
            let (graph, node_views) = match &points {
                Some(points) => (points, points.lift_values(&node_views)),
                None => (unfolding.graph(), node_views),
            };
            let automaton =
                BeliefAutomaton::new(graph, &node_views, self.model.knowledge, &self.budget)?;
            self.observer_indices.insert(key.clone(), self.observers.len());
            self.observers.push(Observer { automaton, views: views.clone() });
        }
        let is_refuting_point = |&(node, automaton_state): &(u32, u32)| {
            refuting_points[automaton_state as usize][node as usize]
        };
        let refuting_nodes = match points {
            Some(points) => points.pairs.iter().map(is_refuting_point).collect(),
            None => refuting_points.swap_remove(0),
        };
        let observer_index = self.observer_indices[&key];
        let known_beliefs =
            self.observers[observer_index].automaton.compute_known_beliefs(&refuting_nodes);
        self.facts.insert(id, EvaluatedFact { observer_index, known_beliefs });
        Ok(())
    }
}

/// Converts `set` to a bit set over the nodes of `unfolding`. `None` is the empty set.
fn collect_node_set(space: &GraphSpace, unfolding: &Unfolding, set: Option<&StateSet>) -> BitVec {
    let mut nodes = BitVec::repeat(false, unfolding.base_nodes.len());
    for node in set.into_iter().flat_map(|set| space.iter_nodes(set)) {
        nodes.set(node as usize, true);
    }
    nodes
}

/// An automaton edge, with its guard and its step filter evaluated on an unfolding.
struct ExplicitEdge {
    guard: BitVec,
    /// For each label, whether the step filter admits it.
    is_admitted: Vec<bool>,
    target: u32,
}

/// Returns the product of `unfolding` and the automaton states of `search` in which the root is
/// pending. A node of it determines a point and the values of the past subterms there.
fn build_pending_graph(
    space: &GraphSpace,
    unfolding: &Unfolding,
    search: &RunSearch,
) -> EngineResult<PairGraph> {
    let automaton_states = &search.product.automaton_states;
    let transitions = (0..automaton_states.len()).map(|automaton_state| {
        let edges = search.product.iter_edges(Forward, automaton_state);
        let edges =
            edges.filter(|edge| search.is_root_pending(&automaton_states[edge.to])).map(|edge| {
                let guard = collect_node_set(space, unfolding, Some(&edge.guard));
                let is_admitted = space.labels().find_admitted_labels(&edge.steps);
                ExplicitEdge { guard, is_admitted, target: edge.to as u32 }
            });
        edges.collect_vec()
    });
    let (transitions, graph) = (transitions.collect_vec(), unfolding.graph());
    let initial = (0..graph.initial_count).map(|node| (node, 0));
    PairGraph::from_successors(initial, space.budget(), |(node, automaton_state), successors| {
        for ExplicitEdge { is_admitted, target, .. } in transitions[automaton_state as usize]
            .iter()
            .filter(|transition| transition.guard[node as usize])
        {
            let edges =
                graph.edges().iter_edges(node).filter(|&[_, label]| is_admitted[label as usize]);
            successors.extend(edges.map(|[next, label]| ((next, *target), label)));
        }
    })
}
