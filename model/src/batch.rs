//! A batch and its ops: the unit that flows from the collector to every view.

use std::sync::Arc;

use crate::code::CodeProfile;
use crate::{Cycles, HostTime, Micros, Node, RunInfo, Shape, Span, ThreadTrace, Truth};

/// One connection of the backend to an NPU.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Session {
    /// Counts from 0 in order of appearance, so it can index a table.
    pub id: usize,
    /// Such as `HTP0` or `HTP0:1`.
    pub name: Arc<str>,
}

/// NPUs that share each op by rows. Every member logs every op in full, so the op counts once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Group {
    /// The first member, which has the group's name.
    pub leader: Session,
    /// How many batches ran together. They follow each other in the stream.
    pub size: usize,
}

/// A line between batches that says what the program does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Marker {
    /// The program announced one warm-up pass.
    Warmup,
    /// llama-bench began a warm-up run, which lasts until its next run.
    BenchWarmup,
    /// llama-bench began a timed run over a prompt.
    BenchPrompt,
    /// llama-bench began a timed run that generates tokens.
    BenchGeneration,
    /// A line matched the caller's pattern with this index.
    Watched(usize),
}

/// One execution of a node.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Op {
    /// The place in the graph that ran.
    pub node: Arc<Node>,
    /// Its line in the log, from 1.
    pub line: u64,
    /// Its time as the NPU printed it, rounded down.
    pub usec: Micros,
    /// Its time on the core clock, which is finer than `usec`.
    pub cycles: Cycles,
    /// Since the batch began. `None` in the dialects that print no start.
    pub start: Option<Cycles>,
    /// The change in each counter, in the order of `RunInfo::pmu_ids`.
    pub pmu: Option<crate::pmu::Values>,
    /// Timing keys that have no field here, as printed: `op-pkts 46400 call-usec 400`.
    pub other_timings: Option<Box<str>>,
    /// What the executor knew and a device never logs.
    pub truth: Option<Arc<Truth>>,
    /// Where its cycles went in the code. Only the emulator knows.
    pub code: Option<Arc<CodeProfile>>,
    /// False where some of its events were lost, or may have been.
    pub complete: bool,
}

impl Op {
    /// A complete op that took no time.
    pub fn new(node: Arc<Node>) -> Self {
        let usec = Micros(0);
        let cycles = Cycles(0);
        Self {
            node,
            line: 0,
            usec,
            cycles,
            start: None,
            pmu: None,
            other_timings: None,
            truth: None,
            code: None,
            complete: true,
        }
    }

    /// Its op, operands and kernel, without the tensors' names.
    pub fn shape(&self) -> &Shape {
        &self.node.shape
    }

    /// When it ended, since the batch began. `None` where its start is unknown.
    pub fn end(&self) -> Option<Cycles> {
        Some(self.start? + self.cycles)
    }
}

/// Ops sent to a session in one message, with their times unwrapped and their events paired.
/// A batch is not a token: one pass over the graph can take many.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Batch {
    /// What the log had said of the run by the time this batch ended.
    pub run: Arc<RunInfo>,
    /// The session that ran it.
    pub session: Session,
    /// The NPUs that shared its ops with this one. `None` for a session that works alone.
    pub group: Option<Group>,
    /// Its first line in the log, from 1.
    pub line: u64,
    /// False for a chunk of ops that no batch line covers.
    pub has_batch_line: bool,
    /// Its batch line counts other ops than the log has. What the lost ones took is unknown.
    pub lost_ops: bool,
    /// Its dialect prints a batch line, and these ops have none.
    pub lost_batch_line: bool,
    /// Marker lines since the previous batch.
    pub markers: Vec<Marker>,
    /// In order of execution. They never overlap.
    pub ops: Vec<Op>,
    /// Whether the backend was tracing. An op of a traced batch can still have no spans.
    pub traced: bool,
    /// The threads that have events or lost some, by rising number.
    pub threads: Vec<ThreadTrace>,
    /// Event lines read, paired or not.
    pub events: u64,
    /// The cycle counter when the batch began. Without an OPBATCH line, the first op's start, unwrapped.
    pub counter_start: Option<Cycles>,
    /// The NPU's own time for the batch, overhead included. Only OPBATCH lines give it.
    pub usec: Option<Micros>,
    /// The same time as `usec`, on the core clock.
    pub cycles: Option<Cycles>,
    /// Host time from queuing the batch to reading its answer. Only `profile-batch` lines give it.
    pub round_trip: Option<Micros>,
    /// When its first line was written. The batch had ended by then.
    pub first_line_time: Option<HostTime>,
    /// When its last line was written.
    pub last_line_time: Option<HostTime>,
    /// The first line's time is when it reached `hexprof record`, and the last line's is unknown.
    pub timed_on_arrival: bool,
}

impl Batch {
    /// Each thread's spans that start inside `op`. Threads with none are left out.
    pub fn spans_of<'a>(&'a self, op: &Op) -> impl Iterator<Item = (&'a ThreadTrace, &'a [Span])> + use<'a> {
        let (start, end) = op.start.zip(op.end()).unwrap_or_default();
        let per_thread = self.threads.iter().map(move |thread| (thread, thread.spans_between(start, end)));
        per_thread.filter(|(_, spans)| !spans.is_empty())
    }

    /// Whether its batch line confirms that it has all its ops. The count alone does not: if this batch lost
    /// ops and the next one lost its batch line, the next one's ops fill the gap. They then have no start.
    pub fn is_counted_whole(&self) -> bool {
        let is_filled_up =
            matches!(&self.ops[..], [first, .., last] if first.start.is_some() && last.start.is_none());
        self.has_batch_line && !self.lost_ops && !is_filled_up
    }

    /// The core clock in MHz, which is cycles per microsecond.
    ///
    /// Without a batch line's own figures it is fitted to the ops. Their microseconds are rounded down,
    /// which would make short ops look fast, so the fit gives long ops the most weight.
    pub fn mhz(&self) -> Option<f64> {
        if let Some((usec, cycles)) = self.usec.zip(self.cycles).filter(|(u, c)| u.0 > 0 && c.0 > 0) {
            return Some(cycles.0 as f64 / usec.0 as f64);
        }
        let mut products = 0.0;
        let mut squares = 0.0;
        for op in &self.ops {
            let usec = op.usec.0 as f64;
            products += usec * op.cycles.0 as f64;
            squares += usec * usec;
        }
        (products > 0.0).then(|| products / squares)
    }

    /// The microseconds of one of its ops, with the fraction that the op's cycles show if the clock is known.
    pub fn fine_usec(&self, op: &Op) -> f64 {
        self.mhz().map_or(op.usec.0 as f64, |mhz| op.cycles.0 as f64 / mhz)
    }
}
