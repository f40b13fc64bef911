//! The HMX path for f16 weights that several heads share, as in attention without FLASH_ATTN_EXT.
//!
//! The activations of all those heads are resident together, so each chunk of weights is fetched and laid out
//! once for them. Only the next fetch overlaps anything: each job is waited for at once.

use hexprof_executor::{Fault, Machine, TILE_BYTES};

use super::SIDE;
use super::formats::Format;
use super::hmx::{ActivationBlock, HmxBuffers, WeightChunk};
use super::hmx_plan::HmxTiling;
use super::problem::Problem;
use crate::Plan;
use crate::sizes::{F16_BYTES, RegionSize, SCALE_BYTES};
use crate::split::pieces;

/// One of weights as tiles, and two of raw weights.
const WEIGHT_BUFFERS: u64 = 3;

pub(super) fn applies(problem: &Problem) -> bool {
    problem.format == Format::F16 && problem.matrices.len() == 1 && problem.heads_per_weight() > 1
}

/// It has no sets of buffers to count.
pub(super) fn is_grouped(plan: &Plan) -> bool {
    plan.param("b").is_none()
}

/// The regions after the scales. Activation staging lies over the last four, which always have room for it.
pub(super) fn regions(problem: &Problem, tiling: HmxTiling) -> [RegionSize; 5] {
    let HmxTiling { mc, nc, .. } = tiling;
    let heads = problem.heads_per_weight();
    let weights = F16_BYTES * nc * problem.k;
    [
        RegionSize::new("activations", F16_BYTES * heads * mc * problem.k),
        RegionSize::new("weights 0", weights),
        RegionSize::new("output 0", F16_BYTES * heads * mc * nc),
        RegionSize::new("raw weights 0", weights),
        RegionSize::new("raw weights 1", weights),
    ]
}

/// Upstream's choice, or `None` if it takes the plain path. Its search counts one head's results, while the
/// layout has room for all heads', so the tiling that it finds may not fit.
pub(super) fn cheapest(problem: &Problem, smallest: HmxTiling, vtcm_bytes: u64) -> Option<HmxTiling> {
    let Problem { k, m, .. } = *problem;
    let n = problem.widest().next_multiple_of(SIDE);
    let padded_m = m.next_multiple_of(SIDE);
    let with_chunk = |nc: u64| {
        let room = vtcm_bytes.checked_sub(SCALE_BYTES + WEIGHT_BUFFERS * F16_BYTES * k * nc)?;
        let mc = padded_m.min(room / (F16_BYTES * (problem.heads_per_weight() * k + nc)) / SIDE * SIDE);
        (mc > 0).then_some(HmxTiling { mc, nc, ..smallest })
    };
    let fits = |tiling: &HmxTiling| {
        TILE_BYTES + regions(problem, *tiling).iter().map(|region| region.bytes).sum::<u64>() <= vtcm_bytes
    };
    (1..=n / SIDE)
        .map_while(|tiles| with_chunk(tiles * SIDE))
        .min_by_key(|tiling| tiling.rank(problem))
        .filter(fits)
}

pub(super) fn run(problem: &Problem, plan: &Plan, machine: &mut Machine) -> Result<(), Fault> {
    let tiling = HmxTiling::of(plan);
    let layout = HmxBuffers::of(problem, plan, machine)?;
    let batches: Vec<_> = problem.batches().collect();
    for group in batches.chunks(problem.heads_per_weight() as usize) {
        for rows in pieces(0..problem.m, tiling.mc) {
            let heads =
                (0..).zip(group).map(|(head, batch)| layout.block_of_head(head, *batch, rows.clone()));
            let heads: Vec<ActivationBlock> = heads.collect();
            for head in &heads {
                machine.parallel(tiling.ta, |thread| head.convert_activations(thread))?;
            }
            multiply(&heads, &layout.chunks, tiling.nth, machine)?;
        }
    }
    Ok(())
}

fn multiply(
    heads: &[ActivationBlock],
    chunks: &[WeightChunk],
    nth: u64,
    machine: &mut Machine,
) -> Result<(), Fault> {
    let fetch = |machine: &mut Machine, index: usize| {
        chunks.get(index).map_or(Ok(()), |chunk| heads[0].fetch(&mut machine.main(), chunk))
    };
    fetch(machine, 0)?;
    fetch(machine, 1)?;
    for (index, chunk) in chunks.iter().enumerate() {
        machine.main().dma_pop();
        machine.parallel(1, |thread| heads[0].dequantise(thread, chunk, 1))?;
        fetch(machine, index + 2)?;
        for head in heads {
            head.push_job(machine, chunk)?;
            machine.hmx_pop();
            machine.parallel(nth, |thread| head.store(thread, chunk))?;
        }
    }
    Ok(())
}
