//! The result of `repro`: the cases that were written, and how to run them.

use hexprof_model::figures::{count, counted, duration};
use hexprof_tuner::search::{ReproducedOp, Reproduction};

use crate::document::{Column, Document, Table};

/// The result of `repro`. `commands` take the case file, which is at `file`, to a device and run it.
pub fn repro_document(reproduction: &Reproduction, file: &str, commands: &[String]) -> Document {
    let mut page = Document::new();
    let cases = reproduction.file().lines().count() as u64;
    page.paragraph(format!("Wrote {} to {file}.", counted(cases, "case")));
    let totals = || [Column::words("Op"), Column::number("Runs"), Column::number("Total")];
    let details = [Column::code("Dims"), Column::code("Types").foldable(), Column::words("Note").foldable()];
    let mut table = Table::new(totals().into_iter().chain(details));
    for case in &reproduction.cases {
        let total = duration(case.total_usec.0 as f64);
        let types = case.types.clone().unwrap_or_default();
        table.row([case.op.clone(), count(case.count), total, case.dims.clone(), types, note(case)]);
    }
    page.table(table);
    if !reproduction.left_out.is_empty() {
        let mut table = Table::new(totals().into_iter().chain([Column::words("Why")]));
        for op in &reproduction.left_out {
            table.row([op.op.clone(), count(op.count), duration(op.total_usec.0 as f64), op.reason.clone()]);
        }
        page.heading("Left out").table(table);
    }
    page.heading("Run them on a device").drawing(commands.iter().flat_map(|command| continued(command)));
    page
}

/// The program that `record` runs goes on a line of its own.
fn continued(command: &str) -> Vec<String> {
    match command.split_once(" -- ").filter(|_| command.starts_with("hexprof")) {
        Some((record, program)) => vec![format!("  {record} -- \\"), format!("    {program}")],
        None => vec![format!("  {command}")],
    }
}

fn note(case: &ReproducedOp) -> String {
    let assumed = if case.other_conv.is_empty() { "" } else { " (assumed)" };
    let conv = case.conv.map(|conv| format!("{conv}{assumed}"));
    let others = (!case.assumed.is_empty()).then(|| format!("{} (assumed)", case.assumed.join(", ")));
    conv.into_iter().chain(others).chain(case.caveat.map(str::to_owned)).collect::<Vec<_>>().join("; ")
}
