//! The HMX path for f16 weights that several heads share, as in attention without FLASH_ATTN_EXT.
//!
//! The activations of all those heads are resident together, so each chunk of weights is fetched and laid out
//! once for them. Only the next fetch overlaps anything: each job is waited for at once.

use std::cmp::Reverse;

use hexprof_executor::{Fault, Machine, TILE_BYTES};

use super::SIDE;
use super::formats::Format;
use super::hmx::{Block, Chunk, Layout};
use super::hmx_plan::{SCALE_BYTES, Tiling};
use super::problem::Problem;
use crate::Plan;
use crate::split::pieces;

pub(super) fn applies(problem: &Problem) -> bool {
    problem.format == Format::F16 && problem.matrices.len() == 1 && problem.heads_per_weight() > 1
}

/// It has no sets of buffers to count.
pub(super) fn is_grouped(plan: &Plan) -> bool {
    plan.param("b").is_none()
}

/// The regions after the scales. Activation staging lies over the last four, which always have room for it.
pub(super) fn regions(problem: &Problem, tiling: Tiling) -> [(&'static str, u64); 5] {
    let Tiling { mc, nc, .. } = tiling;
    let heads = problem.heads_per_weight();
    let weights = 2 * nc * problem.k;
    [
        ("activations", 2 * heads * mc * problem.k),
        ("weights 0", weights),
        ("output 0", 2 * heads * mc * nc),
        ("raw weights 0", weights),
        ("raw weights 1", weights),
    ]
}

/// Upstream's choice, or `None` if it takes the plain path. Its search counts one head's results, while the
/// layout has room for all heads', so the tiling that it finds may not fit.
pub(super) fn cheapest(problem: &Problem, smallest: Tiling, vtcm_bytes: u64) -> Option<Tiling> {
    let Problem { k, m, .. } = *problem;
    let n = problem.widest().next_multiple_of(SIDE);
    let padded_m = m.next_multiple_of(SIDE);
    let with_chunk = |nc: u64| {
        let room = vtcm_bytes.checked_sub(SCALE_BYTES + 6 * k * nc)?;
        let mc = padded_m.min(room / (2 * problem.heads_per_weight() * k + 2 * nc) / SIDE * SIDE);
        (mc > 0).then_some(Tiling { mc, nc, ..smallest })
    };
    let rank = |&Tiling { mc, nc, .. }: &Tiling| {
        (3 * n * padded_m.div_ceil(mc) + 2 * m * n.div_ceil(nc), Reverse((mc * nc, nc)))
    };
    let fits = |tiling: &Tiling| {
        TILE_BYTES + regions(problem, *tiling).iter().map(|region| region.1).sum::<u64>() <= vtcm_bytes
    };
    (1..=n / SIDE).map_while(|tiles| with_chunk(tiles * SIDE)).min_by_key(rank).filter(fits)
}

pub(super) fn run(problem: &Problem, plan: &Plan, machine: &mut Machine) -> Result<(), Fault> {
    let tiling = Tiling::of(plan);
    let layout = Layout::of(problem, plan, machine)?;
    let batches: Vec<_> = problem.batches().collect();
    for group in batches.chunks(problem.heads_per_weight() as usize) {
        for rows in pieces(0..problem.m, tiling.mc) {
            let heads =
                (0..).zip(group).map(|(head, batch)| layout.block_of_head(head, *batch, rows.clone()));
            let heads: Vec<Block> = heads.collect();
            for head in &heads {
                machine.parallel(tiling.ta, |thread| head.convert_activations(thread))?;
            }
            multiply(&heads, &layout.chunks, tiling.nth, machine)?;
        }
    }
    Ok(())
}

fn multiply(heads: &[Block], chunks: &[Chunk], nth: u64, machine: &mut Machine) -> Result<(), Fault> {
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
