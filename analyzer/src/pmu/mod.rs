//! Counters by name, and the metrics derived from them.
//!
//! [`Counters`] folds one log. [`View::merge`] puts several logs of one workload side by side, by group of ops.

mod checks;
mod metric;
mod sums;
mod view;

use hexprof_model::pmu::{self, Ids};
use hexprof_model::{RunInfo, setting};
use serde::Serialize;

pub use self::metric::{Metric, Reading, Unit};
use self::sums::{CounterSums, EventSet};
pub use self::view::{Counter, Figures, Group, Source, SourceSummary, View};
use crate::Labelled;
use crate::hotspots::{Grouper, Key};
use crate::phases::Analyser;

/// How it is known which events a log's eight slots hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Origin {
    /// The log states them.
    Log,
    /// By the user.
    Stated,
    /// The backend's defaults, for want of better.
    Assumed,
}

/// The fold over one log's counters. [`View::merge`] puts several logs together.
#[derive(Clone, Debug, Default)]
pub struct Counters {
    grouper: Grouper,
    analyser: Analyser,
    stated_ids: Option<Ids>,
    /// One, unless runs with different events were appended to each other.
    sets: Vec<EventSet>,
    all: CounterSums,
    groups: Vec<CounterSums>,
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
            let counted = set.zip(op.op.pmu);
            let possible = counted.filter(|(set, values)| self.sets[*set].admit(op.op, values));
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
        let (ids, origin) = match (run.pmu_ids, self.stated_ids) {
            (Some(ids), _) => (ids, Origin::Log),
            (None, Some(ids)) => (ids, Origin::Stated),
            (None, None) => (pmu::DEFAULT_IDS, Origin::Assumed),
        };
        let not_modelled = run.setting(setting::PMU_NOT_MODELLED).unwrap_or_default();
        let known = ids.map(|id| not_modelled.split(',').all(|text| pmu::parse_id(text) != Some(id)));
        let same = |set: &EventSet| (set.ids, set.origin, set.known) == (ids, origin, known);
        self.sets.iter().position(same).unwrap_or_else(|| {
            self.sets.push(EventSet::new(ids, origin, known));
            self.sets.len() - 1
        })
    }
}
