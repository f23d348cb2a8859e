//! Source files, spans into them, and diagnostics that point at those spans.

mod comment;
mod diagnostic;
mod diagnostics;
mod escape;
mod file_roles;
mod read;
mod sources;

pub use comment::{iter_comments_above, scan_string_literal, split_comment, strip_comment_marker};
pub use diagnostic::{ColourMode, Diagnostic, Label, Severity, find_nearest_name};
pub use diagnostics::Diagnostics;
pub use escape::escape_unprintable;
pub use file_roles::{is_same_regular_file, register_input, register_output};
pub use read::read_text;
pub use sources::{FileId, SourceLocation, Sources, Span};
