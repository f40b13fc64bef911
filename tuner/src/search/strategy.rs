//! The order in which tilings are tried. A convolution has millions, and the bounds rule out only some,
//! so the likely ones go first and the rest follow for as long as the budget lasts.

use rayon::prelude::*;

use super::explorer::{Explorer, Run, least_usec};
use super::space::{Point, Space, spread, with};

/// The host's work for each unit of effort, in descriptors.
const WORK_PER_EFFORT: u64 = 4_000_000;
/// However large the op, a unit of effort is worth this many runs of its default plan.
const LEAST_RUNS: u64 = 200;
/// A path whose own plan takes so many times the time of another's gets only the work that is left over.
const HOPELESS: f64 = 30.0;
const MAP_SIDE: usize = 8;
/// Cells of the map, beside the planner's choice, that a descent starts from.
const STARTS: usize = 3;
/// For each unit of effort, the random tilings of each path that a further descent starts from.
const RESTARTS: u64 = 6;
/// A line search tries so many neighbours on each side, and so many values further off.
const NEIGHBOURS: usize = 4;
const FAR_VALUES: usize = 10;
/// Fractions of VTCM under which to look again, for the trade-off of time against space.
const VTCM_DIVISORS: [u64; 3] = [2, 4, 8];
/// Families are listed so many at a time.
const PAGE: u64 = 1024;
const SAMPLE: u64 = 256;

/// Searches, starting from the default plan's run. `effort` is `None` for no limit. Says whether every
/// legal tiling has run or been ruled out.
pub(super) fn search(explorer: &mut Explorer, default: &Run, effort: Option<u64>) -> bool {
    let unit = WORK_PER_EFFORT.max(LEAST_RUNS * default.descriptors);
    let limit = effort.map_or(u64::MAX, |effort| effort.saturating_mul(unit));
    let vtcm_bytes = explorer.chip.vtcm_bytes;
    let spaces = 0..explorer.spaces.len();
    for space in spaces.clone() {
        let planned = explorer.spaces[space].planned.clone();
        explorer.try_all(space, &[planned], None, u64::MAX);
    }
    let mut starts: Vec<_> =
        spaces.clone().filter_map(|space| explorer.best(|run| run.space == space)).collect();
    starts.sort_by_key(Run::rank);
    let fastest = starts.first().map_or(f64::INFINITY, |start| start.timing.usec);
    starts.retain(|start| start.timing.usec <= HOPELESS * fastest);
    let hopeful: Vec<_> = starts.iter().map(|start| start.space).collect();
    for (place, start) in starts.iter().enumerate() {
        descend(explorer, start, vtcm_bytes, limit / 2);
        if place == 0 {
            descend_from_map(explorer, default, limit / 2);
        }
    }
    for cap in VTCM_DIVISORS.map(|divisor| vtcm_bytes / divisor) {
        descend_under(explorer, cap, limit / 4 * 3);
    }
    // Only a fraction of a large space would get its turn, and a corner at that.
    let run_work = explorer.best(|_| true).map_or(0, |best| best.work());
    let is_within_reach = contenders(explorer).saturating_mul(run_work) <= limit;
    let mut in_turn = hopeful.iter().copied().chain(spaces.filter(|space| !hopeful.contains(space)));
    let complete = is_within_reach && in_turn.all(|space| try_everything(explorer, space, limit));
    if !complete {
        try_main_plane(explorer, limit);
        restart(explorer, &hopeful, effort.unwrap_or(1).saturating_mul(RESTARTS), limit);
    }
    fill_map(explorer, default);
    complete
}

/// The values of the two main knobs that the heat map shows.
pub(super) fn map_axes(explorer: &Explorer, best: &Run, default: &Run) -> [Vec<u64>; 2] {
    [0, 1].map(|knob| {
        let values = explorer.spaces[best.space].knobs.get(knob).map_or(&[][..], |knob| &knob.values);
        let marked = [best, default].into_iter().filter(|run| run.space == best.space);
        spread(values, MAP_SIDE, &marked.filter_map(|run| run.point.get(knob).copied()).collect::<Vec<_>>())
    })
}

/// `best` with each pair of values for the main knobs, and the others lowered to fit.
fn plane(explorer: &Explorer, best: &Run, [rows, columns]: [&[u64]; 2]) -> Vec<Point> {
    let pairs: Vec<_> =
        rows.iter().flat_map(|row| columns.iter().map(move |column| (*row, *column))).collect();
    let fitted = pairs.into_par_iter().filter_map(|(row, column)| {
        let point = with(&with(&best.point, 0, row), 1, column);
        explorer.spaces[best.space].fitted(point, &[0, 1], explorer.chip.vtcm_bytes)
    });
    fitted.collect()
}

/// Runs a tiling for each cell of the map. If one of them turns out best, the map moves with it.
fn fill_map(explorer: &mut Explorer, default: &Run) -> Vec<Point> {
    loop {
        let Some(best) = explorer.best(|_| true) else { return Vec::new() };
        let [rows, columns] = map_axes(explorer, &best, default);
        let cells = plane(explorer, &best, [&rows, &columns]);
        let (found, _) = explorer.try_all(best.space, &cells, None, u64::MAX);
        if found.is_none_or(|found| found.rank() >= best.rank()) {
            return cells;
        }
    }
}

fn descend_from_map(explorer: &mut Explorer, default: &Run, limit: u64) {
    let cells = fill_map(explorer, default);
    let Some(best) = explorer.best(|_| true) else { return };
    let is_cell = |run: &&Run| run.space == best.space && cells.contains(&run.point);
    let mut starts: Vec<_> = explorer.runs.iter().filter(is_cell).cloned().collect();
    starts.sort_by_key(Run::rank);
    for start in starts.iter().take(STARTS) {
        descend(explorer, start, explorer.chip.vtcm_bytes, limit);
    }
}

fn descend_under(explorer: &mut Explorer, cap: u64, limit: u64) {
    let Some(best) = explorer.best(|_| true) else { return };
    let shrunk = explorer.spaces[best.space].fitted(best.point, &[], cap);
    explorer.try_all(best.space, shrunk.as_slice(), None, u64::MAX);
    if let Some(start) = explorer.best(|run| run.plan.vtcm_bytes <= cap) {
        descend(explorer, &start, cap, limit);
    }
}

/// Turns one knob at a time, lowering the others where that makes room, until none helps.
fn descend(explorer: &mut Explorer, start: &Run, cap: u64, limit: u64) {
    let (space, mut here) = (&explorer.spaces[start.space], start.clone());
    let mut unimproved = 0;
    for knob in (0..space.knobs.len()).cycle() {
        let values = &space.knobs[knob].values;
        let at = values.partition_point(|value| *value < here.point[knob]);
        let near = &values[at.saturating_sub(NEIGHBOURS)..values.len().min(at + NEIGHBOURS + 1)];
        let line = spread(values, near.len() + FAR_VALUES, near).into_iter();
        let line: Vec<_> =
            line.filter_map(|value| space.fitted(with(&here.point, knob, value), &[knob], cap)).collect();
        match explorer.try_all(here.space, &line, Some(here.timing.usec), limit).0 {
            Some(found) if found.rank() < here.rank() => (here, unimproved) = (found, 0),
            _ => unimproved += 1,
        }
        if unimproved == space.knobs.len() {
            return;
        }
    }
}

/// A descent can end in a dip that is not the lowest, so more start from all over each space.
fn restart(explorer: &mut Explorer, spaces: &[usize], times: u64, limit: u64) {
    for (step, space) in (1..=times).flat_map(|step| spaces.iter().map(move |space| (step, *space))) {
        if explorer.work >= limit {
            return;
        }
        let point = explorer.spaces[space].any_family(step).map(|(_, mut points)| points.swap_remove(0));
        if let (Some(start), _) = explorer.try_all(space, point.as_slice(), None, limit) {
            descend(explorer, &start, explorer.chip.vtcm_bytes, limit);
        }
    }
}

/// About how many tilings the bounds leave, going by a sample of each space.
pub(super) fn contenders(explorer: &Explorer) -> u64 {
    let to_beat = explorer.best(|_| true).map_or(f64::INFINITY, |best| best.timing.usec);
    let estimate = |space: &Space| {
        let sampled = (0..SAMPLE).into_par_iter().filter_map(|step| {
            let (plan, points) = space.any_family(step)?;
            (least_usec(&plan, explorer.chip) <= to_beat).then_some(points.len() as u64)
        });
        sampled.sum::<u64>().saturating_mul(space.families()) / SAMPLE
    };
    explorer.spaces.iter().map(estimate).fold(0, u64::saturating_add)
}

fn try_everything(explorer: &mut Explorer, space: usize, limit: u64) -> bool {
    let (all, size) = (&explorer.spaces[space], explorer.spaces[space].families());
    (0..size.div_ceil(PAGE)).all(|page| {
        let families = (page * PAGE..size.min((page + 1) * PAGE)).into_par_iter();
        let points: Vec<_> = families.filter_map(|index| all.family(index)).flat_map(|it| it.1).collect();
        let to_beat = explorer.best(|_| true).map(|best| best.timing.usec);
        explorer.try_all(space, &points, to_beat, limit).1
    })
}

/// Spends what is left on the two main knobs together, working outwards from the best so far.
fn try_main_plane(explorer: &mut Explorer, limit: u64) {
    const MOST_VALUES: usize = 48;
    let Some(best) = explorer.best(|_| true).filter(|_| explorer.work < limit) else { return };
    let distance =
        |knob: usize, value: u64| (value.max(best.point[knob]) << 8) / value.min(best.point[knob]).max(1);
    let [rows, columns] = [0, 1].map(|knob| {
        let mut values = explorer.spaces[best.space].knobs[knob].values.clone();
        values.sort_by_key(|value| distance(knob, *value));
        values.truncate(MOST_VALUES);
        values
    });
    let mut points = plane(explorer, &best, [&rows, &columns]);
    points.sort_by_key(|point| distance(0, point[0]) * distance(1, point[1]));
    if let (Some(found), _) = explorer.try_all(best.space, &points, Some(best.timing.usec), limit) {
        descend(explorer, &found, explorer.chip.vtcm_bytes, limit.saturating_add(limit / 8));
    }
}
