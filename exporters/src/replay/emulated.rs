//! `replay --target emulator`.

use hexprof_model::figures::{count, counted, duration, or_unknown, percent};
use hexprof_tuner::trial::{EmulatedOp, EmulatedReplay};

use super::{more, signed};
use crate::document::{Column, Document, Table};

/// The result of a replay on the emulator of `chip`. Each table has at most `top` rows.
pub fn emulated_document(replay: &EmulatedReplay, chip: &str, top: usize) -> Document {
    let replayed = or_unknown(replay.not_replayed_share.map(|share| 1.0 - share), percent);
    let shapes = counted(replay.rows.len() as u64, "shape");
    let total = duration(replay.op_usec.0 as f64);
    let mut fields = vec![
        ("Chip", chip.to_owned()),
        ("Replayed", format!("{shapes}, with {replayed} of the {total} of op time")),
    ];
    fields.extend(replay.median_error.map(|error| ("Error", format!("median {}", percent(error)))));
    let mut page = Document::new();
    page.fields(fields);
    if !replay.rows.is_empty() {
        page.heading("Measured and emulated").append(rows(&replay.rows, top));
    }
    if let Some(share) = replay.beyond_limit_share.filter(|share| *share > 0.0) {
        page.note(format!(
            "Cheaper shapes, with {} of op time, were not run: raise --shapes.",
            percent(share)
        ));
    }
    if !replay.skipped.is_empty() {
        let columns =
            [Column::code("Op"), Column::number("Count"), Column::number("Total"), Column::words("Why")];
        let mut table = Table::new(columns);
        for op in replay.skipped.iter().take(top) {
            table.row([op.op.clone(), count(op.count), duration(op.total_usec.0 as f64), op.reason.clone()]);
        }
        page.heading("Not replayed").table(table).append(more(replay.skipped.len(), top));
    }
    page
}

/// A word in the last column, when it applies, and what it means.
struct Mark {
    word: &'static str,
    applies: fn(&EmulatedOp) -> bool,
    meaning: &'static str,
}

const MARKS: [Mark; 3] = [
    Mark {
        word: "parts",
        applies: |row| row.in_parts,
        meaning: "a case is one op, so this fused op ran as its parts. Their sum is not the fused op's time, \
                  and the median error leaves it out.",
    },
    Mark {
        word: "plan",
        applies: |row| row.other_plan,
        meaning: "this build printed another path or VTCM size than the log has.",
    },
    Mark {
        word: "params",
        applies: |row| !row.assumed.is_empty(),
        meaning: "the log does not give the op's params. `hexprof repro` lists the values that were assumed.",
    },
];

fn rows(rows: &[EmulatedOp], top: usize) -> Document {
    let described = ["Dims", "Types"].map(|title| Column::code(title).foldable());
    let times = ["Count", "Measured", "Emulated", "Error"].map(Column::number);
    let columns =
        [Column::code("Op")].into_iter().chain(described).chain(times).chain([Column::words("Note")]);
    let mut table = Table::new(columns);
    let shown = &rows[..top.min(rows.len())];
    for row in shown {
        let marks: Vec<_> = MARKS.iter().filter(|mark| (mark.applies)(row)).map(|mark| mark.word).collect();
        table.row([
            row.op.clone(),
            row.dims.clone(),
            row.types.clone().unwrap_or_default(),
            count(row.count),
            duration(row.measured_usec as f64),
            duration(row.predicted_usec as f64),
            or_unknown(row.error, signed),
            marks.join(", "),
        ]);
    }
    let mut page = Document::new();
    page.table(table).append(more(rows.len(), top));
    page.note("Measured is the log's median. Emulated is simulated: one run of your build, on random data.");
    for mark in MARKS.iter().filter(|mark| shown.iter().any(mark.applies)) {
        page.note(format!("{}: {}", mark.word, mark.meaning));
    }
    page
}
