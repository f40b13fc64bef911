//! The figures of one group of ops.

use std::cmp::Reverse;

use hexprof_model::chip::Chip;
use hexprof_model::{Cycles, Micros, Shape};
use serde::Serialize;

use super::Identity;
use super::cells::{CounterSum, MAX_ROLES, OpCell, Slowest};
use super::histogram::Histogram;
use super::rates::{Excess, Executions, Rates};
use crate::{Cost, Phase, RoofKind};

/// The figures of the ops that agree on every key.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// Besides the keys, it holds the op, dims, types, layout and kernel where all its ops agree on them.
    #[serde(flatten)]
    pub identity: Identity,
    /// Its number in the [`super::Grouper`].
    #[serde(skip)]
    pub number: usize,
    /// The phases in which its ops ran, in the order of [`Phase::ALL`].
    pub phases: Vec<Phase>,
    /// The roles of its ops, such as `ffn_up`: the first eight that appear.
    pub roles: Vec<String>,
    /// The number of executions.
    pub count: u64,
    /// The time of all executions.
    pub total_usec: Micros,
    /// Its share of the selected op time, from 0 to 1.
    pub share: Option<f64>,
    /// The mean time of one execution.
    pub mean_usec: f64,
    /// The time of the median execution.
    pub median_usec: Micros,
    /// The time that 95% of the executions stay within.
    pub p95_usec: Micros,
    /// The time of the slowest execution.
    pub max_usec: Micros,
    /// The mean cycles of one execution.
    pub mean_cycles: f64,
    /// The most cycles that one execution took.
    pub max_cycles: Cycles,
    /// The line of its slowest op.
    pub slowest_line: u64,
    /// The most VTCM that any of its ops planned.
    pub vtcm_bytes: Option<u64>,
    /// The FLOPs of one execution. It is the mean where the group mixes shapes.
    pub flops: Option<u64>,
    /// The bytes that one execution reads and writes. It is the mean where the group mixes shapes.
    pub bytes: Option<u64>,
    /// Whether `bytes` is only an upper bound. Then so are `gbps` and the share of a memory roof.
    pub bytes_at_most: bool,
    /// Bytes over time, in GB/s. `None` where that is unknown, or would be impossible.
    pub gbps: Option<f64>,
    /// FLOPs over time, in TFLOPS. `None` where that is unknown, or would be impossible.
    pub tflops: Option<f64>,
    /// How near it is to the chip's peaks, which is inferred. `None` without a chip, for an op whose work is
    /// unknown, and for one that beats its roof.
    pub roofline: Option<Roofline>,
    #[serde(skip)]
    pub(crate) excess: Option<Excess>,
    /// The mean value of the PMU slot that was asked for, over the ops that have counters.
    pub mean_pmu: Option<f64>,
    /// The largest value of that slot.
    pub max_pmu: Option<u32>,
}

/// A group's speed beside the most that the chip's peaks allow it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Roofline {
    /// The roof that holds for most of the group's least time.
    pub roof: RoofKind,
    /// Its speed as a share of the roof's. It is at most 1.05.
    pub fraction: f64,
    /// What reaching the roof would save, over the whole group.
    pub headroom_usec: f64,
}

/// The sum of a group's cells.
#[derive(Default)]
pub(super) struct GroupSums<'a> {
    cells: &'a [&'a OpCell],
    count: u64,
    usec: Micros,
    cycles: Cycles,
    max_cycles: Cycles,
    slowest: Slowest,
    shapes: Vec<Executions<'a>>,
    pmu: CounterSum,
}

impl<'a> GroupSums<'a> {
    pub(super) fn of(cells: &'a [&'a OpCell]) -> Self {
        let slowest = cells.iter().map(|cell| cell.slowest).max_by_key(|op| (op.usec, Reverse(op.order)));
        let mut sums = Self { cells, slowest: slowest.unwrap_or_default(), ..Self::default() };
        for cell in cells {
            sums.count += cell.count;
            sums.usec += cell.usec;
            sums.cycles += cell.cycles;
            sums.max_cycles = sums.max_cycles.max(cell.max_cycles);
            sums.pmu = sums.pmu.and(cell.pmu);
            sums.shapes.push(cell.executions());
        }
        sums
    }

    pub(super) fn group(&self, number: usize, identity: Identity, all: Micros, chip: Option<&Chip>) -> Group {
        let mean = |work: fn(&Cost) -> Option<u64>| {
            let each = self.shapes.iter().map(|of| Some(u128::from(work(&of.cost)?) * u128::from(of.count)));
            let total: u128 = each.sum::<Option<_>>()?;
            Some(((total + u128::from(self.count / 2)) / u128::from(self.count.max(1))) as u64)
        };
        let rates = Rates::of(&self.shapes, chip);
        let [median, p95] = Histogram::percentiles_of(self.cells.iter().map(|cell| &cell.times), [50, 95]);
        let pmu = Some(self.pmu).filter(|pmu| pmu.ops > 0);
        Group {
            identity: self.with_common_fields(identity),
            number,
            phases: Phase::ALL
                .into_iter()
                .filter(|phase| self.cells.iter().any(|cell| cell.phase() == *phase))
                .collect(),
            roles: self.roles(),
            count: self.count,
            total_usec: self.usec,
            share: (all.0 > 0).then(|| self.usec.0 as f64 / all.0 as f64),
            mean_usec: self.usec.0 as f64 / self.count as f64,
            median_usec: Micros(median),
            p95_usec: Micros(p95),
            max_usec: self.slowest.usec,
            mean_cycles: self.cycles.0 as f64 / self.count as f64,
            max_cycles: self.max_cycles,
            slowest_line: self.slowest.line,
            vtcm_bytes: self.shapes.iter().filter_map(|of| of.shape.kernel.vtcm_bytes()).max(),
            flops: mean(|cost| cost.flops),
            bytes: mean(|cost| cost.bytes),
            bytes_at_most: self.shapes.iter().any(|of| of.cost.bytes_at_most),
            gbps: rates.gbps,
            tflops: rates.tflops,
            roofline: rates.roofline,
            excess: rates.excess,
            mean_pmu: pmu.map(|pmu| pmu.sum as f64 / pmu.ops as f64),
            max_pmu: pmu.map(|pmu| pmu.max),
        }
    }

    fn roles(&self) -> Vec<String> {
        let mut roles: Vec<String> = Vec::new();
        for role in self.cells.iter().flat_map(|cell| &cell.roles) {
            if roles.len() < MAX_ROLES && !roles.iter().any(|known| **known == **role) {
                roles.push(role.to_string());
            }
        }
        roles
    }

    fn with_common_fields(&self, identity: Identity) -> Identity {
        Identity {
            op: self.common(|shape| Some(shape.op.as_str())).map(str::to_owned),
            dims: self.common(|shape| Some(shape.dims.as_str())).map(str::to_owned),
            types: self.common(|shape| shape.types.as_deref()).map(str::to_owned),
            layout: self.common(|shape| shape.layout),
            kernel: self.common(|shape| shape.kernel.path()).map(str::to_owned),
            ..identity
        }
    }

    fn common<T: PartialEq>(&self, field: impl Fn(&'a Shape) -> Option<T>) -> Option<T> {
        let mut values = self.shapes.iter().map(|of| field(of.shape));
        let first = values.next()?;
        if values.all(|value| value == first) { first } else { None }
    }
}
