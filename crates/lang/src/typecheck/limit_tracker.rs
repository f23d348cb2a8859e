//! Enforces the limits on the depth and the number of expressions with all declarations inlined.
//! They bound the recursion and the memory of every later pass.

use std::ops::{Add, Sub};

use stabcheck_source::Span;

use super::reporter::Reporter;
use crate::limits::{MAX_DECLARATION_DEPTH, MAX_EXPRESSIONS, MAX_INLINED_DEPTH};

/// The numbers of operators and of declarations on a path down an inlined expression.
#[derive(Clone, Copy, Debug, Default)]
pub struct Depth {
    operators: usize,
    declarations: usize,
}

impl Depth {
    pub const OPERATOR: Self = Self { operators: 1, declarations: 0 };
    pub const DECLARATION: Self = Self { operators: 0, declarations: 1 };

    /// The component-wise maximum.
    pub fn max(self, other: Self) -> Self {
        self.combine_with(other, usize::max)
    }

    fn combine_with(self, other: Self, operation: impl Fn(usize, usize) -> usize) -> Self {
        Self {
            operators: operation(self.operators, other.operators),
            declarations: operation(self.declarations, other.declarations),
        }
    }
}

impl Add for Depth {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine_with(other, usize::add)
    }
}

impl Sub for Depth {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine_with(other, usize::sub)
    }
}

#[derive(Clone, Default)]
pub struct LimitTracker {
    /// The depth of the current expression, from the outermost declaration that is being checked.
    depth: Depth,
    expression_count: usize,
}

impl LimitTracker {
    pub fn depth(&self) -> Depth {
        self.depth
    }

    pub fn increase_depth(&mut self, amount: Depth) {
        self.depth = self.depth + amount;
    }

    pub fn decrease_depth(&mut self, amount: Depth) {
        self.depth = self.depth - amount;
    }

    /// The current depth plus `extra_depth`. If that exceeds a limit, reports an error at `span`
    /// and returns `None`.
    pub fn check_depth(
        &self,
        extra_depth: Depth,
        span: Span,
        reporter: &mut Reporter,
    ) -> Option<Depth> {
        let depth = self.depth + extra_depth;
        let label = if depth.operators > MAX_INLINED_DEPTH {
            format!("more than {MAX_INLINED_DEPTH} levels, with each `def` written out")
        } else if depth.declarations > MAX_DECLARATION_DEPTH {
            format!("more than {MAX_DECLARATION_DEPTH} declarations, each using the next")
        } else {
            return Some(depth);
        };
        reporter.report_error("this is nested too deeply", span, label);
        None
    }

    pub fn expression_count(&self) -> usize {
        self.expression_count
    }

    /// Counts `added_count` expressions at `span`. Returns `None` if the total exceeds the limit,
    /// which is reported only the first time.
    pub fn count_expressions(
        &mut self,
        added_count: usize,
        span: Span,
        reporter: &mut Reporter,
    ) -> Option<()> {
        let was_within_limit = self.expression_count <= MAX_EXPRESSIONS;
        self.expression_count = self.expression_count.saturating_add(added_count);
        let is_within_limit = self.expression_count <= MAX_EXPRESSIONS;
        if was_within_limit && !is_within_limit {
            let message = format!("a program has at most {MAX_EXPRESSIONS} expressions");
            reporter.report_error(
                message,
                span,
                "each use of a `type` or a `proc` counts as a copy of it",
            );
        }
        is_within_limit.then_some(())
    }
}
