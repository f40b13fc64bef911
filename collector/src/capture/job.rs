//! What to run, where, and with which settings.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

use hexprof_model::{Note, RunInfo, pmu, setting};

use super::{CaptureError, Emulator, Target, programs, shell};

const PROFILE: &str = "GGML_HEXAGON_PROFILE";
const DEVICES: &str = "GGML_HEXAGON_DEVICES";

/// One run of a program.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Job {
    /// The machine that runs it.
    pub target: Target,
    /// The folder that holds llama.cpp's `bin` and `lib`, if it is not the target's usual one.
    pub folder: Option<String>,
    /// On this machine, prefer a debug package.
    pub debug_build: bool,
    /// For a device that does not say which chip it has.
    pub chip: Option<String>,
    /// Whether the program may read our standard input.
    pub reads_input: bool,
    /// More settings for the capture to record. Each key is one word.
    pub notes: Vec<(&'static str, String)>,
    /// What answers for the NPU on [`Target::Emulator`].
    pub emulator: Option<Arc<dyn Emulator>>,
    pub(super) command: Vec<OsString>,
    pub(super) variables: BTreeMap<String, String>,
}

impl Job {
    /// Runs `command` exactly as it stands, in mode 1.
    pub fn new(target: Target, command: Vec<OsString>) -> Self {
        let variables = BTreeMap::from([(PROFILE.to_owned(), "1".to_owned())]);
        Self {
            target,
            folder: None,
            debug_build: false,
            chip: None,
            reads_input: false,
            notes: Vec::new(),
            emulator: None,
            command,
            variables,
        }
    }

    /// Sets an environment variable. The capture records it only if it is one of the backend's.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), CaptureError> {
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_name {
            return Err(CaptureError::VariableName(name.to_owned()));
        }
        self.variables.insert(name.to_owned(), value.to_owned());
        Ok(())
    }

    /// Opens `devices`; else those that the job's variables or its command name; else `HTP0`. With
    /// `add_arguments`, a llama.cpp program also gets what it needs to use them and to print its profile.
    pub fn prepare(&mut self, devices: Option<&str>, add_arguments: bool) {
        let stated = devices.map(str::to_owned).or_else(|| self.variables.get(DEVICES).cloned());
        let devices = stated.or_else(|| programs::devices_in(&self.command)).unwrap_or_else(|| "HTP0".into());
        if let Some(npus) = programs::npus_among(&devices) {
            self.variables.insert(DEVICES.to_owned(), npus);
        }
        if add_arguments {
            programs::complete(&mut self.command, &devices);
        }
    }

    /// The arguments of the program, if it is llama.cpp's `test-backend-ops`.
    pub fn backend_ops_arguments(&self) -> Option<&[OsString]> {
        programs::is_backend_ops(&self.command).then(|| &self.command[1..])
    }

    /// Refuses a command whose arguments make it run nothing.
    pub fn check(&self) -> Result<(), CaptureError> {
        programs::check(&self.command)
    }

    /// Tells jobs apart that run something else, or elsewhere, without giving their variables away.
    pub fn fingerprint(&self) -> String {
        let place =
            [self.target.to_string(), self.folder.clone().unwrap_or_default(), self.debug_build.to_string()];
        let variables = self.variables.iter().map(|(name, value)| format!("{name}={value}"));
        let mut sum = flate2::Crc::new();
        let emulator = self.emulator.as_ref().map(|emulator| emulator.identity());
        for part in place.into_iter().chain(emulator).chain(variables).chain([shell::join(&self.command)]) {
            sum.update(part.as_bytes());
            sum.update(b"\0");
        }
        format!("{:08x}", sum.sum())
    }

    /// What the capture says of this job, which runs as `command`.
    pub(super) fn settings(&self, command: &[OsString]) -> Vec<Note> {
        let mut settings = vec![
            Note::set(setting::TARGET, self.target.to_string()),
            Note::set(setting::COMMAND, shell::join(command)),
        ];
        let of_backend = self.variables.iter().filter(|(name, _)| name.starts_with(setting::BACKEND_PREFIX));
        settings.extend(of_backend.map(|(name, value)| Note::set(name, value)));
        let ids = self.variables.get(PROFILE).and_then(|mode| match pmu::parse_id(mode) {
            Some(mode) => (mode == u16::from(RunInfo::COUNTERS_MODE)).then_some(pmu::DEFAULT_IDS),
            None => pmu::parse_ids(mode).ok(),
        });
        settings.extend(ids.map(|ids| Note::set(setting::PMU_IDS, pmu::spell_ids(&ids))));
        if let Some((emulator, ids)) = self.emulator.as_ref().zip(ids) {
            let unknown: Vec<_> = ids.into_iter().filter(|&id| !emulator.counts_event(id)).collect();

            settings.extend(
                (!unknown.is_empty()).then(|| Note::set(setting::PMU_NOT_MODELLED, pmu::spell_ids(&unknown))),
            );
        }
        settings.extend(self.notes.iter().map(|(key, value)| Note::set(*key, value)));
        settings
    }

    /// The chip that the user states, or makes the backend assume.
    pub fn stated_chip(&self) -> Option<String> {
        let arch = || self.variables.get("GGML_HEXAGON_ARCH")?.trim_start_matches('v').parse::<u32>().ok();
        self.chip.clone().or_else(|| arch().map(|arch| format!("v{arch}")))
    }
}
