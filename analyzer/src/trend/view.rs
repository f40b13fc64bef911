//! The result of `trend`.

use hexprof_model::{Layout, Warning};
use serde::Serialize;

use crate::Phase;
use crate::diff::run::PassKind;

/// No smaller change is named, unless the caller says so or the runs are emulated.
pub(super) const USUAL_THRESHOLD: f64 = 0.05;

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
    /// The series of the whole passes that an op's series is from.
    pub fn whole_pass_of(&self, series: &Series) -> Option<&Series> {
        self.passes.iter().find(|pass| pass.kind.zip(series.kind).is_some_and(|(a, b)| a.is_like(b)))
    }

    pub(super) fn new(over: Over, threshold: f64) -> Self {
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

    pub(super) fn without_answer(mut self, reason: impl Into<String>) -> Self {
        self.unanswered = Some(reason.into());
        self
    }

    /// Series with a change come before those that only scatter.
    pub(super) fn ranked(mut self) -> Self {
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
    pub points: Vec<TrendPoint>,
    /// Over runs and layers, steps beyond noise. Over context, where the op takes another kernel path.
    pub changes: Vec<Change>,
    /// The slope of a straight line through the points: for each run, key or layer.
    pub usec_per_unit: Option<f64>,
    /// That line's time at 0.
    pub usec_at_zero: Option<f64>,
    /// How much of a pass's time it moves, which ranks it.
    #[serde(skip)]
    pub(super) movement: f64,
    /// What `pass` names.
    #[serde(skip)]
    pub(super) kind: Option<PassKind>,
}

impl Series {
    /// Its largest step. Of a step up and the step back, it is the first.
    pub fn largest_change(&self) -> Option<&Change> {
        self.changes.iter().rev().max_by(|a, b| a.fraction().abs().total_cmp(&b.fraction().abs()))
    }

    /// What so many more runs, keys or layers add to a pass, by the straight line through its points.
    pub fn usec_added_to_pass(&self, units: f64) -> Option<f64> {
        self.usec_per_unit.map(|slope| slope * self.count * units)
    }
}

/// A mean without outliers, as in `diff`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TrendPoint {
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
    pub(super) error: f64,
}

impl TrendPoint {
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

impl Change {
    /// 0.3 for 30% more.
    pub fn fraction(&self) -> f64 {
        self.ratio - 1.0
    }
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
    pub layers: Vec<GridRow>,
    /// Of the layers' medians.
    pub median_usec: f64,
}

impl Grid {
    /// `usec` over the time of the median layer.
    pub fn relative(&self, usec: f64) -> f64 {
        usec / self.median_usec.max(1.0)
    }
}

/// One row of a [`Grid`].
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct GridRow {
    /// Such as `3`, or `a.3` in an audio encoder.
    pub layer: String,
    /// For each of the grid's passes.
    pub usec: Vec<u64>,
    /// Of those.
    pub median_usec: u64,
}

/// By nearest rank.
pub(super) fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len().checked_sub(1)? / 2).copied()
}
