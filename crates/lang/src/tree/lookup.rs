//! Finds the declarations of a spec that are spread over its blocks.

use super::{Action, Block, Def, Domain, MemberId, Spec, Variable};

impl Spec {
    /// Every action, with its block.
    pub fn iter_actions(&self) -> impl Iterator<Item = (&Block, &Action)> {
        self.blocks.iter().flat_map(|block| block.actions.iter().map(move |action| (block, action)))
    }

    /// Every variable of a process, with its block.
    pub fn iter_variables(&self) -> impl Iterator<Item = (&Block, &Variable)> {
        let blocks = self.blocks.iter();
        blocks.flat_map(|block| block.variables.iter().map(move |variable| (block, variable)))
    }

    /// The declarations of `member` as a variable, each with its block.
    pub fn find_variables(&self, member: MemberId) -> impl Iterator<Item = (&Block, &Variable)> {
        self.iter_variables().filter(move |(_, variable)| variable.id == member)
    }

    /// The declarations of `member` as a `def`, each with its block.
    pub fn find_member_defs(&self, member: MemberId) -> impl Iterator<Item = (&Block, &Def)> {
        let defs =
            self.blocks.iter().flat_map(|block| block.defs.iter().map(move |def| (block, def)));
        defs.filter(move |(_, def)| def.id == member)
    }

    /// Whether some block declares `member` as a variable.
    pub fn is_variable(&self, member: MemberId) -> bool {
        self.find_variables(member).next().is_some()
    }

    /// Whether some block declares `member` as a `def`.
    pub fn is_member_def(&self, member: MemberId) -> bool {
        self.find_member_defs(member).next().is_some()
    }

    /// Whether the type of a variable or a field contains a set whose members may be `nil`.
    pub fn has_set_of_optional_values(&self) -> bool {
        let globals = self.globals.iter().map(|global| &global.domain);
        let members = self.iter_variables().map(|(_, variable)| &variable.domain);
        let kinds = self.messages.iter().flat_map(|message| &message.kinds);
        let fields = kinds.flat_map(|kind| &kind.fields).map(|(_, domain)| domain);
        globals.chain(members).chain(fields).any(contains_set_of_optional_values)
    }
}

fn contains_set_of_optional_values(domain: &Domain) -> bool {
    match domain {
        Domain::Subset(element) | Domain::MessageSet(element) => {
            matches!(**element, Domain::Optional(_) | Domain::Set { nil: true, .. })
                || contains_set_of_optional_values(element)
        }
        Domain::Channel { element, .. }
        | Domain::Bag { element, .. }
        | Domain::Sequence { element, .. }
        | Domain::Array { element, .. }
        | Domain::Optional(element) => contains_set_of_optional_values(element),
        Domain::Bool
        | Domain::Range(..)
        | Domain::Set { .. }
        | Domain::Enum(_)
        | Domain::Message(_) => false,
    }
}
