//! Sums of one log's counters, without the ops whose values no hardware can have counted.

use hexprof_model::pmu::event;
use hexprof_model::pmu::{COUNTERS, Ids, Values};
use hexprof_model::{Cycles, Micros, Op};
use serde::Serialize;

use super::metric::TRACED;

/// The counters are read a little before and after the cycle counter, which matters for tiny ops.
const READ_OUT_CYCLES: u64 = 2000;

/// An op this long overflows a 32-bit counter that eight threads advance on every cycle.
const MAY_WRAP_CYCLES: u64 = 1 << 29;

/// A generous bound on how often an event can happen in one core cycle.
fn max_per_cycle(id: u16) -> u64 {
    /// The manuals know of four packets in a cycle.
    const MAX_PACKETS: u64 = 8;
    /// Enough for twelve threads, with events that count twice.
    const MAX_OF_ANY_EVENT: u64 = 32;
    match id {
        // It counts the core cycles of a single unit.
        event::HMX_ACTIVE => 1,
        event::COMMITTED_PKT_ANY => MAX_PACKETS,
        _ => MAX_OF_ANY_EVENT,
    }
}

/// How it is known which events a log's eight slots hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Origin {
    /// The log states them.
    Log,
    /// By the user.
    Stated,
    /// The backend's defaults, for want of better.
    Assumed,
}

/// The events of a run's eight slots, and what was wrong with their values.
#[derive(Clone, Debug)]
pub(super) struct EventSet {
    pub(super) ids: Ids,
    pub(super) origin: Origin,
    /// False for a slot that the executor does not model.
    pub(super) known: [bool; COUNTERS],
    pub(super) first_impossible: Option<Impossible>,
    pub(super) long_ops: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Impossible {
    pub(super) line: u64,
    pub(super) op: String,
    pub(super) id: u16,
    pub(super) value: u32,
    pub(super) cycles: Cycles,
}

impl EventSet {
    pub(super) fn new(ids: Ids, origin: Origin, known: [bool; COUNTERS]) -> Self {
        Self { ids, origin, known, first_impossible: None, long_ops: 0 }
    }

    pub(super) fn slot_of(&self, id: u16) -> Option<usize> {
        (0..self.ids.len()).find(|&slot| self.ids[slot] == id && self.known[slot])
    }

    /// One impossible value discredits all eight: forks store other data in them.
    pub(super) fn admit(&mut self, op: &Op, values: &Values) -> bool {
        let cycles = op.cycles.0.saturating_add(READ_OUT_CYCLES);
        let mut slots = self.ids.into_iter().zip(*values);
        let too_many = slots.find(|&(id, value)| u64::from(value) > cycles.saturating_mul(max_per_cycle(id)));
        if let Some((id, value)) = too_many
            && self.first_impossible.is_none()
        {
            let line = op.line;
            let cycles = op.cycles;
            self.first_impossible = Some(Impossible { line, op: op.shape().op.clone(), id, value, cycles });
        }
        self.long_ops += u64::from(op.cycles.0 >= MAY_WRAP_CYCLES);
        too_many.is_none()
    }
}

/// Sums over some ops: of eight counters, or of three engines' busy cycles.
#[derive(Clone, Copy, Debug)]
pub(super) struct OpSums<const N: usize> {
    pub(super) ops: u64,
    pub(super) usec: Micros,
    pub(super) cycles: Cycles,
    pub(super) values: [u64; N],
}

impl<const N: usize> Default for OpSums<N> {
    fn default() -> Self {
        Self { ops: 0, usec: Micros(0), cycles: Cycles(0), values: [0; N] }
    }
}

impl<const N: usize> OpSums<N> {
    fn add(&mut self, op: &Op, values: [u64; N]) {
        self.ops += 1;
        self.usec += op.usec;
        self.cycles += op.cycles;
        for (sum, value) in self.values.iter_mut().zip(values) {
            *sum = sum.saturating_add(value);
        }
    }
}

/// What one op counted, and the index of its [`EventSet`].
#[derive(Clone, Copy)]
pub(super) struct Counted {
    pub(super) set: usize,
    pub(super) values: Values,
}

/// One group's ops in one log, or all of that log's.
#[derive(Clone, Debug, Default)]
pub(super) struct CounterSums {
    pub(super) every: OpSums<0>,
    /// By event set.
    pub(super) counted: Vec<OpSums<COUNTERS>>,
    pub(super) traced: OpSums<{ TRACED.len() }>,
    pub(super) impossible_ops: u64,
}

/// A group's sums in the log with this index.
#[derive(Clone, Copy)]
pub(super) struct LogSums<'a> {
    pub(super) log: usize,
    pub(super) sums: &'a CounterSums,
}

impl CounterSums {
    pub(super) fn add(&mut self, op: &Op, counted: Option<Counted>, traced: Option<[u64; TRACED.len()]>) {
        self.every.add(op, []);
        if let Some(Counted { set, values }) = counted {
            if self.counted.len() <= set {
                self.counted.resize(set + 1, OpSums::default());
            }
            self.counted[set].add(op, values.map(u64::from));
        }
        if let Some(busy) = traced {
            self.traced.add(op, busy);
        }
    }
}
