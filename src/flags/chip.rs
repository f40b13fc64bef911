//! `--chip`: a preset's name or a chip file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use hexprof_model::chip::Chip;

use crate::{failure, files};

/// The chip where neither a flag nor a log names one.
pub(crate) const DEFAULT_CHIP: &str = "v79";

/// The preset of [`DEFAULT_CHIP`].
pub(crate) fn default_chip() -> Result<Chip> {
    Chip::preset(DEFAULT_CHIP).context("the default chip has no preset")
}

#[derive(Args, Clone, Default)]
pub(crate) struct ChipFlag {
    /// The chip: v73, v75, v79, v81, or a TOML file such as `calibrate` writes
    #[arg(long, value_name = "CHIP")]
    pub(crate) chip: Option<PathBuf>,
}

impl ChipFlag {
    /// `None` if the flag was not given.
    pub(crate) fn load(&self) -> Result<Option<Chip>> {
        let Some(path) = self.path() else { return Ok(self.preset()) };
        if !path.exists() && path.extension().is_none() {
            let presets = Chip::preset_names().collect::<Vec<_>>().join(", ");
            let message = format!("--chip {} is neither a file nor a preset ({presets})", path.display());
            return Err(failure::wrong_usage(message));
        }
        let chip = Chip::from_toml(&files::read_text(path)?);
        chip.map(Some).with_context(|| format!("cannot use {} as a chip file", path.display()))
    }

    /// The chip file, which no output may overwrite.
    pub(crate) fn path(&self) -> Option<&Path> {
        self.chip.as_deref().filter(|_| self.preset().is_none())
    }

    fn preset(&self) -> Option<Chip> {
        Chip::preset(self.chip.as_deref()?.to_str()?)
    }
}
