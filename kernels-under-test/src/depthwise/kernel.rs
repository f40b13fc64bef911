//! Each thread streams its run of tasks through two input and two output buffers.

use std::ops::Range;

use hexprof_executor::{Buffer, Cost, Ddr, Dma, Fault, Machine, Thread};
use hexprof_model::EventKind;

use super::planner::ImageRows;
use crate::Operand;
use crate::data::float_at;
use crate::geometry::{INPUT, KERNEL, OUTPUT};
use crate::sizes::LANES;
use crate::split::{length, share};

pub(super) fn run(
    rows: &ImageRows,
    kernel: &Operand,
    oc: u64,
    nth: u64,
    machine: &mut Machine,
) -> Result<(), Fault> {
    let weights = machine.region("weights")?;
    machine.main().dma_push(Dma::new(Ddr::at(KERNEL, 0), weights, kernel.bytes()))?;
    machine.main().dma_pop();
    let region = |thread, name: &str| machine.region(&format!("thread {thread} {name}"));
    let worker = |thread| {
        let inputs = [region(thread, "input 0")?, region(thread, "input 1")?];
        let outputs = [region(thread, "output 0")?, region(thread, "output 1")?];
        Ok(Worker { rows, oc, weights, weight_strides: kernel.strides(), inputs, outputs })
    };
    let workers = (0..nth).map(worker).collect::<Result<Vec<_>, Fault>>()?;
    machine.parallel(nth, |thread| {
        workers[thread.index() as usize].run(thread, share(&(0..rows.tasks(oc)), thread.index(), nth))
    })
}

struct Worker<'a> {
    rows: &'a ImageRows,
    oc: u64,
    weights: Buffer,
    weight_strides: [u64; 4],
    inputs: [Buffer; 2],
    outputs: [Buffer; 2],
}

struct Task {
    index: u64,
    plane: u64,
    output_rows: Range<u64>,
    input_rows: Range<u64>,
    input: Buffer,
    output: Buffer,
}

impl Worker<'_> {
    /// The ring alternates between writes and reads, so placeholders stand in for the first two writes.
    fn run(&self, thread: &mut Thread, tasks: Range<u64>) -> Result<(), Fault> {
        for index in tasks.clone().take(2) {
            thread.dma_placeholder()?;
            self.fetch(thread, &self.task(index))?;
        }
        for index in tasks.clone() {
            let task = self.task(index);
            thread.dma_pop();
            thread.dma_pop();
            self.compute(thread, &task)?;
            let start = (task.plane * self.rows.g.oh + task.output_rows.start) * self.rows.output_row_bytes();
            thread.dma_push(Dma::new(task.output, Ddr::at(OUTPUT, start), task.output.bytes()))?;
            if tasks.contains(&(index + 2)) {
                self.fetch(thread, &self.task(index + 2))?;
            }
        }
        thread.dma_flush();
        Ok(())
    }

    fn task(&self, index: u64) -> Task {
        let rows = self.rows;
        let side = (index % 2) as usize;
        let per_plane = rows.g.oh.div_ceil(self.oc);
        let first = index % per_plane * self.oc;
        let output_rows = first..rows.g.oh.min(first + self.oc);
        let input_rows = rows.g.rows_read(&output_rows);
        Task {
            index,
            plane: index / per_plane,
            input: self.inputs[side].slice(0, length(&input_rows) * rows.input_row_bytes()),
            output: self.outputs[side].slice(0, length(&output_rows) * rows.output_row_bytes()),
            output_rows,
            input_rows,
        }
    }

    fn fetch(&self, thread: &mut Thread, task: &Task) -> Result<(), Fault> {
        let start = (task.plane * self.rows.g.ih + task.input_rows.start) * self.rows.input_row_bytes();
        thread.dma_push(Dma::new(Ddr::at(INPUT, start), task.input, task.input.bytes()))
    }

    /// The fast forms load each input row once for all its taps, and fill a vector from several rows.
    fn costs(&self, task: &Task) -> [Cost; 2] {
        let g = &self.rows.g;
        let rows = length(&task.output_rows);
        let vectors = match (g.cwhn, self.rows.is_fast()) {
            (true, _) => rows * g.ow * g.cin.div_ceil(LANES),
            (false, true) => (rows * g.ow).div_ceil(LANES),
            (false, false) => rows * g.ow.div_ceil(LANES),
        };
        let loads = match (g.cwhn, self.rows.is_fast()) {
            (true, _) => g.taps(),
            (false, true) => g.kh * g.s0,
            (false, false) => g.taps() * g.s0,
        };
        [Cost::Mac(vectors * g.taps()), Cost::Copy(vectors * loads)]
    }

    fn compute(&self, thread: &mut Thread, task: &Task) -> Result<(), Fault> {
        let ImageRows { g, channels, .. } = *self.rows;
        thread.hvx(EventKind::HVX_COMP, task.index, &self.costs(task), |memory| {
            let weights = self.weights_for(task, memory.read(self.weights)?);
            let (input, output) = memory.read_write::<f32, f32>(task.input, task.output)?;
            output.fill(0.0);
            let width = (g.iw * channels) as usize;
            let channels = channels as usize;
            for (oh, sums) in task.output_rows.clone().zip(output.chunks_exact_mut(g.ow as usize * channels))
            {
                for (kh, weights) in (0..).zip(weights.chunks_exact(g.kw as usize * channels)) {
                    let Some(row) = g.input_row(oh, kh) else { continue };
                    self.add_row(
                        sums,
                        &input[(row - task.input_rows.start) as usize * width..][..width],
                        weights,
                    );
                }
            }
            Ok(())
        })
    }

    /// Adds one input row under one kernel row to an output row.
    fn add_row(&self, sums: &mut [f32], row: &[f32], weights: &[f32]) {
        let g = &self.rows.g;
        let channels = self.rows.channels as usize;
        for (kw, weights) in (0..).zip(weights.chunks_exact(channels)) {
            let Some((ow, column)) = (0..g.ow).find_map(|ow| Some((ow, g.input_column(ow, kw)?))) else {
                continue;
            };
            let sums = &mut sums[ow as usize * channels..];
            let row = &row[column as usize * channels..];
            if let [weight] = weights {
                sums.iter_mut()
                    .zip(row.iter().step_by(g.s0 as usize))
                    .for_each(|(sum, value)| *sum += weight * value);
                continue;
            }
            for (sums, values) in sums.chunks_exact_mut(channels).zip(row.chunks(channels * g.s0 as usize)) {
                sums.iter_mut()
                    .zip(weights)
                    .zip(values)
                    .for_each(|((sum, weight), value)| *sum += weight * value);
            }
        }
    }

    /// For each tap, the weights of the task's channels.
    fn weights_for(&self, task: &Task, raw: &[u8]) -> Vec<f32> {
        let ImageRows { g, channels, .. } = *self.rows;
        let [across, down, _, along] = self.weight_strides;
        let first = task.plane * channels % g.cin;
        let taps = (0..g.taps()).map(|tap| tap % g.kw * across + tap / g.kw * down);
        let offsets =
            taps.flat_map(|tap| (first..first + channels).map(move |channel| tap + channel * along));
        offsets.map(|offset| float_at(raw, offset, g.weight_bytes)).collect()
    }
}
