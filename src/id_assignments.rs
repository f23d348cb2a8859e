//! `--ids`: the assignments of ids that the graphs of a plan take.

use std::str::FromStr;

use stabcheck_lang::tree::{self, Access, Builtin, ExprKind};
use stabcheck_lang::visit::{self, Visitor};
use stabcheck_source::Diagnostic;
use stabcheck_topology::{Graph, GraphFamily};

/// Selects the ids of the processes of each graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IdAssignments {
    /// The ids that the graph has.
    #[default]
    Given,
    /// Each assignment of the ids 1 to n, once up to isomorphism.
    All,
}

impl FromStr for IdAssignments {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "given" => Ok(Self::Given),
            "all" => Ok(Self::All),
            _ => Err(
                "expected `all` or `given`; one assignment is a graph, as in `ring:3@ids=2,1,3`"
                    .into(),
            ),
        }
    }
}

impl IdAssignments {
    /// Replaces each graph of `family` by the selected assignments.
    pub(crate) fn expand_family(
        self,
        spec: &tree::Spec,
        family: &mut GraphFamily,
    ) -> Result<(), Diagnostic> {
        match self {
            Self::Given => Ok(()),
            Self::All => family.expand_id_assignments(|name| has_input(spec, name)),
        }
    }

    /// Returns a note if `spec` uses `left` or `right`, and an assignment makes them non-neighbours
    /// in one of `graphs`.
    pub(crate) fn describe_ring_mismatch<'a>(
        self,
        spec: &tree::Spec,
        mut graphs: impl Iterator<Item = &'a Graph>,
    ) -> Option<String> {
        if self == Self::Given || !uses_builtin(spec, &[Builtin::Left, Builtin::Right]) {
            return None;
        }
        let graph = graphs.find(|graph| {
            let mut successive_pairs = graph.processes().zip(graph.processes().skip(1));
            successive_pairs.any(|(u, v)| !graph.are_adjacent(u, v))
        })?;
        Some(format!(
            "`left` and `right` are i - 1 and i + 1 under `--ids all` too, so on `{}` they are not \
             always neighbours; to follow a ring whatever its ids, use `in_nbrs` and `out_nbrs` on \
             `directed-ring:N`",
            graph.name
        ))
    }
}

/// Whether `spec` or one of its abstract programs declares an input called `name`.
fn has_input(spec: &tree::Spec, name: &str) -> bool {
    let mut variables = spec.blocks.iter().flat_map(|block| &block.variables);
    variables.any(|variable| variable.access == Access::Input && variable.name.text == name)
        || spec.abstractions.iter().any(|abstraction| has_input(&abstraction.spec, name))
}

/// Whether one of `builtins` occurs in `spec` or in one of its abstract programs.
pub(crate) fn uses_builtin(spec: &tree::Spec, builtins: &[Builtin]) -> bool {
    struct BuiltinFinder<'a> {
        builtins: &'a [Builtin],
        is_found: bool,
    }
    impl Visitor for BuiltinFinder<'_> {
        fn visit_expr(&mut self, expr: &tree::Expr) {
            if let ExprKind::Builtin(builtin, _) = &expr.kind {
                self.is_found |= self.builtins.contains(builtin);
            }
            visit::walk_expr(self, expr);
        }
    }
    let mut finder = BuiltinFinder { builtins, is_found: false };
    visit::walk_spec(&mut finder, spec);
    finder.is_found
        || spec.abstractions.iter().any(|abstraction| uses_builtin(&abstraction.spec, builtins))
}
