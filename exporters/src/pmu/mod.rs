//! The results of `pmu`.

mod catalogue;

use std::fmt::Write;

use hexprof_analyzer::pmu::{
    Counter, CounterFigures, GroupCounters, Origin, Reading, SourceSummary, Unit, View,
};
use hexprof_model::figures::{self, UNKNOWN, count, counted, duration, number, or_unknown};
use hexprof_model::pmu;

pub use self::catalogue::Catalogue;
use crate::document::{Column, Document, Table};
use crate::phases::identity::{details, label};

/// As many as fit 80 columns beside a group's number and op.
const METRICS_PER_TABLE: usize = 5;
const COUNTERS_PER_TABLE: usize = 8;

/// The result of `pmu`, with the counters of the `top` costliest groups.
pub fn document(view: &View, top: usize) -> Document {
    let groups = &view.groups[..top.min(view.groups.len())];
    let mut page = Document::new();
    let logs = (1..).zip(&view.logs).map(|(place, log)| (format!("Log {place}"), contents(log)));
    page.heading("PMU counters").fields(logs);
    page.table(totals(view)).note(names_note(view));

    page.heading("Groups").table(group_list(groups));
    if groups.len() < view.groups.len() {
        page.note(format!("{} more; --top shows them.", count((view.groups.len() - groups.len()) as u64)));
    }
    if !view.all.metrics.is_empty() {
        page.heading(if view.ids_assumed { "Metrics, if the ids are as assumed" } else { "Metrics" });
        let title = |reading: &Reading| {
            format!("{}{}", reading.metric.title, reading.metric.assumes.map_or("", |_| "*"))
        };
        side_by_side(&mut page, view, groups, METRICS_PER_TABLE, |figures| &figures.metrics, title, spell);
        metric_notes(&mut page, &view.all.metrics);
    }
    page.heading("Counter totals");
    let title = |counter: &Counter| format!("{:#x}", counter.id);
    let total = |counter: &Counter| or_unknown(counter.total, |total| short(total as f64));
    side_by_side(&mut page, view, groups, COUNTERS_PER_TABLE, |figures| &figures.counters, title, total);
    page
}

fn contents(log: &SourceSummary) -> String {
    let mut parts = vec![counted(log.ops, "op"), duration(log.op_usec.0 as f64)];
    let preset = pmu::PRESETS.iter().find(|preset| Some(preset.ids) == log.ids);
    let events = preset.map_or_else(|| "events".to_owned(), |preset| format!("preset {}", preset.name));
    parts.extend(log.ids_from.map(|origin| match origin {
        Origin::Log => format!("{events} as logged"),
        Origin::Stated => format!("{events} as stated"),
        _ => "default events ASSUMED".to_owned(),
    }));
    parts.extend(log.traced.then(|| "trace events".to_owned()));
    format!("{}: {}", log.name, parts.join(", "))
}

fn totals(view: &View) -> Table {
    let columns =
        [Column::code("Id"), Column::code("Event"), Column::number("Total"), Column::number("Per cycle")];
    let several = view.logs.len() > 1;
    let mut table = Table::new(columns.into_iter().chain(several.then(|| Column::number("Log"))));
    for counter in &view.all.counters {
        table.row([
            format!("{:#x}", counter.id),
            counter.name.unwrap_or(UNKNOWN).to_owned(),
            or_unknown(counter.total, count),
            or_unknown(counter.per_cycle, number),
            counter.log.map(|log| count(log as u64 + 1)).unwrap_or_default(),
        ]);
    }
    table
}

fn names_note(view: &View) -> String {
    let mut note = match (view.arch, view.names_of) {
        (_, None) => "No event names are known for this chip.".to_owned(),
        (None, Some(table)) => format!("Names are v{table}'s, assumed: state the chip with --chip."),
        (Some(arch), Some(table)) if arch != table => format!("Names are v{table}'s, assumed for v{arch}."),
        (_, Some(table)) => format!("Names are v{table}'s."),
    };
    if view.all.impossible_ops > 0 {
        let _ = write!(note, " Left out: {} with impossible values.", counted(view.all.impossible_ops, "op"));
    } else if view.all.count > 0 && view.all.counters.iter().any(|counter| counter.total.is_none()) {
        note += " A total is ? where the executor does not model the event.";
    }
    note
}

fn group_list(groups: &[GroupCounters]) -> Table {
    let flagged = groups.iter().any(|group| group.figures.impossible_ops > 0);
    let columns =
        [Column::number("#"), Column::code("Group"), Column::number("Count"), Column::number("Time")];
    let columns = columns.into_iter().chain(flagged.then(|| Column::number("Impossible")));
    let mut table = Table::new(columns.chain([Column::code("Details").foldable()]));
    for (place, GroupCounters { identity, figures, .. }) in (1..).zip(groups) {
        let cells =
            [count(place), label(identity), count(figures.count), duration(figures.total_usec.0 as f64)];
        let impossible = flagged.then(|| count(figures.impossible_ops));
        table.row(cells.into_iter().chain(impossible).chain([details(identity)]));
    }
    table
}

/// Tables with a row for all ops and for each group, and a column for each of `items`.
fn side_by_side<T>(
    page: &mut Document,
    view: &View,
    groups: &[GroupCounters],
    max_columns: usize,
    items: fn(&CounterFigures) -> &[T],
    title: impl Fn(&T) -> String,
    cell: impl Fn(&T) -> String,
) {
    let all = items(&view.all);
    let width = all.len().div_ceil(all.len().div_ceil(max_columns).max(1)).max(1);
    for (part, titled) in all.chunks(width).enumerate() {
        let columns = titled.iter().map(|item| Column::number(title(item)));
        let mut table = Table::new([Column::number("#"), Column::code("Group")].into_iter().chain(columns));
        let rows =
            (1..).zip(groups).map(|(place, group)| ([count(place), label(&group.identity)], &group.figures));
        for (lead, figures) in [([String::new(), "all".to_owned()], &view.all)].into_iter().chain(rows) {
            table.row(lead.into_iter().chain(items(figures).iter().skip(part * width).map(&cell)));
        }
        page.table(table);
    }
}

fn metric_notes(page: &mut Document, readings: &[Reading]) {
    let mut assumptions: Vec<_> = readings.iter().filter_map(|reading| reading.metric.assumes).collect();
    assumptions.dedup();
    if !assumptions.is_empty() {
        page.note(format!("* Inferred. Assumes that {}.", assumptions.join("; that ")));
    }
    if readings.iter().any(|reading| reading.metric.may_exceed_whole) {
        page.note("HVX and DMA busy can pass 100%: how the counters add up over threads is not documented.");
    }
}

/// A metric's value with its unit.
fn spell(reading: &Reading) -> String {
    or_unknown(reading.value, |value| match reading.metric.unit {
        Unit::Share => figures::percent(value),
        Unit::Bytes => figures::traffic(value as u64),
        Unit::Count => short(value),
        _ => number(value),
    })
}

/// `950`, `18.9k`, `1.31M`.
fn short(value: f64) -> String {
    /// From here on, three digits round to a whole unit.
    const ROUNDS_TO_ONE: f64 = 0.9995;
    const PREFIX_STEP: f64 = 1e3;
    let scaled =
        (1..).zip(["k", "M", "G", "T", "P"]).map(|(power, unit)| (value / PREFIX_STEP.powi(power), unit));
    match scaled.take_while(|(size, _)| *size >= ROUNDS_TO_ONE).last() {
        Some((size, unit)) => format!("{}{unit}", number(size)),
        None => count(value.round() as u64),
    }
}
