//! `hexprof code` on a capture.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use hexprof_analyzer::code::{self, CodeView};
use hexprof_emulator::{Inspector, Library};
use hexprof_exporters::code::{HOW_TO_GET_PROFILES, profile_document};
use hexprof_model::code::Listing;
use hexprof_model::figures::counted;
use hexprof_model::{Warning, setting};

use super::{Code, library};
use crate::failure::wrong_usage;
use crate::flags::Format;
use crate::log_input::{Log, Split, name_of};
use crate::output;

const ROWS_SHOWN: usize = 10;
const MARKDOWN_WIDTH: usize = 80;

/// Prints the hot functions, loops and lines, or the listing of each `--function`.
pub(super) fn show(command: &Code) -> Result<()> {
    if !command.address.is_empty() {
        return Err(wrong_usage("--address is for a library: give the library in place of the capture"));
    }
    let mut has_profiles = false;
    let start = |_: Option<&str>| Ok(code::Code::default());
    let Split { folds, mut log } = command.flags.read_split(&command.input, start, |fold, labelled| {
        has_profiles |= labelled.batch.ops.iter().any(|op| op.code.is_some());
        fold.add(labelled);
        Ok(())
    })?;
    if !has_profiles {
        output::warn(&log.warnings);
        bail!("{} has no profile of the code.\n{HOW_TO_GET_PROFILES}", name_of(&command.input));
    }
    let top = command.top.unwrap_or(ROWS_SHOWN);
    let listings = listings(command, &log)?;
    let mut sources = command.sources.sources(&command.input);
    if let Some(library) = command.library.as_deref().or(recorded_library(&log)) {
        sources.look_beside(library);
    }
    let mut views = output::BySession::new();
    for (session, fold) in folds {
        let mut view = fold.view();
        view.add_sources(top, |frame| sources.line(frame));
        for listing in &listings {
            view.listings.push(fold.annotate(listing.clone(), |frame| sources.line(frame)));
        }
        log.warnings.extend(left_out(&view));
        views.insert(session, view);
    }
    log.warnings.extend(sources.warning());
    let width = if command.format.format == Format::Text { output::width() } else { MARKDOWN_WIDTH };
    command.format.print_split(&views, log.caveats(), |view| profile_document(view, top, width))
}

/// The functions that were asked for.
fn listings(command: &Code, log: &Log) -> Result<Vec<Listing>> {
    if command.function.is_empty() {
        return Ok(Vec::new());
    }
    let inspector = Inspector::new(that_ran(command, log)?);
    let mut listings = Vec::new();
    for name in &command.function {
        let functions = library::named(&inspector, name)?;
        listings.extend(functions.into_iter().map(|function| inspector.listing(function)));
    }
    Ok(listings)
}

fn left_out(view: &CodeView) -> Option<Warning> {
    let ops = counted(view.ops_without_profile, "selected op");
    let message = format!("the profile of the code is missing for {ops}. The figures cover the others.");
    (view.ops_without_profile > 0).then(|| Warning::new("ops-left-out", message))
}

fn recorded_library(log: &Log) -> Option<&Path> {
    log.runs.iter().find_map(|run| run.setting(setting::LIBRARY)).map(Path::new)
}

/// Another build's packets under this capture's cycles would be a confident wrong answer.
fn that_ran(command: &Code, log: &Log) -> Result<Arc<Library>> {
    let path: PathBuf = match (&command.library, recorded_library(log)) {
        (Some(path), _) => path.clone(),
        (None, Some(path)) if path.is_file() => path.into(),
        (None, Some(path)) => bail!(
            "--function needs the library that ran, and {} is gone. Give it with --library",
            path.display()
        ),
        (None, None) => bail!("--function needs the library that ran. Give it with --library"),
    };
    let library = library::open(&path)?;
    let mut hashes = log.runs.iter().filter_map(|run| run.setting(setting::LIBRARY_SHA256)).peekable();
    hashes.peek().context("the capture does not say which library ran, so its packets cannot be listed")?;
    ensure!(
        hashes.all(|hash| hash == library.sha256()),
        "{} is not the library that ran: its SHA-256 differs from the capture's. Give that build with --library, \
         or capture again",
        path.display()
    );
    Ok(library)
}
