//! Where a batch lies on the log's one clock.

use std::ops::Range;

use hexprof_model::{Cycles, NSEC_PER_USEC, Op};

/// What a batch's position rests on. Inside a batch, times are measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Basis {
    /// The latest position that the host's timestamps allow.
    HostTime,
    /// The cycle counter, so the gap before it is only a lower bound.
    Counter,
    /// Nothing: it is laid end to end with the batch before it.
    #[default]
    Order,
}

/// Where a batch lies, in nanoseconds on the log's one clock. No selection changes it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Placement {
    /// When it began.
    pub start_ns: u64,
    /// When it ended.
    pub end_ns: u64,
    /// What its start was worked out from.
    pub basis: Basis,
    pub(super) ns_per_cycle: f64,
    pub(super) printed: Option<Printed>,
}

/// When a batch's first and last lines were written, counted from its start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Printed {
    pub(super) first_ns: u64,
    pub(super) last_ns: u64,
}

impl Placement {
    /// The moment `cycles` after the batch began.
    #[inline]
    pub fn at(&self, cycles: Cycles) -> u64 {
        /// Far past any real time, and small enough for an `i64`, which converts to a float in one instruction.
        const MAX_CYCLES: u64 = 1 << 56;
        /// Makes the cast below round to the nearest nanosecond.
        const HALF: f64 = 0.5;
        let offset = cycles.0.min(MAX_CYCLES).cast_signed() as f64 * self.ns_per_cycle + HALF;
        self.start_ns.saturating_add((offset as i64).cast_unsigned())
    }

    /// The window of each op, in order. Ops that have no start are laid end to end.
    pub fn windows<'a>(&'a self, ops: &'a [Op]) -> impl Iterator<Item = Range<u64>> + 'a {
        ops.iter().scan(self.start_ns, |latest, op| {
            let window = match op.start {
                Some(start) => self.at(start)..self.at(start + op.cycles),
                None if op.usec.0 > 0 => {
                    *latest..latest.saturating_add(op.usec.0.saturating_mul(NSEC_PER_USEC))
                }
                None => *latest..latest.saturating_add(self.at(op.cycles) - self.start_ns),
            };
            *latest = window.end;
            Some(window)
        })
    }

    /// When the host printed the batch's profile. `None` without host timestamps, and in dialects that print
    /// each op as it ends.
    pub fn printing(&self) -> Option<Range<u64>> {
        let Printed { first_ns, last_ns } = self.printed?;
        Some(self.start_ns.saturating_add(first_ns)..self.start_ns.saturating_add(last_ns))
    }

    /// On a clock that starts at `origin_ns`.
    #[must_use]
    pub fn since(self, origin_ns: u64) -> Self {
        let start_ns = self.start_ns.saturating_sub(origin_ns);
        Self { start_ns, end_ns: start_ns + self.length_ns(), ..self }
    }

    pub(super) fn length_ns(&self) -> u64 {
        self.end_ns - self.start_ns
    }
}
