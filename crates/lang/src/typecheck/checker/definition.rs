//! Checks constants, globals, `def`s and the members of processes.

use itertools::Itertools;
use stabcheck_source::{Diagnostic, Span};

use super::TypeChecker;
use crate::limits;
use crate::syntax::ast;
use crate::tree::{Const, ConstRange, Def, DefId, GlobalId, MemberId, Name, Ty, VariableId};
use crate::typecheck::resolver::{Parameter, Signature};
use crate::typecheck::scope::Dependence;
use crate::typecheck::symbol_table::{Entity, Located, Member};
use crate::typecheck::unifier::TypeClass;

impl TypeChecker {
    pub(super) fn check_const(&mut self, index: usize) -> Signature {
        let Located { syntax, site } = self.table.get_const(index);
        self.scope.replace_site(site);
        self.scope.lower_bound(Dependence::Constants, "a `const`");
        let (indices, key_types) = self.check_indices(&syntax.indices, syntax.span);
        let mut entry_type = self.unifier.create_variable(TypeClass::DATA);
        let range = syntax.range.as_ref().and_then(|range| {
            let (ast::ConstRange::Members(ty) | ast::ConstRange::Subsets(ty)) = range;
            let domain = self.check_domain(ty)?;
            let (set, member_type) = self.make_domain_set(domain, ty.span)?;
            let range = match range {
                ast::ConstRange::Members(_) => ConstRange::Members(set),
                ast::ConstRange::Subsets(_) => ConstRange::Subsets(set),
            };
            entry_type = if matches!(range, ConstRange::Subsets(_)) {
                member_type.to_set_type()
            } else {
                member_type
            };
            Some(range)
        });
        let value = self.check_expr(&syntax.value, &entry_type);
        let ty = key_types
            .into_iter()
            .rev()
            .take(limits::MAX_DIMENSIONS + 1)
            .fold(entry_type, Ty::into_table_type);
        let ty = self.limit_dimensions(ty, &syntax.name);

        let id = self.resolver.assign_const_id(index);
        self.spec.consts.push(Const { name: syntax.name.clone(), indices, range, value });
        self.scope.record_const_use(Some(id));
        // `--set` may replace an empty set, so its members must have one type at every use.
        Signature::without_params(self.unifier.apply_default(&ty, &Ty::Int))
    }

    /// Returns `ty`, the type of `name`, or reports that it has too many table dimensions.
    fn limit_dimensions(&mut self, ty: Ty, name: &Name) -> Ty {
        if self.unifier.iter_table_layers(&ty).nth(limits::MAX_DIMENSIONS + 1).is_none() {
            return ty;
        }
        let message = format!("a table has at most {} dimensions", limits::MAX_DIMENSIONS);
        self.reporter.report_error(message, name.span, "");
        Ty::Unknown
    }

    pub(super) fn check_global(&mut self, id: GlobalId) -> Signature {
        let Located { syntax, site } = self.table.get_global(id);
        let (variable, signature) =
            self.with_site(site, |checker| checker.check_variable(id, VariableId::Global, &syntax));
        self.spec.globals.extend(variable);
        signature
    }

    pub(super) fn check_global_def(&mut self, id: DefId) -> Signature {
        let Located { syntax, site } = self.table.get_def(id);
        let (def, signature) =
            self.with_site(site, |checker| checker.check_def(id, Entity::Def(id), &syntax));
        self.spec.defs.push(def);
        signature
    }

    /// The type of a parameter with the optional annotation `ty`.
    pub(super) fn check_param_type(&mut self, ty: &Option<ast::Type>) -> Ty {
        let data_type = self.unifier.create_variable(TypeClass::DATA);
        let Some(ty) = ty else { return data_type };
        let Some(domain) = self.check_domain(ty) else { return Ty::Unknown };
        self.expect_type(ty.span, &Ty::from_domain(&domain), &data_type);
        data_type
    }

    fn check_def<Id>(&mut self, id: Id, entity: Entity, syntax: &ast::Def) -> (Def<Id>, Signature) {
        self.reporter.check_distinct(syntax.params.iter().map(|(name, _)| name));
        let types = syntax.params.iter().map(|(_, ty)| self.check_param_type(ty)).collect_vec();
        for (index, ty) in types.iter().enumerate() {
            if syntax.params[index].1.is_none()
                && let Some(hint) =
                    self.parameter_hints.instantiate_hint((entity, index), &mut self.unifier)
            {
                self.unifier.unify(ty, &hint);
            }
        }
        let bind_param =
            |((name, _), ty): (&(Name, _), Ty)| self.bind_local(name, ty, name.span, syntax.span);
        let params = syntax.params.iter().zip(types).map(bind_param).collect();
        let previous_count = self.reporter.diagnostic_count();
        let (body, ty) = self.infer_expr(&syntax.body, TypeClass::DATA);
        if self.reporter.diagnostic_count() > previous_count {
            self.parameter_hints.record_failed_def(entity);
        }

        let bindings = self.scope.replace_locals(Vec::new()).into_iter();
        let signature_params = bindings.map(|binding| Parameter {
            ty: self.limit_dimensions(binding.ty, &binding.local.name),
            max_level: binding.max_level,
        });
        let signature = Signature {
            params: signature_params.collect(),
            ty: self.limit_dimensions(ty, &syntax.name),
        };
        (Def { id, name: syntax.name.clone(), params, body }, signature)
    }

    /// Checks each declaration of the member `id`, and unifies their signatures.
    pub(super) fn check_member(&mut self, id: MemberId) -> Signature {
        let mut first: Option<(Signature, Member)> = None;
        for Located { syntax: member, site } in self.table.get_member_declarations(id) {
            let block = site.block.expect("a member is in a block");
            let signature = self.with_site(site, |checker| match &member {
                Member::Variable(syntax) => {
                    let (variable, signature) =
                        checker.check_variable(id, VariableId::Member, syntax);
                    checker.spec.blocks[block].variables.extend(variable);
                    signature
                }
                Member::Def(syntax) => {
                    let (def, signature) = checker.check_def(id, Entity::Member(id), syntax);
                    checker.spec.blocks[block].defs.push(def);
                    signature
                }
            });
            match &mut first {
                Some((shared, earlier)) => {
                    self.unify_declarations(shared, earlier, &signature, &member)
                }
                None => first = Some((signature, member)),
            }
        }
        first.expect("a member has a declaration").0
    }

    fn unify_declarations(
        &mut self,
        shared: &mut Signature,
        first: &Member,
        other: &Signature,
        second: &Member,
    ) {
        let has_same_kind = std::mem::discriminant(first) == std::mem::discriminant(second);
        let has_same_params = shared.params.len() == other.params.len()
            && (has_same_kind || other.params.is_empty())
            && shared.params.iter_mut().zip(&other.params).all(|(shared_param, param)| {
                shared_param.max_level = shared_param.max_level.min(param.max_level);
                self.unifier.unify(&shared_param.ty, &param.ty)
            });
        let (difference, current_label, earlier_label) = if !has_same_params {
            ("other indices or parameters", String::new(), "first declared here".to_owned())
        } else if !self.unifier.unify(&shared.ty, &other.ty) {
            ("another type", self.describe_type(&other.ty), self.describe_type(&shared.ty))
        } else {
            return;
        };
        let name = second.name();
        let error = Diagnostic::error(format!("`{}` has {difference} in another block", name.text));
        self.reporter.report_diagnostic(
            error.with_label(name.span, current_label).with_label(first.name().span, earlier_label),
        );
    }

    /// Reports each member that has the name and the type of an enumeration value or a message
    /// kind. The expected type could not disambiguate the two.
    pub(super) fn check_member_value_clashes(&mut self) {
        for entity in self.table.iter_member_ids().map(Entity::Member) {
            let Some(resolved) = self.resolve_entity(entity, Span::default()) else {
                continue;
            };
            let name = self.table.get_name(entity).clone();
            let mut values = self.table.find_values(&name.text).iter();
            if let Some(value) =
                values.find(|value| value.ty == *self.unifier.resolve_head(&resolved.signature.ty))
            {
                self.reporter.report_duplicate(&name, value.span);
            }
        }
    }
}
