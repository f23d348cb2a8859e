//! Compiles sets, binders and quantifiers.

use itertools::Itertools;
use stabcheck_lang::tree::{self, BinaryOp, Binder, Builtin, ExprKind, Keyword, Quantifier};
use stabcheck_source::Span;

use super::{ColumnValue, Context, DirectCompiler, Local, Scope, Value, ValueInfo, join_paths};
use crate::direct::code::{Code, ErrorSite, SetCode, SetSource};
use crate::direct::model::{Hop, Role};

/// A compiled set.
pub(super) struct SetValue {
    pub code: SetCode,
    pub member: ValueInfo,
    /// An upper bound on the number of members, and an estimate of its mean.
    pub max_size: f64,
    mean_size: f64,
}

impl SetValue {
    fn new(source: SetSource, slot: usize, member: ValueInfo, size: f64) -> Self {
        Self {
            code: SetCode { source, slot, filters: Vec::new() },
            member,
            max_size: size,
            mean_size: size,
        }
    }

    fn to_member(&self) -> Value {
        Value { code: Code::Slot(self.code.slot), info: self.member.clone() }
    }
}

impl<'s> DirectCompiler<'s> {
    /// Compiles the set `expr`, whose members are enumerated in `slot`.
    pub(super) fn compile_set<'e>(
        &mut self,
        expr: &'e tree::Expr,
        scope: &Scope<'e>,
        slot: usize,
    ) -> Option<SetValue>
    where
        's: 'e,
    {
        self.count_node()?;
        match &expr.kind {
            ExprKind::Builtin(Builtin::Procs, _) => Some(self.create_process_set(slot)),
            ExprKind::Builtin(Builtin::Nbrs, arguments) => {
                let process = self.compile_process(&arguments[0], scope)?;
                Some(self.create_neighbour_set(process, slot))
            }
            ExprKind::Binary(BinaryOp::Range, low, high) => {
                self.compile_range(low, high, scope, slot)
            }
            ExprKind::Set(members) => {
                let (members, info) = self.compile_members(members, scope)?;
                let to_constant =
                    |code| if let Code::Constant(value) = code { Some(value) } else { None };
                let members: Vec<_> =
                    members.into_iter().map(to_constant).collect::<Option<_>>()?;
                let size = members.len() as f64;
                Some(SetValue::new(
                    SetSource::List(members.into_iter().sorted().dedup().collect()),
                    slot,
                    info,
                    size,
                ))
            }
            ExprKind::Comprehension(binder) => Some(self.compile_binder(binder, scope, slot)?.0),
            ExprKind::Local(id) => match scope.find_local(*id)? {
                Local::Argument(argument, caller) => self.compile_set(argument, caller, slot),
                Local::Value(_) => None,
            },
            ExprKind::Call(id, arguments) => {
                let def = &self.spec.defs[id.0];
                self.compile_set(&def.body, &scope.enter_def(def, None, arguments), slot)
            }
            ExprKind::Read(place) => {
                let [(def, Role::All)] = self.list_defs(place)[..] else { return None };
                // A computed process could raise an error that the body of `def` does not evaluate.
                let process = self
                    .compile_process(place.process.as_ref()?, scope)
                    .filter(|process| matches!(process.code, Code::Slot(_)))?;
                self.compile_set(&def.body, &scope.enter_def(def, Some(process), &place.args), slot)
            }
            _ => None,
        }
    }

    pub(super) fn compile_range<'e>(
        &mut self,
        low: &'e tree::Expr,
        high: &'e tree::Expr,
        scope: &Scope<'e>,
        slot: usize,
    ) -> Option<SetValue>
    where
        's: 'e,
    {
        let (low, high) = (self.compile_scalar(low, scope)?, self.compile_scalar(high, scope)?);
        let member = ValueInfo::from_integer(low.info.magnitude.max(high.info.magnitude));
        let size = low.info.magnitude + high.info.magnitude + 1.0;
        Some(SetValue::new(SetSource::Range(low.code, high.code), slot, member, size))
    }

    fn create_process_set(&self, slot: usize) -> SetValue {
        let source = SetSource::Range(Code::Constant(1), Code::Constant(self.get_process_count()));
        SetValue::new(source, slot, self.describe_process(None), self.get_process_count() as f64)
    }

    fn create_neighbour_set(&self, process: Value, slot: usize) -> SetValue {
        let member =
            self.describe_process(join_paths(process.info.path.as_ref(), Some(&[Hop::Neighbour])));
        SetValue {
            mean_size: self.degrees.mean,
            ..SetValue::new(SetSource::Neighbours(process.code), slot, member, self.degrees.max)
        }
    }

    /// Compiles the members of a non-empty set literal.
    fn compile_members<'e>(
        &mut self,
        members: &'e [tree::Expr],
        scope: &Scope<'e>,
    ) -> Option<(Vec<Code>, ValueInfo)>
    where
        's: 'e,
    {
        let members = members
            .iter()
            .map(|member| self.compile_scalar(member, scope).map(|value| (value.code, value.info)));
        let (codes, infos): (Vec<_>, Vec<_>) = members.collect::<Option<_>>()?;
        Some((codes, infos.iter().cloned().try_fold(infos.first()?.clone(), ValueInfo::merge)?))
    }

    /// Returns the set of `binder` with its filter, and the scope in which its variable is bound.
    pub(super) fn compile_binder<'e>(
        &mut self,
        binder: &'e Binder,
        scope: &Scope<'e>,
        slot: usize,
    ) -> Option<(SetValue, Scope<'e>)>
    where
        's: 'e,
    {
        let set = self.compile_set(&binder.set, scope, slot)?;
        self.bind_members(set, &binder.local, binder.filter.as_ref(), scope)
    }

    pub(super) fn bind_members<'e>(
        &mut self,
        mut set: SetValue,
        local: &tree::Local,
        filter: Option<&'e tree::Expr>,
        scope: &Scope<'e>,
    ) -> Option<(SetValue, Scope<'e>)>
    where
        's: 'e,
    {
        self.charge_iterations(&mut set)?;
        let scope = scope.with_local(local, set.to_member());
        if let Some(filter) = filter {
            set.code.filters.push(self.compile_scalar(filter, &scope)?.code);
        }
        Some((set, scope))
    }

    /// Accounts for a loop over `set`, once however many comprehensions filter it.
    fn charge_iterations(&mut self, set: &mut SetValue) -> Option<()> {
        self.unit.iteration_allowance /= std::mem::replace(&mut set.mean_size, 1.0);
        (self.unit.iteration_allowance >= 1.0).then_some(())
    }

    pub(super) fn compile_size<'e>(
        &mut self,
        set: &'e tree::Expr,
        scope: &Scope<'e>,
    ) -> Option<Value>
    where
        's: 'e,
    {
        self.with_slot(|this, slot| {
            let mut set = this.compile_set(set, scope, slot)?;
            this.charge_iterations(&mut set)?;
            Some(Value::from_integer(set.code.into_sum(Code::Constant(1)), set.max_size))
        })
    }

    pub(super) fn compile_membership<'e>(
        &mut self,
        element: &'e tree::Expr,
        set: &'e tree::Expr,
        scope: &Scope<'e>,
    ) -> Option<Value>
    where
        's: 'e,
    {
        let Value { code: element, info } = self.compile_scalar(element, scope)?;
        if let ExprKind::Set(members) = &set.kind {
            let (members, member_info) = self.compile_members(members, scope)?;
            info.merge(member_info)?;
            return Some(Value::from_bool(Code::from_test(move |frame| {
                let element = element.evaluate(frame);
                members.iter().filter(|member| member.evaluate(frame) == element).count() > 0
            })));
        }
        let SetValue { code: set, member, .. } =
            self.with_slot(|this, slot| this.compile_set(set, scope, slot))?;
        info.merge(member)?;
        Some(Value::from_bool(Code::from_test(move |frame| {
            let element = element.evaluate(frame);
            match set.filters[..] {
                [] => set.source.evaluate(frame).find_index(element).is_some(),
                _ => set.list_members(frame).contains(&element),
            }
        })))
    }

    pub(super) fn compile_quantifier<'e>(
        &mut self,
        quantifier: Quantifier,
        binder: &'e Binder,
        body: &'e tree::Expr,
        span: Span,
        scope: &Scope<'e>,
    ) -> Option<Value>
    where
        's: 'e,
    {
        let is_over_graph =
            matches!(binder.set.kind, ExprKind::Builtin(Builtin::Procs | Builtin::Links, _));
        // With no slot in use, `body` has no free variable but those of `binder`.
        if is_over_graph && self.unit.context == Context::Predicate && self.unit.slot_count == 1 {
            let column = self.add_formula_column(|this, process| {
                this.compile_term(
                    quantifier,
                    binder,
                    body,
                    span,
                    &scope.with_local(&binder.local, process),
                )
            })?;
            return self.read_total(quantifier, &column);
        }
        binder.second.is_none().then_some(())?;
        self.compile_loop(quantifier, body, span, |this, slot| {
            this.compile_binder(binder, scope, slot)
        })
    }

    /// Compiles the contribution of one process to a quantifier over `procs` or `links`. `scope` binds
    /// the first variable of `binder` to that process.
    fn compile_term<'e>(
        &mut self,
        quantifier: Quantifier,
        binder: &'e Binder,
        body: &'e tree::Expr,
        span: Span,
        scope: &Scope<'e>,
    ) -> Option<Value>
    where
        's: 'e,
    {
        if let Some(second) = &binder.second {
            return self.compile_loop(quantifier, body, span, |this, slot| {
                let neighbours = this.create_neighbour_set(this.get_own_process(), slot);
                this.bind_members(neighbours, second, binder.filter.as_ref(), scope)
            });
        }
        let Value { code, info } = self.compile_scalar(body, scope)?;
        let Some(filter) = &binder.filter else { return Some(Value { code, info }) };
        let identity = Code::Constant((quantifier == Quantifier::Forall).into());
        Some(Value {
            code: Code::from_branches(self.compile_scalar(filter, scope)?.code, code, identity),
            info,
        })
    }

    /// Compiles `quantifier` over all cells of `column`, which takes constant time.
    pub(super) fn read_total(
        &mut self,
        quantifier: Quantifier,
        column: &ColumnValue,
    ) -> Option<Value> {
        (self.unit.context == Context::Predicate).then_some(())?;
        self.unit.fallible_count += usize::from(column.may_fail);
        let (index, stride, process_count) =
            (column.column, self.model.get_stride(), self.get_process_count());
        let sum = Code::from_fn(move |frame| {
            if frame.totals[index].error_count == 0 {
                return frame.totals[index].sum;
            }
            let site = frame.cells[index * stride..][..stride]
                .iter()
                .find_map(|&cell| ErrorSite::from_cell(cell));
            frame.raise_error(site.expect("`error_count` is positive"))
        });
        Some(match quantifier {
            Quantifier::Forall => {
                Value::from_bool(Code::from_binary(sum, Code::Constant(process_count), |a, b| {
                    (a == b).into()
                }))
            }
            Quantifier::Exists => {
                Value::from_bool(Code::from_test(move |frame| sum.is_true(frame)))
            }
            Quantifier::Count | Quantifier::Sum => {
                Value::from_integer(sum, column.info.magnitude * process_count as f64)
            }
            _ => return None,
        })
    }

    /// Compiles `quantifier` as a loop over the set that `compile_binder` returns for a slot.
    fn compile_loop<'e>(
        &mut self,
        quantifier: Quantifier,
        body: &'e tree::Expr,
        span: Span,
        compile_binder: impl FnOnce(&mut Self, usize) -> Option<(SetValue, Scope<'e>)>,
    ) -> Option<Value>
    where
        's: 'e,
    {
        let fallible_count = self.unit.fallible_count;
        let (set, body) = self.with_slot(|this, slot| {
            let (set, scope) = compile_binder(this, slot)?;
            Some((set, this.compile_scalar(body, &scope)?))
        })?;
        let may_fail = self.unit.fallible_count > fallible_count;
        Some(match quantifier {
            Quantifier::Forall | Quantifier::Exists => Value::from_bool(set.code.into_junction(
                body.code,
                quantifier == Quantifier::Forall,
                may_fail,
            )),
            Quantifier::Count | Quantifier::Sum => Value::from_integer(
                set.code.into_sum(body.code),
                set.max_size * body.info.magnitude,
            ),
            Quantifier::Min | Quantifier::Max | Quantifier::Argmin | Quantifier::Argmax => {
                let site = self.add_error_site(
                    span,
                    format!("`{}` over an empty set", quantifier.to_keyword()),
                )?;
                let info = if matches!(quantifier, Quantifier::Min | Quantifier::Max) {
                    body.info
                } else {
                    set.member
                };
                Value { code: set.code.into_extremum(quantifier, body.code, site), info }
            }
        })
    }
}
