//! Encodes expressions and states as BDDs, and decodes states.
//!
//! If a domain's size is not a power of two, each unused bit pattern is an alias of a valid code,
//! and a set contains all encodings of a state or none. So `true` is the set of all states, and a
//! BDD has no node for an unconstrained variable.

use itertools::Itertools;
use stabcheck_engine::{BigUint, Budget, EngineResult};
use stabcheck_model::{Expr, Model, Op, State, VarId};

use crate::bit_vector::{BitVector, BitVectorArithmetic};
use crate::diagram::{Bdd, BddManager, reduce_pairwise};
use crate::layout::LevelLayout;
use crate::memo::MemoTable;

/// One of the two states of a transition. The discriminant is the offset of its level in each bit.
#[derive(Clone, Copy)]
enum Frame {
    Current = 0,
    Next = 1,
}

/// The BDD encoding of one model.
pub struct BddEncoding {
    pub manager: BddManager,
    pub layout: LevelLayout,
    variables: Vec<VarId>,
    value_cache: MemoTable<(Expr, Option<i64>), BitVector>,
}

impl BddEncoding {
    pub fn new(model: &Model, budget: Budget) -> EngineResult<Self> {
        let layout = LevelLayout::new(model, &budget)?;
        let manager = BddManager::new(2 * layout.bit_count(), budget)?;
        let variables = model.variable_ids().collect();
        Ok(Self { manager, layout, variables, value_cache: MemoTable::default() })
    }

    fn arithmetic(&self) -> BitVectorArithmetic<'_> {
        BitVectorArithmetic(&self.manager)
    }

    /// Returns the BDD of `predicate`.
    pub fn encode_predicate(&self, predicate: &Expr) -> EngineResult<Bdd> {
        Ok(self.encode_value(predicate)?.get_bit(0).clone())
    }

    fn encode_value(&self, expr: &Expr) -> EngineResult<BitVector> {
        self.value_cache.get_or_compute((expr.clone(), None), || {
            let is_comparison = matches!(expr.op(), Op::Equal | Op::Less);
            let operands = expr.operands().iter().enumerate().map(|(index, operand)| {
                let other_constant =
                    is_comparison.then(|| expr.operands()[1 - index].as_constant());
                match other_constant.flatten().and_then(|constant| constant.checked_add(1)) {
                    Some(cap) => self.encode_saturating_sum(operand, cap),
                    None => self.encode_value(operand),
                }
            });
            self.encode_operator(expr.op(), operands.try_collect()?)
        })
    }

    /// Returns the value of `expr` where that is below `cap`, and at least `cap` elsewhere. With
    /// this saturating sum, the BDD for "exactly one of n" counts to two rather than to n.
    fn encode_saturating_sum(&self, expr: &Expr, cap: i64) -> EngineResult<BitVector> {
        let is_monotonic_sum =
            *expr.op() == Op::Sum && expr.operands().iter().all(|term| term.bounds().low >= 0);
        if !is_monotonic_sum || expr.bounds().high / 2 <= cap {
            return self.encode_value(expr);
        }
        self.value_cache.get_or_compute((expr.clone(), Some(cap)), || {
            let (arithmetic, limit) =
                (self.arithmetic(), self.arithmetic().make_constant(cap.max(0)));
            let terms = expr
                .operands()
                .iter()
                .map(|term| self.encode_saturating_sum(term, cap))
                .try_collect()?;
            let sum = reduce_pairwise(terms, |left, right| {
                arithmetic.min(&arithmetic.add(left, right)?, &limit)
            })?;
            Ok(sum.expect("a sum has operands"))
        })
    }

    fn encode_operator(&self, op: &Op, operands: Vec<BitVector>) -> EngineResult<BitVector> {
        let arithmetic = self.arithmetic();
        let get_conditions = || operands.iter().map(|operand| operand.get_bit(0).clone()).collect();
        let get_operand = |index: usize| &operands[index];
        Ok(match op {
            Op::Constant(value) => arithmetic.make_constant(*value),
            Op::Variable { id, .. } => self.encode_variable(*id, Frame::Current)?,
            Op::Not => arithmetic.make_unsigned([get_operand(0).get_bit(0).not()]),
            Op::And => arithmetic.make_unsigned([self.manager.and_all(get_conditions())?]),
            Op::Or => arithmetic.make_unsigned([self.manager.or_all(get_conditions())?]),
            Op::Sum => reduce_pairwise(operands, |left, right| arithmetic.add(left, right))?
                .expect("a sum has operands"),
            Op::Product => arithmetic.multiply(get_operand(0), get_operand(1))?,
            Op::Div | Op::Mod => arithmetic.divide(get_operand(0), get_operand(1))?
                [usize::from(*op == Op::Mod)]
            .clone(),
            Op::Min => arithmetic.min(get_operand(0), get_operand(1))?,
            Op::Max => arithmetic.if_then_else(
                &arithmetic.compare_less(get_operand(0), get_operand(1))?,
                get_operand(1),
                get_operand(0),
            )?,
            Op::Equal => arithmetic
                .make_unsigned([arithmetic.compare_equal(get_operand(0), get_operand(1))?]),
            Op::Less => {
                arithmetic.make_unsigned([arithmetic.compare_less(get_operand(0), get_operand(1))?])
            }
            Op::If => arithmetic.if_then_else(
                get_operand(0).get_bit(0),
                get_operand(1),
                get_operand(2),
            )?,
            Op::Lookup(table) => arithmetic.look_up_table(get_operand(0), table)?,
        })
    }

    /// Returns the BDD variables of `variable` in `frame`.
    fn get_raw_bits(&self, variable: VarId, frame: Frame) -> EngineResult<Vec<Bdd>> {
        let levels = self.layout.get_levels(variable).iter();
        levels.map(|level| self.manager.make_cube(&[(level + frame as u32, true)])).collect()
    }

    /// Returns the code of `variable`: its bit pattern, with the bits cleared that would exceed the
    /// maximum code.
    fn encode_variable(&self, variable: VarId, frame: Frame) -> EngineResult<BitVector> {
        let mut bits = self.get_raw_bits(variable, frame)?;
        let (max_code, mut equals_max_prefix) =
            (self.layout.get_domain_size(variable) - 1, self.manager.make_constant(true));
        for (bit_index, bit) in bits.iter_mut().enumerate().rev() {
            if max_code >> bit_index & 1 == 1 {
                equals_max_prefix = self.manager.and(&equals_max_prefix, bit)?;
            } else {
                *bit = self.manager.and_not(bit, &equals_max_prefix)?;
            }
        }
        Ok(self.arithmetic().make_unsigned(bits))
    }

    /// Returns the constraint that the next code of `variable` equals `value`.
    pub fn encode_assignment(&self, variable: VarId, value: &Expr) -> EngineResult<Bdd> {
        self.arithmetic().compare_equal(
            &self.encode_variable(variable, Frame::Next)?,
            &self.encode_value(value)?,
        )
    }

    /// Returns the frame condition: `variable` is unchanged.
    pub fn encode_unchanged(&self, variable: VarId) -> EngineResult<Bdd> {
        let arithmetic = self.arithmetic();
        let (current_bits, next_bits) = (
            self.get_raw_bits(variable, Frame::Current)?,
            self.get_raw_bits(variable, Frame::Next)?,
        );
        arithmetic.compare_equal(
            &arithmetic.make_unsigned(current_bits),
            &arithmetic.make_unsigned(next_bits),
        )
    }

    /// Returns the set of all encodings of `state`.
    pub fn encode_state(&self, state: &State) -> EngineResult<Bdd> {
        let mut literals = Vec::new();
        for &variable in &self.variables {
            let (code, max_code) =
                (u64::from(state[variable]), self.layout.get_domain_size(variable) - 1);
            for (bit_index, &level) in self.layout.get_levels(variable).iter().enumerate() {
                let is_ignored = max_code >> bit_index & 1 == 0
                    && code >> bit_index == u64::from(max_code >> bit_index);
                if !is_ignored {
                    literals.push((level, code >> bit_index & 1 == 1));
                }
            }
        }
        literals.sort_unstable();
        self.manager.make_cube(&literals)
    }

    /// Counts the assignments to the state variables and `choices` that satisfy `bdd`.
    pub fn count_assignments(&self, bdd: &Bdd, choices: &[VarId]) -> EngineResult<BigUint> {
        let (arithmetic, mut bit_count, mut range_constraints) = (self.arithmetic(), 0, Vec::new());
        for &variable in self.variables.iter().chain(choices) {
            let size = self.layout.get_domain_size(variable);
            bit_count += self.layout.get_levels(variable).len();
            if !size.is_power_of_two() {
                let raw_value =
                    arithmetic.make_unsigned(self.get_raw_bits(variable, Frame::Current)?);
                range_constraints.push(
                    arithmetic.compare_less(&raw_value, &arithmetic.make_constant(size.into()))?,
                );
            }
        }
        let in_range = self.manager.and(bdd, &self.manager.and_all(range_constraints)?)?;
        let constants = [BigUint::ZERO, BigUint::from(1_u8) << bit_count];
        self.manager.fold_nodes(&in_range, constants, |_, low, high| (low + high) >> 1)
    }

    /// Returns the minimum state of `set`: its minimum-weight path, with bits weighted in
    /// declaration order.
    pub fn find_min_state(&self, set: &Bdd) -> EngineResult<Option<State>> {
        let mut weights = vec![0; 2 * self.layout.bit_count() as usize];
        let levels_by_weight =
            self.variables.iter().rev().flat_map(|&id| self.layout.get_levels(id));
        levels_by_weight.zip(0..).for_each(|(&level, weight)| weights[level as usize] = weight);
        let min_path =
            self.manager.fold_nodes(set, [None, Some(BigUint::ZERO)], |level, low, high| {
                let mut high = high.clone();
                high.iter_mut().for_each(|path| path.set_bit(weights[level as usize], true));
                low.iter().cloned().chain(high).min()
            })?;
        Ok(min_path.map(|path| {
            let get_bit = |level: &u32| u32::from(path.bit(weights[*level as usize]));
            let decode_variable = |id| {
                self.layout.get_levels(id).iter().rfold(0, |code, level| 2 * code + get_bit(level))
            };
            self.variables.iter().copied().map(decode_variable).collect()
        }))
    }
}
