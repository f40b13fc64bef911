//! Figures that the events fix only in part.

use std::fmt;

use hexprof_model::figures::count;
use serde::Serialize;

/// A whole number, with both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Bounds {
    /// The smallest that it can be.
    pub least: u64,
    /// `None` if nothing bounds it from above.
    pub most: Option<u64>,
}

impl Bounds {
    pub(super) fn exactly(value: u64) -> Self {
        Self { least: value, most: Some(value) }
    }

    pub(super) fn at_least(least: u64) -> Self {
        Self { least, most: None }
    }

    /// The values of `size` for which `total` makes that many `pieces`, the last of which may be shorter.
    pub(super) fn of_piece(total: u64, pieces: u64) -> Option<Self> {
        let least = total.div_ceil(pieces.max(1));
        let most = total.checked_sub(1)?.checked_div(pieces.checked_sub(1)?).unwrap_or(total);
        (least <= most).then_some(Self { least, most: Some(most) })
    }

    /// The narrowest that hold all of them.
    pub(super) fn around(all: impl IntoIterator<Item = Self>) -> Option<Self> {
        all.into_iter().reduce(|a, b| Self {
            least: a.least.min(b.least),
            most: a.most.zip(b.most).map(|(a, b)| a.max(b)),
        })
    }

    /// `None` if they contradict each other.
    pub(super) fn and(self, other: Self) -> Option<Self> {
        let least = self.least.max(other.least);
        let most = self.most.into_iter().chain(other.most).min();
        most.is_none_or(|most| least <= most).then_some(Self { least, most })
    }

    pub(super) fn up_to(self, limit: u64) -> std::ops::RangeInclusive<u64> {
        self.least..=self.most.unwrap_or(limit).min(limit)
    }

    /// The number, if only one is left.
    pub fn exact(self) -> Option<u64> {
        self.most.filter(|most| *most == self.least)
    }

    /// Whether it can be `value`.
    pub fn contains(self, value: u64) -> bool {
        self.and(Self::exactly(value)).is_some()
    }
}

/// `26`, `25 to 28`, or `4 or more`.
impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.most {
            Some(most) if most == self.least => f.write_str(&count(most)),
            Some(most) => write!(f, "{} to {}", count(self.least), count(most)),
            None => write!(f, "{} or more", count(self.least)),
        }
    }
}

/// A ratio over all the plans that could be the op's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spread {
    /// The smallest that any of the plans gives.
    pub least: f64,
    /// The largest.
    pub most: f64,
}

impl Spread {
    pub(super) fn exactly(value: f64) -> Self {
        Self { least: value, most: value }
    }

    pub(super) fn of(values: impl Iterator<Item = f64>) -> Option<Self> {
        let points = values.map(Self::exactly);
        points.reduce(|a, b| Self { least: a.least.min(b.least), most: a.most.max(b.most) })
    }
}
