//! `--source-dir`: where the sources of a library are now.

use std::path::{Path, PathBuf};

use clap::Args;
use hexprof_exporters::code::Sources;

#[derive(Args, Clone, Default)]
pub(crate) struct SourceFlag {
    /// A folder with the sources, if they are no longer where they were compiled. May be repeated
    #[arg(long, value_name = "DIR", value_parser = folder)]
    source_dir: Vec<PathBuf>,
}

impl SourceFlag {
    /// For the lines of a library or a capture.
    pub(crate) fn sources(&self, subject: &Path) -> Sources {
        Sources::new(&self.source_dir, subject)
    }
}

fn folder(text: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(text)).filter(|path| path.is_dir()).ok_or("there is no such folder")
}
