//! Picks a copy's path, and sizes its tiles.

use hexprof_executor::VECTOR_BYTES;

use super::problem::Problem;
use super::staged::CopyTiling;
use super::{CONVERT, DMA, ELEMENTS, GATHER, PATHS, SCALAR, TILED, VECTOR, august};
use crate::error::require;
use crate::{Knob, OpSpec, Plan, PlanError, PlanOptions, Planner};

/// The descriptors that a ring can hold.
const DEEPEST: u64 = 255;
const ROW_BLOCK_BYTES: u64 = 32 << 10;
const TRANSPOSE_TILE_BYTES: u64 = 64 << 10;
const CONVERTED_AT_ONCE: u64 = 64;
const THREADS: &str = "the chip's HVX threads";

/// What `path` needs and the copy lacks.
fn lack(problem: &Problem, path: &str) -> Option<&'static str> {
    let Problem { from, to } = problem;
    let short_rows = from.dims[0] * from.element.bytes() <= VECTOR_BYTES;
    match path {
        VECTOR => Some("--planner august, and a layout that those builds copy by rows"),
        CONVERT if from.element == to.element => Some("two different types"),
        CONVERT | GATHER | DMA if !problem.has_dense_rows() => Some("dense rows of one shape on both sides"),
        GATHER if from.element != to.element && !(from.element.is_float() && to.element.is_float()) => {
            Some("one type on both sides, or f32 and f16")
        }
        DMA | TILED | ELEMENTS | SCALAR if from.element != to.element => Some("one type on both sides"),
        GATHER if !short_rows || from.is_contiguous || !to.is_contiguous => {
            Some("strided rows of at most 128 bytes, and a contiguous target")
        }
        TILED if problem.on_path(TILED).transposed_dim().is_none() => {
            Some("a source that is dense along another dim than the target")
        }
        _ => None,
    }
}

fn choose_path(op: &OpSpec, problem: &Problem, options: &PlanOptions) -> Result<&'static str, PlanError> {
    let stated = options.settings.path_among(PATHS);
    if options.planner == Planner::August && stated.is_none_or(|path| path == VECTOR) {
        let path = august::path(op, problem)?;
        if stated.is_none() || path == VECTOR {
            return Ok(path);
        }
    }
    let Problem { from, to } = problem;
    // The tiled transpose, and the gather that converts, came after the first CONV_2D planner.
    let is_newer = options.planner != Planner::FirstFit;
    let is_offered = |path: &str| match path {
        GATHER if is_newer => from.element.is_float() && from.has_even_rows(),
        GATHER => from.element.is_float() && from.element == to.element,
        TILED => is_newer,
        _ => true,
    };
    let planned = || PATHS.iter().copied().find(|path| is_offered(path) && lack(problem, path).is_none());
    let path = stated.or_else(planned).unwrap_or(CONVERT);
    let lack = lack(problem, path);
    require(lack.is_none(), || format!("a copy's {path} path needs {}", lack.unwrap_or_default()))?;
    Ok(path)
}

pub(super) fn plan(op: &OpSpec, problem: &Problem, options: &PlanOptions) -> Result<Plan, PlanError> {
    let mut plan = Plan::new(op, options, choose_path(op, problem, options)?);
    let problem = &problem.on_path(plan.path);
    plan.ddr_bytes = vec![0; op.inputs.len() + 1];
    for side in [problem.from, problem.to] {
        plan.ddr_bytes[usize::from(side.operand)] = problem.elements() * side.element.bytes();
    }
    if matches!(plan.path, SCALAR | VECTOR) {
        let threads = options.hvx_threads;
        let planned =
            if options.planner == Planner::August { threads.min(august::shared_rows(op)) } else { threads };
        plan.params = vec![("nth", options.settings.or_planned("nth", planned, 1..=threads, THREADS)?)];
        return Ok(plan);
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

/// A tile's sides are whole numbers of these, or else the plane's. A transpose works in square blocks and a
/// conversion in pairs of vectors, and a gather takes whole rows.
fn granules(problem: &Problem, path: &str) -> [u64; 2] {
    match path {
        TILED => [VECTOR_BYTES / problem.from.element.bytes(); 2],
        GATHER => [1, problem.from.dims[0]],
        _ => [1, CONVERTED_AT_ONCE],
    }
}

/// A tile of the whole plane. A transpose pads it to whole blocks.
fn largest(problem: &Problem, path: &'static str, nth: u64) -> CopyTiling {
    let [rows, cols] =
        [problem.row_dim(), 0].map(|dim| problem.from.dims[dim].next_multiple_of(granules(problem, path)[0]));
    CopyTiling { path, rows, cols, nth }
}

fn staged_tiling(
    problem: &Problem,
    path: &'static str,
    options: &PlanOptions,
) -> Result<CopyTiling, PlanError> {
    let settings = &options.settings;
    let threads = options.hvx_threads;
    let [granule, col_granule] = granules(problem, path);
    let whole = largest(problem, path, threads);
    let fits = |tiling: &CopyTiling| {
        2 * threads * tiling.buffer_bytes(problem).iter().sum::<u64>() <= options.vtcm_bytes
    };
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
    while !fits(&tiling) && (tiling.rows > granule || tiling.cols > col_granule) {
        let halves_rows = tiling.rows > if path == TILED { tiling.cols } else { 1 };
        if halves_rows {
            tiling.rows = tiling.rows.div_ceil(2).next_multiple_of(granule);
        } else {
            tiling.cols = tiling.cols.div_ceil(2).next_multiple_of(col_granule);
        }
    }
    let side = |key: &str, planned, whole: u64, granule: u64, bound| {
        let size = settings.or_planned(key, planned, granule.min(whole)..=whole, bound)?;
        let problem =
            || PlanError::Setting(format!("{key}={size} must be a multiple of {granule}, or {whole}"));
        (size == whole || size.is_multiple_of(granule)).then_some(size).ok_or_else(problem)
    };
    tiling.rows = side("rows", tiling.rows, whole.rows, granule, "the rows of a plane")?;
    tiling.cols = side("cols", tiling.cols, whole.cols, col_granule, "the length of a row")?;
    tiling.nth =
        settings.or_planned("nth", threads.min(tiling.shared_units(problem)), 1..=threads, THREADS)?;
    Ok(tiling)
}

pub(super) fn knobs(problem: &Problem, path: &'static str, options: &PlanOptions) -> Vec<Knob> {
    let threads = Knob::threads(options);
    if matches!(path, SCALAR | VECTOR) {
        return vec![threads];
    }
    if matches!(path, DMA | ELEMENTS) {
        return vec![Knob::new("d", "descriptors in flight on each thread", 1..=DEEPEST), threads];
    }
    let whole = largest(problem, path, 1);
    let [row_granule, col_granule] = granules(problem, path);
    let smallest = CopyTiling { rows: row_granule, cols: col_granule.min(whole.cols), ..whole };
    let fits =
        |tiling: CopyTiling| 2 * tiling.buffer_bytes(problem).iter().sum::<u64>() <= options.vtcm_bytes;
    let sizes =
        |whole: u64, granule: u64| (1..=whole.div_ceil(granule)).map(move |count| whole.min(count * granule));
    let rows = sizes(whole.rows, row_granule).take_while(|&rows| fits(CopyTiling { rows, ..smallest }));
    let cols = sizes(whole.cols, col_granule).take_while(|&cols| fits(CopyTiling { cols, ..smallest }));
    vec![
        Knob::new("rows", "target rows per tile", rows),
        Knob::new("cols", "elements per tile row", cols),
        threads,
    ]
}
