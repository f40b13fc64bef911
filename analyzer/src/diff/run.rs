//! One run, reduced to what a comparison or a budget needs.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use hexprof_model::figures::counted;
use hexprof_model::nodes::Runtime;
use hexprof_model::{Layout, Micros, RunInfo, Shape, Warning};

use super::flaws::Flaw;
use super::internals::OpInternals;
use super::schedule::{ChosenPasses, PassCounts};
use super::times::{Mean, WallTime};
use super::whole::{Assurance, PassState};
use crate::{Label, Phase};

/// One log's ops, by kind of pass and by group. A [`super::Sampler`] makes it.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub(crate) kinds: BTreeMap<PassKind, PassSet>,
    pub(super) infos: Vec<Arc<RunInfo>>,
    pub(crate) flaws: Vec<Flaw>,
    /// The runtime that wrote a profile of nodes. `None` for a log.
    pub(crate) runtime: Option<&'static Runtime>,
    /// Its cycles are those of the critical path.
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
    /// False for a profile of nodes, whose cycles are summed over threads.
    pub(crate) fn has_times(&self) -> bool {
        self.runtime.is_none()
    }

    /// Takes note of what only the log's warnings tell: a crash, a failed test, rejected ops or a hazard.
    #[must_use]
    pub fn warned_of(mut self, warnings: &[Warning]) -> Self {
        self.flaws.extend(Flaw::in_warnings(warnings));
        self
    }

    /// Makes it share the failures of `tests`, a run that checked the same build.
    pub fn add_failures_of(&mut self, tests: &Self) {
        self.flaws.extend_from_slice(&tests.flaws);
    }

    /// Whether it crashed, failed a test or the like, so that its times say nothing.
    pub fn has_failed(&self) -> bool {
        self.own_flaw().is_some()
    }

    pub(crate) fn own_flaw(&self) -> Option<Flaw> {
        let is_timed = self.measured().all(|(_, set)| set.wall.is_some());
        self.flaws.iter().find(|flaw| !(**flaw == Flaw::TrimmedInferences && is_timed)).cloned()
    }

    pub(crate) fn is_benchmark(&self) -> bool {
        is_benchmark(self.repeated_ops, self.ops)
    }

    /// One pass of each kind; of a benchmark, one execution of each op.
    fn size(&self) -> f64 {
        let of_set = |(_, set): (&PassKind, &PassSet)| {
            let count = |group: &SampledGroup| {
                if self.is_benchmark() { 1.0 } else { group.mean.executions / set.passes.len() as f64 }
            };
            let of_ops = || set.groups.iter().map(|group| group.mean.size() * count(group)).sum();
            set.wall.filter(|_| !self.has_times()).map_or_else(of_ops, |accelerator| accelerator.usec)
        };
        self.measured().map(of_set).sum()
    }

    /// Whether any of its times come from the executor or the emulator.
    pub fn is_simulated(&self) -> bool {
        self.infos.iter().any(|info| info.simulated)
    }

    /// Whether it ran on the emulator, where a second run would give the same times.
    pub(crate) fn is_emulated(&self) -> bool {
        !self.infos.is_empty() && self.infos.iter().all(|info| info.is_emulated())
    }

    pub(crate) fn only_warms_up(&self) -> bool {
        self.kinds.keys().all(|kind| kind.phase == Phase::Warmup)
    }

    /// Warm-up is left out, unless the run has nothing else.
    pub(crate) fn measured(&self) -> impl Iterator<Item = (&PassKind, &PassSet)> + Clone {
        let only_warms_up = self.only_warms_up();
        self.kinds.iter().filter(move |(kind, _)| only_warms_up || kind.phase != Phase::Warmup)
    }
}

/// The index of the run whose op time is the median, by nearest rank. 0 if there is none.
pub fn median_run(runs: &[Run]) -> usize {
    let mut order: Vec<usize> = (0..runs.len()).collect();
    order.sort_by(|a, b| runs[*a].size().total_cmp(&runs[*b].size()));
    order.get(runs.len().saturating_sub(1) / 2).copied().unwrap_or(0)
}

/// Passes of one kind do the same work, so their times can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PassKind {
    pub(crate) phase: Phase,
    /// Counts the language models from 0, as they appear. Speculative decoding has two.
    pub(crate) model: usize,
    pub(crate) tokens: Option<u32>,
}

/// Gives the passes of one log their kinds.
#[derive(Default)]
pub(crate) struct PassKinds {
    /// The log's own numbers of its language models. Those count encoders too.
    models: Vec<u8>,
}

impl PassKinds {
    pub(crate) fn of(&mut self, label: &Label) -> PassKind {
        let kind = PassKind::new(label.phase, label.tokens);
        if !matches!(label.phase, Phase::Prefill | Phase::Decode) {
            return kind;
        }
        let model = self.models.iter().position(|known| *known == label.model).unwrap_or_else(|| {
            self.models.push(label.model);
            self.models.len() - 1
        });
        PassKind { model, ..kind }
    }
}

impl PassKind {
    /// [`Phase::Other`] gets no tokens: without layers, that figure is only the row count of some product.
    pub(crate) fn new(phase: Phase, tokens: Option<u32>) -> Self {
        Self { phase, model: 0, tokens: tokens.filter(|_| phase != Phase::Other) }
    }

    /// `None` for the one token that a decode pass is taken to have unless more are known.
    fn notable_tokens(self) -> Option<u32> {
        self.tokens.filter(|tokens| self.phase != Phase::Decode || *tokens != 1)
    }

    /// Whether a reader is shown the two as one kind.
    pub(crate) fn is_like(self, other: Self) -> bool {
        self.phase == other.phase
            && self.model == other.model
            && self.notable_tokens() == other.notable_tokens()
    }
}

impl fmt::Display for PassKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.phase)?;
        if let Some(tokens) = self.notable_tokens() {
            write!(f, " of {}", counted(tokens.into(), "token"))?;
        }
        if self.model > 0 { write!(f, ", model {}", self.model) } else { Ok(()) }
    }
}

/// A run's passes of one kind, numbered from 0.
#[derive(Clone, Debug, Default)]
pub(crate) struct PassSet {
    pub(crate) passes: Vec<PassState>,
    pub(super) assurance: Assurance,
    /// In a profile of nodes, of the accelerator's time.
    pub(crate) wall: Option<WallTime>,
    pub(crate) groups: Vec<SampledGroup>,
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
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct GroupKey {
    pub(crate) op: String,
    /// Only in a profile of nodes is a group a single node.
    pub(crate) node: Option<String>,
    pub(crate) dims: Option<String>,
    pub(crate) types: Option<String>,
    pub(crate) layout: Option<Layout>,
}

impl GroupKey {
    pub(crate) fn of(shape: &Shape) -> Self {
        Self {
            op: shape.op.clone(),
            node: None,
            dims: Some(shape.dims.clone()),
            types: shape.types.clone(),
            layout: shape.layout,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct SampledGroup {
    pub(crate) key: GroupKey,
    /// `None` for a profile's nodes, and for the groups of an op that has very many.
    pub(super) detail: Option<Box<GroupDetail>>,
    /// The paths that its ops took; `None` where the log names none.
    pub(crate) kernels: Vec<Option<String>>,
    pub(crate) mean: Mean,
    pub(crate) slowest: Micros,
    /// In the order of the graph.
    pub(super) nodes: Vec<NodeMean>,
    pub(super) schedule: PassCounts,
}

/// What a group is kept with besides its times.
#[derive(Clone, Debug)]
pub(super) struct GroupDetail {
    /// Of its first op.
    pub(super) shape: Arc<Shape>,
    pub(super) internals: OpInternals,
}

impl SampledGroup {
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
