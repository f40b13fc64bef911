//! The flamegraph of any input.

use super::metric::Metric;
use crate::stacks::Stack;

/// Stacks, with what their weights count.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FlameView {
    /// In a comparison, each has its earlier weight too.
    pub stacks: Vec<Stack>,
    /// What the weights count.
    pub metric: Metric,
}
