//! Which runs of a sweep are done, so that the same command can resume it.
//!
//! The captures in the sweep's folder are its only state. Each one says which job made it, and how it ended.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use hexprof_analyzer::diff::Sampler;
use hexprof_collector::Reader;
use hexprof_collector::capture::Job;
use hexprof_model::{Note, RunInfo, TestVerdicts, Warning, setting};

use super::folder::{
    CHECK_NOTE, COMPRESSED_ENDING, FolderError, JOB_NOTE, PLACE_NOTE, PLAIN_ENDING, VARIANT_NOTE,
};
use super::{Variant, order};

const UNFINISHED_FOLDER: &str = "unfinished";
/// A capture's settings are within its first so many bytes.
const HEADER_BYTES: u64 = 64 << 10;

/// What a sweep runs, and where its captures go.
#[non_exhaustive]
pub struct Schedule<'a> {
    folder: &'a Path,
    variants: &'a [Variant],
    jobs: Vec<Job>,
    /// For each variant, the job that checks its results before it is timed. Empty for a sweep without checks.
    pub check_jobs: Vec<Job>,
    /// How many times each variant is timed.
    pub rounds: u32,
    /// Whether the captures are `.log.zst` files.
    pub compress: bool,
    /// Whether to ignore the captures that the folder already holds.
    pub afresh: bool,
}

impl<'a> Schedule<'a> {
    /// One round, with no checks. `jobs` has the job that times each of `variants`, in their order.
    pub fn new(folder: &'a Path, variants: &'a [Variant], jobs: Vec<Job>) -> Self {
        Self { folder, variants, jobs, check_jobs: Vec::new(), rounds: 1, compress: false, afresh: false }
    }

    /// Every run in its order, with the checks first. Unless the sweep starts afresh, it reads the folder to find
    /// the runs that are done, and a capture there that another job made is an error.
    pub fn runs(mut self) -> Result<Vec<PlannedRun>, FolderError> {
        if !self.afresh {
            keep_earlier_polling(self.folder, &mut self.jobs)?;
        }
        let checks = self.marked(&self.check_jobs, true);
        let timed = self.marked(&self.jobs, false);
        let mut runs = Vec::new();
        for (variant, job) in checks.iter().enumerate() {
            runs.push(self.open(variant, "check", job, true)?);
        }
        for (round, variant) in order(timed.len(), self.rounds) {
            runs.push(self.open(variant, &format!("run{round}"), &timed[variant], false)?);
        }
        Ok(runs)
    }

    /// Copies of `jobs` whose captures say which variant and job they belong to.
    fn marked(&self, jobs: &[Job], is_check: bool) -> Vec<Rc<Job>> {
        let mark = |(place, (job, variant)): (usize, (&Job, &Variant))| {
            let mut job = job.clone();
            job.notes = vec![
                (VARIANT_NOTE, variant.name.clone()),
                (JOB_NOTE, job.fingerprint()),
                (PLACE_NOTE, place.to_string()),
            ];
            if is_check {
                job.notes.push((CHECK_NOTE, "1".to_owned()));
            }
            Rc::new(job)
        };
        jobs.iter().zip(self.variants).enumerate().map(mark).collect()
    }

    fn open(
        &self,
        variant: usize,
        name: &str,
        job: &Rc<Job>,
        is_check: bool,
    ) -> Result<PlannedRun, FolderError> {
        let ending = if self.compress { COMPRESSED_ENDING } else { PLAIN_ENDING };
        let path = self.folder.join(format!("{}-{name}{ending}", self.variants[variant].stem));
        let mut run = PlannedRun { path, variant, is_check, is_whole: false, job: Rc::clone(job) };
        let has_content = run.path.metadata().is_ok_and(|found| found.len() > 0);
        run.is_whole = !self.afresh && has_content && run.has_whole_capture()?;
        Ok(run)
    }
}

/// One run of a sweep, done or not.
#[non_exhaustive]
pub struct PlannedRun {
    /// The file for its capture.
    pub path: PathBuf,
    /// The index of its variant.
    pub variant: usize,
    /// Whether it checks the variant's results. Such a run is not timed.
    pub is_check: bool,
    /// Whether its capture holds a run that ended well. A check must also have passed.
    pub is_whole: bool,
    job: Rc<Job>,
}

impl PlannedRun {
    /// The job to record into [`Self::path`].
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// Moves the capture of a failed or cut run to the folder `unfinished`, where a pattern such as `*.log` does not
    /// find it. Call this before the run is recorded again.
    pub fn set_aside(&self) -> Result<(), FolderError> {
        self.move_into(UNFINISHED_FOLDER).map(drop)
    }

    /// Gives its capture a free name in a folder beside it. `None` if it has no capture.
    pub(super) fn move_into(&self, folder: &str) -> Result<Option<PathBuf>, FolderError> {
        let Some(name) = self.path.file_name().filter(|_| self.path.is_file()) else { return Ok(None) };
        let folder = self.path.with_file_name(folder);
        let mut attempts = (1..=u32::MAX).map(|attempt| folder.join(format!("{attempt}-{}", name.display())));
        let free = attempts.find(|path| !path.exists()).unwrap_or_default();
        fs::create_dir_all(&folder)
            .and_then(|()| fs::rename(&self.path, &free))
            .map_err(|source| FolderError::MoveInto { path: self.path.clone(), folder, source })?;
        Ok(Some(free))
    }

    fn has_whole_capture(&self) -> Result<bool, FolderError> {
        let cannot_read = |source| FolderError::Read { path: self.path.clone(), source };
        let file = File::open(&self.path).map_err(|error| cannot_read(error.into()))?;
        let mut reader = Reader::new(file).map_err(cannot_read)?;
        let mut has_ops = false;
        for batch in &mut reader {
            has_ops |= !batch.map_err(cannot_read)?.ops.is_empty();
        }
        let runs = reader.runs();
        let says = |key: &str, value: &str| runs.iter().any(|run| run.setting(key) == Some(value));
        if !says(JOB_NOTE, &self.job.fingerprint()) {
            return Err(FolderError::OtherJob(self.path.clone()));
        }
        let ended_well = has_ops && says(setting::ENDED, setting::ENDED_WELL);
        Ok(ended_well && (!self.is_check || passed_checks(&runs, &reader.warnings())))
    }
}

/// Whether a log of `test-backend-ops test`, with these runs and warnings, shows right results. A run in which no
/// case passed has checked nothing.
pub fn passed_checks(runs: &[Arc<RunInfo>], warnings: &[Warning]) -> bool {
    let has_failed = Sampler::default().finish(runs).warned_of(warnings).has_failed();
    !has_failed && TestVerdicts::of_runs(runs).is_some_and(|tests| tests.passed > 0)
}

/// The first release set `GGML_HEXAGON_OPPOLL=1` unasked. If `folder` holds captures of these jobs with that
/// setting, the jobs get it too, so that the sweep goes on as it began.
fn keep_earlier_polling(folder: &Path, jobs: &mut [Job]) -> Result<(), FolderError> {
    let mut polling = jobs.to_vec();
    for job in &mut polling {
        job.set("GGML_HEXAGON_OPPOLL", "1")?;
    }
    let note_of = |job: &Job| Note::set(JOB_NOTE, job.fingerprint()).to_string();
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let headers: String = entries.map(|entry| header_of(&entry.path())).collect();
    let is_recorded = |jobs: &[Job]| jobs.iter().any(|job| headers.contains(&note_of(job)));
    if is_recorded(&polling) && !is_recorded(jobs) {
        jobs.clone_from_slice(&polling);
    }
    Ok(())
}

/// The start of a capture, where its settings are. Empty for what cannot be read.
fn header_of(path: &Path) -> String {
    let mut header = Vec::new();
    if path.is_file() {
        let text = File::open(path).and_then(hexprof_collector::decode);
        // A capture that is cut ends in an error, after what could be read of it.
        let _ = text.and_then(|text| text.take(HEADER_BYTES).read_to_end(&mut header));
    }
    String::from_utf8_lossy(&header).into_owned()
}
