//! Tracks the depth-first traversal of the declarations' dependency graph: memoizes the result of
//! each declaration that has been checked, and detects cycles.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_source::{Diagnostic, Span};

use super::scope::{Dependence, Dependencies};
use super::symbol_table::{Entity, SymbolTable};
use crate::tree::{Binder, ConstId, Domain, Expr, Ty};

/// An index of an array, or a parameter of a `def` or an action.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub ty: Ty,
    /// The highest dependence that an argument may have.
    pub max_level: Dependence,
}

/// The parameters and the result type of a declaration.
#[derive(Clone, Debug)]
pub struct Signature {
    pub params: Vec<Parameter>,
    pub ty: Ty,
}

impl Signature {
    pub fn without_params(ty: Ty) -> Self {
        Self { params: Vec::new(), ty }
    }

    pub fn with_indices(index_types: Vec<Ty>, ty: Ty) -> Self {
        let make_param = |ty| Parameter { ty, max_level: Dependence::State };
        Self { params: index_types.into_iter().map(make_param).collect(), ty }
    }

    /// The types of the parameters, followed by the result type.
    pub fn iter_types(&self) -> impl Iterator<Item = &Ty> {
        self.params.iter().map(|param| &param.ty).chain([&self.ty])
    }
}

/// The result of checking an [`Entity`].
#[derive(Clone)]
pub struct ResolvedEntity {
    pub signature: Arc<Signature>,
    pub dependencies: Dependencies,
}

#[derive(Clone)]
pub enum ResolutionState {
    InProgress,
    Done(ResolvedEntity),
}

/// A checked `type` declaration.
#[derive(Clone)]
pub struct ResolvedAlias {
    pub domain: Domain,
    /// Whether `domain` refers to the process that uses the alias, as `nbrs or nil` does.
    pub uses_current_process: bool,
    /// The number of expressions in one copy of `domain`.
    pub expression_count: usize,
}

/// The part of an action that `enabled` depends on. The body is checked later, so it may use
/// `enabled` without a cycle.
#[derive(Clone)]
pub struct ActionHead {
    pub params: Vec<Binder>,
    pub param_types: Vec<Ty>,
    pub guard: Expr,
}

/// Constants, aliases and action heads are keyed by their declaration's index in the symbol table.
#[derive(Clone, Default)]
pub struct DependencyResolver {
    states: FxHashMap<Entity, ResolutionState>,
    /// The entities in progress. Each is a dependency of the previous one.
    stack: Vec<Entity>,
    const_ids: FxHashMap<usize, ConstId>,
    aliases: FxHashMap<usize, ResolvedAlias>,
    action_heads: FxHashMap<usize, ActionHead>,
}

impl DependencyResolver {
    /// `None` if the check of `entity` has not begun.
    pub fn get_state(&self, entity: Entity) -> Option<&ResolutionState> {
        self.states.get(&entity)
    }

    /// The number of entities in progress.
    pub fn stack_depth(&self) -> usize {
        self.stack.len()
    }

    pub fn begin_entity(&mut self, entity: Entity) {
        self.states.insert(entity, ResolutionState::InProgress);
        self.stack.push(entity);
    }

    /// Ends the innermost entity in progress, and memoizes `result` if there is one.
    pub fn finish_entity(&mut self, result: Option<ResolvedEntity>) {
        let entity = self.stack.pop().expect("`begin_entity` precedes `finish_entity`");
        self.states.extend(result.map(|resolved| (entity, ResolutionState::Done(resolved))));
    }

    /// The error for the use at `span` of `entity`, which is in progress.
    pub fn make_cycle_error(&self, entity: Entity, span: Span, table: &SymbolTable) -> Diagnostic {
        let format_entity = |entity: &Entity| match *entity {
            Entity::Action(_) => format!("enabled({})", table.get_name(*entity).text),
            Entity::Enabled => "enabled".to_owned(),
            Entity::Deadlock => "deadlock".to_owned(),
            Entity::Init => "init".to_owned(),
            _ => table.get_name(*entity).text.clone(),
        };
        let cycle = self.stack.iter().skip_while(|outer| **outer != entity).chain([&entity]);
        Diagnostic::error(format!("`{}` depends on itself", format_entity(&entity)))
            .with_label(span, "recursion is not allowed")
            .with_note(format!("the cycle is {}", cycle.map(format_entity).join(" -> ")))
    }

    /// Gives the next id to the constant at `index`, whose check is complete. Ids are therefore in
    /// topological order: a constant uses only constants with lower ids.
    pub fn assign_const_id(&mut self, index: usize) -> ConstId {
        let id = ConstId(self.const_ids.len());
        self.const_ids.insert(index, id);
        id
    }

    pub fn get_const_id(&self, index: usize) -> ConstId {
        self.const_ids[&index]
    }

    pub fn insert_alias(&mut self, index: usize, alias: ResolvedAlias) {
        self.aliases.insert(index, alias);
    }

    /// `None` if the alias at `index` has an error.
    pub fn get_alias(&self, index: usize) -> Option<&ResolvedAlias> {
        self.aliases.get(&index)
    }

    pub fn insert_action_head(&mut self, index: usize, head: ActionHead) {
        self.action_heads.insert(index, head);
    }

    /// `None` if the action at `index` has been dropped.
    pub fn take_action_head(&mut self, index: usize) -> Option<ActionHead> {
        self.action_heads.remove(&index)
    }
}
