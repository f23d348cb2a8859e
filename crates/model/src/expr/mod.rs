//! Integer expressions over the codes of variables. Truth values are 0 and 1.
//!
//! An expression is a DAG, whose expansion as a tree can be exponentially larger. Every traversal,
//! here and in other crates, must visit a shared subexpression once.

mod build;
mod op;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

pub use op::{Bounds, Op};

use crate::{State, VarId};

/// Subexpressions up to this tree size are cheaper to traverse again than to memoize.
const MEMOIZATION_THRESHOLD: u32 = 64;

/// An immutable expression. Cloning and hashing take constant time, and equality is structural.
#[derive(Clone)]
pub struct Expr(Arc<ExprNode>);

struct ExprNode {
    op: Op,
    operands: Box<[Expr]>,
    bounds: Bounds,
    hash: u64,
    tree_size: u32,
    depth: u32,
    may_overflow: bool,
}

impl Expr {
    /// Creates a node without simplification, which the constructors in `build` do first.
    fn create_node(op: Op, operands: Vec<Expr>) -> Self {
        let bounds = op.compute_bounds(&operands);
        let mut hasher = FxHasher::default();
        (&op, &operands).hash(&mut hasher);
        Self(Arc::new(ExprNode {
            op,
            bounds: bounds.unwrap_or(Bounds::FULL_RANGE),
            hash: hasher.finish(),
            tree_size: operands
                .iter()
                .fold(1, |size: u32, operand| size.saturating_add(operand.0.tree_size)),
            depth: 1 + operands.iter().map(Expr::depth).max().unwrap_or(0),
            may_overflow: bounds.is_none() || operands.iter().any(Expr::may_overflow),
            operands: operands.into(),
        }))
    }

    /// The operator at the root.
    pub fn op(&self) -> &Op {
        &self.0.op
    }

    /// The operands of the root.
    pub fn operands(&self) -> &[Expr] {
        &self.0.operands
    }

    /// An interval that contains the value in every state.
    pub fn bounds(&self) -> Bounds {
        self.0.bounds
    }

    /// The height of the expression, which is the recursion depth of a traversal.
    pub fn depth(&self) -> u32 {
        self.0.depth
    }

    /// The number of nodes of the expression as a tree, saturating at `u32::MAX`.
    pub fn tree_size(&self) -> u32 {
        self.0.tree_size
    }

    /// Whether the value of some subexpression may overflow `i64`. No expression of a model does.
    pub fn may_overflow(&self) -> bool {
        self.0.may_overflow
    }

    /// Returns the value if the expression is a constant.
    pub fn as_constant(&self) -> Option<i64> {
        if let Op::Constant(value) = self.op() { Some(*value) } else { None }
    }

    /// Whether the expression is the constant `true`.
    pub fn is_true(&self) -> bool {
        self.as_constant() == Some(1)
    }

    /// Whether the expression is the constant `false`.
    pub fn is_false(&self) -> bool {
        self.as_constant() == Some(0)
    }

    /// The operands of a conjunction, or else the expression itself.
    pub fn conjuncts(&self) -> &[Expr] {
        if *self.op() == Op::And { self.operands() } else { std::slice::from_ref(self) }
    }

    /// Returns the value in `state`.
    pub fn evaluate(&self, state: &State) -> i64 {
        self.evaluate_memoized(state, &mut FxHashMap::default())
    }

    /// Whether the expression is true in `state`.
    pub fn holds_in(&self, state: &State) -> bool {
        self.evaluate(state) != 0
    }

    fn evaluate_memoized(&self, state: &State, cache: &mut FxHashMap<*const ExprNode, i64>) -> i64 {
        let is_large = self.0.tree_size > MEMOIZATION_THRESHOLD;
        if is_large && let Some(&value) = cache.get(&Arc::as_ptr(&self.0)) {
            return value;
        }
        let value = match self.op() {
            Op::Variable { id, .. } => i64::from(state[*id]),
            op => op.apply(self.operands().len(), |k| {
                self.operands()[k].evaluate_memoized(state, cache)
            }),
        };
        if is_large {
            cache.insert(Arc::as_ptr(&self.0), value);
        }
        value
    }

    /// Returns each distinct subexpression of `roots` once, in postorder.
    pub fn collect_subexpressions<'a>(roots: impl IntoIterator<Item = &'a Expr>) -> Vec<&'a Expr> {
        fn visit_postorder<'a>(
            expr: &'a Expr,
            visited: &mut FxHashSet<&'a Expr>,
            subexpressions: &mut Vec<&'a Expr>,
        ) {
            if visited.insert(expr) {
                expr.operands()
                    .iter()
                    .for_each(|operand| visit_postorder(operand, visited, subexpressions));
                subexpressions.push(expr);
            }
        }
        let (mut visited, mut subexpressions) = (FxHashSet::default(), Vec::new());
        roots.into_iter().for_each(|root| visit_postorder(root, &mut visited, &mut subexpressions));
        subexpressions
    }

    /// Returns the variables that `roots` read, in ascending order, each with its domain size.
    pub fn compute_sized_support<'a>(
        roots: impl IntoIterator<Item = &'a Expr>,
    ) -> Vec<(VarId, u32)> {
        let as_variable = |subexpression: &Expr| match *subexpression.op() {
            Op::Variable { id, size } => Some((id, size)),
            _ => None,
        };
        Self::collect_subexpressions(roots)
            .into_iter()
            .filter_map(as_variable)
            .sorted_unstable()
            .collect()
    }

    /// Returns the variables that the expression reads, in ascending order.
    pub fn compute_support(&self) -> Vec<VarId> {
        Self::compute_sized_support([self]).into_iter().map(|(id, _)| id).collect()
    }

    /// Replaces each outermost subexpression for which `replacement` returns `Some`, and simplifies
    /// the result. The replacement of a variable must stay within its domain.
    pub fn rewrite_subexpressions(
        &self,
        replacement: &mut impl FnMut(&Expr) -> Option<Expr>,
    ) -> Expr {
        self.rewrite_memoized(replacement, &mut FxHashMap::default())
    }

    /// Like [`rewrite_subexpressions`](Self::rewrite_subexpressions), for variables only.
    pub fn substitute_variables(
        &self,
        mut get_replacement: impl FnMut(VarId) -> Option<Expr>,
    ) -> Expr {
        self.rewrite_subexpressions(&mut |subexpression| match subexpression.op() {
            Op::Variable { id, .. } => get_replacement(*id),
            _ => None,
        })
    }

    fn rewrite_memoized<'a>(
        &'a self,
        replacement: &mut impl FnMut(&Expr) -> Option<Expr>,
        cache: &mut FxHashMap<&'a Expr, Expr>,
    ) -> Expr {
        if let Some(rewritten) = cache.get(self) {
            return rewritten.clone();
        }
        let rewritten = replacement(self).unwrap_or_else(|| {
            let operands =
                self.operands().iter().map(|operand| operand.rewrite_memoized(replacement, cache));
            let operands = operands.collect_vec();
            let is_unchanged =
                operands.iter().zip(self.operands()).all(|(a, b)| Arc::ptr_eq(&a.0, &b.0));
            if is_unchanged { self.clone() } else { Expr::new(self.op().clone(), operands) }
        });
        cache.insert(self, rewritten.clone());
        rewritten
    }

    fn equals_memoized(
        &self,
        other: &Expr,
        visited_pairs: &mut FxHashSet<[*const ExprNode; 2]>,
    ) -> bool {
        let (a, b) = (&self.0, &other.0);
        if Arc::ptr_eq(a, b) {
            return true;
        }
        if a.hash != b.hash || a.op != b.op || a.operands.len() != b.operands.len() {
            return false;
        }
        // A pair may be marked before it is compared, because any difference ends the whole
        // traversal.
        (a.tree_size > MEMOIZATION_THRESHOLD
            && !visited_pairs.insert([Arc::as_ptr(a), Arc::as_ptr(b)]))
            || a.operands.iter().zip(&b.operands).all(|(a, b)| a.equals_memoized(b, visited_pairs))
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.equals_memoized(other, &mut FxHashSet::default())
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.0.hash);
    }
}

impl std::fmt::Debug for Expr {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.op() {
            Op::Constant(value) => write!(f, "{value}"),
            Op::Variable { id, .. } => write!(f, "v{}", id.0),
            op if self.0.tree_size > 10_000 => write!(f, "{op:?}(…)"),
            op => write!(f, "{op:?}({:?})", self.operands().iter().format(", ")),
        }
    }
}
