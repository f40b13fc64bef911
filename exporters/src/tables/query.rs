//! SQL over tables in memory. Only the tables and columns that a query names are held.

use std::io;
use std::panic::{self, AssertUnwindSafe};

use hexprof_analyzer::tables::{RowSink, Table, Value};
use polars_core::prelude::PolarsResult;
use polars_lazy::frame::IntoLazy;
use polars_sql::SQLContext;

use super::Answer;
use super::frames::FrameBuilder;

#[derive(Debug, thiserror::Error)]
#[error("{cause}\n{help}")]
pub struct QueryError {
    cause: String,
    help: String,
}

impl QueryError {
    /// Polars goes on to print its plan, which helps nobody who wrote SQL.
    fn new(cause: &str, tables: &[(Table, Rows)]) -> Self {
        let cause = cause.lines().next().unwrap_or_default();
        let cause = cause.split("; valid columns").next().unwrap_or(cause).to_owned();
        let listed = tables.iter().map(|(table, _)| {
            let names: Vec<_> = table.columns().iter().map(|(name, _)| *name).collect();
            textwrap::fill(&format!("Columns of {table}: {}.", names.join(", ")), 80)
        });
        let help = listed.reduce(|all, next| format!("{all}\n{next}"));
        let all_tables = || format!("The tables are {}.", Table::ALL.map(Table::name).join(", "));
        Self { cause, help: help.unwrap_or_else(all_tables) }
    }
}

struct Rows(FrameBuilder);

impl RowSink for Rows {
    fn row(&mut self, values: &[Value]) -> io::Result<()> {
        self.0.push(values);
        Ok(())
    }
}

pub struct Query {
    sql: String,
    tables: Vec<(Table, Rows)>,
}

impl Query {
    /// Tries the query on empty tables, so that a typing error shows before a long log is read.
    pub fn new(sql: &str) -> Result<Self, QueryError> {
        let named = polars_sql::extract_table_identifiers(sql, false, true)
            .map_err(|error| QueryError::new(&error.to_string(), &[]))?;
        let text: String = sql.to_lowercase().split_whitespace().collect();
        let wants_all = text.replace("(*)", "").contains('*')
            || ["columns(", "natural", "tableops", "tablespans", "tablebatches", "tablepasses", "\"^"]
                .iter()
                .any(|word| text.contains(word));
        let is_wanted = |column: &str| wants_all || column == "run" || text.contains(column);
        let tables = Table::ALL.into_iter().filter(|table| named.iter().any(|name| name == table.name()));
        let tables = tables.map(|table| (table, Rows(FrameBuilder::new(table, is_wanted)))).collect();
        let mut query = Self { sql: sql.to_owned(), tables };
        query.with_tables(|context, sql| context.execute(sql)?.collect_schema().map(drop))?;
        Ok(query)
    }

    /// The tables that it reads, each with the place for its rows.
    pub fn tables(&mut self) -> Vec<(Table, &mut dyn RowSink)> {
        self.tables.iter_mut().map(|(table, rows)| (*table, rows as &mut dyn RowSink)).collect()
    }

    pub fn run(mut self) -> Result<Answer, QueryError> {
        let mut frame = self.with_tables(|context, sql| context.execute(sql)?.collect())?;
        frame.rechunk_mut();
        Ok(Answer(frame))
    }

    /// Polars panics at some functions that this build leaves out.
    fn with_tables<T>(
        &mut self,
        work: fn(&mut SQLContext, &str) -> PolarsResult<T>,
    ) -> Result<T, QueryError> {
        let attempt = panic::catch_unwind(AssertUnwindSafe(|| {
            let mut context = SQLContext::new();
            // For SHOW TABLES, which names none.
            for table in Table::ALL.into_iter().filter(|_| self.tables.is_empty()) {
                context.register(table.name(), FrameBuilder::new(table, |_| true).take()?.lazy());
            }
            for (table, rows) in &mut self.tables {
                context.register(table.name(), rows.0.take()?.lazy());
            }
            work(&mut context, &self.sql)
        }));
        let cause = match attempt {
            Ok(Ok(result)) => return Ok(result),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "polars does not support this query: export the tables and use DuckDB".to_owned(),
        };
        Err(QueryError::new(&cause, &self.tables))
    }
}
