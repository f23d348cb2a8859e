//! The predeclared names. A declaration in a spec shadows them.

use crate::tree::{Builtin, Ty};

/// Each built-in name, with the description that an editor shows for it.
pub const BUILT_IN_NAMES: &[(&str, &str)] = &[
    ("abs", "`abs(a)`: the absolute value."),
    ("append", "`append(s, e)`: the sequence `s`, followed by `e`."),
    ("bool", "The type, or the set, of `false` and `true`."),
    ("concat", "`concat(s, t)`: the sequence `s`, followed by the sequence `t`."),
    ("deadlock", "True of a state where no action but optional ones is enabled."),
    (
        "defaults",
        "True of the state where every variable has its declared value, or else its first.",
    ),
    ("degree", "How many neighbours a process has."),
    ("diameter", "The greatest distance between two processes."),
    (
        "dist",
        "`dist(u, v)`, `dist(u, v, weight)`: the length of a shortest path between two processes.",
    ),
    ("empty", "`empty(c)`: whether a channel, a sequence or a set has no element."),
    (
        "faults",
        "`faults(K, P)`: true of a state that differs from one of `P` at `K` processes or fewer.",
    ),
    ("head", "`head(s)`: the first element of a sequence, or the oldest message of a fifo."),
    ("in_nbrs", "The neighbours that have an edge to a process."),
    ("init", "True of an initial state."),
    ("last", "`last(s)`: the last element of a sequence, or the newest message of a fifo."),
    ("left", "The process before this one: `i - 1`, or `n` for process 1."),
    ("len", "`len(c)`: how many elements a channel or a sequence holds."),
    ("links", "Every ordered pair of neighbours, as in `forall (u, v) in links: …`."),
    ("max", "`max(a, b, …)`: the greatest."),
    ("min", "`min(a, b, …)`: the least."),
    ("n", "The number of processes."),
    ("nbrs", "The set of a process's neighbours."),
    ("nil", "No value: the first of a type `T or nil`."),
    ("out_nbrs", "The neighbours that a process has an edge to."),
    ("procs", "The set of all processes, `1..n`."),
    (
        "reaches",
        "`reaches(u, parent, v)`: whether following the pointer `parent` from `u` arrives at `v`.",
    ),
    ("right", "The process after this one: `i + 1`, or 1 for process `n`."),
    ("size", "`size(S)`: how many members a set has."),
    ("subsets", "`subsets(S)`: the set of all subsets."),
    ("tail", "`tail(s)`: a sequence without its first element."),
    ("zero", "True of the state where every variable has its first value."),
];

/// Whether `name` is a built-in attribute of a process, as in `u.nbrs`.
pub fn is_process_attribute(name: &str) -> bool {
    find_process_attribute(name).is_some()
}

/// Whether `name` is `in_nbrs` or `out_nbrs`, which a field of that name hides too.
pub fn is_directed_attribute(name: &str) -> bool {
    matches!(find_process_attribute(name), Some((Builtin::InNbrs | Builtin::OutNbrs, _)))
}

/// The built-in that `u.name` denotes unless a member shadows it, and its type.
pub fn find_process_attribute(name: &str) -> Option<(Builtin, Ty)> {
    Some(match name {
        "nbrs" => (Builtin::Nbrs, Ty::Int.to_set_type()),
        "in_nbrs" => (Builtin::InNbrs, Ty::Int.to_set_type()),
        "out_nbrs" => (Builtin::OutNbrs, Ty::Int.to_set_type()),
        "degree" => (Builtin::Degree, Ty::Int),
        "left" => (Builtin::Left, Ty::Int),
        "right" => (Builtin::Right, Ty::Int),
        _ => return None,
    })
}
