//! Selects the results of one spec from a report that `ci` wrote for several.

use std::path::{Component, Path};

use itertools::Itertools;
use stabcheck_results::json::PropertyRecord;

use super::error::ReportError;

/// Selects the results of the spec at `spec_path`. A report of one spec applies to a spec at any path.
pub(super) fn select_results(
    mut results: Vec<PropertyRecord>,
    spec_path: &Path,
) -> Result<Vec<PropertyRecord>, ReportError> {
    // Properties are not inherited, so the file that declares one is the spec that was checked.
    let saved_paths =
        results.iter().map(|result| &result.location.file).unique().cloned().collect_vec();
    if saved_paths.len() <= 1 {
        return Ok(results);
    }
    let score_path = |path: &String| score_path_match(path, spec_path);
    let Some(best_score) = saved_paths.iter().filter_map(score_path).max() else {
        return Err(ReportError::OtherSpecs { saved_paths, spec_path: spec_path.into() });
    };
    results.retain(|result| score_path(&result.location.file) == Some(best_score));
    Ok(results)
}

/// The similarity of a saved path to the current one. A greater value is a better match.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PathScore {
    /// The number of equal trailing components.
    common_suffix_length: usize,
    /// Whether those are all components of the saved path.
    is_whole_path: bool,
}

/// Compares `saved`, which is relative to an unknown directory, with `current`. Returns `None` if the
/// file names differ.
fn score_path_match(saved: &str, current: &Path) -> Option<PathScore> {
    let current = std::path::absolute(current).ok()?;
    let current_names = current.components().rev().map(Component::as_os_str);
    // The report may come from another platform.
    let saved_names = saved.rsplit(['/', '\\']).filter(|&name| name != ".").collect_vec();
    let pairs = saved_names.iter().zip(current_names);
    let common_suffix_length = pairs.take_while(|&(&saved, current)| current == saved).count();
    let is_whole_path = common_suffix_length == saved_names.len();
    (common_suffix_length > 0).then_some(PathScore { common_suffix_length, is_whole_path })
}
