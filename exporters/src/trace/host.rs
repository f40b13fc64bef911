//! The host's track: printing the profile, and the other time in which no NPU works.

use std::io;

use hexprof_analyzer::{Basis, Placement};
use hexprof_model::Batch;

use super::sink::{Slice, TrackId};
use super::tracks::{Canvas, SliceTrack};

pub(super) struct HostTrack {
    row: SliceTrack,
    busy_until: Option<BatchEnd>,
}

/// When the last batch, or its printing, was over.
#[derive(Clone, Copy)]
struct BatchEnd {
    run: usize,
    time_ns: u64,
}

impl HostTrack {
    pub(super) fn new(process: TrackId) -> Self {
        Self { row: SliceTrack::flat("Host", Some(process), 1), busy_until: None }
    }

    /// The time of a batch that is not drawn must not be shown as host time.
    pub(super) fn skip(&mut self) {
        self.busy_until = None;
    }

    /// A simulated log's host time is made up, and gets no slices.
    pub(super) fn add(
        &mut self,
        canvas: &mut Canvas,
        batch: &Batch,
        placement: &Placement,
    ) -> io::Result<()> {
        if placement.basis != Basis::HostTime || batch.run.simulated {
            self.skip();
            return Ok(());
        }
        let before = self.busy_until.filter(|end| end.run == batch.run.index).map(|end| end.time_ns);
        // The time of lost ops is unknown, so their batch may have begun earlier.
        if let Some(idle_from) = before.filter(|time| *time < placement.start_ns && !batch.lost_ops) {
            self.row.draw(canvas, &Slice::new(idle_from..placement.start_ns, "other host time", "host"))?;
        }
        let printing = placement.printing().filter(|window| !window.is_empty());
        let end = printing.as_ref().map_or(0, |window| window.end).max(placement.end_ns);
        self.busy_until = Some(BatchEnd { run: batch.run.index, time_ns: before.unwrap_or(0).max(end) });
        printing.map_or(Ok(()), |window| {
            self.row.draw(canvas, &Slice::new(window, "printing the profile", "host"))
        })
    }
}
