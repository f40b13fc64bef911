//! The titles and the cells of a table of hotspots, defined once for the terminal, Markdown, the page and the
//! TUI. Each of those only chooses columns and lays them out.

use hexprof_analyzer::views::{CostMetric, FigureColumn, FigureValue, Hotspot, Ranking, TextColumn};
use hexprof_model::figures::{UNKNOWN, count, duration, memory, number, percent, traffic};

use crate::code::whole_percent;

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
pub fn figure_title(figure: FigureColumn, ranking: &Ranking) -> String {
    let counter = ranking.counter.unwrap_or_default();
    let title = match figure {
        FigureColumn::Share => "share",
        FigureColumn::Count => "count",
        FigureColumn::Total if ranking.metric.is_time() => "total",
        FigureColumn::Total => "cycles",
        FigureColumn::Median => "median",
        FigureColumn::P95 => "p95",
        FigureColumn::Max => "max",
        FigureColumn::Mean => "mean",
        FigureColumn::MeanCycles => "mean cycles",
        FigureColumn::MaxCycles => "max cycles",
        FigureColumn::Bytes => "bytes",
        FigureColumn::Gbps => "GB/s",
        FigureColumn::Tflops => "TFLOPS",
        FigureColumn::Roof => "roof",
        FigureColumn::Headroom => "headroom",
        FigureColumn::Vtcm | FigureColumn::VtcmTraffic => "VTCM",
        FigureColumn::MeanPmu => return format!("mean {counter}"),
        FigureColumn::MaxPmu => return format!("max {counter}"),
        FigureColumn::DominantPath => "dominant path",
        FigureColumn::DramTraffic => "DRAM",
        FigureColumn::Wait => "wait",
        FigureColumn::Overlap => "overlap",
    };
    title.to_owned()
}

/// A group's figure, as a cell. It is empty where the figure does not apply, and `?` where it is unknown.
pub fn amount(figure: FigureColumn, group: &dyn Hotspot, metric: CostMetric) -> String {
    match group.figure(figure) {
        FigureValue::Blank => String::new(),
        FigureValue::Unknown => UNKNOWN.to_owned(),
        FigureValue::Exact(value) => spell(figure, value, metric),
        FigureValue::AtMost(value) => format!("{AT_MOST}{}", spell(figure, value, metric)),
        FigureValue::AtLeast(value) => format!("{AT_LEAST}{}", spell(figure, value, metric)),
    }
}

fn spell(figure: FigureColumn, value: f64, metric: CostMetric) -> String {
    match figure {
        FigureColumn::Share => percent(value),
        FigureColumn::Roof => whole_percent(value),
        FigureColumn::Total
        | FigureColumn::Median
        | FigureColumn::P95
        | FigureColumn::Max
        | FigureColumn::Mean => {
            if metric.is_time() {
                duration(value)
            } else {
                count(value.round() as u64)
            }
        }
        FigureColumn::Headroom => duration(value),
        FigureColumn::MeanCycles | FigureColumn::MeanPmu | FigureColumn::Gbps | FigureColumn::Tflops => {
            number(value)
        }
        FigureColumn::Count
        | FigureColumn::MaxCycles
        | FigureColumn::MaxPmu
        | FigureColumn::DominantPath
        | FigureColumn::Wait
        | FigureColumn::Overlap => count(value as u64),
        FigureColumn::Vtcm => memory(value as u64),
        FigureColumn::Bytes | FigureColumn::DramTraffic | FigureColumn::VtcmTraffic => traffic(value as u64),
    }
}

/// The word that qualifies an amount. Only [`FigureColumn::Roof`] has one, which says which roof it is.
pub(crate) fn remark(figure: FigureColumn, group: &dyn Hotspot) -> Option<&'static str> {
    group.roof().filter(|_| figure == FigureColumn::Roof).map(hexprof_analyzer::RoofKind::name)
}

/// The sentences that a reader needs, to understand cycles, inferred ops and bounds in this table.
pub(crate) fn cautions(ranking: &Ranking) -> Vec<&'static str> {
    let of_metric = match ranking.metric {
        CostMetric::BusyCycles(_) => Some("Cycles are summed over threads, so they are not latency."),
        CostMetric::PathCycles(_) => Some(
            "Cycles are each node's part of the critical path, and shares are of the whole path. A node's wait is \
             for the scheduler, and its overlap is what other nodes ran beside it.",
        ),
        CostMetric::OpTime => None,
    };
    let cautions = [
        of_metric,
        ranking.ops_inferred.then_some("Ops are inferred from the nodes' names."),
        ranking.figures.contains(&FigureColumn::DominantPath).then_some(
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
