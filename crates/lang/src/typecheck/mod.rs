//! Resolves names and checks types: converts the syntax tree to the checked tree.
//!
//! A first pass collects every declaration in a [`symbol_table::SymbolTable`]. [`TypeChecker`] then
//! checks each declaration on its first use, so source order is irrelevant and recursion appears as
//! a dependency cycle.
//!
//! Invariants:
//! - The typing rules are in `checker`. Every other module owns one part of the state, keeps its
//!   fields private, and does not depend on `checker`.
//! - An expression with an error has the type [`Ty::Unknown`](crate::tree::Ty::Unknown), which
//!   unifies with every type, so that one mistake causes one diagnostic.

mod builtin_names;
mod checker;
mod limit_tracker;
mod parameter_hints;
mod reporter;
mod resolver;
mod scope;
mod symbol_table;
mod unifier;

pub use builtin_names::{BUILT_IN_NAMES, is_directed_attribute, is_process_attribute};
pub use checker::TypeChecker;
