//! Lower bounds on the HMX kernel's time. One step of each size is rehearsed, and the steps are put in the
//! kernel's order as if fetches and stores never shared the bus.

use hexprof_executor::{Demand, Fault, Machine, hmx_job_cycles};
use hexprof_model::chip::Constant;

use super::hmx::{ActivationBlock, HmxBuffers, WeightChunk};
use super::hmx_plan::HmxTiling;
use super::problem::Problem;
use crate::pruner::{BoundedTiling, Bounds, ByTotals, Tilings};
use crate::split::{AlikePieces, alike, length};
use crate::{Plan, RunError};

/// What it costs the host to rehearse one chunk, in a program's steps.
const REHEARSAL_STEPS: u64 = 200;

pub(super) struct HmxBounds<'a> {
    pub(super) problem: Problem,
    pub(super) tilings: Tilings<'a>,
}

/// The least cycles of each step that one chunk goes through.
#[derive(Clone, Copy)]
struct ChunkCycles {
    fetch: f64,
    dequantise: f64,
    multiply: f64,
    /// With the time to wake HMX.
    job: f64,
    store: f64,
}

impl Bounds for HmxBounds<'_> {
    fn is_minor(&self, knob: &str) -> bool {
        knob == "ta"
    }

    fn cluster_usec(&self, smallest: &[u64], steps: &mut u64) -> Option<f64> {
        ByTotals(self.tilings.clone()).cluster_usec(smallest, steps)
    }

    fn members(
        &self,
        cluster: &BoundedTiling,
        to_beat: f64,
        steps: &mut u64,
    ) -> Result<Vec<BoundedTiling>, RunError> {
        let Some(smallest) = self.tilings.plan(&cluster.point) else { return Ok(Vec::new()) };
        let multiplying = self.over_blocks(&smallest, |block, chunks, machine| {
            self.multiplying(block, chunks, HmxTiling::of(&smallest), machine, steps)
        })?;
        let fetching = Demand::of_bytes(self.tilings.chip, 1, smallest.exposed_ddr_bytes);
        if self.tilings.usec(fetching.least_cycles() + multiplying) >= to_beat {
            return Ok(Vec::new());
        }
        let mut members = Vec::new();
        for point in self.tilings.along(&cluster.point, "ta") {
            let Some(plan) = self.tilings.plan(&point) else { break };
            let converting = self.over_blocks(&plan, |block, _, machine| {
                let ta = HmxTiling::of(&plan).ta;
                let demand =
                    machine.rehearse(self.tilings.chip, ta, |thread| block.convert_activations(thread))?;
                *steps += demand.steps();
                Ok(demand.least_cycles())
            })?;
            members.push(BoundedTiling { point, least_usec: self.tilings.usec(converting + multiplying) });
        }
        members.retain(|member| member.least_usec < to_beat);
        Ok(members)
    }
}

impl HmxBounds<'_> {
    /// The sum of `cycles` over all blocks, for which it is called once for each size.
    fn over_blocks(
        &self,
        plan: &Plan,
        mut cycles: impl FnMut(&ActivationBlock, &[WeightChunk], &mut Machine) -> Result<f64, Fault>,
    ) -> Result<f64, Fault> {
        let mut machine = Machine::new(self.tilings.chip, &plan.regions, None)?;
        let layout = HmxBuffers::of(&self.problem, plan, &mut machine)?;
        let Some(batch) = self.problem.batches().next() else { return Ok(0.0) };
        let mut of_size = |AlikePieces { first: rows, count }| {
            let blocks = (count * self.problem.batch_count()) as f64;
            Ok(blocks * cycles(&layout.block(batch, rows), &layout.chunks, &mut machine)?)
        };
        alike(self.problem.m, HmxTiling::of(plan).mc).map(&mut of_size).sum()
    }

    /// From a block's converted activations to its last stored result.
    fn multiplying(
        &self,
        block: &ActivationBlock,
        chunks: &[WeightChunk],
        tiling: HmxTiling,
        machine: &mut Machine,
        steps: &mut u64,
    ) -> Result<f64, Fault> {
        let is_alike = |a: &WeightChunk, b: &WeightChunk| {
            std::ptr::eq(a.matrix, b.matrix) && length(&a.columns) == length(&b.columns)
        };
        let mut all = Vec::with_capacity(chunks.len());
        for run in chunks.chunk_by(is_alike) {
            all.extend(std::iter::repeat_n(self.rehearse(block, &run[0], tiling.nth, machine)?, run.len()));
            *steps += REHEARSAL_STEPS + run.len() as u64;
        }
        let b = tiling.b as usize;
        let mut fetched = Vec::with_capacity(all.len());
        let mut fetch = |index: usize, now: f64| {
            let start = fetched.last().map_or(now, |last: &f64| last.max(now));
            fetched.extend(all.get(index).map(|chunk| start + chunk.fetch));
            fetched.get(index.saturating_sub(b - 1)).copied().unwrap_or(now)
        };
        let mut next_weights = (0..b).fold(0.0, |_, index| fetch(index, 0.0));
        let mut now = 0.0_f64;
        let mut job_ends = Vec::with_capacity(all.len());
        for index in 0..all.len() + b - 1 {
            if let Some(chunk) = all.get(index) {
                now = now.max(next_weights) + chunk.dequantise;
                next_weights = fetch(index + b, now);
                let after_last = job_ends.last().map_or(0.0, |end| end + chunk.multiply);
                job_ends.push(f64::max(now + chunk.job, after_last));
            }
            if let Some(finished) = (index + 1).checked_sub(b) {
                now = now.max(job_ends[finished]) + all[finished].store;
            }
        }
        Ok(now)
    }

    fn rehearse(
        &self,
        block: &ActivationBlock,
        chunk: &WeightChunk,
        nth: u64,
        machine: &mut Machine,
    ) -> Result<ChunkCycles, Fault> {
        let chip = self.tilings.chip;
        let fetch =
            machine.rehearse(chip, 1, |thread| block.fetch(thread, chunk).map(|()| thread.dma_flush()))?;
        let size = block.job_size(chunk);
        let [multiply, job] = hmx_job_cycles(chip, size.multiplies, size.stores);
        Ok(ChunkCycles {
            // The calls that push and pop it overlap other fetches.
            fetch: fetch.least_cycles() - 2.0 * chip[Constant::DmaCall],
            dequantise: machine
                .rehearse(chip, nth, |thread| block.dequantise(thread, chunk, nth))?
                .least_cycles(),
            multiply,
            job,
            store: machine.rehearse(chip, nth, |thread| block.store(thread, chunk))?.least_cycles(),
        })
    }
}
