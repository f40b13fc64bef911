//! Finds the queries that show only the first rows of one table, so that the other rows need not be held.

use std::ops::ControlFlow;

use sqlparser::ast::{
    Expr, LimitClause, OrderByExpr, Query, Select, SelectItem, SetExpr, TableFactor, TableWithJoins,
    WildcardAdditionalOptions, visit_relations,
};

use super::{grouping, names, syntax};

/// How to thin out a table without changing a query's result.
pub(in crate::tables) struct FirstRows {
    /// Gives those of the table's rows that can still reach the result, whole and in order.
    pub(in crate::tables) sql: String,
    /// It gives this many at most.
    pub(in crate::tables) count: usize,
    pub(in crate::tables) order: Order,
}

pub(in crate::tables) enum Order {
    /// That of the log.
    Unsorted,
    /// The first key is a plain column.
    ByColumn {
        name: String,
        is_descending: bool,
        has_more_keys: bool,
    },
    ByExpression,
}

impl FirstRows {
    pub(super) fn of(query: &Query) -> Option<Self> {
        let SetExpr::Select(select) = &*query.body else { return None };
        let Some(LimitClause::LimitOffset { limit: Some(limit), offset, .. }) = &query.limit_clause else {
            return None;
        };
        let skipped = offset.as_ref().map_or(Some(0), |offset| syntax::whole_number(&offset.value))?;
        let count = syntax::whole_number(limit)?.checked_add(skipped)?;
        let [table @ TableWithJoins { relation: TableFactor::Table { .. }, .. }] = &select.from[..] else {
            return None;
        };
        if !treats_rows_one_by_one(query, select) {
            return None;
        }
        let keys = syntax::sort_keys(query.order_by.as_ref());
        let keys: Vec<_> = keys.iter().map(|key| in_terms_of_table(key, select)).collect::<Option<_>>()?;
        let order = match keys.first() {
            None if query.order_by.is_some() => return None,
            None => Order::Unsorted,
            Some(key) => syntax::column_name(&key.expr).map_or(Order::ByExpression, |name| Order::ByColumn {
                name: name.to_owned(),
                is_descending: key.options.asc == Some(false),
                has_more_keys: keys.len() > 1,
            }),
        };
        let filter =
            select.selection.as_ref().map(|condition| format!("WHERE {condition}")).unwrap_or_default();
        let keys = keys.iter().map(ToString::to_string).reduce(|all, next| format!("{all}, {next}"));
        let sorting = keys.map(|keys| format!("ORDER BY {keys}")).unwrap_or_default();
        Some(Self { sql: format!("SELECT * FROM {table} {filter} {sorting} LIMIT {count}"), count, order })
    }
}

fn treats_rows_one_by_one(query: &Query, select: &Select) -> bool {
    let mut tables = 0;
    let _ = visit_relations(query, |_| {
        tables += 1;
        ControlFlow::<()>::Continue(())
    });
    let mixes_rows = |expr: &Expr| {
        let is_special = |name: String| ["unnest", "first_value", "row_number"].contains(&name.as_str());
        syntax::is_aggregate(expr)
            || syntax::is_window(expr)
            || matches!(expr, Expr::AllOp { .. } | Expr::AnyOp { .. })
            || matches!(expr, Expr::Function(call) if is_special(syntax::function_name(call)))
    };
    let changes_columns = |item: &SelectItem| {
        let (SelectItem::Wildcard(options) | SelectItem::QualifiedWildcard(_, options)) = item else {
            return false;
        };
        !matches!(options, WildcardAdditionalOptions { opt_replace: None, opt_rename: None, .. })
    };
    let renames_columns = matches!(&select.from[0].relation, TableFactor::Table { alias: Some(alias), .. } if !alias.columns.is_empty());
    tables == 1
        && select.from[0].joins.is_empty()
        && select.distinct.is_none()
        && !renames_columns
        && !grouping::is_grouped(select)
        && !select.projection.iter().any(changes_columns)
        && !syntax::contains(select, mixes_rows)
        && !syntax::contains(&query.order_by, mixes_rows)
}

/// The sort key without positions and aliases. `None` where that is not sure.
fn in_terms_of_table(key: &OrderByExpr, select: &Select) -> Option<OrderByExpr> {
    let outputs = names::outputs(select);
    let expr = if let Some(position) = syntax::whole_number(&key.expr) {
        &outputs.get(position.checked_sub(1)?).filter(|_| !syntax::has_wildcard(select))?.expr
    } else if let Some(output) =
        outputs.iter().find(|output| syntax::bare_name(&key.expr) == Some(&output.name))
    {
        &output.expr
    } else {
        let is_alias = |name: &str| {
            outputs
                .iter()
                .any(|output| output.name == name && syntax::column_name(&output.expr) != Some(name))
        };
        let is_unsure = |part: &Expr| {
            syntax::column_name(part).is_some_and(|name| is_alias(name) || name.eq_ignore_ascii_case("all"))
        };
        Some(&key.expr).filter(|expr| !syntax::contains(*expr, is_unsure))?
    };
    syntax::contains(expr, syntax::is_column).then(|| OrderByExpr { expr: expr.clone(), ..key.clone() })
}
