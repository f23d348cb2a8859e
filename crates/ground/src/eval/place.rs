//! Resolves a place (an lvalue, such as `p.x[k]`) to the variables or the `def` that it may denote.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use stabcheck_lang::access::AccessKind;
use stabcheck_lang::tree::{self, Access, Atomicity, Place, VariableId};
use stabcheck_model::Expr;
use stabcheck_source::Span;
use stabcheck_topology::ProcessId;

use super::{Evaluator, STEPS_PER_CASE};
use crate::Result;
use crate::environment::IndexTuple;
use crate::value::{Cases, GuardedSet, PartialValue, Shape, Sort, Table};
use crate::variables::{group_by_key_prefix, partition_point};

impl<'w> Evaluator<'w> {
    /// Returns the process that `expr` denotes, by cases on the state.
    pub fn evaluate_processes(&mut self, expr: &tree::Expr) -> Result<Cases<ProcessId>> {
        let value = self.evaluate_scalar(expr)?;
        self.split_by_process(
            &value,
            &GuardedSet::from_range(1, self.environment.process_count()),
            expr.span,
        )
    }

    /// Returns one case for each process in `candidates` that `value` may equal. Records a runtime
    /// error where `value` is not a process id.
    fn split_by_process(
        &mut self,
        value: &Expr,
        candidates: &GuardedSet,
        span: Span,
    ) -> Result<Cases<ProcessId>> {
        let process_count = self.environment.process_count();
        if let Some(number) =
            value.as_constant().filter(|number| (1..=process_count).contains(number))
        {
            return Ok(vec![(Expr::from_bool(true), ProcessId(number as u32))]);
        }
        self.record_runtime_error(value.equals_constant(0), span, None, || {
            "this is `nil`, and not a process".to_owned()
        });
        let is_out_of_range = GuardedSet::from_range(0, process_count).contains(value).not();
        self.record_runtime_error(is_out_of_range, span, Some(value), || {
            "there is no such process".to_owned()
        });
        let possible = GuardedSet::from_possible_values(value);
        self.charge_steps(
            candidates.count_candidates().min(possible.count_candidates()) * STEPS_PER_CASE,
            span,
        )?;
        Ok(candidates
            .iter_common_values(&possible)
            .map(|u| (value.equals_constant(u), ProcessId(u as u32)))
            .collect())
    }

    /// Returns the owner of `place`, by cases on the state. A global has none.
    fn resolve_owners(&mut self, place: &Place) -> Result<Cases<Option<ProcessId>>> {
        let Some(expr) = &place.process else { return Ok(vec![(Expr::from_bool(true), None)]) };
        let value = self.evaluate_scalar(expr)?;
        let mut candidates = GuardedSet::from_range(1, self.environment.process_count());
        // An action may access only its own process and the neighbours. Restricting the candidates
        // here keeps a pointer over all `n` processes from costing `n` cases at each process.
        if let Some(actor) = self.access_checker.actor()
            && value.as_constant().is_none()
            && self.environment.spec.header.atomicity != Atomicity::None
            && !self
                .environment
                .spec
                .blocks
                .iter()
                .flat_map(|block| &block.defs)
                .any(|def| is_named_by(def, place))
        {
            let neighbourhood =
                self.environment.neighbours[actor.index()].iter().copied().merge([actor.0.into()]);
            let neighbourhood = GuardedSet::List(neighbourhood.collect());
            let is_non_neighbour =
                candidates.contains(&value).and(&neighbourhood.contains(&value).not());
            self.record_runtime_error(is_non_neighbour, place.span, Some(&value), || {
                format!("process {actor} uses a process that is not its neighbour")
            });
            self.access_checker.record_read_of_all_neighbours(
                self.environment,
                place.span,
                &mut self.effects,
            );
            candidates = neighbourhood;
        }
        let cases = self.split_by_process(&value, &candidates, expr.span)?;
        Ok(cases.into_iter().map(|(condition, process)| (condition, Some(process))).collect())
    }

    /// Returns the `def` that `place` names at `process`, if there is one.
    pub fn find_member_def(
        &mut self,
        place: &Place,
        process: ProcessId,
    ) -> Result<Option<&'w tree::Def>> {
        let environment = self.environment;
        for (index, block) in environment.spec.blocks.iter().enumerate() {
            let Some(def) = block.defs.iter().find(|def| is_named_by(def, place)) else { continue };
            let applies = match environment.roles.get(index) {
                Some(role) => role[process.index()],
                None => self.is_block_applicable(block, process)?,
            };
            if applies {
                return Ok(Some(def));
            }
        }
        Ok(None)
    }

    pub fn is_block_applicable(&mut self, block: &tree::Block, process: ProcessId) -> Result<bool> {
        let Some(condition) = &block.condition else { return Ok(true) };
        let call = self.create_call_key(condition, Some(process), [], []);
        Ok(self.with_call_scope(&call, |this| this.evaluate_constant(condition))? != 0)
    }

    pub(super) fn evaluate_read(&mut self, place: &Place) -> Result<PartialValue> {
        let owners = self.resolve_owners(place)?;
        let owners = owners
            .into_iter()
            .map(|(condition, owner)| (condition.clone(), (condition, owner)))
            .collect();
        self.evaluate_cases(owners, place.span, |this, (condition, owner)| {
            if let Some(process) = owner
                && let Some(def) = this.find_member_def(place, process)?
            {
                let arguments = this.evaluate_arguments(&place.args)?;
                return this.with_selection_condition(&condition, |this| {
                    let call = this.create_call_key(&def.body, owner, &def.params, arguments);
                    this.evaluate_call(call, &def.body, place.span)
                });
            }
            let slots = this.resolve_elements(place, owner, &condition, AccessKind::Read)?;
            let mut values = Vec::with_capacity(slots.len());
            for (condition, slots) in slots {
                values.push((condition, this.read_variables(slots, place.args.len(), place.span)?));
            }
            if values.len() > 1 {
                this.charge_steps(
                    values.iter().map(|(_, value)| value.count_parts() - 1).sum(),
                    place.span,
                )?;
            }
            Ok(PartialValue::merge_cases(values))
        })
    }

    /// Returns the value of the variable in `slots`, or the table of the variables over their indices
    /// from `depth` on.
    fn read_variables(
        &mut self,
        slots: Range<usize>,
        depth: usize,
        span: Span,
    ) -> Result<PartialValue> {
        let Some((groups, sort)) = self.environment.split_by_index(slots.clone(), depth) else {
            if slots.len() > 1 && self.frame.store.range(slots.clone()).next().is_some() {
                self.charge_steps(slots.len() / STEPS_PER_CASE, span)?;
            }
            return Ok(self.get_current_value(slots.start));
        };
        self.charge_steps(groups.len(), span)?;
        let entries = groups.into_iter().map(|(key, group)| {
            self.read_variables(group, depth + 1, span).map(|value| (key, value))
        });
        Ok(PartialValue::Table(Table::from_entries(entries.try_collect()?, sort)))
    }

    /// Returns the value of the one scalar `slot` after the assignments on the current path.
    fn get_scalar_value(&self, slot: usize) -> &Expr {
        self.frame
            .store
            .get(&slot)
            .map_or(&self.environment.slots[slot].value, |written| &written.value)
    }

    /// Returns the current codes of the variable that starts at `slot`.
    pub(super) fn get_current_codes(&self, slot: usize) -> Arc<[Expr]> {
        let declared = &self.environment.slots[slot];
        let slots = slot..slot + declared.declared_type.width;
        match &declared.codes {
            Some(codes) if self.frame.store.range(slots.clone()).next().is_none() => codes.clone(),
            Some(_) => slots.map(|slot| self.get_scalar_value(slot).clone()).collect(),
            None => [declared.ty.encode_value(self.get_scalar_value(slot))].into(),
        }
    }

    /// Returns the current value of the variable that starts at `slot`.
    pub fn get_current_value(&self, slot: usize) -> PartialValue {
        let ty = &self.environment.slots[slot].declared_type;
        match &ty.shape {
            Shape::Scalar(scalar) => scalar.wrap_value(self.get_scalar_value(slot).clone()),
            _ => ty.decode_shared_codes(self.get_current_codes(slot)),
        }
    }

    /// Returns the slots that `place` denotes, by cases on the state, and records the access.
    pub(super) fn resolve_slots(
        &mut self,
        place: &Place,
        access_kind: AccessKind,
    ) -> Result<Cases<Range<usize>>> {
        let mut slots = Vec::new();
        for (condition, owner) in self.resolve_owners(place)? {
            let owner_slots = self.with_path_condition(&condition, |this| {
                this.resolve_elements(place, owner, &condition, access_kind)
            })?;
            slots.extend(
                owner_slots
                    .into_iter()
                    .map(|(index_condition, slot)| (condition.and(&index_condition), slot)),
            );
        }
        Ok(slots)
    }

    /// Like [`Self::resolve_slots`], for the one `owner` that is selected where `condition` holds.
    fn resolve_elements(
        &mut self,
        place: &Place,
        owner: Option<ProcessId>,
        condition: &Expr,
        access_kind: AccessKind,
    ) -> Result<Cases<Range<usize>>> {
        let environment = self.environment;
        let name = environment.get_variable_name(place.id);
        let describe_missing = |description: String| match owner {
            Some(process) => format!("process {process} has no {description}"),
            None => format!("there is no {description}"),
        };
        let Some(array) = environment.arrays.get(&(owner, place.id)) else {
            self.record_runtime_error(Expr::from_bool(true), place.span, None, || {
                describe_missing(format!("variable `{name}`"))
            });
            return Ok(Vec::new());
        };
        let get_key = |slot: usize| &environment.slots[slot].key;
        let slots = self.resolve_indices(
            array.clone(),
            get_key,
            name,
            &place.args,
            place.span,
            describe_missing,
        )?;
        for (index_condition, Range { start: slot, .. }) in
            slots.iter().filter(|case| !case.1.is_empty())
        {
            // The access rule for a channel also depends on its first index.
            let has_variable_index =
                environment.slots[*slot].access == Access::Channel && !index_condition.is_true();
            let selection_condition = if has_variable_index { index_condition } else { condition };
            self.with_path_condition(index_condition, |this| {
                this.with_selection_condition(selection_condition, |this| {
                    this.record_access(*slot, access_kind, place.span);
                    Ok(())
                })
            })?;
        }
        Ok(slots)
    }

    fn record_access(&mut self, slot: usize, access_kind: AccessKind, span: Span) {
        self.access_checker.record_access(
            self.environment,
            slot,
            access_kind,
            span,
            &mut self.effects,
        );
    }

    /// Returns the positions in `array` whose keys start with `indices`, by cases on the state.
    /// `get_key` gives the index tuple of each position, and must be ascending.
    pub fn resolve_indices<'k>(
        &mut self,
        mut array: Range<usize>,
        get_key: impl Fn(usize) -> &'k IndexTuple,
        name: &str,
        indices: &[tree::Expr],
        span: Span,
        describe_missing: impl Fn(String) -> String,
    ) -> Result<Cases<Range<usize>>> {
        if indices.is_empty() {
            return Ok(vec![(Expr::from_bool(true), array)]);
        }
        let values: Vec<_> = indices.iter().map(|index| self.evaluate_expr(index)).try_collect()?;
        // The leading indices that are integers in the numbering of the keys allow a binary search.
        let key_sorts =
            array.clone().take(1).flat_map(|position| &get_key(position).0).map(|index| &index.1);
        let is_numbered = |(value, key_sort): (&PartialValue, &Sort)| match value {
            PartialValue::Scalar(number, sort) if sort.has_same_numbering(key_sort) => {
                (key_sort.is_integer() || !sort.may_be_nil()).then(|| number.clone())
            }
            PartialValue::Undefined => Some(Expr::constant(0)),
            _ => None,
        };
        let numbers = values
            .iter()
            .zip(key_sorts.chain(std::iter::repeat(&Sort::Int)))
            .map_while(is_numbered)
            .collect_vec();
        let constant_prefix = numbers.iter().map_while(Expr::as_constant).collect_vec();
        let compare_prefix = |position| {
            get_key(position)
                .iter_values()
                .take(constant_prefix.len())
                .cmp(constant_prefix.iter().copied())
        };
        array.start = partition_point(array.clone(), |position| compare_prefix(position).is_lt());
        array.end = partition_point(array.clone(), |position| compare_prefix(position).is_le());
        let describe_constant =
            || describe_missing(format!("`{name}[{}]`", values.iter().format(", ")));
        if constant_prefix.len() == values.len() {
            self.record_runtime_error(
                Expr::from_bool(array.is_empty()),
                span,
                None,
                describe_constant,
            );
            return Ok(Vec::from_iter((!array.is_empty()).then(|| (Expr::from_bool(true), array))));
        }
        let groups = group_by_key_prefix(array, values.len(), &get_key).collect_vec();
        self.charge_steps(groups.len() * STEPS_PER_CASE, span)?;
        let build_match_condition = |position| {
            let keys = get_key(position).iter_constants();
            Expr::all(values.iter().zip(keys).map(|(value, key)| value.build_equality(&key)))
        };
        let cases = groups.into_iter().map(|group| (build_match_condition(group.start), group));
        let cases = cases.filter(|case| !case.0.is_false()).collect_vec();
        let widths = numbers.iter().map(|index| {
            GuardedSet::from_range(index.bounds().low, index.bounds().high).count_candidates()
        });
        if numbers.len() < values.len() || cases.len() < widths.fold(1, usize::saturating_mul) {
            let missing = Expr::any(cases.iter().map(|case| case.0.clone())).not();
            let index = values.iter().exactly_one().ok().and_then(PartialValue::as_scalar);
            self.record_runtime_error(missing, span, index, || {
                match values.iter().all(PartialValue::is_constant) {
                    true => describe_constant(),
                    false => describe_missing(format!("`{name}` with this index")),
                }
            });
        }
        Ok(cases)
    }

    /// Returns the condition under which every variable except the inputs has its first value. If
    /// `uses_initial_values`, a variable or an input that declares an initial value has that one.
    pub(super) fn evaluate_first_values(
        &mut self,
        uses_initial_values: bool,
        span: Span,
    ) -> Result<Expr> {
        let slots = &self.environment.slots;
        self.charge_steps(slots.len(), span)?;
        let mut conjuncts = Vec::new();
        for (index, slot) in slots.iter().enumerate() {
            let first_code = (slot.access != Access::Input).then_some(0);
            if let Some(code) = slot.initial_code.filter(|_| uses_initial_values).or(first_code) {
                self.record_access(index, AccessKind::Read, span);
                conjuncts.push(
                    self.get_scalar_value(index)
                        .equals(&slot.ty.decode_value(Expr::constant(code.into()))),
                );
            }
        }
        Ok(Expr::all(conjuncts))
    }
}

fn is_named_by(def: &tree::Def, place: &Place) -> bool {
    place.id == VariableId::Member(def.id)
}
