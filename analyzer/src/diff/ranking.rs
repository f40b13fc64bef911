//! Which sections and rows of a comparison matter most, for a summary that has no room for all.

use super::amount::{AFTER, BEFORE};
use super::statistics::Verdict;
use super::view::{Diff, Row};

/// Where little has changed, the largest differences still show what the noise is like.
const FEWEST_ROWS: usize = 3;
/// A row with this share of all changes is chosen whatever its verdict.
const LARGE_SHARE: f64 = 0.1;
/// A row without a verdict has changed only if it moves its pass by this share.
const LEAST_SHARE_OF_PASS: f64 = 0.01;

/// Why a reader needs to see a row, the strongest reason first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum RowReason {
    Slower,
    OtherVerdict,
    OtherKernel,
    None,
}

impl RowReason {
    fn of(row: &Row) -> Self {
        let is_idle_node =
            row.figures.before_usec.is_none() && row.figures.sides().iter().all(|cycles| *cycles == 0.0);
        match row.verdict() {
            _ if is_idle_node => Self::None,
            Verdict::Slower => Self::Slower,
            Verdict::Faster | Verdict::Added | Verdict::Removed => Self::OtherVerdict,
            _ if row.changed_kernel() || row.fusion.is_some() => Self::OtherKernel,
            _ => Self::None,
        }
    }
}

/// Why a reader needs to see a section, the strongest reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SectionReason {
    HoldsLargestChange,
    Slower,
    Faster,
    None,
}

impl SectionReason {
    fn of(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Slower => Self::Slower,
            Verdict::Faster => Self::Faster,
            _ => Self::None,
        }
    }
}

impl Diff {
    /// The indices of at most `most` sections, in rising order. Those with a verdict are preferred, and then the longest.
    pub fn main_sections(&self, most: usize) -> Vec<usize> {
        let mut reasons: Vec<_> =
            self.sections.iter().map(|section| SectionReason::of(section.figures.estimate.verdict)).collect();
        for row in &self.rows {
            reasons[row.section] = reasons[row.section].min(SectionReason::of(row.verdict()));
        }
        if let Some(largest) = self.rows.first() {
            reasons[largest.section] = SectionReason::HoldsLargestChange;
        }
        let time = |index: usize| {
            self.sections[index].figures.sides()[AFTER] * self.sections[index].after_passes as f64
        };
        let mut indices: Vec<usize> = (0..self.sections.len()).collect();
        indices.sort_by(|&a, &b| reasons[a].cmp(&reasons[b]).then(time(b).total_cmp(&time(a))));
        indices.truncate(most);
        indices.sort_unstable();
        indices
    }

    /// At most `most` rows of a section, the largest change first: those that changed, or with `all` any.
    pub fn main_rows(&self, section: usize, most: usize, all: bool) -> Vec<&Row> {
        let mut rows: Vec<_> = self.rows.iter().filter(|row| row.section == section).enumerate().collect();
        let all_changes: f64 = rows.iter().map(|(_, row)| row.figures.delta().abs()).sum();
        let is_large = |row: &Row| row.figures.delta().abs() > LARGE_SHARE * all_changes;
        let is_wanted = |(rank, row): &(usize, &Row)| {
            all || *rank < FEWEST_ROWS || is_large(row) || RowReason::of(row) != RowReason::None
        };
        // The rows that are left out get one line for their sum, so leaving out a single row saves nothing.
        if rows.iter().filter(|row| !is_wanted(row)).count() > 1 {
            rows.retain(is_wanted);
        }
        // The largest change has its own row, however many smaller ones have a verdict.
        rows.sort_by_key(|(rank, row)| (*rank > 0, !is_large(row), RowReason::of(row)));
        rows.truncate(most);
        rows.sort_by_key(|(rank, _)| *rank);
        rows.into_iter().map(|(_, row)| row).collect()
    }

    /// Like [`Self::main_rows`], without the rows that only show what the noise is like.
    pub fn changed_rows(&self, section: usize, most: usize) -> Vec<&Row> {
        let mut rows = self.main_rows(section, most, false);
        let total = &self.sections[section].figures;
        let matters = |row: &Row| row.figures.delta().abs() > LEAST_SHARE_OF_PASS * total.sides()[BEFORE];
        let is_explained =
            |row: &Row| row.verdict() == Verdict::Unclear || total.estimate.verdict.is_decided();
        rows.retain(|row| RowReason::of(row) != RowReason::None || (matters(row) && is_explained(row)));
        rows
    }

    /// What a section takes apart from these of its rows: before and after, as in [`super::Figures::sides`].
    pub fn sides_without(&self, section: usize, rows: &[&Row]) -> [f64; 2] {
        let total = self.sections[section].figures.sides();
        [BEFORE, AFTER]
            .map(|side| total[side] - rows.iter().map(|row| row.figures.sides()[side]).sum::<f64>())
    }
}
