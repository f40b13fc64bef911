//! A trend as text or Markdown, and as a picture.

mod charts;
mod svg;
mod words;

use hexprof_analyzer::trend::{Over, Series, Trend, TrendPoint};
use hexprof_model::figures::{PERCENT, counted, duration, number, or_unknown};

pub use self::svg::svg;
use crate::diff::words::{capitalised, times};
use crate::document::{Column, Document, Table};

const CHARTS_SHOWN: usize = 2;

/// The answer in a line, charts of what moves most, and a table of the first `top` series.
pub fn document(trend: &Trend, top: usize) -> Document {
    let mut page = Document::new();
    page.paragraph(words::headline(trend));
    if trend.unanswered.is_some() {
        return page;
    }
    for grid in trend.grids.iter().take(CHARTS_SHOWN) {
        page.heading(format!("{}: op time of each layer in each pass", capitalised(&grid.pass)));
        page.drawing(charts::heat_map(grid));
    }
    if !trend.grids.is_empty() {
        page.note(charts::HEAT_LEGEND);
    }
    let is_charted = |series: &&Series| match trend.over {
        Over::Runs => !series.changes.is_empty(),
        Over::Context => true,
        _ => false,
    };
    let charted = if trend.over == Over::Context { 1 } else { CHARTS_SHOWN };
    for series in trend.series.iter().take(charted).filter(is_charted) {
        page.heading(words::title(series)).drawing(charts::bars(series, trend.over));
    }
    if !trend.passes.is_empty() {
        page.heading("Whole passes").table(table(trend, trend.passes.iter().take(top)));
    }
    if !trend.series.is_empty() {
        page.heading("One execution of each op").table(table(trend, trend.series.iter().take(top)));
    }
    if trend.series.len() > top {
        page.note(format!("{} more; --top 0 shows all.", trend.series.len() - top));
    }
    page.note(method(trend));
    page
}

fn table<'a>(trend: &Trend, all: impl Iterator<Item = &'a Series>) -> Table {
    let first = if trend.over == Over::Layer { "least" } else { "first" };
    let last = if trend.over == Over::Layer { "most" } else { "last" };
    let mut table = Table::new([
        Column::code("op"),
        Column::code("shape").foldable(),
        Column::words("pass").foldable().kept_if_room(),
        Column::number(first),
        Column::number(last),
        Column::number("µs a key"),
        Column::number("1,000 keys add to a pass").foldable_with_title().kept_if_room(),
        Column::code(format!("by {}", words::unit(trend.over))),
        Column::words("changes").foldable(),
    ]);
    for series in all {
        let mut known: Vec<&TrendPoint> =
            series.points.iter().filter(|point| point.value().is_some()).collect();
        if trend.over == Over::Layer {
            known.sort_by(|a, b| a.value().unwrap_or(0.0).total_cmp(&b.value().unwrap_or(0.0)));
        }
        let [first, last] =
            [known.first(), known.last()].map(|point| or_unknown(point.copied(), words::value));
        let slope = series.usec_per_unit.filter(|_| trend.over == Over::Context);
        let in_pass = slope.and(series.usec_added_to_pass(words::KEYS_QUOTED)).map(duration);
        table.row([
            words::name(series),
            words::shape(series),
            words::pass(series),
            first,
            last,
            slope.map(number).unwrap_or_default(),
            in_pass.unwrap_or_default(),
            charts::sparkline(series),
            words::changes(series, trend.over),
        ]);
    }
    table
}

fn method(trend: &Trend) -> String {
    let threshold = format!("{}%", times(trend.threshold * PERCENT));
    match trend.over {
        Over::Context => {
            "Keys include the cache's padding, and n in a shape is their number. An op's time is a mean \
                          and a pass's a median. Slopes are of a straight line through the points."
                .to_owned()
        }
        Over::Layer => format!(
            "Times in the table are means over the passes. A change is a step of {threshold} or more from the layers \
             before, beyond their scatter."
        ),
        _ if trend.threshold == 0.0 => "Times are means, without warm-up and outliers.".to_owned(),
        _ => format!(
            "Times are means, without warm-up and outliers. A change is a step of {threshold} or more beyond the \
             drift of these {}.",
            counted(trend.series.first().map_or(0, |series| series.points.len() as u64), "run")
        ),
    }
}
