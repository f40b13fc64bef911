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
    Hvx { thread: u16, event: Option<EventKind>, tile: u64 },
    /// A thread's descriptor, counted from 0 within the op.
    Dma { thread: u16, descriptor: u64 },
    /// Thread 0 pushes every job. They count from 0 within the op.
    Hmx { job: u64 },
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
    #[error(
        "VTCM overflow: region \"{region}\" ends at byte {}, and the chip has {}: make the tiles smaller",
        count(*end), count(*size)
    )]
    VtcmOverflow { region: String, end: u64, size: u64 },
    #[error("VTCM overflow: {actor} takes {bytes} bytes of {site}, where {room} are left")]
    RegionOverflow { actor: Actor, site: Site, bytes: u64, room: u64 },
    #[error("the plan has no region \"{0}\"")]
    NoRegion(String),
    #[error("{actor} takes {site} as elements of {size} bytes, and its start or length does not fit them")]
    Misaligned { actor: Actor, site: Site, size: usize },
    #[error("{actor} reaches byte {end} of operand {operand}, which has {size}")]
    DdrOverflow { actor: Actor, operand: u8, end: u64, size: u64 },
    #[error(
        "full DMA ring: {actor}, for {target}, finds {RING_CAPACITY} unpopped, and a device would drop it: \
         pop before pushing more"
    )]
    DmaRingFull { actor: Actor, target: String },
    #[error("{actor} goes from VTCM to VTCM: one end must be in DDR")]
    NoDdrEnd { actor: Actor },
    #[error("full HMX ring: {actor} finds no free slot: pop before pushing more")]
    HmxRingFull { actor: Actor },
    #[error("read before pop: {actor} reads {site} before {pending}, which fills it, is popped")]
    ReadBeforePop { actor: Actor, site: Site, pending: Actor },
    #[error("overwritten in use: {actor} writes {site} while {pending} still uses it: pop that first")]
    OverwrittenInUse { actor: Actor, site: Site, pending: Actor },
    #[error(
        "race: {actor} and {other} share {site} in one parallel step, and one writes it: join between them"
    )]
    Race { actor: Actor, site: Site, other: Actor },
    #[error("the op ends before {pending} is popped")]
    Unfinished { pending: Actor },
    #[error("{actor} declares {declared:?} multiplies and stores, and performs {performed:?}")]
    Miscounted { actor: Actor, declared: (u64, u64), performed: (u64, u64) },
    #[error("a parallel step asks for {asked} threads, and the chip has {available}")]
    Threads { asked: u64, available: u32 },
    #[error(
        "the op takes more than {} steps, the executor's limit: make its tiles larger or its dims smaller",
        count(MAX_COMMANDS)
    )]
    TooManySteps,
}
