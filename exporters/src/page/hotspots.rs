//! The sortable table of groups.

use hexprof_analyzer::hotspots::{Group, Identity};
use hexprof_analyzer::report::ReportView;
use hexprof_model::figures::counted;

use super::html::{Text, each, note};
use crate::hotspot_columns::{Figure, bounds_note};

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
pub(super) fn shape_of(identity: &Identity) -> String {
    let [dims, types] =
        [&identity.dims, &identity.types].map(|text| Text(text.as_deref().unwrap_or_default()));
    format!("{dims}<small>{types}</small>")
}

/// `carded` are the ranks, from 1, of the groups that have a card further down.
pub(super) fn table(report: &ReportView, carded: &[usize]) -> String {
    let has_roofs = report.chip.roofs.is_some();
    let figures: Vec<_> = FIGURES.into_iter().filter(|figure| has_roofs || !figure.needs_roofs()).collect();
    let titles = each(&figures, |figure| {
        let order = if *figure == Figure::Total { " aria-sort=\"descending\"" } else { "" };
        format!("<th class=\"number\"{order}><button>{}</button></th>", figure.title())
    });
    let ranked = (1..).zip(report.groups.iter().take(MAX_ROWS));
    let rows = each(ranked, |(rank, group)| row(rank, group, carded.contains(&rank), &figures));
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
    format!(
        "<div class=\"scroll tall\"><table class=\"sortable\">\n<thead><tr><th class=\"number\" data-rising><button>#\
         </button></th><th data-rising><button>op</button></th><th data-rising><button>shape</button></th>{titles}\
         </tr></thead>\n<tbody>\n{rows}</tbody></table></div>\n{}",
        note(&notes.join(" "))
    )
}

/// An unknown figure has no value to sort by.
fn cell(figure: Figure, group: &Group) -> String {
    let value = figure.value(group);
    let text = figure.text(group);
    let markup = match (figure, value, text.trim_end().split_once(' ')) {
        (Figure::Share, Some(share), _) => {
            format!("{text}<i class=\"share\" style=\"--share:{share:.3}\"></i>")
        }
        (Figure::Roof, _, Some((share, roof))) => format!("{share}<small>{roof}</small>"),
        _ => text,
    };
    let value = value.map(|value| value.to_string()).unwrap_or_default();
    format!("<td class=\"number\" data-value=\"{value}\">{markup}</td>")
}

fn row(rank: usize, group: &Group, has_card: bool, figures: &[Figure]) -> String {
    let op = Text(group.identity.op.as_deref().unwrap_or_default());
    let op = if has_card { format!("<a href=\"#op-{rank}\">{op}</a>") } else { op.to_string() };
    let mut cells = vec![
        format!("<td class=\"number\" data-value=\"{rank}\">{rank}</td>"),
        format!(
            "<td class=\"code\">{}<small>{}</small></td>",
            op.replace('+', "+<wbr>"),
            Text(&path_of(&group.identity))
        ),
        format!("<td class=\"code\">{}</td>", shape_of(&group.identity)),
    ];
    cells.extend(figures.iter().map(|figure| cell(*figure, group)));
    format!("<tr>{}</tr>\n", cells.concat())
}
