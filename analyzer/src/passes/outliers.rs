//! Passes that took much longer than similar ones, and the ops that made them slow.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use hexprof_model::{Micros, Node};
use serde::Serialize;

use super::Pass;
use super::account::median;
use crate::hotspots::Histogram;
use crate::{Labelled, Phase, names};

/// Tokens slow down as the context grows, so a pass is compared with this many similar ones on each side.
const NEIGHBOURS: usize = 8;
const FEWEST_NEIGHBOURS: usize = 3;
const SLOW_OPS: f64 = 1.15;
/// Host time is noisier.
const SLOW_WALL: f64 = 1.5;
const MAX_LISTED: usize = 10;
/// Only the passes that stood out most when they came keep their ops' times.
const SUSPECTS_KEPT: usize = 48;
/// A shape is named if it holds at least one part in so many of the outlier's extra time.
const NAMED_PARTS: f64 = 10.0;
const MAX_SHAPES_NAMED: usize = 3;
const MEDIAN_PERCENTILE: u64 = 50;

/// A pass that was much slower than others like it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Outlier {
    /// Its number in the log, from 0.
    pub pass: u32,
    /// Its phase.
    pub phase: Phase,
    /// Its own op time.
    pub op_usec: Micros,
    /// The op time of the passes like it.
    pub usual_op_usec: f64,
    /// Its own host time. `None` without host timestamps.
    pub wall_usec: Option<Micros>,
    /// The host time of the passes like it.
    pub usual_wall_usec: Option<f64>,
    /// Its ops were as fast as usual, so the time went outside the NPU.
    pub outside_npu: bool,
    /// The largest first.
    pub ops: Vec<SlowOps>,
}

/// The ops of one shape in one pass.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SlowOps {
    /// The shape's op.
    pub op: String,
    /// The shape's dims, as the log prints them.
    pub dims: String,
    /// Beyond the shape's median time.
    pub extra_usec: Micros,
    /// The tensor's name of the slowest of them.
    pub tensor: String,
    /// That op's line in the log.
    pub line: u64,
}

#[derive(Clone, Debug)]
struct ShapeTime {
    count: u64,
    usec: Micros,
    slowest: SlowestOp,
}

#[derive(Clone, Debug)]
struct SlowestOp {
    usec: Micros,
    line: u64,
    node: Arc<Node>,
}

/// Passes that should take the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Workload {
    phase: Phase,
    model: u8,
    tokens: Option<u32>,
}

/// A pass that may turn out to be an outlier.
#[derive(Clone, Debug)]
struct Suspect {
    /// Its op time over that of the passes before it.
    suspicion: f64,
    pass: u32,
    /// By shape id.
    times: HashMap<usize, ShapeTime>,
}

/// An outlier, and the time by which it is ranked.
struct RankedOutlier {
    lost_usec: f64,
    outlier: Outlier,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Outliers {
    by_shape: HashMap<usize, Histogram>,
    open: BTreeMap<u32, HashMap<usize, ShapeTime>>,
    recent_usec: HashMap<Workload, Vec<f64>>,
    suspects: Vec<Suspect>,
}

impl Outliers {
    pub(super) fn add(&mut self, labelled: &Labelled) {
        for op in labelled.ops() {
            let shape = op.op.shape().id;
            let usec = op.op.usec;
            self.by_shape.entry(shape).or_default().add(usec.0);
            let slowest = || SlowestOp { usec, line: op.op.line, node: Arc::clone(&op.op.node) };
            let times = self.open.entry(op.label.pass).or_default();
            let time = times.entry(shape).or_insert_with(|| ShapeTime {
                count: 0,
                usec: Micros(0),
                slowest: slowest(),
            });
            time.count += 1;
            time.usec += usec;
            if usec > time.slowest.usec {
                time.slowest = slowest();
            }
        }
    }

    pub(super) fn close(&mut self, pass: &Pass) {
        let Some(times) = self.open.remove(&pass.index) else { return };
        let recent = self
            .recent_usec
            .entry(Workload { phase: pass.phase, model: pass.model, tokens: pass.tokens })
            .or_default();
        let usec = pass.op_usec.0 as f64;
        let suspicion = median(recent.iter().copied()).map_or(SLOW_OPS, |usual| usec / usual.max(1.0));
        recent.insert(0, usec);
        recent.truncate(NEIGHBOURS);
        self.suspects.insert(
            self.suspects.partition_point(|kept| kept.suspicion >= suspicion),
            Suspect { suspicion, pass: pass.index, times },
        );
        self.suspects.truncate(SUSPECTS_KEPT);
    }

    /// The worst first.
    pub(super) fn among(&self, passes: &[Pass]) -> Vec<Outlier> {
        let mut alike: BTreeMap<_, Vec<&Pass>> = BTreeMap::new();
        for pass in passes.iter().filter(|pass| !matches!(pass.phase, Phase::Warmup | Phase::Other)) {
            // whisper.cpp runs two graphs over the same frames: the encoder, and the decoder's view of it.
            let graph = (pass.phase == Phase::Encoder).then_some(pass.ops);
            alike.entry((pass.phase, pass.model, pass.tokens, graph)).or_default().push(pass);
        }
        let judged =
            alike.values().flat_map(|alike| (0..alike.len()).filter_map(|index| judge(alike, index)));
        let mut outliers: Vec<RankedOutlier> = judged.collect();
        outliers.sort_by(|a, b| b.lost_usec.total_cmp(&a.lost_usec));
        let with_ops = |RankedOutlier { outlier, .. }| Outlier { ops: self.slow_ops(&outlier), ..outlier };
        outliers.into_iter().take(MAX_LISTED).map(with_ops).collect()
    }

    fn slow_ops(&self, outlier: &Outlier) -> Vec<SlowOps> {
        let kept = self.suspects.iter().filter(|kept| kept.pass == outlier.pass && !outlier.outside_npu);
        let slow_ops = |(shape, time): (&usize, &ShapeTime)| {
            let [usual] = self.by_shape[shape].percentiles([MEDIAN_PERCENTILE]);
            let SlowestOp { line, node, .. } = &time.slowest;
            let op = node.shape.op.clone();
            let dims = node.shape.dims.clone();
            let extra_usec = time.usec - Micros(usual.saturating_mul(time.count));
            SlowOps { op, dims, extra_usec, tensor: names::tensor(node), line: *line }
        };
        let worth_naming = (outlier.op_usec.0 as f64 - outlier.usual_op_usec) / NAMED_PARTS;
        let mut ops: Vec<SlowOps> = kept.flat_map(|kept| &kept.times).map(slow_ops).collect();
        ops.retain(|ops| ops.extra_usec.0 as f64 >= worth_naming);
        ops.sort_by_key(|ops| (std::cmp::Reverse(ops.extra_usec), ops.line));
        ops.truncate(MAX_SHAPES_NAMED);
        ops
    }
}

fn judge(alike: &[&Pass], index: usize) -> Option<RankedOutlier> {
    let pass = alike[index];
    let others = || {
        alike[index.saturating_sub(NEIGHBOURS)..index]
            .iter()
            .chain(alike[index + 1..].iter().take(NEIGHBOURS))
    };
    let usual_op_usec = median(others().map(|other| other.op_usec.0 as f64))
        .filter(|_| others().count() >= FEWEST_NEIGHBOURS)?;
    let usual_wall_usec = median(others().filter_map(|other| Some(other.wall_usec?.0 as f64)));
    let excess =
        |usec: Micros, usual: f64, slow: f64| (usec.0 as f64 > usual * slow).then_some(usec.0 as f64 - usual);
    let in_ops = excess(pass.op_usec, usual_op_usec, SLOW_OPS);
    let lost = in_ops.or_else(|| excess(pass.wall_usec?, usual_wall_usec?, SLOW_WALL))?;
    let Pass { index, phase, op_usec, wall_usec, .. } = *pass;
    let outside_npu = in_ops.is_none();
    let ops = Vec::new();
    let outlier =
        Outlier { pass: index, phase, op_usec, usual_op_usec, wall_usec, usual_wall_usec, outside_npu, ops };
    Some(RankedOutlier { lost_usec: lost, outlier })
}
