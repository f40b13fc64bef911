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

/// A family or a tiling that could still win.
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

/// Families or tilings that are still open, the lowest bound first.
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
    let mut families = OpenQueue::default();
    let mut tilings = OpenQueue::default();
    for (space, pruner) in pruners.iter().enumerate() {
        let room = limit.saturating_sub(explorer.work);
        let Some((found, work)) = pruner.families(explorer.best_usec, room) else { return Ok(None) };
        explorer.work += work;
        families.extend(space, found);
    }
    let mut bounding = 0;
    loop {
        let least = families.least_usec().min(tilings.least_usec());
        let to_beat = explorer.best_usec;
        if least >= to_beat || explorer.work >= limit {
            return Ok(Some(least.min(to_beat)));
        }
        let batch = families.batch(to_beat);
        let prune = |open: &Open| {
            let family = BoundedTiling::new(open.tiling.point.clone(), open.least_usec());
            pruners[open.tiling.space].members(&family, to_beat)
        };
        for (open, members) in batch.iter().zip(batch.par_iter().map(prune).collect::<Vec<_>>()) {
            let (members, work) = match members {
                Err(RunError::Fault(Fault::TooManySteps)) => (Vec::new(), TOO_LONG_WORK),
                members => members?,
            };
            explorer.work += work;
            bounding += work;
            tilings.extend(open.tiling.space, members);
        }
        if tilings.least_usec() <= families.least_usec()
            || WORK_PER_RUN_WORK * (explorer.work - bounding) < explorer.work
        {
            let batch = tilings.batch(to_beat).into_iter().map(|open| open.tiling);
            explorer.try_batch(&batch.collect::<Vec<_>>(), None);
        }
    }
}
