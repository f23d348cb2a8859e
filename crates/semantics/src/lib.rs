//! The semantic choices of a spec, which the AST and the ground model share.
//!
//! `Display` writes a value as a spec does. `FromStr` parses the value of an option: it ignores
//! letter case, and accepts a space, `_` or `-` between words.
//!
//! ```
//! use stabcheck_semantics::Fairness;
//!
//! let fairness: Fairness = "Weak-per-process".parse()?;
//! assert_eq!(fairness.to_string(), "weak per process");
//! # Ok::<(), stabcheck_semantics::UnknownNameError>(())
//! ```

mod fairness;

pub use fairness::{Fairness, FairnessKind, FairnessStrength};
use strum::{Display, EnumString, VariantArray, VariantNames};

/// Which processes may move in one step.
///
/// The order of the variants is part of the checkpoint format: append new variants.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Display,
    EnumString,
    VariantArray,
    VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownNameError, parse_err_fn = UnknownNameError::for_enum::<Daemon>)]
pub enum Daemon {
    /// Exactly one process.
    #[default]
    Central,
    /// Any non-empty set of processes.
    Distributed,
    /// Any non-empty set of processes that contains no two neighbours (locally central).
    Local,
    /// Every process with an enabled non-optional action, and any of the other processes.
    Synchronous,
}

/// Which part of its history a process uses to distinguish computations.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Display,
    EnumString,
    VariantArray,
    VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive, parse_err_ty = UnknownNameError)]
#[strum(parse_err_fn = UnknownNameError::for_enum::<KnowledgeSemantics>)]
pub enum KnowledgeSemantics {
    /// The current view only.
    #[default]
    Observation,
    /// The sequence of views without consecutive duplicates (asynchronous perfect recall).
    Recall,
    /// The sequence of views, one per step (synchronous perfect recall).
    Clocked,
}

/// The unit in which the length of a computation is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownNameError, parse_err_fn = UnknownNameError::for_enum::<TimeUnit>)]
pub enum TimeUnit {
    /// Steps of the daemon.
    Steps,
    /// Minimal segments in which every initially enabled process moves or becomes disabled.
    Rounds,
    /// Actions of single processes: a joint step counts one for each process that moves in it.
    Moves,
}

impl TimeUnit {
    /// Returns the plural noun that `Display` writes.
    pub fn get_name(self) -> &'static str {
        <Self as VariantNames>::VARIANTS[self as usize]
    }
}

/// One of the conditions of refinement. Each has a separate verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum RefinementPart {
    /// Every concrete step maps to an abstract step or to a stutter.
    Steps,
    /// Fixpoints map to fixpoints, and every computation over an abstract fixpoint terminates.
    Fixpoints,
    /// Fair concrete computations map to fair abstract computations.
    Fairness,
    /// Every abstract computation is matched by a concrete computation.
    Completeness,
}

/// The error of parsing a string that names no value. The message lists the valid names.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected one of {}", valid_names.join(", "))]
pub struct UnknownNameError {
    valid_names: Vec<String>,
}

impl UnknownNameError {
    /// Creates the error for the enum `T`. The signature is that of `strum`'s `parse_err_fn`.
    pub fn for_enum<T: VariantNames>(_input: &str) -> Self {
        Self::from_names(T::VARIANTS.iter().copied())
    }

    /// Creates the error for a name that is none of `valid_names`.
    pub fn from_names<'a>(valid_names: impl Iterator<Item = &'a str>) -> Self {
        Self { valid_names: valid_names.map(String::from).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_names_in_any_letter_case() {
        assert_eq!("SYNCHRONOUS".parse(), Ok(Daemon::Synchronous));
        assert_eq!("Recall".parse(), Ok(KnowledgeSemantics::Recall));
    }

    #[test]
    fn parse_error_lists_valid_names() {
        assert_eq!(
            "random".parse::<Daemon>().unwrap_err().to_string(),
            "expected one of central, distributed, local, synchronous"
        );
        assert_eq!(
            "".parse::<KnowledgeSemantics>().unwrap_err().to_string(),
            "expected one of observation, recall, clocked"
        );
    }
}
