//! The least time that a chip's peak bandwidth and arithmetic allow an op.
//!
//! This is inferred: the peaks are published measurements or assumptions, and no kernel reaches them.

use hexprof_model::chip::{Chip, Constant, Roofs};
use hexprof_model::{OpClass, Shape};
use serde::Serialize;

use crate::Cost;

/// A TFLOPS is this many GFLOPS.
const GIGA_PER_TERA: f64 = 1e3;
/// A GB/s is this many bytes in a microsecond.
pub(crate) const BYTES_PER_USEC_PER_GBPS: f64 = 1e3;
/// A TFLOPS is this many FLOPs in a microsecond.
pub(crate) const FLOPS_PER_USEC_PER_TFLOPS: f64 = 1e6;

/// Which of a chip's peaks allows an op the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RoofKind {
    /// DDR's bandwidth.
    Memory,
    /// HMX's or HVX's arithmetic.
    Compute,
}

impl RoofKind {
    /// `memory` or `compute`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Compute => "compute",
        }
    }
}

/// The limit on one execution of an op.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Roof {
    /// The peak that sets it.
    pub kind: RoofKind,
    /// The time at that peak.
    pub least_usec: f64,
}

impl Roof {
    /// `None` for an op whose work is unknown, or that mostly waits.
    ///
    /// `npus` share the arithmetic, but not the memory bus. Products are held to HMX's peak whichever unit
    /// ran them, since moving one there is how its gap is closed; a depthwise convolution cannot move.
    pub fn of(shape: &Shape, cost: Cost, chip: &Chip, npus: usize) -> Option<Self> {
        let flops = match shape.class() {
            OpClass::Unknown | OpClass::Wait => return None,
            OpClass::Streaming => 0,
            _ => cost.flops?,
        };
        let memory = cost.bytes? as f64 / (chip[Constant::PeakDdr] * BYTES_PER_USEC_PER_GBPS);
        let compute = flops as f64 / (peak_tflops(shape, chip) * FLOPS_PER_USEC_PER_TFLOPS * npus as f64);
        let kind = if compute > memory { RoofKind::Compute } else { RoofKind::Memory };
        Some(Self { kind, least_usec: compute.max(memory) })
    }
}

/// A group's place in a roofline plot.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RooflinePoint {
    /// Its arithmetic intensity, in FLOPs per byte.
    pub intensity: f64,
    /// Its speed.
    pub tflops: f64,
}

impl RooflinePoint {
    /// `None` unless the group both computes and moves data.
    pub(crate) fn new(tflops: f64, gbps: f64) -> Option<Self> {
        (tflops > 0.0 && gbps > 0.0).then(|| Self { intensity: intensity(tflops, gbps), tflops })
    }
}

/// The arithmetic intensity, in FLOPs per byte, from which memory can feed `tflops`.
pub fn ridge(roofs: &Roofs, tflops: f64) -> f64 {
    intensity(tflops, roofs.ddr_gbps.value)
}

fn intensity(tflops: f64, gbps: f64) -> f64 {
    tflops * GIGA_PER_TERA / gbps
}

/// The peak of one NPU for this op's arithmetic.
pub(crate) fn peak_tflops(shape: &Shape, chip: &Chip) -> f64 {
    if shape.op == "CONV_2D_DW" {
        chip[Constant::PeakHvx] * f64::from(chip.hvx_threads) / GIGA_PER_TERA
    } else if shape.runs_on_integer_hmx() {
        chip[Constant::PeakHmxInteger]
    } else {
        chip[Constant::PeakHmx]
    }
}
