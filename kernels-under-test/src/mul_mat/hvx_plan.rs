//! The HVX planner. Activations stay in VTCM, and each thread streams its share of the weight rows past them.

use super::problem::Problem;
use super::{HVX, SIDE};
use crate::split::{halvings, halvings_up};
use crate::{Knob, OpSpec, Plan, PlanError, PlanOptions};

const DEEPEST_PLANNED: u64 = 16;
const DEEPEST: u64 = 32;
/// A quantised block of activations is spread over nine vectors, ready for the dot instructions.
pub(super) const ACTIVATION_BLOCK_BYTES: u64 = 1152;

#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    pub(super) d: u64,
    pub(super) nth: u64,
    /// Upstream keeps every row resident, and has no such parameter.
    pub(super) mc: u64,
}

impl Tiling {
    pub(super) fn of(plan: &Plan) -> Self {
        let [d, nth, mc] = ["d", "nth", "mc"].map(|name| plan.param(name).unwrap_or(1));
        Self { d, nth, mc }
    }

    /// The activations, and each thread's weights and scratch.
    fn region_bytes(self, problem: &Problem) -> [u64; 3] {
        let results = if problem.m == 1 { (4 * problem.widest()).next_multiple_of(128) } else { 0 };
        [
            (self.mc * activation_row_bytes(problem)).next_multiple_of(256),
            (self.d * unit_bytes(problem)).next_multiple_of(256),
            (4 * problem.k).next_multiple_of(512).max(results),
        ]
    }

    fn vtcm_bytes(self, problem: &Problem) -> u64 {
        let [activations, weights, scratch] = self.region_bytes(problem);
        activations + self.nth * (weights + scratch)
    }
}

/// The weight rows that one descriptor fetches.
pub(super) fn unit_rows(problem: &Problem) -> u64 {
    if problem.format.is_quantised() { SIDE } else { 1 }
}

pub(super) fn unit_bytes(problem: &Problem) -> u64 {
    if problem.format.is_quantised() {
        problem.k / SIDE * problem.format.vtcm_tile_bytes()
    } else {
        activation_row_bytes(problem)
    }
}

/// Against float weights, activations take the weights' type.
pub(super) fn activation_row_bytes(problem: &Problem) -> u64 {
    if problem.format.is_quantised() {
        problem.k.next_multiple_of(128) / SIDE * ACTIVATION_BLOCK_BYTES
    } else {
        problem.format.bytes(problem.k).next_multiple_of(128)
    }
}

pub(super) fn plan(op: &OpSpec, problem: &Problem, options: &PlanOptions) -> Result<Plan, PlanError> {
    let (settings, threads) = (&options.settings, options.hvx_threads);
    let nth = settings.or_planned("nth", threads, 1..=threads, "the chip's HVX threads")?;
    let deepest = if problem.m > 4 && problem.format.is_quantised() { 2 } else { DEEPEST_PLANNED };
    let depths = move |mc| halvings(deepest).take_while(|d| *d >= 2).map(move |d| Tiling { d, nth, mc });
    let fitting = halvings_up(problem.m)
        .flat_map(depths)
        .find(|tiling| tiling.vtcm_bytes(problem) <= options.vtcm_bytes);
    let planned = fitting.unwrap_or(Tiling { d: 2, nth, mc: 1 });
    let d = settings.or_planned("d", planned.d, 1..=DEEPEST, "the deepest prefetch")?;
    let mc = settings.or_planned("mc", planned.mc, 1..=problem.m, "the activation rows")?;

    let mut plan = Plan::new(op, options, HVX);
    let [activations, weights, scratch] = Tiling { d, nth, mc }.region_bytes(problem);
    plan.add_region("activations", activations);
    for (name, bytes) in [("weights", weights), ("scratch", scratch)] {
        (0..nth).for_each(|thread| plan.add_region(format!("{name} {thread}"), bytes));
    }
    let blocks = problem.m.div_ceil(mc);
    let units = problem.matrices.iter().map(|matrix| matrix.n.div_ceil(unit_rows(problem))).sum();
    plan.params = vec![("d", d), ("nth", nth), ("mc", mc)];
    plan.counts = vec![("blocks", blocks), ("fetches", units)];
    problem.count_traffic(&mut plan, blocks);
    Ok(plan)
}

pub(super) fn knobs(problem: &Problem, options: &PlanOptions) -> Vec<Knob> {
    let most = problem.m.min(options.vtcm_bytes / activation_row_bytes(problem)).max(1);
    vec![
        Knob::new("d", "weight fetches in flight on each thread", 1..=DEEPEST),
        Knob::threads(options),
        Knob::new("mc", "activation rows per block", 1..=most),
    ]
}
