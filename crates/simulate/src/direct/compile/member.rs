//! Compiles reads of variables, and calls of `def`s.

use itertools::Itertools;
use stabcheck_lang::tree::{self, DefId, Place, VariableId};
use stabcheck_source::Span;

use super::{ColumnValue, Context, DirectCompiler, Scope, Value, ValueInfo, join_paths};
use crate::direct::code::Code;
use crate::direct::model::{Path, Role};

impl<'s> DirectCompiler<'s> {
    pub(super) fn compile_call<'e>(
        &mut self,
        id: DefId,
        arguments: &'e [tree::Expr],
        scope: &Scope<'e>,
    ) -> Option<Value>
    where
        's: 'e,
    {
        // The code of a predicate binds slots from 1, so it is reusable only where none is in use.
        let is_shared = arguments.is_empty()
            && self.unit.context == Context::Predicate
            && self.unit.slot_count == 1;
        if is_shared && let Some(value) = self.global_defs.get(&id) {
            return Some(value.clone());
        }
        let def = &self.spec.defs[id.0];
        let value = self.compile_scalar(&def.body, &scope.enter_def(def, None, arguments))?;
        self.global_defs.extend(is_shared.then(|| (id, value.clone())));
        Some(value)
    }

    pub(super) fn compile_read<'e>(&mut self, place: &'e Place, scope: &Scope<'e>) -> Option<Value>
    where
        's: 'e,
    {
        let VariableId::Member(id) = place.id else { return None };
        let (process, defs) =
            (self.compile_process(place.process.as_ref()?, scope)?, self.list_defs(place));
        // The cell of a `def` does not reflect the assignments of the current command.
        let has_column = defs.is_empty()
            || (place.args.is_empty()
                && self.unit.context != Context::Constant
                && !self.unit.has_writes);
        if !has_column {
            return self.inline_defs(&defs, process, &place.args, place.span, scope);
        }
        if !defs.is_empty() && !self.member_columns.contains_key(&id) {
            let column = self.add_formula_column(|this, process| {
                this.inline_defs(&defs, process, &[], place.span, &Scope::default())
            })?;
            self.member_columns.insert(id, column);
        }
        let column = self.member_columns.get(&id).filter(|_| place.args.is_empty())?.clone();
        self.read_column(&column, process)
    }

    /// Returns the `def`s that `place` may name, each with the role of its block.
    pub(super) fn list_defs(&self, place: &Place) -> Vec<(&'s tree::Def, Role)> {
        let blocks = self.spec.blocks.iter().zip(&self.roles);
        let defs = blocks.flat_map(|(block, role)| block.defs.iter().map(move |def| (def, role)));
        defs.filter(|(def, _)| place.id == VariableId::Member(def.id))
            .map(|(def, role)| (def, role.clone()))
            .collect()
    }

    /// Compiles a call of the one of `defs` that applies to `process`.
    fn inline_defs<'e>(
        &mut self,
        defs: &[(&'s tree::Def, Role)],
        process: Value,
        arguments: &'e [tree::Expr],
        span: Span,
        scope: &Scope<'e>,
    ) -> Option<Value>
    where
        's: 'e,
    {
        if !matches!(process.code, Code::Slot(_)) {
            return self.with_slot(|this, slot| {
                let bound_process = Value { code: Code::Slot(slot), info: process.info };
                let Value { code, info } =
                    this.inline_defs(defs, bound_process, arguments, span, scope)?;
                Some(Value {
                    code: Code::from_binary(process.code.into_binding(slot), code, |_, value| {
                        value
                    }),
                    info,
                })
            });
        }
        let ((def, role), other_defs) = defs.split_first()?;
        let Value { code, info } = self
            .compile_scalar(&def.body, &scope.enter_def(def, Some(process.clone()), arguments))?;
        let Role::Subset(is_member) = role.clone() else { return Some(Value { code, info }) };
        let otherwise = if other_defs.is_empty() {
            let site =
                self.add_error_site(span, format!("the process has no `{}`", def.name.text))?;
            Value { code: Code::from_fn(move |frame| frame.raise_error(site)), info: info.clone() }
        } else {
            self.inline_defs(other_defs, process.clone(), arguments, span, scope)?
        };
        let applies =
            Code::from_test(move |frame| is_member[process.code.evaluate(frame) as usize]);
        Some(Value {
            code: Code::from_branches(applies, code, otherwise.code),
            info: info.merge(otherwise.info)?,
        })
    }

    /// Compiles a read of the cell of `process`, which must be a valid process id.
    pub(super) fn read_column(&mut self, column: &ColumnValue, process: Value) -> Option<Value> {
        let (index, base) = (column.column, column.column * self.model.get_stride());
        match self.unit.context {
            Context::Constant => return None,
            Context::Predicate => {}
            Context::Cell => self.record_read(index, process.info.path.clone()?),
        }
        self.unit.fallible_count += usize::from(column.may_fail);
        let code = match process.code {
            process if self.unit.has_writes => Code::from_fn(move |frame| {
                let process = process.evaluate(frame);
                match frame.writes.iter().rfind(|write| write.0 == index) {
                    Some(&(_, value)) if process == frame.slots[0] => value.into(),
                    _ => frame.read_cell(base + process as usize),
                }
            }),
            Code::Slot(slot) => Code::Cell { base, slot },
            process => Code::from_fn(move |frame| {
                let process = process.evaluate(frame);
                frame.read_cell(base + process as usize)
            }),
        };
        let path = join_paths(process.info.path.as_ref(), column.info.path.as_deref());
        Some(Value { code, info: ValueInfo { path, ..column.info.clone() } })
    }

    fn record_read(&mut self, column: usize, path: Path) {
        let read = (column, path);
        if !self.unit.reads.contains(&read) {
            self.unit.reads.push(read);
        }
    }

    /// Compiles `zero` or, if `uses_initial_values`, `defaults`.
    pub(super) fn compile_first_values(&mut self, uses_initial_values: bool) -> Option<Value> {
        let column = self.add_formula_column(|this, _| {
            let mut tests = Vec::new();
            for declaration in &this.model.declarations {
                let domain = declaration.domain.clone();
                let first_value = Code::from_fn(move |frame| domain.decode_value(0, frame));
                let initial = declaration.initial.clone().filter(|_| uses_initial_values);
                let expected = initial.or((!declaration.is_input).then_some(first_value));
                let actual =
                    Code::Cell { base: declaration.column * this.model.get_stride(), slot: 0 };
                tests.extend(expected.map(|expected| (declaration.role.clone(), actual, expected)));
            }
            let columns = this.model.declarations.iter().map(|declaration| declaration.column);
            columns
                .collect_vec()
                .into_iter()
                .for_each(|column| this.record_read(column, Path::new()));
            Some(Value::from_bool(Code::from_test(move |frame| {
                tests.iter().all(|(role, actual, expected)| {
                    !role.contains(frame.slots[0] as usize)
                        || actual.evaluate(frame) == expected.evaluate(frame)
                })
            })))
        })?;
        self.read_total(tree::Quantifier::Forall, &column)
    }
}
