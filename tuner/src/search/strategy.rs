//! The order in which tilings are tried. Descents find a fast one first, so that the bounds can rule out
//! most of the others.

use hexprof_kernels_under_test::RunError;
use rayon::prelude::*;

use super::explorer::{TilingExplorer, TilingRun};
use super::proof::prove;
use super::space::{KnobPoint, SpacePoint, spread, with};

/// The host's work for the descents, in a program's steps.
const DESCENT_WORK: u64 = 8_000_000;
/// However large the op, they get this many runs of its default plan.
const LEAST_RUNS: u64 = 100;
/// The descents under smaller limits of VTCM keep one part in this many of that work.
const WORK_PER_TRADEOFF_WORK: u64 = 3;
/// The work in bounds and runs after the descents, for each unit of effort.
const WORK_PER_EFFORT: u64 = 100_000_000;
/// A path whose own plan takes so many times the time of another's gets no descent.
const HOPELESS: f64 = 30.0;
const MAP_SIDE: usize = 8;
/// Cells of the map, beside the planner's choice, that a descent starts from.
const STARTS: usize = 3;
/// A line search tries so many neighbours on each side, and so many values further off.
const NEIGHBOURS: usize = 4;
const FAR_VALUES: usize = 10;
/// Fractions of VTCM under which to look again, for the trade-off of time against space.
const VTCM_DIVISORS: [u64; 3] = [2, 4, 8];

/// Searches, starting from the default plan's run. `effort` is `None` for no limit. Returns a time that no
/// legal tiling beats, if it found one.
pub(super) fn search(
    explorer: &mut TilingExplorer,
    default: &TilingRun,
    effort: Option<u64>,
) -> Result<Option<f64>, RunError> {
    descend_on_each_path(explorer, default, DESCENT_WORK.max(LEAST_RUNS * default.work()));
    let limit = effort.map_or(u64::MAX, |effort| effort.saturating_mul(WORK_PER_EFFORT));
    let floor = prove(explorer, limit.saturating_add(explorer.work))?;
    fill_map(explorer, default);
    Ok(floor)
}

fn descend_on_each_path(explorer: &mut TilingExplorer, default: &TilingRun, limit: u64) {
    let vtcm_bytes = explorer.chip.vtcm_bytes;
    let planned = |space: usize| SpacePoint { space, point: explorer.spaces[space].planned.clone() };
    let places = explorer.try_batch(&(0..explorer.spaces.len()).map(planned).collect::<Vec<_>>(), None);
    let mut starts: Vec<_> = places.into_iter().map(|place| explorer.runs[place].clone()).collect();
    starts.sort_by_key(TilingRun::rank);
    starts.retain(|start| start.timing.usec <= HOPELESS * explorer.best_usec);
    let first_limit = limit / WORK_PER_TRADEOFF_WORK * (WORK_PER_TRADEOFF_WORK - 1);
    for (place, start) in starts.iter().enumerate() {
        descend(explorer, start, vtcm_bytes, first_limit);
        if place == 0 {
            descend_from_map(explorer, default, first_limit);
        }
    }
    for cap in VTCM_DIVISORS.map(|divisor| vtcm_bytes / divisor) {
        descend_under(explorer, cap, limit);
    }
}

/// The values of the two main knobs that the heat map shows.
pub(super) fn map_axes(explorer: &TilingExplorer, best: &TilingRun, default: &TilingRun) -> [Vec<u64>; 2] {
    [0, 1].map(|knob| {
        let values = explorer.spaces[best.space].knobs.get(knob).map_or(&[][..], |knob| &knob.values);
        let marked = [best, default].into_iter().filter(|run| run.space == best.space);
        spread(values, MAP_SIDE, &marked.filter_map(|run| run.point.get(knob).copied()).collect::<Vec<_>>())
    })
}

/// `best` with each pair of values for the main knobs, and the others lowered to fit.
fn plane(explorer: &TilingExplorer, best: &TilingRun, [rows, columns]: [&[u64]; 2]) -> Vec<KnobPoint> {
    let pairs: Vec<_> =
        rows.iter().flat_map(|row| columns.iter().map(move |column| (*row, *column))).collect();
    let fitted = pairs.into_par_iter().filter_map(|(row, column)| {
        let point = with(&with(&best.point, 0, row), 1, column);
        explorer.spaces[best.space].fitted(point, &[0, 1], explorer.chip.vtcm_bytes)
    });
    fitted.collect()
}

/// Runs a tiling for each cell of the map. If one of them turns out best, the map moves with it.
fn fill_map(explorer: &mut TilingExplorer, default: &TilingRun) -> Vec<KnobPoint> {
    loop {
        let Some(best) = explorer.best(|_| true) else { return Vec::new() };
        let [rows, columns] = map_axes(explorer, &best, default);
        let cells = plane(explorer, &best, [&rows, &columns]);
        let found = explorer.try_all(best.space, &cells, None, u64::MAX);
        if found.is_none_or(|found| found.rank() >= best.rank()) {
            return cells;
        }
    }
}

fn descend_from_map(explorer: &mut TilingExplorer, default: &TilingRun, limit: u64) {
    let cells = fill_map(explorer, default);
    let Some(best) = explorer.best(|_| true) else { return };
    let is_cell = |run: &&TilingRun| run.space == best.space && cells.contains(&run.point);
    let mut starts: Vec<_> = explorer.runs.iter().filter(is_cell).cloned().collect();
    starts.sort_by_key(TilingRun::rank);
    for start in starts.iter().take(STARTS) {
        descend(explorer, start, explorer.chip.vtcm_bytes, limit);
    }
}

fn descend_under(explorer: &mut TilingExplorer, cap: u64, limit: u64) {
    let Some(best) = explorer.best(|_| true) else { return };
    let shrunk = explorer.spaces[best.space].fitted(best.point, &[], cap);
    explorer.try_all(best.space, shrunk.as_slice(), None, u64::MAX);
    if let Some(start) = explorer.best(|run| run.plan.vtcm_bytes <= cap) {
        descend(explorer, &start, cap, limit);
    }
}

/// Turns one knob at a time, lowering the others where that makes room, until none helps.
fn descend(explorer: &mut TilingExplorer, start: &TilingRun, cap: u64, limit: u64) {
    let space = &explorer.spaces[start.space];
    let mut here = start.clone();
    let mut unimproved = 0;
    for knob in (0..space.knobs.len()).cycle() {
        let values = &space.knobs[knob].values;
        let at = values.partition_point(|value| *value < here.point[knob]);
        let near = &values[at.saturating_sub(NEIGHBOURS)..values.len().min(at + NEIGHBOURS + 1)];
        let line = spread(values, near.len() + FAR_VALUES, near).into_iter();
        let line: Vec<_> =
            line.filter_map(|value| space.fitted(with(&here.point, knob, value), &[knob], cap)).collect();
        match explorer.try_all(here.space, &line, Some(here.timing.usec), limit) {
            Some(found) if found.rank() < here.rank() => {
                here = found;
                unimproved = 0;
            }
            _ => unimproved += 1,
        }
        if unimproved == space.knobs.len() {
            return;
        }
    }
}
