//! Goes through every legal tiling: each one runs, or an exact bound shows that it cannot win.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hexprof_executor::Fault;
use hexprof_kernels_under_test::{BoundedTiling, RunError};
use rayon::prelude::*;

use super::explorer::{BATCH, Explorer, TOO_LONG_WORK};
use super::space::Point;

/// Runs get at least one part in this many of the work, even before their turn: an early winner saves bounding.
const WORK_PER_RUN_WORK: u64 = 5;

/// Families or tilings that are still open, the lowest bound first.
#[derive(Default)]
struct Queue(BinaryHeap<Reverse<(u64, usize, Point)>>);

impl Queue {
    fn extend(&mut self, space: usize, open: Vec<BoundedTiling>) {
        // Positive floats sort as their bits do.
        self.0.extend(open.into_iter().map(|it| Reverse((it.least_usec.to_bits(), space, it.point))));
    }

    fn least_usec(&self) -> f64 {
        self.0.peek().map_or(f64::INFINITY, |Reverse((bits, ..))| f64::from_bits(*bits))
    }

    fn batch(&mut self, to_beat: f64) -> Vec<(usize, BoundedTiling)> {
        let next = || {
            let least_usec = Some(self.least_usec()).filter(|least| *least < to_beat)?;
            let Reverse((_, space, point)) = self.0.pop()?;
            Some((space, BoundedTiling::new(point, least_usec)))
        };
        std::iter::from_fn(next).take(BATCH).collect()
    }
}

/// Looks for any tiling that beats the best, while the explorer's work is under `limit`. Returns a time that
/// no legal tiling beats, or `None` if it got no bound on them all.
pub(super) fn prove(explorer: &mut Explorer, limit: u64) -> Result<Option<f64>, RunError> {
    let spaces = explorer.spaces;
    let chip = explorer.chip;
    let pruners = spaces.iter().map(|space| space.pruner(chip)).collect::<Result<Vec<_>, _>>()?;
    let mut families = Queue::default();
    let mut tilings = Queue::default();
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
        let prune =
            |(space, family): (usize, BoundedTiling)| (space, pruners[space].members(&family, to_beat));
        for (space, members) in families.batch(to_beat).into_par_iter().map(prune).collect::<Vec<_>>() {
            let (members, work) = match members {
                Err(RunError::Fault(Fault::TooManySteps)) => (Vec::new(), TOO_LONG_WORK),
                members => members?,
            };
            explorer.work += work;
            bounding += work;
            tilings.extend(space, members);
        }
        if tilings.least_usec() <= families.least_usec()
            || WORK_PER_RUN_WORK * (explorer.work - bounding) < explorer.work
        {
            let batch = tilings.batch(to_beat).into_iter().map(|(space, tiling)| (space, tiling.point));
            explorer.try_batch(&batch.collect::<Vec<_>>(), None);
        }
    }
}
