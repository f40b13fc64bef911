//! Which part of a pass, and which layer, each op of a batch is in, while the pass itself is not yet known.

use hexprof_model::Batch;

/// Neighbouring ops that are in one part and one layer.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    /// The index after that of its last op.
    pub(super) end: usize,
    /// The part's serial.
    pub(super) part: u32,
    pub(super) layer: Option<u32>,
}

/// A batch's ops as stretches, in order.
pub(super) struct CutBatch {
    pub(super) session: usize,
    /// The batch's first line in the log.
    pub(super) line: u64,
    stretches: Vec<Stretch>,
}

impl CutBatch {
    /// One that has none of the batch's ops yet.
    pub(super) fn new(batch: &Batch) -> Self {
        Self { session: batch.session.id, line: batch.line, stretches: Vec::new() }
    }

    /// How many ops it has.
    pub(super) fn ops(&self) -> usize {
        self.stretches.last().map_or(0, |stretch| stretch.end)
    }

    pub(super) fn stretches(&self) -> &[Stretch] {
        &self.stretches
    }

    pub(super) fn last_part(&self) -> Option<u32> {
        self.stretches.last().map(|stretch| stretch.part)
    }

    /// Adds the next op.
    #[inline]
    pub(super) fn push(&mut self, part: u32, layer: Option<u32>) {
        match self.stretches.last_mut() {
            Some(last) if last.part == part && last.layer == layer => last.end += 1,
            _ => self.stretches.push(Stretch { end: self.ops() + 1, part, layer }),
        }
    }

    /// Its ops turn out to be the front end of another part, so they are in no layer.
    pub(super) fn give_to(&mut self, part: u32) {
        for stretch in &mut self.stretches {
            stretch.part = part;
            stretch.layer = None;
        }
    }
}
