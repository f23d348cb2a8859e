//! Differential tests of every query on random models.

use std::sync::Arc;

use stabcheck_engine::{Budget, Engine, EngineResult, SimdLevel, Space};
use stabcheck_explicit::{GraphBuilder, LabelTable, PackedLayout};
use stabcheck_model::{Expr, Model, TransitionFilter};
use stabcheck_sparse::SparseEngine;
use stabcheck_testkit::{ModelGenerator, assert_conformance, enumerate_states, get_test_seeds};

use crate::run_on_threads;

fn create_engine_factory(
    seed: u64,
) -> impl Fn(Arc<Model>, Budget) -> EngineResult<Box<dyn Engine>> {
    let simd_level = SimdLevel::ALL[seed as usize % 3];
    move |model, budget| Ok(Box::new(SparseEngine::new(model, budget, simd_level)))
}

#[test]
fn matches_reference_engine() {
    for seed in get_test_seeds(300) {
        assert_conformance(
            seed,
            if seed % 20 == 0 { 3000 } else { 200 },
            create_engine_factory(seed),
        );
    }
}

#[test]
fn matches_reference_engine_on_three_threads() {
    get_test_seeds(1).for_each(|seed| {
        run_on_threads(3, || assert_conformance(seed, 60_000, create_engine_factory(seed)))
    });
}

#[test]
fn graph_supports_several_nodes_with_one_state() -> EngineResult<()> {
    for seed in get_test_seeds(30) {
        // Two copies of each state, and every step leads to the other copy.
        let model = ModelGenerator::new(seed).generate_model(60);
        let states = enumerate_states(&model);
        let layout = PackedLayout::new(&model, SimdLevel::Portable);
        let mut graph = GraphBuilder::new(&layout, LabelTable::new(&model), &Budget::default());
        let mut transitions = 0_u32;
        for state in &states {
            let nodes = [graph.add_node(state)?, graph.add_node(state)?];
            for step in model.enumerate_steps(state) {
                let next =
                    2 * states.binary_search(&model.apply_step(state, &step)).unwrap() as u32;
                let label = graph.intern_label(&step)?;
                graph.add_edge(nodes[1], next, label)?;
                graph.add_edge(nodes[0], next + 1, label)?;
                transitions += 2;
            }
        }
        let space = graph.into_graph()?;
        let all = space.evaluate_predicate(&Expr::from_bool(true))?;
        assert_eq!(space.count_transitions(&all)?, transitions.into());
        assert!(space.iter_nodes(&space.make_singleton(&states[0])?).eq([0, 1]));
        let odd: Vec<_> = space.iter_nodes(&all).filter(|node| node % 2 == 1).collect();
        let (first, odd) = (space.make_set(&[0])?, space.make_set(&odd)?);
        let next = model
            .enumerate_steps(&states[0])
            .iter()
            .map(|step| model.apply_step(&states[0], step))
            .min();
        let expected = next.map(|next| vec![states[0].clone(), next]);
        assert_eq!(
            space.find_shortest_path(&TransitionFilter::all(), &first, &all, &odd)?,
            expected
        );
        assert!(space.is_empty(&space.compute_fair_hull(&TransitionFilter::all(), &odd, &[])?));
    }
    Ok(())
}
