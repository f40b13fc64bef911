//! Refuses the joins that polars gets wrong.

use sqlparser::ast::{BinaryOperator, Expr, Join, JoinConstraint, JoinOperator, Select};

use super::{Refusal, syntax};

pub(super) fn of(select: &Select) -> impl Iterator<Item = &Join> {
    select.from.iter().flat_map(|table| &table.joins)
}

pub(super) fn constraint(operator: &JoinOperator) -> Option<&JoinConstraint> {
    use JoinOperator::{
        Anti, FullOuter, Inner, Join, Left, LeftAnti, LeftOuter, LeftSemi, Right, RightAnti, RightOuter,
        RightSemi, Semi,
    };
    match operator {
        Join(found) | Inner(found) | Left(found) | LeftOuter(found) | Right(found) | RightOuter(found)
        | FullOuter(found) | Semi(found) | LeftSemi(found) | RightSemi(found) | Anti(found)
        | LeftAnti(found) | RightAnti(found) => Some(found),
        _ => None,
    }
}

pub(super) fn check(select: &Select) -> Result<(), Refusal> {
    for Join { join_operator: operator, .. } in of(select) {
        let is_inner = matches!(operator, JoinOperator::Join(_) | JoinOperator::Inner(_));
        let keeps_right = matches!(
            operator,
            JoinOperator::Right(_) | JoinOperator::RightOuter(_) | JoinOperator::FullOuter(_)
        );
        match constraint(operator) {
            // The shared column would be null where only the right table has a row.
            Some(JoinConstraint::Using(_)) if keeps_right => {
                return Err("a RIGHT or FULL join cannot have USING: write ON, and coalesce the keys".into());
            }
            Some(JoinConstraint::On(condition)) => check_condition(condition, is_inner)?,
            _ => {}
        }
    }
    Ok(())
}

/// polars takes each equality for a pair of keys. With any other condition it joins as an inner join.
fn check_condition(condition: &Expr, is_inner: bool) -> Result<(), Refusal> {
    let is_right = match condition {
        Expr::Nested(inner) => return check_condition(inner, is_inner),
        Expr::BinaryOp { left, op: BinaryOperator::And, right } => {
            return check_condition(left, is_inner).and(check_condition(right, is_inner));
        }
        Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => {
            let is_on_right =
                |table: &str| syntax::contains(right, |part| syntax::table_name(part) == Some(table));
            let is_of_one_table =
                syntax::contains(left, |part| syntax::table_name(part).is_some_and(is_on_right));
            syntax::contains(left, syntax::is_column)
                && syntax::contains(right, syntax::is_column)
                && !is_of_one_table
        }
        _ => is_inner,
    };
    if is_right {
        return Ok(());
    }
    Err(format!(
        "polars cannot join on `{condition}`: apply it to one table before the join, or put it in WHERE"
    ))
}
