//! VTCM's named regions, and buffers within them.

use hexprof_model::Region;

use crate::{Actor, Fault, Site, TILE_BYTES};

/// A run of bytes in a region. Cutting one never fails: its bounds are checked when it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub(crate) region: usize,
    /// From VTCM's start.
    pub(crate) start: u64,
    pub(crate) bytes: u64,
}

impl Buffer {
    /// Its length.
    pub fn bytes(self) -> u64 {
        self.bytes
    }

    /// The `bytes` that start `offset` bytes into it.
    #[must_use]
    pub fn slice(self, offset: u64, bytes: u64) -> Self {
        Self { start: self.start.saturating_add(offset), bytes, ..self }
    }

    /// The rest, from `offset` on.
    #[must_use]
    pub fn skip(self, offset: u64) -> Self {
        self.slice(offset, self.bytes.saturating_sub(offset))
    }

    /// The `index`th of its pieces of `bytes` each.
    #[must_use]
    pub fn piece(self, index: u64, bytes: u64) -> Self {
        self.slice(index.saturating_mul(bytes), bytes)
    }

    /// The `index`th of its HMX tiles.
    #[must_use]
    pub fn tile(self, index: u64) -> Self {
        self.piece(index, TILE_BYTES)
    }
}

pub(crate) struct Regions {
    pub(crate) all: Vec<Region>,
    size: u64,
}

impl Regions {
    pub(crate) fn new(size: u64) -> Self {
        Self { all: Vec::new(), size }
    }

    pub(crate) fn add(&mut self, region: Region) -> Result<Buffer, Fault> {
        let end = region.offset.saturating_add(region.bytes);
        if end > self.size {
            return Err(Fault::VtcmOverflow { region: region.name, end, size: self.size });
        }
        self.all.push(region);
        Ok(self.whole(self.all.len() - 1))
    }

    pub(crate) fn named(&self, name: &str) -> Result<Buffer, Fault> {
        let index = self.all.iter().position(|region| region.name == name);
        index.map(|index| self.whole(index)).ok_or_else(|| Fault::NoRegion(name.to_owned()))
    }

    /// Fails unless the first `bytes` of `buffer` lie within it and within its region.
    #[inline]
    pub(crate) fn check(&self, actor: Actor, buffer: Buffer, bytes: u64) -> Result<(), Fault> {
        let region = &self.all[buffer.region];
        let room = (region.offset + region.bytes).saturating_sub(buffer.start).min(buffer.bytes);
        if bytes <= room && buffer.start <= self.size {
            return Ok(());
        }
        Err(Fault::RegionOverflow { actor, site: self.site(buffer.region, buffer.start), bytes, room })
    }

    pub(crate) fn site(&self, region: usize, address: u64) -> Site {
        let region = &self.all[region];
        Site { region: region.name.clone(), byte: address.saturating_sub(region.offset) }
    }

    fn whole(&self, region: usize) -> Buffer {
        Buffer { region, start: self.all[region].offset, bytes: self.all[region].bytes }
    }
}
