//! What the executor knows of an op and a device never logs. Times are cycles since the op began.

use serde::Serialize;

use crate::{Cycles, KernelParams};

/// The first word in the name of a [`Region`] that belongs to one thread.
const THREAD_WORD: &str = "thread";

/// How a simulated op really ran. Tests compare it with what is inferred from events.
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
    /// What the kernel keeps there, such as `weights` or `input 1`. One thread's own region starts with
    /// `thread` and that thread's number. A capture keeps only this text, so the methods below read its parts.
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

    /// Its name without its thread and its numbers: `input` for `thread 2 input 1`. `None` if nothing is left.
    pub fn purpose(&self) -> Option<String> {
        let is_telling = |word: &&str| *word != THREAD_WORD && word.parse::<u64>().is_err();
        let words: Vec<&str> = self.name.split(' ').filter(is_telling).collect();
        (!words.is_empty()).then(|| words.join(" "))
    }

    /// Its name up to the first digit: `thread` for `thread 2 input 1`.
    pub fn stem(&self) -> &str {
        self.name.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default().trim_end()
    }

    /// The first number in its name, as it is written there: `2` for `thread 2 input 1`.
    pub fn number(&self) -> Option<&str> {
        self.name.split(' ').find(|word| word.parse::<u64>().is_ok())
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
