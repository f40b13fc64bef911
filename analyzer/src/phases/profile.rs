//! The figures that results show, for one op or for a group.

use hexprof_model::{Cycles, RunInfo};
use serde::Serialize;

use super::{Bubble, Limit, LimitVerdict, Measures, Part, Split, ThreadLoad};

/// One kind of vector work in an op.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HvxPhase {
    /// Such as `HVX_A_PREP`.
    pub event: String,
    /// The union of its spans over all threads. Phases can overlap each other.
    pub cycles: Cycles,
}

/// How evenly the HVX threads shared the work.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Balance {
    /// The mean thread's HVX time over the busiest one's, counting those that did nothing: 1 is even.
    pub evenness: f64,
    /// The threads that did any HVX work.
    pub threads_used: u16,
    /// The chip's HVX threads if they are known, else those that have events in the batch.
    pub threads_available: u16,
}

/// `None` stands where the log has no events.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Profile {
    /// The whole length of the ops that it is of.
    pub cycles: Cycles,
    /// In which HMX worked.
    pub hmx_cycles: Option<Cycles>,
    /// In which any HVX thread worked.
    pub hvx_cycles: Option<Cycles>,
    /// In which HMX and HVX both worked.
    pub overlap_cycles: Option<Cycles>,
    /// In which any DMA descriptor was in flight: neither transfer time nor waiting.
    pub dma_in_flight_cycles: Option<Cycles>,
    /// Inferred, an upper bound.
    pub dma_wait_cycles: Option<Cycles>,
    /// In flushes of the cache.
    pub flush_cycles: Option<Cycles>,
    /// In INIT and BUFF events.
    pub setup_cycles: Option<Cycles>,
    /// In FENCE events.
    pub fence_cycles: Option<Cycles>,
    /// That no event covers. It is not idle time.
    pub untraced_cycles: Option<Cycles>,
    /// Whether no op lost events.
    pub complete: bool,
    /// A group is not complete if any op lost events, but its figures are exact if another lost none.
    #[serde(skip)]
    pub are_lower_bounds: bool,
    /// What limits the op.
    #[serde(flatten)]
    pub verdict: LimitVerdict,
    /// The cycles in parts that do not overlap.
    pub split: Option<Split>,
    /// The longest first.
    pub hvx_phases: Vec<HvxPhase>,
    /// `None` without HVX spans, or if events were lost.
    pub balance: Option<Balance>,
    /// Each HVX thread that has events, by rising number.
    pub threads: Vec<ThreadLoad>,
    /// The longest first. A group has those of its typical op.
    pub bubbles: Vec<Bubble>,
}

impl Profile {
    pub(super) fn new(
        measures: Option<&Measures>,
        cycles: Cycles,
        complete: bool,
        op: Option<&str>,
        run: &RunInfo,
    ) -> Self {
        let of = |figure: fn(&Measures) -> Cycles| measures.map(figure);
        let spans_of = |part: Part| {
            let kinds = measures?.by_kind.0.iter().filter(|entry| Part::of(entry.kind) == Some(part));
            Some(kinds.map(|entry| entry.cycles).sum())
        };
        Self {
            cycles: measures.map_or(cycles, |measures| measures.cycles),
            hmx_cycles: of(|measures| measures.hmx),
            hvx_cycles: of(|measures| measures.hvx),
            overlap_cycles: of(|measures| measures.split[Part::Overlap]),
            dma_in_flight_cycles: of(|measures| measures.dma_in_flight),
            dma_wait_cycles: of(|measures| measures.dma_wait),
            flush_cycles: spans_of(Part::Flush),
            setup_cycles: spans_of(Part::SetUp),
            fence_cycles: spans_of(Part::Fence),
            untraced_cycles: of(|measures| measures.split[Part::Untraced]),
            complete,
            are_lower_bounds: !complete,
            verdict: LimitVerdict::new(measures, complete, op, run),
            split: measures.map(|measures| measures.split),
            hvx_phases: measures.map_or_else(Vec::new, |measures| hvx_phases(measures, run)),
            balance: measures.filter(|_| complete).and_then(balance),
            threads: measures.map_or_else(Vec::new, |measures| measures.threads.clone()),
            bubbles: Vec::new(),
        }
    }

    /// The share of the op's cycles that an engine holds on the critical path. Inferred.
    pub(crate) fn critical_share(&self, engine: Limit) -> Option<f64> {
        let path = self.verdict.critical_path.as_ref()?;
        self.share(Some(path.iter().filter(|entry| entry.0 == engine).map(|entry| entry.1).sum()))
    }

    /// As a fraction of [`Self::cycles`].
    pub fn share(&self, cycles: Option<Cycles>) -> Option<f64> {
        cycles.filter(|_| self.cycles.0 > 0).map(|cycles| cycles.0 as f64 / self.cycles.0 as f64)
    }
}

fn hvx_phases(measures: &Measures, run: &RunInfo) -> Vec<HvxPhase> {
    let kinds = measures.by_kind.0.iter().filter(|entry| entry.kind.is_hvx());
    let mut phases: Vec<_> = kinds
        .map(|entry| HvxPhase { event: run.event_name(entry.kind).to_owned(), cycles: entry.cycles })
        .collect();
    phases.sort_by_key(|phase| std::cmp::Reverse(phase.cycles));
    phases
}

fn balance(measures: &Measures) -> Option<Balance> {
    let busy = || measures.threads.iter().map(|load| load.hvx_cycles.0).filter(|cycles| *cycles > 0);
    let busiest = busy().max()?;
    let threads_used = busy().count() as u16;
    let threads_available = measures.hvx_threads.max(threads_used);
    let mean = busy().map(|cycles| cycles as f64).sum::<f64>() / f64::from(threads_available);
    Some(Balance { evenness: mean / busiest as f64, threads_used, threads_available })
}
