//! What every kind of series works out from its points.

use std::collections::BTreeSet;

use super::steps::Levels;
use super::view::{Change, Series, TrendPoint};
use crate::diff::amount::TINY_USEC;
use crate::diff::run::{GroupKey, PassKind};
use crate::diff::times::Mean;

impl TrendPoint {
    pub(super) fn empty(label: String, x: u64) -> Self {
        Self { label, x, ..Self::default() }
    }

    pub(super) fn with_mean(self, mean: &Mean, kernels: &[Option<String>]) -> Self {
        let paths: BTreeSet<&str> = kernels.iter().flatten().map(String::as_str).collect();
        Self {
            usec: Some(mean.usec),
            cycles: Some(mean.cycles).filter(|cycles| *cycles > 0.0),
            kernel: (!paths.is_empty()).then(|| Vec::from_iter(paths).join("/")),
            error: mean.error,
            ..self
        }
    }
}

impl Series {
    /// `key` is `None` for a whole pass.
    pub(super) fn new(kind: PassKind, key: Option<&GroupKey>, count: f64, points: Vec<TrendPoint>) -> Self {
        let line = straight_line(&points);
        Self {
            op: key.map(|key| key.op.clone()),
            node: key.and_then(|key| key.node.clone()),
            dims: key.and_then(|key| key.dims.clone()),
            types: key.and_then(|key| key.types.clone()),
            layout: key.and_then(|key| key.layout),
            pass: kind.to_string(),
            kind: Some(kind),
            phase: kind.phase,
            count,
            points,
            usec_per_unit: line.map(|line| line.slope),
            usec_at_zero: line.map(|line| line.at_zero),
            ..Self::default()
        }
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        self.points.iter().filter_map(TrendPoint::value)
    }

    /// Cycles stand in where whole microseconds are too coarse: for tiny ops, and for all with `is_exact`.
    pub(super) fn levels(&self, is_exact: bool) -> Levels {
        let known = || self.points.iter().filter(|point| point.value().is_some());
        let is_coarse = is_exact || self.values().any(|value| value < TINY_USEC);
        let is_in_cycles = is_coarse && known().all(|point| point.cycles.is_some());
        let log = |point: &TrendPoint| {
            let value = if is_in_cycles { point.cycles } else { point.value() };
            value.filter(|value| *value > 0.0).map(f64::ln)
        };
        let error = super::view::median(known().map(|point| point.error).collect()).unwrap_or(0.0);
        Levels { logs: self.points.iter().map(log).collect(), error }
    }

    /// Its movement is then the range of its points.
    pub(super) fn with_changes(self, changes: Vec<Change>) -> Self {
        let highest = self.values().fold(0.0, f64::max);
        let lowest = self.values().fold(highest, f64::min);
        Self { movement: (highest - lowest) * self.count, changes, ..self }
    }
}

#[derive(Clone, Copy)]
struct StraightLine {
    slope: f64,
    at_zero: f64,
}

/// By least squares. `None` without two points that have a time.
fn straight_line(points: &[TrendPoint]) -> Option<StraightLine> {
    let timed = || points.iter().filter_map(|point| Some((point.x as f64, point.usec?)));
    let count = timed().count() as f64;
    let mean_x = timed().map(|(x, _)| x).sum::<f64>() / count;
    let mean_usec = timed().map(|(_, usec)| usec).sum::<f64>() / count;
    let squares: f64 = timed().map(|(x, _)| (x - mean_x).powi(2)).sum();
    let slope = timed().map(|(x, usec)| (x - mean_x) * (usec - mean_usec)).sum::<f64>() / squares;
    (squares > 0.0).then_some(StraightLine { slope, at_zero: mean_usec - slope * mean_x })
}
