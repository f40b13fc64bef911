//! What one command costs on a chip, in cycles, before any waiting.

use hexprof_model::chip::{Chip, Constant};
use hexprof_model::{Direction, NSEC_PER_USEC};

use super::bus::Flow;

#[derive(Clone, Copy)]
pub(super) struct Rates<'a> {
    chip: &'a Chip,
    cycles_per_ns: f64,
    pub(super) cycles_per_byte: f64,
}

impl<'a> Rates<'a> {
    pub(super) fn of(chip: &'a Chip) -> Self {
        let cycles_per_ns = chip[Constant::Clock] / NSEC_PER_USEC as f64;
        Self { chip, cycles_per_ns, cycles_per_byte: cycles_per_ns / chip[Constant::DdrBandwidth] }
    }

    /// Rows take their time on the bus, not on their own queue: v79's prefill times need one queue to
    /// fetch short rows about as fast as six do in decode.
    pub(super) fn dma(&self, direction: Direction, descriptors: u32, rows: u32, bytes: u64) -> Flow {
        let crossings = if direction == Direction::Copy { 2.0 } else { 1.0 };
        let row_cycles = f64::from(rows) * self.chip[Constant::DmaRow] * self.cycles_per_ns;
        let on_bus = crossings * bytes as f64 * self.cycles_per_byte + row_cycles;
        Flow::new(
            on_bus,
            on_bus + f64::from(descriptors) * self.chip[Constant::DmaDescriptor] * self.cycles_per_ns,
        )
    }

    /// A step of `cycles` in which a thread loads and stores DDR itself.
    pub(super) fn direct(&self, cycles: f64, bytes: u64) -> Flow {
        let own_limit = bytes as f64 * self.cycles_per_ns / self.chip[Constant::HvxDdrBandwidth];
        Flow::new(bytes as f64 * self.cycles_per_byte, cycles.max(own_limit))
    }

    /// From a job's push to its start, if the HMX thread is asleep.
    pub(super) fn hmx_waking(&self) -> f64 {
        self.chip[Constant::HmxJob] * self.cycles_per_ns
    }

    pub(super) fn hmx(&self, multiplies: u64, stores: u64) -> f64 {
        multiplies as f64 * self.chip[Constant::HmxTile] * self.cycles_per_ns
            + stores as f64 * self.chip[Constant::HmxStore]
    }
}
