//! The columns of the engines' shares, which the table of groups and the table of ops both have.

use hexprof_analyzer::phases::{Limit, Profile};
use hexprof_model::Cycles;
use hexprof_model::figures::{PERCENT, UNKNOWN, or_unknown};

use crate::document::Column;

/// What the columns of both tables mean.
pub(super) const LEGEND: &str = "Percent of the op's cycles in which HMX works, any HVX thread works, both do, a DMA \
    transfer is in flight, a thread may be waiting for one (inferred, an upper bound), and no event says what \
    happens (untraced, not idle). The limit is inferred. ? is unknown; + is a lower bound, where events were lost.";

pub(super) fn columns() -> impl Iterator<Item = Column> {
    let shares = ["HMX", "HVX", "both", "DMA", "wait", "untraced"].map(Column::number);
    shares.into_iter().chain([Column::words("limit")])
}

pub(super) fn cells(profile: &Profile) -> impl Iterator<Item = String> {
    let share = |cycles: Option<Cycles>| {
        let mark = if profile.are_lower_bounds { "+" } else { "" };
        or_unknown(profile.share(cycles), |share| format!("{:.0}{mark}", share * PERCENT))
    };
    let figures = [
        profile.hmx_cycles,
        profile.hvx_cycles,
        profile.overlap_cycles,
        profile.dma_in_flight_cycles,
        profile.dma_wait_cycles,
        profile.untraced_cycles,
    ];
    let limit = profile.verdict.limit;
    let limit = if limit == Limit::NotEnoughData { UNKNOWN } else { limit.name() };
    figures.map(share).into_iter().chain([limit.to_owned()])
}
