//! The errors of the file readers.

use stabcheck_source::{Diagnostic, escape_unprintable};

/// The maximum number of characters of a file's text that a message quotes.
const MAX_QUOTED_CHARS: usize = 60;

pub(super) type ReadResult<T = ()> = Result<T, ReadError>;

pub(super) enum ReadError {
    /// The text on `line` is invalid or ambiguous in the format that is being read.
    Invalid { line: usize, message: String },
    /// The file is in a known format that has no reader.
    Unsupported(&'static str),
    /// A size limit or the budget was exceeded.
    Limit(Box<Diagnostic>),
}

impl ReadError {
    pub fn at_line(line: usize, message: impl Into<String>) -> Self {
        Self::Invalid { line, message: message.into() }
    }

    /// An error on the line of `text` that contains the byte `offset`.
    pub fn at_offset(text: &str, offset: usize, message: impl Into<String>) -> Self {
        Self::at_line(1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count(), message)
    }

    /// The diagnostic for the file `file_name`, which was being read as `format_name`.
    pub fn into_diagnostic(self, file_name: &str, format_name: &str) -> Diagnostic {
        match self {
            Self::Invalid { line, message } => {
                Diagnostic::error(format!("{file_name}:{line}: {message}"))
                    .with_note(format!("the file was read as {format_name}"))
            }
            Self::Unsupported(format) => Diagnostic::error(format!(
                "{file_name}:1: this is {format}, which is not supported"
            ))
            .with_help(
                "convert it to GraphML, GML, DOT, or an edge list with the header `source,target`",
            ),
            Self::Limit(diagnostic) => *diagnostic,
        }
    }
}

impl From<Diagnostic> for ReadError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Limit(Box::new(diagnostic))
    }
}

/// `text` in backticks, truncated, with control characters escaped.
pub(super) fn quote_text(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("`{}…`", escape_unprintable(&text[..end])),
        None => format!("`{}`", escape_unprintable(text)),
    }
}
