//! Op time by group.

mod group;
mod histogram;
mod key;
mod sort;

use std::sync::Arc;

use hexprof_model::chip::Chip;
use hexprof_model::{Micros, Shape};
use serde::Serialize;

use self::group::Tally;
pub use self::group::{Group, Roofline};
pub(crate) use self::histogram::Histogram;
pub use self::key::{Grouper, Identity, Key};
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

#[derive(Clone, Debug, Default)]
pub struct Hotspots {
    grouper: Grouper,
    pmu_slot: Option<usize>,
    skips_percentiles: bool,
    tallies: Vec<Tally>,
    totals: Totals,
    sessions: Vec<SessionTotals>,
}

impl Hotspots {
    /// `pmu_slot` is the counter, from 0, whose mean and maximum each group reports.
    pub fn new(keys: &[Key], pmu_slot: Option<usize>) -> Self {
        Self { grouper: Grouper::new(keys), pmu_slot, ..Self::default() }
    }

    /// Quicker, for groups that nobody sees: their medians and p95s are 0.
    pub(crate) fn without_percentiles(keys: &[Key]) -> Self {
        Self { skips_percentiles: true, ..Self::new(keys, None) }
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
                self.totals.ops += 1;
                self.totals.op_usec += op.op.usec;
                let group = self.grouper.group_of(op);
                if group == self.tallies.len() {
                    self.tallies.push(Tally::default());
                }
                self.tallies[group].add(op, self.pmu_slot);
                if !self.skips_percentiles {
                    self.tallies[group].times.add(op.op.usec.0);
                }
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
        self.grouper.keys()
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

    /// The shape of the group's first op.
    pub(crate) fn shape_of(&self, group: &Group) -> Arc<Shape> {
        self.tallies[group.number].first_shape()
    }

    /// The costliest first.
    pub fn groups(&self, chip: Option<&Chip>) -> Vec<Group> {
        let tallies = self.tallies.iter().zip(self.grouper.identities()).enumerate();
        let mut groups: Vec<Group> = tallies
            .map(|(number, (tally, identity))| tally.group(number, identity, self.totals.op_usec, chip))
            .collect();
        Sort::TotalUsec.apply(&mut groups);
        groups
    }
}
