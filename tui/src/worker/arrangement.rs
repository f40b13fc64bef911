//! The user's choice of grouping, order and stacking.

use hexprof_analyzer::hotspots::{Key, Sort};
use hexprof_analyzer::stacks::Level;

/// How the hotspots are listed and the flamegraph is stacked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Arrangement {
    pub(crate) keys: Vec<Key>,
    pub(crate) sort: Sort,
    pub(crate) levels: Vec<Level>,
}

impl Arrangement {
    /// The first is the usual one: by layer, a real model's ops are narrower than a terminal's cell.
    pub(crate) const STACKINGS: [&[Key]; 5] = [
        &[Key::Session, Key::Phase, Key::Op, Key::Shape],
        &[Key::Session, Key::Phase, Key::Layer, Key::Op, Key::Shape],
        &[Key::Phase, Key::Role, Key::Op, Key::Shape],
        &[Key::Op, Key::Kernel, Key::Shape],
        &[Key::Op],
    ];

    pub(crate) fn new(keys: &[Key]) -> Self {
        Self { keys: keys.to_vec(), sort: Sort::default(), levels: Self::levels(Self::STACKINGS[0]) }
    }

    pub(crate) fn levels(keys: &[Key]) -> Vec<Level> {
        keys.iter().copied().map(Level::Key).chain([Level::Engine]).collect()
    }
}
