//! Queue operations as arithmetic on one code. [`stabcheck_model::Channel`] defines the encoding.

use std::sync::Arc;

use stabcheck_model::{Expr, Op};

/// The contents of a queue, with the parameters of its encoding.
#[derive(Clone)]
pub struct NumericQueue {
    pub code: Expr,
    element_count: i64,
    /// For each length up to the capacity, the weight of the next element in the code.
    weights: Arc<[i64]>,
    /// For each length up to the capacity, the minimum code of that length.
    min_codes: Arc<[i64]>,
}

impl NumericQueue {
    pub fn new(code: Expr, capacity: u32, element_count: u32) -> Self {
        let element_count = i64::from(element_count);
        let weights: Arc<[i64]> = (0..=capacity).map(|length| element_count.pow(length)).collect();
        let min_codes = weights
            .iter()
            .scan(0, |sum, weight| Some(std::mem::replace(sum, *sum + weight)))
            .collect();
        Self { code, element_count, weights, min_codes }
    }

    pub fn with_code(&self, code: Expr) -> Self {
        Self { code, ..self.clone() }
    }

    fn get_weight(&self, length: &Expr) -> Expr {
        Expr::lookup(length.clone(), self.weights.clone())
    }

    fn get_min_code(&self, length: &Expr) -> Expr {
        Expr::lookup(length.clone(), self.min_codes.clone())
    }

    /// Clamps `code` to the domain. Valid codes are unchanged, and the interval bounds of the
    /// expression do not grow with each statement.
    fn clamp_code(&self, code: &Expr) -> Expr {
        let max_code = self.weights.iter().sum::<i64>() - 1;
        code.apply_binary(Op::Max, &Expr::constant(0))
            .apply_binary(Op::Min, &Expr::constant(max_code))
    }

    /// Returns the queue of `older`, which has `length` elements, followed by `newer`.
    fn concatenate_contents(&self, older: Expr, length: &Expr, newer: &Expr) -> Self {
        self.with_code(self.clamp_code(&Expr::sum([
            older,
            newer.apply_binary(Op::Product, &self.get_weight(length)),
        ])))
    }

    pub fn decode_length(&self) -> Expr {
        if self.element_count == 1 {
            return self.code.clone();
        }
        Expr::sum(
            self.min_codes[1..]
                .iter()
                .map(|&first| self.code.less_than(&Expr::constant(first)).not()),
        )
    }

    /// `length` must not exceed the capacity.
    pub fn is_shorter_than(&self, length: &Expr) -> Expr {
        self.code.less_than(&self.get_min_code(length))
    }

    /// Returns the queue without its `count` oldest elements.
    pub fn drop_oldest(&self, count: &Expr) -> Self {
        let quotient = self
            .code
            .minus(&self.get_min_code(count))
            .apply_binary(Op::Div, &self.get_weight(count));
        self.with_code(self.clamp_code(&quotient))
    }

    /// Returns the code of the `count` oldest elements.
    fn take_oldest(&self, count: &Expr) -> Expr {
        let first = self.get_min_code(count);
        Expr::sum([self.code.minus(&first).apply_binary(Op::Mod, &self.get_weight(count)), first])
    }

    pub fn get_element_code(&self, position: &Expr) -> Expr {
        subtract_one(&self.drop_oldest(&subtract_one(position)).code)
            .apply_binary(Op::Mod, &Expr::constant(self.element_count))
    }

    pub fn append_element(&self, element_code: &Expr) -> Self {
        let singleton_code = self.clamp_code(&Expr::sum([element_code.clone(), Expr::constant(1)]));
        self.concatenate_contents(self.code.clone(), &self.decode_length(), &singleton_code)
    }

    pub fn remove_range(&self, first: &Expr, last: &Expr) -> Self {
        let older_count = subtract_one(first);
        self.concatenate_contents(
            self.take_oldest(&older_count),
            &older_count,
            &self.drop_oldest(last).code,
        )
    }
}

fn subtract_one(value: &Expr) -> Expr {
    Expr::sum([value.clone(), Expr::constant(-1)])
}
