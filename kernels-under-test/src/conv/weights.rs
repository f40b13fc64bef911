//! Turns weights as they lie in DDR into fp16 tiles.

use std::ops::Range;

use half::f16;
use hexprof_executor::{Buffer, Cost, Ddr, Dma, Fault, Memory, Thread, VECTOR_BYTES};
use hexprof_model::EventKind;

use super::buffers::SIDE;
use super::pipeline::Steps;
use super::ring::{Ring, prefetching};
use crate::data::float_at;
use crate::geometry::{Geometry, KERNEL};
use crate::sizes::F16_BYTES;
use crate::split::length;

/// `count` ranges of equal length, `stride` apart.
#[derive(Clone, Copy)]
pub(super) struct Ranges {
    pub(super) first: u64,
    pub(super) length: u64,
    pub(super) count: u64,
    pub(super) stride: u64,
}

impl Ranges {
    pub(super) fn one(range: Range<u64>) -> Self {
        Self { first: range.start, length: length(&range), count: 1, stride: length(&range).max(1) }
    }

    fn starts(self) -> impl Iterator<Item = u64> {
        (0..self.count).map(move |index| self.first + index * self.stride)
    }

    fn total(self) -> u64 {
        self.count * self.length
    }

    /// Where a member lies once the ranges are put end to end.
    fn rank(self, member: u64) -> u64 {
        (member - self.first) / self.stride * self.length + (member - self.first) % self.stride
    }
}

/// What one HVX_W_PREP event packs.
pub(super) struct WeightUnit {
    pub(super) info: u64,
    pub(super) row_tiles: Range<u64>,
    /// Among the weights of one output channel. Each range is a descriptor.
    pub(super) fetched: Ranges,
    /// The slots that it fills, padding included.
    pub(super) slots: Ranges,
}

impl WeightUnit {
    fn channels(&self, g: &Geometry) -> Range<u64> {
        SIDE * self.row_tiles.start..g.cout.min(SIDE * self.row_tiles.end)
    }

    fn fetch(&self, g: &Geometry, thread: &mut Thread, ring: &mut Ring, raw: Buffer) -> Result<(), Fault> {
        let channels = self.channels(g);
        let size = g.weight_bytes;
        let width = length(&channels);
        let run = self.fetched.length;
        // The rows of a descriptor are weights in a Cout-first kernel, and output channels in a plain one.
        let rows = if g.cout_first { run } else { width };
        let row = if g.cout_first { width } else { run };
        let stride = if g.cout_first { g.cout } else { g.taps() * g.cin };
        for (index, first) in (0..).zip(self.fetched.starts()) {
            let start =
                if g.cout_first { first * stride + channels.start } else { channels.start * stride + first };
            let read =
                Dma::new(Ddr::at(KERNEL, size * start), raw.skip(size * index * run * width), size * row);
            ring.push(thread, read.rows(rows, size * stride, size * row))?;
        }
        Ok(())
    }

    fn convert<S: Steps>(
        &self,
        steps: &S,
        memory: &mut Memory,
        raw: Buffer,
        row_tile: u64,
        tiles: Buffer,
    ) -> Result<(), Fault> {
        let g = steps.geometry();
        let width = length(&self.channels(g));
        let before = SIDE * (row_tile - self.row_tiles.start);
        let weight_stride = if g.cout_first { width } else { 1 };
        let channel_stride = if g.cout_first { 1 } else { self.fetched.length };
        for first in self.slots.starts() {
            let target = tiles.slice(F16_BYTES * SIDE * first, F16_BYTES * SIDE * self.slots.length);
            let (raw, halves) = memory.read_write::<u8, f16>(raw, target)?;
            halves.fill(f16::ZERO);
            for slot in 0..self.slots.length {
                let Some(weight) = steps.weight_at(first + slot) else { continue };
                let start = self.fetched.rank(weight) * weight_stride;
                for channel in 0..SIDE.min(width - before) {
                    let offset = g.weight_bytes * (start + (before + channel) * channel_stride);
                    halves[S::cell(slot, channel)] = f16::from_f32(float_at(raw, offset, g.weight_bytes));
                }
            }
        }
        Ok(())
    }
}

/// Packs one thread's units through the two halves of `scratch`, into `tiles_of` each row tile.
pub(super) fn pack<S: Steps>(
    steps: &S,
    thread: &mut Thread,
    units: Vec<WeightUnit>,
    scratch: Buffer,
    tiles_of: impl Fn(u64) -> Buffer,
) -> Result<(), Fault> {
    let g = steps.geometry();
    let raw = |side| scratch.piece(side, scratch.bytes() / 2);
    let fetch = |thread: &mut Thread, ring: &mut Ring, unit: &WeightUnit, side| {
        unit.fetch(g, thread, ring, raw(side))
    };
    prefetching(thread, units.into_iter(), 2, fetch, |thread, unit, side| {
        let vectors = |weights: u64, size: u64| {
            (size * SIDE * length(&unit.row_tiles) * weights).div_ceil(VECTOR_BYTES)
        };
        // Weights need no transpose where what is fastest in DDR is also a tile's columns.
        let transposed = if g.cout_first == S::PIXELS_ARE_ROWS { 0 } else { unit.fetched.total() };
        let costs = [
            Cost::Pack(vectors(unit.fetched.total(), g.weight_bytes)),
            Cost::Transpose(vectors(transposed, F16_BYTES)),
            Cost::Copy(vectors(unit.slots.total() - unit.fetched.total(), F16_BYTES)),
        ];
        thread.hvx(EventKind::HVX_W_PREP, unit.info, &costs, |memory| {
            let mut row_tiles = unit.row_tiles.clone();
            row_tiles
                .try_for_each(|row_tile| unit.convert(steps, memory, raw(side), row_tile, tiles_of(row_tile)))
        })
    })
}
