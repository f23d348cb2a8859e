//! The error type of the library.

use std::any::Any;
use std::sync::Arc;

use itertools::Itertools;
use stabcheck_results::{Report, Status};
use stabcheck_source::{ColourMode, Diagnostic, Diagnostics, Sources};

/// The result of a fallible function of this library.
pub type Result<T> = std::result::Result<T, Error>;

/// Diagnostics, with the texts that they point into. It prints as the command line would print it.
#[derive(Clone)]
pub struct Error {
    /// At least one is more severe than a warning.
    pub diagnostics: Vec<Diagnostic>,
    /// The source texts that their spans refer to.
    pub sources: Arc<Sources>,
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A spec, a graph, an option or a file is invalid, or cannot be read or written.
    InvalidInput,
    /// A limit or an interrupt ended a job that has no partial result.
    LimitReached,
    /// A bug in stabcheck.
    Internal,
}

impl Error {
    /// Diagnostics that point into `sources`.
    pub fn new(diagnostics: impl Into<Diagnostics>, sources: &Sources) -> Self {
        Self { diagnostics: diagnostics.into().into(), sources: Arc::new(sources.clone()) }
    }

    /// An error for invalid input, with no source location.
    pub fn from_message(message: impl Into<String>) -> Self {
        Diagnostic::error(message).into()
    }

    /// The internal error for a panic whose payload is `payload`.
    pub fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(payload.downcast_ref::<&str>().copied());
        Diagnostic::internal(message.unwrap_or("a thread panicked")).into()
    }

    /// The most severe class among the diagnostics.
    pub fn kind(&self) -> ErrorKind {
        match self.status() {
            Status::Internal => ErrorKind::Internal,
            Status::Undecided => ErrorKind::LimitReached,
            _ => ErrorKind::InvalidInput,
        }
    }

    /// A report named `title` that has only these diagnostics, so that every format can show them.
    pub fn into_report(self, title: String) -> Report {
        Report { title, diagnostics: self.diagnostics, sources: self.sources, ..Report::default() }
    }

    /// The status of a command that ends with this error.
    pub fn status(&self) -> Status {
        Status::combine_all(self.diagnostics.iter().map(|diagnostic| diagnostic.severity.into()))
    }

    /// The same diagnostics, each with `note`.
    #[must_use]
    pub fn with_note(mut self, note: &str) -> Self {
        self.diagnostics.iter_mut().for_each(|diagnostic| diagnostic.notes.push(note.into()));
        self
    }

    /// Every diagnostic with its source lines.
    pub fn render(&self, colour_mode: ColourMode) -> String {
        self.diagnostics
            .iter()
            .map(|diagnostic| diagnostic.render(&self.sources, colour_mode))
            .join("\n\n")
    }
}

/// The diagnostic must have no label.
impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostics: vec![diagnostic], sources: Arc::default() }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.render(ColourMode::Plain))
    }
}

/// As `Display`, so that a test's `unwrap` shows the source line.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Error {}
