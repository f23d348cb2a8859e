//! Checks references: `x`, `p.x`, `x[j]`, `f(a)` and `p.f(a)`.

use itertools::{Itertools, chain};
use stabcheck_source::{Diagnostic, Span};

use super::TypeChecker;
use super::expr::TypedExprKind;
use crate::limits::MAX_TYPE_NODES;
use crate::load::LayerSet;
use crate::syntax::ast::{self, ExprKind as Syntax};
use crate::syntax::hints::find_word_hint;
use crate::tree::{Expr, ExprKind, Name, Place, Ty, VariableId};
use crate::typecheck::builtin_names::{
    BUILT_IN_NAMES, find_process_attribute, is_directed_attribute, is_process_attribute,
};
use crate::typecheck::limit_tracker::Depth;
use crate::typecheck::reporter::format_count;
use crate::typecheck::scope::Dependence;
use crate::typecheck::symbol_table::Entity;
use crate::typecheck::symbol_table::NamedValue;
use crate::typecheck::unifier::TypeClass;

/// The result of name resolution, in order from the innermost scope.
pub enum Resolution {
    /// The index of a binding in the scope.
    Local(usize),
    This,
    Declared(Entity),
    Value(NamedValue),
    /// A value of several types, none of which is the expected type.
    Ambiguous,
    BuiltIn(&'static str),
    None,
}

/// The indices or arguments after a name.
pub enum Suffix<'a> {
    None,
    Indices(Vec<&'a ast::Expr>),
    Arguments(&'a [ast::Expr]),
}

impl<'a> Suffix<'a> {
    pub fn to_exprs(&self) -> Vec<&'a ast::Expr> {
        match self {
            Suffix::None => Vec::new(),
            Suffix::Indices(indices) => indices.clone(),
            Suffix::Arguments(arguments) => arguments.iter().collect(),
        }
    }
}

impl TypeChecker {
    /// Resolves `name` in the current scope. The names of derived programs are not visible. Those of
    /// an earlier layer that this one does not extend are, but hide no other name.
    pub(super) fn resolve_name(&self, name: &Name, expected: &Ty) -> Resolution {
        let site = self.scope.site();
        match self.resolve_name_in(name, expected, self.table.get_ancestors(site)) {
            Resolution::None => {
                self.resolve_name_in(name, expected, LayerSet::from_prefix(site.layer))
            }
            resolution => resolution,
        }
    }

    fn resolve_name_in(&self, name: &Name, expected: &Ty, layers: LayerSet) -> Resolution {
        let (text, site) = (&name.text, self.scope.site());
        if let Some(index) = self.scope.find_local(text) {
            return Resolution::Local(index);
        }
        if self.table.get_process_name(site).is_some_and(|process_name| process_name.text == *text)
        {
            return Resolution::This;
        }
        let values = self.table.find_values(text).iter();
        let mut values = values.filter(|value| layers.contains(value.layer));
        if let Some(value) =
            values.clone().find(|value| value.ty == *self.unifier.resolve_head(expected))
        {
            return Resolution::Value(value.clone());
        }
        if let Some(member) =
            self.table.find_visible_member(text, layers).filter(|_| site.block.is_some())
        {
            return Resolution::Declared(Entity::Member(member));
        }
        match (self.table.find_visible_top_level(text, layers), values.next(), values.next()) {
            (Some(entity), ..) => Resolution::Declared(entity),
            (_, Some(value), None) => Resolution::Value(value.clone()),
            (_, Some(_), Some(_)) => Resolution::Ambiguous,
            _ => BUILT_IN_NAMES
                .iter()
                .find(|(name, _)| name == text)
                .map_or(Resolution::None, |(name, _)| Resolution::BuiltIn(name)),
        }
    }

    pub(super) fn find_member(&self, name: &str) -> Option<Entity> {
        let site = self.scope.site();
        let layers = match is_process_attribute(name) {
            true => self.table.get_ancestors(site),
            false => LayerSet::from_prefix(site.layer),
        };
        self.table.find_visible_member(name, layers).map(Entity::Member)
    }

    /// The built-in name that `expr` resolves to, if any.
    pub(super) fn find_built_in(&self, expr: &ast::Expr) -> Option<&'static str> {
        let Syntax::Name(name) = &expr.kind else { return None };
        match self.resolve_name(name, &Ty::Unknown) {
            Resolution::BuiltIn(name) => Some(name),
            _ => None,
        }
    }

    /// Whether `expr` is a name that cannot be resolved without an expected type.
    pub(super) fn is_ambiguous(&self, expr: &ast::Expr) -> bool {
        matches!(&expr.kind, Syntax::Name(name)
            if matches!(self.resolve_name(name, &Ty::Unknown), Resolution::Ambiguous))
    }

    /// The entity that `expr` refers to, if `expr` has the form `x` or `p.x`.
    pub(super) fn find_declaration(&self, expr: &ast::Expr) -> Option<Entity> {
        match &expr.kind {
            Syntax::Member(_, name) => self.find_member(&name.text),
            Syntax::Name(name) => match self.resolve_name(name, &Ty::Unknown) {
                Resolution::Declared(entity) => Some(entity),
                _ => None,
            },
            _ => None,
        }
    }

    pub(super) fn check_reference(&mut self, expr: &ast::Expr, expected: &Ty) -> TypedExprKind {
        let (base, suffix) = match &expr.kind {
            Syntax::Call(callee, arguments) => (&**callee, Suffix::Arguments(arguments)),
            Syntax::Index(container, key) => {
                let (base, indices) = expr.split_indices();
                let array = self
                    .find_declaration(base)
                    .and_then(|entity| self.table.iter_variables(entity).next());
                if array.is_none_or(|array| array.indices.len() < indices.len()) {
                    let container = self.infer_operand(container, TypeClass::ANY);
                    return self.check_index(container, key);
                }
                (base, Suffix::Indices(indices))
            }
            _ => (expr, Suffix::None),
        };
        match &base.kind {
            Syntax::Name(name) => self.check_unqualified_name(name, &suffix, expected, expr.span),
            Syntax::Member(owner, name) => {
                self.check_qualified_name(owner, name, &suffix, expr.span)
            }
            _ => unreachable!("only a name is called or is an array"),
        }
    }

    fn check_unqualified_name(
        &mut self,
        name: &Name,
        suffix: &Suffix,
        expected: &Ty,
        span: Span,
    ) -> TypedExprKind {
        match self.resolve_name(name, expected) {
            Resolution::Local(index) => {
                let binding = self.scope.use_local(index);
                let (id, ty) = (binding.local.id, binding.ty.clone());
                self.symbols.record_use(name, binding.local.name.span);
                self.check_arity(name, 0, suffix, span)?;
                Some((ExprKind::Local(id), ty))
            }
            Resolution::This => {
                self.symbols.record_use(name, self.table.get_process_name(self.scope.site())?.span);
                self.check_arity(name, 0, suffix, span)?;
                Some((ExprKind::This, Ty::Int))
            }
            Resolution::Declared(entity) => {
                let current_process = Expr::new(ExprKind::This, name.span);
                self.check_entity_use(entity, current_process, name, suffix, span)
            }
            Resolution::Value(value) => self.check_named_value(&value, name, suffix, span),
            Resolution::BuiltIn(builtin) => {
                self.check_builtin(builtin, name, suffix, expected, span)
            }
            Resolution::Ambiguous if *self.unifier.resolve_head(expected) == Ty::Unknown => None,
            Resolution::Ambiguous => {
                let message = format!("`{}` is a value of several types", name.text);
                let error =
                    Diagnostic::error(message).with_label(name.span, "which is meant here?");
                let values = self.table.find_values(&name.text).iter().take(4);
                self.reporter.report_diagnostic(
                    values.fold(error, |error, value| error.with_label(value.span, "")),
                );
                None
            }
            Resolution::None => {
                self.reporter.report_diagnostic(self.diagnose_unknown_name(name));
                for argument in suffix.to_exprs() {
                    self.check_operand(argument, &Ty::Unknown);
                }
                None
            }
        }
    }

    fn diagnose_unknown_name(&self, name: &Name) -> Diagnostic {
        let (text, table) = (&name.text, &self.table);
        let help = if self.find_member(text).is_some() {
            format!("`{text}` belongs to a process: say which, as in `u.{text}`")
        } else if table.is_global_action_name(text) {
            format!("`{text}` is an action: write `enabled({text})` or `taken({text})`")
        } else if !table.find_procedures(text, self.scope.site()).is_empty() {
            format!("`{text}` is a `proc`, which has no value: call it as a statement")
        } else if table.is_action_name(text) {
            format!("`{text}` is an action: write `enabled(u.{text})` or `taken(u.{text})`")
        } else if table.is_process_name(text) {
            format!("`{text}` names a process only in its block: write `forall {text} in procs: …`")
        } else {
            let members = table.iter_member_names().filter(|_| self.scope.site().block.is_some());
            let declared_names =
                chain!(self.scope.iter_local_names(), members, table.iter_top_level_names());
            let built_in = chain!(BUILT_IN_NAMES.iter().map(|(name, _)| *name), ["true", "false"]);
            let known = chain!(declared_names, built_in).filter(|known| known != text);
            let error = self.reporter.make_unknown_name_error("name", name, known);
            return Diagnostic { help: find_word_hint(text).map(str::to_owned), ..error };
        };
        self.reporter.make_unknown_name_error("name", name, []).with_help(help)
    }

    /// Checks `owner.name`: a member or a built-in attribute of a process, or a field.
    fn check_qualified_name(
        &mut self,
        owner: &ast::Expr,
        name: &Name,
        suffix: &Suffix,
        span: Span,
    ) -> TypedExprKind {
        let ty = self.unifier.create_variable(TypeClass::VALUE);
        let owner = self.check_operand(owner, &ty);
        let (member, attribute) =
            (self.find_member(&name.text), find_process_attribute(&name.text));
        let message = match *self.unifier.resolve_head(&ty) {
            Ty::Unknown => return None,
            Ty::Message(id) => Some(id),
            Ty::Variable(_)
                if member.is_none()
                    && (attribute.is_none() || is_directed_attribute(&name.text)) =>
            {
                self.table.find_message_with_field(name)
            }
            _ => None,
        };
        if let Some(id) = message {
            self.expect_type(owner.span, &ty, &Ty::Message(id));
            // The suffix has indices if a process has an indexed variable of the field's name.
            let Suffix::Indices(keys) = suffix else {
                self.check_arity(name, 0, suffix, span)?;
                return self.check_field(id, owner, name);
            };
            return keys.iter().try_fold(self.check_field(id, owner, name)?, |(kind, ty), key| {
                self.check_index(Expr { kind, span, ty }, key)
            });
        }
        if !self.unifier.unify(&ty, &Ty::Int) {
            let message =
                format!("expected a process or a message, found {}", self.describe_type(&ty));
            self.reporter.report_error(message, owner.span, "");
            return None;
        }
        if let Some(member) = member {
            return self.check_entity_use(member, owner, name, suffix, span);
        }
        if let Some((builtin, ty)) = attribute {
            self.check_arity(name, 0, suffix, span)?;
            return Some((ExprKind::Builtin(builtin, vec![owner]), ty));
        }
        let known = self.table.iter_member_names();
        let known = known.chain(
            BUILT_IN_NAMES.iter().map(|(name, _)| *name).filter(|name| is_process_attribute(name)),
        );
        let mut error = self.reporter.make_unknown_name_error(
            "variable or `def`",
            name,
            known.filter(|known| *known != name.text),
        );
        if self.table.is_action_name(&name.text) {
            error = error.with_help(
                "this is an action, which is allowed only in `enabled(…)` or `taken(…)`",
            );
        }
        self.reporter.report_diagnostic(error);
        None
    }

    /// Checks a use of `entity`. `owner` is ignored unless `entity` is a member.
    fn check_entity_use(
        &mut self,
        entity: Entity,
        owner: Expr,
        name: &Name,
        suffix: &Suffix,
        span: Span,
    ) -> TypedExprKind {
        self.symbols.record_use(name, self.table.get_name(entity).span);
        if let (Entity::Message(id), Suffix::Arguments(_)) = (entity, suffix)
            && self.spec.messages[id.0].is_record
        {
            return Some((self.check_constructor(id, 0, name, suffix, span)?, Ty::Message(id)));
        }
        if let Entity::Alias(_) | Entity::Message(_) = entity {
            self.check_arity(name, 0, suffix, span)?;
            let domain = self.resolve_named_type(entity, span)?;
            return self
                .make_domain_set(domain, span)
                .map(|(set, member)| (set.kind, member.to_set_type()));
        }
        // Inlining replaces this node by the body of `entity`, so the node adds no level.
        self.limits.decrease_depth(Depth::OPERATOR);
        let resolved = self.use_entity(entity, span);
        self.limits.increase_depth(Depth::OPERATOR);
        let (mut signature, depth) = resolved?;
        if self.table.is_variable(entity)
            && !matches!(suffix, Suffix::Arguments(_))
            && !matches!(signature.ty, Ty::Channel(_))
        {
            // With fewer indices than dimensions, the value is an array over the remaining ones.
            let keys =
                signature.params.split_off(suffix.to_exprs().len().min(signature.params.len()));
            let keys = keys.into_iter().take(MAX_TYPE_NODES);
            signature.ty = keys.rfold(signature.ty, |ty, key| ty.into_table_type(key.ty));
        }
        let (is_variable, expected_count) =
            (self.table.is_variable(entity), signature.params.len());
        if is_variable
            && expected_count > 0
            && !matches!(suffix, Suffix::Indices(indices) if indices.len() == expected_count)
        {
            let message = format!(
                "`{}` takes {}",
                name.text,
                format_count(expected_count, "index", "indices")
            );
            let error = Diagnostic::error(message).with_label(span, "each goes in square brackets");
            self.reporter.report_diagnostic(
                error.with_label(self.table.get_name(entity).span, "declared here"),
            );
            return None;
        }
        self.check_arity(name, expected_count, suffix, span)?;

        // Inlining may substitute an argument at the deepest level of the body.
        let argument_depth = if is_variable { Depth::OPERATOR } else { depth };
        self.limits.decrease_depth(Depth::OPERATOR);
        self.limits.increase_depth(argument_depth);
        let args = suffix.to_exprs().into_iter().zip(&signature.params).enumerate();
        let args = args.map(|(index, (arg, param))| {
            // An index may be primed, as in `u.seen[u.parent']`.
            let max_level = if is_variable { Dependence::Transition } else { param.max_level };
            self.with_max_dependence(max_level, "this argument", |checker| {
                let arg = checker.check_expr(arg, &param.ty);
                if !is_variable {
                    let Self { parameter_hints, unifier, .. } = checker;
                    parameter_hints.record_argument((entity, index), &arg, &param.ty, unifier);
                }
                checker.check_argument_keys(&arg);
                arg
            })
        });
        let args = args.collect_vec();
        self.limits.decrease_depth(argument_depth);
        self.limits.increase_depth(Depth::OPERATOR);

        let make_read = |id, process, args| ExprKind::Read(Place { id, process, args, span });
        let kind = match entity {
            Entity::Const(index) => ExprKind::Const(self.resolver.get_const_id(index)),
            Entity::Def(id) => ExprKind::Call(id, args),
            Entity::Global(id) => make_read(VariableId::Global(id), None, args),
            Entity::Member(id) => make_read(VariableId::Member(id), Some(owner.into()), args),
            _ => unreachable!("{entity:?} is not a value"),
        };
        Some((kind, signature.ty))
    }

    /// Reports an error and returns `None` unless `suffix` has `expected_count` arguments.
    pub(super) fn check_arity(
        &mut self,
        name: &Name,
        expected_count: usize,
        suffix: &Suffix,
        span: Span,
    ) -> Option<()> {
        let actual_count = suffix.to_exprs().len();
        if actual_count == expected_count {
            return Some(());
        }
        let message = format!(
            "`{}` takes {}",
            name.text,
            format_count(expected_count, "argument", "arguments")
        );
        self.reporter.report_error(
            message,
            span,
            format!("here it has {}", format_count(actual_count, "argument", "arguments")),
        );
        None
    }
}
