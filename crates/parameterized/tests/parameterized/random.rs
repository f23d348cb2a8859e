//! Generates random specs in or near the fragment, small enough for every graph of four processes.

use fastrand::Rng;
use itertools::{Itertools, iproduct};

/// The names of the processes that are in scope: one process, and some of its neighbours.
#[derive(Clone)]
struct NameScope {
    process: String,
    neighbours: Vec<String>,
    /// The bound names that are booleans.
    boolean_names: Vec<String>,
}

pub struct SpecGenerator {
    rng: Rng,
    atomicity: &'static str,
    /// Whether the second variable is the array `e[j in nbrs]`, or else the single variable `e`.
    has_link_array: bool,
    /// If the second variable is a queue: its maximum message.
    max_message: Option<u32>,
    name_count: usize,
}

impl SpecGenerator {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let atomicity = ["high", "low", "none"][rng.usize(..3)];
        let has_link_array = rng.bool();
        // Twelve queues of three contents each make the complete graph of four slow to check.
        let max_message = rng.bool().then(|| u32::from(rng.u32(..4) == 0));
        Self { atomicity, has_link_array, max_message, rng, name_count: 0 }
    }

    fn pick_random<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    pub fn generate_spec(&mut self, property_count: usize) -> String {
        let fairness = self.pick_random(&[
            "weak",
            "weak",
            "strong",
            "none",
            "weak per process",
            "strong per process",
        ]);
        let actions =
            (0..self.rng.u32(1..=3)).map(|number| self.generate_action(number)).join("\n");
        let properties = (0..property_count)
            .map(|k| format!("property p{k}: {}", self.generate_claim()))
            .join("\n");
        format!("fairness {fairness}\n{}\n{properties}", self.generate_process(&actions))
    }

    /// A spec with one short action, which claims the closure of each clause of two literals on a
    /// link. Random claims are mostly false, and so seldom depend on the exact effect of one
    /// statement.
    pub fn generate_closure_spec(&mut self) -> String {
        let scope = NameScope {
            process: "i".into(),
            neighbours: vec!["j".into()],
            boolean_names: Vec::new(),
        };
        let command = match self.rng.u32(..4) {
            0 => self.generate_state_dependent_loop(&scope, 0),
            1 => self.generate_statements(&scope, 1),
            _ => self.generate_write(&scope),
        };
        let process =
            self.generate_process(&format!("action a[j in nbrs]: true -> {{ {command} }}"));
        let atoms = [("u", "v"), ("v", "u")].into_iter().flat_map(|(owner, other)| {
            let second = self.format_second_variable(owner, Some(&other.to_owned())).unwrap();
            let function = if self.max_message.is_some() { "empty" } else { "" };
            [format!("{owner}.x"), format!("{function}({second})")]
        });
        // The remaining two pairs of atoms are these with `u` and `v` exchanged.
        let atoms = atoms.collect_vec();
        let signs = ["", "not "];
        let properties = iproduct!([(0, 1), (0, 2), (0, 3), (1, 3)], signs, signs).enumerate().map(
            |(index, ((left, right), left_sign, right_sign))| {
                let clause = format!("{left_sign}{} or {right_sign}{}", atoms[left], atoms[right]);
                format!("property p{index}: closed forall (u, v) in links: {clause}")
            },
        );
        format!("{process}\n{}", properties.format("\n"))
    }

    /// The `atomicity` line, and a `process` block with the variables and `actions`.
    fn generate_process(&mut self, actions: &str) -> String {
        let visibility = match (self.max_message, self.has_link_array) {
            (Some(_), true) => {
                self.pick_random(&["channel", "channel", "channel", "public", "private"])
            }
            (Some(_), false) => self.pick_random(&["channel", "public", "public", "private"]),
            (None, _) if self.atomicity == "high" => "public",
            (None, _) => self.pick_random(&["public", "private"]),
        };
        let index = if self.has_link_array { "[j in nbrs]" } else { "" };
        let domain = match self.max_message {
            Some(max) => {
                format!("{}fifo(1) of 0..{max}", self.pick_random(&["lossy ", "lossy ", ""]))
            }
            None => "bool".to_owned(),
        };
        format!(
            "atomicity {}\nprocess i {{\npublic x: bool\n{visibility} e{index}: {domain}\n{actions}\n}}",
            self.atomicity
        )
    }

    /// A binder over the neighbours, and the scope inside it.
    fn generate_neighbour_binder(&mut self, scope: &NameScope) -> (String, NameScope) {
        self.name_count += 1;
        let (name, own) = (format!("k{}", self.name_count), &scope.process);
        let mut inner = scope.clone();
        inner.neighbours.push(name.clone());
        let other = self.pick_random(&[&scope.neighbours[..], std::slice::from_ref(own)].concat());
        let filter = match self.rng.u32(..8) {
            0..=2 => format!(" if {name} {} {other}", self.pick_random(&["<", ">", "!="])),
            _ => String::new(),
        };
        (format!("{name} in {own}.nbrs{filter}"), inner)
    }

    /// A new name for a boolean, and the scope that has it.
    fn generate_boolean_name(&mut self, scope: &NameScope) -> (String, NameScope) {
        self.name_count += 1;
        let (name, mut inner) = (format!("m{}", self.name_count), scope.clone());
        inner.boolean_names.push(name.clone());
        (name, inner)
    }

    /// The second variable of `owner`. An array needs `other`, the opposite endpoint of the link.
    fn format_second_variable(&self, owner: &str, other: Option<&String>) -> Option<String> {
        match self.has_link_array {
            true => other.map(|other| format!("{owner}.e[{other}]")),
            false => Some(format!("{owner}.e")),
        }
    }

    /// A boolean read of a variable of `owner`.
    fn generate_read(&mut self, owner: &str, other: Option<&String>) -> String {
        let second = self.format_second_variable(owner, other).filter(|_| self.rng.bool());
        match (second, self.max_message) {
            (None, _) => format!("{owner}.x"),
            (Some(variable), None) => variable,
            (Some(queue), Some(max)) => match self.rng.u32(..16) {
                0 => format!("(head({queue}) == {max})"),
                1..=5 => format!("(exists k in 1..len({queue}): {queue}[k] == {max})"),
                6..=8 => format!("(len({queue}) == 1)"),
                _ => format!("empty({queue})"),
            },
        }
    }

    /// An assignment, a send, a receive or a removal.
    fn generate_write(&mut self, scope: &NameScope) -> String {
        let neighbour = self.pick_neighbour(scope);
        let value = if self.rng.bool() {
            self.rng.bool().to_string()
        } else {
            self.generate_condition(scope)
        };
        let is_removal = self.max_message.is_some() && self.rng.bool();
        let is_foreign = self.rng.u32(..if is_removal { 2 } else { 24 }) == 0;
        let second = match neighbour {
            Some(neighbour) if is_foreign => {
                self.format_second_variable(neighbour, Some(&scope.process))
            }
            _ => self.format_second_variable("i", neighbour),
        };
        match (second.filter(|_| is_removal || self.rng.bool()), self.max_message) {
            (None, _) => format!("x := {value}"),
            (Some(variable), None) => format!("{variable} := {value}"),
            (Some(queue), Some(max)) if is_removal => match self.rng.u32(..8) {
                0 => format!("remove head({queue})"),
                1..=3 => format!("remove {queue}[1..len({queue})]"),
                _ => {
                    self.name_count += 1;
                    let name = format!("r{}", self.name_count);
                    format!(
                        "if not empty({queue}) {{ receive {name} from {queue}; x := {name} == {max} }}"
                    )
                }
            },
            (Some(queue), Some(max)) => format!("send (if {value} then {max} else 0) to {queue}"),
        }
    }

    /// A loop whose bound depends on the state. Its body often reads and then writes what the bound
    /// reads.
    fn generate_state_dependent_loop(&mut self, scope: &NameScope, depth: u32) -> String {
        let neighbour = self.pick_neighbour(scope);
        let second = self.format_second_variable("i", neighbour).filter(|_| self.rng.bool());
        let (condition, body) = match (second, self.max_message) {
            (Some(variable), None) => {
                (variable.clone(), format!("x := {variable}; {variable} := false"))
            }
            (Some(queue), Some(_)) => (
                format!("not empty({queue})"),
                format!("x := not empty({queue}); remove {queue}[1..len({queue})]"),
            ),
            (None, _) => {
                (self.generate_boolean_expr(scope, 0), self.generate_statements(scope, depth))
            }
        };
        self.name_count += 1;
        format!("for t{} in 1..(if {condition} then 2 else 0) {{ {body} }}", self.name_count)
    }

    fn pick_neighbour<'a>(&mut self, scope: &'a NameScope) -> Option<&'a String> {
        if self.rng.bool() { scope.neighbours.last() } else { self.rng.choice(&scope.neighbours) }
    }

    fn generate_boolean_expr(&mut self, scope: &NameScope, depth: u32) -> String {
        match self.rng.u32(..if depth == 0 { 4 } else { 12 }) {
            0..=3 => {
                let sign = self.pick_random(&["", "not "]);
                let variable = match self.pick_neighbour(scope) {
                    Some(other) if self.rng.bool() => {
                        self.generate_read(other, Some(&scope.process))
                    }
                    other => self.generate_read(&scope.process, other),
                };
                match self.rng.choice(&scope.boolean_names) {
                    Some(flag) => format!("({sign}{variable} == {flag})"),
                    None => format!("({sign}{variable})"),
                }
            }
            11 if self.rng.u32(..4) == 0 => {
                format!(
                    "(1 div (if {} then 1 else 0) == 1)",
                    self.generate_boolean_expr(scope, depth)
                )
            }
            11 => {
                let ((name, inner), quantifier) =
                    (self.generate_boolean_name(scope), self.pick_random(&["forall", "exists"]));
                format!(
                    "({quantifier} {name} in {{false, true}}: {})",
                    self.generate_boolean_expr(&inner, depth)
                )
            }
            4..=7 => {
                let op = self.pick_random(&["and", "or", "or", "==", "=>"]);
                format!(
                    "({} {op} {})",
                    self.generate_boolean_expr(scope, depth - 1),
                    self.generate_boolean_expr(scope, depth - 1)
                )
            }
            _ => {
                let (binder, inner) = self.generate_neighbour_binder(scope);
                let body = self.generate_boolean_expr(&inner, depth - 1);
                match self.rng.u32(..7) {
                    0 => format!(
                        "((count {binder}: {body}) {})",
                        self.pick_random(&["== 0", "== 1", "> 1", "mod 2 == 1"])
                    ),
                    1..=3 => format!("(forall {binder}: {body})"),
                    _ => format!("(exists {binder}: {body})"),
                }
            }
        }
    }

    fn generate_condition(&mut self, scope: &NameScope) -> String {
        // Low atomicity forbids most reads under a quantifier over the neighbours.
        let is_restricted =
            self.atomicity == "low" && scope.process == "i" && self.rng.u32(..8) > 0;
        let depth = if is_restricted { 0 } else { self.pick_random(&[0, 0, 1, 1, 2]) };
        self.generate_boolean_expr(scope, depth)
    }

    fn generate_statements(&mut self, scope: &NameScope, depth: u32) -> String {
        (0..self.pick_random(&[1, 1, 2])).map(|_| self.generate_statement(scope, depth)).join("; ")
    }

    fn generate_statement(&mut self, scope: &NameScope, depth: u32) -> String {
        match self.rng.u32(..if depth == 0 { 4 } else { 11 }) {
            0..=3 => self.generate_write(scope),
            9 | 10 => self.generate_state_dependent_loop(scope, depth - 1),
            4 => {
                format!(
                    "if {} {{ {} }}",
                    self.generate_condition(scope),
                    self.generate_statements(scope, depth - 1)
                )
            }
            8 => {
                let ((name, inner), value) =
                    (self.generate_boolean_name(scope), self.generate_condition(scope));
                let body = self.generate_statements(&inner, depth - 1);
                match self.pick_random(&["let", "for", "choose"]) {
                    "let" => format!("let {name} = {value}; {body}"),
                    word => format!(
                        "{word} {name} in {{false, true}} if {name} or {value} {{ {body} }}"
                    ),
                }
            }
            form => {
                let (binder, inner) = self.generate_neighbour_binder(scope);
                format!(
                    "{} {binder} {{ {} }}",
                    if form == 5 { "choose" } else { "for" },
                    self.generate_statements(&inner, depth - 1)
                )
            }
        }
    }

    fn generate_action(&mut self, number: u32) -> String {
        let fairness_keyword = self.pick_random(&["", "", "", "", "optional ", "strong "]);
        let mut scope =
            NameScope { process: "i".into(), neighbours: Vec::new(), boolean_names: Vec::new() };
        let mut parameters = String::new();
        if self.rng.bool() {
            (parameters, scope) = self.generate_neighbour_binder(&scope);
            parameters = format!("[{}]", parameters.replace("i.nbrs", "nbrs"));
        }
        let guard =
            if self.rng.u32(..4) == 0 { "true".into() } else { self.generate_condition(&scope) };
        format!(
            "{fairness_keyword}action a{number}{parameters}: {guard} -> {{ {} }}",
            self.generate_statements(&scope, 2)
        )
    }

    /// A quantifier that binds a link or a process, and its scope.
    fn generate_link_quantifier(&mut self) -> (String, NameScope) {
        let mut scope = NameScope {
            process: "u".into(),
            neighbours: vec!["v".into()],
            boolean_names: Vec::new(),
        };
        let prefix = match self.rng.u32(..5) {
            0 | 1 => {
                scope.neighbours.clear();
                "forall u in procs"
            }
            _ => self.pick_random(&[
                "forall (u, v) in links",
                "forall (u, v) in links if u < v",
                "forall (u, v) in links if u > v",
            ]),
        };
        (prefix.into(), scope)
    }

    fn generate_predicate(&mut self) -> String {
        let (prefix, scope) = self.generate_link_quantifier();
        match self.rng.u32(..8) {
            0 => format!(
                "({prefix}: {}enabled(u{}))",
                self.pick_random(&["", "not "]),
                self.pick_random(&["", ".a0"])
            ),
            1 => {
                format!(
                    "(not {}: {})",
                    prefix.replace("forall", "exists"),
                    self.generate_condition(&scope)
                )
            }
            _ => format!("({prefix}: {})", self.generate_condition(&scope)),
        }
    }

    fn generate_claim(&mut self) -> String {
        match self.rng.u32(..8) {
            0 | 1 => format!("closed {}", self.generate_predicate()),
            2 | 3 => format!("stabilizes to {}", self.generate_predicate()),
            4 => {
                format!("{} converges to {}", self.generate_predicate(), self.generate_predicate())
            }
            5 => format!(
                "from {}: always {}",
                if self.rng.bool() { "zero".into() } else { self.generate_predicate() },
                self.generate_predicate()
            ),
            _ => {
                let (prefix, scope) = self.generate_link_quantifier();
                let shape = self.pick_random(&[
                    "P leadsto Q",
                    "P leadsto Q",
                    "eventually always (P or Q)",
                    "P unless Q",
                    "P => next Q",
                ]);
                format!(
                    "from true: {prefix}: {}",
                    shape
                        .replace('P', &self.generate_condition(&scope))
                        .replace('Q', &self.generate_condition(&scope))
                )
            }
        }
    }
}
