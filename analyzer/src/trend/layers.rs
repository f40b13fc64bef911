//! Each layer's time in each pass, and each op's time in each layer.

use std::collections::BTreeMap;

use hexprof_model::Micros;

use super::shapes::{GroupInPass, PASSES_OPEN, PointTimes, Shapes};
use super::steps;
use super::view::{Grid, GridRow, Over, Series, Trend, USUAL_THRESHOLD, median};
use crate::diff::run::PassKind;
use crate::{Labelled, Layer};

struct LayerPass {
    kind: PassKind,
    lost_ops: bool,
    layers: BTreeMap<Layer, Micros>,
}

/// The passes of one kind that ran the same layers.
#[derive(Default)]
struct GridColumns {
    passes: Vec<u32>,
    /// For each layer, its time in each pass.
    usec: Vec<Vec<u64>>,
}

/// What the passes of one grid have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GridKey {
    kind: PassKind,
    layers: Vec<Layer>,
}

/// One group's executions in one layer.
#[derive(Default)]
struct LayerCell {
    latest_pass: Option<u32>,
    cell: PointTimes,
}

/// The fold for `trend --over layer`, over one log.
#[derive(Default)]
pub struct LayerTrend {
    shapes: Shapes,
    open: BTreeMap<u32, LayerPass>,
    cells: BTreeMap<GroupInPass, BTreeMap<Layer, LayerCell>>,
    grids: BTreeMap<GridKey, GridColumns>,
}

impl LayerTrend {
    /// Takes the log's next batch.
    pub fn add(&mut self, labelled: &Labelled) {
        for op in labelled.ops() {
            let Some((kind, layer)) = self.shapes.kind_of(op).zip(op.label.layer) else { continue };
            let blank = || LayerPass { kind, lost_ops: false, layers: BTreeMap::new() };
            let pass = self.open.entry(op.label.pass).or_insert_with(blank);
            pass.lost_ops |= labelled.batch.lost_ops;
            *pass.layers.entry(layer).or_default() += op.op.usec;
            if !labelled.batch.lost_ops {
                let layers =
                    self.cells.entry(GroupInPass { kind, group: self.shapes.number_of(op) }).or_default();
                let LayerCell { latest_pass, cell } = layers.entry(layer).or_default();
                cell.add(op.op, latest_pass.replace(op.label.pass) != Some(op.label.pass));
            }
        }
        self.close_beyond(PASSES_OPEN);
    }

    fn close_beyond(&mut self, max_open: usize) {
        while self.open.len() > max_open {
            let Some((number, pass)) = self.open.pop_first() else { return };
            if pass.lost_ops || pass.layers.len() < 2 {
                continue;
            }
            let columns = self
                .grids
                .entry(GridKey { kind: pass.kind, layers: pass.layers.keys().copied().collect() })
                .or_default();
            columns.passes.push(number);
            columns.usec.resize_with(pass.layers.len(), Vec::new);
            columns.usec.iter_mut().zip(pass.layers.values()).for_each(|(row, usec)| row.push(usec.0));
        }
    }

    /// `threshold` is the smallest step between layers to name, by default 0.05.
    pub fn finish(mut self, threshold: Option<f64>) -> Trend {
        self.close_beyond(0);
        let mut trend = Trend::new(Over::Layer, threshold.unwrap_or(USUAL_THRESHOLD));
        if self.grids.is_empty() {
            return trend.without_answer(
                "no whole pass has selected ops of two layers or more. Layers are told by tensor names such as \
                 blk.3.ffn_up.weight, which single test cases lack",
            );
        }
        trend.grids =
            self.grids.into_iter().map(|(key, columns)| grid(key.kind, &key.layers, columns)).collect();
        let total = |grid: &Grid| {
            grid.layers.iter().flat_map(|layer| &layer.usec).copied().map(Micros).sum::<Micros>()
        };
        trend.grids.sort_by_cached_key(|grid| std::cmp::Reverse(total(grid)));

        let keys = self.shapes.into_keys();
        self.cells.retain(|_, layers| layers.len() > 1);
        for (GroupInPass { kind, group }, layers) in &self.cells {
            let points =
                layers.iter().map(|(layer, own)| own.cell.point(layer.to_string(), layer.number.into()));
            let counts = layers.values().map(|own| own.cell.count()).collect();
            let series =
                Series::new(*kind, Some(&keys[*group]), median(counts).unwrap_or(0.0), points.collect());
            let changes = steps::alone(&series.levels(false), self.cells.len(), trend.threshold);
            trend.series.push(series.with_changes(changes));
        }
        trend.ranked()
    }
}

fn grid(kind: PassKind, layers: &[Layer], columns: GridColumns) -> Grid {
    let row = |(layer, usec): (&Layer, Vec<u64>)| GridRow {
        layer: layer.to_string(),
        median_usec: median(usec.iter().map(|usec| *usec as f64).collect()).unwrap_or(0.0) as u64,
        usec,
    };
    let layers: Vec<GridRow> = layers.iter().zip(columns.usec).map(row).collect();
    Grid {
        pass: kind.to_string(),
        passes: columns.passes,
        median_usec: median(layers.iter().map(|layer| layer.median_usec as f64).collect()).unwrap_or(0.0),
        layers,
    }
}
