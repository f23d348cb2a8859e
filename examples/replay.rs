//! Takes a counterexample from the checker, and drives a real implementation through it.
//!
//! Dijkstra's token ring needs about as many values as it has nodes. Ours has too few, and the
//! checker finds the schedule on which it keeps several tokens for ever.

use stabcheck::model::State;
use stabcheck::report::json;
use stabcheck::{Check, CheckOptions, Options, Resources, Spec};

const NODE_COUNT: usize = 5;
const VALUE_COUNT: u64 = 3;

/// The implementation under test. It does not depend on the checker.
#[derive(Debug, PartialEq)]
struct Ring([u64; NODE_COUNT]);

impl Ring {
    fn has_token(&self, node: usize) -> bool {
        let equals_left = self.0[node] == self.0[(node + NODE_COUNT - 1) % NODE_COUNT];
        equals_left == (node == 0)
    }

    fn run_step(&mut self, node: usize) {
        match node {
            _ if !self.has_token(node) => {}
            0 => self.0[0] = (self.0[0] + 1) % VALUE_COUNT,
            _ => self.0[node] = self.0[node - 1],
        }
    }

    fn count_tokens(&self) -> usize {
        (0..NODE_COUNT).filter(|&node| self.has_token(node)).count()
    }
}

fn main() -> stabcheck::Result<()> {
    let spec = Spec::parse("kstate.gc", include_str!("../specs/kstate.gc"))?;
    let options = Options {
        set: vec![format!("K={VALUE_COUNT}")],
        ..Options::on(&format!("ring:{NODE_COUNT}"))
    };
    let report =
        Check::new(&spec, &options, &CheckOptions::default())?.run(&Resources::default())?;
    let (failure, model) = report.counterexample("stabilizing").expect("three values are too few");

    let decode_ring = |state: &State| {
        let values = json::state(model, state);
        Ring(std::array::from_fn(|node| values[format!("{}.x", node + 1)].as_u64().unwrap()))
    };
    let mut ring = decode_ring(&failure.trace.states[0]);
    for (index, step) in failure.trace.steps.iter().enumerate() {
        // Under the central daemon, a step is one action.
        let action = &model[step.0[0].action];
        ring.run_step(action.process.expect("every action belongs to a process").index());
        println!("{action}: {ring:?} has {} tokens", ring.count_tokens());
        assert_eq!(
            ring,
            decode_ring(failure.trace.after(index)),
            "the implementation differs from the spec"
        );
        assert!(ring.count_tokens() > 1);
    }
    Ok(())
}

#[test]
fn implementation_reproduces_counterexample() {
    main().unwrap();
}
