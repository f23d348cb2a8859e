//! Generates names that collide with no other.

use itertools::chain;
use rustc_hash::FxHashSet;

use crate::BUILT_IN_NAMES;
use crate::tree::{Expr, ExprKind, Keyword, Spec};
use crate::visit::{Visitor, walk_expr, walk_spec};

/// The built-in names that are in use only for a spec whose printed text has them. Users' names
/// are often among these, and should not be changed without need.
#[rustfmt::skip]
const RARELY_PRINTED_NAMES: &[&str] = &[
    "append", "concat", "defaults", "faults", "in_nbrs", "last", "out_nbrs", "reaches", "subsets",
    "tail",
];

/// A set of names in use. By default it holds the common built-in names.
#[derive(Clone, Debug)]
pub struct NameGenerator(FxHashSet<String>);

impl Default for NameGenerator {
    fn default() -> Self {
        let names = BUILT_IN_NAMES.iter().map(|(name, _)| *name);
        Self(names.filter(|name| !RARELY_PRINTED_NAMES.contains(name)).map(str::to_owned).collect())
    }
}

/// Marks the built-in names of the visited expressions as used.
impl Visitor for NameGenerator {
    fn visit_expr(&mut self, expr: &Expr) {
        let name = match expr.kind {
            ExprKind::Builtin(builtin, _) => Some(builtin.to_keyword()),
            ExprKind::Reaches(_) => Some("reaches"),
            _ => None,
        };
        if let Some(name) = name.filter(|name| !self.0.contains(*name)) {
            self.0.insert(name.to_owned());
        }
        walk_expr(self, expr);
    }
}

impl NameGenerator {
    /// The built-in names that the text of `spec` may need.
    pub fn from_builtins(spec: &Spec) -> Self {
        let mut generator = Self::default();
        walk_spec(&mut generator, spec);
        generator
    }

    /// The built-in names, and the names of the values that `spec` declares.
    pub(super) fn from_spec(spec: &Spec) -> Self {
        let declared_names = chain!(
            spec.consts.iter().map(|constant| &constant.name),
            spec.defs.iter().map(|def| &def.name),
            spec.globals.iter().map(|global| &global.name),
            spec.enums.iter().flat_map(|enumeration| &enumeration.values),
            spec.messages.iter().map(|message| &message.name),
            spec.messages.iter().flat_map(|message| &message.kinds).map(|kind| &kind.name),
        );
        let mut generator = Self::from_builtins(spec);
        generator
            .0
            .extend(declared_names.map(|name| &name.text).chain(&spec.member_names).cloned());
        generator
    }

    /// The first of `preferred_name`, `preferred_name_2`, … that is neither in use nor
    /// `is_excluded`.
    pub fn find_unused_name(
        &self,
        preferred_name: &str,
        is_excluded: impl Fn(&str) -> bool,
    ) -> String {
        let numbered_names = (2..).map(|number| format!("{preferred_name}_{number}"));
        let mut names = chain!([preferred_name.to_owned()], numbered_names);
        names
            .find(|name| !self.0.contains(name) && !is_excluded(name))
            .expect("the range is infinite")
    }

    /// Returns an unused name like `preferred_name`, and marks it as used.
    pub fn generate_name(&mut self, preferred_name: &str) -> String {
        let name = self.find_unused_name(preferred_name, |_| false);
        self.0.insert(name.clone());
        name
    }
}
