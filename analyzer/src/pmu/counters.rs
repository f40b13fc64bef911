//! The fold over one log's counters.

use hexprof_model::RunInfo;
use hexprof_model::pmu::{self, Ids};

use super::sums::{Counted, CounterSums, EventSet, Origin};
use crate::Labelled;
use crate::hotspots::{Grouper, Key};
use crate::phases::Analyser;

/// The fold over one log's counters. [`View::merge`](super::View::merge) puts several logs together.
#[derive(Clone, Debug, Default)]
pub struct Counters {
    pub(super) grouper: Grouper,
    analyser: Analyser,
    pub(super) stated_ids: Option<Ids>,
    /// One, unless runs with different events were appended to each other.
    pub(super) sets: Vec<EventSet>,
    pub(super) all: CounterSums,
    pub(super) groups: Vec<CounterSums>,
}

impl Counters {
    /// `stated_ids` serve where the log names none.
    pub fn new(keys: &[Key], stated_ids: Option<Ids>) -> Self {
        Self { grouper: Grouper::new(keys), stated_ids, ..Self::default() }
    }

    /// Takes the batch's selected ops.
    pub fn add(&mut self, labelled: &Labelled) {
        let batch = &labelled.batch;
        let set = batch.ops.iter().any(|op| op.pmu.is_some()).then(|| self.set_of(&batch.run));
        for op in labelled.ops() {
            let group = self.grouper.group_of(op);
            if group == self.groups.len() {
                self.groups.push(CounterSums::default());
            }
            let counted = set.zip(op.op.pmu).map(|(set, values)| Counted { set, values });
            let possible = counted.filter(|counted| self.sets[counted.set].admit(op.op, &counted.values));
            let measures = self.analyser.measure(batch, op.op).filter(|_| op.op.complete);
            let traced = measures.map(|measures| [measures.hmx.0, measures.hvx.0, measures.dma_in_flight.0]);
            for sums in [&mut self.all, &mut self.groups[group]] {
                sums.add(op.op, possible, traced);
                sums.impossible_ops += u64::from(counted.is_some() && possible.is_none());
            }
        }
    }

    /// Whether any op so far, selected or not, had counters.
    pub fn has_counters(&self) -> bool {
        !self.sets.is_empty()
    }

    fn set_of(&mut self, run: &RunInfo) -> usize {
        let ids = run.pmu_ids.or(self.stated_ids).unwrap_or(pmu::DEFAULT_IDS);
        let origin = match (run.pmu_ids, self.stated_ids) {
            (Some(_), _) => Origin::Log,
            (None, Some(_)) => Origin::Stated,
            (None, None) => Origin::Assumed,
        };
        let known = ids.map(|id| run.counts_event(id));
        let same = |set: &EventSet| set.ids == ids && set.origin == origin && set.known == known;
        self.sets.iter().position(same).unwrap_or_else(|| {
            self.sets.push(EventSet::new(ids, origin, known));
            self.sets.len() - 1
        })
    }
}

/// One log's counters, with its name and its chip.
#[derive(Clone, Copy, Debug)]
pub struct CounterLog<'a> {
    pub(super) name: &'a str,
    pub(super) counters: &'a Counters,
    pub(super) arch: Option<u32>,
}

impl<'a> CounterLog<'a> {
    /// `arch` is 75 for v75.
    pub fn new(name: &'a str, counters: &'a Counters, arch: Option<u32>) -> Self {
        Self { name, counters, arch }
    }
}
