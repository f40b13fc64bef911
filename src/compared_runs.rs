//! Reads logs and profiles of nodes as runs to compare.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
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
    let input = flags.read_input(path, |labelled| {
        sampler.add(&labelled);
        Ok(())
    })?;
    Ok(WarnedRun { run: finish(path, sampler, &input)?, warnings: input.warnings().to_vec() })
}

/// `sampler` has had the batches of `input`, which was read from `path`.
pub(crate) fn finish(path: &Path, sampler: Sampler, input: &Input) -> Result<Run> {
    input.recording().run(sampler, input.warnings()).with_context(|| format!("cannot use {}", name_of(path)))
}

/// The runs of one side or variant. Their warnings go under `name`: results get pasted in public, so they hold
/// no paths.
pub(crate) fn read_all(
    name: &str,
    paths: &[impl AsRef<Path>],
    flags: &LogFlags,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Run>> {
    let mut merged = MergedWarnings::default();
    let mut runs = Vec::new();
    for (index, path) in paths.iter().enumerate() {
        let WarnedRun { run, warnings: found } = read(path.as_ref(), flags)?;
        runs.push(run);
        merged.add(&name_among(name, index, paths.len()), found);
    }
    warnings.extend(merged.finish());
    Ok(runs)
}

/// How a warning names the run with this index, on a side that has so many `runs`.
pub(crate) fn name_among(side: &str, index: usize, runs: usize) -> String {
    if runs > 1 { format!("{side}, first in run {}", index + 1) } else { side.to_owned() }
}

/// The warnings of several runs, with each kind once.
#[derive(Default)]
pub(crate) struct MergedWarnings(Vec<FirstWarning>);

/// A warning, and the name of the first run that gave it.
struct FirstWarning {
    run: String,
    warning: Warning,
}

impl MergedWarnings {
    /// Adds the warnings of the run with this name.
    pub(crate) fn add(&mut self, run: &str, found: Vec<Warning>) {
        for warning in found {
            // All hazards share one code, but each is a fault of its own: only equal ones merge.
            let is_same = |other: &&mut Warning| {
                other.code == warning.code
                    && (other.code != Hazard::WARNING || other.message == warning.message)
            };
            match self.0.iter_mut().map(|first| &mut first.warning).find(is_same) {
                Some(same) => same.count = same.count.saturating_add(warning.count),
                None => self.0.push(FirstWarning { run: run.to_owned(), warning }),
            }
        }
    }

    /// The warnings, each under the name of its first run.
    pub(crate) fn finish(self) -> impl Iterator<Item = Warning> {
        self.0.into_iter().map(|FirstWarning { run, mut warning }| {
            warning.message = format!("{run}: {}", warning.message);
            warning
        })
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
