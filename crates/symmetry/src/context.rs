//! The state that a [`SymmetricEngine`](crate::SymmetricEngine) shares with its spaces.

use std::cell::{Cell, OnceCell, RefCell, RefMut};
use std::sync::Arc;

use stabcheck_engine::{Budget, Engine, EngineResult, StopReason};
use stabcheck_model::Model;
use stabcheck_results::SymmetryOrder;
use stabcheck_sparse::SparseEngine;

use crate::detect::SymmetryDetector;

pub struct EngineContext {
    /// The engine for the queries that are not reduced.
    pub unreduced: SparseEngine,
    pub budget: Budget,
    detector: OnceCell<RefCell<SymmetryDetector>>,
    /// The group of the latest reduced search of the current query.
    pub used_symmetry: Cell<Option<SymmetryOrder>>,
    /// A limit that was reached in an operation that cannot return an error.
    pub deferred_error: RefCell<Option<StopReason>>,
}

impl EngineContext {
    pub fn new(unreduced: SparseEngine, budget: Budget) -> Self {
        let (detector, used_symmetry, deferred_error) = Default::default();
        Self { unreduced, budget, detector, used_symmetry, deferred_error }
    }

    pub fn model(&self) -> &Arc<Model> {
        self.unreduced.model()
    }

    /// Returns the detector, which is created on the first call.
    pub fn get_detector(&self) -> EngineResult<RefMut<'_, SymmetryDetector>> {
        if let Some(detector) = self.detector.get() {
            return Ok(detector.borrow_mut());
        }
        let detector = SymmetryDetector::new(self.model().clone(), self.budget.clone())?;
        Ok(self.detector.get_or_init(|| detector.into()).borrow_mut())
    }

    pub fn record_symmetry(&self, order: Option<SymmetryOrder>) {
        self.used_symmetry.set(order);
    }

    /// Makes the next operation on a graph, and the end of the query, fail with `stop`.
    pub fn defer_error(&self, stop: StopReason) {
        self.deferred_error.borrow_mut().get_or_insert(stop);
    }

    pub fn check_deferred_error(&self) -> EngineResult<()> {
        self.deferred_error.borrow().clone().map_or(Ok(()), Err)
    }
}
