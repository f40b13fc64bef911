//! The bundle's files, and their zip.

use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;

use anyhow::{Context, Result};
use hexprof_exporters::page::{FLAME_FILE, PAGE_FILE, TRACE_FILE};
use hexprof_model::figures::traffic;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::swap::{self, Replacement};
use crate::{failure, files, output};

const SUMMARY_FILE: &str = "summary.md";
const ZIP_FILE: &str = "bundle.zip";
/// GitHub's limit for an attachment that is not a picture or a video.
const ATTACHMENT_BYTES: usize = 25_000_000;

/// Before the logs are read, which can take a while.
pub(super) fn check_folder(folder: &Path, inputs: &[&Path]) -> Result<()> {
    if files::is_standard_stream(folder) || folder.metadata().is_ok_and(|found| !found.is_dir()) {
        return Err(failure::wrong_usage(format!(
            "-o {} is not a folder: a bundle is several files",
            folder.display()
        )));
    }
    let names = [SUMMARY_FILE, PAGE_FILE, FLAME_FILE, TRACE_FILE, ZIP_FILE];
    names.iter().try_for_each(|name| files::refuse_input_as_output(&folder.join(name), inputs))
}

/// The files of a bundle, in memory.
#[derive(Default)]
pub(super) struct Contents {
    pub(super) summary: String,
    pub(super) page: Vec<u8>,
    pub(super) flame: Vec<u8>,
    /// A profile of nodes has none.
    pub(super) trace: Option<Vec<u8>>,
    pub(super) trace_note: Option<String>,
    pub(super) simulated: bool,
}

impl Contents {
    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        let always = [
            Zipped { name: SUMMARY_FILE, bytes: self.summary.as_bytes() },
            Zipped { name: PAGE_FILE, bytes: &self.page },
            Zipped { name: FLAME_FILE, bytes: &self.flame },
        ];
        let Zip { bytes: zip, lacks_trace } = zip_within(&always, self.trace.as_deref(), ATTACHMENT_BYTES)?;
        fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
        // Without a trace, that of an earlier bundle goes.
        let files = [
            (SUMMARY_FILE, Some(self.summary.as_bytes()), "paste it into the pull request"),
            (PAGE_FILE, Some(&self.page[..]), "open it in a browser"),
            (FLAME_FILE, Some(&self.flame[..]), "the flamegraph"),
            (TRACE_FILE, self.trace.as_deref(), "for Perfetto"),
            (ZIP_FILE, Some(&zip[..]), "attach it"),
        ];
        swap::replace_all(folder, &files.map(|(name, bytes, _)| Replacement { name, bytes }))?;
        output::tell(&format!(
            "wrote {}{}:",
            folder.display(),
            if self.simulated { " (simulated)" } else { "" }
        ));
        for (name, bytes, what_for) in files {
            let Some(bytes) = bytes else { continue };
            output::tell(&format!("  {name:<21}{:>8}  {what_for}", traffic(bytes.len() as u64)));
        }
        if let Some(note) = &self.trace_note {
            output::tell(note);
        }
        if zip.len() > ATTACHMENT_BYTES {
            output::tell("warning: the zip is over GitHub's 25 MB. Lower --trace-limit.");
        } else if lacks_trace {
            output::tell("The zip has the trace only inside report.html, which can save it.");
        }
        Ok(())
    }
}

/// One file in the zip.
#[derive(Clone, Copy)]
struct Zipped<'a> {
    name: &'a str,
    bytes: &'a [u8],
}

/// The bytes of `bundle.zip`.
struct Zip {
    bytes: Vec<u8>,
    /// Whether the trace is only inside the page.
    lacks_trace: bool,
}

/// The page holds the trace too, so the trace's own file is left out if both do not fit in `limit` bytes.
fn zip_within(files: &[Zipped], trace: Option<&[u8]>, limit: usize) -> Result<Zip> {
    let all: Vec<_> =
        files.iter().copied().chain(trace.map(|bytes| Zipped { name: TRACE_FILE, bytes })).collect();
    let whole = zip(&all)?;
    let lacks_trace = whole.len() > limit && trace.is_some();
    Ok(Zip { bytes: if lacks_trace { zip(files)? } else { whole }, lacks_trace })
}

fn zip(files: &[Zipped]) -> Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for Zipped { name, bytes } in files {
        zip.start_file(*name, SimpleFileOptions::default())?;
        zip.write_all(bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_zip_that_is_too_large_drops_its_second_copy_of_the_trace() {
        let mut trace = vec![0; 4000];
        fastrand::Rng::with_seed(1).fill(&mut trace);
        let files =
            [("s", &b"s"[..]), ("page", &trace), ("f", b"f")].map(|(name, bytes)| Zipped { name, bytes });
        for (limit, entries) in [(9000, 4), (5000, 3)] {
            let Zip { bytes, lacks_trace } = zip_within(&files, Some(&trace), limit).unwrap();
            assert!(bytes.len() <= limit);
            assert_eq!(zip::ZipArchive::new(Cursor::new(bytes)).unwrap().len(), entries);
            assert_eq!(lacks_trace, entries == 3);
        }
    }
}
