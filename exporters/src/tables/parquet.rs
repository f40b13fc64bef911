//! Parquet, one row group at a time.

use std::io::{self, Write};
use std::sync::Arc;

use foldhash::HashMap;
use hexprof_analyzer::tables::{Kind, RowSink, Table, Value};
use parquet::basic::{Compression, LogicalType, Repetition, Type as PhysicalType, ZstdLevel};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;

/// About 50 MB of the widest table.
const ROWS_IN_GROUP: usize = 1 << 16;

/// Writes the rows of a table as a Parquet file.
pub struct ParquetWriter<W: Write> {
    out: W,
    /// It writes to memory, since it needs a writer that can go to another thread.
    file: SerializedFileWriter<Vec<u8>>,
    columns: Vec<Column>,
    rows: usize,
}

impl<W: Write> ParquetWriter<W> {
    /// The file is whole only after [`Self::finish`].
    pub fn new(out: W, table: Table) -> io::Result<Self> {
        Self::with_columns(out, table.columns())
    }

    pub(super) fn with_columns(out: W, columns: &[(&str, Kind)]) -> io::Result<Self> {
        let fields = columns.iter().map(|(name, kind)| field(name, *kind).map(Arc::new));
        let schema =
            Type::group_type_builder("schema").with_fields(fields.collect::<Result<_, _>>()?).build()?;
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .build();
        let file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))?;
        Ok(Self { out, file, columns: columns.iter().map(|(_, kind)| Column::new(*kind)).collect(), rows: 0 })
    }

    /// Writes the last rows and the file's index.
    pub fn finish(mut self) -> io::Result<()> {
        if self.rows > 0 {
            self.write_group()?;
        }
        self.out.write_all(&self.file.into_inner()?)
    }

    fn write_group(&mut self) -> io::Result<()> {
        let mut group = self.file.next_row_group()?;
        for column in &mut self.columns {
            let mut writer = group.next_column()?.ok_or_else(|| io::Error::other("a column is missing"))?;
            column.empty_into(&mut writer)?;
            writer.close()?;
        }
        group.close()?;
        self.rows = 0;
        self.out.write_all(&std::mem::take(self.file.inner_mut()))
    }
}

impl<W: Write> RowSink for ParquetWriter<W> {
    fn row(&mut self, values: &[Value]) -> io::Result<()> {
        for (column, value) in self.columns.iter_mut().zip(values) {
            column.push(*value);
        }
        self.rows += 1;
        if self.rows < ROWS_IN_GROUP { Ok(()) } else { self.write_group() }
    }
}

fn field(name: &str, kind: Kind) -> Result<Type, ParquetError> {
    let physical = match kind {
        Kind::Integer => PhysicalType::INT64,
        Kind::Real => PhysicalType::DOUBLE,
        Kind::Flag => PhysicalType::BOOLEAN,
        Kind::Text => PhysicalType::BYTE_ARRAY,
    };
    let logical = (kind == Kind::Text).then_some(LogicalType::String);
    Type::primitive_type_builder(name, physical)
        .with_logical_type(logical)
        .with_repetition(Repetition::OPTIONAL)
        .build()
}

/// One column of the group that is being filled.
struct Column {
    /// For each row, 1 if it has a value and 0 if it is null.
    presence: Vec<i16>,
    values: Values,
}

enum Values {
    Integers(Vec<i64>),
    Reals(Vec<f64>),
    Flags(Vec<bool>),
    /// Texts repeat on every token, so equal ones share their bytes.
    Texts(Vec<ByteArray>, HashMap<String, ByteArray>),
}

impl Column {
    fn new(kind: Kind) -> Self {
        let values = match kind {
            Kind::Integer => Values::Integers(Vec::new()),
            Kind::Real => Values::Reals(Vec::new()),
            Kind::Flag => Values::Flags(Vec::new()),
            Kind::Text => Values::Texts(Vec::new(), HashMap::default()),
        };
        Self { presence: Vec::new(), values }
    }

    fn push(&mut self, value: Value) {
        match (&mut self.values, value) {
            (Values::Integers(numbers), Value::Integer(number)) => numbers.push(number),
            (Values::Reals(numbers), Value::Real(number)) => numbers.push(number),
            (Values::Flags(flags), Value::Flag(flag)) => flags.push(flag),
            (Values::Texts(texts, seen), Value::Text(text)) => {
                let known = seen.get(text).cloned();
                texts.push(
                    known.unwrap_or_else(|| seen.entry(text.to_owned()).or_insert(text.into()).clone()),
                );
            }
            _ => return self.presence.push(0),
        }
        self.presence.push(1);
    }

    fn empty_into(&mut self, writer: &mut SerializedColumnWriter) -> Result<(), ParquetError> {
        let presence = Some(&self.presence[..]);
        match &mut self.values {
            Values::Integers(numbers) => {
                writer.typed::<Int64Type>().write_batch(numbers.drain(..).as_slice(), presence, None)
            }
            Values::Reals(numbers) => {
                writer.typed::<DoubleType>().write_batch(numbers.drain(..).as_slice(), presence, None)
            }
            Values::Flags(flags) => {
                writer.typed::<BoolType>().write_batch(flags.drain(..).as_slice(), presence, None)
            }
            Values::Texts(texts, seen) => {
                seen.clear();
                writer.typed::<ByteArrayType>().write_batch(texts.drain(..).as_slice(), presence, None)
            }
        }?;
        self.presence.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use parquet::file::reader::{FileReader, SerializedFileReader};
    use parquet::record::Field;

    use super::*;

    #[test]
    fn rows_survive_the_end_of_a_row_group() {
        let rows = i64::try_from(ROWS_IN_GROUP).unwrap() + 2;
        let text_of = |number: i64| ["ADD", "", "µ"].get((number % 4) as usize).copied();
        let mut file = tempfile::tempfile().unwrap();
        let mut writer =
            ParquetWriter::with_columns(&mut file, &[("n", Kind::Integer), ("op", Kind::Text)]).unwrap();
        for number in 0..rows {
            writer.row(&[Value::Integer(number), text_of(number).into()]).unwrap();
        }
        writer.finish().unwrap();
        let reader = SerializedFileReader::new(file).unwrap();
        assert_eq!(reader.num_row_groups(), 2);
        let fields = |row: parquet::record::Row| {
            row.into_columns().into_iter().map(|(_, field)| field).collect::<Vec<_>>()
        };
        let read = reader.into_iter().map(|row| fields(row.unwrap()));
        let written = |number| {
            vec![Field::Long(number), text_of(number).map_or(Field::Null, |text| Field::Str(text.into()))]
        };
        assert!(read.eq((0..rows).map(written)));
    }
}
