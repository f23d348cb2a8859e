//! Grounds specs, and runs the models on the reference interpreter.

mod atomicity;
mod channels;
mod claims;
mod commands;
mod constants;
mod expressions;
mod limits;
mod structures;
mod symmetry;

use itertools::Itertools;
use stabcheck_ground::GroundedSpec;
use stabcheck_lang::{Program, read_file};
use stabcheck_model::{Claim, Model, Predicate, RuntimeError, State};
use stabcheck_source::{ColourMode, Sources};
use stabcheck_topology::Graph;

fn parse_graph(graph_spec: &str) -> Graph {
    graph_spec.parse().unwrap()
}

fn try_ground(body: &str, graph_spec: &str) -> Result<GroundedSpec, String> {
    GroundedSpec::from_text(&format!("program T\n{body}"), parse_graph(graph_spec))
}

fn ground_spec(body: &str, graph_spec: &str) -> GroundedSpec {
    try_ground(body, graph_spec).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn assert_rejected(body: &str, graph_spec: &str, expected_message: &str) {
    let error =
        try_ground(body, graph_spec).map(drop).expect_err("expected the spec to be rejected");
    assert!(error.contains(expected_message), "{error}");
}

fn load_program(body: &str) -> (Program, Sources) {
    let mut sources = Sources::default();
    let loaded = stabcheck_lang::load_program(
        &mut sources,
        "t.gc".as_ref(),
        &format!("program T\n{body}"),
        &read_file,
    );
    let errors = loaded
        .diagnostics
        .iter()
        .map(|diagnostic| diagnostic.render(&sources, ColourMode::Plain))
        .join("\n");
    (loaded.program.unwrap_or_else(|| panic!("{errors}")), sources)
}

fn iter_states(model: &Model) -> impl Iterator<Item = State> {
    model
        .variable_ids()
        .map(|id| 0..model.get_domain_size(id))
        .multi_cartesian_product()
        .map(State::from_iter)
}

/// Formats the values in `state`, in declaration order.
fn format_state(model: &Model, state: &State) -> String {
    model.variable_ids().map(|id| model[id].domain.format_value(state[id])).join(" ")
}

fn find_state(model: &Model, values: &str) -> State {
    iter_states(model)
        .find(|state| format_state(model, state) == values)
        .expect("there is such a state")
}

/// Formats the successors of the state that has `values`, or its runtime error.
fn format_successors(model: &Model, values: &str) -> String {
    let state = find_state(model, values);
    if let Some(runtime_error) =
        RuntimeError::find_first_raised(&model.collect_error_conditions(), &state)
    {
        return runtime_error.message.clone();
    }
    model
        .enumerate_steps(&state)
        .iter()
        .map(|step| format_state(model, &model.apply_step(&state, step)))
        .join(" | ")
}

/// The P of the property `name: closed P`.
fn get_closure_predicate<'a>(grounded: &'a GroundedSpec, name: &str) -> &'a Predicate {
    let Claim::Closed(predicate) = &grounded.get_property(name).claim else {
        panic!("not a closure")
    };
    predicate
}
