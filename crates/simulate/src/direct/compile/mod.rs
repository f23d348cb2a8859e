//! Compiles a checked spec for direct simulation. Every function returns `None` for a form that only
//! grounding supports or can diagnose.

mod action;
mod binder;
mod declare;
mod expr;
mod member;

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use stabcheck_engine::Budget;
use stabcheck_lang::tree::{
    self, Atomicity, Builtin, DefId, ExprKind, LocalId, MemberId, Spec, TemporalOp,
};
use stabcheck_model::{
    ActionId, ActionSet, Claim, ConvergenceBound, Daemon, Expr, Formula, Model, Operator,
    Predicate, Property, RuntimeError, TimeUnit, VarId,
};
use stabcheck_source::Span;
use stabcheck_topology::Graph;

use super::DirectModel;
use super::code::{Code, ErrorSite, Frame, MAX_CELL_MAGNITUDE, MAX_ERROR_SITES, MAX_SLOTS};
use super::model::{Column, ColumnKind, Hop, Path, Role, StartKind, encode_outcome};

/// The maximum mean degree of the endpoint of a link. Above it the accumulators of a circuit are
/// faster than reevaluating a quantifier over `nbrs`.
const MAX_MEAN_DEGREE: f64 = 64.0;
/// The maximum estimated number of iterations of nested binders, in one cell and in a bound.
const MAX_CELL_ITERATIONS: f64 = (1 << 12) as f64;
const MAX_BOUND_ITERATIONS: f64 = (1 << 28) as f64;
/// The maximum number of compiled expressions, with every `def` inlined.
const MAX_NODE_COUNT: usize = 1 << 16;
const MAX_PATH_LENGTH: usize = 3;

/// Compiles a program, and then the predicates and the properties of a simulation.
///
/// Each method returns `None` if direct simulation does not support its input.
pub struct DirectCompiler<'s> {
    spec: &'s Spec,
    constants: &'s [Option<i64>],
    budget: &'s Budget,
    model: DirectModel,
    degrees: DegreeStatistics,
    /// Indexed by block.
    roles: Vec<Role>,
    /// Indexed by column.
    footprints: Vec<Footprint>,
    /// The columns of the variables, and of the `def`s without parameters that have been used.
    member_columns: FxHashMap<MemberId, ColumnValue>,
    /// The global `def`s without parameters that predicates have used.
    global_defs: FxHashMap<DefId, Value>,
    /// The distance of each process from a source.
    distances: FxHashMap<i64, Arc<[u32]>>,
    enabled_column: Option<usize>,
    /// The source of each predicate of `model`.
    predicate_sources: Vec<tree::Expr>,
    unit: Unit,
    node_count: usize,
}

struct DegreeStatistics {
    max: f64,
    /// The mean degree of the endpoint of a link.
    mean: f64,
    /// Whether `left` and `right` are neighbours at every process.
    has_ring: bool,
}

/// The maximum distance from a cell at which it depends on a variable, and on a private one.
#[derive(Clone, Copy, Default)]
struct Footprint {
    any: Option<usize>,
    private: Option<usize>,
}

/// When an expression is evaluated.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    /// With no state.
    Constant,
    /// After each step, at no process.
    Predicate,
    /// At each process, when a cell that it reads has changed.
    Cell,
}

/// The state of the compilation of one column, predicate or constant.
struct Unit {
    context: Context,
    /// The columns that are read, each with the path to the process.
    reads: Vec<(usize, Path)>,
    /// The number of compiled operations that can raise a runtime error.
    fallible_count: usize,
    /// The number of slots in use.
    slot_count: usize,
    /// The number of iterations that the enclosing binders leave for further ones.
    iteration_allowance: f64,
    /// Whether the current command may have assigned a variable.
    has_writes: bool,
}

impl Unit {
    fn new(context: Context) -> Self {
        Self {
            context,
            reads: Vec::new(),
            fallible_count: 0,
            slot_count: 1,
            iteration_allowance: MAX_CELL_ITERATIONS,
            has_writes: false,
        }
    }
}

/// What is statically known of a scalar.
#[derive(Clone, Default)]
struct ValueInfo {
    /// An upper bound on the absolute value.
    magnitude: f64,
    /// False for a Boolean or a member of an enumeration, which `nil` is not interchangeable with.
    is_integer: bool,
    /// Whether the value is always a valid process id.
    is_process: bool,
    /// If the value is always `nil` or a process, a path to that process.
    path: Option<Path>,
}

impl ValueInfo {
    fn from_integer(magnitude: f64) -> Self {
        // An operation that raises a runtime error returns 1.
        Self { magnitude: magnitude.max(1.0), is_integer: true, ..Self::default() }
    }

    fn from_bool() -> Self {
        Self { magnitude: 1.0, ..Self::default() }
    }

    /// Returns what is known of a value that is either `self` or `other`.
    fn merge(self, other: Self) -> Option<Self> {
        (self.is_integer == other.is_integer).then(|| Self {
            magnitude: self.magnitude.max(other.magnitude),
            is_integer: self.is_integer,
            is_process: self.is_process && other.is_process,
            path: self.path.filter(|path| other.path.as_ref() == Some(path)),
        })
    }

    fn fits_in_cell(&self) -> bool {
        self.magnitude <= MAX_CELL_MAGNITUDE.into()
    }
}

/// A compiled scalar.
#[derive(Clone)]
struct Value {
    code: Code,
    info: ValueInfo,
}

impl Value {
    fn from_bool(code: Code) -> Self {
        Self { code, info: ValueInfo::from_bool() }
    }

    fn from_integer(code: Code, magnitude: f64) -> Self {
        Self { code, info: ValueInfo::from_integer(magnitude) }
    }

    fn from_constant(value: i64) -> Self {
        Self::from_integer(Code::Constant(value), (value as f64).abs())
    }
}

/// A column, and what is known of its cells. `info.path` starts at the process of the cell.
#[derive(Clone)]
struct ColumnValue {
    column: usize,
    info: ValueInfo,
    may_fail: bool,
}

/// The meaning of `i` and of the bound variables.
#[derive(Clone, Default)]
struct Scope<'e> {
    process: Option<Value>,
    locals: Vec<(LocalId, Local<'e>)>,
}

#[derive(Clone)]
enum Local<'e> {
    Value(Value),
    /// An argument of a `def`, which is compiled at each use.
    Argument(&'e tree::Expr, Rc<Scope<'e>>),
}

impl<'e> Scope<'e> {
    fn with_local(&self, local: &tree::Local, value: Value) -> Self {
        let mut scope = self.clone();
        scope.locals.push((local.id, Local::Value(value)));
        scope
    }

    /// Returns the scope of the body of `def`, in a call from `self` at `process`.
    fn enter_def<Id>(
        &self,
        def: &tree::Def<Id>,
        process: Option<Value>,
        arguments: &'e [tree::Expr],
    ) -> Self {
        let caller = Rc::new(self.clone());
        let arguments = arguments.iter().map(|argument| Local::Argument(argument, caller.clone()));
        Self { process, locals: def.params.iter().map(|local| local.id).zip(arguments).collect() }
    }

    fn find_local(&self, id: LocalId) -> Option<&Local<'e>> {
        self.locals.iter().rfind(|(local_id, _)| *local_id == id).map(|(_, local)| local)
    }
}

impl<'s> DirectCompiler<'s> {
    /// Compiles the program of `spec`, for runs from the states of `start`. `constants` has the value
    /// of each constant of `spec` that is a scalar.
    pub fn new(
        spec: &'s Spec,
        graph: Arc<Graph>,
        constants: &'s [Option<i64>],
        daemon: Daemon,
        start: &tree::Expr,
        budget: &'s Budget,
    ) -> Option<Self> {
        let degrees = compute_degree_statistics(&graph);
        let is_supported = spec.globals.is_empty()
            && spec.actions.is_empty()
            && spec.assumptions.is_empty()
            && spec.constraints.is_empty()
            && spec.header.atomicity != Atomicity::Low
            && degrees.mean <= MAX_MEAN_DEGREE;
        let start = classify_start(spec, start).filter(|_| is_supported)?;
        let always_true = create_true_predicate(spec.name.span);
        let header = Model {
            name: spec.name.text.clone(),
            graph,
            variables: Vec::new(),
            actions: Vec::new(),
            assumption: always_true.clone(),
            constraint: always_true.clone(),
            init: always_true,
            daemon,
            fairness: spec.header.fairness,
            knowledge: spec.header.knowledge,
        };
        let (
            columns,
            declarations,
            actions,
            instances,
            instance_offsets,
            predicates,
            error_sites,
            memory,
        ) = Default::default();
        let (roles, footprints, member_columns, global_defs, distances, predicate_sources) =
            Default::default();
        let mut compiler = Self {
            spec,
            constants,
            budget,
            model: DirectModel {
                header,
                columns,
                declarations,
                actions,
                instances,
                instance_offsets,
                predicates,
                error_sites,
                start,
                memory,
            },
            degrees,
            roles,
            footprints,
            member_columns,
            global_defs,
            distances,
            enabled_column: None,
            predicate_sources,
            unit: Unit::new(Context::Constant),
            node_count: 0,
        };
        compiler.declare_roles()?;
        compiler.declare_variables()?;
        compiler.compile_actions()?;
        Some(compiler)
    }

    /// Returns the compiled program.
    pub fn into_model(self) -> DirectModel {
        self.model
    }

    /// Compiles the state predicate `expr`. The result is meaningful only in a
    /// [`DirectSimulation`](crate::DirectSimulation).
    pub fn compile_predicate(&mut self, expr: &tree::Expr) -> Option<Predicate> {
        if let ExprKind::Bool(value) = expr.kind {
            return Some(Predicate::from_expr(Expr::from_bool(value), expr.span));
        }
        let index = match self.predicate_sources.iter().position(|source| source == expr) {
            Some(index) => index,
            None => {
                let (value, _) = self.compile_unit(Context::Predicate, |this| {
                    this.compile_scalar(expr, &Scope::default())
                })?;
                self.model.predicates.push(value.code);
                self.predicate_sources.push(expr.clone());
                self.predicate_sources.len() - 1
            }
        };
        let variable = Expr::variable(VarId::new(index), 2 + MAX_ERROR_SITES as u32);
        let has_outcome = |outcome| variable.equals_constant(encode_outcome(outcome).into());
        let error_conditions =
            (0..).zip(&self.model.error_sites).map(|(site, (span, message))| RuntimeError {
                condition: has_outcome(Err(ErrorSite(site))),
                message: message.clone(),
                value: None,
                span: *span,
            });
        Some(Predicate {
            error_conditions: error_conditions.collect(),
            ..Predicate::from_expr(has_outcome(Ok(true)), expr.span)
        })
    }

    /// Compiles the property at `index` in [`Spec::properties`], like [`Self::compile_predicate`].
    pub fn compile_property(&mut self, index: usize) -> Option<Property> {
        let property = &self.spec.properties[index];
        let mut compile_convergence = |from: &Option<tree::Expr>, to| {
            let from = from.as_ref().map_or(Some(create_true_predicate(property.span)), |from| {
                self.compile_predicate(from)
            });
            from.zip(self.compile_predicate(to))
        };
        let claim = match &property.claim {
            tree::Claim::ConvergesWeakly { from, to } => {
                let (from, to) = compile_convergence(from, to)?;
                Claim::ConvergesWeakly { from, to }
            }
            tree::Claim::Converges { from, to, silently, within } => {
                let (from, to) = compile_convergence(from, to)?;
                let within = match within {
                    Some((bound, unit)) => Some(self.evaluate_bound(bound, *unit)?),
                    None => None,
                };
                Claim::Converges { from, to, silently: *silently, within }
            }
            tree::Claim::Closed(predicate) => Claim::Closed(self.compile_predicate(predicate)?),
            tree::Claim::From { start, formula } => {
                let ExprKind::Temporal(TemporalOp::Always, invariant) = &formula.kind else {
                    return None;
                };
                let to_formula =
                    |operator| Formula { operator, span: formula.span, bindings: Vec::new() };
                let invariant = to_formula(Operator::State(self.compile_predicate(invariant)?));
                Claim::Temporal {
                    from: self.compile_predicate(start)?,
                    formula: to_formula(Operator::Always(invariant.into())),
                }
            }
            _ => return None,
        };
        Some(Property {
            name: property.name.text.clone(),
            expect_fails: property.expect_fails,
            claim,
            premises: Vec::new(),
            span: property.name.span.extend_to(property.span),
        })
    }

    /// Returns all instances of the actions that have `name`, if there are any.
    pub fn find_actions(&self, name: &str) -> Option<ActionSet> {
        let actions = self.spec.blocks.iter().flat_map(|block| &block.actions);
        let has_name: Vec<_> = actions.map(|action| action.name.text == name).collect();
        let instances = (0..).zip(&self.model.instances);
        let mut ids = instances
            .filter(|(_, instance)| has_name[instance.action as usize])
            .map(|(id, _)| ActionId(id))
            .peekable();
        ids.peek().is_some().then(|| ids.collect())
    }

    fn evaluate_bound(&mut self, bound: &tree::Expr, unit: TimeUnit) -> Option<ConvergenceBound> {
        let (value, _) = self.compile_unit(Context::Constant, |this| {
            this.unit.iteration_allowance = MAX_BOUND_ITERATIONS;
            this.compile_scalar(bound, &Scope::default())
        })?;
        let frame = &mut Frame::new(&self.model.header.graph, &[], &[]);
        let max_count = value.code.evaluate(frame).try_into().ok()?;
        frame.error.is_none().then_some(ConvergenceBound { max_count, unit })
    }

    /// Calls `compile` in a new unit, and also returns that unit.
    fn compile_unit<T>(
        &mut self,
        context: Context,
        compile: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<(T, Unit)> {
        let outer_unit = std::mem::replace(&mut self.unit, Unit::new(context));
        let result = compile(self);
        result.zip(Some(std::mem::replace(&mut self.unit, outer_unit)))
    }

    /// Adds the column of the formula that `compile` returns for the process in slot 0.
    fn add_formula_column(
        &mut self,
        compile: impl FnOnce(&mut Self, Value) -> Option<Value>,
    ) -> Option<ColumnValue> {
        let (Value { code, info }, unit) =
            self.compile_unit(Context::Cell, |this| compile(this, this.get_own_process()))?;
        let column = match (&code, &unit.reads[..]) {
            // A copy of a computed column needs none of its own.
            (Code::Cell { slot: 0, .. }, &[(column, _)])
                if !matches!(self.model.columns[column].kind, ColumnKind::Variable(_)) =>
            {
                column
            }
            _ => self.add_column(ColumnKind::Formula(code), &unit.reads),
        };
        info.fits_in_cell().then_some(ColumnValue {
            column,
            info,
            may_fail: unit.fallible_count > 0,
        })
    }

    /// Adds a column whose cells depend on `reads`, and returns its index.
    fn add_column(&mut self, kind: ColumnKind, reads: &[(usize, Path)]) -> usize {
        let (index, mut footprint) = (self.model.columns.len(), Footprint::default());
        for (column, path) in reads {
            self.model.columns[*column].readers.push((index, path.clone()));
            let get_length =
                |&hop: &Hop| if hop == Hop::Neighbour || self.degrees.has_ring { 1 } else { 2 };
            let extend = |distance: usize| distance + path.iter().map(get_length).sum::<usize>();
            let Footprint { any, private } = self.footprints[*column];
            footprint.any = footprint.any.max(any.map(extend));
            footprint.private = footprint.private.max(private.map(extend));
        }
        let neighbour_inputs = reads
            .iter()
            .filter(|(_, path)| *path == [Hop::Neighbour])
            .map(|&(column, _)| column)
            .collect();
        self.model.columns.push(Column { kind, readers: Vec::new(), neighbour_inputs });
        self.footprints.push(footprint);
        index
    }

    fn get_process_count(&self) -> i64 {
        self.model.header.graph.process_count() as i64
    }

    fn describe_process(&self, path: Option<Path>) -> ValueInfo {
        ValueInfo {
            is_process: true,
            path,
            ..ValueInfo::from_integer(self.get_process_count() as f64)
        }
    }

    /// Returns the process of the evaluated cell.
    fn get_own_process(&self) -> Value {
        Value { code: Code::Slot(0), info: self.describe_process(Some(Path::new())) }
    }

    fn create_process_scope<'e>(&self) -> Scope<'e> {
        Scope { process: Some(self.get_own_process()), locals: Vec::new() }
    }

    fn add_error_site(&mut self, span: Span, message: impl Into<String>) -> Option<ErrorSite> {
        self.unit.fallible_count += 1;
        let (sites, entry) = (&mut self.model.error_sites, (span, message.into()));
        let index = sites.iter().position(|site| *site == entry).unwrap_or_else(|| {
            sites.push(entry);
            sites.len() - 1
        });
        (index < MAX_ERROR_SITES).then_some(ErrorSite(index as u16))
    }

    /// Calls `compile` with a free slot. The slots and the iterations that it takes are then released.
    fn with_slot<T>(&mut self, compile: impl FnOnce(&mut Self, usize) -> Option<T>) -> Option<T> {
        let (slot, iteration_allowance) = (self.unit.slot_count, self.unit.iteration_allowance);
        self.unit.slot_count = Some(slot + 1).filter(|&count| count <= MAX_SLOTS)?;
        let result = compile(self, slot);
        (self.unit.slot_count, self.unit.iteration_allowance) = (slot, iteration_allowance);
        result
    }

    fn count_node(&mut self) -> Option<()> {
        self.node_count += 1;
        (self.node_count <= MAX_NODE_COUNT).then_some(())
    }

    fn reserve_bytes(&mut self, byte_count: usize) -> Option<()> {
        self.budget.check().ok()?;
        self.model.memory.push(self.budget.reserve(byte_count as u64).ok()?);
        Some(())
    }
}

/// Returns `prefix` followed by `suffix`, unless either is unknown or the result is too long.
fn join_paths(prefix: Option<&Path>, suffix: Option<&[Hop]>) -> Option<Path> {
    Some([prefix?, suffix?].concat()).filter(|path| path.len() <= MAX_PATH_LENGTH)
}

fn create_true_predicate(span: Span) -> Predicate {
    Predicate::from_expr(Expr::from_bool(true), span)
}

fn compute_degree_statistics(graph: &Graph) -> DegreeStatistics {
    let degrees = graph.processes().map(|process| graph.neighbours(process).len() as f64);
    let successors = graph.processes().cycle().skip(1);
    DegreeStatistics {
        max: degrees.clone().fold(1.0, f64::max),
        mean: (degrees.map(|degree| degree * degree).sum::<f64>() / graph.link_count() as f64)
            .max(1.0),
        has_ring: graph.processes().zip(successors).all(|(u, v)| graph.are_adjacent(u, v)),
    }
}

fn classify_start(spec: &Spec, start: &tree::Expr) -> Option<StartKind> {
    match &start.kind {
        ExprKind::Bool(true) => Some(StartKind::Any),
        ExprKind::Builtin(Builtin::Zero, _) => Some(StartKind::Zero),
        ExprKind::Builtin(Builtin::Defaults, _) => Some(StartKind::Defaults),
        ExprKind::Builtin(Builtin::Init, _) => {
            spec.init.as_ref().map_or(Some(StartKind::Any), |init| classify_start(spec, init))
        }
        ExprKind::Call(id, _) => classify_start(spec, &spec.defs[id.0].body),
        _ => None,
    }
}
