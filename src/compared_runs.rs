//! Reads logs and profiles of nodes as runs to compare.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use hexprof_analyzer::diff::{Run, Sampler};
use hexprof_model::{Hazard, Warning};

use crate::failure::wrong_usage;
use crate::flags::LogFlags;
use crate::log_input::{Input, name_of};

/// A run, and the warnings from reading it.
pub(crate) struct WarnedRun {
    pub(crate) run: Run,
    pub(crate) warnings: Vec<Warning>,
}

/// Reads one input as one run.
pub(crate) fn read(path: &Path, flags: &LogFlags) -> Result<WarnedRun> {
    let mut sampler = Sampler::default();
    let input = flags.read_or_nodes(path, |labelled| {
        sampler.add(&labelled);
        Ok(())
    })?;
    Ok(WarnedRun { run: finish(path, sampler, &input)?, warnings: input.warnings().to_vec() })
}

/// `sampler` has had the batches of `input`, which was read from `path`.
pub(crate) fn finish(path: &Path, sampler: Sampler, input: &Input) -> Result<Run> {
    match input {
        Input::Log(log) => Ok(sampler.finish(&log.runs).warned_of(&log.warnings)),
        Input::Nodes(nodes) if nodes.profile.nodes.is_empty() => {
            let runtime = nodes.runtime();
            bail!(
                "{} has no nodes' cycles: record it at {runtime}'s `{}` profiling level",
                name_of(path),
                runtime.node_level
            )
        }
        Input::Nodes(nodes) => Ok(Run::of_nodes(&nodes.profile)),
    }
}

/// The runs of one side or variant. Their warnings go under `name`: results get pasted in public, so they hold
/// no paths.
pub(crate) fn read_all(
    name: &str,
    paths: &[impl AsRef<Path>],
    flags: &LogFlags,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Run>> {
    let earlier = warnings.len();
    let mut runs = Vec::new();
    for (index, path) in paths.iter().enumerate() {
        let WarnedRun { run, warnings: found } = read(path.as_ref(), flags)?;
        runs.push(run);
        add_warnings(warnings, earlier, &name_among(name, index, paths.len()), found);
    }
    Ok(runs)
}

/// How a warning names the run with this index, on a side that has so many `runs`.
pub(crate) fn name_among(side: &str, index: usize, runs: usize) -> String {
    if runs > 1 { format!("{side}, first in run {}", index + 1) } else { side.to_owned() }
}

/// Adds each kind of warning once, under `name`. The first `earlier` ones are of other sides.
pub(crate) fn add_warnings(warnings: &mut Vec<Warning>, earlier: usize, name: &str, found: Vec<Warning>) {
    for mut warning in found {
        // No hazard stands for another.
        let is_same = |other: &&mut Warning| {
            other.code == warning.code
                && (other.code != Hazard::WARNING || other.message.ends_with(&warning.message))
        };
        if let Some(same) = warnings[earlier..].iter_mut().find(is_same) {
            same.count = same.count.saturating_add(warning.count);
        } else {
            warning.message = format!("{name}: {}", warning.message);
            warnings.push(warning);
        }
    }
}

/// Refuses a side that names one file twice.
pub(crate) fn refuse_twice(side: &[PathBuf]) -> Result<()> {
    for (index, path) in side.iter().enumerate().filter(|(_, path)| path.is_file()) {
        let is_same =
            |other: &PathBuf| other.is_file() && same_file::is_same_file(path, other).unwrap_or(false);
        if side[..index].iter().any(is_same) {
            let name = name_of(path);
            return Err(wrong_usage(format!(
                "{name} is on one side twice, which would hide the noise: name it once"
            )));
        }
    }
    Ok(())
}
