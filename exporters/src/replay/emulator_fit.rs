//! `calibrate --target emulator`.

use hexprof_model::figures::{PERCENT, count, counted, duration, number, or_unknown, percent};
use hexprof_tuner::emulator_fit::{
    Accuracy, EmulatorFit, FittedConstant, FittedKind, FittedShape, NEAR_ERROR,
};

use super::{error_text, more, signed};
use crate::document::{Column, Document, Table};

/// The result of fitting the emulator's timing to a log. The table of shapes has at most `top` rows.
pub fn emulator_fit_document(fit: &EmulatorFit, top: usize) -> Document {
    let coverage = format!(
        "{}, with {} of the {} of op time",
        counted(fit.rows.len() as u64, "shape"),
        percent(fit.emulated_share),
        duration(fit.op_usec.0 as f64)
    );
    let left_out = fit.left_out.map_or("unknown: that takes two kinds of op".to_owned(), accuracy_text);
    let mut page = Document::new();
    page.fields([
        ("Started from", fit.start.clone()),
        ("Fitted to", coverage),
        ("Error before", accuracy_text(fit.before)),
        ("Error after", accuracy_text(fit.after)),
        ("Each kind left out", left_out),
    ]);

    page.heading("Constants").table(constants(&fit.constants));
    let kept = fit.constants.iter().filter(|constant| !constant.determined);
    let kept: Vec<_> = kept.map(|constant| constant.name.key()).collect();
    if !kept.is_empty() {
        page.paragraph(format!(
            "These ops hardly depend on {}, so those keep their values.",
            kept.join(", ")
        ));
    }
    page.note("Share is the most of any shape's time that is due to the constant.");

    page.heading("Kinds of op").table(kinds(&fit.kinds));
    page.note("Left out is the error of a fit to all other kinds. Expect that for a new kernel.");

    let shown = &fit.rows[..top.min(fit.rows.len())];
    page.heading("Shapes").table(shapes(shown)).append(more(fit.rows.len(), top));
    page.note("Measured is the log's mean. Emulated is simulated.");
    if shown.iter().any(|row| row.other_plan) {
        page.note("(plan): this build printed another path or VTCM size than the log has.");
    }
    page
}

fn accuracy_text(accuracy: Accuracy) -> String {
    let near = percent(accuracy.near_share);
    format!("{}; {near} of their time is within {:.0}%", error_text(accuracy.error), NEAR_ERROR * PERCENT)
}

fn constants(constants: &[FittedConstant]) -> Table {
    let figures = ["Before", "After", "Share"].map(Column::number);
    let mut table = Table::new([Column::code("Constant")].into_iter().chain(figures));
    for fit in constants.iter().filter(|fit| fit.determined) {
        table.row([
            fit.name.key().to_owned(),
            number(fit.before),
            number(fit.value),
            percent(fit.largest_share),
        ]);
    }
    table
}

fn kinds(kinds: &[FittedKind]) -> Table {
    let figures =
        ["Shapes", "Time", "Median error", "Left out: median", "Left out: worst"].map(Column::number);
    let mut table = Table::new([Column::code("Kind")].into_iter().chain(figures));
    for kind in kinds {
        table.row([
            kind.kind.clone(),
            count(kind.shapes as u64),
            duration(kind.total_usec.0 as f64),
            percent(kind.after.error.median),
            or_unknown(kind.left_out.map(|accuracy| accuracy.error.median), percent),
            or_unknown(kind.left_out.map(|accuracy| accuracy.error.worst), percent),
        ]);
    }
    table
}

fn shapes(rows: &[FittedShape]) -> Table {
    let figures = ["Count", "Measured", "Emulated", "Error", "Left out"].map(Column::number);
    let mut table =
        Table::new([Column::code("Op"), Column::code("Dims").foldable()].into_iter().chain(figures));
    for row in rows {
        table.row([
            if row.other_plan { format!("{} (plan)", row.op) } else { row.op.clone() },
            row.dims.clone(),
            count(row.count),
            duration(row.measured_usec),
            duration(row.predicted_usec),
            signed(row.error),
            or_unknown(row.left_out_error, signed),
        ]);
    }
    table
}
