//! Checks the uses of built-in names.

use stabcheck_source::{Diagnostic, Span};

use super::TypeChecker;
use super::domain::FIELD_CONTEXT;
use super::expr::TypedExprKind;
use super::name::Suffix;
use crate::build::make_binder;
use crate::syntax::ast;
use crate::tree::{
    Access, Binder, Builtin, Domain, Expr, ExprKind, Local, Name, PathQuery, Place, Ty, VariableId,
};
use crate::typecheck::builtin_names::find_process_attribute;
use crate::typecheck::scope::Dependence;
use crate::typecheck::symbol_table::Entity;
use crate::typecheck::unifier::TypeClass;

impl TypeChecker {
    pub(super) fn check_builtin(
        &mut self,
        builtin: &str,
        name: &Name,
        suffix: &Suffix,
        expected: &Ty,
        span: Span,
    ) -> TypedExprKind {
        let args = suffix.to_exprs();
        let (function, expected_count, ty) = match builtin {
            "abs" => (Builtin::Abs, 1, Ty::Int),
            "dist" if let [from, to, weight] = args[..] => {
                let query = self.check_path_query([from, to], weight, Builtin::Links)?;
                return Some((ExprKind::WeightedDist(query.into()), Ty::Int));
            }
            "reaches" => {
                self.check_arity(name, 3, suffix, span)?;
                let query = self.check_path_query([args[0], args[2]], args[1], Builtin::Procs)?;
                return Some((ExprKind::Reaches(query.into()), Ty::Bool));
            }
            "append" | "concat" => {
                self.check_arity(name, 2, suffix, span)?;
                return Some(self.check_concatenation(builtin, [args[0], args[1]], expected));
            }
            "subsets" => {
                self.check_arity(name, 1, suffix, span)?;
                let set_type = self.unifier.create_variable(TypeClass::DATA).to_set_type();
                let set = self.check_expr(args[0], &set_type);
                return Some((
                    ExprKind::Builtin(Builtin::Subsets, vec![set]),
                    set_type.to_set_type(),
                ));
            }
            "faults" => {
                self.check_arity(name, 2, suffix, span)?;
                return Some((self.check_faults(args[0], args[1], span), Ty::Bool));
            }
            "dist" => (Builtin::Dist, 2, Ty::Int),
            "min" => (Builtin::Min, args.len().max(2), Ty::Int),
            "max" => (Builtin::Max, args.len().max(2), Ty::Int),
            "size" => {
                (Builtin::Size, 1, self.unifier.create_variable(TypeClass::DATA).to_set_type())
            }
            "len" | "empty" | "head" | "last" | "tail" => {
                self.check_arity(name, 1, suffix, span)?;
                return self.check_sequence_function(builtin, args[0], span);
            }
            _ => {
                self.check_arity(name, 0, suffix, span)?;
                return self.check_nullary_builtin(builtin, span);
            }
        };
        self.check_arity(name, expected_count, suffix, span)?;
        let args = args.into_iter().map(|arg| self.check_operand(arg, &ty)).collect();
        Some((ExprKind::Builtin(function, args), Ty::Int))
    }

    /// Checks `name(sequence, suffix)`, where `name` is `append` or `concat`.
    fn check_concatenation(
        &mut self,
        name: &str,
        [sequence, suffix]: [&ast::Expr; 2],
        expected: &Ty,
    ) -> (ExprKind, Ty) {
        let element_type = self.unifier.create_variable(TypeClass::DATA);
        let ty = Ty::Sequence(element_type.clone().into());
        self.unifier.unify(&ty, expected);
        let (builtin, suffix_type) = if name == "append" {
            (Builtin::Append, &element_type)
        } else {
            (Builtin::Concat, &ty)
        };
        let args = vec![self.check_operand(sequence, &ty), self.check_operand(suffix, suffix_type)];
        (ExprKind::Builtin(builtin, args), ty)
    }

    fn check_faults(
        &mut self,
        fault_count: &ast::Expr,
        predicate: &ast::Expr,
        span: Span,
    ) -> ExprKind {
        self.scope.record_dependence(Dependence::StateSpace, span, span, &mut self.reporter);
        let fault_count =
            self.with_max_dependence(Dependence::MemberDefs, "the number of faults", |checker| {
                checker.check_expr(fault_count, &Ty::Int)
            });
        let predicate =
            self.check_condition(predicate, Dependence::StateSpace, "the predicate of `faults`");
        ExprKind::Builtin(Builtin::Faults, vec![fault_count, predicate])
    }

    /// Checks a path between `ends` along the member that `edge` names: a pointer if `range` is
    /// `Procs`, and a weight if it is `Links`.
    fn check_path_query(
        &mut self,
        ends: [&ast::Expr; 2],
        edge: &ast::Expr,
        range: Builtin,
    ) -> Option<PathQuery> {
        let [from, to] = ends.map(|process| self.check_operand(process, &Ty::Int));
        let (span, is_weight) = (edge.span, range == Builtin::Links);
        let member = match &edge.kind {
            ast::ExprKind::Name(name) => self.find_member(&name.text).map(|member| (name, member)),
            _ => None,
        };
        let is_input = |member| {
            !self.table.is_inlined(member)
                && self
                    .table
                    .iter_variables(member)
                    .all(|variable| variable.access == Access::Input)
        };
        let member = member.filter(|(_, member)| !is_weight || is_input(*member));
        let signature = match member {
            Some((_, member)) => Some(self.use_entity(member, span)?.0),
            None => None,
        };
        let is_valid = signature.is_some_and(|signature| {
            signature.params.len() == usize::from(is_weight)
                && signature.iter_types().all(|ty| self.unifier.unify(ty, &Ty::Int))
        });
        let Some((name, member @ Entity::Member(id))) = member.filter(|_| is_valid) else {
            let (message, label) = match is_weight {
                true => (
                    "expected the name of a weight",
                    "declare it as in `input weight[j in nbrs]: 1..9`",
                ),
                false => (
                    "expected the name of a pointer",
                    "declare it as in `public parent: nbrs or nil`",
                ),
            };
            self.reporter.report_error(message, span, label);
            return None;
        };
        self.symbols.record_use(name, self.table.get_name(member).span);
        let [local, second] =
            ["p", "q"].map(|text| self.table.create_local(&Name { text: text.to_owned(), span }));
        let second = is_weight.then_some(second);
        let make_use = |local: &Local| Expr { kind: ExprKind::Local(local.id), span, ty: Ty::Int };
        let (process, args) =
            (Some(make_use(&local).into()), second.iter().map(make_use).collect());
        let edge = Place { id: VariableId::Member(id), process, args, span };
        let set = Expr::new(ExprKind::Builtin(range, Vec::new()), span);
        Some(PathQuery { from, to, binder: Binder { second, ..make_binder(&local, set) }, edge })
    }

    /// Checks the built-in `name`, which takes no arguments.
    fn check_nullary_builtin(&mut self, name: &str, span: Span) -> TypedExprKind {
        if let Some((builtin, ty)) = find_process_attribute(name) {
            if !self.scope.use_current_process() {
                let label = match self.scope.bound().context_name {
                    FIELD_CONTEXT => {
                        "a field has the same type at every process: write `procs`".to_owned()
                    }
                    _ => format!("specify the process, as in `u.{name}`"),
                };
                self.reporter.report_error(format!("`{name}` needs a process"), span, label);
            }
            return Some((ExprKind::Builtin(builtin, vec![Expr::new(ExprKind::This, span)]), ty));
        }
        let (builtin, ty) = match name {
            "n" => (Builtin::N, Ty::Int),
            "diameter" => (Builtin::Diameter, Ty::Int),
            "procs" => (Builtin::Procs, Ty::Int.to_set_type()),
            "deadlock" => (Builtin::Deadlock, self.use_entity(Entity::Deadlock, span)?.0.ty),
            "init" => (Builtin::Init, self.use_entity(Entity::Init, span)?.0.ty),
            "zero" | "defaults" => {
                self.scope.record_dependence(Dependence::State, span, span, &mut self.reporter);
                (if name == "zero" { Builtin::Zero } else { Builtin::Defaults }, Ty::Bool)
            }
            "nil" => return Some(self.check_nil(span)),
            "bool" => {
                return self
                    .make_domain_set(Domain::Bool, span)
                    .map(|(set, ty)| (set.kind, ty.to_set_type()));
            }
            _ => {
                let error = Diagnostic::error("`links` holds pairs").with_label(span, "");
                self.reporter.report_diagnostic(
                    error.with_help("bind both ends, as in `forall (u, v) in links: …`"),
                );
                return None;
            }
        };
        Some((ExprKind::Builtin(builtin, Vec::new()), ty))
    }
}
