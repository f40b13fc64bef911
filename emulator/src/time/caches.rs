//! The tags of the data caches. They hold no data, and only say how long an access waits.

use super::costs::LINE_BYTES;
use super::{Costs, Ticks};

/// 32 KiB in lines of 64 bytes, shared by all threads. Vector accesses pass it by.
const LEVEL1_LINES: usize = 512;
const LEVEL1_LINE_BYTES: u32 = 64;
/// 1 MiB.
const LEVEL2_SETS: usize = 2048;
const LEVEL2_WAYS: usize = 4;
/// No line has this number.
const EMPTY: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Line {
    number: u32,
    /// When its data arrives, which for a prefetched line may still be ahead.
    arrival: Ticks,
}

/// The most recently used line comes first.
type Set = [Line; LEVEL2_WAYS];

const EMPTY_SET: Set = [Line { number: EMPTY, arrival: 0 }; LEVEL2_WAYS];

#[derive(Clone)]
pub(crate) struct Caches {
    level1: Box<[u32; LEVEL1_LINES]>,
    level2: Vec<Set>,
    /// When the bus has served the prefetches asked for so far.
    prefetched_until: Ticks,
}

impl Caches {
    pub(crate) fn new() -> Self {
        let level1 = Box::new([EMPTY; LEVEL1_LINES]);
        Self { level1, level2: vec![EMPTY_SET; LEVEL2_SETS], prefetched_until: 0 }
    }

    /// The stall of a scalar load.
    #[inline(always)]
    pub(crate) fn scalar_load(&mut self, address: u32, now: Ticks, costs: &Costs) -> Ticks {
        let number = address / LEVEL1_LINE_BYTES;
        let tag = &mut self.level1[number as usize % LEVEL1_LINES];
        if *tag == number {
            return 0;
        }
        *tag = number;
        costs.level2 + self.fetch(address, now + costs.ddr_latency).saturating_sub(now)
    }

    /// The stall of a vector load.
    #[inline]
    pub(crate) fn vector_load(&mut self, address: u32, now: Ticks, costs: &Costs) -> Ticks {
        costs.vector_level2 + self.fetch(address, now + costs.ddr_latency).saturating_sub(now)
    }

    /// The stall of a store. One that misses does not wait for the line, but takes its turn on the bus.
    #[inline]
    pub(crate) fn store(&mut self, address: u32, now: Ticks, costs: &Costs) -> Ticks {
        let written = now + costs.vector_ddr_line;
        if self.fetch(address, written) == written { costs.vector_ddr_line } else { 0 }
    }

    /// The stall of a library routine that streams through memory with a prefetch of its own.
    pub(crate) fn stream(&mut self, address: u32, bytes: u32, now: Ticks, costs: &Costs) -> Ticks {
        let mut stall = 0;
        for line in lines(address, bytes) {
            stall += self.store(line, now + stall, costs);
        }
        stall
    }

    /// Starts to fetch the lines of a range.
    pub(crate) fn prefetch(&mut self, address: u32, bytes: u32, now: Ticks, costs: &Costs) {
        for line in lines(address, bytes) {
            let turn = self.prefetched_until.max(now) + costs.ddr_line;
            let arrival = turn + costs.ddr_latency;
            if self.fetch(line, arrival) == arrival {
                self.prefetched_until = turn;
            }
        }
    }

    /// Drops one line from both caches.
    pub(crate) fn invalidate(&mut self, address: u32) {
        let start = address / LINE_BYTES * LINE_BYTES;
        for number in (start / LEVEL1_LINE_BYTES..).take((LINE_BYTES / LEVEL1_LINE_BYTES) as usize) {
            let tag = &mut self.level1[number as usize % LEVEL1_LINES];
            if *tag == number {
                *tag = EMPTY;
            }
        }
        let number = address / LINE_BYTES;
        for line in self.set(number).iter_mut().filter(|line| line.number == number) {
            line.number = EMPTY;
        }
    }

    pub(crate) fn invalidate_all(&mut self) {
        self.level1.fill(EMPTY);
        self.level2.fill(EMPTY_SET);
    }

    /// When a line's data is there. A line that is missing is taken in, to arrive at `arrival`.
    #[inline]
    fn fetch(&mut self, address: u32, arrival: Ticks) -> Ticks {
        let number = address / LINE_BYTES;
        let set = self.set(number);
        if set[0].number != number {
            let way = set.iter().position(|line| line.number == number);
            let line = way.map_or(Line { number, arrival }, |way| set[way]);
            set.copy_within(..way.unwrap_or(LEVEL2_WAYS - 1), 1);
            set[0] = line;
        }
        set[0].arrival
    }

    /// The upper bits are folded in, since a device indexes by physical pages, which are scattered.
    #[inline]
    fn set(&mut self, number: u32) -> &mut Set {
        let number = number as usize;
        &mut self.level2[(number ^ (number / LEVEL2_SETS)) % LEVEL2_SETS]
    }
}

/// The address of each line that a range touches.
fn lines(address: u32, bytes: u32) -> impl Iterator<Item = u32> {
    let count =
        if bytes == 0 { 0 } else { (address % LINE_BYTES).saturating_add(bytes).div_ceil(LINE_BYTES) };
    (0..count).map(move |line| address.wrapping_add(line * LINE_BYTES))
}
