//! The functions and lines that moved between two emulated captures.

use hexprof_analyzer::code::CodeChange;
use hexprof_model::figures::count;

use crate::document::{Column, Document, Table};

/// Tables of the `top` functions and lines whose cycles changed most.
pub fn change_document(change: &CodeChange, top: usize) -> Document {
    let mut page = Document::new();
    if change.functions.is_empty() && change.lines.is_empty() {
        page.paragraph("No function's cycles moved.");
        return page;
    }
    let figures = || ["before", "after", "change"].map(Column::number);
    let mut functions = Table::new([Column::code("function")].into_iter().chain(figures()));
    for row in change.functions.iter().take(top) {
        functions.row([row.name.clone()].into_iter().chain(cells(row.before_cycles, row.after_cycles)));
    }
    page.heading("Functions that moved, in cycles").table(functions);
    if !change.lines.is_empty() {
        let holder = Column::code("in").foldable_with_title();
        let mut lines = Table::new([Column::code("line")].into_iter().chain(figures()).chain([holder]));
        for row in change.lines.iter().take(top) {
            let moved = row.before_line.filter(|&line| Some(line) != row.frame.line);
            let was = moved.map(|line| format!(" (was {line})")).unwrap_or_default();
            let place = format!("{}{was}", row.frame.place().unwrap_or_default());
            let cells = cells(row.before_cycles, row.after_cycles);
            lines.row([place].into_iter().chain(cells).chain([row.frame.function.to_string()]));
        }
        page.heading("Lines that moved, in cycles").table(lines);
    }
    page.note(
        "Summed over the threads, without their waits for each other, for the ops that both sides ran and at \
         the later side's counts. Lines are paired by their place in their function, so those below an edit may pair wrongly.",
    );
    page
}

fn cells(before: u64, after: u64) -> [String; 3] {
    let sign = if after < before { '-' } else { '+' };
    [count(before), count(after), format!("{sign}{}", count(after.abs_diff(before)))]
}
