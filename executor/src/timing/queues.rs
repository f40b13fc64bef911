//! The executor's bus, for a caller that learns of transfers while time runs: the emulator.

use hexprof_model::Direction;
use hexprof_model::chip::Chip;

use super::bus::Bus;
use super::rates::Rates;

/// DMA queues that share the DDR bus. Each serves its transfers in order. Times are in cycles.
#[derive(Clone)]
pub struct DmaQueues {
    chip: Chip,
    bus: Bus,
}

/// The end of a queue's oldest transfer.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finished {
    /// The queue that it was pushed to.
    pub queue: usize,
    /// When the engine began it.
    pub start: f64,
    /// When its last byte arrived.
    pub end: f64,
}

impl DmaQueues {
    /// The number of queues.
    pub const COUNT: usize = 31;

    /// Empty queues, at cycle 0.
    pub fn new(chip: &Chip) -> Self {
        Self { chip: chip.clone(), bus: Bus::of_queues(Self::COUNT) }
    }

    /// Adds one descriptor, which cannot start before `ready`. `queue` is below [`Self::COUNT`].
    pub fn push(&mut self, queue: usize, ready: f64, direction: Direction, rows: u32, bytes: u64) {
        let flow = Rates::of(&self.chip).dma(direction, 1, rows, bytes);
        self.bus.submit(queue, ready, flow);
    }

    /// Advances to the next transfer's end, or to `limit` if that comes first.
    pub fn finish_before(&mut self, limit: f64) -> Option<Finished> {
        let served = self.bus.serve_before(limit)?;
        Some(Finished { queue: served.channel, start: served.start, end: served.end })
    }

    /// The time so far in which any queue was at work.
    pub fn busy_cycles(&self) -> f64 {
        self.bus.dma_busy
    }
}
