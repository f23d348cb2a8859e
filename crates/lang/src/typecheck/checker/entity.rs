//! Checks each declaration once, on its first use.

use std::mem::replace;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread;

use rustc_hash::FxHashMap;
use stabcheck_source::Span;

use super::TypeChecker;
use crate::typecheck::limit_tracker::Depth;
use crate::typecheck::resolver::{Parameter, ResolutionState, ResolvedEntity, Signature};
use crate::typecheck::scope::{Dependence, Scope};
use crate::typecheck::symbol_table::Entity;

/// The number of nested declarations that are checked on one thread's stack.
const DECLARATIONS_PER_STACK: usize = 32;
/// The stack size of each additional thread.
const STACK_BYTES: usize = 4 << 20;

impl TypeChecker {
    /// The memoized result of checking `entity`, which is used at `span`. Reports an error and
    /// returns `None` on a dependency cycle, or if a limit is exceeded.
    pub(super) fn resolve_entity(&mut self, entity: Entity, span: Span) -> Option<ResolvedEntity> {
        match self.resolver.get_state(entity) {
            Some(ResolutionState::Done(resolved)) => return Some(resolved.clone()),
            Some(ResolutionState::InProgress) => {
                let error = self.resolver.make_cycle_error(entity, span, &self.table);
                self.reporter.report_diagnostic(error);
                return None;
            }
            None => {}
        }
        self.check_depth(Depth::DECLARATION, span)?;
        self.resolver.begin_entity(entity);
        let outer_scope = replace(&mut self.scope, Scope::for_declaration(self.limits.depth()));
        self.limits.increase_depth(Depth::DECLARATION);
        let signature = match self.resolver.stack_depth() % DECLARATIONS_PER_STACK {
            0 => self.check_on_new_stack(entity, span),
            _ => Some(self.check_entity(entity)),
        };
        self.limits.decrease_depth(Depth::DECLARATION);
        let dependencies = replace(&mut self.scope, outer_scope).dependencies();
        let resolved = signature
            .map(|signature| ResolvedEntity { signature: Arc::new(signature), dependencies });
        self.resolver.finish_entity(resolved.clone());
        resolved
    }

    /// Checks `entity` on a new thread, so that a long chain of forward references cannot overflow
    /// the caller's stack.
    fn check_on_new_stack(&mut self, entity: Entity, span: Span) -> Option<Signature> {
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        let result = thread::scope(|scope| {
            builder.spawn_scoped(scope, || self.check_entity(entity)).map(|handle| handle.join())
        });
        match result {
            Ok(joined) => Some(joined.unwrap_or_else(|payload| resume_unwind(payload))),
            Err(error) => {
                self.reporter.report_error(
                    format!("cannot start a thread to check this: {error}"),
                    span,
                    "",
                );
                None
            }
        }
    }

    fn check_entity(&mut self, entity: Entity) -> Signature {
        match entity {
            Entity::Const(index) => self.check_const(index),
            Entity::Alias(index) => self.check_alias(index),
            Entity::Message(id) => self.check_message(id),
            Entity::Global(id) => self.check_global(id),
            Entity::Def(id) => self.check_global_def(id),
            Entity::Member(id) => self.check_member(id),
            Entity::Action(id) => self.check_action_heads(id),
            Entity::Enabled | Entity::Deadlock => self.check_required_guards(entity),
            Entity::Init => self.check_init(),
        }
    }

    /// Records a use of `entity` at `span`. Returns its signature, instantiated for this use, and
    /// its inlined depth.
    pub(super) fn use_entity(&mut self, entity: Entity, span: Span) -> Option<(Signature, Depth)> {
        let ResolvedEntity { signature, dependencies } = self.resolve_entity(entity, span)?;
        // The type of a variable is not inlined where the variable is read.
        if self.table.is_inlined(entity) {
            self.check_depth(dependencies.depth, span)?;
        }
        self.scope.record_const_use(dependencies.last_const);
        let min_level = match entity {
            Entity::Action(_) | Entity::Enabled | Entity::Deadlock | Entity::Init => {
                Dependence::State
            }
            _ if self.table.is_variable(entity) => Dependence::State,
            Entity::Member(_) => Dependence::MemberDefs,
            _ => Dependence::Constants,
        };
        let cause = if dependencies.level > min_level { dependencies.cause } else { span };
        let level = dependencies.level.max(min_level);
        self.scope.record_dependence(level, span, cause, &mut self.reporter);

        let mut instances = FxHashMap::default();
        let mut instantiate_type = |ty| self.unifier.instantiate_type(ty, &mut instances);
        let params = signature.params.iter();
        let params =
            params.map(|param| Parameter { ty: instantiate_type(&param.ty), ..*param }).collect();
        Some((Signature { params, ty: instantiate_type(&signature.ty) }, dependencies.depth))
    }
}
