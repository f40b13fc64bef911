//! The titles and the cells of a table of hotspots, defined once for the terminal, Markdown, the page and the
//! TUI. Each of those only chooses columns and lays them out.

use hexprof_analyzer::views::{Figure, FigureValue, Hotspot, Metric, Ranking, TextColumn};
use hexprof_model::figures::{UNKNOWN, count, duration, memory, number, percent, traffic};

/// Before a figure that is an upper bound.
const AT_MOST: &str = "≤";
/// Before a figure that is a lower bound.
const AT_LEAST: &str = "≥";

/// The title of a column of words.
pub fn text_title(column: TextColumn) -> &'static str {
    match column {
        TextColumn::Op => "op",
        TextColumn::Dims => "dims",
        TextColumn::Types => "types",
        TextColumn::Layout => "layout",
        TextColumn::Kernel => "kernel",
        TextColumn::Layer => "layer",
        TextColumn::Role => "role",
        TextColumn::Session => "session",
        TextColumn::Tensor => "tensor",
        TextColumn::Phase => "phase",
        TextColumn::Node => "node",
        TextColumn::Engines => "engines",
    }
}

/// Whether a group without words in this column is that of the ops that have no layer, no role and so on. A
/// table says so. In any other column, such a group just has nothing to show.
pub fn names_absence(column: TextColumn, ranking: &Ranking) -> bool {
    let is_detail =
        matches!(column, TextColumn::Dims | TextColumn::Types | TextColumn::Layout | TextColumn::Kernel);
    !is_detail && ranking.keys.contains(&column)
}

/// The title of a column of numbers.
pub fn figure_title(figure: Figure, ranking: &Ranking) -> String {
    let counter = ranking.counter.unwrap_or_default();
    let title = match figure {
        Figure::Share => "share",
        Figure::Count => "count",
        Figure::Total if ranking.metric.is_time() => "total",
        Figure::Total => "cycles",
        Figure::Median => "median",
        Figure::P95 => "p95",
        Figure::Max => "max",
        Figure::Mean => "mean",
        Figure::MeanCycles => "mean cycles",
        Figure::MaxCycles => "max cycles",
        Figure::Bytes => "bytes",
        Figure::Gbps => "GB/s",
        Figure::Tflops => "TFLOPS",
        Figure::Roof => "roof",
        Figure::Headroom => "headroom",
        Figure::Vtcm | Figure::VtcmTraffic => "VTCM",
        Figure::MeanPmu => return format!("mean {counter}"),
        Figure::MaxPmu => return format!("max {counter}"),
        Figure::DominantPath => "dominant path",
        Figure::DramTraffic => "DRAM",
        Figure::Wait => "wait",
        Figure::Overlap => "overlap",
    };
    title.to_owned()
}

/// A group's figure, as a cell. It is empty where the figure does not apply, and `?` where it is unknown.
pub fn amount(figure: Figure, group: &dyn Hotspot, metric: Metric) -> String {
    match group.figure(figure) {
        FigureValue::Blank => String::new(),
        FigureValue::Unknown => UNKNOWN.to_owned(),
        FigureValue::Exact(value) => spell(figure, value, metric),
        FigureValue::AtMost(value) => format!("{AT_MOST}{}", spell(figure, value, metric)),
        FigureValue::AtLeast(value) => format!("{AT_LEAST}{}", spell(figure, value, metric)),
    }
}

fn spell(figure: Figure, value: f64, metric: Metric) -> String {
    match figure {
        Figure::Share => percent(value),
        Figure::Roof => format!("{:.0}%", value * 100.0),
        Figure::Total | Figure::Median | Figure::P95 | Figure::Max | Figure::Mean => {
            if metric.is_time() {
                duration(value)
            } else {
                count(value.round() as u64)
            }
        }
        Figure::Headroom => duration(value),
        Figure::MeanCycles | Figure::MeanPmu | Figure::Gbps | Figure::Tflops => number(value),
        Figure::Count
        | Figure::MaxCycles
        | Figure::MaxPmu
        | Figure::DominantPath
        | Figure::Wait
        | Figure::Overlap => count(value as u64),
        Figure::Vtcm => memory(value as u64),
        Figure::Bytes | Figure::DramTraffic | Figure::VtcmTraffic => traffic(value as u64),
    }
}

/// The word that qualifies an amount. Only [`Figure::Roof`] has one, which says which roof it is.
pub(crate) fn remark(figure: Figure, group: &dyn Hotspot) -> Option<&'static str> {
    group.roof().filter(|_| figure == Figure::Roof).map(hexprof_analyzer::RoofKind::name)
}

/// The sentences that a reader needs, to understand cycles, inferred ops and bounds in this table.
pub(crate) fn cautions(ranking: &Ranking) -> Vec<&'static str> {
    let of_metric = match ranking.metric {
        Metric::BusyCycles(_) => Some("Cycles are summed over threads, so they are not latency."),
        Metric::PathCycles(_) => Some(
            "Cycles are each node's part of the critical path, and shares are of the whole path. A node's wait is \
             for the scheduler, and its overlap is what other nodes ran beside it.",
        ),
        Metric::OpTime => None,
    };
    let cautions = [
        of_metric,
        ranking.ops_inferred.then_some("Ops are inferred from the nodes' names."),
        ranking.figures.contains(&Figure::DominantPath).then_some(
            "The dominant path is the chain of work that set the inference's length: only shortening that makes \
             it faster.",
        ),
        ranking.has_bounds().then_some(
            "≤ is at most: the log does not say how much of an operand the op read. Where that bound passes the \
             roof, the rate is unknown.",
        ),
    ];
    cautions.into_iter().flatten().collect()
}
