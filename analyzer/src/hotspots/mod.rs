//! Op time by group.

mod cells;
mod group;
mod histogram;
mod key;
mod rates;
mod sort;

use std::cmp::Reverse;
use std::sync::Arc;

use hexprof_model::chip::Chip;
use hexprof_model::{Micros, Shape};
use serde::Serialize;

use self::cells::Cells;
use self::group::Tally;
pub use self::group::{Group, Roofline};
pub(crate) use self::histogram::Histogram;
pub use self::key::{Grouper, Identity, Key};
pub(crate) use self::rates::impossible_rate;
pub use self::sort::Sort;
use crate::Labelled;

/// Of the selected ops. A batch line is not an op, and a group's op counts once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Totals {
    pub ops: u64,
    /// The batches that hold them. Chunks of ops that have no batch line do not count.
    pub batches: u64,
    /// Event lines. In a batch that is only partly selected, both ends of the selected ops' spans.
    pub events: u64,
    pub op_usec: Micros,
}

/// A session's own ops and time, whether or not it was the slowest of its group.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SessionTotals {
    pub name: String,
    pub ops: u64,
    pub op_usec: Micros,
}

#[derive(Clone, Debug)]
pub struct Hotspots {
    cells: Cells,
    pmu_slot: Option<usize>,
    totals: Totals,
    sessions: Vec<SessionTotals>,
}

impl Default for Hotspots {
    fn default() -> Self {
        Self::new(&Key::DEFAULT, None)
    }
}

impl Hotspots {
    /// `pmu_slot` is the counter, from 0, whose mean and maximum each group reports.
    pub fn new(keys: &[Key], pmu_slot: Option<usize>) -> Self {
        Self { cells: Cells::new(keys), pmu_slot, totals: Totals::default(), sessions: Vec::new() }
    }

    pub fn add(&mut self, labelled: &Labelled) {
        let batch = &labelled.batch;
        if self.sessions.len() <= batch.session.id {
            self.sessions.resize_with(batch.session.id + 1, SessionTotals::default);
        }
        let session = &mut self.sessions[batch.session.id];
        let ops_before = session.ops;
        for op in labelled.selected_ops() {
            session.ops += 1;
            session.op_usec += op.op.usec;
            if op.label.counted {
                self.cells.of(op).add(batch, op.op, self.totals.ops, self.pmu_slot);
                self.totals.ops += 1;
                self.totals.op_usec += op.op.usec;
            }
        }
        let selected = session.ops - ops_before;
        if ops_before == 0 {
            session.name = batch.session.name.to_string();
        }
        self.totals.batches += u64::from(batch.has_batch_line && selected > 0);
        self.totals.events += if selected == batch.ops.len() as u64 {
            batch.events
        } else {
            labelled
                .selected_ops()
                .flat_map(|op| batch.spans_of(op.op))
                .map(|(_, spans)| 2 * spans.len() as u64)
                .sum()
        };
    }

    pub fn keys(&self) -> &[Key] {
        &self.cells.keys
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// In order of name.
    pub fn sessions(&self) -> Vec<SessionTotals> {
        let mut sessions: Vec<_> = self.sessions.iter().filter(|session| session.ops > 0).cloned().collect();
        sessions.sort_by(|a, b| a.name.cmp(&b.name));
        sessions
    }

    /// The costliest first.
    pub fn groups(&self, chip: Option<&Chip>) -> Vec<Group> {
        self.groups_by(self.keys(), chip).into_iter().map(|(group, _)| group).collect()
    }

    /// The costliest first, each with the shape of its first op. Any of op, shape, kernel and phase can be
    /// among `keys`, and any of its own.
    pub(crate) fn groups_by(&self, keys: &[Key], chip: Option<&Chip>) -> Vec<(Group, Arc<Shape>)> {
        let grouped = self.cells.grouped(keys, &self.sessions).into_iter().enumerate();
        let mut groups: Vec<_> = grouped
            .map(|(number, (identity, cells))| {
                let group = Tally::of(&cells).group(number, identity, self.totals.op_usec, chip);
                (group, Arc::clone(&cells[0].shape))
            })
            .collect();
        groups.sort_by_cached_key(|(group, _)| Reverse(group.total_usec));
        groups
    }
}
