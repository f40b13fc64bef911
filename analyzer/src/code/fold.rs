//! Adds up the profiles of the selected ops.

use std::collections::BTreeMap;
use std::sync::Arc;

use hexprof_model::code::{CodeProfile, Place, Spent, Stall, VtcmUse};
use hexprof_model::{Layout, Op, Shape};
use serde::Serialize;

use super::by_place::ByPlace;
use super::pushes::{PushRow, Pushes};

use crate::{Labelled, Phase};

/// One thread's time in the selected ops.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ThreadRow {
    /// In order of creation.
    pub number: u32,
    /// What the program called it, which may be nothing.
    pub name: String,
    /// With its stalls, and its waits for DMA, HMX and the other threads.
    pub cycles: u64,
    /// The further time in which it waited for work.
    pub idle_cycles: u64,
}

/// The sum of some ops' profiles, without the time in which threads were idle.
#[derive(Clone, Debug, Default)]
pub(crate) struct OpsProfile {
    spent: ByPlace<Spent>,
    pub(super) pushes: Pushes,
    /// In order of their numbers, and then of their names.
    pub(super) threads: Vec<ThreadRow>,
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
        let order = |known: &ThreadRow| known.number.cmp(&thread.number).then(known.name.cmp(&thread.name));
        match self.threads.binary_search_by(order) {
            Ok(index) => {
                let sum = &mut self.threads[index];
                sum.cycles = sum.cycles.saturating_add(thread.cycles);
                sum.idle_cycles = sum.idle_cycles.saturating_add(thread.idle_cycles);
            }
            Err(index) => self.threads.insert(index, thread.clone()),
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (place, spent) in other.samples() {
            self.spent.entry(place, ()).add(spent);
        }
        self.pushes.merge(&other.pushes);
        for thread in &other.threads {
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

/// The DMA transfers by the line that pushed them. The longest waits come first, and then the most bytes.
pub(crate) fn pushes(profile: &OpsProfile) -> Vec<PushRow> {
    profile.pushes.rows()
}

/// The ops of one [`ShapeKey`].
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
pub(super) struct Computation {
    op: String,
    dims: String,
    types: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ShapeKey {
    pub(super) work: Computation,
    layout: Option<Layout>,
    kernel: Option<String>,
}

impl ShapeKey {
    fn of(shape: &Shape) -> Self {
        Self {
            work: Computation { op: shape.op.clone(), dims: shape.dims.clone(), types: shape.types.clone() },
            layout: shape.layout,
            kernel: shape.kernel.path().map(str::to_owned),
        }
    }
}

/// The fold behind `hexprof code LOG`.
#[derive(Clone, Debug, Default)]
pub struct Code {
    pub(super) groups: BTreeMap<ShapeKey, OpGroup>,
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
        let group = self.groups.entry(ShapeKey::of(shape)).or_insert_with(|| OpGroup {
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
