//! A stretch of time cut into the terminal's columns, each with what lies in it.

use std::ops::Range;

use super::bars::{Bar, BarItem, Paint};
use super::lane::Summary;

/// The share of a column that a bar must take, to be its main one.
const MAIN_SHARE: f64 = 0.5;
/// How many paints a column counts the time of.
const MAX_CANDIDATES: usize = 4;

/// Keeps the few paints with the most time, which is enough to tell the winner.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Votes([Option<(Paint, f32)>; MAX_CANDIDATES]);

impl Votes {
    #[inline]
    pub(super) fn add(&mut self, paint: Paint, weight: f32) {
        if let Some(slot) = self.0.iter_mut().find(|slot| slot.is_none_or(|(held, _)| held == paint)) {
            slot.get_or_insert((paint, 0.0)).1 += weight;
        } else if let Some(weakest) = self.0.iter_mut().flatten().min_by(|a, b| a.1.total_cmp(&b.1))
            && weakest.1 < weight
        {
            *weakest = (paint, weight);
        }
    }

    pub(super) fn winner(&self) -> Option<Paint> {
        self.0.iter().flatten().max_by(|a, b| a.1.total_cmp(&b.1)).map(|vote| vote.0)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TimeColumn {
    /// The share of its time that is under a bar.
    pub(crate) fill: f32,
    votes: Votes,
    /// A bar that takes at least half of it. Of nested ones, the innermost.
    pub(crate) bar: Option<MainBar>,
}

/// What a bar stands for, and how it is painted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct MainBar {
    pub(crate) item: BarItem,
    pub(crate) paint: Paint,
}

impl TimeColumn {
    /// `None` if it is empty.
    pub(crate) fn paint(&self) -> Option<Paint> {
        self.bar.map(|bar| bar.paint).or_else(|| self.votes.winner())
    }

    #[inline]
    fn add(&mut self, paint: Paint, fill: f32) {
        self.fill += fill;
        self.votes.add(paint, fill);
    }
}

pub(crate) struct Columns {
    time: Range<u64>,
    per_nanosecond: f64,
    pub(crate) cells: Vec<TimeColumn>,
}

impl Columns {
    /// A summary under this share of a column is not split between two.
    const NEGLIGIBLE: f64 = 1.0 / 16.0;

    pub(crate) fn new(time: Range<u64>, count: usize) -> Self {
        let per_nanosecond = count.max(1) as f64 / (time.end - time.start).max(1) as f64;
        Self { time, per_nanosecond, cells: vec![TimeColumn::default(); count.max(1)] }
    }

    /// In columns from the left edge, held within both edges.
    #[inline]
    pub(crate) fn position(&self, time: u64) -> f64 {
        (time.clamp(self.time.start, self.time.end) - self.time.start) as f64 * self.per_nanosecond
    }

    #[inline]
    fn column(&self, position: f64) -> usize {
        (position as usize).min(self.cells.len() - 1)
    }

    #[inline]
    fn misses(&self, time: &Range<u64>) -> bool {
        time.start >= self.time.end || (time.end <= self.time.start && time.start < self.time.start)
    }

    /// False if the summary must be opened to be drawn.
    #[inline]
    pub(super) fn takes_whole(&mut self, summary: &Summary) -> bool {
        let time = summary.time();
        if self.misses(&time) {
            return true;
        }
        let from = self.position(time.start);
        let to = self.position(time.end);
        let is_inside = self.time.start <= time.start && time.end <= self.time.end;
        let is_narrow =
            to - from < Self::NEGLIGIBLE || (self.column(from) == self.column(to) && !summary.is_one_bar);
        if is_inside && is_narrow {
            let column = self.column(from);
            self.cells[column].add(summary.paint, (summary.covered as f64 * self.per_nanosecond) as f32);
        }
        is_inside && is_narrow
    }

    /// Earlier bars have covered the time up to `covered_until`.
    #[inline]
    pub(super) fn add_bar(&mut self, bar: &Bar, covered_until: u64) {
        if self.misses(&bar.time) {
            return;
        }
        let from = self.position(bar.time.start);
        let to = self.position(bar.time.end);
        let new_from = from.max(self.position(covered_until));
        let first = self.column(from);
        for column in first..=self.column(to) {
            let left = column as f64;
            let right = to.min(column as f64 + 1.0);
            if right <= left && column > first {
                break;
            }
            let cell = &mut self.cells[column];
            cell.add(bar.paint, (right - new_from.max(left)).max(0.0) as f32);
            if right - from.max(left) >= MAIN_SHARE {
                cell.bar = Some(MainBar { item: bar.item, paint: bar.paint });
            }
        }
    }
}
