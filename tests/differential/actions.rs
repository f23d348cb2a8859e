//! Random actions, and their instances in a state.

use itertools::Itertools;

use crate::data::Data;
use crate::expressions::NameScope;
use crate::networks::get_network_place;
use crate::semantics::{Binder, Command, Scope, Term, Valuation};
use crate::spec::SpecGenerator;
use crate::variables::VariableKind;

#[derive(Clone, Copy, PartialEq)]
enum ActionOwner {
    EveryProcess,
    Process(i64),
    NoProcess,
}

pub struct GeneratedAction {
    fairness_modifier: &'static str,
    name: String,
    owner: ActionOwner,
    index: Option<Binder>,
    guard: Term,
    body: Command,
}

/// One outcome of one enabled action instance.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Move {
    pub process: Option<i64>,
    pub action_name: String,
    pub indices: Vec<Data>,
    pub is_optional: bool,
    pub target: Valuation,
}

impl SpecGenerator {
    /// Generates the action at `number`. Every process has action 0, which properties may name.
    pub fn generate_action(&mut self, number: u32, may_raise_errors: bool) -> GeneratedAction {
        let owner = match self.random.rng.u32(..6) {
            0 | 1 if number > 0 => {
                ActionOwner::Process(self.random.rng.i64(1..=self.process_count()))
            }
            2 | 3 if number > 0 && self.has_free_access => ActionOwner::NoProcess,
            _ => ActionOwner::EveryProcess,
        };
        let names = NameScope { processes: vec!["i".into()], ..NameScope::default() };
        let (index, names) = if owner == ActionOwner::NoProcess {
            let (binder, inner) = self.generate_process_binder(&NameScope::default());
            (Some(binder), inner)
        } else if self.kinds.contains(&VariableKind::Network)
            && self.network.message_type.count_values() <= 16.0
            && self.random.rng.bool()
        {
            let (channel, message_type) =
                (get_network_place().into_term(), self.network.message_type.clone());
            let (binder, inner) = self.generate_element_binder(&names, channel, &message_type);
            (Some(binder), inner)
        } else if self.random.rng.bool() {
            let (binder, inner) = self.generate_neighbour_binder(&names);
            (Some(binder), inner)
        } else {
            (None, names)
        };
        let names = NameScope { may_raise_errors, ..names };
        let (guard, body) = (self.random.rng.u32(..3), self.random.rng.u32(..3));
        GeneratedAction {
            fairness_modifier: self.random.pick_item(&["", "", "", "", "optional ", "strong "]),
            name: format!("a{number}"),
            owner,
            index,
            guard: self.generate_boolean(&names, guard),
            body: self.generate_command(&names, body),
        }
    }
}

impl GeneratedAction {
    /// Returns the moves of all instances in the state of `scope`, or `None` on a runtime error.
    pub fn compute_moves(&self, scope: &Scope, process_count: i64) -> Option<Vec<Move>> {
        let processes = match self.owner {
            ActionOwner::EveryProcess => (1..=process_count).map(Some).collect(),
            ActionOwner::Process(process) => vec![Some(process)],
            ActionOwner::NoProcess => vec![None],
        };
        let mut moves = Vec::new();
        for process in processes {
            let scope = scope.with_binding("i", process.map_or(Data::Nil, Data::Int));
            let instances = match &self.index {
                Some(index) => (index.evaluate_members(&scope)?.into_iter())
                    .map(|member| (vec![member.clone()], scope.with_binding(&index.name, member)))
                    .collect_vec(),
                None => vec![(Vec::new(), scope)],
            };
            for (indices, scope) in instances {
                if self.guard.evaluate_boolean(&scope)? {
                    moves.extend(self.body.compute_successors(&scope)?.into_iter().map(|target| {
                        Move {
                            process,
                            action_name: self.name.clone(),
                            indices: indices.clone(),
                            is_optional: self.fairness_modifier == "optional ",
                            target,
                        }
                    }));
                }
            }
        }
        Some(moves)
    }
}

impl std::fmt::Display for GeneratedAction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let GeneratedAction { fairness_modifier, name, guard, body, .. } = self;
        let index =
            self.index.as_ref().map(|binder| format!("[{}]", binder.text)).unwrap_or_default();
        let action = format!(
            "{fairness_modifier}action {name}{index}: {} -> {{ {} }}",
            guard.text, body.text
        );
        match self.owner {
            ActionOwner::EveryProcess => write!(f, "process i {{ {action} }}"),
            ActionOwner::Process(process) => {
                write!(f, "process i if i == {process} {{ {action} }}")
            }
            ActionOwner::NoProcess => f.write_str(&action),
        }
    }
}
