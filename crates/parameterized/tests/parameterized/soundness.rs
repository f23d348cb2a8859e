//! Every proved property of a random spec must hold on every graph of up to four processes.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use stabcheck_check::Checker;
use stabcheck_engine::Budget;
use stabcheck_ground::Grounding;
use stabcheck_portfolio::EngineChoice;
use stabcheck_results::{SpecError, Verdict};
use stabcheck_testkit::get_test_seeds;
use stabcheck_topology::GraphFamily;

use crate::LoadedSpec;
use crate::random::SpecGenerator;

const PROPERTY_COUNT: usize = 12;

/// Each must occur in the actions or the declarations of a spec with a proof.
const FEATURES: [&str; 9] = [
    "atomicity high",
    "atomicity low",
    "atomicity none",
    "channel e[",
    " e: lossy fifo",
    "send ",
    "receive ",
    "remove ",
    "for t",
];

#[test]
fn every_small_graph_agrees_with_each_proof() {
    let specs = get_test_seeds(60)
        .map(|seed| (seed, SpecGenerator::new(seed).generate_spec(PROPERTY_COUNT)));
    let counts = compare_with_graphs(specs, "all:4", Coverage::AllProperties);
    assert!(
        counts.proof_count >= 50 && counts.late_failure_count >= 10,
        "the sample is too weak: {counts:?}"
    );
}

#[test]
fn every_small_graph_agrees_with_a_proved_closure() {
    let specs =
        get_test_seeds(400).map(|seed| (seed, SpecGenerator::new(seed).generate_closure_spec()));
    let counts = compare_with_graphs(specs, "all:3", Coverage::ProvedProperties);
    for (feature, count) in FEATURES.into_iter().zip(counts.proofs_by_feature) {
        assert!(count > 0, "no proved spec has `{feature}`");
    }
}

/// The properties that are checked on graphs of up to three processes. Larger graphs check only
/// the proved ones.
#[derive(Clone, Copy, PartialEq)]
enum Coverage {
    AllProperties,
    ProvedProperties,
}

#[derive(Debug, Default)]
struct SampleCounts {
    proof_count: usize,
    /// The properties that hold on two processes and fail on three.
    late_failure_count: usize,
    /// For each of [`FEATURES`], the proofs on specs that have it.
    proofs_by_feature: [usize; FEATURES.len()],
}

/// Asserts that each proved property of `specs` holds on each graph of `family`.
/// It uses the abstraction alone, so the product's cross-check cannot hide a false proof.
fn compare_with_graphs(
    specs: impl Iterator<Item = (u64, String)>,
    family: &str,
    coverage: Coverage,
) -> SampleCounts {
    let mut graphs =
        GraphFamily::parse([family], Path::new(""), &Budget::default()).unwrap().graphs;
    graphs.sort_by_key(|graph| (graph.process_count(), graph.links().count()));
    let graphs = graphs.into_iter().map(Arc::new).collect_vec();
    let mut counts = SampleCounts::default();
    for (seed, text) in specs {
        let loaded = LoadedSpec::new(&text);
        let is_proved = loaded.prove_all();
        let proof_count = is_proved.iter().filter(|&&is_proved| is_proved).count();
        counts.proof_count += proof_count;
        for (count, feature) in counts.proofs_by_feature.iter_mut().zip(FEATURES) {
            *count += if text.contains(feature) { proof_count } else { 0 };
        }
        let mut open_indices = Vec::from_iter(0..is_proved.len());
        for graph in &graphs {
            let checks_unproved = coverage == Coverage::AllProperties && graph.process_count() < 4;
            open_indices.retain(|&index| is_proved[index] || checks_unproved);
            if open_indices.is_empty() {
                break;
            }
            let grounding = match Grounding::new(&loaded.spec, graph.clone(), &Default::default()) {
                Ok(grounding) => grounding,
                Err(errors) => {
                    let message = &errors[0].message;
                    assert_eq!(proof_count, 0, "seed {seed}: {message} on {}\n{text}", graph.name);
                    break;
                }
            };
            let checker = Checker::new(grounding.model(), &EngineChoice::Auto, Default::default());
            open_indices.retain(|&index| {
                let holds = match checker.check_property(&grounding.ground_property(index).unwrap())
                {
                    Ok(result) => matches!(result.verdict, Verdict::Holds),
                    Err(SpecError::NoStartState(_) | SpecError::Runtime { .. }) => false,
                    Err(error) => panic!("seed {seed}: {error}\n{text}"),
                };
                assert!(
                    holds || !is_proved[index],
                    "seed {seed}: p{index} on {}\n{text}",
                    graph.name
                );
                counts.late_failure_count += usize::from(!holds && graph.process_count() > 2);
                holds
            });
        }
    }
    println!("{family}: {counts:?}");
    counts
}
