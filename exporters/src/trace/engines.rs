//! A session's HVX threads, HMX and DMA.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use hexprof_analyzer::{Labelled, Placement};
use hexprof_model::{Batch, EventKind, Span, ThreadTrace};

use super::arrows::Arrows;
use super::sink::{Arg, Slice, TrackId};
use super::tracks::{Canvas, CounterTrack, SliceTrack};

// A track with a lower rank is listed first.
const DEPTH_RANK: u64 = 1;
const LOST_RANK: u64 = 2;
const HMX_RANK: u64 = 2;
const FIRST_HVX_RANK: u64 = 3;
/// Added to a thread's rank for its DMA track, so that those come after all the engines.
const DMA_RANK_OFFSET: u64 = 1000;

/// One number can be an HVX thread in one run and the HMX thread in another.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ThreadKey {
    is_hmx: bool,
    number: u16,
}

struct ThreadRows {
    work: SliceTrack,
    dma: SliceTrack,
}

pub(super) struct EngineTracks {
    parent: TrackId,
    threads: BTreeMap<ThreadKey, ThreadRows>,
    depth: CounterTrack,
    lost: CounterTrack,
    /// The start and the end of each DMA span. Each is twice its time, plus 1 for a start, so that it sorts as one
    /// number.
    edges: Vec<u64>,
}

impl EngineTracks {
    pub(super) fn new(process: TrackId) -> Self {
        Self {
            parent: process,
            threads: BTreeMap::new(),
            depth: CounterTrack::new("DMA depth", process, DEPTH_RANK),
            lost: CounterTrack::new("threads whose events were lost", process, LOST_RANK),
            edges: Vec::new(),
        }
    }

    /// Spans outside every op, such as the batch's flushes, are drawn only if the whole batch is.
    pub(super) fn draw(
        &mut self,
        canvas: &mut Canvas,
        labelled: &Labelled,
        placement: &Placement,
        arrows: &mut Arrows,
    ) -> io::Result<()> {
        let batch = &labelled.batch;
        let is_whole = labelled.labels.iter().all(|label| label.selected);
        for trace in &batch.threads {
            if is_whole {
                self.draw_spans(canvas, batch, trace, &trace.spans, placement, arrows)?;
                continue;
            }
            for (start, end) in labelled.selected_ops().filter_map(|op| op.op.start.zip(op.op.end())) {
                self.draw_spans(canvas, batch, trace, trace.spans_between(start, end), placement, arrows)?;
            }
        }
        self.draw_depth(canvas)?;
        let mut losses: Vec<u64> =
            batch.threads.iter().filter_map(|trace| Some(placement.at(trace.lost_from?))).collect();
        losses.sort_unstable();
        for (threads, time_ns) in (1..).zip(losses) {
            self.lost.set(canvas, time_ns, threads)?;
        }
        self.lost.set(canvas, placement.end_ns, 0)
    }

    fn draw_spans(
        &mut self,
        canvas: &mut Canvas,
        batch: &Batch,
        trace: &ThreadTrace,
        spans: &[Span],
        placement: &Placement,
        arrows: &mut Arrows,
    ) -> io::Result<()> {
        let rows = self
            .threads
            .entry(ThreadKey { is_hmx: trace.is_hmx, number: trace.thread })
            .or_insert_with(|| {
                let name = if trace.is_hmx { "HMX".to_owned() } else { format!("HVX {}", trace.thread) };
                let rank = if trace.is_hmx { HMX_RANK } else { FIRST_HVX_RANK + u64::from(trace.thread) };
                ThreadRows {
                    work: SliceTrack::nesting(name, Some(self.parent), rank),
                    dma: SliceTrack::flat(
                        format!("Thread {} DMA", trace.thread),
                        Some(self.parent),
                        DMA_RANK_OFFSET + rank,
                    ),
                }
            });
        for span in spans {
            let window: Range<u64> = placement.at(span.start())..placement.at(span.end());
            let row = if span.kind() == EventKind::DMA {
                self.edges.extend([window.start.saturating_mul(2) | 1, window.end.saturating_mul(2) & !1]);
                &mut rows.dma
            } else {
                &mut rows.work
            };
            let args = [Arg::number("info", span.info().into())];
            let mut slice =
                Slice { args: &args, ..Slice::new(window, batch.run.event_name(span.kind()), "trace") };
            let ends = arrows.take(trace.thread, *span);
            if let Some(ends) = &ends {
                slice.flows_out = &ends.outgoing;
                slice.flows_in = &ends.incoming;
            }
            row.draw(canvas, &slice)?;
        }
        Ok(())
    }

    fn draw_depth(&mut self, canvas: &mut Canvas) -> io::Result<()> {
        self.edges.sort_unstable();
        let mut depth = 0_i64;
        for moment in self.edges.chunk_by(|a, b| a / 2 == b / 2) {
            depth += moment.iter().map(|edge| if edge & 1 == 1 { 1 } else { -1 }).sum::<i64>();
            self.depth.set(canvas, moment[0] / 2, depth.unsigned_abs())?;
        }
        self.edges.clear();
        Ok(())
    }
}
