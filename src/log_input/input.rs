//! What is known of an input once it has been read.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use hexprof_analyzer::views::Recording;
use hexprof_model::chip::Chip;
use hexprof_model::nodes::Profile;
use hexprof_model::{RunInfo, Warning};

use super::opening::name_of;
use crate::output::Caveats;

const HOW_TO_GET_LINES: &str = "\
Run the program with GGML_HEXAGON_PROFILE=1 (2 adds PMU counters, 3 trace events) and with -v, since \
the lines are debug level, and keep its standard error:
  GGML_HEXAGON_PROFILE=1 llama-cli -v -m model.gguf 2> run.log
`hexprof record` does all that. Builds of 10 to 22 April 2026 print no profile.";
/// The codes of warnings that show that profiling was on.
const SIGNS_OF_PROFILE_LINES: [&str; 2] = ["damaged-line", "incomplete-batch"];

/// What is known of a log once it has been read.
#[derive(Clone)]
pub(crate) struct Log {
    /// Never empty.
    pub(crate) runs: Vec<Arc<RunInfo>>,
    pub(crate) warnings: Vec<Warning>,
    /// From `--chip`, or else the one that the log names; with the log's own thread count and VTCM size.
    pub(crate) chip: Option<Chip>,
    pub(crate) simulated: bool,
    pub(crate) has_ops: bool,
}

impl Log {
    pub(crate) fn caveats(&self) -> Caveats<'_> {
        Caveats { simulated: self.simulated, warnings: &self.warnings }
    }

    pub(crate) fn with_ops(self, path: &Path) -> Result<Self> {
        if self.has_ops {
            return Ok(self);
        }
        crate::output::warn(&self.warnings);
        if self.warnings.iter().any(|warning| SIGNS_OF_PROFILE_LINES.contains(&warning.code)) {
            bail!(
                "{} has profile lines, but no op in them can be read. See the warnings above",
                name_of(path)
            );
        }
        Err(anyhow!("{} has no profile lines.\n{HOW_TO_GET_LINES}", name_of(path)))
    }
}

/// A profile of nodes, with the selection flags applied.
pub(crate) struct Nodes {
    pub(crate) profile: Profile,
    pub(crate) warnings: Vec<Warning>,
}

/// A log or a profile of nodes. Commands that take both get their views from [`Self::recording`].
pub(crate) struct Input(pub(super) InputKind);

pub(super) enum InputKind {
    Log(Box<Log>),
    Nodes(Box<Nodes>),
}

impl Input {
    pub(crate) fn recording(&self) -> Recording<'_> {
        match &self.0 {
            InputKind::Log(log) => Recording::of_log(&log.runs, log.chip.as_ref()),
            InputKind::Nodes(nodes) => Recording::of_nodes(&nodes.profile),
        }
    }

    pub(crate) fn warnings(&self) -> &[Warning] {
        match &self.0 {
            InputKind::Log(log) => &log.warnings,
            InputKind::Nodes(nodes) => &nodes.warnings,
        }
    }

    pub(crate) fn is_simulated(&self) -> bool {
        self.log().is_some_and(|log| log.simulated)
    }

    /// For a step that applies only to a log.
    pub(crate) fn log(&self) -> Option<&Log> {
        match &self.0 {
            InputKind::Log(log) => Some(log),
            InputKind::Nodes(_) => None,
        }
    }

    pub(crate) fn log_mut(&mut self) -> Option<&mut Log> {
        match &mut self.0 {
            InputKind::Log(log) => Some(log),
            InputKind::Nodes(_) => None,
        }
    }

    /// For commands that need what only a log has.
    pub(crate) fn into_log(self, path: &Path) -> Result<Log> {
        match self.0 {
            InputKind::Log(log) => Ok(*log),
            InputKind::Nodes(nodes) => bail!(
                "{name} is a {profile}.\nThis command needs the shapes, start times, trace events or counters of a \
                 ggml log, and {runtime} records none of them. report, flame, diff, check, trend, bundle, export, \
                 query and tui read {profile}s.",
                name = name_of(path),
                profile = nodes.profile.runtime().profile,
                runtime = nodes.profile.runtime(),
            ),
        }
    }

    /// Fails for a log without profile lines.
    pub(super) fn with_ops(self, path: &Path) -> Result<Self> {
        match self.0 {
            InputKind::Log(log) => Ok(Self(InputKind::Log(Box::new(log.with_ops(path)?)))),
            InputKind::Nodes(_) => Ok(self),
        }
    }
}
