//! The records of the worst cases for each number of processes.

use serde::{Deserialize, Serialize};

use super::{ConfigurationRecord, OrderedMap};
use crate::SizeSummary;

/// A [`SizeSummary`] whose values are written as `T`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SizeSummaryRecord<T> {
    pub processes: usize,
    pub cases: usize,
    pub undecided: usize,
    #[serde(flatten)]
    pub worst_cases: OrderedMap<WorstCaseRecord<T>>,
}

/// A [`WorstCase`](crate::WorstCase).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorstCaseRecord<T> {
    pub value: Option<T>,
    #[serde(flatten)]
    pub configuration: ConfigurationRecord,
}

impl<T> SizeSummaryRecord<T> {
    /// Converts each of `summaries`, applying `convert_value` to its bounded values.
    pub fn from_summaries<Value>(
        summaries: Vec<SizeSummary<'_, Value>>,
        convert_value: fn(Value) -> T,
    ) -> Vec<Self> {
        let records = summaries.into_iter().map(|summary| {
            let worst_cases = summary.worst_cases.into_iter().map(|(name, worst)| {
                let (value, configuration) =
                    (worst.value.map(convert_value), worst.configuration.into());
                (name.into(), WorstCaseRecord { value, configuration })
            });
            Self {
                processes: summary.process_count,
                cases: summary.case_count,
                undecided: summary.undecided_count,
                worst_cases: worst_cases.collect(),
            }
        });
        records.collect()
    }
}
