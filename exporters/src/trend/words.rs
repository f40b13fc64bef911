//! How a trend's series and changes are spelled.

use hexprof_analyzer::Phase;
use hexprof_analyzer::trend::{Change, Over, Series, Trend, TrendPoint};
use hexprof_model::Layout;
use hexprof_model::figures::{count, counted, duration, number, or_unknown};

use crate::diff::words::{change, clipped};

const CHANGES_NAMED: usize = 3;
/// What a pass gains with the context is given for this many keys.
pub(super) const KEYS_QUOTED: f64 = 1000.0;

pub(super) fn headline(trend: &Trend) -> String {
    if let Some(reason) = &trend.unanswered {
        return format!("No trend: {reason}.");
    }
    let changed = trend.series.iter().filter(|series| !series.changes.is_empty()).count() as u64;
    let Some(first) = trend.series.first() else { return "No op has two points.".to_owned() };
    match (trend.over, first.largest_change()) {
        (Over::Context, _) => growth(trend, first),
        (Over::Layer, None) => "No op takes longer in one layer than in the others, beyond noise.".to_owned(),
        (Over::Layer, Some(step)) => {
            format!(
                "{} between layers. Most: {} {}.",
                agree(changed, "differ"),
                title(first),
                told(first, step, trend.over)
            )
        }
        (_, Some(step)) => format!(
            "{} changed beyond drift. Most: {} {}.",
            counted(changed, "op group"),
            title(first),
            told(first, step, trend.over)
        ),
        (_, None) => match trend.passes.iter().find_map(|pass| Some((pass, pass.largest_change()?))) {
            Some((pass, step)) => format!(
                "No op changed beyond drift, but a whole pass did: {} {}.",
                pass.pass,
                told(pass, step, trend.over)
            ),
            None => format!("No op changed beyond drift in {}.", counted(first.points.len() as u64, "run")),
        },
    }
}

fn agree(groups: u64, verb: &str) -> String {
    format!("{} {verb}{}", counted(groups, "op group"), if groups == 1 { "s" } else { "" })
}

fn growth(trend: &Trend, first: &Series) -> String {
    let pass = trend.whole_pass_of(first).and_then(|pass| pass.usec_added_to_pass(KEYS_QUOTED));
    let in_pass = pass.map(|usec| format!(" A whole pass takes {} for each 1,000 keys.", more(usec)));
    format!(
        "{} moves most with the context ({}): {} for each key, in each execution.{}",
        name(first),
        first.pass,
        or_unknown(first.usec_per_unit, more),
        in_pass.unwrap_or_default()
    )
}

fn more(usec: f64) -> String {
    format!("{} {}", duration(usec.abs()), if usec < 0.0 { "less" } else { "more" })
}

/// What a point is.
pub(super) fn unit(over: Over) -> &'static str {
    match over {
        Over::Context => "keys",
        Over::Layer => "layer",
        _ => "run",
    }
}

pub(super) fn name(series: &Series) -> String {
    clipped(series.node.as_deref().or(series.op.as_deref()).unwrap_or("all ops"))
}

pub(super) fn shape(series: &Series) -> String {
    let layout =
        series.layout.filter(|layout| *layout != Layout::Contiguous).map(|layout| layout.to_string());
    let parts: Vec<String> =
        [series.dims.clone(), series.types.clone(), layout].into_iter().flatten().collect();
    clipped(&parts.join(", "))
}

/// Empty for a graph without phases.
pub(super) fn pass(series: &Series) -> String {
    if series.phase == Phase::Other { String::new() } else { series.pass.clone() }
}

pub(super) fn title(series: &Series) -> String {
    let pass = Some(pass(series)).filter(|pass| !pass.is_empty()).map(|pass| format!("({pass})"));
    let parts = [Some(name(series)), series.dims.as_deref().map(clipped), pass];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub(super) fn value(point: &TrendPoint) -> String {
    point
        .usec
        .map_or_else(|| or_unknown(point.cycles, |cycles| format!("{} cycles", number(cycles))), duration)
}

pub(super) fn label(point: &TrendPoint, over: Over) -> String {
    match over {
        Over::Context => format!("{} keys", count(point.x)),
        Over::Layer => format!("layer {}", point.label),
        _ => clipped(&point.label),
    }
}

/// `+30.0%`, and the kernel paths if they differ.
pub(super) fn size(series: &Series, step: &Change) -> String {
    let earlier = series.points[..step.at].iter().rev().find_map(|point| point.kernel.as_ref());
    let paths = earlier.zip(series.points[step.at].kernel.as_ref()).filter(|(before, after)| before != after);
    let paths = paths.map(|(before, after)| clipped(&format!(" ({before} → {after})")));
    change(step.fraction()) + &paths.unwrap_or_default()
}

fn told(series: &Series, step: &Change, over: Over) -> String {
    format!("{} at {}", size(series, step), label(&series.points[step.at], over))
}

/// Its steps, and the runs at which it came or went.
pub(super) fn changes(series: &Series, over: Over) -> String {
    let mut told: Vec<String> =
        series.changes.iter().take(CHANGES_NAMED).map(|step| told(series, step, over)).collect();
    told.extend(
        (series.changes.len() > CHANGES_NAMED)
            .then(|| format!("{} more", series.changes.len() - CHANGES_NAMED)),
    );
    let points = &series.points;
    let first = points.iter().position(|point| point.value().is_some());
    let last = points.iter().rposition(|point| point.value().is_some());
    told.extend(first.filter(|at| *at > 0).map(|at| format!("first in {}", label(&points[at], over))));
    told.extend(
        last.filter(|at| at + 1 < points.len()).map(|at| format!("last in {}", label(&points[at], over))),
    );
    told.join("; ")
}
