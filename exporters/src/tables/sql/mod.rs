//! Makes a query safe to give to polars.
//!
//! polars turns SQL into its own expressions one clause at a time, and for some ordinary queries that gives
//! wrong rows without any error. For example, it evaluates a window function inside each group of a
//! `GROUP BY`. So each such form is rewritten into forms that polars gets right, or else refused.
//! `tests/cli/sql.rs` holds the results against SQLite.

mod first_rows;
mod grouping;
mod joins;
mod names;
mod scalars;
mod syntax;
mod windows;

use std::collections::HashSet;
use std::ops::ControlFlow;

use hexprof_analyzer::tables::Table;
use sqlparser::ast::{Query, SetExpr, Statement, VisitMut, VisitorMut};

pub(super) use self::first_rows::{FirstRows, Order};

/// Why a query is not run, and what to write instead.
pub(super) type Refusal = String;

/// A query as polars gets it.
pub(super) struct Prepared {
    pub(super) sql: String,
    /// It uses columns without naming them, as `*` does.
    pub(super) needs_all_columns: bool,
    /// Present if only a few rows of one table can reach the result.
    pub(super) first_rows: Option<FirstRows>,
}

pub(super) fn prepare(sql: &str) -> Result<Prepared, Refusal> {
    let mut statements = syntax::parse(sql).map_err(|error| error.to_string())?;
    let [Statement::Query(query)] = &mut statements[..] else {
        return Ok(Prepared { sql: sql.to_owned(), needs_all_columns: true, first_rows: None });
    };
    let needs_all_columns = syntax::uses_unnamed_columns(query);
    let columns = Table::ALL.into_iter().flat_map(Table::columns);
    let mut rewriter = Rewriter { source_columns: columns.map(|(name, _)| (*name).to_owned()).collect() };
    syntax::result_of(query.visit(&mut rewriter))?;
    syntax::rewrite_expressions(query, windows::rewrite)?;
    syntax::rewrite_expressions(query, scalars::rewrite)?;
    Ok(Prepared { sql: query.to_string(), needs_all_columns, first_rows: FirstRows::of(query) })
}

/// Rewrites each `SELECT`, the inner ones first.
struct Rewriter {
    /// The tables' columns, and those of the `SELECT`s so far. In `GROUP BY` they come before an alias.
    source_columns: HashSet<String>,
}

impl Rewriter {
    fn rewrite(&mut self, query: &mut Query) -> Result<(), Refusal> {
        let SetExpr::Select(select) = &mut *query.body else { return Ok(()) };
        joins::check(select)?;
        names::name_columns(select, query.order_by.as_ref());
        names::check_aliases(select, query.order_by.as_ref())?;
        windows::spell_out_named(select, &mut query.order_by)?;
        grouping::separate(select, &mut query.order_by, &self.source_columns)?;
        self.source_columns.extend(names::outputs(select).into_iter().map(|output| output.name));
        Ok(())
    }
}

impl VisitorMut for Rewriter {
    type Break = Refusal;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Refusal> {
        isolate_operands(query);
        syntax::flow_of(refuse_reused_table_names(query))
    }

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<Refusal> {
        syntax::flow_of(self.rewrite(query))
    }
}

/// polars would read the table, and not the `WITH` clause of that name.
fn refuse_reused_table_names(query: &Query) -> Result<(), Refusal> {
    let mut names = query.with.iter().flat_map(|with| &with.cte_tables).map(|table| &table.alias.name.value);
    match names.find(|name| name.parse::<Table>().is_ok()) {
        Some(name) => Err(format!("`{name}` is a table already: choose another name in WITH")),
        None => Ok(()),
    }
}

/// polars applies the `ORDER BY` and the last operator of a `UNION` or `EXCEPT` to its operands too.
fn isolate_operands(query: &mut Query) {
    let SetExpr::SetOperation { left, right, .. } = &mut *query.body else { return };
    if query.order_by.is_some() {
        let select = syntax::select_all_from((*query.body).clone());
        *query.body = SetExpr::Select(Box::new(select));
        return;
    }
    for operand in [left, right] {
        if matches!(**operand, SetExpr::Select(_) | SetExpr::SetOperation { .. }) {
            **operand = SetExpr::Query(Box::new(syntax::query_of((**operand).clone())));
        }
    }
}
