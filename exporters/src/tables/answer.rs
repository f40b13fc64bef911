//! The result of a query, in each format.

use std::borrow::Cow;
use std::io::{self, Write};

use hexprof_analyzer::tables::{Kind, RowSink, Value};
use hexprof_model::figures::{count, counted};
use polars_core::prelude::{AnyValue, DataFrame, DataType};
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{CsvWriter, ParquetWriter};
use crate::document::{self, Column, Document};

/// A smaller number is printed with an exponent.
const LEAST_PLAIN: f64 = 0.001;

/// The result of a query. As JSON it has `columns`, and `rows` as objects.
pub struct Answer(pub(super) DataFrame);

/// A value, or the text of one that has no [`Value`], such as a list.
enum Cell<'a> {
    Plain(Value<'a>),
    Spelled(String),
}

impl<'a> Cell<'a> {
    fn of(value: AnyValue<'a>) -> Self {
        let plain = match value {
            AnyValue::Null => Some(Value::Null),
            AnyValue::Boolean(flag) => Some(Value::Flag(flag)),
            AnyValue::String(text) => Some(Value::Text(text)),
            // Polars' own spelling leaves out the middle of a list.
            AnyValue::List(list) => {
                let items: Vec<_> =
                    list.rechunk().iter().map(|item| Cell::of(item).text().into_owned()).collect();
                return Self::Spelled(format!("[{}]", items.join(", ")));
            }
            _ if value.is_integer() => value.extract().map(Value::Integer),
            _ if value.is_float() || value.dtype().is_decimal() => value.extract().map(Value::Real),
            _ => None,
        };
        plain.map_or_else(|| Self::Spelled(value.str_value().into_owned()), Self::Plain)
    }

    fn value(&self) -> Value<'_> {
        match self {
            Self::Plain(value) => *value,
            Self::Spelled(text) => Value::Text(text),
        }
    }

    /// Whole numbers stay bare, since many are lines or layers.
    fn text(&self) -> Cow<'_, str> {
        match self.value() {
            Value::Null => "null".into(),
            Value::Integer(number) => number.to_string().into(),
            Value::Real(number) if number != 0.0 && number.abs() < LEAST_PLAIN => {
                format!("{number:.2e}").into()
            }
            Value::Real(number) => format!("{number:.3}").into(),
            Value::Flag(flag) => flag.to_string().into(),
            Value::Text(text) => text.into(),
        }
    }
}

impl Answer {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.0.columns().iter().map(|column| column.name().as_str())
    }

    fn rows(&self) -> impl Iterator<Item = Vec<Cell<'_>>> {
        let row =
            |row| self.0.columns().iter().map(move |column| Cell::of(column.get(row).unwrap_or_default()));
        (0..self.0.height()).map(move |index| row(index).collect())
    }

    /// The first `most` rows. The columns after the first fold under their row if they must.
    pub fn document(&self, most: usize) -> Document {
        let columns = self.0.columns().iter().enumerate().map(|(index, column)| {
            let name = column.name().as_str();
            let column = if column.dtype().is_numeric() { Column::number(name) } else { Column::code(name) };
            if index == 0 { column } else { column.foldable_with_title().kept_if_room() }
        });
        let mut page = Document::new();
        let mut table = document::Table::new(columns);
        for row in self.rows().take(most) {
            table.row(row.iter().map(|cell| cell.text().into_owned()));
        }
        page.table(table);
        if self.0.height() > most {
            let shown = count(most as u64);
            let all = counted(self.0.height() as u64, "row");
            page.note(format!("The first {shown} of {all}. --format json and -o give them all."));
        }
        page
    }

    /// Writes the header and every row, as [`CsvWriter`] does.
    pub fn write_csv(&self, out: impl Write) -> io::Result<()> {
        self.write_rows(&mut CsvWriter::new(out, self.names())?)
    }

    /// Writes every row as a Parquet file. A value of no [`Kind`], such as a list, is written as text.
    pub fn write_parquet(&self, out: impl Write) -> io::Result<()> {
        let kinds = self.0.columns().iter().map(|column| kind_of(column.dtype()));
        let mut file = ParquetWriter::with_columns(out, &self.names().zip(kinds).collect::<Vec<_>>())?;
        self.write_rows(&mut file)?;
        file.finish()
    }

    fn write_rows(&self, sink: &mut dyn RowSink) -> io::Result<()> {
        self.rows().try_for_each(|row| sink.row(&row.iter().map(Cell::value).collect::<Vec<_>>()))
    }
}

fn kind_of(kind: &DataType) -> Kind {
    match kind {
        DataType::Boolean => Kind::Flag,
        _ if kind.is_integer() => Kind::Integer,
        _ if kind.is_float() || kind.is_decimal() => Kind::Real,
        _ => Kind::Text,
    }
}

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value() {
            Value::Null => serializer.serialize_none(),
            Value::Integer(number) => serializer.serialize_i64(number),
            Value::Real(number) => serializer.serialize_f64(number),
            Value::Flag(flag) => serializer.serialize_bool(flag),
            Value::Text(text) => serializer.serialize_str(text),
        }
    }
}

struct RowObject<'a>(&'a Answer, Vec<Cell<'a>>);

impl Serialize for RowObject<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.names().zip(&self.1))
    }
}

struct RowObjects<'a>(&'a Answer);

impl Serialize for RowObjects<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.rows().map(|cells| RowObject(self.0, cells)))
    }
}

impl Serialize for Answer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut keys = serializer.serialize_map(Some(2))?;
        keys.serialize_entry("columns", &self.names().collect::<Vec<_>>())?;
        keys.serialize_entry("rows", &RowObjects(self))?;
        keys.end()
    }
}
