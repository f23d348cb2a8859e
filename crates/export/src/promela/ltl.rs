//! Encodes a formula as a SPIN LTL claim over one bit per atom.
//!
//! SPIN's formulas refer only to states, and their length is limited. So each step first records
//! which predicates hold and which action it takes, and the claim refers to those bits.

use itertools::Itertools;
use stabcheck_model::{ActionId, ActionSet, Expr, Formula, Operator};

use crate::ExportResult;
use crate::goal::make_unsupported_error;
use crate::syntax::ExprPrinter;

/// LTL cannot share a subformula, so each use of one counts toward this limit.
const MAX_FORMULA_NODES: usize = 10_000;

#[derive(PartialEq)]
enum LtlAtom {
    Predicate(Expr),
    Taken(ActionSet),
}

pub struct LtlEncoding {
    atoms: Vec<LtlAtom>,
    formula: String,
    /// The operators and atoms of `formula`, as SPIN expands it.
    node_count: usize,
}

impl LtlEncoding {
    pub fn new(formula: &Formula) -> ExportResult<Self> {
        let mut encoding = Self { atoms: Vec::new(), formula: String::new(), node_count: 0 };
        encoding.formula = encoding.translate_formula(formula)?;
        Ok(encoding)
    }

    /// Returns the number of statements that [`Self::format_recording`] prints.
    pub fn count_statements(&self) -> usize {
        self.atoms.len() + 1
    }

    pub fn format_declarations(&self) -> String {
        (0..self.atoms.len()).map(|index| format!("bit p{index};\n")).join("") + "bit begun;\n"
    }

    /// Returns the statements that record a step of `action`, or a stuttering step if it is `None`.
    pub fn format_recording(&self, printer: &ExprPrinter, action: Option<ActionId>) -> String {
        let format_value = |atom: &LtlAtom| match atom {
            LtlAtom::Predicate(predicate) => printer.format_condition(predicate),
            LtlAtom::Taken(actions) => {
                action.is_some_and(|action_id| actions.contains(action_id)).to_string()
            }
        };
        self.atoms
            .iter()
            .enumerate()
            .map(|(index, atom)| format!("p{index} = {}; ", format_value(atom)))
            .join("")
            + "begun = 1"
    }

    /// SPIN searches only the states where the formula can still fail. The conjunct on `spec_error`
    /// makes those all the reachable states, so that no assertion is skipped.
    pub fn format_claim(&self, name: &str) -> String {
        format!(
            "ltl claim_{name} {{ (!((!begun) U (begun && (!{})))) && ([] (!spec_error)) }}\n",
            self.formula
        )
    }

    fn translate_formula(&mut self, formula: &Formula) -> ExportResult<String> {
        let make_error =
            |construct, reason| Err(make_unsupported_error(construct, formula.span, reason).into());
        let mut operands = Vec::new();
        for operand in formula.operands() {
            let previous_count = self.node_count;
            operands.push(self.translate_formula(operand)?);
            // SPIN expands `a W b` to `[] a || a U b`.
            if operands.len() == 1 && matches!(formula.operator, Operator::Unless(..)) {
                self.node_count += self.node_count - previous_count;
            }
        }
        self.node_count += 1;
        if self.node_count > MAX_FORMULA_NODES {
            let reason = format!(
                "with each `def` and quantifier expanded, the formula has more than \
                 {MAX_FORMULA_NODES} operators and predicates"
            );
            return Err(make_unsupported_error("this property", formula.span, &reason).into());
        }
        let join_operands = |operator: &str| format!("({})", operands.join(operator));
        Ok(match &formula.operator {
            Operator::State(predicate) => {
                self.intern_atom(LtlAtom::Predicate(predicate.expr().clone()))
            }
            Operator::Step(_) => unreachable!("a goal has no primed value"),
            Operator::Taken(actions) => self.intern_atom(LtlAtom::Taken(actions.clone())),
            Operator::Not(_) => format!("(! {})", operands[0]),
            Operator::Always(_) => format!("([] {})", operands[0]),
            Operator::Eventually(_) => format!("(<> {})", operands[0]),
            Operator::And(_) => join_operands(" && "),
            Operator::Or(_) => join_operands(" || "),
            Operator::Until(..) => join_operands(" U "),
            Operator::Unless(..) => join_operands(" W "),
            Operator::Next(_) => return make_error("`next`", "SPIN's formulas cannot count steps"),
            Operator::Previous(_) | Operator::Once(_) | Operator::Since(..) => {
                return make_error(
                    "a formula of the past",
                    "SPIN's LTL has no past-time operators",
                );
            }
            Operator::Knows(..) => return make_error("`knows`", "SPIN has no notion of knowledge"),
        })
    }

    fn intern_atom(&mut self, atom: LtlAtom) -> String {
        let existing_index = self.atoms.iter().position(|other| *other == atom);
        let index = existing_index.unwrap_or(self.atoms.len());
        self.atoms.extend(existing_index.is_none().then_some(atom));
        format!("p{index}")
    }
}
