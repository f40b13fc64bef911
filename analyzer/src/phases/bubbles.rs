//! The longest stretches in which HMX, or every engine, does no traced work.

use std::cmp::Reverse;
use std::ops::Range;

use hexprof_model::{Cycles, EventKind, RunInfo};
use serde::Serialize;

use super::cover::Cover;
use super::critical::{ByKind, Walker};
use super::thread_steps::{StepOnThread, ThreadSteps};

/// A gap under one part in this many of the op is not worth a row.
const SMALLEST_SHARE: u64 = 200;
/// A transfer ends a gap only if it ends in the last of so many equal parts of the gap.
const RESUMING_PARTS: u64 = 4;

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

impl Bubble {
    /// Its length as a share of an op that takes `op_cycles`.
    pub fn share_of(&self, op_cycles: Cycles) -> f64 {
        self.cycles.0 as f64 / op_cycles.0 as f64
    }
}

pub(super) struct Scene<'a> {
    pub(super) run: &'a RunInfo,
    pub(super) threads: &'a [ThreadSteps],
    pub(super) working: &'a Cover,
    pub(super) hmx: Option<&'a Cover>,
    pub(super) length: u64,
    pub(super) known_until: u64,
}

struct Gap {
    time: Range<u64>,
    idle: Idle,
}

impl<'a> Scene<'a> {
    /// The longest first.
    pub(super) fn longest(&self, most: usize, walker: &mut Walker) -> Vec<Bubble> {
        // Without any span, the whole op would look like one bubble.
        if most == 0 || self.threads.is_empty() {
            return Vec::new();
        }
        let gaps_of =
            |cover: &'a Cover, idle| cover.gaps(self.known_until).map(move |time| Gap { time, idle });
        let of_hmx = self.hmx.into_iter().flat_map(|hmx| gaps_of(hmx, Idle::Hmx));
        let mut gaps: Vec<Gap> = gaps_of(self.working, Idle::All).chain(of_hmx).collect();
        let length = |gap: &Gap| gap.time.end - gap.time.start;
        gaps.retain(|gap| length(gap) > self.length / SMALLEST_SHARE);
        gaps.sort_by_key(|gap| (Reverse(length(gap)), gap.time.start));
        gaps.dedup_by_key(|gap| gap.time.clone());
        gaps.iter()
            .take(most)
            .map(|gap| self.bubble(gap.idle, gap.time.start, gap.time.end, walker))
            .collect()
    }

    fn bubble(&self, idle: Idle, start: u64, end: u64, walker: &mut Walker) -> Bubble {
        let mut path = ByKind::default();
        walker.walk(self.threads, start, end, &mut path);
        let traced: Cycles = path.0.iter().map(|entry| entry.cycles).sum();
        let waited_for =
            path.largest(|_| true).filter(|_| traced.0 > (end - start) / 2).map(|entry| entry.kind);
        let transfer = self.last_transfer(start, end).filter(|_| idle == Idle::All);
        let ender = transfer.or_else(|| self.starting_at(end, idle));
        let ended_by = match ender {
            Some(StepOnThread { step, .. }) if step.is_wait() => "DMA stop".to_owned(),
            Some(StepOnThread { step, .. }) => format!("{} start", self.run.event_name(step.kind)),
            None if end < self.length && end == self.known_until => "events lost".to_owned(),
            None if end < self.length => "a nested span".to_owned(),
            None => "end of op".to_owned(),
        };
        Bubble {
            idle,
            start: Cycles(start),
            cycles: Cycles(end - start),
            ended_by,
            thread: ender.map(|ender| ender.thread),
            info: ender.map(|ender| ender.step.info),
            waited_for: waited_for.map(|kind| self.run.event_name(kind).to_owned()),
        }
    }

    /// The last pop in the gap, if work resumes soon after it.
    fn last_transfer(&self, start: u64, end: u64) -> Option<StepOnThread<'a>> {
        let last_steps = self.threads.iter().filter_map(|thread| {
            let ended = thread.steps.partition_point(|step| step.end <= end);
            Some(StepOnThread { thread: thread.number, step: thread.steps[..ended].last()? })
        });
        let pops = last_steps
            .filter(|last| last.step.is_wait() && end - last.step.end <= (end - start) / RESUMING_PARTS);
        pops.max_by_key(|pop| pop.step.end)
    }

    fn starting_at(&self, time: u64, idle: Idle) -> Option<StepOnThread<'a>> {
        self.threads.iter().find_map(|thread| {
            let step = thread.steps.get(thread.steps.partition_point(|step| step.start < time))?;
            let fits = if idle == Idle::Hmx { step.kind == EventKind::HMX_COMP } else { !step.is_wait() };
            (step.start == time && fits).then_some(StepOnThread { thread: thread.number, step })
        })
    }
}
