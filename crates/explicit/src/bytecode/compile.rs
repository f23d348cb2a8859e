//! Translates terms to instructions, with common subexpressions eliminated.

use std::ops::Not;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use stabcheck_model::{Expr, Op, VarId};

use super::Term;
use crate::PackedLayout;

/// The index of an instruction whose result is an integer.
pub type IntegerId = u32;

/// An instruction whose result is a truth value, or its negation.
#[derive(Clone, Copy)]
pub struct Literal(u32);

impl Literal {
    #[inline(always)]
    pub fn instruction_index(self) -> usize {
        (self.0 >> 1) as usize
    }

    /// Returns the mask to exclusive-or with the instruction's result.
    #[inline(always)]
    pub fn get_negation_mask(self) -> u64 {
        u64::from(self.0 & 1).wrapping_neg()
    }
}

impl Not for Literal {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// The code of a variable, which has `constant` 0, or a constant, which has `width` 0.
#[derive(Clone, Copy)]
pub struct Code {
    /// The index in [`Program::words`].
    pub word_index: u32,
    pub constant: u32,
    pub shift: u8,
    pub width: u8,
}

#[derive(Clone, Copy)]
pub enum Comparison {
    Equal,
    Less,
}

#[derive(Clone, Copy)]
pub enum Arithmetic {
    Add,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
}

pub enum Instruction {
    Conjunction(Box<[Literal]>),
    /// A condition, and the truth values where it holds and where it does not.
    SelectTruth([Literal; 3]),
    CompareCodes(Comparison, [Code; 2]),
    CompareIntegers(Comparison, [IntegerId; 2]),
    Constant(i64),
    LoadCode(Code),
    FromTruth(Literal),
    AddConstant(IntegerId, i64),
    Arithmetic(Arithmetic, [IntegerId; 2]),
    SelectInteger(Literal, [IntegerId; 2]),
    Lookup(IntegerId, Arc<[i64]>),
}

/// The value of a term.
pub enum TermValue {
    Truth(Literal),
    /// An integer and, if it replaces a variable, the instruction that loads that variable.
    Integer(IntegerId, Option<(IntegerId, Code)>),
}

pub struct CompiledTerm {
    pub value: TermValue,
    pub weight: u64,
    pub output_index: usize,
}

pub struct Program {
    pub instructions: Vec<Instruction>,
    pub terms: Vec<CompiledTerm>,
    /// The words of a state that are read, each with the number of code comparisons that read it.
    pub words: Vec<(usize, usize)>,
    /// Whether the value of every subexpression fits in `i32`.
    pub fits_in_i32: bool,
}

impl Program {
    pub fn new(layout: &PackedLayout, terms: &[Term]) -> Self {
        let (instructions, words, literals, integers, variables) = Default::default();
        let mut compiler = Compiler {
            layout,
            instructions,
            words,
            literals,
            integers,
            variables,
            fits_in_i32: true,
        };
        let terms = terms.iter().map(|term| compiler.compile_term(term)).collect();
        let Compiler { instructions, words, fits_in_i32, .. } = compiler;
        Self { instructions, terms, words: words.into_iter().collect(), fits_in_i32 }
    }
}

struct Compiler<'a> {
    layout: &'a PackedLayout,
    instructions: Vec<Instruction>,
    words: IndexMap<usize, usize, FxBuildHasher>,
    literals: FxHashMap<&'a Expr, Literal>,
    integers: FxHashMap<&'a Expr, IntegerId>,
    variables: FxHashMap<VarId, IntegerId>,
    fits_in_i32: bool,
}

pub fn is_truth_value(expr: &Expr) -> bool {
    expr.bounds().low >= 0 && expr.bounds().high <= 1
}

impl<'a> Compiler<'a> {
    fn compile_term(&mut self, term: &'a Term) -> CompiledTerm {
        let replaced = term.replaced_variable;
        let value = if is_truth_value(&term.expr)
            && replaced.is_none_or(|variable| self.layout.get_field(variable).width == 1)
        {
            let new = self.compile_truth(&term.expr);
            TermValue::Truth(replaced.map_or(new, |variable| {
                let old = self.emit_nonzero_test(variable);
                self.emit_truth(Instruction::SelectTruth([old, !new, new]))
            }))
        } else {
            let old = replaced.map(|variable| (self.emit_load(variable), self.get_code(variable)));
            TermValue::Integer(self.compile_integer(&term.expr), old)
        };
        CompiledTerm { value, weight: term.weight, output_index: term.output_index }
    }

    fn emit_integer(&mut self, instruction: Instruction) -> IntegerId {
        self.instructions.push(instruction);
        self.instructions.len() as u32 - 1
    }

    fn emit_truth(&mut self, instruction: Instruction) -> Literal {
        Literal(self.emit_integer(instruction) << 1)
    }

    fn get_code(&mut self, variable: VarId) -> Code {
        let field = self.layout.get_field(variable);
        let entry = self.words.entry(field.word_index);
        let word_index = entry.index() as u32;
        entry.or_default();
        Code { word_index, constant: 0, shift: field.shift as u8, width: field.width as u8 }
    }

    fn emit_load(&mut self, variable: VarId) -> IntegerId {
        if let Some(&id) = self.variables.get(&variable) {
            return id;
        }
        let code = self.get_code(variable);
        let id = self.emit_integer(Instruction::LoadCode(code));
        self.variables.insert(variable, id);
        id
    }

    fn emit_code_comparison(&mut self, comparison: Comparison, codes: [Code; 2]) -> Literal {
        self.words[codes[0].word_index as usize] += 1;
        if codes[1].word_index != codes[0].word_index {
            self.words[codes[1].word_index as usize] += 1;
        }
        self.emit_truth(Instruction::CompareCodes(comparison, codes))
    }

    fn emit_nonzero_test(&mut self, variable: VarId) -> Literal {
        let code = self.get_code(variable);
        !self.emit_code_comparison(Comparison::Equal, [code, Code { width: 0, ..code }])
    }

    /// Returns the operands as codes, if one is a variable and the other a variable or a constant.
    fn match_codes(&mut self, operands: [&Expr; 2]) -> Option<[Code; 2]> {
        let with_constant = |code: Code, value: i64| {
            Some(Code { constant: i32::try_from(value).ok()?.try_into().ok()?, width: 0, ..code })
        };
        match operands.map(Expr::op) {
            [&Op::Variable { id: a, .. }, &Op::Variable { id: b, .. }] => {
                Some([self.get_code(a), self.get_code(b)])
            }
            [&Op::Variable { id, .. }, &Op::Constant(value)] => {
                let code = self.get_code(id);
                Some([code, with_constant(code, value)?])
            }
            [&Op::Constant(value), &Op::Variable { id, .. }] => {
                let code = self.get_code(id);
                Some([with_constant(code, value)?, code])
            }
            _ => None,
        }
    }

    fn compile_comparison(&mut self, comparison: Comparison, operands: [&'a Expr; 2]) -> Literal {
        if let Some(codes) = self.match_codes(operands) {
            return self.emit_code_comparison(comparison, codes);
        }
        let operands = operands.map(|operand| self.compile_integer(operand));
        self.emit_truth(Instruction::CompareIntegers(comparison, operands))
    }

    /// Returns the literal of `expr != 0`.
    fn compile_truth(&mut self, expr: &'a Expr) -> Literal {
        if let Some(&literal) = self.literals.get(expr) {
            return literal;
        }
        let literal = match (expr.op(), expr.operands()) {
            (&Op::Constant(value), _) => {
                let always = self.emit_truth(Instruction::Conjunction(Box::default()));
                if value == 0 { !always } else { always }
            }
            (&Op::Variable { id, .. }, _) => self.emit_nonzero_test(id),
            (Op::Not, [operand]) => !self.compile_truth(operand),
            (Op::And, operands) => {
                let conjuncts = operands.iter().map(|expr| self.compile_truth(expr)).collect();
                self.emit_truth(Instruction::Conjunction(conjuncts))
            }
            (Op::Or, operands) => {
                let conjuncts = operands.iter().map(|expr| !self.compile_truth(expr)).collect();
                !self.emit_truth(Instruction::Conjunction(conjuncts))
            }
            (Op::If, [condition, a, b]) => {
                let operands = [condition, a, b].map(|operand| self.compile_truth(operand));
                self.emit_truth(Instruction::SelectTruth(operands))
            }
            (Op::Equal, [a, b]) if is_truth_value(a) && is_truth_value(b) => {
                let [a, b] = [a, b].map(|operand| self.compile_truth(operand));
                self.emit_truth(Instruction::SelectTruth([a, b, !b]))
            }
            (Op::Equal, [a, b]) => self.compile_comparison(Comparison::Equal, [a, b]),
            (Op::Less, [a, b]) if a.is_false() && is_truth_value(b) => self.compile_truth(b),
            (Op::Less, [a, b]) => self.compile_comparison(Comparison::Less, [a, b]),
            _ => {
                let operands =
                    [self.compile_integer(expr), self.emit_integer(Instruction::Constant(0))];
                !self.emit_truth(Instruction::CompareIntegers(Comparison::Equal, operands))
            }
        };
        self.literals.insert(expr, literal);
        literal
    }

    fn compile_arithmetic(&mut self, arithmetic: Arithmetic, operands: &'a [Expr]) -> IntegerId {
        // A balanced tree keeps the interpreter's recursion shallow on a long sum.
        match operands {
            [operand] => self.compile_integer(operand),
            _ => {
                let halves = <[_; 2]>::from(operands.split_at(operands.len() / 2));
                let halves = halves.map(|half| self.compile_arithmetic(arithmetic, half));
                self.emit_integer(Instruction::Arithmetic(arithmetic, halves))
            }
        }
    }

    fn compile_integer(&mut self, expr: &'a Expr) -> IntegerId {
        if let Some(&id) = self.integers.get(expr) {
            return id;
        }
        self.fits_in_i32 &=
            i32::try_from(expr.bounds().low).and(i32::try_from(expr.bounds().high)).is_ok();
        let id = match (expr.op(), expr.operands()) {
            (&Op::Constant(value), _) => self.emit_integer(Instruction::Constant(value)),
            (&Op::Variable { id, .. }, _) => self.emit_load(id),
            (Op::Not | Op::And | Op::Or | Op::Equal | Op::Less, _) => {
                let literal = self.compile_truth(expr);
                self.emit_integer(Instruction::FromTruth(literal))
            }
            (Op::Sum, [addends @ .., last]) if let Some(offset) = last.as_constant() => {
                let sum = self.compile_arithmetic(Arithmetic::Add, addends);
                // The interpreter may read `sum` without the offset, so it must not wrap.
                let bounds = [expr.bounds().low, expr.bounds().high];
                self.fits_in_i32 &=
                    bounds.iter().all(|bound| i32::try_from(bound.saturating_sub(offset)).is_ok());
                self.emit_integer(Instruction::AddConstant(sum, offset))
            }
            (Op::Sum, operands) => self.compile_arithmetic(Arithmetic::Add, operands),
            (Op::Product, operands) => self.compile_arithmetic(Arithmetic::Multiply, operands),
            (Op::Div, operands) => self.compile_arithmetic(Arithmetic::Divide, operands),
            (Op::Mod, operands) => self.compile_arithmetic(Arithmetic::Remainder, operands),
            (Op::Min, operands) => self.compile_arithmetic(Arithmetic::Min, operands),
            (Op::Max, operands) => self.compile_arithmetic(Arithmetic::Max, operands),
            (Op::If, operands) => {
                let condition = self.compile_truth(&operands[0]);
                let branches = [1, 2].map(|index| self.compile_integer(&operands[index]));
                self.emit_integer(Instruction::SelectInteger(condition, branches))
            }
            (Op::Lookup(table), operands) => {
                let index = self.compile_integer(&operands[0]);
                self.emit_integer(Instruction::Lookup(index, table.clone()))
            }
        };
        self.integers.insert(expr, id);
        id
    }
}
