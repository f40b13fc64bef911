//! One run, reduced to what a comparison or a budget needs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use hexprof_model::figures::counted;
use hexprof_model::{Layout, Micros, RunInfo, Shape};

use super::evidence::Evidence;
use super::flaws::Flaw;
use super::schedule::Schedule;
use super::times::{Mean, WallTime};
use crate::Phase;

/// One log's ops, by kind of pass and by group. A [`super::Sampler`] makes it.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub(crate) kinds: BTreeMap<Kind, PassSet>,
    pub(super) infos: Vec<Arc<RunInfo>>,
    pub(crate) flaws: Vec<Flaw>,
    /// Its cycles are summed over threads, and it has no times.
    pub(crate) is_qnn: bool,
    /// Selected or not; and of those, the ones that ran the same node as the op before.
    pub(super) ops: u64,
    pub(super) repeated_ops: u64,
    /// Empty unless it was emulated.
    pub(super) code: crate::code::Code,
}

impl Run {
    /// Warm-up is left out, unless the run has nothing else.
    pub(crate) fn measured(&self) -> impl Iterator<Item = (&Kind, &PassSet)> + Clone {
        let only_warms_up = self.only_warms_up();
        self.kinds.iter().filter(move |(kind, _)| only_warms_up || kind.phase != Phase::Warmup)
    }
}

/// Passes of one kind do the same work, so their times can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind {
    pub(crate) phase: Phase,
    pub(crate) tokens: Option<u32>,
}

impl Kind {
    /// Without layers, tokens are only the rows of some product.
    pub(super) fn new(phase: Phase, tokens: Option<u32>) -> Self {
        Self { phase, tokens: tokens.filter(|_| phase != Phase::Other) }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.phase, self.tokens) {
            (Phase::Decode, Some(1)) | (_, None) => write!(f, "{}", self.phase),
            (phase, Some(tokens)) => write!(f, "{phase} of {}", counted(tokens.into(), "token")),
        }
    }
}

/// A run's passes of one kind, numbered from 0.
#[derive(Clone, Debug, Default)]
pub(crate) struct PassSet {
    /// The selected ops of each.
    pub(super) sizes: Vec<u64>,
    /// For QNN, of the accelerator's time.
    pub(crate) wall: Option<WallTime>,
    pub(crate) groups: Vec<Group>,
}

impl PassSet {
    /// All but a first or last pass that was cut: one with fewer ops than its neighbour, and none of its own.
    pub(crate) fn whole_passes(&self) -> Range<usize> {
        let (sizes, end) = (&self.sizes, self.sizes.len());
        let holds_all = |rest: Range<usize>| self.groups.iter().all(|group| group.count_in(&rest) > 0.0);
        let end = end - usize::from(end > 1 && sizes[end - 1] < sizes[end - 2] && holds_all(0..end - 1));
        usize::from(end > 1 && sizes[0] < sizes[1] && holds_all(1..end))..end
    }
}

/// What must agree for two runs' groups to match. The kernel path need not.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct GroupKey {
    pub(crate) op: String,
    /// Only QNN's groups are single nodes.
    pub(crate) node: Option<String>,
    pub(crate) dims: Option<String>,
    pub(crate) types: Option<String>,
    pub(crate) layout: Option<Layout>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Group {
    pub(crate) key: GroupKey,
    /// Of its first op.
    pub(super) shape: Arc<Shape>,
    /// The paths that its ops took; `None` where the log names none.
    pub(crate) kernels: BTreeSet<Option<String>>,
    pub(crate) mean: Mean,
    pub(crate) slowest: Micros,
    /// Each node's own mean, under the hash of its tensor's name.
    pub(super) nodes: Vec<(u64, Mean)>,
    pub(super) schedule: Schedule,
    pub(super) evidence: Evidence,
}

impl Group {
    pub(crate) fn count_in(&self, passes: &Range<usize>) -> f64 {
        self.schedule.count_in(passes) as f64
    }
}
