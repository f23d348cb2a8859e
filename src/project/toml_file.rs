//! A TOML file that begins with its format version.

use std::ops::Range;
use std::path::Path;

use crate::{Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use stabcheck_source::{Diagnostic, Sources, Span, read_text};
use toml::de::DeTable;

const MAX_FILE_BYTES: usize = 16 << 20;

pub(super) struct TomlFile {
    pub version: u32,
    name: String,
    text: String,
}

impl TomlFile {
    /// Reads the file at `path`, whose version must be in `1..=latest_version`.
    pub fn read(path: &Path, latest_version: u32) -> Result<Self> {
        #[derive(Deserialize)]
        struct VersionHeader {
            version: Option<u32>,
        }

        let (name, text) = (path.display(), read_text(path, MAX_FILE_BYTES)?);
        // Git may check the file out with CRLF, which the parser keeps in multi-line strings.
        let text = text.replace("\r\n", "\n");
        let file = Self { version: latest_version, name: name.to_string(), text };
        // The version is checked first. Otherwise a newer file would be reported for unknown keys.
        match file.parse::<VersionHeader>()?.version {
            Some(version @ 1..) if version <= latest_version => Ok(Self { version, ..file }),
            Some(version) => Err(Error::from_message(format!(
                "{name} has version {version}, and this stabcheck reads versions 1 to {latest_version}"
            ))),
            None => Err(Error::from_message(format!(
                "{name} must begin with `version = {latest_version}`"
            ))),
        }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let mut sources = Sources::default();
            let span = self.add_span(&mut sources, error.span().unwrap_or_default());
            Error::new(vec![Diagnostic::error(error.message()).with_label(span, "")], &sources)
        })
    }

    /// The span of the last key of the longest prefix of `keys` that the file has.
    pub fn locate_key(&self, sources: &mut Sources, keys: &[&str]) -> Span {
        let (root, _) = DeTable::parse_recoverable(&self.text);
        let (mut table, mut bytes) = (Some(root.get_ref()), 0..0);
        for &name in keys {
            let Some((key, value)) = table.and_then(|table| table.get_key_value(name)) else {
                break;
            };
            (table, bytes) = (value.get_ref().as_table(), key.span());
        }
        self.add_span(sources, bytes)
    }

    /// The span of `bytes`. Adds the file to `sources` unless it is there.
    fn add_span(&self, sources: &mut Sources, bytes: Range<usize>) -> Span {
        let existing = sources.file_ids().find(|&file| sources.get_name(file) == self.name);
        Span::new(existing.unwrap_or_else(|| sources.add_file(&self.name, &self.text)), bytes)
    }
}
