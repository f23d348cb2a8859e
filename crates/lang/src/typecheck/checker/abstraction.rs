//! Checks an `abstraction`: the abstract program, and the refinement mapping from concrete states
//! to abstract states.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use stabcheck_source::{Diagnostic, Span};

use super::TypeChecker;
use crate::SymbolKind;
use crate::load::CompilationUnit;
use crate::syntax::ast::{self, ExprKind as Syntax};
use crate::tree::{Abstraction, Mapping, Message, MessageId, Place, Ty, VariableId};
use crate::typecheck::reporter::format_count;
use crate::typecheck::resolver::{Parameter, ResolvedEntity};
use crate::typecheck::scope::Dependence;
use crate::typecheck::symbol_table::Entity;

impl TypeChecker {
    pub(super) fn check_abstractions(&mut self, program: &ast::Program, units: &[CompilationUnit]) {
        let declarations = program.items.iter().filter_map(|item| match item {
            ast::Item::Abstraction(abstraction) => Some(abstraction),
            _ => None,
        });
        for (syntax, unit) in declarations.zip(units) {
            self.symbols.record_declaration(&syntax.name, SymbolKind::Type, syntax.name.span);
            let mut abstract_checker = TypeChecker::default();
            let spec = abstract_checker.check_program(unit);
            self.reporter.check_distinct(syntax.consts.iter().map(|(name, _)| name));
            let consts = syntax.consts.iter().filter_map(|(name, value)| {
                let (id, ty) = abstract_checker.find_settable_const(name)?;
                let ty = self.import_type(&abstract_checker, &ty, name.span);
                Some((
                    id,
                    self.with_max_dependence(Dependence::Constants, "a `const`", |checker| {
                        checker.check_expr(value, &ty)
                    }),
                ))
            });
            let consts = consts.collect();
            let mappings = syntax.mappings.iter();
            let mappings = mappings.filter_map(|mapping| {
                self.with_scope(|checker| checker.check_mapping(&mut abstract_checker, mapping))
            });
            let mappings = mappings.collect_vec();

            let defaults = self.find_default_mappings(&mut abstract_checker, syntax, &mappings);

            let (diagnostics, symbols) = abstract_checker.take_diagnostics_and_symbols();
            self.reporter.append_diagnostics(diagnostics);
            self.symbols.add_abstract_program(symbols);
            let name = syntax.name.clone();
            self.spec.abstractions.push(Abstraction { name, spec, consts, mappings, defaults });
        }
    }

    fn check_mapping(
        &mut self,
        abstract_checker: &mut TypeChecker,
        mapping: &ast::Mapping,
    ) -> Option<Mapping> {
        let span = mapping.variable.span;
        let (binders, _) = self.check_indices(&mapping.binders, span.extend_to(mapping.value.span));
        let (base, indices) = mapping.variable.split_indices();
        let (process, name) = match &base.kind {
            Syntax::Member(process, name) => (Some(process), name),
            Syntax::Name(name) => (None, name),
            _ => {
                self.reporter.report_error("expected a variable of the abstract program", span, "");
                return None;
            }
        };
        let get_name = |id: &VariableId| abstract_checker.table.get_name((*id).into());
        let mut variables = abstract_checker.table.list_variables();
        variables.retain(|id| matches!(id, VariableId::Member(_)) == process.is_some());
        let Some(&id) = variables.iter().find(|id| get_name(id).text == name.text) else {
            let known_names = variables.iter().map(|id| &*get_name(id).text);
            let error =
                self.reporter.make_unknown_name_error("abstract variable", name, known_names);
            self.reporter.report_diagnostic(
                error.with_note(
                    "a line is `u.x = VALUE for u in procs`, or `x = VALUE` for a global",
                ),
            );
            return None;
        };
        self.symbols.record_use(name, get_name(&id).span);
        let signature = abstract_checker.resolve_entity(id.into(), span)?.signature;
        if indices.len() != signature.params.len() {
            let expected = format_count(signature.params.len(), "index", "indices");
            self.reporter.report_error(format!("`{}` takes {expected}", name.text), span, "");
            return None;
        }
        let (process, args) = self.with_max_dependence(
            Dependence::MemberDefs,
            "the left side of a mapping",
            |checker| {
                let process = process.map(|process| checker.check_expr(process, &Ty::Int).into());
                let check_index = |(index, param): (&ast::Expr, &Parameter)| {
                    let ty = checker.import_type(abstract_checker, &param.ty, index.span);
                    checker.check_expr(index, &ty)
                };
                (process, indices.into_iter().zip(&signature.params).map(check_index).collect())
            },
        );
        let ty = self.import_type(abstract_checker, &signature.ty, span);
        self.nil_uses.add_optional_type(ty.clone());
        let value = self.with_max_dependence(Dependence::State, "a mapping", |checker| {
            checker.check_expr(&mapping.value, &ty)
        });
        Some(Mapping { binders, variable: Place { id, process, args, span }, value })
    }

    /// Pairs each abstract variable with the concrete member of the same name and type. Reports a
    /// variable that has neither a pair nor a mapping, unless `mappings` lacks a line of `syntax`
    /// because of an error.
    fn find_default_mappings(
        &mut self,
        abstract_checker: &mut TypeChecker,
        syntax: &ast::Abstraction,
        mappings: &[Mapping],
    ) -> Vec<(VariableId, VariableId)> {
        let is_complete = mappings.len() == syntax.mappings.len();
        let mapped_variables: FxHashSet<_> =
            mappings.iter().map(|mapping| mapping.variable.id).collect();
        let mut defaults = Vec::new();
        for abstract_variable in abstract_checker.table.list_variables() {
            let name = abstract_checker.table.get_name(abstract_variable.into()).clone();
            let concrete = match (abstract_variable, self.table.find_top_level(&name.text)) {
                (VariableId::Global(_), Some(Entity::Global(id))) => Some(VariableId::Global(id)),
                (VariableId::Global(_), _) => None,
                _ => self
                    .table
                    .find_visible_member(&name.text, self.table.get_ancestors(self.scope.site()))
                    .map(VariableId::Member),
            };
            if let Some(concrete) = concrete.filter(|concrete| {
                self.is_default_mapping(*concrete, abstract_checker, abstract_variable)
                    == Some(true)
            }) {
                defaults.push((abstract_variable, concrete));
            } else if is_complete && !mapped_variables.contains(&abstract_variable) {
                let error = Diagnostic::error(format!("the abstract `{}` has no value", name.text))
                    .with_label(syntax.name.span, "")
                    .with_label(name.span, "declared here")
                    .with_help(
                        "give it a line in the mapping, or a variable of the same name and type",
                    );
                self.reporter.report_diagnostic(error);
            }
        }
        defaults
    }

    fn is_default_mapping(
        &mut self,
        concrete: VariableId,
        abstract_checker: &mut TypeChecker,
        abstract_variable: VariableId,
    ) -> Option<bool> {
        let ResolvedEntity { signature, dependencies } =
            self.resolve_entity(concrete.into(), Span::default())?;
        let concrete_types =
            signature.iter_types().map(|ty| Some(self.unifier.resolve_type(ty))).collect_vec();
        let abstract_signature =
            abstract_checker.resolve_entity(abstract_variable.into(), Span::default())?.signature;
        let expected = abstract_signature
            .iter_types()
            .map(|ty| self.translate_type(abstract_checker, ty))
            .collect_vec();
        Some(dependencies.level <= Dependence::State && concrete_types == expected)
    }

    /// As [`Self::translate_type`], but reports an error at `span` if there is no such type.
    fn import_type(&mut self, abstract_checker: &TypeChecker, ty: &Ty, span: Span) -> Ty {
        self.translate_type(abstract_checker, ty).unwrap_or_else(|| {
            let label = "declare one with the same kinds and fields";
            self.reporter.report_error("this program lacks the abstract message type", span, label);
            Ty::Unknown
        })
    }

    /// The concrete program's equivalent of `ty`, a type of `abstract_checker`. A missing
    /// enumeration is imported; a missing message type gives `None`.
    fn translate_type(&mut self, abstract_checker: &TypeChecker, ty: &Ty) -> Option<Ty> {
        Some(match &abstract_checker.unifier.resolve_shape(ty) {
            Ty::Enum(id) => {
                let values = &abstract_checker.table.enums()[id.0].values;
                Ty::Enum(self.table.import_enum(values, self.scope.site().layer))
            }
            Ty::Message(id) => {
                let index = (0..self.spec.messages.len())
                    .find(|&index| self.has_same_shape(abstract_checker, MessageId(index), *id));
                Ty::Message(MessageId(index?))
            }
            Ty::Set(member) => self.translate_type(abstract_checker, member)?.to_set_type(),
            Ty::Channel(element) => {
                Ty::Channel(self.translate_type(abstract_checker, element)?.into())
            }
            Ty::Sequence(element) => {
                Ty::Sequence(self.translate_type(abstract_checker, element)?.into())
            }
            Ty::Tuple(components) => {
                let components =
                    components.iter().map(|ty| self.translate_type(abstract_checker, ty));
                Ty::Tuple(components.collect::<Option<_>>()?)
            }
            Ty::Table(key, entry) => self
                .translate_type(abstract_checker, entry)?
                .into_table_type(self.translate_type(abstract_checker, key)?),
            Ty::Variable(_) => Ty::Unknown,
            scalar_type => scalar_type.clone(),
        })
    }

    /// Whether the message type `id` has the kinds and fields of `abstract_id`.
    fn has_same_shape(
        &self,
        abstract_checker: &TypeChecker,
        id: MessageId,
        abstract_id: MessageId,
    ) -> bool {
        let (mut pairs, mut visited) =
            (vec![(Ty::Message(id), Ty::Message(abstract_id))], FxHashSet::default());
        while let Some(pair) = pairs.pop() {
            let is_equal = match pair {
                (Ty::Message(a), Ty::Message(b)) if visited.insert((a, b)) => {
                    let (a, b) = (&self.spec.messages[a.0], &abstract_checker.spec.messages[b.0]);
                    pairs.extend(iter_field_types(a).zip(iter_field_types(b)));
                    list_member_names(a) == list_member_names(b)
                }
                (Ty::Message(_), Ty::Message(_)) => true,
                (Ty::Enum(a), Ty::Enum(b)) => {
                    self.table.find_enum(&abstract_checker.table.enums()[b.0].values) == Some(a)
                }
                (Ty::Set(a), Ty::Set(b)) | (Ty::Sequence(a), Ty::Sequence(b)) => {
                    pairs.push((*a, *b));
                    true
                }
                (Ty::Table(a, x), Ty::Table(b, y)) => {
                    pairs.extend([(*a, *b), (*x, *y)]);
                    true
                }
                (Ty::Tuple(a), Ty::Tuple(b)) if a.len() == b.len() => {
                    pairs.extend(a.into_iter().zip(b));
                    true
                }
                (a, b) => a == b,
            };
            if !is_equal {
                return false;
            }
        }
        true
    }
}

fn iter_field_types(message: &Message) -> impl Iterator<Item = Ty> {
    message.kinds.iter().flat_map(|kind| &kind.fields).map(|(_, domain)| Ty::from_domain(domain))
}

/// The name of each kind of `message`, unless it is a record, with the names of its fields.
fn list_member_names(message: &Message) -> Vec<(Option<&str>, Vec<&str>)> {
    let kinds = message.kinds.iter().map(|kind| {
        let field_names = kind.fields.iter().map(|(name, _)| &*name.text).collect();
        ((!message.is_record).then_some(&*kind.name.text), field_names)
    });
    kinds.collect()
}
