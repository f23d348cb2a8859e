//! The documents of `explore` and `measure`.

use serde::{Deserialize, Deserializer, Serialize};

use super::{ConfigurationRecord, EngineRecord, SafeU64, SizeSummaryRecord, TraceRecord};

/// The document of `explore`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExplorationDocument {
    pub version: u32,
    pub start: Option<String>,
    pub states: Option<String>,
    pub transitions: Option<String>,
    pub levels: Option<SafeU64>,
    #[serde(default)]
    pub constrained: bool,
    #[serde(flatten)]
    pub configuration: ConfigurationRecord,
    #[serde(flatten)]
    pub engine: EngineRecord,
}

/// The document of `measure --to`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MeasurementDocument {
    pub version: u32,
    /// The first undecided result if there is one. Otherwise, the result with the most steps, with
    /// its trace and with the most rounds and moves of any result.
    #[serde(flatten)]
    pub worst: Option<MeasurementRecord>,
    pub results: Vec<MeasurementRecord>,
    #[serde(default)]
    pub worst_by_size: Vec<SizeSummaryRecord<SafeU64>>,
}

/// A [`MeasurementRow`](crate::MeasurementRow).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MeasurementRecord {
    /// Absent if the measurement is undecided, because `null` means unbounded.
    #[serde(flatten)]
    pub metrics: Option<MetricsRecord>,
    #[serde(flatten)]
    pub configuration: ConfigurationRecord,
    pub same_shape_as: Option<String>,
    #[serde(default)]
    pub constrained: bool,
    #[serde(flatten)]
    pub engine: EngineRecord,
}

/// A [`Measurement`](crate::Measurement).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MetricsRecord {
    /// Each maximum is absent if it was not requested or is undecided.
    #[serde(
        default,
        deserialize_with = "deserialize_present",
        skip_serializing_if = "Option::is_none"
    )]
    pub steps: Option<Option<SafeU64>>,
    #[serde(
        default,
        deserialize_with = "deserialize_present",
        skip_serializing_if = "Option::is_none"
    )]
    pub rounds: Option<Option<SafeU64>>,
    #[serde(
        default,
        deserialize_with = "deserialize_present",
        skip_serializing_if = "Option::is_none"
    )]
    pub moves: Option<Option<SafeU64>>,
    pub least_steps: Option<SafeU64>,
    pub start: String,
    pub arrives: bool,
    pub histogram: Vec<String>,
    /// Absent except in [`MeasurementDocument::worst`], where it can be `null`.
    #[serde(default, deserialize_with = "deserialize_present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Option<TraceRecord>>,
}

/// The document of `measure --per` and `measure --delay`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CostDocument {
    pub version: u32,
    /// A copy of the result, if there is exactly one.
    #[serde(flatten)]
    pub only_result: Option<CostRecord>,
    pub results: Vec<CostRecord>,
    #[serde(default)]
    pub worst_by_size: Vec<SizeSummaryRecord<String>>,
}

/// A [`CostRow`](crate::CostRow).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CostRecord {
    /// Absent if the cost is undecided.
    #[serde(flatten)]
    pub range: Option<CostRangeRecord>,
    #[serde(default)]
    pub constrained: bool,
    #[serde(flatten)]
    pub configuration: ConfigurationRecord,
    #[serde(flatten)]
    pub engine: EngineRecord,
}

/// A [`CostRange`](crate::CostRange). The bounds are strings, because they can be fractions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CostRangeRecord {
    // With `deserialize_with` the key is required, so an absent range differs from a `null` bound.
    #[serde(deserialize_with = "Option::deserialize")]
    pub least: Option<String>,
    pub most: Option<String>,
}

/// Deserializes a present key as `Some`, even if its value is `null`.
fn deserialize_present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}
