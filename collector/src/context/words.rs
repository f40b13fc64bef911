//! Finds the text or the number that follows a phrase in a line.

/// Empty if `mark` is not there.
pub(super) fn after<'a>(line: &'a str, mark: &str) -> &'a str {
    line.split_once(mark).map_or("", |(_, rest)| rest)
}

/// Empty if `mark` is not there. A landmark's form checks only the text after the last `mark`.
pub(super) fn after_last<'a>(line: &'a str, mark: &str) -> &'a str {
    line.rsplit_once(mark).map_or("", |(_, rest)| rest)
}

/// The number that follows `mark`, past any spaces and `=`.
pub(super) fn number_after<T: std::str::FromStr>(line: &str, mark: &str) -> Option<T> {
    let rest = after(line, mark).trim_start_matches([' ', '=']);
    rest.split(|c: char| !c.is_ascii_digit() && c != '.').next()?.trim_end_matches('.').parse().ok()
}
