//! Reads a log on one thread while the explorer shows it on another.

use std::cell::RefCell;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use hexprof_analyzer::Stream;
use hexprof_collector::Reader;
use hexprof_collector::qnn::Sniffed;
use hexprof_model::Warning;
use hexprof_model::chip::Chip;
use hexprof_tui::{Explorer, Facts, Feed, Options};

use crate::interrupt::Deferral;
use crate::log_input::{self, Log, LogFlags};

/// How often a finished file's warnings and progress are passed on.
const FACTS_EVERY: Duration = Duration::from_millis(50);

/// Call it before work that would be wasted without one.
pub(crate) fn require_terminal() -> Result<()> {
    if !io::stdout().is_terminal() || std::env::var_os("TERM").is_some_and(|term| term == "dumb") {
        bail!(
            "the interactive view needs a terminal. For text that can be piped or saved, use `hexprof report`."
        );
    }
    Ok(())
}

/// Shows a log while it is written, until the user quits. `log` is dropped once it next yields a batch.
pub(crate) fn show_live(name: &str, log: impl Read + Send + 'static) -> Result<()> {
    require_terminal()?;
    let mut session = Session::new(name.to_owned(), None, LogFlags::default())?;
    session.options.live = true;
    session.show(Box::new(log), None)
}

pub(super) struct Session {
    pub(super) options: Options,
    /// The source never ends.
    pub(super) follows: bool,
    /// Names the exports.
    path: Option<PathBuf>,
    flags: LogFlags,
    stated_chip: Option<Chip>,
}

impl Session {
    pub(super) fn new(name: String, path: Option<&Path>, flags: LogFlags) -> Result<Self> {
        let mut options = Options::new(name);
        options.colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        Ok(Self {
            options,
            follows: false,
            path: path.map(Path::to_owned),
            stated_chip: flags.chip.load()?,
            flags,
        })
    }

    /// An error in reading is returned after the user has seen what came before it.
    pub(super) fn show(self, source: Box<dyn Read + Send>, size: Option<u64>) -> Result<()> {
        let deferral = Deferral::new();
        let (explorer, feed) =
            Explorer::new(self.options.clone(), super::export::action(self.path.as_deref()));
        let (name, (report, ending)) = (PathBuf::from(&self.options.name), mpsc::channel());
        // Never joined: it may be waiting on a pipe.
        std::thread::spawn(move || {
            let read = self.read(source, size, &feed);
            let told = read.as_ref().map(drop).map_err(|error| format!("{error:#}"));
            drop(report.send(read));
            feed.finish(told);
        });
        explorer.run(deferral.flag()).context("cannot use the terminal")?;
        ending.try_recv().unwrap_or(Ok(None))?.map_or(Ok(()), |log| log.with_ops(&name).map(drop))
    }

    /// `None` unless a ggml log was read to its end.
    fn read(&self, source: Box<dyn Read + Send>, size: Option<u64>, feed: &Feed) -> Result<Option<Log>> {
        let (name, bytes_read) = (Path::new(&self.options.name), Arc::new(AtomicU64::new(0)));
        let cannot_read = || format!("cannot read {}", name.display());
        let source = Sniffed::new(Counted(source, Arc::clone(&bytes_read))).with_context(cannot_read)?;
        if source.is_qnn() {
            if self.follows {
                bail!("a QNN profile is written once its run has ended: open it without --follow");
            }
            let (qnn, mut facts) = (self.flags.read_qnn(name, source)?, Facts::default());
            facts.warnings = qnn.warnings;
            feed.facts(facts);
            feed.qnn(qnn.profile);
            return Ok(None);
        }
        let (mut options, selection) =
            (self.flags.selection.read_options(), self.flags.selection.selection());
        options.live = self.options.live;
        let reader = RefCell::new(Reader::with_options(source, options).with_context(cannot_read)?);
        let stream = if self.options.live { Stream::live(selection) } else { Stream::new(selection) };
        let facts = || {
            let mut facts = self.facts(&reader.borrow());
            facts.progress = size.map(|size| bytes_read.load(Ordering::Relaxed) as f64 / size.max(1) as f64);
            facts
        };
        let (mut has_ops, mut has_selected, mut simulated, mut due, mut ending) =
            (false, false, false, Instant::now(), Ok(()));
        for labelled in stream.label(std::iter::from_fn(|| reader.borrow_mut().next())) {
            let Ok(labelled) = labelled.map_err(|error| ending = Err(error)) else { continue };
            has_ops |= !labelled.labels.is_empty();
            simulated |= labelled.batch.run.simulated;
            has_selected = has_selected || labelled.selected_ops().next().is_some();
            if self.options.live || Instant::now() >= due {
                feed.facts(facts());
                due = Instant::now() + FACTS_EVERY;
            }
            if !feed.batch(labelled) {
                return Ok(None);
            }
        }
        let mut facts = facts();
        if has_ops && !has_selected {
            facts.warnings.push(Warning::new(
                "nothing-selected",
                "no op is selected. Loosen the flags that select ops.",
            ));
        }
        feed.facts(facts.clone());
        ending.with_context(cannot_read)?;
        Ok(Some(Log { runs: facts.runs, warnings: facts.warnings, chip: facts.chip, simulated, has_ops }))
    }

    fn facts(&self, reader: &Reader) -> Facts {
        let mut facts = Facts::default();
        (facts.runs, facts.warnings) = (reader.runs(), reader.warnings());
        facts.chip = log_input::chip_of(&facts.runs, self.stated_chip.clone(), &mut facts.warnings);
        facts
    }
}

struct Counted<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}
