//! Reads a log on one thread while the explorer shows it on another.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use anyhow::{Context, Result, bail};
use hexprof_tui::{Explorer, Options};

use super::reading::{LogLength, Reading};
use crate::flags::LogFlags;
use crate::interrupt::Deferral;

/// Call it before work that would be wasted without one.
pub(crate) fn require_terminal() -> Result<()> {
    if !io::stdout().is_terminal() || std::env::var_os("TERM").is_some_and(|term| term == "dumb") {
        bail!("the interactive view needs a terminal. For plain text, use `hexprof report`.");
    }
    Ok(())
}

/// Shows a log while it is written, until the user quits. `log` is dropped once it next yields a batch.
pub(crate) fn show_live(name: &str, log: impl Read + Send + 'static) -> Result<()> {
    require_terminal()?;
    Session::new(Options::new(name), None, LogFlags::default(), LogLength::Open)?.show(Box::new(log))
}

/// One showing of one log.
pub(super) struct Session {
    options: Options,
    /// Names the exports.
    path: Option<PathBuf>,
    reading: Reading,
}

impl Session {
    pub(super) fn new(
        mut options: Options,
        path: Option<&Path>,
        flags: LogFlags,
        length: LogLength,
    ) -> Result<Self> {
        options.live = length.is_live();
        options.colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        let reading = Reading::new(PathBuf::from(&options.name), flags, length)?;
        Ok(Self { options, path: path.map(Path::to_owned), reading })
    }

    /// An error in reading is returned after the user has seen what came before it.
    pub(super) fn show(self, source: Box<dyn Read + Send>) -> Result<()> {
        let Self { options, path, reading } = self;
        let deferral = Deferral::new();
        let name = PathBuf::from(&options.name);
        let (report, ending) = mpsc::channel();
        let (explorer, feed) = Explorer::new(options, super::export::action(path.as_deref()));
        // Never joined: it may be waiting on a pipe.
        std::thread::spawn(move || {
            let read = reading.read(source, &feed);
            let told = read.as_ref().map(drop).map_err(|error| format!("{error:#}"));
            drop(report.send(read));
            feed.finish(told);
        });
        explorer.run(deferral.flag()).context("cannot use the terminal")?;
        ending.try_recv().unwrap_or(Ok(None))?.map_or(Ok(()), |log| log.with_ops(&name).map(drop))
    }
}
