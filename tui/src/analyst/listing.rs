//! The hotspot table as text.

use hexprof_analyzer::hotspots::{Group, Key, Sort};
use hexprof_analyzer::report::ReportView;
use hexprof_exporters::hotspot_figures::Figure;
use hexprof_exporters::report::{phases, roles};
use hexprof_model::figures::{count, counted, duration, memory, number, percent, traffic};
use hexprof_model::text::printable;
use hexprof_model::{Layout, Micros};

use super::Anchor;
use crate::theme::Family;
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
    pub(crate) family: Family,
    pub(crate) name: String,
    /// What tells it from others of its name.
    pub(crate) qualifier: String,
    pub(crate) share: Option<f64>,
    /// One for each heading.
    pub(crate) cells: Vec<String>,
    /// Sentences for the row under the cursor.
    pub(crate) details: Vec<String>,
}

impl Row {
    /// A profile's node's path keeps its end, and dims their start.
    pub(crate) fn qualifier_within(&self, width: usize) -> String {
        (if self.qualifier.starts_with('/') { cut_start } else { cut })(&self.qualifier, width)
    }
}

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
        let has_roofs = view.chip.roofs.is_some();
        let figures: Vec<_> =
            FIGURES.into_iter().filter(|figure| has_roofs || !figure.needs_roofs()).collect();
        let mut groups = view.groups.clone();
        sort.apply(&mut groups);
        let row = |group: &Group| {
            let mut words =
                view.by.iter().flat_map(|key| words(group, *key)).map(|word| printable(&word).into_owned());
            Row {
                group: group.number,
                anchor: Anchor(group.slowest_line),
                family: group.identity.op.as_deref().map_or(Family::Other, Family::of),
                name: words.next().unwrap_or_else(|| "(none)".into()),
                qualifier: words.collect::<Vec<_>>().join("  "),
                share: group.share,
                cells: figures.iter().map(|figure| cell(*figure, group)).collect(),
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

/// Which roof it is stands under the table.
fn cell(figure: Figure, group: &Group) -> String {
    let text = figure.text(group);
    if figure == Figure::Roof { text.split(' ').next().unwrap_or_default().to_owned() } else { text }
}

fn words(group: &Group, key: Key) -> Vec<String> {
    let identity = &group.identity;
    let or_none = |text: Option<String>| {
        vec![text.filter(|text| !text.is_empty()).unwrap_or_else(|| format!("(no {key})"))]
    };
    match key {
        Key::Shape => {
            let layout = identity.layout.filter(|layout| *layout != Layout::Contiguous);
            let words =
                [identity.dims.clone(), layout.map(|layout| layout.to_string()), identity.types.clone()];
            words.into_iter().flatten().collect()
        }
        Key::Kernel => identity.kernel.iter().cloned().collect(),
        Key::Layer => or_none(identity.layer.map(|layer| format!("layer {layer}"))),
        Key::Role => or_none(identity.role.clone()),
        Key::Session => or_none(identity.session.clone()),
        Key::Tensor => or_none(identity.tensor.clone()),
        Key::Phase => or_none(identity.phase.map(|phase| phase.to_string())),
        _ => or_none(identity.op.clone()),
    }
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
