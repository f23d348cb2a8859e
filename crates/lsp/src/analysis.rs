//! The result of loading one open document, and conversions between its spans and LSP locations.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gen_lsp_types::{Location, Position, Range, Uri};
use stabcheck_lang::{FileReader, LoadResult, load_program, normalize_path};
use stabcheck_source::{FileId, Sources, Span, split_comment};
use url::Url;

use crate::line_map::LineMap;

/// The path of a local `file:` URI. Any other URI, such as that of an unsaved document, is its own path.
pub fn resolve_path(uri: &Uri) -> PathBuf {
    let url = Url::parse(&uri.0).ok().filter(|url| url.scheme() == "file");
    url.and_then(|url| url.to_file_path().ok()).unwrap_or_else(|| uri.0.clone().into())
}

pub struct DocumentAnalysis {
    /// The URI exactly as the editor sent it.
    pub uri: Uri,
    pub sources: Sources,
    pub loaded: LoadResult,
    /// The paths of the files that the document refers to, including unreadable ones.
    pub dependencies: Vec<PathBuf>,
    line_maps: HashMap<FileId, LineMap>,
}

impl DocumentAnalysis {
    /// Loads the document `text`. `read_file` reads the files that it refers to.
    pub fn new(uri: &Uri, text: &str, read_file: FileReader) -> Self {
        let (mut sources, dependencies) = (Sources::default(), RefCell::new(Vec::new()));
        let read_and_record = |path: &Path| {
            dependencies.borrow_mut().push(normalize_path(path));
            read_file(path)
        };
        let loaded = load_program(&mut sources, &resolve_path(uri), text, &read_and_record);
        // `load_program` does not add a text that exceeds the size limit.
        if sources.file_ids().next().is_none() {
            sources.add_file(&*uri.0, "");
        }
        let line_maps =
            sources.file_ids().map(|file| (file, LineMap::new(sources.get_text(file)))).collect();
        Self { uri: uri.clone(), sources, loaded, dependencies: dependencies.take(), line_maps }
    }

    /// Whether `span` is in the document itself, which is the first file of `sources`.
    pub fn is_in_document(&self, span: Span) -> bool {
        span.file == FileId::default()
    }

    pub fn text(&self) -> &str {
        self.sources.get_text(FileId::default())
    }

    pub fn to_offset(&self, position: Position) -> usize {
        self.line_maps[&FileId::default()].to_offset(self.text(), position)
    }

    pub fn to_range(&self, span: Span) -> Range {
        self.line_maps[&span.file].to_range(span.to_range())
    }

    pub fn to_location(&self, span: Span) -> Location {
        let uri = if self.is_in_document(span) {
            self.uri.clone()
        } else {
            let path = normalize_path(self.sources.get_name(span.file).as_ref());
            // The inverse of `resolve_path`.
            Uri(Url::from_file_path(&path)
                .map_or_else(|()| path.display().to_string(), String::from))
        };
        Location { uri, range: self.to_range(span) }
    }

    /// Whether a cursor at `offset` is in `span`, or at either end of it.
    pub fn is_cursor_in_span(&self, span: Span, offset: usize) -> bool {
        self.is_in_document(span) && (span.start as usize..=span.end as usize).contains(&offset)
    }

    /// The span of the word at `offset`, which may be empty.
    pub fn find_word(&self, offset: usize) -> Span {
        let (before, after) = self.text().split_at(offset);
        let start = before.trim_end_matches(stabcheck_lang::is_word_character).len();
        let suffix = after.trim_start_matches(stabcheck_lang::is_word_character);
        Span::new(FileId::default(), start..self.text().len() - suffix.len())
    }

    /// Whether `span` starts inside a comment.
    pub fn is_in_comment(&self, span: Span) -> bool {
        let before = &self.text()[..span.start as usize];
        before.rsplit('\n').next().is_some_and(|line| !split_comment(line).1.is_empty())
    }
}
