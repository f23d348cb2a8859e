//! Random operations on the global channel, whose messages are of a structured type.

use itertools::Itertools;

use crate::commands::{build_branch, build_skip};
use crate::data::{Data, DataType};
use crate::expressions::NameScope;
use crate::semantics::{Command, Place, Term};
use crate::spec::SpecGenerator;
use crate::structured::{build_length, build_membership};
use crate::variables::VariableKind;

#[derive(Clone, Copy, PartialEq)]
pub enum NetworkKind {
    Set,
    Bag,
    Fifo,
}

/// The type of the global channel.
#[derive(Clone)]
pub struct Network {
    pub kind: NetworkKind,
    pub message_type: DataType,
    /// The capacity and the loss of a bag or a fifo.
    pub capacity: usize,
    pub is_lossy: bool,
}

impl Network {
    /// An upper bound on the number of contents.
    pub fn count_contents(&self) -> f64 {
        self.to_data_type().count_values()
    }

    pub fn list_contents(&self) -> Vec<Data> {
        let contents = self.to_data_type().list_values().into_iter();
        contents
            .map(|messages| self.normalize(messages.parts().to_vec()))
            .sorted()
            .dedup()
            .collect()
    }

    fn to_data_type(&self) -> DataType {
        let element = self.message_type.clone().into();
        match self.kind {
            NetworkKind::Set => DataType::Subset(element),
            NetworkKind::Bag | NetworkKind::Fifo => DataType::Sequence(self.capacity, element),
        }
    }

    fn normalize(&self, messages: Vec<Data>) -> Data {
        match self.kind {
            NetworkKind::Set => Data::from_set(messages),
            NetworkKind::Bag => Data::from_bag(messages),
            NetworkKind::Fifo => Data::List(messages),
        }
    }

    /// Returns each possible result of sending `message`, or `None` if that is an error.
    fn send_message(&self, messages: &[Data], message: &Data) -> Option<Vec<Data>> {
        let lost_indices = match self.kind {
            _ if self.kind == NetworkKind::Set || messages.len() < self.capacity => vec![None],
            _ if !self.is_lossy => return None,
            NetworkKind::Fifo => vec![Some(0)],
            _ => (0..messages.len()).map(Some).collect(),
        };
        let results = lost_indices.into_iter().map(|lost_index| {
            let kept = messages.iter().enumerate().filter(|(index, _)| Some(*index) != lost_index);
            self.normalize(kept.map(|(_, kept)| kept).chain([message]).cloned().collect())
        });
        Some(results.collect())
    }
}

impl std::fmt::Display for Network {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { capacity, message_type, .. } = self;
        let loss = if self.is_lossy { "lossy " } else { "" };
        match self.kind {
            NetworkKind::Set => write!(f, "set of ({message_type})"),
            NetworkKind::Bag => write!(f, "{loss}bag({capacity}) of ({message_type})"),
            NetworkKind::Fifo => write!(f, "{loss}fifo({capacity}) of ({message_type})"),
        }
    }
}

pub fn get_network_place() -> Place {
    Place::new(None, VariableKind::Network.name(), None)
}

impl SpecGenerator {
    pub fn generate_network_test(&mut self, names: &NameScope) -> Term {
        let (channel, message_type) =
            (get_network_place().into_term(), self.network.message_type.clone());
        match self.random.rng.u32(..3) {
            0 => build_length("len", channel).apply_operator("==", Term::from_number(1)),
            1 => build_membership(self.generate_value(names, &message_type, 1), channel),
            _ => self.generate_quantifier_over(names, channel, &message_type),
        }
    }

    pub fn generate_network_update(&mut self, names: &NameScope) -> Command {
        let (place, network) = (get_network_place(), self.network.clone());
        let message = self.generate_value(names, &network.message_type, 2);
        let channel = place.clone().into_term();
        let (guard, command) = if self.random.rng.bool() {
            let is_always_possible = network.is_lossy || network.kind == NetworkKind::Set;
            let max_length = if is_always_possible { 99 } else { network.capacity as i64 };
            let text = format!("send {} to {}", message.text, place.text);
            let send = Command::new(text, move |scope| {
                let (messages, message) = (place.read_data(scope)?, message.evaluate_data(scope)?);
                let results = network.send_message(messages.parts(), &message)?;
                results.into_iter().map(|contents| place.write_data(scope, contents)).collect()
            });
            (build_length("len", channel).apply_operator("<", Term::from_number(max_length)), send)
        } else {
            let guard = build_membership(message.clone(), channel);
            let text = format!("remove {} from {}", message.format_operand(1), place.text);
            let remove = Command::new(text, move |scope| {
                let (mut messages, message) =
                    (place.read_data(scope)?, message.evaluate_data(scope)?);
                let index = messages.parts().iter().position(|other| *other == message)?;
                messages.parts_mut().remove(index);
                Some(vec![place.write_data(scope, messages)?])
            });
            (guard, remove)
        };
        if names.may_raise_errors { command } else { build_branch(guard, command, build_skip()) }
    }
}
