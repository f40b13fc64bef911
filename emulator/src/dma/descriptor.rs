//! A DMA descriptor's words, as a transfer of rows.

use crate::{Fault, Memory};

/// The offset of the word that holds the `done` bit.
pub(crate) const STATE_OFFSET: u32 = 4;
pub(crate) const DONE: u32 = 1 << 31;
const LOW_24: u32 = 0xff_ffff;
const LOW_16: u32 = 0xffff;
const COMPRESSED: u32 = 0b11 << 26;
const ALIGNMENT: u32 = 16;

/// One side of a transfer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Side {
    pub address: u32,
    pub stride: u32,
}

impl Side {
    pub(crate) fn row(self, row: u32) -> u32 {
        self.address.wrapping_add(row.wrapping_mul(self.stride))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Descriptor {
    pub address: u32,
    /// Its own size in memory.
    pub bytes: u32,
    pub next: u32,
    pub source: Side,
    pub destination: Side,
    pub row_bytes: u32,
    pub rows: u32,
}

impl Descriptor {
    pub(super) fn read(memory: &Memory, address: u32, arch: u32) -> Result<Self, Fault> {
        if !address.is_multiple_of(ALIGNMENT) {
            return Err(Fault::Misaligned { address, bytes: ALIGNMENT });
        }
        let word = |index: u32| memory.read_word(address.wrapping_add(4 * index));
        let unsupported =
            |what: String| Err(Fault::Unsupported(format!("{what} (descriptor at {address:#010x})")));
        let state = word(1)?;
        if state & COMPRESSED != 0 {
            return unsupported("compressed DMA".into());
        }
        let mut descriptor = Self {
            address,
            bytes: 16,
            next: word(0)?,
            source: Side { address: word(2)?, stride: 0 },
            destination: Side { address: word(3)?, stride: 0 },
            row_bytes: state & LOW_24,
            rows: 1,
        };
        let size_code = state >> 24 & 0b11;
        match size_code {
            0 => return Ok(descriptor),
            1 => descriptor.bytes = 32,
            _ => return unsupported(format!("the DMA descriptor size {size_code}")),
        }
        let kind = word(4)? & 0xff;
        let shape = word(5)?;
        let strides = word(6)?;
        match kind {
            0 => {
                descriptor.row_bytes = shape & LOW_16;
                descriptor.rows = shape >> 16;
                descriptor.source.stride = strides & LOW_16;
                descriptor.destination.stride = strides >> 16;
            }
            9 | 10 if arch >= if kind == 9 { 75 } else { 81 } => {
                descriptor.row_bytes = shape & LOW_24;
                descriptor.rows = shape >> 24 | (strides & 0xff) << 8;
                descriptor.source.stride = strides >> 8;
                descriptor.destination.stride = state & LOW_24;
            }
            _ => return unsupported(format!("the DMA descriptor type {kind} on v{arch}")),
        }
        // Type 10 keeps its upper address bits where the others have offsets, which no public source defines.
        if word(7)? != 0 || (kind == 10 && word(4)? >> 8 != 0) {
            return unsupported("a DMA descriptor's row offsets or 40-bit addresses".into());
        }
        Ok(descriptor)
    }

    pub(crate) fn moved_bytes(&self) -> u64 {
        u64::from(self.rows) * u64::from(self.row_bytes)
    }

    /// Its two sides, each with whether it is written.
    pub(crate) fn sides(&self) -> [(Side, bool); 2] {
        [(self.source, false), (self.destination, true)]
    }

    /// The distance from a side's first byte to the end of its last row.
    pub(crate) fn extent(&self, side: Side) -> u64 {
        let last_row = self.rows.checked_sub(1);
        last_row.map_or(0, |row| u64::from(row) * u64::from(side.stride) + u64::from(self.row_bytes))
    }

    /// One side's bytes, as (address, length) runs. Rows without gaps are one run.
    pub(crate) fn runs(&self, side: Side) -> impl Iterator<Item = (u32, u32)> + use<> {
        let whole = u32::try_from(self.moved_bytes()).ok().filter(|_| side.stride == self.row_bytes);
        let run_bytes = whole.unwrap_or(self.row_bytes);
        let runs = if whole.is_some() { 1 } else { self.rows };
        (0..runs).map(move |run| (side.row(run), run_bytes))
    }
}
