//! The sortable table of groups.

use hexprof_analyzer::views::{FigureColumn, Hotspot, Ranking, TextColumn};
use hexprof_model::figures::counted;

use super::html::note;
use crate::hotspot_columns::{amount, cautions, figure_title, remark};
use crate::markup::{Markup, html};

const MAX_ROWS: usize = 300;
const FIGURES: [FigureColumn; 15] = [
    FigureColumn::Share,
    FigureColumn::Total,
    FigureColumn::Count,
    FigureColumn::Median,
    FigureColumn::P95,
    FigureColumn::Max,
    FigureColumn::Gbps,
    FigureColumn::Tflops,
    FigureColumn::Roof,
    FigureColumn::Headroom,
    FigureColumn::DominantPath,
    FigureColumn::DramTraffic,
    FigureColumn::VtcmTraffic,
    FigureColumn::Wait,
    FigureColumn::Overlap,
];

/// The kernel path and the layout, or the engines.
pub(super) fn path_of(group: &dyn Hotspot) -> String {
    let layout = group.layout().map(|layout| layout.to_string());
    let parts = [group.text(TextColumn::Kernel), layout, group.text(TextColumn::Engines)];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// The dims over the types, or the node's name.
pub(super) fn shape_of(group: &dyn Hotspot) -> Markup {
    html! {
        : group.text(TextColumn::Dims).or_else(|| group.text(TextColumn::Node));
        small : group.text(TextColumn::Types);
    }
}

/// `carded` are the ranks, from 1, of the groups that have a card further down.
pub(super) fn table(ranking: &Ranking, carded: &[usize]) -> Markup {
    let figures = ranking.among(&FIGURES);
    let titles = html! {
        th(class = "number", data-rising) { button : "#"; }
        th(data-rising) { button : "op"; }
        th(data-rising) { button : if ranking.keys.contains(&TextColumn::Node) { "node" } else { "shape" }; }
        @ for figure in &figures {
            th(class = "number", aria-sort ?= (*figure == FigureColumn::Total).then_some("descending")) {
                button : figure_title(*figure, ranking);
            }
        }
    };
    let row = |(rank, &group): (usize, &&dyn Hotspot)| {
        html! {
            tr {
                : names(rank, group, carded.contains(&rank));
                @ for figure in &figures { : cell(*figure, group, ranking); }
            }
        }
    };
    let rows: Markup = (1..).zip(ranking.rows.iter().take(MAX_ROWS)).map(row).collect();
    html! {
        div(class = "scroll tall") {
            table(class = "sortable") {
                thead { tr : titles; }
                tbody : rows;
            }
        }
        : note(&notes(ranking).join(" "));
    }
}

fn notes(ranking: &Ranking) -> Vec<String> {
    let mut notes = vec!["Click a title to sort.".to_owned()];
    notes.extend(ranking.metric.is_time().then(|| "Median, p95 and max are of one op.".to_owned()));
    if ranking.group_count > MAX_ROWS {
        let all = counted(ranking.group_count as u64, "group");
        notes.push(format!("These are the {MAX_ROWS} costliest of {all}."));
    }
    notes.extend(ranking.roofs.map(|_| {
        "Roof is the share reached of the memory or the compute roof, and headroom what reaching it would save. \
         Both are inferred."
            .to_owned()
    }));
    notes.extend(cautions(ranking).into_iter().map(str::to_owned));
    notes
}

/// An unknown figure has no value to sort by.
fn cell(figure: FigureColumn, group: &dyn Hotspot, ranking: &Ranking) -> Markup {
    let value = group.figure(figure).number();
    let share = value.filter(|_| figure == FigureColumn::Share);
    html! {
        td(class = "number", data-value = value) {
            : amount(figure, group, ranking.metric);
            @ if let Some(share) = share { i(class = "share", style = format!("--share:{share:.3}")); }
            @ if let Some(remark) = remark(figure, group) { small : remark; }
        }
    }
}

/// A fused op's name may wrap after each `+`.
fn op_name(group: &dyn Hotspot) -> Markup {
    let op = group.text(TextColumn::Op).unwrap_or_default();
    html! {
        @ for (index, part) in op.split('+').enumerate() {
            @ if index > 0 { : "+"; wbr; }
            : part;
        }
    }
}

/// The cells that say which group a row is.
fn names(rank: usize, group: &dyn Hotspot, has_card: bool) -> Markup {
    let name = op_name(group);
    html! {
        td(class = "number", data-value = rank) : rank;
        td(class = "code") {
            @ if has_card { a(href = format!("#op-{rank}")) : name; } else { : name; }
            small : path_of(group);
        }
        td(class = "code") : shape_of(group);
    }
}
