//! The lexer and the recursive-descent parser, which convert source text to the syntax tree.
//!
//! Invariant: on invalid input the parser returns the declarations that it could parse, and errors.

pub mod ast;
mod claim;
mod expr;
pub mod hints;
mod item;
pub mod operator;
mod parser;
mod process;
mod stmt;
pub mod token;
mod types;

pub use parser::{Parser, TokenRole};
