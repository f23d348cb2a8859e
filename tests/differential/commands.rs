//! Random statements.

use crate::data::Data;
use crate::expressions::NameScope;
use crate::semantics::{ATOM_PRECEDENCE, Command, Place, Scope, Term};
use crate::spec::SpecGenerator;
use crate::variables::VariableKind;

pub fn build_skip() -> Command {
    Command::new("skip".into(), |scope| Some(vec![scope.state.clone()]))
}

pub fn build_branch(condition: Term, then_branch: Command, else_branch: Command) -> Command {
    let text = format!(
        "if {} {{ {} }} else {{ {} }}",
        condition.format_operand(1),
        then_branch.text,
        else_branch.text
    );
    Command::new(text, move |scope| {
        if condition.evaluate_boolean(scope)? { &then_branch } else { &else_branch }
            .compute_successors(scope)
    })
}

fn build_assignment(place: Place, value: Term, domain: std::ops::RangeInclusive<i64>) -> Command {
    Command::new(format!("{} := {}", place.text, value.text), move |scope| {
        let value =
            value.evaluate_data(scope).filter(|value| domain.contains(&value.to_integer()))?;
        Some(vec![place.write_data(scope, value)?])
    })
}

/// Builds the assignment of the whole array of `source` to that of `owner`.
fn build_array_copy(owner: &Term, source: &Term) -> Command {
    let create_places = |index: Option<i64>| {
        [owner, source].map(|process| {
            Place::new(
                Some(process.clone()),
                VariableKind::Array.name(),
                index.map(Term::from_number),
            )
        })
    };
    let [first, second] = [0, 1].map(|index| {
        let [target, source] = create_places(Some(index));
        build_assignment(target, source.into_term(), 0..=1)
    });
    let [target, source] = create_places(None);
    Command::new(format!("{} := {}", target.text, source.text), move |scope| {
        second.compute_all_successors(first.compute_successors(scope)?, scope)
    })
}

impl SpecGenerator {
    pub fn generate_command(&mut self, names: &NameScope, depth: u32) -> Command {
        if depth == 0 {
            return self.generate_update(names);
        }
        match self.random.rng.u32(..9) {
            0 | 1 => {
                let (a, b) = (
                    self.generate_command(names, depth - 1),
                    self.generate_command(names, depth - 1),
                );
                let text = format!("{}; {}", a.text, b.text);
                Command::new(text, move |scope| {
                    b.compute_all_successors(a.compute_successors(scope)?, scope)
                })
            }
            2 => {
                let condition = self.generate_boolean(names, 1);
                build_branch(
                    condition,
                    self.generate_command(names, depth - 1),
                    self.generate_command(names, depth - 1),
                )
            }
            3 => {
                let (name, value) = (self.generate_name(), self.generate_number(names, 1));
                let body = self.generate_command(&names.with_number(&name), depth - 1);
                let text = format!("let {name} = {}; {}", value.text, body.text);
                Command::new(text, move |scope| {
                    body.compute_successors(&scope.with_binding(&name, value.evaluate_data(scope)?))
                })
            }
            4 => {
                let (binder, inner) = self.generate_binder(names);
                let body = self.generate_command(&inner, depth - 1);
                Command::new(format!("for {} {{ {} }}", binder.text, body.text), move |scope| {
                    let run_iteration = |states, member| {
                        body.compute_all_successors(
                            states,
                            &scope.with_binding(&binder.name, member),
                        )
                    };
                    binder
                        .evaluate_members(scope)?
                        .into_iter()
                        .try_fold(vec![scope.state.clone()], run_iteration)
                })
            }
            5 => {
                let (binder, inner) = self.generate_filtered_binder(names);
                let body = self.generate_update(&inner);
                Command::new(format!("choose {} {{ {} }}", binder.text, body.text), move |scope| {
                    let members = binder.evaluate_members(scope)?;
                    let member_successors = members.iter().map(|member| {
                        body.compute_successors(&scope.with_binding(&binder.name, member.clone()))
                    });
                    let successors = member_successors.collect::<Option<Vec<_>>>()?.concat();
                    if members.is_empty() {
                        build_skip().compute_successors(scope)
                    } else {
                        Some(successors)
                    }
                })
            }
            6 if names.is_in_process() => self.generate_procedure_call(names, depth - 1),
            7 if names.may_raise_errors => {
                let condition = self.generate_boolean(names, 1);
                Command::new(format!("assert {}", condition.text), move |scope| {
                    condition.evaluate_boolean(scope)?.then(|| vec![scope.state.clone()])
                })
            }
            _ => self.generate_update(names),
        }
    }

    /// Declares a procedure of one parameter, and generates a call of it.
    fn generate_procedure_call(&mut self, names: &NameScope, depth: u32) -> Command {
        let (name, parameter) = (self.generate_name(), self.generate_name());
        let may_raise_errors = names.may_raise_errors;
        let inner =
            NameScope { processes: vec!["i".into()], may_raise_errors, ..NameScope::default() };
        let body = self.generate_command(&inner.with_number(&parameter), depth);
        self.declarations
            .push(format!("process i {{ proc {name}({parameter}) {{ {} }} }}", body.text));
        let argument = self.generate_number(names, 1);
        Command::new(format!("{name}({})", argument.text), move |scope| {
            body.compute_successors(&scope.with_binding(&parameter, argument.evaluate_data(scope)?))
        })
    }

    fn generate_update(&mut self, names: &NameScope) -> Command {
        let kind = self.random.pick_item(&self.kinds.clone());
        let owner = names.links.last().map_or(&names.processes[0], |[start, _]| start);
        let (owner, is_global) = (Term::from_bound_name(owner), self.is_global(kind));
        let create_own_place =
            |index| Place::new((!is_global).then(|| owner.clone()), kind.name(), index);
        let neighbour = names.links.last().map(|[_, end]| Term::from_bound_name(end));
        match (kind, neighbour) {
            (VariableKind::Flag, _) => {
                build_assignment(create_own_place(None), self.generate_boolean(names, 1), 0..=1)
            }
            (VariableKind::Colour, _) => {
                build_assignment(create_own_place(None), self.generate_colour(names), 0..=2)
            }
            (VariableKind::Structured, _) => {
                self.generate_data_assignment(names, create_own_place(None))
            }
            (VariableKind::Network, _) => self.generate_network_update(names),
            (VariableKind::Array, Some(source)) if self.random.rng.bool() => {
                build_array_copy(&owner, &source)
            }
            (VariableKind::Array, _) => {
                let index = self.generate_bounded_number(names, 0, 1);
                build_assignment(
                    create_own_place(Some(index)),
                    self.generate_boolean(names, 1),
                    0..=1,
                )
            }
            (VariableKind::Global, _) => build_assignment(
                create_own_place(None),
                self.generate_bounded_number(names, 0, 2),
                0..=2,
            ),
            (VariableKind::LinkFlags, Some(end)) => build_assignment(
                create_own_place(Some(end)),
                self.generate_boolean(names, 1),
                0..=1,
            ),
            (VariableKind::Pointer, end) => build_assignment(
                create_own_place(None),
                end.unwrap_or(Term::from_data("nil".into(), ATOM_PRECEDENCE, |_| Some(Data::Nil))),
                0..=self.process_count(),
            ),
            (VariableKind::Queue, Some(end)) if self.random.rng.bool() => {
                self.generate_send(names, create_own_place(Some(end)))
            }
            (VariableKind::Queue, Some(end)) => {
                self.generate_receive(names, Place::new(Some(end), kind.name(), Some(owner)))
            }
            _ => {
                let place = Place::new(Some(owner), VariableKind::Count.name(), None);
                build_assignment(
                    place,
                    self.generate_bounded_number(names, self.min_value, self.max_value),
                    self.min_value..=self.max_value,
                )
            }
        }
    }

    /// Generates a number in `low..=high`, or possibly any number if `names.may_raise_errors`.
    pub fn generate_bounded_number(&mut self, names: &NameScope, low: i64, high: i64) -> Term {
        let number = self.generate_number(names, u32::from(!names.is_scalar_only));
        if names.may_raise_errors && self.random.rng.bool() {
            return number;
        }
        number
            .apply_operator("mod", Term::from_number(high - low + 1))
            .apply_operator("+", Term::from_number(low))
    }

    fn generate_send(&mut self, names: &NameScope, queue: Place) -> Command {
        let (message, capacity, is_lossy) =
            (self.generate_bounded_number(names, 0, 1), self.capacity, self.is_lossy);
        let len = queue.clone().read_as("len(#)", |contents| Some(contents.len() as i64));
        let text = format!("send {} to {}", message.text, queue.text);
        let send = Command::new(text, move |scope: &Scope| {
            let message = message.evaluate_integer(scope)?;
            let mut contents = queue.read_data(scope)?.parts().to_vec();
            if is_lossy && contents.len() == capacity {
                contents.remove(0);
            }
            contents.push(Data::Int(message));
            let is_valid = contents.len() <= capacity && (0..=1).contains(&message);
            is_valid.then_some(vec![queue.write_data(scope, Data::List(contents))?])
        });
        let has_capacity = len.apply_operator("<", Term::from_number(capacity as i64));
        if is_lossy || names.may_raise_errors {
            send
        } else {
            build_branch(has_capacity, send, build_skip())
        }
    }

    fn generate_receive(&mut self, names: &NameScope, queue: Place) -> Command {
        let name = self.generate_name();
        let body =
            self.generate_update(&NameScope { links: Vec::new(), ..names.with_number(&name) });
        let is_empty =
            queue.clone().read_as("empty(#)", |contents| Some(contents.is_empty().into()));
        let text = format!("receive {name} from {}; {}", queue.text, body.text);
        let receive = Command::new(text, move |scope| {
            let contents = queue.read_data(scope)?;
            let (head, tail) = contents.parts().split_first()?;
            let next_state = queue.write_data(scope, Data::List(tail.to_vec()))?;
            body.compute_all_successors(vec![next_state], &scope.with_binding(&name, head.clone()))
        });
        if names.may_raise_errors { receive } else { build_branch(is_empty, build_skip(), receive) }
    }
}
