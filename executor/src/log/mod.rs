//! Writes programs as the backend's log, in the dialect that has OPBATCH lines and HMX on thread 10.

mod batch;
mod pmu;

use std::collections::BTreeMap;
use std::io::{self, Write};

use hexprof_model::chip::{Chip, Constant};
use hexprof_model::figures::BYTES_PER_MIB;
use hexprof_model::limits::RECORDS_PER_BATCH;
use hexprof_model::pmu::{DEFAULT_IDS, Ids, spell_ids};
use hexprof_model::text::printable;
use hexprof_model::{FORMAT_VERSION, KernelParams, Micros, Note, USEC_PER_MSEC, USEC_PER_SECOND, setting};

use self::batch::{BatchText, RingPositions, TimedOp};
use crate::Program;

/// The backend's limit.
const OPS_PER_BATCH: usize = 1024;
/// A batch takes no further op beyond so many records, which is well within what a reader holds.
const FULL_BATCH_RECORDS: usize = RECORDS_PER_BATCH / 4;
const SECONDS_PER_MINUTE: u64 = 60;
/// Above 2^32, so that the low 32 bits of a stamp are not the whole of it.
const FIRST_CYCLE: u64 = (2 << 32) + 100_000;

/// The values of `GGML_HEXAGON_PROFILE`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Each op's time alone.
    Times = 1,
    /// Times, and eight PMU counters for each op.
    Counters = 2,
    /// Times, and the trace events of each thread.
    #[default]
    Trace = 3,
}

/// What a simulated log holds besides its ops' times.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogOptions {
    /// The profile mode that the log is written in.
    pub mode: Mode,
    /// The events that mode 2 counts.
    pub pmu_ids: Ids,
    /// Whether lines start with llama.cpp's timestamp. The host's clock advances by each batch's time and
    /// by [`LogWriter::host_time`].
    pub timestamps: bool,
}

impl LogOptions {
    /// The backend's default counters, and timestamps.
    pub fn new(mode: Mode) -> Self {
        Self { mode, pmu_ids: DEFAULT_IDS, timestamps: true }
    }
}

/// An op line's text, and the run behind its times.
#[derive(Clone, Debug)]
pub struct LoggedOp<'a> {
    pub(crate) text: String,
    pub(crate) plan: KernelParams,
    pub(crate) program: &'a Program,
}

impl<'a> LoggedOp<'a> {
    /// `fields` are the op, names, dims, types, strides and kernel params, as a device prints them; empty
    /// kernel params become `----`. `plan` goes on a `# hexprof plan` line.
    pub fn new(fields: [&str; 6], plan: KernelParams, program: &'a Program) -> Self {
        let mut fields = fields.map(|field| printable(field).replace('|', "/"));
        let [.., kernel_params] = &mut fields;
        if kernel_params.is_empty() {
            *kernel_params = "----".into();
        }
        Self { text: fields.join("|"), plan, program }
    }
}

/// Streams a simulated log, batch by batch. All sessions share one NPU, and take turns.
pub struct LogWriter<W> {
    out: W,
    chip: Chip,
    options: LogOptions,
    sessions: BTreeMap<String, RingPositions>,
    counter: u64,
    host_usec: u64,
}

impl<W: Write> LogWriter<W> {
    /// Writes the start-up lines. Give it a buffered writer.
    pub fn new(out: W, chip: &Chip, options: LogOptions) -> io::Result<Self> {
        let chip = chip.clone();
        let sessions = BTreeMap::new();
        let mut log = Self { out, chip, options, sessions, counter: FIRST_CYCLE, host_usec: 0 };
        let LogOptions { mode, pmu_ids, .. } = log.options;
        log.note(&Note::Format(FORMAT_VERSION))?;
        log.note(&Note::set(setting::SIMULATED, "1"))?;
        log.note(&Note::set(setting::CHIP, &log.chip.name))?;
        if mode == Mode::Counters {
            let missing: Vec<_> = pmu_ids.into_iter().filter(|id| !pmu::is_modelled(*id)).collect();
            log.note(&Note::set(setting::PMU_NOT_MODELLED, spell_ids(&missing)))?;
        }
        let ids = if mode == Mode::Times { String::new() } else { spell_ids(&pmu_ids) };
        log.line(&format!("ggml-hex: Profiling mode {} : pmu-evt [ {ids} ]", mode as u8))?;
        log.line(&format!("ggml-hex: Hexagon Arch version v{}", log.chip.arch))?;
        Ok(log)
    }

    /// Writes a `# hexprof` line, which a device would not print.
    pub fn note(&mut self, note: &Note) -> io::Result<()> {
        writeln!(self.out, "{note}")
    }

    /// A line of the program's own output.
    pub fn line(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.out, "{}{}", self.stamp('I'), printable(text))
    }

    /// Time that the host takes before the next batch. The cycle counter stands still meanwhile.
    pub fn host_time(&mut self, time: Micros) {
        self.host_usec = self.host_usec.saturating_add(time.0);
    }

    /// Runs `ops` in order on a session such as `HTP0`. They become one batch, or several if they are more
    /// than a batch can hold.
    pub fn batch(&mut self, session: &str, ops: &[LoggedOp]) -> io::Result<()> {
        self.open(session)?;
        let mut batch = Vec::new();
        let mut records = 0;
        for op in ops {
            let op = TimedOp::new(op, &self.chip, self.options.mode)?;
            if batch.len() == OPS_PER_BATCH || records + op.records() > FULL_BATCH_RECORDS {
                self.write_batch(session, &std::mem::take(&mut batch))?;
                records = 0;
            }
            records += op.records();
            batch.push(op);
        }
        self.write_batch(session, &batch)
    }

    /// Flushes the writer and gives it back.
    pub fn finish(mut self) -> io::Result<W> {
        self.out.flush().map(|()| self.out)
    }

    fn open(&mut self, session: &str) -> io::Result<()> {
        if self.sessions.contains_key(session) {
            return Ok(());
        } else if session.is_empty()
            || !session.chars().all(|c| c.is_ascii_alphanumeric() || ":_".contains(c))
        {
            let message = format!("a session's name is one word such as HTP0 or HTP0:1, not {session:?}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        let threads = self.chip.hvx_threads;
        let vtcm = self.chip.vtcm_bytes / BYTES_PER_MIB;
        let index = self.sessions.len();
        self.sessions.insert(session.to_owned(), RingPositions::default());
        self.line(&format!(
            "ggml-hex: {session} allocating new session : domain 3 phys-idx 0 virt-idx {index}"
        ))?;
        self.line(&format!(
            "ggml-hex: {session} hwinfo: threads {threads}, hvx {threads}, hmx 1, vtcm {vtcm} MB"
        ))
    }

    fn write_batch(&mut self, session: &str, ops: &[TimedOp]) -> io::Result<()> {
        if ops.is_empty() {
            return Ok(());
        }
        let overhead = self.chip[Constant::BatchFixed] as u64;
        let cycles = ops.iter().fold(overhead, |sum, op| sum.saturating_add(op.timing.cycles.0));
        let usec = (cycles as f64 / self.chip[Constant::Clock]) as u64;
        self.host_time(Micros(usec + 1));
        let prefix = format!("{}ggml-hex: {session}", self.stamp('D'));
        let text = BatchText {
            session,
            prefix,
            options: &self.options,
            ops,
            start: self.counter,
            overhead,
            cycles,
            usec,
        };
        text.write(&mut self.out, self.sessions.entry(session.to_owned()).or_default())?;
        self.counter = self.counter.wrapping_add(cycles);
        Ok(())
    }

    fn stamp(&self, level: char) -> String {
        if !self.options.timestamps {
            return String::new();
        }
        let all_seconds = self.host_usec / USEC_PER_SECOND;
        let minutes = all_seconds / SECONDS_PER_MINUTE;
        let seconds = all_seconds % SECONDS_PER_MINUTE;
        let ms = self.host_usec % USEC_PER_SECOND / USEC_PER_MSEC;
        let usec = self.host_usec % USEC_PER_MSEC;
        format!("{minutes}.{seconds:02}.{ms:03}.{usec:03} {level} ")
    }
}
