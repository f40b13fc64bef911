//! Several logs of one workload, merged by group.
//!
//! Logs cannot be added up: an event that two of them count would double. So each figure comes from the first
//! log that has all it needs. Only where none has, a metric joins events of several, as means per op.

use std::cmp::Reverse;

use foldhash::HashMap;
use hexprof_model::pmu::{self, Ids};
use hexprof_model::{Micros, Warning};
use serde::Serialize;

use super::counters::CounterLog;
use super::metric::{FORMULAS, Formula, FormulaInputs, Reading, TRACED};
use super::sums::{EventSet, LogSums, OpSums};
use super::{Origin, checks};
use crate::hotspots::Identity;

/// The counters of one or more logs of a workload, side by side.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct View {
    /// Whether any log's events are only taken to be the default ones.
    pub ids_assumed: bool,
    /// `None` if no log names its chip.
    pub arch: Option<u32>,
    /// The architecture whose event names are shown. `None` if the chip is too old to have any.
    pub names_of: Option<u32>,
    /// In the order that they were given.
    pub logs: Vec<SourceSummary>,
    /// Over all selected ops.
    #[serde(flatten)]
    pub all: CounterFigures,
    /// The costliest first.
    pub groups: Vec<GroupCounters>,
    /// Why a figure may mislead, or the logs may not belong together.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

/// One of the logs of a [`View`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SourceSummary {
    /// As the caller named it.
    pub name: String,
    /// How many of its ops are selected.
    pub ops: u64,
    /// The time of those ops.
    pub op_usec: Micros,
    /// Of its first run with counters.
    pub ids: Option<Ids>,
    /// How `ids` are known.
    pub ids_from: Option<Origin>,
    /// Whether it has trace events.
    pub traced: bool,
}

/// The counters of one group of ops.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct GroupCounters {
    /// What its ops have in common.
    #[serde(flatten)]
    pub identity: Identity,
    /// Its counters and metrics.
    #[serde(flatten)]
    pub figures: CounterFigures,
}

/// Every group lists the same counters and metrics, in the same order.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CounterFigures {
    /// How many ops there are, in the first log that has these ops.
    pub count: u64,
    /// Their time in that log.
    pub total_usec: Micros,
    /// Left out of all figures, over all logs.
    pub impossible_ops: u64,
    /// One for each event that was counted.
    pub counters: Vec<Counter>,
    /// What follows from the counters.
    pub metrics: Vec<Reading>,
}

/// One PMU event, summed over a group's ops.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Counter {
    /// The event's number.
    pub id: u16,
    /// `None` where the architecture's table lacks the id.
    pub name: Option<&'static str>,
    /// `None` if the event is not modelled, or no op has a possible value.
    pub total: Option<u64>,
    /// The total over the cycles of the same ops.
    pub per_cycle: Option<f64>,
    /// The ops in the total.
    pub ops: u64,
    /// Its place in [`View::logs`].
    pub log: Option<usize>,
}

/// A group's sums in each log that has it.
struct SumsByLog<'a> {
    identity: &'a Identity,
    by_log: Vec<LogSums<'a>>,
}

impl View {
    /// Matches the logs' groups, so that a metric can take its events from different runs.
    pub fn merge(sources: &[CounterLog]) -> Self {
        let arch = sources.iter().find_map(|source| source.arch);
        let mut merger = Merger::new(sources, arch.unwrap_or(pmu::USUAL_ARCH));
        let whole =
            sources.iter().enumerate().map(|(log, source)| LogSums { log, sums: &source.counters.all });
        let whole: Vec<LogSums> = whole.collect();
        let by_group = sums_by_group(sources);
        let mut warnings = checks::warnings(sources, by_group.iter().map(|group| group.by_log.as_slice()));
        let group = |SumsByLog { identity, by_log }: &SumsByLog| GroupCounters {
            identity: (*identity).clone(),
            figures: merger.figures(by_log),
        };
        let mut groups: Vec<GroupCounters> = by_group.iter().map(group).collect();
        groups.sort_by_key(|group| Reverse(group.figures.total_usec));
        let all = merger.figures(&whole);
        warnings.extend(merger.contradicted.map(checks::contradiction));
        Self {
            ids_assumed: event_sets(sources).any(|set| set.origin == Origin::Assumed),
            arch,
            names_of: pmu::table_for(merger.arch),
            logs: sources.iter().map(summary).collect(),
            all,
            groups,
            warnings,
        }
    }
}

fn event_sets<'a>(sources: &'a [CounterLog]) -> impl Iterator<Item = &'a EventSet> {
    sources.iter().flat_map(|source| &source.counters.sets)
}

fn summary(source: &CounterLog) -> SourceSummary {
    let all = &source.counters.all;
    let set = source.counters.sets.first();
    SourceSummary {
        name: source.name.to_owned(),
        ops: all.every.ops,
        op_usec: all.every.usec,
        ids: set.map(|set| set.ids),
        ids_from: set.map(|set| set.origin),
        traced: all.traced.ops > 0,
    }
}

fn sums_by_group<'a>(sources: &[CounterLog<'a>]) -> Vec<SumsByLog<'a>> {
    let mut places = HashMap::default();
    let mut groups: Vec<SumsByLog> = Vec::new();
    for (log, source) in sources.iter().enumerate() {
        for (identity, sums) in source.counters.grouper.identities().iter().zip(&source.counters.groups) {
            let place = *places.entry(identity).or_insert(groups.len());
            if place == groups.len() {
                groups.push(SumsByLog { identity, by_log: Vec::new() });
            }
            groups[place].by_log.push(LogSums { log, sums });
        }
    }
    groups
}

/// The sums of one event set in one log.
struct SetSums<'a> {
    log: usize,
    set: &'a EventSet,
    sums: &'a OpSums<{ pmu::COUNTERS }>,
}

impl SetSums<'_> {
    fn total(&self, id: u16) -> Option<u64> {
        Some(self.sums.values[self.set.slot_of(id)?])
    }
}

struct Merger<'a> {
    sources: &'a [CounterLog<'a>],
    arch: u32,
    ids: Vec<u16>,
    /// Those whose events are counted, and known to mean on this architecture what the formula takes them to.
    formulas: Vec<&'static Formula>,
    has_trace: bool,
    contradicted: Option<&'static str>,
}

impl<'a> Merger<'a> {
    fn new(sources: &'a [CounterLog<'a>], arch: u32) -> Self {
        let mut ids = Vec::new();
        for id in event_sets(sources).flat_map(|set| set.ids) {
            if !ids.contains(&id) {
                ids.push(id);
            }
        }
        let is_usable = |id: &u16| ids.contains(id) && pmu::event_name(*id, arch).is_some();
        let formulas = FORMULAS.iter().filter(|formula| formula.events.iter().all(is_usable)).collect();
        let has_trace = sources.iter().any(|source| source.counters.all.traced.ops > 0);
        Self { sources, arch, ids, formulas, has_trace, contradicted: None }
    }

    fn figures(&mut self, by_log: &[LogSums]) -> CounterFigures {
        let sources = self.sources;
        let samples = by_log.iter().flat_map(|&LogSums { log, sums }| {
            let sets = sources[log].counters.sets.iter().zip(&sums.counted);
            sets.filter(|(_, sums)| sums.ops > 0).map(move |(set, sums)| SetSums { log, set, sums })
        });
        let samples: Vec<SetSums> = samples.collect();
        let mut metrics = Vec::new();
        for formula in &self.formulas {
            let value = inputs(&samples, formula.events).map(|inputs| (formula.compute)(&inputs));
            if value.is_some_and(|value| value < 0.0) {
                self.contradicted = Some(formula.metric.title);
            }
            let value = value.filter(|value| value.is_finite() && *value >= 0.0);
            metrics.push(Reading { metric: formula.metric, value });
        }
        if self.has_trace {
            metrics.extend(traced_readings(by_log));
        }
        let first = by_log.first().map(|log| log.sums.every).unwrap_or_default();
        CounterFigures {
            count: first.ops,
            total_usec: first.usec,
            impossible_ops: by_log.iter().map(|log| log.sums.impossible_ops).sum(),
            counters: self.ids.iter().map(|&id| self.counter(&samples, id)).collect(),
            metrics,
        }
    }

    fn counter(&self, samples: &[SetSums], id: u16) -> Counter {
        let found = samples.iter().find_map(|sample| Some((sample, sample.total(id)?)));
        Counter {
            id,
            name: pmu::event_name(id, self.arch),
            total: found.map(|(_, total)| total),
            per_cycle: found.and_then(|(sample, total)| per_cycle(total, sample.sums)),
            ops: found.map_or(0, |(sample, _)| sample.sums.ops),
            log: found.map(|(sample, _)| sample.log),
        }
    }
}

fn per_cycle<const N: usize>(total: u64, sums: &OpSums<N>) -> Option<f64> {
    (sums.cycles.0 > 0).then(|| total as f64 / sums.cycles.0 as f64)
}

fn traced_readings(by_log: &[LogSums]) -> impl Iterator<Item = Reading> {
    let traced = by_log.iter().map(|log| log.sums.traced).find(|sums| sums.ops > 0).unwrap_or_default();
    let reading = move |(metric, busy)| Reading { metric, value: per_cycle(busy, &traced) };
    TRACED.into_iter().zip(traced.values).map(reading)
}

fn inputs(samples: &[SetSums], events: &[u16]) -> Option<FormulaInputs> {
    let having =
        |events: &[u16]| samples.iter().find(|sample| events.iter().all(|&id| sample.total(id).is_some()));
    let base = having(events).or_else(|| having(&events[..1]))?;
    let count = |&id: &u16| {
        let sample = if base.total(id).is_some() { base } else { having(&[id])? };
        Some(sample.total(id)? as f64 * (base.sums.ops as f64 / sample.sums.ops as f64))
    };
    let counts = events.iter().map(count).collect::<Option<_>>()?;
    Some(FormulaInputs { counts, cycles: base.sums.cycles.0 as f64, usec: base.sums.usec.0 as f64 })
}
