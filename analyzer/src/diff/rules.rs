//! A sweep shape by shape.
//!
//! The variant with the least total may lose badly on a small shape, and a planner with a number for each shape
//! is no use to its reviewers. So this gives each shape's best variant, and then what each variant would cost
//! if it were the rule for all shapes: in total, and on the shape where it does worst.

use hexprof_model::Layout;
use serde::Serialize;

use super::statistics::Verdict;
use super::variant::Variant;
use super::view::Row;

/// Each shape's best variant, and each variant as a rule.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Rules {
    /// The costliest first.
    pub shapes: Vec<ShapeTimes>,
    /// One for each variant that has a verdict, the baseline first.
    pub rules: Vec<Rule>,
    /// The index of the rule with the least total, among those that run every shape.
    pub best_rule: Option<usize>,
}

/// One shape under every variant.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ShapeTimes {
    /// Its name in the log.
    pub op: String,
    /// As the log prints them.
    pub dims: Option<String>,
    /// As the log prints them.
    pub types: Option<String>,
    /// That of its least orderly operand.
    pub layout: Option<Layout>,
    /// For each rule. `None` where that variant did not run it on the NPU.
    pub usec: Vec<Option<f64>>,
    /// For each rule, its time over the best one's, less 1.
    pub cost: Vec<Option<f64>>,
    /// The index of its best rule: the baseline, unless another is faster beyond noise.
    pub best: usize,
}

/// One variant for all shapes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Rule {
    /// Its name, such as `KNOB_CT=16`.
    pub variant: String,
    /// How many shapes it is the best for.
    pub best_for: usize,
    /// How many shapes it did not run. It then has no total.
    pub missing: usize,
    /// Its total over the sum of each shape's best, less 1.
    pub total_cost: Option<f64>,
    /// Its largest cost on one shape.
    pub worst_cost: Option<f64>,
    /// The index of that shape.
    pub worst_shape: Option<usize>,
}

impl Rules {
    /// Of the shapes that the baseline ran. Empty if no other variant has a verdict.
    pub(super) fn of(baseline: &str, variants: &[Variant]) -> Self {
        let diffs =
            variants.iter().filter_map(|variant| Some((variant.name.as_str(), variant.diff.as_ref()?)));
        let judged: Vec<_> = diffs.filter(|(_, diff)| diff.refused.is_none()).collect();
        let Some((_, first)) = judged.first() else { return Self::default() };
        let mut shapes = Vec::new();
        for row in first.rows.iter().filter(|row| row.figures.before_count > 0.0 && row.place.is_none()) {
            let section = &first.sections[row.section];
            let rows = judged.iter().map(|(_, diff)| {
                let is_it = |other: &&Row| {
                    is_same_shape(row, other) && diff.sections[other.section].is_of_same_kind(section)
                };
                diff.rows.iter().find(is_it).filter(|other| other.figures.after_count > 0.0)
            });
            shapes.push(ShapeTimes::of(row, &rows.collect::<Vec<_>>()));
        }
        shapes.sort_by(|a, b| b.usec[0].unwrap_or(0.0).total_cmp(&a.usec[0].unwrap_or(0.0)));
        let names = std::iter::once(baseline).chain(judged.iter().map(|(name, _)| *name));
        let rules: Vec<Rule> =
            names.enumerate().map(|(index, name)| Rule::of(name, index, &shapes)).collect();
        let totals = rules.iter().enumerate().filter_map(|(index, rule)| Some((index, rule.total_cost?)));
        let best_rule = totals.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index);
        Self { shapes, rules, best_rule }
    }
}

fn is_same_shape(a: &Row, b: &Row) -> bool {
    a.op == b.op && a.dims == b.dims && a.types == b.types && a.layout == b.layout && a.place == b.place
}

impl ShapeTimes {
    /// `others` has its row against each variant after the baseline.
    fn of(baseline: &Row, others: &[Option<&Row>]) -> Self {
        // A row's change may be in cycles, which are finer than whole microseconds.
        let before = baseline.figures.before_usec;
        let after = |row: Option<&Row>| Some(before? * (1.0 + row?.figures.estimate.change?));
        let usec: Vec<_> = std::iter::once(before).chain(others.iter().copied().map(after)).collect();
        let faster =
            (1..).zip(others).filter(|(_, row)| row.is_some_and(|row| row.verdict() == Verdict::Faster));
        let faster = faster.filter_map(|(index, _)| Some((index, usec[index]?)));
        let best = faster.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index);
        let least = usec[best].filter(|least| *least > 0.0);
        Self {
            op: baseline.op.clone(),
            dims: baseline.dims.clone(),
            types: baseline.types.clone(),
            layout: baseline.layout,
            cost: usec.iter().map(|usec| Some((*usec)? / least? - 1.0)).collect(),
            usec,
            best,
        }
    }
}

impl Rule {
    fn of(variant: &str, index: usize, shapes: &[ShapeTimes]) -> Self {
        let total: Option<f64> = shapes.iter().map(|shape| shape.usec[index]).sum();
        let least: f64 = shapes.iter().filter_map(|shape| shape.usec[shape.best]).sum();
        let costs = shapes.iter().enumerate().filter_map(|(at, shape)| Some((at, shape.cost[index]?)));
        let worst = costs.filter(|(_, cost)| *cost > 0.0).max_by(|a, b| a.1.total_cmp(&b.1));
        Self {
            variant: variant.to_owned(),
            best_for: shapes.iter().filter(|shape| shape.best == index).count(),
            missing: shapes.iter().filter(|shape| shape.usec[index].is_none()).count(),
            total_cost: total.filter(|_| least > 0.0).map(|total| total / least - 1.0),
            worst_cost: worst.map(|(_, cost)| cost),
            worst_shape: worst.map(|(at, _)| at),
        }
    }
}
