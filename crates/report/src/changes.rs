//! Describes how a step changes the declared variables. A large value is reduced to the components
//! that change.

use itertools::Itertools;
use stabcheck_model::{Model, State, Value};

/// A value whose text is longer than this many bytes is large.
pub(crate) const MAX_SMALL_VALUE_LENGTH: usize = 40;

/// A change of a variable, or of one of its components.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The variable and the selectors of the component, such as `1.log[2].term`.
    pub path: String,
    /// What happens to its value.
    pub kind: ChangeKind,
}

/// What happens to a value. Each field is the text of a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    /// The value is replaced.
    Replacement {
        /// The value before the step.
        old: String,
        /// The value after it.
        new: String,
    },
    /// A collection gains these elements. For a sequence, the text ends with the index of the first.
    Insertion(String),
    /// A collection loses these elements. For a sequence, the text ends with the index of the first.
    Removal(String),
}

/// Writes `1.x := 2`, `net gains {Ack}` or `1.log loses [0] at 3`.
impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.kind {
            ChangeKind::Replacement { new, .. } => write!(f, "{} := {new}", self.path),
            ChangeKind::Insertion(elements) => write!(f, "{} gains {elements}", self.path),
            ChangeKind::Removal(elements) => write!(f, "{} loses {elements}", self.path),
        }
    }
}

/// Returns the differences between `before` and `after`, in the order of the variables.
pub fn list_changes(model: &Model, before: &State, after: &State) -> Vec<Change> {
    let changed_scalars = model.variable_ids().filter(|&id| before[id] != after[id]);
    let changed_variables = changed_scalars.map(|id| model.get_declared_variable(id));
    let mut changes = Vec::new();
    for variable in changed_variables.dedup_by(|a, b| a.first_id() == b.first_id()) {
        let [old, new] = [before, after].map(|state| variable.read_value(state));
        collect_changes(variable.to_string(), &old, &new, &mut changes);
    }
    changes
}

fn collect_changes(path: String, old: &Value, new: &Value, changes: &mut Vec<Change>) {
    if old == new {
        return;
    }
    let (old_text, new_text) = (old.to_string(), new.to_string());
    let is_large = old_text.len().max(new_text.len()) > MAX_SMALL_VALUE_LENGTH;
    let mut add_change = |kind| changes.push(Change { path: path.clone(), kind });
    match (old, new) {
        (Value::Record { fields: old, .. }, Value::Record { fields: new, .. }) if is_large => {
            for ((name, old), (_, new)) in old.iter().zip(new) {
                collect_changes(format!("{path}.{name}"), old, new, changes);
            }
        }
        (Value::Array(old), Value::Array(new)) if is_large => {
            for ((key, old), (_, new)) in old.iter().zip(new) {
                collect_changes(format!("{path}[{key}]"), old, new, changes);
            }
        }
        (Value::Set(old), Value::Set(new)) | (Value::Bag(old), Value::Bag(new)) if is_large => {
            subtract_multiset(old, new)
                .map(ChangeKind::Removal)
                .into_iter()
                .for_each(&mut add_change);
            subtract_multiset(new, old).map(ChangeKind::Insertion).into_iter().for_each(add_change);
        }
        (Value::Sequence(old), Value::Sequence(new)) if is_large => {
            collect_sequence_changes(&path, old, new, changes);
        }
        _ => add_change(ChangeKind::Replacement { old: old_text, new: new_text }),
    }
}

/// Formats the elements of `minuend` that remain after removing one copy for each of `subtrahend`.
/// Returns `None` if none remains.
fn subtract_multiset(minuend: &[Value], subtrahend: &[Value]) -> Option<String> {
    let mut counts = subtrahend.iter().counts();
    let mut remaining = Vec::new();
    for element in minuend {
        match counts.get_mut(element) {
            Some(count @ 1..) => *count -= 1,
            _ => remaining.push(element.clone()),
        }
    }
    (!remaining.is_empty()).then(|| Value::Bag(remaining).to_string())
}

fn collect_sequence_changes(path: &str, old: &[Value], new: &[Value], changes: &mut Vec<Change>) {
    let prefix_length = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[prefix_length..], &new[prefix_length..]);
    let suffix_pairs = old.iter().rev().zip(new.iter().rev());
    let suffix_length = suffix_pairs.take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[..old.len() - suffix_length], &new[..new.len() - suffix_length]);
    if old.len() == new.len() {
        for (index, (old, new)) in (prefix_length + 1..).zip(old.iter().zip(new)) {
            collect_changes(format!("{path}[{index}]"), old, new, changes);
        }
        return;
    }
    let format_elements = |elements: &[Value]| {
        (!elements.is_empty())
            .then(|| format!("[{}] at {}", elements.iter().format(", "), prefix_length + 1))
    };
    let removal = format_elements(old).map(ChangeKind::Removal);
    let kinds = removal.into_iter().chain(format_elements(new).map(ChangeKind::Insertion));
    changes.extend(kinds.map(|kind| Change { path: path.into(), kind }));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_values_are_reduced_to_changed_components() {
        let long = "a_symbol_that_is_longer_than_a_small_value";
        for (old, new, expected) in [
            ("{1}", "{1, 2}", "x := {1, 2}"),
            ("{LONG, 1, 1}", "{LONG, 1, 2}", "x loses {1}; x gains {2}"),
            ("[1: LONG, 2: {1}]", "[1: LONG, 2: {}]", "x[2] := {}"),
            ("[LONG, 1]", "[LONG, 1, 1]", "x gains [1] at 3"),
            ("[1, LONG]", "[LONG]", "x loses [1] at 1"),
            ("[1, LONG, 1]", "[2, LONG, 3]", "x[1] := 2; x[3] := 3"),
            ("[LONG, 1, 2]", "[LONG, 3]", "x loses [1, 2] at 2; x gains [3] at 2"),
            ("[LONG]", "nil", "x := nil"),
        ] {
            let [old, new] =
                [old, new].map(|text| Value::parse_literal(&text.replace("LONG", long)).unwrap());
            let mut changes = Vec::new();
            collect_changes("x".into(), &old, &new, &mut changes);
            assert_eq!(changes.iter().join("; "), expected);
        }
    }
}
