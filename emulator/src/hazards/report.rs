//! A hazard, as the user is told of it.

use std::fmt;

use crate::Frame;
use crate::fault::FrameText;

/// The frames of each side that the text shows.
const FRAMES_SHOWN: usize = 6;

/// A kind of hazard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum HazardKind {
    /// A read of what DMA may still be filling.
    ReadInFlight,
    /// A write to what DMA may still be reading or filling.
    WriteInFlight,
    /// A write to a descriptor that DMA may still be using.
    ChangedDescriptor,
    /// A second chain on an engine whose first may still run.
    SecondChain,
    /// Two threads on the same VTCM, one of them writing, with nothing that orders them.
    Race,
    /// An access or a transfer outside VTCM or a mapped buffer.
    OutOfBounds,
    /// A result that depends on what VTCM held before the op.
    StaleVtcm,
}

impl HazardKind {
    /// Its name in JSON.
    pub fn code(self) -> &'static str {
        match self {
            Self::ReadInFlight => "read-in-flight",
            Self::WriteInFlight => "write-in-flight",
            Self::ChangedDescriptor => "changed-descriptor",
            Self::SecondChain => "second-chain",
            Self::Race => "race",
            Self::OutOfBounds => "out-of-bounds",
            Self::StaleVtcm => "stale-vtcm",
        }
    }

    /// What is wrong, as the start of a sentence.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::ReadInFlight => "a read of data that DMA may still be filling",
            Self::WriteInFlight => "a write to data that DMA may still be moving",
            Self::ChangedDescriptor => "a change to a descriptor that DMA may still be using",
            Self::SecondChain => "a second DMA chain, while the thread's first may still run",
            Self::Race => "two threads use the same VTCM, one writing, with no synchronisation between them",
            Self::OutOfBounds => "an access outside the program's VTCM and every mapped buffer",
            Self::StaleVtcm => "the result depends on what VTCM held before the op",
        }
    }

    /// What the other side did.
    pub fn other_side(self) -> &'static str {
        if self == Self::Race { "the other access" } else { "the transfer was pushed" }
    }
}

/// A fault of the program that a device may hide.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hazard {
    /// What is wrong.
    pub kind: HazardKind,
    /// When it was first seen.
    pub cycle: u64,
    /// The first address that it concerns.
    pub address: u32,
    /// The same from the start of VTCM, if it is not below that.
    pub vtcm_offset: Option<u32>,
    /// The function that made the access, or called the import that did. It is not an inlined one.
    pub function: String,
    /// The access's call stack with inlined functions, the innermost first.
    pub frames: Vec<Frame>,
    /// The function that pushed the transfer, or made the other access.
    pub other_function: Option<String>,
    /// Its call stack.
    pub other_frames: Vec<Frame>,
}

impl Hazard {
    /// What happened and where, in lines. The hazard displays as its kind's code and then this.
    pub fn detail(&self) -> impl fmt::Display {
        fmt::from_fn(|f| {
            write!(f, "{}, at {:#010x}", self.kind.meaning(), self.address)?;
            if let Some(offset) = self.vtcm_offset {
                write!(f, " (VTCM + {offset:#x})")?;
            }
            write_frames(f, &self.frames)?;
            if !self.other_frames.is_empty() {
                write!(f, "\n  {}", self.kind.other_side())?;
            }
            write_frames(f, &self.other_frames)
        })
    }
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind.code(), self.detail())
    }
}

fn write_frames(f: &mut fmt::Formatter<'_>, frames: &[Frame]) -> fmt::Result {
    frames.iter().take(FRAMES_SHOWN).try_for_each(|frame| write!(f, "\n    in {}", FrameText(frame)))
}
