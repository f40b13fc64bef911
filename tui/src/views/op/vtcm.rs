//! The map of VTCM: one bar for all of it, and a row for each region.

use hexprof_analyzer::LabelledOp;
use hexprof_analyzer::tiling::OpTiling;
use hexprof_model::Region;
use hexprof_model::figures::{memory, percent};
use hexprof_model::text::printable;
use ratatui::text::{Line, Span};

use super::sentences;
use crate::theme::{self, FAINT, HEADING};
use crate::widgets::{fit, labelled_bar};

const NAME_WIDTH: usize = 20;
/// What a region's row holds besides its name and its bar: the swatch, the offset, the size and the spaces.
const FIGURES_WIDTH: usize = 24;

pub(super) fn lines(op: LabelledOp, tiling: Option<&OpTiling>, width: usize) -> Vec<Line<'static>> {
    let planned = tiling.and_then(|tiling| tiling.plan.as_ref());
    let planned = planned.map(|plan| (&plan.regions[..], plan.source.name(), plan.vtcm_limit));
    let logged = op.op.truth.as_ref().map(|truth| (&truth.regions[..], "simulated", op.batch.run.vtcm_bytes));
    let Some((regions, source, limit)) = planned.into_iter().chain(logged).find(|map| !map.0.is_empty())
    else {
        return sentences(&why_none(op, tiling), width);
    };
    let used = regions.iter().map(end).max().unwrap_or(0);
    let of_all = limit
        .map_or(String::new(), |all| format!(" of {}, {}", memory(all), percent(used as f64 / all as f64)));
    let mut lines = sentences(&format!("Uses {}{of_all} ({source}).", memory(used)), width);
    lines.extend([Line::default(), whole(regions, limit.unwrap_or(0).max(used), width), Line::default()]);
    let titles =
        format!("  {:NAME_WIDTH$}{:>10}{:>10}  in the part that is used", "region", "offset", "size");
    lines.push(Line::styled(titles, HEADING));
    lines.extend(regions.iter().enumerate().map(|(place, region)| row(place, region, used, width)));
    lines
}

fn why_none(op: LabelledOp, tiling: Option<&OpTiling>) -> String {
    let stated = op.op.shape().kernel.vtcm_bytes();
    let stated = stated
        .map_or(String::new(), |bytes| format!("Its line says that it planned {} of VTCM. ", memory(bytes)));
    let why = match tiling {
        Some(_) => "no plan is known that fits this op. The Plan page says why",
        None => "hexprof has no planner for this op",
    };
    format!("{stated}There is no map: {why}.")
}

fn end(region: &Region) -> u64 {
    region.offset.saturating_add(region.bytes)
}

fn column(offset: u64, whole: u64, columns: usize) -> usize {
    ((offset as f64 / whole.max(1) as f64 * columns as f64).round() as usize).min(columns)
}

fn whole(regions: &[Region], size: u64, width: usize) -> Line<'static> {
    let mut line = Line::default();
    let mut reached = 0;
    let free = |cells: usize| Span::styled("░".repeat(cells), FAINT);
    for (place, region) in regions.iter().enumerate() {
        let [from, to] = [region.offset, end(region)].map(|offset| column(offset, size, width).max(reached));
        line.push_span(free(from - reached));
        line.push_span(labelled_bar(&region.name, to - from, theme::nth(place)));
        reached = to;
    }
    line + free(width - reached)
}

fn row(place: usize, region: &Region, used: u64, width: usize) -> Line<'static> {
    let name = fit(&printable(&region.name), NAME_WIDTH);
    let text = format!("{name}{:>10}{:>10}  ", memory(region.offset), memory(region.bytes));
    let columns = width - NAME_WIDTH - FIGURES_WIDTH;
    let [from, to] = [region.offset, end(region)].map(|offset| column(offset, used, columns));
    let bar =
        " ".repeat(from.min(columns - 1)) + &if to > from { "▇".repeat(to - from) } else { "▏".into() };
    Line::from(vec![Span::styled("▇ ", theme::nth(place)), text.into(), Span::styled(bar, theme::nth(place))])
}
