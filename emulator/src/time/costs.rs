//! A chip's constants in ticks.

use hexprof_model::NSEC_PER_USEC;
use hexprof_model::chip::{Chip, Constant};

use super::{Ticks, ticks};

/// The unit in which the L2 cache and the bus move data.
pub(super) const LINE_BYTES: u32 = 128;

/// Each field is the constant of the like name, converted once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Costs {
    pub clock_mhz: f64,
    pub packet: Ticks,
    pub sharing: Ticks,
    pub vector_packet: Ticks,
    pub interlock: Ticks,
    pub vector_interlock: Ticks,
    pub branch: Ticks,
    pub level2: Ticks,
    pub ddr_latency: Ticks,
    /// One line at the full rate of the bus.
    pub ddr_line: Ticks,
    /// One line at the rate that a single vector thread reaches.
    pub vector_ddr_line: Ticks,
    pub vector_level2: Ticks,
    pub vector_miss: Ticks,
    pub scalar_vtcm: Ticks,
    pub scatter: Ticks,
    pub flush_line: Ticks,
    pub flush_all: Ticks,
    pub wake: Ticks,
    pub dma_start: Ticks,
    pub hmx_tile: Ticks,
    pub hmx_store: Ticks,
}

impl Costs {
    pub(crate) fn of(chip: &Chip) -> Self {
        let clock_mhz = chip[Constant::Clock];
        let cycles = |constant| ticks(chip[constant]);
        let nanoseconds = |constant| ticks(chip[constant] * clock_mhz / NSEC_PER_USEC as f64);
        let line =
            |bandwidth| ticks(f64::from(LINE_BYTES) / chip[bandwidth] * clock_mhz / NSEC_PER_USEC as f64);
        Self {
            clock_mhz,
            // Time must pass, or a thread would never give way.
            packet: cycles(Constant::Packet).max(1),
            sharing: cycles(Constant::PacketSharing),
            vector_packet: cycles(Constant::VectorPacket),
            interlock: cycles(Constant::Interlock),
            vector_interlock: cycles(Constant::VectorInterlock),
            branch: cycles(Constant::Branch),
            level2: cycles(Constant::Level2),
            ddr_latency: nanoseconds(Constant::DdrLatency),
            ddr_line: line(Constant::DdrBandwidth),
            vector_ddr_line: line(Constant::HvxDdrBandwidth),
            vector_level2: cycles(Constant::VectorLevel2),
            vector_miss: nanoseconds(Constant::VectorMiss),
            scalar_vtcm: cycles(Constant::ScalarVtcm),
            scatter: cycles(Constant::Scatter),
            flush_line: cycles(Constant::FlushLine),
            flush_all: cycles(Constant::FlushAll),
            wake: nanoseconds(Constant::Wake),
            dma_start: nanoseconds(Constant::DmaStart),
            hmx_tile: nanoseconds(Constant::HmxTile),
            hmx_store: cycles(Constant::HmxStore),
        }
    }
}
