//! Prints the checked tree as text. It is the only printer of the language.
//!
//! Invariant: in `Style::Source`, the text of a spec loads as an equivalent spec, provided that
//! no declaration hides a name that another one uses. Bound variables are renamed as needed.

mod declaration;
mod expr;
mod names;
mod stmt;
mod wrap;

use std::fmt::Display;

use itertools::Itertools;
pub use names::NameGenerator;
use rustc_hash::FxHashMap;
use stabcheck_source::Span;
pub use wrap::wrap_lines;

use crate::tree::{ActionId, DefId, Domain, Local, LocalId, MemberId, Spec};

/// The source text of `spec`, with each of `comments` above its declaration or statement.
pub fn print_spec(spec: &Spec, comments: &Comments) -> String {
    Printer { comments: Some(comments), ..Printer::new(spec, Style::Source) }.print_program()
}

/// How names are printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// As the parser reads them.
    Source,
    /// Independently of the user's names for bound variables (`$1`, by nesting depth), for the
    /// process of a block (`$self`) and for `def`s (`#1`, by first use). Baselines store this text.
    Canonical,
}

/// Where a comment is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Anchor {
    /// Above the `program` line.
    Program,
    /// Above the block with this index.
    Block(usize),
    /// Above a variable or `def` of a process.
    Member(MemberId),
    /// Above an action.
    Action(ActionId),
    /// Above each statement with this span.
    Statement(Span),
    /// Above a `def` outside any process.
    Def(DefId),
    /// Above the property with this index, or after the last one if the index is their count.
    Property(usize),
    /// Above the abstraction with this index.
    Abstraction(usize),
}

/// The lines of each comment, without `//`.
pub type Comments = FxHashMap<Anchor, Vec<String>>;

/// A `def`, outside any process or of one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum DefRef {
    Global(DefId),
    Member(MemberId),
}

/// Prints the nodes of one spec.
pub(crate) struct Printer<'a> {
    spec: &'a Spec,
    style: Style,
    comments: Option<&'a Comments>,
    /// The declared names, which a bound variable must not hide.
    names: NameGenerator,
    process_name: String,
    /// The name of a `type` for each enumeration.
    enum_names: Vec<String>,
    /// The bound variables in scope, innermost last.
    locals: Vec<(LocalId, String)>,
    /// In the canonical style, the `def`s in order of first use.
    numbered_defs: Vec<DefRef>,
    /// In the source style, the generated name of each structured type that is used as a set.
    set_aliases: Vec<(String, Domain)>,
}

impl<'a> Printer<'a> {
    pub fn new(spec: &'a Spec, style: Style) -> Self {
        let mut names = NameGenerator::from_spec(spec);
        let process_name = names.generate_name(if style == Style::Source { "i" } else { "$self" });
        let enum_names = spec.enums.iter().map(|_| names.generate_name("Values")).collect();
        let (locals, numbered_defs, set_aliases) = Default::default();
        Self {
            spec,
            style,
            comments: None,
            names,
            process_name,
            enum_names,
            locals,
            numbered_defs,
            set_aliases,
        }
    }

    /// Calls `print`, and then removes the variables that it bound from the scope.
    fn with_scope<T>(&mut self, print: impl FnOnce(&mut Self) -> T) -> T {
        let outer_count = self.locals.len();
        let result = print(self);
        self.locals.truncate(outer_count);
        result
    }

    /// Adds `local` to the scope, and returns its printed name.
    fn bind_local(&mut self, local: &Local) -> String {
        let name = match self.style {
            Style::Source => self.names.find_unused_name(&local.name.text, |name| {
                self.locals.iter().any(|(_, bound_name)| bound_name == name)
            }),
            Style::Canonical => format!("${}", self.locals.len() + 1),
        };
        self.locals.push((local.id, name.clone()));
        name
    }

    fn get_local_name(&self, id: LocalId) -> &str {
        let binding = self.locals.iter().rfind(|(bound_id, _)| *bound_id == id);
        &binding.expect("a local is used only in its scope").1
    }

    fn print_def_name(&mut self, def: DefRef) -> String {
        match (self.style, def) {
            (Style::Source, DefRef::Global(id)) => self.spec.defs[id.0].name.text.clone(),
            (Style::Source, DefRef::Member(id)) => self.spec.member_names[id.0].clone(),
            (Style::Canonical, _) => {
                let index = self.numbered_defs.iter().position(|known| *known == def);
                let index = index.unwrap_or_else(|| {
                    self.numbered_defs.push(def);
                    self.numbered_defs.len() - 1
                });
                match def {
                    // In another block it is a variable, whose name is part of the meaning.
                    DefRef::Member(id) if self.spec.is_variable(id) => {
                        self.spec.member_names[id.0].clone()
                    }
                    _ => format!("#{}", index + 1),
                }
            }
        }
    }

    /// The lines of the comment at `anchor`, each with its line end.
    fn print_comment(&self, anchor: Anchor) -> String {
        let lines = self.comments.and_then(|comments| comments.get(&anchor)).into_iter().flatten();
        lines.map(|line| format!("{}\n", format!("// {line}").trim_end())).collect()
    }
}

/// `items` between `open` and `close`, or nothing if there are none.
fn print_list<T: Display>(open: &str, items: impl IntoIterator<Item = T>, close: &str) -> String {
    let items = items.into_iter().join(", ");
    if items.is_empty() { items } else { format!("{open}{items}{close}") }
}

/// `head { body }` with `body` indented, and a final line end.
pub(crate) fn print_braced(head: &str, body: &str) -> String {
    let indent_line = |line: &str| format!("{}\n", format!("    {line}").trim_end());
    format!("{head} {{\n{}}}\n", body.trim_end().lines().map(indent_line).join(""))
}
