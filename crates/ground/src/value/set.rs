//! Sets of integers whose membership may depend on the state.

use std::sync::Arc;

use itertools::{Either, Itertools};
use stabcheck_model::{Bounds, Expr, Op};

use super::{PartialValue, Sort};

/// [`GuardedSet::from_possible_values`] uses only the bounds of an expression with more nodes.
const MAX_SEARCHED_EXPR_SIZE: u32 = 1 << 12;

/// [`GuardedSet::from_scalar_values`] uses only the bounds of a code with more possible values.
const MAX_LISTED_CODES: usize = 1 << 16;
/// The number of members that [`GuardedSet::format_briefly`] shows.
const MAX_SHOWN_MEMBERS: usize = 16;

/// A set of integers. Its *candidates* are the values that may be members in some state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GuardedSet {
    /// The integers between two inclusive bounds.
    Range(Expr, Expr),
    /// Constant members, in ascending order.
    List(Arc<[i64]>),
    /// Candidates in ascending order, each with its membership condition.
    Guarded(Arc<[(i64, Expr)]>),
}

impl GuardedSet {
    pub fn empty() -> Self {
        GuardedSet::List(Arc::new([]))
    }

    pub fn from_range(low: i64, high: i64) -> Self {
        GuardedSet::Range(Expr::constant(low), Expr::constant(high))
    }

    /// Builds a set from `candidates`, in ascending order, and their membership conditions.
    pub fn from_candidates(candidates: impl IntoIterator<Item = (i64, Expr)>) -> Self {
        let retained =
            candidates.into_iter().filter(|(_, condition)| !condition.is_false()).collect_vec();
        if retained.iter().all(|(_, condition)| condition.is_true()) {
            return GuardedSet::List(retained.iter().map(|candidate| candidate.0).collect());
        }
        GuardedSet::Guarded(retained.into())
    }

    /// Like [`from_candidates`](Self::from_candidates), for candidates that may repeat, in any order.
    pub fn from_unordered_candidates(mut candidates: Vec<(i64, Expr)>) -> Self {
        candidates.sort_by_key(|candidate| candidate.0);
        Self::from_candidates(candidates.chunk_by(|a, b| a.0 == b.0).map(|group| {
            (group[0].0, Expr::any(group.iter().map(|candidate| candidate.1.clone())))
        }))
    }

    /// Returns a constant superset of the valid values of `expr`, which has `sort`.
    pub fn from_scalar_values(expr: &Expr, sort: &Sort) -> Self {
        let Sort::Message(message) = sort else { return Self::from_possible_values(expr) };
        let (codes, possible) = (message.get_codes(), list_possible_codes(expr));
        match possible {
            Self::Range(low, high) => Self::from_range(
                low.bounds().low.max(0),
                high.bounds().high.min(codes.count_candidates() as i64 - 1),
            ),
            _ => Self::List(codes.iter_common_values(&possible).collect()),
        }
    }

    /// Returns a constant superset of the values of `expr`.
    pub fn from_possible_values(expr: &Expr) -> Self {
        fn collect_values(expr: &Expr, values: &mut Vec<i64>) -> Option<()> {
            match (expr.op(), expr.operands()) {
                (Op::Constant(value), _) => values.push(*value),
                (Op::Lookup(table), _) => values.extend_from_slice(table),
                (Op::If, [_, a, b]) | (Op::Min | Op::Max, [a, b]) => {
                    collect_values(a, values)?;
                    collect_values(b, values)?;
                }
                _ if expr.bounds().low.abs_diff(expr.bounds().high) < 4 => {
                    values.extend(expr.bounds().low..=expr.bounds().high);
                }
                _ => return None,
            }
            Some(())
        }
        let mut values = Vec::new();
        if expr.tree_size() <= MAX_SEARCHED_EXPR_SIZE && collect_values(expr, &mut values).is_some()
        {
            return GuardedSet::List(values.into_iter().sorted_unstable().dedup().collect());
        }
        let Bounds { low, high } = expr.bounds();
        GuardedSet::from_range(low, high)
    }

    pub fn is_constant(&self) -> bool {
        match self {
            GuardedSet::Range(low, high) => low.as_constant().and(high.as_constant()).is_some(),
            GuardedSet::List(_) => true,
            GuardedSet::Guarded(_) => false,
        }
    }

    /// Returns the number of candidates, saturating at `usize::MAX`.
    pub fn count_candidates(&self) -> usize {
        match self {
            GuardedSet::Range(low, high) => {
                let width = i128::from(high.bounds().high) - i128::from(low.bounds().low) + 1;
                usize::try_from(width.max(0)).unwrap_or(usize::MAX)
            }
            GuardedSet::List(members) => members.len(),
            GuardedSet::Guarded(candidates) => candidates.len(),
        }
    }

    /// Iterates over the candidates in ascending order.
    pub fn iter_values(&self) -> impl Iterator<Item = i64> + Clone {
        match self {
            GuardedSet::Range(low, high) => Either::Left(low.bounds().low..=high.bounds().high),
            GuardedSet::List(members) => Either::Right(Either::Left(members.iter().copied())),
            GuardedSet::Guarded(candidates) => {
                Either::Right(Either::Right(candidates.iter().map(|candidate| candidate.0)))
            }
        }
    }

    /// Iterates over the candidates in ascending order, each with its membership condition.
    pub fn iter_candidates(&self) -> impl Iterator<Item = (i64, Expr)> {
        self.iter_values().map(|value| (value, self.contains_constant(value)))
    }

    /// Returns the rank of `member` among the candidates.
    pub fn get_index(&self, member: i64) -> usize {
        match self {
            GuardedSet::Range(low, _) => member.abs_diff(low.bounds().low) as usize,
            GuardedSet::List(members) => members.partition_point(|&other| other < member),
            GuardedSet::Guarded(candidates) => candidates.partition_point(|other| other.0 < member),
        }
    }

    /// Returns the condition under which `value` is a member.
    pub fn contains_constant(&self, value: i64) -> Expr {
        match self {
            GuardedSet::Range(low, high) => {
                if (low.bounds().high..=high.bounds().low).contains(&value) {
                    return Expr::from_bool(true);
                }
                self.contains(&Expr::constant(value))
            }
            GuardedSet::List(members) => Expr::from_bool(members.binary_search(&value).is_ok()),
            GuardedSet::Guarded(candidates) => {
                match candidates.binary_search_by_key(&value, |candidate| candidate.0) {
                    Ok(index) => candidates[index].1.clone(),
                    Err(_) => Expr::from_bool(false),
                }
            }
        }
    }

    /// Returns the condition under which the value of `expr` is a member.
    pub fn contains(&self, expr: &Expr) -> Expr {
        if let GuardedSet::Range(low, high) = self {
            return expr.less_than(low).not().and(&high.less_than(expr).not());
        }
        let possible_values = GuardedSet::from_possible_values(expr);
        if possible_values.count_candidates() <= self.count_candidates()
            && possible_values.iter_values().all(|v| self.contains_constant(v).is_true())
        {
            return Expr::from_bool(true);
        }
        Expr::any(
            self.iter_common_values(&possible_values)
                .map(|value| expr.equals_constant(value).and(&self.contains_constant(value))),
        )
    }

    /// Iterates over the candidates of both `self` and `other`, by scanning the smaller set.
    pub fn iter_common_values<'a>(&'a self, other: &'a GuardedSet) -> impl Iterator<Item = i64> {
        let (smaller, larger) = if self.count_candidates() < other.count_candidates() {
            (self, other)
        } else {
            (other, self)
        };
        smaller.iter_values().filter(|&value| !larger.contains_constant(value).is_false())
    }

    /// Returns the set whose membership condition for each value is `combine_membership` of those
    /// in `self` and `other`.
    pub fn combine_with(
        &self,
        other: &GuardedSet,
        combine_membership: impl Fn(&Expr, &Expr) -> Expr,
    ) -> GuardedSet {
        let values = self.iter_values().merge(other.iter_values()).dedup();
        GuardedSet::from_candidates(values.map(|value| {
            (
                value,
                combine_membership(&self.contains_constant(value), &other.contains_constant(value)),
            )
        }))
    }

    /// Returns the condition under which `self` is a subset of `other`.
    pub fn build_inclusion(&self, other: &GuardedSet) -> Expr {
        Expr::all(
            self.iter_candidates()
                .map(|(value, is_member)| is_member.implies(&other.contains_constant(value))),
        )
    }

    pub fn build_equality(&self, other: &GuardedSet) -> Expr {
        self.build_inclusion(other).and(&other.build_inclusion(self))
    }

    /// Returns the number of members, as a function of the state.
    pub fn build_cardinality(&self) -> Expr {
        match self {
            GuardedSet::Range(low, high) => Expr::sum([high.minus(low), Expr::constant(1)])
                .apply_binary(Op::Max, &Expr::constant(0)),
            GuardedSet::List(members) => Expr::constant(members.len() as i64),
            GuardedSet::Guarded(candidates) => {
                Expr::sum(candidates.iter().map(|candidate| candidate.1.clone()))
            }
        }
    }

    /// Formats a constant set of `sort` in source syntax.
    pub fn format_members(&self, sort: &Sort) -> String {
        match self {
            GuardedSet::Range(low, high) if *sort == Sort::Int => {
                format!("{}..{}", low.bounds().low, high.bounds().low)
            }
            _ => {
                let members =
                    self.iter_values().map(|value| PartialValue::from_constant(value, sort));
                format!("{{{}}}", members.format(", "))
            }
        }
    }

    /// Like [`format_members`](Self::format_members), but abbreviates a long list.
    pub fn format_briefly(&self, sort: &Sort) -> String {
        if self.count_candidates() <= MAX_SHOWN_MEMBERS
            || matches!((self, sort), (Self::Range(..), Sort::Int))
        {
            return self.format_members(sort);
        }
        let members = self.iter_values().map(|value| PartialValue::from_constant(value, sort));
        format!("{{{}, …}}", members.take(MAX_SHOWN_MEMBERS).format(", "))
    }
}

/// Returns a constant superset of the values of `code`, a sum of the weighted fields of a message.
/// It has gaps where a field is constant.
fn list_possible_codes(code: &Expr) -> GuardedSet {
    let combine_operands = |combine: fn(i64, i64) -> i64, identity| {
        code.operands().iter().map(list_possible_codes).try_fold(
            vec![identity],
            |results, values| {
                (results.len().saturating_mul(values.count_candidates()) <= MAX_LISTED_CODES).then(
                    || {
                        let pairs = results.into_iter().cartesian_product(values.iter_values());
                        pairs.map(|(a, b)| combine(a, b)).sorted_unstable().dedup().collect_vec()
                    },
                )
            },
        )
    };
    let codes = match (code.op(), code.operands()) {
        _ if code.tree_size() > MAX_SEARCHED_EXPR_SIZE => None,
        (Op::Sum, _) => combine_operands(i64::wrapping_add, 0),
        (Op::Product, _) => combine_operands(i64::wrapping_mul, 1),
        (Op::If, [_, a, b]) => {
            let (a, b) = (list_possible_codes(a), list_possible_codes(b));
            (a.count_candidates().max(b.count_candidates()) <= MAX_LISTED_CODES)
                .then(|| a.iter_values().merge(b.iter_values()).dedup().collect())
        }
        _ => None,
    };
    codes.map_or_else(
        || GuardedSet::from_possible_values(code),
        |codes| GuardedSet::List(codes.into()),
    )
}
