//! Generates random formulas and process views.

use std::sync::Arc;

use stabcheck_model::{
    Domain, Expr, Formula, GroupKnowledge, KnowledgeSemantics, Model, Operator, ProcessView, VarId,
    Variable, VariableWrite, Visibility,
};
use stabcheck_testkit::ModelGenerator;

/// Generates formulas over one model.
pub struct FormulaGenerator<'a> {
    random: &'a mut ModelGenerator,
    model: &'a Model,
    /// The view of each process. If this is empty, no `knows` is generated.
    views: &'a [ProcessView],
}

impl<'a> FormulaGenerator<'a> {
    pub fn new(random: &'a mut ModelGenerator, model: &'a Model, views: &'a [ProcessView]) -> Self {
        Self { random, model, views }
    }

    /// Generates a formula of operator depth at most `depth`, optionally wrapped in `always`.
    pub fn generate_formula(&mut self, depth: u32) -> Arc<Formula> {
        let body = self.generate_subformula(depth);
        if self.random.rng.bool() { self.create_formula(Operator::Always(body)) } else { body }
    }

    fn generate_subformula(&mut self, depth: u32) -> Arc<Formula> {
        use Operator::*;
        let generate_operand = |this: &mut Self| {
            let skipped = u32::from(this.random.sample_one_in(3));
            this.generate_subformula((depth - 1).saturating_sub(skipped))
        };
        if depth > 0 && !self.views.is_empty() && self.random.sample_one_in(3) {
            let (group, views) = self.generate_group();
            let knows = Knows(group, views, generate_operand(self));
            return self.create_formula(knows);
        }
        let operator = match self.random.rng.u32(if depth == 0 { 0..3 } else { 3..18 }) {
            0 | 1 => {
                let expr = self.random.generate_predicate(self.model);
                State(self.random.wrap_predicate(expr))
            }
            2 => Taken(self.random.generate_action_set(self.model)),
            3 | 4 => Not(generate_operand(self)),
            5 => And(vec![generate_operand(self), generate_operand(self)]),
            6 | 7 => Or(vec![generate_operand(self), generate_operand(self)]),
            8 => Next(generate_operand(self)),
            9 => Always(generate_operand(self)),
            10 => Eventually(generate_operand(self)),
            11 => Until(generate_operand(self), generate_operand(self)),
            12 => Unless(generate_operand(self), generate_operand(self)),
            13 => Previous(generate_operand(self)),
            14 => Once(generate_operand(self)),
            15 => Since(generate_operand(self), generate_operand(self)),
            16 => {
                let inner = Eventually(generate_operand(self));
                Always(self.create_formula(inner))
            }
            _ => {
                let inner = Always(generate_operand(self));
                Eventually(self.create_formula(inner))
            }
        };
        self.create_formula(operator)
    }

    /// Generates one process, or less often a group whose knowledge the model's semantics can
    /// decide.
    fn generate_group(&mut self) -> (GroupKnowledge, Vec<ProcessView>) {
        let is_single_process =
            self.model.knowledge == KnowledgeSemantics::Recall || self.random.rng.bool();
        let is_common =
            self.model.knowledge == KnowledgeSemantics::Observation && self.random.rng.bool();
        let size = if is_single_process { 1 } else { self.random.rng.usize(1..=self.views.len()) };
        let views = self.random.rng.choose_multiple(self.views.iter().cloned(), size);
        (if is_common { GroupKnowledge::Common } else { GroupKnowledge::Distributed }, views)
    }

    fn create_formula(&self, operator: Operator) -> Arc<Formula> {
        Arc::new(Formula { operator, span: self.random.span, bindings: Vec::new() })
    }
}

/// Generates a view for each process: its own variables, and optionally one predicate.
pub fn generate_views(random: &mut ModelGenerator, model: &Model) -> Vec<ProcessView> {
    let generate_view = |process| {
        let variables = model.variable_ids().filter(|&id| model[id].owner == Some(process));
        let observed =
            random.rng.bool().then(|| random.generate_predicate(model)).into_iter().collect();
        ProcessView {
            process,
            variables: variables.collect(),
            observed,
            error_conditions: Vec::new(),
        }
    };
    model.graph.processes().map(generate_view).collect()
}

/// Makes every computation of `model` end within `max_steps` steps, by a counter that no process
/// owns. Returns the predicate that the counter is zero.
pub fn bound_step_count(model: &mut Model, max_steps: u32) -> Expr {
    let variable = VarId::new(model.variables.len());
    model.variables.push(Variable {
        name: "steps".into(),
        indices: Vec::new(),
        owner: None,
        visibility: Visibility::Public,
        domain: Domain::Range { low: 0, size: max_steps + 1 },
        span: model.init.clause.span,
        component: None,
    });
    let count = model.build_variable_expr(variable);
    for action in &mut model.actions {
        action.guard = action.guard.and(&count.less_than(&Expr::constant(max_steps.into())));
        let value = Expr::sum([count.clone(), Expr::constant(1)]);
        let increment =
            VariableWrite { variable, value, assignment_condition: Expr::from_bool(true) };
        action.moves.iter_mut().for_each(|action_move| action_move.writes.push(increment.clone()));
    }
    count.equals_constant(0)
}
