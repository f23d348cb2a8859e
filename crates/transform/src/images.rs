//! Images: the private copies that a process keeps of the neighbours' variables that it reads.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, chain};
use stabcheck_lang::build::{
    make_and, make_binary, make_binder, make_bool, make_builtin, make_guarded, make_if, make_loops,
    make_place, make_quantified, make_read, make_stmt, make_this,
};
use stabcheck_lang::tree::{
    Access, BinaryOp, Binder, Block, Builtin, Domain, Expr, ExprKind, MemberId, Place, Quantifier,
    Stmt, StmtKind, Ty, Variable, VariableId,
};
use stabcheck_lang::usage::UsageCollector;
use stabcheck_lang::visit::Visitor as _;
use stabcheck_lang::visit::mutable::{Visitor as _, walk_domain};

use crate::builder::{SpecBuilder, read_own_member};
use crate::translate::{ReadMode, Substitute, Translator};

/// The members that the translation of guards and commands has created so far.
#[derive(Default)]
pub struct ImageTable {
    /// For each variable that has images, one image for each block that declares the variable.
    pub variables: BTreeMap<MemberId, Vec<MemberId>>,
    /// For a `def` of a process, the `def` that computes it from images: itself if it reads none.
    defs: BTreeMap<MemberId, MemberId>,
}

impl ImageTable {
    /// The variables that have an image among `members`.
    pub fn find_imaged_variables(&self, members: &BTreeSet<MemberId>) -> BTreeSet<MemberId> {
        let is_used = |images: &[MemberId]| images.iter().any(|image| members.contains(image));
        self.variables.iter().filter(|(_, images)| is_used(images)).map(|(id, _)| *id).collect()
    }
}

/// One image of one neighbour's variable.
pub struct Image {
    pub variable: MemberId,
    /// Whether the image differs from the variable.
    pub is_stale: Expr,
    /// The statements that copy the variable to the image.
    pub update: Vec<Stmt>,
}

/// Declares every image that has been read, and returns those of the process `neighbour`.
pub fn declare_images(builder: &mut SpecBuilder, neighbour: &Expr) -> Vec<Image> {
    let (program, mut images) = (builder.program, Vec::new());
    for (id, image_ids) in builder.images.variables.clone() {
        for ((block, variable), image_id) in program.find_variables(id).zip(image_ids) {
            declare_image(builder, block, variable, image_id);

            let mut translator = Translator::new(builder, ReadMode::Direct);
            let mut translator = translator.enter_process(neighbour.clone());
            let has_variable = translator.translate_condition(block);
            let (binders, indices) = translator.translate_binders(&variable.indices);
            let ty = Ty::from_domain(&variable.domain);
            let image_indices = chain!([neighbour.clone()], indices.clone()).collect_vec();
            let image = make_place(make_this(), image_id, image_indices);
            let source = make_read(make_place(neighbour.clone(), id, indices), ty.clone());
            let differs = make_binary(make_read(image.clone(), ty), BinaryOp::Ne, source.clone());
            let differs = make_quantified(Quantifier::Exists, binders.clone(), differs);
            let update = make_loops(binders, vec![make_stmt(StmtKind::Assign(image, source))]);
            images.push(Image {
                variable: id,
                is_stale: make_and([has_variable.clone(), differs]),
                update: make_guarded(has_variable, update),
            });
        }
    }
    images
}

/// Declares `image_id` as an array of `variable`, over the neighbours that belong to `block`.
fn declare_image(
    builder: &mut SpecBuilder,
    block: &Block,
    variable: &Variable,
    image_id: MemberId,
) {
    let (local, neighbour) = builder.create_int_local("j");
    let mut translator = Translator::new(builder, ReadMode::Direct);
    let mut translator = translator.enter_process(neighbour);
    let filter =
        Some(translator.translate_condition(block)).filter(|test| *test != make_bool(true));
    let first_index =
        Binder { filter, ..make_binder(&local, make_builtin(Builtin::Nbrs, [make_this()])) };
    let indices =
        chain!([first_index], translator.translate_binders(&variable.indices).0).collect();
    let mut domain = variable.domain.clone();
    walk_domain(&mut translator, &mut domain);
    builder.define_variable(image_id, indices, domain);
}

/// The member that `place` names, and its process.
pub fn split_place(place: &Place) -> (MemberId, &Expr) {
    match (place.id, &place.process) {
        (VariableId::Member(id), Some(process)) => (id, process),
        _ => unreachable!("globals are rejected"),
    }
}

impl Translator<'_, '_> {
    /// The value of `place`, of type `ty`, computed from own variables and images.
    pub fn translate_image_read(&mut self, place: &Place, ty: &Ty) -> Expr {
        let (program, (id, process)) = (self.builder.program, split_place(place));
        let process = self.translate_substitute(process);
        if process.expr.kind == ExprKind::This {
            let own_member = match (program.is_variable(id), program.is_member_def(id)) {
                (_, false) => Some(id),
                (false, true) => Some(self.get_image_def(id)),
                (true, true) => None,
            };
            if let Some(member) = own_member {
                return read_own_member(member, self.translate_exprs(&place.args), ty.clone());
            }
        }
        // Which declaration applies depends on the block that `process` belongs to.
        let mut alternatives = Vec::new();
        for (index, (block, variable)) in program.find_variables(id).enumerate() {
            let condition = self.enter_process(process.clone()).translate_condition(block);
            alternatives.push((condition, self.read_image(&process, variable, index, &place.args)));
        }
        for (block, def) in program.find_member_defs(id) {
            let value = self.inline_def(process.clone(), def, &place.args);
            alternatives
                .push((self.enter_process(process.clone()).translate_condition(block), value));
        }
        let (_, last_value) = alternatives.pop().expect("a member has a declaration");
        alternatives.into_iter().rfold(last_value, |rest, (test, value)| make_if(test, value, rest))
    }

    /// The value of `variable[indices]` at `process`, which may be the current process.
    /// `declaration_index` is the position of `variable` among the declarations of its name.
    fn read_image(
        &mut self,
        process: &Substitute,
        variable: &Variable,
        declaration_index: usize,
        indices: &[Expr],
    ) -> Expr {
        let (id, indices, ty) =
            (variable.id, self.translate_exprs(indices), Ty::from_domain(&variable.domain));
        // A read of another process's private variable is kept, so that grounding the output
        // reports it.
        if process.expr.kind == ExprKind::This || variable.access == Access::Private {
            return make_read(make_place(process.expr.clone(), id, indices), ty);
        }
        let builder = &mut *self.builder;
        if !builder.images.variables.contains_key(&id) {
            let name = format!("{}_image", variable.name.text);
            let declarations = builder.program.find_variables(id);
            let image_ids = declarations.map(|_| builder.declare_member(&name)).collect();
            builder.images.variables.insert(id, image_ids);
        }
        let image_id = builder.images.variables[&id][declaration_index];
        let image_indices = chain!([process.expr.clone()], indices.clone()).collect_vec();
        let image = read_own_member(image_id, image_indices, ty.clone());
        if process.is_neighbour {
            return image;
        }
        let is_own = make_binary(process.expr.clone(), BinaryOp::Eq, make_this());
        make_if(is_own, read_own_member(id, indices, ty), image)
    }

    /// The `def` that computes from images what the `def` `id` computes from the neighbours.
    fn get_image_def(&mut self, id: MemberId) -> MemberId {
        if let Some(image_def) = self.builder.images.defs.get(&id) {
            return *image_def;
        }
        let (program, mut defs) = (self.builder.program, Vec::new());
        for (block_index, block) in program.blocks.iter().enumerate() {
            for mut def in block.defs.iter().filter(|def| def.id == id).cloned() {
                self.enter_process(make_this()).visit_def(&mut def);
                defs.push((block_index, def));
            }
        }
        let builder = &mut *self.builder;
        let mut collector = UsageCollector::new(&builder.spec);
        defs.iter().for_each(|(_, def)| collector.visit_def(def));
        let mut image_def = id;
        if !builder.images.find_imaged_variables(&collector.usage.members).is_empty() {
            image_def = builder.declare_member(&format!("{}_seen", program.member_names[id.0]));
            for (block_index, def) in defs {
                builder.define_member_in(block_index, image_def, def.params, def.body);
            }
        }
        builder.images.defs.insert(id, image_def);
        image_def
    }

    /// The translation of `expr`, with whether it is known to be a neighbour.
    pub fn translate_substitute(&mut self, expr: &Expr) -> Substitute {
        let is_neighbour = match &expr.kind {
            ExprKind::This => self.process.is_neighbour,
            ExprKind::Local(id) => self.locals[id].is_neighbour,
            ExprKind::Builtin(Builtin::Left | Builtin::Right, args) => {
                self.is_current_process(&args[0])
            }
            ExprKind::Read(place) => self.is_own_pointer(place),
            _ => false,
        };
        Substitute { expr: self.translate_expr(expr), is_neighbour }
    }

    /// Whether `place` is a variable of the current process that ranges over its neighbours.
    fn is_own_pointer(&self, place: &Place) -> bool {
        let (program, (id, process)) = (self.builder.program, split_place(place));
        let is_pointer = |(_, variable): (_, &Variable)| match &variable.domain {
            Domain::Set { set, .. } if variable.indices.is_empty() => {
                find_neighbour_owner(set).is_some_and(|owner| owner.kind == ExprKind::This)
            }
            _ => false,
        };
        self.is_current_process(process)
            && !program.is_member_def(id)
            && program.find_variables(id).all(is_pointer)
    }

    /// Whether `set` is known to hold only neighbours of the current process.
    pub fn is_neighbour_set(&self, set: &Expr) -> bool {
        find_neighbour_owner(set).is_some_and(|owner| self.is_current_process(owner))
    }

    fn is_current_process(&self, process: &Expr) -> bool {
        match &process.kind {
            ExprKind::This => self.process.expr.kind == ExprKind::This,
            ExprKind::Local(id) => self.locals[id].expr.kind == ExprKind::This,
            _ => false,
        }
    }
}

/// The process `p`, if `set` is `p.nbrs`, `p.in_nbrs`, `p.out_nbrs` or a comprehension over one.
fn find_neighbour_owner(set: &Expr) -> Option<&Expr> {
    match &set.kind {
        ExprKind::Builtin(Builtin::Nbrs | Builtin::InNbrs | Builtin::OutNbrs, args) => args.first(),
        ExprKind::Comprehension(binder) => find_neighbour_owner(&binder.set),
        _ => None,
    }
}
