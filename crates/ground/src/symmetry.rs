//! Decides conservatively whether a spec is independent of process ids, so that it behaves
//! identically on isomorphic graphs.
//!
//! The check is a type system in which a process id is distinct from an integer, like the
//! scalarsets of Ip and Dill ("Better verification through symmetry", 1996). An id originates only
//! from `i`, `nil`, `procs`, `links` and the sets of neighbours. It can be compared for equality,
//! stored, used as an index and dereferenced.
//! A well-typed spec commutes with every permutation of the ids.
//!
//! [`Ty`](stabcheck_lang::tree::Ty) does not distinguish ids from integers, so this module infers
//! its own types.

use rustc_hash::FxHashMap;
use stabcheck_lang::tree::{
    Access, Action, ActionRef, BinaryOp, Binder, Builtin, Claim, ConstRange, Domain, Expr,
    ExprKind, KnowledgeKind, Local, LocalId, PathQuery, Place, Quantifier, Selector, Spec, Stmt,
    StmtKind, Variable, VariableId,
};
use stabcheck_lang::visit::{self, Visitor};

/// True only if renumbering the processes changes no verdict, count or measure of `spec`, with
/// `predicates` as further start or target states. It may be false of a spec that is symmetric.
///
/// The graphs must have no attributes, and the same [`ConstantSettings`](crate::ConstantSettings).
pub fn ignores_ids(spec: &Spec, predicates: &[&Expr]) -> bool {
    let mut checker =
        IdTypeChecker { spec, locals: Vec::new(), calls: FxHashMap::default(), loops: Vec::new() };
    checker.check_spec().and_then(|()| checker.expect_data(predicates.iter().copied())).is_some()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum IdType {
    /// A value that is invariant under permutations of the ids.
    Data,
    /// A process, or `nil`.
    Process,
    /// A set of processes, which may include `nil`.
    ProcessSet,
}

impl IdType {
    /// The type of a set with members of this type. A set of sets of processes has none.
    fn to_set_type(self) -> Option<Self> {
        match self {
            Data => Some(Data),
            Process => Some(ProcessSet),
            ProcessSet => None,
        }
    }
}

use IdType::{Data, Process, ProcessSet};

/// Every method returns `None` for code that may depend on process ids.
struct IdTypeChecker<'s> {
    spec: &'s Spec,
    locals: Vec<(LocalId, IdType)>,
    /// The result type of each `def` body, by its address and its argument types.
    calls: FxHashMap<(*const Expr, Vec<IdType>), IdType>,
    /// The enclosing loops over processes, outermost first.
    loops: Vec<ProcessLoop>,
}

/// A `for` statement over a set of processes.
struct ProcessLoop {
    /// The loop variable.
    local: LocalId,
    written_variables: Vec<VariableId>,
}

fn require_condition(condition: bool) -> Option<()> {
    condition.then_some(())
}

/// Whether `expr` is `nil` or `{}`, which no permutation changes, whatever their type.
fn is_polymorphic(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Set(members) => members.is_empty(),
        kind => *kind == ExprKind::Nil,
    }
}

impl IdTypeChecker<'_> {
    fn check_spec(&mut self) -> Option<()> {
        let spec = self.spec;
        require_condition(spec.abstractions.is_empty())?;
        for constant in &spec.consts {
            require_condition(
                self.bind_binders(&constant.indices)?.iter().all(|&id_type| id_type == Data),
            )?;
            let range = constant
                .range
                .iter()
                .map(|(ConstRange::Members(set) | ConstRange::Subsets(set))| set);
            self.expect_data(range.chain([&constant.value]))?;
        }
        for (_, domain) in
            spec.messages.iter().flat_map(|message| &message.kinds).flat_map(|kind| &kind.fields)
        {
            require_condition(self.infer_domain(domain)? == Data)?;
        }
        spec.globals.iter().try_for_each(|global| self.infer_variable(global).map(drop))?;
        for block in &spec.blocks {
            self.expect_data(&block.condition)?;
            block
                .variables
                .iter()
                .try_for_each(|variable| self.infer_variable(variable).map(drop))?;
            block.actions.iter().try_for_each(|action| self.check_action(action))?;
            for line in &block.observations {
                self.bind_binders(&line.binders)?;
                line.values.iter().try_for_each(|value| self.infer_expr(value).map(drop))?;
            }
        }
        spec.actions.iter().try_for_each(|action| self.check_action(action))?;
        self.expect_data(spec.init.iter().chain(&spec.assumptions).chain(&spec.constraints))?;
        spec.properties.iter().try_for_each(|property| match &property.claim {
            Claim::Closed(predicate) | Claim::Serializable { start: predicate } => {
                self.expect_type(predicate, Data)
            }
            Claim::Converges { from, to, within, .. } => {
                self.expect_data(from.iter().chain([to]).chain(within.iter().map(|bound| &bound.0)))
            }
            Claim::From { start, formula } => self.expect_data([start, formula]),
            Claim::Reachable { start, target } => self.expect_data([start, target]),
            Claim::ConvergesWeakly { from, to } => self.expect_data(from.iter().chain([to])),
            Claim::Refines { .. } => None,
        })
    }

    fn check_action(&mut self, action: &Action) -> Option<()> {
        self.bind_binders(&action.params)?;
        self.expect_type(&action.guard, Data)?;
        self.check_statements(&action.body)
    }

    fn expect_type(&mut self, expr: &Expr, id_type: IdType) -> Option<()> {
        require_condition(is_polymorphic(expr) || self.infer_expr(expr)? == id_type)
    }

    fn expect_data<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Option<()> {
        exprs.into_iter().try_for_each(|expr| self.expect_type(expr, Data))
    }

    fn infer_types(&mut self, exprs: &[Expr]) -> Option<Vec<IdType>> {
        exprs.iter().map(|expr| self.infer_expr(expr)).collect()
    }

    fn with_scope<T>(&mut self, run: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let scope_len = self.locals.len();
        let result = run(self);
        self.locals.truncate(scope_len);
        result
    }

    /// Binds the names of `binder`, and returns their type. The caller checks the filter.
    fn bind_names(&mut self, binder: &Binder) -> Option<IdType> {
        let id_type = if self.infer_expr(&binder.set)? == ProcessSet { Process } else { Data };
        self.locals.extend(
            [&binder.local].into_iter().chain(&binder.second).map(|local| (local.id, id_type)),
        );
        Some(id_type)
    }

    fn bind_binder(&mut self, binder: &Binder) -> Option<IdType> {
        let id_type = self.bind_names(binder)?;
        self.expect_data(&binder.filter).map(|()| id_type)
    }

    fn bind_binders(&mut self, binders: &[Binder]) -> Option<Vec<IdType>> {
        binders.iter().map(|binder| self.bind_binder(binder)).collect()
    }

    fn infer_domain(&mut self, domain: &Domain) -> Option<IdType> {
        match domain {
            Domain::Bool | Domain::Enum(_) | Domain::Message(_) => Some(Data),
            Domain::Range(low, high) => self.expect_data([low, high]).map(|()| Data),
            Domain::Set { set, .. } => {
                Some(if self.infer_expr(set)? == ProcessSet { Process } else { Data })
            }
            Domain::Channel { capacity: size, element, .. }
            | Domain::Bag { capacity: size, element, .. }
            | Domain::Sequence { capacity: size, element }
            | Domain::Array { keys: size, element } => {
                self.expect_type(size, Data)?;
                self.infer_domain(element).filter(|&id_type| id_type == Data)
            }
            Domain::MessageSet(element) | Domain::Optional(element) => {
                self.infer_domain(element).filter(|&id_type| id_type == Data)
            }
            Domain::Subset(element) => self.infer_domain(element)?.to_set_type(),
        }
    }

    /// Returns the types of the indices and of the value of `variable`.
    fn infer_variable<Id>(&mut self, variable: &Variable<Id>) -> Option<(Vec<IdType>, IdType)> {
        self.with_scope(|this| {
            let indices = this.bind_binders(&variable.indices)?;
            // The first index of a channel is the process that may read it.
            require_condition(
                variable.access != Access::Channel || indices.first() != Some(&Data),
            )?;
            let id_type = this.infer_domain(&variable.domain)?;
            variable.initial.iter().try_for_each(|value| this.expect_type(value, id_type))?;
            Some((indices, id_type))
        })
    }

    fn infer_call(
        &mut self,
        parameters: &[Local],
        body: &Expr,
        arguments: Vec<IdType>,
    ) -> Option<IdType> {
        let key = (std::ptr::from_ref(body), arguments);
        if let Some(&cached) = self.calls.get(&key) {
            return Some(cached);
        }
        let id_type = self.with_scope(|this| {
            this.locals.extend(parameters.iter().map(|local| local.id).zip(key.1.iter().copied()));
            this.infer_expr(body)
        })?;
        self.calls.insert(key, id_type);
        Some(id_type)
    }

    fn infer_place(&mut self, place: &Place) -> Option<IdType> {
        place.process.iter().try_for_each(|process| self.expect_type(process, Process))?;
        for ProcessLoop { local, .. } in self
            .loops
            .iter()
            .filter(|process_loop| process_loop.written_variables.contains(&place.id))
        {
            require_condition(
                matches!(place.args.first()?.kind, ExprKind::Local(index) if index == *local),
            )?;
        }
        let (spec, arguments) = (self.spec, self.infer_types(&place.args)?);
        let mut candidates = Vec::new();
        match place.id {
            VariableId::Global(id) => candidates.push(self.infer_variable(&spec.globals[id.0])?),
            VariableId::Member(id) => {
                for block in &spec.blocks {
                    for variable in block.variables.iter().filter(|variable| variable.id == id) {
                        candidates.push(self.infer_variable(variable)?);
                    }
                    for def in block.defs.iter().filter(|def| def.id == id) {
                        candidates.push((
                            arguments.clone(),
                            self.infer_call(&def.params, &def.body, arguments.clone())?,
                        ));
                    }
                }
            }
        }
        let id_type = candidates.first()?.1;
        candidates
            .iter()
            .all(|candidate| candidate.0 == arguments && candidate.1 == id_type)
            .then_some(id_type)
    }

    fn check_action_ref(&mut self, reference: &ActionRef) -> Option<()> {
        // The guard may read a variable that an enclosing loop writes.
        require_condition(self.loops.is_empty())?;
        reference.process.iter().try_for_each(|process| self.expect_type(process, Process))?;
        let arguments = self.infer_types(&reference.args)?;
        let actions =
            self.spec.blocks.iter().flat_map(|block| &block.actions).chain(&self.spec.actions);
        let mut named =
            actions.filter(|action| Some(action.id) == reference.action && !arguments.is_empty());
        named.try_for_each(|action| {
            require_condition(
                self.with_scope(|this| this.bind_binders(&action.params))? == arguments,
            )
        })
    }

    fn infer_expr(&mut self, expr: &Expr) -> Option<IdType> {
        let checked = match &expr.kind {
            ExprKind::Bool(_) | ExprKind::Int(_) | ExprKind::Enum(..) | ExprKind::Const(_) => {
                Some(())
            }
            ExprKind::Nil | ExprKind::This => return Some(Process),
            ExprKind::Local(id) => {
                return self.locals.iter().rfind(|local| local.0 == *id).map(|local| local.1);
            }
            ExprKind::Read(place) => return self.infer_place(place),
            ExprKind::Call(id, arguments) => {
                let (def, arguments) = (&self.spec.defs[id.0], self.infer_types(arguments)?);
                return self.infer_call(&def.params, &def.body, arguments);
            }
            ExprKind::Builtin(builtin, arguments) => {
                return self.infer_builtin(*builtin, arguments);
            }
            ExprKind::Binary(op, a, b) => return self.infer_binary(*op, a, b),
            ExprKind::If(condition, a, b) => {
                self.expect_type(condition, Data)?;
                return self
                    .infer_expr(a)
                    .filter(|&id_type| self.expect_type(b, id_type).is_some());
            }
            ExprKind::Comprehension(binder) => {
                return self.with_scope(|this| {
                    Some(if this.bind_binder(binder)? == Process { ProcessSet } else { Data })
                });
            }
            ExprKind::Set(members) => {
                let id_types = self.infer_types(members)?;
                require_condition(id_types.iter().all(|&id_type| id_type == id_types[0]))?;
                return id_types.first().unwrap_or(&Data).to_set_type();
            }
            ExprKind::Quantified(quantifier, binder, body) => self.with_scope(|this| {
                let breaks_ties = matches!(quantifier, Quantifier::Argmin | Quantifier::Argmax);
                require_condition(this.bind_binder(binder)? == Data || !breaks_ties)?;
                this.expect_type(body, Data)
            }),
            ExprKind::Not(operand)
            | ExprKind::Negate(operand)
            | ExprKind::Is(_, _, operand)
            | ExprKind::Field(_, _, operand)
            | ExprKind::Temporal(_, operand) => self.expect_type(operand, Data),
            ExprKind::And(operands)
            | ExprKind::Or(operands)
            | ExprKind::Table(operands)
            | ExprKind::Tuple(operands)
            | ExprKind::Message(_, _, operands) => self.expect_data(operands),
            ExprKind::Entry(table, key) => self.expect_data([&**table, key]),
            ExprKind::Length(channel) => self.infer_place(channel).map(drop),
            ExprKind::At(channel, position) => {
                self.infer_place(channel).and(self.expect_type(position, Data))
            }
            ExprKind::Enabled(reference) | ExprKind::Taken(reference) => {
                self.check_action_ref(reference)
            }
            ExprKind::Knows(knower, knower_expr, fact) => {
                self.expect_type(
                    knower_expr,
                    if *knower == KnowledgeKind::Process { Process } else { ProcessSet },
                )?;
                self.expect_type(fact, Data)
            }
            ExprKind::TableComprehension(binder, value) => self.with_scope(|this| {
                require_condition(this.bind_binder(binder)? == Data)?;
                this.expect_type(value, Data)
            }),
            ExprKind::Slice(sequence, first, last) => self.expect_data([&**sequence, first, last]),
            ExprKind::Values(domain) => return self.infer_domain(domain)?.to_set_type(),
            ExprKind::Primed(operand) => return self.infer_expr(operand),
            ExprKind::Reaches(query) => self.check_path_query(query, Process),
            ExprKind::WeightedDist(query) => self.check_path_query(query, Data),
        };
        checked.map(|()| Data)
    }

    fn check_path_query(&mut self, query: &PathQuery, edge_type: IdType) -> Option<()> {
        self.expect_type(&query.from, Process)?;
        self.expect_type(&query.to, Process)?;
        self.with_scope(|this| {
            this.bind_binder(&query.binder)?;
            require_condition(this.infer_place(&query.edge)? == edge_type)
        })
    }

    fn infer_binary(&mut self, op: BinaryOp, a: &Expr, b: &Expr) -> Option<IdType> {
        use BinaryOp::{Eq, In, Intersect, Minus, Ne, Subset, Union};
        match (op, self.infer_expr(a)?, self.infer_expr(b)?) {
            (_, Data, Data) | (In, Process, ProcessSet) | (Eq | Ne, Process, Process) => Some(Data),
            (Eq | Ne | Subset, ProcessSet, ProcessSet) => Some(Data),
            (Eq | Ne, ..) if is_polymorphic(a) || is_polymorphic(b) => Some(Data),
            (Union | Minus | Intersect, ProcessSet, ProcessSet) => Some(ProcessSet),
            _ => None,
        }
    }

    fn infer_builtin(&mut self, builtin: Builtin, arguments: &[Expr]) -> Option<IdType> {
        let (argument_type, result_type) = match builtin {
            Builtin::Procs
            | Builtin::Links
            | Builtin::Nbrs
            | Builtin::InNbrs
            | Builtin::OutNbrs => (Process, ProcessSet),
            Builtin::N | Builtin::Diameter | Builtin::Degree | Builtin::Dist => (Process, Data),
            Builtin::Min
            | Builtin::Max
            | Builtin::Abs
            | Builtin::Subsets
            | Builtin::Len
            | Builtin::Append
            | Builtin::Concat
            | Builtin::Faults => (Data, Data),
            Builtin::Left | Builtin::Right => return None,
            Builtin::Size => return self.infer_expr(&arguments[0]).map(|_| Data),
            Builtin::Deadlock | Builtin::Init => return self.loops.is_empty().then_some(Data),
            Builtin::Zero | Builtin::Defaults => {
                // The first value of a pointer without `nil` is its minimum id.
                let mut members = self.spec.blocks.iter().flat_map(|block| &block.variables);
                members.try_for_each(|variable| self.check_symmetric_zero(variable, builtin))?;
                self.spec
                    .globals
                    .iter()
                    .try_for_each(|global| self.check_symmetric_zero(global, builtin))?;
                return self.loops.is_empty().then_some(Data);
            }
        };
        arguments
            .iter()
            .try_for_each(|argument| self.expect_type(argument, argument_type))
            .map(|()| result_type)
    }

    fn check_symmetric_zero<Id>(
        &mut self,
        variable: &Variable<Id>,
        builtin: Builtin,
    ) -> Option<()> {
        require_condition(
            variable.access == Access::Input
                || builtin == Builtin::Defaults && variable.initial.is_some()
                || matches!(variable.domain, Domain::Set { nil: true, .. })
                || self.infer_variable(variable)?.1 != Process,
        )
    }

    fn check_statements(&mut self, statements: &[Stmt]) -> Option<()> {
        self.with_scope(|this| {
            statements.iter().try_for_each(|statement| this.check_statement(statement))
        })
    }

    fn check_statement(&mut self, statement: &Stmt) -> Option<()> {
        match &statement.kind {
            StmtKind::Assign(place, value)
            | StmtKind::Send(place, value)
            | StmtKind::RemoveMessage(place, value) => {
                let id_type = self.infer_place(place)?;
                self.expect_type(value, id_type)
            }
            StmtKind::Let(local, value) => {
                self.infer_expr(value).map(|id_type| self.locals.push((local.id, id_type)))
            }
            StmtKind::If(condition, then_branch, else_branch) => {
                self.expect_type(condition, Data)?;
                self.check_statements(then_branch).and(self.check_statements(else_branch))
            }
            StmtKind::Choose(binder, body) => {
                self.with_scope(|this| this.bind_binder(binder).and(this.check_statements(body)))
            }
            StmtKind::For(binder, body) => {
                self.with_scope(|this| this.check_for_loop(binder, body))
            }
            StmtKind::Remove { channel, first, last } => {
                self.infer_place(channel)?;
                self.expect_data([first].into_iter().chain(last))
            }
            StmtKind::AssignPart { place, path, value } => {
                require_condition(self.infer_place(place)? == Data)?;
                let keys = path.iter().filter_map(|selector| match selector {
                    Selector::Entry(key) => Some(key),
                    Selector::Field(..) => None,
                });
                self.expect_data(keys.chain([value]))
            }
            StmtKind::Assert(condition) => self.expect_type(condition, Data),
        }
    }

    /// A loop over processes iterates in id order. So in each array that the loop writes, an
    /// iteration may access only the elements that the loop variable indexes.
    fn check_for_loop(&mut self, binder: &Binder, body: &[Stmt]) -> Option<()> {
        let scope_len = self.loops.len();
        if self.bind_names(binder)? == Process {
            require_condition(binder.second.is_none())?;
            let mut writes = WriteCollector::default();
            visit::walk_stmts(&mut writes, body);
            self.loops.push(ProcessLoop { local: binder.local.id, written_variables: writes.0 });
            self.calls.clear();
        }
        self.expect_data(&binder.filter)?;
        self.check_statements(body)?;
        self.loops.truncate(scope_len);
        Some(())
    }
}

/// Collects the variables that statements assign, send to or remove from.
#[derive(Default)]
struct WriteCollector(Vec<VariableId>);

impl Visitor for WriteCollector {
    fn visit_stmt(&mut self, statement: &Stmt) {
        if let StmtKind::Assign(place, _)
        | StmtKind::AssignPart { place, .. }
        | StmtKind::Send(place, _)
        | StmtKind::RemoveMessage(place, _)
        | StmtKind::Remove { channel: place, .. } = &statement.kind
        {
            self.0.push(place.id);
        }
        visit::walk_stmt(self, statement);
    }
}
