//! The rows of one table that a query needs in memory.

use std::cmp::Ordering;
use std::io;

use hexprof_analyzer::tables::{RowSink, Table, Value};
use polars_core::prelude::{AnyValue, DataFrame, PolarsResult};
use polars_lazy::frame::IntoLazy;
use polars_sql::SQLContext;

use super::frames::FrameBuilder;
use super::sql::{FirstRows, Order};

/// Rows are thinned out after this many new ones: about 15 MB of the widest table.
const ROWS_IN_ROUND: usize = 1 << 14;

pub(super) struct HeldRows {
    table: Table,
    rows: FrameBuilder,
    first_rows: Option<FirstRows>,
    bar: Bar,
}

/// What a new row must beat. It spares polars most rows, and polars is slow beside the log's reader.
enum Bar {
    /// The result is not full yet, or its order is not a plain one.
    None,
    /// The result is full, and is in the log's order.
    Closed,
    /// The last row of the full result has this number in the column at `place`.
    Number { place: usize, number: i64, better: Ordering, ties_can_win: bool },
}

impl Bar {
    fn lets_pass(&self, values: &[Value]) -> bool {
        match *self {
            Self::None => true,
            Self::Closed => false,
            Self::Number { place, number, better, ties_can_win } => match values[place] {
                Value::Integer(new) => new.cmp(&number) == better || (new == number && ties_can_win),
                _ => true,
            },
        }
    }
}

impl HeldRows {
    pub(super) fn new(table: Table, is_wanted: impl Fn(&str) -> bool) -> Self {
        Self { table, rows: FrameBuilder::new(table, is_wanted), first_rows: None, bar: Bar::None }
    }

    /// From now on, drops the rows that cannot be among these.
    pub(super) fn keep_only(&mut self, first_rows: Option<FirstRows>) {
        self.first_rows = first_rows;
    }

    pub(super) fn table(&self) -> Table {
        self.table
    }

    /// Leaves it empty.
    pub(super) fn take(&mut self) -> PolarsResult<DataFrame> {
        self.rows.take()
    }

    fn thin_out(&mut self) -> PolarsResult<()> {
        let Some(first_rows) = &self.first_rows else { return Ok(()) };
        let mut context = SQLContext::new();
        context.register(self.table.name(), self.rows.take()?.lazy());
        let mut kept = context.execute(&first_rows.sql)?.collect()?;
        kept.rechunk_mut();
        // The rows are copied, since the frame's text would keep that of the whole round alive.
        let columns: Vec<_> = self.table.columns().iter().map(|(name, _)| kept.column(name).ok()).collect();
        let mut row = Vec::new();
        for index in 0..kept.height() {
            row.clear();
            for column in &columns {
                row.push(
                    column
                        .map(|column| column.get(index))
                        .transpose()?
                        .map_or(Value::Null, |cell| value_of(&cell)),
                );
            }
            self.rows.push(&row);
        }
        if kept.height() == first_rows.count {
            self.bar = bar_of(&first_rows.order, self.table, &row).unwrap_or(Bar::None);
        }
        Ok(())
    }
}

fn bar_of(order: &Order, table: Table, last_row: &[Value]) -> Option<Bar> {
    match order {
        Order::Unsorted => Some(Bar::Closed),
        Order::ByExpression => None,
        Order::ByColumn { name, is_descending, has_more_keys } => {
            let place = table.columns().iter().position(|column| column.0 == name)?;
            let Value::Integer(number) = *last_row.get(place)? else { return None };
            let better = if *is_descending { Ordering::Greater } else { Ordering::Less };
            Some(Bar::Number { place, number, better, ties_can_win: *has_more_keys })
        }
    }
}

fn value_of<'a>(cell: &AnyValue<'a>) -> Value<'a> {
    match *cell {
        AnyValue::Int64(number) => Value::Integer(number),
        AnyValue::Float64(number) => Value::Real(number),
        AnyValue::Boolean(flag) => Value::Flag(flag),
        AnyValue::String(text) => Value::Text(text),
        _ => Value::Null,
    }
}

impl RowSink for HeldRows {
    fn row(&mut self, values: &[Value]) -> io::Result<()> {
        if !self.bar.lets_pass(values) {
            return Ok(());
        }
        let held = self.rows.push(values);
        let is_due =
            |first_rows: &FirstRows| held >= first_rows.count.saturating_mul(2).saturating_add(ROWS_IN_ROUND);
        if self.first_rows.as_ref().is_some_and(is_due) {
            self.thin_out().map_err(|error| io::Error::other(format!("cannot run the query: {error}")))?;
        }
        Ok(())
    }
}
