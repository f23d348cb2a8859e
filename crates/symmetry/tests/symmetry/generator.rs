//! Random specs that are symmetric, or that differ from a symmetric one in one place.

use fastrand::Rng;

/// Declarations, with conditions and statements on them. `j` is a neighbour.
struct Feature {
    globals: &'static str,
    locals: &'static str,
    /// The base-2 logarithm of the states of a process with this degree, and of the globals.
    compute_bits: fn(f64) -> [f64; 2],
    conditions: &'static [&'static str],
    statements: &'static [&'static str],
    /// Conditions on the process `u`.
    predicates: &'static [&'static str],
}

const FEATURES: [Feature; 8] = [
    Feature {
        globals: "",
        locals: "public b: bool",
        compute_bits: |_| [1.0, 0.0],
        conditions: &["b", "not b", "b != j.b", "b == j.b", "(count k in nbrs: k.b) == 1"],
        statements: &["b := not b", "b := j.b", "b := true", "b := exists k in nbrs: not k.b"],
        predicates: &["u.b", "not u.b", "forall k in u.nbrs: u.b == k.b"],
    },
    Feature {
        globals: "",
        locals: "public x: 0..2",
        compute_bits: |_| [1.6, 0.0],
        conditions: &["x == j.x", "x != j.x", "x == (j.x + 1) mod 3", "forall k in nbrs: k.x != x"],
        statements: &["x := (x + 1) mod 3", "x := j.x", "choose v in 0..2 if v != j.x { x := v }"],
        predicates: &["forall k in u.nbrs: u.x != k.x", "exists k in u.nbrs: u.x == k.x"],
    },
    Feature {
        globals: "",
        locals: "public y: 0..2",
        compute_bits: |_| [1.6, 0.0],
        conditions: &["y < j.y", "y == 0", "y > 0", "forall k in nbrs: k.y >= y"],
        statements: &["y := min(2, y + 1)", "y := 0", "for k in nbrs { if k.y > y { y := k.y } }"],
        predicates: &["u.y == 0", "u.y == 2", "u.y != 1"],
    },
    Feature {
        globals: "",
        locals: "public p: nbrs or nil",
        compute_bits: |degree| [(degree + 1.0).log2(), 0.0],
        conditions: &["p == nil", "p == j", "j.p == i", "j.p == nil", "p != nil and p.p != i"],
        statements: &["p := j", "p := nil", "choose k in nbrs { p := k }"],
        predicates: &["u.p == nil", "u.p != nil and u.p.p == u", "u.p != nil"],
    },
    Feature {
        globals: "",
        locals: "public e[k in nbrs]: bool",
        compute_bits: |degree| [degree, 0.0],
        conditions: &["e[j]", "not e[j]", "e[j] != j.e[i]", "forall k in nbrs: not k.e[i]"],
        statements: &["e[j] := not e[j]", "e[j] := j.e[i]", "for k in nbrs { e[k] := k == j }"],
        predicates: &["forall k in u.nbrs: u.e[k] == k.e[u]", "exists k in u.nbrs: u.e[k]"],
    },
    Feature {
        globals: "global owner: 0..n",
        locals: "",
        compute_bits: |_| [0.0, 2.5],
        conditions: &["owner == i", "owner == 0", "owner != j"],
        statements: &["owner := i", "owner := j", "owner := 0"],
        predicates: &["owner != u", "owner == 0 or owner == u"],
    },
    Feature {
        globals: "message M { Ask(who: procs), Stop }\nchannel queue: lossy fifo(2) of M",
        locals: "",
        compute_bits: |_| [0.0, 5.0],
        conditions: &[
            "empty(queue)",
            "len(queue) == 2",
            "not empty(queue) and head(queue) == Ask(i)",
        ],
        statements: &[
            "send Ask(j) to queue",
            "send Stop to queue",
            "if not empty(queue) { receive m from queue }",
        ],
        predicates: &["empty(queue)", "empty(queue) or head(queue) != Ask(u)"],
    },
    Feature {
        globals: "",
        locals: "public c: enum { red, green, blue, grey }",
        compute_bits: |_| [2.0, 0.0],
        conditions: &["c == j.c", "c != j.c", "c != red"],
        statements: &[
            "c := j.c",
            "c := red",
            "choose v in {red, green, blue, grey} if v != c { c := v }",
        ],
        predicates: &["forall k in u.nbrs: u.c != k.c", "exists k in u.nbrs: u.c == k.c"],
    },
];

/// Each graph with its number of processes and its mean degree.
const GRAPHS: [(&str, f64, f64); 8] = [
    ("complete:2", 2.0, 1.0),
    ("complete:3", 3.0, 2.0),
    ("complete:3", 3.0, 2.0),
    ("complete:4", 4.0, 3.0),
    ("star:4", 4.0, 1.5),
    ("path:4", 4.0, 1.5),
    ("ring:4", 4.0, 2.0),
    ("ring:5", 5.0, 2.0),
];

const MAX_STATE_BITS: f64 = 10.5;

/// Returns a graph and the text of a spec. If `is_perturbed`, one action or predicate tells
/// processes apart in some of its states.
pub fn generate_spec(seed: u64, is_perturbed: bool) -> (&'static str, String) {
    let rng = &mut Rng::with_seed(seed);
    let (graph, process_count, degree) = rng.choice(GRAPHS).unwrap();
    let daemon = rng
        .choice(["central", "central", "central", "distributed", "local", "synchronous"])
        .unwrap();
    let fairness = rng
        .choice([
            "none",
            "weak",
            "weak",
            "strong",
            "weak per process",
            "strong per process",
            "global",
        ])
        .unwrap();
    let (mut candidates, mut features, mut bits) = (Vec::from_iter(&FEATURES), Vec::new(), 0.0);
    rng.shuffle(&mut candidates);
    for feature in candidates {
        let [local_bits, global_bits] = (feature.compute_bits)(degree);
        let total_bits = bits + local_bits * process_count + global_bits;
        if total_bits <= MAX_STATE_BITS
            && features.len() < 3
            && (global_bits == 0.0 || daemon == "central")
        {
            features.push(feature);
            bits = total_bits;
        }
    }
    let pick_text = |rng: &mut Rng, get_texts: fn(&Feature) -> &'static [&'static str]| {
        let feature = *rng.choice(&features).unwrap();
        *rng.choice(get_texts(feature)).unwrap()
    };
    let mut text =
        format!("program Random\natomicity none\ndaemon {daemon}\nfairness {fairness}\n");
    features.iter().for_each(|feature| text += &format!("{}\n", feature.globals));
    text += "process i {\n";
    features.iter().for_each(|feature| text += &format!("{}\n", feature.locals));
    let action_count = rng.usize(2..=3);
    let perturbed_index = is_perturbed.then(|| rng.usize(..=action_count));
    for index in 0..action_count {
        let modifier = rng.choice(["", "", "", "", "optional", "strong"]).unwrap();
        let mut guard = format!("({})", pick_text(rng, |feature| feature.conditions));
        if rng.bool() {
            guard += &format!(" and ({})", pick_text(rng, |feature| feature.conditions));
        }
        let mut command = pick_text(rng, |feature| feature.statements).to_owned();
        if rng.bool() {
            command = format!(
                "if true {{ {command} }}\n{}",
                pick_text(rng, |feature| feature.statements)
            );
        }
        if perturbed_index == Some(index) {
            let exception = rng.choice(["i != 1", "i != 2 or j != 1", "i < j", "i != n"]).unwrap();
            let condition =
                format!("{exception} or ({})", pick_text(rng, |feature| feature.conditions));
            match rng.bool() {
                true => guard += &format!(" and ({condition})"),
                false => command = format!("if {condition} {{ {command} }}"),
            }
        }
        text += &format!("{modifier} action a{index}[j in nbrs]: {guard} -> {{ {command} }}\n");
    }
    text += "}\n";
    for name in ["P", "Q"] {
        let is_exception = name == "Q" && perturbed_index == Some(action_count);
        let range = if is_exception { "u in procs if u != 2" } else { "u in procs" };
        let body = pick_text(rng, |feature| feature.predicates);
        text += &match rng.u32(..4) {
            0 => format!("def {name} = exists {range}: {body}\n"),
            1 => format!("def {name} = (count {range}: {body}) <= 1\n"),
            _ => format!("def {name} = forall {range}: {body}\n"),
        };
    }
    if rng.u32(..6) == 0 {
        text += "constraint P or Q\n";
    }
    let start = rng.choice(["zero", "P", "true"]).unwrap();
    let each = pick_text(rng, |feature| feature.predicates);
    text += &format!(
        "init {start}
property closure: closed Q
property invariant: from init: always Q
property stabilizing: stabilizes to Q
property bounded: P converges silently to Q within 3 steps
property in_moves: stabilizes to Q within 4 moves
property weak: P converges weakly to Q
property witness: from init: reachable not Q
property response: from init: P leadsto Q
property persistence: from init: eventually always Q
property each: from init: forall u in procs: always eventually ({each})
"
    );
    (graph, text)
}
