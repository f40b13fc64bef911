//! Finds uses of VTCM that nothing orders.
//!
//! Comparing virtual times would miss every hazard that this chip's speeds happen to hide. So the rule is
//! one of order alone: a transfer or job holds its bytes from push to pop, and only a join orders two threads.

use std::collections::VecDeque;

use hexprof_model::chip::MAX_HVX_THREADS;

use crate::vtcm::Regions;
use crate::{Actor, Buffer, Fault};

const THREADS: usize = MAX_HVX_THREADS as usize;

/// Rows of VTCM that someone reads or writes. It is never empty.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    actor: Actor,
    writes: bool,
    /// The first row.
    row: Buffer,
    rows: u64,
    stride: u64,
}

impl Access {
    pub(crate) fn new(actor: Actor, row: Buffer, writes: bool) -> Self {
        Self { actor, writes, row, rows: 1, stride: row.bytes }
    }

    pub(crate) fn repeated(self, rows: u64, stride: u64) -> Self {
        if stride <= self.row.bytes {
            Self::new(self.actor, self.row.slice(0, (rows - 1) * stride + self.row.bytes), self.writes)
        } else {
            Self { rows, stride, ..self }
        }
    }

    fn end(&self) -> u64 {
        self.row.start + (self.rows - 1) * self.stride + self.row.bytes
    }

    fn each_row(self) -> impl Iterator<Item = Self> {
        (0..self.rows).map(move |row| {
            Self::new(self.actor, self.row.slice(row * self.stride, self.row.bytes), self.writes)
        })
    }

    /// The first address that both hold, if one of them writes.
    fn conflict(&self, other: &Self) -> Option<u64> {
        if !(self.writes || other.writes) || self.end() <= other.row.start || other.end() <= self.row.start {
            return None;
        }
        self.each_row().find_map(|run| {
            let next_row = run
                .row
                .start
                .checked_sub(other.row.start + other.row.bytes)
                .map_or(0, |past| past / other.stride + 1);
            let start = other.row.start + next_row * other.stride;
            (next_row < other.rows && start < run.end()).then(|| start.max(run.row.start))
        })
    }

    /// Takes in `next` if both are single runs of one kind that meet.
    fn absorb(&mut self, next: &Self) -> bool {
        let alike =
            self.actor == next.actor && self.writes == next.writes && self.row.region == next.row.region;
        let meets = alike && (self.row.start..=self.end()).contains(&next.row.start);
        if meets {
            self.row.bytes = self.end().max(next.end()) - self.row.start;
            self.stride = self.row.bytes;
        }
        meets
    }
}

#[derive(Default)]
pub(crate) struct Hazards {
    /// Each thread's unpopped descriptors. Those that leave VTCM alone are `None`.
    transfers: [VecDeque<Option<Access>>; THREADS],
    jobs: VecDeque<Vec<Access>>,
    /// Within a parallel step, every run of bytes that it has used.
    step: Option<Vec<Access>>,
}

impl Hazards {
    /// Vector work, which is over when it returns.
    pub(crate) fn touch(&mut self, access: Access, regions: &Regions) -> Result<(), Fault> {
        let transfers = self.transfers.iter().flatten().flatten();
        check(&access, transfers.chain(self.jobs.iter().flatten()), regions)?;
        self.record(access);
        Ok(())
    }

    pub(crate) fn push_transfer(
        &mut self,
        thread: u16,
        access: Option<Access>,
        regions: &Regions,
    ) -> Result<(), Fault> {
        access.map_or(Ok(()), |access| self.touch(access, regions))?;
        self.transfers[usize::from(thread)].push_back(access);
        Ok(())
    }

    pub(crate) fn pop_transfer(&mut self, thread: u16) {
        // Other threads learn of the pop only at the join.
        if let Some(Some(access)) = self.transfers[usize::from(thread)].pop_front() {
            self.record(access);
        }
    }

    /// Jobs run in order, so one job cannot disturb another.
    pub(crate) fn push_job(&mut self, mut accesses: Vec<Access>, regions: &Regions) -> Result<(), Fault> {
        accesses.sort_unstable_by_key(|access| (access.writes, access.row.start));
        accesses.dedup_by(|next, kept| kept.absorb(next));
        for access in &accesses {
            check(access, self.transfers.iter().flatten().flatten(), regions)?;
        }
        self.jobs.push_back(accesses);
        Ok(())
    }

    pub(crate) fn pop_job(&mut self) {
        self.jobs.pop_front();
    }

    pub(crate) fn fork(&mut self) {
        self.step = Some(Vec::new());
    }

    /// Sweeps the step's runs by address, keeping each thread's furthest read and furthest write.
    pub(crate) fn join(&mut self, regions: &Regions) -> Result<(), Fault> {
        let mut runs = self.step.take().unwrap_or_default();
        runs.sort_by_key(|run| run.row.start);
        let mut furthest: [[Option<&Access>; 2]; THREADS] = Default::default();
        for run in &runs {
            let mut others = furthest
                .iter()
                .flatten()
                .flatten()
                .filter(|other| other.actor.thread() != run.actor.thread());
            if let Some(other) =
                others.find(|other| (run.writes || other.writes) && other.end() > run.row.start)
            {
                let site = regions.site(run.row.region, run.row.start);
                return Err(Fault::Race { actor: run.actor, site, other: other.actor });
            }
            let own = &mut furthest[usize::from(run.actor.thread())][usize::from(run.writes)];
            if own.is_none_or(|own| own.end() < run.end()) {
                *own = Some(run);
            }
        }
        Ok(())
    }

    fn record(&mut self, access: Access) {
        let Some(step) = &mut self.step else { return };
        for run in access.each_row() {
            if !step.last_mut().is_some_and(|last| last.absorb(&run)) {
                step.push(run);
            }
        }
    }
}

fn check<'a>(
    access: &Access,
    mut pending: impl Iterator<Item = &'a Access>,
    regions: &Regions,
) -> Result<(), Fault> {
    let Some((address, pending)) = pending.find_map(|other| Some((access.conflict(other)?, other.actor)))
    else {
        return Ok(());
    };
    let actor = access.actor;
    let site = regions.site(access.row.region, address);
    Err(if access.writes {
        Fault::OverwrittenInUse { actor, site, pending }
    } else {
        Fault::ReadBeforePop { actor, site, pending }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strided_accesses_conflict_exactly_where_their_bytes_meet() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut any = || {
            let row = Buffer { region: 0, start: random.u64(0..40), bytes: random.u64(1..6) };
            let rows = random.u64(1..5);
            let stride = random.u64(0..12);
            let bytes: Vec<_> =
                (0..rows).flat_map(|r| (0..row.bytes).map(move |b| row.start + r * stride + b)).collect();
            (Access::new(Actor::Hmx { job: 0 }, row, true).repeated(rows, stride), bytes)
        };
        for _ in 0..5000 {
            let (a, a_bytes) = any();
            let (b, b_bytes) = any();
            let first = a_bytes.iter().filter(|byte| b_bytes.contains(byte)).min();
            assert_eq!(a.conflict(&b), first.copied(), "{a:?} {b:?}");
        }
    }
}
