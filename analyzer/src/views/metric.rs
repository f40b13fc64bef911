//! What the costs in a view count.

use hexprof_model::nodes::Runtime;

/// The unit and the meaning of a view's costs. Costs of two metrics cannot be added or compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CostMetric {
    /// Microseconds that ops took on the NPU.
    #[default]
    OpTime,
    /// Cycles that this runtime summed over threads. No clock rate turns them into a latency.
    BusyCycles(&'static Runtime),
    /// Cycles on the critical path, as this runtime found it.
    PathCycles(&'static Runtime),
}

impl CostMetric {
    /// Whether its costs are microseconds. If not, they are cycles.
    pub fn is_time(self) -> bool {
        self == Self::OpTime
    }
}
