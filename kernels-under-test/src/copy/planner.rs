//! Picks a copy's path, and sizes its tiles.

use hexprof_executor::VECTOR_BYTES;

use super::problem::{Element, Problem};
use super::staged::Tiling;
use super::{CONVERT, DMA, ELEMENTS, GATHER, PATHS, TILED};
use crate::error::require;
use crate::{Knob, OpSpec, Plan, PlanError, PlanOptions, Planner};

/// The descriptors that a ring can hold.
const DEEPEST: u64 = 255;
const ROW_BLOCK_BYTES: u64 = 32 << 10;
const TRANSPOSE_TILE_BYTES: u64 = 64 << 10;
const THREADS: &str = "the chip's HVX threads";

/// What `path` needs and the copy lacks.
fn lack(problem: &Problem, path: &str) -> Option<&'static str> {
    let Problem { from, to } = problem;
    let short_rows = from.dims[0] * from.element.bytes() <= VECTOR_BYTES;
    match path {
        CONVERT if from.element == to.element => Some("two different types"),
        CONVERT | GATHER | DMA if !problem.has_dense_rows() => Some("dense rows of one shape on both sides"),
        CONVERT => None,
        _ if from.element != to.element => Some("one type on both sides"),
        GATHER if !short_rows || from.is_contiguous || !to.is_contiguous => {
            Some("strided rows of at most 128 bytes, and a contiguous target")
        }
        TILED if problem.transposed_dim().is_none() => {
            Some("a source that is dense along another dim than the target")
        }
        _ => None,
    }
}

fn choose_path(problem: &Problem, options: &PlanOptions) -> Result<&'static str, PlanError> {
    let is_float = problem.from.element != Element::I32;
    let is_offered = |path: &str| match path {
        GATHER => is_float,
        // The tiled transpose came after the first CONV_2D planner.
        TILED => is_float && problem.to.is_contiguous && options.planner != Planner::FirstFit,
        _ => true,
    };
    let planned = || PATHS.iter().copied().find(|path| is_offered(path) && lack(problem, path).is_none());
    let path = options.settings.path_among(PATHS).or_else(planned).unwrap_or(CONVERT);
    let lack = lack(problem, path);
    require(lack.is_none(), || format!("a copy's {path} path needs {}", lack.unwrap_or_default()))?;
    Ok(path)
}

pub(super) fn plan(op: &OpSpec, problem: &Problem, options: &PlanOptions) -> Result<Plan, PlanError> {
    let mut plan = Plan::new(op, options, choose_path(problem, options)?);
    plan.ddr_bytes = vec![0; op.inputs.len() + 1];
    for side in [problem.from, problem.to] {
        plan.ddr_bytes[usize::from(side.operand)] = problem.elements() * side.element.bytes();
    }
    if matches!(plan.path, DMA | ELEMENTS) {
        let d =
            options.settings.or_planned("d", DEEPEST, 1..=DEEPEST, "the descriptors that a ring holds")?;
        let nth = options.settings.or_planned("nth", 1, 1..=options.hvx_threads, THREADS)?;
        plan.params = vec![("d", d), ("nth", nth)];
        return Ok(plan);
    }
    let tiling = staged_tiling(problem, plan.path, options)?;
    let [input, output] = tiling.buffer_bytes(problem);
    for thread in 0..tiling.nth {
        plan.add_region(format!("input {thread}"), 2 * input);
        plan.add_region(format!("output {thread}"), 2 * output);
    }
    plan.params = vec![("rows", tiling.rows), ("cols", tiling.cols), ("nth", tiling.nth)];
    plan.counts = vec![("tiles", tiling.tile_count(problem))];
    Ok(plan)
}

/// The side of the blocks that a transpose works in; other paths take single elements.
fn granule(problem: &Problem, path: &str) -> u64 {
    if path == TILED { VECTOR_BYTES / problem.from.element.bytes() } else { 1 }
}

/// A tile of the whole plane, in whole granules.
fn largest(problem: &Problem, path: &'static str, nth: u64) -> Tiling {
    let [rows, cols] =
        [problem.row_dim(), 0].map(|dim| problem.from.dims[dim].next_multiple_of(granule(problem, path)));
    Tiling { path, rows, cols, nth }
}

fn staged_tiling(problem: &Problem, path: &'static str, options: &PlanOptions) -> Result<Tiling, PlanError> {
    let (settings, threads, granule) = (&options.settings, options.hvx_threads, granule(problem, path));
    let whole = largest(problem, path, threads);
    let fits = |tiling: &Tiling| {
        2 * threads * tiling.buffer_bytes(problem).iter().sum::<u64>() <= options.vtcm_bytes
    };
    let half = |size: u64| size.div_ceil(2).next_multiple_of(granule);
    let mut tiling = whole;
    if path == TILED {
        let elements = TRANSPOSE_TILE_BYTES / problem.from.element.bytes();
        tiling.rows = whole.rows.min(elements.isqrt() / granule * granule);
        tiling.cols = whole.cols.min(elements / tiling.rows / granule * granule);
        tiling.rows = whole.rows.min(elements / tiling.cols / granule * granule);
    } else {
        let widest = whole.pitches(problem).into_iter().max().unwrap_or(1);
        tiling.rows = (ROW_BLOCK_BYTES / widest).clamp(1, whole.rows);
    }
    while !fits(&tiling) && tiling.rows.max(tiling.cols) > granule {
        let halves_rows = tiling.rows > if path == TILED { tiling.cols } else { 1 };
        let side = if halves_rows { &mut tiling.rows } else { &mut tiling.cols };
        *side = half(*side);
    }
    tiling.rows = settings.or_planned("rows", tiling.rows, 1..=whole.rows, "the rows of a plane")?;
    tiling.cols = settings.or_planned("cols", tiling.cols, 1..=whole.cols, "the length of a row")?;
    tiling.nth =
        settings.or_planned("nth", threads.min(tiling.shared_units(problem)), 1..=threads, THREADS)?;
    Ok(tiling)
}

pub(super) fn knobs(problem: &Problem, path: &'static str, options: &PlanOptions) -> Vec<Knob> {
    let threads = Knob::threads(options);
    if matches!(path, DMA | ELEMENTS) {
        // Two descriptors keep the engine busy, so the depths between tell nothing new.
        return vec![Knob::new("d", "descriptors in flight on each thread", [1, 2, 4, DEEPEST]), threads];
    }
    let (whole, granule) = (largest(problem, path, 1), granule(problem, path));
    // Of the sizes that give one number of tiles, only the smallest is worth a run.
    let even_sizes = |extent: u64, granule: u64| {
        let granules = extent.div_ceil(granule);
        let sizes = std::iter::successors(Some(1), move |&size| {
            let tiles = granules.div_ceil(size);
            (tiles > 1).then(|| granules.div_ceil(tiles - 1))
        });
        sizes.map(move |size| extent.min(size * granule))
    };
    vec![
        Knob::new("rows", "target rows per tile", even_sizes(whole.rows, granule)),
        Knob::new("cols", "elements per tile row", even_sizes(whole.cols, granule.max(64))),
        threads,
    ]
}
