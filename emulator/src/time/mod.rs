//! Virtual time: what each thing costs, the caches, and the pipeline's interlocks.
//!
//! The goal is a cycle count that follows a device's from a few physical constants. A cycle-exact model would
//! need facts that Qualcomm does not publish. So each packet has one cost, and stalls are added to it where the
//! manuals name a cause.

mod caches;
mod costs;
mod pipeline;

pub(crate) use caches::Caches;
pub(crate) use costs::Costs;
pub(crate) use pipeline::{Dependencies, Pipeline};

/// A time or a duration in 64ths of a cycle. Fitted costs are fractions, and integers keep a run deterministic.
pub(crate) type Ticks = u64;

pub(crate) const TICKS_PER_CYCLE: Ticks = 64;

pub(crate) fn ticks(cycles: f64) -> Ticks {
    (cycles * TICKS_PER_CYCLE as f64).round() as Ticks
}

pub(crate) fn whole_cycles(ticks: Ticks) -> u64 {
    ticks / TICKS_PER_CYCLE
}

pub(crate) fn exact_cycles(ticks: Ticks) -> f64 {
    ticks as f64 / TICKS_PER_CYCLE as f64
}
