//! The figures of one group of ops.

use std::cmp::Reverse;

use hexprof_model::chip::Chip;
use hexprof_model::{Cycles, Micros, Shape};
use serde::Serialize;

use super::Identity;
use super::cells::{Cell, Counter, Slowest};
use super::histogram::Histogram;
use crate::{Cost, Roof, RoofKind};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// Besides the keys, it holds the op, dims, types, layout and kernel where all its ops agree on them.
    #[serde(flatten)]
    pub identity: Identity,
    /// Its number in the [`super::Grouper`].
    #[serde(skip)]
    pub number: usize,
    pub count: u64,
    pub total_usec: Micros,
    /// Of the selected op time, from 0 to 1.
    pub share: Option<f64>,
    pub mean_usec: f64,
    pub median_usec: Micros,
    pub p95_usec: Micros,
    pub max_usec: Micros,
    pub mean_cycles: f64,
    pub max_cycles: Cycles,
    /// The line of its slowest op.
    pub slowest_line: u64,
    /// The most that any of its ops planned.
    pub vtcm_bytes: Option<u64>,
    /// Of one execution; the mean where the group mixes shapes.
    pub flops: Option<u64>,
    pub bytes: Option<u64>,
    pub gbps: Option<f64>,
    pub tflops: Option<f64>,
    /// Inferred. `None` without a chip.
    pub roofline: Option<Roofline>,
    /// Of the slot that was asked for, over the ops that have counters.
    pub mean_pmu: Option<f64>,
    pub max_pmu: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Roofline {
    /// The roof that holds for most of the group's least time.
    pub roof: RoofKind,
    /// Its speed as a share of the roof's. Data that stays in the cache can take it past 1.
    pub fraction: f64,
    /// What reaching the roof would save, over the whole group.
    pub headroom_usec: f64,
}

/// The sum of a group's cells.
#[derive(Default)]
pub(super) struct Tally<'a> {
    cells: &'a [&'a Cell],
    count: u64,
    usec: Micros,
    cycles: Cycles,
    max_cycles: Cycles,
    slowest: Slowest,
    /// Each shape with the NPUs that shared it, and its executions.
    shapes: Vec<(&'a Shape, usize, u64)>,
    pmu: Counter,
}

impl<'a> Tally<'a> {
    pub(super) fn of(cells: &'a [&'a Cell]) -> Self {
        let slowest = cells.iter().map(|cell| cell.slowest).max_by_key(|op| (op.usec, Reverse(op.order)));
        let mut tally = Self { cells, slowest: slowest.unwrap_or_default(), ..Self::default() };
        let mut shape_index = foldhash::HashMap::default();
        for cell in cells {
            tally.count += cell.count;
            tally.usec += cell.usec;
            tally.cycles += cell.cycles;
            tally.max_cycles = tally.max_cycles.max(cell.max_cycles);
            tally.pmu = tally.pmu.and(cell.pmu);
            let index = *shape_index.entry((cell.shape.id, cell.npus())).or_insert_with(|| {
                tally.shapes.push((&cell.shape, cell.npus(), 0));
                tally.shapes.len() - 1
            });
            tally.shapes[index].2 += cell.count;
        }
        tally
    }

    pub(super) fn group(&self, number: usize, identity: Identity, all: Micros, chip: Option<&Chip>) -> Group {
        let costs: Vec<Cost> = self.shapes.iter().map(|(shape, ..)| Cost::of(shape)).collect();
        let total = |part: fn(&Cost) -> Option<u64>| -> Option<u128> {
            costs
                .iter()
                .zip(&self.shapes)
                .map(|(cost, (.., runs))| Some(u128::from(part(cost)?) * u128::from(*runs)))
                .sum()
        };
        let (flops, bytes) = (total(|cost| cost.flops), total(|cost| cost.bytes));
        let mean =
            |total: u128| ((total + u128::from(self.count / 2)) / u128::from(self.count.max(1))) as u64;
        let usec = Some(self.usec.0 as f64).filter(|usec| *usec > 0.0);
        let [median, p95] = Histogram::percentiles_of(self.cells.iter().map(|cell| &cell.times), [50, 95]);
        let pmu = Some(self.pmu).filter(|pmu| pmu.ops > 0);
        Group {
            identity: self.with_common_fields(identity),
            number,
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
            vtcm_bytes: self.shapes.iter().filter_map(|(shape, ..)| shape.kernel.vtcm_bytes()).max(),
            flops: flops.map(mean),
            bytes: bytes.map(mean),
            gbps: bytes.zip(usec).map(|(bytes, usec)| bytes as f64 / usec / 1e3),
            tflops: flops.zip(usec).map(|(flops, usec)| flops as f64 / usec / 1e6),
            roofline: chip.zip(usec).and_then(|(chip, usec)| self.roofline(&costs, chip, usec)),
            mean_pmu: pmu.map(|pmu| pmu.sum as f64 / pmu.ops as f64),
            max_pmu: pmu.map(|pmu| pmu.max),
        }
    }

    fn roofline(&self, costs: &[Cost], chip: &Chip, usec: f64) -> Option<Roofline> {
        let (mut memory, mut compute) = (0.0, 0.0);
        for ((shape, npus, runs), cost) in self.shapes.iter().zip(costs) {
            let roof = Roof::of(shape, *cost, chip, *npus)?;
            *(if roof.kind == RoofKind::Memory { &mut memory } else { &mut compute }) +=
                roof.least_usec * *runs as f64;
        }
        let roof = if compute > memory { RoofKind::Compute } else { RoofKind::Memory };
        let least: f64 = memory + compute;
        Some(Roofline { roof, fraction: least / usec, headroom_usec: (usec - least).max(0.0) })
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
        let mut values = self.shapes.iter().map(|(shape, ..)| field(shape));
        let first = values.next()?;
        if values.all(|value| value == first) { first } else { None }
    }
}
