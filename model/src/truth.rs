//! What the executor knows of an op and a device never logs. Times are cycles since the op began.

use serde::Serialize;

use crate::{Cycles, KernelParams};

#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Truth {
    /// The path, the op's own params and the tiling, as `window planner cost ct 26 …`.
    pub plan: KernelParams,
    pub regions: Vec<Region>,
    /// Each thread's transfers are in the order of its DMA spans.
    pub transfers: Vec<Transfer>,
    pub waits: Vec<Wait>,
}

/// A named part of VTCM.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Region {
    pub name: String,
    pub offset: u64,
    pub bytes: u64,
}

impl Region {
    pub fn new(name: impl Into<String>, offset: u64, bytes: u64) -> Self {
        Self { name: name.into(), offset, bytes }
    }
}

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
    pub thread: u16,
    pub direction: Direction,
    /// The operand in DDR: an index into the op's inputs, and then its outputs.
    pub operand: u8,
    pub bytes: u64,
    pub start: Cycles,
    pub end: Cycles,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WaitCause {
    #[default]
    Dma,
    Hmx,
    /// Thread 0 waits for the other threads of a parallel step.
    Join,
}

/// A time that a thread really spun.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wait {
    pub thread: u16,
    pub cause: WaitCause,
    pub start: Cycles,
    pub end: Cycles,
}
