//! Which threads lost events. The backend never says that a buffer was full, so it is inferred.

use foldhash::HashSet;
use hexprof_model::{Batch, Cycles, EventKind, Op, RunInfo, Shape, ThreadTrace};

/// The default of `GGML_HEXAGON_OPTRACE` in each generation of the backend.
const DEFAULT_CAPACITIES: [u64; 4] = [131_072, 262_144, 327_680, 655_360];
/// Nobody sets a smaller buffer. So a thread that stops after fewer events did not fill its buffer, unless there
/// are other signs.
const SMALLEST_LIKELY_CAPACITY: u64 = 64;
/// Some builds size the buffer by a batch's op limit, with room for one of these numbers of events an op.
const EVENTS_PER_OP: [u64; 2] = [128, 256];
/// The newest builds add this many for each op to the first of the [`DEFAULT_CAPACITIES`].
const NEWEST_EVENTS_PER_OP: u64 = 256;
/// A thread stops early if it is silent for at least the last of so many equal parts of the batch.
const SILENT_PARTS: u64 = 10;

/// One thread's events, as counted by the batch line and as read.
pub(super) struct ThreadEvents {
    pub(super) trace: ThreadTrace,
    pub(super) declared: Option<u64>,
    pub(super) read: u64,
    pub(super) latest: Cycles,
}

impl ThreadEvents {
    fn count(&self) -> u64 {
        self.declared.unwrap_or(self.read)
    }
}

/// A thread whose trace buffer filled.
pub(super) struct Overflow {
    pub(super) thread: u16,
    /// The events that it kept.
    pub(super) kept: u64,
}

#[derive(Default)]
pub(super) struct TraceLoss {
    /// Of the first thread whose buffer filled.
    pub(super) overflowed: Option<Overflow>,
    pub(super) missing_lines: u64,
}

/// What a session's earlier batches have shown of its buffers.
#[derive(Default)]
pub(super) struct TraceBuffers {
    capacity: Option<u64>,
    /// The most events that any thread has kept in a batch.
    most_kept: u64,
    /// Where threads with that many stopped, at most one place a batch.
    stops: Vec<LastEvent>,
}

/// Where in a batch a thread's events end. Identical tokens give the same count of events and end at the same
/// place. A full buffer gives the same count at different places.
#[derive(PartialEq, Eq)]
struct LastEvent {
    ops_begun: usize,
    spans_in_last_op: usize,
}

impl TraceBuffers {
    /// Two batches can reach the same count by chance.
    const STOPS_NEEDED: usize = 3;

    fn note(&mut self, threads: &[ThreadEvents], ops: &[Op]) {
        let Some(busiest) = threads.iter().max_by_key(|thread| thread.read) else { return };
        if busiest.read > self.most_kept {
            self.most_kept = busiest.read;
            self.capacity = self.capacity.filter(|capacity| *capacity >= busiest.read);
            self.stops.clear();
        }
        if busiest.read == self.most_kept && self.stops.len() < Self::STOPS_NEEDED {
            let stop = early_stop(busiest, ops).filter(|stop| !self.stops.contains(stop));
            self.stops.extend(stop);
        }
    }

    fn is_recurring_maximum(&self, count: u64) -> bool {
        count == self.most_kept && self.stops.len() == Self::STOPS_NEEDED
    }
}

/// `None` unless the thread stops early.
fn early_stop(thread: &ThreadEvents, ops: &[Op]) -> Option<LastEvent> {
    let end = ops.last()?.end()?;
    let begun = ops.partition_point(|op| op.start <= Some(thread.latest));
    let spans = thread.trace.spans_between(ops[..begun].last()?.start?, thread.latest).len();
    ((end - thread.latest).0 >= end.0 / SILENT_PARTS)
        .then_some(LastEvent { ops_begun: begun, spans_in_last_op: spans })
}

/// Sets each thread's `lost_from`.
pub(super) fn judge(batch: &Batch, threads: &mut [ThreadEvents], buffers: &mut TraceBuffers) -> TraceLoss {
    buffers.note(threads, &batch.ops);
    let mut verdict = TraceLoss::default();
    // Only OPBATCH counts are counts of lines: older builds print no event that falls between ops.
    let counts_lines = batch.cycles.is_some();
    let highest = threads.iter().map(ThreadEvents::count).max().unwrap_or(0);
    let last_read = threads.iter().rposition(|thread| thread.read > 0).unwrap_or(0);
    for (position, thread) in threads.iter_mut().enumerate() {
        let short = if counts_lines { thread.count().saturating_sub(thread.read) } else { 0 };
        let kept = thread.count() - short;
        let closing = closing_flush(&thread.trace, &batch.ops);
        let at_capacity = Some(kept) == buffers.capacity || is_known_capacity(kept, &batch.run);
        let full = if short > 0 {
            // Some builds count on past the capacity.
            at_capacity || (closing == Some(false) && position < last_read)
        } else {
            let silent = || {
                kept >= SMALLEST_LIKELY_CAPACITY
                    && (buffers.is_recurring_maximum(kept) || falls_silent(thread, &batch.ops))
            };
            kept == highest && closing.map_or_else(|| at_capacity || silent(), |closed| !closed)
        };
        if full && kept > 0 {
            buffers.capacity = Some(kept);
            verdict.overflowed.get_or_insert(Overflow { thread: thread.trace.thread, kept });
            thread.trace.lost_from = Some(thread.latest);
        } else if short > 0 {
            verdict.missing_lines += short;
            // Unless the log stops in this thread, the missing lines can be anywhere in it.
            let stops_here = position == last_read && closing != Some(true);
            thread.trace.lost_from = Some(if stops_here { thread.latest } else { Cycles(0) });
        }
    }
    verdict
}

fn is_known_capacity(count: u64, run: &RunInfo) -> bool {
    if let Some(stated) = run.setting("GGML_HEXAGON_OPTRACE").and_then(|text| text.parse::<u64>().ok()) {
        return count == stated;
    }
    let for_limit = |ops: u64| EVENTS_PER_OP.iter().any(|per_op| ops.checked_mul(*per_op) == Some(count));
    let for_newest =
        |ops: u64| ops.checked_mul(NEWEST_EVENTS_PER_OP) == count.checked_sub(DEFAULT_CAPACITIES[0]);
    DEFAULT_CAPACITIES.contains(&count) || run.op_limit.is_some_and(|ops| for_limit(ops) || for_newest(ops))
}

/// Whether a thread that flushed before the first op also did after the last. `None` for other threads.
fn closing_flush(trace: &ThreadTrace, ops: &[Op]) -> Option<bool> {
    let first = ops.first()?.start?;
    let last = ops.last()?.end()?;
    let opening =
        trace.spans.first().filter(|span| span.kind() == EventKind::L2FLUSH && span.start() < first);
    let mut after_ops = trace.spans.iter().rev().take_while(|span| span.start() >= last);
    opening.map(|_| after_ops.any(|span| span.kind() == EventKind::L2FLUSH))
}

/// Whether the thread has no events in a later op that it should have worked on. That is an op of a shape that
/// the thread worked on earlier, since one shape always runs one plan, or a larger op of the same kernel.
fn falls_silent(thread: &ThreadEvents, ops: &[Op]) -> bool {
    const MAX_KERNELS_COMPARED: usize = 32;
    let (before, after) = ops.split_at(ops.partition_point(|op| op.start <= Some(thread.latest)));
    if after.is_empty() {
        return false;
    }
    let mut later_ids = HashSet::default();
    let mut earlier_ids = HashSet::default();
    let mut later: Vec<&Shape> =
        after.iter().map(Op::shape).filter(|shape| later_ids.insert(shape.id)).collect();
    later.retain(|shape| shape.kernel.path().is_some());
    later.truncate(MAX_KERNELS_COMPARED);
    let comes_again =
        |shape: &Shape| later_ids.contains(&shape.id) || later.iter().any(|next| is_more_of(next, shape));
    let worked_on = |op: &Op| {
        let spans =
            op.start.zip(op.end()).map_or(&[][..], |(start, end)| thread.trace.spans_between(start, end));
        spans.iter().any(|span| span.kind() != EventKind::L2FLUSH)
    };
    before.iter().any(|op| earlier_ids.insert(op.shape().id) && comes_again(op.shape()) && worked_on(op))
}

fn is_more_of(larger: &Shape, shape: &Shape) -> bool {
    let outputs = larger.output().zip(shape.output());
    larger.op == shape.op
        && larger.types == shape.types
        && larger.layout == shape.layout
        && larger.kernel.path() == shape.kernel.path()
        && larger.kernel.hvx_threads() >= shape.kernel.hvx_threads()
        && outputs.is_some_and(|(larger, own)| larger.dims.iter().zip(&own.dims).all(|(a, b)| a >= b))
}
