//! A section's rows, which add up to its total.

use hexprof_analyzer::diff::{Diff, Figures, Row};
use hexprof_model::figures::{PERCENT, counted};

use super::words::{self, amount, signed};
use crate::document::{Column, Table};

/// How many kinds of pass get a table, unless all are asked for.
pub(super) const SECTIONS_SHOWN: usize = 4;

pub(super) fn table(diff: &Diff, section: usize, rows: &[&Row]) -> Table {
    let total = &diff.sections[section].figures;
    let has_times = total.before_usec.is_some();
    let subject = if has_times { "op" } else { "node" };
    let unit = if has_times { "µs" } else { "cycles" };
    let mut table = Table::new([
        Column::code(subject),
        Column::code("shape").foldable(),
        Column::code("kernel").foldable(),
        Column::number("before"),
        Column::number("after"),
        Column::number(format!("Δ {unit}")),
        Column::number("change"),
        Column::number(format!("{:.0}% interval", diff.confidence * PERCENT))
            .foldable_with_title()
            .kept_if_room(),
        Column::words("verdict"),
        Column::words("note").foldable(),
    ]);
    for row in rows {
        table.row(
            [words::op(row), words::shape(row), kernel(row)]
                .into_iter()
                .chain(cells(&row.figures))
                .chain([note(row)]),
        );
    }
    let label = |text: String| [text, String::new(), String::new()].into_iter();
    let others = diff.rows.iter().filter(|row| row.section == section).count() - rows.len();
    if others > 0 && !rows.is_empty() {
        let [before, after] = diff.sides_without(section, rows);
        table.row(label(counted(others as u64, "other")).chain([
            amount(before),
            amount(after),
            signed(after - before),
        ]));
    }
    let mut total_cells = cells(total);
    if diff.sections[section].is_by_accelerator() {
        // Its estimate is of the accelerator's time, which has a line of its own.
        let [before, after, delta, ..] = total_cells;
        let change = total.cycles_change.map(words::change).unwrap_or_default();
        total_cells = [before, after, delta, change, String::new(), String::new()];
    }
    table.row(label("total".to_owned()).chain(total_cells).chain(clock(total)));
    table
}

fn cells(figures: &Figures) -> [String; 6] {
    let [before, after] = figures.sides().map(amount);
    let estimate = &figures.estimate;
    let verdict = words::verdict(figures).to_owned();
    [before, after, signed(figures.delta()), words::change_of(figures), words::interval(estimate), verdict]
}

fn kernel(row: &Row) -> String {
    let [before, after] = [&row.before_kernel, &row.kernel].map(|path| path.as_deref().unwrap_or_default());
    words::clipped(&if row.changed_kernel() { format!("{before} → {after}") } else { after.to_owned() })
}

fn clock(figures: &Figures) -> Option<String> {
    let clock = figures.clock_change.filter(|_| figures.clock_moved && !words::is_starred(figures))?;
    Some(format!("cycles {}, clock {}", words::change(figures.cycles_change?), words::change(clock)))
}

fn note(row: &Row) -> String {
    let before = row.figures.before_count;
    let after = row.figures.after_count;
    let work = match &row.fusion {
        Some(fusion) => {
            let parts: Vec<_> =
                fusion.parts.iter().map(|part| format!("{} {}", words::times(part.count), part.op)).collect();
            let verb = if fusion.split { "split into" } else { "fused from" };
            let own = if fusion.split { before } else { after };
            Some(words::clipped(&format!("{} {verb} {} (inferred)", words::times(own), parts.join(", "))))
        }
        None => row
            .figures
            .changed_count()
            .then(|| format!("count {} → {}", words::times(before), words::times(after))),
    };
    let place = row.place.as_ref().map(|place| words::clipped(&format!("only {place}")));
    place.into_iter().chain(work).chain(clock(&row.figures)).collect::<Vec<_>>().join("; ")
}
