//! One run's place in a sweep's folder. The captures are the sweep's only state: each says which job made it,
//! and how it ended.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use hexprof_collector::Reader;
use hexprof_collector::capture::Job;
use hexprof_model::{Note, setting};

use crate::test_run::TestRun;

pub(super) const VARIANT_NOTE: &str = "sweep-variant";
pub(super) const JOB_NOTE: &str = "sweep-job";
/// The variant's number in the sweep. The baseline's is 0.
pub(super) const PLACE_NOTE: &str = "sweep-place";
/// Present in a run that checks its variant's results.
pub(super) const CHECK_NOTE: &str = "sweep-check";
const UNFINISHED_FOLDER: &str = "unfinished";

pub(super) struct Slot {
    pub(super) path: PathBuf,
    pub(super) variant: usize,
    /// Its run checks the variant's results, and is not timed.
    pub(super) is_check: bool,
    /// It holds a run that ended well, and if that is a check, passed.
    pub(super) is_whole: bool,
}

impl Slot {
    /// Makes the job's captures say whose they are.
    pub(super) fn mark(job: &mut Job, variant: &str, place: usize) {
        job.notes = vec![
            (VARIANT_NOTE, variant.to_owned()),
            (JOB_NOTE, job.fingerprint()),
            (PLACE_NOTE, place.to_string()),
        ];
    }

    /// The first release set `GGML_HEXAGON_OPPOLL=1` unasked. If `folder` holds captures of these jobs with
    /// that setting, the jobs get it too, so that the sweep goes on as it began.
    pub(super) fn keep_earlier_polling(folder: &Path, jobs: &mut [Job]) -> Result<()> {
        let mut polling = jobs.to_vec();
        for job in &mut polling {
            job.set("GGML_HEXAGON_OPPOLL", "1")?;
            let fingerprint = job.fingerprint();
            job.notes
                .iter_mut()
                .filter(|note| note.0 == JOB_NOTE)
                .for_each(|note| note.1.clone_from(&fingerprint));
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

    /// Unless `afresh` is set, a file that `job` did not make is an error.
    pub(super) fn open(path: PathBuf, variant: usize, job: &Job, afresh: bool) -> Result<Self> {
        let has_content = !afresh && path.metadata().is_ok_and(|found| found.len() > 0);
        let is_check = job.notes.iter().any(|(key, _)| *key == CHECK_NOTE);
        let is_whole =
            has_content && holds_whole_run(&path, job)? && (!is_check || TestRun::read(&path)?.passed());
        Ok(Self { path, variant, is_check, is_whole })
    }

    /// Keeps the capture of a run that was cut or failed, where no pattern for the whole ones finds it.
    pub(super) fn set_aside(&self) -> Result<()> {
        self.move_into(UNFINISHED_FOLDER).map(drop)
    }

    /// Gives its capture a free name in a folder beside it. `None` if it has no capture.
    pub(super) fn move_into(&self, folder: &str) -> Result<Option<PathBuf>> {
        let Some(name) = self.path.file_name().filter(|_| self.path.is_file()) else { return Ok(None) };
        let folder = self.path.with_file_name(folder);
        let mut attempts = (1..=u32::MAX).map(|attempt| folder.join(format!("{attempt}-{}", name.display())));
        let free = attempts.find(|path| !path.exists()).unwrap_or_default();
        fs::create_dir_all(&folder)
            .and_then(|()| fs::rename(&self.path, &free))
            .with_context(|| format!("cannot move {} to {}", self.path.display(), folder.display()))?;
        Ok(Some(free))
    }
}

/// The start of a capture, where its settings are. Empty for what cannot be read.
fn header_of(path: &Path) -> String {
    const HEADER_BYTES: u64 = 64 << 10;
    let mut header = Vec::new();
    if path.is_file() {
        let text = File::open(path).and_then(hexprof_collector::decode);
        // A capture that is cut ends in an error, after what could be read of it.
        let _ = text.and_then(|text| text.take(HEADER_BYTES).read_to_end(&mut header));
    }
    String::from_utf8_lossy(&header).into_owned()
}

fn holds_whole_run(path: &Path, job: &Job) -> Result<bool> {
    let cannot_read = || format!("cannot read {}", path.display());
    let mut reader = Reader::new(File::open(path).with_context(cannot_read)?).with_context(cannot_read)?;
    let mut has_ops = false;
    for batch in &mut reader {
        has_ops |= !batch.with_context(cannot_read)?.ops.is_empty();
    }
    let runs = reader.runs();
    let says = |key: &str, value: &str| runs.iter().any(|run| run.setting(key) == Some(value));
    if !says(JOB_NOTE, &job.fingerprint()) {
        bail!(
            "{} was recorded with another command, target or settings: choose another folder, or start afresh \
             with --force",
            path.display()
        );
    }
    Ok(has_ops && says(setting::ENDED, setting::ENDED_WELL))
}
