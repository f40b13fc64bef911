//! The hotspot table as text.

use hexprof_analyzer::hotspots::Sort;
use hexprof_analyzer::views::{CostMetric, FigureColumn, FigureValue, Hotspot, Ranking, TextColumn};
use hexprof_exporters::hotspot_columns::{amount, figure_title, names_absence, text_title};
use hexprof_model::figures::{count, counted, number, percent, traffic};
use hexprof_model::text::printable;

use super::anchor::Anchor;
use crate::theme::OpColour;
use crate::widgets::{cut, cut_start};

/// Those come first that a narrow terminal keeps.
const FIGURES: [FigureColumn; 10] = [
    FigureColumn::Total,
    FigureColumn::Count,
    FigureColumn::Median,
    FigureColumn::P95,
    FigureColumn::Max,
    FigureColumn::Gbps,
    FigureColumn::Tflops,
    FigureColumn::Roof,
    FigureColumn::Headroom,
    FigureColumn::Mean,
];

#[derive(Default)]
pub(crate) struct HotspotList {
    /// Such as `op, shape, kernel`.
    pub(crate) grouped_by: String,
    pub(crate) sort: Sort,
    /// One for each figure.
    pub(crate) headings: Vec<Heading>,
    pub(crate) rows: Vec<ListedGroup>,
}

#[derive(Clone)]
pub(crate) struct Heading {
    pub(crate) title: String,
    pub(crate) sort: Option<Sort>,
    /// Its title has a star, which a footnote explains.
    pub(crate) is_inferred: bool,
}

impl Heading {
    fn new(figure: FigureColumn, ranking: &Ranking) -> Self {
        let is_inferred = figure.is_inferred();
        let title = format!("{}{}", figure_title(figure, ranking), if is_inferred { "*" } else { "" });
        Self { title, sort: figure.sort(), is_inferred }
    }
}

pub(crate) struct ListedGroup {
    pub(crate) group: usize,
    pub(crate) anchor: Anchor,
    pub(crate) op_colour: OpColour,
    pub(crate) name: String,
    /// What tells it from others of its name.
    pub(crate) qualifier: String,
    /// Whether the qualifier is a node's path in the model, which differs from others at its end.
    pub(crate) qualifier_is_path: bool,
    pub(crate) share: Option<f64>,
    /// One for each heading.
    pub(crate) cells: Vec<String>,
    /// Sentences for the row under the cursor.
    pub(crate) details: Vec<String>,
}

impl ListedGroup {
    fn new(group: &dyn Hotspot, keys: &[TextColumn], figures: &[FigureColumn], ranking: &Ranking) -> Self {
        let mut words = words(group, keys, ranking).into_iter();
        Self {
            group: group.number(),
            anchor: Anchor(group.slowest_line().unwrap_or(group.number() as u64)),
            op_colour: group.text(TextColumn::Op).as_deref().map_or(OpColour::Other, OpColour::of),
            name: words.next().unwrap_or_else(|| "(none)".into()),
            qualifier: words.collect::<Vec<_>>().join("  "),
            qualifier_is_path: group.text(TextColumn::Node).is_some_and(|name| name.starts_with('/')),
            share: group.figure(FigureColumn::Share).number(),
            cells: figures.iter().map(|figure| amount(*figure, group, ranking.metric)).collect(),
            details: vec![costs(group, ranking.metric), work(group, ranking.metric)],
        }
    }

    /// A path keeps its end, and anything else its start.
    pub(crate) fn qualifier_within(&self, width: usize) -> String {
        (if self.qualifier_is_path { cut_start } else { cut })(&self.qualifier, width)
    }
}

impl HotspotList {
    pub(super) fn new(ranking: &Ranking) -> Self {
        let keys = key_order(ranking);
        let figures = ranking.among(&FIGURES);
        Self {
            grouped_by: title(ranking),
            sort: ranking.order,
            headings: figures.iter().map(|figure| Heading::new(*figure, ranking)).collect(),
            rows: ranking
                .rows
                .iter()
                .map(|group| ListedGroup::new(*group, &keys, &figures, ranking))
                .collect(),
        }
    }
}

/// The title over the groups' names. A node's op stands before it, and comes first here too.
fn title(ranking: &Ranking) -> String {
    let mut names: Vec<String> = ranking.grouped_by.iter().map(|name| (*name).to_owned()).collect();
    if ranking.keys.contains(&TextColumn::Node) {
        names.insert(0, text_title(TextColumn::Op).to_owned());
    }
    if let Some(op) = names.first_mut().filter(|_| ranking.ops_inferred) {
        op.push_str(" (inferred)");
    }
    names.join(", ")
}

/// The columns that name a group. The types follow the layout here, because a narrow terminal cuts the end off.
fn key_order(ranking: &Ranking) -> Vec<TextColumn> {
    let mut columns = ranking.keys.clone();
    if let Some(place) = columns.windows(2).position(|pair| pair == [TextColumn::Types, TextColumn::Layout]) {
        columns.swap(place, place + 1);
    }
    columns
}

/// The words that name a group. They stand without their columns' titles.
fn words(group: &dyn Hotspot, keys: &[TextColumn], ranking: &Ranking) -> Vec<String> {
    let word = |column: TextColumn| match group.text(column) {
        Some(number) if column == TextColumn::Layer => Some(format!("layer {number}")),
        None if names_absence(column, ranking) => Some(format!("(no {})", text_title(column))),
        text => text,
    };
    keys.iter().copied().filter_map(word).map(|word| printable(&word).into_owned()).collect()
}

/// What one execution cost, and where it ran.
fn costs(group: &dyn Hotspot, metric: CostMetric) -> String {
    let [median, p95, max] = [FigureColumn::Median, FigureColumn::P95, FigureColumn::Max]
        .map(|figure| amount(figure, group, metric));
    let executions = group.figure(FigureColumn::Count).number().unwrap_or_default() as u64;
    let executions = counted(executions, if metric.is_time() { "op" } else { "run" });
    let unit = if metric.is_time() { "" } else { " cycles" };
    let line = group.slowest_line().map_or(String::new(), |line| format!(" on line {}", count(line)));
    let places = [TextColumn::Phase, TextColumn::Role, TextColumn::Engines].map(|column| group.text(column));
    let places: Vec<_> = places.iter().flatten().map(|place| format!("; {}", printable(place))).collect();
    format!("{executions}: median {median}, p95 {p95}, slowest {max}{unit}{line}{}", places.concat())
}

/// What it moved and computed, as far as that is known.
fn work(group: &dyn Hotspot, metric: CostMetric) -> String {
    let known = |figure| group.figure(figure).number();
    let spelt = |figure| known(figure).map(|_| amount(figure, group, metric));
    let bound =
        if matches!(group.figure(FigureColumn::Bytes), FigureValue::AtMost(_)) { "at most " } else { "" };
    let moved = known(FigureColumn::Bytes).zip(known(FigureColumn::Gbps));
    let roof = known(FigureColumn::Roof).zip(group.roof());
    let parts = [
        moved.map(|(bytes, rate)| format!("{bound}{} at {} GB/s", traffic(bytes as u64), number(rate))),
        spelt(FigureColumn::Tflops).map(|rate| format!("{rate} TFLOPS")),
        roof.map(|(share, roof)| format!("{bound}{} of the {} roof (inferred)", percent(share), roof.name())),
        spelt(FigureColumn::Vtcm).map(|bytes| format!("VTCM {bytes}")),
        spelt(FigureColumn::DominantPath).map(|cycles| format!("{cycles} cycles on the dominant path")),
        spelt(FigureColumn::DramTraffic).map(|bytes| format!("DRAM traffic {bytes}")),
        spelt(FigureColumn::VtcmTraffic).map(|bytes| format!("VTCM traffic {bytes}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
