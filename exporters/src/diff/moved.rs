//! What changed inside the ops that changed.

use hexprof_analyzer::diff::{Aspect, Moved, MovedValue, Row, Verdict};
use hexprof_model::figures::number;

use super::words;
use crate::document::{Column, Document, Table};

const MAX_OPS: usize = 5;
const MAX_OF_ASPECT: usize = 6;

pub(super) fn document(rows: &[&Row]) -> Option<Document> {
    let changed = |row: &&&Row| row.verdict() != Verdict::Same || row.changed_kernel();
    let mut rows = rows.iter().filter(changed).filter(|row| !row.moved.is_empty()).take(MAX_OPS).peekable();
    rows.peek()?;
    let mut page = Document::new();
    for row in rows {
        let mut table = Table::new([
            Column::code(words::op(row)),
            Column::words("unit"),
            Column::number("before"),
            Column::number("after"),
            Column::number("change"),
        ]);
        for of_aspect in row.moved.chunk_by(|a, b| a.aspect == b.aspect) {
            of_aspect.iter().take(MAX_OF_ASPECT).for_each(|moved| table.row(cells(moved)));
        }
        page.paragraph(words::op_and_dims(row)).table(table);
    }
    Some(page)
}

fn cells(moved: &Moved) -> [String; 5] {
    let unit = match moved.aspect {
        Aspect::Param => "parameter",
        Aspect::Phase => "cycles",
        Aspect::Counter => "PMU events",
        _ => "count",
    };
    let spell = |reading: &MovedValue| match reading {
        MovedValue::Number(value) if moved.aspect == Aspect::Count => words::times(*value),
        MovedValue::Number(value) => number(*value),
        MovedValue::Text(text) => words::clipped(text),
    };
    let change = moved.change().map(words::change).unwrap_or_default();
    let unit = format!("{unit}{}", if moved.inferred { ", inferred" } else { "" });
    [words::clipped(&moved.name), unit, spell(&moved.before), spell(&moved.after), change]
}
