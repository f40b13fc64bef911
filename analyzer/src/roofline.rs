//! The least time that a chip's peak bandwidth and arithmetic allow an op.
//!
//! This is inferred: the peaks are published measurements or assumptions, and no kernel reaches them.

use hexprof_model::Shape;
use hexprof_model::chip::Chip;
use serde::Serialize;

use crate::Cost;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RoofKind {
    Memory,
    Compute,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Roof {
    pub kind: RoofKind,
    pub least_usec: f64,
}

impl Roof {
    /// `npus` share the arithmetic, but not the memory bus. Products are held to HMX's peak whichever unit
    /// ran them, since moving one there is how its gap is closed; a depthwise convolution cannot move.
    pub fn of(shape: &Shape, cost: Cost, chip: &Chip, npus: usize) -> Option<Self> {
        let roofs = chip.roofs();
        let on_hvx = shape.op == "CONV_2D_DW";
        let flops_per_usec = if on_hvx { roofs.hvx_gflops.value * 1e3 } else { roofs.hmx_tflops.value * 1e6 };
        let memory = cost.bytes? as f64 / (roofs.ddr_gbps.value * 1e3);
        let compute = cost.flops.unwrap_or(0) as f64 / (flops_per_usec * npus as f64);
        let kind = if compute > memory { RoofKind::Compute } else { RoofKind::Memory };
        Some(Self { kind, least_usec: compute.max(memory) })
    }
}
