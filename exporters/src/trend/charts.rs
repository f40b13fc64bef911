//! A trend's charts in a fixed-width font.

use std::ops::Range;

use hexprof_analyzer::trend::{Grid, GridRow, Over, Series, TrendPoint};
use hexprof_model::figures::duration;
use unicode_width::UnicodeWidthStr;

use super::words;
use crate::diff::words::change;

const SPARK_COLUMNS: usize = 16;
const SPARKS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// A sparkline spans at least this share of its highest point, so that noise looks flat.
const LEAST_SPAN: f64 = 0.3;
const BAR_COLUMNS: f64 = 30.0;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
const MAX_BARS: usize = 24;
const HEAT_COLUMNS: usize = 48;
/// A layer within these ratios to the median layer gets the middle shade, and no figure beside it.
const USUAL_RATIOS: Range<f64> = 0.9..1.1;

/// Each shade is for times below this many times the median layer's.
const SHADES: [(f64, char); 5] =
    [(USUAL_RATIOS.start, '·'), (USUAL_RATIOS.end, '░'), (1.3, '▒'), (2.0, '▓'), (f64::INFINITY, '█')];
pub(super) const HEAT_LEGEND: &str = "Passes run from left to right, and each layer's median is beside them. Against \
                                      the median layer: · under 90%, ░ within 10%, ▒ to +30%, ▓ to twice, █ more.";

/// Where points share a column, it shows the highest.
pub(super) fn sparkline(series: &Series) -> String {
    let values = || series.points.iter().filter_map(TrendPoint::value);
    let highest = values().fold(0.0, f64::max);
    let lowest = values().fold(highest, f64::min);
    let span = (highest - lowest).max(LEAST_SPAN * highest);
    let spark = |points: &[TrendPoint]| {
        let Some(value) = points.iter().filter_map(TrendPoint::value).reduce(f64::max) else { return '·' };
        SPARKS[((value - lowest) / span * (SPARKS.len() - 1) as f64).round() as usize]
    };
    series.points.chunks(series.points.len().div_ceil(SPARK_COLUMNS).max(1)).map(spark).collect()
}

/// A bar from zero for each point. Of many points it shows those beside a change, and some of the rest.
pub(super) fn bars(series: &Series, over: Over) -> Vec<String> {
    let stride = series.points.len().div_ceil(MAX_BARS);
    let is_shown = |at: usize| {
        at.is_multiple_of(stride)
            || at + 1 == series.points.len()
            || series.changes.iter().take(MAX_BARS).any(|step| step.at == at || step.at == at + 1)
    };
    let shown: Vec<_> = series.points.iter().enumerate().filter(|(at, _)| is_shown(*at)).collect();
    let highest = series.points.iter().filter_map(TrendPoint::value).fold(0.0, f64::max);
    let label_width = shown.iter().map(|(_, point)| words::label(point, over).width()).max().unwrap_or(0);
    let value_width = shown.iter().map(|(_, point)| words::value(point).width()).max().unwrap_or(0);
    let line = |&(at, point): &(usize, &TrendPoint)| {
        let label = words::label(point, over);
        let eighths =
            (point.value().unwrap_or(0.0) / highest * BAR_COLUMNS * EIGHTHS.len() as f64).round() as usize;
        let step = series.changes.iter().find(|step| step.at == at);
        format!(
            "{}{label}  {:>value_width$}  {}{}{}",
            " ".repeat(label_width - label.width()),
            words::value(point),
            "█".repeat(eighths / EIGHTHS.len()),
            EIGHTHS[eighths % EIGHTHS.len()],
            step.map(|step| format!("  {}", words::size(series, step))).unwrap_or_default()
        )
    };
    shown.iter().map(line).collect()
}

/// A layer's times over the median layer's, in at most `columns` means.
pub(super) fn heat(grid: &Grid, layer: &GridRow, columns: usize) -> Vec<f64> {
    let mean = |times: &[u64]| times.iter().map(|usec| *usec as f64).sum::<f64>() / times.len() as f64;
    let chunks = layer.usec.chunks(layer.usec.len().div_ceil(columns).max(1));
    chunks.map(|times| grid.relative(mean(times))).collect()
}

pub(super) fn heat_map(grid: &Grid) -> Vec<String> {
    /// Few passes get wider cells.
    const LEAST_COLUMNS: usize = 12;
    let name_width = grid.layers.iter().map(|layer| layer.layer.len()).max().unwrap_or(0);
    let repeat = LEAST_COLUMNS.div_ceil(grid.passes.len().max(1));
    let shade =
        |ratio: f64| SHADES.iter().find(|(limit, _)| ratio < *limit).map_or('█', |(_, shade)| *shade);
    let line = |layer: &GridRow| {
        let ratios = heat(grid, layer, HEAT_COLUMNS).into_iter();
        let cells: String = ratios.flat_map(|ratio| std::iter::repeat_n(shade(ratio), repeat)).collect();
        let ratio = grid.relative(layer.median_usec as f64);
        let remark = if USUAL_RATIOS.contains(&ratio) { String::new() } else { change(ratio - 1.0) };
        format!(
            "layer {:>name_width$}  {cells}  {:>8}  {remark}",
            layer.layer,
            duration(layer.median_usec as f64)
        )
    };
    let passes = format!("{}  {}", " ".repeat("layer ".len() + name_width), passes(grid));
    std::iter::once(passes).chain(grid.layers.iter().map(line)).collect()
}

/// `passes 3 to 15`.
pub(super) fn passes(grid: &Grid) -> String {
    match grid.passes[..] {
        [first, .., last] => format!("passes {first} to {last}"),
        [only] => format!("pass {only}"),
        [] => String::new(),
    }
}
