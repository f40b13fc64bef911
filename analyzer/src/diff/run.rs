//! One run, reduced to what a comparison or a budget needs.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use hexprof_model::figures::counted;
use hexprof_model::{Layout, Micros, RunInfo, Shape, Warning};

use super::evidence::Evidence;
use super::flaws::Flaw;
use super::schedule::{ChosenPasses, Schedule};
use super::times::{Mean, WallTime};
use super::whole::{Assurance, PassState};
use crate::Phase;

/// One log's ops, by kind of pass and by group. A [`super::Sampler`] makes it.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub(crate) kinds: BTreeMap<Kind, PassSet>,
    pub(super) infos: Vec<Arc<RunInfo>>,
    pub(crate) flaws: Vec<Flaw>,
    /// Its cycles are summed over threads, and it has no times.
    pub(crate) is_qnn: bool,
    /// Its cycles are those of QNN's critical path.
    pub(super) is_critical_path: bool,
    /// Remains of damaged passes that were too small to show their kind.
    pub(super) scraps: usize,
    /// By their hashes.
    pub(super) tensor_names: HashMap<u64, String>,
    /// Selected or not; and of those, the ones that ran the same node as the op before.
    pub(super) ops: u64,
    pub(super) repeated_ops: u64,
    /// Empty unless it was emulated.
    pub(super) code: crate::code::Code,
}

/// Whether so many of the ops ran the same node as the op before that this is `test-backend-ops perf`.
pub(super) fn is_benchmark(repeated_ops: u64, ops: u64) -> bool {
    const REPEATED_SHARE: f64 = 0.75;
    repeated_ops as f64 > REPEATED_SHARE * ops as f64
}

impl Run {
    /// Takes note of what only the log's warnings tell: a crash, a failed test, rejected ops or a hazard.
    #[must_use]
    pub fn warned_of(mut self, warnings: &[Warning]) -> Self {
        self.flaws.extend(Flaw::in_warnings(warnings));
        self
    }

    /// Whether any of its times come from the executor or the emulator.
    pub fn is_simulated(&self) -> bool {
        self.infos.iter().any(|info| info.simulated)
    }

    /// Whether it ran on the emulator, where a second run would give the same times.
    pub(crate) fn is_emulated(&self) -> bool {
        !self.infos.is_empty() && self.infos.iter().all(|info| info.is_emulated())
    }

    pub(super) fn only_warms_up(&self) -> bool {
        self.kinds.keys().all(|kind| kind.phase == Phase::Warmup)
    }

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
    pub(crate) passes: Vec<PassState>,
    pub(super) assurance: Assurance,
    /// For QNN, of the accelerator's time.
    pub(crate) wall: Option<WallTime>,
    pub(crate) groups: Vec<Group>,
}

impl PassSet {
    pub(crate) fn whole_passes(&self) -> ChosenPasses {
        self.passes.iter().map(|pass| pass.is_whole).collect()
    }

    pub(crate) fn whole_count(&self) -> usize {
        self.passes.iter().filter(|pass| pass.is_whole).count()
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
    pub(crate) kernels: Vec<Option<String>>,
    pub(crate) mean: Mean,
    pub(crate) slowest: Micros,
    /// In the order of the graph.
    pub(super) nodes: Vec<NodeMean>,
    pub(super) schedule: Schedule,
    pub(super) evidence: Evidence,
}

impl Group {
    pub(crate) fn count_in(&self, passes: &ChosenPasses) -> f64 {
        self.schedule.count_in(passes) as f64
    }
}

/// One place in the graph at which a group runs.
#[derive(Clone, Copy, Debug)]
pub(super) struct NodeMean {
    /// The hash of its weights' names or else its result's, which other builds share.
    pub(super) tensor: u64,
    pub(super) mean: Mean,
}
