//! The figures of one group of ops.

use std::sync::Arc;

use hexprof_model::chip::Chip;
use hexprof_model::{Cycles, Micros, Shape};
use serde::Serialize;

use super::Identity;
use super::histogram::Histogram;
use crate::{Cost, LabelledOp, Roof, RoofKind};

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

#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    pub(super) count: u64,
    pub(super) usec: Micros,
    cycles: Cycles,
    max_cycles: Cycles,
    slowest: (Micros, u64),
    pub(super) times: Histogram,
    /// Each shape with its executions, and the NPUs that shared them.
    shapes: Vec<(Arc<Shape>, usize, u64)>,
    shape_index: foldhash::HashMap<(usize, usize), usize>,
    pmu: Option<(u64, u64, u32)>,
}

impl Tally {
    #[inline]
    pub(super) fn add(&mut self, LabelledOp { op, batch, .. }: LabelledOp, pmu_slot: Option<usize>) {
        self.count += 1;
        self.usec += op.usec;
        self.cycles += op.cycles;
        self.max_cycles = self.max_cycles.max(op.cycles);
        if op.usec > self.slowest.0 || self.count == 1 {
            self.slowest = (op.usec, op.line);
        }
        let key = (op.shape().id, batch.group.as_ref().map_or(1, |group| group.size));
        let index = match self.shapes.first() {
            Some((shape, npus, _)) if (shape.id, *npus) == key => 0,
            Some(_) => *self.shape_index.entry(key).or_insert(self.shapes.len()),
            None => 0,
        };
        if index == self.shapes.len() {
            self.shapes.push((Arc::clone(&op.node.shape), key.1, 0));
        }
        self.shapes[index].2 += 1;
        if let Some(value) = pmu_slot.and_then(|slot| op.pmu?.get(slot).copied()) {
            let (count, sum, max) = self.pmu.unwrap_or_default();
            self.pmu = Some((count + 1, sum.saturating_add(value.into()), max.max(value)));
        }
    }

    pub(super) fn group(
        &self,
        number: usize,
        identity: &Identity,
        all: Micros,
        chip: Option<&Chip>,
    ) -> Group {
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
        let [median, p95] = self.times.percentiles([50, 95]);
        Group {
            identity: self.with_common_fields(identity),
            number,
            count: self.count,
            total_usec: self.usec,
            share: (all.0 > 0).then(|| self.usec.0 as f64 / all.0 as f64),
            mean_usec: self.usec.0 as f64 / self.count as f64,
            median_usec: Micros(median),
            p95_usec: Micros(p95),
            max_usec: self.slowest.0,
            mean_cycles: self.cycles.0 as f64 / self.count as f64,
            max_cycles: self.max_cycles,
            slowest_line: self.slowest.1,
            vtcm_bytes: self.shapes.iter().filter_map(|(shape, ..)| shape.kernel.vtcm_bytes()).max(),
            flops: flops.map(mean),
            bytes: bytes.map(mean),
            gbps: bytes.zip(usec).map(|(bytes, usec)| bytes as f64 / usec / 1e3),
            tflops: flops.zip(usec).map(|(flops, usec)| flops as f64 / usec / 1e6),
            roofline: chip.zip(usec).and_then(|(chip, usec)| self.roofline(&costs, chip, usec)),
            mean_pmu: self.pmu.map(|(count, sum, _)| sum as f64 / count as f64),
            max_pmu: self.pmu.map(|(.., max)| max),
        }
    }

    pub(super) fn first_shape(&self) -> Arc<Shape> {
        self.shapes.first().map(|(shape, ..)| Arc::clone(shape)).unwrap_or_default()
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

    fn with_common_fields(&self, identity: &Identity) -> Identity {
        Identity {
            op: self.common(|shape| Some(shape.op.as_str())).map(str::to_owned),
            dims: self.common(|shape| Some(shape.dims.as_str())).map(str::to_owned),
            types: self.common(|shape| shape.types.as_deref()).map(str::to_owned),
            layout: self.common(|shape| shape.layout),
            kernel: self.common(|shape| shape.kernel.path()).map(str::to_owned),
            ..identity.clone()
        }
    }

    fn common<'a, T: PartialEq>(&'a self, field: impl Fn(&'a Shape) -> Option<T>) -> Option<T> {
        let mut values = self.shapes.iter().map(|(shape, ..)| field(shape));
        let first = values.next()?;
        if values.all(|value| value == first) { first } else { None }
    }
}
