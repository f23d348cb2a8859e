//! Differential tests of direct executions against the interpreter of the ground model.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use stabcheck_certify::Trace;
use stabcheck_engine::Budget;
use stabcheck_ground::{ConstantSettings, Grounding, GroundingOptions};
use stabcheck_lang::tree::{self, ExprKind, Spec};
use stabcheck_lang::{load_program, read_file};
use stabcheck_model::{Claim, Daemon, Expr, Model, Predicate, RuntimeError, State};
use stabcheck_source::Sources;
use stabcheck_testkit::{DAEMONS, get_test_seeds};
use stabcheck_topology::Graph;

use super::execution::DirectExecution;
use super::simulation::resolve_move_indices;
use super::{DirectCompiler, DirectModel, DirectSimulation};
use crate::computation::Computation;
use crate::{RunLength, SimulationError, SimulationPlan};

fn load_spec(path: &Path, text: &str) -> Option<Spec> {
    load_program(&mut Sources::default(), path, text, &read_file)
        .program
        .map(|program| program.spec)
}

fn parse_spec(body: &str) -> Spec {
    let loaded = load_program(
        &mut Sources::default(),
        "t.gc".as_ref(),
        &format!("program T\n{body}"),
        &read_file,
    );
    loaded.program.unwrap_or_else(|| panic!("{body}\n{:?}", loaded.diagnostics)).spec
}

fn parse_graph(text: &str) -> Arc<Graph> {
    Arc::new(text.parse().unwrap())
}

/// Returns the direct model, and the result of `compile`.
fn compile_spec<T>(
    spec: &Spec,
    graph: &Arc<Graph>,
    daemon: Daemon,
    compile: impl FnOnce(&mut DirectCompiler) -> Option<T>,
) -> Option<(DirectModel, T)> {
    let budget = Budget::default();
    let constants =
        ConstantSettings::default().evaluate_scalars(spec, graph.clone(), &budget).ok()?;
    let start = tree::Expr::new(ExprKind::Bool(true), spec.name.span);
    let mut compiler =
        DirectCompiler::new(spec, graph.clone(), &constants, daemon, &start, &budget)?;
    let result = compile(&mut compiler)?;
    Some((compiler.into_model(), result))
}

fn list_predicates(claim: &Claim) -> Vec<Predicate> {
    match claim {
        Claim::Closed(predicate) => vec![predicate.clone()],
        Claim::Converges { from, to, .. } | Claim::ConvergesWeakly { from, to } => {
            vec![from.clone(), to.clone()]
        }
        Claim::Temporal { from, .. } => vec![from.clone()],
        _ => unreachable!("direct simulation supports no other claim"),
    }
}

/// Returns `None` for a runtime error.
fn evaluate_predicate(predicate: &Predicate, state: &State) -> Option<bool> {
    let error = RuntimeError::find_first_raised(&predicate.error_conditions, state);
    error.is_none().then(|| predicate.expr().holds_in(state))
}

fn record_step(trace: &mut Trace, execution: &DirectExecution) {
    trace.steps.push(execution.get_last_step());
    trace.states.push(execution.to_state());
}

fn start_trace(execution: &DirectExecution) -> Trace {
    Trace { states: vec![execution.to_state()], steps: Vec::new(), loop_start: None }
}

/// Compares a run with bursts of faults. Each of `predicates` is a direct one and a ground one.
fn compare_run(
    direct: &DirectModel,
    model: &Model,
    predicates: &[(Predicate, Predicate)],
    rng: &mut Rng,
    label: &str,
) {
    let (mut execution, errors) =
        (DirectExecution::new(direct, &[], false, rng), model.collect_error_conditions());
    for _ in 0..3 {
        let (mut trace, previous_rounds) = (start_trace(&execution), execution.get_time().rounds);
        for _ in 0..15 {
            let state = trace.last();
            let has_error = RuntimeError::find_first_raised(&errors, state).is_some();
            assert_eq!(execution.has_runtime_error(), has_error, "{label}: {state:?}");
            if has_error {
                return;
            }
            let enabled = model.action_ids().filter(|&id| model[id].guard.holds_in(state));
            assert!(
                execution.list_enabled_actions().iter().copied().sorted().eq(enabled),
                "{label}: {state:?}"
            );
            assert_eq!(
                execution.is_deadlock(),
                model.build_deadlock_predicate().holds_in(state),
                "{label}"
            );
            for (index, (actual, expected)) in predicates.iter().enumerate() {
                assert_eq!(
                    evaluate_predicate(actual, &execution.outcomes),
                    evaluate_predicate(expected, state),
                    "{label}: predicate {index} in {state:?}"
                );
            }
            if execution.take_step(rng).is_err() {
                break;
            }
            record_step(&mut trace, &execution);
            resolve_move_indices(model, &mut trace);
        }
        assert_eq!(trace.validate_steps(model), Ok(()), "{label}");
        assert_eq!(
            trace.compute_round_starts(model).len() as u64,
            execution.get_time().rounds - previous_rounds,
            "{label}"
        );
        execution.inject_faults(2, rng);
    }
}

/// Compares runs of `spec` on `graph`. Returns the number of supported properties, or `None` if
/// the program is not supported.
fn compare_spec(spec: &Spec, graph: &str, seed: u64, name: &str) -> Option<usize> {
    let (label, graph, rng) =
        (format!("{name} on {graph}, seed {seed}"), parse_graph(graph), &mut Rng::with_seed(seed));
    let daemon = DAEMONS[seed as usize % DAEMONS.len()];
    let is_supported = |&index: &usize| {
        compile_spec(spec, &graph, daemon, |compiler| compiler.compile_property(index)).is_some()
    };
    let indices = (0..spec.properties.len()).filter(is_supported).collect_vec();
    let (direct, properties) = compile_spec(spec, &graph, daemon, |compiler| {
        indices.iter().map(|&index| compiler.compile_property(index)).collect::<Option<Vec<_>>>()
    })?;
    let options = GroundingOptions { daemon: Some(daemon), ..GroundingOptions::default() };
    let grounding = Grounding::new(spec, graph, &options)
        .unwrap_or_else(|errors| panic!("{label}: {errors:?}"));
    let mut predicates = Vec::new();
    for (&index, actual) in indices.iter().zip(&properties) {
        let expected =
            grounding.ground_property(index).unwrap_or_else(|errors| panic!("{label}: {errors:?}"));
        if let (
            Claim::Converges { within: actual, .. },
            Claim::Converges { within: expected, .. },
        ) = (&actual.claim, &expected.claim)
        {
            assert_eq!(actual, expected, "{label}");
        }
        predicates.extend(
            list_predicates(&actual.claim).into_iter().zip_eq(list_predicates(&expected.claim)),
        );
    }
    (0..3).for_each(|_| compare_run(&direct, &grounding.model(), &predicates, rng, &label));
    Some(indices.len())
}

fn get_project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn list_spec_files(path: PathBuf) -> Vec<PathBuf> {
    if !path.is_dir() {
        return Vec::from_iter(
            path.extension().is_some_and(|extension| extension == "gc").then(|| path.clone()),
        );
    }
    path.read_dir()
        .unwrap()
        .flat_map(|entry| list_spec_files(entry.unwrap().path()))
        .sorted()
        .collect()
}

#[test]
fn library_protocols_are_supported_and_match_the_ground_model() {
    for name in
        ["bfs", "colouring", "kstate", "manne_matching", "matching", "mis", "threestate", "unison"]
    {
        let path = get_project_path(&format!("specs/{name}.gc"));
        let spec = load_spec(&path, &read_file(&path).unwrap()).unwrap();
        for seed in get_test_seeds(4) {
            let graph = if name.ends_with("state") {
                "ring:9".to_owned()
            } else {
                format!("random:14+6@{seed}")
            };
            assert!(compare_spec(&spec, &graph, seed, name) > Some(0), "{name}");
        }
    }
}

#[test]
fn supported_cases_match_the_ground_model() {
    // Some cases are nested as deeply as the language allows.
    let thread = std::thread::Builder::new().stack_size(64 << 20).spawn(compare_cases);
    thread.unwrap().join().unwrap();
}

fn compare_cases() {
    let mut supported_count = 0;
    for (seed, path) in (0..).zip(list_spec_files(get_project_path("tests/cases"))) {
        let Some(spec) = read_file(&path).ok().and_then(|text| load_spec(&path, &text)) else {
            continue;
        };
        for graph in ["ring:4", "star:4"] {
            supported_count +=
                usize::from(compare_spec(&spec, graph, seed, &path.to_string_lossy()).is_some());
        }
    }
    assert!(supported_count > 50, "{supported_count}");
}

/// The declarations that precede each of [`COMMANDS`] and [`PREDICATES`].
const DECLARATIONS: &str = "
const B = true
const K = n - 2
def twice(a) = a + a
process i {
    public x: -2..3 = 1
    private y: {1, 4, 6}
    public e: enum { low, high }
    public p: nbrs or nil
    public q: procs or nil
    input w: 0..degree
    def ahead(d) = {j in nbrs if j.x >= x + d}
    def target = argmax j in nbrs: j.x
    def total = x + (sum j in nbrs: j.x)
    def pointed = p.x
    optional action idle: e == low -> { e := high }
}
process i if i mod 2 == 0 {
    public z: bool
    def kind = x
}
process i if i mod 4 == 1 { def kind = 7 }
";

const COMMANDS: &[&str] = &[
    "x := -x mod 3; x := x - 1; y := if x < 0 then 4 else 6",
    "x := 0; if total > 2 { e := low } else { p := target }",
    "let old = x; x := w mod 2; choose j in ahead(0) { p := j; choose v in 0..2 if v != old { x := v } }",
    "x := 0; for j in nbrs if j.x > x { x := j.x }",
    "p := nil; for j in ahead(1) { choose v in {1, 6} { y := v; p := j } }",
    "x := x + 1",
    "x := pointed",
    "x := 3 div (x + w)",
    "assert x != 3 or e == low; q := p",
    "p := q",
    "z := B",
    "x := min(abs(x - 1), K, 3); e := if x in {i, w} then low else high",
    "p := if size(ahead(1)) > 1 then (min j in ahead(1): j) else nil",
];

const PREDICATES: &[&str] = &[
    "(count (u, v) in links if u.x < v.x: u.e == v.e) mod 2 == 0",
    "(sum u in procs if u.p != nil: u.p.total + twice(u.y)) mod 3 == 1",
    "exists u in procs: u.x == 3 and u.p.p == u",
    "forall u in procs if u.x == 0: exists j in u.nbrs: j.x > 0 or j.z",
    "(count u in procs if u mod 4 != 3: u.kind > u.target.left.x) > 2 or 3.kind == 0",
    "(count u in procs: u.p in 0..2 or u.q in {nil, 1} or u.q in u.ahead(0)) mod 2 == 0",
    "(count u in procs: u.x == nil <=> u.p < u.q) mod 2 == 0",
    "(count u in procs: enabled(u.right) => dist(2, u) > u.w) mod 2 == 0",
    "(sum u in procs: (if u.x > 0 then u.p else 0) + u.x div -2 + u.x mod -3) mod 2 == 0",
    "(count u in procs: u.ahead(1) == {} or {} != u.ahead(3)) mod 2 == 0",
    "deadlock or zero or defaults or 1.q.x > 0",
];

#[test]
fn each_supported_form_matches_the_ground_model() {
    let properties = PREDICATES
        .iter()
        .enumerate()
        .map(|(index, text)| format!("property p{index}: closed {text}\n"))
        .join("");
    for command in COMMANDS {
        let action = format!(
            "process i {{ action a[k in 1..2 if k <= degree]: (x + k + i) mod 4 == 0 -> {{ {command} }} }}\n"
        );
        let spec = parse_spec(&format!("{DECLARATIONS}{action}{properties}"));
        for seed in get_test_seeds(4) {
            assert_eq!(
                compare_spec(&spec, &format!("random:6+2@{seed}"), seed, command),
                Some(PREDICATES.len()),
                "{command}"
            );
        }
    }
}

#[test]
fn programs_that_grounding_rejects_are_not_compiled() {
    let graph = parse_graph("path:5");
    for body in [
        "process i { private x: bool  action a: exists j in nbrs: j.x -> { x := true } }",
        "process i { private x: bool  def y = x  action a: exists j in nbrs: j.y -> { x := true } }",
        "process i { public x: bool  def y = exists j in nbrs: j.x  action a: exists j in nbrs: j.y -> { x := true } }",
        "process i { public x: bool  action a: left.x -> { x := true } }",
        "process i { public x: bool  action a: 1.x -> { x := true } }",
        "process i { public x: bool  action a[j in nbrs]: x -> { j.x := true } }",
        "atomicity low  process i { public x: bool  action a[j in nbrs]: j.x -> { x := true } }",
        "process i { public x: 2..degree }",
        "process i { public x: 0..degree = 2 }",
        "process i if i > 2 { public x: bool }  process i if i < 4 { public x: bool }",
        "process i { public x: 0..1000000000  action a: x * x * x > 5 -> { x := 0 } }",
    ] {
        let spec = parse_spec(body);
        assert!(
            Grounding::new(&spec, graph.clone(), &GroundingOptions::default()).is_err(),
            "{body}"
        );
        assert!(compile_spec(&spec, &graph, Daemon::Central, |_| Some(())).is_none(), "{body}");
    }
}

#[test]
fn takes_every_outcome_of_nested_choices() {
    let spec = parse_spec(
        "process i { public x: 0..20  action a: i == 1 -> { choose a in 1..3 { choose b in 1..a { x := 4 * a + b } } } }",
    );
    let (model, ()) =
        compile_spec(&spec, &parse_graph("path:2"), Daemon::Central, |_| Some(())).unwrap();
    let rng = &mut Rng::with_seed(1);
    let mut execution = DirectExecution::new(&model, &[], false, rng);
    let counts = (0..6000).counts_by(|_| {
        execution.take_step(rng).unwrap();
        execution.to_state().0[0]
    });
    assert_eq!(
        counts.keys().copied().collect::<FxHashSet<_>>(),
        FxHashSet::from_iter([5, 9, 10, 13, 14, 15])
    );
    assert!(counts.values().all(|count| (850..1150).contains(count)), "{counts:?}");
}

#[test]
fn findings_are_located_if_grounding_exceeds_a_limit() {
    for (command, claim, expected_message, expected_text) in [
        ("x := x + 1", "closed true", "`x` is assigned a value outside its domain", "x := x + 1"),
        (
            "x := 0",
            "closed (forall u in procs: 3 div u.x > 0 or true)",
            "division by zero",
            "3 div u.x",
        ),
        ("x := 1 - x", "closed 1.x == 0", "`p` fails", "p: closed 1.x == 0"),
    ] {
        let body = format!(
            "process i {{ public x: 0..1  action a: true -> {{ {command} }} }}\nproperty p: {claim}"
        );
        let spec = parse_spec(&body);
        let (model, property) =
            compile_spec(&spec, &parse_graph("path:2"), Daemon::Central, |compiler| {
                compiler.compile_property(0)
            })
            .unwrap();
        let plan = SimulationPlan {
            start: Predicate::from_expr(Expr::from_bool(true), property.span),
            target: None,
            properties: vec![property],
            events: Vec::new(),
            delay_actions: None,
            warm_up_count: 0,
            fault_injection: None,
            run_count: 1,
            seed: 1,
            max_length: RunLength::Steps(100),
            length_after_arrival: RunLength::Steps(0),
            tail_length: 5,
        };
        let result = DirectSimulation::new(&model, &plan, &|| None).run_all(&Budget::default());
        let Err(SimulationError::Untraced { message, span, .. }) = result else {
            panic!("{claim}: {result:?}")
        };
        let text = &format!("program T\n{body}")[span.start as usize..span.end as usize];
        assert_eq!((&message[..], text), (expected_message, expected_text));
    }
}
