//! The results of `tiling`.

mod detail;
mod tiles;
mod vtcm;

use hexprof_analyzer::tiling::{GroupTiling, OpTiling, Outcome, Source, Spread, TilingView};
use hexprof_model::figures::{UNKNOWN, count, duration, number, or_unknown};

pub use self::detail::op_document;
use crate::document::{Column, Document, Table};
use crate::phases::{Extent, identity};

const LEGEND: &str = "Planner says whether the log bears out the predicted plan. Tiles are HMX jobs or HVX tasks. \
    Input and weights are how many times their bytes are fetched, where attention's keys and values count as weights; \
    pad is HMX's work on padding. These are \
    inferred, from the events or a confirmed plan; ~ marks a prediction that nothing checks, and ? is unknown.";

/// The result of `tiling`. Each detailed group gets at most `tiles` rows of tiles.
pub fn document(view: &TilingView, extent: Extent, tiles: usize) -> Document {
    let mut page = Document::new();
    page.heading("Tilings");
    if view.ops.is_empty() {
        page.paragraph("No selected op is a 2D convolution, a product, attention or a copy.");
        return page;
    }
    let listed = &view.ops[..extent.listed.min(view.ops.len())];
    page.table(table(listed)).note(LEGEND);
    if listed.len() < view.ops.len() {
        page.note(format!("{} more; --top shows them.", count((view.ops.len() - listed.len()) as u64)));
    }
    for (place, group) in (1..).zip(&view.ops).take(extent.detailed) {
        let identity = &group.identity;
        page.heading(format!("{place}. {} {}", identity::label(identity), identity::details(identity)));
        page.append(op_document(&group.tiling, extent.width, tiles));
        if let Some(line) = group.typical_line.filter(|_| !group.tiling.tiles.is_empty()) {
            page.note(format!("The events are those of the op on line {}.", count(line)));
        }
    }
    page
}

fn table(groups: &[GroupTiling]) -> Table {
    let mut table = Table::new([
        Column::number("#"),
        Column::code("op"),
        Column::number("count"),
        Column::number("total"),
        Column::words("planner"),
        Column::number("tiles"),
        Column::number("input"),
        Column::number("weights"),
        Column::number("pad"),
        Column::code("details").foldable(),
        Column::code("tiling").foldable(),
    ]);
    for (place, group @ GroupTiling { identity, tiling, .. }) in (1..).zip(groups) {
        let traffic = tiling.traffic.as_ref();
        let mark = if traffic.is_some_and(|traffic| traffic.source == Source::Predicted) { "~" } else { "" };
        let marked = |text: String| format!("{mark}{text}");
        table.row([
            count(place),
            identity::label(identity),
            count(group.count),
            duration(group.total_usec.0 as f64),
            tiling.planner.name().to_owned(),
            or_unknown(tiling.tile_count, |tiles| marked(count(tiles))),
            or_unknown(traffic, |traffic| marked(times(traffic.input_fetches))),
            or_unknown(traffic, |traffic| {
                let fetches = Some(traffic.weight_fetches).filter(|fetches| fetches.most > 0.0);
                fetches.map(times).map(marked).unwrap_or_default()
            }),
            or_unknown(traffic, |traffic| traffic.padding_waste.map(share).map(marked).unwrap_or_default()),
            identity::details(identity),
            in_short(tiling),
        ]);
    }
    table
}

/// The path and its two main parameters.
fn in_short(tiling: &OpTiling) -> String {
    let (path, params): (String, Vec<String>) = match (&tiling.plan, &tiling.recovered) {
        (Some(plan), _) => {
            let mark = if tiling.planner == Outcome::Unchecked && plan.source == Source::Predicted {
                "~"
            } else {
                ""
            };
            let params = plan.summary.params.values.iter().map(|(name, value)| format!("{name}={value}"));
            (format!("{mark}{}", plan.summary.params.path), params.take(2).collect())
        }
        (None, Some(recovered)) => {
            let params = recovered.params.iter().map(|(name, bounds)| format!("{name}={bounds}"));
            (recovered.paths.join(" or "), params.take(2).collect())
        }
        (None, None) => return String::new(),
    };
    let text = [path].into_iter().chain(params).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    if text.is_empty() { format!("tiling {UNKNOWN}") } else { text }
}

/// One figure where both ends read the same.
fn spread(spread: Spread, spell: impl Fn(f64) -> String) -> String {
    let least = spell(spread.least);
    let most = spell(spread.most);
    if least == most { least } else { format!("{least}-{most}") }
}

fn times(ratio: Spread) -> String {
    spread(ratio, |ratio| if ratio < 99.0 { format!("{ratio:.1}") } else { number(ratio) }) + "x"
}

fn share(fraction: Spread) -> String {
    spread(fraction, |fraction| format!("{:.0}", fraction * 100.0)) + "%"
}
