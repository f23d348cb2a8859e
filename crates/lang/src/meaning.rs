//! Describes what a property means, as the text that a baseline pins.
//!
//! Invariant: users store this text, so the text for a given spec is the same in every release.

use itertools::Itertools;

use crate::build::{make_bool, make_first_value};
use crate::inline::DefInliner;
use crate::print::{Printer, Style, print_braced};
use crate::tree::{
    Abstraction, Access, Builtin, Claim, Def, Expr, ExprKind, Keyword, Spec, Variable, VariableId,
};
use crate::typecheck::{is_directed_attribute, is_process_attribute};
use crate::usage::{Usage, UsageCollector};
use crate::visit::Visitor as _;
use crate::visit::mutable::{self, Visitor as _};

/// The meaning of `spec.properties[property_index]`, as lines of text without a final line end.
///
/// The text has the claim with its `def`s inlined, and then whatever the claim depends on: `assume`
/// and `constraint` lines, `init`, the values of `zero` and `defaults`, `observes` lines, the
/// abstraction, and constants. It omits the program under test: its actions, its domains and its
/// header. If an expression is too large to inline, its `def`s are listed instead, numbered by
/// first use.
///
/// Layout, comments, redundant parentheses and the names of `def`s and of bound variables do not
/// affect the text.
pub fn describe_property(spec: &Spec, property_index: usize) -> String {
    let mut describer = Describer {
        spec,
        printer: Printer::new(spec, Style::Canonical),
        collector: UsageCollector::new(spec),
        lines: Vec::new(),
    };
    let claim = &spec.properties[property_index].claim;
    describer.describe_claim(claim);
    if let Claim::Refines { abstraction, .. } = claim {
        describer.describe_abstraction(&spec.abstractions[abstraction.0]);
    }
    if describer.get_usage().has_knowledge {
        describer.describe_observations();
    }
    describer.describe_start_conditions();
    if describer.get_usage().has_zero {
        describer.describe_values(Builtin::Zero);
    }
    if describer.get_usage().has_defaults {
        describer.describe_values(Builtin::Defaults);
    }
    describer.describe_names();
    describer.lines.push(describer.printer.print_numbered_defs());
    describer.lines.iter().flat_map(|text| text.lines()).filter(|line| !line.is_empty()).join("\n")
}

struct Describer<'a> {
    spec: &'a Spec,
    printer: Printer<'a>,
    /// What the nodes described so far depend on.
    collector: UsageCollector<'a>,
    lines: Vec<String>,
}

/// Inlines the `def`s of each outermost expression, and records what the result depends on.
impl mutable::Visitor for Describer<'_> {
    fn visit_expr(&mut self, expr: &mut Expr) {
        DefInliner(self.spec).visit_expr(expr);
        self.collector.visit_expr(expr);
    }
}

impl Describer<'_> {
    fn get_usage(&self) -> &Usage {
        &self.collector.usage
    }

    fn inline_expr(&mut self, expr: &Expr) -> Expr {
        let mut inlined = expr.clone();
        self.visit_expr(&mut inlined);
        inlined
    }

    fn describe_claim(&mut self, claim: &Claim) {
        let mut claim = claim.clone();
        mutable::walk_claim(self, &mut claim);
        self.lines.push(self.printer.print_claim(&claim));
    }

    fn describe_abstraction(&mut self, original: &Abstraction) {
        let mut abstraction = original.clone();
        let program = &mut abstraction.spec;
        (program.properties, program.abstractions, program.graphs) = Default::default();
        mutable::walk_spec(&mut DefInliner(&original.spec), program);
        abstraction.consts.iter_mut().for_each(|(_, value)| self.visit_expr(value));
        abstraction.mappings.iter_mut().for_each(|mapping| mutable::walk_mapping(self, mapping));
        self.lines.push(self.printer.print_abstraction(&abstraction));

        // An abstract variable without a mapping may take its value from a process's `def`.
        for &(_, variable) in &abstraction.defaults {
            if let VariableId::Member(id) = variable {
                for (block, def) in self.spec.find_member_defs(id) {
                    let def = Def { body: self.inline_expr(&def.body), ..def.clone() };
                    let line = self.printer.print_named_def(&def.name.text, &def);
                    self.describe_in_block(block.condition.as_ref(), &line);
                }
            }
        }
    }

    /// Adds `body`, for the processes that satisfy `condition`.
    fn describe_in_block(&mut self, condition: Option<&Expr>, body: &str) {
        let condition = condition.map(|condition| self.inline_expr(condition));
        self.lines.push(print_braced(&self.printer.print_block_head(condition.as_ref()), body));
    }

    fn describe_observations(&mut self) {
        self.lines.push(format!("knowledge {}", self.spec.header.knowledge.to_keyword()));
        for block in &self.spec.blocks {
            for mut observation in block.observations.iter().cloned() {
                mutable::walk_observation(self, &mut observation);
                let line = self.printer.print_observation(&observation);
                self.describe_in_block(block.condition.as_ref(), &line);
            }
        }
    }

    fn describe_start_conditions(&mut self) {
        let spec = self.spec;
        let assumptions = spec.assumptions.iter().map(|line| self.inline_expr(line)).collect_vec();
        let constraints = spec.constraints.iter().map(|line| self.inline_expr(line)).collect_vec();
        let init = self.get_usage().has_init.then(|| match &spec.init {
            Some(init) => self.inline_expr(init),
            None => make_bool(true),
        });
        self.lines.push(self.printer.print_start_conditions(&assumptions, init.as_ref()));
        self.lines.push(self.printer.print_constraints(&constraints));
    }

    /// Describes the state where `predicate`, which is `zero` or `defaults`, holds.
    fn describe_values(&mut self, predicate: Builtin) {
        let spec = self.spec;
        for global in spec.globals.iter().sorted_by_key(|global| &global.name.text) {
            let line = self.print_value(global, predicate);
            self.lines.extend(line);
        }
        for (block, variable) in
            spec.iter_variables().sorted_by_key(|(_, variable)| &variable.name.text)
        {
            if let Some(line) = self.print_value(variable, predicate) {
                self.describe_in_block(block.condition.as_ref(), &line);
            }
        }
    }

    /// The value of `variable` where `predicate` holds. `false`, 0, `nil` and what is empty are
    /// implied, so that adding such a variable to the program changes no description.
    fn print_value<Id: Clone>(
        &mut self,
        variable: &Variable<Id>,
        predicate: Builtin,
    ) -> Option<String> {
        let is_input = variable.access == Access::Input;
        let value = match variable.initial.as_ref().filter(|_| predicate == Builtin::Defaults) {
            Some(initial) => self.inline_expr(initial),
            None if is_input => return None,
            None => self.inline_expr(&make_first_value(self.spec, &variable.domain)?),
        };
        let is_implied = match &value.kind {
            ExprKind::Bool(false) | ExprKind::Int(0) | ExprKind::Nil => true,
            ExprKind::Set(elements) | ExprKind::Table(elements) => elements.is_empty(),
            _ => false,
        };
        if is_implied && !is_input {
            return None;
        }
        let mut variable = variable.clone();
        mutable::walk_binders(self, &mut variable.indices);
        Some(format!(
            "{} {}",
            predicate.to_keyword(),
            self.printer.print_variable_value(&variable, &value)
        ))
    }

    /// Declares the constants, and the variables whose names could denote something else.
    fn describe_names(&mut self) {
        let (spec, usage) = (self.spec, self.get_usage().clone());
        let consts = usage.consts.iter().map(|id| &spec.consts[id.0]);
        for mut constant in consts.sorted_by_key(|constant| &constant.name.text).cloned() {
            mutable::walk_const(self, &mut constant);
            self.lines.push(self.printer.print_const(&constant));
        }
        let globals = usage.globals.iter().map(|id| &spec.globals[id.0].name.text);
        let members = usage.members.iter().filter(|id| spec.is_variable(**id));
        let members = members
            .map(|id| &spec.member_names[id.0])
            .filter(|name| is_process_attribute(name) && !is_directed_attribute(name));
        self.lines.extend(globals.chain(members).sorted().map(|name| format!("variable {name}")));
    }
}
