//! The hotspot table as text.

use hexprof_analyzer::RoofKind;
use hexprof_analyzer::hotspots::{Group, Key, Sort};
use hexprof_analyzer::report::ReportView;
use hexprof_model::figures::{count, counted, duration, memory, number, or_unknown, percent, traffic};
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

#[derive(Clone, Copy)]
pub(crate) struct Heading {
    pub(crate) title: &'static str,
    pub(crate) sort: Option<Sort>,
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
    /// A QNN node's path keeps its end, and dims their start.
    pub(crate) fn qualifier_within(&self, width: usize) -> String {
        (if self.qualifier.starts_with('/') { cut_start } else { cut })(&self.qualifier, width)
    }
}

pub(super) type Figure<G> = (&'static str, Option<Sort>, fn(&G) -> String);

pub(super) fn headings<G>(figures: &[Figure<G>]) -> Vec<Heading> {
    figures.iter().map(|&(title, sort, _)| Heading { title, sort }).collect()
}

const FIGURES: [Figure<Group>; 10] = [
    ("total", Some(Sort::TotalUsec), |group| time(group.total_usec)),
    ("count", Some(Sort::Count), |group| count(group.count)),
    ("median", Some(Sort::MedianUsec), |group| time(group.median_usec)),
    ("p95", Some(Sort::P95Usec), |group| time(group.p95_usec)),
    ("max", Some(Sort::MaxUsec), |group| time(group.max_usec)),
    ("GB/s", None, |group| or_unknown(group.gbps, number)),
    ("TFLOPS", None, |group| group.tflops.filter(|rate| *rate > 0.0).map_or(String::new(), number)),
    ("roof*", None, |group| or_unknown(group.roofline, |line| format!("{:.0}%", line.fraction * 100.0))),
    ("headroom*", Some(Sort::Headroom), |group| {
        or_unknown(group.roofline, |line| duration(line.headroom_usec.round()))
    }),
    ("mean", Some(Sort::MeanUsec), |group| duration(group.mean_usec)),
];

impl Listing {
    pub(super) fn of_report(view: &ReportView, sort: Sort) -> Self {
        let has_roofs = view.chip.roofs.is_some();
        let figures: Vec<_> =
            FIGURES.into_iter().filter(|figure| has_roofs || !figure.0.ends_with('*')).collect();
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
                cells: figures.iter().map(|figure| figure.2(group)).collect(),
                details: vec![times(group), rates(group)],
            }
        };
        Self {
            grouped_by: view.by.iter().map(|key| key.name()).collect::<Vec<_>>().join(", "),
            sort,
            headings: headings(&figures),
            rows: groups.iter().map(row).collect(),
            footnote: "* inferred",
        }
    }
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
    let (ops, line) = (counted(group.count, "op"), count(group.slowest_line));
    format!("{ops}: median {median}, p95 {p95}, slowest {max} on line {line}")
}

fn rates(group: &Group) -> String {
    let roof = group.roofline.map(|line| {
        let roof = if line.roof == RoofKind::Compute { "compute" } else { "memory" };
        format!("{} of the {roof} roof (inferred)", percent(line.fraction))
    });
    let parts = [
        group
            .bytes
            .zip(group.gbps)
            .map(|(bytes, rate)| format!("{} at {} GB/s", traffic(bytes), number(rate))),
        group.tflops.filter(|rate| *rate > 0.0).map(|rate| format!("{} TFLOPS", number(rate))),
        roof,
        group.vtcm_bytes.map(|bytes| format!("VTCM {}", memory(bytes))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn time(usec: Micros) -> String {
    duration(usec.0 as f64)
}
