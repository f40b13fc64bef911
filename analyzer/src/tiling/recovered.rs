//! What an op's events say of its tiling, without any planner's choices.

use hexprof_kernels_under_test::{ConvParams, Settings};
use hexprof_model::{Batch, EventKind, Op};
use serde::{Serialize, Serializer};

use super::{Bounds, Stage, Tile};

/// The side of an HMX tile.
pub(super) const SIDE: u64 = 32;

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
    /// The same figures as `counts`, each with what it counts in place of a name.
    #[serde(skip)]
    pub typed_counts: Vec<EventCount>,
    /// By the names that `--set` takes.
    #[serde(serialize_with = "as_map")]
    pub params: Vec<(&'static str, Bounds)>,
    /// False where the events are in no order that a known kernel gives, so that only counts were used.
    pub known_order: bool,
    /// Every tiling that gives these events, as far as its traffic depends on it.
    #[serde(skip)]
    pub(super) tilings: Vec<PossibleTiling>,
    /// The stride and padding candidates that the events leave open. Empty if they tell none apart.
    #[serde(skip)]
    pub(super) candidates: Vec<ConvParams>,
}

/// What an op's events can give the number of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CountKind {
    /// Loads of the data that stays in VTCM.
    Blocks,
    /// HMX jobs in each block.
    Chunks,
    /// Fetches of weights in each block, in a product on HVX.
    Fetches,
    /// Compute steps of a depthwise convolution.
    Tasks,
    /// Attention's blocks of tokens.
    QueryBlocks,
    /// Attention's blocks of keys.
    KeyBlocks,
    /// The experts that ran.
    Experts,
}

impl CountKind {
    /// Its name in JSON and in a plan's counts.
    pub fn key(self) -> &'static str {
        match self {
            Self::Blocks => "blocks",
            Self::Chunks => "chunks",
            Self::Fetches => "fetches",
            Self::Tasks => "tasks",
            Self::QueryBlocks => "query blocks",
            Self::KeyBlocks => "key blocks",
            Self::Experts => "experts",
        }
    }
}

/// A number that an op's events show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EventCount {
    /// What it counts.
    pub kind: CountKind,
    /// How many there are.
    pub value: u64,
}

/// A tiling that would give an op's events.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct PossibleTiling {
    pub(super) conv: ConvParams,
    pub(super) settings: Settings,
}

/// How tiles divide into blocks.
pub(super) struct Blocks {
    /// In each of the op's batches.
    pub(super) count: u64,
    pub(super) tiles_in_each: u64,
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

    /// The one of [`Self::counts`] that has this name.
    pub fn count(&self, name: &str) -> Option<u64> {
        self.counts.iter().find(|count| count.0 == name).map(|count| count.1)
    }

    pub(super) fn add_count(&mut self, kind: CountKind, value: u64) {
        self.counts.push((kind.key(), value));
        self.typed_counts.push(EventCount { kind, value });
    }

    pub(super) fn add(&mut self, name: &'static str, bounds: Option<Bounds>) {
        self.params.extend(bounds.map(|bounds| (name, bounds)));
    }

    /// `None` unless all blocks have as many tiles, which are counted as `tile_kind`.
    pub(super) fn count_blocks(
        &mut self,
        tiles: &[Tile],
        batches: u64,
        tile_kind: CountKind,
    ) -> Option<Blocks> {
        tiles.iter().flat_map(|tile| tile.steps(Stage::Resident)).next()?;
        let mut sizes = vec![0; tiles.iter().map(|tile| tile.block).max()? + 1];
        for tile in tiles {
            sizes[tile.block] += 1;
        }
        let all_blocks = Some(sizes.len() as u64).filter(|blocks| blocks.is_multiple_of(batches))?;
        self.add_count(CountKind::Blocks, all_blocks / batches);
        let size = Some(sizes[0]).filter(|first| sizes.iter().all(|size| size == first))?;
        self.add_count(tile_kind, size);
        Some(Blocks { count: all_blocks / batches, tiles_in_each: size })
    }
}
