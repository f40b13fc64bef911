//! The host's track: printing the profile, and the other time in which no NPU works.

use std::io;

use hexprof_analyzer::{Basis, Placement};
use hexprof_model::Batch;

use super::sink::{Slice, TrackId};
use super::tracks::{Canvas, Row};

pub(super) struct HostTrack {
    row: Row,
    /// The run of the last batch, and the time up to which it or its printing went on.
    busy_until: Option<(usize, u64)>,
}

impl HostTrack {
    pub(super) fn new(process: TrackId) -> Self {
        Self { row: Row::flat("Host", Some(process), 1), busy_until: None }
    }

    /// A batch that is not drawn must not pass for host time.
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
        let before = self.busy_until.filter(|(run, _)| *run == batch.run.index).map(|(_, time)| time);
        // The time of lost ops is unknown, so their batch may have begun earlier.
        if let Some(idle_from) = before.filter(|time| *time < placement.start_ns && !batch.lost_ops) {
            self.row.draw(canvas, &Slice::new(idle_from..placement.start_ns, "other host time", "host"))?;
        }
        let printing = placement.printing().filter(|window| !window.is_empty());
        let end = printing.as_ref().map_or(0, |window| window.end).max(placement.end_ns);
        self.busy_until = Some((batch.run.index, before.unwrap_or(0).max(end)));
        printing.map_or(Ok(()), |window| {
            self.row.draw(canvas, &Slice::new(window, "printing the profile", "host"))
        })
    }
}
