//! The first pass: fills the symbol table, and reports duplicate declarations.

use std::mem::Discriminant;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_source::Span;

use super::{BlockHead, Entity, Located, Member, NamedValue, Site, SymbolTable, TopLevelEntry};
use crate::load::Layer;
use crate::syntax::ast::{self, Behaviour, Item, ProcessItem};
use crate::tree::{Block, DefId, GlobalId, MemberId, Message, MessageId, Name, Spec, Ty};
use crate::typecheck::reporter::Reporter;
use crate::{SymbolKind, Symbols};

impl SymbolTable {
    /// Collects the declarations of `layers`, base program first. Also fills the parts of `spec`
    /// that need no type checking: the header, the name tables, and empty blocks and messages.
    pub fn from_layers(
        layers: &[Layer],
        spec: &mut Spec,
        symbols: &mut Symbols,
        reporter: &mut Reporter,
    ) -> Self {
        let ancestors = layers.iter().map(|layer| layer.ancestors).collect();
        let mut collector = DeclarationCollector {
            table: Self { ancestors, ..Self::default() },
            spec,
            symbols,
            reporter,
            header_lines: FxHashMap::default(),
            const_declarations: FxHashMap::default(),
        };
        for (layer, Layer { program, .. }) in layers.iter().enumerate() {
            for item in &program.items {
                collector.declare_item(item, Site { layer, block: None });
            }
        }
        collector.report_conflicts();
        collector.name_anonymous_records();
        let table = collector.table;
        spec.action_names =
            table.action_groups.iter().map(|group| group.name.text.clone()).collect();
        table
    }
}

pub(super) struct DeclarationCollector<'a> {
    pub table: SymbolTable,
    pub spec: &'a mut Spec,
    pub symbols: &'a mut Symbols,
    pub reporter: &'a mut Reporter,
    /// For each kind of header line, those that no layer so far overrides.
    pub header_lines: FxHashMap<Discriminant<ast::Header>, Vec<Located<(ast::Header, Span)>>>,
    /// For the name of each constant, the declarations that no layer so far overrides.
    pub const_declarations: FxHashMap<String, Vec<Located<Arc<ast::Const>>>>,
}

impl DeclarationCollector<'_> {
    fn declare_item(&mut self, item: &Item, site: Site) {
        match item {
            Item::Header(header, span) => self.declare_header(header, *span, site),
            Item::Const(constant) => self.declare_const(constant, site),
            Item::Type(alias) => {
                let index = push_declaration(&mut self.table.aliases, alias, site);
                self.declare_top_level(Entity::Alias(index), SymbolKind::Type, alias.span, site);
                self.declare_inline_types(&alias.ty, site);
            }
            Item::Message(message) => {
                let id = self.declare_message(message, site);
                self.declare_top_level(Entity::Message(id), SymbolKind::Type, message.span, site);
            }
            Item::Globals(globals) => {
                for global in globals {
                    let id = GlobalId(push_declaration(&mut self.table.globals, global, site));
                    self.declare_top_level(
                        Entity::Global(id),
                        SymbolKind::Global,
                        global.span,
                        site,
                    );
                }
                self.declare_inline_types(&globals[0].ty, site);
            }
            Item::Def(def) => {
                let id = DefId(push_declaration(&mut self.table.defs, def, site));
                self.declare_top_level(Entity::Def(id), SymbolKind::Def, def.span, site);
                self.declare_param_types(&def.params, site);
            }
            Item::Behaviour(behaviour) => self.declare_behaviour(behaviour, site),
            Item::Process(process) => self.declare_block(process, site.layer),
            Item::Init(init) => self.declare_init(init, site),
            Item::Assume(_) | Item::Constraint(_) | Item::Abstraction(_) | Item::Property(_) => {}
        }
    }

    fn declare_behaviour(&mut self, behaviour: &Behaviour, site: Site) {
        match behaviour {
            Behaviour::Action(action) => self.declare_action(action, site),
            Behaviour::Drop(name) => self.drop_action(name, site),
            Behaviour::Extend(extension) => self.declare_extension(extension, site),
            Behaviour::Procedure(procedure) => self.declare_procedure(procedure, site),
        }
    }

    fn declare_procedure(&mut self, procedure: &Arc<ast::Procedure>, site: Site) {
        let (name, table) = (&procedure.name, &mut self.table);
        let kind =
            if site.block.is_some() { SymbolKind::Procedure } else { SymbolKind::GlobalProcedure };
        self.symbols.record_declaration(name, kind, procedure.span);
        if let Some(&index) =
            table.procedure_indices.get(&name.text).and_then(|indices| indices.last())
            && table.has_common_process(table.procedures[index].site, site)
        {
            return self.reporter.report_duplicate(name, table.procedures[index].syntax.name.span);
        }
        let index = push_declaration(&mut table.procedures, procedure, site);
        table.procedure_indices.entry(name.text.clone()).or_default().push(index);
        self.declare_param_types(&procedure.params, site);
    }

    /// Declares `constant`, which overrides a base program's constant of the same name.
    fn declare_const(&mut self, constant: &Arc<ast::Const>, site: Site) {
        let declarations = self.const_declarations.entry(constant.name.text.clone()).or_default();
        self.table.override_inherited(declarations, constant.clone(), site);
        match self.table.find_top_level(&constant.name.text) {
            Some(Entity::Const(index)) if self.table.consts[index].site.layer < site.layer => {
                self.table.consts[index] = Located { syntax: constant.clone(), site };
                self.symbols.record_declaration(&constant.name, SymbolKind::Const, constant.span);
            }
            _ => {
                let index = push_declaration(&mut self.table.consts, constant, site);
                self.declare_top_level(
                    Entity::Const(index),
                    SymbolKind::Const,
                    constant.span,
                    site,
                );
            }
        }
        if let Some(ast::ConstRange::Members(ty) | ast::ConstRange::Subsets(ty)) = &constant.range {
            self.declare_inline_types(ty, site);
        }
    }

    fn declare_top_level(&mut self, entity: Entity, kind: SymbolKind, span: Span, site: Site) {
        let name = self.table.get_name(entity).clone();
        self.symbols.record_declaration(&name, kind, span);
        if let Some(first) = self.table.find_top_level(&name.text) {
            return self.reporter.report_duplicate(&name, self.table.get_name(first).span);
        }
        if let [first, ..] = self.table.find_values(&name.text) {
            return self.reporter.report_duplicate(&name, first.span);
        }
        self.table.top_level_names.insert(name.text, TopLevelEntry { entity, layer: site.layer });
    }

    fn declare_message(&mut self, message: &Arc<ast::Message>, site: Site) -> MessageId {
        let id = MessageId(push_declaration(&mut self.table.messages, message, site));
        let (name, is_record) = (message.name.clone(), message.is_record);
        self.spec.messages.push(Message { name, kinds: Vec::new(), is_record });
        self.reporter.check_distinct(message.kinds.iter().map(|kind| &kind.name));
        for (index, kind) in message.kinds.iter().enumerate() {
            if !is_record {
                self.declare_value(&kind.name, Ty::Message(id), index, message.span, site);
            }
            self.reporter.check_distinct(kind.fields.iter().map(|(name, _)| name));
            for (name, ty) in &kind.fields {
                self.symbols.record_declaration(
                    name,
                    SymbolKind::Field,
                    name.span.extend_to(ty.span),
                );
                self.declare_inline_types(ty, site);
            }
        }
        id
    }

    /// Gives each record that has no name one that the program does not use, for the printer.
    fn name_anonymous_records(&mut self) {
        let table = &self.table;
        let is_unused = |name: &String| {
            table.find_top_level(name).is_none()
                && table.find_values(name).is_empty()
                && !table.member_ids.contains_key(name)
        };
        let names = (1..).map(|number| format!("Record{number}")).filter(is_unused);
        for (id, name) in table.anonymous_records.values().sorted().zip(names) {
            self.spec.messages[id.0].name.text = name;
        }
    }

    fn declare_param_types(&mut self, params: &[(Name, Option<ast::Type>)], site: Site) {
        for ty in params.iter().filter_map(|(_, ty)| ty.as_ref()) {
            self.declare_inline_types(ty, site);
        }
    }

    /// Declares the records in `ty`, and its enumerations that are new, with their values.
    fn declare_inline_types(&mut self, ty: &ast::Type, site: Site) {
        match &ty.kind {
            ast::TypeKind::Enum(values) => {
                self.reporter.check_distinct(values);
                if self.table.find_enum(values).is_none() {
                    let id = self.table.add_enum(values);
                    for (index, name) in values.iter().enumerate() {
                        self.declare_value(name, Ty::Enum(id), index, ty.span, site);
                    }
                }
            }
            ast::TypeKind::Record(record) => {
                let id = self.declare_message(record, site);
                self.table.anonymous_records.insert(record.span, id);
            }
            ast::TypeKind::Container(container, element) => {
                if let ast::Container::Array(keys) = container {
                    self.declare_inline_types(keys, site);
                }
                self.declare_inline_types(element, site);
            }
            ast::TypeKind::Optional(value) => self.declare_inline_types(value, site),
            ast::TypeKind::Values(_) => {}
        }
    }

    /// Declares `name` as the value at `index` of `ty`, which is declared at `type_span`.
    fn declare_value(&mut self, name: &Name, ty: Ty, index: usize, type_span: Span, site: Site) {
        self.symbols.record_declaration(name, SymbolKind::Value, type_span);
        if let Some(first) = self.table.find_top_level(&name.text) {
            return self.reporter.report_duplicate(name, self.table.get_name(first).span);
        }
        self.table.add_value(name, NamedValue { ty, index, span: name.span, layer: site.layer });
    }

    fn declare_block(&mut self, process: &ast::Process, layer: usize) {
        let ast::Process { process_name, condition, items, span, full_span } = process;
        let site = Site { layer, block: Some(self.spec.blocks.len()) };
        self.spec.blocks.push(Block { span: *span, ..Block::default() });
        let head = BlockHead { process_name: process_name.clone(), condition: condition.clone() };
        self.table.blocks.push(head);
        self.symbols.record_declaration(process_name, SymbolKind::Local(*full_span), *span);
        self.symbols.blocks.push(*full_span);
        for item in items {
            match item {
                ProcessItem::Variables(variables) => {
                    for variable in variables {
                        let ast::Variable { name, span, .. } = &**variable;
                        self.symbols.record_declaration(name, SymbolKind::Variable, *span);
                        self.declare_member(Member::Variable(variable.clone()), process_name, site);
                    }
                    self.declare_inline_types(&variables[0].ty, site);
                }
                ProcessItem::Def(def) => {
                    self.symbols.record_declaration(&def.name, SymbolKind::MemberDef, def.span);
                    self.declare_member(Member::Def(def.clone()), process_name, site);
                    self.declare_param_types(&def.params, site);
                }
                ProcessItem::Behaviour(behaviour) => self.declare_behaviour(behaviour, site),
                ProcessItem::Observes(..) => {}
            }
        }
    }

    fn declare_member(&mut self, member: Member, process_name: &Name, site: Site) {
        let name = member.name();
        if name.text == process_name.text {
            return self.reporter.report_duplicate(name, process_name.span);
        }
        let next_id = MemberId(self.table.members.len());
        let id = *self.table.member_ids.entry(name.text.clone()).or_insert(next_id);
        if id == next_id {
            self.table.members.push(Vec::new());
            self.spec.member_names.push(name.text.clone());
        }
        // The last declaration suffices: no other can be in this block, and if there are several,
        // all their blocks have conditions.
        if let Some(previous) = self.table.members[id.0].last()
            && self.table.has_common_process(previous.site, site)
        {
            return self.reporter.report_duplicate(name, previous.syntax.name().span);
        }
        self.table.members[id.0].push(Located { syntax: member, site });
    }
}

/// Appends `syntax` to `declarations`, and returns its index.
fn push_declaration<T: Clone>(declarations: &mut Vec<Located<T>>, syntax: &T, site: Site) -> usize {
    declarations.push(Located { syntax: syntax.clone(), site });
    declarations.len() - 1
}
