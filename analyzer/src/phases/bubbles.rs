//! The longest stretches in which HMX, or every engine, does no traced work.

use std::cmp::Reverse;

use hexprof_model::{Cycles, EventKind, RunInfo};
use serde::Serialize;

use super::cover::Cover;
use super::critical::{ByKind, Walker};
use super::thread_steps::{Step, ThreadSteps};

/// A gap under one part in this many of the op is not worth a row.
const SMALLEST_SHARE: u64 = 200;

/// What stands still during a [`Bubble`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Idle {
    /// No thread has a span open, other than DMA spans.
    All,
    /// HMX has no job, in an op that uses it.
    Hmx,
}

/// A gap inside an op, in which an engine has no work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Bubble {
    /// What stands still.
    pub idle: Idle,
    /// Since the op began.
    pub start: Cycles,
    /// Its length.
    pub cycles: Cycles,
    /// Such as `DMA stop` or `HMX_COMP start`; or `end of op`, or `events lost`.
    pub ended_by: String,
    /// The thread of the event that ended it.
    pub thread: Option<u16>,
    /// That event's label, such as a tile's index.
    pub info: Option<u16>,
    /// Inferred: the event that fills most of it on the critical path. `None` if most of it is untraced.
    pub waited_for: Option<String>,
}

pub(super) struct Scene<'a> {
    pub(super) run: &'a RunInfo,
    pub(super) threads: &'a [ThreadSteps],
    pub(super) working: &'a Cover,
    pub(super) hmx: Option<&'a Cover>,
    pub(super) length: u64,
    pub(super) known_until: u64,
}

impl Scene<'_> {
    /// The longest first.
    pub(super) fn longest(&self, most: usize, walker: &mut Walker) -> Vec<Bubble> {
        // Without any span, the whole op would pass for one bubble.
        if most == 0 || self.threads.is_empty() {
            return Vec::new();
        }
        let of_all = self.working.gaps(self.known_until).map(|gap| (gap, Idle::All));
        let of_hmx = self.hmx.iter().flat_map(|hmx| hmx.gaps(self.known_until)).map(|gap| (gap, Idle::Hmx));
        let is_long = |((start, end), _): &((u64, u64), Idle)| end - start > self.length / SMALLEST_SHARE;
        let mut gaps: Vec<_> = of_all.chain(of_hmx).filter(is_long).collect();
        gaps.sort_by_key(|&((start, end), _)| (Reverse(end - start), start));
        gaps.dedup_by_key(|(gap, _)| *gap);
        gaps.into_iter()
            .take(most)
            .map(|((start, end), idle)| self.bubble(idle, start, end, walker))
            .collect()
    }

    fn bubble(&self, idle: Idle, start: u64, end: u64, walker: &mut Walker) -> Bubble {
        let mut path = ByKind::default();
        walker.walk(self.threads, start, end, &mut path);
        let traced: Cycles = path.0.iter().map(|entry| entry.1).sum();
        let waited_for = path.largest(|_| true).filter(|_| traced.0 > (end - start) / 2).map(|entry| entry.0);
        let transfer = self.last_transfer(start, end).filter(|_| idle == Idle::All);
        let ender = transfer.or_else(|| self.starting_at(end, idle));
        let ended_by = match ender {
            Some((_, step)) if step.is_wait() => "DMA stop".to_owned(),
            Some((_, step)) => format!("{} start", self.run.event_name(step.kind)),
            None if end < self.length && end == self.known_until => "events lost".to_owned(),
            None if end < self.length => "a nested span".to_owned(),
            None => "end of op".to_owned(),
        };
        Bubble {
            idle,
            start: Cycles(start),
            cycles: Cycles(end - start),
            ended_by,
            thread: ender.map(|(thread, _)| thread),
            info: ender.map(|(_, step)| step.info),
            waited_for: waited_for.map(|kind| self.run.event_name(kind).to_owned()),
        }
    }

    /// The last pop in the gap, if work resumes soon after it.
    fn last_transfer(&self, start: u64, end: u64) -> Option<(u16, &Step)> {
        let last_steps = self.threads.iter().filter_map(|thread| {
            let ended = thread.steps.partition_point(|step| step.end <= end);
            Some((thread.number, thread.steps[..ended].last()?))
        });
        let pops = last_steps.filter(|(_, step)| step.is_wait() && end - step.end <= (end - start) / 4);
        pops.max_by_key(|(_, step)| step.end)
    }

    fn starting_at(&self, time: u64, idle: Idle) -> Option<(u16, &Step)> {
        self.threads.iter().find_map(|thread| {
            let step = thread.steps.get(thread.steps.partition_point(|step| step.start < time))?;
            let fits = if idle == Idle::Hmx { step.kind == EventKind::HMX_COMP } else { !step.is_wait() };
            (step.start == time && fits).then_some((thread.number, step))
        })
    }
}
