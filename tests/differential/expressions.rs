//! Random expressions.

use crate::data::{COLOURS, Data, DataType};
use crate::semantics::{ATOM_PRECEDENCE, Binder, COMPARISON_PRECEDENCE, Place, Term};
use crate::spec::SpecGenerator;
use crate::variables::VariableKind;

/// The names that may be used at a point of the text.
#[derive(Clone, Default)]
pub struct NameScope {
    /// The processes whose variables may be read.
    pub processes: Vec<String>,
    /// The pairs of `processes` that are neighbours.
    pub links: Vec<[String; 2]>,
    pub numbers: Vec<String>,
    /// The bound structured values, with their types.
    pub values: Vec<(String, DataType)>,
    /// Whether operations on structured values are excluded, which bounds their nesting.
    pub is_scalar_only: bool,
    /// Whether an expression may raise a runtime error in some state.
    pub may_raise_errors: bool,
}

impl NameScope {
    pub fn is_in_process(&self) -> bool {
        self.processes.first().is_some_and(|name| name == "i")
    }

    /// Disables runtime errors, since it is unspecified which operands of a quantifier are evaluated.
    pub fn without_errors(&self) -> Self {
        Self { may_raise_errors: false, ..self.clone() }
    }

    pub fn without_data(&self) -> Self {
        Self { is_scalar_only: true, ..self.clone() }
    }

    pub fn with_value(&self, name: &str, data_type: &DataType) -> Self {
        let mut inner = self.clone();
        inner.values.push((name.into(), data_type.clone()));
        inner
    }

    pub fn with_number(&self, name: &str) -> Self {
        let mut inner = self.clone();
        inner.numbers.push(name.into());
        inner
    }
}

impl SpecGenerator {
    pub fn generate_name(&mut self) -> String {
        self.generated_name_count += 1;
        format!("k{}", self.generated_name_count)
    }

    fn generate_process(&mut self, names: &NameScope) -> Term {
        if names.processes.is_empty() {
            return Term::from_number(self.random.rng.i64(1..=self.process_count()));
        }
        Term::from_bound_name(&self.random.pick_item(&names.processes))
    }

    /// Generates a variable of `kind` at a process of `names`. Returns `None` if the spec has none.
    pub fn generate_place(&mut self, names: &NameScope, kind: VariableKind) -> Option<Place> {
        if !self.kinds.contains(&kind) {
            return None;
        }
        let (owner, index) = match kind {
            _ if self.is_global(kind) => (None, None),
            VariableKind::LinkFlags | VariableKind::Queue if names.links.is_empty() => return None,
            VariableKind::LinkFlags | VariableKind::Queue => {
                let mut endpoints =
                    self.random.pick_item(&names.links).map(|name| Term::from_bound_name(&name));
                self.random.rng.shuffle(&mut endpoints);
                let [owner, index] = endpoints;
                (Some(owner), Some(index))
            }
            VariableKind::Array => {
                let index =
                    self.generate_number(names, 0).apply_operator("mod", Term::from_number(2));
                (Some(self.generate_process(names)), Some(index))
            }
            _ => (Some(self.generate_process(names)), None),
        };
        Some(Place::new(owner, kind.name(), index))
    }

    pub fn generate_process_binder(&mut self, names: &NameScope) -> (Binder, NameScope) {
        let (name, size, mut inner) =
            (self.generate_name(), self.process_count(), names.without_errors());
        inner.processes.push(name.clone());
        (Binder::new(&name, "procs", move |_| Some((1..=size).collect())), inner)
    }

    pub fn generate_neighbour_binder(&mut self, names: &NameScope) -> (Binder, NameScope) {
        self.generate_adjacency_binder(names, true)
    }

    /// Generates a binder over `nbrs` if `is_any_direction`, or else over `in_nbrs` or `out_nbrs`.
    fn generate_adjacency_binder(
        &mut self,
        names: &NameScope,
        is_any_direction: bool,
    ) -> (Binder, NameScope) {
        let centre = if names.is_in_process() {
            Term::from_bound_name("i")
        } else {
            self.generate_process(names)
        };
        let (name, mut inner, graph) =
            (self.generate_name(), names.without_errors(), self.graph.clone());
        inner.processes.push(name.clone());
        if !names.processes.is_empty() {
            inner.links.push([centre.text.clone(), name.clone()]);
        }
        let set_name =
            if is_any_direction { "nbrs" } else { self.random.pick_item(&["in_nbrs", "out_nbrs"]) };
        let set = if centre.text == "i" {
            set_name.into()
        } else {
            format!("{}.{set_name}", centre.text)
        };
        let members = move |scope: &_| {
            let centre = centre.evaluate_integer(scope)?;
            let is_member = |&end: &i64| match set_name {
                "in_nbrs" => graph.arcs.contains(&(end, centre)),
                "out_nbrs" => graph.arcs.contains(&(centre, end)),
                _ => true,
            };
            Some(graph.get_neighbours(centre).iter().copied().filter(is_member).collect())
        };
        (Binder::new(&name, &set, members), inner)
    }

    /// Generates a binder over a non-empty set, and the scope of its body.
    pub fn generate_binder(&mut self, names: &NameScope) -> (Binder, NameScope) {
        let name = self.generate_name();
        match self.random.rng.u32(..5) {
            0 => (
                Binder::new(&name, "-1..1", |_| Some(vec![-1, 0, 1])),
                names.without_errors().with_number(&name),
            ),
            1 => (
                Binder::new(&name, "{3, 0}", |_| Some(vec![0, 3])),
                names.without_errors().with_number(&name),
            ),
            2 | 3 if !names.is_in_process() => self.generate_process_binder(names),
            _ => self.generate_neighbour_binder(names),
        }
    }

    /// Like [`Self::generate_binder`], but the binder may have a condition, and its set may be empty.
    pub fn generate_filtered_binder(&mut self, names: &NameScope) -> (Binder, NameScope) {
        let (binder, inner) = match self.random.rng.u32(..8) {
            0 => self.generate_adjacency_binder(names, false),
            1 => {
                let (name, data_type) =
                    (self.generate_name(), DataType::Subset(DataType::Range(1, 2).into()));
                let inner = names.without_errors().with_value(&name, &data_type);
                let set = self.random.pick_item(&["subsets(1..2)", "{{}, {1}, {2}, {2, 1}}"]);
                (Binder::from_data(&name, set, move |_| Some(data_type.list_values())), inner)
            }
            _ => self.generate_binder(names),
        };
        let is_filtered = self.random.sample_one_in(3);
        (
            if is_filtered { binder.with_filter(self.generate_boolean(&inner, 0)) } else { binder },
            inner,
        )
    }

    pub fn generate_number(&mut self, names: &NameScope, depth: u32) -> Term {
        if depth == 0 {
            return self.generate_atomic_number(names);
        }
        let mut generate_operand = || {
            let depth = self.random.rng.u32(..depth);
            self.generate_number(names, depth)
        };
        let (a, b) = (generate_operand(), generate_operand());
        match self.random.rng.u32(..10) {
            0..3 => a.apply_operator(self.random.pick_item(&["+", "-", "*"]), b),
            3 => {
                let divisor = Term::from_number(self.random.pick_item(&[2, 3, -2]));
                a.apply_operator(
                    self.random.pick_item(&["div", "mod"]),
                    if names.may_raise_errors { b } else { divisor },
                )
            }
            4 => self.generate_boolean(names, depth - 1).build_conditional(a, b),
            5 => {
                let (name, combine_values) = self
                    .random
                    .pick_item::<(_, fn(_, _) -> _)>(&[("min", i64::min), ("max", i64::max)]);
                let text = format!("{name}({}, {})", a.text, b.text);
                Term::new(text, ATOM_PRECEDENCE, move |scope| {
                    Some(combine_values(a.evaluate_integer(scope)?, b.evaluate_integer(scope)?))
                })
            }
            6 => Term::new(format!("abs({})", a.text), ATOM_PRECEDENCE, move |scope| {
                Some(a.evaluate_integer(scope)?.abs())
            }),
            7 => {
                let (binder, inner) = self.generate_filtered_binder(names);
                binder.apply_quantifier("count", self.generate_boolean(&inner, depth - 1))
            }
            8 => {
                let (binder, inner) = self.generate_binder(names);
                let quantifier = self.random.pick_item(&["sum", "min", "max", "argmin", "argmax"]);
                binder.apply_quantifier(quantifier, self.generate_number(&inner, depth - 1))
            }
            _ => {
                let (a, b) = (
                    self.generate_number(&names.without_errors(), 0),
                    self.generate_number(&names.without_errors(), 0),
                );
                let text = format!("gap({}, {})", a.text, b.text);
                Term::new(text, ATOM_PRECEDENCE, move |scope| {
                    Some((a.evaluate_integer(scope)? - b.evaluate_integer(scope)?).rem_euclid(3))
                })
            }
        }
    }

    fn generate_atomic_number(&mut self, names: &NameScope) -> Term {
        loop {
            let term = match self.random.rng.u32(..22) {
                0 => Some(Term::from_number(self.random.rng.i64(-2..=3))),
                1 => Some(self.random.pick_item(&[
                    Term::from_literal("n", self.process_count()),
                    Term::from_literal("K", self.max_value + 1),
                ])),
                2 if !names.numbers.is_empty() => {
                    Some(Term::from_bound_name(&self.random.pick_item(&names.numbers)))
                }
                3 if !names.processes.is_empty() => Some(self.generate_process(names)),
                4 => self.generate_place(names, VariableKind::Input).map(Place::into_term),
                5 | 6 => self.generate_place(names, VariableKind::Global).map(Place::into_term),
                7 | 8 => self.generate_place(names, VariableKind::Queue).map(|queue| {
                    let head = queue
                        .clone()
                        .read_as("head(#)", |contents| contents.first().map(Data::to_integer));
                    let len = queue.read_as("len(#)", |contents| Some(contents.len() as i64));
                    let is_nonempty = len.clone().apply_operator(">", Term::from_number(0));
                    let guarded = is_nonempty.build_conditional(head.clone(), Term::from_number(2));
                    self.random
                        .pick_item(&[len, if names.may_raise_errors { head } else { guarded }])
                }),
                9 | 10 if names.is_in_process() && self.kinds.contains(&VariableKind::Pointer) => {
                    let pointer = Place::new(
                        Some(Term::from_bound_name("i")),
                        VariableKind::Pointer.name(),
                        None,
                    )
                    .into_term();
                    let remote_value =
                        Place::new(Some(pointer.clone()), VariableKind::Count.name(), None)
                            .into_term();
                    let is_nil = pointer.apply_operator("==", Term::from_literal("nil", 0));
                    Some(if names.may_raise_errors {
                        remote_value
                    } else {
                        is_nil.build_conditional(Term::from_number(1), remote_value)
                    })
                }
                11..16 if !names.is_scalar_only => self.generate_data_number(names),
                16 | 17
                    if !names.is_in_process() && self.kinds.contains(&VariableKind::Weights) =>
                {
                    Some(self.generate_weighted_distance())
                }
                _ => self.generate_place(names, VariableKind::Count).map(Place::into_term),
            };
            if let Some(term) = term {
                return term;
            }
        }
    }

    pub fn generate_colour(&mut self, names: &NameScope) -> Term {
        let colour_index = self.random.rng.usize(..COLOURS.len());
        let variable =
            self.generate_place(names, VariableKind::Colour).filter(|_| self.random.rng.bool());
        variable.map_or(
            Term::from_literal(COLOURS[colour_index], colour_index as i64),
            Place::into_term,
        )
    }

    pub fn generate_boolean(&mut self, names: &NameScope, depth: u32) -> Term {
        if depth == 0 {
            return self.generate_atomic_boolean(names);
        }
        match self.random.rng.u32(..10) {
            0..4 => {
                let (a, b) = (
                    self.generate_boolean(names, depth - 1),
                    self.generate_boolean(names, depth - 1),
                );
                a.apply_operator(self.random.pick_item(&["and", "and", "or", "or", "=>", "<=>"]), b)
            }
            4 => self.generate_boolean(names, depth - 1).not(),
            5 | 6 => {
                let (binder, inner) = self.generate_filtered_binder(names);
                binder.apply_quantifier(
                    self.random.pick_item(&["forall", "exists"]),
                    self.generate_boolean(&inner, depth - 1),
                )
            }
            7 => {
                let [a, b, c] = [(); 3].map(|()| self.generate_boolean(names, depth - 1));
                a.build_conditional(b, c)
            }
            _ => self.generate_comparison(names, depth),
        }
    }

    fn generate_comparison(&mut self, names: &NameScope, depth: u32) -> Term {
        let (a, b) = (self.generate_number(names, depth), self.generate_number(names, 0));
        a.apply_operator(self.random.pick_item(&["==", "==", "!=", "!=", "<", "<=", ">", ">="]), b)
    }

    fn generate_atomic_boolean(&mut self, names: &NameScope) -> Term {
        let term = match self.random.rng.u32(..16) {
            0 | 1 => self.generate_place(names, VariableKind::Flag).map(Place::into_term),
            2 | 3 => self.generate_place(names, VariableKind::LinkFlags).map(Place::into_term),
            4 => self.generate_place(names, VariableKind::Array).map(Place::into_term),
            5 => self
                .generate_place(names, VariableKind::Colour)
                .map(|place| place.into_term().apply_operator("!=", self.generate_colour(names))),
            6 => self.generate_place(names, VariableKind::Queue).map(|queue| {
                queue.read_as("empty(#)", |contents| Some(contents.is_empty().into()))
            }),
            7 => {
                let member = self.generate_number(names, 0);
                let text = format!(
                    "{} in (0..2 minus {{1}}) union {{-1}}",
                    member.format_operand(COMPARISON_PRECEDENCE + 1)
                );
                Some(Term::new(text, COMPARISON_PRECEDENCE, move |scope| {
                    Some([-1, 0, 2].contains(&member.evaluate_integer(scope)?).into())
                }))
            }
            8..11 if !names.is_scalar_only => self.generate_data_test(names),
            11 | 12 if !names.is_scalar_only && self.kinds.contains(&VariableKind::Network) => {
                Some(self.generate_network_test(names))
            }
            13 if !names.is_scalar_only => {
                Some(self.generate_tuple_comparison(&names.without_data()))
            }
            14 if !names.is_in_process() && self.kinds.contains(&VariableKind::Pointer) => {
                Some(self.generate_reaches())
            }
            _ => None,
        };
        term.unwrap_or_else(|| self.generate_comparison(names, 0))
    }
}
