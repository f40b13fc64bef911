//! Batches in, labelled batches out.

mod clock;
mod cut_batch;
mod label;
mod pass_part;
mod placement;
mod selection;
mod splitter;
mod weight_sets;

use std::collections::VecDeque;

use hexprof_model::Batch;

use self::clock::Clock;
pub use self::label::{Label, Labelled, LabelledOp, Layer, Phase};
pub use self::placement::{Basis, Placement};
pub use self::selection::Selection;
use self::selection::Selector;
use self::splitter::Splitter;

/// The lookahead stops at about this size, however long a pass is.
const HELD_BYTES: usize = 12 << 20;

/// Labels batches. It holds back about two passes, since what a pass was shows only in what follows it.
///
/// Batches come out in the order they went in, except with [`Selection::tail`], where those that keep a
/// selected op come last.
pub struct Stream {
    live: bool,
    splitter: Splitter,
    clock: Clock,
    selector: Selector,
    /// These get their labels as they leave.
    held: VecDeque<Labelled>,
    held_bytes: usize,
    batches: u64,
    ready: VecDeque<Labelled>,
}

impl Stream {
    /// For a file or a pipe, where waiting for later batches costs nothing.
    pub fn new(selection: Selection) -> Self {
        Self {
            live: false,
            splitter: Splitter::default(),
            clock: Clock::default(),
            selector: Selector::new(selection),
            held: VecDeque::new(),
            held_bytes: 0,
            batches: 0,
            ready: VecDeque::new(),
        }
    }

    /// Holds nothing back. An unannounced warm-up then passes for a prompt or a token, and a pass's first
    /// batches can have the phase `other` until one shows its tokens.
    pub fn live(selection: Selection) -> Self {
        Self { live: true, ..Self::new(selection) }
    }

    /// Labels a whole source.
    pub fn label<E>(
        mut self,
        mut batches: impl Iterator<Item = Result<Batch, E>>,
    ) -> impl Iterator<Item = Result<Labelled, E>> {
        let mut ended = false;
        std::iter::from_fn(move || {
            while self.ready.is_empty() && !ended {
                match batches.next() {
                    Some(Ok(batch)) => self.add(batch),
                    Some(Err(error)) => return Some(Err(error)),
                    None => {
                        ended = true;
                        self.finish();
                    }
                }
            }
            self.ready.pop_front().map(Ok)
        })
    }

    fn add(&mut self, batch: Batch) {
        self.splitter.cut(&batch);
        self.held_bytes += size_of_batch(&batch);
        self.held.push_back(Labelled {
            placement: self.clock.measure(&batch),
            batch,
            labels: Vec::new(),
            serial: self.batches,
        });
        self.batches += 1;
        while !self.held.is_empty()
            && (self.live || self.held_bytes > HELD_BYTES || self.splitter.is_oldest_settled())
        {
            self.release();
        }
    }

    fn finish(&mut self) {
        while !self.held.is_empty() {
            self.release();
        }
        self.selector.finish(&mut self.ready);
    }

    fn release(&mut self) {
        let Some(mut labelled) = self.held.pop_front() else { return };
        self.held_bytes -= size_of_batch(&labelled.batch);
        labelled.labels = self.splitter.label_oldest();
        self.clock.place(&mut labelled, &self.held);
        self.selector.add(labelled, &mut self.ready);
    }
}

fn size_of_batch(batch: &Batch) -> usize {
    let spans: usize = batch.threads.iter().map(|thread| size_of_val(&thread.spans[..])).sum();
    // Only the emulator profiles code, so a device's ops need no look.
    let emulated_ops = if batch.run.simulated || batch.run.is_emulated() { &batch.ops[..] } else { &[] };
    let code_records: usize = emulated_ops.iter().filter_map(|op| Some(op.code.as_ref()?.records())).sum();
    let code = code_records * size_of::<hexprof_model::code::PlaceTime>();
    size_of::<Labelled>() + size_of_val(&batch.ops[..]) + spans + code
}
