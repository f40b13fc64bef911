//! One typical op of each group, kept with its spans, in bounded memory.

use std::sync::Arc;

use hexprof_model::{Batch, Cycles, Micros, Op, Span, ThreadTrace};

/// About what all typical ops together may take. Past it, the cheapest groups lose theirs.
const BUDGET_BYTES: usize = 16 << 20;
/// About what an eviction leaves.
const KEPT_BYTES: usize = BUDGET_BYTES / 2;
/// The length that a typical op's batch is given. Only the ratio of its cycles to this matters.
const CLOCK_SAMPLE: Micros = Micros(1000);
/// About what one takes without its spans.
const FIXED_BYTES: usize = 1024;
/// A new op replaces the one that is held only if it is nearer to the mean by one part in so many of the mean.
const MARGIN_PARTS: u64 = 50;

/// An op with its own spans, as a batch of one.
#[derive(Clone, Debug, PartialEq)]
pub struct TypicalOp {
    batch: Batch,
}

impl TypicalOp {
    /// Copies `op` and its spans out of `source`, the batch that it is in.
    pub fn of(source: &Batch, op: &Op) -> Self {
        let (start, end) = op.start.zip(op.end()).unwrap_or_default();
        let mut batch = Batch::default();
        batch.run = Arc::clone(&source.run);
        batch.session = source.session.clone();
        batch.traced = source.traced;
        batch.line = source.line;
        batch.group.clone_from(&source.group);
        batch.ops = vec![op.clone()];
        if let Some(mhz) = source.mhz() {
            // Keeps the clock, which one short op cannot give.
            batch.usec = Some(CLOCK_SAMPLE);
            batch.cycles = Some(Cycles((mhz * CLOCK_SAMPLE.0 as f64) as u64));
        }
        for thread in &source.threads {
            let mut kept = ThreadTrace::default();
            kept.thread = thread.thread;
            kept.is_hmx = thread.is_hmx;
            kept.lost_from = thread.lost_from;
            kept.spans = thread.spans_between(start, end).to_vec();
            batch.threads.push(kept);
        }
        Self { batch }
    }

    /// It has the op, its spans, the run, the session and the clock, and nothing else of the real batch.
    pub fn batch(&self) -> &Batch {
        &self.batch
    }

    /// The batch's only op.
    pub fn op(&self) -> &Op {
        &self.batch.ops[0]
    }

    fn bytes(&self) -> usize {
        let spans: usize = self.batch.threads.iter().map(|thread| thread.spans.len()).sum();
        let truth = self
            .op()
            .truth
            .as_ref()
            .map_or(0, |truth| size_of_val(&truth.transfers[..]) + size_of_val(&truth.waits[..]));
        FIXED_BYTES + truth + spans * size_of::<Span>()
    }
}

/// The op that is held for one group, and the sums that give the group's mean.
#[derive(Clone, Debug, Default)]
struct GroupChoice {
    typical: Option<Arc<TypicalOp>>,
    ops: u64,
    cycles: Cycles,
}

/// By group number.
#[derive(Clone, Debug, Default)]
pub(crate) struct TypicalOps {
    choices: Vec<GroupChoice>,
    bytes: usize,
    /// What the last eviction left. One op can be larger than the whole budget.
    bytes_kept: usize,
}

impl TypicalOps {
    /// A traced op beats an untraced one, a complete op beats one that lost events, and then the one nearest
    /// the group's mean time wins.
    pub(crate) fn offer(&mut self, group: usize, batch: &Batch, op: &Op) {
        if self.choices.len() <= group {
            self.choices.resize_with(group + 1, GroupChoice::default);
        }
        let choice = &mut self.choices[group];
        choice.ops += 1;
        choice.cycles += op.cycles;
        if let Some(held) = &choice.typical {
            let mean = choice.cycles.0 / choice.ops;
            let quality = (batch.traced, op.complete).cmp(&(held.batch.traced, held.op().complete));
            // The margin keeps equal ops from being copied again and again.
            let distance = op.cycles.0.abs_diff(mean).saturating_add(mean / MARGIN_PARTS);
            if quality.then(held.op().cycles.0.abs_diff(mean).cmp(&distance)).is_le() {
                return;
            }
            self.bytes -= held.bytes();
        }
        self.bytes += choice.typical.insert(Arc::new(TypicalOp::of(batch, op))).bytes();
        if self.bytes > self.bytes_kept.saturating_add(KEPT_BYTES).max(BUDGET_BYTES) {
            self.evict();
        }
    }

    pub(crate) fn get(&self, group: usize) -> Option<&Arc<TypicalOp>> {
        self.choices.get(group)?.typical.as_ref()
    }

    fn evict(&mut self) {
        let mut held: Vec<&mut GroupChoice> =
            self.choices.iter_mut().filter(|choice| choice.typical.is_some()).collect();
        held.sort_by_key(|choice| std::cmp::Reverse(choice.cycles));
        self.bytes = 0;
        for choice in held {
            choice.typical.take_if(|_| self.bytes >= KEPT_BYTES);
            self.bytes += choice.typical.as_ref().map_or(0, |typical| typical.bytes());
        }
        self.bytes_kept = self.bytes;
    }
}
