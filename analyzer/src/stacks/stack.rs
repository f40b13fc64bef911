//! One line of a flamegraph's input.

use std::collections::BTreeMap;

use hexprof_model::Micros;

use super::level::FrameKind;

/// A path of frames, with its weight.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stack {
    /// The outermost first.
    pub frames: Vec<String>,
    /// The time in the innermost frame itself.
    pub weight: u64,
    /// In a comparison, its weight in the earlier run.
    pub base: Option<u64>,
    /// The time and the line of the slowest op under it.
    pub slowest: Option<(Micros, u64)>,
    /// What each frame stands for. It is empty where that is not known.
    pub(crate) kinds: Vec<FrameKind>,
    /// In a profile of nodes, the place of its node.
    pub(crate) node: Option<usize>,
}

/// One stack's weights on both sides of a comparison.
#[derive(Default)]
struct BothWeights {
    before: u64,
    after: u64,
}

impl Stack {
    /// One that has no base and no slowest op.
    pub fn new(frames: Vec<String>, weight: u64) -> Self {
        Self { frames, weight, base: None, slowest: None, kinds: Vec::new(), node: None }
    }

    /// Every stack of either side, with both its weights. Those of `before` are multiplied by `scale`.
    pub fn compare(before: Vec<Self>, scale: f64, after: Vec<Self>) -> Vec<Self> {
        let mut all: BTreeMap<_, BothWeights> = BTreeMap::new();
        for stack in before {
            let both = all.entry(stack.frames).or_default();
            both.before = both.before.saturating_add((stack.weight as f64 * scale).round() as u64);
        }
        for stack in after {
            let both = all.entry(stack.frames).or_default();
            both.after = both.after.saturating_add(stack.weight);
        }
        all.into_iter()
            .map(|(frames, both)| Self { base: Some(both.before), ..Self::new(frames, both.after) })
            .collect()
    }
}
