//! Compares random expressions with reference tables of their values in every state.

use std::sync::Arc;

use fastrand::Rng;
use itertools::{Itertools, izip};
use stabcheck_model::{Expr, ExprProgram, Op, State, VarId};

use crate::enumerate_states;

const DOMAIN_SIZES: [u32; 5] = [2, 3, 1, 7, 9];

#[derive(Clone)]
struct Sample {
    expr: Expr,
    values: Vec<i64>,
}

fn floor_divide(a: i64, b: i64) -> i64 {
    match b.signum() {
        0 => 0,
        sign => (a * sign).div_euclid(b * sign),
    }
}

/// Operands are drawn from all earlier expressions, so that repeated subexpressions trigger the
/// simplifier.
struct ExprPool {
    rng: Rng,
    numbers: Vec<Sample>,
    booleans: Vec<Sample>,
}

impl ExprPool {
    fn new(seed: u64, states: &[State]) -> Self {
        let variable = |(index, &size)| {
            let id = VarId::new(index);
            Sample {
                expr: Expr::variable(id, size),
                values: states.iter().map(|state| state[id].into()).collect(),
            }
        };
        let constant =
            |value| Sample { expr: Expr::constant(value), values: vec![value; states.len()] };
        let numbers = DOMAIN_SIZES
            .iter()
            .enumerate()
            .map(variable)
            .chain([-2, -1, 0, 1, 3].map(constant))
            .collect_vec();
        let booleans = vec![numbers[0].clone(), constant(0), constant(1)];
        Self { rng: Rng::with_seed(seed), numbers, booleans }
    }

    fn generate_sample(&mut self) -> Sample {
        let [a, b] = [(); 2].map(|()| self.rng.choice(&self.numbers).unwrap().clone());
        let [p, q, r] = [(); 3].map(|()| self.rng.choice(&self.booleans).unwrap().clone());
        let binary = |op, a: &Sample, b: &Sample, f: fn(i64, i64) -> i64| Sample {
            expr: a.expr.apply_binary(op, &b.expr),
            values: izip!(&a.values, &b.values).map(|(&a, &b)| f(a, b)).collect(),
        };
        let select = |a: &Sample, b: &Sample| Sample {
            expr: p.expr.select(&a.expr, &b.expr),
            values: izip!(&p.values, &a.values, &b.values)
                .map(|(&p, &a, &b)| if p == 1 { a } else { b })
                .collect(),
        };
        let variant = self.rng.u32(..15);
        let sample = match variant {
            0 => binary(Op::And, &p, &q, |p, q| p & q),
            1 => binary(Op::Or, &p, &q, |p, q| p | q),
            2 => Sample { expr: p.expr.not(), values: p.values.iter().map(|p| 1 - p).collect() },
            3 => select(&q, &r),
            4 | 5 => binary(Op::Equal, &a, &b, |a, b| (a == b).into()),
            6 => binary(Op::Less, &a, &b, |a, b| (a < b).into()),
            7 => binary(Op::Sum, &a, &b, |a, b| a + b),
            8 => binary(Op::Product, &a, &b, |a, b| a * b),
            9 => binary(Op::Div, &a, &b, floor_divide),
            10 => binary(Op::Mod, &a, &b, |a, b| a - b * floor_divide(a, b)),
            11 => binary(Op::Min, &a, &b, i64::min),
            12 => binary(Op::Max, &a, &b, i64::max),
            13 => select(&a, &b),
            _ => {
                let (length, is_consecutive) = (self.rng.i64(1..10), self.rng.bool());
                let table: Arc<[i64]> = (0..length)
                    .map(|k| if is_consecutive { k + 2 } else { self.rng.i64(-2..4) })
                    .collect();
                let values =
                    a.values.iter().map(|&k| table[k.clamp(0, length - 1) as usize]).collect();
                Sample { expr: Expr::lookup(a.expr, table), values }
            }
        };
        if variant <= 6 {
            self.booleans.push(sample.clone());
        }
        if sample.expr.bounds().low > -1000 && sample.expr.bounds().high < 1000 {
            self.numbers.push(sample.clone());
        }
        sample
    }
}

#[test]
fn transformations_preserve_expression_values() {
    let states = enumerate_states(&DOMAIN_SIZES);
    let variables = DOMAIN_SIZES
        .iter()
        .enumerate()
        .map(|(index, &size)| (VarId::new(index), size))
        .collect_vec();
    for seed in 0..100 {
        let mut pool = ExprPool::new(seed, &states);
        for _ in 0..40 {
            let Sample { expr, values } = pool.generate_sample();
            assert_eq!(
                states.iter().map(|state| expr.evaluate(state)).collect_vec(),
                values,
                "{seed}: {expr:?}"
            );
            assert!(
                values.iter().all(|value| (expr.bounds().low..=expr.bounds().high).contains(value)),
                "{expr:?}"
            );
            assert_eq!(
                ExprProgram::new([&expr]).build_value_table(&variables)[0],
                values,
                "{seed}: {expr:?}"
            );
            assert_eq!(
                ExprProgram::may_hold(&expr),
                values.iter().any(|&value| value != 0),
                "{seed}: {expr:?}"
            );
            let row = pool.rng.usize(..states.len());
            let fixed =
                expr.substitute_variables(|id| Some(Expr::constant(states[row][id].into())));
            assert_eq!(fixed.as_constant(), Some(values[row]), "{seed}: {expr:?}");
        }
    }
}

#[test]
fn overflow_is_never_folded_away() {
    let huge = Expr::constant(i64::MAX);
    let sum = Expr::sum([huge.clone(), Expr::constant(1)]);
    for expr in [
        sum.equals_constant(0),
        huge.apply_binary(Op::Product, &huge),
        Expr::constant(i64::MIN).apply_binary(Op::Div, &Expr::constant(-1)),
    ] {
        assert!(expr.may_overflow(), "{expr:?}");
    }
}

#[test]
fn visits_shared_subexpression_once() {
    let build = || {
        let step =
            |x: Expr, _| x.apply_binary(Op::Product, &x).apply_binary(Op::Mod, &Expr::constant(7));
        (0..100).fold(Expr::variable(VarId(0), 9), step)
    };
    assert_eq!(build(), build());
    assert_eq!(build().compute_support(), [VarId(0)]);
    assert_eq!(build().evaluate(&State::from_iter([3])), 4);
}
