//! What is known of a whole run: its chip, its settings and the program's own output.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::{EventKind, TestVerdicts, pmu};

/// What a log says of one run of a program, outside its profile lines.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RunInfo {
    /// Counts from 0. A file holds several runs if logs were appended to each other.
    pub index: usize,
    /// Whether the log marks its times as simulated, and so not from a device.
    pub simulated: bool,
    /// 75 for v75.
    pub arch: Option<u32>,
    /// How many HVX threads the backend says that the NPU has.
    pub hvx_threads: Option<u32>,
    /// How many matrix units the backend says that the NPU has.
    pub hmx_units: Option<u32>,
    /// How much VTCM the backend says that the NPU has.
    pub vtcm_bytes: Option<u64>,
    /// 1 for times, 2 with PMU counters, 3 with trace events; as stated, or as the lines show.
    pub profile_mode: Option<u8>,
    /// The events in the PMU's eight slots, if the log states them.
    pub pmu_ids: Option<pmu::Ids>,
    /// The most ops that a batch can hold.
    pub op_limit: Option<u64>,
    /// The NPU's power mode, as the backend prints it.
    pub power_mode: Option<String>,
    /// The physical NPU of each session, where the log settles it.
    pub physical_npus: BTreeMap<String, u32>,
    /// From `# hexprof set` lines; [`crate::setting`] has the keys.
    pub settings: BTreeMap<String, String>,
    /// llama.cpp's build number and commit, as the program prints them.
    pub build: Option<String>,
    /// The model's own name. It is never a path.
    pub model_name: Option<String>,
    /// The type of most of the model's weights.
    pub model_type: Option<String>,
    /// The most tokens in one pass.
    pub ubatch: Option<u64>,
    /// The program's own summary of its prompts.
    pub prompt_eval: Option<ProgramTiming>,
    /// The program's own summary of its generated tokens.
    pub eval: Option<ProgramTiming>,
    /// llama-bench's results, in the order of its table.
    pub bench_rows: Vec<BenchRow>,
    /// The scheduler's count of graph splits, as printed.
    pub split_count: Option<String>,
    /// The last graph that `GGML_SCHED_DEBUG` printed. Earlier ones include trials at load time.
    pub splits: Vec<GraphSplit>,
    /// The verdicts of test-backend-ops, if the log has any.
    pub tests: Option<TestVerdicts>,
    unlisted_events: Vec<String>,
}

impl RunInfo {
    /// The [`Self::profile_mode`] that prints only the ops' times.
    pub const TIMES_MODE: u8 = 1;
    /// The one that prints PMU counters too.
    pub const COUNTERS_MODE: u8 = 2;
    /// The one that prints trace events too.
    pub const EVENTS_MODE: u8 = 3;

    /// False for a PMU event that the executor or the emulator does not model. Its counter holds 0.
    pub fn counts_event(&self, id: u16) -> bool {
        let not_modelled = self.setting(crate::setting::PMU_NOT_MODELLED).unwrap_or_default();
        not_modelled.split(',').all(|text| pmu::parse_id(text) != Some(id))
    }

    /// The value of one of [`Self::settings`].
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.settings.get(key).map(String::as_str)
    }

    /// Whether the emulator stood in for the NPU. Such a run is deterministic, and its host times mean nothing.
    pub fn is_emulated(&self) -> bool {
        self.setting(crate::setting::TARGET) == Some(crate::setting::EMULATOR)
    }

    /// The name that the log gives to events of this kind. `UNKNOWN` for a kind from another log.
    pub fn event_name(&self, kind: EventKind) -> &str {
        let unlisted = || self.unlisted_events.get(kind.unlisted_index()).map(String::as_str);
        kind.known_name().or_else(unlisted).unwrap_or("UNKNOWN")
    }

    /// `None` for a name that neither hexprof nor this log has seen.
    pub fn event_kind(&self, name: &str) -> Option<EventKind> {
        let unlisted =
            || EventKind::unlisted(self.unlisted_events.iter().position(|seen| seen == name)?, name);
        EventKind::known(name.as_bytes()).or_else(unlisted)
    }

    /// Gives a new name a kind of its own. `None` once there are 256 such names.
    pub fn add_event_name(&mut self, name: &str) -> Option<EventKind> {
        let kind = EventKind::unlisted(self.unlisted_events.len(), name)?;
        self.unlisted_events.push(name.to_owned());
        Some(kind)
    }

    /// The blank state of the run after this one. Event kinds keep their names throughout a file.
    #[must_use]
    pub fn next_run(&self) -> Self {
        Self { index: self.index + 1, unlisted_events: self.unlisted_events.clone(), ..Self::default() }
    }
}

impl TestVerdicts {
    /// The verdicts of all these runs together, or `None` if no run has any.
    pub fn of_runs(runs: &[Arc<RunInfo>]) -> Option<Self> {
        runs.iter().filter_map(|run| run.tests.clone()).reduce(|mut all, next| {
            all.passed = all.passed.saturating_add(next.passed);
            all.failed = all.failed.saturating_add(next.failed);
            all.failed_cases.extend(next.failed_cases);
            all
        })
    }
}

/// A line of the timings that llama.cpp prints at the end of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ProgramTiming {
    /// The host's time for all the tokens, in milliseconds.
    pub millis: f64,
    /// How many tokens that time is for.
    pub tokens: u64,
}

/// A row of llama-bench's table.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BenchRow {
    /// Such as `pp512` or `tg128`.
    pub test: String,
    /// The mean over the test's repeats.
    pub tokens_per_second: f64,
}

/// A stretch of the graph that runs on one backend.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct GraphSplit {
    /// Its name, such as `CPU` or `HTP0`.
    pub backend: String,
    /// How many tensors it takes from other backends.
    pub inputs: u64,
    /// 0 unless `GGML_SCHED_DEBUG` was 2.
    pub node_count: u64,
    /// Kept only for splits that run on another backend than the NPU.
    pub nodes: Vec<GraphNode>,
}

/// The log cuts the op to 10 characters and names to 20.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct GraphNode {
    /// The ggml name of its op.
    pub op: String,
    /// The name of its result.
    pub name: String,
    /// The names of its input tensors.
    pub inputs: Vec<String>,
    /// Parallel to `inputs`. The log rounds each size down to whole KiB or MiB.
    pub input_bytes: Vec<u64>,
}
