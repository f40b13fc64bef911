//! The HVX kernel, which decodes: its time is mostly that of streaming the weights.

use std::ops::Range;

use hexprof_executor::{Buffer, Cost, Fault, Machine, Memory, Thread};
use hexprof_model::EventKind;

use super::SIDE;
use super::formats::{BLOCK, Format};
use super::hvx_direct;
use super::hvx_plan::{
    ACTIVATION_BLOCK_BYTES, GROUP, HvxTiling, activation_row_bytes, gathers_results, ring_name,
    rows_per_pass, unit_bytes, unit_rows,
};
use super::problem::{BatchIndex, Matrix, Problem, RowPlace};
use crate::Plan;
use crate::sizes::F32_BYTES;
use crate::split::{length, pieces, share};

/// Adding up a vector's 32 lanes takes five rotations.
pub(super) const REDUCTION_STEPS: u64 = 5;

/// The weight rows of one descriptor.
struct WeightFetch<'a> {
    matrix: &'a Matrix,
    columns: Range<u64>,
    buffer: Buffer,
    /// Whether it ends the thread's share of its matrix, and where that share began.
    ends_share: Option<u64>,
}

/// A thread's own work and memory.
struct ThreadWork<'a> {
    units: Vec<WeightFetch<'a>>,
    /// Where results gather, if they do.
    results: Option<Buffer>,
}

/// One block of activation rows.
struct ActivationBlock<'a> {
    problem: &'a Problem,
    tiling: HvxTiling,
    /// The first row's, which says what weights they all meet.
    batch: BatchIndex,
    /// Among the rows of all batches.
    rows: Range<u64>,
    activations: Buffer,
}

pub(super) fn run(problem: &Problem, plan: &Plan, machine: &mut Machine) -> Result<(), Fault> {
    let tiling = HvxTiling::of(plan);
    if tiling.is_direct(problem) {
        return hvx_direct::run(problem, tiling.nth, machine);
    }
    let activations = machine.region("activations")?;
    let work_by_thread = (0..tiling.nth)
        .map(|thread| ThreadWork::new(problem, tiling, thread, machine))
        .collect::<Result<Vec<_>, _>>()?;
    for pass in pieces(0..problem.m * problem.batch_count(), rows_per_pass(problem)) {
        for rows in pieces(pass, tiling.mc) {
            let batch = problem.row_at(rows.start).batch;
            let block = ActivationBlock { problem, tiling, batch, rows, activations };
            machine.parallel(tiling.nth, |thread| {
                let mut first = work_by_thread[thread.index() as usize]
                    .units
                    .iter()
                    .take(tiling.descriptors(problem) as usize);
                first.try_for_each(|unit| block.fetch(thread, unit))?;
                block.convert_activations(thread)
            })?;
            machine.parallel(tiling.nth, |thread| {
                block.stream(thread, &work_by_thread[thread.index() as usize])
            })?;
        }
    }
    Ok(())
}

impl<'a> ThreadWork<'a> {
    fn new(problem: &'a Problem, tiling: HvxTiling, thread: u64, machine: &Machine) -> Result<Self, Fault> {
        let step = unit_rows(problem);
        let mut units = Vec::new();
        for (index, matrix) in problem.matrices.iter().enumerate() {
            let ring = machine.region(&ring_name(index, thread))?;
            let own = share(&(0..matrix.n.div_ceil(step)), thread, tiling.nth);
            let own = own.start * step..matrix.n.min(own.end * step);
            for columns in pieces(own.clone(), step) {
                let buffer =
                    ring.piece(units.len() as u64 % tiling.descriptors(problem), unit_bytes(problem));
                let ends_share = (columns.end == own.end).then_some(own.start);
                units.push(WeightFetch { matrix, columns, buffer, ends_share });
            }
        }
        let results = gathers_results(problem).then(|| machine.region(&format!("scratch {thread}")));
        Ok(Self { units, results: results.transpose()? })
    }
}

impl ActivationBlock<'_> {
    fn fetch(&self, thread: &mut Thread, unit: &WeightFetch) -> Result<(), Fault> {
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
                let row = self.rows.start + group / per_row;
                let first = group % per_row * GROUP;
                pieces(first..k.min(first + GROUP), SIDE)
                    .try_for_each(|run| self.convert_run(memory, row, &run))?;
            }
            Ok(())
        })
    }

    fn convert_run(&self, memory: &mut Memory, row: u64, run: &Range<u64>) -> Result<(), Fault> {
        let Problem { format, activations, activation_format, .. } = *self.problem;
        let place = self.problem.row_at(row);
        let mut bytes = [0u8; F32_BYTES as usize * BLOCK];
        let mut values = [0.0; BLOCK];
        for (k, element) in run.clone().zip(bytes.chunks_mut(activation_format.bytes(1) as usize)) {
            memory.load(activations.at(k, place.row, place.batch), element)?;
        }
        activation_format.decode(&bytes, &mut values);
        let room = if format.is_quantised() { ACTIVATION_BLOCK_BYTES } else { format.block_bytes() };
        format.encode(&values, memory.write(self.activation_row(row).piece(run.start / SIDE, room))?);
        Ok(())
    }

    fn stream(&self, thread: &mut Thread, work: &ThreadWork) -> Result<(), Fault> {
        let depth = self.tiling.descriptors(self.problem) as usize;
        for (index, unit) in work.units.iter().enumerate() {
            thread.dma_pop();
            self.multiply(thread, unit, work.results)?;
            work.units.get(index + depth).map_or(Ok(()), |next| self.fetch(thread, next))?;
            if let Some((first, results)) = unit.ends_share.zip(work.results) {
                self.copy_out(thread, unit.matrix, &(first..unit.columns.end), results)?;
            }
        }
        Ok(())
    }

    /// The results of a single row gather in `results`. Without it they go straight to DDR.
    fn multiply(
        &self,
        thread: &mut Thread,
        unit: &WeightFetch,
        results: Option<Buffer>,
    ) -> Result<(), Fault> {
        let Problem { k, format, .. } = *self.problem;
        let rows = length(&self.rows);
        let blocks = k.div_ceil(SIDE);
        let width = length(&unit.columns);
        let arithmetic = match format {
            Format::Q4 => Cost::DotQ4(rows * blocks),
            Format::Q8 => Cost::DotQ8(rows * blocks),
            Format::F16 | Format::F32 => Cost::Mac(rows * width * (blocks + REDUCTION_STEPS)),
        };
        let [store, add] = self.problem.store_costs(unit.matrix, rows * width);
        let costs = [arithmetic, Cost::Nibbles(if format == Format::Q4 { blocks } else { 0 }), store, add];
        let costs = if results.is_some() { &costs[..2] } else { &costs[..] };
        thread.hvx(EventKind::HVX_COMP, self.info(unit.columns.start), costs, |memory| {
            for row in self.rows.clone() {
                let weights = memory.read(unit.buffer)?;
                let activations = memory.read(self.activation_row(row))?;
                let mut sums = if format.is_quantised() {
                    integer_dots(format, weights, activations)
                } else {
                    let rows = weights.chunks(format.bytes(k) as usize).take(width as usize);
                    let mut dots = rows.map(|weights| float_dot(format, weights, format, activations));
                    std::array::from_fn(|_| dots.next().unwrap_or(0.0))
                };
                let sums = &mut sums[..width as usize];
                if let Some(results) = results {
                    memory
                        .write(results.slice(F32_BYTES * unit.columns.start, F32_BYTES * width))?
                        .copy_from_slice(sums);
                } else {
                    let place = self.problem.row_at(row);
                    self.problem.store(memory, unit.matrix, unit.columns.start, place, sums)?;
                }
            }
            Ok(())
        })
    }

    /// An event names a tile of quantised weights, or a row of float ones.
    fn info(&self, weight_row: u64) -> u64 {
        if self.problem.format.is_quantised() { weight_row.div_ceil(SIDE) } else { weight_row }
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
        thread.hvx(EventKind::HVX_COMP, self.info(columns.end), &costs, |memory| {
            let mut results = memory
                .read::<f32>(scratch.slice(F32_BYTES * columns.start, F32_BYTES * length(columns)))?
                .to_vec();
            self.problem.store(
                memory,
                matrix,
                columns.start,
                RowPlace { row: 0, batch: self.batch },
                &mut results,
            )
        })
    }
}

/// 32 weight rows times one row of q8_0 activations: integer sums within a block, then the two scales.
fn integer_dots(format: Format, tiles: &[u8], activations: &[u8]) -> [f32; BLOCK] {
    let mut sums = [0.0; BLOCK];
    let blocks = activations.chunks(ACTIVATION_BLOCK_BYTES as usize).map(|block| Format::Q8.unpack(block));
    for (tile, activations) in tiles.chunks(format.vtcm_tile_bytes() as usize).zip(blocks) {
        for (sum, block) in sums.iter_mut().zip(tile.chunks(format.block_bytes() as usize)) {
            let weights = format.unpack(block);
            let levels = weights.levels.iter().zip(activations.levels);
            let dot: i32 = levels.map(|(w, a)| i32::from(*w) * i32::from(a)).sum();
            *sum += weights.scale * activations.scale * dot as f32;
        }
    }
    sums
}

/// One weight row times one activation row, which may have room to spare.
pub(super) fn float_dot(
    format: Format,
    weights: &[u8],
    activation_format: Format,
    activations: &[u8],
) -> f32 {
    let mut lanes = [0.0; BLOCK];
    let activations = activations.chunks(activation_format.block_bytes() as usize);
    for (weights, activations) in weights.chunks(format.block_bytes() as usize).zip(activations) {
        let mut w = [0.0; BLOCK];
        let mut a = [0.0; BLOCK];
        format.decode(weights, &mut w);
        activation_format.decode(activations, &mut a);
        lanes.iter_mut().zip(w.iter().zip(a)).for_each(|(lane, (w, a))| *lane += w * a);
    }
    lanes.iter().sum()
}
