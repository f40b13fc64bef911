//! Finds a sweep's variants in its folder, by what their captures say of themselves.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use hexprof_collector::capture::CaptureError;
use hexprof_collector::{ReadError, Reader};
use hexprof_model::RunInfo;

/// The name of the capture's variant.
pub(super) const VARIANT_NOTE: &str = "sweep-variant";
/// The fingerprint of the job that made the capture.
pub(super) const JOB_NOTE: &str = "sweep-job";
/// The variant's number in the sweep. The baseline's is 0.
pub(super) const PLACE_NOTE: &str = "sweep-place";
/// Present in a run that checks its variant's results.
pub(super) const CHECK_NOTE: &str = "sweep-check";
pub(super) const PLAIN_ENDING: &str = ".log";
pub(super) const COMPRESSED_ENDING: &str = ".log.zst";
const ENDINGS: [&str; 2] = [PLAIN_ENDING, COMPRESSED_ENDING];

/// Why a sweep's folder cannot be read or resumed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FolderError {
    /// The folder, or a capture in it, cannot be read.
    #[error("cannot read {}", path.display())]
    Read {
        /// The folder or the capture.
        path: PathBuf,
        /// The cause.
        source: ReadError,
    },
    /// A capture cannot be moved out of the way of a new run.
    #[error("cannot move {} to {}", path.display(), folder.display())]
    MoveInto {
        /// The capture.
        path: PathBuf,
        /// Where it should go.
        folder: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// A replaced capture can be neither removed nor put back.
    #[error("cannot move {} out of its folder", path.display())]
    MoveOut {
        /// The capture.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// This capture has the name of one of the sweep's runs, but another job made it.
    #[error(
        "{} was recorded with another command, target or settings: choose another folder, or start afresh with \
         --force",
        .0.display()
    )]
    OtherJob(PathBuf),
    /// This capture and the other runs of its variant come from different jobs.
    #[error(
        "{} was recorded with another command, target or settings than the other runs of its variant: move the \
         older sweep's captures away",
        .0.display()
    )]
    MixedJobs(PathBuf),
    /// No file in this folder comes from a sweep.
    #[error("{} holds no capture of `hexprof sweep`: name a log file in it", .0.display())]
    NoCaptures(PathBuf),
    /// A job cannot take the setting with which the sweep began.
    #[error(transparent)]
    Job(#[from] CaptureError),
}

/// One variant's captures, whole or not.
#[derive(Default)]
#[non_exhaustive]
pub struct VariantCaptures {
    /// The variant's name, such as `new NHVX=4`.
    pub name: String,
    /// Whether it is the sweep's first variant. Always false for captures of the first release, which do not say.
    pub is_baseline: bool,
    /// The captures that time it.
    pub runs: Vec<PathBuf>,
    /// The captures that check its results.
    pub checks: Vec<PathBuf>,
    /// The fingerprint of the job that made its runs.
    job: Option<String>,
}

/// The captures of each variant in a sweep's folder, in the order of the variants' names.
pub fn read_folder(folder: &Path) -> Result<Vec<VariantCaptures>, FolderError> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> =
        entries.map_err(|error| FolderError::Read { path: folder.to_owned(), source: error.into() })?;
    paths.retain(|path| {
        path.is_file() && ENDINGS.iter().any(|ending| path.to_string_lossy().ends_with(ending))
    });
    paths.sort();
    let mut variants: BTreeMap<String, VariantCaptures> = BTreeMap::new();
    for path in paths {
        let info = first_notes(&path).map_err(|source| FolderError::Read { path: path.clone(), source })?;
        let Some(name) = info.setting(VARIANT_NOTE) else { continue };
        let variant = variants.entry(name.to_owned()).or_default();
        name.clone_into(&mut variant.name);
        variant.is_baseline |= info.setting(PLACE_NOTE) == Some("0");
        if info.setting(CHECK_NOTE).is_some() {
            variant.checks.push(path);
            continue;
        }
        let job = info.setting(JOB_NOTE).unwrap_or_default();
        if variant.job.get_or_insert_with(|| job.to_owned()) != job {
            return Err(FolderError::MixedJobs(path));
        }
        variant.runs.push(path);
    }
    if variants.is_empty() {
        return Err(FolderError::NoCaptures(folder.to_owned()));
    }
    Ok(variants.into_values().collect())
}

/// A capture's settings stand before its first batch.
fn first_notes(path: &Path) -> Result<RunInfo, ReadError> {
    let mut reader = Reader::new(File::open(path)?)?;
    let first =
        reader.next().transpose()?.map(|batch| batch.run).or_else(|| reader.runs().into_iter().next());
    Ok(first.map(|info| (*info).clone()).unwrap_or_default())
}
