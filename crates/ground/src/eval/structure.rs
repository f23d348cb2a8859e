//! Evaluates sets, tables, arrays and sequences.

use itertools::Itertools;
use stabcheck_lang::tree::{self, BinaryOp, Binder, Builtin, ExprKind, Ty};
use stabcheck_model::Expr;
use stabcheck_source::{Diagnostic, Span};

use super::{Evaluator, STEPS_PER_CASE};
use crate::limits::MAX_SET_CANDIDATES;
use crate::value::{
    Cases, Encoded, GuardedSet, PartialValue, Shape, Sort, Table, build_listed_set,
    build_scalar_set, find_scalar_sort, unify_sets,
};
use crate::{Result, create_error};

impl Evaluator<'_> {
    /// Returns `value` where it is not `nil`, and records a runtime error where it is.
    pub(super) fn require_present(&mut self, value: PartialValue, span: Span) -> PartialValue {
        if !value.may_be_nil() {
            return value;
        }
        let (is_present, payload) = value.split_optional();
        self.record_runtime_error(is_present.not(), span, None, || "this is `nil`".to_owned());
        payload
    }

    /// Like [`require_present`](Self::require_present), but a pointer reads `nil` as 0.
    pub(super) fn require_operand(&mut self, value: PartialValue, span: Span) -> PartialValue {
        if value.as_scalar().is_some() { value } else { self.require_present(value, span) }
    }

    pub(super) fn evaluate_present(&mut self, expr: &tree::Expr) -> Result<PartialValue> {
        let value = self.evaluate_expr(expr)?;
        Ok(self.require_present(value, expr.span))
    }

    /// Returns the outermost constructor of `value`, and charges for decoding it.
    pub(super) fn unfold_value(&mut self, value: PartialValue, span: Span) -> Result<PartialValue> {
        if let PartialValue::Encoded(_) = value {
            self.charge_steps(value.count_parts(), span)?;
            return Ok(value.unfold());
        }
        Ok(value)
    }

    pub(super) fn evaluate_unfolded(&mut self, expr: &tree::Expr) -> Result<PartialValue> {
        let value = self.evaluate_present(expr)?;
        self.unfold_value(value, expr.span)
    }

    fn evaluate_sequence(&mut self, expr: &tree::Expr) -> Result<Table> {
        Ok(match self.evaluate_unfolded(expr)? {
            PartialValue::Table(table) => table,
            _ => Table::from_elements([]),
        })
    }

    /// Evaluates each of `exprs`, as an element that always exists.
    pub(super) fn evaluate_elements(
        &mut self,
        exprs: &[tree::Expr],
    ) -> Result<Cases<PartialValue>> {
        exprs.iter().map(|expr| Ok((Expr::from_bool(true), self.evaluate_expr(expr)?))).collect()
    }

    /// Returns the set of `members`, each of which belongs to it where its condition holds.
    pub(super) fn collect_set(
        &mut self,
        members: Cases<PartialValue>,
        span: Span,
    ) -> Result<(GuardedSet, Sort)> {
        // In a set of integers `nil` is 0, but a stored set of optional values keeps them apart.
        let is_nil_distinct = members.iter().any(|member| member.1.may_be_nil())
            && self.environment.spec.has_set_of_optional_values();
        if !is_nil_distinct
            && let Some(sort) = find_scalar_sort(members.iter().map(|member| &member.1))
        {
            // Charging first rejects a huge set of integers before it is enumerated.
            for value in members.iter().filter_map(|member| member.1.as_scalar()) {
                let count = GuardedSet::from_scalar_values(value, &sort).count_candidates();
                self.charge_steps(count.saturating_mul(STEPS_PER_CASE), span)?;
            }
            return Ok((build_scalar_set(members, &sort), sort));
        }
        let part_count =
            members.iter().map(|member| member.1.count_parts()).fold(0, usize::saturating_add);
        self.charge_steps(part_count, span)?;
        let (set, sort) = build_listed_set(members, MAX_SET_CANDIDATES)
            .ok_or_else(|| create_set_size_error(span))?;
        self.charge_steps(set.count_candidates() * STEPS_PER_CASE, span)?;
        Ok((set, sort))
    }

    /// Evaluates `value in collection`.
    pub(super) fn evaluate_membership(
        &mut self,
        value: &PartialValue,
        collection: &tree::Expr,
    ) -> Result<PartialValue> {
        let span = collection.span;
        Ok(PartialValue::from_bool(match &collection.kind {
            ExprKind::Set(members) => {
                let members = self.evaluate_elements(members)?;
                self.charge_steps(members.len().saturating_mul(value.count_parts() - 1), span)?;
                Expr::any(members.iter().map(|(_, member)| value.build_equality(member)))
            }
            ExprKind::Builtin(Builtin::Subsets, operands) => {
                let (is_present, set) = value.split_optional();
                let superset = self.evaluate_unfolded(&operands[0])?;
                self.charge_steps(set.count_parts(), span)?;
                is_present.and(&apply_set_op(BinaryOp::Subset, set, superset).into_scalar())
            }
            _ => match (value, self.evaluate_present(collection)?) {
                (PartialValue::Undefined, _) | (_, PartialValue::Undefined) => {
                    return Ok(PartialValue::Undefined);
                }
                (_, collection) => self.build_membership(value, &collection, span)?,
            },
        }))
    }

    /// Calls [`PartialValue::build_membership`], and charges for it.
    pub(super) fn build_membership(
        &mut self,
        value: &PartialValue,
        collection: &PartialValue,
        span: Span,
    ) -> Result<Expr> {
        let is_indexed = match collection {
            PartialValue::Encoded(Encoded { ty, .. }) => matches!(ty.shape, Shape::Set(..)),
            other => matches!(other, PartialValue::Set(..)),
        };
        let scanned_count = if is_indexed { 0 } else { collection.count_parts() };
        self.charge_steps(scanned_count.saturating_add(value.count_parts() - 1), span)?;
        let is_member = value.build_membership(collection);
        if matches!(collection, PartialValue::Encoded(_)) {
            self.charge_steps(is_member.operands().len() * STEPS_PER_CASE, span)?;
        }
        Ok(is_member)
    }

    pub(super) fn evaluate_subsets(
        &mut self,
        set: &tree::Expr,
        span: Span,
    ) -> Result<PartialValue> {
        let (set, sort) = self.evaluate_set(set)?;
        if set.count_candidates() > MAX_SET_CANDIDATES.ilog2() as usize {
            return Err(create_set_size_error(span).into());
        }
        let subsets = set.iter_candidates().powerset().map(|subset| {
            let (members, conditions): (Vec<_>, Vec<_>) = subset.into_iter().unzip();
            (
                Expr::all(conditions),
                PartialValue::Set(GuardedSet::List(members.into()), sort.clone()),
            )
        });
        let (subsets, sort) = self.collect_set(subsets.collect(), span)?;
        Ok(PartialValue::Set(subsets, sort))
    }

    pub(super) fn evaluate_table_comprehension(
        &mut self,
        binder: &Binder,
        value: &tree::Expr,
    ) -> Result<PartialValue> {
        let entries = self.map_members(binder, |this, _| this.evaluate_expr(value))?;
        let sort = entries.first().map(|(member, _)| member.sort.clone()).unwrap_or_default();
        let entries = entries.into_iter().map(|(member, value)| (member.value, value));
        Ok(PartialValue::Table(Table::from_entries(entries.collect(), sort)))
    }

    /// Evaluates `table[key]`.
    pub(super) fn evaluate_entry(
        &mut self,
        table: &tree::Expr,
        key: &tree::Expr,
    ) -> Result<PartialValue> {
        let (value, span) = (self.evaluate_present(table)?, key.span);
        if value == PartialValue::Undefined {
            return Ok(value);
        }
        let key = self.evaluate_expr(key)?;
        let key = match self.require_operand(key, span) {
            PartialValue::Undefined => PartialValue::from_constant(0, &Sort::Int),
            key => key,
        };
        if let (PartialValue::Encoded(array), Some(number)) =
            (&value, key.as_scalar().and_then(Expr::as_constant))
            && let Some(element) = array.get_array_element(number)
        {
            return Ok(element);
        }
        // The type checker gives the span of the list to the key that selects an initial value.
        let is_initial_list = table.span == span;
        let message = match (&table.ty, &value) {
            _ if is_initial_list => "the length of this list is not the number of indices",
            (Ty::Sequence(_), _) => "the sequence has no element at this index",
            (_, PartialValue::Encoded(_)) => "the array has no such index",
            _ => "the table has no such entry",
        };
        let PartialValue::Table(table) = self.unfold_value(value, span)? else {
            return Ok(PartialValue::Undefined);
        };
        let keys = PartialValue::Set(table.keys.clone(), table.key_sort.clone());
        let shown_key = key.as_scalar().filter(|_| !is_initial_list);
        self.record_runtime_error(key.build_membership(&keys).not(), span, shown_key, || {
            message.to_owned()
        });
        self.evaluate_cases(key.match_candidates(&table.keys, &table.key_sort), span, |_, key| {
            Ok(table.get_entry(key))
        })
    }

    /// Evaluates `sequence[first..last]`.
    pub(super) fn evaluate_slice(
        &mut self,
        sequence: &tree::Expr,
        first: &tree::Expr,
        last: &tree::Expr,
        span: Span,
    ) -> Result<PartialValue> {
        let (table, first) = (self.evaluate_sequence(sequence)?, self.evaluate_scalar(first)?);
        let last_value = self.evaluate_expr(last)?;
        let last = self.require_operand(last_value, last.span);
        let (capacity, is_too_low) = (table.entries.len(), first.less_than(&Expr::constant(1)));
        let start_count = GuardedSet::from_possible_values(&first).count_candidates().min(capacity);
        self.charge_steps(
            start_count.saturating_mul(PartialValue::Table(table.clone()).count_parts()),
            span,
        )?;
        let is_nonempty = last.build_less_than(&PartialValue::from_int(first.clone())).not();
        let is_missing =
            is_nonempty.and(&is_too_low.or(&table.build_length().build_less_than(&last)));
        let index = is_too_low.select(&first, &last.clone().into_scalar());
        self.record_runtime_error(is_missing, span, Some(&index), || {
            "the sequence has no element at this index".to_owned()
        });
        Ok(PartialValue::Table(table.slice(&first, &last)))
    }

    /// Evaluates `len`, `append` or `concat`.
    pub(super) fn evaluate_sequence_builtin(
        &mut self,
        builtin: Builtin,
        arguments: &[tree::Expr],
        span: Span,
    ) -> Result<PartialValue> {
        let sequence = self.evaluate_sequence(&arguments[0])?;
        let suffix = match builtin {
            Builtin::Append => Table::from_elements(self.evaluate_elements(&arguments[1..])?),
            Builtin::Concat => self.evaluate_sequence(&arguments[1])?,
            _ => return Ok(sequence.build_length()),
        };
        let suffix_part_count = PartialValue::Table(suffix.clone()).count_parts();
        self.charge_steps(
            (sequence.entries.len() + suffix.entries.len()).saturating_mul(suffix_part_count),
            span,
        )?;
        Ok(PartialValue::Table(sequence.concatenate(&suffix)))
    }
}

/// Applies `union`, `intersect`, `minus` or `subset`.
pub(super) fn apply_set_op(op: BinaryOp, a: PartialValue, b: PartialValue) -> PartialValue {
    let (a, b, sort) = unify_sets(a.into_set(), b.into_set());
    match op {
        BinaryOp::Union => PartialValue::Set(a.combine_with(&b, Expr::or), sort),
        BinaryOp::Intersect => PartialValue::Set(a.combine_with(&b, Expr::and), sort),
        BinaryOp::Minus => PartialValue::Set(a.combine_with(&b, |a, b| a.and(&b.not())), sort),
        _ => PartialValue::from_bool(a.build_inclusion(&b)),
    }
}

pub(super) fn create_set_size_error(span: Span) -> Diagnostic {
    create_error(format!("this set has more than {MAX_SET_CANDIDATES} possible members"), span)
        .with_help("use smaller types or sets; a `bag` or a `seq` has no such limit")
}
