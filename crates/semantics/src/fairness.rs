//! The fairness assumption of a spec, and the modifier of an action that overrides it.

use std::fmt;
use std::str::FromStr;

use strum::{Display, VariantArray, VariantNames};

use crate::UnknownNameError;

/// The fairness assumption, which selects the infinite computations that properties range over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fairness {
    /// The condition under which a unit of fairness must eventually move.
    pub strength: FairnessStrength,
    /// Whether the unit of fairness is the process rather than the action instance.
    pub per_process: bool,
}

/// The condition under which a unit of fairness must eventually move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, VariantArray, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum FairnessStrength {
    /// The unit is continuously enabled (justice).
    #[default]
    Weak,
    /// The unit is enabled infinitely often (compassion).
    Strong,
    /// No unit is required to move.
    None,
    /// A step that is possible infinitely often from one state is taken infinitely often from it.
    /// There is no unit, so `per_process` is false.
    Global,
}

/// The fairness modifier of an action.
///
/// The order of the variants is part of the checkpoint format: append new variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum FairnessKind {
    /// `optional action`: never required to move, and does not prevent termination.
    Optional,
    /// No modifier: the spec's [`Fairness`] applies.
    Default,
    /// `strong action`: strongly fair, regardless of the spec's [`Fairness`].
    Strong,
}

impl Fairness {
    /// Every distinct fairness assumption.
    const VALUES: [Self; 6] = [
        Self { strength: FairnessStrength::None, per_process: false },
        Self { strength: FairnessStrength::Weak, per_process: false },
        Self { strength: FairnessStrength::Strong, per_process: false },
        Self { strength: FairnessStrength::Weak, per_process: true },
        Self { strength: FairnessStrength::Strong, per_process: true },
        Self { strength: FairnessStrength::Global, per_process: false },
    ];
}

impl fmt::Display for Fairness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has_unit = self.per_process && self.strength != FairnessStrength::None;
        write!(f, "{}{}", self.strength, if has_unit { " per process" } else { "" })
    }
}

impl FromStr for Fairness {
    type Err = UnknownNameError;

    fn from_str(input: &str) -> Result<Self, UnknownNameError> {
        let normalize = |name: &str| name.to_lowercase().replace([' ', '_'], "-");
        let names = Self::VALUES.map(|fairness| normalize(&fairness.to_string()));
        match names.iter().position(|name| *name == normalize(input)) {
            Some(index) => Ok(Self::VALUES[index]),
            None => Err(UnknownNameError { valid_names: names.into() }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_any_word_separator() {
        let expected = Fairness { strength: FairnessStrength::Strong, per_process: true };
        for input in ["strong per process", "Strong_Per_Process", "strong-per-process"] {
            assert_eq!(input.parse(), Ok(expected));
        }
    }

    #[test]
    fn parses_displayed_values() {
        for fairness in Fairness::VALUES {
            assert_eq!(fairness.to_string().parse(), Ok(fairness));
        }
    }

    #[test]
    fn parse_error_lists_valid_names() {
        assert_eq!(
            "none per process".parse::<Fairness>().unwrap_err().to_string(),
            "expected one of none, weak, strong, weak-per-process, strong-per-process, global"
        );
    }
}
