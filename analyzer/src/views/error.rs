//! Why an input cannot give a view.

use hexprof_model::nodes::Runtime;

/// A view was asked of an input that lacks what it needs. Each message names the cure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ViewError {
    /// Nodes were to be grouped by something that only ops have.
    #[error("a {} names only nodes and their ops: use --by op, or --by tensor for nodes", .0.profile)]
    NoSuchKey(&'static Runtime),
    /// Nodes were to be sorted by a figure that only ops have, or shown with one.
    #[error("a {} has no shapes or PMU counters: sort by avg-cycles, max-cycles, count or op", .0.profile)]
    NoSuchFigure(&'static Runtime),
    /// Nodes were to be stacked by chosen levels.
    #[error("a {} is stacked by its nodes' names: drop --by", .0.profile)]
    NoSuchLevel(&'static Runtime),
    /// The profile has only the times of whole calls.
    #[error("it has no nodes' cycles: record it at {0}'s `{level}` profiling level", level = .0.node_level)]
    NoNodes(&'static Runtime),
    /// There is nothing to draw.
    #[error("no selected node has any cycles: profile with {}, or loosen --filter", .0.node_level_flag)]
    NoCycles(&'static Runtime),
    /// One input is a log and the other a profile of nodes.
    #[error("a {}'s cycles and a log's times cannot be compared: give two of one kind", .0.profile)]
    MixedKinds(&'static Runtime),
    /// Two profiles of nodes count different cycles.
    #[error("the two profiles count different cycles: record both with one runtime, at one profiling level")]
    MixedCycles,
}

impl ViewError {
    /// Whether other options would give a view of the same input.
    pub fn is_of_options(self) -> bool {
        matches!(self, Self::NoSuchKey(_) | Self::NoSuchFigure(_) | Self::NoSuchLevel(_))
    }
}
