//! Sums up a comparison in one word, which must agree with the rows under it.

use serde::Serialize;

use super::statistics::Verdict;

/// What a comparison comes to, over its passes, their wall times and its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Headline {
    /// A run failed or lost work.
    NoVerdict,
    /// Some kind of pass is slower, and none is faster.
    Slower,
    /// Some kind of pass is faster, and nothing is slower.
    Faster,
    /// Some kind of pass is faster, but another one, a row or a wall time is slower.
    Mixed,
    /// No kind of pass changed beyond noise, but a row is slower.
    SlowerInPlaces,
    /// No kind of pass changed beyond noise, but a row is faster.
    FasterInPlaces,
    /// The passes take the same time, but large rows came, went or moved without a verdict.
    SameInTotal,
    /// Nothing changed.
    NoChange,
    /// Something moved, but not beyond noise.
    Unclear,
}

/// The verdicts that a headline sums up.
pub(super) struct Verdicts {
    pub(super) passes: Vec<Verdict>,
    pub(super) walls: Vec<Verdict>,
    pub(super) rows: Vec<Verdict>,
    /// A row that is not `same` moved its pass noticeably.
    pub(super) has_notable_row: bool,
}

impl Verdicts {
    pub(super) fn headline(&self) -> Headline {
        let slower_pass = self.passes.contains(&Verdict::Slower);
        let slower_row = self.rows.contains(&Verdict::Slower);
        if self.passes.contains(&Verdict::Faster) {
            let is_mixed = slower_pass || slower_row || self.walls.contains(&Verdict::Slower);
            return if is_mixed { Headline::Mixed } else { Headline::Faster };
        }
        if slower_pass {
            Headline::Slower
        } else if slower_row {
            Headline::SlowerInPlaces
        } else if self.rows.contains(&Verdict::Faster) {
            Headline::FasterInPlaces
        } else if self.overall() != Verdict::Same || self.walls.iter().any(|wall| wall.is_decided()) {
            Headline::Unclear
        } else if self.has_notable_row {
            Headline::SameInTotal
        } else {
            Headline::NoChange
        }
    }

    pub(super) fn overall(&self) -> Verdict {
        let gravest = [Verdict::Slower, Verdict::Faster, Verdict::Unclear];
        let of_passes = gravest.into_iter().find(|verdict| self.passes.contains(verdict));
        let has_decided_row = self.rows.iter().any(|row| row.is_decided());
        of_passes.unwrap_or(if has_decided_row { Verdict::Unclear } else { Verdict::Same })
    }

    pub(super) fn regressed(&self) -> bool {
        self.passes.contains(&Verdict::Slower) || self.rows.contains(&Verdict::Slower)
    }
}
