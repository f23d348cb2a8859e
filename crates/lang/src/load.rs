//! Loads a spec and the programs that it refers to, and runs the type checker on them.

use std::path::{Component, Path, PathBuf};

use itertools::Itertools;
use stabcheck_source::{Diagnostic, Diagnostics, FileId, Severity, Sources, read_text};

use crate::syntax::{Parser, ast};
use crate::tree::Name;
use crate::typecheck::TypeChecker;
use crate::{Program, Symbols, limits};

/// Returns the text of a file that a spec refers to: from disk, the embedded examples or an editor.
pub type FileReader<'a> = &'a dyn Fn(&Path) -> Result<String, Diagnostic>;

/// The result of [`load_program`].
#[derive(Debug, Default)]
pub struct LoadResult {
    /// The program, unless there is an error.
    pub program: Option<Program>,
    /// Errors and warnings, in source order.
    pub diagnostics: Diagnostics,
    /// The declarations and uses of names; incomplete if there are errors.
    pub symbols: Symbols,
}

/// The [`FileReader`] for the file system.
pub fn read_file(path: &Path) -> Result<String, Diagnostic> {
    read_text(path, limits::MAX_FILE_BYTES)
}

/// Loads the spec `text`, whose file is `path`. `text` is added to `sources` before any other file.
pub fn load_program(
    sources: &mut Sources,
    path: &Path,
    text: &str,
    read: FileReader,
) -> LoadResult {
    let mut loader = Loader {
        sources,
        read,
        open_paths: Vec::new(),
        program_count: 0,
        diagnostics: Diagnostics::default(),
    };
    let unit = loader.load_text(path, text, Vec::new());
    let Loader { mut diagnostics, .. } = loader;
    let Some(unit) = unit else {
        return LoadResult { diagnostics, ..LoadResult::default() };
    };

    let mut checker = TypeChecker::default();
    let spec = checker.check_program(&unit);
    let (check_diagnostics, symbols) = checker.take_diagnostics_and_symbols();
    // After a syntax error, each use of the unparsed declaration would be a spurious error.
    if !diagnostics.has_severity(Severity::Error) {
        diagnostics.extend(check_diagnostics);
    }
    let program = (!diagnostics.has_severity(Severity::Error)).then(|| Program::new(spec, checker));
    LoadResult { program, diagnostics: normalize_diagnostics(diagnostics), symbols }
}

/// Removes duplicates, keeps at most `MAX_DIAGNOSTICS` with priority for errors, and sorts by span.
pub(crate) fn normalize_diagnostics(diagnostics: Diagnostics) -> Diagnostics {
    let diagnostics = diagnostics
        .into_iter()
        .unique()
        .sorted_by_key(|diagnostic| diagnostic.severity != Severity::Error);
    diagnostics
        .take(limits::MAX_DIAGNOSTICS)
        .sorted_by_key(|diagnostic| diagnostic.labels.first().map(|label| label.span))
        .collect()
}

/// Adds `text` to `sources` as `name`, with each lone carriage return replaced by a line feed.
pub(crate) fn add_text(
    sources: &mut Sources,
    name: &str,
    text: &str,
) -> Result<FileId, Diagnostics> {
    if text.len() > limits::MAX_FILE_BYTES {
        let limit = limits::MAX_FILE_BYTES >> 20;
        return Err(
            Diagnostic::error(format!("{name} is larger than the limit of {limit} MiB")).into()
        );
    }
    Ok(sources.add_file(name, text.split("\r\n").map(|part| part.replace('\r', "\n")).join("\r\n")))
}

/// A parsed program, with the programs that it refers to.
pub(crate) struct CompilationUnit {
    /// The program and those that it extends, directly or not: each once, after its ancestors.
    pub layers: Vec<Layer>,
    /// One unit for each `abstraction` of the last layer.
    pub abstractions: Vec<CompilationUnit>,
}

/// One program of a [`CompilationUnit`].
pub(crate) struct Layer {
    pub program: ast::Program,
    /// The layer itself and those that it extends, directly or not.
    pub ancestors: LayerSet,
    /// The normalized path of its file, unless it is the last layer.
    path: Option<PathBuf>,
}

/// A set of indices into [`CompilationUnit::layers`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LayerSet(u64);

const _: () = assert!(limits::MAX_PROGRAMS < u64::BITS as usize);

impl LayerSet {
    /// The layers from the first to `last_index`.
    pub fn from_prefix(last_index: usize) -> Self {
        Self((2 << last_index) - 1)
    }

    pub fn contains(self, index: usize) -> bool {
        self.0 >> index & 1 == 1
    }
}

struct Loader<'a> {
    sources: &'a mut Sources,
    read: FileReader<'a>,
    /// The files that are being loaded, outermost first, for cycle detection.
    open_paths: Vec<PathBuf>,
    program_count: usize,
    diagnostics: Diagnostics,
}

impl Loader<'_> {
    /// Loads `text`, and appends those of its layers to `layers` that are not in it yet.
    fn load_text(
        &mut self,
        path: &Path,
        text: &str,
        layers: Vec<Layer>,
    ) -> Option<CompilationUnit> {
        let file = add_text(self.sources, &path.to_string_lossy(), text)
            .map_err(|errors| self.diagnostics.extend(errors))
            .ok()?;
        let mut parser = Parser::new(file, self.sources.get_text(file));
        let program = parser.parse_file();
        self.diagnostics.extend(parser.diagnostics);
        self.open_paths.push(normalize_path(path));
        let unit = self.load_unit(path, program, layers);
        self.open_paths.pop();
        unit
    }

    fn load_unit(
        &mut self,
        path: &Path,
        mut program: ast::Program,
        mut layers: Vec<Layer>,
    ) -> Option<CompilationUnit> {
        let mut ancestors = LayerSet::default();
        for base in &program.extends {
            let base_path = Some(normalize_path(&path.with_file_name(&base.text)));
            let loaded_index = layers.iter().position(|layer| layer.path == base_path);
            if loaded_index.is_none() {
                layers = self.load_referenced_file(path, base, layers)?.layers;
            }
            let index = loaded_index.unwrap_or(layers.len() - 1);
            layers[index].path = base_path;
            ancestors.0 |= layers[index].ancestors.0;
        }
        let mut abstractions = Vec::new();
        for item in &mut program.items {
            let ast::Item::Abstraction(abstraction) = item else { continue };
            abstractions.push(match &mut abstraction.source {
                ast::AbstractSource::File(name) => {
                    self.load_referenced_file(path, name, Vec::new())?
                }
                ast::AbstractSource::Inline(inner) => {
                    self.count_program(&abstraction.name)?;
                    self.load_unit(path, std::mem::take(inner), Vec::new())?
                }
            });
        }
        ancestors.0 |= 1 << layers.len();
        layers.push(Layer { program, ancestors, path: None });
        Some(CompilationUnit { layers, abstractions })
    }

    /// Loads the file `name`, which is relative to `referring_path`.
    fn load_referenced_file(
        &mut self,
        referring_path: &Path,
        name: &Name,
        layers: Vec<Layer>,
    ) -> Option<CompilationUnit> {
        self.count_program(name)?;
        let path = referring_path.with_file_name(&name.text);
        let normalized_path = normalize_path(&path);
        let error = if let Some(cycle_start) =
            self.open_paths.iter().position(|open_path| *open_path == normalized_path)
        {
            let cycle = self.open_paths[cycle_start..]
                .iter()
                .chain([&normalized_path])
                .map(|path| path.display());
            Diagnostic::error(format!("`{}` depends on itself", name.text))
                .with_note(format!("the cycle is {}", cycle.format(" -> ")))
        } else {
            match (self.read)(&path) {
                Ok(text) => return self.load_text(&path, &text, layers),
                Err(error) => error.with_note("the path is relative to the file that names it"),
            }
        };
        self.diagnostics.push(error.with_label(name.span, ""));
        None
    }

    fn count_program(&mut self, name: &Name) -> Option<()> {
        self.program_count += 1;
        if self.program_count <= limits::MAX_PROGRAMS {
            return Some(());
        }
        let message =
            format!("a spec may refer to at most {} other programs", limits::MAX_PROGRAMS);
        self.diagnostics
            .push(Diagnostic::error(message).with_label(name.span, "this exceeds the limit"));
        None
    }
}

/// `path` with `.` and `..` resolved lexically, for a [`FileReader`] that uses no file system.
pub fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized_path = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normalized_path.file_name().is_some() => {
                _ = normalized_path.pop()
            }
            other => normalized_path.push(other),
        }
    }
    normalized_path
}
