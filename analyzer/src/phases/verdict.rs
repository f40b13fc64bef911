//! What limits an op: whatever holds most of its critical path.

use hexprof_kernels_under_test::OpKind;
use hexprof_model::figures::percent;
use hexprof_model::{Cycles, EventKind, RunInfo};
use serde::{Serialize, Serializer};

use super::critical::KindCycles;
use super::{Measures, Part};

/// A verdict's reason leaves out the engines that have less of the critical path.
const LEAST_SHARE_NAMED: f64 = 0.05;
const MAX_ENGINES_NAMED: usize = 3;

/// What holds an op back: the engine that has most of its critical path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Limit {
    /// The matrix unit's jobs.
    Hmx,
    /// Vector work.
    Hvx,
    /// Waiting for transfers.
    Dma,
    /// Flushing the cache.
    Flush,
    /// INIT and BUFF events.
    SetUp,
    /// Waiting for another session.
    Fence,
    /// The events do not show it.
    #[serde(rename = "not enough data")]
    NotEnoughData,
}

impl Limit {
    /// For people: `HMX`, `set-up`, `not enough data`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hmx => "HMX",
            Self::Hvx => "HVX",
            Self::Dma => "DMA",
            Self::Flush => "flush",
            Self::SetUp => "set-up",
            Self::Fence => "fence",
            Self::NotEnoughData => "not enough data",
        }
    }

    fn of(kind: EventKind) -> Option<Self> {
        match Part::of(kind) {
            None => Some(Self::Dma),
            Some(Part::Hmx) => Some(Self::Hmx),
            Some(Part::Hvx) => Some(Self::Hvx),
            Some(Part::Flush) => Some(Self::Flush),
            Some(Part::SetUp) => Some(Self::SetUp),
            Some(Part::Fence) => Some(Self::Fence),
            Some(_) => None,
        }
    }
}

/// What limits an op, and why. It is always inferred.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LimitVerdict {
    /// What holds the op back.
    #[serde(rename = "verdict")]
    pub limit: Limit,
    /// The evidence, as a clause: `the critical path is 61.0% HVX (mostly HVX_A_PREP), 30.2% DMA`.
    pub reason: String,
    /// The cycles of the critical path for each engine, the most first. The rest is untraced.
    #[serde(serialize_with = "as_map")]
    pub critical_path: Option<Vec<(Limit, Cycles)>>,
    /// The HVX event that holds most of the critical path.
    pub critical_hvx_phase: Option<String>,
}

#[expect(clippy::ref_option, reason = "serde passes a reference")]
fn as_map<S: Serializer>(path: &Option<Vec<(Limit, Cycles)>>, serializer: S) -> Result<S::Ok, S::Error> {
    match path {
        Some(path) => serializer.collect_map(path.iter().copied()),
        None => serializer.serialize_none(),
    }
}

impl LimitVerdict {
    pub(super) fn new(measures: Option<&Measures>, complete: bool, op: Option<&str>, run: &RunInfo) -> Self {
        let Some(measures) = measures else { return Self::unknown("the log has no trace events for it") };
        if !complete {
            return Self::unknown("some of its events were lost");
        }
        // A copy by DMA alone runs on one thread. Any other kernel without compute events hides its work.
        let is_plain_copy = op.and_then(OpKind::of) == Some(OpKind::Copy)
            && measures.threads.iter().filter(|load| load.dma_wait_cycles.0 > 0).count() == 1;
        if measures.hmx + measures.hvx == Cycles(0) && measures.dma_in_flight.0 > 0 && !is_plain_copy {
            return Self::unknown("its kernel traces DMA but no compute, so its waits hide its work");
        }
        let path = by_engine(measures);
        let untraced = measures.cycles - path.iter().map(|entry| entry.1).sum();
        let phase = measures.critical.largest(EventKind::is_hvx).map(|entry| run.event_name(entry.kind));
        let Some(&(engine, cycles)) = path.first() else {
            return Self::unknown("its kernel traces none of its work");
        };
        let limit = if cycles > untraced { engine } else { Limit::NotEnoughData };
        let reason = if cycles > untraced {
            evidence(&path, measures.cycles, phase)
        } else {
            let share = percent(untraced.0 as f64 / measures.cycles.0 as f64);
            format!("no event accounts for {share} of its critical path")
        };
        Self { limit, reason, critical_path: Some(path), critical_hvx_phase: phase.map(str::to_owned) }
    }

    fn unknown(reason: &str) -> Self {
        let reason = reason.to_owned();
        Self { limit: Limit::NotEnoughData, reason, critical_path: None, critical_hvx_phase: None }
    }

    /// `Limited by HVX (inferred): the critical path is …`, or `Not enough data: …`.
    pub fn sentence(&self) -> String {
        match self.limit {
            Limit::NotEnoughData => format!("Not enough data: {}.", self.reason),
            limit => format!("Limited by {} (inferred): {}.", limit.name(), self.reason),
        }
    }
}

fn by_engine(measures: &Measures) -> Vec<(Limit, Cycles)> {
    let mut path: Vec<(Limit, Cycles)> = Vec::new();
    for &KindCycles { kind, cycles } in &measures.critical.0 {
        let Some(limit) = Limit::of(kind) else { continue };
        match path.iter_mut().find(|entry| entry.0 == limit) {
            Some(entry) => entry.1 += cycles,
            None => path.push((limit, cycles)),
        }
    }
    path.sort_by_key(|entry| std::cmp::Reverse(entry.1));
    path
}

fn evidence(path: &[(Limit, Cycles)], whole: Cycles, hvx_phase: Option<&str>) -> String {
    let shares = path.iter().map(|(limit, cycles)| (*limit, cycles.0 as f64 / whole.0 as f64));
    let named = shares.filter(|(_, share)| *share >= LEAST_SHARE_NAMED).take(MAX_ENGINES_NAMED).map(
        |(limit, share)| match hvx_phase {
            Some(phase) if limit == Limit::Hvx => format!("{} HVX (chiefly {phase})", percent(share)),
            _ => format!("{} {}", percent(share), limit.name()),
        },
    );
    format!("the critical path is {}", named.collect::<Vec<_>>().join(", "))
}
