//! DMA transfers by the line that pushed them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hexprof_model::Direction;
use hexprof_model::code::{Descriptor, Place, SourceFrame};
use serde::Serialize;

use super::by_place::ByPlace;

/// The descriptors of one direction that one line pushed.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PushRow {
    /// The function that called the DMA queue, and its line.
    #[serde(flatten)]
    pub frame: SourceFrame,
    /// `read` into VTCM, `write` out of it, or `copy`.
    pub direction: &'static str,
    /// How many.
    pub descriptors: u64,
    /// All that they moved.
    pub bytes: u64,
    /// Their rows.
    pub rows: u64,
    /// The mean length of a row.
    pub row_bytes: f64,
    /// The time that the engines worked on them.
    pub engine_cycles: u64,
    /// The time that threads really waited for them.
    pub wait_cycles: u64,
    /// Of that, what an earlier push could hide, because the thread's engine was idle before it. Inferred.
    pub hideable_wait_cycles: u64,
}

impl PushRow {
    fn add(&mut self, other: &Self) {
        self.direction = other.direction;
        for (sum, more) in [
            (&mut self.descriptors, other.descriptors),
            (&mut self.bytes, other.bytes),
            (&mut self.rows, other.rows),
            (&mut self.engine_cycles, other.engine_cycles),
            (&mut self.wait_cycles, other.wait_cycles),
            (&mut self.hideable_wait_cycles, other.hideable_wait_cycles),
        ] {
            *sum = sum.saturating_add(more);
        }
        self.row_bytes = self.bytes as f64 / self.rows.max(1) as f64;
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Pushes(ByPlace<PushRow, &'static str>);

impl Pushes {
    /// Adds one op's descriptors.
    pub(super) fn add(&mut self, descriptors: &[Descriptor]) {
        let mut in_order: Vec<_> = descriptors.iter().filter(|descriptor| descriptor.bytes() > 0).collect();
        in_order.sort_by_key(|descriptor| (descriptor.thread, descriptor.cycles.start));
        for of_thread in in_order.chunk_by(|a, b| a.thread == b.thread) {
            // A thread's first transfer cannot start earlier, and a write must wait for its data.
            let mut engine_free = None;
            for descriptor in of_thread {
                let idle = engine_free.map_or(0, |free| descriptor.pushed.saturating_sub(free));
                let hideable =
                    if descriptor.direction == Direction::Read { idle.min(descriptor.waited) } else { 0 };
                engine_free = Some(descriptor.cycles.end);
                let row = PushRow {
                    direction: direction_name(descriptor.direction),
                    descriptors: 1,
                    bytes: descriptor.bytes(),
                    rows: descriptor.rows.into(),
                    engine_cycles: descriptor.cycles.end.saturating_sub(descriptor.cycles.start),
                    wait_cycles: descriptor.waited,
                    hideable_wait_cycles: hideable,
                    ..PushRow::default()
                };
                self.0.entry(&descriptor.place, row.direction).add(&row);
            }
        }
    }

    /// The longest waits first, and then the most bytes.
    pub(super) fn rows(&self) -> Vec<PushRow> {
        let mut sums: BTreeMap<_, PushRow> = BTreeMap::new();
        for (place, row) in self.0.iter() {
            let frame = pushing_frame(place).cloned().unwrap_or_default();
            sums.entry((frame.clone(), row.direction))
                .or_insert(PushRow { frame, ..PushRow::default() })
                .add(row);
        }
        let mut rows: Vec<_> = sums.into_values().collect();
        rows.sort_by_key(|row| Reverse((row.wait_cycles, row.bytes)));
        rows
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (place, row) in other.0.iter() {
            self.0.entry(place, row.direction).add(row);
        }
    }
}

/// `read`, `write` or `copy`.
pub fn direction_name(direction: Direction) -> &'static str {
    match direction {
        Direction::Read => "read",
        Direction::Write => "write",
        _ => "copy",
    }
}

/// The frame that asked for a transfer. All transfers pass through the same few lines of a queue, whose
/// outermost function is told by its name, such as `dma_queue_push`.
pub fn pushing_frame(place: &Place) -> Option<&SourceFrame> {
    /// A function further out is a kernel that only has DMA in its name.
    const DEEPEST_QUEUE: usize = 5;
    let is_queue = |frame: &SourceFrame| {
        frame.function.trim_start_matches('_').starts_with("dm") || frame.function.starts_with("Q6_dm")
    };
    let frames: Vec<_> = place.frames().take(DEEPEST_QUEUE + 1).collect();
    let caller = frames.array_windows().rfind(|[called, _]| is_queue(called)).map(|[_, caller]| *caller);
    caller.or(frames.first().copied())
}
