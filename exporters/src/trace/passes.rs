//! The track of passes, which span sessions. It stands in the first one's process.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use hexprof_analyzer::{Label, Labelled, Placement};

use super::sink::{Arg, Slice, TrackId};
use super::tracks::{Canvas, SliceTrack};

/// Sessions' parts of a pass come no further apart than this many passes.
const PASSES_OPEN: usize = 32;

pub(super) struct PassTrack {
    row: SliceTrack,
    open: BTreeMap<u32, PassSlice>,
}

struct PassSlice {
    /// That of its latest op.
    label: Label,
    window: Range<u64>,
}

impl PassTrack {
    pub(super) fn new(process: TrackId) -> Self {
        Self { row: SliceTrack::flat("Graph passes", Some(process), 1), open: BTreeMap::new() }
    }

    /// A pass's slice reaches from the first of its selected ops to the last.
    pub(super) fn add(
        &mut self,
        canvas: &mut Canvas,
        labelled: &Labelled,
        placement: &Placement,
    ) -> io::Result<()> {
        for (label, window) in labelled
            .labels
            .iter()
            .zip(placement.windows(&labelled.batch.ops))
            .filter(|(label, _)| label.selected)
        {
            let pass = self
                .open
                .entry(label.pass)
                .or_insert_with(|| PassSlice { label: *label, window: window.clone() });
            pass.label = *label;
            pass.window = pass.window.start.min(window.start)..pass.window.end.max(window.end);
        }
        self.draw_all_but(canvas, PASSES_OPEN)
    }

    pub(super) fn draw_all_but(&mut self, canvas: &mut Canvas, kept: usize) -> io::Result<()> {
        while self.open.len() > kept
            && let Some((pass, PassSlice { label, window })) = self.open.pop_first()
        {
            let mut args = vec![Arg::number("pass", pass.into())];
            args.extend(label.tokens.map(|tokens| Arg::number("tokens", tokens.into())));
            self.row
                .draw(canvas, &Slice { args: &args, ..Slice::new(window, label.phase.name(), "pass") })?;
        }
        Ok(())
    }
}
