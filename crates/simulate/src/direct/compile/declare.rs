//! Compiles the conditions of blocks and the declarations of variables.

use itertools::Itertools;
use stabcheck_lang::tree::{self, Access};

use super::{ColumnValue, Context, DirectCompiler, Footprint, Scope, ValueInfo};
use crate::direct::code::{Code, DomainCode, Frame, SetSource};
use crate::direct::model::{ColumnKind, Declaration, Role};

/// The maximum domain size that grounding accepts.
const MAX_DOMAIN_SIZE: usize = 1 << 31;

impl<'s> DirectCompiler<'s> {
    pub(super) fn declare_roles(&mut self) -> Option<()> {
        for block in &self.spec.blocks {
            let Some(condition) = &block.condition else {
                self.roles.push(Role::All);
                continue;
            };
            let code = self.compile_scalar(condition, &self.create_process_scope())?.code;
            self.reserve_bytes(self.model.get_stride())?;
            let mut is_member = vec![false];
            self.check_processes(&Role::All, |frame| {
                is_member.push(code.is_true(frame));
                true
            })?;
            self.roles.push(Role::Subset(is_member.into()));
        }
        let blocks = self.spec.blocks.iter().zip(&self.roles);
        let has_duplicate = blocks.array_combinations().any(|[(a, a_role), (b, b_role)]| {
            have_common_name(a, b)
                && (1..self.model.get_stride()).any(|u| a_role.contains(u) && b_role.contains(u))
        });
        (!has_duplicate).then_some(())
    }

    /// Checks that `is_valid` is true and raises no error at each process of `role`, in slot 0.
    pub(super) fn check_processes(
        &self,
        role: &Role,
        mut is_valid: impl FnMut(&mut Frame) -> bool,
    ) -> Option<()> {
        let frame = &mut Frame::new(&self.model.header.graph, &[], &[]);
        let are_valid =
            (1..self.model.get_stride()).filter(|&process| role.contains(process)).all(|process| {
                frame.slots[0] = process as i64;
                is_valid(frame) && (process % 1024 != 0 || self.budget.check().is_ok())
            });
        (are_valid && frame.error.is_none()).then_some(())
    }

    /// Returns the declarations of the variables, each with the role of its block.
    pub(super) fn list_variables(&self) -> Vec<(&'s tree::Variable, Role)> {
        let blocks = self.spec.blocks.iter().zip(&self.roles);
        blocks
            .flat_map(|(block, role)| {
                block.variables.iter().map(|variable| (variable, role.clone()))
            })
            .collect()
    }

    pub(super) fn declare_variables(&mut self) -> Option<()> {
        let (spec, graph) = (self.spec, self.model.header.graph.clone());
        for (variable, role) in self.list_variables() {
            let (name, is_input) = (&variable.name, variable.access == Access::Input);
            let is_def =
                spec.blocks.iter().flat_map(|block| &block.defs).any(|def| def.id == variable.id);
            let has_attribute =
                is_input && graph.process_attributes.iter().any(|(_, key, _)| key == name.text);
            if !variable.indices.is_empty()
                || variable.access == Access::Channel
                || is_def
                || has_attribute
            {
                return None;
            }
            let scope = self.create_process_scope();
            let ((domain, mut info), _) = self.compile_unit(Context::Constant, |this| {
                this.compile_domain(&variable.domain, &scope)
            })?;
            let initial = match &variable.initial {
                Some(initial) => Some(
                    self.compile_scalar(initial, &scope)
                        .filter(|value| value.info.is_integer == info.is_integer)?
                        .code,
                ),
                None => None,
            };
            self.check_processes(&role, |frame| {
                (1..=MAX_DOMAIN_SIZE).contains(&domain.count_values(frame))
                    && initial.as_ref().is_none_or(|initial| {
                        domain.encode_value(initial.evaluate(frame), frame).is_some()
                    })
            })?;
            let column = match self.member_columns.remove(&variable.id) {
                Some(other) => {
                    info = info.merge(other.info)?;
                    other.column
                }
                None => {
                    let missing_site = self.add_error_site(
                        name.span,
                        format!("`{}` is read at a process that has no such variable", name.text),
                    )?;
                    self.add_column(ColumnKind::Variable(missing_site), &[])
                }
            };
            let private = self.footprints[column]
                .private
                .or((variable.access == Access::Private).then_some(0));
            self.footprints[column] = Footprint { any: Some(0), private };
            self.member_columns.insert(
                variable.id,
                ColumnValue { column, info, may_fail: !matches!(role, Role::All) },
            );
            self.model.declarations.push(Declaration { column, role, domain, is_input, initial });
        }
        Some(())
    }

    pub(super) fn compile_domain<'e>(
        &mut self,
        domain: &'e tree::Domain,
        scope: &Scope<'e>,
    ) -> Option<(DomainCode, ValueInfo)>
    where
        's: 'e,
    {
        let enumerate_codes = |count: usize| {
            let info = ValueInfo { magnitude: count as f64, ..ValueInfo::default() };
            (SetSource::Range(Code::Constant(0), Code::Constant(count as i64 - 1)), info)
        };
        let has_nil = matches!(domain, tree::Domain::Set { nil: true, .. });
        let (members, mut info) = match domain {
            tree::Domain::Bool => (enumerate_codes(2).0, ValueInfo::from_bool()),
            tree::Domain::Enum(id) => enumerate_codes(self.spec.enums[id.0].values.len()),
            tree::Domain::Range(low, high) => {
                let set = self.compile_range(low, high, scope, 0)?;
                (set.code.source, set.member)
            }
            tree::Domain::Set { set, .. } => {
                let set = self.with_slot(|this, slot| this.compile_set(set, scope, slot))?;
                // Other optional types have a representation of `nil` that is not 0.
                let is_supported = set.code.filters.is_empty()
                    && set.member.is_integer
                    && (set.member.is_process || !has_nil);
                is_supported.then_some((set.code.source, set.member))?
            }
            _ => return None,
        };
        info.is_process &= !has_nil;
        info.fits_in_cell().then_some((DomainCode { members, has_nil }, info))
    }
}

fn have_common_name(a: &tree::Block, b: &tree::Block) -> bool {
    let list_members = |block: &tree::Block| {
        let variables = block.variables.iter().map(|variable| variable.id);
        variables.chain(block.defs.iter().map(|def| def.id)).collect_vec()
    };
    let members = list_members(b);
    list_members(a).iter().any(|id| members.contains(id))
        || a.actions.iter().cartesian_product(&b.actions).any(|(a, b)| a.id == b.id)
}
