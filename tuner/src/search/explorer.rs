//! Runs tilings on the executor, each at most once, and skips those that an exact bound rules out.

use std::collections::HashMap;

use hexprof_executor::{Program, Timing};
use hexprof_kernels_under_test::{OpSpec, Plan, PlanSummary};
use hexprof_model::chip::Chip;
use rayon::prelude::*;

use super::space::{KnobPoint, Space, SpacePoint};

/// Tilings run side by side between two looks at the best time and the budget. It is fixed, so that the
/// result does not depend on the host's cores.
pub(super) const BATCH: usize = 16;
/// What a run costs the host beside its program's steps, in steps.
const RUN_OVERHEAD: u64 = 400;
/// What it costs to find that a tiling has more steps than the executor takes.
pub(super) const TOO_LONG_WORK: u64 = 4_000_000;

/// A tiling that has run.
#[derive(Clone, Debug)]
pub(super) struct TilingRun {
    /// An index into [`TilingExplorer::spaces`].
    pub(super) space: usize,
    pub(super) point: KnobPoint,
    pub(super) plan: PlanSummary,
    pub(super) timing: Timing,
    pub(super) descriptors: u64,
    steps: u64,
}

/// The least is the best: of two runs that take the same time, the smaller.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    cycles: u64,
    vtcm_bytes: u64,
}

impl TilingRun {
    pub(super) fn rank(&self) -> Rank {
        Rank { cycles: self.timing.cycles.0, vtcm_bytes: self.plan.vtcm_bytes }
    }

    pub(super) fn work(&self) -> u64 {
        self.steps + RUN_OVERHEAD
    }
}

pub(super) struct TilingExplorer<'a> {
    op: &'a OpSpec,
    pub(super) chip: &'a Chip,
    pub(super) spaces: &'a [Space<'a>],
    /// In the order that they ran.
    pub(super) runs: Vec<TilingRun>,
    /// `None` for a tiling that has more steps than the executor takes.
    places: HashMap<SpacePoint, Option<usize>>,
    pub(super) best_usec: f64,
    /// The host's work so far, in a program's steps.
    pub(super) work: u64,
    progress: &'a (dyn Fn() + Sync),
}

/// What became of one tiling.
enum Tried {
    /// It is illegal, or cannot win.
    Skipped,
    TooLong,
    Known(usize),
    Ran(Box<TilingRun>),
}

impl<'a> TilingExplorer<'a> {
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
        points: &[KnobPoint],
        mut to_beat: Option<f64>,
        work_limit: u64,
    ) -> Option<TilingRun> {
        let mut best: Option<usize> = None;
        let mut batches = points.chunks(BATCH);
        while let Some(batch) = batches.next().filter(|_| self.work < work_limit) {
            let batch: Vec<_> =
                batch.iter().map(|point| SpacePoint { space, point: point.clone() }).collect();
            for place in self.try_batch(&batch, to_beat) {
                best = best.into_iter().chain([place]).min_by_key(|place| self.runs[*place].rank());
                to_beat = to_beat.map(|usec| usec.min(self.runs[place].timing.usec));
            }
        }
        best.map(|place| self.runs[place].clone())
    }

    /// Runs them side by side, and returns their places in `runs`.
    pub(super) fn try_batch(&mut self, batch: &[SpacePoint], to_beat: Option<f64>) -> Vec<usize> {
        let outcomes: Vec<_> = batch.par_iter().map(|tiling| self.try_one(tiling, to_beat)).collect();
        batch.iter().zip(outcomes).filter_map(|(tiling, outcome)| self.record(tiling, outcome)).collect()
    }

    fn try_one(&self, tiling: &SpacePoint, to_beat: Option<f64>) -> Tried {
        if let Some(place) = self.places.get(tiling) {
            return place.map_or(Tried::Skipped, Tried::Known);
        }
        let &SpacePoint { space, ref point } = tiling;
        let Ok(plan) = self.spaces[space].plan(point) else { return Tried::Skipped };
        if to_beat.is_some_and(|usec| plan.least_usec(self.chip) > usec) {
            return Tried::Skipped;
        }
        let Ok(program) = self.op.program(&plan, self.chip) else { return Tried::TooLong };
        (self.progress)();
        let timing = program.time(self.chip);
        let descriptors = program.descriptors;
        let steps = program.steps();
        Tried::Ran(Box::new(TilingRun {
            space,
            point: point.clone(),
            plan: plan.summary(),
            timing,
            descriptors,
            steps,
        }))
    }

    fn record(&mut self, tiling: &SpacePoint, outcome: Tried) -> Option<usize> {
        match outcome {
            Tried::Skipped => None,
            Tried::TooLong => {
                self.work += TOO_LONG_WORK;
                self.places.insert(tiling.clone(), None);
                None
            }
            Tried::Known(place) => Some(place),
            Tried::Ran(run) => {
                let place = *self.places.entry(tiling.clone()).or_insert(Some(self.runs.len()));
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
    pub(super) fn best(&self, accepts: impl Fn(&TilingRun) -> bool) -> Option<TilingRun> {
        self.runs.iter().filter(|run| accepts(run)).min_by_key(|run| run.rank()).cloned()
    }

    pub(super) fn plan_of(&self, run: &TilingRun) -> Option<Plan> {
        self.spaces[run.space].plan(&run.point).ok()
    }

    /// Programs are too large to keep, and quick to make again.
    pub(super) fn program_of(&self, run: &TilingRun) -> Option<Program> {
        self.op.program(&self.plan_of(run)?, self.chip).ok()
    }
}
