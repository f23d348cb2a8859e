//! Prints identifiers and expressions in Promela and Murphi, which both have a C-like syntax.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use itertools::Itertools;
use stabcheck_model::{Domain, Expr, Model, Move, Op, VarId};
use stabcheck_source::Diagnostic;

use crate::sharing::select_shared_subexpressions;
use crate::{ExportFormat, ExportResult};

/// The maximum number of printed operators. Where no temporary can store a subexpression, the text
/// may be exponentially larger than the model.
const MAX_OPERATORS: u64 = 10_000_000;

/// The legend of a variable with more values does not list them.
const MAX_LEGEND_VALUES: u32 = 1 << 10;

/// SPIN uses 32-bit integers, and floor division has intermediate values up to twice its operands.
const MAX_SPIN_MAGNITUDE: i64 = (1 << 30) - 1;

/// Returns the ASCII letters and digits of `text`, with `_` for the other characters between them.
pub fn sanitize_identifier(text: &str) -> String {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty()).join("_")
}

/// Prints the expressions of one model. After a limit is exceeded the output is invalid, and
/// [`Self::check_limits`] fails.
pub struct ExprPrinter<'a> {
    model: &'a Model,
    target: ExportFormat,
    names: Vec<String>,
    /// The index of the temporary that stores each subexpression, in the current statements.
    temporaries: RefCell<HashMap<Expr, usize>>,
    operator_count: Cell<u64>,
    max_magnitude: Cell<i64>,
}

impl<'a> ExprPrinter<'a> {
    pub fn new(model: &'a Model, target: ExportFormat) -> Self {
        let base_names = model
            .variables
            .iter()
            .map(|variable| format!("v_{}", sanitize_identifier(&variable.to_string())))
            .collect_vec();
        let name_counts = base_names.iter().counts();
        let make_unique = |(index, name): (usize, &String)| {
            if name_counts[name] == 1 { name.clone() } else { format!("w{index}_{name}") }
        };
        let names = base_names.iter().enumerate().map(make_unique).collect();
        let max_magnitude =
            model.variable_ids().map(|id| i64::from(model.get_domain_size(id))).max().unwrap_or(1);
        Self {
            model,
            target,
            names,
            temporaries: RefCell::default(),
            operator_count: Cell::new(0),
            max_magnitude: Cell::new(max_magnitude),
        }
    }

    pub fn get_variable_name(&self, variable: VarId) -> &str {
        &self.names[variable.index()]
    }

    /// Returns a comment that maps the codes of `variable` to its values, unless they are equal.
    pub fn format_legend(&self, variable: VarId) -> String {
        let domain = &self.model[variable].domain;
        let legend = match domain {
            Domain::Bool | Domain::Range { low: 0, .. } => return String::new(),
            Domain::Range { low, .. } => format!("0 stands for {low}"),
            Domain::Channel(_) => "a number for each content".to_owned(),
            _ if domain.size() > MAX_LEGEND_VALUES => "a number for each value".to_owned(),
            _ => (0..domain.size()).map(|code| domain.format_value(code)).join(", "),
        };
        format!(" /* {legend} */")
    }

    /// Returns an upper bound on the magnitude of every value in the expressions printed so far.
    pub fn get_value_bound(&self) -> i64 {
        self.max_magnitude.get().saturating_mul(2)
    }

    /// Returns `text`, unless the expressions printed so far exceed a limit of the target.
    pub fn check_limits(&self, text: String) -> ExportResult<String> {
        let make_error = |reason: String| {
            Err(Diagnostic::error(format!("the model cannot be exported: {reason}")).into())
        };
        if self.operator_count.get() > MAX_OPERATORS {
            make_error(format!("its expanded expressions have more than {MAX_OPERATORS} operators"))
        } else if self.target == ExportFormat::Promela
            && self.max_magnitude.get() > MAX_SPIN_MAGNITUDE
        {
            make_error("its values may overflow the 32 bits of SPIN's integers".to_owned())
        } else {
            Ok(text)
        }
    }

    /// Returns statements that store the repeated subexpressions of `roots` in the temporaries `t0`,
    /// `t1`, …, one each, and the result of `format`, which may read them. Small `roots` need none.
    fn with_temporaries<T>(
        &self,
        roots: &[&Expr],
        format: impl FnOnce(usize) -> T,
    ) -> (Vec<String>, T) {
        let mut statements = Vec::new();
        for (index, expr) in select_shared_subexpressions(roots).into_iter().enumerate() {
            let value = self.format_integer(expr);
            statements.push(format!("t{index} {} {value}", self.select_token("=", ":=")));
            self.temporaries.borrow_mut().insert(expr.clone(), index);
        }
        let result = format(statements.len());
        self.temporaries.borrow_mut().clear();
        (statements, result)
    }

    /// Like [`Self::format_condition`], but first returns the statements that assign the temporaries
    /// of the condition, one each.
    pub fn format_shared_condition(&self, expr: &Expr) -> (Vec<String>, String) {
        self.with_temporaries(&[expr], |_| self.format_condition(expr))
    }

    /// Returns the parallel assignment of `action_move` as sequential statements, and the number of
    /// temporaries `t0`, `t1`, … that they use.
    pub fn format_assignments(&self, action_move: &Move) -> (Vec<String>, usize) {
        let values = action_move.writes.iter().map(|write| &write.value).collect_vec();
        let (shared, (statements, temporary_count)) = self
            .with_temporaries(&values, |shared_count| {
                self.format_writes(action_move, shared_count)
            });
        ([shared, statements].concat(), temporary_count)
    }

    /// Like [`Self::format_assignments`], where `shared_count` temporaries are in use already.
    fn format_writes(&self, action_move: &Move, shared_count: usize) -> (Vec<String>, usize) {
        let assignment_operator = self.select_token("=", ":=");
        let (mut statements, mut deferred_statements) = (Vec::new(), Vec::new());
        for (index, write) in action_move.writes.iter().enumerate() {
            let (name, value) =
                (self.get_variable_name(write.variable), self.format_integer(&write.value));
            if action_move.writes[index + 1..]
                .iter()
                .any(|later_write| later_write.value.compute_support().contains(&write.variable))
            {
                let temporary = shared_count + deferred_statements.len();
                statements.push(format!("t{temporary} {assignment_operator} {value}"));
                deferred_statements.push(format!("{name} {assignment_operator} t{temporary}"));
            } else {
                statements.push(format!("{name} {assignment_operator} {value}"));
            }
        }
        let temporary_count = shared_count + deferred_statements.len();
        ([statements, deferred_statements].concat(), temporary_count)
    }

    /// Prints `expr` as a Boolean expression.
    pub fn format_condition(&self, expr: &Expr) -> String {
        if !self.record_operator(expr) {
            return String::new();
        } else if let Some(index) = self.temporaries.borrow().get(expr) {
            return format!("(t{index} != 0)");
        }
        let join_conditions = |separator: &str| {
            format!(
                "({})",
                expr.operands()
                    .iter()
                    .map(|operand| self.format_condition(operand))
                    .join(separator)
            )
        };
        let format_comparison = |operator| {
            format!(
                "({} {operator} {})",
                self.format_integer(&expr.operands()[0]),
                self.format_integer(&expr.operands()[1])
            )
        };
        match expr.op() {
            Op::Constant(value) => (*value != 0).to_string(),
            Op::Not => format!("(!{})", self.format_condition(&expr.operands()[0])),
            Op::And => join_conditions(self.select_token(" && ", " & ")),
            Op::Or => join_conditions(self.select_token(" || ", " | ")),
            Op::Equal => format_comparison(self.select_token("==", "=")),
            Op::Less => format_comparison("<"),
            _ => format!("({} != 0)", self.format_integer(expr)),
        }
    }

    /// Prints `expr` as an integer expression.
    pub fn format_integer(&self, expr: &Expr) -> String {
        if !self.record_operator(expr) {
            return String::new();
        } else if let Some(index) = self.temporaries.borrow().get(expr) {
            return format!("t{index}");
        }
        let (operands, format_literal) =
            (expr.operands(), |value: i64| self.format_integer(&Expr::constant(value)));
        let format_operand = |index: usize| self.format_integer(&operands[index]);
        match expr.op() {
            Op::Constant(value) if *value < 0 => format!("(0 - {})", value.unsigned_abs()),
            Op::Constant(value) => value.to_string(),
            Op::Variable { id, .. } => self.get_variable_name(*id).to_owned(),
            Op::Sum => format!("({})", (0..operands.len()).map(format_operand).join(" + ")),
            Op::Product => format!("({} * {})", format_operand(0), format_operand(1)),
            Op::Div | Op::Mod => self.format_division(expr),
            Op::Min | Op::Max => {
                let operator = if *expr.op() == Op::Min { '<' } else { '>' };
                self.format_conditional(
                    &format!("({} {operator} {})", format_operand(0), format_operand(1)),
                    &format_operand(0),
                    &format_operand(1),
                )
            }
            Op::If => self.format_conditional(
                &self.format_condition(&operands[0]),
                &format_operand(1),
                &format_operand(2),
            ),
            Op::Lookup(table) => self.format_lookup(
                &operands[0],
                0,
                &table.iter().copied().map(format_literal).collect_vec(),
            ),
            Op::Not | Op::And | Op::Or | Op::Equal | Op::Less => match self.target {
                ExportFormat::Promela => self.format_condition(expr),
                ExportFormat::Murphi => {
                    self.format_conditional(&self.format_condition(expr), "1", "0")
                }
            },
        }
    }

    /// Prints a total floor division or modulo. Both languages truncate towards zero, and abort on
    /// a zero divisor.
    fn format_division(&self, expr: &Expr) -> String {
        let ([dividend, divisor], is_mod) =
            ([0, 1].map(|index| &expr.operands()[index]), *expr.op() == Op::Mod);
        let (format_dividend, format_divisor) =
            (|| self.format_integer(dividend), || self.format_integer(divisor));
        if dividend.bounds().low >= 0 && divisor.bounds().low > 0 {
            return format!(
                "({} {} {})",
                format_dividend(),
                if is_mod { '%' } else { '/' },
                format_divisor()
            );
        }
        let remainder = format!(
            "(({} % {} + {}) % {})",
            format_dividend(),
            format_divisor(),
            format_divisor(),
            format_divisor()
        );
        let (value, zero_divisor_value) = if is_mod {
            (remainder, format_dividend())
        } else {
            (format!("(({} - {remainder}) / {})", format_dividend(), format_divisor()), "0".into())
        };
        match divisor.as_constant() {
            Some(0) => zero_divisor_value,
            Some(_) => value,
            None => self.format_conditional(
                &format!("({} != 0)", format_divisor()),
                &value,
                &zero_divisor_value,
            ),
        }
    }

    /// Prints a binary search for `index` in `entries`, whose first element has the index
    /// `first_index`.
    fn format_lookup(&self, index: &Expr, first_index: usize, entries: &[String]) -> String {
        if entries.iter().all_equal() {
            return entries[0].clone();
        }
        let (low, high) = entries.split_at(entries.len() / 2);
        let middle = first_index + low.len();
        let is_low = format!("({} < {middle})", self.format_integer(index));
        self.format_conditional(
            &is_low,
            &self.format_lookup(index, first_index, low),
            &self.format_lookup(index, middle, high),
        )
    }

    fn format_conditional(&self, condition: &str, then_value: &str, else_value: &str) -> String {
        format!("({condition} {} {then_value} : {else_value})", self.select_token("->", "?"))
    }

    fn select_token(&self, promela: &'static str, murphi: &'static str) -> &'static str {
        if self.target == ExportFormat::Promela { promela } else { murphi }
    }

    fn record_operator(&self, expr: &Expr) -> bool {
        let bounds = expr.bounds();
        // A partial sum may have a larger magnitude than the full sum.
        let get_magnitude =
            |term: &Expr| term.bounds().low.saturating_abs().max(term.bounds().high);
        let partial_sum_bound = expr
            .operands()
            .iter()
            .filter(|_| *expr.op() == Op::Sum)
            .map(get_magnitude)
            .fold(0, i64::saturating_add);
        self.max_magnitude.set(
            self.max_magnitude
                .get()
                .max(bounds.low.saturating_abs())
                .max(bounds.high)
                .max(partial_sum_bound),
        );
        self.operator_count.set(self.operator_count.get() + 1);
        self.operator_count.get() <= MAX_OPERATORS
    }
}
