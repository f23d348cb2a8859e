//! Random structured types, their values, and the paths to their parts.

use itertools::Itertools;

use crate::commands::{build_branch, build_skip};
use crate::data::{Constructor, Data, DataType};
use crate::expressions::NameScope;
use crate::semantics::{ATOM_PRECEDENCE, Binder, COMPARISON_PRECEDENCE, Command, Place, Term};
use crate::spec::SpecGenerator;
use crate::variables::VariableKind;

/// A set has at most this many possible members.
const MAX_MEMBER_COUNT: f64 = 8.0;

/// A part of a structured value.
struct Part {
    place: Place,
    data_type: DataType,
    /// The condition under which the part exists.
    guard: Term,
    /// Whether the place is of an optional type, of which `data_type` is the inner one.
    is_unwrapped: bool,
}

/// Builds the term `template`, in which each `#` stands for the next of `operands`.
pub fn build_call(
    template: &str,
    precedence: u8,
    operands: Vec<Term>,
    apply: impl Fn(Vec<Data>) -> Option<Data> + 'static,
) -> Term {
    let operand_texts = operands.iter().map(|operand| operand.format_operand(ATOM_PRECEDENCE));
    let text = template.split('#').map(str::to_owned).interleave(operand_texts).collect();
    Term::from_data(text, precedence, move |scope| {
        apply(operands.iter().map(|operand| operand.evaluate_data(scope)).collect::<Option<_>>()?)
    })
}

/// Builds the term of `operands`, separated by commas, between `opening` and `closing`.
fn build_list(
    [opening, closing]: [&str; 2],
    operands: Vec<Term>,
    construct: impl Fn(Vec<Data>) -> Data + 'static,
) -> Term {
    let template = format!("{opening}{}{closing}", vec!["#"; operands.len()].join(", "));
    build_call(&template, ATOM_PRECEDENCE, operands, move |values| Some(construct(values)))
}

pub fn build_test(
    template: &str,
    operands: Vec<Term>,
    test: impl Fn(&[Data]) -> bool + 'static,
) -> Term {
    build_call(template, COMPARISON_PRECEDENCE, operands, move |values| {
        Some(Data::Int(test(&values).into()))
    })
}

/// Builds `function(collection)`, which is the number of its elements.
pub fn build_length(function: &str, collection: Term) -> Term {
    build_call(&format!("{function}(#)"), ATOM_PRECEDENCE, vec![collection], |values| {
        Some(Data::Int(values[0].parts().len() as i64))
    })
}

pub fn build_membership(element: Term, collection: Term) -> Term {
    build_test("# in #", vec![element, collection], |values| values[1].parts().contains(&values[0]))
}

impl SpecGenerator {
    /// Generates a type with at most `max_value_count` values, which must be at least 2, and
    /// declares the named types in it.
    pub fn generate_type(&mut self, depth: u32, max_value_count: f64) -> DataType {
        loop {
            let declared_count = self.declarations.len();
            let data_type = self.generate_unbounded_type(depth);
            if data_type.count_values() <= max_value_count {
                return data_type;
            }
            self.declarations.truncate(declared_count);
        }
    }

    fn generate_unbounded_type(&mut self, depth: u32) -> DataType {
        if depth == 0 || self.random.sample_one_in(12) {
            let ranges = [(0, 1), (1, 2), (1, 1), (-1, 1)].map(|(a, b)| DataType::Range(a, b));
            return self.random.pick_item(&[&ranges[..], &[DataType::Bool]].concat());
        }
        let inner_depth = self.random.rng.u32(..depth);
        match self.random.rng.u32(..7) {
            0 => match self.generate_unbounded_type(inner_depth) {
                optional @ DataType::Optional(_) => optional,
                inner => DataType::Optional(inner.into()),
            },
            1 => DataType::Subset(self.generate_type(inner_depth, MAX_MEMBER_COUNT).into()),
            2 | 3 => DataType::Sequence(
                self.random.rng.usize(1..=3),
                self.generate_unbounded_type(inner_depth).into(),
            ),
            4 => DataType::Array(
                self.random.rng.i64(0..=1),
                self.generate_unbounded_type(inner_depth).into(),
            ),
            5 => {
                let record = self.generate_constructor(1, inner_depth);
                let name = record.name.clone();
                let fields = record.fields.iter().map(|(name, ty)| format!("{name}: {ty}"));
                self.declarations
                    .push(format!("type {name} = record {{ {} }}", fields.format(", ")));
                DataType::Named(name, vec![record])
            }
            _ => {
                let kinds =
                    [0, 1].map(|min_count| self.generate_constructor(min_count, inner_depth));
                let mut texts = kinds.iter().map(|Constructor { name, fields }| {
                    let fields = fields.iter().map(|(name, ty)| format!("{name}: {ty}")).join(", ");
                    format!("{name}({fields})").replace("()", "")
                });
                let name = self.generate_name().to_uppercase();
                self.declarations.push(format!("message {name} {{ {} }}", texts.join(", ")));
                DataType::Named(name, kinds.into())
            }
        }
    }

    fn generate_constructor(&mut self, min_field_count: usize, depth: u32) -> Constructor {
        let fields = (0..self.random.rng.usize(min_field_count..=2))
            .map(|_| (self.generate_name(), self.generate_unbounded_type(depth)))
            .collect();
        Constructor { name: self.generate_name().to_uppercase(), fields }
    }

    /// Selects a bound structured value or a structured variable, if there is any.
    fn select_source(&mut self, names: &NameScope) -> Option<(Place, DataType)> {
        let bound =
            names.values.iter().map(|(name, ty)| (Place::from_bound_name(name), ty.clone()));
        let variable = self.generate_place(names, VariableKind::Structured);
        let sources =
            bound.chain(variable.map(|place| (place, self.data_type.clone()))).collect_vec();
        (!sources.is_empty()).then(|| self.random.pick_item(&sources))
    }

    /// Follows random selectors from `place`, and stops early with the odds `1 : stop_odds`.
    fn select_part(
        &mut self,
        names: &NameScope,
        source: (Place, DataType),
        stop_odds: u32,
    ) -> Part {
        let (place, data_type) = source;
        let guard = Term::from_literal("true", 1);
        let mut part = Part { place, data_type, guard, is_unwrapped: false };
        while !self.random.sample_one_in(stop_odds + 1) {
            let (place, whole) = (part.place.clone(), part.place.clone().into_term());
            let is_unwrapped = matches!(part.data_type, DataType::Optional(_));
            let (place, data_type, guard) = match part.data_type.clone() {
                DataType::Bool | DataType::Range(..) | DataType::Subset(_) => break,
                DataType::Optional(inner) => (
                    place,
                    *inner,
                    Some(build_test("# != nil", vec![whole], |v| v[0] != Data::Nil)),
                ),
                DataType::Sequence(capacity, element) => {
                    let key =
                        self.generate_bounded_number(&names.without_errors(), 1, capacity as i64);
                    let guard = key.clone().apply_operator("<=", build_length("len", whole));
                    (place.select_entry(key, 1), *element, Some(guard))
                }
                DataType::Array(first_key, element) => {
                    let key = self.generate_bounded_number(
                        &names.without_errors(),
                        first_key,
                        first_key + 1,
                    );
                    (place.select_entry(key, first_key), *element, None)
                }
                DataType::Named(_, kinds) => {
                    let Constructor { name, fields } = self.random.pick_item(&kinds);
                    let Some(index) = self.random.rng.choice(0..fields.len()) else { break };
                    let (field_name, field_type) = fields[index].clone();
                    let place = place.select_field(&name, &field_name, index);
                    let guard = build_test(
                        &format!("# is {name}"),
                        vec![whole],
                        move |values| matches!(&values[0], Data::Tagged(kind, _) if *kind == name),
                    );
                    (place, field_type, (kinds.len() > 1).then_some(guard))
                }
            };
            let guard = guard.into_iter().fold(part.guard, |a, b| a.apply_operator("and", b));
            part = Part { place, data_type, guard, is_unwrapped };
        }
        part
    }

    /// Generates a value of `data_type` whose evaluation raises no error.
    pub fn generate_value(&mut self, names: &NameScope, data_type: &DataType, depth: u32) -> Term {
        let names = &names.without_errors();
        for _ in 0..depth.min(1) * 2 {
            let Some(source) = self.select_source(names) else { break };
            let part = self.select_part(names, source, 1);
            if part.data_type == *data_type {
                let fallback = self.generate_value(names, data_type, 0);
                return part.guard.build_conditional(part.place.into_term(), fallback);
            }
        }
        let inner_depth = depth.saturating_sub(1);
        let generate_elements = |this: &mut Self, element: &DataType, count: usize| {
            (0..count).map(|_| this.generate_value(names, element, inner_depth)).collect_vec()
        };
        match data_type {
            DataType::Bool => self.generate_boolean(&names.without_data(), 0),
            DataType::Range(low, high) => {
                self.generate_bounded_number(&names.without_data(), *low, *high)
            }
            DataType::Optional(_) if self.random.sample_one_in(3) => {
                Term::from_data("nil".into(), ATOM_PRECEDENCE, |_| Some(Data::Nil))
            }
            DataType::Optional(inner) => self.generate_value(names, inner, depth),
            DataType::Subset(_) | DataType::Sequence(..) if depth > 0 && self.random.rng.bool() => {
                self.generate_collection_operation(names, data_type, depth)
            }
            DataType::Subset(element) => {
                let count = self.random.rng.usize(..3);
                build_list(["{", "}"], generate_elements(self, element, count), Data::from_set)
            }
            DataType::Sequence(capacity, element) => {
                let count = self.random.rng.usize(..=*capacity);
                build_list(["[", "]"], generate_elements(self, element, count), Data::List)
            }
            DataType::Array(1, element) => {
                build_list(["[", "]"], generate_elements(self, element, 2), Data::List)
            }
            DataType::Array(_, element) => {
                let key = self.generate_name();
                let template = format!("[{key} in 0..1: if {key} == 0 then # else #]");
                let elements = generate_elements(self, element, 2);
                build_call(&template, ATOM_PRECEDENCE, elements, |values| Some(Data::List(values)))
            }
            DataType::Named(_, kinds) => {
                let Constructor { name, fields } = self.random.pick_item(kinds);
                let opening = format!("{name}(");
                let brackets = if fields.is_empty() { [&name, ""] } else { [&opening, ")"] };
                let values =
                    fields.iter().map(|field| self.generate_value(names, &field.1, inner_depth));
                let name = name.clone();
                build_list(brackets, values.collect(), move |values| {
                    Data::Tagged(name.clone(), values)
                })
            }
        }
    }

    /// Generates an operator on sets or on sequences, whose result is of `data_type`.
    fn generate_collection_operation(
        &mut self,
        names: &NameScope,
        data_type: &DataType,
        depth: u32,
    ) -> Term {
        let (a, b) = (
            self.generate_value(names, data_type, depth),
            self.generate_value(names, data_type, depth - 1),
        );
        let DataType::Sequence(capacity, element) = data_type else {
            type Selector = fn(bool, bool) -> bool;
            let (operator, is_member) = self.random.pick_item::<(_, Selector)>(&[
                ("union", |a, b| a || b),
                ("minus", |a, b| a && !b),
                ("intersect", |a, b| a && b),
            ]);
            return build_call(
                &format!("(# {operator} #)"),
                ATOM_PRECEDENCE,
                vec![a, b],
                move |sets| {
                    let [a, b] = [sets[0].parts(), sets[1].parts()];
                    let members =
                        a.iter().chain(b).filter(|x| is_member(a.contains(x), b.contains(x)));
                    Some(Data::from_set(members.cloned()))
                },
            );
        };
        let longer = match self.random.rng.u32(..3) {
            0 => a,
            1 => build_append(a, self.generate_value(names, element, depth - 1)),
            _ => build_call("concat(#, #)", ATOM_PRECEDENCE, vec![a, b], |values| {
                Some(Data::List([values[0].parts(), values[1].parts()].concat()))
            }),
        };
        let (skipped_count, capacity) = (self.random.rng.usize(..2), *capacity);
        let (first, last) = (skipped_count + 1, skipped_count + capacity);
        let template = format!("#[{first}..min({last}, len(#))]");
        build_call(&template, ATOM_PRECEDENCE, vec![longer.clone(), longer], move |values| {
            let elements = values[0].parts().iter().skip(skipped_count).take(capacity);
            Some(Data::List(elements.cloned().collect()))
        })
    }

    /// Generates a number that is read from a structured value. A Boolean part counts as 0 or 1.
    pub fn generate_data_number(&mut self, names: &NameScope) -> Option<Term> {
        let source = self.select_source(names)?;
        let part = self.select_part(&names.without_data(), source, 100);
        let value = part.place.into_term();
        let number = match part.data_type {
            DataType::Range(..) => value,
            DataType::Bool => value.build_conditional(Term::from_number(1), Term::from_number(0)),
            DataType::Subset(_) => build_length("size", value),
            DataType::Sequence(..) => build_length("len", value),
            _ => return None,
        };
        let is_unguarded = names.may_raise_errors && !part.is_unwrapped;
        Some(if is_unguarded {
            number
        } else {
            part.guard.build_conditional(number, Term::from_number(2))
        })
    }

    /// Generates a test of a structured value.
    pub fn generate_data_test(&mut self, names: &NameScope) -> Option<Term> {
        let (source, names) = (self.select_source(names)?, &names.without_errors());
        let Part { place, data_type, guard, .. } =
            self.select_part(&names.without_data(), source, 1);
        let (value, other) = (place.into_term(), self.generate_value(names, &data_type, 1));
        let test = match (&data_type, self.random.rng.u32(..4)) {
            (DataType::Subset(element) | DataType::Sequence(_, element), 0) => {
                build_membership(self.generate_value(names, element, 1), value)
            }
            (DataType::Subset(element) | DataType::Sequence(_, element), 1) => {
                self.generate_quantifier_over(names, value, element)
            }
            (DataType::Subset(_), 2) => build_test("# subset #", vec![value, other], |sets| {
                sets[0].parts().iter().all(|member| sets[1].parts().contains(member))
            }),
            (DataType::Sequence(_, element), 2) if matches!(**element, DataType::Range(..)) => {
                build_test("# < #", vec![value, other], |values| values[0] < values[1])
            }
            _ => build_test("# == #", vec![value, other], |values| values[0] == values[1]),
        };
        Some(guard.apply_operator("and", test))
    }

    /// Generates a quantifier over the elements of `collection`, which are of `element_type`.
    pub fn generate_quantifier_over(
        &mut self,
        names: &NameScope,
        collection: Term,
        element_type: &DataType,
    ) -> Term {
        let (binder, inner) = self.generate_element_binder(names, collection, element_type);
        let element = Term::from_bound_name(&binder.name);
        let other = self.generate_value(&inner, element_type, 1);
        let body = build_test("# != #", vec![element, other], |values| values[0] != values[1]);
        match self.random.pick_item(&["forall", "exists", "count"]) {
            "count" => {
                binder.apply_quantifier("count", body).apply_operator("==", Term::from_number(1))
            }
            quantifier => binder.apply_quantifier(quantifier, body),
        }
    }

    pub fn generate_element_binder(
        &mut self,
        names: &NameScope,
        collection: Term,
        element_type: &DataType,
    ) -> (Binder, NameScope) {
        let (name, text) = (self.generate_name(), collection.text.clone());
        let members = move |scope: &_| Some(collection.evaluate_data(scope)?.parts().to_vec());
        (
            Binder::from_data(&name, &text, members),
            names.without_errors().with_value(&name, element_type),
        )
    }

    /// Generates a comparison of two tuples of numbers.
    pub fn generate_tuple_comparison(&mut self, names: &NameScope) -> Term {
        let (names, length) = (&names.without_errors(), self.random.rng.usize(2..=3));
        let tuples = [(); 2].map(|()| {
            let components = (0..length).map(|_| self.generate_number(names, 0));
            build_list(["(", ")"], components.collect(), Data::List)
        });
        type Comparison = fn(&Data, &Data) -> bool;
        let (operator, compare) = self.random.pick_item::<(_, Comparison)>(&[
            ("<", Data::lt),
            ("<=", Data::le),
            (">", Data::gt),
            (">=", Data::ge),
            ("!=", Data::ne),
        ]);
        build_test(&format!("# {operator} #"), tuples.into(), move |v| compare(&v[0], &v[1]))
    }

    /// Generates an assignment to `variable`, which is the structured one, or to a part of it.
    pub fn generate_data_assignment(&mut self, names: &NameScope, variable: Place) -> Command {
        let source = (variable, self.data_type.clone());
        let Part { place, data_type, guard, is_unwrapped } = self.select_part(names, source, 1);
        let mut value = self.generate_value(names, &data_type, 2);
        let is_unguarded = names.may_raise_errors && !is_unwrapped;
        if let (true, DataType::Sequence(_, element)) = (is_unguarded, &data_type) {
            value = build_append(value, self.generate_value(names, element, 0));
        }
        let assignment = Command::new(format!("{} := {}", place.text, value.text), move |scope| {
            let value = value.evaluate_data(scope).filter(|value| data_type.contains(value))?;
            Some(vec![place.write_data(scope, value)?])
        });
        if is_unguarded { assignment } else { build_branch(guard, assignment, build_skip()) }
    }
}

fn build_append(sequence: Term, element: Term) -> Term {
    build_call("append(#, #)", ATOM_PRECEDENCE, vec![sequence, element], |values| {
        Some(Data::List([values[0].parts(), &values[1..]].concat()))
    })
}
