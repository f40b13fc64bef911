//! Adds up the profiles of the selected ops.

use std::collections::BTreeMap;
use std::sync::Arc;

use hexprof_model::code::{CodeProfile, Place, Spent, Stall, VtcmUse};
use hexprof_model::{Layout, Op, Shape};

use super::by_place::ByPlace;
use super::pushes::Pushes;
use super::view::{CodeView, ThreadRow};
use crate::hotspots::{Grouper, Identity};
use crate::{Labelled, Phase};

/// The sum of some ops' profiles, without the time in which threads were idle.
#[derive(Clone, Debug, Default)]
pub(crate) struct OpsProfile {
    spent: ByPlace<Spent>,
    pub(super) pushes: Pushes,
    /// By number and name.
    pub(super) threads: BTreeMap<(u32, String), ThreadRow>,
}

impl OpsProfile {
    fn add(&mut self, profile: &CodeProfile) {
        for sample in &profile.samples {
            let mut spent = sample.spent;
            spent.cycles = spent.cycles.saturating_sub(spent.stall(Stall::Idle));
            spent.set_stall(Stall::Idle, 0);
            self.spent.entry(&sample.place, ()).add(&spent);
        }
        self.pushes.add(&profile.descriptors);
        for thread in &profile.threads {
            self.add_thread(&ThreadRow {
                number: thread.number,
                name: thread.name.clone(),
                cycles: thread.cycles.saturating_sub(thread.idle_cycles),
                idle_cycles: thread.idle_cycles,
            });
        }
    }

    fn add_thread(&mut self, thread: &ThreadRow) {
        let add = |sum: &mut ThreadRow| {
            sum.cycles = sum.cycles.saturating_add(thread.cycles);
            sum.idle_cycles = sum.idle_cycles.saturating_add(thread.idle_cycles);
        };
        self.threads
            .entry((thread.number, thread.name.clone()))
            .and_modify(add)
            .or_insert_with(|| thread.clone());
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (place, spent) in other.samples() {
            self.spent.entry(place, ()).add(spent);
        }
        self.pushes.merge(&other.pushes);
        for thread in other.threads.values() {
            self.add_thread(thread);
        }
    }

    pub(crate) fn samples(&self) -> impl Iterator<Item = (&Place, &Spent)> {
        self.spent.iter()
    }

    /// The time of all threads.
    pub(crate) fn cycles(&self) -> u64 {
        self.samples().fold(0, |sum, (_, spent)| sum.saturating_add(spent.cycles))
    }
}

/// The ops of one [`GroupKey`].
#[derive(Clone, Debug)]
pub(crate) struct OpGroup {
    pub(crate) shape: Arc<Shape>,
    pub(crate) count: u64,
    pub(crate) usec: u64,
    pub(crate) cycles: u64,
    pub(crate) profile: OpsProfile,
    /// The cycles and the line of the slowest, and what it touched of VTCM.
    pub(super) slowest_cycles: u64,
    pub(crate) slowest_line: u64,
    pub(super) slowest_vtcm: Vec<VtcmUse>,
}

/// What an op computes. It stays the same when a change takes the op down another path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Work {
    op: String,
    dims: String,
    types: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct GroupKey {
    pub(super) work: Work,
    layout: Option<Layout>,
    kernel: Option<String>,
}

impl GroupKey {
    fn of(shape: &Shape) -> Self {
        Self {
            work: Work { op: shape.op.clone(), dims: shape.dims.clone(), types: shape.types.clone() },
            layout: shape.layout,
            kernel: shape.kernel.path().map(str::to_owned),
        }
    }
}

/// The fold behind `hexprof code LOG`.
#[derive(Clone, Debug, Default)]
pub struct Code {
    pub(super) groups: BTreeMap<GroupKey, OpGroup>,
    pub(super) ops_without_profile: u64,
}

impl Code {
    /// Adds a batch's selected ops. Each member of a group of NPUs ran code of its own, so each counts.
    pub fn add(&mut self, labelled: &Labelled) {
        labelled.selected_ops().for_each(|op| self.add_op(op.op));
    }

    /// Adds the selected ops that have a profile and are no warm-up.
    pub(crate) fn add_measured(&mut self, labelled: &Labelled) {
        let measured = labelled.ops().filter(|op| op.op.code.is_some() && op.label.phase != Phase::Warmup);
        measured.for_each(|op| self.add_op(op.op));
    }

    /// Adds one op.
    pub fn add_op(&mut self, op: &Op) {
        let Some(profile) = &op.code else {
            self.ops_without_profile += 1;
            return;
        };
        let shape = &op.node.shape;
        let group = self.groups.entry(GroupKey::of(shape)).or_insert_with(|| OpGroup {
            shape: Arc::clone(shape),
            count: 0,
            usec: 0,
            cycles: 0,
            profile: OpsProfile::default(),
            slowest_cycles: 0,
            slowest_line: 0,
            slowest_vtcm: Vec::new(),
        });
        if group.count == 0 || op.cycles.0 > group.slowest_cycles {
            group.slowest_cycles = op.cycles.0;
            group.slowest_line = op.line;
            group.slowest_vtcm.clone_from(&profile.vtcm);
        }
        group.count += 1;
        group.usec = group.usec.saturating_add(op.usec.0);
        group.cycles = group.cycles.saturating_add(op.cycles.0);
        group.profile.add(profile);
    }

    /// Whether no op that was added has a profile, as in every log of a device.
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = &OpGroup> {
        self.groups.values()
    }

    pub(super) fn whole(&self) -> OpsProfile {
        let mut whole = OpsProfile::default();
        self.groups().for_each(|group| whole.merge(&group.profile));
        whole
    }
}

/// A [`Code`] for each group of the default report.
#[derive(Clone, Debug, Default)]
pub struct CodeByGroup {
    grouper: Grouper,
    folds: Vec<Code>,
}

impl CodeByGroup {
    /// Adds a batch's selected ops.
    pub fn add(&mut self, labelled: &Labelled) {
        for op in labelled.ops().filter(|op| op.op.code.is_some()) {
            let group = self.grouper.group_of(op);
            if group == self.folds.len() {
                self.folds.push(Code::default());
            }
            self.folds[group].add_op(op.op);
        }
    }

    /// `None` if no op of that group has a profile.
    pub fn view(&self, group: &Identity) -> Option<CodeView> {
        let number = self.grouper.identities().iter().position(|known| known == group)?;
        Some(self.folds[number].view())
    }
}
