//! A sweep over a case file: each shape's best variant, and each variant as the rule for all.

use hexprof_analyzer::diff::{Rules, ShapeTimes};
use hexprof_model::figures::{count, counted, duration, or_unknown, percent};

use super::words;
use crate::document::{Column, Document, Table};

/// The best variant for each shape, and how each variant does on all shapes. It is empty unless there are
/// several shapes.
pub fn rules(rules: &Rules) -> Document {
    let mut page = Document::new();
    if rules.shapes.len() < 2 {
        return page;
    }
    page.heading("Each shape's best").table(shapes(rules));
    page.heading("One value for all shapes").table(costs(rules));
    if let Some(rule) = rules.best_rule.map(|index| &rules.rules[index]) {
        page.paragraph(format!(
            "The best single value is {}. It takes {} more time than each shape's own best.",
            words::clipped(&rule.variant),
            or_unknown(rule.total_cost.map(|cost| cost.max(0.0)), percent)
        ));
    }
    page.note(
        "A shape's best is the baseline unless another is faster beyond noise. Costs are against that best.",
    );
    page
}

fn title(shape: &ShapeTimes) -> String {
    format!("{} {}", shape.op, shape.dims.as_deref().unwrap_or_default())
}

fn shapes(rules: &Rules) -> Table {
    let mut table = Table::new([
        Column::code("op"),
        Column::code("best"),
        Column::number("time"),
        Column::number("baseline"),
        Column::code("dims").foldable(),
        Column::code("types").foldable(),
    ]);
    for shape in &rules.shapes {
        table.row([
            shape.op.clone(),
            words::clipped(&rules.rules[shape.best].variant),
            or_unknown(shape.usec[shape.best], duration),
            or_unknown(shape.usec[0], duration),
            shape.dims.clone().unwrap_or_default(),
            shape.types.clone().unwrap_or_default(),
        ]);
    }
    table
}

fn costs(rules: &Rules) -> Table {
    let mut table = Table::new([
        Column::code("variant"),
        Column::number("best for"),
        Column::number("total cost"),
        Column::number("worst cost"),
        Column::code("worst shape").foldable(),
    ]);
    for rule in &rules.rules {
        let not_run = || format!("{} not run", counted(rule.missing as u64, "shape"));
        table.row([
            words::clipped(&rule.variant),
            count(rule.best_for as u64),
            if rule.missing > 0 { not_run() } else { or_unknown(rule.total_cost, words::change) },
            rule.worst_cost.map(words::change).unwrap_or_default(),
            rule.worst_shape.map(|index| title(&rules.shapes[index])).unwrap_or_default(),
        ]);
    }
    table
}
