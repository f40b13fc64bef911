//! Op time shared out over call stacks and lines, for flamegraphs.
//!
//! Threads run at once, so their cycles are more than the op's time. Each place gets the part of that time
//! that it has of the cycles in which threads had work. An op is then as wide as in any other flamegraph.

use std::collections::BTreeMap;

use hexprof_model::code::Place;
use hexprof_model::{Micros, Op};

use super::by_place::ByPlace;
use super::lines::frames_with_line;
use super::working_cycles;

/// The profiles of one group of ops.
#[derive(Clone, Debug, Default)]
pub(crate) struct CodeWeights {
    /// The time of the ops that were added.
    pub(crate) usec: Micros,
    cycles: ByPlace<u64>,
}

impl CodeWeights {
    /// False, and nothing is added, if the op has no profile in which a thread works.
    pub(crate) fn add(&mut self, op: &Op) -> bool {
        let samples = op.code.iter().flat_map(|profile| &profile.samples);
        let mut has_work = false;
        for sample in samples.filter(|sample| working_cycles(&sample.spent) > 0) {
            let cycles = self.cycles.entry(&sample.place, ());
            *cycles = cycles.saturating_add(working_cycles(&sample.spent));
            has_work = true;
        }
        if has_work {
            self.usec += op.usec;
        }
        has_work
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.cycles.iter().next().is_none()
    }

    /// The stacks that `frames` makes of the places, with weights that add up to exactly `whole`.
    pub(crate) fn shares<Frames: Ord>(
        &self,
        whole: u64,
        frames: impl Fn(&Place) -> Frames,
    ) -> BTreeMap<Frames, u64> {
        let mut stacks: BTreeMap<_, u64> = BTreeMap::new();
        for (place, &cycles) in self.cycles.iter() {
            let sum = stacks.entry(frames(place)).or_default();
            *sum = sum.saturating_add(cycles);
        }
        // Rounding the running sum keeps each frame, with all that is under it, within one unit of its share.
        let all: f64 = stacks.values().map(|&cycles| cycles as f64).sum();
        let mut passed = 0.0;
        let mut given = 0;
        for weight in stacks.values_mut() {
            passed += *weight as f64;
            let due = ((passed / all * whole as f64).round() as u64).clamp(given, whole);
            *weight = due - given;
            given = due;
        }
        stacks
    }
}

/// The call stack with its inlined functions, the outermost first.
pub(crate) fn function_frames(place: &Place) -> Vec<String> {
    place.frames().rev().map(|frame| frame.function.to_string()).collect()
}

/// `conv.c:42`.
pub(crate) fn line_frame(place: &Place) -> String {
    frames_with_line(place).and_then(|frames| frames[0].place()).unwrap_or_else(|| "no line".to_owned())
}
