//! Tests of the dense engine.

mod conformance;
mod limits;

use std::sync::Arc;

use stabcheck_ground::GroundedSpec;
use stabcheck_model::Model;

fn ground_model(text: &str, graph: &str) -> Arc<Model> {
    GroundedSpec::from_text(text, graph.parse().unwrap()).unwrap().model
}

/// Each process increments up to its left neighbour's value, and process 1 up to the maximum.
fn create_follower_model(process_count: u32) -> Arc<Model> {
    let text = "program Follower
        process i {
            public x: 0..6
            action up: x < (if i == 1 then 6 else left.x) -> { x := x + 1 }
        }
        init zero";
    ground_model(text, &format!("ring:{process_count}"))
}
