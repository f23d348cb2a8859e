//! Collects the premises of a property: the left sides of its implications and of its `leadsto`s.
//!
//! A call is evaluated once and then memoized, so the log is a DAG: each use of a call refers to the
//! entries of its first evaluation.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use stabcheck_model::{Expr, Formula, Premise};
use stabcheck_source::Span;

use super::{CallKey, Evaluator};
use crate::Result;
use crate::claim::build_state_formula;

/// How many of the innermost call sites distinguish the uses of one premise, in addition to the
/// outermost one. Complete call paths can be exponentially many.
const MAX_INNER_CALL_SITES: usize = 3;

enum Entry {
    Premise(Span, Arc<Formula>),
    /// The body of the `def` that is called at this span.
    Call(Span, Rc<[Entry]>),
    /// An expression that may be evaluated after the first state of a computation.
    TemporalOperand(Rc<[Entry]>),
}

/// The premises that an evaluation has encountered.
#[derive(Default)]
pub struct PremiseLog {
    entries: Vec<Entry>,
    /// The entries of each call that has any.
    calls: FxHashMap<CallKey, Rc<[Entry]>>,
}

impl PremiseLog {
    /// Each premise, once for each binding of its quantifiers and each use of its `def`.
    fn into_premises(self) -> Vec<Premise> {
        let mut flattener = Flattener::default();
        flattener.visit_entries(&self.entries, &[], true);
        flattener.premises
    }
}

#[derive(Default)]
struct Flattener {
    premises: Vec<Premise>,
    visited: FxHashSet<(*const Entry, Vec<Span>, bool)>,
}

impl Flattener {
    fn visit_entries(&mut self, entries: &[Entry], call_sites: &[Span], is_initial: bool) {
        if !self.visited.insert((entries.as_ptr(), call_sites.to_vec(), is_initial)) {
            return;
        }
        for entry in entries {
            match entry {
                Entry::Premise(span, formula) => self.premises.push(Premise {
                    span: *span,
                    call_sites: call_sites.to_vec(),
                    is_initial,
                    formula: formula.clone(),
                }),
                Entry::Call(call_site, body) => {
                    let mut inner_sites = [&[*call_site], call_sites].concat();
                    if inner_sites.len() > MAX_INNER_CALL_SITES + 1 {
                        inner_sites.remove(MAX_INNER_CALL_SITES);
                    }
                    self.visit_entries(body, &inner_sites, is_initial);
                }
                Entry::TemporalOperand(operand) => self.visit_entries(operand, call_sites, false),
            }
        }
    }
}

impl Evaluator<'_> {
    /// Calls `evaluate`, and returns its result with the premises that it encounters.
    pub fn collect_premises<T>(
        mut self,
        evaluate: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Vec<Premise>)> {
        self.premise_log = Some(PremiseLog::default());
        let result = evaluate(&mut self)?;
        Ok((result, self.premise_log.map(PremiseLog::into_premises).unwrap_or_default()))
    }

    /// Logs `premise`, a predicate on the current state whose text is `span`.
    pub fn log_state_premise(&mut self, span: Span, premise: &Expr) {
        if let Some(log) = self.get_premise_log() {
            log.entries.push(Entry::Premise(span, build_state_formula(premise.clone(), span)));
        }
    }

    /// Logs `premise`, whose text is `span`.
    pub fn log_premise(&mut self, span: Span, premise: &Arc<Formula>) {
        if let Some(log) = self.get_premise_log() {
            log.entries.push(Entry::Premise(span, premise.clone()));
        }
    }

    /// Runs `evaluate`, which evaluates `call` or finds it memoized, and logs the premises of the
    /// call as used at `call_site`.
    pub fn log_call<T>(
        &mut self,
        call: &CallKey,
        call_site: Span,
        evaluate: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (result, entries) = self.capture_entries(evaluate)?;
        if let Some(log) = self.get_premise_log() {
            if !entries.is_empty() {
                log.calls.entry(call.clone()).or_insert_with(|| entries.into());
            }
            log.entries
                .extend(log.calls.get(call).map(|body| Entry::Call(call_site, body.clone())));
        }
        Ok(result)
    }

    /// Runs `evaluate`, and logs its premises as ones that may be evaluated at any point of a
    /// computation.
    pub fn log_temporal_operand<T>(
        &mut self,
        evaluate: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (result, entries) = self.capture_entries(evaluate)?;
        if let Some(log) = self.get_premise_log().filter(|_| !entries.is_empty()) {
            log.entries.push(Entry::TemporalOperand(entries.into()));
        }
        Ok(result)
    }

    /// Runs `evaluate`, and moves the entries that it logs out of the log.
    fn capture_entries<T>(
        &mut self,
        evaluate: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Vec<Entry>)> {
        let first_index = self.get_premise_log().map_or(0, |log| log.entries.len());
        let result = evaluate(self)?;
        let entries = self.get_premise_log().map(|log| log.entries.split_off(first_index));
        Ok((result, entries.unwrap_or_default()))
    }

    /// Returns the log, unless a guard is being evaluated: a guard that `enabled` reads is not part
    /// of the property.
    fn get_premise_log(&mut self) -> Option<&mut PremiseLog> {
        self.premise_log.as_mut().filter(|_| !self.access_checker.is_in_action())
    }
}
