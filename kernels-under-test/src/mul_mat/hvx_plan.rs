//! The HVX planner. Activations stay in VTCM, and each thread streams its share of the weight rows past them.
//! Float weights that are batched or permuted are the exception: upstream reads those straight from DDR.

use super::hmx_plan::MAX_DECODE_ROWS;
use super::problem::Problem;
use super::{HVX, SIDE};
use crate::sizes::{F32_BYTES, VECTOR_BYTES, VECTOR_PAIR_BYTES};
use crate::split::{halvings, halvings_up};
use crate::{Knob, OpSpec, Plan, PlanError, PlanOptions};

const DEEPEST_PLANNED: u64 = 16;
const SHALLOWEST_PLANNED: u64 = 2;
const DEEPEST: u64 = 32;
/// Activations are converted four vectors at a time, which is so many elements.
pub(super) const GROUP: u64 = 128;
/// A quantised block of activations is spread over nine vectors, ready for the dot instructions.
pub(super) const ACTIVATION_BLOCK_BYTES: u64 = 1152;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct HvxTiling {
    /// Tiles of quantised weights, or rows of float ones.
    pub(super) d: u64,
    pub(super) nth: u64,
    /// Upstream keeps every row resident, and has no such parameter.
    pub(super) mc: u64,
}

/// The sizes of a tiling's regions.
struct RegionBytes {
    activations: u64,
    /// A thread has one for each weight matrix.
    ring: u64,
    addend: u64,
    /// A thread has one.
    scratch: u64,
}

impl HvxTiling {
    pub(super) fn of(plan: &Plan) -> Self {
        let [d, nth, mc] = ["d", "nth", "mc"].map(|name| plan.param(name).unwrap_or(1));
        Self { d, nth, mc }
    }

    /// Upstream's one tiling for the kernel that reads straight from DDR.
    fn direct(problem: &Problem, nth: u64) -> Option<Self> {
        let is_dense = problem.has_dense_weights() && problem.has_dense_activations();
        let is_awkward = problem.has_batched_weights() || problem.has_permuted_source() || !is_dense;
        let applies = is_awkward && !problem.format.is_quantised() && problem.matrices.len() == 1;
        applies.then_some(Self { d: DEEPEST_PLANNED, nth, mc: rows_per_pass(problem) })
    }

    pub(super) fn is_direct(self, problem: &Problem) -> bool {
        Self::direct(problem, self.nth) == Some(self)
    }

    /// The descriptors in flight on a thread.
    pub(super) fn descriptors(self, problem: &Problem) -> u64 {
        if problem.format.is_quantised() { self.d } else { self.d.div_ceil(unit_rows(problem)) }
    }

    fn region_bytes(self, problem: &Problem) -> RegionBytes {
        let results = if gathers_results(problem) {
            (F32_BYTES * problem.widest()).next_multiple_of(VECTOR_BYTES)
        } else {
            0
        };
        let staged_row =
            if problem.format.is_quantised() { F32_BYTES * problem.k.next_multiple_of(GROUP) } else { 0 };
        RegionBytes {
            activations: (self.mc * activation_row_bytes(problem)).next_multiple_of(VECTOR_PAIR_BYTES),
            ring: (self.descriptors(problem) * unit_bytes(problem)).next_multiple_of(VECTOR_PAIR_BYTES),
            addend: problem.addend_stride().unwrap_or(0).next_multiple_of(VECTOR_BYTES),
            scratch: staged_row.max(results),
        }
    }

    fn vtcm_bytes(self, problem: &Problem) -> u64 {
        let RegionBytes { activations, ring, addend, scratch } = self.region_bytes(problem);
        activations + addend + self.nth * (problem.matrices.len() as u64 * ring + scratch)
    }
}

/// The activation rows that meet the same weights: those of all batches, unless the weights have batches too.
pub(super) fn rows_per_pass(problem: &Problem) -> u64 {
    if problem.has_batched_weights() { problem.m } else { problem.m * problem.batch_count() }
}

/// Whether results gather in VTCM and leave together. Otherwise each goes straight to DDR.
pub(super) fn gathers_results(problem: &Problem) -> bool {
    problem.m * problem.batch_count() == 1 && problem.matrices.len() == 1
}

/// The weight rows that one descriptor fetches.
pub(super) fn unit_rows(problem: &Problem) -> u64 {
    if problem.format.is_quantised() { SIDE } else { 1 + u64::from(problem.has_dense_weights()) }
}

/// A float row takes the room of its stride, with any gap after it.
pub(super) fn unit_bytes(problem: &Problem) -> u64 {
    if problem.format.is_quantised() {
        problem.k / SIDE * problem.format.vtcm_tile_bytes()
    } else {
        let stride = if problem.has_permuted_source() { 0 } else { problem.weight_stride() };
        unit_rows(problem) * activation_row_bytes(problem).max(stride.next_multiple_of(VECTOR_BYTES))
    }
}

/// Against float weights, activations take the weights' type.
pub(super) fn activation_row_bytes(problem: &Problem) -> u64 {
    if problem.format.is_quantised() {
        problem.k.next_multiple_of(GROUP) / SIDE * ACTIVATION_BLOCK_BYTES
    } else {
        problem.format.bytes(problem.k).next_multiple_of(VECTOR_BYTES)
    }
}

fn streaming(problem: &Problem, nth: u64, vtcm_bytes: u64) -> HvxTiling {
    let rows = rows_per_pass(problem);
    let deepest = if rows > MAX_DECODE_ROWS && problem.format.is_quantised() {
        SHALLOWEST_PLANNED
    } else {
        DEEPEST_PLANNED
    };
    let depths = move |mc| {
        halvings(deepest).take_while(|d| *d >= SHALLOWEST_PLANNED).map(move |d| HvxTiling { d, nth, mc })
    };
    let fitting = halvings_up(rows).flat_map(depths).find(|tiling| tiling.vtcm_bytes(problem) <= vtcm_bytes);
    fitting.unwrap_or(HvxTiling { d: SHALLOWEST_PLANNED, nth, mc: 1 })
}

pub(super) fn plan(op: &OpSpec, problem: &Problem, options: &PlanOptions) -> Result<Plan, PlanError> {
    let settings = &options.settings;
    let threads = options.hvx_threads;
    let rows = rows_per_pass(problem);
    let nth = settings.or_planned("nth", threads, 1..=threads, "the chip's HVX threads")?;
    let planned =
        HvxTiling::direct(problem, nth).unwrap_or_else(|| streaming(problem, nth, options.vtcm_bytes));
    let d = settings.or_planned("d", planned.d, 1..=DEEPEST, "the deepest prefetch")?;
    let mc = settings.or_planned("mc", planned.mc, 1..=rows, "the activation rows")?;
    let tiling = HvxTiling { d, nth, mc };

    let mut plan = Plan::new(op, options, HVX);
    plan.params = vec![("d", d), ("nth", nth), ("mc", mc)];
    let blocks = rows.div_ceil(mc);
    problem.count_traffic(&mut plan, blocks * (problem.m * problem.batch_count() / rows));
    if tiling.is_direct(problem) {
        reserve_unused(&mut plan, problem, tiling, options.vtcm_bytes);
        return Ok(plan);
    }
    let bytes = tiling.region_bytes(problem);
    plan.add_region("activations", bytes.activations);
    for matrix in 0..problem.matrices.len() {
        (0..nth).for_each(|thread| plan.add_region(ring_name(matrix, thread), bytes.ring));
    }
    if bytes.addend > 0 {
        plan.add_region("addend", bytes.addend);
    }
    if bytes.scratch > 0 {
        (0..nth).for_each(|thread| plan.add_region(format!("scratch {thread}"), bytes.scratch));
    }
    let units = problem.matrices.iter().map(|matrix| matrix.n.div_ceil(unit_rows(problem))).sum();
    plan.counts = vec![("blocks", blocks), ("fetches", units)];
    Ok(plan)
}

pub(super) fn ring_name(matrix: usize, thread: u64) -> String {
    let which = ["", "second ", "third ", "fourth "][matrix];
    format!("{which}weights {thread}")
}

/// Upstream sets rings aside for the direct kernel too, and logs their size. Where they would not fit it
/// refuses the op, which we need not do.
fn reserve_unused(plan: &mut Plan, problem: &Problem, tiling: HvxTiling, vtcm_bytes: u64) {
    let ring = |stride: u64| (tiling.d * stride).next_multiple_of(VECTOR_PAIR_BYTES);
    let RegionBytes { addend, scratch, .. } = tiling.region_bytes(problem);
    let per_thread = ring(problem.weight_stride()) + ring(problem.activations.strides[1]) + scratch;
    let bytes = tiling.nth * per_thread + addend;
    if bytes <= vtcm_bytes {
        plan.add_region("unused", bytes);
    }
}

pub(super) fn knobs(problem: &Problem, plan: &Plan, options: &PlanOptions) -> Vec<Knob> {
    let tiling = HvxTiling::of(plan);
    let most = rows_per_pass(problem).min(options.vtcm_bytes / activation_row_bytes(problem)).max(1);
    let unless_direct = |own: u64, most: u64| if tiling.is_direct(problem) { own..=own } else { 1..=most };
    vec![
        Knob::new(
            "d",
            "weight tiles or float rows in flight on each thread",
            unless_direct(tiling.d, DEEPEST),
        ),
        Knob::threads(options),
        Knob::new("mc", "activation rows per block", unless_direct(tiling.mc, most)),
    ]
}
