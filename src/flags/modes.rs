//! Which runs `--profile` and `--pmu` ask for, and what each one's file is called.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use hexprof_model::{RunInfo, pmu};

use super::{PROFILE, TargetFlags};
use crate::failure::wrong_usage;

/// The backend's profile modes: times, PMU counters and trace events.
const MODES: RangeInclusive<u16> = RunInfo::TIMES_MODE as u16..=RunInfo::EVENTS_MODE as u16;
const COUNTERS_MODE: u16 = RunInfo::COUNTERS_MODE as u16;

#[derive(Args, Clone)]
pub(crate) struct ModeFlags {
    /// 1 times each op, 2 adds PMU counters, 3 adds trace events. Several, as in 1,3, run once each
    /// [default: 1]
    #[arg(long, alias = "hex-profile", alias = "mode", value_name = "MODE")]
    profile: Vec<String>,
    /// Count PMU events: 8 ids, or presets (default, units, hmx, dma, hvx, read, write), which run once each
    #[arg(long, value_name = "PRESET|IDS")]
    pmu: Vec<String>,
}

/// One value of `GGML_HEXAGON_PROFILE`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mode {
    /// Tells its file from the others.
    label: String,
    value: String,
}

impl Mode {
    fn numbered(number: u16) -> Self {
        Self { label: format!("mode{number}"), value: number.to_string() }
    }

    /// The variable that selects it, as an override for [`TargetFlags::job`].
    pub(crate) fn setting(&self) -> (&str, &str) {
        (PROFILE, &self.value)
    }
}

impl ModeFlags {
    /// At least one.
    pub(crate) fn modes(&self, target: &TargetFlags) -> Result<Vec<Mode>> {
        let mut asked = Vec::new();
        for text in &self.profile {
            asked.extend(profile_modes(text)?);
        }
        if !self.pmu.is_empty() {
            // `--profile 2 --pmu hmx` means one run.
            asked.retain(|mode| *mode != Mode::numbered(COUNTERS_MODE));
        }
        for text in &self.pmu {
            asked.extend(pmu_modes(text)?);
        }
        if asked.is_empty() {
            let inherited =
                target.variables().remove(PROFILE).filter(|mode| !["", "0"].contains(&mode.as_str()));
            asked = profile_modes(inherited.as_deref().unwrap_or("1"))?;
        }
        let mut modes: Vec<Mode> = Vec::new();
        for mut mode in asked {
            if modes.iter().any(|earlier| earlier.label == mode.label && earlier.value != mode.value) {
                mode.label = format!("{}{}", mode.label, modes.len() + 1);
            }
            if modes.iter().all(|earlier| earlier.value != mode.value) {
                modes.push(mode);
            }
        }
        Ok(modes)
    }
}

fn profile_modes(text: &str) -> Result<Vec<Mode>> {
    if text.split(',').count() == pmu::DEFAULT_IDS.len() {
        return pmu_modes(text);
    }
    let mode = |word: &str| word.trim().parse().ok().filter(|mode| MODES.contains(mode)).map(Mode::numbered);
    text.split(',').map(mode).collect::<Option<_>>().ok_or_else(|| {
        wrong_usage(format!(
            "`{text}` would turn profiling off: a profile mode is 1, 2, 3 or 8 PMU event ids"
        ))
    })
}

fn pmu_modes(text: &str) -> Result<Vec<Mode>> {
    let mode = |label: &str, text| {
        let ids = pmu::parse_ids(text).map_err(|error| wrong_usage(error.to_string()))?;
        Ok(Mode { label: label.trim().to_lowercase(), value: pmu::spell_ids(&ids) })
    };
    if !text.trim_start().starts_with(|c: char| c.is_ascii_digit()) {
        return text.split(',').map(|preset| mode(preset, preset)).collect();
    }
    if let Some(word) = text.split(',').find(|word| pmu::is_too_wide(word)) {
        return Err(wrong_usage(format!("the backend cannot count event {word}: choose ids up to 0x3ff")));
    }
    Ok(vec![mode("pmu", text)?])
}

/// One run of `record`.
pub(crate) struct ModeRun<'a> {
    pub(crate) mode: &'a Mode,
    /// The file for its capture.
    pub(crate) path: PathBuf,
}

/// Every run with its file. Modes take turns, so that a device that warms up affects all of them alike.
pub(crate) fn plan<'a>(output: &Path, modes: &'a [Mode], repeat: u32) -> Vec<ModeRun<'a>> {
    let run = |mode: &'a Mode, round: u32| {
        let label = if modes.len() > 1 { format!("-{}", mode.label) } else { String::new() };
        let round = if repeat > 1 { format!("-{round}") } else { String::new() };
        ModeRun { mode, path: with_suffix(output, &(label + &round)) }
    };
    (1..=repeat).flat_map(|round| modes.iter().map(move |mode| run(mode, round))).collect()
}

/// Puts `suffix` before the ending: `run.log.zst` becomes `run-1.log.zst`.
fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    if suffix.is_empty() {
        return path.to_owned();
    }
    let stem = Path::new(path.file_stem().unwrap_or_default());
    match path.extension() {
        Some(ending) if ending.eq_ignore_ascii_case("gz") || ending.eq_ignore_ascii_case("zst") => {
            path.with_file_name(with_suffix(stem, suffix).with_added_extension(ending))
        }
        ending => {
            let mut name = OsString::from(stem);
            name.push(suffix);
            path.with_file_name(name).with_added_extension(ending.unwrap_or_default())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_named_by_mode_and_round_before_their_ending() {
        let modes = [pmu_modes("hmx").unwrap(), profile_modes("3").unwrap()].concat();
        let names = |output: &str, modes, repeat| -> Vec<PathBuf> {
            plan(Path::new(output), modes, repeat).into_iter().map(|run| run.path).collect()
        };
        assert_eq!(
            names("a/v1.2.log.zst", &modes, 1),
            ["a/v1.2-hmx.log.zst", "a/v1.2-mode3.log.zst"].map(Path::new)
        );
        assert_eq!(names("run", &modes[..1], 2), ["run-1", "run-2"].map(Path::new));
        assert_eq!(names("r.gz", &modes, 2)[1..3], ["r-mode3-1.gz", "r-hmx-2.gz"].map(Path::new));
        assert_eq!(names("run.log", &modes[..1], 1), [Path::new("run.log")]);
    }
}
