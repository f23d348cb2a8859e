//! Seeded random ground models and predicates.

use std::sync::Arc;

use fastrand::Rng;
use itertools::Itertools;
use stabcheck_model::{
    Action, ActionSet, Daemon, Domain, Expr, Fairness, FairnessKind, FairnessStrength,
    KnowledgeSemantics, Model, Move, Op, Predicate, State, TransitionFilter, VarId, Variable,
    VariableWrite, Visibility,
};
use stabcheck_source::{Sources, Span};
use stabcheck_topology::{Graph, ProcessId};

/// Every daemon.
pub const DAEMONS: [Daemon; 4] =
    [Daemon::Central, Daemon::Distributed, Daemon::Local, Daemon::Synchronous];

/// A seeded generator of models, states and predicates.
pub struct ModelGenerator {
    /// The random number generator, which callers may also use.
    pub rng: Rng,
    /// The span of all generated items: an empty range in an empty file.
    pub span: Span,
}

impl ModelGenerator {
    /// Creates the generator for `seed`.
    pub fn new(seed: u64) -> Self {
        let span = Span::new(Sources::default().add_file("random", ""), 0..0);
        Self { rng: Rng::with_seed(seed), span }
    }

    /// Returns a uniformly random element of `items`.
    pub fn pick_item<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    /// Returns `true` with probability `1 / denominator`.
    pub fn sample_one_in(&mut self, denominator: u32) -> bool {
        self.rng.u32(..denominator) == 0
    }

    /// Returns a model without runtime errors that has at most `max_state_count` states, and a
    /// random daemon and fairness.
    pub fn generate_model(&mut self, max_state_count: u64) -> Model {
        let daemon = if self.rng.bool() { Daemon::Central } else { self.pick_item(&DAEMONS) };
        let size = self.rng.u32(1..=4);
        let extra_edge = (size > 2 && self.rng.bool()).then_some((1, size));
        let edges = (2..=size).map(|v| (self.rng.u32(1..v), v)).chain(extra_edge).collect_vec();
        let strength = self.pick_item(&[
            FairnessStrength::None,
            FairnessStrength::Weak,
            FairnessStrength::Weak,
            FairnessStrength::Strong,
        ]);
        let mut model = Model {
            name: "Random".to_owned(),
            graph: Arc::new(Graph::new("random", size, edges)),
            variables: self.generate_variables(size, max_state_count),
            actions: Vec::new(),
            assumption: self.wrap_predicate(Expr::from_bool(true)),
            constraint: self.wrap_predicate(Expr::from_bool(true)),
            init: self.wrap_predicate(Expr::from_bool(true)),
            daemon,
            fairness: Fairness { strength, per_process: self.sample_one_in(3) },
            knowledge: KnowledgeSemantics::Observation,
        };
        for number in 0..self.pick_item(&[0, 0, 0, 0, 1, 2]) {
            let action = self.generate_action(&model, None, number);
            model.actions.push(action);
        }
        for process in model.graph.processes() {
            for number in 0..self.rng.u32(0..=3) + u32::from(size == 1) {
                let action = self.generate_action(&model, Some(process), number);
                model.actions.push(action);
            }
        }
        let state = self.generate_state(&model);
        model.init = self.wrap_predicate(model.build_state_predicate(&state));
        model
    }

    /// Like [`Self::generate_model`], with a random constraint that the initial state satisfies.
    pub fn generate_constrained_model(&mut self, max_state_count: u64) -> Model {
        let mut model = self.generate_model(max_state_count);
        let state = self.generate_state(&model);
        model.init = self.wrap_predicate(model.build_state_predicate(&state));
        let conjuncts = (0..self.rng.u32(1..=2)).map(|_| {
            let conjunct = self.generate_predicate(&model);
            if conjunct.holds_in(&state) { conjunct } else { conjunct.not() }
        });
        let constraint = Expr::all(conjuncts);
        model.with_constraint(self.wrap_predicate(constraint))
    }

    /// Returns `expr` as a predicate with a single clause.
    pub fn wrap_predicate(&self, expr: Expr) -> Predicate {
        Predicate::from_expr(expr, self.span)
    }

    /// Returns a uniformly random state of `model`.
    pub fn generate_state(&mut self, model: &Model) -> State {
        model.variable_ids().map(|id| self.rng.u32(..model.get_domain_size(id))).collect()
    }

    /// Returns a random predicate on the variables of `model`.
    pub fn generate_predicate(&mut self, model: &Model) -> Expr {
        let depth = self.rng.u32(0..=2);
        self.generate_boolean(
            &model.variable_ids().map(|id| model.build_variable_expr(id)).collect_vec(),
            depth,
        )
    }

    /// Returns a start predicate: `true`, a single state, or a random, possibly unsatisfiable
    /// predicate.
    pub fn generate_start_predicate(&mut self, model: &Model) -> Expr {
        match self.rng.u32(..4) {
            0 => Expr::from_bool(true),
            1 => self.generate_predicate(model),
            _ => model.build_state_predicate(&self.generate_state(model)),
        }
    }

    /// Returns a random subset of the actions of `model`.
    pub fn generate_action_set(&mut self, model: &Model) -> ActionSet {
        model.action_ids().filter(|_| self.sample_one_in(3)).collect()
    }

    /// Returns a random filter, which often admits every step.
    pub fn generate_transition_filter(&mut self, model: &Model) -> TransitionFilter {
        let mut filter = TransitionFilter::all();
        if self.sample_one_in(3) {
            filter = filter.with_forbidden(&self.generate_action_set(model));
        }
        while self.sample_one_in(4) {
            filter = filter.with_required(&self.generate_action_set(model));
        }
        filter
    }

    fn generate_variables(&mut self, process_count: u32, max_state_count: u64) -> Vec<Variable> {
        let (mut variables, mut state_count) = (Vec::new(), 1);
        for number in 0.. {
            let size = self.pick_item(&[1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 7, 11]);
            state_count *= u64::from(size);
            if state_count > max_state_count {
                break;
            }
            variables.push(Variable {
                name: format!("x{number}").into(),
                indices: Vec::new(),
                owner: Some(ProcessId(number % process_count + 1)),
                visibility: Visibility::Public,
                domain: Domain::Range { low: 0, size },
                span: self.span,
                component: None,
            });
        }
        variables.sort_by_key(|variable| variable.owner);
        variables
    }

    fn generate_action(
        &mut self,
        model: &Model,
        process: Option<ProcessId>,
        number: u32,
    ) -> Action {
        // Write conflicts are impossible if only one process moves in a step.
        let may_write_any_variable = process.is_none()
            || model.get_scheduling_rules().is_interleaving() && self.sample_one_in(4);
        let is_writable = |&id: &VarId| may_write_any_variable || model[id].owner == process;
        let writable = model.variable_ids().filter(is_writable).collect_vec();
        let read_count =
            if self.sample_one_in(5) { model.variables.len() } else { self.rng.usize(1..=3) };
        let mut read = self.rng.choose_multiple(model.variable_ids(), read_count);
        read.extend(self.rng.choice(&writable));
        let read = read.into_iter().map(|id| model.build_variable_expr(id)).collect_vec();
        let move_count = self.pick_item(&[1, 1, 1, 2, 3]);
        let moves = (0..move_count)
            .map(|move_index| self.generate_move(model, &writable, &read, move_index))
            .collect();
        let fairness_kinds = [
            FairnessKind::Default,
            FairnessKind::Default,
            FairnessKind::Default,
            FairnessKind::Optional,
            FairnessKind::Strong,
        ];
        let depth = self.rng.u32(0..=2);
        Action {
            name: format!("a{number}").into(),
            indices: Vec::new(),
            process,
            fairness_kind: self.pick_item(&fairness_kinds),
            guard: self.generate_boolean(&read, depth),
            moves,
            error_conditions: Vec::new(),
            span: self.span,
        }
    }

    fn generate_move(
        &mut self,
        model: &Model,
        writable: &[VarId],
        read: &[Expr],
        move_index: usize,
    ) -> Move {
        let write_count = self.pick_item(&[0, 1, 1, 1, 1, 1, 2, 2, 3]);
        let written = self.rng.choose_multiple(writable.iter().copied(), write_count);
        let generate_write = |variable| {
            let (old, size) = (
                model.build_variable_expr(variable),
                Expr::constant(model.get_domain_size(variable).into()),
            );
            let depth = self.rng.u32(0..=2);
            let next = Expr::sum([old.clone(), Expr::constant(1)]);
            let value =
                if self.sample_one_in(4) { next } else { self.generate_integer(read, depth) };
            let assigned = if self.sample_one_in(5) {
                self.generate_boolean(read, 0)
            } else {
                Expr::from_bool(true)
            };
            VariableWrite {
                variable,
                value: assigned.select(&value.apply_binary(Op::Mod, &size), &old),
                assignment_condition: assigned,
            }
        };
        let writes = written.into_iter().sorted().map(generate_write).collect();
        Move {
            // The first move is unconditional, so an enabled action always has a move.
            condition: if move_index == 0 {
                Expr::from_bool(true)
            } else {
                self.generate_boolean(read, 0)
            },
            writes,
        }
    }

    fn generate_boolean(&mut self, codes: &[Expr], depth: u32) -> Expr {
        let generate_operands = |random: &mut Self| {
            (0..random.rng.u32(2..=3))
                .map(|_| random.generate_boolean(codes, depth - 1))
                .collect_vec()
        };
        match self.rng.u32(..if depth == 0 { 4 } else { 10 }) {
            0 | 1 => self.pick_variable(codes).equals(&self.generate_integer(codes, depth)),
            2 => self.pick_variable(codes).equals(&self.generate_integer(codes, depth)).not(),
            3 => self.generate_integer(codes, depth).less_than(&self.pick_variable(codes)),
            4 | 5 => Expr::all(generate_operands(self)),
            6 | 7 => Expr::any(generate_operands(self)),
            8 => Expr::sum(generate_operands(self)).equals_constant(1),
            _ => self.generate_boolean(codes, depth - 1).not(),
        }
    }

    fn generate_integer(&mut self, codes: &[Expr], depth: u32) -> Expr {
        let generate_operand = |random: &mut Self| random.generate_integer(codes, depth - 1);
        match self.rng.u32(..if depth == 0 { 2 } else { 8 }) {
            0 => Expr::constant(self.pick_item(&[0, 0, 1, 1, 2])),
            1 | 2 => self.pick_variable(codes),
            3 => Expr::sum([generate_operand(self), generate_operand(self)]),
            4 => generate_operand(self).minus(&generate_operand(self)),
            5 => {
                let op = self.pick_item(&[Op::Product, Op::Div, Op::Mod, Op::Min, Op::Max]);
                generate_operand(self).apply_binary(op, &generate_operand(self))
            }
            6 => self
                .generate_boolean(codes, depth - 1)
                .select(&generate_operand(self), &generate_operand(self)),
            _ => {
                Expr::lookup(generate_operand(self), (0..3).map(|_| self.rng.i64(-2..5)).collect())
            }
        }
    }

    fn pick_variable(&mut self, codes: &[Expr]) -> Expr {
        self.rng.choice(codes).cloned().unwrap_or_else(|| Expr::constant(0))
    }
}
