//! Reports type mismatches.

use itertools::Itertools;
use stabcheck_source::{Diagnostic, Span};

use super::TypeChecker;
use crate::tree::{EnumId, Ty};
use crate::typecheck::unifier::TypeClass;

impl TypeChecker {
    /// Unifies `found`, the type of the expression at `span`, with `expected`, or reports an error.
    pub(super) fn expect_type(&mut self, span: Span, found: &Ty, expected: &Ty) {
        if self.unifier.unify(expected, found) {
            return;
        }
        let message = format!(
            "expected {}, found {}",
            self.describe_type(expected),
            self.describe_type(found)
        );
        let (expected_shape, found_shape) =
            (self.simplify_type(expected), self.simplify_type(found));
        let help = match (&expected_shape, &found_shape) {
            (Ty::Bool, Ty::Int) => Some("compare it, as in `x != 0`"),
            (Ty::Int, Ty::Bool) => Some("for a number, write `if … then 1 else 0`"),
            (Ty::Int, Ty::Enum(_)) => Some("an enumeration has only `==` and `!=`"),
            (Ty::Set(_), Ty::Int) => Some("a range is written `lo..hi`, and a set `{1, 3}`"),
            (_, Ty::Channel(_)) => {
                Some("read a channel with `len(c)`, `head(c)`, `c[k]` or `m in c`")
            }
            (Ty::Int, Ty::Set(_)) => {
                Some("sets have `union`, `minus`, `intersect`, `subset` and `size(S)`")
            }
            (Ty::Int, Ty::Tuple(_)) => {
                Some("tuples are compared with tuples, and ordered only if they hold integers")
            }
            (Ty::Int, Ty::Sequence(_)) => {
                Some("sequences have `len(s)`, `append(s, e)` and `concat(s, t)`")
            }
            (Ty::Int | Ty::Message(_), Ty::Message(_)) => Some(
                "if a `def` reads a field of this, declare its parameter, as in `def f(e: Entry)`",
            ),
            (Ty::Set(_), Ty::Sequence(_)) => Some(
                "a sequence has `len(s)`, and its set is `{e in s}`; declare a parameter that is one, \
                 as in `def f(s: seq(3) of T)`",
            ),
            (Ty::Set(_), Ty::Table(..)) => Some("a set is written `{1, 3}`"),
            (Ty::Sequence(_), Ty::Set(_)) => Some("a sequence is written `[1, 3]`"),
            (Ty::Sequence(_), Ty::Table(..)) => {
                Some("an array is not a sequence: range over its keys")
            }
            (Ty::Message(_), Ty::Tuple(_)) => {
                Some("name the record or the kind, as in `Entry(2, 0)`")
            }
            (Ty::Table(..), found) if found.is_scalar() => {
                Some("for every element, write `[k in SET: VALUE]`")
            }
            (expected, Ty::Table(..)) if expected.is_scalar() => {
                Some("select an element, as in `a[k]`")
            }
            _ => None,
        };
        let help = help.map(str::to_owned);
        self.reporter.report_diagnostic(Diagnostic {
            help,
            ..Diagnostic::error(message).with_label(span, "")
        });
        // Prevents follow-up errors in the other expressions of this type variable.
        if let Ty::Variable(_) = self.unifier.resolve_head(expected) {
            self.unifier.unify(expected, &Ty::Unknown);
        }
    }

    /// The outermost constructor of `ty`. A type that need only be ordered counts as an integer.
    fn simplify_type(&self, ty: &Ty) -> Ty {
        match self.unifier.resolve_shape(ty) {
            Ty::Variable(variable) if self.unifier.get_class(variable).is_ordered() => Ty::Int,
            ty => ty,
        }
    }

    /// `ty` as a noun phrase, such as "a set of integers".
    pub(super) fn describe_type(&self, ty: &Ty) -> String {
        let describe_container = |container: &str, inner: &Ty| match self.simplify_type(inner) {
            Ty::Bool => format!("{container} of booleans"),
            Ty::Int => format!("{container} of integers"),
            Ty::Enum(id) => format!("{container} of {}", self.describe_enum(id)),
            Ty::Message(id) => format!("{container} of `{}`", self.spec.messages[id.0].name.text),
            Ty::Set(_) => format!("{container} of sets"),
            Ty::Table(..) => format!("{container} of tables"),
            Ty::Sequence(_) => format!("{container} of sequences"),
            Ty::Tuple(_) => format!("{container} of tuples"),
            _ => container.to_owned(),
        };
        match self.simplify_type(ty) {
            Ty::Bool => "a boolean".into(),
            Ty::Int => "an integer".into(),
            Ty::Enum(id) => format!("a value of {}", self.describe_enum(id)),
            Ty::Message(id) => {
                let message = &self.spec.messages[id.0];
                let noun = if message.is_record { "record" } else { "message" };
                format!("a {noun} of `{}`", message.name.text)
            }
            Ty::Set(member) => describe_container("a set", &member),
            Ty::Table(key, entry) => match self.simplify_type(&key) {
                Ty::Enum(id) => format!(
                    "{} by {}",
                    describe_container("a table", &entry),
                    self.describe_enum(id)
                ),
                _ => describe_container("a table", &entry),
            },
            Ty::Sequence(element) => describe_container("a sequence", &element),
            Ty::Tuple(components) => format!("a tuple of {} values", components.len()),
            Ty::Channel(element) => describe_container("a channel", &element),
            Ty::Variable(variable) if self.unifier.get_class(variable) == TypeClass::SCALAR => {
                "a boolean, an integer or a value of an enumeration".into()
            }
            Ty::Variable(variable) if self.unifier.get_class(variable) == TypeClass::VALUE => {
                "a single value".into()
            }
            Ty::Variable(_) | Ty::Unknown => "a value".into(),
        }
    }

    fn describe_enum(&self, id: EnumId) -> String {
        let values = &self.table.enums()[id.0].values;
        let ellipsis = if values.len() > 4 { ", …" } else { "" };
        format!(
            "`enum {{ {}{ellipsis} }}`",
            values.iter().take(4).map(|value| &value.text).join(", ")
        )
    }
}
