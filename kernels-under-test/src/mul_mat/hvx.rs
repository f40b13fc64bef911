//! The HVX kernel, which decodes: its time is mostly that of streaming the weights.

use std::ops::Range;

use hexprof_executor::{Buffer, Cost, Fault, Machine, Memory, Thread};
use hexprof_model::EventKind;

use super::SIDE;
use super::formats::{BLOCK, Format};
use super::hvx_plan::{ACTIVATION_BLOCK_BYTES, Tiling, activation_row_bytes, unit_bytes, unit_rows};
use super::problem::{Batch, Matrix, Problem};
use crate::Plan;
use crate::split::{length, pieces, share};

/// Activations are converted four vectors at a time.
const GROUP: u64 = 128;
/// Adding up a vector's 32 lanes takes five rotations.
const REDUCTION_STEPS: u64 = 5;

/// The weight rows of one descriptor.
struct Unit<'a> {
    matrix: &'a Matrix,
    columns: Range<u64>,
    buffer: Buffer,
    /// Whether it ends the thread's share of its matrix, and where that share began.
    ends_share: Option<u64>,
}

/// A thread's own work and memory.
struct Lane<'a> {
    units: Vec<Unit<'a>>,
    scratch: Buffer,
}

/// One block of activation rows.
struct Block<'a> {
    problem: &'a Problem,
    tiling: Tiling,
    batch: Batch,
    rows: Range<u64>,
    activations: Buffer,
}

pub(super) fn run(problem: &Problem, plan: &Plan, machine: &mut Machine) -> Result<(), Fault> {
    let tiling = Tiling::of(plan);
    let activations = machine.region("activations")?;
    let lanes = (0..tiling.nth)
        .map(|thread| Lane::new(problem, tiling, thread, machine))
        .collect::<Result<Vec<_>, _>>()?;
    for batch in problem.batches() {
        for rows in pieces(0..problem.m, tiling.mc) {
            let block = Block { problem, tiling, batch, rows, activations };
            machine.parallel(tiling.nth, |thread| {
                let mut first = lanes[thread.index() as usize].units.iter().take(tiling.d as usize);
                first.try_for_each(|unit| block.fetch(thread, unit))?;
                block.convert_activations(thread)
            })?;
            machine.parallel(tiling.nth, |thread| block.stream(thread, &lanes[thread.index() as usize]))?;
        }
    }
    Ok(())
}

impl<'a> Lane<'a> {
    fn new(problem: &'a Problem, tiling: Tiling, thread: u64, machine: &Machine) -> Result<Self, Fault> {
        let (weights, step) = (machine.region(&format!("weights {thread}"))?, unit_rows(problem));
        let mut units = Vec::new();
        for matrix in &problem.matrices {
            let own = share(&(0..matrix.n.div_ceil(step)), thread, tiling.nth);
            let own = own.start * step..matrix.n.min(own.end * step);
            for columns in pieces(own.clone(), step) {
                let buffer = weights.piece(units.len() as u64 % tiling.d, unit_bytes(problem));
                let ends_share = (columns.end == own.end).then_some(own.start);
                units.push(Unit { matrix, columns, buffer, ends_share });
            }
        }
        Ok(Self { units, scratch: machine.region(&format!("scratch {thread}"))? })
    }
}

impl Block<'_> {
    fn fetch(&self, thread: &mut Thread, unit: &Unit) -> Result<(), Fault> {
        thread.dma_push(self.problem.fetch_weights(unit.matrix, &unit.columns, self.batch, unit.buffer))
    }

    fn activation_row(&self, row: u64) -> Buffer {
        self.activations.piece(row - self.rows.start, activation_row_bytes(self.problem))
    }

    /// Reads straight from DDR. Threads share the rows in groups of elements, so one row occupies them all.
    fn convert_activations(&self, thread: &mut Thread) -> Result<(), Fault> {
        let Problem { k, format, activations, activation_format, .. } = *self.problem;
        let per_row = k.div_ceil(GROUP);
        let own = share(&(0..length(&self.rows) * per_row), thread.index(), self.tiling.nth);
        let elements_before = |group: u64| group / per_row * k + group % per_row * GROUP;
        let elements = elements_before(own.end) - elements_before(own.start);
        if elements == 0 {
            return Ok(());
        }
        let vectors = elements.div_ceil(SIDE);
        let costs = [
            if format.is_quantised() { Cost::Quantise(vectors) } else { Cost::Copy(vectors) },
            Cost::Transpose(if self.problem.has_dense_activations() { 0 } else { vectors }),
            Cost::Load { operand: activations.operand, bytes: activation_format.bytes(elements) },
        ];
        thread.hvx(EventKind::HVX_A_QUANT, own.start / per_row, &costs, |memory| {
            for group in own.clone() {
                let (row, first) = (self.rows.start + group / per_row, group % per_row * GROUP);
                pieces(first..k.min(first + GROUP), SIDE)
                    .try_for_each(|run| self.convert_run(memory, row, &run))?;
            }
            Ok(())
        })
    }

    fn convert_run(&self, memory: &mut Memory, row: u64, run: &Range<u64>) -> Result<(), Fault> {
        let Problem { format, activations, activation_format, .. } = *self.problem;
        let (mut bytes, mut values) = ([0u8; 4 * BLOCK], [0.0; BLOCK]);
        for (k, element) in run.clone().zip(bytes.chunks_mut(activation_format.bytes(1) as usize)) {
            memory.load(activations.at(k, row, self.batch), element)?;
        }
        activation_format.decode(&bytes, &mut values);
        let room = if format.is_quantised() { ACTIVATION_BLOCK_BYTES } else { format.block_bytes() };
        format.encode(&values, memory.write(self.activation_row(row).piece(run.start / SIDE, room))?);
        Ok(())
    }

    fn stream(&self, thread: &mut Thread, lane: &Lane) -> Result<(), Fault> {
        for (index, unit) in lane.units.iter().enumerate() {
            thread.dma_pop();
            self.multiply(thread, unit, lane.scratch)?;
            lane.units.get(index + self.tiling.d as usize).map_or(Ok(()), |next| self.fetch(thread, next))?;
            if let Some(first) = unit.ends_share.filter(|_| self.problem.m == 1) {
                self.copy_out(thread, unit.matrix, &(first..unit.columns.end), lane.scratch)?;
            }
        }
        Ok(())
    }

    /// The results of a single row gather in `scratch`; those of several rows go straight to DDR.
    fn multiply(&self, thread: &mut Thread, unit: &Unit, scratch: Buffer) -> Result<(), Fault> {
        let Problem { k, m, format, .. } = *self.problem;
        let (rows, blocks, width) = (length(&self.rows), k.div_ceil(SIDE), length(&unit.columns));
        let arithmetic = match format {
            Format::Q4 => Cost::DotQ4(rows * blocks),
            Format::Q8 => Cost::DotQ8(rows * blocks),
            Format::F16 | Format::F32 => Cost::Mac(rows * (blocks + REDUCTION_STEPS)),
        };
        let [store, add] = self.problem.store_costs(unit.matrix, rows * width);
        let costs = [arithmetic, Cost::Nibbles(if format == Format::Q4 { blocks } else { 0 }), store, add];
        let costs = if m == 1 { &costs[..2] } else { &costs[..] };
        thread.hvx(EventKind::HVX_COMP, unit.columns.start / unit_rows(self.problem), costs, |memory| {
            for row in self.rows.clone() {
                let (weights, activations) =
                    (memory.read(unit.buffer)?, memory.read(self.activation_row(row))?);
                let mut sums = if format.is_quantised() {
                    integer_dots(format, weights, activations)
                } else {
                    float_dot(format, k, weights, activations)
                };
                let sums = &mut sums[..width as usize];
                if m == 1 {
                    memory.write(scratch.slice(4 * unit.columns.start, 4 * width))?.copy_from_slice(sums);
                } else {
                    self.problem.store(memory, unit.matrix, (unit.columns.start, row, self.batch), sums)?;
                }
            }
            Ok(())
        })
    }

    fn copy_out(
        &self,
        thread: &mut Thread,
        matrix: &Matrix,
        columns: &Range<u64>,
        scratch: Buffer,
    ) -> Result<(), Fault> {
        let [store, add] = self.problem.store_costs(matrix, length(columns));
        let costs = [Cost::Copy(length(columns).div_ceil(SIDE)), store, add];
        thread.hvx(EventKind::HVX_COMP, columns.end.div_ceil(unit_rows(self.problem)), &costs, |memory| {
            let mut results =
                memory.read::<f32>(scratch.slice(4 * columns.start, 4 * length(columns)))?.to_vec();
            self.problem.store(memory, matrix, (columns.start, 0, self.batch), &mut results)
        })
    }
}

/// 32 weight rows times one row of q8_0 activations: integer sums within a block, then the two scales.
fn integer_dots(format: Format, tiles: &[u8], activations: &[u8]) -> [f32; BLOCK] {
    let mut sums = [0.0; BLOCK];
    let blocks = activations.chunks(ACTIVATION_BLOCK_BYTES as usize).map(|block| Format::Q8.levels(block));
    for (tile, (activation_scale, activations)) in tiles.chunks(format.vtcm_tile_bytes() as usize).zip(blocks)
    {
        for (sum, block) in sums.iter_mut().zip(tile.chunks(format.block_bytes() as usize)) {
            let (scale, weights) = format.levels(block);
            let dot: i32 = weights.iter().zip(activations).map(|(w, a)| i32::from(*w) * i32::from(a)).sum();
            *sum += scale * activation_scale * dot as f32;
        }
    }
    sums
}

/// One weight row times one activation row. The result is in the first lane.
fn float_dot(format: Format, k: u64, weights: &[u8], activations: &[u8]) -> [f32; BLOCK] {
    let (mut lanes, size) = ([0.0; BLOCK], format.block_bytes() as usize);
    for (weights, activations) in
        weights[..format.bytes(k) as usize].chunks(size).zip(activations.chunks(size))
    {
        let (mut w, mut a) = ([0.0; BLOCK], [0.0; BLOCK]);
        format.decode(weights, &mut w);
        format.decode(activations, &mut a);
        lanes.iter_mut().zip(w.iter().zip(a)).for_each(|(lane, (w, a))| *lane += w * a);
    }
    lanes[0] = lanes.iter().sum();
    lanes
}
