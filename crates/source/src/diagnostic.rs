//! A diagnostic about the user's input: its cause, its location and a suggested fix.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::{Sources, Span};

/// The class of a diagnostic, which determines the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    /// A bug in stabcheck. No caller may convert it to a verdict or to `unknown`.
    Internal,
    /// The input is invalid.
    Error,
    /// A time limit, a memory limit or an interrupt ended the work before it had a result.
    Undecided,
    /// The input is valid, but probably unintended.
    Warning,
}

/// Whether rendered text contains ANSI escape sequences.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColourMode {
    /// No escape sequences.
    Plain,
    /// ANSI colours and styles.
    Ansi,
}

/// A short message attached to a span.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    /// The text to underline.
    pub span: Span,
    /// The text to print next to the underline. It may be empty.
    pub message: String,
}

/// An error or a warning.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    /// The class of the diagnostic.
    pub severity: Severity,
    /// The cause, in one line.
    pub message: String,
    /// The source locations. The first is the primary one.
    pub labels: Vec<Label>,
    /// Additional explanations, such as the violated rule.
    pub notes: Vec<String>,
    /// A suggested fix.
    pub help: Option<String>,
}

impl Diagnostic {
    /// Creates an error without a label.
    pub fn error(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            message: message.into(),
            labels: Vec::new(),
            notes: Vec::new(),
            help: None,
        }
    }

    /// Creates a warning without a label.
    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Creates the diagnostic for a limit that ended the work, which `message` describes.
    pub fn undecided(message: impl Into<String>) -> Self {
        Self { severity: Severity::Undecided, ..Self::error(message) }
    }

    /// Creates the diagnostic for a bug in stabcheck, which `message` describes.
    pub fn internal(message: impl std::fmt::Display) -> Self {
        Self { severity: Severity::Internal, ..Self::error(format!("internal error: {message}")) }
            .with_note("this is a bug in stabcheck, not in the spec")
    }

    /// Adds a label that underlines `span`. `message` may be empty.
    #[must_use]
    pub fn with_label(mut self, span: Span, message: impl Into<String>) -> Self {
        self.labels.push(Label { span, message: message.into() });
        self
    }

    /// Appends `note` to the notes.
    #[must_use]
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Sets the suggested fix to `help`.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Formats the diagnostic with the labelled lines of `sources`.
    pub fn render(&self, sources: &Sources, colour_mode: ColourMode) -> String {
        let level = match self.severity {
            Severity::Internal | Severity::Error => Level::ERROR,
            Severity::Undecided => Level::WARNING.with_name("unknown"),
            Severity::Warning => Level::WARNING,
        };
        let mut group = Group::with_title(level.primary_title(&self.message));
        let mut kind = AnnotationKind::Primary;
        for labels in self.labels.chunk_by(|a, b| a.span.file == b.span.file) {
            let file = labels[0].span.file;
            let mut snippet = Snippet::source(sources.get_text(file)).path(sources.get_name(file));
            for Label { span, message } in labels {
                let message = (!message.is_empty()).then_some(message.as_str());
                snippet = snippet.annotation(kind.span(span.to_range()).label(message));
                kind = AnnotationKind::Context;
            }
            group = group.element(snippet);
        }
        group = group.elements(self.notes.iter().map(|note| Level::NOTE.message(note)));
        group = group.elements(self.help.iter().map(|help| Level::HELP.message(help)));
        let renderer = match colour_mode {
            ColourMode::Plain => Renderer::plain(),
            ColourMode::Ansi => Renderer::styled(),
        };
        renderer.render(&[group])
    }
}

/// Returns the candidate with the minimum edit distance (optimal string alignment) from `name`,
/// ignoring case, if that distance is at most about a third of the length of `name`.
pub fn find_nearest_name<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let max_distance = (name.chars().count() + 1) / 3;
    let name = name.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= max_distance)
        .min()
        .map(|(_, candidate)| candidate)
}
