use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;
use stabcheck_budget::Budget;

use super::describe_structure;
use crate::meter::BudgetMeter;
use crate::{Graph, GraphFamily, ProcessId};

fn expand_graph_specs(graph_specs: &[&str]) -> Result<Vec<Graph>, String> {
    let mut family = GraphFamily::parse(graph_specs, Path::new(""), &Budget::default()).unwrap();
    family.expand_id_assignments(|_| true).map(|()| family.graphs).map_err(|error| error.message)
}

#[test]
fn assignment_count_is_factorial_over_automorphism_count() {
    for (graph_specs, expected_count) in [
        (&["ring:6"][..], 60),
        (&["directed-ring:6"], 120),
        (&["path:1"], 1),
        (&["path:5"], 60),
        (&["star:64"], 64),
        (&["complete:64"], 1),
        (&["grid:2x3"], 180),
        (&["ring:3..5"], 1 + 3 + 12),
        (&["all:4"], 43),
        (&["path:3", "star:3"], 3),
    ] {
        assert_eq!(
            expand_graph_specs(graph_specs).unwrap().len(),
            expected_count,
            "{graph_specs:?}"
        );
    }
}

#[test]
fn names_round_trip() {
    let graphs = expand_graph_specs(&["ring:4", "1->2,2-3", "random:4+1@2"]).unwrap();
    assert!(graphs.iter().any(|graph| graph.name == "ring:4@ids=1,2,4,3"));
    for graph in graphs {
        assert_eq!(graph.name.parse::<Graph>().unwrap(), graph);
    }
}

#[test]
fn assignments_equal_distinct_permutations_of_random_graphs() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..150 {
        let size = rng.u32(2..=5);
        let pairs = (1..=size).cartesian_product(1..=size).filter(|(u, v)| u < v);
        let mut graph = Graph::new("g", size, pairs.filter(|_| rng.bool()));
        let (edges, rarity) = (graph.edges().collect_vec(), rng.u8(1..12));
        graph.set_directed_edges(edges.iter().copied().filter(|_| rng.u8(..rarity) == 0));
        for &(u, v) in &edges {
            graph.process_attributes.insert(u, "label", &u.to_string());
            match rng.u8(..2 * rarity) {
                0 => graph.link_attributes.insert((v, u), "w", "1"),
                1 => graph.process_attributes.insert(v, "root", "true"),
                _ => {}
            }
        }
        let is_input = |name: &str| name != "label";
        let describe = |graph: &Graph| describe_structure(graph, is_input);
        let permutations = (1..=size).permutations(size as usize);
        let expected: BTreeSet<_> = permutations
            .map(|ids| describe(&graph.assign_ids(&ids, &mut BudgetMeter::default()).unwrap()))
            .collect();
        let mut family = GraphFamily { graphs: vec![graph], ..GraphFamily::default() };
        family.expand_id_assignments(is_input).unwrap();
        assert_eq!(
            family.graphs.iter().map(describe).sorted().collect_vec(),
            Vec::from_iter(expected)
        );
    }
}

#[test]
fn attributes_and_directions_move_with_nodes() {
    let mut graph: Graph = "1->2,2-3".parse().unwrap();
    graph.process_attributes.insert(ProcessId(1), "root", "true");
    graph.link_attributes.insert((ProcessId(3), ProcessId(2)), "w", "7");
    let graph = graph.assign_ids(&[3, 1, 2], &mut BudgetMeter::default()).unwrap();
    assert_eq!((&*graph.format_edge_list(), &*graph.format_directed_edges()), ("1-2,1-3", "3->1"));
    assert_eq!(graph.process_attributes.iter().collect_vec(), [(ProcessId(3), "root", "true")]);
    assert_eq!(graph.link_attributes.get((ProcessId(2), ProcessId(1)), "w"), Some("7"));
}

#[test]
fn refuses_too_many_assignments() {
    for (graph_spec, cause) in [
        ("ring:11", "`ring:11 --ids all` is too large: the limit is 300000 graphs"),
        ("grid:8x8", "the limit is 300000 graphs"),
        ("ring:1000000", "the limit is 64 processes"),
    ] {
        let message = expand_graph_specs(&[graph_spec]).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}
