//! What the folds over context and over layers share.

use foldhash::HashMap;

use super::view::TrendPoint;
use crate::diff::run::{GroupKey, PassKind, PassKinds};
use crate::diff::times::{Jitter, Mean, TimeBins};
use crate::hotspots::{Grouper, Key};
use crate::{LabelledOp, Phase};

const KEYS: [Key; 2] = [Key::Op, Key::Shape];
/// Sessions' pieces of a pass come no further apart than this many passes.
pub(super) const PASSES_OPEN: usize = 32;

/// Numbers op groups, with the same numbers in every log.
pub(super) struct Shapes {
    grouper: Grouper,
    kinds: PassKinds,
    /// By the grouper's number, which holds for one log.
    in_log: Vec<usize>,
    numbers: HashMap<GroupKey, usize>,
}

impl Default for Shapes {
    fn default() -> Self {
        Self {
            grouper: Grouper::new(&KEYS),
            kinds: PassKinds::default(),
            in_log: Vec::new(),
            numbers: HashMap::default(),
        }
    }
}

impl Shapes {
    pub(super) fn start_log(&mut self) {
        self.grouper = Grouper::new(&KEYS);
        self.kinds = PassKinds::default();
        self.in_log.clear();
    }

    /// `None` for warm-up, which says nothing of later passes.
    pub(super) fn kind_of(&mut self, op: LabelledOp) -> Option<PassKind> {
        (op.label.phase != Phase::Warmup).then(|| self.kinds.of(op.label))
    }

    pub(super) fn number_of(&mut self, op: LabelledOp) -> usize {
        let group = self.grouper.group_of(op);
        if group == self.in_log.len() {
            let next = self.numbers.len();
            self.in_log.push(*self.numbers.entry(GroupKey::of(op.op.shape())).or_insert(next));
        }
        self.in_log[group]
    }

    /// By their numbers.
    pub(super) fn into_keys(self) -> Vec<GroupKey> {
        let mut numbered: Vec<_> = self.numbers.into_iter().collect();
        numbered.sort_unstable_by_key(|(_, number)| *number);
        numbered.into_iter().map(|(key, _)| key).collect()
    }
}

/// One group's ops in one kind of pass.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct GroupInPass {
    pub(super) kind: PassKind,
    /// From [`Shapes::number_of`].
    pub(super) group: usize,
}

/// The executions that make one point.
#[derive(Clone, Debug, Default)]
pub(super) struct PointTimes {
    times: TimeBins,
    kernels: Vec<Option<String>>,
    /// The passes that had any.
    passes: u64,
}

impl PointTimes {
    /// `is_new_pass` if it is the cell's first op in its pass.
    pub(super) fn add(&mut self, op: &hexprof_model::Op, is_new_pass: bool) {
        self.times.add(op.usec, op.cycles);
        self.passes += u64::from(is_new_pass);
        let path = op.shape().kernel.path();
        if self.kernels.iter().all(|known| known.as_deref() != path) {
            self.kernels.push(path.map(str::to_owned));
        }
    }

    pub(super) fn point(&self, label: String, x: u64) -> TrendPoint {
        TrendPoint::empty(label, x).with_mean(&self.mean(), &self.kernels)
    }

    /// Its executions in one pass.
    pub(super) fn count(&self) -> f64 {
        self.mean().executions / self.passes as f64
    }

    fn mean(&self) -> Mean {
        Mean::of_node(&self.times, Jitter::OF_OPS)
    }
}
