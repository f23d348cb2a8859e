//! Random properties, as text without denotations. The reference engine is their oracle.

use crate::expressions::NameScope;
use crate::spec::SpecGenerator;

/// The kinds of property. Each generated property is named after its kind.
pub const PROPERTY_KINDS: [&str; 6] =
    ["closure", "convergence", "bound", "invariant", "temporal", "epistemic"];

impl SpecGenerator {
    pub fn generate_property(&mut self, kind: &str) -> String {
        let (start, other) = (self.generate_predicate(), self.generate_predicate());
        let from = self.random.pick_item(&["init", "true", &format!("init or {start}")]).to_owned();
        let target = self
            .random
            .pick_item(&["deadlock", &other, &format!("deadlock or {other}")])
            .to_owned();
        let claim = match kind {
            "closure" => format!("closed {start}"),
            "convergence" => {
                let modifier = self.random.pick_item(&["", " silently"]);
                let verb = self
                    .random
                    .pick_item(&["stabilizes", &format!("{start} converges")])
                    .to_owned();
                format!("{verb}{modifier} to {target}")
            }
            "bound" => {
                let (limit, unit) = (
                    self.random.rng.u32(..6),
                    self.random.pick_item(&["steps", "rounds", "moves"]),
                );
                format!("stabilizes to {target} within {limit} {unit}")
            }
            "invariant" => format!("from {from}: always {other}"),
            _ => format!("from {from}: {}", self.generate_formula(2, kind == "epistemic")),
        };
        format!("property {kind}: {claim}")
    }

    fn generate_predicate(&mut self) -> String {
        let process = self.random.rng.i64(1..=self.process_count());
        let names =
            NameScope { may_raise_errors: self.random.sample_one_in(40), ..NameScope::default() };
        let depth = self.random.rng.u32(..3);
        match self.random.rng.u32(..10) {
            0 => format!("enabled({process})"),
            1 => format!("(not enabled({process}.a0))"),
            _ => format!("({})", self.generate_boolean(&names, depth).text),
        }
    }

    fn generate_formula(&mut self, depth: u32, uses_knowledge: bool) -> String {
        let process = self.random.rng.i64(1..=self.process_count());
        if depth == 0 {
            let step_predicate = self.random.pick_item(&[
                format!("taken({process})"),
                format!("taken({process}.a0)"),
                format!("({process}.x_' > 1.x_)"),
            ]);
            return if self.random.sample_one_in(4) {
                step_predicate
            } else {
                self.generate_predicate()
            };
        }
        let a = self.generate_formula(depth - 1, uses_knowledge);
        if uses_knowledge && depth == 1 {
            let groups = ["distributed knows(procs".into(), "common knows(procs".into()];
            let is_group = self.knowledge == "observation" && self.random.sample_one_in(3);
            let knowledge_operator =
                if is_group { self.random.pick_item(&groups) } else { format!("knows({process}") };
            let temporal_prefix = self.random.pick_item(&["", "", "not ", "once ", "eventually "]);
            return format!("{knowledge_operator}, {temporal_prefix}{a})");
        } else if self.random.rng.bool() {
            let operators =
                ["always", "eventually", "always eventually", "next", "previous", "once", "not"];
            return format!("({} {a})", self.random.pick_item(&operators));
        }
        let operator =
            self.random.pick_item(&["leadsto", "leadsto", "until", "unless", "since", "or", "=>"]);
        format!("({} {operator} {a})", self.generate_formula(depth - 1, false))
    }
}
