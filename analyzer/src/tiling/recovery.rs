//! Reads a tiling from the order of an op's tiles. Dense convolutions have a file of their own.

use hexprof_kernels_under_test::{ConvParams, Settings, TileEvents};
use hexprof_model::{Batch, EventKind, GgmlType, Op};

use super::recovered::{Blocks, CountKind, PossibleTiling, Recovered, SIDE};
use super::subject::Subject;
use super::traced::{TracedOp, TracedTiles, tiles_of};
use super::{Bounds, Stage, Tile, TilingOptions, convolution};

/// With more tilings than this left open, their traffic is not worked out.
const MAX_TILINGS: usize = 4096;

/// The widest chunk of weights that is tried, in tiles.
const MAX_CHUNK_COLUMNS: u64 = 1 << 16;
/// `d` counts float weights in rows, and one descriptor fetches this many.
const FLOAT_ROWS_PER_FETCH: u64 = 2;

impl Recovered {
    /// `None` unless the op is tiled, and its events are those of all of it.
    pub fn of_op(batch: &Batch, op: &Op) -> Option<Self> {
        let TracedTiles { tiles, not_recovered: None } = tiles_of(Some(TracedOp { batch, op })) else {
            return None;
        };
        Self::of(&Subject::of(op.shape(), &batch.run, None, &TilingOptions::default())?, &tiles)
    }

    /// `tiles` are those of a complete op.
    pub(super) fn of(subject: &Subject, tiles: &[Tile]) -> Option<Self> {
        let on_hmx = tiles.first()?.compute.span.kind() == EventKind::HMX_COMP;
        let mut threads: Vec<u16> = Vec::new();
        for tile in tiles {
            threads
                .extend(tile.steps.iter().chain((!on_hmx).then_some(&tile.compute)).map(|step| step.thread));
            threads.sort_unstable();
            threads.dedup();
        }
        let mut recovered = Self {
            hmx_jobs: if on_hmx { tiles.len() as u64 } else { 0 },
            threads_used: threads.len() as u64,
            ..Self::default()
        };
        match subject.kind.tile_events()? {
            TileEvents::ConvolutionJobs => convolution::recover(&mut recovered, subject, tiles),
            TileEvents::DepthwiseTasks => recovered.depthwise(subject, tiles),
            TileEvents::ProductChunks if on_hmx => recovered.hmx_product(subject, tiles),
            TileEvents::ProductChunks => recovered.hvx_product(subject, tiles),
        };
        if recovered.tilings.len() > MAX_TILINGS {
            recovered.tilings.clear();
        }
        Some(recovered)
    }

    fn depthwise(&mut self, subject: &Subject, tiles: &[Tile]) -> Option<()> {
        let tasks = tiles.len() as u64;
        let rows = subject.shape.output()?.dims[1];
        self.add_count(CountKind::Tasks, tasks);
        let run = tiles.iter().filter(|tile| tile.compute.thread == 0).count() as u64;
        let threads = (self.threads_used..=subject.max_threads()).filter(|nth| tasks.div_ceil(*nth) == run);
        let nth = Bounds::around(threads.map(Bounds::exactly));
        let with_rows = |oc| Settings::default().set("oc", oc).clone();
        let mut sizes = Vec::new();
        for &conv in &subject.candidates {
            let Some(whole) = subject.roomy_plan(conv, with_rows(rows)) else { continue };
            let planes = whole.count("tasks").filter(|planes| tasks.is_multiple_of(*planes));
            let Some(oc) = planes.and_then(|planes| Bounds::of_piece(rows, tasks / planes)) else { continue };
            self.tilings.extend(
                oc.up_to(rows)
                    .take(MAX_TILINGS + 1)
                    .map(|oc| PossibleTiling { conv, settings: with_rows(oc) }),
            );
            self.paths.extend((!self.paths.contains(&whole.path)).then_some(whole.path));
            sizes.push(oc);
        }
        let oc = Bounds::around(sizes);
        self.add("oc", oc);
        self.add("nth", nth);
        self.known_order = oc.is_some() && nth.is_some();
        Some(())
    }

    fn hmx_product(&mut self, subject: &Subject, tiles: &[Tile]) -> Option<()> {
        self.paths.push("hmx-tiled");
        let (weights, activations) = subject.shape.matmul_operands()?;
        let [_, rows, batches @ ..] = activations.dims;
        // Heads that share f16 weights are multiplied together, in another order.
        if matches!(weights[..], [only] if only.ty == GgmlType::F16 && only.dims[2] < batches[0]) {
            return None;
        }
        let Blocks { count: blocks, tiles_in_each: chunks } =
            self.count_blocks(tiles, batches[0].checked_mul(batches[1])?, CountKind::Chunks)?;
        let in_rows = |tiles: Bounds| {
            Some(Bounds { least: tiles.least.checked_mul(SIDE)?, most: tiles.most?.checked_mul(SIDE) })
        };
        let mc = Bounds::of_piece(rows.div_ceil(SIDE), blocks).and_then(in_rows);
        let columns: Vec<u64> = weights.iter().map(|weights| weights.dims[1].div_ceil(SIDE)).collect();
        let chunks_at = |size: &u64| columns.iter().map(|all| all.div_ceil(*size)).sum::<u64>();
        let sizes = (1..=columns.iter().copied().max()?.min(MAX_CHUNK_COLUMNS))
            .filter(|size| chunks_at(size) == chunks);
        let nc = Bounds::around(sizes.map(Bounds::exactly)).and_then(in_rows);
        self.add("mc", mc);
        self.add("nc", nc);
        let start = |tile: usize, stage| tiles[tile].steps(stage).map(|step| step.span.start()).min();
        let order = (chunks > 1).then(|| start(1, Stage::Prepare).zip(start(0, Stage::Output))).flatten();
        self.add("b", order.map(|(prepared, written)| Bounds::exactly(1 + u64::from(prepared < written))));
        let mut settings = Settings::default();
        settings.set_path("hmx-tiled").set("mc", mc?.least).set("nc", nc?.least);
        self.tilings.push(PossibleTiling { conv: ConvParams::default(), settings });
        self.known_order = true;
        Some(())
    }

    fn hvx_product(&mut self, subject: &Subject, tiles: &[Tile]) -> Option<()> {
        self.paths.push("hvx-tiled");
        let (weights, activations) = subject.shape.matmul_operands()?;
        // The rows of all batches meet the weights together, unless those have batches too.
        let is_batched = weights.iter().any(|weights| weights.dims[2..] != [1, 1]);
        let rows = if is_batched { activations.dims[1] } else { activations.rows()? };
        let blocks =
            self.count_blocks(tiles, activations.rows()?.checked_div(rows)?, CountKind::Fetches)?.count;
        let own = tiles.iter().take_while(|tile| tile.compute.thread == 0 && tile.block == 0);
        let mut fetches = own.flat_map(|tile| tile.steps(Stage::Fetch)).map(|step| step.span);
        let first_pop = fetches.clone().next()?.end();
        let ahead = fetches.clone().filter(|fetch| fetch.start() < first_pop).count();
        let is_full = fetches.nth(ahead).is_some();
        let per_fetch = if weights[0].ty.block_elements() == Some(1) { FLOAT_ROWS_PER_FETCH } else { 1 };
        let most = per_fetch * ahead as u64;
        self.add(
            "d",
            Some(Bounds { least: (most + 1).saturating_sub(per_fetch), most: is_full.then_some(most) }),
        );
        let mc = Bounds::of_piece(rows, blocks)?;
        self.add("mc", Some(mc).filter(|_| rows > 1));
        let mut settings = Settings::default();
        settings.set_path("hvx-tiled").set("mc", mc.least);
        self.tilings.push(PossibleTiling { conv: ConvParams::default(), settings });
        self.known_order = true;
        Some(())
    }
}
