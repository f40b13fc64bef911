//! Picks the batches for the rules that look at each op's names, so that a large log costs `report` little.

use std::collections::BTreeMap;

use hexprof_model::Micros;

use super::LogFacts;
use crate::{Labelled, Phase};

/// Each phase's first ops are all taken,
const FIRST_OPS: u64 = 30_000;
/// and then one pass in this many.
const STRIDE: u32 = 61;

#[derive(Clone, Copy, Debug, Default)]
struct Taken {
    ops: u64,
    usec: Micros,
}

#[derive(Clone, Debug, Default)]
pub(super) struct BatchSampler(BTreeMap<Phase, Taken>);

impl BatchSampler {
    pub(super) fn takes(&mut self, labelled: &Labelled) -> bool {
        let Some(first) = labelled.labels.first() else { return false };
        let is_full = self.0.get(&first.phase).is_some_and(|taken| taken.ops >= FIRST_OPS);
        if is_full && !first.pass.is_multiple_of(STRIDE) {
            return false;
        }
        for op in labelled.ops() {
            let taken = self.0.entry(op.label.phase).or_default();
            taken.ops += 1;
            taken.usec += op.op.usec;
        }
        true
    }

    /// What time in the batches that were taken stands for in the whole log.
    pub(super) fn scaled(&self, facts: &LogFacts, phase: Phase, usec: f64) -> f64 {
        let accounts = facts.passes.phases.iter().filter(|account| account.phase == phase);
        let all: Micros = accounts.map(|account| account.total_op_usec).sum();
        usec * all.0 as f64 / self.0.get(&phase).map_or(0, |taken| taken.usec.0).max(1) as f64
    }
}
