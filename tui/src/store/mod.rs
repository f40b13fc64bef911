//! The whole log in memory, indexed so that a frame costs the same at any zoom.
//!
//! Batches are kept as they came, at 16 bytes a span. Each row of the timeline is a [`TimelineLane`]: a tree of
//! summaries over them, which drawing opens only where a summary is wider than a column.

mod bars;
mod columns;
mod lane;

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use hexprof_analyzer::{Labelled, LabelledOp};

pub(crate) use self::bars::{BarItem, Indexed, LaneId, LaneKind, Paint};
pub(crate) use self::columns::{Columns, TimeColumn};
use self::lane::TimelineLane;

/// From this many spans, a list is shrunk in place and not copied.
const LARGE_LIST: usize = 1 << 16;

/// A batch as it is kept.
pub(crate) struct Stored {
    pub(crate) labelled: Labelled,
    /// Where each op lies on the log's clock, in nanoseconds.
    pub(crate) windows: Box<[Range<u64>]>,
}

impl Stored {
    pub(crate) fn new(mut labelled: Labelled) -> Self {
        for thread in &mut labelled.batch.threads {
            // Shrinking a small list in place would leave a hole beside it, and copying a large one double it.
            if thread.spans.len() < LARGE_LIST {
                thread.spans = thread.spans.clone();
            }
            thread.spans.shrink_to_fit();
        }
        labelled.batch.ops.shrink_to_fit();
        labelled.labels.shrink_to_fit();
        Self { windows: labelled.placement.windows(&labelled.batch.ops).collect(), labelled }
    }

    pub(crate) fn op(&self, index: usize) -> LabelledOp<'_> {
        self.labelled.all_ops().nth(index).expect("an `OpId` comes from its own batch")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OpId {
    pub(crate) batch: usize,
    pub(crate) index: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Earlier,
    Later,
}

#[derive(Default)]
pub(crate) struct Store {
    batches: Vec<Arc<Stored>>,
    /// The lines of each batch's ops, side by side so that a search does not leave the cache.
    lines: Vec<RangeInclusive<u64>>,
    lanes: BTreeMap<LaneId, TimelineLane>,
    sessions: BTreeMap<usize, Arc<str>>,
    extent: Option<Range<u64>>,
}

impl Store {
    pub(crate) fn add(&mut self, Indexed { stored, leaves }: Indexed) {
        let batch = &stored.labelled.batch;
        for bars::LaneLeaf { id, leaf } in leaves {
            let known = self.extent.get_or_insert(leaf.summary.time());
            let new = leaf.summary.time();
            *known = known.start.min(new.start)..known.end.max(new.end);
            self.sessions.entry(batch.session.id).or_insert_with(|| Arc::clone(&batch.session.name));
            self.lanes.entry(id).or_default().push(leaf);
        }
        let line = |op: Option<&hexprof_model::Op>| op.map_or(0, |op| op.line);
        self.lines.push(line(batch.ops.first())..=line(batch.ops.last()));
        self.batches.push(stored);
    }

    /// From the first thing to draw to the last; `None` while there is nothing.
    pub(crate) fn extent(&self) -> Option<Range<u64>> {
        self.extent.clone()
    }

    pub(crate) fn lanes(&self) -> impl Iterator<Item = LaneId> {
        self.lanes.keys().copied()
    }

    pub(crate) fn sessions(&self) -> &BTreeMap<usize, Arc<str>> {
        &self.sessions
    }

    pub(crate) fn batch(&self, number: usize) -> &Stored {
        &self.batches[number]
    }

    pub(crate) fn op(&self, id: OpId) -> LabelledOp<'_> {
        self.batches[id.batch].op(id.index)
    }

    pub(crate) fn window(&self, id: OpId) -> Range<u64> {
        self.batches[id.batch].windows[id.index].clone()
    }

    pub(crate) fn paint(&self, lane: LaneId, columns: &mut Columns) {
        if let Some(lane) = self.lanes.get(&lane) {
            lane.paint(&self.batches, columns);
        }
    }

    pub(crate) fn op_on_line(&self, line: u64) -> Option<OpId> {
        let mut candidates = self.lines.iter().enumerate().filter(|(_, lines)| lines.contains(&line));
        candidates.find_map(|(batch, _)| {
            let ops = &self.batches[batch].labelled.batch.ops;
            Some(OpId { batch, index: ops.binary_search_by_key(&line, |op| op.line).ok()? })
        })
    }

    /// The session's op that runs at `time`, or else the nearest one.
    pub(crate) fn op_near(&self, session: usize, time: u64) -> Option<OpId> {
        let lane = self.lanes.get(&LaneId { session: Some(session), kind: LaneKind::Ops })?;
        match lane.nearest(&self.batches, time)? {
            BarItem::Op(id) => Some(id),
            _ => None,
        }
    }

    /// The next selected op from `from` that is `wanted`, in the log's order.
    pub(crate) fn find(
        &self,
        from: OpId,
        direction: Direction,
        mut wanted: impl FnMut(LabelledOp) -> bool,
    ) -> Option<OpId> {
        let is_later = direction == Direction::Later;
        let in_batch = |batch: usize| {
            let side = if is_later { from.index + 1..usize::MAX } else { 0..from.index };
            let ops = self.batches[batch].labelled.selected_ops();
            let mut found = ops.filter(|op| (batch != from.batch || side.contains(&op.index)) && wanted(*op));
            Some(OpId { batch, index: if is_later { found.next() } else { found.last() }?.index })
        };
        if is_later {
            (from.batch..self.batches.len()).find_map(in_batch)
        } else {
            (0..=from.batch).rev().find_map(in_batch)
        }
    }
}
