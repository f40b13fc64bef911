//! The cycle counter, the timer, and the PMU events that the emulator really has.

use super::{Core, Exit};
use crate::time::{Ticks, exact_cycles, whole_cycles};

const TIMER_MHZ: f64 = 19.2;
const COUNTERS: usize = 8;
/// `HMXMAC_FLT` counts this many steps for each tile multiply.
const STEPS_PER_TILE: u64 = 4;

const COMMITTED_PKT_ANY: u16 = 0x3;
const HVX_PKT: u16 = 0x111;
const HMX_ACTIVE: u16 = 0x200;
const HMXMAC_FLT: u16 = 0x212;
const HMXMAC_FLT_PARTIAL: u16 = 0x20f;
const UDMA_ACTIVE_CYCLES: u16 = 0x240;
const UDMA_DMPOLL_CYCLES: u16 = 0x245;
const UDMA_DESCRIPTOR_DONE: u16 = 0x24d;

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
    pub(crate) fn total(&self, event: u16, dma_busy_cycles: u64) -> Option<u64> {
        Some(match event {
            COMMITTED_PKT_ANY => self.packets,
            HVX_PKT => self.vector_packets,
            HMX_ACTIVE => whole_cycles(self.hmx_busy),
            HMXMAC_FLT => STEPS_PER_TILE * self.tile_multiplies,
            HMXMAC_FLT_PARTIAL => 0,
            UDMA_ACTIVE_CYCLES => dma_busy_cycles,
            UDMA_DMPOLL_CYCLES => whole_cycles(self.dma_polling),
            UDMA_DESCRIPTOR_DONE => self.descriptors,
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
