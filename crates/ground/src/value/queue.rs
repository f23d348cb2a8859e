//! The operations on the contents of a `fifo`, a sequence or a bag, in either encoding.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_model::Expr;

use super::numeric_queue::NumericQueue;
use super::{Cases, Encoded, PartialValue, Shape, Type, build_slot, is_occupied, select_codes};

/// The contents of a queue. Positions start at 1. A result is unspecified where an operation's
/// position is missing or its queue is full.
#[derive(Clone)]
pub struct Queue {
    /// The type of the variable, which may be packed.
    ty: Arc<Type>,
    element: Arc<Type>,
    capacity: i64,
    contents: Contents,
}

#[derive(Clone)]
enum Contents {
    Numeric(NumericQueue),
    /// The codes of each slot.
    Slots(Vec<Vec<Expr>>),
}

impl Queue {
    pub fn new(encoded: &Encoded) -> Self {
        let Encoded { ty, codes } = encoded.unpack();
        let (capacity, element, contents) = match &ty.shape {
            Shape::NumericQueue(capacity, element) => {
                let numeric = NumericQueue::new(
                    codes[0].clone(),
                    *capacity,
                    element.get_only_domain().size(),
                );
                (capacity, element, Contents::Numeric(numeric))
            }
            Shape::Sequence(capacity, element) | Shape::Bag(capacity, element) => (
                capacity,
                element,
                Contents::Slots(codes.chunks(element.width).map(<[Expr]>::to_vec).collect()),
            ),
            _ => unreachable!("the type checker allows queue operations only on queues"),
        };
        Self {
            ty: encoded.ty.clone(),
            element: element.clone(),
            capacity: (*capacity).into(),
            contents,
        }
    }

    pub fn capacity(&self) -> i64 {
        self.capacity
    }

    pub fn element_type(&self) -> &Arc<Type> {
        &self.element
    }

    pub fn is_bag(&self) -> bool {
        matches!(self.ty.to_unpacked_shape(), Shape::Bag(..))
    }

    /// Returns the codes of the variable.
    pub fn to_codes(&self) -> Vec<Expr> {
        match (&self.contents, &self.ty.shape) {
            (Contents::Numeric(numeric), _) => vec![numeric.code.clone()],
            (Contents::Slots(slots), Shape::Packed(packing)) => {
                vec![packing.pack_codes(&slots.concat())]
            }
            (Contents::Slots(slots), _) => slots.concat(),
        }
    }

    fn with_contents(&self, contents: Contents) -> Self {
        Self {
            ty: self.ty.clone(),
            element: self.element.clone(),
            capacity: self.capacity,
            contents,
        }
    }

    fn map_slots(&self, build_slot: impl FnMut(i64) -> Vec<Expr>) -> Self {
        self.with_contents(Contents::Slots((1..=self.capacity).map(build_slot).collect()))
    }

    /// Returns the slot at `position`, which is empty outside the capacity.
    fn get_slot(&self, position: i64) -> Vec<Expr> {
        match &self.contents {
            Contents::Slots(slots) if (1..=self.capacity).contains(&position) => {
                slots[position as usize - 1].clone()
            }
            _ => vec![Expr::constant(0); self.element.width],
        }
    }

    /// Returns the condition under which there are at least `count` elements.
    fn has_at_least(&self, count: i64) -> Expr {
        match &self.contents {
            _ if !(1..=self.capacity).contains(&count) => Expr::from_bool(count < 1),
            Contents::Numeric(numeric) => numeric.is_shorter_than(&Expr::constant(count)).not(),
            Contents::Slots(slots) => is_occupied(&slots[count as usize - 1]),
        }
    }

    pub fn is_full(&self) -> Expr {
        self.has_at_least(self.capacity)
    }

    pub fn build_length(&self) -> PartialValue {
        match &self.contents {
            Contents::Numeric(numeric) => PartialValue::from_int(numeric.decode_length()),
            Contents::Slots(slots) => {
                PartialValue::from_length(slots.iter().map(|slot| is_occupied(slot)).collect())
            }
        }
    }

    /// Returns the condition under which some position in `first..=last` holds no element.
    pub fn build_missing_condition(&self, first: &Expr, last: &Expr) -> Expr {
        let is_too_short = match &self.contents {
            Contents::Numeric(numeric) => numeric.is_shorter_than(last),
            Contents::Slots(_) => {
                self.build_length().build_less_than(&PartialValue::from_int(last.clone()))
            }
        };
        Expr::any([
            first.less_than(&Expr::constant(1)),
            Expr::constant(self.capacity).less_than(last),
            is_too_short,
        ])
    }

    /// Returns the values from 1 to the capacity that `value` may have.
    fn split_by_position(&self, value: &Expr) -> Cases<i64> {
        let positions = value.bounds().low.max(1)..=value.bounds().high.min(self.capacity);
        positions.map(|position| (value.equals_constant(position), position)).collect()
    }

    /// Returns the slot of the case that applies, at its position plus `offset`.
    fn select_slot(&self, positions: &Cases<i64>, offset: i64) -> Vec<Expr> {
        let cases = positions
            .iter()
            .map(|(condition, position)| (condition.clone(), self.get_slot(position + offset)));
        let merged = cases.tree_reduce(|a, b| (a.0.or(&b.0), select_codes(&a.0, &a.1, &b.1)));
        merged.map_or_else(|| self.get_slot(0), |(_, slot)| slot)
    }

    pub fn get_element(&self, position: &Expr) -> PartialValue {
        match &self.contents {
            Contents::Numeric(numeric) => {
                self.element.decode_codes(&[numeric.get_element_code(position)])
            }
            Contents::Slots(_) => {
                self.element.decode_slot(&self.select_slot(&self.split_by_position(position), 0)).1
            }
        }
    }

    /// Returns the element at each position, with the condition under which it exists.
    pub fn list_elements(&self) -> Cases<PartialValue> {
        let positions = 1..=self.capacity;
        positions
            .map(|position| {
                (self.has_at_least(position), self.get_element(&Expr::constant(position)))
            })
            .collect()
    }

    /// Returns `self` where `condition` holds, and `other` elsewhere.
    pub fn select_over(&self, condition: &Expr, other: &Queue) -> Queue {
        match (&self.contents, &other.contents) {
            (Contents::Numeric(a), Contents::Numeric(b)) => self
                .with_contents(Contents::Numeric(a.with_code(condition.select(&a.code, &b.code)))),
            _ => self.map_slots(|position| {
                select_codes(condition, &self.get_slot(position), &other.get_slot(position))
            }),
        }
    }

    /// Adds the element with the codes `element`: last in a sequence, and in order in a bag.
    pub fn insert_element(&self, element: &[Expr]) -> Queue {
        if let Contents::Numeric(numeric) = &self.contents {
            return self.with_contents(Contents::Numeric(numeric.append_element(&element[0])));
        }
        let inserted = build_slot(&Expr::from_bool(true), element);
        let stays_in_place = |position| {
            let is_greater = match self.is_bag() && position > 0 {
                true => Expr::compare_lexicographically(&inserted, &self.get_slot(position)),
                false => Expr::from_bool(false),
            };
            self.has_at_least(position).and(&is_greater.not())
        };
        self.map_slots(|position| {
            let shifted = self.get_slot(if self.is_bag() { position - 1 } else { 0 });
            let replacement = select_codes(&stays_in_place(position - 1), &inserted, &shifted);
            select_codes(&stays_in_place(position), &self.get_slot(position), &replacement)
        })
    }

    /// Removes the elements at the positions `first..=last`.
    pub fn remove_range(&self, first: &Expr, last: &Expr) -> Queue {
        if let Contents::Numeric(numeric) = &self.contents {
            return self.with_contents(Contents::Numeric(numeric.remove_range(first, last)));
        }
        let extra_count = if first == last { Expr::constant(0) } else { last.minus(first) };
        let counts = self.split_by_position(&Expr::sum([extra_count, Expr::constant(1)]));
        self.map_slots(|position| {
            let is_before = Expr::constant(position).less_than(first);
            select_codes(&is_before, &self.get_slot(position), &self.select_slot(&counts, position))
        })
    }

    /// Removes the element at `position` where the queue is full.
    pub fn remove_if_full(&self, position: i64) -> Queue {
        let shortened = match &self.contents {
            Contents::Numeric(numeric) => {
                self.with_contents(Contents::Numeric(numeric.drop_oldest(&Expr::constant(1))))
            }
            Contents::Slots(_) => {
                self.remove_range(&Expr::constant(position), &Expr::constant(position))
            }
        };
        shortened.select_over(&self.is_full(), self)
    }

    /// Returns the condition under which a bag is full, and its element at `position` differs from
    /// the one before it.
    pub fn has_distinct_element(&self, position: i64) -> Expr {
        let (previous, slot) = (self.get_slot(position - 1), self.get_slot(position));
        self.is_full().and(&Expr::compare_lexicographically(&previous, &slot))
    }

    /// Removes the first element that has the codes `element`.
    pub fn remove_element(&self, element: &[Expr]) -> Queue {
        let removed = build_slot(&Expr::from_bool(true), element);
        if self.is_bag() {
            return self.map_slots(|position| {
                let is_before = Expr::compare_lexicographically(&self.get_slot(position), &removed);
                select_codes(&is_before, &self.get_slot(position), &self.get_slot(position + 1))
            });
        }
        let value = self.element.decode_codes(element);
        let mut is_found = Expr::from_bool(false);
        let is_before = self.list_elements().into_iter().map(|(is_present, candidate)| {
            is_found = is_found.or(&is_present.and(&candidate.build_equality(&value)));
            is_found.not()
        });
        let position = Expr::sum(is_before.chain([Expr::constant(1)]));
        self.remove_range(&position, &position)
    }
}
