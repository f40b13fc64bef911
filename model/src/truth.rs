//! What the executor knows of an op and a device never logs. Times are cycles since the op began.

use serde::Serialize;

use crate::{Cycles, KernelParams};

/// How a simulated op really ran. Tests hold what is inferred from events against it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Truth {
    /// The path, the op's own params and the tiling, as `window planner cost ct 26 …`.
    pub plan: KernelParams,
    /// Its layout in VTCM.
    pub regions: Vec<Region>,
    /// Each thread's transfers are in the order of its DMA spans.
    pub transfers: Vec<Transfer>,
    /// Every time that one of its threads spun.
    pub waits: Vec<Wait>,
}

/// A named part of VTCM.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Region {
    /// What the kernel keeps there.
    pub name: String,
    /// In bytes, from the start of VTCM.
    pub offset: u64,
    /// Its size.
    pub bytes: u64,
}

impl Region {
    /// `bytes` of VTCM from `offset` on.
    pub fn new(name: impl Into<String>, offset: u64, bytes: u64) -> Self {
        Self { name: name.into(), offset, bytes }
    }
}

/// Which way a DMA descriptor moves its data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Direction {
    /// From DDR into VTCM.
    #[default]
    Read,
    /// From VTCM into DDR.
    Write,
    /// From DDR to DDR.
    Copy,
}

/// One DMA descriptor, and the time that the engine really spent on it. A placeholder has 0 bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// The thread that pushed it.
    pub thread: u16,
    /// Which way it moved the data.
    pub direction: Direction,
    /// The operand in DDR: an index into the op's inputs, and then its outputs.
    pub operand: u8,
    /// How much it moved.
    pub bytes: u64,
    /// When the engine began it.
    pub start: Cycles,
    /// When the engine finished it.
    pub end: Cycles,
}

/// What a thread waited for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WaitCause {
    /// One of its own transfers.
    #[default]
    Dma,
    /// A job of the matrix unit.
    Hmx,
    /// Thread 0 waits for the other threads of a parallel step.
    Join,
}

/// A time that a thread really spun.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wait {
    /// The thread that spun.
    pub thread: u16,
    /// What it waited for.
    pub cause: WaitCause,
    /// When it began to spin.
    pub start: Cycles,
    /// When it could go on.
    pub end: Cycles,
}
