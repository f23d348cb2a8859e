//! The output spec while it is under construction.
//!
//! Its ids are those of the program, then those of the layer, then generated ones. Its blocks are
//! those of the program, then one for generated members, then one for the layer.

use std::collections::BTreeSet;

use stabcheck_lang::build::{make_local, make_name, make_place, make_read, make_this};
use stabcheck_lang::print::{Anchor, Comments, NameGenerator};
use stabcheck_lang::tree::{
    Access, Atomicity, Binder, Block, Def, DefId, Domain, Expr, Header, Local, LocalId, MemberId,
    Spec, Ty, Variable,
};

use crate::RefinedSpec;
use crate::images::ImageTable;
use crate::prune::remove_unused_defs;

/// Above the id of every bound variable of a source spec.
const FIRST_GENERATED_LOCAL: usize = usize::MAX / 2;

pub struct SpecBuilder<'a> {
    pub program: &'a Spec,
    /// The layer with its original names, by which hooks are found.
    layer: &'a Spec,
    pub spec: Spec,
    pub images: ImageTable,
    pub comments: Comments,
    /// The global `def`s of the layer that have been replaced.
    pub filled_def_hooks: BTreeSet<DefId>,
    pub names: NameGenerator,
    next_local: usize,
}

impl<'a> SpecBuilder<'a> {
    /// A builder with the types, constants and `def`s of `program` and of `shifted_layer`, and the
    /// variables of `program`. `names` has the names of both.
    pub fn new(
        program: &'a Spec,
        layer: &'a Spec,
        shifted_layer: &Spec,
        names: NameGenerator,
    ) -> Self {
        let shifted_layer = shifted_layer.clone();
        let mut blocks = program.blocks.clone();
        for block in &mut blocks {
            (block.actions, block.observations) = Default::default();
        }
        blocks.push(Block::default());
        let spec = Spec {
            name: make_name(format!("{}_refined", program.name.text)),
            header: Header { atomicity: Atomicity::Low, ..Header::default() },
            graphs: shifted_layer.graphs,
            consts: [program.consts.clone(), shifted_layer.consts].concat(),
            enums: program.enums.clone(),
            messages: program.messages.clone(),
            defs: [program.defs.clone(), shifted_layer.defs].concat(),
            blocks,
            member_names: [program.member_names.clone(), shifted_layer.member_names].concat(),
            action_names: shifted_layer.action_names,
            assumptions: program.assumptions.clone(),
            ..Spec::default()
        };
        let (images, comments, filled_def_hooks) = Default::default();
        Self {
            program,
            layer,
            spec,
            images,
            comments,
            filled_def_hooks,
            names,
            next_local: FIRST_GENERATED_LOCAL,
        }
    }

    pub fn into_refined_spec(mut self) -> RefinedSpec {
        let new_ids = remove_unused_defs(&mut self.spec);
        let comments = self.comments.into_iter().filter_map(|(anchor, lines)| match anchor {
            Anchor::Def(id) => Some((Anchor::Def(*new_ids.get(&id)?), lines)),
            _ => Some((anchor, lines)),
        });
        RefinedSpec { comments: comments.collect(), spec: self.spec }
    }

    /// Appends the lines of `text` to the comment at `anchor`.
    pub fn add_comment(&mut self, anchor: Anchor, text: &str) {
        self.comments.entry(anchor).or_default().extend(text.lines().map(str::to_owned));
    }

    pub fn create_local(&mut self, preferred_name: &str) -> Local {
        self.next_local += 1;
        Local { id: LocalId(self.next_local), name: make_name(preferred_name) }
    }

    /// A new bound variable of integer type, and a use of it.
    pub fn create_int_local(&mut self, preferred_name: &str) -> (Local, Expr) {
        let local = self.create_local(preferred_name);
        let value = make_local(&local, Ty::Int);
        (local, value)
    }

    /// The id in the output of the layer's member that is called `name`.
    pub fn find_member_hook(&self, name: &str) -> MemberId {
        let index = self.layer.member_names.iter().position(|member| member == name);
        MemberId(self.program.member_names.len() + index.expect("the layer has this hook"))
    }

    /// The id in the output of the layer's global `def` that is called `name`.
    pub fn find_def_hook(&self, name: &str) -> DefId {
        let index = self.layer.defs.iter().position(|def| def.name.text == name);
        DefId(self.program.defs.len() + index.expect("the layer has this hook"))
    }

    /// Reserves a name and an id for a variable or a `def` of a process.
    pub fn declare_member(&mut self, preferred_name: &str) -> MemberId {
        self.spec.member_names.push(self.names.generate_name(preferred_name));
        MemberId(self.spec.member_names.len() - 1)
    }

    /// The index of the block that holds the generated members.
    pub fn get_generated_block_index(&self) -> usize {
        self.program.blocks.len()
    }

    /// Defines the member `id` as a `def` in the block with `block_index`.
    pub fn define_member_in(
        &mut self,
        block_index: usize,
        id: MemberId,
        params: Vec<Local>,
        body: Expr,
    ) {
        let name = make_name(&self.spec.member_names[id.0]);
        self.spec.blocks[block_index].defs.push(Def { id, name, params, body });
    }

    /// Defines the member `id` as a `def` of every process.
    pub fn define_member(&mut self, id: MemberId, params: &[&Local], body: Expr) {
        let params = params.iter().copied().cloned().collect();
        self.define_member_in(self.get_generated_block_index(), id, params, body);
    }

    /// Declares and defines a `def` of every process.
    pub fn add_member_def(
        &mut self,
        preferred_name: &str,
        params: &[&Local],
        body: Expr,
    ) -> MemberId {
        let id = self.declare_member(preferred_name);
        self.define_member(id, params, body);
        id
    }

    /// Defines the member `id` as a private variable of every process.
    pub fn define_variable(&mut self, id: MemberId, indices: Vec<Binder>, domain: Domain) {
        let name = make_name(&self.spec.member_names[id.0]);
        let block_index = self.get_generated_block_index();
        let variable =
            Variable { id, name, access: Access::Private, indices, domain, initial: None };
        self.spec.blocks[block_index].variables.push(variable);
    }

    /// Adds a `def` outside any process.
    pub fn add_def(&mut self, preferred_name: &str, params: &[&Local], body: Expr) -> DefId {
        let (id, name) = (DefId(self.spec.defs.len()), self.names.generate_name(preferred_name));
        let params = params.iter().copied().cloned().collect();
        self.spec.defs.push(Def { id, name: make_name(name), params, body });
        id
    }

    /// Replaces the parameters and the body of the layer's global `def` that is called `name`.
    pub fn fill_def_hook(&mut self, name: &str, params: &[&Local], body: Expr) -> DefId {
        let id = self.find_def_hook(name);
        let def = &mut self.spec.defs[id.0];
        (def.params, def.body) = (params.iter().copied().cloned().collect(), body);
        self.filled_def_hooks.insert(id);
        id
    }
}

/// The value of the current process's `member(args)`, which has type `ty`.
pub fn read_own_member(member: MemberId, args: impl Into<Vec<Expr>>, ty: Ty) -> Expr {
    make_read(make_place(make_this(), member, args), ty)
}
