//! What an op's events say of its tiling, without any planner's choices.

use hexprof_kernels_under_test::{ConvParams, Settings, TileEvents};
use hexprof_model::{Batch, EventKind, GgmlType, Op};
use serde::{Serialize, Serializer};

use super::op_tiling::{TracedTiles, tiles_of};
use super::subject::Subject;
use super::{Bounds, Stage, Tile, TilingOptions, convolution};

/// The side of an HMX tile.
pub(super) const SIDE: u64 = 32;
/// With more tilings than this left open, their traffic is not worked out.
const MAX_TILINGS: usize = 4096;

/// Inferred: it assumes that the kernel orders and labels its events as upstream's does.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Recovered {
    /// Those that the events leave open. Empty if they say nothing of it.
    pub paths: Vec<&'static str>,
    /// How many jobs HMX ran.
    pub hmx_jobs: u64,
    /// The HVX threads that have a part in any tile.
    pub threads_used: u64,
    /// Such as `blocks`, `chunks` and `tasks`.
    #[serde(serialize_with = "as_map")]
    pub counts: Vec<(&'static str, u64)>,
    /// By the names that `--set` takes.
    #[serde(serialize_with = "as_map")]
    pub params: Vec<(&'static str, Bounds)>,
    /// False where the events are in no order that a known kernel gives, so that only counts were used.
    pub known_order: bool,
    /// Every tiling that gives these events, as far as its traffic depends on it.
    #[serde(skip)]
    pub(super) tilings: Vec<(ConvParams, Settings)>,
    /// The stride and padding candidates that the events leave open. Empty if they tell none apart.
    #[serde(skip)]
    pub(super) candidates: Vec<ConvParams>,
}

pub(super) fn as_map<S: Serializer, V: Serialize>(pairs: &[(&str, V)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

/// The thread of each of the op's spans of this kind.
pub(super) fn spans_of_kind<'a>(
    batch: &'a Batch,
    op: &Op,
    kind: Option<EventKind>,
) -> impl Iterator<Item = u16> + use<'a> {
    batch.spans_of(op).flat_map(move |(trace, spans)| {
        spans.iter().filter(move |span| Some(span.kind()) == kind).map(move |_| trace.thread)
    })
}

impl Recovered {
    /// Only the HMX jobs and the threads, which any order of events gives.
    pub(super) fn of_engines(batch: &Batch, op: &Op) -> Self {
        let threads = batch.spans_of(op).filter(|(_, spans)| spans.iter().any(|span| span.kind().is_hvx()));
        Self {
            hmx_jobs: spans_of_kind(batch, op, Some(EventKind::HMX_COMP)).count() as u64,
            threads_used: threads.count() as u64,
            ..Self::default()
        }
    }

    /// `None` unless the op is tiled, and its events are those of all of it.
    pub fn of_op(batch: &Batch, op: &Op) -> Option<Self> {
        let TracedTiles { tiles, not_recovered: None } = tiles_of(Some((batch, op))) else { return None };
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

    /// The one of [`Self::counts`] that has this name.
    pub fn count(&self, name: &str) -> Option<u64> {
        self.counts.iter().find(|count| count.0 == name).map(|count| count.1)
    }

    pub(super) fn add(&mut self, name: &'static str, bounds: Option<Bounds>) {
        self.params.extend(bounds.map(|bounds| (name, bounds)));
    }

    /// The blocks of each of `batches`, and the tiles of each block, if all have as many.
    pub(super) fn count_blocks(
        &mut self,
        tiles: &[Tile],
        batches: u64,
        tile_name: &'static str,
    ) -> Option<(u64, u64)> {
        tiles.iter().flat_map(|tile| tile.steps(Stage::Resident)).next()?;
        let mut sizes = vec![0; tiles.iter().map(|tile| tile.block).max()? + 1];
        for tile in tiles {
            sizes[tile.block] += 1;
        }
        let all_blocks = Some(sizes.len() as u64).filter(|blocks| blocks.is_multiple_of(batches))?;
        self.counts.push(("blocks", all_blocks / batches));
        let size = Some(sizes[0]).filter(|first| sizes.iter().all(|size| size == first))?;
        self.counts.push((tile_name, size));
        Some((all_blocks / batches, size))
    }

    fn depthwise(&mut self, subject: &Subject, tiles: &[Tile]) -> Option<()> {
        let tasks = tiles.len() as u64;
        let rows = subject.shape.output()?.dims[1];
        self.counts.push(("tasks", tasks));
        let run = tiles.iter().filter(|tile| tile.compute.thread == 0).count() as u64;
        let threads = (self.threads_used..=subject.most_threads()).filter(|nth| tasks.div_ceil(*nth) == run);
        let nth = Bounds::around(threads.map(Bounds::exactly));
        let with_rows = |oc| Settings::default().set("oc", oc).clone();
        let mut sizes = Vec::new();
        for &conv in &subject.candidates {
            let Some(whole) = subject.roomy_plan(conv, with_rows(rows)) else { continue };
            let planes = whole.count("tasks").filter(|planes| tasks.is_multiple_of(*planes));
            let Some(oc) = planes.and_then(|planes| Bounds::of_piece(rows, tasks / planes)) else { continue };
            self.tilings.extend(oc.up_to(rows).take(MAX_TILINGS + 1).map(|oc| (conv, with_rows(oc))));
            self.paths.extend((!self.paths.contains(&whole.path)).then_some(whole.path));
            sizes.push(oc);
        }
        self.add("oc", Bounds::around(sizes));
        self.add("nth", nth);
        self.known_order = self.params.len() == 2;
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
        let (blocks, chunks) = self.count_blocks(tiles, batches[0].checked_mul(batches[1])?, "chunks")?;
        let in_rows = |tiles: Bounds| {
            Some(Bounds { least: tiles.least.checked_mul(SIDE)?, most: tiles.most?.checked_mul(SIDE) })
        };
        let mc = Bounds::of_piece(rows.div_ceil(SIDE), blocks).and_then(in_rows);
        let columns: Vec<u64> = weights.iter().map(|weights| weights.dims[1].div_ceil(SIDE)).collect();
        let chunks_at = |size: &u64| columns.iter().map(|all| all.div_ceil(*size)).sum::<u64>();
        let sizes =
            (1..=columns.iter().copied().max()?.min(1 << 16)).filter(|size| chunks_at(size) == chunks);
        let nc = Bounds::around(sizes.map(Bounds::exactly)).and_then(in_rows);
        self.add("mc", mc);
        self.add("nc", nc);
        let start = |tile: usize, stage| tiles[tile].steps(stage).map(|step| step.span.start()).min();
        let order = (chunks > 1).then(|| start(1, Stage::Prepare).zip(start(0, Stage::Output))).flatten();
        self.add("b", order.map(|(prepared, written)| Bounds::exactly(1 + u64::from(prepared < written))));
        let mut settings = Settings::default();
        settings.set_path("hmx-tiled").set("mc", mc?.least).set("nc", nc?.least);
        self.tilings.push((ConvParams::default(), settings));
        self.known_order = true;
        Some(())
    }

    fn hvx_product(&mut self, subject: &Subject, tiles: &[Tile]) -> Option<()> {
        self.paths.push("hvx-tiled");
        let (weights, activations) = subject.shape.matmul_operands()?;
        // The rows of all batches meet the weights together, unless those have batches too.
        let is_batched = weights.iter().any(|weights| weights.dims[2..] != [1, 1]);
        let rows = if is_batched { activations.dims[1] } else { activations.rows()? };
        let (blocks, _) = self.count_blocks(tiles, activations.rows()?.checked_div(rows)?, "fetches")?;
        let own = tiles.iter().take_while(|tile| tile.compute.thread == 0 && tile.block == 0);
        let mut fetches = own.flat_map(|tile| tile.steps(Stage::Fetch)).map(|step| step.span);
        let first_pop = fetches.clone().next()?.end();
        let ahead = fetches.clone().filter(|fetch| fetch.start() < first_pop).count();
        let is_full = fetches.nth(ahead).is_some();
        // `d` counts float weights in rows, and a descriptor has two.
        let per_fetch = if weights[0].ty.block_elements() == Some(1) { 2 } else { 1 };
        let most = per_fetch * ahead as u64;
        self.add(
            "d",
            Some(Bounds { least: (most + 1).saturating_sub(per_fetch), most: is_full.then_some(most) }),
        );
        let mc = Bounds::of_piece(rows, blocks)?;
        self.add("mc", Some(mc).filter(|_| rows > 1));
        let mut settings = Settings::default();
        settings.set_path("hvx-tiled").set("mc", mc.least);
        self.tilings.push((ConvParams::default(), settings));
        self.known_order = true;
        Some(())
    }
}
