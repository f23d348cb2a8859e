//! Hash-consed formulas in negation normal form.

use std::collections::BTreeSet;
use std::ops::Index;
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_model::{ActionSet, Expr, Formula, GroupKnowledge, Operator, ProcessView};

use super::step::StepHistory;

/// An operand with more cases than this is not split, because the count can double with each level
/// of nesting.
const MAX_CASE_COUNT: usize = 1 << 16;

/// The index of a term in a [`TermArena`]. Its operands have lower indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TermId(usize);

/// The index of a fact in a [`TermArena`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FactId(usize);

/// The top-level operator of a term. The Boolean of an atom is its polarity.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Constant(bool),
    State(Expr, bool),
    Taken(ActionSet, bool),
    Knows(FactId, bool),
    And(Vec<TermId>),
    Or(Vec<TermId>),
    Next(TermId),
    Until(TermId, TermId),
    /// The second operand holds up to and including a point where the first holds, or always.
    Release(TermId, TermId),
    /// The operand held at the previous point. The Boolean is the value at the first point.
    Previous(TermId, bool),
    Since(TermId, TermId),
    /// The past counterpart of `Release`.
    Trigger(TermId, TermId),
}

/// The content of a `knows` formula.
#[derive(Clone, Debug)]
pub struct KnowledgeFact {
    pub group: GroupKnowledge,
    pub views: Vec<ProcessView>,
    /// The negation of the operand of `knows`.
    pub negated_operand: TermId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Junction {
    And,
    Or,
}

struct TermEntry {
    term: Term,
    is_present: bool,
    past_terms: Rc<BTreeSet<TermId>>,
    facts: Rc<BTreeSet<FactId>>,
}

/// The terms of one formula.
#[derive(Default)]
pub struct TermArena {
    entries: Vec<TermEntry>,
    ids: FxHashMap<Term, TermId>,
    facts: Vec<KnowledgeFact>,
    fact_ids: FxHashMap<(GroupKnowledge, Vec<stabcheck_topology::ProcessId>, TermId), FactId>,
    cases: FxHashMap<TermId, Rc<[TermId]>>,
    /// Keyed by address, so a formula must not move or be dropped while the arena is in use.
    translated: FxHashMap<(*const Formula, bool), TermId>,
    step_history: Option<Arc<StepHistory>>,
}

impl TermArena {
    /// Creates an arena that translates step predicates by `step_history`.
    pub fn new(step_history: Option<Arc<StepHistory>>) -> Self {
        Self { step_history, ..Self::default() }
    }

    /// Returns the term that is true where `formula` has the value `truth`.
    pub fn translate_formula(&mut self, formula: &Formula, truth: bool) -> TermId {
        if let Some(&id) = self.translated.get(&(formula, truth)) {
            return id;
        }
        let unit = self.add_term(Term::Constant(truth));
        let zero = self.add_term(Term::Constant(!truth));
        let is_knowledge = matches!(formula.operator, Operator::Knows(..));
        let is_negation = matches!(formula.operator, Operator::Not(_));
        let operand_truth = !is_knowledge && truth != is_negation;
        let operands = formula
            .operands()
            .into_iter()
            .map(|operand| self.translate_formula(operand, operand_truth))
            .collect_vec();
        type Binary = fn(TermId, TermId) -> Term;
        type Variadic = fn(Vec<TermId>) -> Term;
        let (and, or): (Variadic, Variadic) = swap_if_negated(truth, Term::And, Term::Or);
        let (until, release): (Binary, Binary) = swap_if_negated(truth, Term::Until, Term::Release);
        let (since, _): (Binary, Binary) = swap_if_negated(truth, Term::Since, Term::Trigger);
        let term = match &formula.operator {
            Operator::State(predicate) => Term::State(predicate.expr().clone(), truth),
            Operator::Step(predicate) => {
                let history = self.step_history.clone().expect("the model records step predicates");
                let id = history.translate_predicate(self, predicate.expr(), truth);
                self[id].clone()
            }
            Operator::Taken(actions) => Term::Taken(actions.clone(), truth),
            Operator::Not(_) | Operator::And(_) => and(operands),
            Operator::Or(_) => or(operands),
            Operator::Next(_) => Term::Next(operands[0]),
            Operator::Always(_) => release(zero, operands[0]),
            Operator::Eventually(_) => until(unit, operands[0]),
            Operator::Until(..) => until(operands[0], operands[1]),
            Operator::Unless(..) => release(operands[1], self.add_term(or(operands))),
            Operator::Previous(_) => Term::Previous(operands[0], !truth),
            Operator::Once(_) => since(unit, operands[0]),
            Operator::Since(..) => since(operands[0], operands[1]),
            Operator::Knows(group, views, _) => {
                Term::Knows(self.intern_fact(*group, views, operands[0]), truth)
            }
        };
        let id = self.add_term(term);
        self.translated.insert((formula, truth), id);
        id
    }

    /// Returns the fact of `formula`, if that is a `knows` that has been translated.
    pub fn find_fact(&self, formula: &Formula) -> Option<FactId> {
        let id = [true, false].iter().find_map(|&truth| self.translated.get(&(formula, truth)))?;
        if let Term::Knows(fact, _) = self[*id] { Some(fact) } else { None }
    }

    fn intern_fact(
        &mut self,
        group: GroupKnowledge,
        views: &[ProcessView],
        negated_operand: TermId,
    ) -> FactId {
        let group = if views.len() == 1 { GroupKnowledge::Distributed } else { group };
        let key = (group, views.iter().map(|view| view.process).collect(), negated_operand);
        *self.fact_ids.entry(key).or_insert_with(|| {
            self.facts.push(KnowledgeFact { group, views: views.to_vec(), negated_operand });
            FactId(self.facts.len() - 1)
        })
    }

    /// Folds the constants of `term`, and interns the result.
    pub fn add_term(&mut self, term: Term) -> TermId {
        use Term::*;
        let is_constant_value = |id: TermId, value| self[id] == Constant(value);
        let is_constant = |id| matches!(self[id], Constant(_));
        match term {
            State(expr, truth) if expr.as_constant().is_some() => {
                self.intern_term(Constant(expr.is_true() == truth))
            }
            Taken(actions, truth) if actions.is_empty() => self.intern_term(Constant(!truth)),
            And(operands) => self.add_junction(Junction::And, operands),
            Or(operands) => self.add_junction(Junction::Or, operands),
            Next(b) | Until(_, b) | Release(_, b) | Since(_, b) | Trigger(_, b)
                if is_constant(b) =>
            {
                b
            }
            Until(a, b) | Since(a, b) if is_constant_value(a, false) => b,
            Release(a, b) | Trigger(a, b) if is_constant_value(a, true) => b,
            Until(a, b) if matches!(self[b], Until(inner, _) if inner == a) => b,
            term => self.intern_term(term),
        }
    }

    /// Interns `eventually term` without simplifying it.
    pub fn add_eventually(&mut self, term: TermId) -> TermId {
        let always_true = self.intern_term(Term::Constant(true));
        self.intern_term(Term::Until(always_true, term))
    }

    fn add_junction(&mut self, junction: Junction, operands: Vec<TermId>) -> TermId {
        let is_and = junction == Junction::And;
        let mut kept = Vec::new();
        for operand in operands {
            match &self[operand] {
                Term::Constant(value) if *value == is_and => {}
                Term::Constant(_) => return operand,
                Term::And(inner) if is_and => kept.extend(inner),
                Term::Or(inner) if !is_and => kept.extend(inner),
                _ => kept.push(operand),
            }
        }
        let kept = kept.into_iter().unique().collect_vec();
        match kept[..] {
            [] => self.intern_term(Term::Constant(is_and)),
            [only] => only,
            _ => self.intern_term(if is_and { Term::And(kept) } else { Term::Or(kept) }),
        }
    }

    /// Interns `term` without simplifying it.
    pub fn intern_term(&mut self, term: Term) -> TermId {
        use Term::*;
        if let Some(&id) = self.ids.get(&term) {
            return id;
        }
        let id = TermId(self.entries.len());
        let operands = match term {
            Constant(_) | State(..) | Taken(..) | Knows(..) => Vec::new(),
            And(ref operands) | Or(ref operands) => operands.clone(),
            Next(a) | Previous(a, _) => vec![a],
            Until(a, b) | Release(a, b) | Since(a, b) | Trigger(a, b) => vec![a, b],
        };
        let is_present = match term {
            Taken(..) | Next(_) | Until(..) | Release(..) => false,
            Previous(..) => true,
            _ => operands.iter().all(|&operand| self.is_present(operand)),
        };
        let own_past = match term {
            Previous(a, _) => Some(a),
            Since(..) | Trigger(..) => Some(id),
            _ => None,
        };
        let own_fact = if let Knows(fact, _) = term { Some(fact) } else { None };
        let past_terms = operands.iter().flat_map(|&operand| self.get_past_terms(operand)).copied();
        let past_terms = Rc::new(past_terms.chain(own_past).collect());
        let facts = operands.iter().flat_map(|&operand| self.get_facts(operand)).copied();
        let facts = Rc::new(facts.chain(own_fact).collect());
        self.entries.push(TermEntry { term: term.clone(), is_present, past_terms, facts });
        self.ids.insert(term, id);
        id
    }

    /// Whether `id` is a present term: its value is determined by the current state and by the
    /// terms recorded at the previous point.
    pub fn is_present(&self, id: TermId) -> bool {
        self.entries[id.0].is_present
    }

    /// Returns the subterms of `id`, outside any `knows`, whose previous values `id` depends on.
    pub fn get_past_terms(&self, id: TermId) -> &BTreeSet<TermId> {
        &self.entries[id.0].past_terms
    }

    /// Returns the outermost facts of `id`.
    pub fn get_facts(&self, id: TermId) -> &BTreeSet<FactId> {
        &self.entries[id.0].facts
    }

    /// Returns terms whose disjunction is `id`. Each has a much smaller automaton than `id`.
    pub fn split_into_cases(&mut self, id: TermId) -> Vec<TermId> {
        if let Some(cached) = self.cases.get(&id) {
            return cached.to_vec();
        }
        let cases = match self[id].clone() {
            Term::Or(operands) => {
                operands.into_iter().flat_map(|operand| self.split_into_cases(operand)).collect()
            }
            Term::Next(a) => self.map_cases(a, Term::Next),
            Term::Until(a, b) => self.map_cases(b, |b| Term::Until(a, b)),
            Term::And(operands) => {
                // Splitting several operands would multiply their cases.
                let is_disjunction = |operand: &&TermId| matches!(self[**operand], Term::Or(_));
                match operands.iter().rfind(is_disjunction) {
                    Some(&split) => self.map_cases(split, |case| {
                        let substitute_case =
                            |&operand| if operand == split { case } else { operand };
                        Term::And(operands.iter().map(substitute_case).collect())
                    }),
                    None => vec![id],
                }
            }
            Term::Constant(false) => Vec::new(),
            _ => vec![id],
        };
        let cases = cases.into_iter().unique().collect_vec();
        self.cases.insert(id, cases[..].into());
        cases
    }

    fn map_cases(&mut self, id: TermId, wrap_case: impl Fn(TermId) -> Term) -> Vec<TermId> {
        let cases = Some(self.split_into_cases(id)).filter(|cases| cases.len() <= MAX_CASE_COUNT);
        cases.unwrap_or(vec![id]).into_iter().map(|case| self.add_term(wrap_case(case))).collect()
    }

    /// If `id` is `always eventually` of a disjunction of `taken` atoms and non-temporal terms,
    /// returns those terms and the actions. Such a term is checked as a weak fairness constraint.
    pub fn match_recurrence(&self, id: TermId) -> Option<(Vec<TermId>, ActionSet)> {
        let Term::Release(release_condition, inner) = self[id] else { return None };
        let Term::Until(until_condition, goal) = self[inner] else { return None };
        if self[release_condition] != Term::Constant(false)
            || self[until_condition] != Term::Constant(true)
        {
            return None;
        }
        let goals = if let Term::Or(goals) = &self[goal] { &goals[..] } else { &[goal] };
        let (mut state_terms, mut actions) = (Vec::new(), Vec::new());
        for &goal in goals {
            match &self[goal] {
                Term::Taken(taken, true) => actions.extend(taken.iter()),
                _ if self.is_present(goal) && self.get_past_terms(goal).is_empty() => {
                    state_terms.push(goal);
                }
                _ => return None,
            }
        }
        Some((state_terms, actions.into_iter().collect()))
    }
}

/// Returns `operator` and `dual_operator`, swapped if `truth` is false.
fn swap_if_negated<T>(truth: bool, operator: T, dual_operator: T) -> (T, T) {
    if truth { (operator, dual_operator) } else { (dual_operator, operator) }
}

impl Index<TermId> for TermArena {
    type Output = Term;

    fn index(&self, id: TermId) -> &Term {
        &self.entries[id.0].term
    }
}

impl Index<FactId> for TermArena {
    type Output = KnowledgeFact;

    fn index(&self, id: FactId) -> &KnowledgeFact {
        &self.facts[id.0]
    }
}
