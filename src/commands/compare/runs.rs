//! Reads logs and QNN profiles as runs to compare.

use std::path::Path;

use anyhow::{Result, bail};
use clap::Args;
use hexprof_analyzer::diff::{DiffOptions, Run, Sampler};
use hexprof_model::{Hazard, Warning};

use crate::log_input::{Input, LogFlags, name_of};

#[derive(Args, Clone, Copy, Default)]
pub(crate) struct ThresholdFlag {
    /// Call no smaller change faster or slower [default: 10; 2 with repeats; 0 on the emulator]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    threshold: Option<f64>,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse::<f64>().ok().filter(|number| (0.0..=1e6).contains(number));
    number.map(|number| number / 100.0).ok_or("write a percentage from 0 up, such as 5 or 2.5%")
}

impl ThresholdFlag {
    pub(crate) fn options(self) -> DiffOptions {
        let mut options = DiffOptions::default();
        options.threshold = self.threshold;
        options
    }
}

pub(crate) fn read(path: &Path, flags: &LogFlags) -> Result<(Run, Vec<Warning>)> {
    let mut sampler = Sampler::default();
    let input = flags.read_or_qnn(path, |labelled| {
        sampler.add(&labelled);
        Ok(())
    })?;
    Ok(match input {
        Input::Log(log) => (sampler.finish(&log.runs).warned_of(&log.warnings), log.warnings),
        Input::Qnn(qnn) if qnn.profile.nodes.is_empty() => {
            bail!("{} has no nodes' cycles: record it at QNN's `detailed` profiling level", name_of(path))
        }
        Input::Qnn(qnn) => (Run::of_qnn(&qnn.profile), qnn.warnings),
    })
}

/// The runs of one side or variant. Adds each kind of warning once, under `name`: results get pasted in
/// public, so they hold no paths.
pub(crate) fn read_all(
    name: &str,
    paths: &[impl AsRef<Path>],
    flags: &LogFlags,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Run>> {
    let (mut runs, earlier) = (Vec::new(), warnings.len());
    for (index, path) in paths.iter().enumerate() {
        let (run, found) = read(path.as_ref(), flags)?;
        runs.push(run);
        for mut warning in found {
            // No hazard stands for another.
            let is_same = |other: &&mut Warning| {
                other.code == warning.code
                    && (other.code != Hazard::WARNING || other.message.ends_with(&warning.message))
            };
            if let Some(same) = warnings[earlier..].iter_mut().find(is_same) {
                same.count = same.count.saturating_add(warning.count);
                continue;
            }
            let run = if paths.len() > 1 { format!(", first in run {}", index + 1) } else { String::new() };
            warning.message = format!("{name}{run}: {}", warning.message);
            warnings.push(warning);
        }
    }
    Ok(runs)
}
