//! The captures that `sweep --force` replaces. They outlive a sweep that fails.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::slot::Slot;
use crate::output::tell;

const FOLDER: &str = "replaced";

/// Where each was, and where it is.
#[derive(Default)]
pub(super) struct Replaced(Vec<(PathBuf, PathBuf)>);

impl Replaced {
    /// Empties the slots, or else an interrupted sweep would resume with old captures among the new.
    pub(super) fn take(slots: &[Slot]) -> Result<Self> {
        let mut moved = Vec::new();
        for slot in slots {
            moved.extend(slot.move_into(FOLDER)?.map(|now| (slot.path.clone(), now)));
        }
        Ok(Self(moved))
    }

    /// Removes them if every slot is whole again, and puts them back if no run started.
    pub(super) fn settle(self, slots: &[Slot]) -> Result<()> {
        let Some(folder) = self.0.first().and_then(|(_, now)| now.parent()) else { return Ok(()) };
        let is_done = slots.iter().all(|slot| slot.is_whole);
        if !is_done && slots.iter().any(|slot| slot.path.exists()) {
            tell(&format!("the earlier captures are kept in {}", folder.display()));
            return Ok(());
        }
        for (was, now) in &self.0 {
            if is_done { fs::remove_file(now) } else { fs::rename(now, was) }
                .with_context(|| format!("cannot move {} out of its folder", now.display()))?;
        }
        // It stays if it holds those of an earlier sweep.
        let _ = fs::remove_dir(folder);
        Ok(())
    }
}
