//! Limits on a spec, far above practical use, that keep every pass within its stack and memory.

/// The maximum size of one file.
pub const MAX_FILE_BYTES: usize = 4 << 20;
/// The maximum nesting depth of expressions and statements in the source text, and of statements
/// with each call of a `proc` expanded.
pub const MAX_NESTING: usize = 128;
/// The maximum nesting depth of operators after inlining `def`s, constants and `enabled` guards.
pub const MAX_INLINED_DEPTH: usize = 256;
/// The maximum length of a chain of declarations in which each uses the next.
pub const MAX_DECLARATION_DEPTH: usize = 256;
/// The maximum number of programs that one spec loads through `extends` and `abstraction`.
pub const MAX_PROGRAMS: usize = 32;
/// The maximum number of parameters of a `def` or a `proc`.
pub const MAX_PARAMETERS: usize = 64;
/// The maximum number of variables in scope that quantifiers, indices and `let` bind.
pub const MAX_LOCALS: usize = 256;
/// The maximum number of errors and warnings that are reported for one spec.
pub const MAX_DIAGNOSTICS: usize = 50;
/// The maximum number of expressions in a program, with each use of a `type` or a `proc` expanded.
pub const MAX_EXPRESSIONS: usize = 1 << 20;
/// The maximum number of dimensions of a table.
pub const MAX_DIMENSIONS: usize = 16;
/// The maximum number of nodes in the type of one expression, such as the components of tuples.
pub const MAX_TYPE_NODES: usize = 1024;
