//! The results of `tiling`.

mod detail;
mod tiles;
mod vtcm;
mod words;

use hexprof_analyzer::tiling::{GroupTiling, OpTiling, Outcome, PlanSource, TilingView};
use hexprof_model::figures::{UNKNOWN, count, duration, or_unknown};

pub use self::detail::op_document;
use self::words::{share, times};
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
        let mark =
            if traffic.is_some_and(|traffic| traffic.source == PlanSource::Predicted) { "~" } else { "" };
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

/// The path and its main parameters.
fn in_short(tiling: &OpTiling) -> String {
    const MAIN_PARAMS: usize = 2;
    let mut words = Vec::new();
    match (&tiling.plan, &tiling.recovered) {
        (Some(plan), _) => {
            let is_unchecked = tiling.planner == Outcome::Unchecked && plan.source == PlanSource::Predicted;
            words.push(format!("{}{}", if is_unchecked { "~" } else { "" }, plan.summary.params.path));
            words.extend(plan.summary.params.values.iter().map(|(name, value)| format!("{name}={value}")));
        }
        (None, Some(recovered)) => {
            words.push(recovered.paths.join(" or "));
            words.extend(recovered.params.iter().map(|(name, bounds)| format!("{name}={bounds}")));
        }
        (None, None) => return String::new(),
    }
    words.truncate(1 + MAIN_PARAMS);
    words.retain(|word| !word.is_empty());
    if words.is_empty() { format!("tiling {UNKNOWN}") } else { words.join(" ") }
}
