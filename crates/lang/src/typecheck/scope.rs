//! The context of the current expression within one declaration: the bound variables, the upper
//! bound on the expression's [`Dependence`], and the dependencies that have been found so far.

use std::mem::replace;

use stabcheck_source::{Diagnostic, Span};

use super::limit_tracker::Depth;
use super::reporter::Reporter;
use super::symbol_table::Site;
use crate::limits::MAX_LOCALS;
use crate::tree::{ConstId, Local, Ty};

/// What the value of an expression depends on. Each level includes the lower ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependence {
    /// The graph and the constants.
    #[default]
    Constants,
    /// The `def`s of a process, and therefore the blocks that apply to the process.
    MemberDefs,
    /// The current state.
    State,
    /// Other states of the state space, through `faults`.
    StateSpace,
    /// The next state, through a prime.
    Transition,
    /// The whole computation: the expression is a temporal formula.
    Computation,
}

/// The upper bound that a context puts on the [`Dependence`] of an expression.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DependenceBound {
    pub max_level: Dependence,
    /// The context as a noun phrase for diagnostics, such as "a guard".
    pub context_name: &'static str,
}

/// The summary of a declaration that each of its uses inherits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dependencies {
    pub level: Dependence,
    /// The subexpression that causes `level`.
    pub cause: Span,
    /// The depth of the declaration, with everything that it uses inlined.
    pub depth: Depth,
    /// The greatest id of a constant that the declaration uses.
    pub last_const: Option<ConstId>,
}

#[derive(Clone)]
pub struct LocalBinding {
    pub local: Local,
    pub ty: Ty,
    /// The minimum of the bounds at all uses of the variable. It bounds the arguments of a `def`.
    pub max_level: Dependence,
}

/// What [`Scope::leave_temporal_operator`] restores.
pub struct SavedLevels {
    max_level: Dependence,
    level: Dependence,
}

#[derive(Clone, Default)]
pub struct Scope {
    site: Site,
    /// The bound variables, innermost last.
    locals: Vec<LocalBinding>,
    bound: DependenceBound,
    dependencies: Dependencies,
    /// The depth at which the check of the declaration began.
    base_depth: Depth,
    /// Whether the declaration is a type alias, which may refer to any process that uses it.
    is_alias: bool,
    uses_current_process: bool,
}

impl Scope {
    /// The scope of an item at `site` that nothing can refer to, such as a property.
    pub fn new(site: Site) -> Self {
        let bound = DependenceBound { max_level: Dependence::Computation, context_name: "" };
        Self { site, bound, ..Self::default() }
    }

    /// The scope of a declaration whose first use is at `base_depth`.
    pub fn for_declaration(base_depth: Depth) -> Self {
        let dependencies = Dependencies { depth: Depth::DECLARATION, ..Dependencies::default() };
        Self { base_depth, dependencies, ..Self::new(Site::default()) }
    }

    pub fn site(&self) -> Site {
        self.site
    }

    pub fn replace_site(&mut self, site: Site) -> Site {
        replace(&mut self.site, site)
    }

    /// Marks the declaration as the type alias at `site`.
    pub fn enter_alias(&mut self, site: Site) {
        (self.site, self.is_alias) = (site, true);
    }

    /// Records an implicit use of the current process, and returns whether there is one.
    pub fn use_current_process(&mut self) -> bool {
        self.uses_current_process = true;
        self.site.block.is_some() || self.is_alias
    }

    pub fn uses_current_process(&self) -> bool {
        self.uses_current_process
    }

    pub fn local_count(&self) -> usize {
        self.locals.len()
    }

    pub fn iter_local_names(&self) -> impl Iterator<Item = &str> {
        self.locals.iter().map(|binding| &*binding.local.name.text)
    }

    /// Brings `local` into scope. The first variable past [`MAX_LOCALS`] is reported.
    pub fn push_local(&mut self, local: Local, ty: Ty, reporter: &mut Reporter) {
        if self.locals.len() == MAX_LOCALS {
            let message = format!("at most {MAX_LOCALS} names may be bound in one scope");
            reporter.report_error(message, local.name.span, "this exceeds the limit");
        }
        self.locals.push(LocalBinding { local, ty, max_level: Dependence::Computation });
    }

    pub fn truncate_locals(&mut self, local_count: usize) {
        self.locals.truncate(local_count);
    }

    pub fn replace_locals(&mut self, locals: Vec<LocalBinding>) -> Vec<LocalBinding> {
        replace(&mut self.locals, locals)
    }

    /// The index of the innermost binding of `name`.
    pub fn find_local(&self, name: &str) -> Option<usize> {
        let mut bindings = self.locals.iter().enumerate().rev().take(MAX_LOCALS);
        bindings.find(|(_, binding)| binding.local.name.text == name).map(|(index, _)| index)
    }

    /// Records a use of the binding at `index` under the current bound, and returns the binding.
    pub fn use_local(&mut self, index: usize) -> &LocalBinding {
        let binding = &mut self.locals[index];
        binding.max_level = binding.max_level.min(self.bound.max_level);
        binding
    }

    pub fn bound(&self) -> DependenceBound {
        self.bound
    }

    /// Lowers the bound to `max_level`, unless it is already lower. Returns the previous bound.
    pub fn lower_bound(
        &mut self,
        max_level: Dependence,
        context_name: &'static str,
    ) -> DependenceBound {
        let outer_bound = self.bound;
        if max_level <= outer_bound.max_level {
            self.bound = DependenceBound { max_level, context_name };
        }
        outer_bound
    }

    pub fn restore_bound(&mut self, outer_bound: DependenceBound) {
        self.bound = outer_bound;
    }

    /// Removes the bound for the operands of a temporal operator. If the operator itself violates
    /// the bound, its operands then cause no further errors.
    pub fn enter_temporal_operator(&mut self) -> SavedLevels {
        let max_level = replace(&mut self.bound.max_level, Dependence::Computation);
        SavedLevels { max_level, level: self.dependencies.level }
    }

    pub fn leave_temporal_operator(&mut self, saved: SavedLevels) {
        (self.bound.max_level, self.dependencies.level) = (saved.max_level, saved.level);
    }

    pub fn dependencies(&self) -> Dependencies {
        self.dependencies
    }

    /// Replaces the dependence that has been found so far by `level`, and returns it.
    pub fn replace_level(&mut self, level: Dependence) -> Dependence {
        replace(&mut self.dependencies.level, level)
    }

    /// Sets the dependence that has been found so far, and the span of its cause.
    pub fn restore_level(&mut self, level: Dependence, cause: Span) {
        (self.dependencies.level, self.dependencies.cause) = (level, cause);
    }

    pub fn clear_dependencies(&mut self) {
        self.dependencies = Dependencies::default();
    }

    /// Records that the declaration reaches `depth`, which includes the depth of its first use.
    pub fn record_depth(&mut self, depth: Depth) {
        self.dependencies.depth = self.dependencies.depth.max(depth - self.base_depth);
    }

    /// Records that the declaration uses the constant `id`, if there is one.
    pub fn record_const_use(&mut self, id: Option<ConstId>) {
        self.dependencies.last_const = self.dependencies.last_const.max(id);
    }

    /// Records that the expression at `span` has the dependence `level` because of the expression
    /// at `cause`. Reports an error if `level` exceeds the bound.
    pub fn record_dependence(
        &mut self,
        level: Dependence,
        span: Span,
        cause: Span,
        reporter: &mut Reporter,
    ) {
        if level > self.bound.max_level {
            reporter.report_diagnostic(make_bound_error(
                self.bound.context_name,
                level,
                span,
                cause,
            ));
        } else if level > self.dependencies.level {
            (self.dependencies.level, self.dependencies.cause) = (level, cause);
        }
    }
}

fn make_bound_error(context_name: &str, level: Dependence, span: Span, cause: Span) -> Diagnostic {
    let (rule, label) = match level {
        Dependence::Computation => ("cannot be temporal", "this is temporal"),
        Dependence::Transition => ("cannot use a primed value", "this reads the next state"),
        Dependence::StateSpace => ("cannot use `faults`", "this depends on other states"),
        Dependence::State => ("must be constant", "this depends on the state"),
        Dependence::MemberDefs | Dependence::Constants => ("cannot use a process's `def`", ""),
    };
    let mut error = Diagnostic::error(format!("{context_name} {rule}")).with_label(span, label);
    if level >= Dependence::State && cause != span {
        error = error.with_label(cause, "because of this");
    }
    if level == Dependence::Computation {
        error = error.with_note(
            "temporal operators, `taken` and `knows` are allowed only after `from P:`, under one \
             another, `not`, `and`, `or`, `=>`, `<=>`, `if`, `forall` and `exists`",
        );
    } else if level == Dependence::Transition {
        error = error.with_note(
            "a prime is allowed only in the `F` of `from P: F`, and not under another prime; an \
             action changes a variable with `x := E`",
        );
    }
    error
}
