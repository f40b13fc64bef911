//! 2D DMA descriptors.

use hexprof_model::Direction;

use crate::{Buffer, Ddr};

/// A ring has 256 slots, of which one stays free.
pub(crate) const RING_SLOTS: u64 = 256;
pub(crate) const RING_CAPACITY: u64 = RING_SLOTS - 1;

/// A descriptor's count of rows has 16 bits.
const MAX_ROWS: u64 = (1 << 16) - 1;
/// From this architecture on, lengths and strides have 24 bits. Before it they have 16.
const FIRST_WIDE_ARCH: u32 = 75;
const NARROW_FIELD_LIMIT: u64 = 1 << 16;
const WIDE_FIELD_LIMIT: u64 = 1 << 24;

/// A transfer as the log describes it.
pub(crate) struct Route {
    pub(crate) direction: Direction,
    /// Its operand in DDR. For a copy, the source.
    pub(crate) operand: u8,
}

/// The end of a transfer that lies in VTCM.
#[derive(Clone, Copy)]
pub(crate) struct VtcmEnd {
    pub(crate) buffer: Buffer,
    pub(crate) stride: u64,
    pub(crate) is_written: bool,
}

/// What the DMA engine is really given for a transfer.
pub(crate) struct HardwareWork {
    pub(crate) descriptors: u64,
    pub(crate) rows: u64,
}

/// One end of a transfer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A buffer in the NPU's local memory.
    Vtcm(Buffer),
    /// An address within one of the op's tensors.
    Ddr(Ddr),
}

impl From<Buffer> for Place {
    fn from(buffer: Buffer) -> Self {
        Self::Vtcm(buffer)
    }
}

impl From<Ddr> for Place {
    fn from(address: Ddr) -> Self {
        Self::Ddr(address)
    }
}

/// Rows of equal length, with a stride on each side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dma {
    pub(crate) from: Place,
    pub(crate) to: Place,
    pub(crate) row_bytes: u64,
    pub(crate) rows: u64,
    pub(crate) from_stride: u64,
    pub(crate) to_stride: u64,
}

impl Dma {
    /// A single run of bytes.
    pub fn new(from: impl Into<Place>, to: impl Into<Place>, row_bytes: u64) -> Self {
        let from = from.into();
        let to = to.into();
        Self { from, to, row_bytes, rows: 1, from_stride: row_bytes, to_stride: row_bytes }
    }

    /// That run `rows` times. A descriptor of 0 rows is a placeholder.
    #[must_use]
    pub fn rows(self, rows: u64, from_stride: u64, to_stride: u64) -> Self {
        Self { rows, from_stride, to_stride, ..self }
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.rows.saturating_mul(self.row_bytes)
    }

    /// From the first byte of the first row to the end of the last.
    pub(crate) fn span(&self, stride: u64) -> u64 {
        (self.rows - 1).saturating_mul(stride).saturating_add(self.row_bytes)
    }

    /// `None` if both ends are in VTCM.
    pub(crate) fn route(&self) -> Option<Route> {
        let route = |direction, at: Ddr| Some(Route { direction, operand: at.operand });
        match (self.from, self.to) {
            (Place::Ddr(from), Place::Vtcm(_)) => route(Direction::Read, from),
            (Place::Vtcm(_), Place::Ddr(to)) => route(Direction::Write, to),
            (Place::Ddr(from), Place::Ddr(_)) => route(Direction::Copy, from),
            (Place::Vtcm(_), Place::Vtcm(_)) => None,
        }
    }

    /// `None` for a copy within DDR.
    pub(crate) fn vtcm_end(&self) -> Option<VtcmEnd> {
        match (self.from, self.to) {
            (_, Place::Vtcm(to)) => Some(VtcmEnd { buffer: to, stride: self.to_stride, is_written: true }),
            (Place::Vtcm(from), _) => {
                Some(VtcmEnd { buffer: from, stride: self.from_stride, is_written: false })
            }
            _ => None,
        }
    }

    /// A transfer that does not fit a descriptor's fields becomes one plain run if it is dense. Otherwise it
    /// takes several descriptors, at worst one for each row.
    pub(crate) fn in_hardware(&self, arch: u32) -> HardwareWork {
        let limit = if arch < FIRST_WIDE_ARCH { NARROW_FIELD_LIMIT } else { WIDE_FIELD_LIMIT };
        let widest = self.row_bytes.max(self.from_stride).max(self.to_stride);
        if widest < limit && self.rows <= MAX_ROWS {
            HardwareWork { descriptors: 1, rows: self.rows }
        } else if self.from_stride == self.row_bytes && self.to_stride == self.row_bytes {
            HardwareWork { descriptors: 1, rows: 1 }
        } else if widest < limit {
            HardwareWork { descriptors: self.rows.div_ceil(MAX_ROWS), rows: self.rows }
        } else {
            HardwareWork { descriptors: self.rows, rows: self.rows }
        }
    }
}
