//! What changed inside an op: its plan, its tile counts, its phases and its counters.

use std::collections::{BTreeMap, BTreeSet};

use hexprof_model::{Batch, EventKind, KernelParams, Op, RunInfo, pmu};
use serde::Serialize;

use crate::phases::Analyser;
use crate::tiling::Tile;

/// This many of a group's first ops are all examined; later ones ever more rarely.
const SAMPLE: u64 = 32;
/// Params that number an execution, and say nothing of its plan.
const SERIAL_PARAMS: [&str; 2] = ["seq", "idx"];

/// What sort of thing a [`Moved`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Aspect {
    /// A kernel parameter, or one of the executor's plan.
    Param,
    /// A number of tiles, HMX jobs, HVX steps or DMA transfers.
    Count,
    /// In cycles.
    Phase,
    /// The count of a PMU event.
    Counter,
}

/// One side's value of a [`Moved`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum MovedValue {
    /// A count, or cycles.
    Number(f64),
    /// A parameter, as the log prints it.
    Text(String),
}

/// Something that differs between the sides, in one execution of an op.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Moved {
    /// What sort of thing it is.
    pub aspect: Aspect,
    /// The parameter's key, or the name of the count, phase or counter.
    pub name: String,
    /// Its value in the before side.
    pub before: MovedValue,
    /// Its value in the after side.
    pub after: MovedValue,
    /// It rests on the estimate of DMA waits, or on the backend's default PMU events.
    pub inferred: bool,
}

impl Moved {
    /// 0.25 for 25% more. `None` for a parameter, and for a figure that was 0.
    pub fn change(&self) -> Option<f64> {
        match (&self.before, &self.after) {
            (MovedValue::Number(before), MovedValue::Number(after)) if *before > 0.0 => {
                Some(after / before - 1.0)
            }
            _ => None,
        }
    }
}

/// Something that an op's events give a figure for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Quantity {
    aspect: Aspect,
    name: String,
    certainty: Certainty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Certainty {
    Measured,
    Inferred,
    /// A figure of 0 means that the events did not show it.
    UnknownIfZero,
}

/// One PMU event, over the ops that counted it.
#[derive(Clone, Copy, Debug, Default)]
struct CounterSum {
    total: f64,
    ops: f64,
}

impl CounterSum {
    fn mean(self) -> f64 {
        self.total / self.ops
    }
}

/// A [`Moved`], and the size by which it is ranked.
struct SizedMove {
    moved: Moved,
    size: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct OpInternals {
    seen: u64,
    /// Of the first op.
    params: BTreeMap<String, String>,
    /// Ops with all their events, and their cycles.
    traced: f64,
    traced_cycles: f64,
    events: BTreeMap<Quantity, f64>,
    /// By name.
    counters: BTreeMap<String, CounterSum>,
    ids_assumed: bool,
}

impl OpInternals {
    pub(super) fn add(&mut self, batch: &Batch, op: &Op, analyser: &mut Analyser) {
        self.seen += 1;
        if self.seen == 1 {
            let plans = std::iter::once(&op.shape().kernel).chain(op.truth.as_ref().map(|truth| &truth.plan));
            self.params = plans.flat_map(plan_params).collect();
        }
        // An odd stride does not keep hitting the same layer of a model with 2^n layers.
        if !self.seen.is_multiple_of(self.seen.div_ceil(SAMPLE).next_power_of_two() | 1) {
            return;
        }
        if batch.traced && op.complete {
            self.add_events(batch, op, analyser);
        }
        if let Some(values) = op.pmu {
            self.add_counters(&batch.run, values);
        }
    }

    fn add_events(&mut self, batch: &Batch, op: &Op, analyser: &mut Analyser) {
        self.traced += 1.0;
        self.traced_cycles += op.cycles.0 as f64;
        let mut add = |aspect, name: &str, certainty, amount: u64| {
            *self.events.entry(Quantity { aspect, name: name.to_owned(), certainty }).or_default() +=
                amount as f64;
        };
        let spans = |wanted: fn(EventKind) -> bool| {
            batch.spans_of(op).flat_map(|(_, spans)| spans).filter(|span| wanted(span.kind())).count() as u64
        };
        add(Aspect::Count, "tiles", Certainty::UnknownIfZero, Tile::all_of(batch, op).len() as u64);
        add(Aspect::Count, "HMX jobs", Certainty::Measured, spans(|kind| kind == EventKind::HMX_COMP));
        add(Aspect::Count, "HVX steps", Certainty::Measured, spans(EventKind::is_hvx));
        add(Aspect::Count, "DMA transfers", Certainty::Measured, spans(|kind| kind == EventKind::DMA));
        let profile = analyser.profile(batch, op, 0);
        for (name, cycles) in [
            ("HMX", profile.hmx_cycles),
            ("HMX and HVX overlap", profile.overlap_cycles),
            ("cache flush", profile.flush_cycles),
            ("set-up", profile.setup_cycles),
            ("fence", profile.fence_cycles),
            ("untraced", profile.untraced_cycles),
        ] {
            add(Aspect::Phase, name, Certainty::Measured, cycles.unwrap_or_default().0);
        }
        add(Aspect::Phase, "DMA wait", Certainty::Inferred, profile.dma_wait_cycles.unwrap_or_default().0);
        for phase in &profile.hvx_phases {
            add(Aspect::Phase, &phase.event, Certainty::Measured, phase.cycles.0);
        }
    }

    fn add_counters(&mut self, run: &RunInfo, values: pmu::Values) {
        self.ids_assumed |= run.pmu_ids.is_none();

        for (id, value) in run.pmu_ids.unwrap_or(pmu::DEFAULT_IDS).into_iter().zip(values) {
            if run.counts_event(id) {
                let name = pmu::event_name(id, run.arch.unwrap_or(pmu::USUAL_ARCH));
                let name = name.map_or_else(|| format!("event {id:#x}"), str::to_owned);
                let sum = self.counters.entry(name).or_default();
                sum.total += f64::from(value);
                sum.ops += 1.0;
            }
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        if self.params.is_empty() {
            self.params.clone_from(&other.params);
        }
        self.traced += other.traced;
        self.traced_cycles += other.traced_cycles;
        self.ids_assumed |= other.ids_assumed;
        for (quantity, sum) in &other.events {
            *self.events.entry(quantity.clone()).or_default() += sum;
        }
        for (name, more) in &other.counters {
            let sum = self.counters.entry(name.clone()).or_default();
            sum.total += more.total;
            sum.ops += more.ops;
        }
    }
}

fn plan_params(params: &KernelParams) -> BTreeMap<String, String> {
    let words: Vec<_> = params.text().split_whitespace().skip(usize::from(params.path().is_some())).collect();
    let of_plan = words.chunks_exact(2).take_while(|pair| !SERIAL_PARAMS.contains(&pair[0]));
    of_plan.map(|pair| (pair[0].to_owned(), pair[1].to_owned())).collect()
}

/// By aspect, and within one the largest move first. What only one side recorded is left out.
pub(super) fn moved(before: &OpInternals, after: &OpInternals) -> Vec<Moved> {
    let mut numbers = events(before, after);
    numbers.extend(counters(before, after));
    numbers.sort_by(|a, b| a.moved.aspect.cmp(&b.moved.aspect).then(b.size.total_cmp(&a.size)));
    let param = |(name, was): (&String, &String)| {
        let is = after.params.get(name).filter(|is| *is != was)?;
        let [before, after] = [was, is].map(|text| MovedValue::Text(text.clone()));
        Some(Moved { aspect: Aspect::Param, name: name.clone(), before, after, inferred: false })
    };
    before.params.iter().filter_map(param).chain(numbers.into_iter().map(|number| number.moved)).collect()
}

fn number(aspect: Aspect, name: &str, [before, after]: [f64; 2], inferred: bool) -> Moved {
    let before = MovedValue::Number(before);
    let after = MovedValue::Number(after);
    Moved { aspect, name: name.to_owned(), before, after, inferred }
}

/// From 0 for none to 1 for something that appeared or vanished.
fn relative_move([before, after]: [f64; 2]) -> f64 {
    (after - before).abs() / before.max(after).max(f64::MIN_POSITIVE)
}

fn events(before: &OpInternals, after: &OpInternals) -> Vec<SizedMove> {
    const LEAST_MOVE: f64 = 0.05;
    const LEAST_SHARE_OF_OP: f64 = 0.02;
    if before.traced == 0.0 || after.traced == 0.0 {
        return Vec::new();
    }
    let op_cycles = (before.traced_cycles / before.traced).max(after.traced_cycles / after.traced);
    let quantities: BTreeSet<_> = before.events.keys().chain(after.events.keys()).collect();
    let compare = |quantity: &Quantity| {
        let means = [before, after].map(|side| side.events.get(quantity).unwrap_or(&0.0) / side.traced);
        let is_phase = quantity.aspect == Aspect::Phase;
        let size = if is_phase { (means[1] - means[0]).abs() / op_cycles } else { relative_move(means) };
        let has_moved = size >= LEAST_SHARE_OF_OP && (!is_phase || relative_move(means) >= LEAST_MOVE);
        let is_known = quantity.certainty != Certainty::UnknownIfZero || means.iter().all(|mean| *mean > 0.0);
        let moved = number(quantity.aspect, &quantity.name, means, quantity.certainty == Certainty::Inferred);
        (has_moved && is_known).then_some(SizedMove { moved, size })
    };
    quantities.into_iter().filter_map(compare).collect()
}

fn counters(before: &OpInternals, after: &OpInternals) -> Vec<SizedMove> {
    const LEAST_MOVE: f64 = 0.1;
    let compare = |(name, sum): (&String, &CounterSum)| {
        let means = [sum.mean(), after.counters.get(name)?.mean()];
        let moved = number(Aspect::Counter, name, means, before.ids_assumed || after.ids_assumed);
        let size = relative_move(means);
        (size >= LEAST_MOVE).then_some(SizedMove { moved, size })
    };
    before.counters.iter().filter_map(compare).collect()
}
