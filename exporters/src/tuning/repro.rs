//! The result of `repro`: the cases that were written, and how to run them.

use std::fmt;

use hexprof_model::figures::{count, counted, duration};
use hexprof_tuner::search::{ReproducedOp, Reproduction};

use crate::document::{Column, Document, Table};

/// A command for the user to type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShellCommand {
    /// The command with its own arguments.
    pub own: String,
    /// The program that it runs, which stands after `--`.
    pub program: Option<String>,
}

impl fmt::Display for ShellCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.own)?;
        self.program.iter().try_for_each(|program| write!(f, " -- {program}"))
    }
}

/// [`repro_page`], for a caller that has its commands only as text.
pub fn repro_document(reproduction: &Reproduction, file: &str, commands: &[String]) -> Document {
    let parse = |text: &String| match text.split_once(" -- ").filter(|_| text.starts_with("hexprof")) {
        Some((own, program)) => ShellCommand { own: own.to_owned(), program: Some(program.to_owned()) },
        None => ShellCommand { own: text.clone(), program: None },
    };
    repro_page(reproduction, file, &commands.iter().map(parse).collect::<Vec<_>>())
}

/// The result of `repro`. `commands` take the case file, which is at `file`, to a device and run it.
pub fn repro_page(reproduction: &Reproduction, file: &str, commands: &[ShellCommand]) -> Document {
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
    page.heading("Run them on a device").drawing(commands.iter().flat_map(continued));
    page
}

/// The program that `record` runs goes on a line of its own.
fn continued(ShellCommand { own, program }: &ShellCommand) -> Vec<String> {
    match program {
        Some(program) => vec![format!("  {own} -- \\"), format!("    {program}")],
        None => vec![format!("  {own}")],
    }
}

fn note(case: &ReproducedOp) -> String {
    let assumed = if case.other_conv.is_empty() { "" } else { " (assumed)" };
    let conv = case.conv.map(|conv| format!("{conv}{assumed}"));
    let others = (!case.assumed.is_empty()).then(|| format!("{} (assumed)", case.assumed.join(", ")));
    conv.into_iter().chain(others).chain(case.caveat.map(str::to_owned)).collect::<Vec<_>>().join("; ")
}
