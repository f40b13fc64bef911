//! Tiles of the HMX kernels: one for each job.
//!
//! A chunk is prepared and written out while its neighbours' jobs run. So by time alone, an HVX span could belong
//! to either of two jobs. Thread 0 takes part in every parallel step, so counting its steps shows which job it is.
//! Each span of another thread belongs to the step in which it ends.

use hexprof_model::{Batch, Cycles, EventKind, Op, Span};

use super::{Stage, Step, Tile};

/// A larger fall in `info` is its 15 bits wrapping.
const LARGEST_RESTART: u16 = 1 << 14;
const SHORTEST_JOIN: Cycles = Cycles(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HmxKernel {
    Convolution,
    Product,
}

impl HmxKernel {
    fn stage_of(self, span: Span) -> Option<Stage> {
        match (self, span.kind()) {
            (Self::Convolution, EventKind::HVX_W_PREP) | (Self::Product, EventKind::HVX_A_PREP) => {
                Some(Stage::Resident)
            }
            (Self::Convolution, EventKind::HVX_A_PREP)
            | (Self::Product, EventKind::HVX_W_DEQUANT | EventKind::HVX_A_QUANT) => Some(Stage::Prepare),
            (_, EventKind::HVX_O_PROC) => Some(Stage::Output),
            _ => None,
        }
    }
}

pub(super) fn of(batch: &Batch, op: &Op, kernel: HmxKernel) -> Vec<Tile> {
    let Some((hmx, jobs)) = batch.spans_of(op).find(|(trace, _)| trace.is_hmx) else { return Vec::new() };
    let jobs: Vec<Span> = jobs.iter().copied().filter(|span| span.kind() == EventKind::HMX_COMP).collect();
    let mut tiles: Vec<Tile> = jobs.iter().map(|job| Tile::new(hmx.thread, *job)).collect();
    if jobs.is_empty() {
        return tiles;
    }
    let mut schedule = JobOrder { kernel, jobs, prepare_from: Vec::new(), output_from: Vec::new() };
    for (trace, spans) in batch.spans_of(op).filter(|(trace, _)| !trace.is_hmx) {
        if trace.thread == 0 {
            schedule.count_steps(spans, second_share(batch, op));
        }
        schedule.deal(trace.thread, spans, &mut tiles);
    }
    let mut block = 0;
    for tile in &mut tiles[1..] {
        block += usize::from(tile.steps(Stage::Resident).next().is_some());
        tile.block = block;
    }
    tiles
}

/// Where thread 1's share of a convolution's first chunk starts. Past it, thread 0 is in the second chunk.
fn second_share(batch: &Batch, op: &Op) -> Option<u16> {
    let spans_of = |thread| Some(batch.spans_of(op).find(|(trace, _)| trace.thread == thread)?.1.iter());
    let weights = spans_of(0)?.find(|span| span.kind() == EventKind::HVX_W_PREP)?;
    let first =
        spans_of(1)?.find(|span| span.kind() == EventKind::HVX_A_PREP && span.start() > weights.start());
    first.map(|span| span.info())
}

/// Whether a join lies between two like spans of a convolution that follow each other on thread 0.
fn begins_step(earlier: Span, span: Span, ring: &DmaRing, second_share: Option<u16>) -> bool {
    let fall = earlier.info().checked_sub(span.info()).filter(|fall| *fall < LARGEST_RESTART);
    if span.kind() != EventKind::HVX_O_PROC {
        return fall.is_some() || second_share.is_some_and(|at| earlier.info() < at && at < span.info());
    }
    // A step that is all padding writes nothing, so only the pause shows its end.
    let has_paused = !ring.pushed && span.start() - earlier.end().max(ring.busy_until) > SHORTEST_JOIN;
    fall > Some(0) || ring.has_drained_by(span.start()) || has_paused
}

struct JobOrder {
    kernel: HmxKernel,
    jobs: Vec<Span>,
    prepare_from: Vec<TileStart>,
    output_from: Vec<TileStart>,
}

/// From this time on, a stage works for this tile.
struct TileStart {
    time: Cycles,
    tile: usize,
}

impl JobOrder {
    /// `counted` if the order of the jobs allows it, or else the nearest tile that it does allow.
    fn tile_of(&self, stage: Stage, span: Span, counted: Option<usize>) -> usize {
        let allowed = if stage == Stage::Output {
            let ended = self.jobs.partition_point(|job| job.end() <= span.start()).saturating_sub(1);
            counted.map_or(ended, |_| ended.saturating_sub(1))..=ended
        } else {
            let next = self.jobs.partition_point(|job| job.start() < span.end());
            next..=next + usize::from(stage == Stage::Prepare)
        };
        counted.unwrap_or(0).clamp(*allowed.start(), *allowed.end()).min(self.jobs.len() - 1)
    }

    fn count_steps(&mut self, spans: &[Span], second_share: Option<u16>) {
        let mut previous = None::<(Stage, Span)>;
        let mut ring = DmaRing::default();
        let mut next_prepared = 0_usize;
        let mut next_written = 0;
        let mut step_start = Some(Cycles(0));
        for &span in spans {
            let since = *step_start.get_or_insert(span.start());
            let Some(stage) = self.kernel.stage_of(span) else {
                ring.note(span);
                continue;
            };
            let goes_on = previous.is_some_and(|(earlier_stage, earlier)| {
                self.kernel == HmxKernel::Convolution
                    && earlier_stage == stage
                    && !begins_step(earlier, span, &ring, second_share)
            });
            let counted = if stage == Stage::Output { next_written } else { next_prepared };
            let tile = self.tile_of(stage, span, Some(counted.saturating_sub(usize::from(goes_on))));
            match stage {
                Stage::Prepare => {
                    self.prepare_from.push(TileStart { time: since, tile });
                    next_prepared = tile + 1;
                    step_start = None;
                }
                Stage::Output => {
                    self.output_from.push(TileStart { time: span.start(), tile });
                    next_written = tile + 1;
                }
                _ => {
                    next_prepared = tile;
                    next_written = tile;
                }
            }
            previous = Some((stage, span));
            ring.pushed = false;
        }
    }

    fn deal(&self, thread: u16, spans: &[Span], tiles: &mut [Tile]) {
        let placed = spans.iter().filter_map(|&span| {
            let stage = self.kernel.stage_of(span)?;
            let marks = if stage == Stage::Output { &self.output_from } else { &self.prepare_from };
            let mark = marks[..marks.partition_point(|mark| mark.time < span.end())].last();
            Some((Step { stage, thread, span }, self.tile_of(stage, span, mark.map(|mark| mark.tile))))
        });
        let work: Vec<(Step, usize)> = placed.collect();
        let mut upcoming = work.iter().peekable();
        let mut ring = DmaRing::default();
        let mut writing = None;
        for &span in spans {
            if let Some(&(step, tile)) = upcoming.next_if(|(step, _)| step.span == span) {
                tiles[tile].steps.push(step);
                writing =
                    (step.stage == Stage::Output && self.kernel == HmxKernel::Convolution).then_some(tile);
                ring.pushed = false;
            } else if span.kind() == EventKind::DMA {
                // A thread waits for its last writes before it reads the next chunk.
                writing = writing.filter(|_| !ring.has_drained_by(span.start()));
                ring.note(span);
                let reader = work.get(work.partition_point(|(step, _)| step.span.start() < span.end()));
                let mut add = |stage, tile: usize| tiles[tile].steps.push(Step { stage, thread, span });
                match (writing, reader) {
                    (Some(tile), _) => add(Stage::Store, tile),
                    (None, Some(&(Step { stage: Stage::Prepare, .. }, tile))) => add(Stage::Fetch, tile),
                    (None, Some(&(Step { stage: Stage::Resident, .. }, tile))) => add(Stage::Resident, tile),
                    (None, _) => {}
                }
            }
        }
    }
}

/// A thread's DMA ring.
#[derive(Default)]
struct DmaRing {
    busy_until: Cycles,
    /// Since the thread's last HVX span.
    pushed: bool,
}

impl DmaRing {
    fn note(&mut self, span: Span) {
        if span.kind() == EventKind::DMA {
            self.busy_until = self.busy_until.max(span.end());
            self.pushed = true;
        }
    }

    fn has_drained_by(&self, time: Cycles) -> bool {
        self.pushed && self.busy_until <= time
    }
}
