//! The typing rules, in one module for each group of constructs.

mod abstraction;
mod action;
mod binder;
mod builtin;
mod channel;
mod collection;
mod definition;
mod domain;
mod entity;
mod expr;
mod name;
mod optional;
mod procedure;
mod property;
mod standalone_expr;
mod stmt;
mod temporal;
mod type_error;
mod variable;

use std::mem::take;

use rustc_hash::FxHashSet;
use stabcheck_source::{Diagnostics, Span};

use super::limit_tracker::{Depth, LimitTracker};
use super::parameter_hints::ParameterHints;
use super::reporter::Reporter;
use super::resolver::DependencyResolver;
use super::scope::{Dependence, Scope};
use super::symbol_table::{Site, SymbolTable};
use super::unifier::Unifier;
use crate::Symbols;
use crate::limits::MAX_TYPE_NODES;
use crate::load::{CompilationUnit, Layer};
use crate::syntax::ast;
use crate::tree::{Expr, Spec, VariableId};
use crate::visit::mutable::{Visitor, walk_spec};

/// The maximum number of repeated passes. Each infers the parameters of one more level of nested calls.
const MAX_HINTED_PASSES: usize = 8;

/// Checks one program, and afterwards any expression in the scope of its properties.
#[derive(Clone, Default)]
pub struct TypeChecker {
    table: SymbolTable,
    resolver: DependencyResolver,
    scope: Scope,
    unifier: Unifier,
    limits: LimitTracker,
    reporter: Reporter,
    /// The cross-references for editors.
    symbols: Symbols,
    /// The declarations that have been checked so far.
    spec: Spec,
    /// The variables that some block declares as a `bag` or a `set`.
    unordered_channels: FxHashSet<VariableId>,
    nil_uses: optional::NilUses,
    call_stack: procedure::CallStack,
    parameter_hints: ParameterHints,
}

impl TypeChecker {
    /// Checks `unit`. The result is valid only if no error is reported.
    pub fn check_program(&mut self, unit: &CompilationUnit) -> Spec {
        let initial_checker = self.clone();
        let mut spec = self.check_unit(unit);
        let (mut hints, mut applied_count) = (take(&mut self.parameter_hints), 0);
        for _ in 0..MAX_HINTED_PASSES {
            if hints.hint_count() == applied_count {
                break;
            }
            applied_count = hints.hint_count();
            let mut checker = Self { parameter_hints: hints, ..initial_checker.clone() };
            let hinted_spec = checker.check_unit(unit);
            hints = take(&mut checker.parameter_hints);
            // If a call is simply wrong, the first pass reports it, and a later one blames the body.
            if checker.reporter.diagnostic_count() < self.reporter.diagnostic_count() {
                (*self, spec) = (checker, hinted_spec);
            }
        }
        spec
    }

    fn check_unit(&mut self, unit: &CompilationUnit) -> Spec {
        let Self { spec, symbols, reporter, .. } = self;
        self.table = SymbolTable::from_layers(&unit.layers, spec, symbols, reporter);
        for entity in self.table.iter_entities() {
            self.resolve_entity(entity, Span::default());
        }
        self.check_member_value_clashes();
        self.check_blocks_and_assumptions(&unit.layers);
        self.check_action_bodies();
        self.check_procedure_declarations();

        let program = &unit.layers.last().expect("`unit.layers` is not empty").program;
        self.scope = Scope::new(Site { layer: unit.layers.len() - 1, block: None });
        self.check_properties(program);
        self.check_abstractions(program, &unit.abstractions);
        let spec = Spec { name: program.name.clone(), ..self.take_spec() };
        self.check_type_size(spec.name.span);
        spec
    }

    pub fn take_diagnostics_and_symbols(&mut self) -> (Diagnostics, Symbols) {
        self.check_nil_uses();
        (self.reporter.take_diagnostics(), take(&mut self.symbols))
    }

    /// The checked declarations in source order, with the inferred type on each expression.
    fn take_spec(&mut self) -> Spec {
        let mut spec = take(&mut self.spec);
        spec.enums = self.table.enums().to_vec();
        spec.globals.sort_by_key(|global| global.id);
        spec.defs.sort_by_key(|def| def.id);
        for block in &mut spec.blocks {
            block.variables.sort_by_key(|variable| variable.name.span);
            block.defs.sort_by_key(|def| def.name.span);
        }
        walk_spec(&mut self.unifier, &mut spec);
        // Standalone expressions and abstraction mappings still need the message types.
        self.spec.messages.clone_from(&spec.messages);
        spec
    }

    /// Checks block conditions, and the `observes`, `assume` and `constraint` lines, which no
    /// expression can use.
    fn check_blocks_and_assumptions(&mut self, layers: &[Layer]) {
        let mut block_index = 0;
        for (layer, Layer { program, .. }) in layers.iter().enumerate() {
            for item in &program.items {
                if let ast::Item::Assume(assumption) = item {
                    self.scope = Scope::new(Site { layer, block: None });
                    let assumption =
                        self.check_condition(assumption, Dependence::State, "an assumption");
                    self.spec.assumptions.push(assumption);
                } else if let ast::Item::Constraint(constraint) = item {
                    self.scope = Scope::new(Site { layer, block: None });
                    let constraint =
                        self.check_condition(constraint, Dependence::State, "a constraint");
                    self.spec.constraints.push(constraint);
                } else if let ast::Item::Process(process) = item {
                    self.scope = Scope::new(Site { layer, block: Some(block_index) });
                    self.check_block(block_index, process);
                    block_index += 1;
                }
            }
        }
    }

    fn check_block(&mut self, block_index: usize, process: &ast::Process) {
        self.spec.blocks[block_index].condition = self.check_block_condition();
        for item in &process.items {
            if let ast::ProcessItem::Observes(values, binders) = item {
                let observation = self.check_observation(values, binders);
                self.spec.blocks[block_index].observations.push(observation);
            }
        }
    }

    /// Checks the condition of the current block, in which no bound variable is visible.
    fn check_block_condition(&mut self) -> Option<Expr> {
        let condition = self.table.get_block_condition(self.scope.site())?;
        let locals = self.scope.replace_locals(Vec::new());
        let condition =
            self.check_condition(&condition, Dependence::Constants, "a block's condition");
        self.scope.replace_locals(locals);
        Some(condition)
    }

    /// Writes the inferred types into `expr`, for an expression that is not stored in `self.spec`.
    fn resolve_types(&mut self, mut expr: Expr) -> Expr {
        self.unifier.visit_expr(&mut expr);
        expr
    }

    /// Reports an error at `span` if a type has exceeded the size limit since the last call.
    fn check_type_size(&mut self, span: Span) {
        if self.unifier.take_limit_violation() {
            let label = format!("more than {MAX_TYPE_NODES} parts, with each `def` written out");
            self.reporter.report_error("a type is too large", span, label);
        }
    }

    /// Calls `check` for text whose declarations another check of it records for editors.
    fn without_declarations<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let declaration_count = self.symbols.declared.len();
        let result = check(self);
        self.symbols.declared.truncate(declaration_count);
        result
    }

    /// Calls `check`, and also returns whether what it checks depends on the state.
    fn detect_state_use<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        let (result, level) = self.detect_dependence(check);
        (result, level >= Dependence::State)
    }

    /// Calls `check`, and also returns the dependence of what it checks.
    fn detect_dependence<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> (T, Dependence) {
        let outer_cause = self.scope.dependencies().cause;
        let outer_level = self.scope.replace_level(Dependence::Constants);
        let result = check(self);
        let level = self.scope.dependencies().level;
        if level <= outer_level {
            self.scope.restore_level(outer_level, outer_cause);
        }
        (result, level)
    }

    /// Records that the expression at `span` extends `extra_depth` below the current depth. Reports
    /// an error and returns `None` if that exceeds a limit.
    fn check_depth(&mut self, extra_depth: Depth, span: Span) -> Option<()> {
        let depth = self.limits.check_depth(extra_depth, span, &mut self.reporter)?;
        self.scope.record_depth(depth);
        Some(())
    }

    /// Calls `check` with the dependence bounded by `max_level`. Diagnostics call the context
    /// `context_name`.
    fn with_max_dependence<T>(
        &mut self,
        max_level: Dependence,
        context_name: &'static str,
        check: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer_bound = self.scope.lower_bound(max_level, context_name);
        let result = check(self);
        self.scope.restore_bound(outer_bound);
        result
    }

    /// Calls `check`, and then removes the variables that it bound from the scope.
    fn with_scope<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer_count = self.scope.local_count();
        let result = check(self);
        self.scope.truncate_locals(outer_count);
        result
    }

    /// Calls `check` in a nested scope, for a part of the current entity that is declared at `site`.
    fn with_site<T>(&mut self, site: Site, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer_site = self.scope.replace_site(site);
        let result = self.with_scope(check);
        self.scope.replace_site(outer_site);
        result
    }
}
