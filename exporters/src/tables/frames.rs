//! Rows gathered into polars' columns.

use hexprof_analyzer::tables::{Kind, Table, Value};
use polars_core::prelude::{
    BooleanChunkedBuilder, ChunkedBuilder, Column, DataFrame, Float64Type, Int64Type, IntoColumn,
    PolarsResult, PrimitiveChunkedBuilder, StringChunkedBuilder,
};

enum Builder {
    Integer(PrimitiveChunkedBuilder<Int64Type>),
    Real(PrimitiveChunkedBuilder<Float64Type>),
    Flag(BooleanChunkedBuilder),
    Text(StringChunkedBuilder),
}

impl Builder {
    fn new((name, kind): (&str, Kind)) -> Self {
        match kind {
            Kind::Integer => Self::Integer(PrimitiveChunkedBuilder::new(name.into(), 0)),
            Kind::Real => Self::Real(PrimitiveChunkedBuilder::new(name.into(), 0)),
            Kind::Flag => Self::Flag(BooleanChunkedBuilder::new(name.into(), 0)),
            Kind::Text => Self::Text(StringChunkedBuilder::new(name.into(), 0)),
        }
    }

    fn push(&mut self, value: Value) {
        match (self, value) {
            (Self::Integer(column), Value::Integer(number)) => column.append_value(number),
            (Self::Real(column), Value::Real(number)) => column.append_value(number),
            (Self::Flag(column), Value::Flag(flag)) => column.append_value(flag),
            (Self::Text(column), Value::Text(text)) => column.append_value(text),
            (Self::Integer(column), _) => column.append_null(),
            (Self::Real(column), _) => column.append_null(),
            (Self::Flag(column), _) => column.append_null(),
            (Self::Text(column), _) => column.append_null(),
        }
    }

    fn finish(self) -> Column {
        match self {
            Self::Integer(column) => column.finish().into_column(),
            Self::Real(column) => column.finish().into_column(),
            Self::Flag(column) => column.finish().into_column(),
            Self::Text(column) => column.finish().into_column(),
        }
    }
}

pub(super) struct FrameBuilder {
    table: Table,
    columns: Vec<WantedColumn>,
    rows: usize,
}

struct WantedColumn {
    /// In a row of the table.
    place: usize,
    column: Builder,
}

impl FrameBuilder {
    pub(super) fn new(table: Table, is_wanted: impl Fn(&str) -> bool) -> Self {
        let wanted = table.columns().iter().enumerate().filter(|(_, (name, _))| is_wanted(name));
        Self {
            table,
            columns: wanted
                .map(|(place, column)| WantedColumn { place, column: Builder::new(*column) })
                .collect(),
            rows: 0,
        }
    }

    /// Gives the number of rows held.
    pub(super) fn push(&mut self, values: &[Value]) -> usize {
        for WantedColumn { place, column } in &mut self.columns {
            column.push(values[*place]);
        }
        self.rows += 1;
        self.rows
    }

    /// Leaves it empty.
    pub(super) fn take(&mut self) -> PolarsResult<DataFrame> {
        let columns = self.columns.iter_mut().map(|WantedColumn { place, column }| {
            std::mem::replace(column, Builder::new(self.table.columns()[*place])).finish()
        });
        DataFrame::new(std::mem::take(&mut self.rows), columns.collect())
    }
}
