//! Finds a sweep's variants in its folder, by what their captures say of themselves.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hexprof_collector::Reader;
use hexprof_model::RunInfo;

use super::slot::{CHECK_NOTE, JOB_NOTE, PLACE_NOTE, VARIANT_NOTE};

const ENDINGS: [&str; 2] = [".log", ".log.zst"];

/// One variant's captures, whole or not.
#[derive(Default)]
pub(crate) struct Captures {
    pub(crate) name: String,
    /// Captures of the first release do not say.
    pub(crate) is_baseline: bool,
    pub(crate) runs: Vec<PathBuf>,
    pub(crate) checks: Vec<PathBuf>,
    /// Of its runs.
    job: Option<String>,
}

/// In the order of their names.
pub(crate) fn variants(folder: &Path) -> Result<Vec<Captures>> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.with_context(|| format!("cannot read {}", folder.display()))?;
    paths.retain(|path| {
        path.is_file() && ENDINGS.iter().any(|ending| path.to_string_lossy().ends_with(ending))
    });
    paths.sort();
    let mut variants: BTreeMap<String, Captures> = BTreeMap::new();
    for path in paths {
        let info = first_notes(&path).with_context(|| format!("cannot read {}", path.display()))?;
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
            bail!(
                "{} was recorded with another command, target or settings than the other runs of its variant: move \
                 the older sweep's captures away",
                path.display()
            );
        }
        variant.runs.push(path);
    }
    ensure!(
        !variants.is_empty(),
        "{} holds no capture of `hexprof sweep`: name a log file in it",
        folder.display()
    );
    Ok(variants.into_values().collect())
}

/// A capture's settings stand before its first batch.
fn first_notes(path: &Path) -> Result<RunInfo> {
    let mut reader = Reader::new(File::open(path)?)?;
    let first =
        reader.next().transpose()?.map(|batch| batch.run).or_else(|| reader.runs().into_iter().next());
    Ok(first.map(|info| (*info).clone()).unwrap_or_default())
}
