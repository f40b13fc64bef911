//! The captures that `sweep --force` replaces. They are kept until the new sweep is whole.

use std::fs;
use std::path::PathBuf;

use super::{FolderError, PlannedRun};

const FOLDER: &str = "replaced";

/// The captures of an earlier sweep, moved out of the way of a new one.
#[derive(Default)]
pub struct ReplacedCaptures(Vec<MovedCapture>);

struct MovedCapture {
    from: PathBuf,
    to: PathBuf,
}

impl ReplacedCaptures {
    /// Moves the captures of all `runs` away at once. If each stayed until its turn, an interrupted sweep would
    /// resume with old captures among the new.
    pub fn take(runs: &[PlannedRun]) -> Result<Self, FolderError> {
        let mut moved = Vec::new();
        for run in runs {
            moved.extend(run.move_into(FOLDER)?.map(|to| MovedCapture { from: run.path.clone(), to }));
        }
        Ok(Self(moved))
    }

    /// Removes them if every run is whole again, and puts them back if no run started. Otherwise they stay where
    /// they are, and it returns that folder.
    pub fn settle(self, runs: &[PlannedRun]) -> Result<Option<PathBuf>, FolderError> {
        let Some(folder) = self.0.first().and_then(|moved| moved.to.parent()) else { return Ok(None) };
        let is_done = runs.iter().all(|run| run.is_whole);
        if !is_done && runs.iter().any(|run| run.path.exists()) {
            return Ok(Some(folder.to_owned()));
        }
        for MovedCapture { from, to } in &self.0 {
            let settled = if is_done { fs::remove_file(to) } else { fs::rename(to, from) };
            settled.map_err(|source| FolderError::MoveOut { path: to.clone(), source })?;
        }
        // The folder stays if it also holds the captures of a still earlier sweep.
        let _ = fs::remove_dir(folder);
        Ok(None)
    }
}
