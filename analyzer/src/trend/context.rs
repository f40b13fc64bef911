//! Each op's time against the number of keys that attention reads.
//!
//! An op that grows with the context has other dims at each length, so equal dims cannot link its points. So a dim
//! that equals the number of keys is read as `n`. But a fixed dim can equal that number by chance at one length.
//! Each op therefore has two readings, with `n` and without, and gets the one that fits at the most lengths.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use hexprof_model::figures::count;
use hexprof_model::{Micros, Op};

use super::shapes::{GroupInPass, PASSES_OPEN, PointTimes, Shapes};
use super::view::{Change, Over, Series, Trend, TrendPoint, median};
use crate::diff::run::{GroupKey, PassKind};
use crate::{Labelled, Phase, context};

/// Stands for the number of keys in dims.
const KEYS: &str = "n";

/// A pass's context is known only when it is over.
struct ContextPass {
    kind: PassKind,
    keys: Option<u64>,
    lost_ops: bool,
    ops: Vec<GroupedOp>,
}

struct GroupedOp {
    group: usize,
    op: Op,
}

/// Passes that are taken to run the same graph.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Graph {
    kind: PassKind,
    ops: usize,
}

/// The fold for `trend --over context`. It pools all the logs that it gets.
#[derive(Default)]
pub struct ContextTrend {
    shapes: Shapes,
    open: BTreeMap<u32, ContextPass>,
    /// The inner maps are by the number of keys.
    cells: BTreeMap<GroupInPass, BTreeMap<u64, PointTimes>>,
    /// Each whole pass's op time, by its graph and its number of keys.
    pass_times: BTreeMap<Graph, BTreeMap<u64, Vec<f64>>>,
    lengths: BTreeMap<PassKind, BTreeSet<u64>>,
}

impl ContextTrend {
    /// Call it before each log.
    pub fn start_log(&mut self) {
        self.close_beyond(0);
        self.shapes.start_log();
    }

    /// Takes the log's next batch.
    pub fn add(&mut self, labelled: &Labelled) {
        for op in labelled.all_ops() {
            // Without layers, a SOFT_MAX need not be attention.
            let Some(kind) = self.shapes.kind_of(op).filter(|kind| kind.phase != Phase::Other) else {
                continue;
            };
            let blank = || ContextPass { kind, keys: None, lost_ops: false, ops: Vec::new() };
            let pass = self.open.entry(op.label.pass).or_insert_with(blank);
            pass.keys = pass.keys.max(context::attention_keys(op.op.shape()));
            pass.lost_ops |= labelled.batch.lost_ops;
            if op.label.selected && op.label.counted {
                pass.ops.push(GroupedOp { group: self.shapes.number_of(op), op: op.op.clone() });
            }
        }
        self.close_beyond(PASSES_OPEN);
    }

    fn close_beyond(&mut self, max_open: usize) {
        while self.open.len() > max_open {
            let Some((_, pass)) = self.open.pop_first() else { return };
            let Some(keys) = pass.keys.filter(|_| !pass.ops.is_empty() && !pass.lost_ops) else { continue };
            self.lengths.entry(pass.kind).or_default().insert(keys);
            let mut seen = HashSet::default();
            for GroupedOp { group, op } in &pass.ops {
                let cells = self.cells.entry(GroupInPass { kind: pass.kind, group: *group }).or_default();
                cells.entry(keys).or_default().add(op, seen.insert(*group));
            }
            let usec: Micros = pass.ops.iter().map(|grouped| grouped.op.usec).sum();
            let alike = self.pass_times.entry(Graph { kind: pass.kind, ops: pass.ops.len() }).or_default();
            alike.entry(keys).or_default().push(usec.0 as f64);
        }
    }

    /// The series of every op that ran at two lengths of context or more.
    pub fn finish(mut self) -> Trend {
        self.close_beyond(0);
        let mut trend = Trend::new(Over::Context, 0.0);
        if self.lengths.values().all(|lengths| lengths.len() < 2) {
            return trend.without_answer(self.why_not());
        }
        trend.passes = self.lengths.keys().filter_map(|kind| self.of_passes(*kind)).collect();
        let keys = self.shapes.into_keys();
        for (kind, _) in self.lengths.iter().filter(|(_, lengths)| lengths.len() > 1) {
            let of_kind = self.cells.iter().filter(|(own, _)| own.kind == *kind);
            let mut cells = HashMap::default();
            for (own, by_length) in of_kind {
                let key = &keys[own.group];
                cells.extend(by_length.iter().map(|(&length, cell)| (KeyAtLength { length, key }, cell)));
            }
            trend.series.extend(link(&cells).iter().map(|(reading, cells)| series(*kind, reading, cells)));
        }
        trend.ranked()
    }

    fn why_not(&self) -> String {
        const CURE: &str = "llama.cpp pads the keys to a multiple of 256. Record a longer run, or `llama-bench -d \
                            0,1024,4096`";
        match self.lengths.iter().next_back().and_then(|(kind, lengths)| Some((kind, lengths.first()?))) {
            Some((kind, keys)) => format!(
                "each kind of pass ran at one length of context, such as {kind} at {} keys. {CURE}",
                count(*keys)
            ),
            None => "no selected pass of a model has a FLASH_ATTN_EXT or a SOFT_MAX on the NPU, so the log does not \
                     show the length of its context"
                .to_owned(),
        }
    }

    /// Of the passes with the most usual number of ops. Others were cut, or ran another graph.
    fn of_passes(&self, kind: PassKind) -> Option<Series> {
        let of_kind = self.pass_times.iter().filter(|(graph, _)| graph.kind == kind);
        let (_, lengths) =
            of_kind.max_by_key(|(_, lengths)| lengths.values().map(Vec::len).sum::<usize>())?;
        let point = |(keys, times): (&u64, &Vec<f64>)| TrendPoint {
            usec: median(times.clone()),
            ..TrendPoint::empty(keys.to_string(), *keys)
        };
        (lengths.len() > 1).then(|| Series::new(kind, None, 1.0, lengths.iter().map(point).collect()))
    }
}

/// `key` with each dim that reads `from` replaced by `to`.
fn with_dim(key: &GroupKey, from: &str, to: &str) -> GroupKey {
    let operand = |text: &str| {
        text.split(':').map(|dim| if dim == from { to } else { dim }).collect::<Vec<_>>().join(":")
    };
    let dims = key.dims.as_ref().map(|dims| dims.split(' ').map(operand).collect::<Vec<_>>().join(" "));
    GroupKey { dims, ..key.clone() }
}

/// A group at one number of keys.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct KeyAtLength<'a> {
    length: u64,
    key: &'a GroupKey,
}

/// One op's cells, by their number of keys.
type Linked<'a> = BTreeMap<u64, &'a PointTimes>;

/// Links the cells of each op. Each cell goes to the reading of its dims that fits at the most lengths.
fn link<'a>(cells: &HashMap<KeyAtLength, &'a PointTimes>) -> BTreeMap<GroupKey, Linked<'a>> {
    let lengths: BTreeSet<u64> = cells.keys().map(|place| place.length).collect();
    let mut readings: BTreeMap<GroupKey, Vec<KeyAtLength>> = BTreeMap::new();
    let mut with_keys = BTreeSet::new();
    for &place @ KeyAtLength { length, key } in cells.keys() {
        readings.entry(key.clone()).or_default().push(place);
        with_keys.extend(Some(with_dim(key, &length.to_string(), KEYS)).filter(|reading| reading != key));
    }
    for reading in with_keys {
        let fit = |length: &u64| {
            let key = with_dim(&reading, KEYS, &length.to_string());
            readings.get(&key)?.iter().copied().find(|place| place.length == *length)
        };
        let fits = lengths.iter().filter_map(fit).collect();
        readings.insert(reading, fits);
    }
    let mut readings: Vec<_> = readings.into_iter().collect();
    readings.sort_by_key(|(_, fits)| std::cmp::Reverse(fits.len()));
    let mut taken = HashSet::default();
    let mut linked = BTreeMap::new();
    for (reading, mut fits) in readings {
        fits.retain(|place| !taken.contains(place));

        if fits.len() > 1 {
            linked.insert(reading, fits.iter().map(|place| (place.length, cells[place])).collect());
            taken.extend(fits);
        }
    }
    linked
}

fn series(kind: PassKind, key: &GroupKey, cells: &Linked) -> Series {
    let points: Vec<TrendPoint> =
        cells.iter().map(|(keys, cell)| cell.point(keys.to_string(), *keys)).collect();
    let other_path = |at: usize| {
        let ratio = points[at].value()? / points[at - 1].value()?;
        (points[at].kernel != points[at - 1].kernel && ratio.is_finite()).then_some(Change { at, ratio })
    };
    let changes = (1..points.len()).filter_map(other_path).collect();
    let span = points[points.len() - 1].x - points[0].x;
    let count = median(cells.values().map(|cell| cell.count()).collect()).unwrap_or(0.0);
    let series = Series::new(kind, Some(key), count, points);
    Series { movement: series.usec_per_unit.unwrap_or(0.0).abs() * span as f64 * count, changes, ..series }
}
