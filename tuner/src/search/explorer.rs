//! Runs tilings on the executor, each at most once, and skips those that an exact bound rules out.

use std::collections::HashMap;

use hexprof_executor::{Program, Timing};
use hexprof_kernels_under_test::{OpSpec, Plan, PlanSummary};
use hexprof_model::chip::Chip;
use rayon::prelude::*;

use super::space::{Point, Space};

/// Tilings run side by side between two looks at the best time and the budget. It is fixed, so that the
/// result does not depend on the host's cores.
pub(super) const BATCH: usize = 16;
/// What a run costs the host beside its program's steps, in steps.
const RUN_OVERHEAD: u64 = 400;
/// What it costs to find that a tiling has more steps than the executor takes.
pub(super) const TOO_LONG_WORK: u64 = 4_000_000;

/// A tiling that has run.
#[derive(Clone, Debug)]
pub(super) struct Run {
    /// An index into [`Explorer::spaces`].
    pub(super) space: usize,
    pub(super) point: Point,
    pub(super) plan: PlanSummary,
    pub(super) timing: Timing,
    pub(super) descriptors: u64,
    steps: u64,
}

impl Run {
    /// Of two that take the same time, the smaller is better.
    pub(super) fn rank(&self) -> (u64, u64) {
        (self.timing.cycles.0, self.plan.vtcm_bytes)
    }

    pub(super) fn work(&self) -> u64 {
        self.steps + RUN_OVERHEAD
    }
}

pub(super) struct Explorer<'a> {
    op: &'a OpSpec,
    pub(super) chip: &'a Chip,
    pub(super) spaces: &'a [Space<'a>],
    /// In the order that they ran.
    pub(super) runs: Vec<Run>,
    /// `None` for a tiling that has more steps than the executor takes.
    places: HashMap<(usize, Point), Option<usize>>,
    pub(super) best_usec: f64,
    /// The host's work so far, in a program's steps.
    pub(super) work: u64,
    progress: &'a (dyn Fn() + Sync),
}

/// What became of one tiling.
enum Outcome {
    /// It is illegal, or cannot win.
    Skipped,
    TooLong(Point),
    Known(usize),
    Ran(Box<Run>),
}

impl<'a> Explorer<'a> {
    pub(super) fn new(
        op: &'a OpSpec,
        chip: &'a Chip,
        spaces: &'a [Space<'a>],
        progress: &'a (dyn Fn() + Sync),
    ) -> Self {
        Self {
            op,
            chip,
            spaces,
            runs: Vec::new(),
            places: HashMap::new(),
            best_usec: f64::INFINITY,
            work: 0,
            progress,
        }
    }

    /// Runs those of `points` that could beat `to_beat` microseconds or each other, while `work` is under
    /// `work_limit`. Returns the best that has run, now or before.
    pub(super) fn try_all(
        &mut self,
        space: usize,
        points: &[Point],
        mut to_beat: Option<f64>,
        work_limit: u64,
    ) -> Option<Run> {
        let mut best: Option<usize> = None;
        let mut batches = points.chunks(BATCH);
        while let Some(batch) = batches.next().filter(|_| self.work < work_limit) {
            let batch: Vec<_> = batch.iter().map(|point| (space, point.clone())).collect();
            for place in self.try_batch(&batch, to_beat) {
                best = best.into_iter().chain([place]).min_by_key(|place| self.runs[*place].rank());
                to_beat = to_beat.map(|usec| usec.min(self.runs[place].timing.usec));
            }
        }
        best.map(|place| self.runs[place].clone())
    }

    /// Runs them side by side, and returns their places in `runs`.
    pub(super) fn try_batch(&mut self, batch: &[(usize, Point)], to_beat: Option<f64>) -> Vec<usize> {
        let outcomes: Vec<_> =
            batch.par_iter().map(|(space, point)| (*space, self.try_one(*space, point, to_beat))).collect();
        outcomes.into_iter().filter_map(|(space, outcome)| self.record(space, outcome)).collect()
    }

    fn try_one(&self, space: usize, point: &Point, to_beat: Option<f64>) -> Outcome {
        if let Some(place) = self.places.get(&(space, point.clone())) {
            return place.map_or(Outcome::Skipped, Outcome::Known);
        }
        let Ok(plan) = self.spaces[space].plan(point) else { return Outcome::Skipped };
        if to_beat.is_some_and(|usec| plan.least_usec(self.chip) > usec) {
            return Outcome::Skipped;
        }
        let Ok(program) = self.op.program(&plan, self.chip) else { return Outcome::TooLong(point.clone()) };
        (self.progress)();
        let timing = program.time(self.chip);
        let descriptors = program.descriptors;
        let steps = program.steps();
        Outcome::Ran(Box::new(Run {
            space,
            point: point.clone(),
            plan: plan.summary(),
            timing,
            descriptors,
            steps,
        }))
    }

    fn record(&mut self, space: usize, outcome: Outcome) -> Option<usize> {
        match outcome {
            Outcome::Skipped => None,
            Outcome::TooLong(point) => {
                self.work += TOO_LONG_WORK;
                self.places.insert((space, point), None);
                None
            }
            Outcome::Known(place) => Some(place),
            Outcome::Ran(run) => {
                let place = *self.places.entry((space, run.point.clone())).or_insert(Some(self.runs.len()));
                if place == Some(self.runs.len()) {
                    self.work += run.work();
                    self.best_usec = self.best_usec.min(run.timing.usec);
                    self.runs.push(*run);
                }
                place
            }
        }
    }

    /// The fastest run that `accepts`, and the earliest of equals.
    pub(super) fn best(&self, accepts: impl Fn(&Run) -> bool) -> Option<Run> {
        self.runs.iter().filter(|run| accepts(run)).min_by_key(|run| run.rank()).cloned()
    }

    pub(super) fn plan_of(&self, run: &Run) -> Option<Plan> {
        self.spaces[run.space].plan(&run.point).ok()
    }

    /// Programs are too large to keep, and quick to make again.
    pub(super) fn program_of(&self, run: &Run) -> Option<Program> {
        self.op.program(&self.plan_of(run)?, self.chip).ok()
    }
}
