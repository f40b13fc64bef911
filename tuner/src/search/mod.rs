//! The search over tilings.

/// Results of the executor that the exporters present beside a search's own.
pub use hexprof_kernels_under_test::{PlanSummary, Simulated, SimulatedOp};
