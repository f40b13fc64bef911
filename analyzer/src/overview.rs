//! What a maintainer asks of a change before its ops: whether the tests pass, what it does to tokens/s, and
//! which builds and model were measured.

use std::collections::BTreeMap;
use std::sync::Arc;

use hexprof_model::{MSEC_PER_SECOND, ProgramTiming, RunInfo, TestVerdicts, setting};

use crate::Phase;
use crate::diff::Diff;
use crate::passes::PassesView;

/// Of a library's SHA-256, in hexadecimal digits.
const SHORT_HASH: usize = 12;

/// Where a rate of tokens is from, the most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum SpeedSource {
    /// llama-bench's table.
    Bench,
    /// The program's own summary.
    Program,
    /// The host's timestamps on the passes.
    Passes,
}

/// Tokens a second in one kind of work, as the mean over each side's runs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Speed {
    /// Such as `tg128` or `decode`.
    pub work: String,
    /// Where it is from.
    pub source: SpeedSource,
    /// `None` without a comparison.
    pub before: Option<f64>,
    /// Of the only side, or the later one.
    pub after: f64,
}

/// Where a rate comes from, and the work that it is of.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct SpeedKey {
    source: SpeedSource,
    work: String,
}

/// One run's rates. A kind of work that it states twice, for two configurations, has none.
type Speeds = BTreeMap<SpeedKey, Option<f64>>;

/// What the logs of one side say of themselves.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SideFacts {
    /// Of its variant in a sweep.
    pub name: Option<String>,
    /// The verdicts of test-backend-ops in all its logs.
    pub tests: Option<TestVerdicts>,
    /// llama.cpp's builds, and the emulator's libraries by their hashes.
    pub builds: Vec<String>,
    /// By their own names, and never their paths.
    pub models: Vec<String>,
    speeds: Vec<Speeds>,
}

impl SideFacts {
    /// Takes a log that was timed. `passes` is its view.
    pub fn add_run(&mut self, infos: &[Arc<RunInfo>], passes: &PassesView) {
        // Repeats of a test run hold the same cases.
        if self.speeds.is_empty() || TestVerdicts::of_runs(infos).is_some_and(|tests| tests.failed > 0) {
            self.add_tests(infos);
        }
        for info in infos {
            let hash = info.setting(setting::LIBRARY_SHA256);
            let library =
                hash.map(|hash| format!("library {}", hash.chars().take(SHORT_HASH).collect::<String>()));
            let model = info.model_name.as_ref().map(|name| match &info.model_type {
                Some(weights) => format!("{name}, {weights}"),
                None => name.clone(),
            });
            add_new(&mut self.builds, info.build.clone());
            add_new(&mut self.builds, library);
            add_new(&mut self.models, model);
        }
        // A simulated log's host times are not a device's.
        let is_simulated = infos.iter().any(|info| info.simulated);
        self.speeds.push(if is_simulated { Speeds::new() } else { speeds(infos, passes) });
    }

    /// Takes a log of test-backend-ops.
    pub fn add_tests(&mut self, infos: &[Arc<RunInfo>]) {
        let Some(new) = TestVerdicts::of_runs(infos) else { return };
        let all = self.tests.get_or_insert_default();
        all.passed = all.passed.saturating_add(new.passed);
        all.failed = all.failed.saturating_add(new.failed);
        all.failed_cases.extend(new.failed_cases);
    }

    /// `None` unless every run has it.
    fn mean(&self, key: &SpeedKey) -> Option<f64> {
        let sum: Option<f64> = self.speeds.iter().map(|run| *run.get(key)?).sum();
        sum.map(|sum| sum / self.speeds.len() as f64)
    }
}

fn add_new(known: &mut Vec<String>, text: Option<String>) {
    let text = text.filter(|text| !known.contains(text));
    known.extend(text);
}

fn speeds(infos: &[Arc<RunInfo>], passes: &PassesView) -> Speeds {
    let mut speeds = Speeds::new();
    let mut add = |source, work: &str, rate: Option<f64>| {
        let Some(rate) = rate.filter(|rate| rate.is_finite() && *rate > 0.0) else { return };
        speeds
            .entry(SpeedKey { source, work: work.to_owned() })
            .and_modify(|known| *known = None)
            .or_insert(Some(rate));
    };
    let rate = |timing: ProgramTiming| timing.tokens as f64 * MSEC_PER_SECOND as f64 / timing.millis;
    for info in infos {
        for row in &info.bench_rows {
            add(SpeedSource::Bench, &row.test, Some(row.tokens_per_second));
        }
        add(SpeedSource::Program, Phase::Prefill.name(), info.prompt_eval.map(rate));
        add(SpeedSource::Program, Phase::Decode.name(), info.eval.map(rate));
    }
    for account in
        passes.phases.iter().filter(|account| matches!(account.phase, Phase::Prefill | Phase::Decode))
    {
        add(SpeedSource::Passes, account.phase.name(), account.tokens_per_second);
    }
    speeds
}

/// The facts of one side or of two.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Overview {
    /// `None` without a comparison.
    pub before: Option<SideFacts>,
    /// The only side, or the later one.
    pub after: SideFacts,
    /// All from one source, which every run has. There are none where `diff` gives no verdict.
    pub speeds: Vec<Speed>,
}

impl Overview {
    /// `diff` is the comparison of the two sides.
    pub fn new(before: Option<SideFacts>, after: SideFacts, diff: Option<&Diff>) -> Self {
        let speed = |key: &SpeedKey| {
            let before = match &before {
                Some(side) => Some(side.mean(key)?),
                None => None,
            };
            Some(Speed { work: key.work.clone(), source: key.source, before, after: after.mean(key)? })
        };
        let is_judged = diff.is_none_or(|diff| diff.refused.is_none());
        let keys = after.speeds.first().filter(|_| is_judged).into_iter().flat_map(Speeds::keys);
        let mut speeds: Vec<Speed> = keys.filter_map(speed).collect();
        let best = speeds.first().map(|speed| speed.source);
        speeds.retain(|speed| Some(speed.source) == best);
        Self { before, after, speeds }
    }
}
