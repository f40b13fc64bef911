//! Writes what the user exports, in the current folder, under a name that is still free.

use std::path::{Path, PathBuf};

use anyhow::Result;
use hexprof_tui::{Export, ExportAction};

use crate::files;
use crate::output::Caveats;
use crate::trace_file::TraceFile;

/// Files are named after `log`: `run-op.md`, then `run-op-2.md`.
pub(super) fn action(log: Option<&Path>) -> ExportAction {
    let stem =
        log.and_then(Path::file_prefix).map_or("hexprof".into(), |stem| stem.to_string_lossy().into_owned());
    Box::new(move |word, export| {
        let written = write(&format!("{stem}-{word}"), export);
        written.map(|path| path.display().to_string()).map_err(|error| format!("{error:#}"))
    })
}

fn write(stem: &str, export: Export) -> Result<PathBuf> {
    match export {
        Export::Markdown { document, simulated, warnings } => {
            let path = free_name(stem, "md");
            files::write_whole(&path, &[], Caveats { simulated, warnings }.markdown(document))?;
            Ok(path)
        }
        Export::Trace(batches) => {
            let mut trace = TraceFile::create(&free_name(stem, "perfetto-trace"), &[])?;
            for labelled in batches {
                trace.writer().add(&labelled)?;
            }
            trace.finish()
        }
    }
}

fn free_name(stem: &str, extension: &str) -> PathBuf {
    let mut path = PathBuf::from(format!("{stem}.{extension}"));
    let mut number = 1;
    while path.symlink_metadata().is_ok() {
        number += 1;
        path = format!("{stem}-{number}.{extension}").into();
    }
    path
}
