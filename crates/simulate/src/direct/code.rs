//! Compiled expressions, sets and commands, and the frame in which they are evaluated.

use std::sync::Arc;

use fastrand::Rng;
use smallvec::SmallVec;
use stabcheck_lang::tree::Quantifier;
use stabcheck_topology::{Graph, ProcessId};

use crate::sparse_set::draw_index;

/// The maximum number of nested bound variables. Slot 0 holds the process of the evaluated cell.
pub const MAX_SLOTS: usize = 16;
pub const MAX_ERROR_SITES: usize = 1 << 12;
/// The maximum absolute value of a cell. The values below its negation encode an [`ErrorSite`].
pub const MAX_CELL_MAGNITUDE: i32 = i32::MAX - MAX_ERROR_SITES as i32;

/// The index of an operation that can raise a runtime error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ErrorSite(pub u16);

impl ErrorSite {
    pub fn to_cell(self) -> i32 {
        i32::MIN + i32::from(self.0)
    }

    #[inline(always)]
    pub fn from_cell(cell: i32) -> Option<Self> {
        (cell < -MAX_CELL_MAGNITUDE).then_some(Self(cell as u16))
    }
}

/// The sum of the cells of a column that hold a value, and the number of those that hold an error.
#[derive(Clone, Copy, Default)]
pub struct ColumnTotal {
    pub sum: i64,
    pub error_count: i64,
}

impl ColumnTotal {
    #[inline(always)]
    pub fn add_cell(&mut self, cell: i32, multiplicity: i64) {
        match ErrorSite::from_cell(cell) {
            Some(_) => self.error_count += multiplicity,
            None => self.sum += multiplicity * i64::from(cell),
        }
    }
}

/// The position of one `choose` in an enumeration of the outcomes of a command.
#[derive(Clone, Copy)]
struct ChoicePoint {
    index: u32,
    member_count: u32,
}

/// A column, and the new value of its cell at the process that moves.
pub type CellWrite = (usize, i32);

/// The inputs and the scratch space of an evaluation.
pub struct Frame<'a> {
    pub graph: &'a Graph,
    /// Column by column. A column has an unused cell for `nil`, and then one for each process.
    pub cells: &'a [i32],
    pub totals: &'a [ColumnTotal],
    pub slots: [i64; MAX_SLOTS],
    /// The first runtime error. Evaluation continues after it, with arbitrary values.
    pub error: Option<ErrorSite>,
    /// The assignments of the current command so far.
    pub writes: SmallVec<CellWrite, 4>,
    choice_points: SmallVec<ChoicePoint, 2>,
    choice_depth: usize,
}

impl<'a> Frame<'a> {
    #[inline]
    pub fn new(graph: &'a Graph, cells: &'a [i32], totals: &'a [ColumnTotal]) -> Self {
        let (writes, choice_points) = Default::default();
        Self {
            graph,
            cells,
            totals,
            slots: [0; MAX_SLOTS],
            error: None,
            writes,
            choice_points,
            choice_depth: 0,
        }
    }

    /// Records a runtime error, and returns a value that is also a valid process id.
    #[cold]
    pub fn raise_error(&mut self, site: ErrorSite) -> i64 {
        self.error.get_or_insert(site);
        1
    }

    #[inline(always)]
    pub fn read_cell(&mut self, index: usize) -> i64 {
        let cell = self.cells[index];
        match ErrorSite::from_cell(cell) {
            Some(site) => self.raise_error(site),
            None => cell.into(),
        }
    }

    #[inline(always)]
    fn read_slot_cell(&mut self, base: usize, slot: usize) -> i64 {
        self.read_cell(base + self.slots[slot] as usize)
    }

    /// Returns the index of the member that the next `choose` takes, of `member_count > 0`.
    pub fn choose_index(&mut self, member_count: usize) -> usize {
        if self.choice_depth == self.choice_points.len() {
            self.choice_points.push(ChoicePoint { index: 0, member_count: member_count as u32 });
        }
        self.choice_depth += 1;
        self.choice_points[self.choice_depth - 1].index as usize
    }

    /// Executes `command` once for each outcome of its `choose` statements, and calls `visit` with
    /// the writes of each.
    #[inline]
    pub fn for_each_outcome(&mut self, command: &[Code], mut visit: impl FnMut(&[CellWrite])) {
        loop {
            self.execute_block(command);
            visit(&self.writes);
            self.writes.clear();
            self.choice_depth = 0;
            while self
                .choice_points
                .last()
                .is_some_and(|point| point.index + 1 == point.member_count)
            {
                self.choice_points.pop();
            }
            let Some(point) = self.choice_points.last_mut() else { return };
            point.index += 1;
        }
    }

    #[inline(always)]
    pub fn execute_block(&mut self, statements: &[Code]) {
        for statement in statements {
            statement.evaluate(self);
        }
    }

    /// Evaluates `conjuncts` in order, until one is false.
    #[inline(always)]
    pub fn evaluate_conjunction(&mut self, conjuncts: &[Code]) -> bool {
        conjuncts.iter().all(|conjunct| conjunct.is_true(self))
    }
}

/// A compiled scalar expression or statement. The leaves are variants, which saves a call for each.
#[derive(Clone)]
pub enum Code {
    Constant(i64),
    Slot(usize),
    /// The cell of the process in `slot`, in the column that starts at index `base`.
    Cell {
        base: usize,
        slot: usize,
    },
    Closure(Arc<dyn Fn(&mut Frame) -> i64 + Send + Sync>),
}

impl Code {
    pub fn from_fn(evaluate: impl Fn(&mut Frame) -> i64 + Send + Sync + 'static) -> Self {
        Self::Closure(Arc::new(evaluate))
    }

    pub fn from_test(is_true: impl Fn(&mut Frame) -> bool + Send + Sync + 'static) -> Self {
        Self::from_fn(move |frame| is_true(frame).into())
    }

    /// Returns the statement `execute`, whose value is unused.
    pub fn from_statement(execute: impl Fn(&mut Frame) + Send + Sync + 'static) -> Self {
        Self::from_fn(move |frame| {
            execute(frame);
            0
        })
    }

    /// Returns `apply` of two operands that are both evaluated.
    pub fn from_binary(
        a: Self,
        b: Self,
        apply: impl Fn(i64, i64) -> i64 + Send + Sync + 'static,
    ) -> Self {
        match (a, b) {
            (Self::Constant(a), Self::Constant(b)) => Self::Constant(apply(a, b)),
            (Self::Cell { base, slot }, Self::Constant(b)) => {
                Self::from_fn(move |frame| apply(frame.read_slot_cell(base, slot), b))
            }
            (Self::Cell { base, slot }, Self::Slot(b)) => {
                Self::from_fn(move |frame| apply(frame.read_slot_cell(base, slot), frame.slots[b]))
            }
            (a, Self::Constant(b)) => Self::from_fn(move |frame| apply(a.evaluate(frame), b)),
            (a, b) => Self::from_fn(move |frame| apply(a.evaluate(frame), b.evaluate(frame))),
        }
    }

    pub fn from_branches(condition: Self, a: Self, b: Self) -> Self {
        Self::from_fn(
            move |frame| {
                if condition.is_true(frame) { a.evaluate(frame) } else { b.evaluate(frame) }
            },
        )
    }

    /// Returns the statement that stores `self` in `slot`.
    pub fn into_binding(self, slot: usize) -> Self {
        Self::from_statement(move |frame| frame.slots[slot] = self.evaluate(frame))
    }

    #[inline(always)]
    pub fn evaluate(&self, frame: &mut Frame) -> i64 {
        // Tests in order of frequency are predicted better than a jump table.
        if let Self::Closure(evaluate) = self {
            evaluate(frame)
        } else if let Self::Cell { base, slot } = *self {
            frame.read_slot_cell(base, slot)
        } else {
            match *self {
                Self::Slot(slot) => frame.slots[slot],
                Self::Constant(value) => value,
                Self::Closure(_) | Self::Cell { .. } => unreachable!("handled above"),
            }
        }
    }

    #[inline(always)]
    pub fn is_true(&self, frame: &mut Frame) -> bool {
        self.evaluate(frame) != 0
    }
}

/// A compiled set without filters.
#[derive(Clone)]
pub enum SetSource {
    Range(Code, Code),
    Neighbours(Code),
    /// In ascending order.
    List(Arc<[i64]>),
}

impl SetSource {
    #[inline(always)]
    pub fn evaluate<'s, 'f: 's>(&'s self, frame: &mut Frame<'f>) -> Members<'s> {
        match self {
            Self::Range(low, high) => {
                let low = low.evaluate(frame);
                Members::Range { low, count: (high.evaluate(frame) - low + 1).max(0) as usize }
            }
            Self::Neighbours(process) => {
                let process = ProcessId(process.evaluate(frame) as u32);
                Members::Processes(frame.graph.neighbours(process))
            }
            Self::List(members) => Members::List(members),
        }
    }
}

/// The value of a [`SetSource`], in ascending order.
#[derive(Clone, Copy)]
pub enum Members<'a> {
    Range { low: i64, count: usize },
    Processes(&'a [ProcessId]),
    List(&'a [i64]),
}

impl Members<'_> {
    #[inline(always)]
    pub fn len(self) -> usize {
        match self {
            Self::Range { count, .. } => count,
            Self::Processes(processes) => processes.len(),
            Self::List(members) => members.len(),
        }
    }

    #[inline(always)]
    pub fn get_member(self, index: usize) -> i64 {
        match self {
            Self::Range { low, .. } => low + index as i64,
            Self::Processes(processes) => processes[index].0.into(),
            Self::List(members) => members[index],
        }
    }

    #[inline(always)]
    pub fn find_index(self, value: i64) -> Option<usize> {
        match self {
            Self::Range { low, count } => {
                usize::try_from(value - low).ok().filter(|&index| index < count)
            }
            Self::Processes(processes) => {
                processes.binary_search(&ProcessId(value.try_into().ok()?)).ok()
            }
            Self::List(members) => members.binary_search(&value).ok(),
        }
    }
}

/// A compiled set: the members of `source` for which each of `filters` is true.
#[derive(Clone)]
pub struct SetCode {
    pub source: SetSource,
    /// The slot in which `filters` read the member.
    pub slot: usize,
    pub filters: Vec<Code>,
}

impl SetCode {
    /// Calls `visit` with each member, which is also in `self.slot`, until it returns false.
    #[inline(always)]
    pub fn visit_members(&self, frame: &mut Frame, mut visit: impl FnMut(&mut Frame, i64) -> bool) {
        let members = self.source.evaluate(frame);
        for index in 0..members.len() {
            let member = members.get_member(index);
            frame.slots[self.slot] = member;
            if frame.evaluate_conjunction(&self.filters) && !visit(frame, member) {
                return;
            }
        }
    }

    pub fn list_members(&self, frame: &mut Frame) -> SmallVec<i64, 16> {
        let mut members = SmallVec::new();
        self.visit_members(frame, |_, member| {
            members.push(member);
            true
        });
        members
    }

    /// Returns the `forall` of `body` if `identity` is true, and otherwise its `exists`. If
    /// `may_fail`, every member is evaluated, so that no runtime error is missed.
    pub fn into_junction(self, body: Code, identity: bool, may_fail: bool) -> Code {
        Code::from_test(move |frame| {
            let mut is_identity = true;
            self.visit_members(frame, |frame, _| {
                is_identity &= body.is_true(frame) == identity;
                is_identity || may_fail
            });
            is_identity == identity
        })
    }

    pub fn into_sum(self, body: Code) -> Code {
        Code::from_fn(move |frame| {
            let mut sum = 0;
            self.visit_members(frame, |frame, _| {
                sum += body.evaluate(frame);
                true
            });
            sum
        })
    }

    /// Returns `min`, `max`, `argmin` or `argmax` of `body`. An empty set raises `empty_site`.
    pub fn into_extremum(self, quantifier: Quantifier, body: Code, empty_site: ErrorSite) -> Code {
        let sign = if matches!(quantifier, Quantifier::Min | Quantifier::Argmin) { 1 } else { -1 };
        let returns_member = matches!(quantifier, Quantifier::Argmin | Quantifier::Argmax);
        Code::from_fn(move |frame| {
            let mut best = None;
            self.visit_members(frame, |frame, member| {
                let score = sign * body.evaluate(frame);
                if best.is_none_or(|(best_score, _)| score < best_score) {
                    best = Some((score, member));
                }
                true
            });
            match best {
                Some((_, member)) if returns_member => member,
                Some((score, _)) => sign * score,
                None => frame.raise_error(empty_site),
            }
        })
    }
}

/// The compiled domain of a variable. Its codes are those of the ground model.
#[derive(Clone)]
pub struct DomainCode {
    pub members: SetSource,
    /// Whether the first value is `nil`, which is represented by 0.
    pub has_nil: bool,
}

impl DomainCode {
    pub fn count_values(&self, frame: &mut Frame) -> usize {
        self.members.evaluate(frame).len() + usize::from(self.has_nil)
    }

    pub fn decode_value(&self, code: usize, frame: &mut Frame) -> i64 {
        let index = code.checked_sub(self.has_nil.into());
        index.map_or(0, |index| self.members.evaluate(frame).get_member(index))
    }

    pub fn draw_value(&self, frame: &mut Frame, rng: &mut Rng) -> i64 {
        self.decode_value(draw_index(self.count_values(frame), rng), frame)
    }

    /// Returns `None` if `value` is outside the domain.
    #[inline(always)]
    pub fn encode_value(&self, value: i64, frame: &mut Frame) -> Option<usize> {
        if self.has_nil && value == 0 {
            return Some(0);
        }
        Some(self.members.evaluate(frame).find_index(value)? + usize::from(self.has_nil))
    }
}
