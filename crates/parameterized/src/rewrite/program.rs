//! Checks that the declarations of a spec are independent of the graph, and rewrites its actions
//! and claims.

use stabcheck_ground::{Grounding, GroundingOptions, Sweep};
use stabcheck_lang::build::make_binder;
use stabcheck_lang::tree::{
    Access, Action, ActionId, Atomicity, BinaryOp, Binder, Block, Claim, ConstId, ConstRange,
    ConstSetting, Domain, Expr, ExprKind, FairnessKind, FairnessStrength, Header, Name, Property,
    Spec, Ty, Variable,
};

use super::build::NodeBuilder;
use super::place::ActionFootprint;
use super::quantifier::get_nbrs_owner;
use super::{
    AbstractProcess, AbstractValue, ClaimPosition, ENDPOINTS, Endpoint, LexicalScope, LinkRewriter,
};
use crate::{AbstractionError, AbstractionResult, create_link_graph, reject_construct};

/// A spec for one link.
pub struct RewrittenSpec {
    /// Its last block declares the unknowns, so they come last in its model.
    pub spec: Spec,
    /// One for each requested property.
    pub properties: Vec<AbstractionResult<RewrittenProperty>>,
}

/// One property of a [`RewrittenSpec`].
pub struct RewrittenProperty {
    /// Its index in that spec.
    pub index: usize,
    /// Its start predicate and the assumptions, given that every link is in the same uniform state.
    pub uniform_start: Expr,
}

pub fn rewrite_spec(
    spec: &Spec,
    sweep: &Sweep,
    options: &GroundingOptions,
    property_indices: &[usize],
) -> AbstractionResult<RewrittenSpec> {
    let mut rewriter = LinkRewriter {
        spec,
        blocks: Vec::new(),
        unknowns: Vec::new(),
        open_binders: Vec::new(),
        cached_reads: Vec::new(),
        footprint: None,
        is_in_assumption: false,
        is_uniform_state: false,
        local_count: 0,
        node_count: 0,
    };
    reject_whole_graph_declarations(spec, options)?;
    rewriter.check_constants(sweep)?;
    let mut rewritten = Spec {
        name: spec.name.clone(),
        header: Header { atomicity: Atomicity::None, ..spec.header },
        consts: spec.consts.clone(),
        enums: spec.enums.clone(),
        messages: spec.messages.clone(),
        defs: spec.defs.clone(),
        member_names: spec.member_names.clone(),
        ..Spec::default()
    };
    rewriter.check_declarations(&rewritten, options)?;
    for block in rewriter.blocks.clone() {
        let (variables, defs) = (block.variables.clone(), block.defs.clone());
        rewritten.blocks.push(Block { span: block.span, variables, defs, ..Block::default() });
    }
    for endpoint in ENDPOINTS {
        let mut block = create_endpoint_block(endpoint, spec);
        for action in rewriter.blocks.clone().into_iter().flat_map(|block| &block.actions) {
            for instance in rewriter.rewrite_action(action, endpoint)? {
                block
                    .actions
                    .push(Action { id: ActionId(rewritten.action_names.len()), ..instance });
                rewritten.action_names.push(action.name.text.clone());
            }
        }
        rewritten.blocks.push(block);
    }
    rewriter.is_in_assumption = true;
    rewritten.assumptions = spec
        .assumptions
        .iter()
        .map(|assumption| rewriter.rewrite_link_predicate(assumption))
        .collect::<AbstractionResult<_>>()?;
    rewriter.is_in_assumption = false;
    let mut rewrite_property = |&property_index: &usize| {
        let original = &spec.properties[property_index];
        rewritten
            .properties
            .push(Property { claim: rewriter.rewrite_claim(original)?, ..original.clone() });
        let uniform_start = rewriter.rewrite_uniform_start(original)?;
        Ok(RewrittenProperty { index: rewritten.properties.len() - 1, uniform_start })
    };
    let properties = property_indices.iter().map(&mut rewrite_property).collect();
    rewritten
        .member_names
        .extend(rewriter.unknowns.iter().map(|unknown| unknown.name.text.clone()));
    rewritten.blocks.push(Block { variables: rewriter.unknowns, ..create_endpoint_block(2, spec) });
    Ok(RewrittenSpec { spec: rewritten, properties })
}

/// Rejects the declarations that no link can model.
fn reject_whole_graph_declarations(
    spec: &Spec,
    options: &GroundingOptions,
) -> AbstractionResult<()> {
    if let Some(action) = spec.actions.first() {
        return reject_construct(action.name.span, "is an action of no process");
    }
    if let Some(constraint) = spec.constraints.first() {
        return reject_construct(constraint.span, "is a `constraint`");
    }
    if options.fairness.unwrap_or(spec.header.fairness).strength == FairnessStrength::Global {
        return reject_construct(spec.name.span, "is checked under `fairness global`");
    }
    Ok(())
}

fn create_endpoint_block(endpoint: Endpoint, spec: &Spec) -> Block {
    let builder = NodeBuilder(spec.name.span);
    let condition = builder.build_binary(
        BinaryOp::Eq,
        builder.build_expr(ExprKind::This),
        builder.build_int(endpoint),
    );
    Block { span: builder.0, condition: Some(condition), ..Block::default() }
}

impl<'s> LinkRewriter<'s> {
    /// Rejects `expr` unless it is the same at every process of every graph.
    fn require_graph_independent(&mut self, expr: &'s Expr) -> AbstractionResult<()> {
        self.rewrite_exact(expr, &LexicalScope::default()).map(drop)
    }

    fn check_constants(&mut self, sweep: &'s Sweep) -> AbstractionResult<()> {
        let settings = sweep
            .settings
            .iter()
            .map(|(ConstSetting::Value(id, expr) | ConstSetting::Sweep(id, expr))| (*id, expr));
        settings
            .clone()
            .map(|setting| setting.1)
            .chain(&sweep.condition)
            .try_for_each(|expr| self.require_graph_independent(expr))?;
        for (index, constant) in self.spec.consts.iter().enumerate() {
            let is_set = settings.clone().any(|setting| setting.0 == ConstId(index));
            let range = constant
                .range
                .iter()
                .map(|(ConstRange::Members(expr) | ConstRange::Subsets(expr))| expr);
            let mut scope = LexicalScope::default();
            for binder in &constant.indices {
                scope = self.rewrite_data_binder(binder, &scope, |_, scope| Ok(scope.clone()))?.1;
            }
            for expr in range.chain((!is_set).then_some(&constant.value)) {
                self.rewrite_exact(expr, &scope)?;
            }
        }
        Ok(())
    }

    /// Finds the blocks that apply. `constants_only_spec` has no blocks yet.
    fn check_declarations(
        &mut self,
        constants_only_spec: &Spec,
        options: &GroundingOptions,
    ) -> AbstractionResult<()> {
        let spec = self.spec;
        if let Some(global) = spec.globals.first() {
            return reject_construct(global.name.span, "is a global");
        }
        if let Some(record) = spec.messages.iter().find(|message| message.is_record) {
            return reject_construct(record.name.span, "is a record type");
        }
        let kinds = spec.messages.iter().flat_map(|message| &message.kinds);
        for (name, domain) in kinds.flat_map(|kind| &kind.fields) {
            if let Domain::Message(_) = domain {
                return reject_construct(name.span, "nests one message in another");
            }
            self.check_domain(name, domain)?;
        }
        for block in &spec.blocks {
            if let Some(condition) = &block.condition {
                self.require_graph_independent(condition)?;
                let grounding = Grounding::new(constants_only_spec, create_link_graph(), options);
                let predicate =
                    grounding.and_then(|grounding| grounding.ground_predicate(condition)).map_err(
                        |errors| AbstractionError::from_rewritten_code(errors, condition.span),
                    )?;
                // A condition with a runtime error is reported when the spec is grounded on the
                // link.
                match predicate.expr().as_constant() {
                    Some(0) => continue,
                    Some(_) => {}
                    _ => return reject_construct(condition.span, "cannot be evaluated"),
                }
            }
            self.blocks.push(block);
        }
        for block in self.blocks.clone() {
            block.variables.iter().try_for_each(|variable| self.check_variable(variable))?;
            block.actions.iter().try_for_each(|action| self.check_parameters(action))?;
        }
        Ok(())
    }

    /// Checks `domain`, which is the type of `name`.
    fn check_domain(&mut self, name: &Name, domain: &'s Domain) -> AbstractionResult<()> {
        let description = match domain {
            Domain::Bool | Domain::Enum(_) | Domain::Message(_) => return Ok(()),
            Domain::Range(low, high) => {
                return self
                    .require_graph_independent(low)
                    .and(self.require_graph_independent(high));
            }
            Domain::Set { set, .. } => match Ty::from_domain(domain) {
                Ty::Bool | Ty::Int | Ty::Enum(_) => return self.require_graph_independent(set),
                _ => "a set of structured values",
            },
            Domain::Channel { capacity, element, .. } => {
                return self
                    .require_graph_independent(capacity)
                    .and(self.check_domain(name, element));
            }
            Domain::Bag { .. } => "`bag`",
            Domain::MessageSet(_) => "`set of`",
            Domain::Subset(_) => "`subset of`",
            Domain::Sequence { .. } => "`seq`",
            Domain::Array { .. } => "`array`",
            Domain::Optional(_) => "`or nil`",
        };
        reject_construct(name.span, format!("has a structured type ({description})"))
    }

    fn check_parameters(&mut self, action: &'s Action) -> AbstractionResult<()> {
        let is_variable = |set: &&Expr| matches!(&set.kind, ExprKind::Read(place) if self.find_member_def(place).is_none());
        if let Some(set) = action.params.iter().map(|param| &param.set).find(is_variable) {
            return reject_construct(set.span, "gives an action an instance for each message");
        }
        self.check_indices(&action.params).map(drop)
    }

    /// Rejects a declared initial value that depends on more than the order of the link's ids.
    pub(super) fn check_initial_values(&mut self) -> AbstractionResult<()> {
        for variable in self.blocks.clone().into_iter().flat_map(|block| &block.variables) {
            if let Some(initial) = &variable.initial {
                let scope = self.check_indices(&variable.indices)?;
                self.require_link_local(
                    initial,
                    &scope,
                    "is an initial value that depends on other links",
                )?;
            }
        }
        Ok(())
    }

    /// Rejects `expr` with `reason` if its value depends on anything outside the link.
    fn require_link_local(
        &mut self,
        expr: &'s Expr,
        scope: &LexicalScope<'s>,
        reason: &str,
    ) -> AbstractionResult<()> {
        let unknown_count = self.unknowns.len();
        self.rewrite_exact(expr, scope)?;
        if self.unknowns.len() > unknown_count {
            return reject_construct(expr.span, reason);
        }
        Ok(())
    }

    fn check_variable(&mut self, variable: &'s Variable) -> AbstractionResult<()> {
        let mut neighbour_flags =
            variable.indices.iter().map(|index| get_nbrs_owner(index).is_some());
        if variable.access == Access::Channel && neighbour_flags.clone().next() == Some(false) {
            return reject_construct(variable.name.span, "names its reader by a number");
        }
        if neighbour_flags.any(|is_neighbour_index| is_neighbour_index)
            && neighbour_flags.any(|is_neighbour_index| is_neighbour_index)
        {
            return reject_construct(variable.name.span, "belongs to two links at once");
        }
        self.check_domain(&variable.name, &variable.domain)?;
        self.check_indices(&variable.indices).map(drop)
    }

    /// Rejects `binders` if the set of their indices depends on more than the order of the link's
    /// ids. Returns the scope that they open.
    fn check_indices(&mut self, binders: &'s [Binder]) -> AbstractionResult<LexicalScope<'s>> {
        let mut scope = LexicalScope::for_process(AbstractProcess::Endpoint(1));
        for binder in binders {
            let index = match get_nbrs_owner(binder) {
                Some(Expr { kind: ExprKind::This, .. }) => {
                    AbstractValue::Process(AbstractProcess::Endpoint(2))
                }
                Some(other) => {
                    return reject_construct(other.span, "reaches the neighbours of a neighbour");
                }
                None => self.require_graph_independent(&binder.set).map(|()| {
                    AbstractValue::Exact(
                        NodeBuilder(binder.set.span).build_member(&binder.local, &binder.set),
                    )
                })?,
            };
            scope = scope.with_binding(&binder.local, index);
            if let Some(filter) = &binder.filter {
                self.require_link_local(
                    filter,
                    &scope,
                    "makes one link's elements depend on the others",
                )?;
            }
        }
        Ok(scope)
    }

    /// Returns one action for each assignment of the opposite endpoint or an environment neighbour
    /// to the parameters over `nbrs`.
    fn rewrite_action(
        &mut self,
        action: &'s Action,
        actor: Endpoint,
    ) -> AbstractionResult<Vec<Action>> {
        let neighbour_parameter_count = action.params.iter().filter_map(get_nbrs_owner).count();
        let mut instances = Vec::new();
        for environment_mask in 0..2_usize.saturating_pow(neighbour_parameter_count as u32) {
            self.footprint = Some(ActionFootprint::new(actor));
            self.cached_reads.clear();
            let (mut scope, mut params, mut guard) = (
                LexicalScope::for_process(AbstractProcess::Endpoint(actor)),
                Vec::new(),
                Vec::new(),
            );
            let mut remaining_mask = environment_mask;
            for parameter in &action.params {
                let span = parameter.set.span;
                let value = if get_nbrs_owner(parameter).is_some() {
                    let is_environment = remaining_mask % 2 == 1;
                    remaining_mask /= 2;
                    AbstractValue::Process(if is_environment {
                        self.create_environment_neighbour(actor, span)?
                    } else {
                        AbstractProcess::Endpoint(3 - actor)
                    })
                } else {
                    let local = self.create_local(span);
                    params.push(make_binder(&local, parameter.set.clone()));
                    AbstractValue::Exact(NodeBuilder(span).build_member(&local, &parameter.set))
                };
                scope = scope.with_binding(&parameter.local, value);
                guard.extend(
                    parameter
                        .filter
                        .as_ref()
                        .map(|filter| self.rewrite_exact(filter, &scope))
                        .transpose()?,
                );
            }
            guard.push(self.rewrite_exact(&action.guard, &scope)?);
            instances.push(Action {
                id: action.id,
                name: action.name.clone(),
                span: action.span,
                fairness_kind: if environment_mask == 0 {
                    action.fairness_kind
                } else {
                    FairnessKind::Optional
                },
                params,
                guard: NodeBuilder(action.guard.span).build_and(guard),
                body: self.rewrite_statements(&action.body, &scope)?,
            });
        }
        self.footprint = None;
        Ok(instances)
    }

    /// Returns the conjunct of `expr` for this link. `expr` must be a conjunction over all links.
    fn rewrite_link_predicate(&mut self, expr: &'s Expr) -> AbstractionResult<Expr> {
        // A claim that was rejected may have left its binders open.
        self.open_binders.clear();
        self.cached_reads.clear();
        self.rewrite_exact_at(expr, &LexicalScope::default(), ClaimPosition::TOP_LEVEL)
    }

    /// See [`RewrittenProperty::uniform_start`].
    fn rewrite_uniform_start(&mut self, property: &'s Property) -> AbstractionResult<Expr> {
        let start = match &property.claim {
            Claim::Converges { from, .. } | Claim::ConvergesWeakly { from, .. } => from.as_ref(),
            Claim::Closed(start)
            | Claim::From { start, .. }
            | Claim::Reachable { start, .. }
            | Claim::Refines { start, .. }
            | Claim::Serializable { start } => Some(start),
        };
        self.is_uniform_state = true;
        let conjuncts = self.spec.assumptions.iter().chain(start);
        let conjuncts: AbstractionResult<Vec<_>> =
            conjuncts.map(|conjunct| self.rewrite_link_predicate(conjunct)).collect();
        self.is_uniform_state = false;
        Ok(NodeBuilder(property.span).build_and(conjuncts?))
    }

    fn rewrite_claim(&mut self, property: &'s Property) -> AbstractionResult<Claim> {
        Ok(match &property.claim {
            Claim::Closed(invariant) => Claim::Closed(self.rewrite_link_predicate(invariant)?),
            Claim::Converges { from, to, silently: false, within: None } => Claim::Converges {
                from: from.as_ref().map(|from| self.rewrite_link_predicate(from)).transpose()?,
                to: self.rewrite_link_predicate(to)?,
                silently: false,
                within: None,
            },
            Claim::From { start, formula } => Claim::From {
                start: self.rewrite_link_predicate(start)?,
                formula: self.rewrite_link_predicate(formula)?,
            },
            _ => return reject_construct(property.span, "is a claim on the whole graph"),
        })
    }
}
