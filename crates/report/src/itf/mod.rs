//! The Informal Trace Format (ITF) of Apalache and Quint.

mod value;

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Value as Json, json};
use stabcheck_model::{DeclaredVariable, State, Value};
use stabcheck_results::Counterexample;

use self::value::ValueEncoder;
use crate::json::serialize_document;
use crate::sentences::summarize_failure;

/// Renders the trace of `counterexample`.
///
/// Each declared variable is a nested map: from its process, and then from each of its indices.
pub fn render_counterexample(counterexample: &Counterexample) -> String {
    let Counterexample { report, property, failure, model, .. } = counterexample;
    let trace = &failure.trace;
    // A global and a process variable can have the same name.
    let scalars = model.iter_declared_variables().map(DeclaredVariable::first_scalar);
    let globals = scalars.filter(|variable| variable.owner.is_none());
    let global_names = globals.map(|variable| &variable.name).dedup().collect_vec();
    let mut groups = IndexMap::<_, (Vec<_>, ValueEncoder)>::new();
    for variable in model.iter_declared_variables() {
        let name = &variable.first_scalar().name;
        let is_ambiguous = variable.owner().is_some() && global_names.contains(&name);
        let name = if is_ambiguous { format!("process::{name}") } else { name.to_string() };
        let (variables, encoder) = groups.entry(name).or_default();
        variables.push(variable);
        encoder.add_type(&variable.get_type());
    }
    let format_step = |step_index: usize| {
        trace.steps[step_index].0.iter().map(|choice| &model[choice.action]).join(" ")
    };

    let states = trace.states.iter().enumerate().map(|(index, state)| {
        // Readers accept only strings in `#meta`, except for `index`.
        let action = index.checked_sub(1).map_or("init".into(), format_step);
        let meta = ("#meta".to_owned(), json!({"index": index, "action": action}));
        let values = groups.iter().map(|(name, (variables, encoder))| {
            (name.clone(), encode_nested_map(variables, encoder, state, 0))
        });
        Json::from_iter(std::iter::chain([meta], values))
    });
    let mut document = json!({
        "#meta": {
            "format": "ITF",
            "source": report.sources.get_name(property.span.file),
            "description": summarize_failure(failure),
            "property": property.name,
            "graph": model.graph.name,
        },
        "vars": groups.keys().collect_vec(),
        "states": states.collect_vec(),
    });
    if let Some(cycle_start) = trace.loop_start {
        document["loop"] = cycle_start.into();
        document["#meta"]["closing-action"] = format_step(trace.steps.len() - 1).into();
    }
    serialize_document(&document)
}

/// Renders a trace with no states, which denotes the absence of a counterexample.
pub fn render_empty_trace() -> String {
    serialize_document(&json!({"#meta": {"format": "ITF"}, "vars": [], "states": []}))
}

/// Encodes the values of `variables`, whose first `depth` keys are equal.
fn encode_nested_map(
    variables: &[DeclaredVariable],
    encoder: &ValueEncoder,
    state: &State,
    depth: usize,
) -> Json {
    let get_key = |variable: DeclaredVariable| {
        let owner = variable.owner().map(|owner| Value::Int(owner.0.into()));
        owner.into_iter().chain(variable.first_scalar().indices.iter().cloned()).nth(depth)
    };
    if get_key(variables[0]).is_none() {
        return encoder.encode_value(&variables[0].read_value(state));
    }
    let entries = variables.chunk_by(|&a, &b| get_key(a) == get_key(b)).map(|group| {
        let key = get_key(group[0]).map(|key| ValueEncoder::default().encode_value(&key));
        json!([key, encode_nested_map(group, encoder, state, depth + 1)])
    });
    json!({"#map": entries.collect_vec()})
}
