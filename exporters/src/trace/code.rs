//! What only the emulator knows of a session: its threads' calls and waits, and when DMA and HMX really worked.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use hexprof_analyzer::code::{direction_name, pushing_frame};
use hexprof_analyzer::{Labelled, Placement};
use hexprof_model::Cycles;
use hexprof_model::code::{CodeProfile, Descriptor, Interval, IntervalKind, Place, SourceFrame};

use super::sink::{Arg, Slice, TrackId};
use super::tracks::{Canvas, SliceTrack};

/// These tracks come after those of the log's own events.
const CALLS_RANK: u64 = 3000;
const TRANSFERS_RANK: u64 = 4000;
const HMX_RANK: u64 = 5000;

/// Cycles since an op began, as nanoseconds of the trace.
struct OpClock<'a> {
    placement: &'a Placement,
    start: Cycles,
}

impl OpClock<'_> {
    fn window(&self, cycles: &Range<u64>) -> Range<u64> {
        self.placement.at(self.start + Cycles(cycles.start))
            ..self.placement.at(self.start + Cycles(cycles.end))
    }
}

pub(super) struct CodeTracks {
    process: TrackId,
    /// By the thread's number.
    calls: BTreeMap<u32, SliceTrack>,
    transfers: BTreeMap<u32, SliceTrack>,
    hmx: SliceTrack,
}

impl CodeTracks {
    pub(super) fn new(process: TrackId) -> Self {
        let hmx = SliceTrack::flat("true HMX", Some(process), HMX_RANK);
        Self { process, calls: BTreeMap::new(), transfers: BTreeMap::new(), hmx }
    }

    pub(super) fn draw(
        &mut self,
        canvas: &mut Canvas,
        labelled: &Labelled,
        placement: &Placement,
    ) -> io::Result<()> {
        for op in labelled.selected_ops() {
            let Some((profile, start)) = op.op.code.as_deref().zip(op.op.start) else { continue };
            let clock = OpClock { placement, start };
            let mut intervals: Vec<_> = profile.intervals.iter().collect();
            intervals.sort_by_key(|interval| {
                (interval.cycles.start, Reverse(interval.cycles.end), depth(interval))
            });
            for interval in intervals {
                self.draw_interval(canvas, profile, interval, &clock)?;
            }
            let mut descriptors: Vec<_> = profile.descriptors.iter().collect();
            descriptors.sort_by_key(|descriptor| descriptor.cycles.start);
            for descriptor in descriptors {
                self.draw_transfer(canvas, descriptor, &clock)?;
            }
        }
        Ok(())
    }

    fn draw_interval(
        &mut self,
        canvas: &mut Canvas,
        profile: &CodeProfile,
        interval: &Interval,
        clock: &OpClock,
    ) -> io::Result<()> {
        let window = clock.window(&interval.cycles);
        let number = interval.thread;
        let calls = self.calls.entry(number).or_insert_with(|| {
            let thread = profile.threads.iter().find(|thread| thread.number == number);
            let name = format!("stack {number} {}", thread.map_or("", |thread| &thread.name));
            SliceTrack::nesting(name.trim_end(), Some(self.process), CALLS_RANK + u64::from(number))
        });
        match &interval.kind {
            IntervalKind::Call(place) => {
                let caller = caller_of(place).map(SourceFrame::to_string);
                let args = Vec::from_iter(caller.as_deref().map(|caller| Arg::text("called_from", caller)));
                calls
                    .draw(canvas, &Slice { args: &args, ..Slice::new(window, place.site.function(), "call") })
            }
            IntervalKind::Wait(cause) => calls.draw(canvas, &Slice::new(window, cause.label(), "wait")),
            IntervalKind::Hmx(multiplies) => {
                let args =
                    [Arg::number("tile_multiplies", *multiplies), Arg::number("thread", number.into())];
                self.hmx.draw(canvas, &Slice { args: &args, ..Slice::new(window, "multiply", "hmx") })
            }
            _ => Ok(()),
        }
    }

    fn draw_transfer(
        &mut self,
        canvas: &mut Canvas,
        descriptor: &Descriptor,
        clock: &OpClock,
    ) -> io::Result<()> {
        let number = descriptor.thread;
        let row = self.transfers.entry(number).or_insert_with(|| {
            SliceTrack::flat(
                format!("true DMA {number}"),
                Some(self.process),
                TRANSFERS_RANK + u64::from(number),
            )
        });
        let pusher = pushing_frame(&descriptor.place).map(SourceFrame::to_string).unwrap_or_default();
        let args = [
            Arg::text("pushed_by", &pusher),
            Arg::number("bytes", descriptor.bytes()),
            Arg::number("row_bytes", descriptor.row_bytes.into()),
            Arg::number("rows", descriptor.rows.into()),
            Arg::number("queued_cycles", descriptor.cycles.start.saturating_sub(descriptor.pushed)),
            Arg::number("waited_cycles", descriptor.waited),
        ];
        let name = direction_name(descriptor.direction);
        row.draw(
            canvas,
            &Slice { args: &args, ..Slice::new(clock.window(&descriptor.cycles), name, "transfer") },
        )
    }
}

/// Of two intervals over the same time, the deeper is drawn under the other.
fn depth(interval: &Interval) -> usize {
    match &interval.kind {
        IntervalKind::Call(place) => place.callers.len(),
        _ => usize::MAX,
    }
}

fn caller_of(place: &Place) -> Option<&SourceFrame> {
    place.callers.last()?.frames.first()
}
