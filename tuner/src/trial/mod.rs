//! Ops on the user's own build, as `test-backend-ops` cases: a log's ops again on the emulator, and the
//! executor's tilings through a planner's knobs.
//!
//! Nothing here starts a program. The caller runs the cases, and hands back what the capture says.

mod knobs;
mod replay;
mod tilings;
mod times;

pub use hexprof_kernels_under_test::UpstreamNames;
pub use knobs::KnobLine;
pub use replay::{EmulatedOp, EmulatedReplay};
pub use tilings::{Attempt, Trial, TrialOutcome, TrialRow, TriedOp};
pub use times::CaseTimes;
pub(crate) use times::{CaseKey, ShapeTimes};
