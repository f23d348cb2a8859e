//! The actions in the symbol table, which derived programs may extend, rename and drop.

use std::sync::Arc;

use stabcheck_source::Diagnostic;

use super::collector::DeclarationCollector;
use super::{Located, Site, SymbolTable};
use crate::syntax::ast;
use crate::tree::{ActionId, FairnessKind, Name};
use crate::typecheck::reporter::{Reporter, format_count};
use crate::{SymbolKind, Symbols};

/// The actions that have one name, in different blocks.
#[derive(Clone)]
pub(super) struct ActionGroup {
    /// The name after renaming.
    pub name: Name,
    /// Indices into the table's `action_declarations`. `drop action` clears them.
    declaration_indices: Vec<usize>,
    /// The last layer with a `drop action` for this name.
    dropping_layer: Option<usize>,
    /// Whether the last declaration is outside any process. It is then the only one.
    is_global: bool,
}

/// One `action` declaration, with the `extend action` declarations that apply to it.
#[derive(Clone)]
pub struct ActionDeclaration {
    pub id: ActionId,
    pub syntax: Arc<ast::Action>,
    pub site: Site,
    /// The name after the last `as`.
    pub new_name: Option<Name>,
    pub extensions: Vec<Located<Arc<ast::Extension>>>,
}

impl SymbolTable {
    pub fn iter_action_ids(&self) -> impl Iterator<Item = ActionId> + use<> {
        (0..self.action_groups.len()).map(ActionId)
    }

    /// Every declaration of an action in source order, including dropped ones.
    pub fn action_declarations(&self) -> &[ActionDeclaration] {
        &self.action_declarations
    }

    /// The indices in [`Self::action_declarations`] of the actions `id` that are not dropped.
    pub fn get_declaration_indices(&self, id: ActionId) -> &[usize] {
        &self.action_groups[id.0].declaration_indices
    }

    pub fn is_action_name(&self, name: &str) -> bool {
        self.action_ids.contains_key(name)
    }

    /// Whether the action `id` is declared outside any process.
    pub fn is_global_action(&self, id: ActionId) -> bool {
        self.action_groups[id.0].is_global
    }

    /// Whether an action called `name` is declared outside any process.
    pub fn is_global_action_name(&self, name: &str) -> bool {
        self.action_ids.get(name).is_some_and(|id| self.is_global_action(*id))
    }

    /// Whether some declaration of the action `id` is not `optional`.
    pub fn is_required_action(&self, id: ActionId) -> bool {
        let mut actions =
            self.get_declaration_indices(id).iter().map(|&index| &self.action_declarations[index]);
        actions.any(|action| action.syntax.fairness_kind != FairnessKind::Optional)
    }

    /// Whether a program that extends that of `site` drops the action `name`, and none redeclares it.
    pub fn is_dropped_later(&self, name: &str, site: Site) -> bool {
        self.action_ids.get(name).map(|id| &self.action_groups[id.0]).is_some_and(|group| {
            group.declaration_indices.is_empty() && group.dropping_layer > Some(site.layer)
        })
    }

    /// The action `name`, whose use is recorded in `symbols`. Reports an unknown or dropped action.
    pub fn resolve_action(
        &self,
        name: &Name,
        symbols: &mut Symbols,
        reporter: &mut Reporter,
    ) -> Option<ActionId> {
        let Some(&id) = self.action_ids.get(&name.text) else {
            let known_names = self.action_ids.keys().map(String::as_str);
            reporter.report_diagnostic(reporter.make_unknown_name_error(
                "action",
                name,
                known_names,
            ));
            return None;
        };
        let Some(&first_index) = self.get_declaration_indices(id).first() else {
            reporter.report_error(format!("the action `{}` is dropped", name.text), name.span, "");
            return None;
        };
        symbols.record_use(name, self.action_declarations[first_index].syntax.name.span);
        Some(id)
    }
}

impl DeclarationCollector<'_> {
    pub fn declare_action(&mut self, action: &Arc<ast::Action>, site: Site) {
        let (name, table) = (&action.name, &mut self.table);
        let next_id = ActionId(table.action_groups.len());
        let id = *table.action_ids.entry(name.text.clone()).or_insert(next_id);
        if id == next_id {
            table.action_groups.push(ActionGroup {
                name: name.clone(),
                declaration_indices: Vec::new(),
                dropping_layer: None,
                is_global: false,
            });
        }
        let group = &table.action_groups[id.0];
        if let Some(&index) = group.declaration_indices.last()
            && let previous = &table.action_declarations[index]
            && (table.has_common_process(previous.site, site) || group.name.text != name.text)
        {
            return self.reporter.report_duplicate(name, previous.syntax.name.span);
        }
        let group = &mut table.action_groups[id.0];
        if group.declaration_indices.is_empty() {
            group.name = name.clone();
        }
        group.is_global = site.block.is_none();
        group.declaration_indices.push(table.action_declarations.len());
        table.action_declarations.push(ActionDeclaration {
            id,
            syntax: action.clone(),
            site,
            new_name: None,
            extensions: Vec::new(),
        });
        self.symbols.record_declaration(name, get_symbol_kind(site), action.span);
    }

    pub fn drop_action(&mut self, name: &Name, site: Site) {
        if let Some(id) = self.resolve_changed_action(name, site)
            && self.require_unconditional_block("dropped", name, site)
        {
            let group = &mut self.table.action_groups[id.0];
            group.declaration_indices.clear();
            group.dropping_layer = Some(site.layer);
        }
    }

    pub fn declare_extension(&mut self, extension: &Arc<ast::Extension>, site: Site) {
        let name = &extension.name;
        let Some(id) = self.resolve_changed_action(name, site) else { return };
        let mut new_name = extension.rename.clone();
        new_name.take_if(|new_name| !self.require_unconditional_block("renamed", new_name, site));
        let table = &mut self.table;
        if let Some(new_name) = &new_name {
            let named_id = *table.action_ids.entry(new_name.text.clone()).or_insert(id);
            if named_id != id {
                return self
                    .reporter
                    .report_duplicate(new_name, table.action_groups[named_id.0].name.span);
            }
            table.action_groups[id.0].name = new_name.clone();
            self.symbols.record_declaration(new_name, get_symbol_kind(site), extension.span);
        }
        for &index in &table.action_groups[id.0].declaration_indices {
            let action = &mut table.action_declarations[index];
            let expected_count = action.syntax.params.len();
            if !extension.params.is_empty() && extension.params.len() != expected_count {
                let expected = format_count(expected_count, "parameter", "parameters");
                let error = Diagnostic::error(format!("`{}` has {expected}", name.text))
                    .with_label(name.span, "")
                    .with_label(action.syntax.name.span, "declared here");
                self.reporter.report_diagnostic(error);
                continue;
            }
            action.new_name = new_name.clone().or(action.new_name.take());
            action.extensions.push(Located { syntax: extension.clone(), site });
        }
    }

    /// The action `name` of an `extend` or a `drop` at `site`, which must be outside any process
    /// exactly if the action is.
    fn resolve_changed_action(&mut self, name: &Name, site: Site) -> Option<ActionId> {
        let id = self.table.resolve_action(name, self.symbols, self.reporter)?;
        let (owner, label) = match (self.table.is_global_action(id), site.block) {
            (true, Some(_)) => ("no process", "change it outside any block"),
            (false, None) => ("a process", "change it inside `process i { … }`"),
            _ => return Some(id),
        };
        self.reporter.report_error(
            format!("`{}` is an action of {owner}", name.text),
            name.span,
            label,
        );
        None
    }

    /// Whether the block of `site` has no condition. If it has one, reports that `operation`, a
    /// past participle, cannot be applied to the action `name`.
    fn require_unconditional_block(&mut self, operation: &str, name: &Name, site: Site) -> bool {
        let is_conditional = self.table.get_block_condition(site).is_some();
        if is_conditional {
            let message = format!("an action is {operation} for all processes, or for none");
            self.reporter.report_error(message, name.span, "this block has a condition");
        }
        !is_conditional
    }
}

/// The kind of an action that is declared at `site`.
fn get_symbol_kind(site: Site) -> SymbolKind {
    if site.block.is_some() { SymbolKind::Action } else { SymbolKind::GlobalAction }
}
