//! The PMU events that the model has.

use hexprof_model::pmu::event;

use crate::{Program, Timing};

/// The model takes every bus request to be one cache line.
const LINE_BYTES: u64 = 128;

/// `None` for an event that is not modelled.
pub(super) fn count(id: u16, program: &Program, timing: &Timing) -> Option<u64> {
    Some(match id {
        event::HVX_ACTIVE => timing.hvx_busy.0,
        event::HMX_ACTIVE => timing.hmx_busy.0,
        event::UDMA_ACTIVE_CYCLES => timing.dma_busy.0,
        event::UDMA_DMPOLL_CYCLES => timing.dma_wait.0,
        event::HMXMAC_FLT => event::STEPS_PER_TILE * program.tile_multiplies,
        event::AXI_READ_REQUEST | event::AXI_LINE128_READ_REQUEST => program.bytes_read.div_ceil(LINE_BYTES),
        event::AXI_WRITE_REQUEST | event::AXI_LINE128_WRITE_REQUEST => {
            program.bytes_written.div_ceil(LINE_BYTES)
        }
        event::HMXMAC_FLT_PARTIAL
        | event::AXI_LINE32_READ_REQUEST
        | event::AXI_LINE64_READ_REQUEST
        | event::AXI_LINE256_READ_REQUEST
        | event::AXI_LINE32_WRITE_REQUEST
        | event::AXI_LINE64_WRITE_REQUEST
        | event::AXI_LINE256_WRITE_REQUEST => 0,
        _ => return None,
    })
}

pub(super) fn is_modelled(id: u16) -> bool {
    count(id, &Program::default(), &Timing::default()).is_some()
}
