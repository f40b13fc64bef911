//! Runs a case file through the user's test-backend-ops, or another program of that build, for the `--target` of
//! `replay`, `calibrate` and `tune`.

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

/// Where and how programs run. Each run is captured into a `log`, which it overwrites.
pub(crate) struct TargetRunner<'a> {
    pub(crate) target: &'a TargetFlags,
    pub(crate) chip: &'a Chip,
    pub(crate) profile_mode: u8,
}

impl TargetRunner<'_> {
    /// `cases` is the text of a case file.
    pub(crate) fn run_cases(
        &self,
        cases: &str,
        mode: CaseMode,
        variables: &[(String, String)],
        log: &Path,
    ) -> Result<Outcome> {
        let mut file = tempfile::Builder::new().prefix("hexprof-cases-").tempfile()?;
        file.write_all(cases.as_bytes()).context("cannot write a temporary case file")?;
        let mut job = self.job_of_cases(mode, variables, file.path())?;
        if job.is_remote() {
            job = self.job_of_cases(mode, variables, Path::new(REMOTE_FILE))?;
            job.upload(REMOTE_FILE, cases)?;
        }
        capture(&job, log)
    }

    pub(crate) fn run_program(&self, command: &[OsString], log: &Path) -> Result<Outcome> {
        capture(&self.job(command, &[])?, log)
    }

    fn job_of_cases(&self, mode: CaseMode, variables: &[(String, String)], file: &Path) -> Result<Job> {
        let mode = match mode {
            CaseMode::Test => "test",
            CaseMode::Perf => "perf",
        };
        let command = [PROGRAM.into(), mode.into(), "--test-file".into(), OsString::from(file)];
        let mut overrides = Vec::new();
        overrides
            .extend((!self.target.variables().contains_key(HOST_BUFFERS)).then_some((HOST_BUFFERS, "0")));
        overrides.extend(variables.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        self.job(&command, &overrides)
    }

    fn job(&self, command: &[OsString], variables: &[(&str, &str)]) -> Result<Job> {
        let profile_mode = self.profile_mode.to_string();
        let mut job = self.target.job(command, &[&[(PROFILE, profile_mode.as_str())], variables].concat())?;
        self.target.give_chip(&mut job, Some(self.chip.clone()))?;
        Ok(job)
    }
}

fn capture(job: &Job, log: &Path) -> Result<Outcome> {
    super::run(job, &Destination::new(log.to_owned(), true)?, true, true)
}
