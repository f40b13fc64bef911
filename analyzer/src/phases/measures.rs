//! Sums of cycles, for one op or for many.

use hexprof_model::Cycles;
use serde::Serialize;

use super::Split;
use super::critical::ByKind;

/// How one HVX thread spent an op.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ThreadLoad {
    /// Its number in the log.
    pub thread: u16,
    /// The union of its HVX spans.
    pub hvx_cycles: Cycles,
    /// Inferred, an upper bound.
    pub dma_wait_cycles: Cycles,
}

/// What a traced op's events add up to. Each is a lower bound if the op lost events.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Measures {
    /// The op's whole length.
    pub cycles: Cycles,
    /// The union of the HMX_COMP spans.
    pub hmx: Cycles,
    /// The union of the HVX spans of all threads.
    pub hvx: Cycles,
    /// The union of the DMA spans: neither transfer time nor waiting.
    pub dma_in_flight: Cycles,
    /// Inferred, an upper bound: that of the thread that waited longest.
    pub dma_wait: Cycles,
    /// Those cycles in parts that do not overlap.
    pub split: Split,
    /// The union of each kind's spans, for all kinds but DMA.
    pub(super) by_kind: ByKind,
    /// Cycles on the critical path. `DMA` stands for the transfers that were waited for.
    pub(super) critical: ByKind,
    /// The threads that have events, but for the HMX thread, by rising number.
    pub(super) threads: Vec<ThreadLoad>,
    /// The HVX threads that the op could have used.
    pub(super) hvx_threads: u16,
}

impl Measures {
    /// Keeps the lists' memory.
    pub(super) fn reset(&mut self, cycles: Cycles, hvx_threads: u16) {
        self.cycles = cycles;
        self.hvx_threads = hvx_threads;
        self.split = Split::default();
        self.dma_wait = Cycles(0);
        self.by_kind.0.clear();
        self.critical.0.clear();
        self.threads.clear();
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.cycles += other.cycles;
        self.hmx += other.hmx;
        self.hvx += other.hvx;
        self.dma_in_flight += other.dma_in_flight;
        self.dma_wait += other.dma_wait;
        self.split.merge(&other.split);
        self.by_kind.merge(&other.by_kind);
        self.critical.merge(&other.critical);
        self.hvx_threads = self.hvx_threads.max(other.hvx_threads);
        for load in &other.threads {
            match self.threads.binary_search_by_key(&load.thread, |own| own.thread) {
                Ok(index) => {
                    self.threads[index].hvx_cycles += load.hvx_cycles;
                    self.threads[index].dma_wait_cycles += load.dma_wait_cycles;
                }
                Err(index) => self.threads.insert(index, *load),
            }
        }
    }
}
