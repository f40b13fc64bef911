//! The hotspot table as text.

use hexprof_analyzer::hotspots::{Group, Key, Sort};
use hexprof_analyzer::report::ReportView;
use hexprof_exporters::hotspot_columns::{Figure, KeyColumn, phases, roles};
use hexprof_model::Micros;
use hexprof_model::figures::{count, counted, duration, memory, number, percent, traffic};
use hexprof_model::text::printable;

use super::anchor::Anchor;
use crate::theme::OpColour;
use crate::widgets::{cut, cut_start};

#[derive(Default)]
pub(crate) struct Listing {
    /// Such as `op, shape, kernel`.
    pub(crate) grouped_by: String,
    pub(crate) sort: Sort,
    /// The figures, those first that a narrow terminal keeps.
    pub(crate) headings: Vec<Heading>,
    pub(crate) rows: Vec<Row>,
    pub(crate) footnote: &'static str,
}

#[derive(Clone)]
pub(crate) struct Heading {
    pub(crate) title: String,
    pub(crate) sort: Option<Sort>,
    /// Its title has a star, which the footnote explains.
    pub(crate) is_inferred: bool,
}

impl Heading {
    fn of(figure: Figure) -> Self {
        let is_inferred = figure.needs_roofs();
        let title = format!("{}{}", figure.title(), if is_inferred { "*" } else { "" });
        Self { title, sort: figure.sort(), is_inferred }
    }
}

pub(crate) struct Row {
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

impl Row {
    /// A path keeps its end, and anything else its start.
    pub(crate) fn qualifier_within(&self, width: usize) -> String {
        (if self.qualifier_is_path { cut_start } else { cut })(&self.qualifier, width)
    }
}

/// The types come last, because a narrow terminal cuts the end off.
const SHAPE_COLUMNS: [KeyColumn; 3] = [KeyColumn::Dims, KeyColumn::Layout, KeyColumn::Types];

const FIGURES: [Figure; 10] = [
    Figure::Total,
    Figure::Count,
    Figure::Median,
    Figure::P95,
    Figure::Max,
    Figure::Gbps,
    Figure::Tflops,
    Figure::Roof,
    Figure::Headroom,
    Figure::Mean,
];

impl Listing {
    pub(super) fn of_report(view: &ReportView, sort: Sort) -> Self {
        let figures = Figure::known_in(view, FIGURES);
        let mut groups = view.groups.clone();
        sort.apply(&mut groups);
        let row = |group: &Group| {
            let mut words =
                view.by.iter().flat_map(|key| words(group, *key)).map(|word| printable(&word).into_owned());
            Row {
                group: group.number,
                anchor: Anchor(group.slowest_line),
                op_colour: group.identity.op.as_deref().map_or(OpColour::Other, OpColour::of),
                name: words.next().unwrap_or_else(|| "(none)".into()),
                qualifier: words.collect::<Vec<_>>().join("  "),
                qualifier_is_path: false,
                share: group.share,
                // Which roof it is stands under the table.
                cells: figures.iter().map(|figure| figure.amount(group)).collect(),
                details: vec![times(group), rates(group)],
            }
        };
        Self {
            grouped_by: view.by.iter().map(|key| key.name()).collect::<Vec<_>>().join(", "),
            sort,
            headings: figures.iter().copied().map(Heading::of).collect(),
            rows: groups.iter().map(row).collect(),
            footnote: "* inferred",
        }
    }
}

/// The words that name a group by one of its keys. They stand without their columns' titles.
fn words(group: &Group, key: Key) -> Vec<String> {
    let columns = if key == Key::Shape { &SHAPE_COLUMNS[..] } else { KeyColumn::of(key) };
    let word = |column: &KeyColumn| match column.text(group) {
        Some(number) if *column == KeyColumn::Layer => Some(format!("layer {number}")),
        None if !column.may_be_blank() => Some(format!("(no {key})")),
        text => text,
    };
    columns.iter().filter_map(word).collect()
}

fn times(group: &Group) -> String {
    let [median, p95, max] = [group.median_usec, group.p95_usec, group.max_usec].map(time);
    let ops = counted(group.count, "op");
    let line = count(group.slowest_line);
    let place = [phases(group), roles(group)].into_iter().filter(|part| !part.is_empty());
    let place: String = place.map(|part| format!("; {}", printable(&part))).collect::<Vec<_>>().concat();
    format!("{ops}: median {median}, p95 {p95}, slowest {max} on line {line}{place}")
}

fn rates(group: &Group) -> String {
    let bound = if group.bytes_at_most { "at most " } else { "" };
    let roof = group
        .roofline
        .map(|line| format!("{bound}{} of the {} roof (inferred)", percent(line.fraction), line.roof.name()));
    let moved = group.bytes.zip(group.gbps);
    let parts = [
        moved.map(|(bytes, rate)| format!("{bound}{} at {} GB/s", traffic(bytes), number(rate))),
        group.tflops.filter(|rate| *rate > 0.0).map(|rate| format!("{} TFLOPS", number(rate))),
        roof,
        group.vtcm_bytes.map(|bytes| format!("VTCM {}", memory(bytes))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn time(usec: Micros) -> String {
    duration(usec.0 as f64)
}
