//! `replay` and `calibrate` as documents.

mod calibration;
mod emulated;
mod emulator_fit;

use hexprof_model::chip::ModelError;
use hexprof_model::figures::{count, counted, duration, or_unknown, percent};
use hexprof_tuner::fit::{PlannerVerdict, Replay, Row};

pub use self::calibration::calibration_document;
pub use self::emulated::emulated_document;
pub use self::emulator_fit::emulator_fit_document;
use crate::document::{Column, Document, Table};

/// The result of a replay on the executor. Each table has at most `top` rows.
pub fn replay_document(replay: &Replay, top: usize) -> Document {
    let mut page = Document::new();
    let mut fields = vec![("Chip", replay.chip.clone()), ("Replayed", coverage(replay))];
    fields.extend(replay.error.map(|error| ("Error", error_text(error))));
    page.fields(fields);
    if !replay.rows.is_empty() {
        page.heading("Measured and predicted").append(rows(replay, top));
    }
    page.append(phases(replay, top)).append(skipped(replay, top));
    page
}

fn coverage(replay: &Replay) -> String {
    let shapes = counted(replay.rows.len() as u64, "shape");
    let total = duration(replay.op_usec.0 as f64);
    if replay.skipped.is_empty() {
        return format!("{shapes}, with all {total} of op time");
    }
    let share = or_unknown(replay.not_replayed_share, percent);
    format!("{shapes}; {share} of the {total} of op time could not be replayed")
}

fn error_text(error: ModelError) -> String {
    format!("median {}, worst {}", percent(error.median), percent(error.worst))
}

fn signed(error: f64) -> String {
    /// A smaller error is printed as zero.
    const LEAST_PRINTED: f64 = 0.0005;
    let size = percent(error.abs());
    if error.abs() < LEAST_PRINTED { size } else { format!("{}{size}", if error < 0.0 { '-' } else { '+' }) }
}

fn rows(replay: &Replay, top: usize) -> Document {
    let has_left_out = replay.rows.iter().any(|row| row.left_out_error.is_some());
    let times =
        ["Count", "Measured", "Predicted", "Error"].into_iter().chain(has_left_out.then_some("Left out"));
    let described = ["Dims", "Types", "Path"].map(|title| Column::code(title).foldable());
    let mut table =
        Table::new([Column::code("Op")].into_iter().chain(described).chain(times.map(Column::number)));
    for row in replay.rows.iter().take(top) {
        let described = [row.op.clone(), row.dims.clone(), row.types.clone(), path(row), count(row.count)];
        let times = [duration(row.measured_exact_usec), duration(row.predicted_usec), signed(row.error)];
        table.row(described.into_iter().chain(times).chain(row.left_out_error.map(signed)));
    }
    let mut page = Document::new();
    page.table(table).append(more(replay.rows.len(), top));
    page.note("Measured is the log's median. Predicted is simulated.");
    if replay.rows.iter().take(top).any(|row| row.planner == PlannerVerdict::Refuted) {
        page.note("(refuted): the log's events or VTCM size show that the device ran another tiling.");
    }
    if replay.rows.iter().take(top).any(|row| row.kernel_inferred) {
        page.note("(inferred): the log names no path, so this is the planner's choice.");
    }
    page
}

/// With the params that were inferred, and the verdict if it is bad.
fn path(row: &Row) -> String {
    let mark = match row.planner {
        PlannerVerdict::Refuted => " (refuted)",
        _ if row.kernel_inferred => " (inferred)",
        _ => "",
    };
    match row.conv.as_ref().filter(|_| row.conv_inferred) {
        Some(conv) => format!("{}{mark}, inferred {conv}", row.kernel),
        None => format!("{}{mark}", row.kernel),
    }
}

fn phases(replay: &Replay, top: usize) -> Document {
    let mut page = Document::new();
    let times = ["Measured", "Predicted", "Error"].map(Column::number);
    let described = [Column::code("Op"), Column::code("Dims").foldable(), Column::code("Phase")];
    let mut table = Table::new(described.into_iter().chain(times));
    let traced: Vec<_> = replay.rows.iter().take(top).filter(|row| !row.phases.is_empty()).collect();
    for row in &traced {
        let whole = [duration(row.measured_exact_usec), duration(row.predicted_usec), signed(row.error)];
        table.row([row.op.clone(), row.dims.clone(), "whole op".to_owned()].into_iter().chain(whole));
        for phase in &row.phases {
            let time = |usec: f64| if usec > 0.0 { duration(usec) } else { "no events".to_owned() };
            let error = phase.error.map(signed).unwrap_or_default();
            let cells = [phase.phase.clone(), time(phase.measured_usec), time(phase.predicted_usec), error];
            table.row([String::new(), String::new()].into_iter().chain(cells));
        }
    }
    if !traced.is_empty() {
        page.heading("Phase by phase").table(table);
        page.note("One execution's mean time in each kind of span, summed over the threads.");
    }
    page
}

fn skipped(replay: &Replay, top: usize) -> Document {
    let mut page = Document::new();
    if replay.skipped.is_empty() {
        return page;
    }
    let figures = ["Count", "Time", "Share"].map(Column::number);
    let mut table =
        Table::new([Column::code("Op")].into_iter().chain(figures).chain([Column::words("Why").foldable()]));
    for skipped in replay.skipped.iter().take(top) {
        let time = duration(skipped.total_usec.0 as f64);
        let share = or_unknown(skipped.share, percent);
        table.row([skipped.op.clone(), count(skipped.count), time, share, skipped.reason.clone()]);
    }
    page.heading("Not replayed").table(table).append(more(replay.skipped.len(), top));
    page
}

fn more(rows: usize, top: usize) -> Document {
    let mut page = Document::new();
    if rows > top {
        page.note(format!("{} more; --top 0 shows all.", count((rows - top) as u64)));
    }
    page
}
