//! Runs a case file through the user's test-backend-ops, for `replay --target` and `tune --target`.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use hexprof_collector::capture::{Destination, Job, Outcome};
use hexprof_model::chip::Chip;

use crate::flags::{PROFILE, TargetFlags};

const PROGRAM: &str = "test-backend-ops";
/// On a device it lies in the package's folder, from which the program runs.
const REMOTE_FILE: &str = "hexprof-cases.txt";
/// While it is 1, test-backend-ops keeps quantised weights off the NPU.
const HOST_BUFFERS: &str = "GGML_HEXAGON_HOSTBUF";

/// One of test-backend-ops's modes.
#[derive(Clone, Copy)]
pub(crate) enum CaseMode {
    /// Runs each case once, and compares its result with the CPU's.
    Test,
    /// Runs each case many times.
    Perf,
}

/// Where and how cases run.
pub(crate) struct CaseRunner<'a> {
    pub(crate) target: &'a TargetFlags,
    pub(crate) chip: &'a Chip,
    pub(crate) profile_mode: u8,
    /// The text of the case file.
    pub(crate) cases: &'a str,
}

impl CaseRunner<'_> {
    /// Captures one run into `log`, which it overwrites.
    pub(crate) fn run(&self, mode: CaseMode, variables: &[(String, String)], log: &Path) -> Result<Outcome> {
        let mut file = tempfile::Builder::new().prefix("hexprof-cases-").tempfile()?;
        file.write_all(self.cases.as_bytes()).context("cannot write a temporary case file")?;
        let mut job = self.job(mode, variables, file.path())?;
        if job.is_remote() {
            job = self.job(mode, variables, Path::new(REMOTE_FILE))?;
            job.upload(REMOTE_FILE, self.cases)?;
        }
        super::run(&job, &Destination::new(log.to_owned(), true)?, true, true)
    }

    fn job(&self, mode: CaseMode, variables: &[(String, String)], file: &Path) -> Result<Job> {
        let mode = match mode {
            CaseMode::Test => "test",
            CaseMode::Perf => "perf",
        };
        let command = [PROGRAM.into(), mode.into(), "--test-file".into(), OsString::from(file)];
        let profile_mode = self.profile_mode.to_string();
        let mut overrides = vec![(PROFILE, profile_mode.as_str())];
        overrides
            .extend((!self.target.variables().contains_key(HOST_BUFFERS)).then_some((HOST_BUFFERS, "0")));
        overrides.extend(variables.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        let mut job = self.target.job(&command, &overrides)?;
        self.target.give_chip(&mut job, Some(self.chip.clone()))?;
        Ok(job)
    }
}

/// Captures one run of another program than test-backend-ops into `log`, which it overwrites.
pub(crate) fn capture_program(
    target: &TargetFlags,
    chip: &Chip,
    profile_mode: u8,
    command: &[OsString],
    log: &Path,
) -> Result<Outcome> {
    let mut job = target.job(command, &[(PROFILE, &profile_mode.to_string())])?;
    target.give_chip(&mut job, Some(chip.clone()))?;
    super::run(&job, &Destination::new(log.to_owned(), true)?, true, true)
}
