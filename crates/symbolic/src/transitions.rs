//! The transition relations of the model under its daemon.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use stabcheck_engine::{BigUint, Budget, Direction, EngineResult};
use stabcheck_model::{ActionId, Model, TransitionFilter, VarId};
use stabcheck_topology::ProcessId;

use crate::composition::has_single_writers;
use crate::diagram::{Bdd, Relation, Schedule};
use crate::encoding::BddEncoding;
use crate::joint::JointStepEncoder;
use crate::memo::MemoTable;

/// The transition relations of one model, projected onto its visible variables.
pub struct TransitionRelations {
    pub model: Arc<Model>,
    pub encoding: Rc<BddEncoding>,
    pub budget: Budget,
    /// The visible variables, ascending.
    pub visible: Vec<VarId>,
    /// The levels of the hidden variables.
    pub hidden_levels: Vec<u32>,
    participant_order: OnceCell<Vec<Option<ProcessId>>>,
    has_single_writers: OnceCell<bool>,
    choice_relation_cache: MemoTable<(), Bdd>,
    action_cache: MemoTable<ActionId, Relation>,
    joint_relation_cache: MemoTable<TransitionFilter, Vec<Relation>>,
    local_schedule_cache: MemoTable<(TransitionFilter, Direction), Schedule>,
    joint_schedule_cache: MemoTable<(TransitionFilter, Direction), Schedule>,
}

impl TransitionRelations {
    /// Creates the relations with every variable visible.
    pub fn new(model: Arc<Model>, budget: Budget) -> EngineResult<Self> {
        let (encoding, visible) = (BddEncoding::new(&model, budget.clone())?, model.variable_ids());
        Ok(Self::from_encoding(model, Rc::new(encoding), budget, visible.collect()))
    }

    /// Returns the projection onto the variables `visible`, which must be ascending.
    pub fn project_onto(&self, visible: Vec<VarId>) -> Self {
        Self::from_encoding(self.model.clone(), self.encoding.clone(), self.budget.clone(), visible)
    }

    fn from_encoding(
        model: Arc<Model>,
        encoding: Rc<BddEncoding>,
        budget: Budget,
        visible: Vec<VarId>,
    ) -> Self {
        let hidden_variables = model.variable_ids().filter(|id| visible.binary_search(id).is_err());
        let hidden_levels = encoding.layout.collect_levels(&hidden_variables.collect_vec());
        Self {
            model,
            encoding,
            budget,
            visible,
            hidden_levels,
            participant_order: Default::default(),
            has_single_writers: Default::default(),
            choice_relation_cache: Default::default(),
            action_cache: Default::default(),
            joint_relation_cache: Default::default(),
            local_schedule_cache: Default::default(),
            joint_schedule_cache: Default::default(),
        }
    }

    /// Returns whether `variable` is visible.
    fn is_variable_visible(&self, variable: VarId) -> bool {
        self.visible.binary_search(&variable).is_ok()
    }

    /// Returns whether `action` is visible: in a projection, only if it writes a visible variable.
    pub fn is_action_visible(&self, action: ActionId) -> bool {
        let mut writes = self.model[action].moves.iter().flat_map(|branch| &branch.writes);
        self.hidden_levels.is_empty()
            || writes.any(|write| self.is_variable_visible(write.variable))
    }

    /// Quantifies the hidden variables existentially in `bdd`.
    pub fn quantify_hidden(&self, bdd: &Bdd) -> EngineResult<Bdd> {
        self.encoding.manager.quantify_exists(bdd, &self.hidden_levels)
    }

    /// Returns the participants of steps, by the top level that each may write.
    pub fn list_participants_by_level(&self) -> Vec<Option<ProcessId>> {
        let (model, layout) = (&self.model, &self.encoding.layout);
        let get_top_level = |&process: &Option<ProcessId>| {
            let actions = model.get_process_actions(process);
            let written = actions.flat_map(|action| model[action].collect_written_variables());
            written.flat_map(|variable| layout.get_levels(variable)).min()
        };
        let sort_participants = || model.list_participants().sorted_by_cached_key(get_top_level);
        self.participant_order.get_or_init(|| sort_participants().collect()).clone()
    }

    /// Returns the relation of the steps that `filter` admits, for images in `direction`.
    pub fn get_schedule(
        &self,
        filter: &TransitionFilter,
        direction: Direction,
    ) -> EngineResult<Schedule> {
        if self.model.get_scheduling_rules().is_interleaving() {
            return self.get_local_schedule(filter, direction);
        }
        self.joint_schedule_cache.get_or_compute((filter.clone(), direction), || {
            let relations = self
                .joint_relation_cache
                .get_or_compute(filter.clone(), || self.build_joint_relations(filter))?;
            Ok(self.build_schedule(relations, direction))
        })
    }

    fn build_schedule(&self, relations: Vec<Relation>, direction: Direction) -> Schedule {
        let directed = relations.into_iter().map(|relation| relation.to_direction(direction));
        self.encoding.manager.build_schedule(directed.collect())
    }

    /// Returns relations whose union is the steps that `filter` admits, if processes move together.
    fn build_joint_relations(&self, filter: &TransitionFilter) -> EngineResult<Vec<Relation>> {
        if *self.has_single_writers.get_or_init(|| has_single_writers(&self.model)) {
            let mut relations =
                self.list_action_relations(self.model.get_process_actions(None), filter)?;
            relations.push(self.compose_joint_steps(filter)?);
            return Ok(relations);
        }
        let (BddEncoding { manager, layout, .. }, encoder) =
            (&*self.encoding, JointStepEncoder::new(self));
        let choice_relation = self.choice_relation_cache.get_or_compute((), || {
            self.quantify_hidden(
                &manager.and(&encoder.encode_legal_choices()?, &encoder.encode_effects()?)?,
            )
        })?;
        let filtered = manager.and(&choice_relation, &encoder.encode_filter(filter)?)?;
        let choice_levels = layout.collect_levels(&layout.list_choice_variables());
        let pairs = manager.quantify_exists(&filtered, &choice_levels)?;
        Ok(vec![manager.build_relation(&pairs, &layout.collect_levels(&self.visible))?])
    }

    /// Returns the relations of the steps that `filter` admits, consist of one action, and do not
    /// depend on which others are enabled. They are local, so their images are cheap.
    pub fn get_local_schedule(
        &self,
        filter: &TransitionFilter,
        direction: Direction,
    ) -> EngineResult<Schedule> {
        self.local_schedule_cache.get_or_compute((filter.clone(), direction), || {
            let has_required_movers = self.model.get_scheduling_rules().has_required_movers();
            let can_fire_alone =
                |&action: &ActionId| !has_required_movers || self.model[action].process.is_none();
            let actions = self.model.action_ids().filter(can_fire_alone);
            Ok(self.build_schedule(self.list_action_relations(actions, filter)?, direction))
        })
    }

    /// Returns the relations of those `actions` that are visible, and that `filter` admits alone.
    fn list_action_relations(
        &self,
        actions: impl Iterator<Item = ActionId>,
        filter: &TransitionFilter,
    ) -> EngineResult<Vec<Relation>> {
        let admitted = actions.filter(|&action| {
            filter.admits_single_action(action) && self.is_action_visible(action)
        });
        admitted.map(|action| self.get_action_relation(action)).collect()
    }

    /// Returns the relation of the action `id`, for forward images.
    pub fn get_action_relation(&self, id: ActionId) -> EngineResult<Relation> {
        self.action_cache.get_or_compute(id, || {
            let (action, encoding) = (&self.model[id], &self.encoding);
            let (manager, mut written) = (&encoding.manager, action.collect_written_variables());
            written.retain(|&variable| self.is_variable_visible(variable));
            let guard = encoding.encode_predicate(&action.guard)?;
            let branches = action.moves.iter().map(|branch| {
                let effects = written.iter().map(|&variable| {
                    match branch.writes.iter().find(|write| write.variable == variable) {
                        Some(write) => encoding.encode_assignment(variable, &write.value),
                        None => encoding.encode_unchanged(variable),
                    }
                });
                let is_applicable =
                    manager.and(&guard, &encoding.encode_predicate(&branch.condition)?);
                manager.and_all(std::iter::once(is_applicable).chain(effects).try_collect()?)
            });
            let pairs = self.quantify_hidden(&manager.or_all(branches.try_collect()?)?)?;
            manager.build_relation(&pairs, &encoding.layout.collect_levels(&written))
        })
    }

    /// Counts the transitions from the states of `set`.
    pub fn count_transitions(&self, set: &Bdd) -> EngineResult<BigUint> {
        let (encoding, manager) = (&self.encoding, &self.encoding.manager);
        let count_from_set =
            |enabled, choices| encoding.count_assignments(&manager.and(set, &enabled)?, choices);
        if !self.model.get_scheduling_rules().is_interleaving() {
            let encoder = JointStepEncoder::new(self);
            return count_from_set(
                manager.and(&encoder.encode_legal_choices()?, &encoder.encode_uncut_choices()?)?,
                &encoding.layout.list_choice_variables(),
            );
        }
        let counts = self.model.actions.iter().flat_map(|action| {
            action.moves.iter().map(|branch| {
                count_from_set(
                    encoding
                        .encode_predicate(&self.model.build_uncut_move_condition(action, branch))?,
                    &[],
                )
            })
        });
        counts.sum()
    }
}
