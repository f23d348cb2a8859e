//! Forecasts the end of a breadth-first search from the widths of its levels.

use stabcheck_engine::Progress;

/// A search is deep and narrow if it has more levels than this, and their mean width in states is
/// below [`MAX_NARROW_LEVEL_WIDTH`].
const MIN_DEEP_LEVEL_COUNT: u64 = 1000;
const MAX_NARROW_LEVEL_WIDTH: u64 = 16;

/// A level that is narrower than this fraction of the widest one is past the peak. If the widths
/// follow a bell curve, two thirds of the states have then been visited.
const PAST_PEAK_WIDTH_RATIO: f64 = 0.9;

/// The shape of the sparse engine's current search.
#[derive(Debug, Default)]
pub struct SearchForecast {
    /// The first sample that was taken in the current level.
    level_start: Progress,
    last_width: f64,
    max_width: f64,
}

impl SearchForecast {
    /// Adds a sample. Samples may skip levels, and may be from successive searches.
    pub fn record_sample(&mut self, progress: Progress) {
        let Progress { states, levels, .. } = self.level_start;
        if progress.levels < levels || progress.states < states {
            *self = Self { level_start: progress, ..Self::default() };
        } else if progress.levels > levels {
            // The states up to level 1 include the start states, which are no level's successors.
            let width = (progress.states - states) as f64 / (progress.levels - levels) as f64;
            let last_width = if levels == 0 { 0.0 } else { width };
            let max_width = self.max_width.max(last_width);
            *self = Self { level_start: progress, last_width, max_width };
        }
    }

    /// Whether the levels have begun to shrink, so that most of the search is probably done.
    pub fn is_past_peak(&self) -> bool {
        self.last_width < PAST_PEAK_WIDTH_RATIO * self.max_width
    }

    /// Whether one pass over all states for each level would cost far more than this search.
    pub fn is_deep_and_narrow(&self) -> bool {
        let Progress { states, levels, .. } = self.level_start;
        levels > MIN_DEEP_LEVEL_COUNT && states < levels * MAX_NARROW_LEVEL_WIDTH
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detects_the_peak_of_each_search() {
        let mut forecast = SearchForecast::default();
        let samples = [(1, 900), (2, 910), (3, 1010), (3, 1500), (5, 3010), (6, 3500), (1, 5)];
        let peaks = samples.map(|(levels, states)| {
            forecast.record_sample(Progress { states, levels, passes: 0 });
            forecast.is_past_peak()
        });
        assert_eq!(peaks, [false, false, false, false, false, true, false]);
    }
}
