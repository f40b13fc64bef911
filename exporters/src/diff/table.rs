//! A section's rows, which add up to its total.

use hexprof_analyzer::diff::{Diff, Figures, Row, Verdict};
use hexprof_model::figures::counted;

use super::words::{self, amount, signed};
use crate::document::{Column, Table};

/// Where little has changed, the largest differences still show what the noise is like.
const FEWEST_ROWS: usize = 3;
/// A row with this share of all changes is shown whatever its verdict.
const LARGE_SHARE: f64 = 0.1;

/// A row without a verdict has changed only if it moves its pass by this share.
const LEAST_SHARE_OF_PASS: f64 = 0.01;

/// The lower, the more a reader needs to see it.
fn urgency(row: &Row) -> u8 {
    match row.verdict() {
        _ if row.figures.before_usec.is_none() && row.figures.sides().iter().all(|cycles| *cycles == 0.0) => {
            3
        }
        Verdict::Slower => 0,
        Verdict::Faster | Verdict::Added | Verdict::Removed => 1,
        _ if row.changed_kernel() || row.fusion.is_some() => 2,
        _ => 3,
    }
}

/// At most `most` rows of a section, the largest change first: those that changed, or with `all` any.
pub(super) fn chosen(diff: &Diff, section: usize, most: usize, all: bool) -> Vec<&Row> {
    let mut rows: Vec<_> = diff.rows.iter().filter(|row| row.section == section).enumerate().collect();
    let all_changes: f64 = rows.iter().map(|(_, row)| row.figures.delta().abs()).sum();
    let is_large = |row: &Row| row.figures.delta().abs() > LARGE_SHARE * all_changes;
    let is_wanted =
        |(rank, row): &(usize, &Row)| all || *rank < FEWEST_ROWS || is_large(row) || urgency(row) < 3;
    // A single row is no longer than the line that would stand for it.
    if rows.iter().filter(|row| !is_wanted(row)).count() > 1 {
        rows.retain(is_wanted);
    }
    // The largest change has its own row, however many smaller ones have a verdict.
    rows.sort_by_key(|(rank, row)| (*rank > 0, !is_large(row), urgency(row)));
    rows.truncate(most);
    rows.sort_by_key(|(rank, _)| *rank);
    rows.into_iter().map(|(_, row)| row).collect()
}

/// Like [`chosen`], without the rows that only show what the noise is like.
pub(super) fn changed(diff: &Diff, section: usize, most: usize) -> Vec<&Row> {
    let mut rows = chosen(diff, section, most, false);
    let total = &diff.sections[section].figures;
    let matters = |row: &Row| row.figures.delta().abs() > LEAST_SHARE_OF_PASS * total.sides()[0];
    let is_explained = |row: &Row| row.verdict() == Verdict::Unclear || total.estimate.verdict.is_decided();
    rows.retain(|row| urgency(row) < 3 || (matters(row) && is_explained(row)));
    rows
}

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
        Column::number(format!("{:.0}% interval", diff.confidence * 100.0))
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
        let rest =
            |side: usize| total.sides()[side] - rows.iter().map(|row| row.figures.sides()[side]).sum::<f64>();
        table.row(label(counted(others as u64, "other")).chain([
            amount(rest(0)),
            amount(rest(1)),
            signed(rest(1) - rest(0)),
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
        None => (before > 0.0 && after > 0.0 && (after / before - 1.0).abs() > 0.005)
            .then(|| format!("count {} → {}", words::times(before), words::times(after))),
    };
    let place = row.place.as_ref().map(|place| words::clipped(&format!("only {place}")));
    place.into_iter().chain(work).chain(clock(&row.figures)).collect::<Vec<_>>().join("; ")
}
