//! Single expressions that polars computes otherwise than SQL says.

use sqlparser::ast::{BinaryOperator, Expr, Value};

use super::Refusal;
use super::syntax::{self, fill};

/// polars gives these as 32-bit numbers, most without a sign, so `count(a) - count(b)` would wrap around.
/// `sum` is so for flags and constants.
#[rustfmt::skip]
const NARROW_RESULTS: [&str; 10] = [
    "array_length", "char_length", "count", "dense_rank", "length", "octet_length", "rank", "row_number",
    "strpos", "sum",
];

pub(super) fn rewrite(expr: &mut Expr) -> Result<(), Refusal> {
    *expr = match &*expr {
        Expr::Function(call) => {
            let name = syntax::function_name(call);
            let is_constant = |value: &Expr| {
                !syntax::contains(value, syntax::is_column)
                    && !syntax::contains(value, syntax::is_column_pattern)
            };
            if syntax::is_aggregate_name(&name)
                && name != "count"
                && syntax::first_argument(call).is_some_and(is_constant)
            {
                return Err(format!("`{call}` has no column in it: count rows with count(*)"));
            }
            if !NARROW_RESULTS.contains(&name.as_str()) {
                return Ok(());
            }
            let mut call = call.clone();
            // The constants of a CASE have 32 bits, and so has their sum.
            let is_case = |value: &&Expr| syntax::contains(*value, |part| matches!(part, Expr::Case { .. }));
            if let Some(value) = syntax::first_argument(&call).filter(is_case).filter(|_| name == "sum") {
                let value = widened(value);
                syntax::set_first_argument(&mut call, value);
            }
            widened(&Expr::Function(call))
        }
        Expr::Subquery(_) => {
            return Err("a subquery cannot stand for one value: use IN (SELECT …), or a CROSS JOIN".into());
        }
        // Without brackets, polars compares two constants by their spelling.
        Expr::BinaryOp { left, op: BinaryOperator::Eq | BinaryOperator::NotEq, .. }
            if matches!(**left, Expr::Value(_)) =>
        {
            fill("a", &[expr])
        }
        // These four are never null.
        Expr::IsTrue(flag) => fill("a IS NOT DISTINCT FROM true", &[flag]),
        Expr::IsNotTrue(flag) => fill("a IS DISTINCT FROM true", &[flag]),
        Expr::IsFalse(flag) => fill("a IS NOT DISTINCT FROM false", &[flag]),
        Expr::IsNotFalse(flag) => fill("a IS DISTINCT FROM false", &[flag]),
        // A remainder has the sign of what was divided.
        Expr::BinaryOp { left, op: BinaryOperator::Modulo, right } => {
            fill("sign(a) * (abs(a) % abs(b))", &[left, right])
        }
        // Printed side by side, two minus signs would start a comment.
        Expr::UnaryOp { op, expr: inner } if matches!(**inner, Expr::UnaryOp { .. }) => {
            Expr::UnaryOp { op: *op, expr: Box::new(Expr::Nested(inner.clone())) }
        }
        Expr::Value(literal) => match &literal.value {
            // polars reads `1.0e6`, but not `1e6`.
            Value::Number(digits, _) if digits.contains(['e', 'E']) && !digits.contains('.') => {
                Expr::value(Value::Number(digits.to_lowercase().replace('e', ".0e"), false))
            }
            _ => return Ok(()),
        },
        _ => return Ok(()),
    };
    Ok(())
}

/// A fraction stays as it is.
fn widened(number: &Expr) -> Expr {
    fill("a + CAST(0 AS BIGINT)", &[number])
}
