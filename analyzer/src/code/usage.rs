//! The figures that every row of the code view has.

use std::collections::BTreeMap;

use hexprof_model::code::{Site, Spent, Stall};
use serde::Serialize;

/// Where a row's cycles went. Cycles are simulated; packets and the fills are exact for that binary.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// Summed over the threads, with the stalls.
    pub cycles: u64,
    /// Its part of all the threads' cycles.
    pub share: f64,
    /// The packets that ran, apart from spinning.
    pub packets: u64,
    /// The part of its packets' four slots that held an instruction. `None` for the system's functions.
    pub packet_fill: Option<f64>,
    /// The part of the four HVX units that its packets held.
    pub hvx_fill: Option<f64>,
    /// Vector loads and stores at a fixed place on the stack, as often as they ran.
    pub vector_spills: u64,
    /// Scalar loads and stores in DDR buffers.
    pub scalar_ddr_accesses: u64,
    /// Cycles for each cause.
    pub stalls: BTreeMap<Stall, u64>,
}

/// The part of a row's cycles that was lost to one cause.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct StallShare {
    /// Why no packet was issued.
    pub cause: Stall,
    /// From 0 to 1.
    pub share: f64,
}

impl Usage {
    /// The causes of stalls that took a notable part of its cycles, the largest first.
    pub fn main_stalls(&self) -> Vec<StallShare> {
        const NOTABLE_SHARE: f64 = 0.05;
        let shares = self
            .stalls
            .iter()
            .map(|(&cause, &cycles)| StallShare { cause, share: share(cycles, self.cycles) });
        let mut shares: Vec<_> = shares.filter(|stall| stall.share >= NOTABLE_SHARE).collect();
        shares.sort_by(|a, b| b.share.total_cmp(&a.share));
        shares
    }

    /// The cycles lost to one cause.
    pub fn stall(&self, cause: Stall) -> u64 {
        self.stalls.get(&cause).copied().unwrap_or(0)
    }
}

/// The cycles without a thread's waits for other threads. That time is already counted as the other threads' work.
pub(crate) fn working_cycles(spent: &Spent) -> u64 {
    spent.cycles.saturating_sub(spent.stall(Stall::Idle)).saturating_sub(spent.stall(Stall::Join))
}

pub(super) fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// A [`Usage`] that is being added up.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct UsageSum {
    pub(super) spent: Spent,
    /// The packets of the library itself, and what they held.
    own_packets: u64,
    instructions: u64,
    hvx_units: u64,
    vector_spills: u64,
}

impl UsageSum {
    pub(super) fn add(&mut self, site: &Site, spent: &Spent) {
        self.spent.add(spent);
        if site.address.is_some() {
            let add = |sum: &mut u64, each: u8| {
                *sum = sum.saturating_add(spent.packets.saturating_mul(each.into()));
            };
            add(&mut self.own_packets, 1);
            add(&mut self.instructions, site.instructions);
            add(&mut self.hvx_units, site.hvx_units);
            add(&mut self.vector_spills, site.vector_spills);
        }
    }

    /// `whole` is the time of all threads.
    pub(super) fn usage(&self, whole: u64) -> Usage {
        let fill =
            |held, room: u8| (self.own_packets > 0).then(|| share(held, self.own_packets) / f64::from(room));
        Usage {
            cycles: self.spent.cycles,
            share: share(self.spent.cycles, whole),
            packets: self.spent.packets,
            packet_fill: fill(self.instructions, Site::SLOTS),
            hvx_fill: fill(self.hvx_units, Site::HVX_UNITS),
            vector_spills: self.vector_spills,
            scalar_ddr_accesses: self.spent.scalar_ddr_accesses,
            stalls: Stall::ALL
                .iter()
                .filter(|&&cause| cause != Stall::Idle)
                .map(|&cause| (cause, self.spent.stall(cause)))
                .collect(),
        }
    }
}
