//! Folds a log's ops into one observation for each distinct op.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use hexprof_kernels_under_test::OpKind;
use hexprof_model::{Batch, Cycles, EventKind, KernelParams, Micros, Op, RunInfo, Shape};

use super::MEAN_ROUNDING_USEC;
use crate::traced::Traced;

/// The times that round down to one whole microsecond.
#[derive(Clone, Copy, Debug, Default)]
struct Bucket {
    count: u64,
    /// The sum of what the rounding took off them.
    fractions: f64,
}

/// The middle one of some times.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Median {
    /// Rounded down, as a log has it.
    pub(super) whole_usec: u64,
    /// With the mean fraction of the times that round down to the same.
    pub(super) usec: f64,
}

/// Times by whole microsecond.
#[derive(Clone, Debug, Default)]
pub(super) struct TimeHistogram(BTreeMap<u64, Bucket>);

impl TimeHistogram {
    fn add(&mut self, whole: u64, fraction: f64) {
        let bucket = self.0.entry(whole).or_default();
        bucket.count += 1;
        bucket.fractions += fraction;
    }

    pub(super) fn count(&self) -> u64 {
        self.0.values().map(|bucket| bucket.count).sum()
    }

    /// By nearest rank.
    pub(super) fn median(&self) -> Option<Median> {
        let rank = self.count().div_ceil(2);
        let mut seen = 0;
        self.0.iter().find_map(|(&whole, &Bucket { count, fractions })| {
            seen += count;
            (seen >= rank)
                .then(|| Median { whole_usec: whole, usec: whole as f64 + fractions / count as f64 })
        })
    }
}

/// All executions of one op under one plan, on one size of chip.
#[derive(Clone, Debug)]
pub(super) struct Observation {
    pub(super) shape: Arc<Shape>,
    /// The plan that a simulated log states.
    pub(super) plan: KernelParams,
    pub(super) run: Arc<RunInfo>,
    pub(super) times: TimeHistogram,
    pub(super) total: Micros,
    /// Microseconds in each kind of span, summed over the threads and over `traced` executions.
    pub(super) phases: BTreeMap<EventKind, f64>,
    pub(super) traced: u64,
    pub(super) events: Traced,
}

/// What tells one observation from another, across logs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct ObservationKey {
    /// The op's name, dims, types, strides and kernel params.
    text: [String; 5],
    plan: KernelParams,
    hvx_threads: Option<u32>,
    hmx_units: Option<u32>,
    vtcm_bytes: Option<u64>,
}

/// What tells one shape from another, within one log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct ShapeInRun {
    run: usize,
    shape: usize,
}

/// An op's name, and why it is not replayed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SkipCause {
    pub(super) op: String,
    pub(super) reason: Cow<'static, str>,
}

/// The executions that have one [`SkipCause`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SkipTotal {
    pub(super) count: u64,
    pub(super) usec: Micros,
}

impl SkipTotal {
    pub(super) fn add(&mut self, count: u64, usec: Micros) {
        self.count += count;
        self.usec += usec;
    }
}

/// What one or several logs measured. Its size follows the distinct ops, not the length of the logs.
#[derive(Clone, Debug, Default)]
pub struct Observations {
    pub(super) ops: Vec<Observation>,
    by_text: HashMap<ObservationKey, usize>,
    /// Spares building a key for each execution. It holds for one log.
    by_id: HashMap<ShapeInRun, usize>,
    /// The ops that cannot be replayed, whatever their shape.
    pub(super) foreign: BTreeMap<SkipCause, SkipTotal>,
    /// Each batch's time outside its ops.
    pub(super) overheads: TimeHistogram,
    cycles: f64,
    usec: f64,
    pub(super) has_device_ops: bool,
}

impl Observations {
    /// Call it before each log: shape ids start again in each.
    pub fn start_log(&mut self) {
        self.by_id.clear();
    }

    /// `selected` are ops of `batch`.
    pub fn add<'a>(&mut self, batch: &Batch, selected: impl IntoIterator<Item = &'a Op>) {
        // A batch line's microseconds are rounded down too, which makes a short batch's clock look fast.
        let stated = batch.usec.zip(batch.cycles).filter(|(usec, cycles)| usec.0 > 0 && cycles.0 > 0);
        let mhz = stated
            .map(|(usec, cycles)| cycles.0 as f64 / (usec.0 as f64 + MEAN_ROUNDING_USEC))
            .or_else(|| batch.mhz());
        let mut any = false;
        for op in selected {
            any = true;
            self.add_op(batch, op, mhz);
        }
        self.has_device_ops |= any && !batch.run.simulated;
        if let Some((cycles, mhz)) = batch.cycles.zip(mhz).filter(|_| any && batch.is_counted_whole()) {
            let usec = (cycles - batch.ops.iter().map(|op| op.cycles).sum::<Cycles>()).0 as f64 / mhz;
            self.overheads.add(usec as u64, usec.fract());
        }
    }

    /// The mean core clock while the ops ran.
    pub(super) fn mhz(&self) -> Option<f64> {
        (self.usec > 0.0).then(|| self.cycles / self.usec)
    }

    fn add_op(&mut self, batch: &Batch, op: &Op, mhz: Option<f64>) {
        let exact_usec = mhz.map(|mhz| op.cycles.0 as f64 / mhz);
        if let Some(usec) = exact_usec {
            self.cycles += op.cycles.0 as f64;
            self.usec += usec;
        }
        let obstacle = if OpKind::of(&op.shape().op).is_none() {
            Some("no kernel runs it")
        } else {
            batch.group.as_ref().map(|_| "several NPUs shared it by rows, and the executor is one")
        };
        if let Some(reason) = obstacle {
            let cause = SkipCause { op: op.shape().op.clone(), reason: reason.into() };
            self.foreign.entry(cause).or_default().add(1, op.usec);
            return;
        }
        let index = self.index_of(batch, op);
        let seen = &mut self.ops[index];
        // The log rounds microseconds down, which is a tenth of a short op. Its cycles tell by how much.
        let fraction = exact_usec.map(|usec| (usec - op.usec.0 as f64).clamp(0.0, 1.0));
        seen.times.add(op.usec.0, fraction.unwrap_or(MEAN_ROUNDING_USEC));
        seen.total += op.usec;
        seen.events.add(batch, op);
        if let Some(mhz) = mhz.filter(|_| batch.traced && op.complete) {
            seen.traced += 1;
            for span in
                batch.spans_of(op).flat_map(|(_, spans)| spans).filter(|span| span.kind() != EventKind::DMA)
            {
                *seen.phases.entry(span.kind()).or_default() += span.cycles().0 as f64 / mhz;
            }
        }
    }

    fn index_of(&mut self, batch: &Batch, op: &Op) -> usize {
        let shape = &op.node.shape;
        let run = &batch.run;
        let plan = op.truth.as_ref().map(|truth| truth.plan.clone()).unwrap_or_default();
        let id = ShapeInRun { run: run.index, shape: shape.id };
        if let Some(&index) = self.by_id.get(&id).filter(|index| self.ops[**index].plan == plan) {
            return index;
        }
        let text = [
            Some(&*shape.op),
            Some(&shape.dims),
            shape.types.as_deref(),
            shape.strides.as_deref(),
            Some(shape.kernel.text()),
        ];
        let key = ObservationKey {
            text: text.map(|text| text.unwrap_or_default().to_owned()),
            plan: plan.clone(),
            hvx_threads: run.hvx_threads,
            hmx_units: run.hmx_units,
            vtcm_bytes: run.vtcm_bytes,
        };
        let index = *self.by_text.entry(key).or_insert(self.ops.len());
        if index == self.ops.len() {
            let shape = Arc::clone(shape);
            let run = Arc::clone(run);
            self.ops.push(Observation {
                shape,
                plan,
                run,
                times: TimeHistogram::default(),
                total: Micros(0),
                phases: BTreeMap::new(),
                traced: 0,
                events: Traced::default(),
            });
        }
        self.by_id.insert(id, index);
        index
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_is_by_nearest_rank_and_keeps_its_fraction() {
        let mut times = TimeHistogram::default();
        assert_eq!(times.median(), None);
        for (whole, fraction) in [(900, 0.0), (9, 0.25), (9, 0.75), (8, 0.0)] {
            times.add(whole, fraction);
        }
        assert_eq!(times.median(), Some(Median { whole_usec: 9, usec: 9.5 }));
    }
}
