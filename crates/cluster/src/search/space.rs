//! Implements [`Space`] on the partitioned graph. A [`StateSet`] contains only this host's nodes.

use stabcheck_engine::Direction::{Backward, Forward};
use stabcheck_engine::{
    BigUint, Budget, Direction, EngineResult, FairnessConstraint, Space, StateSet,
};
use stabcheck_explicit::{BudgetedVec, Tiling, VisitedSet};
use stabcheck_model::{Expr, State, TransitionFilter, VarId};
use stabcheck_sparse::HostGroup;

use super::graph::GraphShard;
use super::scatter::{Outbox, scatter_records};

impl GraphShard {
    /// Returns whether `condition` is true on every host. After a stop it returns `true`, which
    /// ends any fixpoint. That value is never reported, because `finish_query` then fails.
    fn is_true_on_all_hosts(&self, condition: bool) -> bool {
        !self.session.all_reduce_sum((!condition).into()).is_ok_and(|false_count| false_count > 0)
    }
}

impl Space for GraphShard {
    fn budget(&self) -> &Budget {
        &self.session.budget
    }

    fn evaluate_predicate(&self, predicate: &Expr) -> EngineResult<StateSet> {
        self.session.record_request(predicate);
        self.local_nodes.evaluate_predicate(predicate)
    }

    fn make_singleton(&self, state: &State) -> EngineResult<StateSet> {
        self.local_nodes.make_singleton(state)
    }

    fn intersection(&self, a: &StateSet, b: &StateSet) -> EngineResult<StateSet> {
        self.local_nodes.intersection(a, b)
    }

    fn union(&self, a: &StateSet, b: &StateSet) -> EngineResult<StateSet> {
        self.local_nodes.union(a, b)
    }

    fn difference(&self, a: &StateSet, b: &StateSet) -> EngineResult<StateSet> {
        self.local_nodes.difference(a, b)
    }

    fn is_empty(&self, set: &StateSet) -> bool {
        self.is_true_on_all_hosts(self.local_nodes.is_empty(set))
    }

    fn is_equal(&self, a: &StateSet, b: &StateSet) -> bool {
        self.is_true_on_all_hosts(self.local_nodes.is_equal(a, b))
    }

    fn count_states(&self, set: &StateSet) -> EngineResult<BigUint> {
        self.session.all_reduce_sum(self.local_nodes.count_nodes(set)).map(BigUint::from)
    }

    fn find_min_state(&self, set: &StateSet) -> EngineResult<Option<State>> {
        let min_state = self.session.all_reduce_min_state(self.local_nodes.find_min_state(set))?;
        Ok(min_state.map(|state| self.local_nodes.layout().unpack_state(&state)))
    }

    fn compute_image(
        &self,
        direction: Direction,
        steps: &TransitionFilter,
        set: &StateSet,
        within: &StateSet,
    ) -> EngineResult<StateSet> {
        self.local_nodes.intersection(&self.find_endpoints(direction, steps, set)?, within)
    }

    fn count_transitions(&self, set: &StateSet) -> EngineResult<BigUint> {
        let edges = self.get_edges(Forward)?.as_view();
        let local_count: usize =
            self.local_nodes.iter_nodes(set).map(|node| edges.get_edge_range(node).len()).sum();
        self.session.all_reduce_sum(local_count as u64).map(BigUint::from)
    }

    /// Broadcasts the projections to all hosts, because there are far fewer projections than
    /// states.
    fn quantify_exists(&self, set: &StateSet, variables: &[VarId]) -> EngineResult<StateSet> {
        let local_projections = self.local_nodes.project_states(set, variables)?;
        let mut all_projections =
            VisitedSet::new(&Tiling::new(self.local_nodes.layout()), 0, self.budget())?;
        let send = |outbox: &mut Outbox| {
            local_projections.visit_states(|projections| {
                (0..self.session.host_count())
                    .try_for_each(|receiver_rank| outbox.send_record(receiver_rank, projections))
            })
        };
        scatter_records(&self.session, send, &mut |_, projections| {
            all_projections.insert_batch(projections, &mut Vec::new())
        })?;
        self.local_nodes.find_nodes_with_projection(&all_projections, variables)
    }

    /// Maintains each node's out-degree into the remaining nodes, as in Kahn's topological sort, so
    /// that each edge is traversed twice in total.
    fn remove_sinks_by_layer(
        &self,
        steps: &TransitionFilter,
        within: &StateSet,
        visit: &mut dyn FnMut(&StateSet) -> EngineResult<()>,
    ) -> EngineResult<StateSet> {
        let local_nodes = &self.local_nodes;
        let mut out_degrees = BudgetedVec::<u32>::zeroed(local_nodes.node_count(), self.budget())?;
        self.traverse_edges(Backward, steps, local_nodes.iter_nodes(within), &mut |node| {
            out_degrees[node as usize] += 1
        })?;
        let mut layer = local_nodes.collect_set(|insert_node| {
            local_nodes
                .iter_nodes(within)
                .filter(|&node| out_degrees[node as usize] == 0)
                .for_each(insert_node);
            Ok(())
        })?;
        let mut remaining = within.clone();
        while !self.is_empty(&layer) {
            visit(&layer)?;
            remaining = local_nodes.difference(&remaining, &layer)?;
            let new_sinks = local_nodes.collect_set(|insert_node| {
                self.traverse_edges(Backward, steps, local_nodes.iter_nodes(&layer), &mut |node| {
                    out_degrees[node as usize] -= 1;
                    if out_degrees[node as usize] == 0 {
                        insert_node(node);
                    }
                })
            })?;
            layer = local_nodes.intersection(&new_sinks, &remaining)?;
        }
        Ok(remaining)
    }

    fn compute_fair_hull(
        &self,
        steps: &TransitionFilter,
        within: &StateSet,
        constraints: &[FairnessConstraint],
    ) -> EngineResult<StateSet> {
        self.find_fair_nodes(steps, within, constraints)
    }
}
