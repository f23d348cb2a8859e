//! The reference semantics: source fragments paired with the denotations that the manual specifies.

use std::collections::BTreeMap;
use std::rc::Rc;

use stabcheck::Model;
use stabcheck::model::State;

use crate::data::Data;

/// Maps each variable's display name to its value.
pub type Valuation = BTreeMap<String, Data>;

pub fn decode_valuation(model: &Model, state: &State) -> Valuation {
    let variables = model.iter_declared_variables();
    variables
        .map(|variable| (variable.to_string(), Data::from_value(&variable.read_value(state))))
        .collect()
}

#[derive(Clone)]
pub struct Scope {
    pub state: Valuation,
    bindings: Vec<(Rc<str>, Data)>,
}

impl Scope {
    pub fn new(state: Valuation) -> Self {
        Self { state, bindings: Vec::new() }
    }

    pub fn with_binding(&self, name: &str, value: Data) -> Self {
        let mut inner = self.clone();
        inner.bindings.push((name.into(), value));
        inner
    }
}

/// Evaluates a fragment in a scope. Returns `None` for a runtime error.
type Denotation<T> = Rc<dyn Fn(&Scope) -> Option<T>>;

/// Operator precedences. A higher one binds more tightly.
pub const MIN_PRECEDENCE: u8 = 0;
pub const COMPARISON_PRECEDENCE: u8 = 6;
pub const ATOM_PRECEDENCE: u8 = 10;

#[derive(Clone)]
pub struct Term {
    pub text: String,
    precedence: u8,
    denotation: Denotation<Data>,
}

impl Term {
    pub fn new(
        text: String,
        precedence: u8,
        denotation: impl Fn(&Scope) -> Option<i64> + 'static,
    ) -> Self {
        Self::from_data(text, precedence, move |scope| denotation(scope).map(Data::Int))
    }

    pub fn from_data(
        text: String,
        precedence: u8,
        denotation: impl Fn(&Scope) -> Option<Data> + 'static,
    ) -> Self {
        Self { text, precedence, denotation: Rc::new(denotation) }
    }

    pub fn from_literal(text: impl ToString, value: i64) -> Self {
        Self::new(text.to_string(), ATOM_PRECEDENCE - u8::from(value < 0), move |_| Some(value))
    }

    pub fn from_number(value: i64) -> Self {
        Self::from_literal(value, value)
    }

    pub fn from_bound_name(name: &str) -> Self {
        let bound_name: Rc<str> = name.into();
        Self::from_data(name.into(), ATOM_PRECEDENCE, move |scope| {
            let binding = scope.bindings.iter().rfind(|(name, _)| *name == bound_name);
            Some(binding.expect("the name is bound").1.clone())
        })
    }

    pub fn evaluate_data(&self, scope: &Scope) -> Option<Data> {
        (self.denotation)(scope)
    }

    pub fn evaluate_integer(&self, scope: &Scope) -> Option<i64> {
        Some(self.evaluate_data(scope)?.to_integer())
    }

    pub fn evaluate_boolean(&self, scope: &Scope) -> Option<bool> {
        self.evaluate_integer(scope).map(|value| value != 0)
    }

    /// Returns the text, in parentheses if the term binds less tightly than `precedence`.
    pub fn format_operand(&self, precedence: u8) -> String {
        if self.precedence < precedence { format!("({})", self.text) } else { self.text.clone() }
    }

    pub fn not(self) -> Self {
        Self::new(format!("not {}", self.format_operand(5)), 5, move |scope| {
            Some(1 - self.evaluate_integer(scope)?)
        })
    }

    pub fn build_conditional(self, then_term: Self, else_term: Self) -> Self {
        let text = format!(
            "if {} then {} else {}",
            self.format_operand(1),
            then_term.format_operand(1),
            else_term.text
        );
        Self::from_data(text, MIN_PRECEDENCE, move |scope| {
            if self.evaluate_boolean(scope)? { &then_term } else { &else_term }.evaluate_data(scope)
        })
    }

    /// Builds `self OPERATOR other`, with minimal parentheses.
    pub fn apply_operator(self, operator: &'static str, other: Self) -> Self {
        let (precedence, left_precedence, right_precedence) = match operator {
            "<=>" => (1, 2, 2),
            "=>" => (2, 3, 2),
            "or" => (3, 3, 4),
            "and" => (4, 4, 5),
            "+" | "-" => (7, 7, 8),
            "*" | "div" | "mod" => (8, 8, 9),
            _ => (COMPARISON_PRECEDENCE, 7, 7),
        };
        let text = format!(
            "{} {operator} {}",
            self.format_operand(left_precedence),
            other.format_operand(right_precedence)
        );
        Self::new(text, precedence, move |scope| {
            let (a, b) = (self.evaluate_integer(scope)?, || other.evaluate_integer(scope));
            let floor_divide = |b: i64| (b != 0).then(|| (a as f64 / b as f64).floor() as i64);
            Some(match (operator, a) {
                ("and", 0) => 0,
                ("or", 1) | ("=>", 0) => 1,
                ("and" | "or" | "=>", _) => b()?,
                ("+", _) => a + b()?,
                ("-", _) => a - b()?,
                ("*", _) => a * b()?,
                ("div", _) => floor_divide(b()?)?,
                ("mod", _) => a - b()? * floor_divide(b()?)?,
                ("==" | "<=>", _) => (a == b()?).into(),
                ("!=", _) => (a != b()?).into(),
                ("<", _) => (a < b()?).into(),
                ("<=", _) => (a <= b()?).into(),
                (">", _) => (a > b()?).into(),
                (">=", _) => (a >= b()?).into(),
                _ => unreachable!("{operator} is not an operator"),
            })
        })
    }
}

/// Stores a value in a place. Returns the new state, or `None` for a runtime error.
type Writer = Rc<dyn Fn(&Scope, Data) -> Option<Valuation>>;

/// A variable or a part of one, whose owner and indices may depend on the state.
#[derive(Clone)]
pub struct Place {
    pub text: String,
    read: Denotation<Data>,
    write: Writer,
}

impl Place {
    pub fn new(owner: Option<Term>, name: &'static str, index: Option<Term>) -> Self {
        let prefix = owner
            .as_ref()
            .filter(|owner| owner.text != "i")
            .map(|owner| owner.format_operand(ATOM_PRECEDENCE) + ".");
        let suffix = index.as_ref().map(|index| format!("[{}]", index.text));
        let text = prefix.unwrap_or_default() + name + &suffix.unwrap_or_default();
        let key = move |scope: &Scope| {
            let format_part = |term: &Option<Term>, format_value: fn(i64) -> String| match term {
                Some(term) => term.evaluate_integer(scope).map(format_value),
                None => Some(String::new()),
            };
            let key = format_part(&owner, |owner| format!("{owner}."))?
                + name
                + &format_part(&index, |index| format!("[{index}]"))?;
            scope.state.contains_key(&key).then_some(key)
        };
        let (key, write_key) = (key.clone(), key);
        let write = move |scope: &Scope, value| {
            let mut state = scope.state.clone();
            state.insert(write_key(scope)?, value);
            Some(state)
        };
        let read = Rc::new(move |scope: &Scope| Some(scope.state[&key(scope)?].clone()));
        Self { text, read, write: Rc::new(write) }
    }

    /// The place of a bound value, which cannot be written.
    pub fn from_bound_name(name: &str) -> Self {
        let Term { text, denotation, .. } = Term::from_bound_name(name);
        Self {
            text,
            read: denotation,
            write: Rc::new(|_, _| unreachable!("a bound value is constant")),
        }
    }

    /// Selects `self[key]`, of a sequence or an array whose keys start at `first_key`.
    pub fn select_entry(self, key: Term, first_key: i64) -> Self {
        self.select_part(&format!("[{}]", key.text), move |scope, _| {
            usize::try_from(key.evaluate_integer(scope)? - first_key).ok()
        })
    }

    /// Selects the field `field_name`, which is at `index` in the values of `constructor_name`.
    pub fn select_field(self, constructor_name: &str, field_name: &str, index: usize) -> Self {
        let constructor_name = constructor_name.to_owned();
        self.select_part(&format!(".{field_name}"), move |_, whole| {
            matches!(whole, Data::Tagged(name, _) if *name == constructor_name).then_some(index)
        })
    }

    fn select_part(
        self,
        suffix: &str,
        find_index: impl Fn(&Scope, &Data) -> Option<usize> + Clone + 'static,
    ) -> Self {
        let (text, parent, find_written_index) =
            (self.text.clone() + suffix, self.clone(), find_index.clone());
        let read = move |scope: &Scope| {
            let whole = self.read_data(scope)?;
            whole.parts().get(find_index(scope, &whole)?).cloned()
        };
        let write = move |scope: &Scope, value| {
            let mut whole = parent.read_data(scope)?;
            let index =
                find_written_index(scope, &whole).filter(|&index| index < whole.parts().len())?;
            whole.parts_mut()[index] = value;
            parent.write_data(scope, whole)
        };
        Self { text, read: Rc::new(read), write: Rc::new(write) }
    }

    pub fn read_data(&self, scope: &Scope) -> Option<Data> {
        (self.read)(scope)
    }

    pub fn write_data(&self, scope: &Scope, value: Data) -> Option<Valuation> {
        (self.write)(scope, value)
    }

    /// Builds a term whose text is `template` with `#` replaced by the channel, and whose value is
    /// `read_contents` of its messages.
    pub fn read_as(self, template: &str, read_contents: fn(&[Data]) -> Option<i64>) -> Term {
        let text = template.replace('#', &self.text);
        Term::new(text, ATOM_PRECEDENCE, move |scope| read_contents(self.read_data(scope)?.parts()))
    }

    pub fn into_term(self) -> Term {
        Term { text: self.text, precedence: ATOM_PRECEDENCE, denotation: self.read }
    }
}

/// `x in SET if COND`.
#[derive(Clone)]
pub struct Binder {
    pub text: String,
    pub name: String,
    evaluate_members: Denotation<Vec<Data>>,
}

impl Binder {
    pub fn new(
        name: &str,
        set: &str,
        members: impl Fn(&Scope) -> Option<Vec<i64>> + 'static,
    ) -> Self {
        Self::from_data(name, set, move |scope| {
            Some(members(scope)?.into_iter().map(Data::Int).collect())
        })
    }

    pub fn from_data(
        name: &str,
        set: &str,
        members: impl Fn(&Scope) -> Option<Vec<Data>> + 'static,
    ) -> Self {
        Self {
            text: format!("{name} in {set}"),
            name: name.into(),
            evaluate_members: Rc::new(members),
        }
    }

    pub fn with_filter(self, condition: Term) -> Self {
        let (text, name) =
            (format!("{} if {}", self.text, condition.format_operand(1)), self.name.clone());
        let members = move |scope: &Scope| {
            let mut selected = Vec::new();
            for member in self.evaluate_members(scope)? {
                selected.extend(
                    condition
                        .evaluate_boolean(&scope.with_binding(&self.name, member.clone()))?
                        .then_some(member),
                );
            }
            Some(selected)
        };
        Self { text, name, evaluate_members: Rc::new(members) }
    }

    pub fn evaluate_members(&self, scope: &Scope) -> Option<Vec<Data>> {
        (self.evaluate_members)(scope)
    }

    pub fn apply_quantifier(self, quantifier: &'static str, body: Term) -> Term {
        Term::new(
            format!("{quantifier} {}: {}", self.text, body.text),
            MIN_PRECEDENCE,
            move |scope| {
                let members = self.evaluate_members(scope)?.into_iter();
                let evaluations = members.map(|member| {
                    Some((
                        body.evaluate_integer(&scope.with_binding(&self.name, member.clone()))?,
                        member,
                    ))
                });
                let pairs = evaluations.collect::<Option<Vec<_>>>()?.into_iter();
                let mut values = pairs.clone().map(|(value, _)| value);
                match quantifier {
                    "forall" => Some(values.all(|value| value != 0).into()),
                    "exists" => Some(values.any(|value| value != 0).into()),
                    "count" | "sum" => Some(values.sum()),
                    "min" => values.min(),
                    "max" => values.max(),
                    "argmin" => Some(pairs.min()?.1.to_integer()),
                    _ => Some(pairs.map(|(value, member)| (-value, member)).min()?.1.to_integer()),
                }
            },
        )
    }
}

/// Statements, whose denotation is the set of successor states.
#[derive(Clone)]
pub struct Command {
    pub text: String,
    denotation: Denotation<Vec<Valuation>>,
}

impl Command {
    pub fn new(
        text: String,
        denotation: impl Fn(&Scope) -> Option<Vec<Valuation>> + 'static,
    ) -> Self {
        Self { text, denotation: Rc::new(denotation) }
    }

    pub fn compute_successors(&self, scope: &Scope) -> Option<Vec<Valuation>> {
        (self.denotation)(scope)
    }

    /// Returns the successors of all `states`, under the bindings of `scope`.
    pub fn compute_all_successors(
        &self,
        states: Vec<Valuation>,
        scope: &Scope,
    ) -> Option<Vec<Valuation>> {
        let successors = states.into_iter().map(|state| {
            self.compute_successors(&Scope { state, bindings: scope.bindings.clone() })
        });
        Some(successors.collect::<Option<Vec<_>>>()?.concat())
    }
}
