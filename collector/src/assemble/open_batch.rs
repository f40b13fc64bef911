//! A batch whose lines are still coming.

use std::ops::Range;

use hexprof_model::figures::{count, counted};
use hexprof_model::{Batch, Cycles, EventKind, Micros, Span, ThreadTrace, limits};

use super::pairing::Pairing;
use super::trace_loss::{self, Overflow, ThreadEvents, TraceBuffers};
use super::unwrap;
use crate::losses::{Loss, Losses};
use crate::scan::{ScannedLine, Timings, TraceEvent};

/// A batch line can announce any number of ops, so memory is set aside for no more than this.
const MAX_OPS_RESERVED: u64 = 4096;

/// How the dialect marks a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Framing {
    /// An OPBATCH line came first.
    Header,
    /// A `profile-batch` line should follow.
    Trailer,
    /// Not at all.
    None,
}

pub(super) struct OpenBatch {
    pub(super) batch: Batch,
    pub(super) framing: Framing,
    /// Its latest line, if that is in the chunk at hand and has not given its time yet.
    pub(super) latest_line: Option<ScannedLine>,
    /// Ops, events and facts held.
    pub(super) records: usize,
    declared_ops: Option<u64>,
    declared_events: Option<Vec<u32>>,
    threads: Vec<Pairing>,
    /// The time of the last op that has a start.
    latest_op: Range<Cycles>,
    events_follow_ops: bool,
}

impl OpenBatch {
    pub(super) fn new(batch: Batch, framing: Framing) -> Self {
        Self {
            batch,
            framing,
            latest_line: None,
            records: 0,
            declared_ops: None,
            declared_events: None,
            threads: Vec::new(),
            latest_op: Range::default(),
            events_follow_ops: false,
        }
    }

    /// `ops_passed_on` is how many ops were handed over in earlier chunks. A `profile-batch` line counts those too.
    pub(super) fn read_batch_line(&mut self, timings: &Timings, ops_passed_on: u64) {
        let batch = &mut self.batch;
        batch.has_batch_line = true;
        batch.traced |= timings.rare().event_counts.is_some();
        let own_ops = |all: u64| all.checked_sub(ops_passed_on).filter(|ops| *ops == batch.ops.len() as u64);
        self.declared_ops = timings.rare().op_count.map(|all| own_ops(all).unwrap_or(all));
        self.declared_events.clone_from(&timings.rare().event_counts);
        if self.framing == Framing::Header {
            batch.usec = timings.usec.map(|usec| Micros(usec.into()));
            batch.cycles = timings.cycles.map(Cycles);
            batch.counter_start = timings.start.map(Cycles);
            batch.ops.reserve(timings.rare().op_count.unwrap_or(0).min(MAX_OPS_RESERVED) as usize);
        } else if timings.rare().op_count >= Some(batch.ops.len() as u64) {
            batch.round_trip = timings.rare().round_trip_usec.map(Micros);
        }
    }

    /// How many more its OPBATCH line announced.
    pub(super) fn ops_to_come(&self) -> usize {
        let declared = self.declared_ops.filter(|_| self.framing == Framing::Header).unwrap_or(0);
        (declared as usize).saturating_sub(self.batch.ops.len())
    }

    pub(super) fn expects_ops(&self) -> bool {
        self.ops_to_come() > 0
    }

    /// How many more records it may hold.
    pub(super) fn room(&self) -> usize {
        limits::RECORDS_PER_BATCH.saturating_sub(self.records)
    }

    /// The records of these lines have been added.
    pub(super) fn count_lines(&mut self, lines: &[ScannedLine]) {
        self.records += lines.len();
        self.latest_line = lines.last().copied().or(self.latest_line);
    }

    pub(super) fn expects_lines(&self) -> bool {
        self.framing == Framing::Header && !self.is_whole()
    }

    /// Whether every line that its OPBATCH line announced has come.
    pub(super) fn is_whole(&self) -> bool {
        let declared: u64 = self.declared_events.iter().flatten().map(|count| u64::from(*count)).sum();
        self.framing == Framing::Header && !self.expects_ops() && self.batch.events >= declared
    }

    /// The start of the op that comes next. `None` without a stamp, or if that has no place in this batch.
    #[inline]
    pub(super) fn place_op(&mut self, stamp: Option<u32>, cycles: Cycles) -> Option<Cycles> {
        /// An op's cycles can reach a little past the next op's start.
        const SLACK: Cycles = Cycles(1 << 20);
        if self.events_follow_ops {
            self.threads.iter_mut().for_each(Pairing::abandon_open);
        }
        let earliest = self.latest_op.start.max(self.latest_op.end - SLACK);
        let end = self.batch.cycles.unwrap_or(Span::LATEST);
        let start =
            unwrap::place(self.origin()?, earliest, end, stamp?).filter(|start| *start >= earliest)?;
        self.latest_op = start..start + cycles;
        Some(start)
    }

    /// False if its stamp has no place in this batch. A stamp that `may_be_cut` must fit exactly.
    #[inline(always)] // In a run of events, the checks of the batch then leave the loop.
    pub(super) fn add_event(&mut self, event: TraceEvent, kind: EventKind, may_be_cut: bool) -> bool {
        /// A shorter gap between a thread's events is taken to hide no wrap of the counter.
        const SILENCE: u64 = 1 << 24;
        let Some(origin) = self.origin() else { return false };
        if self.threads.len() <= usize::from(event.thread) {
            self.threads.resize_with(usize::from(event.thread) + 1, Pairing::default);
        }
        let thread = &mut self.threads[usize::from(event.thread)];
        let earliest = if event.follows_op { thread.latest.max(self.latest_op.start) } else { thread.latest };
        let end = self.batch.cycles.unwrap_or(self.latest_op.end);
        let placed = unwrap::place(origin, earliest, end, event.stamp);
        if may_be_cut && !unwrap::is_only_reading(origin, earliest, end, event.stamp) {
            return false;
        }
        self.batch.traced = true;
        self.events_follow_ops = event.follows_op;
        self.batch.events += 1;
        thread.events += 1;
        let Some(mut time) = placed else { return false };
        if (end - time).0 >= unwrap::WRAP && !event.follows_op && (time - earliest).0 >= SILENCE {
            time = unwrap::settle(time, end, kind, &self.batch.ops);
        }
        thread.add(kind, event.info, event.is_stop, time);
        true
    }

    #[inline]
    fn origin(&self) -> Option<u32> {
        self.batch.counter_start.map(|start| start.0 as u32)
    }

    /// `lacks_batch_line` says that no batch line will ever cover these ops.
    pub(super) fn finish(
        mut self,
        lacks_batch_line: bool,
        buffers: &mut TraceBuffers,
        losses: &mut Losses,
    ) -> Batch {
        let mut unpaired = Vec::new();
        let mut threads = self.finish_threads(&mut unpaired);
        let verdict = trace_loss::judge(&self.batch, &mut threads, buffers);
        let mut batch = self.batch;
        let line = batch.line;
        let ops = batch.ops.len() as u64;
        batch.lost_ops = self.declared_ops.is_some_and(|declared| declared != ops);
        batch.lost_batch_line = lacks_batch_line;
        let gap = match self.declared_ops {
            Some(declared) if declared != ops => {
                Some(format!("has {} of its {}", count(ops), counted(declared, "op")))
            }
            _ if verdict.missing_lines > 0 => {
                Some(format!("lacks {}", counted(verdict.missing_lines, "event")))
            }
            _ => lacks_batch_line.then(|| format!("has {} and no batch line", counted(ops, "op"))),
        };
        if let Some(gap) = &gap {
            losses.add(Loss::IncompleteBatch, line, || format!("the batch that starts here {gap}"));
        }
        if let Some(Overflow { thread, kept }) = verdict.overflowed {
            let what = || {
                format!("thread {thread}'s trace buffer seems to have filled, at {}", counted(kept, "event"))
            };
            losses.add(Loss::TraceOverflow, line, what);
        } else if gap.is_none() && !unpaired.is_empty() {
            let what = || {
                format!(
                    "the batch that starts here has {} without a partner",
                    counted(unpaired.len() as u64, "event")
                )
            };
            losses.add(Loss::UnpairedEvent, line, what);
        }
        let in_use = |trace: &ThreadTrace| !trace.spans.is_empty() || trace.lost_from.is_some();
        batch.threads = threads.into_iter().map(|thread| thread.trace).filter(in_use).collect();
        let is_usual = |event: &&Span| self.events_follow_ops && event.kind() == EventKind::DMA;
        let mut lost_events: Vec<Cycles> =
            unpaired.iter().filter(|e| !is_usual(e)).map(|e| e.start()).collect();
        lost_events.sort_unstable();
        if batch.traced {
            mark_incomplete_ops(&mut batch, &lost_events, lacks_batch_line);
        }
        batch
    }

    /// Adds the events that have no partner to `unpaired`.
    fn finish_threads(&mut self, unpaired: &mut Vec<Span>) -> Vec<ThreadEvents> {
        let declared = self.declared_events.take();
        let slots = declared.as_ref().map_or(0, Vec::len).min(usize::from(u8::MAX)).max(self.threads.len());
        self.threads.resize_with(slots, Pairing::default);
        let finish = |(number, thread): (usize, Pairing)| {
            let read = thread.events;
            let latest = thread.latest;
            let paired = thread.finish();
            let mut trace = ThreadTrace::default();
            trace.is_hmx =
                paired.spans.iter().chain(&paired.unpaired).any(|span| span.kind() == EventKind::HMX_COMP);
            trace.thread = number as u16;
            trace.spans = paired.spans;
            unpaired.extend(paired.unpaired);
            let declared =
                declared.as_ref().and_then(|counts| counts.get(number)).map(|count| u64::from(*count));
            ThreadEvents { trace, declared, read, latest }
        };
        self.threads.drain(..).enumerate().map(finish).collect()
    }
}

fn mark_incomplete_ops(batch: &mut Batch, lost_events: &[Cycles], last_is_cut: bool) {
    let lost_from = batch.threads.iter().filter_map(|thread| thread.lost_from).min();
    for op in &mut batch.ops {
        op.complete = op.start.zip(op.end()).is_some_and(|(start, end)| {
            let next_lost = lost_events.get(lost_events.partition_point(|time| *time < start));
            lost_from.is_none_or(|from| end <= from) && next_lost.is_none_or(|time| *time >= end)
        });
    }
    if let Some(last) = batch.ops.last_mut() {
        last.complete &= !last_is_cut;
    }
}
