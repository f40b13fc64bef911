//! Parquet, one row group at a time.

use std::io::{self, Write};

use hexprof_analyzer::tables::{RowSink, Table, Value};
use polars_core::prelude::{DataFrame, PolarsError};
use polars_io::parquet::write::{self, BatchedWriter};

use super::frames::FrameBuilder;

/// About 60 MB of the widest table.
const ROWS_IN_GROUP: usize = 1 << 16;

pub struct ParquetWriter<W: Write> {
    rows: FrameBuilder,
    file: BatchedWriter<W>,
}

impl<W: Write> ParquetWriter<W> {
    pub fn new(out: W, table: Table) -> io::Result<Self> {
        let mut rows = FrameBuilder::new(table, |_| true);
        let empty = rows.take().map_err(to_io)?;
        Ok(Self { file: write::ParquetWriter::new(out).batched(empty.schema()).map_err(to_io)?, rows })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.write_group()?;
        self.file.finish().map(drop).map_err(to_io)
    }

    fn write_group(&mut self) -> io::Result<()> {
        self.rows.take().and_then(|group| self.file.write_batch(&group)).map_err(to_io)
    }
}

impl<W: Write> RowSink for ParquetWriter<W> {
    fn row(&mut self, values: &[Value]) -> io::Result<()> {
        if self.rows.push(values) < ROWS_IN_GROUP { Ok(()) } else { self.write_group() }
    }
}

pub(super) fn write_frame(out: impl Write, frame: &DataFrame) -> io::Result<()> {
    write::ParquetWriter::new(out).finish(&mut frame.clone()).map(drop).map_err(to_io)
}

fn to_io(error: PolarsError) -> io::Error {
    match error {
        PolarsError::IO { error, .. } => io::Error::new(error.kind(), error.to_string()),
        other => io::Error::other(other.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use hexprof_analyzer::tables::Kind;
    use polars_core::prelude::ChunkAgg;
    use polars_io::SerReader;
    use polars_io::parquet::read::ParquetReader;

    use super::*;

    #[test]
    fn rows_survive_the_end_of_a_row_group() {
        let (mut bytes, rows) = (Vec::new(), i64::try_from(ROWS_IN_GROUP).unwrap() + 2);
        let mut writer = ParquetWriter::new(&mut bytes, Table::Spans).unwrap();
        for number in 1..=rows {
            let value = |(_, kind): &(&str, Kind)| {
                if *kind == Kind::Integer { Value::Integer(number) } else { Value::Null }
            };
            writer.row(&Table::Spans.columns().iter().map(value).collect::<Vec<_>>()).unwrap();
        }
        writer.finish().unwrap();
        let mut reader = ParquetReader::new(io::Cursor::new(bytes));
        assert_eq!(reader.get_metadata().unwrap().row_groups.len(), 2);
        let frame = reader.finish().unwrap();
        assert_eq!(frame.column("cycles").unwrap().i64().unwrap().sum(), Some(rows * (rows + 1) / 2));
        assert_eq!(frame.column("op").unwrap().null_count(), frame.height());
    }
}
