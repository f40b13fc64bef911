//! The earlier names of what is now in [`crate::nodes`]. Nothing in hexprof uses them.

use std::io;

use hexprof_model::Cycles;
use hexprof_model::nodes::Profile;

use crate::diff::Run;
pub use crate::nodes::{
    NodeFinding as QnnFinding, NodeGroup as QnnGroup, NodeOptions as QnnOptions, NodeReport as QnnReport,
    NodeTotals as QnnTotals, OpTypeShare, select,
};
use crate::tables::{RowSink, Tabulator};

/// The frames and the cycles of each of [`crate::nodes::stacks`].
pub fn stacks(profile: &Profile) -> Vec<(Vec<String>, Cycles)> {
    crate::nodes::stacks(profile).into_iter().map(|stack| (stack.frames, Cycles(stack.weight))).collect()
}

impl Run {
    /// The earlier name of [`Self::of_nodes`].
    pub fn of_qnn(profile: &Profile) -> Self {
        Self::of_nodes(profile)
    }
}

impl Tabulator {
    /// The earlier name of [`Self::finish_nodes`].
    pub fn finish_qnn(self, profile: &Profile, sink: &mut dyn RowSink) -> io::Result<()> {
        self.finish_nodes(profile, sink)
    }
}
