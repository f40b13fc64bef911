use hexprof_executor::Fault;
use hexprof_model::figures::{count, memory};
use hexprof_model::limits::SIMULATED_OP_BYTES;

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
    #[error(
        "the tiling needs {} bytes of VTCM, and the limit is {} ({})",
        count(*needed), count(*available), memory(*available)
    )]
    Vtcm { needed: u64, available: u64 },
    #[error(
        "its tensors take more than {} GiB, the limit for a simulated op: make the dims smaller",
        SIMULATED_OP_BYTES >> 30
    )]
    TooLarge,
}

/// Why an op did not run to its end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    Fault(#[from] Fault),
}

/// Refuses an op, with the reason, unless `holds`.
pub(crate) fn require(holds: bool, reason: impl FnOnce() -> String) -> Result<(), PlanError> {
    if holds { Ok(()) } else { Err(PlanError::Unsupported(reason())) }
}
