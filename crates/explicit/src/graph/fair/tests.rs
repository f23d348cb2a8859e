//! Compares partition refinement with the Emerson-Lei fixpoint, on graphs that projections split.

use stabcheck_engine::Direction::Backward;
use stabcheck_engine::{Budget, SimdLevel, Space, defaults};
use stabcheck_model::{ActionId, State};
use stabcheck_testkit::ModelGenerator;

use super::*;
use crate::{GraphBuilder, PackedLayout};

const ACTION_COUNT: u32 = 70;

/// Builds a graph on random states. The first variable never decreases, and the second changes
/// only with it, except on rare edges that a sample misses.
fn build_random_graph(seed: u64, node_count: u32) -> EngineResult<GraphSpace> {
    let model = ModelGenerator::new(seed).generate_model(3000);
    let (mut random, layout) =
        (fastrand::Rng::with_seed(seed), PackedLayout::new(&model, SimdLevel::Avx2));
    let labels = LabelTable::for_actions(ACTION_COUNT as usize);
    let mut builder = GraphBuilder::new(&layout, labels, &Budget::default());
    let mut generate_state =
        || model.variable_ids().map(|id| random.u32(..model.get_domain_size(id))).collect();
    let states: Vec<State> = (0..node_count).map(|_| generate_state()).collect();
    let get_prefix = |node: u32, len| states[node as usize].0.iter().take(len);
    for source in 0..node_count {
        builder.add_node(&states[source as usize])?;
        for _ in 0..8 {
            let target = (source + random.u32(..60)) % node_count;
            let target =
                if random.bool() { target } else { source.saturating_sub(random.u32(..60)) };
            if get_prefix(source, 1).lt(get_prefix(target, 1))
                || get_prefix(source, 2).eq(get_prefix(target, 2))
                || random.u32(..8 * node_count) == 0
            {
                builder.add_edge(source, target, random.u32(..ACTION_COUNT))?;
            }
        }
    }
    builder.into_graph()
}

#[test]
fn projection_and_trimming_keep_exactly_the_fair_cycles() -> EngineResult<()> {
    let mut fair_case_count = 0;
    for seed in 0..12 {
        let node_count = if seed == 0 { 40_000 } else { 3000 };
        let (graph, mut random) =
            (build_random_graph(seed, node_count)?, fastrand::Rng::with_seed(seed));
        let generate_set = |percentage, random: &mut fastrand::Rng| {
            graph.make_set(&Vec::from_iter(
                (0..node_count).filter(|_| random.u32(..100) < percentage),
            ))
        };
        let mut constraints = Vec::new();
        for action in 0..[0, 3, ACTION_COUNT][seed as usize % 3] {
            let is_strong = random.bool();
            let disabled_states = generate_set(if is_strong { 97 } else { 5 }, &mut random)?;
            let actions = [ActionId(action)].into_iter().collect();
            constraints.push(FairnessConstraint { actions, disabled_states, is_strong });
        }
        let steps = &TransitionFilter::all().with_forbidden(&[ActionId(1)].into_iter().collect());
        let within = &generate_set(95, &mut random)?;
        let refined = graph.refine_to_fair_components(steps, within, &constraints, 1)?;
        let unrefined = graph.refine_to_fair_components(steps, within, &constraints, u64::MAX)?;
        assert!(graph.is_equal(&refined, &unrefined), "seed {seed}");
        let hull = defaults::compute_fair_hull(&graph, steps, within, &constraints)?;
        let [actual, expected] = [&refined, &hull]
            .map(|set| graph.compute_reachable(Backward, steps, set, within, None));
        assert!(graph.is_equal(&actual?, &expected?), "seed {seed}");
        fair_case_count += usize::from(!graph.is_empty(&refined));
    }
    assert!((4..12).contains(&fair_case_count), "{fair_case_count}");
    Ok(())
}
