//! The HMX planner. K is never split: a block of `mc` activation rows meets chunks of `nc` weight rows.

use std::cmp::Reverse;

use hexprof_executor::TILE_BYTES;

use super::formats::Format;
use super::problem::Problem;
use super::{HMX, SIDE, hmx_grouped};
use crate::error::require;
use crate::sizes::{F16_BYTES, F32_BYTES, RegionSize, SCALE_BYTES};
use crate::split::halvings;
use crate::{Knob, OpSpec, Plan, PlanError, PlanOptions};

/// With no more activation rows than this, upstream stays on HVX.
pub(super) const MAX_DECODE_ROWS: u64 = 4;
/// The rows that each of a thread's two staging buffers must have room for.
pub(super) const LEAST_STAGED_ROWS: u64 = 2;
/// What upstream's cost model charges for fetching a row again.
const WEIGHT_ROW_COST: u64 = 3;
const ACTIVATION_ROW_COST: u64 = 2;

/// The planner takes the least, in the order of these fields.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    cost: u64,
    results: Reverse<u64>,
    nc: Reverse<u64>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct HmxTiling {
    pub(super) mc: u64,
    pub(super) nc: u64,
    pub(super) b: u64,
    pub(super) ta: u64,
    pub(super) nth: u64,
}

impl HmxTiling {
    pub(super) fn of(plan: &Plan) -> Self {
        let [mc, nc, b, ta, nth] = ["mc", "nc", "b", "ta", "nth"].map(|name| plan.param(name).unwrap_or(1));
        Self { mc, nc, b, ta, nth }
    }

    /// Raw weights, fp16 weights and output: `b` of each.
    fn set_bytes(self, problem: &Problem) -> [u64; 3] {
        let raw = self.nc * raw_row_bytes(problem);
        [raw, F16_BYTES * self.nc * problem.k, F16_BYTES * self.mc * self.nc]
            .map(|bytes| bytes.next_multiple_of(TILE_BYTES))
    }

    /// Staging lies over the sets.
    pub(super) fn vtcm_bytes(self, problem: &Problem) -> u64 {
        let sets = self.b * self.set_bytes(problem).iter().sum::<u64>();
        TILE_BYTES
            + F16_BYTES * self.mc * problem.k
            + sets.max(staging_bytes(problem, LEAST_STAGED_ROWS, self.ta))
    }

    /// Weighs fetching the weights again against fetching the activations again.
    pub(super) fn rank(self, problem: &Problem) -> Rank {
        let Self { mc, nc, .. } = self;
        let n = problem.widest().next_multiple_of(SIDE);
        let blocks = problem.m.next_multiple_of(SIDE).div_ceil(mc);
        let cost = WEIGHT_ROW_COST * n * blocks + ACTIVATION_ROW_COST * problem.m * n.div_ceil(nc);
        Rank { cost, results: Reverse(mc * nc), nc: Reverse(nc) }
    }
}

/// Two buffers of so many f32 rows, for each of `threads`.
pub(super) fn staging_bytes(problem: &Problem, rows: u64, threads: u64) -> u64 {
    2 * rows * F32_BYTES * problem.k * threads
}

pub(super) fn raw_row_bytes(problem: &Problem) -> u64 {
    problem.k / SIDE * problem.format.vtcm_tile_bytes() / SIDE
}

/// Upstream's rule for choosing HMX.
pub(super) fn is_preferred(problem: &Problem, options: &PlanOptions) -> bool {
    let whole_tiles =
        problem.format.is_quantised() || problem.matrices.iter().all(|matrix| matrix.n.is_multiple_of(SIDE));
    let b = options.settings.get("b").map_or(planned_sets(problem), |stated| stated.clamp(1, 2));
    let smallest = HmxTiling { mc: SIDE, nc: SIDE, b, ta: 1, nth: 1 };
    problem.m > MAX_DECODE_ROWS
        && whole_tiles
        && (problem.batch_count() == 1 || problem.format == Format::F16)
        && check(problem).is_ok()
        && smallest.vtcm_bytes(problem) <= options.vtcm_bytes
}

fn check(problem: &Problem) -> Result<(), PlanError> {
    require(problem.k.is_multiple_of(SIDE), || {
        format!("on HMX, K must be a multiple of 32, not {}", problem.k)
    })?;
    require(problem.has_dense_weights() && problem.has_dense_activations(), || {
        "on HMX, neither source may be transposed".into()
    })
}

fn planned_sets(problem: &Problem) -> u64 {
    if problem.m > SIDE { 2 } else { 1 }
}

pub(super) fn plan(op: &OpSpec, problem: &Problem, options: &PlanOptions) -> Result<Plan, PlanError> {
    check(problem)?;
    let settings = &options.settings;
    let threads = options.hvx_threads;
    let nth = settings.or_planned("nth", threads, 1..=threads, "the chip's HVX threads")?;
    let b = settings.or_planned("b", planned_sets(problem), 1..=2, "which pipelines the chunks")?;
    let smallest = HmxTiling { mc: SIDE, nc: SIDE, b, ta: 1, nth };
    let is_stated = settings.get("mc").is_some() && settings.get("nc").is_some();
    // Stating `b` asks for the plain path, which alone has it.
    let may_group = hmx_grouped::applies(problem) && settings.get("b").is_none();
    let grouped = match (may_group, is_stated) {
        (false, _) => None,
        (true, true) => Some(smallest),
        (true, false) => hmx_grouped::cheapest(problem, smallest, options.vtcm_bytes),
    };
    let plain = || if is_stated { smallest } else { cheapest(problem, smallest, options.vtcm_bytes) };
    let mut tiling = grouped.unwrap_or_else(plain);
    let whole_tiles = |key: &str, planned: u64, rows: u64, bound: &str| {
        let value = settings.or_planned(key, planned, SIDE..=rows.next_multiple_of(SIDE), bound)?;
        let problem = || PlanError::Setting(format!("{key}={value} must be a multiple of 32, a tile's side"));
        value.is_multiple_of(SIDE).then_some(value).ok_or_else(problem)
    };
    tiling.mc = whole_tiles("mc", tiling.mc, problem.m, "the activation rows in whole tiles")?;
    tiling.nc = whole_tiles("nc", tiling.nc, problem.widest(), "the weight rows in whole tiles")?;
    let fits = |ta| grouped.is_some() || HmxTiling { ta, ..tiling }.vtcm_bytes(problem) <= options.vtcm_bytes;
    let fitting = halvings(nth).find(|ta| fits(*ta));
    tiling.ta = settings.or_planned("ta", fitting.unwrap_or(1), 1..=threads, "the chip's HVX threads")?;
    Ok(describe(Plan::new(op, options, HMX), problem, tiling, grouped.is_some()))
}

/// It gives `smallest` if nothing fits. Its search sets less aside for the scales than their region takes.
fn cheapest(problem: &Problem, smallest: HmxTiling, vtcm_bytes: u64) -> HmxTiling {
    let b = smallest.b;
    let k = problem.k;
    let m = problem.m;
    let n = problem.widest().next_multiple_of(SIDE);
    let padded_m = m.next_multiple_of(SIDE);
    let with_chunk = |nc: u64| {
        let room = vtcm_bytes.checked_sub(SCALE_BYTES + b * nc * (raw_row_bytes(problem) + F16_BYTES * k))?;
        let mc = padded_m.min(room / (F16_BYTES * (k + b * nc)) / SIDE * SIDE);
        (mc > 0).then_some(HmxTiling { mc, nc, ..smallest })
    };
    let candidates = (1..=n / SIDE).map_while(|tiles| with_chunk(tiles * SIDE));
    let fitting = candidates.filter(|tiling| tiling.vtcm_bytes(problem) <= vtcm_bytes);
    fitting.min_by_key(|tiling| tiling.rank(problem)).unwrap_or(smallest)
}

fn add_plain_regions(plan: &mut Plan, problem: &Problem, tiling: HmxTiling) {
    plan.add_region("activations", F16_BYTES * tiling.mc * problem.k);
    for set in 0..tiling.b {
        for (name, bytes) in ["raw weights", "weights", "output"].into_iter().zip(tiling.set_bytes(problem)) {
            plan.add_region(format!("{name} {set}"), bytes);
        }
    }
    let beyond_sets = tiling.vtcm_bytes(problem) - plan.vtcm_bytes;
    if beyond_sets > 0 {
        plan.add_region("rest of staging", beyond_sets);
    }
}

fn describe(mut plan: Plan, problem: &Problem, tiling: HmxTiling, is_grouped: bool) -> Plan {
    let HmxTiling { mc, nc, b, ta, nth } = tiling;
    plan.add_region("scales", TILE_BYTES);
    if is_grouped {
        for RegionSize { name, bytes } in hmx_grouped::regions(problem, tiling) {
            plan.add_region(name, bytes);
        }
    } else {
        add_plain_regions(&mut plan, problem, tiling);
    }
    let pieces = |rows: u64| problem.matrices.iter().map(|matrix| matrix.n.div_ceil(rows)).sum::<u64>();
    let blocks = problem.m.div_ceil(mc);
    let chunks = pieces(nc);
    plan.params = vec![("mc", mc), ("nc", nc), ("b", b), ("ta", ta), ("nth", nth)];
    plan.params.retain(|param| !is_grouped || param.0 != "b");
    plan.counts = vec![("blocks", blocks), ("chunks", chunks)];
    plan.hmx_jobs = problem.batch_count() * blocks * chunks;
    plan.tile_multiplies =
        problem.batch_count() * problem.m.div_ceil(SIDE) * pieces(SIDE) * (problem.k / SIDE);
    let sharing = if is_grouped { problem.heads_per_weight() } else { 1 };
    problem.count_traffic(&mut plan, blocks * problem.batch_count() / sharing);
    // HMX is done with one block before the next is fetched.
    plan.exposed_ddr_bytes = problem.batch_count() * problem.m * problem.activation_format.bytes(problem.k);
    plan
}

pub(super) fn knobs(problem: &Problem, plan: &Plan, options: &PlanOptions) -> Vec<Knob> {
    let whole_tiles = |rows: u64, row_bytes: u64| {
        let most = rows.next_multiple_of(SIDE).min(options.vtcm_bytes / row_bytes).max(SIDE);
        (SIDE..=most).step_by(SIDE as usize)
    };
    let weight_row_bytes = raw_row_bytes(problem) + F16_BYTES * problem.k;
    let mut knobs = vec![
        Knob::new("mc", "activation rows per block", whole_tiles(problem.m, F16_BYTES * problem.k)),
        Knob::new("nc", "weight rows per chunk", whole_tiles(problem.widest(), weight_row_bytes)),
        Knob::new("b", "sets of weight and output buffers", 1..=2),
        Knob::new("ta", "threads that convert activations", 1..=options.hvx_threads),
        Knob::threads(options),
    ];
    knobs.retain(|knob| plan.param(knob.name).is_some());
    knobs
}
