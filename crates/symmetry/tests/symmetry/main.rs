//! Tests of detection, and differential tests of the reduced engine against the unreduced one.

mod detection;
mod generator;
mod reduction;

use stabcheck_ground::GroundedSpec;

fn ground_spec(text: &str, graph: &str) -> GroundedSpec {
    GroundedSpec::from_text(text, graph.parse().unwrap())
        .unwrap_or_else(|error| panic!("{error}\non {graph}:\n{text}"))
}
