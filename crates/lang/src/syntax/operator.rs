//! The symbol, precedence and associativity of each operator, for the parser and the printer.

use crate::tree::BinaryOp;

/// How tightly an expression binds, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    /// A quantifier or an `if`, which extends as far to the right as possible.
    Quantifier,
    Leadsto,
    Iff,
    Implies,
    Or,
    And,
    Until,
    /// `not` and the unary temporal operators.
    Not,
    Comparison,
    Union,
    Intersect,
    Range,
    Sum,
    Product,
    Negation,
    Atom,
}

/// The syntax of one binary operator.
#[derive(Clone, Copy)]
pub struct BinarySyntax {
    pub op: BinaryOp,
    pub symbol: &'static str,
    pub precedence: Precedence,
    /// The lowest precedence of a right operand without parentheses. It equals `precedence` if the
    /// operator is right-associative.
    pub right_precedence: Precedence,
}

const BINARY_OPERATORS: &[BinarySyntax] = {
    use {BinaryOp as Op, Precedence::*};
    const fn make_row(
        op: BinaryOp,
        symbol: &'static str,
        precedence: Precedence,
        right_precedence: Precedence,
    ) -> BinarySyntax {
        BinarySyntax { op, symbol, precedence, right_precedence }
    }
    &[
        make_row(Op::Leadsto, "leadsto", Leadsto, Leadsto),
        make_row(Op::Iff, "<=>", Iff, Implies),
        make_row(Op::Implies, "=>", Implies, Implies),
        make_row(Op::Until, "until", Until, Until),
        make_row(Op::Unless, "unless", Until, Until),
        make_row(Op::Since, "since", Until, Until),
        make_row(Op::Eq, "==", Comparison, Union),
        make_row(Op::Ne, "!=", Comparison, Union),
        make_row(Op::Lt, "<", Comparison, Union),
        make_row(Op::Le, "<=", Comparison, Union),
        make_row(Op::Gt, ">", Comparison, Union),
        make_row(Op::Ge, ">=", Comparison, Union),
        make_row(Op::In, "in", Comparison, Union),
        make_row(Op::Subset, "subset", Comparison, Union),
        make_row(Op::Union, "union", Union, Intersect),
        make_row(Op::Minus, "minus", Union, Intersect),
        make_row(Op::Intersect, "intersect", Intersect, Range),
        make_row(Op::Range, "..", Range, Sum),
        make_row(Op::Add, "+", Sum, Product),
        make_row(Op::Sub, "-", Sum, Product),
        make_row(Op::Mul, "*", Product, Negation),
        make_row(Op::Div, "div", Product, Negation),
        make_row(Op::Mod, "mod", Product, Negation),
    ]
};

impl BinarySyntax {
    pub fn from_symbol(symbol: &str) -> Option<Self> {
        BINARY_OPERATORS.iter().find(|syntax| syntax.symbol == symbol).copied()
    }

    pub fn from_op(op: BinaryOp) -> Self {
        *BINARY_OPERATORS.iter().find(|syntax| syntax.op == op).expect("each operator has a row")
    }
}
