//! The time axis. Ticks are round distances from the left edge, since a time such as 52.000013 s is too long
//! to repeat.

use std::ops::Range;

use hexprof_model::figures::{count, duration};

use super::viewport::length;

const COLUMNS_PER_TICK: u64 = 11;
/// A step between ticks is one of these, times a power of ten.
const ROUND_DIGITS: [u64; 3] = [1, 2, 5];
/// These are in nanoseconds.
const MICROSECOND: u64 = 1000;
const MILLISECOND: u64 = 1000 * MICROSECOND;
const SECOND: u64 = 1000 * MILLISECOND;

/// `12.5 ms`, or `340 ns`.
pub(super) fn spell(nanoseconds: u64) -> String {
    if nanoseconds < MICROSECOND {
        format!("{nanoseconds} ns")
    } else {
        duration(nanoseconds as f64 / MICROSECOND as f64)
    }
}

/// A moment, to the microsecond: `1,204.530 ms`.
pub(super) fn moment(nanoseconds: u64) -> String {
    format!("{}.{:03} ms", count(nanoseconds / MILLISECOND), nanoseconds % MILLISECOND / MICROSECOND)
}

pub(super) fn ticks(time: &Range<u64>, columns: usize) -> String {
    let least = length(time) / (columns as u64 / COLUMNS_PER_TICK).max(1);
    let mut steps = (0..=u64::MAX.ilog10())
        .flat_map(|power| ROUND_DIGITS.map(|digit| digit.saturating_mul(10_u64.pow(power))));
    let step = steps.find(|step| *step >= least).unwrap_or(u64::MAX);
    let (divisor, unit) = [(SECOND, "s"), (MILLISECOND, "ms"), (MICROSECOND, "µs")]
        .into_iter()
        .find(|(size, _)| step >= *size)
        .unwrap_or((1, "ns"));
    let mut axis = vec!['─'; columns];
    for offset in (0..=length(time) / step).map(|tick| tick * step) {
        let column = (offset as f64 / length(time) as f64 * columns as f64) as usize;
        let label =
            if offset == 0 { "┬0".to_owned() } else { format!("┬{} {unit}", count(offset / divisor)) };
        if let Some(cells) = axis.get_mut(column..column + label.chars().count()) {
            cells.iter_mut().zip(label.chars()).for_each(|(cell, letter)| *cell = letter);
        }
    }
    axis.into_iter().collect()
}
