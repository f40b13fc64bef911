//! A pass whose batches are still coming.

use hexprof_model::{Batch, Cycles, EventKind, HostTime, Micros};

use crate::{Label, Labelled, Layer, Phase};

/// One session's share of a pass.
#[derive(Clone, Debug, Default)]
struct SessionShare {
    session: usize,
    /// Sessions that begin at the same layer run side by side; others take turns.
    first_layer: Option<Layer>,
    op_usec: Micros,
    overhead: Option<Micros>,
    in_group: bool,
    latest_answer: Option<Milestone>,
    /// Printing during which its later batches may have run.
    open_printing: Micros,
    /// Printing during which they must have run.
    hidden_printing: Micros,
}

/// When a batch was answered.
#[derive(Clone, Copy, Debug)]
struct Milestone {
    time: HostTime,
    /// All of the pass's printing up to then.
    printing_so_far: Micros,
}

impl SessionShare {
    /// A batch that took longer than the host waited for it was queued, and ran while earlier ones printed.
    fn add_answer(&mut self, time: HostTime, printing_so_far: Micros, length: Micros) {
        let Some(before) = self.latest_answer.replace(Milestone { time, printing_so_far }) else { return };
        let printing = printing_so_far - before.printing_so_far;
        let waited = time.since(before.time).unwrap_or_default() - printing;
        let hidden = (length - waited).min(self.open_printing + printing);
        self.hidden_printing += hidden;
        self.open_printing = if length > waited { self.open_printing + printing - hidden } else { Micros(0) };
    }
}

/// What a pass waited for: of NPUs side by side, the slowest one's.
pub(super) struct CriticalPath {
    pub(super) op_usec: Micros,
    pub(super) overhead: Option<Micros>,
    /// Printing that went on while those ops ran, and so cost nothing.
    pub(super) hidden_printing: Micros,
}

#[derive(Clone, Debug, Default)]
pub(super) struct OpenPass {
    pub(super) phase: Phase,
    pub(super) model: u8,
    pub(super) tokens: Option<u32>,
    pub(super) run: usize,
    pub(super) line: u64,
    pub(super) batches: u32,
    pub(super) lost_ops: bool,
    pub(super) selected_ops: u64,
    pub(super) selected_usec: Micros,
    /// The latest moment at which its first batch can have begun.
    pub(super) start: Option<HostTime>,
    /// That of its last batch.
    pub(super) end: Option<BatchAnswer>,
    /// Of all its batches.
    pub(super) printing: Option<Micros>,
    /// The op time of the batches whose clock is known.
    clocked_usec: f64,
    /// That time in cycles, each batch at its own rate.
    clocked_cycles: f64,
    shares: Vec<SessionShare>,
}

impl OpenPass {
    /// Adds the ops of `labelled` at `range`, which all belong to this pass.
    pub(super) fn add(
        &mut self,
        labelled: &Labelled,
        range: std::ops::Range<usize>,
        overhead: Option<Micros>,
    ) {
        let batch = &labelled.batch;
        let ends_batch = range.end == labelled.labels.len();
        let ops = &batch.ops[range.clone()];
        let labels = &labelled.labels[range];
        let Some(Label { phase, model, tokens, .. }) = labels.last() else { return };
        if self.batches == 0 {
            self.line = ops[0].line;
            self.run = batch.run.index;
            self.printing = Some(Micros(0));
        }
        self.phase = *phase;
        self.tokens = *tokens;
        self.batches = self.batches.saturating_add(1);
        self.model = *model;
        self.lost_ops |= batch.lost_ops;
        let mut usec = Micros(0);
        let mut length = overhead.unwrap_or_default();
        for (op, label) in ops.iter().zip(labels) {
            length += op.usec;
            if !label.counted {
                continue;
            }
            usec += op.usec;
            if label.selected {
                self.selected_ops += 1;
                self.selected_usec += op.usec;
            }
        }
        if let Some(mhz) = batch.mhz() {
            self.clocked_usec += usec.0 as f64;
            self.clocked_cycles += mhz * usec.0 as f64;
        }
        let printing_so_far = self.printing;
        let share = self.share_of(batch);
        share.first_layer = share.first_layer.or_else(|| labels.iter().find_map(|label| label.layer));
        share.op_usec += usec;
        share.overhead = share.overhead.zip(overhead).map(|(a, b)| if ends_batch { a + b } else { a });
        // A batch that runs on into the next pass says nothing of when this one ended.
        let answer = BatchAnswer::of(batch).filter(|_| ends_batch);
        let answered = answer.map(|answer| answer.time);
        if let Some((time, printing_so_far)) = answered.zip(printing_so_far) {
            share.add_answer(time, printing_so_far, length);
        }
        let start = answered.map(|time| HostTime(time.0.saturating_sub(length.0)));
        self.start = self.start.into_iter().chain(start).min();
        self.printing = self.printing.zip(answer.and_then(|answer| answer.printing)).map(|(a, b)| a + b);
        if answered.is_none() || answered >= self.end.map(|end| end.time) {
            self.end = answer;
        }
    }

    fn share_of(&mut self, batch: &Batch) -> &mut SessionShare {
        let session = batch.session.id;
        let index = self.shares.iter().position(|share| share.session == session).unwrap_or_else(|| {
            let in_group = batch.group.is_some();
            self.shares.push(SessionShare {
                session,
                in_group,
                overhead: Some(Micros(0)),
                ..SessionShare::default()
            });
            self.shares.len() - 1
        });
        &mut self.shares[index]
    }

    pub(super) fn mhz(&self) -> Option<f64> {
        (self.clocked_usec > 0.0).then(|| self.clocked_cycles / self.clocked_usec)
    }

    pub(super) fn critical_path(&self) -> CriticalPath {
        let mut op_usec = Micros(0);
        let mut overhead = Some(Micros(0));
        let mut hidden_printing = Micros(0);
        for (index, share) in self.shares.iter().enumerate() {
            let is_beside = |other: &&SessionShare| {
                if share.in_group {
                    other.in_group
                } else {
                    other.first_layer.is_some() && other.first_layer == share.first_layer
                }
            };
            let rank = |(index, share): (usize, &SessionShare)| (share.op_usec, index);
            let slowest =
                self.shares.iter().enumerate().filter(|(_, other)| is_beside(other)).map(rank).max();
            let is_critical = slowest.is_none_or(|slowest| slowest == rank((index, share)));
            // A group's ops are already counted once each, on whichever member was slowest.
            if is_critical || share.in_group {
                op_usec += share.op_usec;
            }
            if is_critical {
                overhead = overhead.zip(share.overhead).map(|(a, b)| a + b);
                hidden_printing += share.hidden_printing;
            }
        }
        CriticalPath { op_usec, overhead, hidden_printing }
    }
}

/// The host's side of a batch's end.
#[derive(Clone, Copy, Debug)]
pub(super) struct BatchAnswer {
    /// When the host had the batch's answer.
    pub(super) time: HostTime,
    /// How long it then spent printing it.
    pub(super) printing: Option<Micros>,
}

impl BatchAnswer {
    fn of(batch: &Batch) -> Option<Self> {
        let first = batch.first_line_time?;
        // Ops without batches are printed one by one as they end.
        if !batch.has_batch_line && batch.counter_start.is_none() {
            return Some(Self { time: batch.last_line_time.unwrap_or(first), printing: None });
        }
        Some(Self { time: first, printing: batch.last_line_time.and_then(|last| last.since(first)) })
    }
}

/// A batch's time beyond its ops. An OPBATCH line gives the NPU's side of it. A `profile-batch` line gives
/// the host's round trip, which also holds the wait behind the batch answered at `previous_answer`.
pub(super) fn overhead_of(batch: &Batch, previous_answer: Option<HostTime>) -> Option<Micros> {
    if !batch.is_counted_whole() {
        return None;
    }
    let since_previous = batch.first_line_time.zip(previous_answer).and_then(|(now, then)| now.since(then));
    let round_trip = batch.round_trip.map(|trip| trip.min(since_previous.unwrap_or(trip)));
    Some(batch.usec.or(round_trip)? - batch.ops.iter().map(|op| op.usec).sum())
}

/// The time that the batch spent on fences. Without events, a group's waits are hidden inside its ops.
pub(super) fn fence_wait_of(batch: &Batch) -> Option<f64> {
    if !batch.traced {
        let waits = batch.ops.iter().filter(|op| matches!(op.shape().op.as_str(), "FENCE" | "FENCE_WAIT"));
        return batch.group.is_none().then(|| waits.map(|op| op.usec).sum::<Micros>().0 as f64);
    }
    let main = batch.threads.iter().filter(|trace| trace.thread == 0).flat_map(|trace| &trace.spans);
    let fences = main.filter(|span| span.kind() == EventKind::FENCE);
    // Fences nest, so only the time beyond the earlier ones counts.
    let mut cycles = 0;
    let mut covered = Cycles(0);
    for span in fences {
        cycles += (span.end() - span.start().max(covered)).0;
        covered = covered.max(span.end());
    }
    Some(cycles as f64 / batch.mhz()?)
}
