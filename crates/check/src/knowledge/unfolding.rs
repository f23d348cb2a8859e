//! The reachable graph with explicit stutter steps, and its products with belief automata.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use stabcheck_engine::{EngineResult, ReachableStates, SimdLevel, Space};
use stabcheck_explicit::packed::compare_states;
use stabcheck_explicit::{GraphBuilder, GraphSpace, LabelTable, PackedLayout};
use stabcheck_model::{ActionId, Domain, Expr, Model, Variable, Visibility};

use super::belief::BeliefAutomaton;
use super::pair_graph::{Interner, PairGraph, intern_value};
use crate::temporal::{KripkeStructure, StutterEncoding};

/// The reachable graph, and the data that all its unfoldings share.
pub struct BaseGraph {
    model: Arc<Model>,
    space: Rc<GraphSpace>,
    /// Each pair is a node of `space` and a flag, which is 1 if the computation has terminated.
    graph: PairGraph,
    /// The model's variables followed by the node index, so that distinct nodes have distinct
    /// states.
    layout: PackedLayout,
    /// The edge labels. Stutter steps have an additional action, whose index follows the model's.
    labels: LabelTable,
}

impl BaseGraph {
    /// Builds the graph that is reachable from `start` in `space`. The node order is independent of
    /// the thread count.
    pub fn new(model: Arc<Model>, space: Rc<GraphSpace>, start: &Expr) -> EngineResult<Self> {
        let mut extended = Model::clone(&model);
        extended.variables.push(Variable {
            name: "point".into(),
            indices: Vec::new(),
            owner: None,
            visibility: Visibility::Private,
            domain: Domain::Range { low: 0, size: u32::MAX },
            span: model.init.clause.span,
            component: None,
        });
        let stutter_action = ActionId::new(model.actions.len());
        let mut labels = LabelTable::for_actions(stutter_action.index() + 1);
        let translate = |label| {
            let actions = space.labels().iter_actions(label).sorted();
            actions.fold(None, |label, action| Some(labels.extend_label(label, action)))
        };
        let translation =
            (0..space.labels().count_labels() as u32).flat_map(translate).collect_vec();

        let compare_nodes =
            |a: u32, b: u32| compare_states(space.get_packed_state(a), space.get_packed_state(b));
        let initial = space
            .iter_nodes(&space.evaluate_predicate(start)?)
            .sorted_by(|&a, &b| compare_nodes(a, b));
        let deadlocked_nodes = space
            .iter_nodes(&space.evaluate_predicate(&model.build_deadlock_predicate())?)
            .collect_vec();
        let graph = PairGraph::from_successors(
            initial.map(|node| (node, 0)),
            space.budget(),
            |(node, stutter_flag), successors| {
                if stutter_flag == 0 {
                    let edges = space.iter_edges(node);
                    successors.extend(
                        edges.map(|[next, label]| ((next, 0), translation[label as usize])),
                    );
                    successors.sort_by(|((a, _), _), ((b, _), _)| compare_nodes(*a, *b));
                }
                if deadlocked_nodes.binary_search(&node).is_ok() {
                    successors.push(((node, 1), stutter_action.0));
                }
            },
        )?;
        let layout = PackedLayout::new(&extended, SimdLevel::from_environment()?);
        Ok(Self { model, space, graph, layout, labels })
    }

    /// Returns, for each node, an id for the tuple of the values of `observed`.
    pub fn compute_view_ids(&self, observed: &[Expr]) -> EngineResult<Vec<u32>> {
        let mut interner = Interner::default();
        let intern_view = |&(node, _): &(u32, u32)| {
            if node % 1024 == 0 {
                self.space.budget().check()?;
            }
            let state = self.space.get_state(node);
            intern_value(
                &mut interner,
                observed.iter().map(|expr| expr.evaluate(&state)).collect_vec(),
            )
        };
        self.graph.pairs.iter().map(intern_view).collect()
    }
}

/// The synchronous product of the base graph and some observers.
pub struct Unfolding {
    base: Rc<BaseGraph>,
    /// The product graph, or `None` if there is no observer and the base graph is used.
    graph: Option<PairGraph>,
    /// For each node, the corresponding node of the base graph.
    pub base_nodes: Vec<u32>,
    /// For each observer, its belief at each node.
    pub beliefs: Vec<Vec<u32>>,
    space: OnceCell<(Rc<GraphSpace>, KripkeStructure)>,
}

impl Unfolding {
    /// Creates the unfolding with no observer.
    pub fn from_base(base: Rc<BaseGraph>) -> Self {
        let base_nodes = base.graph.iter_nodes().collect();
        Self { base, graph: None, base_nodes, beliefs: Vec::new(), space: OnceCell::new() }
    }

    /// Returns the product with `observer`. `views` has its view at each node of the base graph.
    pub fn with_observer(&self, observer: &BeliefAutomaton, views: &[u32]) -> EngineResult<Self> {
        let enter_node = |belief, node: u32| {
            (node, observer.get_next_belief(belief, views[self.base_nodes[node as usize] as usize]))
        };
        let initial = (0..self.graph().initial_count).map(|node| enter_node(None, node));
        let graph = PairGraph::from_successors(
            initial,
            self.base.space.budget(),
            |(node, belief), successors| {
                let edges = self.graph().edges().iter_edges(node);
                successors
                    .extend(edges.map(|[next, label]| (enter_node(Some(belief), next), label)));
            },
        )?;
        let mut beliefs =
            self.beliefs.iter().map(|beliefs| graph.lift_values(beliefs)).collect_vec();
        beliefs.push(graph.pairs.iter().map(|&(_, belief)| belief).collect());
        let (base, base_nodes) = (self.base.clone(), graph.lift_values(&self.base_nodes));
        Ok(Self { base, graph: Some(graph), base_nodes, beliefs, space: OnceCell::new() })
    }

    pub fn graph(&self) -> &PairGraph {
        self.graph.as_ref().unwrap_or(&self.base.graph)
    }

    /// Returns the unfolding as a state space with the same node indices, and its Kripke structure.
    /// Both are built on first use.
    pub fn get_space(&self) -> EngineResult<&(Rc<GraphSpace>, KripkeStructure)> {
        if let Some(cached) = self.space.get() {
            return Ok(cached);
        }
        let BaseGraph { model, space: base_space, graph: base_graph, layout, labels } = &*self.base;
        let mut builder = GraphBuilder::new(layout, labels.clone(), base_space.budget());
        let get_pair = |node: u32| base_graph.pairs[self.base_nodes[node as usize] as usize];
        for node in self.graph().iter_nodes() {
            builder.add_node(
                &base_space.get_state(get_pair(node).0).0.into_iter().chain([node]).collect(),
            )?;
            for [next, label] in self.graph().edges().iter_edges(node) {
                builder.add_edge(node, next, label)?;
            }
        }
        let space = Rc::new(builder.into_graph()?);
        let start = space.make_set(&(0..self.graph().initial_count).collect_vec())?;
        let stutter_nodes =
            self.graph().iter_nodes().filter(|&node| get_pair(node).1 == 1).collect_vec();
        let (stutter, states) = (
            StutterEncoding::Explicit(space.make_set(&stutter_nodes)?),
            space.evaluate_predicate(&Expr::from_bool(true))?,
        );
        let covered = ReachableStates { space: space.clone(), start, states };
        let structure = KripkeStructure { stutter, ..KripkeStructure::new(model, covered)? };
        Ok(self.space.get_or_init(|| (space, structure)))
    }
}
