//! Whether an op's events show its tiles, and which kernel's order they follow.

use hexprof_kernels_under_test::{OpKind, TileEvents};
use hexprof_model::{Batch, Op, Shape};

use super::tiles::Tile;
use super::{hmx_tiles, hvx_tiles};

/// One execution of an op, with its batch.
#[derive(Clone, Copy)]
pub(super) struct TracedOp<'a> {
    pub(super) batch: &'a Batch,
    pub(super) op: &'a Op,
}

/// Why the sample's events are not those of the whole op, as a clause.
pub(super) fn lacking_events(sample: Option<TracedOp>) -> Option<&'static str> {
    let Some(TracedOp { batch, op }) = sample else {
        return Some("its events were not kept in so large a log: select it with --filter");
    };
    if !batch.traced {
        Some("the log has no trace events (record with GGML_HEXAGON_PROFILE=3)")
    } else if !op.complete {
        Some("some of its events were lost")
    } else if batch.spans_of(op).next().is_none() {
        Some("its kernel traced nothing")
    } else {
        batch.group.is_some().then_some("several NPUs shared it, and these events are of one share")
    }
}

/// The tiles that an op's events show.
pub(super) struct TracedTiles {
    pub(super) tiles: Vec<Tile>,
    /// Why they say nothing of the whole op's tiling, as a clause.
    pub(super) not_recovered: Option<&'static str>,
}

pub(super) fn tiles_of(sample: Option<TracedOp>) -> TracedTiles {
    let Some(TracedOp { batch, op }) = sample else {
        return TracedTiles { tiles: Vec::new(), not_recovered: lacking_events(sample) };
    };
    let tiles = if op.complete { Tile::all_of(batch, op) } else { Vec::new() };
    let of_kernel = if OpKind::of(&op.shape().op) == Some(OpKind::Copy) {
        Some("a copy's events do not show its tiles")
    } else if require_known_path(op.shape()).is_err() {
        Some("the order of this kernel's events is not known")
    } else {
        tiles.is_empty().then_some("its kernel traced no compute step")
    };
    TracedTiles { tiles, not_recovered: lacking_events(sample).or(of_kernel) }
}

impl Tile {
    /// The tiles of a CONV_2D, CONV_2D_DW or MUL_MAT: HMX jobs in order, or else each thread's tasks in
    /// turn. There are none for any other op, or without events.
    pub fn all_of(batch: &Batch, op: &Op) -> Vec<Self> {
        let uses_hmx = batch.spans_of(op).any(|(trace, _)| trace.is_hmx);
        match OpKind::of(&op.shape().op).and_then(OpKind::tile_events) {
            Some(TileEvents::ConvolutionJobs) => hmx_tiles::of(batch, op, hmx_tiles::HmxKernel::Convolution),
            Some(TileEvents::ProductChunks) if uses_hmx => {
                hmx_tiles::of(batch, op, hmx_tiles::HmxKernel::Product)
            }
            Some(TileEvents::ProductChunks) => hvx_tiles::of(batch, op, false),
            Some(TileEvents::DepthwiseTasks) => hvx_tiles::of(batch, op, true),
            None => Vec::new(),
        }
    }
}

/// Fails, with a clause, for a product that ran on a path of which hexprof has no planner or kernel. Such an
/// op must not be planned as if it had taken another.
pub fn require_known_path(shape: &Shape) -> Result<(), String> {
    let is_product = OpKind::of(&shape.op) == Some(OpKind::MulMat);
    let Some(path) = shape.kernel.path().filter(|path| is_product && *path != "unknown") else {
        return Ok(());
    };
    match (path.split('-').next(), path.rsplit('-').next()) {
        (Some("hmx" | "hvx"), Some("tiled" | "flat")) => Ok(()),
        _ => Err(format!("the executor has no kernel for the path {path}")),
    }
}
