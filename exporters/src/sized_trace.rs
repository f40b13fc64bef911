//! A Perfetto trace that stays within a size, for a bundle.
//!
//! The size of a trace is known only once it is written. So the whole trace is tried first, while the logs are read
//! for the other views. If it grows too large, the logs are read again for only some of their passes.
//! A pass's *weight* ([`PassSizes`]) estimates its share of the bytes.

use std::cell::Cell;
use std::io::{self, Write};
use std::rc::Rc;

use hexprof_analyzer::Labelled;
use hexprof_analyzer::excerpt::{Excerpt, PassSizes};
use hexprof_model::figures::traffic;

use crate::page::describe;
use crate::trace::{TraceFormat, TraceWriter};

const MAX_TRIES: usize = 8;
/// The next try aims at this share of the limit, because the bytes for one unit of weight differ between passes.
const MARGIN: f64 = 0.9;

/// Keeps bytes up to a limit, and counts them all.
struct Capped {
    bytes: Vec<u8>,
    limit: usize,
    written: Rc<Cell<usize>>,
}

impl Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.written.set(self.written.get() + bytes.len());
        if self.written.get() <= self.limit {
            self.bytes.extend(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// One try at writing the trace.
struct Attempt {
    writer: TraceWriter<Capped>,
    written: Rc<Cell<usize>>,
    limit: usize,
    /// The ops of the current log that were written. Writing stops at the limit.
    sizes: PassSizes,
    /// What was written of the earlier logs.
    weight_before: u64,
}

enum AttemptResult {
    Fits(Vec<u8>),
    /// Holds the weight that would probably fit.
    TooLarge(u64),
}

impl Attempt {
    fn new(limit: usize) -> Self {
        let written = Rc::default();
        let bytes = Capped { bytes: Vec::new(), limit, written: Rc::clone(&written) };
        let writer = TraceWriter::new(bytes, TraceFormat::Perfetto);
        Self { writer, written, limit, sizes: PassSizes::default(), weight_before: 0 }
    }

    fn begin(&mut self, label: Option<&str>) -> io::Result<()> {
        self.weight_before += std::mem::take(&mut self.sizes).weight();
        label.map_or(Ok(()), |label| self.writer.begin_log(label))
    }

    fn add(&mut self, labelled: &Labelled) -> io::Result<()> {
        if self.written.get() > self.limit {
            return Ok(());
        }
        self.sizes.add(labelled);
        self.writer.add(labelled)
    }

    fn finish(self) -> io::Result<AttemptResult> {
        let bytes = self.writer.finish()?.bytes;
        let share = self.limit as f64 / self.written.get() as f64;
        let weight = (self.weight_before + self.sizes.weight()) as f64;
        Ok(if share >= 1.0 {
            AttemptResult::Fits(bytes)
        } else {
            AttemptResult::TooLarge((weight * share * MARGIN) as u64)
        })
    }
}

/// One of the logs in the trace.
struct TracedLog {
    label: Option<String>,
    sizes: PassSizes,
}

/// A finished trace that is within its limit.
#[non_exhaustive]
pub struct SizedTrace {
    /// The trace, in Perfetto's format.
    pub bytes: Vec<u8>,
    /// A sentence that says which passes it holds.
    pub note: String,
}

/// Writes a [`SizedTrace`] of one log, or of two that are compared.
pub struct SizedTraceWriter {
    attempt: Attempt,
    logs: Vec<TracedLog>,
}

impl SizedTraceWriter {
    /// A writer whose trace may take `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self { attempt: Attempt::new(limit), logs: Vec::new() }
    }

    /// Starts the next log. In a comparison, `label` is `before` or `after`.
    pub fn begin_log(&mut self, label: Option<&str>) -> io::Result<()> {
        self.logs.push(TracedLog { label: label.map(str::to_owned), sizes: PassSizes::default() });
        self.attempt.begin(label)
    }

    /// Adds a batch of the log that was begun last.
    pub fn add(&mut self, labelled: &Labelled) -> io::Result<()> {
        if let Some(log) = self.logs.last_mut() {
            log.sizes.add(labelled);
        }
        self.attempt.add(labelled)
    }

    /// The trace, or `None` if no part of it fits.
    ///
    /// `read_again` is called only if the whole trace is too large. It gets the index of a log, in the order in which
    /// they were begun, and must hand each batch of that log to the function that it is given.
    pub fn finish<E: From<io::Error>>(
        self,
        mut read_again: impl FnMut(usize, &mut dyn FnMut(Labelled) -> io::Result<()>) -> Result<(), E>,
    ) -> Result<Option<SizedTrace>, E> {
        let Self { mut attempt, logs } = self;
        let limit = attempt.limit;
        let mut excerpts = Vec::new();
        for _ in 0..MAX_TRIES {
            let room = match attempt.finish()? {
                AttemptResult::Fits(bytes) => {
                    return Ok(Some(SizedTrace { bytes, note: note(&logs, &excerpts, limit) }));
                }
                AttemptResult::TooLarge(room) => room,
            };
            excerpts = share_out(&logs, room);
            attempt = Attempt::new(limit);
            for (index, mut excerpt) in excerpts.iter().cloned().enumerate() {
                attempt.begin(logs[index].label.as_deref())?;
                read_again(index, &mut |mut labelled| {
                    excerpt.narrow(&mut labelled);
                    attempt.add(&labelled)
                })?;
            }
        }
        Ok(None)
    }
}

/// Each log gets an equal share of the weight `room`, and what a small one leaves goes to the other.
fn share_out(logs: &[TracedLog], room: u64) -> Vec<Excerpt> {
    let equal = room / logs.len().max(1) as u64;
    let spare: u64 = logs.iter().map(|log| equal.saturating_sub(log.sizes.weight())).sum();
    logs.iter().map(|log| log.sizes.excerpt(equal + spare)).collect()
}

fn note(logs: &[TracedLog], excerpts: &[Excerpt], limit: usize) -> String {
    if excerpts.is_empty() {
        return format!("The trace holds every pass{}.", if logs.len() > 1 { " of both runs" } else { "" });
    }
    let parts = logs.iter().zip(excerpts).map(|(log, excerpt)| match &log.label {
        Some(label) => format!("{} of the run {label}", describe(excerpt)),
        None => describe(excerpt),
    });
    format!(
        "To stay within {}, the trace holds {}. All other figures cover the whole log.",
        traffic(limit as u64),
        parts.collect::<Vec<_>>().join(", and ")
    )
}
