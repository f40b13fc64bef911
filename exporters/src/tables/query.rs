//! SQL over tables in memory. Only the tables and columns that a query names are held.

use std::panic::{self, AssertUnwindSafe};

use hexprof_analyzer::tables::{RowSink, Table};
use polars_core::prelude::PolarsResult;
use polars_lazy::frame::IntoLazy;
use polars_sql::SQLContext;

use super::Answer;
use super::held_rows::HeldRows;

/// The width to which an error's list of columns is wrapped.
const HELP_WIDTH: usize = 80;

/// Why a query cannot run. Its message goes on to list the columns or the tables that exist.
#[derive(Debug, thiserror::Error)]
#[error("{cause}\n{help}")]
pub struct QueryError {
    cause: String,
    help: String,
}

impl QueryError {
    /// Polars goes on to print its plan, which helps nobody who wrote SQL.
    fn new(cause: &str, tables: &[Table]) -> Self {
        let cause = cause.lines().next().unwrap_or_default();
        let cause = cause.split("; valid columns").next().unwrap_or(cause).to_owned();
        let listed = tables.iter().map(|table| {
            let names: Vec<_> = table.columns().iter().map(|(name, _)| *name).collect();
            textwrap::fill(&format!("Columns of {table}: {}.", names.join(", ")), HELP_WIDTH)
        });
        let help = listed.reduce(|all, next| format!("{all}\n{next}"));
        let all_tables = || format!("The tables are {}.", Table::ALL.map(Table::name).join(", "));
        Self { cause, help: help.unwrap_or_else(all_tables) }
    }
}

/// A query, and the rows that it has been given so far.
pub struct Query {
    sql: String,
    tables: Vec<HeldRows>,
}

impl Query {
    /// Tries the query on empty tables, so that a typing error shows before a long log is read.
    pub fn new(sql: &str) -> Result<Self, QueryError> {
        let named = polars_sql::extract_table_identifiers(sql, false, true)
            .map_err(|error| QueryError::new(&error.to_string(), &[]))?;
        let text = sql.to_lowercase();
        let tables = Table::ALL.into_iter().filter(|table| named.iter().any(|name| name == table.name()));
        let tables: Vec<_> = tables.collect();
        let prepared =
            without_panic(|| super::sql::prepare(sql)).map_err(|cause| QueryError::new(&cause, &tables))?;
        let is_wanted = |column: &str| prepared.needs_all_columns || column == "run" || text.contains(column);
        let tables = tables.into_iter().map(|table| HeldRows::new(table, is_wanted)).collect();
        let mut query = Self { sql: prepared.sql, tables };
        query.with_tables(|context, sql| context.execute(sql)?.collect_schema().map(drop))?;
        if let [rows] = &mut query.tables[..] {
            rows.keep_only(prepared.first_rows);
        }
        Ok(query)
    }

    /// The tables that it reads, each with the place for its rows.
    pub fn tables(&mut self) -> Vec<(Table, &mut dyn RowSink)> {
        self.tables.iter_mut().map(|rows| (rows.table(), rows as &mut dyn RowSink)).collect()
    }

    /// Runs the query over the rows that it has been given.
    pub fn run(mut self) -> Result<Answer, QueryError> {
        let mut frame = self.with_tables(|context, sql| context.execute(sql)?.collect())?;
        frame.rechunk_mut();
        Ok(Answer(frame))
    }

    fn with_tables<T>(
        &mut self,
        work: fn(&mut SQLContext, &str) -> PolarsResult<T>,
    ) -> Result<T, QueryError> {
        let tables: Vec<_> = self.tables.iter().map(HeldRows::table).collect();
        let attempt = without_panic(|| {
            let result = self.context().and_then(|mut context| work(&mut context, &self.sql));
            result.map_err(|error| error.to_string())
        });
        attempt.map_err(|cause| QueryError::new(&cause, &tables))
    }

    /// Takes the rows that are held.
    fn context(&mut self) -> PolarsResult<SQLContext> {
        let context = SQLContext::new();
        // For SHOW TABLES, which names none.
        for table in Table::ALL.into_iter().filter(|_| self.tables.is_empty()) {
            context.register(table.name(), HeldRows::new(table, |_| true).take()?.lazy());
        }
        for rows in &mut self.tables {
            context.register(rows.table().name(), rows.take()?.lazy());
        }
        Ok(context)
    }
}

/// Polars panics at some functions that this build leaves out.
fn without_panic<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    let unsupported =
        |_| Err("polars does not support this query: export the tables and use DuckDB".to_owned());
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(unsupported)
}
