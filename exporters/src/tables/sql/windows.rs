//! Window functions with an `ORDER BY`.
//!
//! In SQL such an aggregate covers the rows up to the current one, and all rows that tie with it. polars
//! leaves the later ties out of a sum or a count, and gives `avg` and most others the whole partition.

use sqlparser::ast::{
    DuplicateTreatment, Expr, Function, FunctionArguments, Ident, NamedWindowDefinition, NamedWindowExpr,
    ObjectName, OrderBy, OrderByExpr, Select, WindowSpec, WindowType,
};

use super::{Refusal, syntax};

/// Puts the definitions of a `WINDOW` clause where they are used.
pub(super) fn spell_out_named(select: &mut Select, order: &mut Option<OrderBy>) -> Result<(), Refusal> {
    let definitions = std::mem::take(&mut select.named_window);
    let spell_out = |expr: &mut Expr| {
        if let Expr::Function(Function { over: Some(over), .. }) = expr {
            *over = WindowType::WindowSpec(resolve(over, &definitions)?);
        }
        Ok(())
    };
    syntax::rewrite_expressions(&mut select.projection, spell_out)?;
    syntax::rewrite_expressions(&mut select.qualify, spell_out)?;
    syntax::rewrite_expressions(order, spell_out)
}

/// A window can build only on those that are defined before it.
fn resolve(window: &WindowType, definitions: &[NamedWindowDefinition]) -> Result<WindowSpec, Refusal> {
    let named = |name: &Ident| {
        let place = definitions.iter().position(|definition| definition.0.value == name.value);
        let place = place.ok_or_else(|| format!("no window is called `{name}`"))?;
        let defined = match definitions[place].1.clone() {
            NamedWindowExpr::NamedWindow(other) => WindowType::NamedWindow(other),
            NamedWindowExpr::WindowSpec(spec) => WindowType::WindowSpec(spec),
        };
        resolve(&defined, &definitions[..place])
    };
    match window {
        WindowType::NamedWindow(name) => named(name),
        WindowType::WindowSpec(spec) => {
            let Some(base) = &spec.window_name else { return Ok(spec.clone()) };
            let mut whole = named(base)?;
            whole.partition_by.extend_from_slice(&spec.partition_by);
            whole.order_by.extend_from_slice(&spec.order_by);
            whole.window_frame.clone_from(&spec.window_frame);
            Ok(whole)
        }
    }
}

pub(super) fn rewrite(expr: &mut Expr) -> Result<(), Refusal> {
    let Expr::Function(call) = &*expr else { return Ok(()) };
    let Some(WindowType::WindowSpec(spec)) = &call.over else { return Ok(()) };
    let name = syntax::function_name(call);
    let refuse = |cure: &str| Err(format!("polars cannot compute `{call}`: {cure}"));
    let has_frame = spec.window_frame.is_some();
    if name == "last_value" {
        return refuse("use first_value with the opposite order");
    }
    if spec.order_by.iter().any(|key| key.options.nulls_first == Some(false)) {
        return refuse("in a window it sorts nulls first, so leave them out with WHERE");
    }
    if spec.order_by.is_empty() {
        if has_frame {
            return refuse("give the window an ORDER BY");
        }
        if spec.partition_by.is_empty() && syntax::is_aggregate_name(&name) {
            // polars drops an empty OVER (), and can then give one row in place of all.
            let whole = WindowSpec { partition_by: vec![syntax::fill("1", &[])], ..spec.clone() };
            *expr = Expr::Function(Function { over: Some(WindowType::WindowSpec(whole)), ..call.clone() });
        }
        return Ok(());
    }
    if !syntax::is_aggregate_name(&name) || name == "first" {
        return Ok(());
    }
    let is_distinct = matches!(&call.args, FunctionArguments::List(list) if list.duplicate_treatment == Some(DuplicateTreatment::Distinct));
    if is_distinct || call.filter.is_some() {
        return refuse("use CASE in place of FILTER, and no DISTINCT");
    }
    let running = Running { call, spec };
    let value = syntax::first_argument(call);
    *expr = match (name.as_str(), value) {
        ("count" | "sum" | "min" | "max" | "total", _) if has_frame => return Ok(()),
        ("count", _) => running.total("count", value),
        ("sum", Some(value)) => running.sum(value),
        ("avg", Some(value)) => {
            syntax::fill("a / b", &[&running.sum(value), &running.total("count", Some(value))])
        }
        ("min" | "max" | "total", _) => return refuse("end the window with ROWS UNBOUNDED PRECEDING"),
        _ => return refuse("leave out the window's ORDER BY, or export the table and use DuckDB"),
    };
    Ok(())
}

/// An aggregate over an ordered window.
struct Running<'a> {
    call: &'a Function,
    spec: &'a WindowSpec,
}

impl Running<'_> {
    /// Null until the first value that is not null.
    fn sum(&self, value: &Expr) -> Expr {
        let sum = self.total("sum", Some(&syntax::fill("coalesce(a, 0)", &[value])));
        syntax::fill("CASE WHEN a > 0 THEN b END", &[&self.total("count", Some(value)), &sum])
    }

    /// The total up to this row, plus that of its ties, minus those ties that the first part has counted.
    fn total(&self, name: &str, value: Option<&Expr>) -> Expr {
        if self.spec.window_frame.is_some() {
            return self.over(name, value, self.spec.clone());
        }
        // Both running totals must take the ties in the same order.
        let mut ties = self.spec.clone();
        let row = syntax::fill("row_number() OVER ()", &[]);
        ties.order_by.push(OrderByExpr { expr: row, ..self.spec.order_by[0].clone() });
        let so_far = self.over(name, value, ties.clone());
        ties.partition_by.extend(self.spec.order_by.iter().map(|key| key.expr.clone()));
        let ties_so_far = self.over(name, value, ties.clone());
        ties.order_by.clear();
        syntax::fill("a + (b - c)", &[&so_far, &self.over(name, value, ties), &ties_so_far])
    }

    fn over(&self, name: &str, value: Option<&Expr>, spec: WindowSpec) -> Expr {
        let mut call = self.call.clone();
        call.name = ObjectName::from(vec![Ident::new(name)]);
        call.over = Some(WindowType::WindowSpec(spec));
        if let Some(value) = value {
            syntax::set_first_argument(&mut call, value.clone());
        }
        Expr::Function(call)
    }
}
