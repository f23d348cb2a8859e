//! Rewrites variable accesses. A read of a variable outside the link becomes a read of an unknown.

use stabcheck_lang::access::{
    AccessClass, AccessKind, OwnerRelation, classify_access, find_step_violation,
};
use stabcheck_lang::tree::{
    Access, BinaryOp, Binder, Def, Expr, MemberId, Place, Variable, VariableId,
};
use stabcheck_source::Span;

use super::build::NodeBuilder;
use super::quantifier::get_nbrs_owner;
use super::{AbstractProcess, AbstractValue, Endpoint, LexicalScope, LinkRewriter};
use crate::{AbstractionResult, reject_and_search, reject_construct};

/// Whether each element of `variable` belongs to one link.
pub fn has_neighbour_index(variable: &Variable) -> bool {
    variable.indices.iter().any(|index| get_nbrs_owner(index).is_some())
}

pub enum ResolvedPlace<'s> {
    /// A plain variable of an endpoint, or an element for the opposite endpoint.
    OnLink(Place),
    OffLink {
        variable: &'s Variable,
        /// The condition that the element exists.
        exists: Expr,
        owner: AbstractProcess,
        indices: Vec<AbstractValue>,
    },
}

/// A variable outside the link, and the unknown that represents its current value.
pub struct CachedRead {
    pub variable: MemberId,
    /// The owner, followed by the indices.
    identity: Vec<AbstractProcess>,
    unknown: Place,
    /// The number of enclosing data binders, each of which indexes the unknown.
    pub binder_depth: usize,
}

impl CachedRead {
    pub fn is_owned_by_environment(&self) -> bool {
        matches!(self.identity[0], AbstractProcess::Environment(_))
    }
}

/// The accesses of one action instance.
pub struct ActionFootprint<'s> {
    pub actor: Endpoint,
    /// The neighbours that low atomicity counts. Two entries may be different processes.
    neighbours: Vec<AbstractProcess>,
    writes_public: bool,
    /// The variables of the link that the action writes, each with its declaration.
    pub written_places: Vec<(Place, &'s Variable)>,
}

/// The result of [`LinkRewriter::bind_indices`].
pub struct BoundIndices<'s> {
    /// The scope of the declaration, in which each index is bound.
    pub scope: LexicalScope<'s>,
    pub indices: Vec<AbstractValue>,
    /// The conjuncts of the condition that the element exists.
    pub exists: Vec<Expr>,
}

impl ActionFootprint<'_> {
    pub fn new(actor: Endpoint) -> Self {
        Self { actor, neighbours: Vec::new(), writes_public: false, written_places: Vec::new() }
    }
}

impl<'s> LinkRewriter<'s> {
    pub(super) fn find_member_def(&self, place: &Place) -> Option<&'s Def> {
        let mut defs = self.blocks.iter().flat_map(|block| &block.defs);
        defs.find(|def| place.id == VariableId::Member(def.id))
    }

    pub(super) fn rewrite_owner(
        &mut self,
        place: &'s Place,
        scope: &LexicalScope<'s>,
    ) -> AbstractionResult<AbstractProcess> {
        match &place.process {
            Some(process) => self.rewrite_process(process, scope),
            None => reject_construct(place.span, "is a global"),
        }
    }

    /// Binds `binders`, the indices of a variable or an action of `owner`, to `arguments`.
    pub(super) fn bind_indices(
        &mut self,
        owner: &AbstractProcess,
        binders: &'s [Binder],
        arguments: &'s [Expr],
        scope: &LexicalScope<'s>,
    ) -> AbstractionResult<BoundIndices<'s>> {
        let (mut inner, mut indices, mut exists) =
            (LexicalScope::for_process(owner.clone()), Vec::new(), Vec::new());
        for (binder, argument) in binders.iter().zip(arguments) {
            let index = if get_nbrs_owner(binder).is_some() {
                let process = self.rewrite_process(argument, scope)?;
                if !process.is_adjacent_to(owner) {
                    return reject_construct(
                        argument.span,
                        "is an index that may not be a neighbour",
                    );
                }
                AbstractValue::Process(process)
            } else {
                let index = self.rewrite_exact(argument, scope)?;
                exists.push(NodeBuilder(argument.span).build_binary(
                    BinaryOp::In,
                    index.clone(),
                    binder.set.clone(),
                ));
                AbstractValue::Exact(index)
            };
            inner = inner.with_binding(&binder.local, index.clone());
            indices.push(index);
            exists.extend(
                binder
                    .filter
                    .as_ref()
                    .map(|filter| self.rewrite_exact(filter, &inner))
                    .transpose()?,
            );
        }
        Ok(BoundIndices { scope: inner, indices, exists })
    }

    pub(super) fn resolve_place(
        &mut self,
        place: &'s Place,
        scope: &LexicalScope<'s>,
        access_kind: AccessKind,
    ) -> AbstractionResult<ResolvedPlace<'s>> {
        let (span, builder, owner) =
            (place.span, NodeBuilder(place.span), self.rewrite_owner(place, scope)?);
        let mut variables = self.blocks.iter().flat_map(|block| &block.variables);
        let Some(variable) =
            variables.find(|declaration| place.id == VariableId::Member(declaration.id))
        else {
            return reject_construct(span, "is a variable that no process has");
        };
        if place.args.len() < variable.indices.len() {
            return reject_construct(span, "uses an indexed variable as a whole array");
        }
        // The grounder cannot check this outside the link, where every unknown is an input.
        if self.is_in_assumption && variable.access != Access::Input {
            return reject_and_search(span, "is read by an assumption, and is not an input");
        }
        self.check_access(variable, &owner, access_kind, span)?;
        let BoundIndices { indices, exists, .. } =
            self.bind_indices(&owner, &variable.indices, &place.args, scope)?;
        let to_link_index = |value: &AbstractValue| match value {
            AbstractValue::Process(AbstractProcess::Endpoint(endpoint)) => {
                Some(builder.build_int(*endpoint))
            }
            AbstractValue::Exact(index) => Some(index.clone()),
            _ => None,
        };
        if let (AbstractProcess::Endpoint(endpoint), Some(args)) =
            (&owner, indices.iter().map(to_link_index).collect())
        {
            let place = Place {
                id: place.id,
                process: Some(builder.build_int(*endpoint).into()),
                args,
                span,
            };
            if let Some(footprint) =
                self.footprint.as_mut().filter(|_| access_kind != AccessKind::Read)
            {
                footprint.written_places.push((place.clone(), variable));
            }
            return Ok(ResolvedPlace::OnLink(place));
        }
        Ok(ResolvedPlace::OffLink { variable, exists: builder.build_and(exists), owner, indices })
    }

    /// Rejects a write to another process, which would let a third process change the link, and any
    /// access that the spec's atomicity may forbid on some graph.
    fn check_access(
        &mut self,
        variable: &Variable,
        owner: &AbstractProcess,
        access_kind: AccessKind,
        span: Span,
    ) -> AbstractionResult<()> {
        let Some(footprint) = &mut self.footprint else { return Ok(()) };
        let relation = if *owner == AbstractProcess::Endpoint(footprint.actor) {
            OwnerRelation::Actor
        } else {
            // In an action, the only process that is known to be adjacent to a neighbour is the
            // actor.
            let is_indexed_by_actor = variable.indices.first().and_then(get_nbrs_owner).is_some();
            // The elements for the actor are on its link with the owner. Any other is on all the
            // owner's links, where a step of a third process must change nothing.
            if access_kind == AccessKind::Write
                || access_kind == AccessKind::Remove && !has_neighbour_index(variable)
            {
                return reject_and_search(span, "may change another process's variable");
            }
            OwnerRelation::Neighbour { is_indexed_by_actor }
        };
        let class =
            classify_access(access_kind, variable.access, relation, self.spec.header.atomicity);
        match class {
            AccessClass::PublicWrite => footprint.writes_public = true,
            AccessClass::NeighbourRead if !footprint.neighbours.contains(owner) => {
                footprint.neighbours.push(owner.clone());
            }
            _ => {}
        }
        if matches!(class, AccessClass::Forbidden(_))
            || find_step_violation(footprint.neighbours.len(), footprint.writes_public).is_some()
        {
            return reject_construct(span, "may break the spec's atomicity on some graph");
        }
        Ok(())
    }

    /// Reads `place` with `build_read`, which reads the whole variable or a part of a channel.
    pub(super) fn rewrite_read(
        &mut self,
        place: &'s Place,
        scope: &LexicalScope<'s>,
        build_read: impl Fn(Place) -> Expr,
    ) -> AbstractionResult<Expr> {
        let builder = NodeBuilder(place.span);
        let (variable, exists, owner, indices) =
            match self.resolve_place(place, scope, AccessKind::Read)? {
                ResolvedPlace::OnLink(place) => return Ok(build_read(place)),
                ResolvedPlace::OffLink { variable, exists, owner, indices } => {
                    (variable, exists, owner, indices)
                }
            };
        if self.is_uniform_state {
            return self.read_in_uniform_state(place, &owner, &indices, build_read);
        }
        // The owner and the indices identify the element only if all of them are processes.
        let as_process =
            |value| if let AbstractValue::Process(process) = value { Some(process) } else { None };
        let identity: Option<Vec<AbstractProcess>> =
            [AbstractValue::Process(owner)].into_iter().chain(indices).map(as_process).collect();
        let is_same_element = |cached: &&CachedRead| {
            cached.variable == variable.id && Some(&cached.identity) == identity.as_ref()
        };
        let unknown = match self.cached_reads.iter().find(is_same_element) {
            Some(cached_read) => cached_read.unknown.clone(),
            None => {
                let unknown = self.create_unknown_place(variable.domain.clone(), place.span)?;
                let (variable, binder_depth) = (variable.id, self.open_binders.len());
                let create_cached_read = |identity| CachedRead {
                    variable,
                    identity,
                    unknown: unknown.clone(),
                    binder_depth,
                };
                self.cached_reads.extend(identity.map(create_cached_read));
                unknown
            }
        };
        Ok(builder.build_checked(exists, build_read(unknown)))
    }

    /// Reads `owner`'s element outside the link from the endpoint that has the same role on this
    /// link.
    fn read_in_uniform_state(
        &mut self,
        place: &Place,
        owner: &AbstractProcess,
        indices: &[AbstractValue],
        build_read: impl Fn(Place) -> Expr,
    ) -> AbstractionResult<Expr> {
        let (span, builder) = (place.span, NodeBuilder(place.span));
        let read_at_endpoint = |endpoint: Endpoint| {
            let rewrite_index = |index: &AbstractValue| match index {
                AbstractValue::Process(_) => Ok(builder.build_int(3 - endpoint)),
                data => data.clone().into_exact(span),
            };
            let args = indices.iter().map(rewrite_index).collect::<AbstractionResult<_>>()?;
            AbstractionResult::Ok(build_read(Place {
                id: place.id,
                process: Some(builder.build_int(endpoint).into()),
                args,
                span,
            }))
        };
        let Some(AbstractValue::Process(neighbour)) =
            indices.iter().find(|index| matches!(index, AbstractValue::Process(_)))
        else {
            return read_at_endpoint(1);
        };
        let is_lower = builder.build_binary(
            BinaryOp::Lt,
            self.compare_ids(owner, neighbour, span)?,
            builder.build_int(0),
        );
        Ok(builder.build_if(is_lower, read_at_endpoint(1)?, read_at_endpoint(2)?))
    }
}
