use hexprof_executor::Fault;
use hexprof_model::figures::{count, memory};
use hexprof_model::limits::SIMULATED_OP_BYTES;

const GIB: u64 = 1 << 30;

/// Why an op has no plan.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// The op, its types or its layout are beyond the kernel.
    #[error("{0}")]
    Unsupported(String),
    /// A stated tiling parameter is unknown or out of range.
    #[error("{0}")]
    Setting(String),
    /// The tiling does not fit in VTCM.
    #[error(
        "the tiling needs {} bytes of VTCM, and the limit is {} ({})",
        count(*needed), count(*available), memory(*available)
    )]
    Vtcm {
        /// The bytes that its regions take.
        needed: u64,
        /// The bytes that the planner was given.
        available: u64,
    },
    /// The op's tensors are more than the executor will hold in memory.
    #[error(
        "its tensors take more than {} GiB, the limit for a simulated op: make the dims smaller",
        SIMULATED_OP_BYTES / GIB
    )]
    TooLarge,
}

/// Why an op did not run to its end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The op has no plan, or the plan is for another op.
    #[error(transparent)]
    Plan(#[from] PlanError),
    /// The executor stopped the kernel.
    #[error(transparent)]
    Fault(#[from] Fault),
}

/// Refuses an op, with the reason, unless `holds`.
pub(crate) fn require(holds: bool, reason: impl FnOnce() -> String) -> Result<(), PlanError> {
    if holds { Ok(()) } else { Err(PlanError::Unsupported(reason())) }
}
