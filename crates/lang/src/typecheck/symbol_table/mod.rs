//! The declarations of a program and of the programs that it extends, indexed by name.
//!
//! Invariant: after [`SymbolTable::from_layers`], only enumerations and bound variables are added.

mod actions;
mod collector;
mod inheritance;

use std::sync::Arc;

pub use actions::ActionDeclaration;
use actions::ActionGroup;
use itertools::chain;
use rustc_hash::FxHashMap;
use stabcheck_source::Span;

use crate::load::LayerSet;
use crate::syntax::ast;
use crate::tree::{
    ActionId, DefId, Enum, EnumId, GlobalId, Local, LocalId, MemberId, MessageId, Name, Ty,
    VariableId,
};

/// A node of the dependency graph: something that an expression can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entity {
    /// A constant, by its index in source order.
    Const(usize),
    /// A type alias, by its index in source order.
    Alias(usize),
    Message(MessageId),
    Global(GlobalId),
    Def(DefId),
    /// All declarations of the member.
    Member(MemberId),
    /// The parameters and the guards of all actions with this name.
    Action(ActionId),
    /// The guards of all actions of processes that are not optional.
    Enabled,
    /// The guards of all actions that are not optional.
    Deadlock,
    Init,
}

impl From<VariableId> for Entity {
    fn from(variable: VariableId) -> Self {
        match variable {
            VariableId::Global(id) => Self::Global(id),
            VariableId::Member(id) => Self::Member(id),
        }
    }
}

/// The program and the block that contain a declaration.
#[derive(Clone, Copy, Debug, Default)]
pub struct Site {
    /// The program's index among the layers, in which each follows those that it extends.
    pub layer: usize,
    /// The index of the `process` block, or `None` at the top level.
    pub block: Option<usize>,
}

/// A declaration and its site.
#[derive(Clone)]
pub struct Located<T> {
    pub syntax: T,
    pub site: Site,
}

/// One declaration of a member of a process.
#[derive(Clone)]
pub enum Member {
    Variable(Arc<ast::Variable>),
    Def(Arc<ast::Def>),
}

impl Member {
    pub fn name(&self) -> &Name {
        match self {
            Member::Variable(variable) => &variable.name,
            Member::Def(def) => &def.name,
        }
    }
}

/// A value of an enumeration, or a kind of message.
#[derive(Clone)]
pub struct NamedValue {
    pub ty: Ty,
    /// The index among the values or kinds of `ty`.
    pub index: usize,
    /// The name in the declaration.
    pub span: Span,
    /// The first layer in which the name is visible.
    pub layer: usize,
}

/// `process NAME if CONDITION`.
#[derive(Clone)]
struct BlockHead {
    process_name: Name,
    condition: Option<Arc<ast::Expr>>,
}

#[derive(Clone, Copy)]
struct TopLevelEntry {
    entity: Entity,
    /// The first layer in which the name is visible.
    layer: usize,
}

#[derive(Clone, Default)]
pub struct SymbolTable {
    consts: Vec<Located<Arc<ast::Const>>>,
    aliases: Vec<Located<Arc<ast::TypeAlias>>>,
    messages: Vec<Located<Arc<ast::Message>>>,
    globals: Vec<Located<Arc<ast::Variable>>>,
    defs: Vec<Located<Arc<ast::Def>>>,
    /// The `init` lines that no derived program overrides.
    inits: Vec<Located<Arc<ast::Expr>>>,
    /// In source order.
    procedures: Vec<Located<Arc<ast::Procedure>>>,
    /// For each layer, itself and those that it extends.
    ancestors: Vec<LayerSet>,
    /// The declarations of each [`MemberId`].
    members: Vec<Vec<Located<Member>>>,
    /// Indexed by [`ActionId`].
    action_groups: Vec<ActionGroup>,
    /// In source order.
    action_declarations: Vec<ActionDeclaration>,
    blocks: Vec<BlockHead>,
    enums: Vec<Enum>,
    local_count: usize,

    top_level_names: FxHashMap<String, TopLevelEntry>,
    member_ids: FxHashMap<String, MemberId>,
    /// A renamed action has an entry for each of its names.
    action_ids: FxHashMap<String, ActionId>,
    /// The indices in `procedures` of the declarations of each name.
    procedure_indices: FxHashMap<String, Vec<usize>>,
    /// The records that have no name, by the span of their text.
    anonymous_records: FxHashMap<Span, MessageId>,
    /// One name may denote values of several types.
    values: FxHashMap<String, Vec<NamedValue>>,
    /// Keyed by the names of the values, since enumerations are typed structurally.
    enum_ids: FxHashMap<Vec<String>, EnumId>,
}

impl SymbolTable {
    /// Every entity that is checked even if nothing uses it.
    pub fn iter_entities(&self) -> impl Iterator<Item = Entity> + use<> {
        chain!(
            (0..self.consts.len()).map(Entity::Const),
            (0..self.aliases.len()).map(Entity::Alias),
            (0..self.messages.len()).map(MessageId).map(Entity::Message),
            (0..self.globals.len()).map(GlobalId).map(Entity::Global),
            self.iter_member_ids().map(Entity::Member),
            (0..self.defs.len()).map(DefId).map(Entity::Def),
            self.iter_action_ids().map(Entity::Action),
            [Entity::Init],
        )
    }

    /// The name of `entity`, which must not be `Enabled`, `Deadlock` or `Init`.
    pub fn get_name(&self, entity: Entity) -> &Name {
        match entity {
            Entity::Const(index) => &self.consts[index].syntax.name,
            Entity::Alias(index) => &self.aliases[index].syntax.name,
            Entity::Message(id) => &self.messages[id.0].syntax.name,
            Entity::Global(id) => &self.globals[id.0].syntax.name,
            Entity::Def(id) => &self.defs[id.0].syntax.name,
            Entity::Member(id) => self.members[id.0][0].syntax.name(),
            Entity::Action(id) => &self.action_groups[id.0].name,
            Entity::Enabled | Entity::Deadlock | Entity::Init => {
                unreachable!("{entity:?} has no declared name")
            }
        }
    }

    pub fn get_const(&self, index: usize) -> Located<Arc<ast::Const>> {
        self.consts[index].clone()
    }

    pub fn get_alias(&self, index: usize) -> Located<Arc<ast::TypeAlias>> {
        self.aliases[index].clone()
    }

    pub fn get_message(&self, id: MessageId) -> Located<Arc<ast::Message>> {
        self.messages[id.0].clone()
    }

    pub fn get_global(&self, id: GlobalId) -> Located<Arc<ast::Variable>> {
        self.globals[id.0].clone()
    }

    pub fn get_def(&self, id: DefId) -> Located<Arc<ast::Def>> {
        self.defs[id.0].clone()
    }

    /// The `init` lines, whose conjunction describes the initial states.
    pub fn inits(&self) -> &[Located<Arc<ast::Expr>>] {
        &self.inits
    }

    /// The declared initial values, each with the layer that declares it.
    pub fn iter_initial_values(&self) -> impl Iterator<Item = (&ast::Expr, usize)> {
        let members = self.members.iter().flatten().filter_map(|member| match &member.syntax {
            Member::Variable(variable) => Some((variable, member.site)),
            Member::Def(_) => None,
        });
        chain(self.globals.iter().map(|global| (&global.syntax, global.site)), members)
            .filter_map(|(variable, site)| Some((variable.initial.as_deref()?, site.layer)))
    }

    pub fn procedures(&self) -> &[Located<Arc<ast::Procedure>>] {
        &self.procedures
    }

    /// The declarations of the `proc` called `name` that a call at `site` may run.
    pub fn find_procedures(&self, name: &str, site: Site) -> Vec<Located<Arc<ast::Procedure>>> {
        let indices = self.procedure_indices.get(name).into_iter().flatten();
        let declarations = indices.map(|&index| &self.procedures[index]);
        match declarations.clone().find(|procedure| procedure.site.block == site.block) {
            Some(procedure) => vec![procedure.clone()],
            None => declarations.cloned().collect(),
        }
    }

    pub fn get_anonymous_record(&self, record: &ast::Message) -> MessageId {
        self.anonymous_records[&record.span]
    }

    /// The layer of `site`, and those that it extends.
    pub fn get_ancestors(&self, site: Site) -> LayerSet {
        self.ancestors[site.layer]
    }

    pub fn get_member_declarations(&self, id: MemberId) -> Vec<Located<Member>> {
        self.members[id.0].clone()
    }

    pub fn iter_member_ids(&self) -> impl Iterator<Item = MemberId> + use<> {
        (0..self.members.len()).map(MemberId)
    }

    /// The entity that is declared as `name` outside any process, in any layer.
    pub fn find_top_level(&self, name: &str) -> Option<Entity> {
        self.top_level_names.get(name).map(|entry| entry.entity)
    }

    /// As [`Self::find_top_level`], among the names of `layers`.
    pub fn find_visible_top_level(&self, name: &str, layers: LayerSet) -> Option<Entity> {
        let entry = self.top_level_names.get(name)?;
        layers.contains(entry.layer).then_some(entry.entity)
    }

    /// The member `name`, if one of `layers` declares it.
    pub fn find_visible_member(&self, name: &str, layers: LayerSet) -> Option<MemberId> {
        let id = *self.member_ids.get(name)?;
        let mut declarations = self.members[id.0].iter();
        declarations.any(|member| layers.contains(member.site.layer)).then_some(id)
    }

    /// The enumeration values and message kinds that are called `name`.
    pub fn find_values(&self, name: &str) -> &[NamedValue] {
        self.values.get(name).map_or(&[], Vec::as_slice)
    }

    /// The names that may be used without a process, in any layer.
    pub fn iter_top_level_names(&self) -> impl Iterator<Item = &str> {
        chain(self.top_level_names.keys(), self.values.keys()).map(String::as_str)
    }

    pub fn iter_member_names(&self) -> impl Iterator<Item = &str> {
        self.member_ids.keys().map(String::as_str)
    }

    pub fn iter_const_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.consts.iter().map(|constant| &*constant.syntax.name.text)
    }

    pub fn iter_message_kind_names(&self) -> impl Iterator<Item = &str> {
        let messages = self.messages.iter().filter(|message| !message.syntax.is_record);
        let kinds = messages.flat_map(|message| &message.syntax.kinds);
        kinds.map(|kind| &*kind.name.text)
    }

    pub fn iter_field_names(&self, id: MessageId) -> impl Iterator<Item = &Name> {
        let fields = self.messages[id.0].syntax.kinds.iter().flat_map(|kind| &kind.fields);
        fields.map(|(name, _)| name)
    }

    /// The first message type that has a field called `name`.
    pub fn find_message_with_field(&self, name: &Name) -> Option<MessageId> {
        let mut ids = (0..self.messages.len()).map(MessageId);
        ids.find(|id| self.iter_field_names(*id).any(|field| field.text == name.text))
    }

    /// The declarations of `entity` as a variable.
    pub fn iter_variables(&self, entity: Entity) -> impl Iterator<Item = &ast::Variable> {
        let (global, members) = match entity {
            Entity::Global(id) => (Some(&*self.globals[id.0].syntax), &[][..]),
            Entity::Member(id) => (None, &self.members[id.0][..]),
            _ => (None, &[][..]),
        };
        global.into_iter().chain(members.iter().filter_map(|member| match &member.syntax {
            Member::Variable(variable) => Some(&**variable),
            Member::Def(_) => None,
        }))
    }

    /// Whether some declaration of `entity` is a variable.
    pub fn is_variable(&self, entity: Entity) -> bool {
        self.iter_variables(entity).next().is_some()
    }

    /// The globals, and the members that some block declares as a variable.
    pub fn list_variables(&self) -> Vec<VariableId> {
        let globals = (0..self.globals.len()).map(GlobalId).map(VariableId::Global);
        let members = self.iter_member_ids().map(VariableId::Member);
        globals.chain(members).filter(|&id| self.is_variable(id.into())).collect()
    }

    /// Whether a use of `entity` may expand to an expression: some declaration is not a variable.
    pub fn is_inlined(&self, entity: Entity) -> bool {
        match entity {
            Entity::Global(_) => false,
            Entity::Member(id) => self.iter_variables(entity).count() < self.members[id.0].len(),
            _ => true,
        }
    }

    /// The `i` of `process i`, if `site` is in a block.
    pub fn get_process_name(&self, site: Site) -> Option<&Name> {
        Some(&self.blocks[site.block?].process_name)
    }

    /// Whether some block calls its process `name`.
    pub fn is_process_name(&self, name: &str) -> bool {
        self.blocks.iter().any(|block| block.process_name.text == name)
    }

    pub fn get_block_condition(&self, site: Site) -> Option<Arc<ast::Expr>> {
        self.blocks[site.block?].condition.clone()
    }

    /// Whether the blocks of the two sites share a process on every graph where neither is empty.
    fn has_common_process(&self, first: Site, second: Site) -> bool {
        first.block == second.block
            || self.get_block_condition(first).is_none()
            || self.get_block_condition(second).is_none()
    }

    /// The enumerations, indexed by [`EnumId`].
    pub fn enums(&self) -> &[Enum] {
        &self.enums
    }

    /// The enumeration that lists `values` in that order.
    pub fn find_enum(&self, values: &[Name]) -> Option<EnumId> {
        self.enum_ids.get(&to_enum_key(values)).copied()
    }

    /// The enumeration of `values`, which an abstract program declares. If it is new, its values
    /// become visible in `layer`, so that a mapping can name them.
    pub fn import_enum(&mut self, values: &[Name], layer: usize) -> EnumId {
        self.find_enum(values).unwrap_or_else(|| {
            let id = self.add_enum(values);
            for (index, name) in values.iter().enumerate() {
                self.add_value(
                    name,
                    NamedValue { ty: Ty::Enum(id), index, span: name.span, layer },
                );
            }
            id
        })
    }

    fn add_enum(&mut self, values: &[Name]) -> EnumId {
        let id = EnumId(self.enums.len());
        self.enum_ids.insert(to_enum_key(values), id);
        self.enums.push(Enum { values: values.to_vec() });
        id
    }

    fn add_value(&mut self, name: &Name, value: NamedValue) {
        self.values.entry(name.text.clone()).or_default().push(value);
    }

    /// A bound variable called `name`, with an id that is unique in the program.
    pub fn create_local(&mut self, name: &Name) -> Local {
        let id = LocalId(self.local_count);
        self.local_count += 1;
        Local { id, name: name.clone() }
    }
}

fn to_enum_key(values: &[Name]) -> Vec<String> {
    values.iter().map(|value| value.text.clone()).collect()
}
