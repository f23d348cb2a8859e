//! Compiles actions and their commands, checks their atomicity, and lists their instances.

use stabcheck_lang::access::{AccessClass, AccessKind, OwnerRelation, classify_access};
use stabcheck_lang::tree::{
    self, Access, ExprKind, FairnessKind, Place, Stmt, StmtKind, VariableId,
};
use stabcheck_source::Span;

use super::{Context, DirectCompiler, Footprint, Scope, Value};
use crate::direct::code::{Code, SetCode};
use crate::direct::model::{ActionCode, ActionInstance, ColumnKind, Role};

/// The maximum number of action instances, and of outcomes of one command.
const MAX_INSTANCES: usize = 1 << 28;
const MAX_OUTCOMES: f64 = (1 << 16) as f64;

/// A compiled list of statements.
struct Block {
    statements: Vec<Code>,
    /// An upper bound on the number of outcomes of its `choose` statements.
    max_outcome_count: f64,
}

impl<'s> DirectCompiler<'s> {
    pub(super) fn compile_actions(&mut self) -> Option<()> {
        let (parameter_sets, unit) = self.compile_unit(Context::Cell, |this| {
            let mut parameter_sets = Vec::new();
            for (block, role) in this.spec.blocks.iter().zip(this.roles.clone()) {
                for action in &block.actions {
                    parameter_sets.push((role.clone(), this.compile_action(action)?));
                }
            }
            Some(parameter_sets)
        })?;
        let column = self.add_column(ColumnKind::Enabled, &unit.reads);
        self.enabled_column = Some(column);
        let Footprint { any, private } = self.footprints[column];
        (self.may_read(any, Access::Public) && self.may_read(private, Access::Private))
            .then_some(())?;
        self.list_instances(&parameter_sets)
    }

    /// Whether the atomicity lets an action read a variable with `access` at `distance`.
    fn may_read(&self, distance: Option<usize>, access: Access) -> bool {
        let relation = match distance {
            None | Some(0) => OwnerRelation::Actor,
            Some(1) => OwnerRelation::Neighbour { is_indexed_by_actor: false },
            Some(_) => OwnerRelation::NonNeighbour,
        };
        classify_access(AccessKind::Read, access, relation, self.spec.header.atomicity)
            == AccessClass::Unrestricted
    }

    /// Adds `action` to the model, and returns the set of its parameter, if it has one.
    fn compile_action(&mut self, action: &'s tree::Action) -> Option<Option<SetCode>> {
        let scope = self.create_process_scope();
        let (parameter_set, scope) = match &action.params[..] {
            [] => (None, scope),
            [binder] => {
                let compile = |this: &mut Self| {
                    this.with_slot(|this, slot| this.compile_binder(binder, &scope, slot))
                };
                let ((set, scope), _) = self.compile_unit(Context::Constant, compile)?;
                (Some(set.member.fits_in_cell().then_some(set.code)?), scope)
            }
            _ => return None,
        };
        let code = self.with_slot(|this, _| {
            let conjuncts = match &action.guard.kind {
                ExprKind::And(conjuncts) => conjuncts,
                _ => std::slice::from_ref(&action.guard),
            };
            // A conjunct that uses the parameter does not compile in a scope without it.
            let shared_scope = this.create_process_scope();
            let shared_conjuncts: Vec<_> = conjuncts
                .iter()
                .map_while(|conjunct| Some(this.compile_scalar(conjunct, &shared_scope)?.code))
                .collect();
            let other_conjuncts = conjuncts[shared_conjuncts.len()..]
                .iter()
                .map(|conjunct| Some(this.compile_scalar(conjunct, &scope)?.code))
                .collect::<Option<_>>()?;
            let fallible_count = this.unit.fallible_count;
            let command = this
                .compile_block(&action.body, &scope)
                .filter(|block| block.max_outcome_count <= MAX_OUTCOMES)?;
            let (may_fail, is_required) = (
                this.unit.fallible_count > fallible_count,
                action.fairness_kind != FairnessKind::Optional,
            );
            Some(ActionCode {
                shared_conjuncts,
                other_conjuncts,
                command: command.statements,
                may_fail,
                is_required,
            })
        })?;
        self.unit.has_writes = false;
        self.model.actions.push(code);
        Some(parameter_set)
    }

    /// `parameter_sets` has the role and the set of the parameter of each action.
    fn list_instances(&mut self, parameter_sets: &[(Role, Option<SetCode>)]) -> Option<()> {
        let (mut instances, mut offsets, mut reservations) = (Vec::new(), vec![0], Vec::new());
        let mut reserved_count = 0;
        self.check_processes(&Role::All, |frame| {
            let process = frame.slots[0] as u32;
            for (action, (role, set)) in (0..).zip(parameter_sets) {
                let mut add_instance = |argument| {
                    instances.push(ActionInstance { process, action, argument: argument as i32 });
                    true
                };
                match set {
                    _ if !role.contains(process as usize) => {}
                    Some(set) => set.visit_members(frame, |_, member| add_instance(member)),
                    None => _ = add_instance(0),
                }
            }
            offsets.push(instances.len() as u32);
            if reserved_count < instances.capacity() {
                let byte_count =
                    (instances.capacity() - reserved_count) * size_of::<ActionInstance>();
                let Ok(reservation) = self.budget.reserve(byte_count as u64) else { return false };
                reservations.push(reservation);
                reserved_count = instances.capacity();
            }
            instances.len() <= MAX_INSTANCES
        })?;
        drop(reservations);
        instances.shrink_to_fit();
        self.reserve_bytes(size_of_val(&instances[..]) + size_of_val(&offsets[..]))?;
        (self.model.instances, self.model.instance_offsets) = (instances, offsets);
        Some(())
    }

    fn compile_block(&mut self, statements: &'s [Stmt], scope: &Scope<'s>) -> Option<Block> {
        let mut block = Block { statements: Vec::new(), max_outcome_count: 1.0 };
        for (index, statement) in statements.iter().enumerate() {
            if let StmtKind::Let(local, value) = &statement.kind {
                let Value { code, info } = self.compile_scalar(value, scope)?;
                return self.with_slot(|this, slot| {
                    let scope = scope.with_local(local, Value { code: Code::Slot(slot), info });
                    let rest = this.compile_block(&statements[index + 1..], &scope)?;
                    block.statements.push(code.into_binding(slot));
                    block.statements.extend(rest.statements);
                    block.max_outcome_count *= rest.max_outcome_count;
                    Some(block)
                });
            }
            let (code, max_outcome_count) = self.compile_statement(statement, scope)?;
            block.statements.push(code);
            block.max_outcome_count *= max_outcome_count;
        }
        Some(block)
    }

    /// Returns the code of `statement`, and an upper bound on its number of outcomes.
    fn compile_statement(&mut self, statement: &'s Stmt, scope: &Scope<'s>) -> Option<(Code, f64)> {
        match &statement.kind {
            StmtKind::Assign(place, value) => {
                Some((self.compile_assignment(place, value, statement.span, scope)?, 1.0))
            }
            StmtKind::Assert(condition) => {
                let site = self.add_error_site(condition.span, "an assertion is false")?;
                let (condition, fail) = (
                    self.compile_scalar(condition, scope)?.code,
                    Code::from_fn(move |frame| frame.raise_error(site)),
                );
                Some((Code::from_branches(condition, Code::Constant(0), fail), 1.0))
            }
            StmtKind::If(condition, a, b) => {
                let condition = self.compile_scalar(condition, scope)?.code;
                let (a, b) = (self.compile_block(a, scope)?, self.compile_block(b, scope)?);
                let max_outcome_count = a.max_outcome_count.max(b.max_outcome_count);
                let code = Code::from_statement(move |frame| {
                    let branch = if condition.is_true(frame) { &a } else { &b };
                    frame.execute_block(&branch.statements);
                });
                Some((code, max_outcome_count))
            }
            StmtKind::Choose(binder, body) => self.with_slot(|this, slot| {
                let (set, scope) = this.compile_binder(binder, scope, slot)?;
                let body = this.compile_block(body, &scope)?;
                let max_outcome_count = set.max_size * body.max_outcome_count;
                let code = Code::from_statement(move |frame| {
                    let members = set.code.list_members(frame);
                    if !members.is_empty() {
                        frame.slots[slot] = members[frame.choose_index(members.len())];
                        frame.execute_block(&body.statements);
                    }
                });
                Some((code, max_outcome_count))
            }),
            StmtKind::For(binder, body) => self.with_slot(|this, slot| {
                let set = this.compile_set(&binder.set, scope, slot)?;
                let (set, scope) = this.bind_members(set, &binder.local, None, scope)?;
                // The filter and the body read the assignments of earlier iterations.
                this.unit.has_writes = true;
                let filter = binder.filter.as_ref().map_or(Some(Code::Constant(1)), |filter| {
                    Some(this.compile_scalar(filter, &scope)?.code)
                })?;
                let body = this.compile_block(body, &scope)?;
                let max_outcome_count = body.max_outcome_count.powf(set.max_size);
                let code = Code::from_statement(move |frame| {
                    for member in set.code.list_members(frame) {
                        frame.slots[slot] = member;
                        if filter.is_true(frame) {
                            frame.execute_block(&body.statements);
                        }
                    }
                });
                Some((code, max_outcome_count))
            }),
            _ => None,
        }
    }

    /// Compiles an assignment to a variable of the process that moves.
    fn compile_assignment(
        &mut self,
        place: &'s Place,
        value: &'s tree::Expr,
        span: Span,
        scope: &Scope<'s>,
    ) -> Option<Code> {
        let VariableId::Member(id) = place.id else { return None };
        let Code::Slot(0) = self.compile_scalar(place.process.as_ref()?, scope)?.code else {
            return None;
        };
        let (Value { code: value, info }, column) =
            (self.compile_scalar(value, scope)?, self.member_columns.get(&id)?.column);
        let mut domains = Vec::new();
        for (variable, role) in self.list_variables() {
            if variable.id == id && variable.access != Access::Input {
                // The domain is compiled again, so that it binds no slot that is in use here.
                let context = std::mem::replace(&mut self.unit.context, Context::Constant);
                let (domain, domain_info) =
                    self.compile_domain(&variable.domain, &self.create_process_scope())?;
                self.unit.context = context;
                domains
                    .push((role, (domain_info.is_integer == info.is_integer).then_some(domain)?));
            }
        }
        let name = &self.spec.member_names[id.0];
        let site =
            self.add_error_site(span, format!("`{name}` is assigned a value outside its domain"))?;
        let missing_site =
            self.add_error_site(span, format!("the process cannot assign `{name}`"))?;
        self.unit.has_writes = true;
        Some(Code::from_statement(move |frame| {
            let (value, process) = (value.evaluate(frame), frame.slots[0] as usize);
            match domains.iter().find(|(role, _)| role.contains(process)) {
                Some((_, domain)) if domain.encode_value(value, frame).is_some() => {
                    frame.writes.push((column, value as i32))
                }
                Some(_) => _ = frame.raise_error(site),
                None => _ = frame.raise_error(missing_site),
            }
        }))
    }
}
