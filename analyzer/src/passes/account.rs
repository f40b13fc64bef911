//! Where the time of a phase's passes went, and whether the clock held.

use std::collections::VecDeque;
use std::sync::Arc;

use hexprof_model::figures::PERCENT;
use hexprof_model::{MSEC_PER_SECOND, Micros, RunInfo, USEC_PER_SECOND};
use serde::Serialize;

use super::Pass;
use crate::Phase;

/// Means over one model's passes of one phase. Where some have a wall time, only those are in the means, so that the
/// parts add up to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Account {
    /// The phase of its passes.
    pub phase: Phase,
    /// As [`Pass::model`] numbers it.
    pub model: u8,
    /// How many passes it has.
    pub passes: u64,
    /// Over all its passes. `None` if any pass's are unknown.
    pub tokens: Option<u64>,
    /// Selected op time over all its passes.
    pub total_op_usec: Micros,
    /// The passes in the means below.
    pub accounted_passes: u64,
    /// Host time for a pass. `None` without host timestamps.
    pub wall_usec: Option<f64>,
    /// Of NPUs that run side by side, the slowest one's.
    pub op_usec: f64,
    /// What the batches take beyond their ops.
    pub overhead_usec: Option<f64>,
    /// Writing the profile lines, which holds up the inference thread.
    pub printing_usec: Option<f64>,
    /// The rest: CPU ops, sampling, building the graph. It holds whichever part above is unknown.
    pub other_usec: Option<f64>,
    /// `None` also where passes try tokens that may not be kept.
    pub tokens_per_second: Option<f64>,
    /// Inferred: without the time of printing the profile.
    pub unprofiled_tokens_per_second: Option<f64>,
    /// The mean pass's batches.
    pub batches: f64,
    /// The mean pass's tokens, if all of them are kept.
    #[serde(skip)]
    pub(super) kept_tokens: Option<f64>,
    /// What the mean pass gains if the selected ops take 1 µs less over the whole log.
    #[serde(skip)]
    pub(super) gain_per_usec: f64,
    /// From the program's own summary.
    pub program_tokens_per_second: Option<f64>,
    #[serde(skip)]
    pub(crate) outside: Option<Outside>,
}

impl Account {
    /// `usec` in percent of the wall time, if that is known.
    pub fn percent_of_wall(&self, usec: f64) -> Option<f64> {
        self.wall_usec.filter(|wall| *wall > 0.0).map(|wall| PERCENT * usec / wall)
    }

    /// Whether its parts add up to more than the wall time, so that some of them ran at the same time.
    pub fn parts_overlap(&self) -> bool {
        self.wall_usec.is_some() && self.other_usec.is_none()
    }
}

/// Means that leave out the time in which the program may have been waiting for input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Outside {
    /// Without the printing, where that is known.
    pub(crate) wall_usec: f64,
    /// The part of it in which the NPU does nothing.
    pub(crate) usec: f64,
    /// The log does not tell the printing from other host time.
    pub(crate) holds_printing: bool,
}

/// Sums over passes. A sum becomes `None` as soon as one pass lacks that figure.
#[derive(Clone, Copy, Debug, Default)]
struct PassSums {
    passes: u64,
    batches: u64,
    op: Micros,
    wall: Micros,
    tokens: Option<u64>,
    overhead: Option<Micros>,
    printing: Option<Micros>,
}

impl PassSums {
    fn add(&mut self, pass: &Pass) {
        if self.passes == 0 {
            self.tokens = Some(0);
            self.overhead = Some(Micros(0));
            self.printing = Some(Micros(0));
        }
        self.passes += 1;
        self.batches += u64::from(pass.batches);
        self.op += pass.npu_usec;
        self.wall += pass.wall_usec.unwrap_or_default();
        self.tokens = self.tokens.zip(pass.tokens).map(|(sum, tokens)| sum.saturating_add(tokens.into()));
        self.overhead = self.overhead.zip(pass.overhead_usec).map(|(a, b)| a + b);
        self.printing = self.printing.zip(pass.printing_usec).map(|(a, b)| a + b);
    }

    fn outside(&self) -> Option<Outside> {
        let mean = |usec: Micros| usec.0 as f64 / self.passes as f64;
        let wall = self.wall - self.printing.unwrap_or_default();
        (self.passes > 0).then(|| Outside {
            wall_usec: mean(wall),
            usec: mean(wall - self.op - self.overhead.unwrap_or_default()),
            holds_printing: self.printing.is_none(),
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Ledger {
    all: PassSums,
    timed: PassSums,
    at_work: PassSums,
    selected_usec: Micros,
}

impl Ledger {
    /// `at_work` is the pass without any wait for input before it.
    pub(super) fn add(&mut self, pass: &Pass, at_work: &Pass) {
        self.all.add(pass);
        self.selected_usec += pass.op_usec;
        // A pass that lost ops is left out: their time would be mistaken for host time.
        if pass.wall_usec.is_some() && !pass.lost_ops {
            self.timed.add(pass);
            self.at_work.add(at_work);
        }
    }

    pub(super) fn account(&self, phase: Phase, model: u8, speculative: bool) -> Account {
        let sums = if self.timed.passes > 0 { self.timed } else { self.all };
        let mean = |usec: Micros| usec.0 as f64 / sums.passes as f64;
        let wall = Some(sums.wall).filter(|_| self.timed.passes > 0);
        let known_parts = sums.op + sums.overhead.unwrap_or_default() + sums.printing.unwrap_or_default();
        // A decode pass of several tokens may be checking guessed tokens, and some of those are not kept.
        let may_guess = speculative || (phase == Phase::Decode && sums.tokens > Some(sums.passes));
        let kept_tokens = sums.tokens.filter(|_| !may_guess || phase == Phase::Encoder);
        let speed = |wall: Option<Micros>| {
            Some(kept_tokens? as f64 * USEC_PER_SECOND as f64 / wall.filter(|wall| wall.0 > 0)?.0 as f64)
        };
        Account {
            phase,
            model,
            passes: self.all.passes,
            tokens: self.all.tokens,
            total_op_usec: self.selected_usec,
            accounted_passes: sums.passes,
            wall_usec: wall.map(mean),
            op_usec: mean(sums.op),
            overhead_usec: sums.overhead.map(mean),
            printing_usec: sums.printing.map(mean),
            // If the parts add up to more than the wall time, some ran at the same time, and the rest is unknown.
            other_usec: wall.filter(|wall| *wall >= known_parts).map(|wall| mean(wall - known_parts)),
            tokens_per_second: speed(wall),
            unprofiled_tokens_per_second: speed(
                wall.zip(sums.printing).map(|(wall, printing)| wall - printing),
            ),
            batches: sums.batches as f64 / sums.passes as f64,
            kept_tokens: kept_tokens.map(|tokens| tokens as f64 / sums.passes as f64),
            // NPUs side by side have more op time than the pass waits for.
            gain_per_usec: mean(sums.op) / self.all.op.max(self.selected_usec).0.max(1) as f64,
            program_tokens_per_second: None,
            outside: self.at_work.outside(),
        }
    }
}

/// llama-bench's figure is used only if it has one test of the kind.
pub(super) fn program_speed(phase: Phase, runs: &[Arc<RunInfo>]) -> Option<f64> {
    if !matches!(phase, Phase::Prefill | Phase::Decode) {
        return None;
    }
    let is_prompt = phase == Phase::Prefill;
    let test = if is_prompt { "pp" } else { "tg" };
    let summaries = runs.iter().filter_map(|run| if is_prompt { run.prompt_eval } else { run.eval });
    let tokens: f64 = summaries.clone().map(|summary| summary.tokens as f64).sum();
    let millis: f64 = summaries.map(|summary| summary.millis).sum();
    let mut rows = runs
        .iter()
        .flat_map(|run| &run.bench_rows)
        .filter(|row| row.test.starts_with(test) && !row.test.contains('+'));
    let only_row = rows.next().filter(|_| rows.next().is_none());
    (millis > 0.0)
        .then(|| tokens * MSEC_PER_SECOND as f64 / millis)
        .or(only_row.map(|row| row.tokens_per_second))
}

/// The core clock early and late in a run. Of several runs, it is of the one that lost most time to a falling
/// clock, or else of the first. HMX has a clock of its own, which no log shows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClockTrend {
    /// The median of the first few passes.
    pub first_mhz: f64,
    /// The median of the last few passes.
    pub last_mhz: f64,
    /// Whether the last is notably below the first.
    pub falling: bool,
    /// The op time that the first rate would have saved, if ops scale with the clock.
    pub lost_usec: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ClockWatch {
    run: usize,
    of_earlier_runs: Option<ClockTrend>,
    passes: usize,
    first: Vec<f64>,
    last: VecDeque<f64>,
    usec: f64,
    cycles: f64,
}

impl ClockWatch {
    /// The most passes that stand for each end of a run.
    const SAMPLES: usize = 9;
    /// A short run is cut into so many parts, and its first and last part stand for its ends.
    const PARTS: usize = 4;
    /// The smallest fall that counts. Fitted rates scatter by much less, and a step of the power governor is more.
    const FALL: f64 = 0.04;

    pub(super) fn add(&mut self, pass: &Pass, run: usize) {
        if run != self.run {
            *self = Self { run, of_earlier_runs: self.trend(), ..Self::default() };
        }
        let Some(mhz) = pass.mhz.filter(|_| pass.phase != Phase::Warmup) else { return };
        self.passes += 1;
        self.first.extend(Some(mhz).filter(|_| self.first.len() < Self::SAMPLES));
        self.last.push_front(mhz);
        self.last.truncate(Self::SAMPLES);
        self.usec += pass.op_usec.0 as f64;
        self.cycles += pass.op_usec.0 as f64 * mhz;
    }

    pub(super) fn trend(&self) -> Option<ClockTrend> {
        let loss = |trend: &ClockTrend| trend.falling.then_some(trend.lost_usec);
        let trends = self.of_earlier_runs.into_iter().chain(self.trend_of_run());
        trends.reduce(|earlier, later| if loss(&later) > loss(&earlier) { later } else { earlier })
    }

    fn trend_of_run(&self) -> Option<ClockTrend> {
        let samples = self.passes.div_ceil(Self::PARTS);
        let first_mhz = median(self.first.iter().copied().take(samples))?;
        let last_mhz = median(self.last.iter().copied().take(samples))?;
        let lost_usec = (self.usec - self.cycles / first_mhz).max(0.0);
        Some(ClockTrend {
            first_mhz,
            last_mhz,
            falling: last_mhz < first_mhz * (1.0 - Self::FALL),
            lost_usec,
        })
    }
}

/// By nearest rank.
pub(super) fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}
