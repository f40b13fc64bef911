//! Names the result's columns.
//!
//! polars names an expression after the first column in it, so `min(usec)` and `max(usec)` are both `usec`.
//! That name stays where it is unambiguous, since scripts rely on it. Otherwise the expression's text is
//! the name.

use sqlparser::ast::{Expr, OrderBy, Select, SelectItem, WindowType};

use super::{Refusal, grouping, syntax};

/// A column of the result that is spelled out in the query.
pub(super) struct Output {
    pub(super) name: String,
    pub(super) expr: Expr,
}

/// Call it after [`name_columns`].
pub(super) fn outputs(select: &Select) -> Vec<Output> {
    let output = |item: &SelectItem| match item {
        SelectItem::ExprWithAlias { expr, alias } => {
            Some(Output { name: alias.value.clone(), expr: expr.clone() })
        }
        SelectItem::UnnamedExpr(expr) => {
            Some(Output { name: syntax::column_name(expr)?.to_owned(), expr: expr.clone() })
        }
        _ => None,
    };
    select.projection.iter().filter_map(output).collect()
}

/// Gives each expression an alias, so that no later rewriting changes its name.
pub(super) fn name_columns(select: &mut Select, order: Option<&OrderBy>) {
    let defaults: Vec<Option<String>> = select.projection.iter().map(default_name).collect();
    for (place, default) in defaults.iter().enumerate() {
        let SelectItem::UnnamedExpr(expr) = &select.projection[place] else { continue };
        if syntax::bare_name(expr).is_some() || syntax::contains(expr, syntax::is_column_pattern) {
            continue;
        }
        let is_free = |name: &&String| {
            let is_unique = defaults.iter().flatten().filter(|other| other == name).count() == 1;
            let hides = if syntax::is_column(expr) {
                sorts_by_namesake(name, expr, select, order)
            } else {
                would_hide_a_column(name, select, order)
            };
            is_unique && !hides
        };
        let name = default.as_ref().filter(is_free).cloned().unwrap_or_else(|| expr.to_string());
        select.projection[place] =
            SelectItem::ExprWithAlias { expr: expr.clone(), alias: syntax::quoted(&name) };
    }
}

/// Refuses `SELECT cycles AS usec … ORDER BY ops.usec`, which polars would sort by the alias.
pub(super) fn check_aliases(select: &Select, order: Option<&OrderBy>) -> Result<(), Refusal> {
    let hides = |output: &Output| {
        syntax::bare_name(&output.expr) != Some(&output.name)
            && sorts_by_namesake(&output.name, &output.expr, select, order)
    };
    match outputs(select).into_iter().find(hides) {
        Some(Output { name, .. }) => {
            Err(format!("the alias `{name}` hides a column that ORDER BY needs: choose another"))
        }
        None => Ok(()),
    }
}

/// Whether the rows are sorted by a table's column of this name that is not `expr`.
fn sorts_by_namesake(name: &str, expr: &Expr, select: &Select, order: Option<&OrderBy>) -> bool {
    let is_namesake = |part: &Expr| {
        syntax::table_name(part).is_some() && syntax::column_name(part) == Some(name) && part != expr
    };
    !grouping::is_grouped(select) && order.is_some_and(|order| syntax::contains(order, is_namesake))
}

/// Whether an expression of this name would take the place of a column that the query still needs.
fn would_hide_a_column(name: &str, select: &Select, order: Option<&OrderBy>) -> bool {
    let is_named = |expr: &Expr| syntax::column_name(expr) == Some(name);
    let is_used_later = order.is_some_and(|order| syntax::contains(order, is_named))
        || syntax::contains(&select.qualify, is_named);
    let outlives_grouping = !grouping::is_grouped(select) || syntax::contains(&select.group_by, is_named);
    syntax::has_wildcard(select) || (is_used_later && outlives_grouping)
}

fn default_name(item: &SelectItem) -> Option<String> {
    match item {
        SelectItem::ExprWithAlias { alias, .. } => Some(alias.value.clone()),
        SelectItem::UnnamedExpr(expr) => name_by_polars(expr.clone()),
        _ => None,
    }
}

fn name_by_polars(mut expr: Expr) -> Option<String> {
    // Outside its query, polars knows neither the tables nor the named windows.
    syntax::rewrite_expressions(&mut expr, |part| {
        if let Some(name) = syntax::column_name(part) {
            *part = Expr::Identifier(syntax::quoted(name));
        } else if let Expr::Function(call) = part {
            call.over.take_if(|over| matches!(over, WindowType::NamedWindow(_)));
        }
        Ok(())
    })
    .ok()?;
    let name = polars_sql::sql_expr(expr.to_string()).ok()?.meta().output_name().ok()?;
    Some(name.to_string())
}
