//! The HMX kernel. While HMX multiplies one chunk, HVX stores the one before and dequantises the next.

use std::ops::Range;

use half::f16;
use half::slice::HalfFloatSliceExt;
use hexprof_executor::{
    Buffer, Cost, Dma, Fault, Machine, Memory, TILE_BYTES, Thread, VECTOR_BYTES, tile_index,
};
use hexprof_model::{EventKind, Region};

use super::SIDE;
use super::formats::{BLOCK, Format};
use super::hmx_grouped::is_grouped;
use super::hmx_plan::{HmxTiling, LEAST_STAGED_ROWS, raw_row_bytes, staging_bytes};
use super::problem::{BatchIndex, Matrix, Problem, RowPlace};
use crate::Plan;
use crate::sizes::{F16_BYTES, F32_BYTES};
use crate::split::{length, pieces, share};

/// The rows in each of a thread's two staging buffers, where there is room for them.
const USUAL_STAGED_ROWS: u64 = 4;

/// The work of one chunk's HMX job, in tiles.
pub(super) struct JobSize {
    pub(super) multiplies: u64,
    pub(super) stores: u64,
}

#[derive(Clone, Copy)]
struct BufferSet {
    raw: Buffer,
    weights: Buffer,
    output: Buffer,
}

/// Weight rows that are resident together.
pub(super) struct WeightChunk<'a> {
    pub(super) matrix: &'a Matrix,
    pub(super) columns: Range<u64>,
    set: BufferSet,
}

/// One block of activation rows. All its tiles lie along K first.
pub(super) struct ActivationBlock<'a> {
    problem: &'a Problem,
    tiling: HmxTiling,
    batch: BatchIndex,
    rows: Range<u64>,
    activations: Buffer,
    staging: Buffer,
}

/// A plan's regions, as the kernel uses them.
pub(super) struct HmxBuffers<'a> {
    problem: &'a Problem,
    tiling: HmxTiling,
    activations: Buffer,
    staging: Buffer,
    pub(super) chunks: Vec<WeightChunk<'a>>,
}

impl<'a> HmxBuffers<'a> {
    pub(super) fn of(problem: &'a Problem, plan: &Plan, machine: &mut Machine) -> Result<Self, Fault> {
        let tiling = HmxTiling::of(plan);
        let activations = machine.region("activations")?;
        let staging_start = TILE_BYTES + activations.bytes();
        let staging =
            machine.overlay(Region::new("staging", staging_start, plan.vtcm_bytes - staging_start))?;
        let mut sets = Vec::new();
        // The grouped path has two buffers of raw weights, and one of the others.
        for set in 0..if is_grouped(plan) { 2 } else { tiling.b } {
            let region = |name, set| machine.region(&format!("{name} {set}"));
            sets.push(BufferSet {
                raw: region("raw weights", set)?,
                weights: region("weights", set % tiling.b)?,
                output: region("output", set % tiling.b)?,
            });
        }
        let columns = problem
            .matrices
            .iter()
            .flat_map(|matrix| pieces(0..matrix.n, tiling.nc).map(move |columns| (matrix, columns)));
        let chunks = columns.zip(sets.iter().cycle()).map(|((matrix, columns), &set)| WeightChunk {
            matrix,
            columns,
            set,
        });
        Ok(Self { problem, tiling, activations, staging, chunks: chunks.collect() })
    }

    pub(super) fn block(&self, batch: BatchIndex, rows: Range<u64>) -> ActivationBlock<'a> {
        let Self { problem, tiling, activations, staging, .. } = *self;
        ActivationBlock { problem, tiling, batch, rows, activations, staging }
    }

    /// One of the blocks that share the activations' region.
    pub(super) fn block_of_head(
        &self,
        head: u64,
        batch: BatchIndex,
        rows: Range<u64>,
    ) -> ActivationBlock<'a> {
        let activations = self.activations.piece(head, F16_BYTES * self.tiling.mc * self.problem.k);
        ActivationBlock { activations, ..self.block(batch, rows) }
    }
}

/// `hmx_bounds` follows this order of steps.
pub(super) fn run(problem: &Problem, plan: &Plan, machine: &mut Machine) -> Result<(), Fault> {
    let layout = HmxBuffers::of(problem, plan, machine)?;
    for batch in problem.batches() {
        for rows in pieces(0..problem.m, layout.tiling.mc) {
            let block = layout.block(batch, rows);
            machine.parallel(layout.tiling.ta, |thread| block.convert_activations(thread))?;
            block.multiply_by(&layout.chunks, machine)?;
        }
    }
    Ok(())
}

impl ActivationBlock<'_> {
    fn k_tiles(&self) -> u64 {
        self.problem.k / SIDE
    }

    fn row_tiles(&self) -> u64 {
        length(&self.rows).div_ceil(SIDE)
    }

    /// Threads take tiles of rows in turns, or ranges of K if there are too few of those.
    pub(super) fn convert_activations(&self, thread: &mut Thread) -> Result<(), Fault> {
        let ta = self.tiling.ta;
        let all_k = 0..self.k_tiles();
        let staging = self.staging;
        let by_rows = self.row_tiles() >= ta;
        let first_tile = if by_rows { thread.index() } else { 0 };
        let turn = if by_rows { ta } else { 1 };
        let k_tiles = if by_rows { all_k } else { share(&all_k, thread.index(), ta) };
        if k_tiles.is_empty() {
            return Ok(());
        }
        let is_roomy = staging.bytes() >= staging_bytes(self.problem, USUAL_STAGED_ROWS, ta);
        let step = if is_roomy { USUAL_STAGED_ROWS } else { LEAST_STAGED_ROWS };
        let source = self.problem.activations;
        let row_bytes = self.problem.activation_format.bytes(length(&k_tiles) * SIDE);
        let stage = |index: u64| staging.piece(2 * thread.index() + index, F32_BYTES * self.problem.k * step);
        let stages = [stage(0), stage(1)];
        let fetch = |(index, rows): (usize, Range<u64>)| {
            let from = source.at(k_tiles.start * SIDE, self.rows.start + rows.start, self.batch);
            Dma::new(from, stages[index % 2], row_bytes).rows(length(&rows), source.strides[1], row_bytes)
        };
        let tiles = pieces(0..length(&self.rows), SIDE).skip(first_tile as usize).step_by(turn as usize);
        let steps = tiles.flat_map(|rows| pieces(rows, step)).enumerate();
        let mut ahead = steps.clone().map(fetch);
        ahead.by_ref().take(2).try_for_each(|dma| thread.dma_push(dma))?;
        for (index, rows) in steps {
            thread.dma_pop();
            let costs = [Cost::Pack((length(&rows) * row_bytes).div_ceil(VECTOR_BYTES))];
            thread.hvx(EventKind::HVX_A_PREP, index as u64 * step, &costs, |memory| {
                let staged = |row: u64| stages[index % 2].piece(row - rows.start, row_bytes);
                rows.clone().try_for_each(|row| self.pack_row(memory, staged(row), row, &k_tiles))
            })?;
            ahead.next().map_or(Ok(()), |dma| thread.dma_push(dma))?;
        }
        Ok(())
    }

    fn pack_row(
        &self,
        memory: &mut Memory,
        staged: Buffer,
        row: u64,
        k_tiles: &Range<u64>,
    ) -> Result<(), Fault> {
        let format = self.problem.activation_format;
        let tiles = self
            .activations
            .slice((row / SIDE * self.k_tiles() + k_tiles.start) * TILE_BYTES, length(k_tiles) * TILE_BYTES);
        let (bytes, tiles) = memory.read_write::<u8, f16>(staged, tiles)?;
        for (bytes, tile) in bytes.chunks(format.block_bytes() as usize).zip(tiles.chunks_mut(BLOCK * BLOCK))
        {
            for (k, value) in halves(format, bytes).into_iter().enumerate() {
                tile[tile_index(row as usize % BLOCK, k)] = value;
            }
        }
        Ok(())
    }

    fn multiply_by(&self, chunks: &[WeightChunk], machine: &mut Machine) -> Result<(), Fault> {
        let b = self.tiling.b as usize;
        let nth = self.tiling.nth;
        let fetch = |machine: &mut Machine, index: usize| {
            chunks.get(index).map_or(Ok(()), |chunk| self.fetch(&mut machine.main(), chunk))
        };
        (0..b).try_for_each(|index| fetch(machine, index))?;
        for index in 0..chunks.len() + b - 1 {
            if let Some(chunk) = chunks.get(index) {
                machine.main().dma_pop();
                machine.parallel(nth, |thread| self.dequantise(thread, chunk, nth))?;
                fetch(machine, index + b)?;
                self.push_job(machine, chunk)?;
            }
            if let Some(finished) = (index + 1).checked_sub(b) {
                machine.hmx_pop();
                machine.parallel(nth, |thread| self.store(thread, &chunks[finished]))?;
            }
        }
        Ok(())
    }

    pub(super) fn fetch(&self, thread: &mut Thread, chunk: &WeightChunk) -> Result<(), Fault> {
        thread.dma_push(self.problem.fetch_weights(chunk.matrix, &chunk.columns, self.batch, chunk.set.raw))
    }

    pub(super) fn job_size(&self, chunk: &WeightChunk) -> JobSize {
        let outputs = self.row_tiles() * length(&chunk.columns).div_ceil(SIDE);
        JobSize { multiplies: outputs * self.k_tiles(), stores: outputs }
    }

    pub(super) fn dequantise(
        &self,
        thread: &mut Thread,
        chunk: &WeightChunk,
        threads: u64,
    ) -> Result<(), Fault> {
        let all = 0..length(&chunk.columns).div_ceil(SIDE) * self.k_tiles();
        let tiles = share(&all, thread.index(), threads);
        if tiles.is_empty() {
            return Ok(());
        }
        let event = if self.problem.format == Format::F32 {
            EventKind::HVX_A_QUANT
        } else {
            EventKind::HVX_W_DEQUANT
        };
        thread.hvx(event, thread.index(), &[Cost::Dequantise(length(&tiles))], |memory| {
            tiles.clone().try_for_each(|tile| self.dequantise_tile(memory, chunk, tile))
        })
    }

    fn dequantise_tile(&self, memory: &mut Memory, chunk: &WeightChunk, tile: u64) -> Result<(), Fault> {
        let format = self.problem.format;
        let first = tile / self.k_tiles() * SIDE;
        let size = format.block_bytes();
        let rows = SIDE.min(length(&chunk.columns) - first);
        let pitch = if format.is_quantised() { size } else { raw_row_bytes(self.problem) };
        let start = if format.is_quantised() {
            tile * format.vtcm_tile_bytes()
        } else {
            first * pitch + tile % self.k_tiles() * size
        };
        let raw = chunk.set.raw.slice(start, (rows - 1) * pitch + size);
        let (raw, tile) = memory.read_write::<u8, f16>(raw, chunk.set.weights.tile(tile))?;
        for (column, block) in raw.chunks(pitch as usize).enumerate() {
            for (k, value) in halves(format, block).into_iter().enumerate() {
                tile[tile_index(k, column)] = value;
            }
        }
        Ok(())
    }

    pub(super) fn push_job(&self, machine: &mut Machine, chunk: &WeightChunk) -> Result<(), Fault> {
        let kt = self.k_tiles();
        let column_tiles = length(&chunk.columns).div_ceil(SIDE);
        let JobSize { multiplies, stores: outputs } = self.job_size(chunk);
        machine.hmx_push(multiplies, outputs, |hmx| {
            for output in 0..outputs {
                let row = output / column_tiles;
                let column = output % column_tiles;
                for k in 0..kt {
                    hmx.multiply(
                        self.activations.tile(row * kt + k),
                        0,
                        chunk.set.weights.tile(column * kt + k),
                    )?;
                }
                hmx.store(chunk.set.output.tile(output), 1.0)?;
            }
            Ok(())
        })
    }

    /// Threads take tiles of columns, or pairs of rows if there are too few of those.
    pub(super) fn store(&self, thread: &mut Thread, chunk: &WeightChunk) -> Result<(), Fault> {
        let nth = self.tiling.nth;
        let width = length(&chunk.columns);
        let height = length(&self.rows);
        let scaled_share = |size: u64, unit: u64| {
            let units = share(&(0..size.div_ceil(unit)), thread.index(), nth);
            units.start * unit..size.min(units.end * unit)
        };
        let by_columns = width.div_ceil(SIDE) >= nth;
        let rows = if by_columns { 0..height } else { scaled_share(height, 2) };
        let columns = if by_columns { scaled_share(width, SIDE) } else { 0..width };
        if rows.is_empty() || columns.is_empty() {
            return Ok(());
        }
        let [store, add] = self.problem.store_costs(chunk.matrix, length(&rows) * length(&columns));
        let costs = [Cost::Unpack(length(&rows) * length(&columns).div_ceil(SIDE)), store, add];
        thread.hvx(
            EventKind::HVX_O_PROC,
            if by_columns { columns.start } else { rows.start },
            &costs,
            |memory| {
                let mut results = vec![0.0; length(&columns) as usize];
                for row in rows.clone() {
                    let first_tile = row / SIDE * width.div_ceil(SIDE) + columns.start / SIDE;
                    let tiles = chunk
                        .set
                        .output
                        .slice(first_tile * TILE_BYTES, length(&columns).div_ceil(SIDE) * TILE_BYTES);
                    for (results, tile) in
                        results.chunks_mut(BLOCK).zip(memory.read::<f16>(tiles)?.chunks(BLOCK * BLOCK))
                    {
                        for (column, result) in results.iter_mut().enumerate() {
                            *result = tile[tile_index(row as usize % BLOCK, column)].to_f32();
                        }
                    }
                    let column = chunk.columns.start + columns.start;
                    let place = RowPlace { row: self.rows.start + row, batch: self.batch };
                    self.problem.store(memory, chunk.matrix, column, place, &mut results)?;
                }
                Ok(())
            },
        )
    }
}

/// The first 32 elements of `bytes`, rounded to fp16.
fn halves(format: Format, bytes: &[u8]) -> [f16; BLOCK] {
    let mut wide = [0.0; BLOCK];
    let mut narrow = [f16::ZERO; BLOCK];
    format.decode(bytes, &mut wide);
    narrow.convert_from_f32_slice(&wide);
    narrow
}
