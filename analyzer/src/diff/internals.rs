//! What changed inside an op: its plan, its tile counts, its phases and its counters.

use std::collections::{BTreeMap, BTreeSet};

use hexprof_model::{Batch, EventKind, KernelParams, Op, RunInfo, pmu, setting};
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
pub enum Reading {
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
    pub before: Reading,
    /// Its value in the after side.
    pub after: Reading,
    /// It rests on the estimate of DMA waits, or on the backend's default PMU events.
    pub inferred: bool,
}

type Quantity = (Aspect, String);

const TILES: &str = "tiles";
const DMA_WAIT: &str = "DMA wait";

#[derive(Clone, Debug, Default)]
pub(super) struct OpInternals {
    seen: u64,
    /// Of the first op.
    params: BTreeMap<String, String>,
    /// Ops with all their events, and their cycles.
    traced: f64,
    traced_cycles: f64,
    events: BTreeMap<Quantity, f64>,
    /// By name: the sum, and the ops in it.
    counters: BTreeMap<String, (f64, f64)>,
    ids_assumed: bool,
}

impl OpInternals {
    pub(super) fn add(&mut self, batch: &Batch, op: &Op, analyser: &mut Analyser) {
        self.seen += 1;
        if self.seen == 1 {
            let plans = std::iter::once(&op.shape().kernel).chain(op.truth.as_ref().map(|truth| &truth.plan));
            self.params = plans.flat_map(pairs).collect();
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
        let mut add = |aspect, name: &str, amount: u64| {
            *self.events.entry((aspect, name.to_owned())).or_default() += amount as f64;
        };
        let spans = |wanted: fn(EventKind) -> bool| {
            batch.spans_of(op).flat_map(|(_, spans)| spans).filter(|span| wanted(span.kind())).count() as u64
        };
        add(Aspect::Count, TILES, Tile::all_of(batch, op).len() as u64);
        add(Aspect::Count, "HMX jobs", spans(|kind| kind == EventKind::HMX_COMP));
        add(Aspect::Count, "HVX steps", spans(EventKind::is_hvx));
        add(Aspect::Count, "DMA transfers", spans(|kind| kind == EventKind::DMA));
        let profile = analyser.profile(batch, op, 0);
        for (name, cycles) in [
            ("HMX", profile.hmx_cycles),
            ("HMX and HVX overlap", profile.overlap_cycles),
            (DMA_WAIT, profile.dma_wait_cycles),
            ("cache flush", profile.flush_cycles),
            ("set-up", profile.setup_cycles),
            ("fence", profile.fence_cycles),
            ("untraced", profile.untraced_cycles),
        ] {
            add(Aspect::Phase, name, cycles.unwrap_or_default().0);
        }
        for phase in &profile.hvx_phases {
            add(Aspect::Phase, &phase.event, phase.cycles.0);
        }
    }

    fn add_counters(&mut self, run: &RunInfo, values: [u32; 8]) {
        self.ids_assumed |= run.pmu_ids.is_none();
        let not_modelled = run.setting(setting::PMU_NOT_MODELLED).unwrap_or_default();
        for (id, value) in run.pmu_ids.unwrap_or(pmu::DEFAULT_IDS).into_iter().zip(values) {
            if not_modelled.split(',').all(|text| pmu::parse_id(text) != Some(id)) {
                let name = pmu::event_name(id, run.arch.unwrap_or(pmu::USUAL_ARCH));
                let name = name.map_or_else(|| format!("event {id:#x}"), str::to_owned);
                let (sum, ops) = self.counters.entry(name).or_default();
                *sum += f64::from(value);
                *ops += 1.0;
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
        for (name, (sum, ops)) in &other.counters {
            let entry = self.counters.entry(name.clone()).or_default();
            *entry = (entry.0 + sum, entry.1 + ops);
        }
    }
}

fn pairs(params: &KernelParams) -> Vec<(String, String)> {
    let words: Vec<_> = params.text().split_whitespace().skip(usize::from(params.path().is_some())).collect();
    let of_plan = words.chunks_exact(2).take_while(|pair| !SERIAL_PARAMS.contains(&pair[0]));
    of_plan.map(|pair| (pair[0].to_owned(), pair[1].to_owned())).collect()
}

/// By aspect, and within one the largest move first. What only one side recorded is left out.
pub(super) fn moved(before: &OpInternals, after: &OpInternals) -> Vec<Moved> {
    let mut numbers = [events(before, after), counters(before, after)].concat();
    numbers.sort_by(|(a, of_a), (b, of_b)| a.aspect.cmp(&b.aspect).then(of_b.total_cmp(of_a)));
    let param = |(name, was): (&String, &String)| {
        let is = after.params.get(name).filter(|is| *is != was)?;
        let [before, after] = [was, is].map(|text| Reading::Text(text.clone()));
        Some(Moved { aspect: Aspect::Param, name: name.clone(), before, after, inferred: false })
    };
    before.params.iter().filter_map(param).chain(numbers.into_iter().map(|(moved, _)| moved)).collect()
}

fn number((aspect, name): &Quantity, [before, after]: [f64; 2], inferred: bool) -> Moved {
    let before = Reading::Number(before);
    let after = Reading::Number(after);
    Moved { aspect: *aspect, name: name.clone(), before, after, inferred }
}

/// From 0 for none to 1 for something that appeared or vanished.
fn relative_move([before, after]: [f64; 2]) -> f64 {
    (after - before).abs() / before.max(after).max(f64::MIN_POSITIVE)
}

fn events(before: &OpInternals, after: &OpInternals) -> Vec<(Moved, f64)> {
    const LEAST_MOVE: f64 = 0.05;
    const LEAST_SHARE_OF_OP: f64 = 0.02;
    if before.traced == 0.0 || after.traced == 0.0 {
        return Vec::new();
    }
    let op_cycles = (before.traced_cycles / before.traced).max(after.traced_cycles / after.traced);
    let quantities: BTreeSet<_> = before.events.keys().chain(after.events.keys()).collect();
    let compare = |quantity: &Quantity| {
        let means = [before, after].map(|side| side.events.get(quantity).unwrap_or(&0.0) / side.traced);
        let is_phase = quantity.0 == Aspect::Phase;
        let size = if is_phase { (means[1] - means[0]).abs() / op_cycles } else { relative_move(means) };
        let has_moved = size >= LEAST_SHARE_OF_OP && (!is_phase || relative_move(means) >= LEAST_MOVE);
        // Finding no tiles means that they could not be told from the events.
        let is_known = quantity.1 != TILES || means.iter().all(|tiles| *tiles > 0.0);
        (has_moved && is_known).then(|| (number(quantity, means, quantity.1 == DMA_WAIT), size))
    };
    quantities.into_iter().filter_map(compare).collect()
}

fn counters(before: &OpInternals, after: &OpInternals) -> Vec<(Moved, f64)> {
    const LEAST_MOVE: f64 = 0.1;
    let compare = |(name, (sum, ops)): (&String, &(f64, f64))| {
        let means = [sum / ops, after.counters.get(name).map(|(sum, ops)| sum / ops)?];
        let moved = number(&(Aspect::Counter, name.clone()), means, before.ids_assumed || after.ids_assumed);
        Some((moved, relative_move(means))).filter(|(_, size)| *size >= LEAST_MOVE)
    };
    before.counters.iter().filter_map(compare).collect()
}
