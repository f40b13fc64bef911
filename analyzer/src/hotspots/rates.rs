//! A group's GB/s, TFLOPS and share of the roof, none of which may be impossible.
//!
//! Dividing work by time is not enough. An upper bound on bytes can give any rate, and a device can beat a
//! peak that was only assumed. So each shape is held against the peaks by itself, and one that passes them
//! takes the figure away from its whole group: a mean would only hide it.

use hexprof_model::chip::{Chip, Constant};
use hexprof_model::figures::{counted, number};
use hexprof_model::{Micros, Shape, Warning};

use super::{Group, Roofline};
use crate::roofline::{BYTES_PER_USEC_PER_GBPS, FLOPS_PER_USEC_PER_TFLOPS, peak_tflops};
use crate::{Cost, Roof, RoofKind};

/// A peak is known no better than this.
const PEAK_TOLERANCE: f64 = 1.05;
/// The highest peaks of any preset.
const FASTEST_GBPS: f64 = 142.0;
const FASTEST_TFLOPS: f64 = 34.2;
/// A rate this many times those peaks is not from a faster chip. The op did not do the work that was counted.
const BEYOND_ANY_CHIP: f64 = 2.0;

/// The executions of one shape, on one number of NPUs.
pub(super) struct Executions<'a> {
    pub(super) shape: &'a Shape,
    pub(super) npus: usize,
    pub(super) count: u64,
    pub(super) usec: Micros,
    /// The mean one's.
    pub(super) cost: Cost,
}

/// How a group's speed is beyond what its chip can do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Excess {
    kind: RoofKind,
    /// In GB/s or TFLOPS.
    rate: f64,
    /// In the same unit. `None` where the chip is unknown.
    peak: Option<f64>,
}

#[derive(Default)]
pub(super) struct Rates {
    pub(super) gbps: Option<f64>,
    pub(super) tflops: Option<f64>,
    pub(super) roofline: Option<Roofline>,
    pub(super) excess: Option<Excess>,
}

impl Executions<'_> {
    /// One execution's `work` for each microsecond. The log rounds each time down, so this adds one microsecond,
    /// and is the least speed that the times allow.
    fn per_usec(&self, work: Option<u64>) -> f64 {
        work.unwrap_or(0) as f64 / (self.usec.0 as f64 / self.count as f64 + 1.0)
    }

    fn gbps(&self) -> f64 {
        self.per_usec(self.cost.bytes) / BYTES_PER_USEC_PER_GBPS
    }

    /// Of one NPU.
    fn tflops(&self) -> f64 {
        self.per_usec(self.cost.flops) / FLOPS_PER_USEC_PER_TFLOPS / self.npus as f64
    }

    fn has_possible_gbps(&self, chip: Option<&Chip>) -> bool {
        let peak = chip.map_or(FASTEST_GBPS, |chip| chip[Constant::PeakDdr]);
        if self.cost.bytes_at_most {
            let bytes = self.cost.bytes.unwrap_or(0) as f64 * self.count as f64;
            return bytes <= peak * BYTES_PER_USEC_PER_GBPS * self.usec.0 as f64;
        }
        self.gbps() <= BEYOND_ANY_CHIP * peak.max(FASTEST_GBPS)
    }

    fn has_possible_tflops(&self, chip: Option<&Chip>) -> bool {
        let peak = chip.map_or(FASTEST_TFLOPS, |chip| peak_tflops(self.shape, chip));
        self.tflops() <= BEYOND_ANY_CHIP * peak.max(FASTEST_TFLOPS)
    }

    fn excess(&self, chip: Option<&Chip>) -> Option<Excess> {
        let beyond = |kind, rate: f64, peak: Option<f64>, fastest: f64| {
            let limit = peak.map_or(BEYOND_ANY_CHIP * fastest, |peak| peak * PEAK_TOLERANCE);
            (rate > limit).then_some(Excess { kind, rate, peak })
        };
        let of_compute = chip.map(|chip| peak_tflops(self.shape, chip));
        let of_memory = chip.map(|chip| chip[Constant::PeakDdr]);
        beyond(RoofKind::Compute, self.tflops(), of_compute, FASTEST_TFLOPS).or_else(|| {
            beyond(RoofKind::Memory, self.gbps(), of_memory, FASTEST_GBPS)
                .filter(|_| !self.cost.bytes_at_most)
        })
    }
}

impl Rates {
    pub(super) fn of(shapes: &[Executions], chip: Option<&Chip>) -> Self {
        let usec = shapes.iter().map(|of| of.usec).sum::<Micros>().0 as f64;
        if usec == 0.0 {
            return Self::default();
        }
        let rate = |work: fn(&Cost) -> Option<u64>| {
            let total = shapes.iter().map(|of| Some(work(&of.cost)? as f64 * of.count as f64));
            total.sum::<Option<f64>>().map(|total| total / usec)
        };
        let has_gbps = shapes.iter().all(|of| of.has_possible_gbps(chip));
        let has_tflops = shapes.iter().all(|of| of.has_possible_tflops(chip));
        let excess = shapes.iter().find_map(|of| of.excess(chip));
        let roofline =
            chip.filter(|_| has_gbps && excess.is_none()).and_then(|chip| roofline(shapes, chip, usec));
        Self {
            gbps: rate(|cost| cost.bytes).filter(|_| has_gbps).map(|bytes| bytes / BYTES_PER_USEC_PER_GBPS),
            tflops: rate(|cost| cost.flops)
                .filter(|_| has_tflops)
                .map(|flops| flops / FLOPS_PER_USEC_PER_TFLOPS),
            roofline: roofline.filter(|line| line.fraction <= PEAK_TOLERANCE),
            excess,
        }
    }
}

fn roofline(shapes: &[Executions], chip: &Chip, usec: f64) -> Option<Roofline> {
    let mut memory = 0.0;
    let mut compute = 0.0;
    for of in shapes {
        let roof = Roof::of(of.shape, of.cost, chip, of.npus)?;
        let part = if roof.kind == RoofKind::Memory { &mut memory } else { &mut compute };
        *part += roof.least_usec * of.count as f64;
    }
    let roof = if compute > memory { RoofKind::Compute } else { RoofKind::Memory };
    let least: f64 = memory + compute;
    Some(Roofline { roof, fraction: least / usec, headroom_usec: (usec - least).max(0.0) })
}

/// The warning for the groups that beat their roofs. It describes the first of them.
pub(crate) fn impossible_rate<'a>(groups: impl Iterator<Item = &'a Group>) -> Option<Warning> {
    let mut beaten = groups.filter_map(|group| Some((group, group.excess?)));
    let (group, excess) = beaten.next()?;
    let others = beaten.count() as u64;
    let words = [&group.identity.op, &group.identity.dims].into_iter().flatten().map(String::as_str);
    let name = Some(words.collect::<Vec<_>>().join(" ")).filter(|name| !name.is_empty());
    let unit = match excess.kind {
        RoofKind::Memory => "GB/s",
        RoofKind::Compute => "TFLOPS",
    };
    let fastest = match excess.kind {
        RoofKind::Memory => FASTEST_GBPS,
        RoofKind::Compute => FASTEST_TFLOPS,
    };
    let limit = excess.peak.unwrap_or(fastest);
    let speed = match excess.peak {
        Some(peak) if excess.rate <= BEYOND_ANY_CHIP * limit.max(fastest) => format!(
            "reaches {} {unit}, above the chip's peak of {}, so it has no roof. The chip or its peak is wrong, or \
             the op did less work than its dims say. Check --chip, or give a chip file with a higher peak.",
            number(excess.rate),
            number(peak),
        ),
        _ => format!(
            "is far faster than any known chip can be, so it has no {unit} and no roof. It did less work than its \
             dims say, or the chip or its peak is wrong. Check the op's result, and --chip."
        ),
    };
    let more = if others > 0 {
        format!(" So it is with {}.", counted(others, "other group"))
    } else {
        String::new()
    };
    let mut warning =
        Warning::new("impossible-rate", format!("{} {speed}{more}", name.as_deref().unwrap_or("an op")));
    warning.line = Some(group.slowest_line);
    warning.count = others + 1;
    Some(warning)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_preset_is_faster_than_the_fastest() {
        for chip in Chip::preset_names().filter_map(Chip::preset) {
            assert!(chip[Constant::PeakDdr] <= FASTEST_GBPS, "{}", chip.name);
            assert!(chip[Constant::PeakHmxInteger] <= FASTEST_TFLOPS, "{}", chip.name);
        }
    }
}
