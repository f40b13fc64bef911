//! The PMU events that the model has.

use crate::{Program, Timing};

/// The model takes every bus request to be one cache line.
const LINE_BYTES: u64 = 128;

/// `None` for an event that is not modelled.
pub(super) fn count(id: u16, program: &Program, timing: &Timing) -> Option<u64> {
    Some(match id {
        // HVX_ACTIVE, HMX_ACTIVE, UDMA_ACTIVE_CYCLES, UDMA_DMPOLL_CYCLES
        0x100 => timing.hvx_busy.0,
        0x200 => timing.hmx_busy.0,
        0x240 => timing.dma_busy.0,
        0x245 => timing.dma_wait.0,
        // HMXMAC_FLT counts four steps for each tile multiply.
        0x212 => 4 * program.tile_multiplies,
        // AXI read and write requests: of any size, and of 128 bytes.
        0x40 | 0x3f => program.bytes_read.div_ceil(LINE_BYTES),
        0x42 | 0x46 => program.bytes_written.div_ceil(LINE_BYTES),
        // Partial multiply steps, and requests of other sizes.
        0x20f | 0x41 | 0xce | 0xcd | 0x43 | 0xcf | 0x55 => 0,
        _ => return None,
    })
}

pub(super) fn is_modelled(id: u16) -> bool {
    count(id, &Program::default(), &Timing::default()).is_some()
}
