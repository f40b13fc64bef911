//! What a fit changed, and how well it predicts.

use hexprof_model::figures::{number, percent};
use hexprof_tuner::fit::{Calibration, ConstantFit};

use super::{coverage, error_text, rows, skipped};
use crate::document::{Column, Document, Table};

/// The result of `calibrate`. Each table of ops has at most `top` rows.
pub fn calibration_document(calibration: &Calibration, top: usize) -> Document {
    let Calibration { replay, start, undetermined, .. } = calibration;
    let errors = [
        ("Error before", calibration.error_before),
        ("Error after", replay.error),
        ("Each shape left out", calibration.left_out_error),
    ];
    let mut page = Document::new();
    let errors = errors.into_iter().filter_map(|(label, error)| Some((label, error_text(error?))));
    page.fields([("Started from", start.clone()), ("Fitted to", coverage(replay))].into_iter().chain(errors));

    page.heading("Constants").table(constants(&calibration.constants));
    if !undetermined.is_empty() {
        let names: Vec<_> = undetermined.iter().map(|constant| constant.key()).collect();
        page.paragraph(format!(
            "The data could not determine these, which keep the values of {start}: {}.",
            names.join(", ")
        ));
        page.note(
            "A fitted constant also makes up for any error in those, and its uncertainty allows for that.",
        );
    }

    page.heading("Shapes").append(rows(replay, top));
    if calibration.left_out_error.is_some() {
        let method = if calibration.left_out_linearised { ", estimated to first order" } else { "" };
        page.note(format!(
            "Left out is the error of a fit to all other shapes{method}. Expect that on a new shape."
        ));
    }
    if !replay.has_convolutions() {
        page.note("No convolution was fitted, so the error of their simulated times stays unknown.");
    }
    page.append(skipped(replay, top));
    page
}

fn constants(constants: &[ConstantFit]) -> Table {
    let figures = ["Before", "After", "Uncertainty"].map(Column::number);
    let mut table = Table::new([Column::code("Constant")].into_iter().chain(figures));
    for fit in constants.iter().filter(|fit| fit.determined) {
        let origin = if fit.at_roof { "at its roof" } else { "in the log" };
        let uncertainty = fit.uncertainty.map_or(origin.to_owned(), |error| format!("±{}", percent(error)));
        table.row([fit.name.key().to_owned(), number(fit.before), number(fit.value), uncertainty]);
    }
    table
}
