//! The critical path: the chain of steps that the op's end waited for.
//!
//! The busiest engine need not be the limit. HVX can be busy most of the time and still be paced by DMA,
//! and HMX can be busy behind a slower thread. Joins and HMX waits leave no events, so the path is inferred:
//! from any moment, go back to the step that finished last before it, on whichever thread.

use hexprof_model::{Cycles, EventKind};

use super::thread_steps::{StepOnThread, ThreadStep, ThreadSteps};

/// How soon the main thread goes on after what it joined has ended.
const HANDOVER: u64 = 2000;

/// Cycles for each kind of event, in order of first appearance.
#[derive(Clone, Debug, Default)]
pub(super) struct ByKind(pub(super) Vec<KindCycles>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct KindCycles {
    pub(super) kind: EventKind,
    pub(super) cycles: Cycles,
}

impl ByKind {
    #[inline]
    pub(super) fn add(&mut self, kind: EventKind, cycles: Cycles) {
        match self.0.iter_mut().find(|entry| entry.kind == kind) {
            Some(entry) => entry.cycles += cycles,
            None => self.0.push(KindCycles { kind, cycles }),
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|entry| self.add(entry.kind, entry.cycles));
    }

    pub(super) fn largest(&self, is_wanted: impl Fn(EventKind) -> bool) -> Option<KindCycles> {
        self.0.iter().copied().filter(|entry| is_wanted(entry.kind)).max_by_key(|entry| entry.cycles)
    }
}

/// Walks the threads backwards.
#[derive(Clone, Debug, Default)]
pub(super) struct Walker {
    /// For each thread, how many of its steps end by the present time.
    ended: Vec<usize>,
}

impl Walker {
    /// Adds to `path` what the moment `end` waited for, back to `start`. The rest is untraced.
    pub(super) fn walk(&mut self, threads: &[ThreadSteps], start: u64, end: u64, path: &mut ByKind) {
        self.ended.clear();
        self.ended.extend(threads.iter().map(|thread| thread.steps.partition_point(|step| step.end <= end)));
        let mut now = end;
        while let Some(StepOnThread { thread, step }) =
            self.latest(threads, now).filter(|latest| latest.step.end > start)
        {
            let is_main_wait = thread == 0 && step.is_wait();
            now = if let Some(joined) = is_main_wait.then(|| self.joined_during(threads, step)).flatten() {
                joined
            } else {
                path.add(step.kind, Cycles(step.end - step.since.max(start)));
                step.since
            };
        }
    }

    #[inline]
    fn latest<'a>(&mut self, threads: &'a [ThreadSteps], now: u64) -> Option<StepOnThread<'a>> {
        let mut latest: Option<StepOnThread> = None;
        for (thread, ended) in threads.iter().zip(&mut self.ended) {
            while *ended > 0 && thread.steps[*ended - 1].end > now {
                *ended -= 1;
            }
            if let Some(step) = thread.steps[..*ended].last()
                && latest.is_none_or(|other| step.end > other.step.end)
            {
                latest = Some(StepOnThread { thread: thread.number, step });
            }
        }
        latest
    }

    /// What looks like the main thread's wait for DMA was a join, if it ends just as another thread stops.
    fn joined_during(&self, threads: &[ThreadSteps], wait: &ThreadStep) -> Option<u64> {
        let others = threads.iter().zip(&self.ended).filter(|(thread, _)| thread.number != 0);
        let stops = others.filter_map(|(thread, &ended)| {
            let rests = thread.is_hmx || thread.steps.get(ended).is_none_or(|next| next.start >= wait.end);
            thread.steps[..ended].last().filter(|_| rests).map(|step| step.end)
        });
        stops.max().filter(|&stop| wait.start < stop && stop < wait.end && wait.end - stop <= HANDOVER)
    }
}
