//! `stabcheck.toml`: which specs to check, how, and within what limits.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::{
    CheckOptions, Error, Faults, IdAssignments, Options, Resources, Result, VacuityPolicy,
};
use bytesize::ByteSize;
use itertools::{Itertools, iproduct};
use serde::de::{Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer};
use stabcheck_model::{Daemon, Fairness, KnowledgeSemantics};
use stabcheck_source::Diagnostic;
use toml::Value;

use super::toml_file::TomlFile;

/// The format version. It is incremented when a file of an earlier version would be misread.
const VERSION: u32 = 1;
/// The baseline of a configuration that names none. It applies only if the file exists.
const DEFAULT_BASELINE_PATH: &str = "stabcheck.baseline.toml";

/// The content of a `stabcheck.toml`. Its paths are relative to the working directory.
pub struct ProjectConfig {
    pub(super) path: PathBuf,
    pub(super) entries: Vec<CheckEntry>,
    baseline_path: PathBuf,
    /// Whether the configuration names the baseline, so that its absence is an error.
    pub(super) is_baseline_required: bool,
    limits: LimitsTable,
}

/// One spec with one set of options.
pub(super) struct CheckEntry {
    /// The unique name of the check in reports and in the baseline.
    pub title: String,
    pub spec_path: PathBuf,
    pub options: Options,
    pub check_options: CheckOptions,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConfigFile {
    #[serde(rename = "version")]
    _version: IgnoredAny,
    baseline: Option<PathBuf>,
    vacuity: Option<OptionValue<VacuityPolicy>>,
    #[serde(default)]
    limits: LimitsTable,
    #[serde(default)]
    check: Vec<CheckTable>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct LimitsTable {
    timeout: Option<OptionValue<Duration>>,
    memory: Option<OptionValue<ByteSize>>,
    threads: Option<OptionValue<u16>>,
}

/// A `[[check]]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CheckTable {
    spec: PathBuf,
    name: Option<String>,
    #[serde(default, alias = "graph", deserialize_with = "deserialize_one_or_more")]
    graphs: Vec<String>,
    ids: Option<OptionValue<IdAssignments>>,
    #[serde(default, alias = "property", deserialize_with = "deserialize_one_or_more")]
    properties: Vec<String>,
    #[serde(default)]
    set: BTreeMap<String, Value>,
    settings: Option<PathBuf>,
    #[serde(default, deserialize_with = "deserialize_one_or_more")]
    sweep: Vec<String>,
    #[serde(rename = "where")]
    condition: Option<String>,
    #[serde(default, alias = "daemon", deserialize_with = "deserialize_one_or_more")]
    daemons: Vec<OptionValue<Daemon>>,
    #[serde(default, deserialize_with = "deserialize_one_or_more")]
    fairness: Vec<OptionValue<Fairness>>,
    #[serde(default, deserialize_with = "deserialize_one_or_more")]
    knowledge: Vec<OptionValue<KnowledgeSemantics>>,
    faults: Option<OptionValue<Faults>>,
    vacuity: Option<OptionValue<VacuityPolicy>>,
}

impl ProjectConfig {
    /// Reads the configuration at `path`.
    pub fn load(path: &Path) -> Result<Self> {
        if !path.exists() {
            let error = Diagnostic::error(format!("there is no {}", path.display()));
            return Err(error.with_help("`stabcheck init` writes one").into());
        }
        let file: ConfigFile = TomlFile::read(path, VERSION)?.parse()?;
        let directory = path.parent().unwrap_or(path);
        let mut entries = file
            .check
            .iter()
            .flat_map(|table| table.expand_entries(directory, file.vacuity))
            .collect_vec();
        if entries.is_empty() {
            return Err(Error::from_message(format!(
                "there is nothing to check: {} has no `[[check]]`",
                path.display()
            )));
        }
        let mut title_counts = HashMap::new();
        for entry in &mut entries {
            let count = *title_counts
                .entry(entry.title.clone())
                .and_modify(|count| *count += 1)
                .or_insert(1);
            if count > 1 {
                entry.title += &format!(" #{count}");
            }
        }
        let baseline_path =
            directory.join(file.baseline.as_deref().unwrap_or(DEFAULT_BASELINE_PATH.as_ref()));
        Ok(Self {
            path: path.into(),
            entries,
            baseline_path,
            is_baseline_required: file.baseline.is_some(),
            limits: file.limits,
        })
    }

    /// The path of the baseline, which need not exist.
    pub fn baseline_path(&self) -> &Path {
        &self.baseline_path
    }

    /// The spec, graph and settings files that the checks name.
    pub fn list_input_paths(&self) -> Vec<PathBuf> {
        let paths = self.entries.iter().flat_map(|CheckEntry { spec_path, options, .. }| {
            let names = options.graphs.iter().map(Path::new).chain(options.settings.as_deref());
            names.map(|name| options.base_directory.join(name)).chain([spec_path.clone()])
        });
        paths.unique().collect()
    }

    /// Returns `requested`, with the limits of the configuration where it has none.
    pub fn apply_limits(&self, requested: Resources) -> Resources {
        Resources {
            threads: requested.threads.or(self.limits.threads.map(|threads| threads.0)),
            memory: requested.memory.or(self.limits.memory.map(|option| option.0)),
            timeout: requested.timeout.or(self.limits.timeout.map(|option| option.0)),
            ..requested
        }
    }
}

impl CheckTable {
    /// Makes an entry for each listed combination of daemon, fairness and knowledge.
    fn expand_entries(
        &self,
        directory: &Path,
        vacuity: Option<OptionValue<VacuityPolicy>>,
    ) -> Vec<CheckEntry> {
        let build_entry = |(daemon, fairness, knowledge)| {
            let name = self.name.clone().unwrap_or_else(|| self.spec.display().to_string());
            let options = Options {
                graphs: self.graphs.clone(),
                ids: self.ids.map(|option| option.0).unwrap_or_default(),
                set: self
                    .set
                    .iter()
                    .map(|(name, value)| format!("{name}={}", to_spec_expression(value)))
                    .collect(),
                settings: self.settings.clone(),
                sweep: self.sweep.clone(),
                condition: self.condition.clone(),
                daemon,
                fairness,
                knowledge,
                base_directory: directory.into(),
            };
            let check_options = CheckOptions {
                properties: self.properties.clone(),
                faults: self.faults.map(|option| option.0),
                vacuity: self.vacuity.or(vacuity).map(|option| option.0).unwrap_or_default(),
            };
            let title = options.get_overrides().append_to(name);
            CheckEntry { title, spec_path: directory.join(&self.spec), options, check_options }
        };
        iproduct!(
            list_overrides(&self.daemons),
            list_overrides(&self.fairness),
            list_overrides(&self.knowledge)
        )
        .map(build_entry)
        .collect()
    }
}

/// Each of `option_values` as an override, or one `None` for the spec's own value.
fn list_overrides<T: Copy>(option_values: &[OptionValue<T>]) -> Vec<Option<T>> {
    option_values.iter().map(|option| Some(option.0)).pad_using(1, |_| None).collect()
}

/// A value in the spec's language. A string is an expression already, and an array is a set.
fn to_spec_expression(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(members) => {
            format!("{{{}}}", members.iter().map(to_spec_expression).join(", "))
        }
        other => other.to_string(),
    }
}

fn deserialize_one_or_more<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> std::result::Result<Vec<T>, D::Error> {
    let values = match Value::deserialize(deserializer)? {
        Value::Array(values) if values.is_empty() => {
            return Err(D::Error::custom("the list is empty"));
        }
        Value::Array(values) => values,
        value => vec![value],
    };
    values
        .into_iter()
        .map(|value| T::deserialize(value).map_err(|error| D::Error::custom(error.message())))
        .collect()
}

/// A value that is written as its option on the command line is.
#[derive(Clone, Copy)]
struct OptionValue<T>(T);

macro_rules! option_values {
    ($($type:ty: $parse:expr,)*) => {$(
        impl<'de> Deserialize<'de> for OptionValue<$type> {
            fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                let text = to_spec_expression(&Value::deserialize(from)?);
                $parse(&text).map(OptionValue).map_err(|error| D::Error::custom(format!("invalid value `{text}`: {error}")))
            }
        }
    )*};
}

option_values! {
    Daemon: str::parse::<Daemon>,
    Fairness: str::parse::<Fairness>,
    KnowledgeSemantics: str::parse::<KnowledgeSemantics>,
    u16: Resources::parse_thread_count,
    Duration: Resources::parse_duration,
    ByteSize: str::parse::<ByteSize>,
    IdAssignments: str::parse::<IdAssignments>,
    Faults: str::parse::<Faults>,
    VacuityPolicy: str::parse::<VacuityPolicy>,
}
