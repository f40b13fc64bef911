//! The sortable table of groups.

use hexprof_analyzer::hotspots::{Group, Identity};
use hexprof_analyzer::report::ReportView;
use hexprof_model::figures::counted;

use super::html::note;
use crate::hotspot_columns::{Figure, bounds_note};
use crate::markup::{Markup, html};

const MAX_ROWS: usize = 300;
const FIGURES: [Figure; 10] = [
    Figure::Share,
    Figure::Total,
    Figure::Count,
    Figure::Median,
    Figure::P95,
    Figure::Max,
    Figure::Gbps,
    Figure::Tflops,
    Figure::Roof,
    Figure::Headroom,
];

/// The kernel path and the layout.
pub(super) fn path_of(identity: &Identity) -> String {
    let parts = [identity.kernel.clone(), identity.layout.map(|layout| layout.to_string())];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// The dims, over the types.
pub(super) fn shape_of(identity: &Identity) -> Markup {
    html! { : identity.dims.as_deref(); small : identity.types.as_deref(); }
}

/// `carded` are the ranks, from 1, of the groups that have a card further down.
pub(super) fn table(report: &ReportView, carded: &[usize]) -> Markup {
    let has_roofs = report.chip.roofs.is_some();
    let figures = Figure::known_in(report, FIGURES);
    let titles = html! {
        th(class = "number", data-rising) { button : "#"; }
        th(data-rising) { button : "op"; }
        th(data-rising) { button : "shape"; }
        @ for figure in &figures {
            th(class = "number", aria-sort ?= (*figure == Figure::Total).then_some("descending")) {
                button : figure.title();
            }
        }
    };
    let ranked = (1..).zip(report.groups.iter().take(MAX_ROWS));
    let rows: Markup =
        ranked.map(|(rank, group)| row(rank, group, carded.contains(&rank), &figures)).collect();
    let mut notes = vec!["Click a title to sort. Median, p95 and max are of one op.".to_owned()];
    if report.group_count > MAX_ROWS {
        notes.push(format!(
            "These are the {MAX_ROWS} costliest of {}.",
            counted(report.group_count as u64, "group")
        ));
    }
    notes.extend(has_roofs.then(|| {
        "Roof is the share reached of the memory or the compute roof, and headroom what reaching it would save. \
         Both are inferred."
            .to_owned()
    }));
    notes.extend(bounds_note(&report.groups).map(str::to_owned));
    html! {
        div(class = "scroll tall") {
            table(class = "sortable") {
                thead { tr : titles; }
                tbody : rows;
            }
        }
        : note(&notes.join(" "));
    }
}

/// An unknown figure has no value to sort by.
fn cell(figure: Figure, group: &Group) -> Markup {
    let value = figure.value(group);
    let share = value.filter(|_| figure == Figure::Share);
    html! {
        td(class = "number", data-value = value) {
            : figure.amount(group);
            @ if let Some(share) = share { i(class = "share", style = format!("--share:{share:.3}")); }
            @ if let Some(remark) = figure.remark(group) { small : remark; }
        }
    }
}

/// A fused op's name may wrap after each `+`.
fn op_name(identity: &Identity) -> Markup {
    let parts = identity.op.as_deref().unwrap_or_default().split('+').enumerate();
    html! {
        @ for (index, part) in parts {
            @ if index > 0 { : "+"; wbr; }
            : part;
        }
    }
}

fn row(rank: usize, group: &Group, has_card: bool, figures: &[Figure]) -> Markup {
    let name = op_name(&group.identity);
    html! {
        tr {
            td(class = "number", data-value = rank) : rank;
            td(class = "code") {
                @ if has_card { a(href = format!("#op-{rank}")) : name; } else { : name; }
                small : path_of(&group.identity);
            }
            td(class = "code") : shape_of(&group.identity);
            @ for figure in figures { : cell(*figure, group); }
        }
    }
}
