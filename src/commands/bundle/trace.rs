//! The trace, within a size. It is first tried whole, along with the other folds. If that outgrows the
//! size, the logs are read again for some of their passes.

use std::cell::Cell;
use std::io::{self, Write};
use std::rc::Rc;

use anyhow::{Result, bail};
use hexprof_analyzer::Labelled;
use hexprof_analyzer::excerpt::{Excerpt, PassSizes};
use hexprof_exporters::page::describe;
use hexprof_exporters::trace::{TraceFormat, TraceWriter};
use hexprof_model::figures::traffic;

use super::source::Source;

const MAX_TRIES: usize = 8;
/// Passes do not all take the same bytes for their weight.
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

struct Attempt {
    writer: TraceWriter<Capped>,
    written: Rc<Cell<usize>>,
    limit: usize,
    /// Of the ops that were written. None are once the limit is passed.
    sizes: PassSizes,
    weight_before: u64,
}

enum Outcome {
    Fits(Vec<u8>),
    /// The weight that would have.
    TooLarge(u64),
}

impl Attempt {
    fn new(limit: usize) -> Self {
        let written = Rc::default();
        let bytes = Capped { bytes: Vec::new(), limit, written: Rc::clone(&written) };
        let writer = TraceWriter::new(bytes, TraceFormat::Perfetto);
        Self { writer, written, limit, sizes: PassSizes::default(), weight_before: 0 }
    }

    fn begin(&mut self, source: &Source) -> io::Result<()> {
        self.weight_before += std::mem::take(&mut self.sizes).weight();
        source.label.map_or(Ok(()), |label| self.writer.begin_log(label))
    }

    fn add(&mut self, labelled: &Labelled) -> io::Result<()> {
        if self.written.get() > self.limit {
            return Ok(());
        }
        self.sizes.add(labelled);
        self.writer.add(labelled)
    }

    fn finish(self) -> io::Result<Outcome> {
        let bytes = self.writer.finish()?.bytes;
        let share = self.limit as f64 / self.written.get() as f64;
        let weight = (self.weight_before + self.sizes.weight()) as f64;
        Ok(if share >= 1.0 {
            Outcome::Fits(bytes)
        } else {
            Outcome::TooLarge((weight * share * MARGIN) as u64)
        })
    }
}

pub(super) struct FirstTry {
    attempt: Attempt,
    /// For each log.
    sizes: Vec<PassSizes>,
}

impl FirstTry {
    pub(super) fn new(limit: usize) -> Self {
        Self { attempt: Attempt::new(limit), sizes: Vec::new() }
    }

    pub(super) fn begin(&mut self, source: &Source) -> io::Result<()> {
        self.sizes.push(PassSizes::default());
        self.attempt.begin(source)
    }

    pub(super) fn add(&mut self, labelled: &Labelled) -> Result<()> {
        if let Some(sizes) = self.sizes.last_mut() {
            sizes.add(labelled);
        }
        Ok(self.attempt.add(labelled)?)
    }

    /// The trace, and a sentence on what it holds. `sources` are those that were begun, in order.
    pub(super) fn finish(self, sources: &[&Source]) -> Result<(Vec<u8>, String)> {
        let limit = self.attempt.limit;
        let mut attempt = self.attempt;
        let mut excerpts = Vec::new();
        for _ in 0..MAX_TRIES {
            let room = match attempt.finish()? {
                Outcome::Fits(bytes) => return Ok((bytes, sentence(sources, &excerpts, limit))),
                Outcome::TooLarge(room) => room,
            };
            excerpts = share_out(&self.sizes, room);
            attempt = Attempt::new(limit);
            for (source, mut excerpt) in sources.iter().zip(excerpts.clone()) {
                attempt.begin(source)?;
                source.read(|mut labelled| {
                    excerpt.narrow(&mut labelled);
                    Ok(attempt.add(&labelled)?)
                })?;
            }
        }
        bail!("no part of the trace fits in {}: raise --trace-limit", traffic(limit as u64))
    }
}

/// Each log gets an equal share, and what a small one leaves goes to the other.
fn share_out(logs: &[PassSizes], room: u64) -> Vec<Excerpt> {
    let equal = room / logs.len() as u64;
    let spare: u64 = logs.iter().map(|log| equal.saturating_sub(log.weight())).sum();
    logs.iter().map(|log| log.excerpt(equal + spare)).collect()
}

fn sentence(sources: &[&Source], excerpts: &[Excerpt], limit: usize) -> String {
    if excerpts.is_empty() {
        return format!(
            "The trace holds every pass{}.",
            if sources.len() > 1 { " of both runs" } else { "" }
        );
    }
    let parts = sources.iter().zip(excerpts).map(|(source, excerpt)| {
        describe(excerpt) + &source.label.map_or(String::new(), |label| format!(" of the run {label}"))
    });
    format!(
        "To stay within {}, the trace holds {}. All other figures cover the whole log.",
        traffic(limit as u64),
        parts.collect::<Vec<_>>().join(", and ")
    )
}
