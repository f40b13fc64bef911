//! What HMX, HVX and DMA did inside each op, and what limited it.
//!
//! An [`Analyser`] measures one op, [`Phases`] folds the ops of each group, and a [`Timeline`] is an op laid
//! out for drawing.

mod analyser;
mod bubbles;
mod cover;
mod critical;
mod measures;
mod profile;
mod split;
#[cfg(test)]
mod tests;
mod thread_steps;
mod threads;
mod timeline;
mod typical_op;
mod verdict;

use std::sync::Arc;

use hexprof_model::chip::Chip;
use hexprof_model::{Cycles, Micros, RunInfo};
use serde::Serialize;

pub use self::analyser::Analyser;
pub use self::bubbles::{Bubble, Idle};
pub use self::measures::{Measures, ThreadLoad};
pub use self::profile::{Balance, HvxPhase, Profile};
pub use self::split::{Part, Split};
pub use self::threads::only_drives_dma;
pub use self::timeline::{Activity, Cell, Engine, Timeline, TimelineRow};
pub use self::typical_op::TypicalOp;
/// The earlier name of [`TypicalOp`].
pub use self::typical_op::TypicalOp as Specimen;
pub(crate) use self::typical_op::TypicalOps;
/// The earlier name of [`LimitVerdict`].
pub use self::verdict::LimitVerdict as Verdict;
pub use self::verdict::{Limit, LimitVerdict};
use crate::hotspots::{Group, Grouper, Identity, Key};
use crate::{Labelled, LabelledOp};

/// What the engines did inside each group of ops.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PhasesView {
    /// The costliest first.
    pub groups: Vec<GroupPhases>,
}

impl PhasesView {
    /// Puts the groups in the order of `hotspots`, which must be of the same ops and keys.
    pub fn order_like(&mut self, hotspots: &[Group]) {
        let places: foldhash::HashMap<_, _> =
            hotspots.iter().map(|group| group.number).zip(0_usize..).collect();
        self.groups.sort_by_key(|group| places.get(&group.number));
    }
}

/// What the engines did inside the ops of one group.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct GroupPhases {
    /// What its ops have in common.
    #[serde(flatten)]
    pub identity: Identity,
    /// Its number in the [`Grouper`], which is the same in every view with the same keys.
    #[serde(skip)]
    pub number: usize,
    /// How many ops it has, traced or not.
    pub count: u64,
    /// The time of all those ops.
    pub total_usec: Micros,
    /// The ops that the profile sums: the complete ones, or if there are none, those that lost events.
    pub analysed: u64,
    /// The ops that lost events.
    pub incomplete: u64,
    /// The sums over the analysed ops.
    #[serde(flatten)]
    pub profile: Profile,
    /// The line of `typical` in the log.
    pub typical_line: Option<u64>,
    /// A traced op near the group's mean time. In a very large log, the cheapest groups have none.
    #[serde(skip)]
    pub typical: Option<Arc<TypicalOp>>,
}

#[derive(Clone, Debug, Default)]
struct GroupTotals {
    count: u64,
    usec: Micros,
    cycles: Cycles,
    incomplete: u64,
    /// Complete traced ops, whether or not they were in the sample.
    candidates: u64,
    analysed: u64,
    /// Whether `sums` are of complete ops. The first of those displaces the others.
    of_complete_ops: bool,
    sums: Option<Box<Measures>>,
}

/// The fold: a [`GroupPhases`] for each group.
#[derive(Clone, Debug, Default)]
pub struct Phases {
    grouper: Grouper,
    analyser: Analyser,
    sample: Option<u64>,
    by_group: Vec<GroupTotals>,
    typical_ops: TypicalOps,
    skips_typical: bool,
    /// The latest traced run, which names the events.
    run: Arc<RunInfo>,
}

impl Phases {
    /// `chip` gives the number of HVX threads, for a log that does not.
    pub fn new(keys: &[Key], chip: Option<&Chip>) -> Self {
        Self { grouper: Grouper::new(keys), analyser: Analyser::new(chip), ..Self::default() }
    }

    /// Analyses each group's first `ops` ops, and then about half as many each time its count doubles, so
    /// that a warm-up does not stand for the whole log. Use [`Profile::share`] on the result.
    #[must_use]
    pub(crate) fn sampled(self, ops: u64) -> Self {
        Self { sample: Some(ops.max(1)), ..self }
    }

    /// Keeps no op's spans.
    pub(crate) fn without_typical(self) -> Self {
        Self { skips_typical: true, ..self }
    }

    /// Takes the batch's selected ops.
    pub fn add(&mut self, labelled: &Labelled) {
        if labelled.batch.traced {
            self.run = Arc::clone(&labelled.batch.run);
        }
        labelled.ops().for_each(|op| self.add_op(op));
    }

    fn add_op(&mut self, labelled: LabelledOp) {
        let group = self.grouper.group_of(labelled);
        let LabelledOp { batch, op, .. } = labelled;
        if group == self.by_group.len() {
            self.by_group.push(GroupTotals::default());
        }
        let totals = &mut self.by_group[group];
        totals.count += 1;
        totals.usec += op.usec;
        totals.cycles += op.cycles;
        totals.incomplete += u64::from(!op.complete);
        if !batch.traced || (totals.of_complete_ops && !op.complete) {
            return;
        }
        if op.complete && !totals.of_complete_ops {
            totals.of_complete_ops = true;
            totals.candidates = 0;
            totals.analysed = 0;
            totals.sums = None;
        }
        totals.candidates += 1;
        // An odd stride does not keep hitting the same layer of a model with 2^n layers.
        let stride = self.sample.map_or(1, |ops| totals.candidates.div_ceil(ops).next_power_of_two() | 1);
        if totals.candidates.is_multiple_of(stride)
            && let Some(measures) = self.analyser.measure(batch, op)
        {
            totals.analysed += 1;
            totals.sums.get_or_insert_default().merge(measures);
            if !self.skips_typical {
                self.typical_ops.offer(group, batch, op);
            }
        }
    }

    /// [`Self::groups`], in the form that is printed.
    pub fn view(&self, bubbles: usize) -> PhasesView {
        PhasesView { groups: self.groups(bubbles) }
    }

    /// The costliest first, each with the `bubbles` longest bubbles of its typical op.
    pub fn groups(&self, bubbles: usize) -> Vec<GroupPhases> {
        let mut analyser = Analyser::default();
        let rows = self.by_group.iter().zip(self.grouper.identities()).enumerate();
        let group = |(number, (totals, identity)): (usize, (&GroupTotals, &Identity))| {
            let complete =
                if totals.sums.is_some() { totals.of_complete_ops } else { totals.incomplete == 0 };
            let op = identity.op.as_deref();
            let mut profile = Profile::new(totals.sums.as_deref(), totals.cycles, complete, op, &self.run);
            profile.complete = totals.incomplete == 0;
            let typical = self.typical_ops.get(number).cloned();
            if let Some(typical) = typical.as_ref().filter(|_| bubbles > 0) {
                profile.bubbles = analyser.profile(typical.batch(), typical.op(), bubbles).bubbles;
            }
            GroupPhases {
                identity: identity.clone(),
                number,
                count: totals.count,
                total_usec: totals.usec,
                analysed: totals.analysed,
                incomplete: totals.incomplete,
                profile,
                typical_line: typical.as_ref().map(|typical| typical.op().line),
                typical,
            }
        };
        let mut groups: Vec<_> = rows.map(group).collect();
        groups.sort_by_key(|group| std::cmp::Reverse(group.total_usec));
        groups
    }
}

/// One op, with what tells it from the others.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OpPhases<'a> {
    /// Its name in the log.
    pub op: &'a str,
    /// As the log prints them.
    pub dims: &'a str,
    /// As the log prints them, if it does.
    pub types: Option<&'a str>,
    /// Its kernel path, if the log names one.
    pub kernel: Option<&'a str>,
    /// Its tensors' names: `in0 x in1 -> out`.
    pub names: String,
    /// The name of the session that ran it.
    pub session: &'a str,
    /// Its line in the log, from 1.
    pub line: u64,
    /// Its time as the NPU printed it.
    pub usec: Micros,
    /// What the engines did inside it.
    #[serde(flatten)]
    pub profile: Profile,
}

impl<'a> OpPhases<'a> {
    /// Analyses one op, and keeps its `bubbles` longest bubbles.
    pub fn of(analyser: &mut Analyser, labelled: LabelledOp<'a>, bubbles: usize) -> Self {
        let LabelledOp { batch, op, .. } = labelled;
        let shape = op.shape();
        Self {
            op: &shape.op,
            dims: &shape.dims,
            types: shape.types.as_deref(),
            kernel: shape.kernel.path(),
            names: op.node.names(),
            session: &batch.session.name,
            line: op.line,
            usec: op.usec,
            profile: analyser.profile(batch, op, bubbles),
        }
    }
}
