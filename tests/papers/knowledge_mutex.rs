//! The knowledge-based mutual exclusion paper: `specs/isdme`, against independently computed figures.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;
use stabcheck::{Ground, GroundOutput, Options, Resources, Run, Spec};
use stabcheck_engine::{Budget, Space};

use crate::common::{get_repository_root, run_stabcheck};

/// The spec and the setting of each algorithm.
const ALGORITHMS: [(&str, &str); 4] =
    [("df", "LAMPORT=true"), ("df", "LAMPORT=false"), ("gen", "LATE=false"), ("gen", "LATE=true")];

/// For a structure and a bound, and for each algorithm: the states, the transitions, the states
/// that are deadlocked, and those with two processes in the critical section.
#[rustfmt::skip]
const REACHABLE_COUNTS: [(&str, u32, [[u64; 4]; 4]); 16] = [
    ("ra2", 1, [[45, 56, 0, 0], [39, 51, 0, 0], [134, 248, 1, 0], [55, 72, 0, 0]]),
    ("ra2", 2, [[190, 256, 0, 0], [129, 180, 0, 0], [637, 1233, 5, 0], [245, 344, 0, 0]]),
    ("central2", 1, [[28, 35, 0, 0], [27, 35, 0, 0], [60, 93, 0, 0], [36, 45, 0, 0]]),
    ("central2", 2, [[109, 154, 0, 0], [90, 132, 0, 0], [249, 430, 0, 0], [139, 198, 0, 0]]),
    ("ricart-agrawala", 1, [[4267, 11753, 0, 0], [4944, 14532, 0, 43], [46482, 185937, 34, 0], [8630, 26531, 0, 0]]),
    ("ricart-agrawala", 2, [[52473, 149432, 0, 0], [35765, 107118, 0, 332], [627265, 2543516, 468, 0], [110482, 348505, 0, 0]]),
    ("chain", 1, [[562, 1244, 0, 0], [522, 1171, 2, 0], [1234, 3540, 6, 0], [527, 1178, 6, 0]]),
    ("chain", 2, [[6424, 16240, 0, 0], [4109, 10493, 10, 0], [12843, 39351, 55, 0], [5116, 12740, 39, 0]]),
    ("ring", 1, [[706, 1412, 0, 0], [426, 913, 1, 0], [1612, 4054, 1, 0], [818, 1746, 0, 0]]),
    ("ring", 2, [[11022, 25203, 0, 0], [3305, 8108, 8, 0], [25582, 70157, 23, 0], [12331, 29777, 0, 0]]),
    ("mixed", 1, [[1181, 2897, 0, 0], [1134, 2875, 1, 3], [4673, 15682, 15, 0], [1411, 3598, 9, 0]]),
    ("mixed", 2, [[14264, 37784, 0, 0], [8770, 23890, 5, 20], [56185, 197119, 144, 0], [16067, 43776, 86, 0]]),
    ("central3", 1, [[218, 424, 0, 3], [203, 402, 0, 3], [435, 1058, 0, 0], [180, 325, 0, 0]]),
    ("central3", 2, [[1762, 3888, 0, 23], [1356, 3066, 0, 20], [3618, 9590, 0, 0], [1361, 2780, 0, 0]]),
    ("outside", 1, [[607, 1352, 0, 3], [503, 1150, 1, 3], [1533, 4532, 3, 0], [555, 1224, 3, 0]]),
    ("outside", 2, [[7238, 18130, 0, 34], [3630, 9169, 4, 20], [17455, 55068, 33, 0], [5693, 13876, 17, 0]]),
];

/// The graph of a named structure, and its file. `ra2` is the default on two processes.
fn get_structure(name: &str) -> (&'static str, Option<String>) {
    let graph = if name.ends_with('2') { "complete:2" } else { "complete:3" };
    (graph, (name != "ra2").then(|| format!("specs/isdme/structures/{name}.txt")))
}

/// The options for a named structure.
fn format_structure_options(name: &str) -> String {
    let (graph, file) = get_structure(name);
    format!("--graph {graph} {}", file.map(|file| format!("--settings {file}")).unwrap_or_default())
}

fn run_check(spec: &str, arguments: &str) -> Vec<Value> {
    let output = run_stabcheck(&format!("check specs/isdme/{spec}.gc {arguments} --format json"));
    assert!(output.status <= 1, "{}", output.stderr);
    output.parse_json()["results"].as_array().unwrap().clone()
}

/// Maps each failing property to the number of models in which it fails.
fn count_failures(results: &[Value]) -> BTreeMap<&str, usize> {
    assert!(results.iter().all(|result| result["verdict"] != "unknown"));
    let failing = results.iter().filter(|result| result["verdict"] == "fails");
    failing.map(|result| result["property"].as_str().unwrap()).counts().into_iter().collect()
}

fn count_reachable((spec, setting): (&str, &str), name: &str, bound: u32) -> [u64; 4] {
    let (graph, file) = get_structure(name);
    let set = vec![setting.to_owned(), format!("B={bound}")];
    let options = Options {
        set,
        settings: file.map(|path| get_repository_root().join(path)),
        ..Options::on(graph)
    };
    let spec = Spec::load(get_repository_root().join(format!("specs/isdme/{spec}.gc"))).unwrap();
    let job = Ground::new(&spec, &options, &["true", "deadlock and Waiting", "not Exclusion"]);
    let GroundOutput { model, predicates, .. } =
        Run::new(&Resources::default()).unwrap().perform(&job).unwrap();
    let engine = stabcheck_sparse::create_engine(model.clone(), Budget::default()).unwrap();
    let space = engine.compute_reachable_states(model.init.expr()).unwrap().space;
    let [reachable, deadlocked, exclusion_violations] =
        [0, 1, 2].map(|index| space.evaluate_predicate(predicates[index].expr()).unwrap());
    let count = |set| Space::count_states(&*space, set);
    [
        count(&reachable),
        space.count_transitions(&reachable),
        count(&deadlocked),
        count(&exclusion_violations),
    ]
    .map(|count| count.unwrap().try_into().unwrap())
}

#[test]
fn reachable_counts_match_reference() {
    REACHABLE_COUNTS.par_iter().for_each(|&(name, bound, expected)| {
        let actual = ALGORITHMS.map(|algorithm| count_reachable(algorithm, name, bound));
        assert_eq!(actual, expected, "{name}, B={bound}");
    });
}

#[test]
fn shortest_trace_lengths_match_reference() {
    let star = "--graph complete:3 --set R=[{1,2},{1,2},{1,3}] I=[{1,2},{1,2},{1,3}]";
    for (spec, options, property, steps) in [
        ("gen", format_structure_options("ra2"), "liveness", 6),
        ("gen", star.to_owned(), "liveness", 6),
        ("gen", format_structure_options("outside"), "liveness", 9),
        ("gen", format_structure_options("ring"), "liveness", 9),
        ("gen", format_structure_options("outside") + " --set LATE=true", "liveness", 7),
        ("exceptions", format_structure_options("central2"), "in_order", 3),
        ("exceptions", format_structure_options("ring"), "in_order", 6),
        ("exceptions", format_structure_options("chain"), "in_order", 10),
        ("counter", format_structure_options("chain"), "liveness", 8),
        ("counter", format_structure_options("ricart-agrawala"), "safety", 16),
    ] {
        let actual = run_check(spec, &format!("{options} --property {property}"));
        assert_eq!(actual[0]["trace"]["steps"], steps, "{spec} {options}");
    }
    let results = run_check(
        "exceptions",
        &(format_structure_options("ricart-agrawala") + " --property in_order"),
    );
    assert_eq!(results[0]["verdict"], "holds");
}

#[test]
fn two_process_totals_match_reference() {
    for ((spec, setting), states, deadlock_count) in [
        (ALGORITHMS[0], Some([262, 1154, 3032]), 0),
        (ALGORITHMS[1], Some([230, 810, 1738]), 0),
        (ALGORITHMS[2], None, 4),
        (ALGORITHMS[3], None, 0),
    ] {
        let sweep = format!("--graph complete:2 --sweep R I --set {setting}");
        let results_with_property14 =
            run_check(spec, &format!("{sweep} B=1..3 --where Property14"));
        let expected = Some(("liveness", 3 * deadlock_count)).filter(|pair| pair.1 > 0);
        assert_eq!(
            (results_with_property14.len(), count_failures(&results_with_property14)),
            (36, expected.into_iter().collect())
        );
        let total = |bound: &str| -> u64 {
            let matching_results = results_with_property14
                .iter()
                .filter(|result| result["set"]["B"] == bound && result["property"] == "safety");
            matching_results
                .map(|result| result["states"].as_str().unwrap().parse::<u64>().unwrap())
                .sum()
        };
        assert!(states.is_none_or(|states| ["1", "2", "3"].map(total) == states), "{setting}");
        let results_without_property14 =
            run_check(spec, &format!("{sweep} --where 'Structure and not Property14'"));
        assert_eq!(count_failures(&results_without_property14)["safety"], 3, "{setting}");
    }
}

/// Checks both files of claims on the six structures of two processes, at each of `bounds`.
fn assert_two_process_verdicts(knowledge: &str, bounds: &[u32], additional_failures: &[&str]) {
    let printed = ["p7_printed", "p12_printed", "p17_printed", "p18_past", "p21_printed"];
    let always_failing =
        [&printed[..], &["lemma6_printed", "lemma6_past"], additional_failures].concat();
    for &bound in bounds {
        let sweep = format!("--graph complete:2 --sweep R I --where Property14 --set B={bound}");
        let check = |spec| run_check(spec, &format!("{sweep} --knowledge {knowledge}"));
        let expected = always_failing.iter().map(|&name| (name, 6)).collect();
        assert_eq!(count_failures(&check("paper")), expected, "B={bound}");
        let expected = BTreeMap::from([
            ("p18_printed", 5),
            ("p21_distinct", 5),
            ("p21_unaware", 5),
            ("p21_outside", 2),
            ("optimal", 4),
            ("in_order", bound.min(2) as usize),
        ]);
        assert_eq!(count_failures(&check("exceptions")), expected, "B={bound}");
    }
}

#[test]
fn verdicts_match_reference_under_observation() {
    assert_two_process_verdicts(
        "observation",
        &[1, 2, 3],
        &["p18_release", "perfect_recall", "kt1"],
    );
}

#[test]
fn verdicts_match_reference_under_recall() {
    assert_two_process_verdicts("recall", &[1, 2, 3], &[]);
}

#[test]
fn verdicts_match_reference_under_clocked_knowledge() {
    assert_two_process_verdicts("clocked", &[1, 2], &[]);
}

#[test]
fn recovery_is_safe_and_deadlock_free_under_sanders_condition() {
    let results = run_check(
        "sanders",
        "--graph complete:3 --sweep R I --where Sanders --property safety deadlock_freedom",
    );
    assert_eq!((results.len(), count_failures(&results)), (2 * 297, BTreeMap::new()));
}
