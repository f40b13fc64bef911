//! The real bytes behind a machine, and a kernel's checked view of them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use crate::hazards::{Access, Hazards};
use crate::vtcm::Regions;
use crate::{Actor, Buffer, Ddr, DdrTensor, Dma, Fault, Place};

/// What a timing-only machine does without.
pub(crate) struct Data<'a> {
    /// Words, so that any aligned buffer can be taken as floats.
    vtcm: Vec<u64>,
    tensors: &'a mut [DdrTensor],
    /// Operands that the NPU reads in another layout than ggml's.
    repacked: BTreeMap<u8, Vec<u8>>,
    pub(crate) hazards: RefCell<Hazards>,
}

impl<'a> Data<'a> {
    /// VTCM starts as NaNs, so a result that rests on stale bytes fails its check.
    pub(crate) fn new(vtcm_bytes: u64, tensors: &'a mut [DdrTensor]) -> Self {
        let vtcm = vec![u64::MAX; vtcm_bytes.div_ceil(size_of::<u64>() as u64) as usize];
        Self { vtcm, tensors, repacked: BTreeMap::new(), hazards: RefCell::default() }
    }

    pub(crate) fn repack(&mut self, operand: u8, repack: impl FnOnce(&DdrTensor) -> Vec<u8>) {
        if let Some(tensor) = self.tensors.get(usize::from(operand)) {
            self.repacked.entry(operand).or_insert_with(|| repack(tensor));
        }
    }

    pub(crate) fn vtcm(&self, buffer: Buffer) -> &[u8] {
        &cast_slice(&self.vtcm)[range(buffer)]
    }

    pub(crate) fn vtcm_mut(&mut self, buffer: Buffer) -> &mut [u8] {
        &mut cast_slice_mut(&mut self.vtcm)[range(buffer)]
    }

    fn ddr(&self, actor: Actor, at: Ddr, bytes: u64) -> Result<&[u8], Fault> {
        let plain = || self.tensors.get(usize::from(at.operand)).map(DdrTensor::bytes);
        let all = self.repacked.get(&at.operand).map(Vec::as_slice).or_else(plain).unwrap_or_default();
        Ok(&all[ddr_range(actor, at, bytes, all.len())?])
    }

    fn ddr_mut(&mut self, actor: Actor, at: Ddr, bytes: u64) -> Result<&mut [u8], Fault> {
        let all = self.tensors.get_mut(usize::from(at.operand)).map(DdrTensor::bytes_mut).unwrap_or_default();
        let range = ddr_range(actor, at, bytes, all.len())?;
        Ok(&mut all[range])
    }

    /// Moves the bytes at once. The hazard checks make that the same as any time up to the pop.
    pub(crate) fn transfer(&mut self, actor: Actor, dma: &Dma) -> Result<(), Fault> {
        let from_span = dma.span(dma.from_stride);
        let to_span = dma.span(dma.to_stride);
        let from = match dma.from {
            Place::Vtcm(buffer) => self.vtcm(buffer.slice(0, from_span)),
            Place::Ddr(at) => self.ddr(actor, at, from_span)?,
        };
        let length = dma.row_bytes as usize;
        let mut moving = Vec::with_capacity(dma.bytes() as usize);
        for row in 0..dma.rows {
            moving.extend_from_slice(&from[(row * dma.from_stride) as usize..][..length]);
        }
        let to = match dma.to {
            Place::Vtcm(buffer) => self.vtcm_mut(buffer.slice(0, to_span)),
            Place::Ddr(at) => self.ddr_mut(actor, at, to_span)?,
        };
        for (row, bytes) in (0..).zip(moving.chunks_exact(length)) {
            to[(row * dma.to_stride) as usize..][..length].copy_from_slice(bytes);
        }
        Ok(())
    }
}

fn range(buffer: Buffer) -> Range<usize> {
    buffer.start as usize..(buffer.start + buffer.bytes) as usize
}

fn ddr_range(actor: Actor, at: Ddr, bytes: u64, size: usize) -> Result<Range<usize>, Fault> {
    let end = at.offset.saturating_add(bytes);
    let size = size as u64;
    if end > size {
        return Err(Fault::DdrOverflow { actor, operand: at.operand, end, size });
    }
    Ok(at.offset as usize..end as usize)
}

/// Fails unless `buffer` is in bounds and holds whole, aligned `T`s.
pub(crate) fn check_typed<T>(regions: &Regions, actor: Actor, buffer: Buffer) -> Result<(), Fault> {
    regions.check(actor, buffer, buffer.bytes)?;
    let size = size_of::<T>();
    if buffer.start.is_multiple_of(align_of::<T>() as u64) && buffer.bytes.is_multiple_of(size as u64) {
        return Ok(());
    }
    Err(Fault::Misaligned { actor, site: regions.site(buffer.region, buffer.start), size })
}

/// Memory as one step of vector work sees it. Taking a buffer counts as using all of it, so take only
/// the bytes that the step touches.
pub struct Memory<'m, 'a> {
    pub(crate) data: &'m mut Data<'a>,
    pub(crate) regions: &'m Regions,
    pub(crate) actor: Actor,
}

impl Memory<'_, '_> {
    /// A buffer's contents as elements of `T`. It fails if the read is a hazard.
    pub fn read<T: Pod>(&self, buffer: Buffer) -> Result<&[T], Fault> {
        self.touch::<T>(buffer, false)?;
        Ok(cast_slice(self.data.vtcm(buffer)))
    }

    /// A buffer to fill with elements of `T`. It fails if the write is a hazard.
    pub fn write<T: Pod>(&mut self, buffer: Buffer) -> Result<&mut [T], Fault> {
        self.touch::<T>(buffer, true)?;
        Ok(cast_slice_mut(self.data.vtcm_mut(buffer)))
    }

    /// Both at once. They must not overlap.
    pub fn read_write<R: Pod, W: Pod>(
        &mut self,
        from: Buffer,
        to: Buffer,
    ) -> Result<(&[R], &mut [W]), Fault> {
        self.touch::<R>(from, false)?;
        self.touch::<W>(to, true)?;
        let vtcm: &mut [u8] = cast_slice_mut(&mut self.data.vtcm);
        let Ok([read, written]) = vtcm.get_disjoint_mut([range(from), range(to)]) else {
            let site = self.regions.site(to.region, to.start.max(from.start));
            return Err(Fault::OverwrittenInUse { actor: self.actor, site, pending: self.actor });
        };
        Ok((cast_slice(read), cast_slice_mut(written)))
    }

    /// Reads DDR without DMA. The step declares these bytes as [`crate::Cost::Load`].
    pub fn load<T: Pod>(&self, from: Ddr, to: &mut [T]) -> Result<(), Fault> {
        let to: &mut [u8] = cast_slice_mut(to);
        to.copy_from_slice(self.data.ddr(self.actor, from, to.len() as u64)?);
        Ok(())
    }

    /// Writes DDR without DMA. The step declares these bytes as [`crate::Cost::Store`].
    pub fn store<T: Pod>(&mut self, from: &[T], to: Ddr) -> Result<(), Fault> {
        let from: &[u8] = cast_slice(from);
        self.data.ddr_mut(self.actor, to, from.len() as u64)?.copy_from_slice(from);
        Ok(())
    }

    fn touch<T>(&self, buffer: Buffer, writes: bool) -> Result<(), Fault> {
        check_typed::<T>(self.regions, self.actor, buffer)?;
        if buffer.bytes == 0 {
            return Ok(());
        }
        self.data.hazards.borrow_mut().touch(Access::new(self.actor, buffer, writes), self.regions)
    }
}
