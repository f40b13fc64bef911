//! Sums of one log's counters, without the ops whose values no hardware can have counted.

use hexprof_model::pmu::Ids;
use hexprof_model::{Cycles, Micros, Op};

use super::Origin;

/// The counters are read a little before and after the cycle counter, which matters for tiny ops.
const READ_OUT_CYCLES: u64 = 2000;

/// An op this long overflows a 32-bit counter that eight threads advance on every cycle.
const MAY_WRAP_CYCLES: u64 = 1 << 29;

/// A generous bound on how often an event can happen in one core cycle.
fn most_per_cycle(id: u16) -> u64 {
    match id {
        // HMX_ACTIVE counts core cycles of a single unit.
        0x200 => 1,
        // COMMITTED_PKT_ANY: the manuals know of four packets in a cycle.
        0x3 => 8,
        // Up to twelve threads, with events that count twice.
        _ => 32,
    }
}

/// The events of a run's eight slots, and what was wrong with their values.
#[derive(Clone, Debug)]
pub(super) struct EventSet {
    pub(super) ids: Ids,
    pub(super) origin: Origin,
    /// False for a slot that the executor does not model.
    pub(super) known: [bool; 8],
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
    pub(super) fn new(ids: Ids, origin: Origin, known: [bool; 8]) -> Self {
        Self { ids, origin, known, first_impossible: None, long_ops: 0 }
    }

    pub(super) fn slot_of(&self, id: u16) -> Option<usize> {
        (0..self.ids.len()).find(|&slot| self.ids[slot] == id && self.known[slot])
    }

    /// One impossible value discredits all eight: forks store other data in them.
    pub(super) fn admit(&mut self, op: &Op, values: &[u32; 8]) -> bool {
        let cycles = op.cycles.0.saturating_add(READ_OUT_CYCLES);
        let mut slots = self.ids.into_iter().zip(*values);
        let too_many =
            slots.find(|&(id, value)| u64::from(value) > cycles.saturating_mul(most_per_cycle(id)));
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
pub(super) struct Sums<const N: usize> {
    pub(super) ops: u64,
    pub(super) usec: Micros,
    pub(super) cycles: Cycles,
    pub(super) values: [u64; N],
}

impl<const N: usize> Default for Sums<N> {
    fn default() -> Self {
        Self { ops: 0, usec: Micros(0), cycles: Cycles(0), values: [0; N] }
    }
}

impl<const N: usize> Sums<N> {
    fn add(&mut self, op: &Op, values: [u64; N]) {
        self.ops += 1;
        self.usec += op.usec;
        self.cycles += op.cycles;
        for (sum, value) in self.values.iter_mut().zip(values) {
            *sum = sum.saturating_add(value);
        }
    }
}

/// One group's ops in one log, or all of that log's.
#[derive(Clone, Debug, Default)]
pub(super) struct CounterSums {
    pub(super) every: Sums<0>,
    /// By event set.
    pub(super) counted: Vec<Sums<8>>,
    pub(super) traced: Sums<3>,
    pub(super) impossible_ops: u64,
}

impl CounterSums {
    pub(super) fn add(&mut self, op: &Op, counted: Option<(usize, [u32; 8])>, traced: Option<[u64; 3]>) {
        self.every.add(op, []);
        if let Some((set, values)) = counted {
            if self.counted.len() <= set {
                self.counted.resize(set + 1, Sums::default());
            }
            self.counted[set].add(op, values.map(u64::from));
        }
        if let Some(busy) = traced {
            self.traced.add(op, busy);
        }
    }
}
