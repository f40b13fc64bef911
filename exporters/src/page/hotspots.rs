//! The sortable table of groups.

use hexprof_analyzer::RoofKind;
use hexprof_analyzer::hotspots::{Group, Identity};
use hexprof_analyzer::report::ReportView;
use hexprof_model::Micros;
use hexprof_model::figures::{UNKNOWN, count, counted, duration, number, or_unknown, percent};

use super::html::{Text, each, note};

const MOST_ROWS: usize = 300;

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
    let roof_titles = ["roof", "headroom"].into_iter().filter(|_| has_roofs);
    let numbers =
        ["share", "total", "count", "median", "p95", "max", "GB/s", "TFLOPS"].into_iter().chain(roof_titles);
    let titles = each(numbers, |title| {
        let order = if title == "total" { " aria-sort=\"descending\"" } else { "" };
        format!("<th class=\"number\"{order}><button>{title}</button></th>")
    });
    let ranked = (1..).zip(report.groups.iter().take(MOST_ROWS));
    let rows = each(ranked, |(rank, group)| row(rank, group, carded.contains(&rank), has_roofs));
    let mut notes = vec!["Click a title to sort. Median, p95 and max are of one op.".to_owned()];
    if report.group_count > MOST_ROWS {
        notes.push(format!(
            "These are the {MOST_ROWS} costliest of {}.",
            counted(report.group_count as u64, "group")
        ));
    }
    notes.extend(has_roofs.then(|| {
        "Roof is the share reached of the memory or the compute roof, and headroom what reaching it would save. \
         Both are inferred."
            .to_owned()
    }));
    format!(
        "<div class=\"scroll tall\"><table class=\"sortable\">\n<thead><tr><th class=\"number\" data-rising><button>#\
         </button></th><th data-rising><button>op</button></th><th data-rising><button>shape</button></th>{titles}\
         </tr></thead>\n<tbody>\n{rows}</tbody></table></div>\n{}",
        note(&notes.join(" "))
    )
}

/// An unknown figure has no value to sort by.
fn figure(value: Option<f64>, spell: impl FnOnce(f64) -> String) -> String {
    match value {
        Some(value) => format!("<td class=\"number\" data-value=\"{value}\">{}</td>", spell(value)),
        None => format!("<td class=\"number\" data-value=\"\">{UNKNOWN}</td>"),
    }
}

fn row(rank: usize, group: &Group, has_card: bool, has_roofs: bool) -> String {
    let time = |usec: Micros| figure(Some(usec.0 as f64), duration);
    let op = Text(group.identity.op.as_deref().unwrap_or_default());
    let op = if has_card { format!("<a href=\"#op-{rank}\">{op}</a>") } else { op.to_string() };
    let mut cells = vec![
        figure(Some(rank as f64), |_| rank.to_string()),
        format!(
            "<td class=\"code\">{}<small>{}</small></td>",
            op.replace('+', "+<wbr>"),
            Text(&path_of(&group.identity))
        ),
        format!("<td class=\"code\">{}</td>", shape_of(&group.identity)),
        figure(group.share, |share| {
            format!("{}<i class=\"share\" style=\"--share:{share:.3}\"></i>", percent(share))
        }),
        time(group.total_usec),
        figure(Some(group.count as f64), |_| count(group.count)),
        time(group.median_usec),
        time(group.p95_usec),
        time(group.max_usec),
        figure(group.gbps, number),
        figure(group.tflops, number),
    ];
    if has_roofs {
        let roof = or_unknown(group.roofline, |line| {
            if line.roof == RoofKind::Compute { "compute" } else { "memory" }.to_owned()
        });
        let fraction = group.roofline.map(|line| line.fraction);
        cells.push(figure(fraction, |fraction| format!("{:.0}%<small>{roof}</small>", fraction * 100.0)));
        cells.push(figure(group.roofline.map(|line| line.headroom_usec.round()), duration));
    }
    format!("<tr>{}</tr>\n", cells.concat())
}
