//! The source files of one run, and byte ranges in them.

use std::ops::Range;

/// Identifies a file in [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);

/// A range of bytes in one source file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The source file.
    pub file: FileId,
    /// The offset of the first byte.
    pub start: u32,
    /// The offset after the last byte.
    pub end: u32,
}

impl Span {
    /// Creates the span of `byte_range` in `file`. The limits on file sizes keep offsets within 32
    /// bits.
    pub fn new(file: FileId, byte_range: Range<usize>) -> Self {
        let narrow_offset = |offset| u32::try_from(offset).expect("texts are limited in size");
        Self { file, start: narrow_offset(byte_range.start), end: narrow_offset(byte_range.end) }
    }

    /// Returns the span from the start of `self` to the end of `last`.
    pub fn extend_to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    /// Returns the range of byte offsets.
    pub fn to_range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The start of a span, as a line and a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLocation<'a> {
    /// The name of the source file, usually a path.
    pub file: &'a str,
    /// The line number, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
}

impl std::fmt::Display for SourceLocation<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// All source files of a run: specs, and expressions from the command line.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<SourceFile>,
}

#[derive(Clone, Debug)]
struct SourceFile {
    name: String,
    text: String,
}

impl Sources {
    /// Adds a file with `name` and `text`, and returns its id.
    pub fn add_file(&mut self, name: impl Into<String>, text: impl Into<String>) -> FileId {
        let id = FileId(u32::try_from(self.files.len()).expect("a run reads few files"));
        self.files.push(SourceFile { name: name.into(), text: text.into() });
        id
    }

    /// Returns the id of every file, in insertion order.
    pub fn file_ids(&self) -> impl Iterator<Item = FileId> + use<> {
        (0..).map(FileId).take(self.files.len())
    }

    /// Returns the name of `file`.
    pub fn get_name(&self, file: FileId) -> &str {
        &self.files[file.0 as usize].name
    }

    /// Returns the full text of `file`.
    pub fn get_text(&self, file: FileId) -> &str {
        &self.files[file.0 as usize].text
    }

    /// Returns the text that `span` covers.
    pub fn get_slice(&self, span: Span) -> &str {
        &self.get_text(span.file)[span.to_range()]
    }

    /// Returns the line and column at which `span` starts.
    pub fn locate_span(&self, span: Span) -> SourceLocation<'_> {
        let preceding_text = &self.get_text(span.file)[..span.start as usize];
        let line_start = preceding_text.rfind('\n').map_or(0, |newline| newline + 1);
        SourceLocation {
            file: self.get_name(span.file),
            line: preceding_text.matches('\n').count() + 1,
            column: preceding_text[line_start..].chars().count() + 1,
        }
    }
}
