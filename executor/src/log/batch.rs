//! One batch's lines: OPBATCH, each op after its notes, then the events thread by thread.

use std::fmt;
use std::io::{self, Write};

use hexprof_model::chip::Chip;
use hexprof_model::figures::count;
use hexprof_model::limits::RECORDS_PER_BATCH;
use hexprof_model::{Cycles, EventKind, Note};

use super::{LogOptions, LoggedOp, Mode, pmu};
use crate::timing::trace::{Event, Trace};
use crate::{Timing, dma, hmx};

const HMX_THREAD: usize = 10;
/// A device keeps the stop flag in this bit of the info, and does not mask the kernel's value.
const STOP_BIT: u16 = 1 << 15;
/// Two flushes and the buffer mapping.
const BATCH_EVENTS: usize = 6;
/// Half of a batch's overhead comes before its ops: a flush, and then the buffer mapping. Another flush ends it.
const OVERHEAD_PARTS: u64 = 8;
const FLUSH_PARTS: u64 = 3;
const MAPPING_PARTS: u64 = 1;

/// Where each ring of a session stands. Slots carry on across ops and batches.
#[derive(Default)]
pub(super) struct RingPositions([u64; HMX_THREAD + 1]);

pub(super) struct TimedOp<'a> {
    op: &'a LoggedOp<'a>,
    pub(super) timing: Timing,
    trace: Option<Trace>,
}

impl<'a> TimedOp<'a> {
    pub(super) fn new(op: &'a LoggedOp<'a>, chip: &Chip, mode: Mode) -> io::Result<Self> {
        if mode != Mode::Trace {
            return Ok(Self { op, timing: op.program.time(chip), trace: None });
        }
        let trace = op.program.trace(chip);
        let timed = Self { op, timing: trace.timing, trace: Some(trace) };
        if timed.records() + BATCH_EVENTS > RECORDS_PER_BATCH {
            return Err(io::Error::other(format!(
                "one op's trace has {} records, and the limit for a batch is {}: write mode 1 instead",
                count(timed.records() as u64),
                count(RECORDS_PER_BATCH as u64)
            )));
        }
        Ok(timed)
    }

    pub(super) fn records(&self) -> usize {
        2 + self.op.program.regions.len() + self.trace.as_ref().map_or(0, Trace::records)
    }

    fn events(&self, thread: usize) -> &[Event] {
        let Some((hmx, hvx)) = self.trace.as_ref().and_then(|trace| trace.events.split_last()) else {
            return &[];
        };
        if thread == HMX_THREAD { hmx } else { hvx.get(thread).map_or(&[], Vec::as_slice) }
    }
}

pub(super) struct BatchText<'a> {
    pub(super) session: &'a str,
    /// Each line's text up to its keyword.
    pub(super) prefix: String,
    pub(super) options: &'a LogOptions,
    pub(super) ops: &'a [TimedOp<'a>],
    /// The cycle counter when the batch began.
    pub(super) start: u64,
    /// The cycles outside its ops: half before them and half after.
    pub(super) overhead: u64,
    pub(super) cycles: u64,
    pub(super) usec: u64,
}

impl BatchText<'_> {
    pub(super) fn write(&self, out: &mut impl Write, positions: &mut RingPositions) -> io::Result<()> {
        let traced = self.options.mode == Mode::Trace;
        let counts = if traced { format!("evt-cnt {}", self.event_counts()) } else { "----".into() };
        let prefix = &self.prefix;
        let ops = self.ops.len();
        let times = Times { usec: self.usec, cycles: self.cycles, start: self.start };
        writeln!(out, "{prefix} profile-op OPBATCH|----|n-ops {ops}|{counts}|----|----|{times} sim 1")?;
        for (op, start) in self.ops.iter().zip(self.op_starts()) {
            self.write_notes(out, op)?;
            self.write_op(out, op, start)?;
        }
        if traced {
            self.write_events(out, positions)?;
        }
        Ok(())
    }

    fn event_counts(&self) -> String {
        let count = |thread| {
            let own = if thread == 0 { BATCH_EVENTS } else { 0 };
            (own + self.ops.iter().map(|op| op.events(thread).len()).sum::<usize>()).to_string()
        };
        (0..=HMX_THREAD).map(count).collect::<Vec<_>>().join(",")
    }

    /// In cycles since the batch began.
    fn op_starts(&self) -> impl Iterator<Item = Cycles> {
        self.ops.iter().scan(Cycles(self.overhead / 2), |next, op| {
            Some(std::mem::replace(next, *next + op.timing.cycles))
        })
    }

    fn stamp(&self, time: Cycles) -> u32 {
        self.start.wrapping_add(time.0) as u32
    }

    fn write_notes(&self, out: &mut impl Write, timed: &TimedOp) -> io::Result<()> {
        let session = || self.session.to_owned();
        writeln!(out, "{}", Note::Plan { session: session(), plan: timed.op.plan.clone() })?;
        for region in timed.op.program.regions.iter().cloned() {
            writeln!(out, "{}", Note::Region { session: session(), region })?;
        }
        let Some(trace) = &timed.trace else { return Ok(()) };
        for transfer in trace.transfers.iter().flatten().cloned() {
            writeln!(out, "{}", Note::Transfer { session: session(), transfer })?;
        }
        trace
            .waits
            .iter()
            .cloned()
            .try_for_each(|wait| writeln!(out, "{}", Note::Wait { session: session(), wait }))
    }

    fn write_op(&self, out: &mut impl Write, timed: &TimedOp, start: Cycles) -> io::Result<()> {
        let Timing { usec, cycles, .. } = timed.timing;
        let times =
            Times { usec: usec as u64, cycles: (cycles.0 as u32).into(), start: self.stamp(start).into() };
        write!(out, "{} profile-op {}|{times}", self.prefix, timed.op.text)?;
        if self.options.mode == Mode::Counters {
            let value =
                |id| (pmu::count(id, timed.op.program, &timed.timing).unwrap_or(0) as u32).to_string();
            write!(out, " pmu [{}]", self.options.pmu_ids.map(value).join(","))?;
        }
        writeln!(out, " sim 1")
    }

    fn write_events(&self, out: &mut impl Write, positions: &mut RingPositions) -> io::Result<()> {
        let part = self.overhead / OVERHEAD_PARTS;
        let flush = FLUSH_PARTS * part;
        let end = self.cycles;
        // The wake signal takes a slot of the HMX ring, and so does the suspend signal.
        positions.0[HMX_THREAD] += 1;
        self.write_span(out, EventKind::L2FLUSH, 0, flush)?;
        self.write_span(out, EventKind::BUFF, flush, flush + MAPPING_PARTS * part)?;
        for (thread, slot) in positions.0.iter_mut().enumerate() {
            for (op, start) in self.ops.iter().zip(self.op_starts()) {
                self.write_op_events(out, thread, op.events(thread), start, slot)?;
            }
            if thread == 0 {
                self.write_span(out, EventKind::L2FLUSH, end - flush, end)?;
            }
        }
        positions.0[HMX_THREAD] += 1;
        Ok(())
    }

    fn write_op_events(
        &self,
        out: &mut impl Write,
        thread: usize,
        events: &[Event],
        start: Cycles,
        slot: &mut u64,
    ) -> io::Result<()> {
        let queued = if thread == HMX_THREAD { EventKind::HMX_COMP } else { EventKind::DMA };
        let ring = if thread == HMX_THREAD { hmx::RING_SLOTS } else { dma::RING_SLOTS };
        let first_slot = *slot;
        for mut event in events.iter().copied() {
            if event.kind == queued {
                event.info = ((first_slot + u64::from(event.info)) % ring) as u16;
                *slot += u64::from(event.stop);
            }
            self.write_event(out, thread, Event { time: start + event.time, ..event })?;
        }
        Ok(())
    }

    fn write_span(&self, out: &mut impl Write, kind: EventKind, start: u64, end: u64) -> io::Result<()> {
        self.write_event(out, 0, Event { kind, info: 0, stop: false, time: Cycles(start) })?;
        self.write_event(out, 0, Event { kind, info: 0, stop: true, time: Cycles(end) })
    }

    fn write_event(&self, out: &mut impl Write, thread: usize, event: Event) -> io::Result<()> {
        let name = event.kind.known_name().unwrap_or("UNKNOWN");
        let edge = if event.stop || event.info & STOP_BIT != 0 { "stop" } else { "start" };
        let info = event.info & !STOP_BIT;
        let stamp = self.stamp(event.time);
        writeln!(out, "{} trace-evt {name}: thread {thread} info {info} {edge} {stamp}", self.prefix)
    }
}

struct Times {
    usec: u64,
    cycles: u64,
    start: u64,
}

impl fmt::Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { usec, cycles, start } = *self;
        let mhz = if usec == 0 { 0.0 } else { cycles as f64 / usec as f64 };
        write!(f, "usec {usec} cycles {cycles} start {start} mhz {mhz:.1}")
    }
}
