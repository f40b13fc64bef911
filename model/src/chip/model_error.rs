//! How far the executor's times are from a device's.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// The sizes of errors, each distinct op counting once. An error is predicted over measured time, less 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ModelError {
    /// By nearest rank.
    pub median: f64,
    /// The largest, where 0.25 is 25%.
    pub worst: f64,
}

impl ModelError {
    /// What a chip file may state. Beyond it, a fit says nothing of the device.
    pub const RANGE: RangeInclusive<f64> = 0.0..=100.0;

    /// `None` without errors.
    pub fn of(errors: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut sizes: Vec<_> = errors.into_iter().map(f64::abs).collect();
        sizes.sort_by(f64::total_cmp);
        Some(Self { worst: *sizes.last()?, median: sizes[sizes.len().div_ceil(2) - 1] })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_count_by_their_size() {
        assert_eq!(ModelError::of([0.1, -0.4, -0.2, 0.3]), Some(ModelError { median: 0.2, worst: 0.4 }));
        assert_eq!(ModelError::of([]), None);
    }
}
