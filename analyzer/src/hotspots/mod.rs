//! Op time by group.

mod cells;
mod group;
mod histogram;
mod key;
mod rates;
mod sort;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use hexprof_model::chip::Chip;
use hexprof_model::{Micros, Shape};
use serde::Serialize;

use self::cells::{Cells, OpCell};
use self::group::GroupSums;
pub use self::group::{Group, Roofline};
pub(crate) use self::histogram::Histogram;
pub use self::key::{Grouper, Identity, Key};
pub(crate) use self::rates::impossible_rate;
pub use self::sort::Sort;
use crate::Labelled;

/// The keys of a [`ShapeGroup`].
pub(crate) const SHAPE_KEYS: [Key; 4] = [Key::Op, Key::Shape, Key::Kernel, Key::Phase];

/// The groups of one shape, kernel and phase, or several of them that differ only in dims and types.
pub(crate) struct ShapeGroup {
    pub(crate) group: Group,
    /// The costliest one. In a log of thousands of shapes, it may lack its tensors.
    pub(crate) shape: Arc<Shape>,
    /// How many it stands for.
    pub(crate) shapes: u64,
}

/// The sums over the selected ops. A batch line is not an op. An op that several NPUs shared counts once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// The number of ops.
    pub ops: u64,
    /// The batches that hold them. Chunks of ops that have no batch line do not count.
    pub batches: u64,
    /// Event lines. In a batch that is only partly selected, both ends of the selected ops' spans.
    pub events: u64,
    /// The time of those ops.
    pub op_usec: Micros,
}

/// A session's own ops and time, whether or not it was the slowest of its group.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SessionTotals {
    /// The session's name, such as `HTP0`.
    pub name: String,
    /// The number of its selected ops.
    pub ops: u64,
    /// The time of those ops.
    pub op_usec: Micros,
}

/// The fold that sums the selected ops' time by group.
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
    /// An empty fold that groups by `keys`. `pmu_slot` is the counter, from 0, whose mean and maximum each
    /// group reports.
    pub fn new(keys: &[Key], pmu_slot: Option<usize>) -> Self {
        Self { cells: Cells::new(keys), pmu_slot, totals: Totals::default(), sessions: Vec::new() }
    }

    /// Adds the batch's selected ops.
    pub fn add(&mut self, labelled: &Labelled) {
        let batch = &labelled.batch;
        if self.sessions.len() <= batch.session.id {
            self.sessions.resize_with(batch.session.id + 1, SessionTotals::default);
        }
        // The sums are kept in locals for the loop, which runs for every op of a log.
        let mut totals = self.totals;
        let mut selected = 0;
        let mut uncounted_usec = Micros(0);
        let mut counted_usec = Micros(0);
        for op in labelled.selected_ops() {
            selected += 1;
            if op.label.counted {
                self.cells.of(op).add(batch, op.op, totals.ops, self.pmu_slot);
                totals.ops += 1;
                counted_usec += op.op.usec;
            } else {
                uncounted_usec += op.op.usec;
            }
        }
        totals.op_usec += counted_usec;
        self.totals = totals;
        let session = &mut self.sessions[batch.session.id];
        if session.ops == 0 {
            session.name = batch.session.name.to_string();
        }
        session.ops += selected;
        session.op_usec += counted_usec + uncounted_usec;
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

    /// The keys that it groups by.
    pub fn keys(&self) -> &[Key] {
        &self.cells.keys
    }

    /// The sums over all groups.
    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// The sessions that have a selected op, in order of name.
    pub fn sessions(&self) -> Vec<SessionTotals> {
        let mut sessions: Vec<_> = self.sessions.iter().filter(|session| session.ops > 0).cloned().collect();
        sessions.sort_by(|a, b| a.name.cmp(&b.name));
        sessions
    }

    /// All groups, the costliest first. Without a chip they have no roofs.
    pub fn groups(&self, chip: Option<&Chip>) -> Vec<Group> {
        let mut groups: Vec<_> = self.each_group(chip).collect();
        groups.sort_by_cached_key(|group| Reverse(group.total_usec));
        groups
    }

    /// In order of first appearance. Each is made when it is asked for.
    pub(crate) fn each_group<'a>(
        &'a self,
        chip: Option<&'a Chip>,
    ) -> impl ExactSizeIterator<Item = Group> + 'a {
        let grouped = self.cells.grouped(self.keys()).into_iter().enumerate();
        grouped.map(move |(number, cells)| self.group(number, &cells, self.keys(), chip))
    }

    fn group(&self, number: usize, cells: &[&OpCell], keys: &[Key], chip: Option<&Chip>) -> Group {
        let identity = self.cells.identity(cells[0], keys, &self.sessions);
        GroupSums::of(cells).group(number, identity, self.totals.op_usec, chip)
    }

    /// By [`SHAPE_KEYS`], the costliest first. Beyond the first `most`, shapes are taken together: a growing
    /// context gives each token new ones, which matter only in their sum.
    pub(crate) fn shape_groups(&self, most: usize, chip: Option<&Chip>) -> Vec<ShapeGroup> {
        let mut grouped = self.cells.grouped(&SHAPE_KEYS);
        grouped.sort_by_cached_key(|cells| Reverse(cells.iter().map(|cell| cell.usec).sum::<Micros>()));
        let mut rest: BTreeMap<_, (u64, Vec<&OpCell>)> = BTreeMap::new();
        for cells in grouped.drain(most.min(grouped.len())..) {
            let first: &OpCell = cells[0];
            let key = (first.shape.op.as_str(), first.shape.kernel.path(), first.shape.layout, first.phase());
            let (shapes, all) = rest.entry(key).or_default();
            *shapes += 1;
            all.extend(cells);
        }
        let all = grouped.into_iter().map(|cells| (1, cells)).chain(rest.into_values()).enumerate();
        let mut groups: Vec<_> = all
            .map(|(number, (shapes, cells))| ShapeGroup {
                group: self.group(number, &cells, &SHAPE_KEYS, chip),
                shape: Arc::clone(&cells[0].shape),
                shapes,
            })
            .collect();
        groups.sort_by_key(|entry| Reverse(entry.group.total_usec));
        groups
    }
}
