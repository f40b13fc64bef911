//! What to look at first. Each rule is one file: it reads the [`LogFacts`] and says what it saw, how much
//! time is at stake, and what to try.
//!
//! Several rules can fit one op: a product with a single HMX job also starves HMX. The symptom's advice
//! would miss, so a group gets only the first of [`CAUSES`] that fits, and the deepest causes come first.

mod batch_overhead;
mod cause;
mod chains;
mod copy_counters;
mod falling_clock;
mod far_from_roof;
mod hot_code;
mod idle_threads;
mod neighbours;
mod odd_layer;
mod off_hmx;
mod outside_npu;
mod poor_tiling;
mod sampler;
mod serial_setup;
mod slow_copy;
mod stake;
mod starved_hmx;
mod traced;

use std::collections::BTreeMap;
use std::sync::Arc;

use hexprof_model::chip::Chip;
use hexprof_model::figures::duration;
use hexprof_model::{Micros, OpClass, RunInfo, Shape};
use serde::Serialize;

use self::cause::{Cause, Diagnosis};
use self::chains::Chains;
use self::copy_counters::CopyCounters;
use self::neighbours::Neighbours;
use self::odd_layer::LayerTimes;
use self::sampler::BatchSampler;
pub use self::stake::Stake;
use self::traced::{Traced, TracedSample};
use crate::code::Code;
use crate::hotspots::{Hotspots, SHAPE_KEYS, ShapeGroup};
use crate::passes::{Account, PassesView};
use crate::{Labelled, Phase};

/// Less than this share of the op time is not worth a reader's attention,
const WORTH_NAMING: f64 = 0.01;
/// unless it is this share of one phase's.
const WORTH_NAMING_IN_PHASE: f64 = 0.03;
const MAX_LISTED: usize = 12;
/// Cheaper shapes than these are looked at together.
const MAX_SHAPES: usize = 1000;

/// Rules that look at the whole log.
const RULES: &[fn(&LogFacts) -> Vec<Finding>] = &[
    outside_npu::check,
    batch_overhead::check,
    falling_clock::check,
    chains::check,
    odd_layer::check,
    hot_code::check,
];

/// Rules that look at one group.
const CAUSES: [fn(&LogFacts, &ShapeGroup) -> Option<Cause>; 5] =
    [off_hmx::check, slow_copy::check, poor_tiling::check, starved_hmx::check, idle_threads::check];

/// One cause of lost time.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Stable, such as `slow-copy`.
    pub code: &'static str,
    /// The evidence, and then what to try.
    pub message: String,
    /// The most that acting on it could save, over the whole log. Inferred. Where the log cannot tell, it is
    /// NaN, and `null` in JSON.
    pub at_stake_usec: f64,
    /// The same for one pass of each phase that it concerns, the largest first.
    pub stakes: Vec<Stake>,
    /// The slowest op that it concerns.
    pub line: Option<u64>,
    /// The largest share of a phase's op time that is at stake.
    #[serde(skip)]
    share_of_phase: f64,
}

/// Op time that could be saved in one phase, over the whole log.
struct Saving {
    phase: Phase,
    usec: f64,
}

impl Finding {
    fn new(code: &'static str, at_stake_usec: f64, message: String) -> Self {
        Self { code, message, at_stake_usec, stakes: Vec::new(), line: None, share_of_phase: 0.0 }
    }

    /// For op time that could be saved, over the whole log, in any phases.
    fn of_ops(
        code: &'static str,
        facts: &LogFacts,
        savings: impl IntoIterator<Item = Saving>,
        message: String,
    ) -> Self {
        let mut by_phase: BTreeMap<Phase, f64> = BTreeMap::new();
        for Saving { phase, usec } in savings {
            *by_phase.entry(phase).or_default() += usec;
        }
        let mut savings: Vec<_> = by_phase.into_iter().map(|(phase, usec)| Saving { phase, usec }).collect();
        savings.sort_by(|a, b| b.usec.total_cmp(&a.usec));
        let stake = |&Saving { phase, usec }: &Saving| {
            let account = facts.account(phase)?;
            Some(Stake::of(account, account.part_of_pass(usec), facts.is_simulated()))
        };
        let shares = savings.iter().map(|saving| saving.usec / facts.phase_usec(saving.phase));
        Self {
            // A part of the stakes would pass for all of them.
            stakes: savings.iter().map(stake).collect::<Option<_>>().unwrap_or_default(),
            share_of_phase: shares.fold(0.0, f64::max),
            ..Self::new(code, savings.iter().map(|saving| saving.usec).sum(), message)
        }
    }

    /// For time beside the ops that each pass of one phase could save.
    fn of_passes(
        code: &'static str,
        facts: &LogFacts,
        account: &Account,
        usec: f64,
        message: String,
    ) -> Self {
        let stake = (account.phase != Phase::Other).then(|| Stake::of(account, usec, facts.is_simulated()));
        Self {
            stakes: stake.into_iter().collect(),
            share_of_phase: usec / account.op_usec.max(1.0),
            ..Self::new(code, usec * account.accounted_passes as f64, message)
        }
    }

    /// The same cause in another phase. The words stay this one's.
    fn and(mut self, other: Self) -> Self {
        self.at_stake_usec += other.at_stake_usec;
        self.stakes.extend(other.stakes);
        self.share_of_phase = self.share_of_phase.max(other.share_of_phase);
        self
    }

    /// The message, and then what is at stake.
    pub fn text(&self) -> String {
        let stakes: Vec<_> = self.stakes.iter().map(Stake::to_string).collect();
        match stakes.len() {
            _ if self.at_stake_usec.is_nan() => format!("{} What is at stake is unknown.", self.message),
            0 => format!("{} At stake: up to {}.", self.message, duration(self.at_stake_usec.round())),
            _ => format!("{} At stake: up to {}.", self.message, stakes.join(" and ")),
        }
    }
}

/// What the rules may read: the groups, passes and traces of one log, and the chip that it ran on.
struct LogFacts<'a> {
    /// Warm-up and unknown ops are left out.
    groups: Vec<ShapeGroup>,
    op_usec: Micros,
    /// A summary: it has each phase's account, and its list of single passes is empty.
    passes: &'a PassesView,
    folds: &'a Findings,
    traced: Traced<'a>,
    runs: &'a [Arc<RunInfo>],
    chip: Option<&'a Chip>,
}

impl LogFacts<'_> {
    fn is_simulated(&self) -> bool {
        self.runs.iter().any(|run| run.simulated || run.is_emulated())
    }

    /// `None` unless the phase is that of one model, and has a name.
    fn account(&self, phase: Phase) -> Option<&Account> {
        let mut accounts = self.passes.phases.iter().filter(|account| account.phase == phase);
        accounts.next().filter(|_| phase != Phase::Other && accounts.next().is_none())
    }

    /// The phase's op time; all op time for ops whose phase is not known.
    fn phase_usec(&self, phase: Phase) -> f64 {
        let accounts = self.passes.phases.iter().filter(|account| account.phase == phase);
        let of_phase: Micros = accounts.map(|account| account.total_op_usec).sum();
        (if phase == Phase::Other { self.op_usec } else { of_phase }).0.max(1) as f64
    }

    /// `48% of prefill`, or `48% of op time`.
    fn share_in_words(&self, usec: Micros, phase: Phase) -> String {
        let percent = 100.0 * usec.0 as f64 / self.phase_usec(phase);
        let whole = if phase == Phase::Other { "op time" } else { phase.name() };
        if percent < 1.0 { format!("under 1% of {whole}") } else { format!("{percent:.0}% of {whole}") }
    }
}

#[derive(Clone)]
pub(crate) struct Findings {
    neighbours: Neighbours,
    sample: TracedSample,
    sampler: BatchSampler,
    chains: Chains,
    layers: LayerTimes,
    copy_counters: CopyCounters,
    code: Code,
}

impl Default for Findings {
    fn default() -> Self {
        Self {
            neighbours: Neighbours::default(),
            sample: TracedSample::new(&SHAPE_KEYS),
            sampler: BatchSampler::default(),
            chains: Chains::default(),
            layers: LayerTimes::default(),
            copy_counters: CopyCounters::default(),
            code: Code::default(),
        }
    }
}

impl Findings {
    pub(crate) fn add(&mut self, labelled: &Labelled) {
        self.neighbours.add(labelled);
        self.sample.add(labelled);
        self.code.add_measured(labelled);
        if self.sampler.takes(labelled) {
            self.chains.add(labelled);
            self.layers.add(labelled);
            self.copy_counters.add(labelled);
        }
    }

    pub(crate) fn list(
        &self,
        hotspots: &Hotspots,
        passes: &PassesView,
        runs: &[Arc<RunInfo>],
        chip: Option<&Chip>,
    ) -> Vec<Finding> {
        let mut groups = hotspots.shape_groups(MAX_SHAPES, chip);
        groups.retain(|ops| cause::phase_of(ops) != Phase::Warmup && ops.shape.class() != OpClass::Unknown);
        let op_usec = hotspots.totals().op_usec;
        let facts =
            LogFacts { groups, op_usec, passes, folds: self, traced: self.sample.traced(), runs, chip };
        let mut causes = Vec::new();
        for ops in &facts.groups {
            let deepest = CAUSES.iter().find_map(|rule| rule(&facts, ops));
            // Set-up comes before the kernel's loop, so it is a cause beside any of those.
            causes.extend(
                deepest
                    .into_iter()
                    .chain(serial_setup::check(&facts, ops))
                    .map(|cause| Diagnosis { ops, cause }),
            );
        }
        let unexplained = far_from_roof::causes(&facts, &causes);
        causes.extend(unexplained);
        let mut findings = cause::findings(&facts, &causes);
        findings.extend(RULES.iter().flat_map(|rule| rule(&facts)));
        findings.retain(|finding| {
            finding.at_stake_usec.is_nan()
                || finding.at_stake_usec > WORTH_NAMING * op_usec.0 as f64
                || finding.share_of_phase >= WORTH_NAMING_IN_PHASE
        });
        // `max` takes an unknown stake for 0.
        findings.sort_by(|a, b| b.at_stake_usec.max(0.0).total_cmp(&a.at_stake_usec.max(0.0)));
        findings.truncate(MAX_LISTED);
        findings
    }
}

/// One finding for those of one cause, in the words of the one with the most at stake.
fn as_one(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by(|a, b| b.at_stake_usec.total_cmp(&a.at_stake_usec));
    findings.into_iter().reduce(Finding::and).into_iter().collect()
}

/// `MUL_MAT 2048:512 x 2048:1 -> 512:1`
fn named(shape: &Shape) -> String {
    format!("{} {}", shape.op, shape.dims)
}
