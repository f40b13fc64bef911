//! A log that can be read more than once: to compare it, to draw it, and again if its trace is too large.

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use hexprof_analyzer::Labelled;
use hexprof_exporters::redaction::without_stray_text;
use tempfile::TempPath;

use crate::flags::LogFlags;
use crate::interrupt;
use crate::log_input::{self, Input, OpenInput};

/// One log. What comes through a pipe is kept in a temporary file.
pub(super) struct BundleInput<'a> {
    /// `before` or `after`, in a comparison.
    pub(super) label: Option<&'static str>,
    pub(super) path: &'a Path,
    /// What came through a pipe.
    copy: Option<TempPath>,
    flags: &'a LogFlags,
}

impl<'a> BundleInput<'a> {
    pub(super) fn new(path: &'a Path, label: Option<&'static str>, flags: &'a LogFlags) -> Result<Self> {
        let OpenInput { mut bytes, size } = log_input::open(path)?;
        let mut copy = || {
            let mut file = tempfile::Builder::new().prefix("hexprof-").tempfile()?;
            interrupt::remove_on_interrupt(file.path());
            io::copy(&mut bytes, &mut file).map(|_| file.into_temp_path())
        };
        let copy = size.is_none().then(&mut copy).transpose();
        let copy = copy.context("cannot keep the piped log in the temporary folder: name a file instead")?;
        Ok(Self { label, path, copy, flags })
    }

    pub(super) fn read(&self, mut fold: impl FnMut(Labelled) -> Result<()>) -> Result<Input> {
        let fold = |labelled| fold(without_stray_text(labelled));
        self.flags.read_copy(self.path, self.copy.as_deref().unwrap_or(self.path), fold)
    }
}
