//! The front end of the guarded-command language: lexer, parser, type checker, formatter and
//! printer. [`load_program`] converts source text to the checked [`tree`].
//!
//! Invariant: nothing in this crate depends on a graph or on a state.
//!
//! ```
//! use stabcheck_lang::{load_program, read_file};
//!
//! let text = "program Lamp  process i { public on: bool }  property lit: closed 1.on";
//! let loaded = load_program(&mut Default::default(), "lamp.gc".as_ref(), text, &read_file);
//! assert_eq!(loaded.program.unwrap().spec.properties[0].name.text, "lit");
//! ```

pub mod access;
pub mod build;
mod format;
mod inline;
pub mod limits;
mod load;
pub mod meaning;
pub mod print;
mod program;
mod symbols;
mod syntax;
pub mod tree;
mod typecheck;
pub mod usage;
pub mod visit;

pub use format::format_source;
pub use load::{FileReader, LoadResult, load_program, normalize_path, read_file};
pub use program::Program;
pub use symbols::{Symbol, SymbolKind, SymbolUse, Symbols};
pub use syntax::token::{CONTEXTUAL, RESERVED, is_word_character};
pub use typecheck::{BUILT_IN_NAMES, is_process_attribute};
