//! What each thread of a kernel did, in order and without times.

use hexprof_model::chip::Constant;
use hexprof_model::{Direction, EventKind, Region};

/// Keeps a program within about half a gigabyte.
pub(crate) const MAX_COMMANDS: u64 = 20_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Command {
    /// So many times a constant, in cycles, towards the next `Work`.
    Spend(Constant, u64),
    Work {
        event: Option<EventKind>,
        info: u16,
        ddr_bytes: u64,
    },
    Init,
    DmaPush {
        direction: Direction,
        operand: u8,
        descriptors: u32,
        rows: u32,
        bytes: u64,
    },
    DmaPop,
    HmxPush {
        multiplies: u64,
        stores: u64,
    },
    HmxPop,
    /// Thread 0 starts workers 1 to `threads - 1`, each of which runs up to its next `Park`.
    Fork {
        threads: usize,
    },
    Park,
    Join,
}

/// One run of a kernel. Its counts are exact; [`Self::time`] adds a chip's costs.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Program {
    /// The layout of VTCM that the kernel ran in.
    pub regions: Vec<Region>,
    /// The jobs that it pushed to HMX.
    pub hmx_jobs: u64,
    /// Multiplies of one 32x32 tile by another, over all those jobs.
    pub tile_multiplies: u64,
    /// Placeholders included.
    pub descriptors: u64,
    /// Bytes read from or written to DDR for each operand, up to the last that has any.
    pub ddr_bytes: Vec<u64>,
    pub(crate) bytes_read: u64,
    pub(crate) bytes_written: u64,
    pub(crate) threads: Vec<Vec<Command>>,
    pub(crate) commands: u64,
}

impl Program {
    /// How many things its threads do. Timing it takes time in proportion.
    pub fn steps(&self) -> u64 {
        self.commands
    }

    #[inline]
    pub(crate) fn push(&mut self, thread: u16, command: Command) {
        self.threads[usize::from(thread)].push(command);
        self.commands += 1;
    }

    #[inline]
    pub(crate) fn count_traffic(&mut self, operand: u8, bytes: u64, written: bool) {
        let operand = usize::from(operand);
        if self.ddr_bytes.len() <= operand {
            self.ddr_bytes.resize(operand + 1, 0);
        }
        self.ddr_bytes[operand] += bytes;
        *(if written { &mut self.bytes_written } else { &mut self.bytes_read }) += bytes;
    }
}
