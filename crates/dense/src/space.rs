//! [`Space`] on bitmaps.

use std::cell::RefCell;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_engine::Direction::{Backward, Forward};
use stabcheck_engine::{
    BigUint, Budget, Direction, EngineResult, FairnessConstraint, Space, StateSet, defaults,
};
use stabcheck_model::{Expr, Model, Move, Op, State, TransitionFilter, VarId, VariableWrite};

use crate::bits::{Bitmap, Bits512, SharedBitmapView, TileSource, tile};
use crate::compile::MaskCompiler;
use crate::executor::Executor;
use crate::pass;
use crate::step::{ActionRelation, CentralStep, ForwardExpander, StepCompiler, StepRelation};

/// The full state space of a model, with one bit for each state.
pub struct DenseSpace {
    model: Arc<Model>,
    executor: Arc<Executor>,
    compiler: RefCell<MaskCompiler>,
    step_compiler: StepCompiler,
    predicates: RefCell<FxHashMap<Expr, StateSet>>,
}

/// Evaluates `$pass` with `$pull` bound to the central or the joint step.
macro_rules! dispatch_step {
    ($step_relation:expr, |$pull:ident| $pass:expr) => {
        match &$step_relation {
            StepRelation::Central($pull) => $pass,
            StepRelation::Joint($pull) => $pass,
        }
    };
}

impl DenseSpace {
    pub fn new(model: Arc<Model>, executor: Executor) -> EngineResult<Self> {
        let executor = Arc::new(executor);
        Ok(Self {
            compiler: RefCell::new(MaskCompiler::new(executor.clone())?),
            step_compiler: StepCompiler::new(model.clone(), executor.clone()),
            predicates: RefCell::default(),
            model,
            executor,
        })
    }

    fn get_step_relation(
        &self,
        direction: Direction,
        filter: &TransitionFilter,
    ) -> EngineResult<StepRelation<'_>> {
        self.step_compiler.get_step_relation(&self.compiler, direction, filter)
    }

    /// Applies `op` bitwise to two sets. The result must be empty outside `tiles`. If both sets
    /// come from predicates, compiles `combine_predicates` of those instead, which deduplicates
    /// equal tiles.
    fn combine_sets(
        &self,
        [left, right]: [&Bitmap; 2],
        combine_predicates: fn(&Expr, &Expr) -> Expr,
        tiles: impl Iterator<Item = u32>,
        op: impl Fn(Bits512, Bits512) -> Bits512 + Sync,
    ) -> EngineResult<StateSet> {
        if let (Some(left), Some(right)) = (&left.predicate, &right.predicate) {
            return self
                .compiler
                .borrow_mut()
                .compile_bitmap(&combine_predicates(left, right))
                .map(StateSet::new);
        }
        let combined = Bitmap::from_tile_fn(
            &self.executor,
            &tiles.collect_vec(),
            <()>::default,
            #[inline(always)]
            |(), tile, destination| {
                tile::copy_lines(destination, left.get_tile(tile).unwrap_or(&tile::EMPTY_TILE));
                tile::update_lines(
                    destination,
                    right.get_tile(tile).unwrap_or(&tile::EMPTY_TILE),
                    &op,
                );
                Ok(true)
            },
        );
        combined.map(StateSet::new)
    }

    /// Returns the image of `set`, intersected with `within`. `bound` must include every tile of
    /// `within`.
    fn compute_bitmap_image(
        &self,
        direction: Direction,
        step_relation: &StepRelation,
        set: &Bitmap,
        within: &impl TileSource,
        bound: &[u32],
    ) -> EngineResult<Bitmap> {
        let executor = &*self.executor;
        if let (Forward, StepRelation::Joint(joint)) = (direction, step_relation) {
            return pass::compute_joint_post_image(executor, joint, set, within);
        }
        dispatch_step!(step_relation, |pull| {
            let candidates = pass::find_adjacent_tiles(executor, pull, set, within, bound)?;
            pass::compute_image(executor, pull, set, within, &candidates)
        })
    }

    /// Like [`Space::visit_levels`], but returns the unvisited states of `within`.
    fn search_breadth_first(
        &self,
        filter: &TransitionFilter,
        from: &StateSet,
        within: &StateSet,
        visit: &mut dyn FnMut(&StateSet) -> EngineResult<bool>,
    ) -> EngineResult<StateSet> {
        let (step_relation, bound) =
            (self.get_step_relation(Forward, filter)?, as_bitmap(within).tiles());
        let compute_next_level = |level: &Bitmap, unvisited: &SharedBitmapView| {
            self.compute_bitmap_image(Forward, &step_relation, level, unvisited, bound)
        };
        Ok(unwrap_or_original(
            pass::visit_levels(
                &self.executor,
                from,
                as_bitmap(within),
                &compute_next_level,
                visit,
            )?,
            within,
        ))
    }

    /// Returns a subset of `within` that contains its cycles, and no sink. Stabilizing protocols
    /// map many states to few, so sources are trimmed first: that needs far fewer iterations.
    fn trim_sources_and_sinks(
        &self,
        filter: &TransitionFilter,
        within: &StateSet,
    ) -> EngineResult<StateSet> {
        let StepRelation::Central(forward) = self.get_step_relation(Forward, filter)? else {
            return self.trim_sinks(filter, within);
        };
        self.trim_sinks(
            filter,
            &unwrap_or_original(
                pass::trim_in_place(&self.executor, &forward, as_bitmap(within))?,
                within,
            ),
        )
    }

    fn has_common_state(&self, left: &StateSet, right: &StateSet) -> EngineResult<bool> {
        let [smaller, larger] = sort_by_tile_count(left, right);
        self.executor.any_tile(smaller.tiles(), <()>::default, |(), tile| {
            Ok(larger
                .get_tile(tile)
                .is_some_and(|lines| tile::has_common_bit(lines, &smaller[tile])))
        })
    }
}

fn as_bitmap(set: &StateSet) -> &Bitmap {
    set.downcast_ref()
}

/// Returns both bitmaps, the one with fewer tiles first.
fn sort_by_tile_count<'a>(left: &'a StateSet, right: &'a StateSet) -> [&'a Bitmap; 2] {
    let mut both = [as_bitmap(left), as_bitmap(right)];
    both.sort_by_key(|set| set.tiles().len());
    both
}

fn unwrap_or_original(changed: Option<Bitmap>, original: &StateSet) -> StateSet {
    changed.map_or_else(|| original.clone(), StateSet::new)
}

fn is_universe(set: &StateSet) -> bool {
    as_bitmap(set).predicate.as_ref().is_some_and(Expr::is_true)
}

impl Space for DenseSpace {
    fn budget(&self) -> &Budget {
        &self.executor.budget
    }

    fn evaluate_predicate(&self, predicate: &Expr) -> EngineResult<StateSet> {
        if let Some(cached) = self.predicates.borrow().get(predicate) {
            return Ok(cached.clone());
        }
        let set = StateSet::new(self.compiler.borrow_mut().compile_bitmap(predicate)?);
        self.predicates.borrow_mut().insert(predicate.clone(), set.clone());
        Ok(set)
    }

    fn make_singleton(&self, state: &State) -> EngineResult<StateSet> {
        let (tile, bit) = self.executor.layout.locate_state(state);
        let singleton = Bitmap::from_tile_fn(
            &self.executor,
            &[tile as u32],
            <()>::default,
            |(), _, destination| {
                tile::clear_lines(destination);
                tile::insert_range(destination, bit..bit + 1);
                Ok(true)
            },
        );
        singleton.map(StateSet::new)
    }

    fn intersection(&self, left: &StateSet, right: &StateSet) -> EngineResult<StateSet> {
        if left.ptr_eq(right) || is_universe(right) || self.is_empty(left) {
            return Ok(left.clone());
        } else if is_universe(left) || self.is_empty(right) {
            return Ok(right.clone());
        }
        let [smaller, larger] = sort_by_tile_count(left, right);
        let tiles = smaller.tiles().iter().copied().filter(|&tile| larger.has_tile(tile as usize));
        self.combine_sets([as_bitmap(left), as_bitmap(right)], Expr::and, tiles, |left, right| {
            left & right
        })
    }

    fn union(&self, left: &StateSet, right: &StateSet) -> EngineResult<StateSet> {
        if left.ptr_eq(right) || is_universe(left) || self.is_empty(right) {
            return Ok(left.clone());
        } else if is_universe(right) || self.is_empty(left) {
            return Ok(right.clone());
        }
        let [left, right] = [left, right].map(as_bitmap);
        let tiles = left.tiles().iter().merge(right.tiles()).dedup().copied();
        self.combine_sets([left, right], Expr::or, tiles, |left, right| left | right)
    }

    fn difference(&self, left: &StateSet, right: &StateSet) -> EngineResult<StateSet> {
        if self.is_empty(left) || self.is_empty(right) {
            return Ok(left.clone());
        }
        let [left, right] = [left, right].map(as_bitmap);
        self.combine_sets(
            [left, right],
            |left, right| left.and(&right.not()),
            left.tiles().iter().copied(),
            |left, right| left & !right,
        )
    }

    fn is_empty(&self, set: &StateSet) -> bool {
        as_bitmap(set).tiles().is_empty()
    }

    fn is_equal(&self, left: &StateSet, right: &StateSet) -> bool {
        let is_clone = left.ptr_eq(right);
        let [left, right] = [left, right].map(as_bitmap);
        let is_tile_equal = |&tile: &u32| left[tile as usize] == right[tile as usize];
        is_clone || left.tiles() == right.tiles() && left.tiles().iter().all(is_tile_equal)
    }

    fn count_states(&self, set: &StateSet) -> EngineResult<BigUint> {
        let set = as_bitmap(set);
        self.executor.sum_over_tiles(
            set.tiles(),
            <()>::default,
            #[inline(always)]
            |(), tile| Ok(tile::count_ones(&set[tile]).into()),
        )
    }

    fn find_min_state(&self, set: &StateSet) -> EngineResult<Option<State>> {
        let (set, layout) = (as_bitmap(set), &self.executor.layout);
        let mut min_state: Option<State> = None;
        for tiles in set.tiles().chunks(1 << 14) {
            self.budget().check()?;
            for &tile in tiles {
                let bit =
                    tile::find_first_bit(&set[tile as usize]).expect("the tile holds a state");
                let decode_codes = || layout.decode_state(tile as usize, bit);
                if min_state
                    .as_ref()
                    .is_none_or(|min_state| decode_codes().lt(min_state.0.iter().copied()))
                {
                    min_state = Some(decode_codes().collect());
                }
            }
        }
        Ok(min_state)
    }

    fn compute_image(
        &self,
        direction: Direction,
        filter: &TransitionFilter,
        set: &StateSet,
        within: &StateSet,
    ) -> EngineResult<StateSet> {
        if let Some(empty) = [set, within].into_iter().find(|set| self.is_empty(set)) {
            return Ok(empty.clone());
        }
        let (step_relation, within) =
            (self.get_step_relation(direction, filter)?, as_bitmap(within));
        self.compute_bitmap_image(direction, &step_relation, as_bitmap(set), within, within.tiles())
            .map(StateSet::new)
    }

    fn count_transitions(&self, set: &StateSet) -> EngineResult<BigUint> {
        let executor = &*self.executor;
        if let StepRelation::Joint(joint) =
            self.get_step_relation(Backward, &TransitionFilter::all())?
        {
            let (set, constraint) = (as_bitmap(set), self.model.constraint.expr());
            let targets = self
                .model
                .has_constraint()
                .then(|| self.evaluate_predicate(constraint))
                .transpose()?;
            let targets = targets.as_ref().map(as_bitmap);
            return executor.sum_over_tiles(
                set.tiles(),
                || ForwardExpander::new(&joint),
                #[inline(always)]
                |expander, tile| {
                    let (address, states) = (executor.layout.get_tile_address(tile), set[tile][0]);
                    match targets {
                        Some(targets) => expander.count_transitions_into(address, states, targets),
                        None => expander.count_transitions(address, states),
                    }
                },
            );
        }
        let (set, mut total) = (as_bitmap(set), BigUint::ZERO);
        for action in &self.model.actions {
            for branch in &action.moves {
                let applicable_states = self
                    .compiler
                    .borrow_mut()
                    .compile_bitmap(&self.model.build_uncut_move_condition(action, branch))?;
                total += executor.sum_over_tiles(
                    set.tiles(),
                    || tile::EMPTY_TILE,
                    #[inline(always)]
                    |buffer, tile| {
                        let both = &mut buffer[..executor.layout.lines_per_tile];
                        tile::copy_lines(
                            both,
                            applicable_states.get_tile(tile).unwrap_or(&tile::EMPTY_TILE),
                        );
                        tile::update_lines(both, &set[tile], |left, right| left & right);
                        Ok(tile::count_ones(both).into())
                    },
                )?;
            }
        }
        Ok(total)
    }

    /// Rotates each variable by 1, 2, 4, … codes. The sums of these rotations reach every code.
    fn quantify_exists(&self, set: &StateSet, variables: &[VarId]) -> EngineResult<StateSet> {
        let always = Expr::from_bool(true);
        let universe = self.evaluate_predicate(&always)?;
        let (universe, mut set) = (as_bitmap(&universe), set.clone());
        for &variable in variables {
            let size = i64::from(self.model.get_domain_size(variable));
            for amount in (0..).map(|power| 1 << power).take_while(|&amount| amount < size) {
                let make_rotation = |amount| {
                    let value = Expr::sum([
                        self.model.build_variable_expr(variable),
                        Expr::constant(amount),
                    ]);
                    let value = value.apply_binary(Op::Mod, &Expr::constant(size));
                    let writes = vec![VariableWrite {
                        variable,
                        value,
                        assignment_condition: always.clone(),
                    }];
                    Move { condition: always.clone(), writes }
                };
                let compiler = &mut *self.compiler.borrow_mut();
                let relation = ActionRelation::new(
                    compiler,
                    &always,
                    &[make_rotation(0), make_rotation(amount)],
                )?;
                let step_relation = StepRelation::Central(CentralStep::new(Backward, [&relation]));
                let bound = universe.tiles();
                set = StateSet::new(self.compute_bitmap_image(
                    Backward,
                    &step_relation,
                    as_bitmap(&set),
                    universe,
                    bound,
                )?);
            }
        }
        Ok(set)
    }

    fn is_closed(&self, set: &StateSet) -> EngineResult<bool> {
        if is_universe(set) {
            return Ok(true);
        }
        let step_relation = self.get_step_relation(Backward, &TransitionFilter::all())?;
        dispatch_step!(step_relation, |pull| pass::is_closed(&self.executor, pull, as_bitmap(set)))
    }

    fn compute_reachable(
        &self,
        direction: Direction,
        filter: &TransitionFilter,
        from: &StateSet,
        within: &StateSet,
        until: Option<&StateSet>,
    ) -> EngineResult<StateSet> {
        let intersects_target =
            |set: &StateSet| until.map_or(Ok(false), |until| self.has_common_state(set, until));
        if self.is_empty(from) || from.ptr_eq(within) || intersects_target(from)? {
            return Ok(from.clone());
        }
        let step_relation = self.get_step_relation(direction, filter)?;
        if let (Forward, StepRelation::Joint(_)) = (direction, &step_relation) {
            let unvisited = self.search_breadth_first(filter, from, within, &mut |set| {
                Ok(!intersects_target(set)?)
            })?;
            return self.difference(within, &unvisited);
        }
        let (start, within, until) = (as_bitmap(from), as_bitmap(within), until.map(as_bitmap));
        let reached = dispatch_step!(step_relation, |pull| pass::compute_reachable_in_place(
            &self.executor,
            pull,
            start,
            within,
            until
        ))?;
        Ok(unwrap_or_original(reached, from))
    }

    fn visit_levels(
        &self,
        filter: &TransitionFilter,
        from: &StateSet,
        within: &StateSet,
        visit: &mut dyn FnMut(&StateSet) -> EngineResult<bool>,
    ) -> EngineResult<()> {
        self.search_breadth_first(filter, from, within, visit).map(drop)
    }

    fn remove_sinks_by_layer(
        &self,
        filter: &TransitionFilter,
        within: &StateSet,
        visit: &mut dyn FnMut(&StateSet) -> EngineResult<()>,
    ) -> EngineResult<StateSet> {
        let step_relation = self.get_step_relation(Backward, filter)?;
        let remaining = dispatch_step!(step_relation, |pull| pass::remove_sinks_by_layer(
            &self.executor,
            pull,
            as_bitmap(within),
            visit
        ))?;
        Ok(unwrap_or_original(remaining, within))
    }

    fn trim_sinks(&self, filter: &TransitionFilter, within: &StateSet) -> EngineResult<StateSet> {
        if self.is_empty(within) {
            return Ok(within.clone());
        }
        let step_relation = self.get_step_relation(Backward, filter)?;
        let remaining = dispatch_step!(step_relation, |pull| pass::trim_in_place(
            &self.executor,
            pull,
            as_bitmap(within)
        ))?;
        Ok(unwrap_or_original(remaining, within))
    }

    /// The Emerson-Lei algorithm (LICS 1986), with trimming at the start and after every change.
    /// Trimming is the cheapest operation here, and often empties the set by itself.
    fn compute_fair_hull(
        &self,
        filter: &TransitionFilter,
        within: &StateSet,
        constraints: &[FairnessConstraint],
    ) -> EngineResult<StateSet> {
        let (mut remaining, mut unchanged_count) =
            (self.trim_sources_and_sinks(filter, within)?, 0);
        for constraint in constraints.iter().cycle() {
            if unchanged_count == constraints.len() || self.is_empty(&remaining) {
                break;
            }
            let kept = defaults::restrict_to_constraint(self, filter, &remaining, constraint)?;
            if self.is_equal(&kept, &remaining) {
                unchanged_count += 1;
            } else {
                (remaining, unchanged_count) = (kept, 0);
                remaining = self.trim_sources_and_sinks(filter, &remaining)?;
            }
        }
        Ok(remaining)
    }
}
