//! Decides whether the start set of a property is non-empty on every graph.
//!
//! A state of the link is *uniform* if both endpoints agree on each variable that has no index over
//! `nbrs`. Such a state can be copied to every link of any graph. Conversely, each state of a large
//! enough complete graph has a link in a uniform state, by the pigeonhole principle.

use itertools::Itertools;
use stabcheck_check::Checker;
use stabcheck_lang::tree::Spec;
use stabcheck_model::{Claim, Expr, Formula, Model, Operator, Predicate, Property, VarId};
use stabcheck_results::{SpecError, Undecided, Verdict};
use stabcheck_source::Span;

use crate::rewrite::has_neighbour_index;

/// The start states of a property that satisfy the assumptions, on one link.
pub struct StartSet {
    /// True on each link of each start state.
    pub over_approximation: Expr,
    /// True of a uniform state only if copying it to every link of any graph gives a start state.
    pub under_approximation: Expr,
    /// The span of the start predicate.
    pub span: Span,
}

/// The result of [`StartSet::decide_emptiness`].
pub enum Emptiness {
    /// Every graph has a start state.
    Never,
    /// Every large enough complete graph has no start state.
    OnLargeCompleteGraphs,
    /// The approximations disagree.
    Possible,
    /// A limit was reached.
    Undecided(Undecided),
}

enum Satisfiability {
    Satisfiable,
    Unsatisfiable,
    Undecided(Undecided),
}

impl StartSet {
    /// `checker` has the abstraction of `spec`, with no runtime error in the over-approximation.
    pub fn decide_emptiness(&self, spec: &Spec, checker: &Checker) -> Result<Emptiness, SpecError> {
        let uniform = build_uniformity_condition(spec, checker.model());
        for (approximation, emptiness) in [
            (&self.under_approximation, Emptiness::Never),
            (&self.over_approximation, Emptiness::Possible),
        ] {
            match self.check_satisfiable(checker, approximation.and(&uniform))? {
                Satisfiability::Satisfiable => return Ok(emptiness),
                Satisfiability::Unsatisfiable => {}
                Satisfiability::Undecided(limit) => return Ok(Emptiness::Undecided(limit)),
            }
        }
        Ok(Emptiness::OnLargeCompleteGraphs)
    }

    /// Whether some state satisfies `condition`, which is when `from condition: false` fails.
    fn check_satisfiable(
        &self,
        checker: &Checker,
        condition: Expr,
    ) -> Result<Satisfiability, SpecError> {
        let span = self.span;
        // The state `zero` is a witness for most specs, and needs no engine.
        if condition.substitute_variables(|_| Some(Expr::constant(0))).is_true() {
            return Ok(Satisfiability::Satisfiable);
        }
        let operator = Operator::State(Predicate::from_expr(Expr::from_bool(false), span));
        let claim = Claim::Temporal {
            from: Predicate::from_expr(condition, span),
            formula: Formula { operator, span, bindings: Vec::new() },
        };
        match checker
            .check_property(&create_property("start", claim, span))
            .map(|result| result.verdict)
        {
            Ok(Verdict::Fails(_)) => Ok(Satisfiability::Satisfiable),
            Ok(Verdict::Holds) | Err(SpecError::NoStartState(_)) => {
                Ok(Satisfiability::Unsatisfiable)
            }
            Ok(Verdict::Unknown(limit)) => Ok(Satisfiability::Undecided(limit)),
            Err(error) => Err(error),
        }
    }
}

/// A property of the abstraction.
pub fn create_property(name: &str, claim: Claim, span: Span) -> Property {
    Property { name: name.to_owned(), expect_fails: false, claim, premises: Vec::new(), span }
}

/// The uniform states of `model`, which is the abstraction of `spec`.
fn build_uniformity_condition(spec: &Spec, model: &Model) -> Expr {
    let declarations = spec.blocks.iter().flat_map(|block| &block.variables);
    let link_variables = declarations.filter(|variable| has_neighbour_index(variable));
    let link_variables = link_variables.map(|variable| &variable.name).collect_vec();
    let process_variables = model.variable_ids().filter(|&id| {
        !link_variables
            .iter()
            .any(|name| name.span == model[id].span && name.text == *model[id].name)
    });
    let build_read = |id: VarId| Expr::variable(id, model[id].domain.size());
    let get_key = |&id: &VarId| {
        let component_index = model[id].component.as_ref().map(|component| component.index);
        (&model[id].name, &model[id].indices, component_index)
    };
    let sorted = process_variables.sorted_by_key(get_key);
    let pairs = sorted.tuple_windows().filter(|(first, second)| get_key(first) == get_key(second));
    Expr::all(pairs.map(|(first, second)| build_read(first).equals(&build_read(second))))
}
