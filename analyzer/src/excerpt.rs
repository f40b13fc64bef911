//! Which passes stand for a log that is too large to show whole.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use hexprof_model::Micros;

use crate::{Labelled, LabelledOp, Phase};

/// More would not tell a reader anything new, and would make the list of them long.
const MAX_OF_A_PHASE: usize = 32;
/// An op's slice has names and dims, and a span's has none.
const SPANS_PER_OP: u64 = 4;

#[derive(Clone, Copy, Debug, Default)]
struct PassSize {
    index: u32,
    phase: Phase,
    usec: Micros,
    weight: u64,
}

/// The fold. A weight is about proportional to the bytes of a trace.
#[derive(Clone, Debug, Default)]
pub struct PassSizes {
    passes: BTreeMap<u32, PassSize>,
    weight: u64,
}

/// The part of a log that is shown.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Excerpt {
    /// All of it fits.
    Whole,
    /// Some whole passes.
    Passes {
        /// Their numbers, by phase.
        kept: BTreeMap<Phase, BTreeSet<u32>>,
        /// How many passes there were to choose from.
        of: usize,
    },
    /// No whole pass fits, so it is the first ops of one.
    Start {
        /// That pass's number.
        pass: u32,
        /// That pass's phase.
        phase: Phase,
        /// How much of it fits, in the unit of [`PassSizes::weight`].
        weight: u64,
    },
}

fn weight_of(LabelledOp { batch, op, .. }: LabelledOp) -> u64 {
    let emulated = op.code.as_ref().map_or(0, |code| code.intervals.len() + code.descriptors.len());
    SPANS_PER_OP + emulated as u64 + batch.spans_of(op).map(|(_, spans)| spans.len() as u64).sum::<u64>()
}

impl PassSizes {
    /// Adds the batch's selected ops to their passes.
    pub fn add(&mut self, labelled: &Labelled) {
        for op in labelled.selected_ops() {
            let pass = self.passes.entry(op.label.pass).or_default();
            let weight = weight_of(op);
            pass.index = op.label.pass;
            pass.phase = op.label.phase;
            pass.usec += op.op.usec;
            pass.weight += weight;
            self.weight += weight;
        }
    }

    /// Of all passes so far. A span weighs 1, and an op a few times that.
    pub fn weight(&self) -> u64 {
        self.weight
    }

    /// Chooses passes whose weights add up to at most `room`.
    ///
    /// It works in rounds. Each round tries one more pass of every phase, starting with the costliest phase. Of one
    /// phase it tries the median pass first, then the slowest, and then the passes after the median one. Warm-up
    /// passes are used only if there are no others.
    pub fn excerpt(&self, mut room: u64) -> Excerpt {
        let offers = self.offers();
        let Some(best) = offers.first().map(|passes| passes[0]).filter(|_| self.weight > room) else {
            return Excerpt::Whole;
        };
        let mut kept: BTreeMap<Phase, BTreeSet<u32>> = BTreeMap::new();
        for turn in 0..MAX_OF_A_PHASE {
            for pass in offers.iter().filter_map(|passes| passes.get(turn)) {
                if pass.weight <= room && kept.entry(pass.phase).or_default().insert(pass.index) {
                    room -= pass.weight;
                }
            }
        }
        if kept.is_empty() {
            return Excerpt::Start { pass: best.index, phase: best.phase, weight: room };
        }
        Excerpt::Passes { kept, of: self.passes.len() }
    }

    fn offers(&self) -> Vec<Vec<PassSize>> {
        let mut phases: BTreeMap<Phase, Vec<PassSize>> = BTreeMap::new();
        self.passes.values().for_each(|pass| phases.entry(pass.phase).or_default().push(*pass));
        if phases.len() > 1 {
            phases.remove(&Phase::Warmup);
        }
        let mut phases: Vec<_> = phases.into_values().collect();
        phases.sort_by_key(|passes| Reverse(passes.iter().map(|pass| pass.usec).sum::<Micros>()));
        let offer = |mut passes: Vec<PassSize>| {
            passes.sort_by_key(|pass| pass.usec);
            let median = passes[(passes.len() - 1) / 2];
            let slowest = passes[passes.len() - 1];
            passes.sort_by_key(|pass| {
                let distance = (pass.index < median.index, pass.index.abs_diff(median.index));
                (pass.index != median.index, pass.index != slowest.index, distance)
            });
            passes
        };
        phases.into_iter().map(offer).collect()
    }
}

impl Excerpt {
    /// Deselects the ops outside it. Give one clone all of a log's batches, in order.
    pub fn narrow(&mut self, labelled: &mut Labelled) {
        let mut keeps = |op: LabelledOp| match self {
            Self::Whole => true,
            Self::Passes { kept, .. } => kept.values().any(|passes| passes.contains(&op.label.pass)),
            Self::Start { pass, .. } if *pass != op.label.pass => false,
            Self::Start { weight, .. } => {
                let left = weight.checked_sub(weight_of(op));
                *weight = left.unwrap_or(0);
                left.is_some()
            }
        };
        let selected: Vec<bool> = labelled.all_ops().map(|op| op.label.selected && keeps(op)).collect();
        labelled.labels.iter_mut().zip(selected).for_each(|(label, selected)| label.selected = selected);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes() -> PassSizes {
        use Phase::{Decode, Prefill, Warmup};
        let passes = [
            (Warmup, 999),
            (Prefill, 500),
            (Decode, 90),
            (Decode, 11),
            (Decode, 12),
            (Decode, 13),
            (Decode, 10),
        ];
        let size =
            |(index, (phase, usec))| (index, PassSize { index, phase, usec: Micros(usec), weight: 10 });
        PassSizes { passes: (0..).zip(passes).map(size).collect(), weight: 70 }
    }

    #[test]
    fn each_phase_keeps_its_median_pass_and_then_its_slowest() {
        let kept = |decodes: &[u32]| Excerpt::Passes {
            kept: [(Phase::Prefill, [1].into()), (Phase::Decode, decodes.iter().copied().collect())].into(),
            of: 7,
        };
        assert_eq!(sizes().excerpt(29), kept(&[4]));
        assert_eq!(sizes().excerpt(40), kept(&[2, 4, 5]));
        assert_eq!(sizes().excerpt(70), Excerpt::Whole);
        assert_eq!(sizes().excerpt(9), Excerpt::Start { pass: 1, phase: Phase::Prefill, weight: 9 });
    }
}
