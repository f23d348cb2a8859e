//! Compares the model with independent reference definitions.

mod domains;
mod expressions;
mod states;
mod steps;
mod value_types;

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_model::{Action, Domain, Expr, Model, Predicate, State, Variable, Visibility};
use stabcheck_source::Span;

/// A model on `graph` with global variables of these sizes.
fn build_model(graph: &str, sizes: &[u32], actions: Vec<Action>) -> Model {
    let create_variable = |(index, &size)| Variable {
        name: format!("v{index}").into(),
        indices: Vec::new(),
        owner: None,
        visibility: Visibility::Public,
        domain: Domain::Range { low: 0, size },
        span: Span::default(),
        component: None,
    };
    Model {
        name: "Test".to_owned(),
        graph: Arc::new(graph.parse().unwrap()),
        variables: sizes.iter().enumerate().map(create_variable).collect(),
        actions,
        assumption: Predicate::from_expr(Expr::from_bool(true), Span::default()),
        constraint: Predicate::from_expr(Expr::from_bool(true), Span::default()),
        init: Predicate::from_expr(Expr::from_bool(true), Span::default()),
        daemon: Default::default(),
        fairness: Default::default(),
        knowledge: Default::default(),
    }
}

/// Every state, with the first variable changing fastest.
fn enumerate_states(sizes: &[u32]) -> Vec<State> {
    let rows = sizes.iter().rev().map(|&size| 0..size).multi_cartesian_product();
    rows.map(|codes| codes.into_iter().rev().collect()).collect()
}
