//! Rewrites binders. A binder over `nbrs` gets two members: the opposite endpoint, and an optional
//! environment neighbour, which represents whichever other neighbour determines the result.

use stabcheck_lang::build::make_binder;
use stabcheck_lang::tree::{
    ActionRef, BinaryOp, Binder, Builtin, Expr, ExprKind, FairnessKind, Quantifier, Ty,
};
use stabcheck_source::Span;

use super::build::{NodeBuilder, is_constant};
use super::place::BoundIndices;
use super::{
    AbstractProcess, AbstractValue, ClaimPosition, Connective, ENDPOINTS, Endpoint, LexicalScope,
    LinkRewriter, Precision,
};
use crate::{AbstractionResult, reject_construct};

/// The `u` of a binder over `u.nbrs`.
pub fn get_nbrs_owner(binder: &Binder) -> Option<&Expr> {
    if let ExprKind::Builtin(Builtin::Nbrs, arguments) = &binder.set.kind {
        arguments.first()
    } else {
        None
    }
}

/// One member of a binder over processes. It belongs to the set where `condition` holds.
pub struct BinderCase<'s> {
    pub scope: LexicalScope<'s>,
    pub condition: Expr,
}

type BodyRewriter<'a, 's> = dyn FnMut(
        &mut LinkRewriter<'s>,
        &LexicalScope<'s>,
        ClaimPosition,
    ) -> AbstractionResult<AbstractValue>
    + 'a;

impl<'s> LinkRewriter<'s> {
    /// The endpoint whose neighbours `binder` ranges over, if it is such a binder.
    pub(super) fn find_nbrs_endpoint(
        &mut self,
        binder: &'s Binder,
        scope: &LexicalScope<'s>,
    ) -> AbstractionResult<Option<Endpoint>> {
        let Some(process) = get_nbrs_owner(binder) else { return Ok(None) };
        match self.rewrite_process(process, scope)? {
            AbstractProcess::Endpoint(endpoint)
                if self.footprint.as_ref().is_none_or(|footprint| footprint.actor == endpoint) =>
            {
                Ok(Some(endpoint))
            }
            _ => reject_construct(binder.set.span, "reaches the neighbours of a neighbour"),
        }
    }

    fn create_case(
        &mut self,
        binder: &'s Binder,
        scope: LexicalScope<'s>,
        exists: Option<Expr>,
    ) -> AbstractionResult<BinderCase<'s>> {
        let filter =
            binder.filter.as_ref().map(|filter| self.rewrite_exact(filter, &scope)).transpose()?;
        Ok(BinderCase {
            scope,
            condition: NodeBuilder(binder.set.span).build_and(exists.into_iter().chain(filter)),
        })
    }

    pub(super) fn bind_other_endpoint(
        &mut self,
        binder: &'s Binder,
        endpoint: Endpoint,
        scope: &LexicalScope<'s>,
    ) -> AbstractionResult<BinderCase<'s>> {
        self.create_case(
            binder,
            scope.with_binding(
                &binder.local,
                AbstractValue::Process(AbstractProcess::Endpoint(3 - endpoint)),
            ),
            None,
        )
    }

    pub(super) fn bind_environment_neighbour(
        &mut self,
        binder: &'s Binder,
        endpoint: Endpoint,
        scope: &LexicalScope<'s>,
    ) -> AbstractionResult<BinderCase<'s>> {
        let span = binder.set.span;
        let (neighbour, exists) =
            (self.create_environment_neighbour(endpoint, span)?, self.create_unknown_bool(span)?);
        self.create_case(
            binder,
            scope.with_binding(&binder.local, AbstractValue::Process(neighbour)),
            Some(exists),
        )
    }

    /// Returns a binder with two members, which `first` and `second` filter, and the condition that
    /// the bound member is the first.
    pub(super) fn build_two_case_binder(
        &mut self,
        [first, second]: [Expr; 2],
        span: Span,
    ) -> (Binder, Expr) {
        let (builder, local) = (NodeBuilder(span), self.create_local(span));
        let is_first = builder.build_binary(
            BinaryOp::Eq,
            builder.build_local(&local, Ty::Int),
            builder.build_int(0),
        );
        let set = builder.build_binary(BinaryOp::Range, builder.build_int(0), builder.build_int(1));
        (
            Binder {
                filter: Some(builder.build_if(is_first.clone(), first, second)),
                ..make_binder(&local, set)
            },
            is_first,
        )
    }

    /// Rewrites the data binder `original`, and calls `rewrite_body` in its scope.
    pub(super) fn rewrite_data_binder<T>(
        &mut self,
        original: &'s Binder,
        scope: &LexicalScope<'s>,
        rewrite_body: impl FnOnce(&mut Self, &LexicalScope<'s>) -> AbstractionResult<T>,
    ) -> AbstractionResult<(Binder, T)> {
        let set = self.rewrite_exact(&original.set, scope)?;
        self.bind_data_set(original, set, scope, rewrite_body)
    }

    /// Like [`Self::rewrite_data_binder`], where `set` is the rewritten set of `original`.
    pub(super) fn bind_data_set<T>(
        &mut self,
        original: &'s Binder,
        set: Expr,
        scope: &LexicalScope<'s>,
        rewrite_body: impl FnOnce(&mut Self, &LexicalScope<'s>) -> AbstractionResult<T>,
    ) -> AbstractionResult<(Binder, T)> {
        let local = self.create_local(original.set.span);
        let scope = scope.with_binding(
            &original.local,
            AbstractValue::Exact(NodeBuilder(set.span).build_member(&local, &set)),
        );
        self.open_binders.push(is_constant(&set).then(|| make_binder(&local, set.clone())));
        let filter = original
            .filter
            .as_ref()
            .map(|filter| self.rewrite_exact(filter, &scope))
            .transpose()?;
        let result = rewrite_body(self, &scope)?;
        self.open_binders.pop();
        self.cached_reads.retain(|cached_read| cached_read.binder_depth <= self.open_binders.len());
        Ok((Binder { filter, ..make_binder(&local, set) }, result))
    }

    pub(super) fn rewrite_quantifier(
        &mut self,
        quantifier: Quantifier,
        original: &'s Binder,
        scope: &LexicalScope<'s>,
        claim_position: ClaimPosition,
        span: Span,
        body: &mut BodyRewriter<'_, 's>,
    ) -> AbstractionResult<AbstractValue> {
        let builder = NodeBuilder(span);
        let claim_position = match quantifier {
            Quantifier::Forall => claim_position.enter_connective(Connective::Conjunction),
            Quantifier::Exists => claim_position.enter_connective(Connective::Disjunction),
            _ => ClaimPosition::Operand,
        };
        let build_quantifier = |binder: Binder, body: Expr| {
            builder.build_expr(ExprKind::Quantified(quantifier, binder.into(), body.into()))
        };
        let Some(cases) = self.list_process_cases(original, scope, claim_position)? else {
            let (binder, body) = self.rewrite_data_binder(original, scope, |this, scope| {
                body(this, scope, claim_position)
            })?;
            let (body, precision) = body.into_number(span)?;
            return Ok(AbstractValue::from_number(build_quantifier(binder, body), precision));
        };
        let (mut precision, mut conditions, mut values) = (
            Precision::Exact,
            [false; 2].map(|value| builder.build_bool(value)),
            [0; 2].map(|value| builder.build_int(value)),
        );
        for (index, (case, claim_position)) in cases.into_iter().enumerate() {
            let (value, case_precision) =
                body(self, &case.scope, claim_position)?.into_number(span)?;
            (conditions[index], values[index]) = (case.condition, value);
            precision = precision.min(case_precision);
        }
        let ((binder, is_first), [first, second]) =
            (self.build_two_case_binder(conditions, span), values);
        let quantified = build_quantifier(binder, builder.build_if(is_first, first, second));
        match quantifier {
            Quantifier::Count => Ok(AbstractValue::AtLeast(quantified)),
            Quantifier::Sum => Ok(AbstractValue::Unbounded(quantified)),
            Quantifier::Argmin | Quantifier::Argmax => {
                reject_construct(span, "has a process as its value")
            }
            _ => Ok(AbstractValue::from_number(quantified, precision)),
        }
    }

    /// The members of a binder over processes, each with the claim position of the body.
    fn list_process_cases(
        &mut self,
        binder: &'s Binder,
        scope: &LexicalScope<'s>,
        claim_position: ClaimPosition,
    ) -> AbstractionResult<Option<Vec<(BinderCase<'s>, ClaimPosition)>>> {
        let to_value = |endpoint| AbstractValue::Process(AbstractProcess::Endpoint(endpoint));
        if let ExprKind::Builtin(Builtin::Procs | Builtin::Links, _) = binder.set.kind
            && let ClaimPosition::Conjunct { negated, bound_endpoint: None } = claim_position
        {
            let create_endpoint_case = |endpoint| {
                let scope = scope.with_binding(&binder.local, to_value(endpoint));
                let (scope, claim_position) = match &binder.second {
                    Some(second) => {
                        (scope.with_binding(second, to_value(3 - endpoint)), ClaimPosition::Operand)
                    }
                    None => {
                        (scope, ClaimPosition::Conjunct { negated, bound_endpoint: Some(endpoint) })
                    }
                };
                Ok((self.create_case(binder, scope, None)?, claim_position))
            };
            return ENDPOINTS
                .into_iter()
                .map(create_endpoint_case)
                .collect::<AbstractionResult<_>>()
                .map(Some);
        }
        let Some(endpoint) = self.find_nbrs_endpoint(binder, scope)? else { return Ok(None) };
        let mut cases =
            vec![(self.bind_other_endpoint(binder, endpoint, scope)?, ClaimPosition::Operand)];
        // A conjunct is a claim about each link, and the other neighbours are on other links.
        if !matches!(claim_position, ClaimPosition::Conjunct { bound_endpoint, .. } if bound_endpoint == Some(endpoint))
        {
            cases.push((
                self.bind_environment_neighbour(binder, endpoint, scope)?,
                ClaimPosition::Operand,
            ));
        }
        Ok(Some(cases))
    }

    pub(super) fn rewrite_enabled(
        &mut self,
        reference: &'s ActionRef,
        scope: &LexicalScope<'s>,
        claim_position: ClaimPosition,
        span: Span,
    ) -> AbstractionResult<Expr> {
        let process = reference.process.as_ref().expect("actions of no process are rejected");
        let (builder, process) = (NodeBuilder(span), self.rewrite_process(process, scope)?);
        let mut guards = Vec::new();
        for action in self.blocks.clone().into_iter().flat_map(|block| &block.actions) {
            if !reference
                .action
                .map_or(action.fairness_kind != FairnessKind::Optional, |id| id == action.id)
            {
                continue;
            }
            guards.push(if reference.args.is_empty() {
                let inner = LexicalScope::for_process(process.clone());
                self.rewrite_exists_instance(
                    &action.params,
                    &action.guard,
                    &inner,
                    claim_position.enter_connective(Connective::Disjunction),
                )?
                .into_exact(span)?
            } else {
                let BoundIndices { scope: inner, exists, .. } =
                    self.bind_indices(&process, &action.params, &reference.args, scope)?;
                builder.build_checked(
                    builder.build_and(exists),
                    self.rewrite_exact(&action.guard, &inner)?,
                )
            });
        }
        if guards.is_empty() && !reference.args.is_empty() {
            return reject_construct(span, "names an action that no process has");
        }
        // Unlike `or`, this evaluates every guard, as `enabled` does.
        Ok(builder.build_binary(
            BinaryOp::In,
            builder.build_bool(true),
            builder.build_expr(ExprKind::Set(guards)),
        ))
    }

    /// Whether `guard` holds for some values of `parameters`.
    fn rewrite_exists_instance(
        &mut self,
        parameters: &'s [Binder],
        guard: &'s Expr,
        scope: &LexicalScope<'s>,
        claim_position: ClaimPosition,
    ) -> AbstractionResult<AbstractValue> {
        let Some((first, rest)) = parameters.split_first() else {
            return self.rewrite_expr(guard, scope, claim_position);
        };
        let body = &mut |this: &mut Self, scope: &LexicalScope<'s>, claim_position| {
            this.rewrite_exists_instance(rest, guard, scope, claim_position)
        };
        self.rewrite_quantifier(Quantifier::Exists, first, scope, claim_position, guard.span, body)
    }
}
