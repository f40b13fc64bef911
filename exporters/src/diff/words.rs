//! How changes and ops are spelled.

use hexprof_analyzer::diff::{Diff, Estimate, Figures, Measure, Per, Row, Section, Verdict};
use hexprof_model::Layout;
use hexprof_model::figures::{PERCENT, ROUNDS_TO_HUNDRED, UNKNOWN, count, duration, number};

/// No real name or shape is this long, and one that is must not fill a comment.
const MAX_TEXT_LENGTH: usize = 240;
/// With one decimal, a smaller figure is written as 0.
const ROUNDS_TO_TENTH: f64 = 0.05;
/// From this change on, in percent, a time is written as a multiple: ten times or more.
const TENFOLD_PERCENT: f64 = 900.0;
/// From this change on, in percent, the figure says nothing more than "infinite".
const INFINITE_PERCENT: f64 = 1e6;

pub(crate) fn clipped(text: &str) -> String {
    match text.char_indices().nth(MAX_TEXT_LENGTH) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// `+3.2%`, `-27%`; from ten times on, `12x`.
pub(crate) fn change(fraction: f64) -> String {
    match fraction * PERCENT {
        percent if percent >= INFINITE_PERCENT => "+∞".to_owned(),
        percent if percent >= TENFOLD_PERCENT => format!("{:.0}x", fraction + 1.0),
        percent if percent.abs() < ROUNDS_TO_TENTH => "0.0%".to_owned(),
        percent if percent.abs() < ROUNDS_TO_HUNDRED => format!("{percent:+.1}%"),
        percent => format!("{percent:+.0}%"),
    }
}

/// A change that has a verdict is never spelled as none.
pub(super) fn judged_change(fraction: f64, figures: &Figures) -> String {
    const MIN_DECIMALS: f64 = 2.0;
    const MAX_DECIMALS: f64 = 9.0;
    let percent = fraction * PERCENT;
    if !figures.estimate.verdict.is_decided() || percent.abs() >= ROUNDS_TO_TENTH {
        return change(fraction);
    }
    let decimals = (-percent.abs().log10()).ceil().clamp(MIN_DECIMALS, MAX_DECIMALS) as usize;
    format!("{percent:+.decimals$}%")
}

pub(super) fn interval(estimate: &Estimate) -> String {
    /// From here on, an interval's end is written without decimals.
    const ROUNDS_TO_TEN_PERCENT: f64 = 0.0995;
    let end = |end: f64| {
        if end.abs() < ROUNDS_TO_TEN_PERCENT || end >= TENFOLD_PERCENT / PERCENT {
            change(end)
        } else {
            format!("{:+.0}%", end * PERCENT)
        }
    };
    estimate.interval.map(|[low, high]| format!("{} to {}", end(low), end(high))).unwrap_or_default()
}

/// Whether the change is not that of the times beside it.
pub(super) fn is_starred(figures: &Figures) -> bool {
    figures.measure == Measure::Cycles && figures.before_usec.is_some() && figures.estimate.change.is_some()
}

pub(crate) fn change_of(figures: &Figures) -> String {
    match figures.estimate.change {
        Some(fraction) => {
            format!("{}{}", if is_starred(figures) { "*" } else { "" }, judged_change(fraction, figures))
        }
        None if figures.estimate.verdict == Verdict::Unclear => UNKNOWN.to_owned(),
        None => String::new(),
    }
}

/// A figure of a table, without a unit so that a reader can add them up. Only those under 100 get a decimal.
pub(super) fn amount(value: f64) -> String {
    const TENTHS: f64 = 10.0;
    match (value * TENTHS).round() / TENTHS {
        rounded if rounded.abs() >= ROUNDS_TO_HUNDRED => number(rounded),
        0.0 => "0".to_owned(),
        rounded => format!("{rounded:.1}"),
    }
}

pub(super) fn signed(value: f64) -> String {
    format!("{}{}", if value >= ROUNDS_TO_TENTH { "+" } else { "" }, amount(value))
}

/// A count in a pass, which need not be whole.
pub(crate) fn times(value: f64) -> String {
    const ROUNDING: f64 = 1e-6;
    if (value - value.round()).abs() < ROUNDING { count(value.round() as u64) } else { number(value) }
}

/// Before and after, with their unit.
pub(super) fn sides(figures: &Figures) -> [String; 2] {
    let spell = |value| {
        if figures.before_usec.is_some() { duration(value) } else { format!("{} cycles", number(value)) }
    };
    figures.sides().map(spell)
}

pub(super) fn per(section: &Section) -> &'static str {
    match section.per {
        Per::Token => "per token",
        Per::Op => "with each op run once",
        _ if section.figures.before_usec.is_none() => "per inference",
        _ => "per pass",
    }
}

/// What the figures of a profile's nodes are.
pub(super) fn node_cycles(diff: &Diff) -> &'static str {
    if diff.after.critical_path {
        "mean cycles of the critical path,"
    } else {
        "mean cycles summed over threads,"
    }
}

/// A node's cycles are work and not time.
pub(super) fn verdict(figures: &Figures) -> &'static str {
    match figures.estimate.verdict {
        Verdict::Slower if figures.before_usec.is_none() => "more work",
        Verdict::Faster if figures.before_usec.is_none() => "less work",
        verdict => verdict.name(),
    }
}

pub(crate) fn op(row: &Row) -> String {
    clipped(row.node.as_ref().unwrap_or(&row.op))
}

pub(crate) fn shape(row: &Row) -> String {
    let layout = row.layout.filter(|layout| *layout != Layout::Contiguous).map(|layout| layout.to_string());
    let parts: Vec<String> = [row.dims.clone(), row.types.clone(), layout].into_iter().flatten().collect();
    clipped(&parts.join(", "))
}

pub(super) fn op_and_dims(row: &Row) -> String {
    clipped(format!("{} {}", op(row), row.dims.as_deref().unwrap_or_default()).trim_end())
}

pub(crate) fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().map(|first| first.to_uppercase().chain(letters).collect()).unwrap_or_default()
}
