//! Calls on the emulator, as the backend's mode 3 log. No host program is there to print one.

mod events;

use std::io::Write;
use std::sync::Arc;

use anyhow::{Result, ensure};
use hexprof_emulator::{Annotator, Machine, Segment};
use hexprof_kernels_under_test::{OpSpec, Operand};
use hexprof_model::chip::Constant;
use hexprof_model::figures::BYTES_PER_MIB;
use hexprof_model::figures::count;
use hexprof_model::limits::RECORDS_PER_BATCH;
use hexprof_model::{FORMAT_VERSION, Hazard, Note, setting};

use self::events::Event;
use super::Program;

const SESSION: &str = "HTP0";

/// One call of a function, which becomes a batch of one op.
pub(crate) struct LoggedCall {
    /// The op line, from its name to its kernel params.
    pub(crate) text: String,
    pub(crate) segments: Vec<Segment>,
    pub(crate) hazards: Vec<Hazard>,
}

/// Nothing is known of a function's tensors, so it gets an empty one of no type, and so no rates.
pub(crate) fn text_of_entry(function: &str) -> String {
    let name = function.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    format!("{name}|{name}|0:0|none|0:0|----")
}

/// The op line of `op`, from its name to its kernel params, which are `kernel`.
pub(crate) fn text_of_op(op: &OpSpec, kernel: &str) -> String {
    let names = |operands: &[Operand]| operands.iter().map(|it| &*it.name).collect::<Vec<_>>().join(" x ");
    let names = format!("{} -> {}", names(&op.inputs), names(&op.outputs));
    [&op.op, &names, &op.dims_text(), &op.types_text(), &op.strides_text(), kernel].join("|")
}

/// Writes the log's header, then a batch for each call, then how the run ended.
pub(crate) struct LogWriter<W> {
    out: W,
    annotator: Annotator,
    mhz: f64,
}

impl<W: Write> LogWriter<W> {
    /// Writes the start-up lines.
    pub(crate) fn new(mut out: W, program: &Program) -> Result<Self> {
        let chip = &program.chip;
        let library = std::path::absolute(&program.path)?;
        let notes = [
            Note::Format(FORMAT_VERSION),
            Note::set(setting::SIMULATED, "1"),
            Note::set(setting::TARGET, setting::EMULATOR),
            Note::set(setting::CHIP, &chip.name),
            Note::set(setting::LIBRARY, library.to_string_lossy()),
            Note::set(setting::LIBRARY_SHA256, program.library.sha256()),
        ];
        notes.iter().try_for_each(|note| writeln!(out, "{note}"))?;
        let threads = chip.hvx_threads;
        let vtcm = chip.vtcm_bytes / BYTES_PER_MIB;
        writeln!(out, "ggml-hex: Profiling mode 3 : pmu-evt [  ]")?;
        writeln!(out, "ggml-hex: Hexagon Arch version v{}", chip.arch)?;
        writeln!(out, "ggml-hex: {SESSION} hwinfo: threads {threads}, hvx {threads}, hmx 1, vtcm {vtcm} MB")?;
        Ok(Self { out, annotator: Annotator::new(Arc::clone(&program.library)), mhz: chip[Constant::Clock] })
    }

    pub(crate) fn call(&mut self, machine: &Machine, call: &LoggedCall) -> Result<()> {
        let start = call.segments.first().map_or(machine.cycles(), |first| first.cycles.start);
        let end = call.segments.last().map_or(start, |last| last.cycles.end);
        let threads = events::by_thread(&call.segments, &(start..end));
        let events: usize = threads.iter().map(Vec::len).sum();
        ensure!(
            events < RECORDS_PER_BATCH,
            "the run has {} trace events, and a log can hold {}: give the function less work",
            count(events as u64),
            count(RECORDS_PER_BATCH as u64)
        );
        let counts: Vec<String> = threads.iter().map(|events| events.len().to_string()).collect();
        let prefix = format!("ggml-hex: {SESSION}");
        let cycles = end - start;
        let usec = (cycles as f64 / self.mhz).round();
        // A device's op line has only the low 32 bits of the counter.
        let times =
            |cycles, start| format!("usec {usec} cycles {cycles} start {start} mhz {:.1} sim 1", self.mhz);
        let batch = format!("OPBATCH|----|n-ops 1|evt-cnt {}|----|----", counts.join(","));
        writeln!(self.out, "{prefix} profile-op {batch}|{}", times(cycles, start))?;

        let profile = self.annotator.profile(machine, &call.segments, start);
        let hazards = call.hazards.iter().cloned().map(Note::Hazard);
        for note in self.annotator.notes(SESSION, &profile).into_iter().chain(hazards) {
            writeln!(self.out, "{note}")?;
        }
        let low = |counter: u64| u64::from(counter as u32);
        writeln!(self.out, "{prefix} profile-op {}|{}", call.text, times(low(cycles), low(start)))?;
        for (thread, events) in threads.iter().enumerate() {
            for &Event { cycle, name, info, starts } in events {
                let edge = if starts { "start" } else { "stop" };
                let stamp = low(cycle);
                writeln!(self.out, "{prefix} trace-evt {name}: thread {thread} info {info} {edge} {stamp}")?;
            }
        }
        Ok(())
    }

    pub(crate) fn finish(mut self, ending: &str) -> Result<()> {
        Ok(writeln!(self.out, "{}", Note::set(setting::ENDED, ending))?)
    }
}
