//! The order of work that every path follows: while HMX multiplies one chunk, the HVX threads unpack the
//! chunk before it and pack the chunk after it.

use std::ops::Range;

use half::f16;
use hexprof_executor::{
    Buffer, Cost, Ddr, Dma, Fault, Hmx, Machine, Memory, Thread, VECTOR_BYTES, tile_index,
};
use hexprof_model::EventKind;

use super::buffers::{Blocking, Extent, OUTPUT_STAGE_BYTES, SIDE, TILE_BYTES};
use super::line::PixelRun;
use super::ring::Ring;
use super::weights::{self, WeightUnit};
use crate::geometry::{Geometry, OUTPUT};
use crate::sizes::{F32_BYTES, SCALE_BYTES};
use crate::split::{length, pieces, share};

const LARGEST_SCALE_EXPONENT: f32 = 24.0;

/// A thread's two output buffers.
pub(super) struct OutputStage {
    /// Where they start in its private area, in bytes.
    pub(super) offset: u64,
    /// The tiles that each holds.
    pub(super) tiles: u64,
}

/// One thread's part in packing weights.
pub(super) struct WeightWork {
    pub(super) units: Vec<WeightUnit>,
    /// The size of each of its two buffers.
    pub(super) buffer_bytes: u64,
}

/// What differs between the paths.
pub(super) trait Steps: Sized {
    /// Whether pixels are the rows of HMX's product and output channels its columns, or the reverse.
    const PIXELS_ARE_ROWS: bool;

    fn geometry(&self) -> &Geometry;
    fn extent(&self) -> &Extent;
    fn blocking(&self) -> Blocking;

    /// Whether the activation buffers must start as zeros.
    fn needs_clearing(&self) -> bool {
        false
    }

    /// Where a weight lies among those of its output channel in DDR, for each of the `32 * depth` slots
    /// that HMX sums over. `None` is padding.
    fn weight_at(&self, slot: u64) -> Option<u64>;

    /// One thread's part in packing the weights of these row tiles.
    fn weight_units(&self, block: &Range<u64>, thread: u64) -> WeightWork;

    /// One thread's part in turning a chunk's input into fp16 tiles.
    fn pack(&self, thread: &mut Thread, chunk: &PixelChunk, private: Buffer) -> Result<(), Fault>;

    fn is_multiplied(&self, _pixel_tile: u64) -> bool {
        true
    }

    /// Sums one output tile in the accumulator. `tile` counts within the chunk.
    fn multiply(&self, hmx: &mut Hmx, chunk: &PixelChunk, tile: u64, weights: Buffer) -> Result<(), Fault>;

    fn output_stage(&self) -> OutputStage;

    /// Cuts a thread's run of a chunk into steps.
    fn output_steps(&self, chunk: &PixelChunk, run: Range<u64>) -> impl Iterator<Item = OutputStep>;

    /// The halfword for `(along, across)` in a run of tiles, where `along` is a pixel or a weight's slot
    /// and may pass 32.
    #[inline]
    fn cell(along: u64, across: u64) -> usize {
        if Self::PIXELS_ARE_ROWS {
            tile_index(along as usize, across as usize)
        } else {
            (along / SIDE * SIDE * SIDE) as usize + tile_index(across as usize, (along % SIDE) as usize)
        }
    }

    /// Writes some tiles of a chunk, in every plane. `source(k)(pixel)` is the index of a value in
    /// `stage`, or `None` for zero; `pixel` counts from the first of `tiles`.
    fn fill<Index: Fn(u64) -> Option<u64>>(
        &self,
        memory: &mut Memory,
        stage: Buffer,
        chunk: &PixelChunk,
        tiles: &Range<u64>,
        source: impl Fn(u64) -> Index,
    ) -> Result<(), Fault> {
        for plane in 0..self.extent().planes {
            let target = tile_run(chunk.plane(plane), tiles.start - chunk.tiles.start, length(tiles));
            let (staged, halves) = memory.read_write::<f32, f16>(stage, target)?;
            for k in 0..SIDE {
                let index = source(SIDE * plane + k);
                for pixel in 0..SIDE * length(tiles) {
                    let value = index(pixel).map_or(f16::ZERO, |index| f16::from_f32(staged[index as usize]));
                    halves[Self::cell(pixel, k)] = value;
                }
            }
        }
        Ok(())
    }
}

fn tile_run(buffer: Buffer, first: u64, tiles: u64) -> Buffer {
    buffer.slice(TILE_BYTES * first, TILE_BYTES * tiles)
}

/// Some pixel tiles, and the buffers that are theirs.
pub(super) struct PixelChunk {
    pub(super) tiles: Range<u64>,
    activations: Buffer,
    plane_bytes: u64,
    output: Buffer,
}

impl PixelChunk {
    /// The activation tiles of 32 channels or slots, one for each pixel tile and each tile of the halo.
    pub(super) fn plane(&self, plane: u64) -> Buffer {
        self.activations.piece(plane, self.plane_bytes)
    }
}

pub(super) struct OutputStep {
    pub(super) tiles: Range<u64>,
    pub(super) info: u64,
    /// The outputs among its positions, which count from the op's first tile.
    pub(super) runs: Vec<PixelRun>,
}

pub(super) fn run(steps: &impl Steps, machine: &mut Machine) -> Result<(), Fault> {
    let extent = steps.extent();
    let blocking = steps.blocking();
    let buffers = Buffers::of(machine, extent, blocking)?;
    if steps.needs_clearing() {
        machine.parallel(blocking.nth, |thread| buffers.clear(thread))?;
    }
    pieces(0..extent.row_tiles, blocking.rb).try_for_each(|rows| buffers.block(steps, rows).run(machine))
}

/// A plan's regions, as the kernel uses them.
pub(super) struct Buffers {
    pub(super) chunks: Vec<PixelChunk>,
    activations: Vec<Buffer>,
    scales: Buffer,
    weights: Buffer,
    private: Vec<Buffer>,
}

impl Buffers {
    pub(super) fn of(
        machine: &Machine,
        extent: &Extent,
        Blocking { ct, nth, .. }: Blocking,
    ) -> Result<Self, Fault> {
        let numbered = |name: &str, count: u64| -> Result<Vec<_>, _> {
            (0..count).map(|index| machine.region(&format!("{name} {index}"))).collect()
        };
        let activations = numbered("activations", 2)?;
        let outputs = numbered("output", 2)?;
        let plane_bytes = TILE_BYTES * (ct + extent.halo);
        let chunk = |(tiles, side): (Range<u64>, usize)| PixelChunk {
            tiles,
            activations: activations[side],
            plane_bytes,
            output: outputs[side],
        };
        let chunks = extent.chunks(ct).zip((0..2).cycle()).map(chunk).collect();
        let scales = machine.region("scales")?;
        let weights = machine.region("weights")?;
        Ok(Self { chunks, activations, scales, weights, private: numbered("thread", nth)? })
    }

    pub(super) fn block<'a, S>(&'a self, steps: &'a S, row_tiles: Range<u64>) -> WeightBlock<'a, S> {
        WeightBlock { steps, row_tiles, buffers: self }
    }

    pub(super) fn clear(&self, thread: &mut Thread) -> Result<(), Fault> {
        let all = 0..self.activations[0].bytes() / VECTOR_BYTES;
        let vectors = share(&all, thread.index(), self.private.len() as u64);
        thread.hvx(EventKind::HVX_A_PREP, thread.index(), &[Cost::Copy(2 * length(&vectors))], |memory| {
            self.activations.iter().try_for_each(|buffer| {
                let part = buffer.slice(VECTOR_BYTES * vectors.start, VECTOR_BYTES * length(&vectors));
                memory.write::<u8>(part).map(|bytes| bytes.fill(0))
            })
        })
    }
}

/// The row tiles whose weights are resident together.
pub(super) struct WeightBlock<'a, S> {
    steps: &'a S,
    row_tiles: Range<u64>,
    buffers: &'a Buffers,
}

impl<S: Steps> WeightBlock<'_, S> {
    /// `bounds` follows this order of steps.
    fn run(&self, machine: &mut Machine) -> Result<(), Fault> {
        let chunks = &self.buffers.chunks;
        let nth = self.steps.blocking().nth;
        machine.parallel(nth, |thread| self.pack_weights(thread))?;
        let mut scales = vec![1.0; self.rows() as usize];
        machine.parallel(nth, |thread| {
            self.find_scales(thread, &mut scales)?;
            self.pack(thread, &chunks[0])
        })?;
        for (index, chunk) in chunks.iter().enumerate() {
            self.push_job(machine, chunk, &scales)?;
            let before = chunks[..index].last();
            let after = chunks.get(index + 1);
            if before.or(after).is_some() {
                machine.parallel(nth, |thread| {
                    before.map_or(Ok(()), |chunk| self.unpack(thread, chunk))?;
                    after.map_or(Ok(()), |chunk| self.pack(thread, chunk))
                })?;
            }
            machine.hmx_pop();
        }
        machine.parallel(nth, |thread| self.unpack(thread, &chunks[chunks.len() - 1]))
    }

    pub(super) fn pack_weights(&self, thread: &mut Thread) -> Result<(), Fault> {
        let WeightWork { units, buffer_bytes } = self.steps.weight_units(&self.row_tiles, thread.index());
        let scratch = self.private(thread).slice(0, 2 * buffer_bytes);
        weights::pack(self.steps, thread, units, scratch, |row_tile| {
            self.weights_of(row_tile - self.row_tiles.start)
        })
    }

    pub(super) fn find_scales(&self, thread: &mut Thread, scales: &mut [f32]) -> Result<(), Fault> {
        let mut rows = (thread.index()..self.rows()).step_by(self.steps.blocking().nth as usize);
        rows.try_for_each(|row| self.find_scale(thread, row, &mut scales[row as usize]))
    }

    pub(super) fn pack(&self, thread: &mut Thread, chunk: &PixelChunk) -> Result<(), Fault> {
        self.steps.pack(thread, chunk, self.private(thread))
    }

    fn rows(&self) -> u64 {
        length(&self.row_tiles)
    }

    fn private(&self, thread: &Thread) -> Buffer {
        self.buffers.private[thread.index() as usize]
    }

    fn weights_of(&self, row: u64) -> Buffer {
        self.buffers.weights.piece(row, self.steps.extent().weight_bytes(1))
    }

    /// Chooses 2^-e so that no sum, once scaled, is larger than the largest input. fp16 then holds it.
    fn find_scale(&self, thread: &mut Thread, row: u64, scale: &mut f32) -> Result<(), Fault> {
        let g = self.steps.geometry();
        let weights = self.weights_of(row);
        thread.hvx(None, row, &[Cost::Copy(weights.bytes() / VECTOR_BYTES)], |memory| {
            let (weights, stored) =
                memory.read_write::<f16, f32>(weights, self.buffers.scales.piece(row, SCALE_BYTES))?;
            let largest = weights.iter().fold(0.0, |largest, weight| weight.to_f32().abs().max(largest));
            let exponent =
                ((g.taps() * g.cin) as f32 * largest).log2().ceil().clamp(0.0, LARGEST_SCALE_EXPONENT);
            *scale = (-exponent).exp2();
            stored.fill(*scale);
            Ok(())
        })
    }

    fn push_job(&self, machine: &mut Machine, chunk: &PixelChunk, scales: &[f32]) -> Result<(), Fault> {
        let steps = self.steps;
        let tiles = (0..length(&chunk.tiles)).filter(|tile| steps.is_multiplied(chunk.tiles.start + tile));
        let stores = self.rows() * tiles.clone().count() as u64;
        machine.hmx_push(stores * steps.extent().depth, stores, |hmx| {
            for (row, scale) in (0..).zip(scales) {
                for tile in tiles.clone() {
                    steps.multiply(hmx, chunk, tile, self.weights_of(row))?;
                    hmx.store(chunk.output.tile(row * steps.blocking().ct + tile), *scale)?;
                }
            }
            Ok(())
        })
    }

    /// One thread's part in turning a chunk's fp16 results into f32 in DDR.
    pub(super) fn unpack(&self, thread: &mut Thread, chunk: &PixelChunk) -> Result<(), Fault> {
        let steps = self.steps;
        let g = self.steps.geometry();
        let OutputStage { offset, tiles: stage_tiles } = steps.output_stage();
        let stages = self.private(thread).skip(offset);
        let run = share(&chunk.tiles, thread.index(), steps.blocking().nth);
        let mut ring = Ring::default();
        let mut marks = [0; 2];
        let mut side = 0;
        for step in steps.output_steps(chunk, run) {
            let pitch = SIDE * length(&step.tiles);
            let plane = g.ow * g.oh;
            for row in 0..self.rows() {
                let stage = stages.piece(side as u64, OUTPUT_STAGE_BYTES / 2 * stage_tiles);
                ring.wait_for(thread, marks[side]);
                self.widen(thread, chunk, &step, row, stage)?;
                let channel = SIDE * (self.row_tiles.start + row);
                for run in &step.runs {
                    let from = stage.skip(F32_BYTES * (run.position - SIDE * step.tiles.start));
                    let to =
                        Ddr::at(OUTPUT, F32_BYTES * ((run.image * g.cout + channel) * plane + run.pixel));
                    let write = Dma::new(from, to, F32_BYTES * run.pixels);
                    ring.push(
                        thread,
                        write.rows(SIDE.min(g.cout - channel), F32_BYTES * pitch, F32_BYTES * plane),
                    )?;
                }
                marks[side] = ring.mark();
                side = 1 - side;
            }
        }
        thread.dma_flush();
        Ok(())
    }

    /// Makes a row of f32 for each channel of one row tile, and undoes the scale.
    fn widen(
        &self,
        thread: &mut Thread,
        chunk: &PixelChunk,
        step: &OutputStep,
        row: u64,
        stage: Buffer,
    ) -> Result<(), Fault> {
        let tiles = length(&step.tiles);
        let pitch = SIDE * length(&step.tiles);
        let costs = [Cost::Unpack(pitch), Cost::Transpose(if S::PIXELS_ARE_ROWS { pitch / 2 } else { 0 })];
        thread.hvx(EventKind::HVX_O_PROC, step.info, &costs, |memory| {
            let scale = memory.read::<f32>(self.buffers.scales.piece(row, SCALE_BYTES))?[0];
            let first = row * self.steps.blocking().ct + step.tiles.start - chunk.tiles.start;
            let (halves, values) =
                memory.read_write::<f16, f32>(tile_run(chunk.output, first, tiles), stage)?;
            for (channel, values) in (0..SIDE).zip(values.chunks_exact_mut(pitch as usize)) {
                for (pixel, value) in (0..).zip(values) {
                    *value = halves[S::cell(pixel, channel)].to_f32() / scale;
                }
            }
            Ok(())
        })
    }
}

/// Zeroes an input buffer before a step that has `padding` values of it which no transfer fills.
pub(super) fn zero_padding(thread: &mut Thread, stage: Buffer, padding: u64) -> Result<(), Fault> {
    if padding == 0 {
        return Ok(());
    }
    thread.hvx(None, 0, &[Cost::Copy(padding.div_ceil(SIDE))], |memory| {
        memory.write::<f32>(stage)?.fill(0.0);
        Ok(())
    })
}
