//! Orders the conjuncts of a start predicate so that another checker can prune the enumeration of
//! start states.

use std::ops::RangeInclusive;

use itertools::Itertools;
use stabcheck_model::{Expr, Model, Op, VarId};

/// The nondeterministic choice of one variable's initial value.
pub struct VariableChoice {
    pub variable: VarId,
    /// The minimum and maximum code to try.
    pub code_range: RangeInclusive<u32>,
    /// The conjuncts that can be evaluated once this variable and all earlier ones are assigned.
    pub filter: Expr,
}

/// Returns a choice for each of `variables`, and the conjuncts of `condition` that read no
/// variable. `variables` must be in ascending order, and include the support of `condition`.
pub fn plan_choices(
    model: &Model,
    variables: &[VarId],
    condition: &Expr,
) -> (Vec<VariableChoice>, Expr) {
    let mut conjuncts_by_last_variable =
        condition.conjuncts().iter().into_group_map_by(|conjunct| conjunct.compute_support().pop());
    let mut take_conjuncts = |last_variable| {
        conjuncts_by_last_variable.remove(&last_variable).unwrap_or_default().into_iter().cloned()
    };
    let constant_filter = Expr::all(take_conjuncts(None));
    let plan_choice = |variable| {
        let (size, filter) =
            (model.get_domain_size(variable), Expr::all(take_conjuncts(Some(variable))));
        let substitute_code = |code: u32| {
            filter.substitute_variables(|id| (id == variable).then(|| Expr::constant(code.into())))
        };
        let may_hold = |&code: &u32| !substitute_code(code).is_false();
        // Scanning a domain of up to 2^31 codes is avoided where a conjunct fixes the variable.
        let fixed_code = filter.conjuncts().iter().find_map(|conjunct| match conjunct.operands() {
            [operand, code] | [code, operand]
                if *conjunct.op() == Op::Equal
                    && *operand == model.build_variable_expr(variable) =>
            {
                u32::try_from(code.as_constant()?).ok().filter(|&code| code < size)
            }
            _ => None,
        });
        let codes = fixed_code.map_or(0..size, |code| code..code + 1);
        let (low, high) =
            (codes.clone().find(may_hold).unwrap_or(0), codes.rev().find(may_hold).unwrap_or(0));
        VariableChoice {
            variable,
            code_range: low..=high,
            filter: if low == high { substitute_code(low) } else { filter },
        }
    };
    (variables.iter().copied().map(plan_choice).collect(), constant_filter)
}
