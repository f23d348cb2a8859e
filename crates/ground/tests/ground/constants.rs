//! Settings, sweeps and inputs.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_ground::{GroundedSpec, Grounding, GroundingOptions, Sweep};
use stabcheck_lang::tree::ConstId;
use stabcheck_topology::ProcessId;

use crate::{iter_states, load_program, parse_graph};

const SPEC: &str = "const K = n  const B: 1..2 = 1  const M = K * B
    const R[u in procs]: subset of procs = {u}
    const I[u in procs]: subset of R[u] = {u}
    process i { public x: 0..M }";

/// Every constant's value in each combination, or the first error.
fn expand_sweep(
    settings: &[(&str, &str)],
    ranged: &[usize],
    condition: &str,
    graph_spec: &str,
) -> Result<Vec<String>, String> {
    let (program, mut sources) = load_program(SPEC);
    let settings = settings
        .iter()
        .map(|(name, text)| program.parse_setting(&mut sources, name, text).unwrap());
    let sweep = Sweep {
        settings: settings.collect(),
        swept_constants: ranged.iter().copied().map(ConstId).collect(),
        condition: program.parse_condition(&mut sources, "--where", condition).ok(),
    };
    let combinations = sweep
        .expand_settings(&program.spec, &parse_graph(graph_spec).into(), &Default::default())
        .map_err(|errors| errors[0].message.clone())?;
    let constants = |settings| {
        let options = GroundingOptions { settings, ..GroundingOptions::default() };
        let grounding =
            Grounding::new(&program.spec, Arc::new(parse_graph(graph_spec)), &options).unwrap();
        grounding.format_constants().into_iter().map(|(_, value)| value).join(" ")
    };
    Ok(combinations.into_iter().map(constants).collect())
}

#[test]
fn later_constants_follow_those_that_are_set() {
    let combinations =
        expand_sweep(&[("K", "1..n + 1"), ("R", "[{1}]")], &[1], "M != 2", "path:1").unwrap();
    assert_eq!(combinations, ["1 1 1 [{1}] [{1}]", "2 2 4 [{1}] [{1}]"]);
}

#[test]
fn nested_subsets_give_every_structure() {
    assert_eq!(
        expand_sweep(&[], &[3, 4], "forall u in procs: u in I[u]", "path:2").unwrap().len(),
        9
    );
}

#[test]
fn rejects_invalid_settings() {
    for (settings, ranged, graph_spec, message) in [
        (&[("B", "3")][..], &[][..], "path:2", "`B` cannot be 3"),
        (&[("R", "[{1}]")], &[], "path:2", "`R` needs 2 entries on `path:2`"),
        (&[("R", "[{2}, {2}]")], &[], "path:2", "`I` cannot be {1}"),
        (&[], &[0], "path:2", "`K` has no range to sweep"),
        (&[], &[3], "path:5", "the sweep has more than 1048576 combinations"),
    ] {
        assert_eq!(expand_sweep(settings, ranged, "true", graph_spec).unwrap_err(), message);
    }
}

#[test]
fn attributes_fix_inputs_and_zero_leaves_the_rest_free() {
    let spec = "program T process i { input root: bool  input w[j in nbrs]: 1..3  public x: 1..2 } init zero";
    let ground_with_weight = |weight: &str| {
        let (mut graph, [u, v]) = (parse_graph("path:2"), [1, 2].map(ProcessId));
        graph.process_attributes.insert(u, "root", "True");
        graph.link_attributes.insert((u, v), "w", weight);
        graph.link_attributes.insert((v, u), "w", weight);
        GroundedSpec::from_text(spec, graph)
    };
    let model = ground_with_weight("3").unwrap().model;
    let initial = iter_states(&model).filter(|state| model.init.expr().holds_in(state));
    let initial = initial.map(|state| crate::format_state(&model, &state)).collect_vec();
    assert_eq!(initial, ["true 3 1 false 3 1", "true 3 1 true 3 1"]);
    assert!(ground_with_weight("4").unwrap_err().contains("gives link 1-2 `w=4`"));
}
