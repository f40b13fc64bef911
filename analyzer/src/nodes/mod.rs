//! The views of a profile of nodes, whatever its format: cycles by node and by op type, findings and stacks.
//!
//! A node's cycles are summed over threads, so nothing here turns them into time. Presenters meet
//! these only as the [views](crate::views) that a log has too.

mod findings;
mod inferences;
mod report;
mod selection;
mod stacks;

pub use self::findings::NodeFinding;
pub(crate) use self::inferences::{is_warmup, whole_inferences};
pub use self::report::{NodeGroup, NodeOptions, NodeReport, NodeTotals, OpTypeShare};
pub use self::selection::select;
pub use self::stacks::{frames_of, stacks, stacks_against};
