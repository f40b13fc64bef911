//! Small tools for reading and building a query's tree.

use std::ops::ControlFlow;

use sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, JoinConstraint, OrderBy,
    OrderByExpr, OrderByKind, Query, Select, SelectFlavor, SelectItem, SetExpr, Statement, TableFactor,
    Value, Visit, VisitMut, Visitor, visit_expressions_mut,
};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::{Parser, ParserError, ParserOptions};

use super::{Refusal, joins};

/// polars' functions that make one value of many rows.
#[rustfmt::skip]
const AGGREGATES: [&str; 26] = [
    "array_agg", "avg", "corr", "count", "covar", "covar_pop", "covar_samp", "first", "group_concat", "last",
    "listagg", "max", "median", "min", "quantile_cont", "quantile_disc", "stddev", "stddev_samp", "stdev",
    "stdev_samp", "string_agg", "sum", "total", "var", "var_samp", "variance",
];

/// With the options that polars uses.
pub(super) fn parse(sql: &str) -> Result<Vec<Statement>, ParserError> {
    let options = ParserOptions::new().with_trailing_commas(true);
    Parser::new(&GenericDialect).with_options(options).try_with_sql(sql)?.parse_statements()
}

/// The expression `template`, with `parts` in place of the names `a`, `b` and `c`.
pub(super) fn fill(template: &str, parts: &[&Expr]) -> Expr {
    let parsed =
        Parser::new(&GenericDialect).try_with_sql(template).and_then(|mut parser| parser.parse_expr());
    let mut filled = parsed.expect("a fixed template");
    let _ = visit_expressions_mut(&mut filled, |expr| {
        if let Some(place) = ["a", "b", "c"].into_iter().position(|name| bare_name(expr) == Some(name)) {
            *expr = Expr::Nested(Box::new(parts[place].clone()));
        }
        ControlFlow::<()>::Continue(())
    });
    Expr::Nested(Box::new(filled))
}

pub(super) fn query_of(body: SetExpr) -> Query {
    Query {
        with: None,
        body: Box::new(body),
        order_by: None,
        limit_clause: None,
        fetch: None,
        locks: Vec::new(),
        for_clause: None,
        settings: None,
        format_clause: None,
        pipe_operators: Vec::new(),
    }
}

/// `SELECT * FROM (source)`.
pub(super) fn select_all_from(source: SetExpr) -> Select {
    let template = Parser::new(&GenericDialect).try_with_sql("SELECT * FROM (SELECT 1) AS inner_rows");
    let mut select = template.and_then(|mut parser| parser.parse_select()).expect("a fixed template");
    if let TableFactor::Derived { subquery, .. } = &mut select.from[0].relation {
        *subquery.body = source;
    }
    select
}

pub(super) fn quoted(name: &str) -> Ident {
    Ident::with_quote('"', name)
}

/// The name, if the expression is one word.
pub(super) fn bare_name(expr: &Expr) -> Option<&str> {
    if let Expr::Identifier(name) = expr { Some(&name.value) } else { None }
}

/// `usec`, for both `usec` and `ops.usec`.
pub(super) fn column_name(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::CompoundIdentifier(parts) => parts.last().map(|name| name.value.as_str()),
        _ => bare_name(expr),
    }
}

/// `ops`, for `ops.usec`.
pub(super) fn table_name(expr: &Expr) -> Option<&str> {
    if let Expr::CompoundIdentifier(parts) = expr {
        parts.first().map(|name| name.value.as_str())
    } else {
        None
    }
}

/// The number, if the expression is a whole one.
pub(super) fn whole_number(expr: &Expr) -> Option<usize> {
    let Expr::Value(literal) = expr else { return None };
    if let Value::Number(digits, _) = &literal.value { digits.parse().ok() } else { None }
}

pub(super) fn function_name(function: &Function) -> String {
    function.name.to_string().to_lowercase()
}

/// `None` for `count(*)`.
pub(super) fn first_argument(function: &Function) -> Option<&Expr> {
    let FunctionArguments::List(list) = &function.args else { return None };
    if let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = list.args.first()? { Some(expr) } else { None }
}

pub(super) fn set_first_argument(function: &mut Function, value: Expr) {
    if let FunctionArguments::List(list) = &mut function.args {
        list.args[0] = FunctionArg::Unnamed(FunctionArgExpr::Expr(value));
    }
}

pub(super) fn is_aggregate_name(name: &str) -> bool {
    AGGREGATES.contains(&name)
}

/// Such as `sum(usec)`, but not `sum(usec) OVER ()`.
pub(super) fn is_aggregate(expr: &Expr) -> bool {
    matches!(expr, Expr::Function(call) if call.over.is_none() && is_aggregate_name(&function_name(call)))
}

pub(super) fn is_window(expr: &Expr) -> bool {
    matches!(expr, Expr::Function(call) if call.over.is_some())
}

pub(super) fn is_column(expr: &Expr) -> bool {
    column_name(expr).is_some()
}

/// `COLUMNS('pmu.*')` and `"^pmu.*$"` each stand for several columns.
pub(super) fn is_column_pattern(expr: &Expr) -> bool {
    matches!(expr, Expr::Function(call) if function_name(call) == "columns")
        || matches!(expr, Expr::Wildcard(_) | Expr::QualifiedWildcard(..))
        || column_name(expr).is_some_and(|name| name.starts_with('^'))
}

/// Whether the result has columns that the list does not spell out.
pub(super) fn has_wildcard(select: &Select) -> bool {
    let is_wildcard =
        |item: &SelectItem| matches!(item, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..));
    select.flavor == SelectFlavor::FromFirstNoSelect
        || select.projection.iter().any(is_wildcard)
        || contains(&select.projection, is_column_pattern)
}

pub(super) fn sort_keys(order: Option<&OrderBy>) -> &[OrderByExpr] {
    if let Some(OrderBy { kind: OrderByKind::Expressions(keys), .. }) = order { keys } else { &[] }
}

/// Whether any expression in `node` passes the test. Subqueries are not searched.
pub(super) fn contains(node: &impl Visit, test: impl Fn(&Expr) -> bool) -> bool {
    struct Search<F> {
        test: F,
        depth: usize,
    }

    impl<F: Fn(&Expr) -> bool> Visitor for Search<F> {
        type Break = ();

        fn pre_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
            self.depth += 1;
            ControlFlow::Continue(())
        }

        fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
            self.depth -= 1;
            ControlFlow::Continue(())
        }

        fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
            stop_if(self.depth == 0 && (self.test)(expr))
        }
    }

    node.visit(&mut Search { test, depth: 0 }).is_break()
}

/// Whether any part of the query reads columns that it does not name.
pub(super) fn uses_unnamed_columns(query: &Query) -> bool {
    struct Search;

    impl Visitor for Search {
        type Break = ();

        fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
            stop_if(has_whole_table(&query.body))
        }

        fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
            let mut constraints = joins::of(select).filter_map(|join| joins::constraint(&join.join_operator));
            stop_if(has_wildcard(select) || constraints.any(|found| *found == JoinConstraint::Natural))
        }

        fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<()> {
            stop_if(
                matches!(table, TableFactor::Table { alias: Some(alias), .. } if !alias.columns.is_empty()),
            )
        }

        fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
            stop_if(is_column_pattern(expr))
        }
    }

    query.visit(&mut Search).is_break()
}

/// As in `TABLE ops`.
fn has_whole_table(body: &SetExpr) -> bool {
    match body {
        SetExpr::SetOperation { left, right, .. } => has_whole_table(left) || has_whole_table(right),
        _ => matches!(body, SetExpr::Table(_)),
    }
}

/// Calls `rewrite` on each expression, the inner ones first. What it puts in place is not visited.
pub(super) fn rewrite_expressions(
    node: &mut impl VisitMut,
    mut rewrite: impl FnMut(&mut Expr) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    result_of(visit_expressions_mut(node, |expr| flow_of(rewrite(expr))))
}

fn stop_if(is_found: bool) -> ControlFlow<()> {
    if is_found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

pub(super) fn flow_of(result: Result<(), Refusal>) -> ControlFlow<Refusal> {
    result.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}

pub(super) fn result_of(flow: ControlFlow<Refusal>) -> Result<(), Refusal> {
    flow.break_value().map_or(Ok(()), Err)
}
