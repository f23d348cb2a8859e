//! Sets whose members have any type, and membership in sets and sequences.

use itertools::Itertools;
use stabcheck_model::Expr;

use super::{Cases, Encoder, GuardedSet, PartialValue, Shape, Sort, restrict_cases};

/// Returns the sort that numbers `constants`.
fn build_listed_sort(constants: impl Iterator<Item = PartialValue>) -> Sort {
    let keyed = constants.filter_map(|constant| Some((constant.to_key()?, constant)));
    Sort::Listed(keyed.sorted_by(|a, b| a.0.cmp(&b.0)).dedup_by(|a, b| a.0 == b.0).collect())
}

/// Returns a sort that numbers the candidates of both sets.
fn merge_numberings(a: (&GuardedSet, &Sort), b: (&GuardedSet, &Sort)) -> Sort {
    build_listed_sort([a, b].into_iter().flat_map(|(set, sort)| {
        set.iter_values().map(move |member| PartialValue::from_constant(member, sort))
    }))
}

/// Returns the number in `target` of the value that `member` has in `source`, if there is one.
pub(super) fn renumber_member(member: i64, source: &Sort, target: &Sort) -> Option<i64> {
    if source.has_same_numbering(target) {
        return Some(member);
    }
    let (number, is_valid) = PartialValue::from_constant(member, source).to_number(target);
    number.as_constant().filter(|_| is_valid.is_true())
}

fn renumber_set(set: &GuardedSet, source: &Sort, target: &Sort) -> GuardedSet {
    let renumber =
        |(member, condition)| Some((renumber_member(member, source, target)?, condition));
    GuardedSet::from_unordered_candidates(set.iter_candidates().filter_map(renumber).collect())
}

/// Returns both sets in one sort, which is the last result.
pub fn unify_sets(a: (GuardedSet, Sort), b: (GuardedSet, Sort)) -> (GuardedSet, GuardedSet, Sort) {
    if a.1.has_same_numbering(&b.1) {
        return (a.0, b.0, a.1.or_if_int(&b.1));
    }
    let sort = merge_numberings((&a.0, &a.1), (&b.0, &b.1));
    (renumber_set(&a.0, &a.1, &sort), renumber_set(&b.0, &b.1, &sort), sort)
}

/// Returns the sort of `values` if they are all scalars of one sort, and so need no numbering.
pub fn find_scalar_sort<'a>(values: impl Iterator<Item = &'a PartialValue>) -> Option<Sort> {
    let mut common_sort: Option<Sort> = None;
    for value in values {
        match (value, &common_sort) {
            (PartialValue::Undefined, _) => {}
            (PartialValue::Scalar(_, sort), None) => common_sort = Some(sort.to_plain()),
            (PartialValue::Scalar(_, sort), Some(common))
                if sort.is_integer() == common.is_integer() => {}
            _ => return None,
        }
    }
    Some(common_sort.unwrap_or_default())
}

/// Returns the set of `members`, which are scalars of `sort`. Each belongs to it where its condition
/// holds.
pub fn build_scalar_set(members: Cases<PartialValue>, sort: &Sort) -> GuardedSet {
    let mut candidates = Vec::new();
    for (condition, member) in members {
        let PartialValue::Scalar(value, _) = member else { continue };
        let numbers = GuardedSet::from_scalar_values(&value, sort);
        candidates.extend(
            numbers
                .iter_values()
                .map(|number| (number, condition.and(&value.equals_constant(number)))),
        );
    }
    GuardedSet::from_unordered_candidates(candidates)
}

/// Like [`build_scalar_set`] for members of any type, with the sort that numbers their values.
/// Returns `None` if they may have more than `max_count` values.
pub fn build_listed_set(
    members: Cases<PartialValue>,
    max_count: usize,
) -> Option<(GuardedSet, Sort)> {
    let mut candidates = Vec::new();
    let mut constants = Vec::new();
    for (condition, member) in members {
        constants.extend(restrict_cases(&condition, member.list_cases(max_count)?));
        (constants.len() <= max_count).then_some(())?;
    }
    let sort = build_listed_sort(constants.iter().map(|constant| constant.1.clone()));
    for (condition, constant) in constants {
        let (number, is_valid) = constant.to_number(&sort);
        candidates.push((number.bounds().low, condition.and(&is_valid)));
    }
    Some((GuardedSet::from_unordered_candidates(candidates), sort))
}

impl PartialValue {
    /// Returns the integer that represents the value in `sort`, and the condition under which there
    /// is one. If `sort` is [`Sort::Listed`], the value must be constant.
    fn to_number(&self, sort: &Sort) -> (Expr, Expr) {
        match (self, sort) {
            (_, Sort::Listed(members)) => {
                let index = self
                    .to_key()
                    .and_then(|key| members.binary_search_by(|member| member.0.cmp(&key)).ok());
                (Expr::constant(index.unwrap_or(0) as i64), Expr::from_bool(index.is_some()))
            }
            (PartialValue::Scalar(value, own), _)
                if own.has_same_numbering(sort) && (sort.is_integer() || !own.may_be_nil()) =>
            {
                (value.clone(), Expr::from_bool(true))
            }
            _ if self.may_be_nil() => {
                let (is_present, payload) = self.split_optional();
                let (number, is_valid) = payload.to_number(sort);
                (number, is_present.and(&is_valid))
            }
            (_, Sort::Message(ty)) if let Some(message) = self.as_message() => {
                let mut encoder = Encoder::default();
                let code = encoder.encode_numeric_message(ty, &message, &Expr::from_bool(true));
                (code, encoder.build_validity())
            }
            _ => (Expr::constant(0), Expr::from_bool(false)),
        }
    }

    /// Returns the candidates of `set` that the value may equal, each with the condition under
    /// which it does.
    pub fn match_candidates(&self, set: &GuardedSet, sort: &Sort) -> Cases<i64> {
        let cases = if !matches!(sort, Sort::Listed(_)) {
            let (number, is_valid) = self.to_number(sort);
            let possible = GuardedSet::from_scalar_values(&number, sort);
            let build_case = |member| (is_valid.and(&number.equals_constant(member)), member);
            set.iter_common_values(&possible).map(build_case).collect()
        } else if let Some(constants) = self.list_cases(set.count_candidates()) {
            let build_case = |(condition, constant): (Expr, PartialValue)| {
                let (number, is_valid) = constant.to_number(sort);
                let member = number.bounds().low;
                let is_candidate = is_valid.is_true() && !set.contains_constant(member).is_false();
                is_candidate.then_some((condition, member))
            };
            constants.into_iter().filter_map(build_case).collect()
        } else {
            let build_case =
                |member| (self.build_equality(&Self::from_constant(member, sort)), member);
            set.iter_values().map(build_case).collect()
        };
        restrict_cases(&Expr::from_bool(true), cases)
    }

    /// Returns the condition under which the value is not in the constant `set`.
    pub fn build_outside_condition(&self, set: &GuardedSet, sort: &Sort) -> Expr {
        if !matches!(sort, Sort::Listed(_)) {
            let (number, is_valid) = self.to_number(sort);
            return is_valid.and(&set.contains(&number)).not();
        }
        let set_value = PartialValue::Set(set.clone(), sort.clone());
        // Listing the constants gives `false` if all are members, which a negated membership hides.
        match self.list_cases(set.count_candidates()) {
            Some(cases) => Expr::any(cases.iter().map(|(condition, constant)| {
                condition.and(&constant.build_membership(&set_value).not())
            })),
            None => self.build_membership(&set_value).not(),
        }
    }

    /// Returns the condition under which the value is in `collection`: a set, a sequence or the
    /// contents of a channel.
    pub fn build_membership(&self, collection: &PartialValue) -> Expr {
        if let PartialValue::Encoded(encoded) = collection
            && let Shape::Set(members, sort) = &encoded.ty.shape
        {
            // Only the matching scalars are read, so the time is independent of the set's size.
            let cases = self.match_candidates(members, sort).into_iter();
            return Expr::any(cases.map(|(is_equal, member)| {
                is_equal.and(&encoded.codes[members.get_index(member)])
            }));
        }
        match collection.unfold() {
            PartialValue::Set(set, sort @ (Sort::Listed(_) | Sort::Message(_))) => {
                let cases = self.match_candidates(&set, &sort).into_iter();
                Expr::any(
                    cases.map(|(is_equal, member)| is_equal.and(&set.contains_constant(member))),
                )
            }
            PartialValue::Set(set, sort) => {
                let (number, is_valid) = self.to_number(&sort);
                is_valid.and(&set.contains(&number))
            }
            PartialValue::Table(table) => Expr::any(
                table
                    .iter_elements()
                    .map(|(is_present, element)| is_present.and(&self.build_equality(&element))),
            ),
            _ => Expr::from_bool(false),
        }
    }

    /// Returns the members of a set, or the elements of a sequence or a channel, each with the
    /// condition under which it exists.
    pub fn list_elements(&self) -> Cases<PartialValue> {
        match self.unfold() {
            PartialValue::Set(set, sort) => set
                .iter_candidates()
                .map(|(member, is_member)| (is_member, Self::from_constant(member, &sort)))
                .collect(),
            PartialValue::Table(table) => table.iter_elements().collect(),
            _ => Vec::new(),
        }
    }
}
