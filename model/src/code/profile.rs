//! Where one op's cycles went, as the emulator saw it. Times are cycles since the op began.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Site, SourceFrame};
use crate::Direction;

/// Why a thread issued no packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stall {
    /// It needed a result of the packet before.
    Interlock,
    /// It waited for the second cache or for DDR, or flushed lines.
    CacheMiss,
    /// A scalar load from VTCM, a scatter or a gather.
    Vtcm,
    /// It waited for a transfer.
    DmaWait,
    /// It waited for HMX, or for the thread that drives it.
    HmxWait,
    /// The leading thread waited for the others.
    Join,
    /// Another thread waited for work.
    Idle,
}

impl Stall {
    /// In the order of [`Spent::stalls`], and of a capture's columns. A new cause goes last.
    pub const ALL: &[Self] =
        &[Self::Interlock, Self::CacheMiss, Self::Vtcm, Self::DmaWait, Self::HmxWait, Self::Join, Self::Idle];

    /// Its name in a table or a sentence.
    pub fn label(self) -> &'static str {
        match self {
            Self::Interlock => "interlock",
            Self::CacheMiss => "cache miss",
            Self::Vtcm => "VTCM access",
            Self::DmaWait => "DMA wait",
            Self::HmxWait => "HMX wait",
            Self::Join => "join",
            Self::Idle => "idle",
        }
    }
}

/// What threads spent at a site, summed over the threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spent {
    /// All their time there, with the stalls.
    pub cycles: u64,
    /// The packets that they ran, apart from spinning.
    pub packets: u64,
    /// Their scalar loads and stores in DDR buffers.
    pub scalar_ddr_accesses: u64,
    pub(super) stalls: [u64; Stall::ALL.len()],
}

impl Spent {
    /// The cycles lost to one cause.
    pub fn stall(&self, cause: Stall) -> u64 {
        self.stalls[cause as usize]
    }

    /// Sets the cycles lost to one cause.
    pub fn set_stall(&mut self, cause: Stall, cycles: u64) {
        self.stalls[cause as usize] = cycles;
    }

    /// Adds `other`, saturating.
    pub fn add(&mut self, other: &Self) {
        self.cycles = self.cycles.saturating_add(other.cycles);
        self.packets = self.packets.saturating_add(other.packets);
        self.scalar_ddr_accesses = self.scalar_ddr_accesses.saturating_add(other.scalar_ddr_accesses);
        for (sum, stall) in self.stalls.iter_mut().zip(other.stalls) {
            *sum = sum.saturating_add(stall);
        }
    }
}

/// A site, with the calls that led to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The packet of each call, the outermost first.
    pub callers: Arc<[Arc<Site>]>,
    /// Where the thread was.
    pub site: Arc<Site>,
}

impl Place {
    /// Places of one capture share their parts, so keep and pass on the same `Arc`s.
    pub fn new(callers: Arc<[Arc<Site>]>, site: Arc<Site>) -> Self {
        Self { callers, site }
    }

    /// Its own site, and then each call's, outwards.
    pub fn sites(&self) -> impl DoubleEndedIterator<Item = &Arc<Site>> {
        std::iter::once(&self.site).chain(self.callers.iter().rev())
    }

    /// The whole call stack with inlined functions, the innermost first.
    pub fn frames(&self) -> impl DoubleEndedIterator<Item = &SourceFrame> {
        self.sites().flat_map(|site| &site.frames)
    }
}

/// The time at one place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlaceTime {
    /// Where.
    pub place: Place,
    /// How much.
    pub spent: Spent,
}

/// A thread's time in an op.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ThreadTime {
    /// In order of creation. It is not the number in the backend's trace events.
    pub number: u32,
    /// What the program called it, which may be nothing.
    pub name: String,
    /// With its waits.
    pub cycles: u64,
    /// Of those, the ones in which it waited for work: [`Stall::Idle`].
    #[serde(default)]
    pub idle_cycles: u64,
}

/// One DMA descriptor, and the code that pushed it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Descriptor {
    /// The thread that pushed it.
    pub thread: u32,
    /// The `dmstart` or `dmlink`.
    pub place: Place,
    /// Whether it fills VTCM, empties it, or neither.
    pub direction: Direction,
    /// The length of a row.
    pub row_bytes: u32,
    /// The number of rows.
    pub rows: u32,
    /// When it was pushed.
    pub pushed: u64,
    /// When the engine worked on it.
    pub cycles: Range<u64>,
    /// How long its thread really waited for it.
    pub waited: u64,
}

impl Descriptor {
    /// All that it moves.
    pub fn bytes(&self) -> u64 {
        u64::from(self.row_bytes) * u64::from(self.rows)
    }
}

/// What a thread did in an [`Interval`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IntervalKind {
    /// It was in the function that starts at this place.
    Call(Place),
    /// It spun or slept.
    Wait(Stall),
    /// HMX made this many multiplies of one tile by one tile for it.
    Hmx(u64),
}

/// A stretch of one thread's time.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Interval {
    /// The thread's number.
    pub thread: u32,
    /// When.
    pub cycles: Range<u64>,
    /// What.
    pub kind: IntervalKind,
}

impl Interval {
    /// Its fields, in their order.
    pub fn new(thread: u32, cycles: Range<u64>, kind: IntervalKind) -> Self {
        Self { thread, cycles, kind }
    }
}

/// A part of the NPU that reaches memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum AccessEngine {
    /// Scalar loads and stores, and the system's functions.
    #[default]
    Scalar,
    /// The vector unit.
    Hvx,
    /// The matrix unit.
    Hmx,
    /// A DMA engine.
    Dma,
}

impl AccessEngine {
    /// Its name in a table or a sentence.
    pub fn label(self) -> &'static str {
        match self {
            Self::Scalar => "scalar",
            Self::Hvx => "HVX",
            Self::Hmx => "HMX",
            Self::Dma => "DMA",
        }
    }
}

/// A part of VTCM, and the last code in the op that read it or that wrote it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct VtcmUse {
    /// Its offsets, in whole blocks of 2 KiB.
    pub bytes: Range<u32>,
    /// The access.
    pub place: Place,
    /// What made it.
    pub engine: AccessEngine,
    /// Whether it was a write.
    pub written: bool,
}

/// All that the emulator knows of one op.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CodeProfile {
    /// Their cycles add up to those of the samples.
    pub threads: Vec<ThreadTime>,
    /// Every cycle of every thread. They are counted, not sampled at random.
    pub samples: Vec<PlaceTime>,
    /// The transfers that ended in the op.
    pub descriptors: Vec<Descriptor>,
    /// Long calls, waits and HMX jobs.
    pub intervals: Vec<Interval>,
    /// What was touched of VTCM.
    pub vtcm: Vec<VtcmUse>,
}

impl CodeProfile {
    /// How many entries it holds.
    pub fn records(&self) -> usize {
        self.threads.len()
            + self.samples.len()
            + self.descriptors.len()
            + self.intervals.len()
            + self.vtcm.len()
    }
}
