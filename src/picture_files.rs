//! The files that `trace` and `flame` write: their names, the checks on them, and the messages about them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use hexprof_model::Warning;

use crate::flags::LogFlags;
use crate::{failure, files, log_input, output};

/// The files that `output` must not replace. Wrong usage is refused here, before any log is read.
pub(crate) fn inputs<'a>(
    log: &'a Path,
    base: Option<&'a Path>,
    output: &Path,
    flags: &'a LogFlags,
) -> Result<Vec<&'a Path>> {
    if flags.selection.splits_sessions() && files::is_standard_stream(output) {
        return Err(failure::wrong_usage("--device split writes a file for each session: give -o a name"));
    }
    let inputs: Vec<&Path> = [Some(log), base, flags.chip.path()].into_iter().flatten().collect();
    files::refuse_second_standard_input(&inputs)?;
    files::refuse_input_as_output(output, &inputs).map(|()| inputs)
}

/// With `--device split`, `run.pb.gz` becomes `run-HTP0_1.pb.gz`.
pub(crate) fn path_for(path: &Path, session: Option<&str>) -> PathBuf {
    let Some(session) = session else { return path.to_owned() };
    let session: String = session.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let uncompressed = name.trim_end_matches(".gz");
    let (stem, extensions) = name.split_at(uncompressed.rfind('.').unwrap_or(uncompressed.len()));
    path.with_file_name(format!("{stem}-{session}{extensions}"))
}

/// For commands that read two logs, where a warning must say which.
pub(crate) fn warn_of(path: &Path, warnings: &[Warning]) {
    for warning in warnings {
        output::tell(&format!("warning: {}: {warning}", log_input::name_of(path)));
    }
}

/// Says that the file was written, and what to do `next`. Says nothing for standard output.
pub(crate) fn announce(path: &Path, simulated: bool, next: &str) {
    if !files::is_standard_stream(path) {
        output::tell(&format!(
            "wrote {}{}: {next}",
            path.display(),
            if simulated { " (simulated)" } else { "" }
        ));
    }
}
