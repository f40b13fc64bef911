//! The earlier names of what presents a profile of nodes. Nothing in hexprof uses them.

use hexprof_analyzer::stacks::Stack;
use hexprof_model::nodes::Profile;

use crate::flame::Flame;
pub use crate::nodes::document;

impl<'a> Flame<'a> {
    /// [`Self::of_node_cycles`] for a QNN profile whose cycles are summed over threads.
    pub fn of_qnn_cycles(stacks: &'a [Stack]) -> Self {
        Self::of_node_cycles(stacks, &Profile::default())
    }
}
