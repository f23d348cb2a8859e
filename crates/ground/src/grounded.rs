//! Loads and grounds a spec in one call, for tests and examples.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use stabcheck_lang::{load_program, read_file};
use stabcheck_model::{Model, Property};
use stabcheck_source::{ColourMode, Diagnostics, Sources};
use stabcheck_topology::Graph;

use crate::{Grounding, GroundingOptions};

/// The model and all properties of a spec on one graph. The constructors return their diagnostics
/// as rendered text.
///
/// ```
/// let text = "program Lamp  process i { public on: bool }  property lit: closed 1.on";
/// let lamp = stabcheck_ground::GroundedSpec::from_text(text, "ring:3".parse().unwrap()).unwrap();
/// assert_eq!(lamp.model.variables.len(), 3);
/// assert!(!lamp.get_property("lit").expect_fails);
/// ```
#[derive(Clone, Debug)]
pub struct GroundedSpec {
    /// The ground program.
    pub model: Arc<Model>,
    /// The ground properties, in declaration order.
    pub properties: Vec<Property>,
    /// The source files that the spans refer to.
    pub sources: Sources,
}

impl GroundedSpec {
    /// Grounds `text` on `graph`. Paths in `text` are relative to the working directory.
    pub fn from_text(text: &str, graph: Graph) -> Result<Self, String> {
        Self::new(Path::new("spec.gc"), text, graph)
    }

    /// Grounds the spec at `path` on `graph`.
    pub fn from_file(path: impl AsRef<Path>, graph: Graph) -> Result<Self, String> {
        let path = path.as_ref();
        let text = read_file(path).map_err(|error| error.message)?;
        Self::new(path, &text, graph)
    }

    fn new(path: &Path, text: &str, graph: Graph) -> Result<Self, String> {
        let mut sources = Sources::default();
        let loaded = load_program(&mut sources, path, text, &read_file);
        let render = |diagnostics: Diagnostics| {
            diagnostics
                .iter()
                .map(|diagnostic| diagnostic.render(&sources, ColourMode::Plain))
                .join("\n")
        };
        let spec = loaded.program.ok_or(loaded.diagnostics).map_err(render)?.spec;
        let grounding =
            Grounding::new(&spec, Arc::new(graph), &GroundingOptions::default()).map_err(render)?;
        let properties = (0..spec.properties.len()).map(|index| grounding.ground_property(index));
        let properties = properties.try_collect().map_err(render)?;
        Ok(Self { model: grounding.model(), properties, sources })
    }

    /// Returns the property called `name`.
    ///
    /// # Panics
    /// If there is none.
    pub fn get_property(&self, name: &str) -> &Property {
        let found = self.properties.iter().find(|property| property.name == name);
        found.unwrap_or_else(|| panic!("the spec has no property `{name}`"))
    }
}
