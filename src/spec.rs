//! A parsed and type-checked spec.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use stabcheck_lang::{Program, load_program};
use stabcheck_source::{Diagnostic, Sources};

use crate::plan::find_name;
use crate::{Check, CheckOptions, Error, Options, Report, Resources, Result, read_spec};

/// A program with its properties, on no particular graph.
#[derive(Clone, Debug)]
pub struct Spec {
    pub(crate) path: PathBuf,
    pub(crate) program: Program,
    pub(crate) sources: Sources,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Spec {
    /// Reads the file at `path`, and those that it extends or refines.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(path, &read_spec(path)?)
    }

    /// Reads `text` as if it were the file at `path`.
    pub fn parse(path: impl AsRef<Path>, text: &str) -> Result<Self> {
        let path = path.as_ref();
        let mut sources = Sources::default();
        let loaded = load_program(&mut sources, path, text, &read_spec);
        match loaded.program {
            Some(program) => Ok(Self {
                path: path.into(),
                program,
                sources,
                warnings: loaded.diagnostics.into(),
            }),
            None => Err(Error::new(loaded.diagnostics, &sources)),
        }
    }

    /// The path that the spec was read from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The text of the spec, and of each file that it extends or refines.
    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// The warnings about constructs that are legal, but probably unintended.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The paths of its [sources](Self::sources), and each entry of its `graphs` line as a path.
    pub fn list_input_paths(&self) -> Vec<PathBuf> {
        let get_path = |file| PathBuf::from(self.sources.get_name(file));
        let graphs = self.program.spec.graphs.iter();
        let graph_paths = graphs.map(|graph| get_path(graph.span.file).with_file_name(&graph.text));
        self.sources.file_ids().map(get_path).chain(graph_paths).collect()
    }

    /// The indices of the properties that have these `names`, or of all if `names` is empty.
    pub(crate) fn find_properties(&self, names: &[String]) -> Result<Vec<usize>> {
        let properties = self.program.spec.properties.iter();
        let declared = properties.map(|property| property.name.text.as_str()).collect_vec();
        if declared.is_empty() {
            let path = self.path.display();
            return Err(Error::from_message(format!(
                "there is nothing to check: {path} has no property"
            )));
        } else if names.is_empty() {
            return Ok((0..declared.len()).collect());
        }
        names.iter().unique().map(|name| find_name("property", name, &declared)).collect()
    }

    /// Checks every property on `graph`, which is anything that `--graph` takes.
    pub fn check(&self, graph: &str) -> Result<Report> {
        Check::new(self, &Options::on(graph), &CheckOptions::default())?.run(&Resources::default())
    }
}
