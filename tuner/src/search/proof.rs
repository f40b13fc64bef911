//! Goes through every legal tiling: each one runs, or an exact bound shows that it cannot win.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hexprof_executor::Fault;
use hexprof_kernels_under_test::{BoundedTiling, RunError};
use rayon::prelude::*;

use super::explorer::{BATCH, TOO_LONG_WORK, TilingExplorer};
use super::space::SpacePoint;

/// Runs get at least one part in this many of the work, even before their turn: an early winner saves bounding.
const WORK_PER_RUN_WORK: u64 = 5;

/// A cluster or a tiling that could still win.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Open {
    /// Positive floats sort as their bits do.
    least_usec_bits: u64,
    tiling: SpacePoint,
}

impl Open {
    fn least_usec(&self) -> f64 {
        f64::from_bits(self.least_usec_bits)
    }
}

/// Clusters or tilings that are still open, the lowest bound first.
#[derive(Default)]
struct OpenQueue(BinaryHeap<Reverse<Open>>);

impl OpenQueue {
    fn extend(&mut self, space: usize, open: Vec<BoundedTiling>) {
        self.0.extend(open.into_iter().map(|it| {
            Reverse(Open {
                least_usec_bits: it.least_usec.to_bits(),
                tiling: SpacePoint { space, point: it.point },
            })
        }));
    }

    fn least_usec(&self) -> f64 {
        self.0.peek().map_or(f64::INFINITY, |Reverse(open)| open.least_usec())
    }

    fn batch(&mut self, to_beat: f64) -> Vec<Open> {
        let next = || (self.least_usec() < to_beat).then(|| self.0.pop())?.map(|Reverse(open)| open);
        std::iter::from_fn(next).take(BATCH).collect()
    }
}

/// Looks for any tiling that beats the best, while the explorer's work is under `limit`. Returns a time that
/// no legal tiling beats, or `None` if it got no bound on them all.
pub(super) fn prove(explorer: &mut TilingExplorer, limit: u64) -> Result<Option<f64>, RunError> {
    let spaces = explorer.spaces;
    let chip = explorer.chip;
    let pruners = spaces.iter().map(|space| space.pruner(chip)).collect::<Result<Vec<_>, _>>()?;
    let mut clusters = OpenQueue::default();
    let mut tilings = OpenQueue::default();
    for (space, pruner) in pruners.iter().enumerate() {
        let room = limit.saturating_sub(explorer.work);
        let Some(found) = pruner.clusters(explorer.best_usec, room) else { return Ok(None) };
        explorer.work += found.work;
        clusters.extend(space, found.tilings);
    }
    let mut bounding = 0;
    loop {
        let least = clusters.least_usec().min(tilings.least_usec());
        let to_beat = explorer.best_usec;
        if least >= to_beat || explorer.work >= limit {
            return Ok(Some(least.min(to_beat)));
        }
        let batch = clusters.batch(to_beat);
        let prune = |open: &Open| {
            let cluster = BoundedTiling::new(open.tiling.point.clone(), open.least_usec());
            pruners[open.tiling.space].tilings_of(&cluster, to_beat)
        };
        let pruned: Vec<_> = batch.par_iter().map(prune).collect();
        for (open, found) in batch.iter().zip(pruned) {
            let work = match found {
                Ok(found) => {
                    tilings.extend(open.tiling.space, found.tilings);
                    found.work
                }
                Err(RunError::Fault(Fault::TooManySteps)) => TOO_LONG_WORK,
                Err(error) => return Err(error),
            };
            explorer.work += work;
            bounding += work;
        }
        if tilings.least_usec() <= clusters.least_usec()
            || WORK_PER_RUN_WORK * (explorer.work - bounding) < explorer.work
        {
            let batch = tilings.batch(to_beat).into_iter().map(|open| open.tiling);
            explorer.try_batch(&batch.collect::<Vec<_>>(), None);
        }
    }
}
