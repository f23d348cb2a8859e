//! Hash-consed normal forms of expressions.
//!
//! Invariant: every rewrite preserves the value in every state, so equal ids are equal functions.
//! Associative and commutative operators are flattened and sorted, and a function of one variable is
//! its table. So most expressions that differ by a symmetry have the same id.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use stabcheck_model::{Expr, Op, VarId};

/// The maximum domain size of a variable whose functions are tabulated.
pub const MAX_TABLE_SIZE: u32 = 1 << 12;

/// A nested operator is not flattened beyond this many operands, because `x + x` would double them.
const MAX_FLATTENED_OPERANDS: usize = 1 << 12;

/// The number of table entries that count as one unit of work.
const ENTRIES_PER_WORK_UNIT: usize = 32;

/// The index of a term in its [`TermArena`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TermId(u32);

/// The index of a table in its [`TermArena`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TableId(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Constant(i64),
    /// A function of one variable, with a value for each code. It is not constant.
    Function(VarId, TableId),
    /// An operator and its operands, or a variable with more than [`MAX_TABLE_SIZE`] codes.
    Apply(Op, Box<[TermId]>),
}

/// An operand of a function of one variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Column {
    Constant(i64),
    Table(TableId),
}

/// The translation of the expressions that [`TermArena::translate_expr`] has visited.
pub type TranslationCache = FxHashMap<Expr, TermId>;

#[derive(Default)]
pub struct TermArena {
    terms: IndexSet<Term, FxBuildHasher>,
    tables: IndexSet<Box<[i64]>, FxBuildHasher>,
    applications: FxHashMap<(Op, Vec<TermId>), TermId>,
    tabulations: FxHashMap<(Op, Vec<Column>), TableId>,
    /// A deterministic measure of the time that has been spent, in units of about 100 ns.
    pub work_count: u64,
}

impl std::ops::Index<TermId> for TermArena {
    type Output = Term;

    fn index(&self, id: TermId) -> &Term {
        &self.terms[id.0 as usize]
    }
}

impl TermArena {
    pub fn get_table(&self, id: TableId) -> &[i64] {
        &self.tables[id.0 as usize]
    }

    pub fn get_operands(&self, id: TermId) -> &[TermId] {
        if let Term::Apply(_, operands) = &self[id] { operands } else { &[] }
    }

    fn get_constant(&self, id: TermId) -> Option<i64> {
        if let Term::Constant(value) = self[id] { Some(value) } else { None }
    }

    fn intern_term(&mut self, term: Term) -> TermId {
        self.work_count += 1;
        TermId(self.terms.insert_full(term).0 as u32)
    }

    fn intern_table(&mut self, table: Box<[i64]>) -> TableId {
        self.work_count += (table.len() / ENTRIES_PER_WORK_UNIT) as u64;
        TableId(self.tables.insert_full(table).0 as u32)
    }

    pub fn make_constant(&mut self, value: i64) -> TermId {
        self.intern_term(Term::Constant(value))
    }

    /// Returns the code of `variable`, which has `size` codes.
    pub fn make_variable(&mut self, variable: VarId, size: u32) -> TermId {
        if size > MAX_TABLE_SIZE {
            return self.intern_term(Term::Apply(Op::Variable { id: variable, size }, [].into()));
        }
        let identity = self.intern_table((0..size.into()).collect());
        self.make_function(variable, identity)
    }

    fn make_function(&mut self, variable: VarId, table: TableId) -> TermId {
        match self.get_table(table).iter().all_equal_value() {
            Ok(&value) => self.make_constant(value),
            Err(_) => self.intern_term(Term::Function(variable, table)),
        }
    }

    /// Returns the normal form of `expr`. `translate_variable` gives that of a variable, from its id
    /// and its domain size.
    pub fn translate_expr(
        &mut self,
        expr: &Expr,
        cache: &mut TranslationCache,
        translate_variable: &impl Fn(&mut Self, VarId, u32) -> TermId,
    ) -> TermId {
        if let Some(&cached) = cache.get(expr) {
            return cached;
        }
        let term = match *expr.op() {
            Op::Constant(value) => self.make_constant(value),
            Op::Variable { id, size } => translate_variable(self, id, size),
            ref op => {
                let operands = expr.operands().iter();
                let operands =
                    operands.map(|operand| self.translate_expr(operand, cache, translate_variable));
                let operands = operands.collect();
                self.apply_op(op, operands)
            }
        };
        cache.insert(expr.clone(), term);
        term
    }

    /// Returns the cofactor of `term` in which `variable` has `code`.
    pub fn compute_cofactor(
        &mut self,
        term: TermId,
        variable: VarId,
        code: usize,
        cache: &mut FxHashMap<TermId, TermId>,
    ) -> TermId {
        if let Some(&cached) = cache.get(&term) {
            return cached;
        }
        self.work_count += 1;
        let cofactor = match self[term].clone() {
            Term::Function(read_variable, table) if read_variable == variable => {
                self.make_constant(self.get_table(table)[code])
            }
            Term::Apply(op, operands) => {
                let cofactors = operands.iter();
                let cofactors = cofactors
                    .map(|&operand| self.compute_cofactor(operand, variable, code, cache))
                    .collect_vec();
                if *cofactors == *operands { term } else { self.apply_op(&op, cofactors) }
            }
            _ => term,
        };
        cache.insert(term, cofactor);
        cofactor
    }

    /// Returns the normal form of `op` applied to `operands`.
    pub fn apply_op(&mut self, op: &Op, operands: Vec<TermId>) -> TermId {
        self.work_count += 1 + operands.len() as u64 / 4;
        let key = (op.clone(), operands);
        if let Some(&cached) = self.applications.get(&key) {
            return cached;
        }
        let term = self.tabulate_op(op, &key.1).unwrap_or_else(|| self.simplify_op(op, &key.1));
        self.applications.insert(key, term);
        term
    }

    /// Evaluates `op` if `operands` are constants and functions of one and the same variable.
    fn tabulate_op(&mut self, op: &Op, operands: &[TermId]) -> Option<TermId> {
        let (mut domain, mut columns) = (None, Vec::new());
        for &operand in operands {
            columns.push(match self[operand] {
                Term::Constant(value) => Column::Constant(value),
                Term::Function(variable, table) => {
                    let size = self.get_table(table).len();
                    (domain.get_or_insert((variable, size)).0 == variable)
                        .then_some(Column::Table(table))?
                }
                Term::Apply(..) => return None,
            });
        }
        let key = (op.clone(), columns);
        let evaluate_row = |row: usize| {
            op.apply(operands.len(), |index| match key.1[index] {
                Column::Constant(value) => value,
                Column::Table(table) => self.get_table(table)[row],
            })
        };
        let Some((variable, size)) = domain else {
            return Some(self.make_constant(evaluate_row(0)));
        };
        let table = match self.tabulations.get(&key) {
            Some(&cached) => cached,
            None => {
                let table = self.intern_table((0..size).map(evaluate_row).collect());
                *self.tabulations.entry(key).or_insert(table)
            }
        };
        Some(self.make_function(variable, table))
    }

    fn simplify_op(&mut self, op: &Op, operands: &[TermId]) -> TermId {
        match (op, operands) {
            (Op::And | Op::Or | Op::Sum | Op::Min | Op::Max, _) => {
                return self.simplify_associative(op, operands);
            }
            (Op::Not, &[a]) if let Term::Apply(Op::Not, inner) = &self[a] => return inner[0],
            (Op::If, &[_, a, b]) if a == b => return a,
            (Op::If, &[condition, a, b]) => match &self[condition] {
                Term::Constant(value) => return if *value != 0 { a } else { b },
                Term::Apply(Op::Not, inner) => return self.apply_op(op, vec![inner[0], b, a]),
                _ => {}
            },
            (Op::Equal, &[a, b]) if a == b => return self.make_constant(1),
            (Op::Equal, &[a, b] | &[b, a])
                if self.get_constant(b).is_some()
                    && let Some(distributed) = self.distribute_over_if(op, a, &[b]) =>
            {
                return distributed;
            }
            (Op::Lookup(_), &[index])
                if let Some(distributed) = self.distribute_over_if(op, index, &[]) =>
            {
                return distributed;
            }
            _ => {}
        }
        let mut operands: Box<[TermId]> = operands.into();
        if matches!(op, Op::Equal | Op::Product) {
            operands.sort_unstable();
        }
        self.intern_term(Term::Apply(op.clone(), operands))
    }

    /// If `first` is an `if`, applies `op` to each of its branches and `other_operands`. A renamed
    /// constant then meets the renamed variable, and the two cancel in a table.
    fn distribute_over_if(
        &mut self,
        op: &Op,
        first: TermId,
        other_operands: &[TermId],
    ) -> Option<TermId> {
        let Term::Apply(Op::If, operands) = &self[first] else { return None };
        let (condition, branches) = (operands[0], [operands[1], operands[2]]);
        let [a, b] = branches.map(|branch| self.apply_op(op, [&[branch], other_operands].concat()));
        Some(self.apply_op(&Op::If, vec![condition, a, b]))
    }

    fn simplify_associative(&mut self, op: &Op, operands: &[TermId]) -> TermId {
        let mut flattened = Vec::new();
        for &operand in operands {
            match &self[operand] {
                Term::Apply(inner_op, inner)
                    if inner_op == op
                        && flattened.len() + inner.len() <= MAX_FLATTENED_OPERANDS =>
                {
                    flattened.extend(inner);
                }
                _ => flattened.push(operand),
            }
        }
        self.work_count += flattened.len() as u64 / 4;
        // The functions of one variable merge into one table, and the constants into one constant.
        let (mut functions, mut constants, mut merged) = (Vec::new(), Vec::new(), Vec::new());
        for operand in flattened {
            match self[operand] {
                Term::Constant(value) => constants.push(value),
                Term::Function(variable, _) => functions.push((variable, operand)),
                Term::Apply(..) => merged.push(operand),
            }
        }
        functions.sort_unstable();
        for group in functions.chunk_by(|a, b| a.0 == b.0) {
            let combine = |a, b| self.tabulate_op(op, &[a, b]).expect("both read one variable");
            let function = group.iter().map(|pair| pair.1).reduce(combine);
            let function = function.expect("a chunk is not empty");
            match self.get_constant(function) {
                Some(value) => constants.push(value),
                None => merged.push(function),
            }
        }
        let constant = constants.into_iter().reduce(|a, b| op.apply(2, |index| [a, b][index]));
        match (op, constant) {
            (Op::And, Some(0)) => return self.make_constant(0),
            (Op::Or, Some(1..)) => return self.make_constant(1),
            (Op::And | Op::Or, _) | (Op::Sum, Some(0)) if !merged.is_empty() => {}
            _ => merged.extend(constant.map(|value| self.make_constant(value))),
        }
        merged.sort_unstable();
        if *op != Op::Sum {
            merged.dedup();
        }
        match merged[..] {
            [only] => only,
            _ => (self.tabulate_op(op, &merged))
                .unwrap_or_else(|| self.intern_term(Term::Apply(op.clone(), merged.into()))),
        }
    }

    /// Returns each distinct subterm of `root` once.
    pub fn collect_subterms(&mut self, root: TermId) -> IndexSet<TermId, FxBuildHasher> {
        let (mut subterms, mut visited_count) = (IndexSet::from_iter([root]), 0);
        while let Some(&term) = subterms.get_index(visited_count) {
            subterms.extend(self.get_operands(term));
            visited_count += 1;
        }
        self.work_count += subterms.len() as u64 / 2;
        subterms
    }

    /// Returns the variables that `root` reads, with duplicates.
    pub fn collect_variables(&mut self, root: TermId) -> Vec<VarId> {
        let get_variable = |arena: &Self, term| match arena[term] {
            Term::Function(id, _) | Term::Apply(Op::Variable { id, .. }, _) => Some(id),
            _ => None,
        };
        let subterms = self.collect_subterms(root);
        subterms.into_iter().filter_map(|term| get_variable(self, term)).collect()
    }
}
