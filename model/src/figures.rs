//! Numbers as people read them, spelled one way in tables, findings and the TUI.

use crate::{USEC_PER_MSEC, USEC_PER_SECOND};

/// What stands for a figure that the log does not give.
pub const UNKNOWN: &str = "?";
/// The bytes in a KiB.
pub const BYTES_PER_KIB: u64 = 1 << 10;
/// The bytes in a MiB.
pub const BYTES_PER_MIB: u64 = 1 << 20;
/// Turns a fraction of 1 into percent.
pub const PERCENT: f64 = 100.0;
/// With one decimal, a figure from here on is written as 100 or more.
pub const ROUNDS_TO_HUNDRED: f64 = 99.95;
/// With three digits, a figure from here on is written as 1,000 or more.
const ROUNDS_TO_THOUSAND: f64 = 999.5;
const DIGITS_IN_GROUP: usize = 3;
const BYTES_PER_KB: f64 = 1000.0;

/// Spells a figure, or gives [`UNKNOWN`] if there is none.
pub fn or_unknown<T>(value: Option<T>, spell: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| UNKNOWN.to_owned(), spell)
}

/// `1,156,308`.
pub fn count(value: u64) -> String {
    let digits = value.to_string();
    let mut grouped = String::with_capacity(digits.len() + digits.len() / DIGITS_IN_GROUP);
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(DIGITS_IN_GROUP) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// `1 op`, `2 ops`, `2 batches`.
pub fn counted(value: u64, noun: &str) -> String {
    let ending = match value {
        1 => "",
        _ if noun.ends_with("ch") || noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", count(value))
}

/// Three significant digits, or all whole ones: `0.0123`, `1.23`, `12.3`, `1,234`.
pub fn number(value: f64) -> String {
    const SIGNIFICANT_DIGITS: f64 = 3.0;
    const MAX_DECIMALS: f64 = 4.0;
    /// Makes 9.996, which rounds to 10.0, count as having two whole digits.
    const ROUNDING_UP: f64 = 1.0005;
    let size = value.abs();
    if !size.is_finite() {
        UNKNOWN.to_owned()
    } else if size >= ROUNDS_TO_HUNDRED || size == 0.0 {
        format!("{}{}", if value < 0.0 { "-" } else { "" }, count(size.round() as u64))
    } else {
        let whole_digits = (size * ROUNDING_UP).log10().floor() + 1.0;
        let decimals = (SIGNIFICANT_DIGITS - whole_digits).clamp(1.0, MAX_DECIMALS) as usize;
        format!("{value:.decimals$}")
    }
}

/// `7 µs`, `36.4 ms`, `1.16 s`.
pub fn duration(usec: f64) -> String {
    let millisecond = USEC_PER_MSEC as f64;
    let second = USEC_PER_SECOND as f64;
    match usec.abs() {
        size if size >= ROUNDS_TO_THOUSAND * millisecond => format!("{} s", number(usec / second)),
        size if size >= ROUNDS_TO_THOUSAND => format!("{} ms", number(usec / millisecond)),
        _ if usec.fract() == 0.0 => format!("{usec:.0} µs"),
        _ => format!("{} µs", number(usec)),
    }
}

/// A fraction of 1 as `39.1%`.
pub fn percent(fraction: f64) -> String {
    or_unknown(fraction.is_finite().then_some(fraction), |fraction| format!("{:.1}%", fraction * PERCENT))
}

/// Memory sizes, in powers of 1024: `7.56 MiB`.
pub fn memory(bytes: u64) -> String {
    scaled(bytes, BYTES_PER_KIB as f64, ["KiB", "MiB", "GiB"])
}

/// Bytes moved, in powers of 1000 like GB/s: `25.1 MB`.
pub fn traffic(bytes: u64) -> String {
    scaled(bytes, BYTES_PER_KB, ["kB", "MB", "GB"])
}

fn scaled(bytes: u64, step: f64, units: [&str; 3]) -> String {
    let sizes = (1..).zip(units).map(|(power, unit)| (bytes as f64 / step.powi(power), unit));
    match sizes.take_while(|(size, _)| *size >= 1.0).last() {
        Some((size, unit)) => format!("{} {unit}", number(size)),
        None => format!("{bytes} B"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits_and_their_unit() {
        assert_eq!([number(0.01234), number(9.999), number(-1234.6)], ["0.0123", "10.0", "-1,235"]);
        assert_eq!([duration(7.0), duration(36413.0), duration(1156308.0)], ["7 µs", "36.4 ms", "1.16 s"]);
        assert_eq!([memory(512), memory(8 << 20), traffic(25_100_000)], ["512 B", "8.00 MiB", "25.1 MB"]);
        assert_eq!([counted(1, "op"), counted(7413, "batch")], ["1 op", "7,413 batches"]);
    }
}
