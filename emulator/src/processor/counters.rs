//! The cycle counter, the timer, and the PMU events that the emulator really has.

use hexprof_model::pmu::event;

use super::{Core, Exit};
use crate::time::{Ticks, exact_cycles, whole_cycles};

const TIMER_MHZ: f64 = 19.2;
const COUNTERS: usize = 8;

/// Totals since the machine began, and the events that the program chose to read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pmu {
    pub events: [u16; COUNTERS],
    pub packets: u64,
    pub vector_packets: u64,
    pub hmx_busy: Ticks,
    pub tile_multiplies: u64,
    pub dma_polling: Ticks,
    pub descriptors: u64,
}

impl Pmu {
    /// `None` for an event that is not counted.
    pub(crate) fn total(&self, id: u16, dma_busy_cycles: u64) -> Option<u64> {
        Some(match id {
            event::COMMITTED_PKT_ANY => self.packets,
            event::HVX_PKT => self.vector_packets,
            event::HMX_ACTIVE => whole_cycles(self.hmx_busy),
            event::HMXMAC_FLT => event::STEPS_PER_TILE * self.tile_multiplies,
            event::HMXMAC_FLT_PARTIAL => 0,
            event::UDMA_ACTIVE_CYCLES => dma_busy_cycles,
            event::UDMA_DMPOLL_CYCLES => whole_cycles(self.dma_polling),
            event::UDMA_DESCRIPTOR_DONE => self.descriptors,
            _ => return None,
        })
    }
}

/// A loop that reads a counter is not spinning, so each read spoils a trial.
impl Core {
    /// `upcycle`, or `c15:14`.
    pub(crate) fn read_cycles(&mut self) -> u64 {
        self.spoil_trial();
        whole_cycles(self.thread.clock)
    }

    /// `pktcount`, or `c19:18`.
    pub(crate) fn read_packet_count(&mut self) -> u64 {
        self.spoil_trial();
        self.thread.tallies.packets
    }

    /// `utimer`, or `c31:30`. A program reads it around each op, so it may end a segment.
    pub(crate) fn read_timer(&mut self) -> u64 {
        self.spoil_trial();
        if self.trial.is_none() {
            self.give_way(Exit::Timer);
        }
        (exact_cycles(self.thread.clock) * TIMER_MHZ / self.costs.clock_mhz) as u64
    }

    /// `upmucnt0` to `upmucnt7`. An event that is not counted reads as 0.
    pub(crate) fn read_pmu(&mut self, counter: usize) -> u32 {
        self.spoil_trial();
        let event = self.pmu.events[counter % COUNTERS];
        self.pmu.total(event, self.dma.busy_cycles()).unwrap_or(0) as u32
    }

    fn spoil_trial(&mut self) {
        if let Some(trial) = &mut self.trial {
            trial.spoil();
        }
    }
}
