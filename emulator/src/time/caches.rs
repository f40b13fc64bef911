//! The tags of the caches. They hold no data, and only say how long an access waits.

use super::costs::LINE_BYTES;
use super::{Costs, Ticks};

/// 32 KiB in lines of 64 bytes.
const LEVEL1_SETS: usize = 128;
const LEVEL1_WAYS: usize = 4;
const LEVEL1_LINE_BYTES: u32 = 64;
/// 1 MiB.
const LEVEL2_SETS: usize = 2048;
const LEVEL2_WAYS: usize = 4;
/// No line has this number.
const EMPTY: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct CacheLine {
    number: u32,
    /// When its data arrives, which for a prefetched line may still be ahead.
    arrival: Ticks,
}

/// The most recently used line comes first.
type Set = [CacheLine; LEVEL2_WAYS];

const EMPTY_SET: Set = [CacheLine { number: EMPTY, arrival: 0 }; LEVEL2_WAYS];

/// A first cache, shared by all threads. In each set, the number of the most recently used line comes first.
#[derive(Clone)]
struct Level1(Box<[[u32; LEVEL1_WAYS]; LEVEL1_SETS]>);

impl Level1 {
    fn new() -> Self {
        Self(Box::new([[EMPTY; _]; _]))
    }

    /// Whether it held the address. It does afterwards.
    #[inline(always)]
    fn take_in(&mut self, address: u32) -> bool {
        let number = address / LEVEL1_LINE_BYTES;
        let set = &mut self.0[number as usize % LEVEL1_SETS];
        set[0] == number || bring_forward(set, number)
    }

    fn drop_line(&mut self, address: u32) {
        let number = address / LEVEL1_LINE_BYTES;
        let set = &mut self.0[number as usize % LEVEL1_SETS];
        set.iter_mut().filter(|tag| **tag == number).for_each(|tag| *tag = EMPTY);
    }
}

/// Puts a line first in its set. False if it was not in the set.
#[inline(never)]
fn bring_forward(set: &mut [u32; LEVEL1_WAYS], number: u32) -> bool {
    let mut moved = number;
    set.iter_mut().any(|tag| {
        moved = std::mem::replace(tag, moved);
        moved == number
    })
}

#[derive(Clone)]
pub(crate) struct Caches {
    code: Level1,
    /// Vector accesses pass it by.
    data: Level1,
    level2: Vec<Set>,
    /// When the bus has served the prefetches asked for so far.
    prefetched_until: Ticks,
}

impl Caches {
    pub(crate) fn new() -> Self {
        Self {
            code: Level1::new(),
            data: Level1::new(),
            level2: vec![EMPTY_SET; LEVEL2_SETS],
            prefetched_until: 0,
        }
    }

    /// The stall of a scalar load.
    #[inline(always)]
    pub(crate) fn scalar_load(&mut self, address: u32, now: Ticks, costs: &Costs) -> Ticks {
        if self.data.take_in(address) { 0 } else { self.miss_level1(address, now, costs) }
    }

    /// The stall before the packet at `address`.
    #[inline(always)]
    pub(crate) fn fetch_code(&mut self, address: u32, now: Ticks, costs: &Costs) -> Ticks {
        if self.code.take_in(address) { 0 } else { self.miss_level1(address, now, costs) }
    }

    #[inline(never)]
    fn miss_level1(&mut self, address: u32, now: Ticks, costs: &Costs) -> Ticks {
        costs.level2 + self.fetch(address, now + costs.ddr_latency).saturating_sub(now)
    }

    /// The stall of a vector load.
    #[inline]
    pub(crate) fn vector_load(&mut self, address: u32, now: Ticks, costs: &Costs) -> Ticks {
        costs.vector_level2 + self.fetch(address, now + costs.vector_miss).saturating_sub(now)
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
        for offset in (0..LINE_BYTES).step_by(LEVEL1_LINE_BYTES as usize) {
            self.data.drop_line(start + offset);
        }
        let number = address / LINE_BYTES;
        for line in self.set(number).iter_mut().filter(|line| line.number == number) {
            line.number = EMPTY;
        }
    }

    pub(crate) fn invalidate_all(&mut self) {
        self.data.0.fill([EMPTY; _]);
        self.level2.fill(EMPTY_SET);
    }

    /// When a line's data is there. A line that is missing is taken in, to arrive at `arrival`.
    #[inline]
    fn fetch(&mut self, address: u32, arrival: Ticks) -> Ticks {
        let number = address / LINE_BYTES;
        let set = self.set(number);
        if set[0].number != number {
            let way = set.iter().position(|line| line.number == number);
            let mut moved = way.map_or(CacheLine { number, arrival }, |way| set[way]);
            for line in set.iter_mut().take(way.map_or(LEVEL2_WAYS, |way| way + 1)) {
                moved = std::mem::replace(line, moved);
            }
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
