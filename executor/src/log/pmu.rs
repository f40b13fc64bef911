//! The PMU events that the model has.

use crate::{Program, Timing};

/// The model takes every bus request to be one cache line.
const LINE_BYTES: u64 = 128;
/// `HMXMAC_FLT` counts this many steps for each tile multiply.
const STEPS_PER_TILE: u64 = 4;

const HVX_ACTIVE: u16 = 0x100;
const HMX_ACTIVE: u16 = 0x200;
const HMXMAC_FLT: u16 = 0x212;
const HMXMAC_FLT_PARTIAL: u16 = 0x20f;
const UDMA_ACTIVE_CYCLES: u16 = 0x240;
const UDMA_DMPOLL_CYCLES: u16 = 0x245;
const AXI_READ_REQUEST: u16 = 0x40;
const AXI_LINE128_READ_REQUEST: u16 = 0x3f;
const AXI_WRITE_REQUEST: u16 = 0x42;
const AXI_LINE128_WRITE_REQUEST: u16 = 0x46;
/// Reads and then writes of 32, 64 and 256 bytes.
const AXI_OTHER_SIZES: [u16; 6] = [0x41, 0xce, 0xcd, 0x43, 0xcf, 0x55];

/// `None` for an event that is not modelled.
pub(super) fn count(id: u16, program: &Program, timing: &Timing) -> Option<u64> {
    Some(match id {
        HVX_ACTIVE => timing.hvx_busy.0,
        HMX_ACTIVE => timing.hmx_busy.0,
        UDMA_ACTIVE_CYCLES => timing.dma_busy.0,
        UDMA_DMPOLL_CYCLES => timing.dma_wait.0,
        HMXMAC_FLT => STEPS_PER_TILE * program.tile_multiplies,
        AXI_READ_REQUEST | AXI_LINE128_READ_REQUEST => program.bytes_read.div_ceil(LINE_BYTES),
        AXI_WRITE_REQUEST | AXI_LINE128_WRITE_REQUEST => program.bytes_written.div_ceil(LINE_BYTES),
        HMXMAC_FLT_PARTIAL => 0,
        _ if AXI_OTHER_SIZES.contains(&id) => 0,
        _ => return None,
    })
}

pub(super) fn is_modelled(id: u16) -> bool {
    count(id, &Program::default(), &Timing::default()).is_some()
}
