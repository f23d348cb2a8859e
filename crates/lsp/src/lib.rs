//! The language server: diagnostics, hover, definitions, references, outline, completion and
//! formatting.
//!
//! Invariant: no other crate depends on LSP, and this crate runs no engine.

mod analysis;
mod completion;
mod diagnostics;
mod lifecycle;
mod line_map;
mod navigation;
mod server;

pub use lifecycle::run_server;
