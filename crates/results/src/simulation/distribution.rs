//! Exact frequency tables of integer samples, and estimates of their means.

use std::collections::BTreeMap;

/// The frequency of each sample value. It is exact, so the order of merging has no effect.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Distribution(BTreeMap<u64, u64>);

/// A sample mean, with its standard error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MeanEstimate {
    /// The mean.
    pub mean: f64,
    /// The standard error of the mean, or `None` if there is only one sample.
    pub standard_error: Option<f64>,
}

impl MeanEstimate {
    /// Estimates the mean of `samples`, which are pairs of a value and its frequency. Returns `None`
    /// if there are no samples.
    pub fn from_samples(samples: impl Iterator<Item = (f64, u64)> + Clone) -> Option<Self> {
        let sum = |term: &dyn Fn(f64) -> f64| -> f64 {
            samples.clone().map(|(value, frequency)| term(value) * frequency as f64).sum()
        };
        let count = sum(&|_| 1.0);
        let mean = sum(&|value| value) / count;
        let variance = || sum(&|value| (value - mean) * (value - mean)) / (count - 1.0);
        let standard_error = (count > 1.0).then(|| (variance() / count).sqrt());
        (count > 0.0).then_some(Self { mean, standard_error })
    }
}

impl Distribution {
    /// Adds one sample.
    pub fn add_sample(&mut self, value: u64) {
        *self.0.entry(value).or_default() += 1;
    }

    /// Adds all the samples of `other`.
    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(value, frequency)| *self.0.entry(value).or_default() += frequency);
    }

    /// Iterates over the distinct values in ascending order, each with its frequency.
    pub fn iter(&self) -> impl Iterator<Item = (u64, u64)> + Clone {
        self.0.iter().map(|(&value, &frequency)| (value, frequency))
    }

    /// Counts the samples.
    pub fn count_samples(&self) -> u64 {
        self.0.values().sum()
    }

    /// Estimates the mean. Returns `None` if there are no samples.
    pub fn estimate_mean(&self) -> Option<MeanEstimate> {
        MeanEstimate::from_samples(self.iter().map(|(value, frequency)| (value as f64, frequency)))
    }

    /// Returns the smallest value that at least `percent` percent of the samples do not exceed (the
    /// nearest-rank method).
    pub fn get_percentile(&self, percent: u64) -> Option<u64> {
        let mut remaining = (self.count_samples() * percent).div_ceil(100);
        self.iter().find_map(|(value, frequency)| {
            remaining = remaining.saturating_sub(frequency);
            (remaining == 0).then_some(value)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn summarizes_samples() {
        let mut samples = Distribution::default();
        assert_eq!((samples.estimate_mean(), samples.get_percentile(50)), (None, None));
        [9, 1, 5, 5].into_iter().for_each(|value| samples.add_sample(value));
        let percentiles = [0, 25, 26, 75, 76, 100].map(|percent| samples.get_percentile(percent));
        assert_eq!(percentiles, [1, 1, 5, 5, 9, 9].map(Some));
        let standard_error = Some((32.0_f64 / 3.0 / 4.0).sqrt());
        assert_eq!(samples.estimate_mean(), Some(MeanEstimate { mean: 5.0, standard_error }));
    }
}
