//! The code behind the ops: a library's functions, and where an emulated run's cycles went in them.
//!
//! The emulator counts every cycle of every thread at its packet and call stack. So the functions' cycles add
//! up to the threads' time, which is several times the ops' time when several threads run. A thread that
//! waits for work is counted apart: its wait would top every list, and no change to that code would help.

mod by_place;
mod change;
mod fold;
mod functions;
mod library;
mod lines;
mod listing;
mod loops;
#[cfg(test)]
pub(crate) mod made_up;
mod pushes;
mod stacks;
#[cfg(test)]
mod tests;
mod usage;
mod view;
mod vtcm;

pub use change::{CodeChange, FunctionChange, LineChange};
pub use fold::{Code, ThreadRow};
pub(crate) use fold::{OpGroup, OpsProfile, pushes};
pub use functions::FunctionRow;
pub use library::{FunctionCounts, LibraryView, ResolvedAddress};
pub use lines::LineRow;
pub use listing::{AnnotatedListing, AnnotatedPacket};
pub use loops::LoopRow;
pub(crate) use loops::rows as loops;

pub use pushes::{PushRow, direction_name, pushing_frame};
pub(crate) use stacks::{CodeWeights, function_frames, line_frame};
pub(crate) use usage::working_cycles;
pub use usage::{StallShare, Usage};
pub use view::{CodeByGroup, CodeView};
pub use vtcm::{VtcmMap, VtcmRegion, VtcmUser};
