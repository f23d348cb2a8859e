//! Checks properties and `observes` lines.

use super::TypeChecker;
use super::name::Resolution;
use crate::SymbolKind;
use crate::syntax::ast;
use crate::tree::{AbstractionId, Claim, Expr, Name, Observation, Property, Ty};
use crate::typecheck::scope::Dependence;
use crate::typecheck::unifier::TypeClass;

impl TypeChecker {
    pub(super) fn check_properties(&mut self, program: &ast::Program) {
        let (mut properties, mut abstractions) = (Vec::new(), Vec::new());
        for item in &program.items {
            match item {
                ast::Item::Property(property) => properties.push(property),
                ast::Item::Abstraction(abstraction) => abstractions.push(&abstraction.name),
                _ => {}
            }
        }
        self.reporter.check_distinct(properties.iter().map(|property| &property.name));
        self.reporter.check_distinct(abstractions.iter().copied());
        for ast::Property { name, expect_fails, claim, span } in properties {
            self.symbols.record_declaration(name, SymbolKind::Property, name.span.extend_to(*span));
            if let Some(claim) = self.check_claim(claim, &abstractions) {
                let (name, expect_fails, span) = (name.clone(), *expect_fails, *span);
                self.spec.properties.push(Property { name, expect_fails, claim, span });
            }
        }
    }

    fn check_claim(&mut self, claim: &ast::Claim, abstractions: &[&Name]) -> Option<Claim> {
        Some(match claim {
            ast::Claim::Closed(predicate) => Claim::Closed(self.check_predicate(predicate)),
            ast::Claim::Converges { from, to, silently, within } => Claim::Converges {
                from: from.as_ref().map(|from| self.check_predicate(from)),
                to: self.check_predicate(to),
                silently: *silently,
                within: within.as_ref().map(|(bound, unit)| {
                    (
                        self.with_max_dependence(Dependence::MemberDefs, "a bound", |checker| {
                            checker.check_expr(bound, &Ty::Int)
                        }),
                        *unit,
                    )
                }),
            },
            ast::Claim::ConvergesWeakly { from, to } => Claim::ConvergesWeakly {
                from: from.as_ref().map(|from| self.check_predicate(from)),
                to: self.check_predicate(to),
            },
            ast::Claim::Reachable { start, target, formula } => {
                let start = self.check_predicate(start);
                match formula {
                    Some((keyword, formula))
                        if !matches!(self.resolve_name(keyword, &Ty::Bool), Resolution::None) =>
                    {
                        Claim::From { start, formula: self.check_expr(formula, &Ty::Bool) }
                    }
                    _ => Claim::Reachable { start, target: self.check_predicate(target) },
                }
            }
            ast::Claim::From(start, formula) => {
                let start = self.check_predicate(start);
                if let ast::ExprKind::Name(name) = &formula.kind
                    && name.text == "serializable"
                    && let Resolution::None = self.resolve_name(name, &Ty::Bool)
                {
                    return Some(Claim::Serializable { start });
                }
                Claim::From { start, formula: self.check_expr(formula, &Ty::Bool) }
            }
            ast::Claim::Refines(start, name, part) => {
                let start = self.check_predicate(start);
                let known_names = abstractions.iter().map(|abstraction| &*abstraction.text);
                let Some(index) =
                    known_names.clone().position(|known_name| known_name == name.text)
                else {
                    self.reporter.report_diagnostic(self.reporter.make_unknown_name_error(
                        "abstraction",
                        name,
                        known_names,
                    ));
                    return None;
                };
                self.symbols.record_use(name, abstractions[index].span);
                Claim::Refines { start, abstraction: AbstractionId(index), part: *part }
            }
        })
    }

    /// Checks `expr` as a state predicate.
    pub fn check_predicate(&mut self, expr: &ast::Expr) -> Expr {
        let predicate = self.check_condition(expr, Dependence::StateSpace, "a predicate on states");
        self.resolve_types(predicate)
    }

    pub(super) fn check_observation(
        &mut self,
        values: &[ast::Expr],
        binders: &[ast::Binder],
    ) -> Observation {
        self.with_scope(|checker| {
            let (binders, _) = checker
                .check_indices(binders, values[0].span.extend_to(values[values.len() - 1].span));
            let check_value = |value| {
                let (value, _) = checker.with_max_dependence(
                    Dependence::State,
                    "what a process observes",
                    |checker| checker.infer_expr(value, TypeClass::ANY),
                );
                value
            };
            Observation { binders, values: values.iter().map(check_value).collect() }
        })
    }
}
