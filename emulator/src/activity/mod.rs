//! What the machine did, cut into segments at the program's own reads of the timer.
//!
//! The emulator knows nothing of ops. But a program that times its ops reads the timer before and after each,
//! so an op is a run of whole segments. Times are cycles since the machine began.

mod calls;
mod recorder;
mod tallies;

use std::ops::Range;

use hexprof_model::Direction;

pub(crate) use calls::CallStack;
pub(crate) use recorder::Recorder;
pub(crate) use tallies::Tallies;

/// A call stack. [`crate::Machine::caller`] unwinds it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StackId(pub(crate) u32);

/// A packet or an import, with the calls that led to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Site {
    /// The guest's address. [`crate::Machine::frames_at`] names it.
    pub address: u32,
    /// The stack of the function that holds it.
    pub stack: StackId,
}

/// Why a thread did not issue a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stall {
    /// It needed a result of the packet before.
    Interlock,
    /// It waited for the second cache or for DDR, or flushed lines.
    CacheMiss,
    /// A scalar load from VTCM, a scatter or a gather.
    Vtcm,
    /// It waited for a transfer.
    Dma,
    /// It waited for HMX, or for the thread that drives it.
    Hmx,
    /// The leading thread waited for the others.
    Join,
    /// Another thread waited for work, or for its fellows.
    Idle,
}

impl Stall {
    /// In the order of [`Sample::stalls`].
    pub const ALL: [Self; 7] =
        [Self::Interlock, Self::CacheMiss, Self::Vtcm, Self::Dma, Self::Hmx, Self::Join, Self::Idle];
}

/// A part of the NPU that reaches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Accessor {
    /// A thread's scalar loads and stores, and its imports.
    Scalar,
    /// A thread's vector unit.
    Hvx,
    /// The matrix unit.
    Hmx,
    /// A DMA engine.
    Dma,
}

/// All that happened between two reads of the timer.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Segment {
    /// Its first and last cycle.
    pub cycles: Range<u64>,
    /// The threads that lived in it.
    pub threads: Vec<SegmentThread>,
    /// Every cycle of every thread, waits too.
    pub samples: Vec<Sample>,
    /// The transfers that ended in it.
    pub transfers: Vec<Transfer>,
    /// The times at which HVX and HMX were at work.
    pub spans: Vec<UnitSpan>,
    /// The times at which threads spun or slept.
    pub waits: Vec<Wait>,
    /// The calls that ended in it and took at least 2,000 cycles, and those still open at its end.
    pub calls: Vec<CallSpan>,
    /// The parts of VTCM that were read or written, in blocks of 2 KiB, each with its last user.
    pub touched: Vec<Touched>,
}

/// A thread in a segment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SegmentThread {
    /// Its number in order of creation, which the other parts of the segment use.
    pub number: u32,
    /// The name that the program gave it.
    pub name: String,
    /// It runs the call or took the request, so a log knows it as thread 0.
    pub leads: bool,
    /// It has locked or used HMX.
    pub uses_hmx: bool,
}

/// One thread's time at one site.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sample {
    /// The thread's number.
    pub thread: u32,
    /// Where it was.
    pub site: Site,
    /// How often it ran the packet, apart from spinning.
    pub packets: u64,
    /// All its time there, with the stalls.
    pub cycles: f64,
    /// Cycles for each of [`Stall::ALL`].
    pub stalls: [f64; Stall::ALL.len()],
    /// Its scalar loads and stores in shared buffers and large heap blocks.
    pub scalar_ddr_accesses: u64,
}

/// One DMA descriptor.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// The thread that pushed it.
    pub thread: u32,
    /// The `dmstart` or `dmlink`.
    pub site: Site,
    /// Whether it fills VTCM, empties it, or neither.
    pub direction: Direction,
    /// The first byte read.
    pub source: u32,
    /// The first byte written.
    pub destination: u32,
    /// The length of a row.
    pub row_bytes: u32,
    /// The number of rows.
    pub rows: u32,
    /// When it was pushed.
    pub pushed: u64,
    /// When the engine worked on it.
    pub cycles: Range<u64>,
    /// How long its thread waited for the engine while this was the oldest descriptor.
    pub waited: u64,
}

/// A run of vector packets or of tile multiplies, with no long gap.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnitSpan {
    /// The thread's number.
    pub thread: u32,
    /// [`Accessor::Hvx`] or [`Accessor::Hmx`].
    pub unit: Accessor,
    /// When it was.
    pub cycles: Range<u64>,
    /// HMX's multiplies of one tile by one tile.
    pub tile_multiplies: u64,
}

/// A time in which a thread spun or slept.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wait {
    /// The thread's number.
    pub thread: u32,
    /// What it waited for.
    pub cause: Stall,
    /// When it was.
    pub cycles: Range<u64>,
}

/// One call of a function, cut to the segment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallSpan {
    /// The thread's number.
    pub thread: u32,
    /// The function's first packet, with the stack inside it.
    pub callee: Site,
    /// When it was.
    pub cycles: Range<u64>,
}

/// A part of VTCM that was used.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Touched {
    /// Its offsets in VTCM.
    pub bytes: Range<u32>,
    /// The last access to it.
    pub site: Site,
    /// What made that access.
    pub unit: Accessor,
    /// Whether it was written, or else read.
    pub written: bool,
}
