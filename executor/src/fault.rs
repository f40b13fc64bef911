//! What a device hides, and the executor stops at.

use std::fmt;

use hexprof_model::EventKind;
use hexprof_model::figures::count;

use crate::TILE_BYTES;
use crate::dma::RING_CAPACITY;
use crate::program::MAX_COMMANDS;

/// Who touches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Actor {
    /// A step of vector work, with the tile index that the kernel gave as its info.
    Hvx {
        /// The HVX thread that takes the step.
        thread: u16,
        /// The kind of span that traces it. `None` if it is not traced.
        event: Option<EventKind>,
        /// The index that the kernel gave the step.
        tile: u64,
    },
    /// A thread's descriptor, counted from 0 within the op.
    Dma {
        /// The HVX thread whose ring holds it.
        thread: u16,
        /// How many that thread pushed before it.
        descriptor: u64,
    },
    /// Thread 0 pushes every job. They count from 0 within the op.
    Hmx {
        /// How many jobs were pushed before it.
        job: u64,
    },
}

impl Actor {
    pub(crate) fn thread(self) -> u16 {
        match self {
            Self::Hvx { thread, .. } | Self::Dma { thread, .. } => thread,
            Self::Hmx { .. } => 0,
        }
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "thread {}'s ", self.thread())?;
        match *self {
            Self::Hvx { event, tile, .. } => {
                write!(
                    f,
                    "{} of tile {tile}",
                    event.and_then(EventKind::known_name).unwrap_or("untraced step")
                )
            }
            Self::Dma { descriptor, .. } => write!(f, "DMA descriptor {descriptor}"),
            Self::Hmx { job } => write!(f, "HMX job {job}"),
        }
    }
}

/// A place in VTCM.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// The name that the plan gives the region.
    pub region: String,
    /// From the region's start.
    pub byte: u64,
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "region \"{}\" at tile {} (byte {})", self.region, self.byte / TILE_BYTES, self.byte)
    }
}

/// A bug in a kernel, or a limit that it ran into.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// A region of the plan ends beyond the chip's VTCM.
    #[error(
        "VTCM overflow: region \"{region}\" ends at byte {}, and the chip has {}: make the tiles smaller",
        count(*end), count(*size)
    )]
    VtcmOverflow {
        /// The region's name.
        region: String,
        /// Where it ends, in bytes from VTCM's start.
        end: u64,
        /// The chip's VTCM, in bytes.
        size: u64,
    },
    /// An access ends beyond its buffer or its region.
    #[error("VTCM overflow: {actor} takes {bytes} bytes of {site}, where {room} are left")]
    RegionOverflow {
        /// Who made the access.
        actor: Actor,
        /// Where it starts.
        site: Site,
        /// How many bytes it takes.
        bytes: u64,
        /// How many bytes are left from there.
        room: u64,
    },
    /// The kernel asked for a region by a name that the plan does not have.
    #[error("the plan has no region \"{0}\"")]
    NoRegion(String),
    /// A buffer is used as elements that its start or its length does not fit.
    #[error("{actor} takes {site} as elements of {size} bytes, and its start or length does not fit them")]
    Misaligned {
        /// Who made the access.
        actor: Actor,
        /// Where the buffer starts.
        site: Site,
        /// The size of one element, in bytes.
        size: usize,
    },
    /// An access ends beyond its tensor.
    #[error("{actor} reaches byte {end} of operand {operand}, which has {size}")]
    DdrOverflow {
        /// Who made the access.
        actor: Actor,
        /// The tensor's index among the op's inputs and then its outputs.
        operand: u8,
        /// Where the access ends, in bytes from the tensor's start.
        end: u64,
        /// The bytes that the tensor spans.
        size: u64,
    },
    /// A thread pushed a descriptor while its DMA ring was full.
    #[error(
        "full DMA ring: {actor}, for {target}, finds {RING_CAPACITY} unpopped, and a device would drop it: \
         pop before pushing more"
    )]
    DmaRingFull {
        /// The descriptor that found no room.
        actor: Actor,
        /// Its end in VTCM, in words.
        target: String,
    },
    /// A transfer has both ends in VTCM.
    #[error("{actor} goes from VTCM to VTCM: one end must be in DDR")]
    NoDdrEnd {
        /// The descriptor of that transfer.
        actor: Actor,
    },
    /// A job was pushed while the HMX ring was full.
    #[error("full HMX ring: {actor} finds no free slot: pop before pushing more")]
    HmxRingFull {
        /// The job that found no room.
        actor: Actor,
    },
    /// Bytes were read while the transfer or the job that writes them could still be running.
    #[error("read before pop: {actor} reads {site} before {pending}, which fills it, is popped")]
    ReadBeforePop {
        /// Who read them.
        actor: Actor,
        /// Where they are.
        site: Site,
        /// The transfer or job that was not yet popped.
        pending: Actor,
    },
    /// Bytes were written while a transfer or a job could still be using them.
    #[error("overwritten in use: {actor} writes {site} while {pending} still uses it: pop that first")]
    OverwrittenInUse {
        /// Who wrote them.
        actor: Actor,
        /// Where they are.
        site: Site,
        /// The transfer or job that was not yet popped.
        pending: Actor,
    },
    /// Two threads used the same bytes in one parallel step, and at least one wrote them.
    #[error(
        "race: {actor} and {other} share {site} in one parallel step, and one writes it: join between them"
    )]
    Race {
        /// One of the two.
        actor: Actor,
        /// Where the bytes are.
        site: Site,
        /// The other of the two.
        other: Actor,
    },
    /// The op ended while a ring was not empty.
    #[error("the op ends before {pending} is popped")]
    Unfinished {
        /// The oldest transfer or job in that ring.
        pending: Actor,
    },
    /// An HMX job did other work than it is timed for.
    #[error("{actor} declares {declared:?} multiplies and stores, and performs {performed:?}")]
    Miscounted {
        /// The job at fault.
        actor: Actor,
        /// The multiplies and the stores that it was pushed with.
        declared: (u64, u64),
        /// The multiplies and the stores that it made.
        performed: (u64, u64),
    },
    /// A parallel step asked for no threads, or for more than the chip has.
    #[error("a parallel step asks for {asked} threads, and the chip has {available}")]
    Threads {
        /// The threads that the step asked for.
        asked: u64,
        /// The chip's HVX threads.
        available: u32,
    },
    /// The op's program is longer than the executor will hold in memory.
    #[error(
        "the op takes more than {} steps, the executor's limit: make its tiles larger or its dims smaller",
        count(MAX_COMMANDS)
    )]
    TooManySteps,
}
