//! The flamegraph of any input.

use super::metric::CostMetric;
use crate::stacks::Stack;

/// Stacks, with what their weights count.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FlameView {
    /// In a comparison, each has its earlier weight too.
    pub stacks: Vec<Stack>,
    /// What the weights count.
    pub metric: CostMetric,
}
