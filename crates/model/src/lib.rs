//! The ground model: numbered variables, and actions and properties without quantifiers.
//!
//! Invariant: expressions are total. Each runtime error of a spec, such as a zero divisor or a
//! value outside its domain, is a separate [`RuntimeError`] whose condition is an ordinary
//! predicate. The engines therefore need no notion of an error.

mod action;
mod constraint;
mod cut_steps;
mod declared;
mod domain;
mod encoder;
mod expr;
mod formula;
mod interpreter;
mod invariants;
mod model;
mod move_combination;
mod program;
mod property;
mod scheduling;
mod step_predicate;
mod value;
mod value_type;
mod variable;

pub use action::{
    Action, ActionId, ActionSet, FairnessObligation, Move, RuntimeError, VariableWrite,
};
pub use declared::DeclaredVariable;
pub use domain::{Channel, Domain, MessageKind};
pub use encoder::{PackedField, StateEncoder};
pub use expr::{Bounds, Expr, Op};
pub use formula::{Formula, FormulaErrors, GroupKnowledge, Operator, ProcessView};
pub use interpreter::{Choice, Step, TransitionFilter};
pub use invariants::FormulaInvariants;
pub use model::Model;
pub use program::{ExprProgram, Instruction};
pub use property::{
    Abstraction, Binding, Claim, Clause, ConvergenceBound, Predicate, Premise, Property,
};
pub use scheduling::{ConflictGraph, RequiredMovers, SchedulingRules};
pub use stabcheck_semantics::{
    Daemon, Fairness, FairnessKind, FairnessStrength, KnowledgeSemantics, RefinementPart, TimeUnit,
    UnknownNameError,
};
pub use step_predicate::StepViolation;
pub use value::Value;
pub use value_type::{Constructor, ValueType};
pub use variable::{Component, State, VarId, Variable, Visibility};
