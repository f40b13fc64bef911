//! A DMA descriptor's words, as a transfer of rows.

use crate::memory::WORD_BYTES;
use crate::{Fault, Memory};

/// The words of a descriptor. A plain one has only the first four.
mod word {
    pub(super) const NEXT: u32 = 0;
    pub(super) const STATE: u32 = 1;
    pub(super) const SOURCE: u32 = 2;
    pub(super) const DESTINATION: u32 = 3;
    pub(super) const TYPE: u32 = 4;
    pub(super) const SHAPE: u32 = 5;
    pub(super) const STRIDES: u32 = 6;
    pub(super) const OFFSETS: u32 = 7;
}

/// The offset of the word that holds the `done` bit.
pub(crate) const STATE_OFFSET: u32 = WORD_BYTES * word::STATE;
pub(crate) const DONE: u32 = 1 << 31;

const LOW_24: u32 = 0xff_ffff;
const LOW_16: u32 = 0xffff;
const LOW_8: u32 = 0xff;
const COMPRESSED: u32 = 0b11 << 26;
const SIZE_CODE: u32 = 0b11 << 24;
const ALIGNMENT: u32 = 16;
/// The size of a descriptor of one run of bytes, and of one of rows.
const PLAIN_BYTES: u32 = 16;
const ROWS_BYTES: u32 = 32;

/// The types of a descriptor of rows: with lengths and strides of 16 bits, of 24 bits, and with 40-bit addresses too.
const NARROW_TYPE: u32 = 0;
const WIDE_TYPE: u32 = 9;
const FAR_TYPE: u32 = 10;
const FIRST_WIDE_ARCH: u32 = 75;
const FIRST_FAR_ARCH: u32 = 81;

/// One side of a transfer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TransferSide {
    pub address: u32,
    pub stride: u32,
    pub is_written: bool,
}

/// Bytes that lie together.
pub(crate) struct ByteRun {
    pub address: u32,
    pub bytes: u32,
}

impl TransferSide {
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
    pub source: TransferSide,
    pub destination: TransferSide,
    pub row_bytes: u32,
    pub rows: u32,
}

impl Descriptor {
    pub(super) fn read(memory: &Memory, address: u32, arch: u32) -> Result<Self, Fault> {
        if !address.is_multiple_of(ALIGNMENT) {
            return Err(Fault::Misaligned { address, bytes: ALIGNMENT });
        }
        let read = |index: u32| memory.read_word(address.wrapping_add(WORD_BYTES * index));
        let unsupported =
            |what: String| Err(Fault::Unsupported(format!("{what} (descriptor at {address:#010x})")));
        let state = read(word::STATE)?;
        if state & COMPRESSED != 0 {
            return unsupported("compressed DMA".into());
        }
        let mut descriptor = Self {
            address,
            bytes: PLAIN_BYTES,
            next: read(word::NEXT)?,
            source: TransferSide { address: read(word::SOURCE)?, stride: 0, is_written: false },
            destination: TransferSide { address: read(word::DESTINATION)?, stride: 0, is_written: true },
            row_bytes: state & LOW_24,
            rows: 1,
        };
        let size_code = (state & SIZE_CODE) >> SIZE_CODE.trailing_zeros();
        match size_code {
            0 => return Ok(descriptor),
            1 => descriptor.bytes = ROWS_BYTES,
            _ => return unsupported(format!("the DMA descriptor size {size_code}")),
        }
        let kind = read(word::TYPE)? & LOW_8;
        let shape = read(word::SHAPE)?;
        let strides = read(word::STRIDES)?;
        match kind {
            NARROW_TYPE => {
                descriptor.row_bytes = shape & LOW_16;
                descriptor.rows = shape >> 16;
                descriptor.source.stride = strides & LOW_16;
                descriptor.destination.stride = strides >> 16;
            }
            WIDE_TYPE | FAR_TYPE
                if arch >= if kind == WIDE_TYPE { FIRST_WIDE_ARCH } else { FIRST_FAR_ARCH } =>
            {
                descriptor.row_bytes = shape & LOW_24;
                descriptor.rows = shape >> 24 | (strides & LOW_8) << 8;
                descriptor.source.stride = strides >> 8;
                descriptor.destination.stride = state & LOW_24;
            }
            _ => return unsupported(format!("the DMA descriptor type {kind} on v{arch}")),
        }
        // Type 10 keeps its upper address bits where the others have offsets, which no public source defines.
        if read(word::OFFSETS)? != 0 || (kind == FAR_TYPE && read(word::TYPE)? & !LOW_8 != 0) {
            return unsupported("a DMA descriptor's row offsets or 40-bit addresses".into());
        }
        Ok(descriptor)
    }

    pub(crate) fn moved_bytes(&self) -> u64 {
        u64::from(self.rows) * u64::from(self.row_bytes)
    }

    pub(crate) fn sides(&self) -> [TransferSide; 2] {
        [self.source, self.destination]
    }

    /// The distance from a side's first byte to the end of its last row.
    pub(crate) fn extent(&self, side: TransferSide) -> u64 {
        let last_row = self.rows.checked_sub(1);
        last_row.map_or(0, |row| u64::from(row) * u64::from(side.stride) + u64::from(self.row_bytes))
    }

    /// One side's bytes. Rows without gaps are one run.
    pub(crate) fn runs(&self, side: TransferSide) -> impl Iterator<Item = ByteRun> + use<> {
        let whole = u32::try_from(self.moved_bytes()).ok().filter(|_| side.stride == self.row_bytes);
        let run_bytes = whole.unwrap_or(self.row_bytes);
        let runs = if whole.is_some() { 1 } else { self.rows };
        (0..runs).map(move |run| ByteRun { address: side.row(run), bytes: run_bytes })
    }
}
