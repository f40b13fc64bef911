//! What the PMU counted during each kind of copy.

use foldhash::HashMap;
use hexprof_model::pmu::DEFAULT_IDS;
use hexprof_model::{OpClass, Shape};

use crate::Labelled;

const PACKETS: u16 = 0x3;
const HVX_PACKETS: u16 = 0x111;
const DMA_BUSY: u16 = 0x240;
/// Older chips may not count DMA.
const FIRST_ARCH: u32 = 75;
/// The counters are the whole core's, so a stray count is no use of a unit.
const UNUSED: f64 = 0.005;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Counts {
    pub(super) ops: u64,
    pub(super) packets: f64,
    hvx_packets: f64,
    dma_busy: f64,
    cycles: f64,
    /// The log does not say which events it counts.
    pub(super) are_assumed: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct CopyCounters(HashMap<usize, Counts>);

impl CopyCounters {
    pub(super) fn add(&mut self, labelled: &Labelled) {
        let run = &labelled.batch.run;
        let ids = run.pmu_ids.unwrap_or(DEFAULT_IDS);
        let slots = [PACKETS, HVX_PACKETS, DMA_BUSY].map(|id| ids.iter().position(|counted| *counted == id));
        let [Some(packets), Some(hvx_packets), Some(dma_busy)] = slots else { return };
        for op in labelled.ops().map(|op| op.op) {
            let Some(values) = op.pmu.filter(|_| op.shape().class() == OpClass::Copy) else { continue };
            let counts = self.0.entry(op.shape().id).or_default();
            counts.ops += 1;
            counts.packets += f64::from(values[packets]);
            counts.hvx_packets += f64::from(values[hvx_packets]);
            counts.dma_busy += f64::from(values[dma_busy]);
            counts.cycles += op.cycles.0 as f64;
            counts.are_assumed |= run.pmu_ids.is_none();
        }
    }

    /// `None` unless the copy ran code, and used neither HVX nor DMA.
    pub(super) fn if_scalar(&self, shape: &Shape, arch: Option<u32>) -> Option<Counts> {
        self.0.get(&shape.id).copied().filter(|counts| {
            arch.is_none_or(|arch| arch >= FIRST_ARCH)
                && counts.hvx_packets < UNUSED * counts.packets
                && counts.dma_busy < UNUSED * counts.cycles
        })
    }
}
