//! Tables, arrays and sequences.

use std::sync::Arc;

use itertools::{EitherOrBoth, Itertools};
use stabcheck_model::Expr;

use super::{Cases, GuardedSet, PartialValue, Sort};

/// A finite map. A sequence is one whose keys are the positions from 1 to its length.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    pub keys: GuardedSet,
    /// That of Booleans, integers or an enumeration.
    pub key_sort: Sort,
    /// An entry for at least each candidate key, in ascending order.
    pub entries: Arc<[(i64, PartialValue)]>,
    /// Whether this is a sequence or a literal. A literal may list the elements of an array.
    pub is_positional: bool,
}

impl Table {
    /// Builds a table from `entries`, whose keys must be in ascending order.
    pub fn from_entries(entries: Vec<(i64, PartialValue)>, key_sort: Sort) -> Self {
        let keys = GuardedSet::List(entries.iter().map(|entry| entry.0).collect());
        Self { keys, key_sort, entries: entries.into(), is_positional: false }
    }

    /// Builds a sequence from each position's element and the condition under which it exists.
    /// Each condition must imply those before it.
    pub fn from_elements(elements: impl IntoIterator<Item = (Expr, PartialValue)>) -> Self {
        let elements = elements.into_iter().take_while(|(is_present, _)| !is_present.is_false());
        let (keys, entries): (Vec<_>, Vec<_>) = (1..)
            .zip(elements)
            .map(|(position, (is_present, value))| ((position, is_present), (position, value)))
            .unzip();
        let keys = GuardedSet::from_candidates(keys);
        Self { keys, key_sort: Sort::Int, entries: entries.into(), is_positional: true }
    }

    /// Iterates over the entries of the candidate keys, each with the condition under which it exists.
    pub fn iter_elements(&self) -> impl Iterator<Item = (Expr, PartialValue)> {
        self.keys.iter_candidates().map(|(key, is_present)| (is_present, self.get_entry(key)))
    }

    /// Returns the entry of `key`. It is unspecified where `key` is not a key.
    pub fn get_entry(&self, key: i64) -> PartialValue {
        let index = self.entries.binary_search_by_key(&key, |entry| entry.0);
        index.map_or(PartialValue::Undefined, |index| self.entries[index].1.clone())
    }

    /// Returns the condition under which `key` exists, and its entry.
    pub fn get_element(&self, key: i64) -> (Expr, PartialValue) {
        (self.keys.contains_constant(key), self.get_entry(key))
    }

    /// Returns the length of a sequence.
    pub fn build_length(&self) -> PartialValue {
        PartialValue::from_length(
            self.keys.iter_candidates().map(|(_, is_present)| is_present).collect(),
        )
    }

    /// Returns the sequence `self` followed by the sequence `suffix`.
    pub fn concatenate(&self, suffix: &Table) -> Table {
        let (own_count, suffix_count) =
            (self.keys.count_candidates() as i64, suffix.keys.count_candidates() as i64);
        let has_at_least = |count: i64| {
            if count < 1 { Expr::from_bool(true) } else { self.keys.contains_constant(count) }
        };
        Table::from_elements((1..=own_count + suffix_count).map(|position| {
            let (is_own, own_value) = self.get_element(position);
            // `offset` is a position in `suffix`. It applies where `self` has the remaining length.
            let (mut conditions, mut cases) = (vec![is_own.clone()], Cases::new());
            for offset in (position - own_count).max(1)..=suffix_count.min(position) {
                let (is_present, value) = suffix.get_element(offset);
                let is_long_enough = has_at_least(position - offset);
                cases.push((is_long_enough.and(&has_at_least(position - offset + 1).not()), value));
                conditions.push(is_long_enough.and(&is_present));
            }
            cases.retain(|(condition, _)| !condition.is_false());
            // If an earlier own element implies that this position exists, `is_own` is redundant.
            if suffix.keys.contains_constant(1).is_true() {
                conditions.remove(0);
            }
            let appended = PartialValue::merge_cases(cases);
            let value = match is_own.as_constant() {
                Some(0) => appended,
                Some(_) => own_value,
                None => PartialValue::select_by_condition(&is_own, own_value, appended),
            };
            (Expr::any(conditions), value)
        }))
    }

    /// Returns the elements of a sequence from the position `first` to the position `last`. It is
    /// unspecified where one of them is missing.
    pub fn slice(&self, first: &Expr, last: &PartialValue) -> Table {
        let capacity = self.keys.count_candidates() as i64;
        let starts = first.bounds().low.max(1)..=first.bounds().high.min(capacity);
        Table::from_elements((0..=capacity.saturating_sub(*starts.start())).map(|offset| {
            let position =
                PartialValue::from_int(Expr::sum([first.clone(), Expr::constant(offset)]));
            let starts = starts.clone().take_while(|start| start + offset <= capacity);
            let cases =
                starts.map(|start| (first.equals_constant(start), self.get_entry(start + offset)));
            (last.build_less_than(&position).not(), PartialValue::merge_cases(cases.collect()))
        }))
    }

    /// Returns `self` and `other` with the same numbering of keys. If only one is positional, its
    /// elements take the keys of the other in order.
    pub fn align_keys(&self, other: &Table) -> (Table, Table) {
        match (self.is_positional, other.is_positional) {
            (true, false) => (self.assign_keys(&other.keys, &other.key_sort), other.clone()),
            (false, true) => (self.clone(), other.assign_keys(&self.keys, &self.key_sort)),
            _ => (self.clone(), other.clone()),
        }
    }

    /// Replaces each position by the candidate of `keys` at that position. Surplus positions get
    /// greater keys.
    fn assign_keys(&self, keys: &GuardedSet, key_sort: &Sort) -> Table {
        let last_key = keys.iter_values().last().unwrap_or(0);
        let new_keys = keys.iter_values().chain((1..).map(|offset| last_key.wrapping_add(offset)));
        let (candidates, entries): (Vec<_>, Vec<_>) = new_keys
            .zip(self.iter_elements())
            .map(|(key, (is_present, value))| ((key, is_present), (key, value)))
            .unzip();
        let key_sort =
            if entries.len() > keys.count_candidates() { Sort::Int } else { key_sort.clone() };
        Table {
            keys: GuardedSet::from_candidates(candidates),
            key_sort,
            entries: entries.into(),
            is_positional: false,
        }
    }

    /// Returns the entry of each of the constant `keys`, and the condition under which the table has
    /// exactly those keys.
    pub fn match_keys(&self, keys: &GuardedSet, key_sort: &Sort) -> (Vec<PartialValue>, Expr) {
        let own = if self.is_positional { &self.assign_keys(keys, key_sort) } else { self };
        (keys.iter_values().map(|key| own.get_entry(key)).collect(), own.keys.build_equality(keys))
    }

    /// `if condition then a else b`.
    pub fn select_by_condition(condition: &Expr, a: &Table, b: &Table) -> Table {
        // A literal keeps its keys beside a constant table over integers.
        let keeps_keys = |table: &Table| {
            table.is_positional
                || table.key_sort == Sort::Int
                    && table.entries.iter().all(|entry| entry.1.is_constant())
        };
        let (a, b) =
            if keeps_keys(a) && keeps_keys(b) { (a.clone(), b.clone()) } else { a.align_keys(b) };
        let pairs = a
            .entries
            .iter()
            .cloned()
            .merge_join_by(b.entries.iter().cloned(), |a, b| a.0.cmp(&b.0));
        let entries = pairs.map(|pair: EitherOrBoth<_>| {
            pair.reduce(|a, b| (a.0, PartialValue::select_by_condition(condition, a.1, b.1)))
        });
        Table {
            keys: a.keys.combine_with(&b.keys, |a, b| condition.select(a, b)),
            key_sort: a.key_sort.or_if_int(&b.key_sort),
            entries: entries.collect(),
            is_positional: a.is_positional && b.is_positional,
        }
    }
}
