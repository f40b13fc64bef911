//! Reads a log into the explorer's feed.

use std::cell::RefCell;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use hexprof_analyzer::Stream;
use hexprof_collector::Sniffed;
use hexprof_collector::{ReadError, Reader};
use hexprof_model::Warning;
use hexprof_model::chip::Chip;
use hexprof_tui::{Facts, Feed};

use crate::flags::LogFlags;
use crate::log_input::{self, Log};

/// How often a finished file's warnings and progress are passed on.
const FACTS_EVERY: Duration = Duration::from_millis(50);

/// How long a log is, which decides whether it is shown as live and whether it has a progress bar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LogLength {
    /// A finished file of so many bytes.
    Known(u64),
    /// A pipe or a capture.
    Open,
    /// A followed file.
    Endless,
}

impl LogLength {
    pub(super) fn is_live(self) -> bool {
        !matches!(self, Self::Known(_))
    }
}

pub(super) struct Reading {
    name: PathBuf,
    flags: LogFlags,
    length: LogLength,
    stated_chip: Option<Chip>,
    bytes_read: Arc<AtomicU64>,
    /// The runs, with the chip and the warnings that follow from them: finding a chip parses its files.
    of_runs: Facts,
}

impl Reading {
    pub(super) fn new(name: PathBuf, flags: LogFlags, length: LogLength) -> Result<Self> {
        let stated_chip = flags.chip.load()?;
        Ok(Self { name, flags, length, stated_chip, bytes_read: Arc::default(), of_runs: Facts::default() })
    }

    /// `None` unless a ggml log was read to its end.
    pub(super) fn read(mut self, source: Box<dyn Read + Send>, feed: &Feed) -> Result<Option<Log>> {
        let cannot_read = format!("cannot read {}", self.name.display());
        let source =
            Sniffed::new(Counted(source, Arc::clone(&self.bytes_read))).context(cannot_read.clone())?;
        let Some(runtime) = source.runtime() else {
            return self.read_log(source, feed).context(cannot_read);
        };
        if self.length == LogLength::Endless {
            bail!("a {} is written once its run has ended: open it without --follow", runtime.profile);
        }
        let nodes = self.flags.read_nodes(&self.name, source, runtime)?;
        let mut facts = Facts::default();
        facts.warnings = nodes.warnings;
        feed.facts(facts);
        feed.nodes(nodes.profile);
        Ok(None)
    }

    fn read_log(&mut self, source: Sniffed, feed: &Feed) -> Result<Option<Log>, ReadError> {
        let mut options = self.flags.selection.read_options();
        let selection = self.flags.selection.selection();
        options.live = self.length.is_live();
        let stream = if options.live { Stream::live(selection) } else { Stream::new(selection) };
        let reader = RefCell::new(Reader::with_options(source, options)?);
        let mut has_ops = false;
        let mut has_selected = false;
        let mut simulated = false;
        let mut due = Instant::now();
        let mut ending = Ok(());
        for labelled in stream.label(std::iter::from_fn(|| reader.borrow_mut().next())) {
            // The batches that the stream held back still follow an error.
            let Ok(labelled) = labelled.map_err(|error| ending = Err(error)) else { continue };
            has_ops |= !labelled.labels.is_empty();
            has_selected = has_selected || labelled.selected_ops().next().is_some();
            simulated |= labelled.batch.run.simulated;
            if self.length.is_live() || Instant::now() >= due {
                feed.facts(self.facts(&reader.borrow()));
                due = Instant::now() + FACTS_EVERY;
            }
            if !feed.batch(labelled) {
                return Ok(None);
            }
        }
        let mut facts = self.facts(&reader.borrow());
        if has_ops && !has_selected {
            let message = "no op is selected. Loosen the flags that select ops.";
            facts.warnings.push(Warning::new("nothing-selected", message));
        }
        feed.facts(facts.clone());
        ending?;
        Ok(Some(Log { runs: facts.runs, warnings: facts.warnings, chip: facts.chip, simulated, has_ops }))
    }

    fn facts(&mut self, reader: &Reader) -> Facts {
        let runs = reader.runs();
        let known = &mut self.of_runs;
        if !runs.iter().map(Arc::as_ptr).eq(known.runs.iter().map(Arc::as_ptr)) {
            known.runs = runs;
            known.warnings = Vec::new();
            known.chip = log_input::chip_of(&known.runs, self.stated_chip.clone(), &mut known.warnings);
        }
        let mut facts = known.clone();
        facts.warnings.extend(reader.warnings());
        if let LogLength::Known(size) = self.length {
            facts.progress = Some((self.bytes_read.load(Ordering::Relaxed) as f64 / size as f64).min(1.0));
        }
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
