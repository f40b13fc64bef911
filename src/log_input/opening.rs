//! Opens an input by its name.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::files;

/// How a message names this input.
pub(crate) fn name_of(path: &Path) -> String {
    if files::is_standard_stream(path) { "standard input".to_owned() } else { path.display().to_string() }
}

/// An input that is ready to be read.
pub(crate) struct OpenInput {
    pub(crate) bytes: Box<dyn Read + Send>,
    /// In bytes. `None` for a pipe or a device.
    pub(crate) size: Option<u64>,
}

/// Opens a file, or standard input for `-`.
pub(crate) fn open(path: &Path) -> Result<OpenInput> {
    if files::is_standard_stream(path) {
        return Ok(OpenInput { bytes: Box::new(io::stdin()), size: None });
    }
    if path.is_dir() {
        bail!("{} is a folder: name a log file in it", path.display());
    }
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    let size = file.metadata().ok().filter(std::fs::Metadata::is_file).map(|found| found.len());
    Ok(OpenInput { bytes: Box::new(file), size })
}
