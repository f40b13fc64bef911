//! The time axis. Ticks are round distances from the left edge, since a time such as 52.000013 s is too long
//! to repeat.

use std::ops::Range;

use hexprof_model::figures::{count, duration};

use super::viewport::length;

const COLUMNS_PER_TICK: u64 = 11;

/// `12.5 ms`, or `340 ns`.
pub(super) fn spell(nanoseconds: u64) -> String {
    if nanoseconds < 1000 { format!("{nanoseconds} ns") } else { duration(nanoseconds as f64 / 1e3) }
}

/// A moment, to the microsecond: `1,204.530 ms`.
pub(super) fn moment(nanoseconds: u64) -> String {
    format!("{}.{:03} ms", count(nanoseconds / 1_000_000), nanoseconds / 1000 % 1000)
}

pub(super) fn ticks(time: &Range<u64>, columns: usize) -> String {
    let least = length(time) / (columns as u64 / COLUMNS_PER_TICK).max(1);
    let mut steps =
        (0..20).flat_map(|power| [1, 2, 5].map(|digit: u64| digit.saturating_mul(10_u64.pow(power))));
    let step = steps.find(|step| *step >= least).unwrap_or(u64::MAX);
    let (divisor, unit) = [(1_000_000_000, "s"), (1_000_000, "ms"), (1000, "µs")]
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
