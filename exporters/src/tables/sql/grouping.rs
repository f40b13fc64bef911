//! Splits a query that has aggregates in two.
//!
//! polars computes the whole `SELECT` list inside each group, and sorts by what that list has left. So
//! `sum(sum(usec)) OVER ()` sees one group, and `ORDER BY count(*)` counts the groups. After the split, an
//! inner query computes only the keys and the aggregates, and an outer query does the rest on its rows.

use std::collections::HashSet;
use std::ops::ControlFlow;

use sqlparser::ast::{
    Expr, GroupByExpr, Ident, OrderBy, OrderByKind, Query, Select, SelectFlavor, SelectItem, SetExpr,
    VisitMut, VisitorMut,
};

use super::names::{self, Output};
use super::{Refusal, syntax};

pub(super) fn is_grouped(select: &Select) -> bool {
    !matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.is_empty())
        || syntax::contains(&select.projection, syntax::is_aggregate)
        || select.having.is_some()
}

pub(super) fn separate(
    select: &mut Select,
    order: &mut Option<OrderBy>,
    source_columns: &HashSet<String>,
) -> Result<(), Refusal> {
    let (GroupByExpr::All(modifiers) | GroupByExpr::Expressions(_, modifiers)) = &select.group_by;
    if !is_grouped(select) || !modifiers.is_empty() {
        return Ok(());
    }
    if syntax::contains(&select.qualify, syntax::is_aggregate) {
        return Err("QUALIFY cannot hold an aggregate: select it with AS, and use that name".into());
    }
    if syntax::has_wildcard(select) {
        return check_unsplit(select, order.as_ref());
    }
    let mut outputs = names::outputs(select);
    let keys = keys_of(select, &outputs, source_columns)?;
    let mut lifter = Lifter { key_count: keys.len(), lifted: keys, outputs: Vec::new(), depth: 0 };
    for output in &mut outputs {
        lifter.lift(&mut output.expr)?;
    }
    lifter.outputs = outputs;
    let mut having = select.having.take();
    lifter.lift(&mut having)?;
    if let Some(OrderBy { kind: OrderByKind::Expressions(keys), .. }) = order {
        keys.iter_mut().try_for_each(|key| lifter.lift_sort_key(&mut key.expr))?;
    }

    let distinct = select.distinct.take();
    let qualify = select.qualify.take();
    select.flavor = SelectFlavor::Standard;
    select.group_by = GroupByExpr::Expressions((0..lifter.key_count).map(inner_column).collect(), Vec::new());
    let inner_item = |(place, expr)| SelectItem::ExprWithAlias { expr, alias: inner_name(place) };
    select.projection = lifter.lifted.into_iter().enumerate().map(inner_item).collect();
    let outer_item =
        |output: Output| SelectItem::ExprWithAlias { expr: output.expr, alias: syntax::quoted(&output.name) };
    *select = Select {
        distinct,
        projection: lifter.outputs.into_iter().map(outer_item).collect(),
        selection: having,
        qualify,
        ..syntax::select_all_from(SetExpr::Select(Box::new(select.clone())))
    };
    Ok(())
}

/// The columns behind a `*` are not known here, so such a query stays whole.
fn check_unsplit(select: &Select, order: Option<&OrderBy>) -> Result<(), Refusal> {
    let sorts_by_aggregate = order.is_some_and(|order| syntax::contains(order, syntax::is_aggregate));
    let has_star = select.projection.iter().any(|item| matches!(item, SelectItem::Wildcard(_)));
    let mixes_rows_and_totals = has_star && syntax::contains(&select.projection, syntax::is_aggregate);
    if sorts_by_aggregate || mixes_rows_and_totals || syntax::contains(&select.projection, syntax::is_window)
    {
        return Err("this query has aggregates, so it must name its columns: spell out the `*`".into());
    }
    Ok(())
}

/// With positions, aliases and `ALL` spelled out.
fn keys_of(
    select: &Select,
    outputs: &[Output],
    source_columns: &HashSet<String>,
) -> Result<Vec<Expr>, Refusal> {
    let GroupByExpr::Expressions(keys, _) = &select.group_by else {
        let is_key = |expr: &Expr| {
            syntax::contains(expr, syntax::is_column)
                && !syntax::contains(expr, |part| syntax::is_aggregate(part) || syntax::is_window(part))
        };
        return Ok(outputs.iter().map(|output| output.expr.clone()).filter(is_key).collect());
    };
    let spell_out = |key: &Expr| {
        if let Some(position) = syntax::whole_number(key) {
            let output = position.checked_sub(1).and_then(|place| outputs.get(place));
            return output
                .map(|output| output.expr.clone())
                .ok_or(format!("GROUP BY {position} names no column"));
        }
        let alias = syntax::bare_name(key).filter(|name| !source_columns.contains(*name));
        Ok(outputs
            .iter()
            .find(|output| Some(&*output.name) == alias)
            .map_or(key, |output| &output.expr)
            .clone())
    };
    keys.iter().map(spell_out).collect()
}

fn inner_name(place: usize) -> Ident {
    Ident::new(format!("grouped_{place}"))
}

fn inner_column(place: usize) -> Expr {
    Expr::Identifier(inner_name(place))
}

/// `op` and `ops.op` are the same key.
fn is_same(left: &Expr, right: &Expr) -> bool {
    match (left, right) {
        (Expr::Nested(inner), other) | (other, Expr::Nested(inner)) => is_same(inner, other),
        (Expr::Identifier(name), other) | (other, Expr::Identifier(name)) => {
            syntax::column_name(other) == Some(&name.value)
        }
        _ => left.to_string().eq_ignore_ascii_case(&right.to_string()) && same_literals(left, right),
    }
}

/// Function names may differ in case, but text may not.
fn same_literals(left: &Expr, right: &Expr) -> bool {
    !syntax::contains(left, |part| {
        matches!(part, Expr::Value(_)) && !syntax::contains(right, |other| other == part)
    })
}

/// Moves keys and aggregates to the inner query, and leaves its columns in their place.
struct Lifter {
    /// The inner query's columns: the keys, and then the aggregates.
    lifted: Vec<Expr>,
    key_count: usize,
    /// The aliases that `HAVING` and `ORDER BY` may use.
    outputs: Vec<Output>,
    /// Above 0 inside a subquery, or inside what has just been put in place.
    depth: usize,
}

impl Lifter {
    fn lift(&mut self, node: &mut impl VisitMut) -> Result<(), Refusal> {
        syntax::result_of(node.visit(self))
    }

    /// A key that is a column of the result is named as such, since `DISTINCT ON` sees no others.
    fn lift_sort_key(&mut self, key: &mut Expr) -> Result<(), Refusal> {
        let names_output = |name: &str| {
            name.eq_ignore_ascii_case("all") || self.outputs.iter().any(|output| output.name == name)
        };
        if syntax::whole_number(key).is_some() || syntax::bare_name(key).is_some_and(names_output) {
            return Ok(());
        }
        self.lift(key)?;
        if let Some(output) = self.outputs.iter().find(|output| output.expr == *key) {
            *key = Expr::Identifier(syntax::quoted(&output.name));
        }
        Ok(())
    }

    fn replacement(&mut self, expr: &Expr) -> Result<Option<Expr>, Refusal> {
        if let Some(place) = self.lifted.iter().position(|lifted| is_same(lifted, expr)) {
            return Ok(Some(inner_column(place)));
        }
        if syntax::is_aggregate(expr) {
            if syntax::contains(expr, |part| {
                part != expr && (syntax::is_aggregate(part) || syntax::is_window(part))
            }) {
                return Err(format!(
                    "`{expr}` has one aggregate inside another: compute the inner one in WITH"
                ));
            }
            self.lifted.push(expr.clone());
            return Ok(Some(inner_column(self.lifted.len() - 1)));
        }
        if !syntax::is_column(expr) {
            return Ok(None);
        }
        match self.outputs.iter().find(|output| syntax::bare_name(expr) == Some(&output.name)) {
            Some(output) => Ok(Some(Expr::Nested(Box::new(output.expr.clone())))),
            None => Err(format!("`{expr}` must be in GROUP BY, or inside an aggregate such as max({expr})")),
        }
    }
}

impl VisitorMut for Lifter {
    type Break = Refusal;

    fn pre_visit_query(&mut self, _: &mut Query) -> ControlFlow<Refusal> {
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<Refusal> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Refusal> {
        if self.depth > 0 {
            self.depth += 1;
            return ControlFlow::Continue(());
        }
        syntax::flow_of(self.replacement(expr).map(|replacement| {
            if let Some(replacement) = replacement {
                *expr = replacement;
                self.depth = 1;
            }
        }))
    }

    fn post_visit_expr(&mut self, _: &mut Expr) -> ControlFlow<Refusal> {
        self.depth = self.depth.saturating_sub(1);
        ControlFlow::Continue(())
    }
}
