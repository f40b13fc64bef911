//! A row for each op. A log can have millions, so they are written as they come.

use std::io::{self, Write};

use hexprof_analyzer::phases::OpPhases;
use hexprof_model::Warning;
use hexprof_model::figures::{count, duration};

use super::shares::{LEGEND, cells, columns};
use crate::document::{Column, Document, Table};
use crate::json;

/// Collects consecutive ops, to be printed as one table at a time.
#[derive(Clone, Debug, Default)]
pub struct OpRows {
    rows: Vec<Vec<String>>,
}

impl OpRows {
    /// Adds the row of one op.
    pub fn add(&mut self, op: &OpPhases) {
        let details = [Some(op.dims), op.types, op.kernel, Some(op.session)].into_iter().flatten();
        let own = [count(op.line), op.op.to_owned(), duration(op.usec.0 as f64)];
        let details = details.collect::<Vec<_>>().join(", ");
        self.rows.push(own.into_iter().chain(cells(&op.profile)).chain([details]).collect());
    }

    /// How many rows are waiting for [`Self::take`].
    pub fn count(&self) -> usize {
        self.rows.len()
    }

    /// Removes the waiting rows, and returns them as a table. It is empty if there are none.
    pub fn take(&mut self) -> Document {
        let mut page = Document::new();
        if let Some((first, last)) = self.rows.first().zip(self.rows.last()) {
            page.heading(format!("Ops on lines {} to {}", first[0], last[0]));
            let own = [Column::number("line"), Column::code("op"), Column::number("time")];
            let details = Column::code("details").foldable();
            let mut table = Table::new(own.into_iter().chain(columns()).chain([details]));
            self.rows.drain(..).for_each(|row| table.row(row));
            page.table(table).note(LEGEND);
        }
        page
    }
}

/// The JSON result, with an op on each line. The envelope's keys come last, since warnings do.
pub struct OpsJson<W> {
    out: W,
    is_open: bool,
}

impl<W: Write> OpsJson<W> {
    /// Writes nothing yet, so that a log without ops leaves no half of an object.
    pub fn new(out: W) -> Self {
        Self { out, is_open: false }
    }

    /// Writes one op as the next item of `ops`.
    pub fn add(&mut self, op: &OpPhases) -> io::Result<()> {
        let was_open = std::mem::replace(&mut self.is_open, true);
        self.out.write_all(if was_open { b",\n    " } else { b"{\n  \"ops\": [\n    " })?;
        json::write_value(&mut self.out, op)
    }

    /// Closes the list, writes the envelope's keys and flushes the writer.
    pub fn finish(mut self, simulated: bool, warnings: &[Warning]) -> io::Result<()> {
        let mut envelope = Vec::new();
        json::write(&mut envelope, &(), simulated, warnings)?;
        self.out.write_all(if self.is_open { b"\n  ]," } else { b"{\n  \"ops\": []," })?;
        self.out.write_all(&envelope[1..])?;
        self.out.flush()
    }
}
