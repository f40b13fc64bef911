//! One HVX thread and its DMA ring.

use hexprof_model::chip::Constant;
use hexprof_model::{Direction, EventKind};

use crate::dma::{RING_CAPACITY, Route, VtcmEnd};
use crate::hazards::Access;
use crate::program::Command;
use crate::{Actor, Dma, Fault, Machine, Memory, Place};

/// The size of one HVX vector.
pub const VECTOR_BYTES: u64 = 128;

/// A part of a step's work. Each count is multiplied by the chip's constant of that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cost {
    /// Vectors filled, copied or converted in element order.
    Copy(u64),
    /// Vectors of f32 turned into rows of fp16 tiles.
    Pack(u64),
    /// Vectors of f32 made from rows of fp16 tiles.
    Unpack(u64),
    /// Vectors through a transpose or a gather.
    Transpose(u64),
    /// fp16 tiles made from MUL_MAT weights.
    Dequantise(u64),
    /// Vectors of f32 quantised to 8 bits.
    Quantise(u64),
    /// Tiles of 4-bit weights widened.
    Nibbles(u64),
    /// Those widened tiles times activation rows.
    DotQ4(u64),
    /// Tiles of q8_0 weights times activation rows.
    DotQ8(u64),
    /// Floating-point multiply-adds of two vectors.
    Mac(u64),
    /// Bytes read straight from DDR, which share its bandwidth with DMA.
    Load {
        /// The tensor's index among the op's inputs and then its outputs.
        operand: u8,
        /// How many bytes the step reads from it.
        bytes: u64,
    },
    /// Bytes written straight to DDR.
    Store {
        /// The tensor's index among the op's inputs and then its outputs.
        operand: u8,
        /// How many bytes the step writes to it.
        bytes: u64,
    },
}

/// A thread of a [`Machine`].
pub struct Thread<'m, 'a> {
    pub(crate) machine: &'m mut Machine<'a>,
    pub(crate) number: u16,
}

impl Thread<'_, '_> {
    /// 0 is the main thread.
    pub fn index(&self) -> u64 {
        self.number.into()
    }

    /// A step of vector work, traced as `event` (if any) with `tile` as its info. The time comes from
    /// `costs` alone: a timing-only machine never calls `work`.
    #[inline]
    pub fn hvx(
        &mut self,
        event: impl Into<Option<EventKind>>,
        tile: u64,
        costs: &[Cost],
        work: impl FnOnce(&mut Memory) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let event = event.into();
        self.record_step(event, tile, costs)?;
        let Machine { data: Some(data), regions, .. } = self.machine else { return Ok(()) };
        work(&mut Memory { data, regions, actor: Actor::Hvx { thread: self.number, event, tile } })
    }

    fn record_step(&mut self, event: Option<EventKind>, tile: u64, costs: &[Cost]) -> Result<(), Fault> {
        self.machine.check_length()?;
        let program = &mut self.machine.program;
        let mut ddr_bytes = 0;
        for &cost in costs {
            let spend = match cost {
                Cost::Copy(count) => Command::Spend(Constant::HvxCopy, count),
                Cost::Pack(count) => Command::Spend(Constant::HvxPack, count),
                Cost::Unpack(count) => Command::Spend(Constant::HvxUnpack, count),
                Cost::Transpose(count) => Command::Spend(Constant::HvxTranspose, count),
                Cost::Dequantise(count) => Command::Spend(Constant::HvxDequantise, count),
                Cost::Quantise(count) => Command::Spend(Constant::HvxQuantise, count),
                Cost::Nibbles(count) => Command::Spend(Constant::HvxNibbles, count),
                Cost::DotQ4(count) => Command::Spend(Constant::HvxDotQ4, count),
                Cost::DotQ8(count) => Command::Spend(Constant::HvxDotQ8, count),
                Cost::Mac(count) => Command::Spend(Constant::HvxMac, count),
                Cost::Load { operand, bytes } | Cost::Store { operand, bytes } => {
                    program.count_traffic(operand, bytes, matches!(cost, Cost::Store { .. }));
                    ddr_bytes += bytes;
                    continue;
                }
            };
            program.push(self.number, spend);
        }
        program.push(self.number, Command::Work { event, info: tile as u16, ddr_bytes });
        Ok(())
    }

    /// Queues a transfer and returns at once. Its bytes in VTCM are off limits until it is popped.
    pub fn dma_push(&mut self, dma: Dma) -> Result<(), Fault> {
        if dma.bytes() == 0 {
            return self.dma_placeholder();
        }
        let actor = self.claim_slot(Some(&dma))?;
        let Route { direction, operand } = dma.route().ok_or(Fault::NoDdrEnd { actor })?;
        let Machine { data, regions, program, arch, .. } = self.machine;
        if let Some(VtcmEnd { buffer, stride, .. }) = dma.vtcm_end() {
            regions.check(actor, buffer, dma.span(stride))?;
        }
        if let Some(data) = data {
            let access = dma.vtcm_end().map(|VtcmEnd { buffer, stride, is_written }| {
                Access::new(actor, buffer.slice(0, dma.row_bytes), is_written).repeated(dma.rows, stride)
            });
            data.hazards.get_mut().push_transfer(self.number, access, regions)?;
            data.transfer(actor, &dma)?;
        }
        let bytes = dma.bytes();
        for (place, written) in [(dma.from, false), (dma.to, true)] {
            if let Place::Ddr(at) = place {
                program.count_traffic(at.operand, bytes, written);
            }
        }
        let work = dma.in_hardware(*arch);
        let descriptors = work.descriptors.try_into().unwrap_or(u32::MAX);
        let rows = work.rows.try_into().unwrap_or(u32::MAX);
        program.push(self.number, Command::DmaPush { direction, operand, descriptors, rows, bytes });
        Ok(())
    }

    /// An empty descriptor, which keeps pushes and pops in step.
    pub fn dma_placeholder(&mut self) -> Result<(), Fault> {
        self.claim_slot(None)?;
        let Machine { data, regions, program, .. } = self.machine;
        if let Some(data) = data {
            data.hazards.get_mut().push_transfer(self.number, None, regions)?;
        }
        let empty =
            Command::DmaPush { direction: Direction::Read, operand: 0, descriptors: 0, rows: 0, bytes: 0 };
        program.push(self.number, empty);
        Ok(())
    }

    /// Waits for the oldest descriptor. It does nothing on an empty ring.
    pub fn dma_pop(&mut self) {
        if self.dma_pending() == 0 {
            return;
        }
        self.machine.rings[usize::from(self.number)].popped += 1;
        self.machine.program.push(self.number, Command::DmaPop);
        if let Some(data) = &mut self.machine.data {
            data.hazards.get_mut().pop_transfer(self.number);
        }
    }

    /// Pops until the ring is empty.
    pub fn dma_flush(&mut self) {
        (0..self.dma_pending()).for_each(|_| self.dma_pop());
    }

    /// Descriptors pushed and not yet popped. The ring takes 255.
    pub fn dma_pending(&self) -> u64 {
        self.machine.rings[usize::from(self.number)].pending()
    }

    fn claim_slot(&mut self, dma: Option<&Dma>) -> Result<Actor, Fault> {
        self.machine.check_length()?;
        let ring = &mut self.machine.rings[usize::from(self.number)];
        let actor = Actor::Dma { thread: self.number, descriptor: ring.pushed };
        if ring.pending() == RING_CAPACITY {
            let site = |VtcmEnd { buffer, .. }| self.machine.regions.site(buffer.region, buffer.start);
            let target = dma.and_then(Dma::vtcm_end).map_or("no region".into(), |end| site(end).to_string());
            return Err(Fault::DmaRingFull { actor, target });
        }
        ring.pushed += 1;
        self.machine.program.descriptors += 1;
        Ok(actor)
    }
}
