//! The engine of one host: the searches of the sparse engine, and a state graph that has the same
//! hash partition.

mod build;
mod fair;
mod frontier;
mod graph;
mod scatter;
mod session;
mod space;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use graph::GraphShard;
use rustc_hash::FxHashMap;
use session::Session;
use stabcheck_engine::{
    BigUint, Budget, Engine, EngineResult, ReachableStates, SearchResult, SimdLevel, Space,
    StopReason,
};
use stabcheck_model::{Expr, Model, State};
use stabcheck_results::StateSpaceStats;
use stabcheck_sparse::SparseEngine;

use crate::network::Transport;

pub struct ClusterEngine {
    sparse: SparseEngine,
    session: Arc<Session>,
    graphs: RefCell<FxHashMap<Expr, Rc<GraphShard>>>,
}

impl ClusterEngine {
    pub fn new(
        transport: &Arc<Transport>,
        model: Arc<Model>,
        budget: Budget,
        simd_level: SimdLevel,
    ) -> Self {
        let session = Arc::new(Session::new(transport, &model, &budget));
        let sparse = SparseEngine::new(model, budget, simd_level).with_hosts(session.clone());
        Self { sparse, session, graphs: RefCell::default() }
    }
}

impl Engine for ClusterEngine {
    fn model(&self) -> &Arc<Model> {
        self.sparse.model()
    }

    fn find_witness(&self, predicate: &Expr) -> EngineResult<Option<State>> {
        self.sparse.find_witness(predicate)
    }

    fn find_closure_violation(&self, inside: &Expr) -> EngineResult<Option<Vec<State>>> {
        self.session.record_request(("closure", inside));
        self.sparse.find_closure_violation(inside)
    }

    fn search_path(
        &self,
        from: &Expr,
        to: &Expr,
        preferred: &Expr,
    ) -> EngineResult<SearchResult<BigUint>> {
        self.session.record_request(("search", from, to, preferred));
        self.sparse.search_path(from, to, preferred)
    }

    fn compute_stats(&self, from: &Expr, to: &Expr) -> EngineResult<SearchResult<StateSpaceStats>> {
        self.session.record_request(("stats", from, to));
        self.sparse.compute_stats(from, to)
    }

    fn is_reachable(&self, from: &Expr, to: &Expr) -> EngineResult<bool> {
        self.session.record_request(("reachability", from, to));
        self.sparse.is_reachable(from, to)
    }

    fn compute_reachable_states(&self, from: &Expr) -> EngineResult<ReachableStates> {
        self.session.record_request(("reachable", from));
        let cached_graph = self.graphs.borrow().get(from).cloned();
        let space = match cached_graph {
            Some(space) => space,
            None => {
                Rc::new(GraphShard::new(self.sparse.compute_local_shard(from)?, &self.session)?)
            }
        };
        self.graphs.borrow_mut().insert(from.clone(), space.clone());
        let (start, states) =
            (space.evaluate_predicate(from)?, space.evaluate_predicate(&Expr::from_bool(true))?);
        Ok(ReachableStates { space, start, states })
    }

    fn finish_query(&self, stop: Option<&StopReason>) -> EngineResult<()> {
        // After a stop, one host may have cached a result that another has failed to compute.
        self.session.finish_query(stop).inspect_err(|_| {
            self.graphs.borrow_mut().clear();
            self.sparse.evict_caches();
        })
    }
}
