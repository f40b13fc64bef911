//! A thread's DMA ring, where a step has any number of descriptors.

use std::collections::VecDeque;

use hexprof_executor::{Dma, Fault, Thread};

/// The slots that can be in use at once.
pub(super) const RING_SLOTS: u64 = 255;

/// Counts pushes, so that a step can wait for its own. The ring must be empty when this is made.
#[derive(Default)]
pub(super) struct Ring {
    pushed: u64,
}

impl Ring {
    /// Very narrow images give a step more descriptors than fit, so a full ring is waited for.
    pub(super) fn push(&mut self, thread: &mut Thread, dma: Dma) -> Result<(), Fault> {
        if thread.dma_pending() == RING_SLOTS {
            thread.dma_pop();
        }
        self.pushed += 1;
        thread.dma_push(dma)
    }

    /// Stands for all that has been pushed so far.
    pub(super) fn mark(&self) -> u64 {
        self.pushed
    }

    pub(super) fn wait_for(&self, thread: &mut Thread, mark: u64) {
        while self.pushed - thread.dma_pending() < mark {
            thread.dma_pop();
        }
    }
}

/// Fetches `depth` steps, and then for each step: pops it, works on it, and fetches the one `depth` ahead
/// into the buffer that this freed. Both closures get the step and its buffer's index.
pub(super) fn prefetching<S>(
    thread: &mut Thread,
    steps: impl Iterator<Item = S>,
    depth: u64,
    fetch: impl Fn(&mut Thread, &mut Ring, &S, u64) -> Result<(), Fault>,
    work: impl Fn(&mut Thread, &S, u64) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut ring = Ring::default();
    let mut steps = steps.zip((0..depth).cycle());
    let mut fetched = VecDeque::new();
    loop {
        for (step, buffer) in steps.by_ref().take(depth as usize - fetched.len()) {
            fetch(thread, &mut ring, &step, buffer)?;
            fetched.push_back((step, buffer, ring.mark()));
        }
        let Some((step, buffer, mark)) = fetched.pop_front() else { return Ok(()) };
        ring.wait_for(thread, mark);
        work(thread, &step, buffer)?;
    }
}
