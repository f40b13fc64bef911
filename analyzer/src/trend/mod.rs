//! How each op's time moves: over runs, over the length of context, or over the layers.
//!
//! [`Trend::over_runs`] takes the [`Run`](crate::diff::Run)s that `diff` takes. [`ContextTrend`] and
//! [`LayerTrend`] are folds over a log's batches.

mod context;
mod layers;
mod line;
mod runs;
mod shapes;
mod steps;

use hexprof_model::{Layout, Warning};
use serde::Serialize;

pub use self::context::ContextTrend;
pub use self::layers::LayerTrend;
use crate::Phase;

/// No smaller change is named, unless the caller says so or the runs are emulated.
const USUAL_THRESHOLD: f64 = 0.05;

/// What the points of a series are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Over {
    /// A point for each run.
    Runs,
    /// A point for each number of keys that attention read.
    Context,
    /// A point for each layer.
    Layer,
}

/// The result of `trend`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trend {
    /// What the points are.
    pub over: Over,
    /// Why the logs cannot answer, and what to record. There is then no series.
    pub unanswered: Option<String>,
    /// No smaller change is named.
    pub threshold: f64,
    /// The op time of a whole pass, for each kind of pass. For a profile of nodes it is the accelerator's time.
    pub passes: Vec<Series>,
    /// One execution of each op group, the one that moves most first.
    pub series: Vec<Series>,
    /// Over layers, each layer's op time in each pass. The costliest kind of pass comes first.
    pub grids: Vec<Grid>,
    /// About the trend; each log has its own besides.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

impl Trend {
    fn new(over: Over, threshold: f64) -> Self {
        Self {
            over,
            unanswered: None,
            threshold,
            passes: Vec::new(),
            series: Vec::new(),
            grids: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn without_answer(mut self, reason: impl Into<String>) -> Self {
        self.unanswered = Some(reason.into());
        self
    }

    /// Series with a change come before those that only scatter.
    fn ranked(mut self) -> Self {
        let is_by_changes = self.over != Over::Context;
        let has_changes = |series: &Series| is_by_changes && !series.changes.is_empty();
        self.series
            .sort_by(|a, b| has_changes(b).cmp(&has_changes(a)).then(b.movement.total_cmp(&a.movement)));
        self
    }
}

/// One figure at each point.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Series {
    /// `None` for a whole pass.
    pub op: Option<String>,
    /// For a profile of nodes, whose series are single nodes.
    pub node: Option<String>,
    /// Over context, a dim that is the number of keys reads `n`.
    pub dims: Option<String>,
    /// As the log prints them.
    pub types: Option<String>,
    /// Of its least orderly operand.
    pub layout: Option<Layout>,
    /// Its kind of pass, such as `decode` or `prefill of 512 tokens`.
    pub pass: String,
    /// The phase of that kind.
    pub phase: Phase,
    /// Its mean executions in a pass; over layers, in one layer of a pass.
    pub count: f64,
    /// In rising order. Over runs there is one for every run, also where the op did not run.
    pub points: Vec<Point>,
    /// Over runs and layers, steps beyond noise. Over context, where the op takes another kernel path.
    pub changes: Vec<Change>,
    /// The slope of a straight line through the points: for each run, key or layer.
    pub usec_per_unit: Option<f64>,
    /// That line's time at 0.
    pub usec_at_zero: Option<f64>,
    /// How much of a pass's time it moves, which ranks it.
    #[serde(skip)]
    movement: f64,
}

/// A mean without outliers, as in `diff`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Point {
    /// The run's name, the number of keys, or the layer.
    pub label: String,
    /// The same as a number. Runs count from 0.
    pub x: u64,
    /// `None` for a profile's nodes, where the op did not run, and for a run that is left out.
    pub usec: Option<f64>,
    /// In a profile of nodes they are summed over threads.
    pub cycles: Option<f64>,
    /// The paths that its ops took, joined by `/`.
    pub kernel: Option<String>,
    /// The standard error, as a share of the mean.
    #[serde(skip)]
    error: f64,
}

impl Point {
    /// Its microseconds; for a profile's nodes, its cycles.
    pub fn value(&self) -> Option<f64> {
        self.usec.or(self.cycles)
    }
}

/// A step in a series.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The first point at the new level, from 0.
    pub at: usize,
    /// The new level over the old one: 1.3 for 30% more.
    pub ratio: f64,
}

/// Each layer's op time in each pass of one kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Grid {
    /// The kind of pass.
    pub pass: String,
    /// The passes' numbers, as `--pass` takes them.
    pub passes: Vec<u32>,
    /// In rising order.
    pub layers: Vec<LayerTimes>,
    /// Of the layers' medians.
    pub median_usec: f64,
}

/// One row of a [`Grid`].
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LayerTimes {
    /// Such as `3`, or `a.3` in an audio encoder.
    pub layer: String,
    /// For each of the grid's passes.
    pub usec: Vec<u64>,
    /// Of those.
    pub median_usec: u64,
}

/// By nearest rank.
fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len().checked_sub(1)? / 2).copied()
}
