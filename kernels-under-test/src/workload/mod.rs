//! Ops in the order that a program would send them.

mod built_in;
mod file;

use hexprof_model::Warning;
use hexprof_model::figures::counted;

use crate::{Case, OpKind, OpNumbers, OpSpec, PlanError, Settings};

const FIRST_SESSION: &str = "HTP0";

/// Why a text is not a workload. The message names the line or the op.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct WorkloadError(String);

/// The ops to simulate, grouped into the batches that a program would send.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Workload {
    /// What results call it: a built-in name, or where it came from.
    pub name: String,
    /// Each is sent as one batch, once the one before has ended.
    pub stages: Vec<Stage>,
    /// How often all the stages run.
    pub repeat: u32,
    /// What the source held that is not here.
    pub warnings: Vec<Warning>,
}

/// The ops of one batch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stage {
    /// The session that the batch is sent to, such as `HTP0`.
    pub session: String,
    /// Each op, with tiling parameters of its own.
    pub ops: Vec<(OpSpec, Settings)>,
}

impl Workload {
    /// How often a workload may be repeated in one run.
    pub const MAX_REPEATS: u32 = 100_000;
    /// The earlier name of [`Self::MAX_REPEATS`].
    pub const MOST_REPEATS: u32 = Self::MAX_REPEATS;

    /// One batch on one session.
    pub fn of_ops(name: &str, ops: impl IntoIterator<Item = (OpSpec, Settings)>) -> Self {
        Self::of_stages(
            name,
            vec![Stage { session: FIRST_SESSION.to_owned(), ops: ops.into_iter().collect() }],
        )
    }

    fn of_stages(name: &str, stages: Vec<Stage>) -> Self {
        Self { name: name.to_owned(), stages, repeat: 1, warnings: Vec::new() }
    }

    /// A TOML workload or a `test-backend-ops` case file, told apart by the first word.
    pub fn from_text(name: &str, text: &str, numbers: &OpNumbers) -> Result<Self, WorkloadError> {
        match text.split_whitespace().next() {
            None => Err(WorkloadError("it is empty".to_owned())),
            Some(word) if word.parse::<u64>().is_ok() => Self::from_cases(name, text, numbers),
            Some(_) => file::parse(name, text),
        }
    }

    /// Ops that no kernel runs are left out with a warning: an exported graph holds every kind.
    fn from_cases(name: &str, text: &str, numbers: &OpNumbers) -> Result<Self, WorkloadError> {
        let mut ops = Vec::new();
        let mut left_out = Vec::new();
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
            let located = |message| WorkloadError(format!("line {number}: {message}"));
            let case = Case::parse(line, numbers).map_err(located)?;
            if OpKind::of(&case.op).is_some() {
                let spec = case.spec().map_err(|error: PlanError| located(error.to_string()))?;
                ops.push((spec, Settings::default()));
            } else {
                left_out.push(case.op);
            }
        }
        let cases = counted(left_out.len() as u64, "case");
        left_out.sort();
        left_out.dedup();
        let message = format!(
            "no kernel runs {} ({cases} left out); if the file is from another version of ggml, give its \
             ggml.h with --ggml-h",
            left_out.join(", ")
        );
        if ops.is_empty() {
            return Err(WorkloadError(message));
        }
        let warnings = (!left_out.is_empty()).then(|| Warning::new("ops-left-out", message));
        Ok(Self { warnings: warnings.into_iter().collect(), ..Self::of_ops(name, ops) })
    }

    /// In order, without the repeats.
    pub fn ops(&self) -> impl Iterator<Item = &(OpSpec, Settings)> + Clone {
        self.stages.iter().flat_map(|stage| &stage.ops)
    }
}
