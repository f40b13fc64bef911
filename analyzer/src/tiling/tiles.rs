//! An op's spans, sorted into tiles. Events name no tile, so this is inferred from their order.

use hexprof_model::{Cycles, EventKind, Op, Span};
use serde::Serialize;

/// What a span does for its tile, in the order of the pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// Fetching and converting what stays in VTCM for a whole block: a convolution's weights, or a
    /// product's activations. It belongs to the block's first tile.
    Resident,
    /// The DMA that reads the tile's input.
    Fetch,
    /// Vector work that puts that input into the form that the compute step needs.
    Prepare,
    /// The HMX job, or HVX_COMP in a kernel without HMX.
    Compute,
    /// Vector work that turns the result into the output's form.
    Output,
    /// The DMA that writes the result.
    Store,
}

/// One span of a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// What it does for the tile.
    pub stage: Stage,
    /// The thread that ran it.
    pub thread: u16,
    /// One of that thread's spans in the batch.
    pub span: Span,
}

/// One HMX job, or one task of an HVX kernel, with all that leads to it and follows from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    pub(super) block: usize,
    pub(super) compute: Step,
    /// All but `compute`, by thread and then by start.
    pub(super) steps: Vec<Step>,
}

impl Tile {
    pub(super) fn new(thread: u16, span: Span) -> Self {
        Self { block: 0, compute: Step { stage: Stage::Compute, thread, span }, steps: Vec::new() }
    }

    /// Its steps of one stage.
    pub fn steps(&self, stage: Stage) -> impl Iterator<Item = Step> + Clone {
        self.steps.iter().chain([&self.compute]).copied().filter(move |step| step.stage == stage)
    }

    /// One step of each stage from `Fetch` on, each starting after the one before: the input that was
    /// ready last, and the output that began first.
    pub fn chain(&self) -> Vec<Step> {
        let prepare = self.steps(Stage::Prepare).max_by_key(|step| step.span.end());
        let reader = prepare.unwrap_or(self.compute);
        let fetch = self.steps(Stage::Fetch).filter(|step| step.thread == reader.thread);
        let fetch = fetch.filter(|step| step.span.end() <= reader.span.start()).last();
        let output = self.steps(Stage::Output).min_by_key(|step| step.span.start());
        let writer = output.unwrap_or(self.compute);
        let follows = |step: &Step| step.thread == writer.thread && step.span.start() >= writer.span.end();
        let store = self.steps(Stage::Store).find(follows);
        [fetch, prepare, Some(self.compute), output, store].into_iter().flatten().collect()
    }

    /// From the stage's first start to its last end.
    fn extent(&self, stage: Stage) -> Option<Cycles> {
        let spans = self.steps(stage).map(|step| step.span);
        Some(spans.clone().map(Span::end).max()? - spans.map(Span::start).min()?)
    }
}

/// Each stage runs from its first start to its last end, on any thread, and is `None` if the tile has none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TileCost {
    /// How often the events show the resident data being loaded anew before it.
    pub block: usize,
    /// The thread that computed it.
    pub thread: u16,
    /// When its compute step began, since the op did.
    pub start: Cycles,
    /// Since that thread's previous compute step ended.
    pub gap_cycles: Option<Cycles>,
    /// Of [`Stage::Resident`].
    pub resident_cycles: Option<Cycles>,
    /// In flight: an upper bound on the transfers. So is `store_cycles`.
    pub fetch_cycles: Option<Cycles>,
    /// Of [`Stage::Prepare`].
    pub prepare_cycles: Option<Cycles>,
    /// Of [`Stage::Compute`].
    pub compute_cycles: Cycles,
    /// Of [`Stage::Output`].
    pub output_cycles: Option<Cycles>,
    /// Of [`Stage::Store`], in flight.
    pub store_cycles: Option<Cycles>,
}

pub(super) fn costs(tiles: &[Tile], op: &Op) -> Vec<TileCost> {
    let cost = |(index, tile): (usize, &Tile)| {
        let Step { thread, span, .. } = tile.compute;
        let before = tiles[..index].last().map(|tile| tile.compute).filter(|step| step.thread == thread);
        TileCost {
            block: tile.block,
            thread,
            start: span.start() - op.start.unwrap_or_default(),
            gap_cycles: before.map(|step| span.start() - step.span.end()),
            resident_cycles: tile.extent(Stage::Resident),
            fetch_cycles: tile.extent(Stage::Fetch),
            prepare_cycles: tile.extent(Stage::Prepare),
            compute_cycles: span.cycles(),
            output_cycles: tile.extent(Stage::Output),
            store_cycles: tile.extent(Stage::Store),
        }
    };
    tiles.iter().enumerate().map(cost).collect()
}

/// The three parts add up to the op's cycles.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Pipeline {
    /// Whether the compute steps are HMX jobs, and not HVX work.
    pub on_hmx: bool,
    /// Until the first compute step starts.
    pub fill_cycles: Cycles,
    /// From the start of the first compute step to the end of the last.
    pub steady_cycles: Cycles,
    /// After the last compute step ends.
    pub drain_cycles: Cycles,
    /// The share of the steady state that HMX, or the mean thread with tiles, spent in compute steps.
    pub steady_busy: Option<f64>,
}

impl Pipeline {
    /// The op's length.
    pub fn cycles(&self) -> Cycles {
        self.fill_cycles + self.steady_cycles + self.drain_cycles
    }

    /// One of its parts as a share of the op.
    pub fn share(&self, part: Cycles) -> f64 {
        part.0 as f64 / self.cycles().0 as f64
    }

    pub(super) fn of(tiles: &[Tile], op: &Op) -> Option<Self> {
        let (start, end) = op.start.zip(op.end())?;
        let spans = tiles.iter().map(|tile| tile.compute.span);
        let first = spans.clone().map(Span::start).min()?;
        let last = spans.clone().map(Span::end).max()?.min(end);
        let busy: Cycles = spans.map(|span| span.end().min(end) - span.start()).sum();
        let threads = tiles.chunk_by(|a, b| a.compute.thread == b.compute.thread).count();
        let steady_cycles = last - first;
        Some(Self {
            on_hmx: tiles[0].compute.span.kind() == EventKind::HMX_COMP,
            fill_cycles: first - start,
            steady_cycles,
            drain_cycles: end - last,
            steady_busy: (last > first).then(|| busy.0 as f64 / steady_cycles.0 as f64 / threads as f64),
        })
    }
}
