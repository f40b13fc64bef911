//! Keeps text from a log or a user from controlling the terminal.

use std::borrow::Cow;
use std::ops::RangeInclusive;

/// Unicode's line and paragraph separators, and its embeddings and overrides of the writing direction.
const SEPARATORS_AND_OVERRIDES: RangeInclusive<char> = '\u{2028}'..='\u{202e}';
const DIRECTION_ISOLATES: RangeInclusive<char> = '\u{2066}'..='\u{2069}';

/// Whether it is a control or direction character, which a terminal would obey.
pub fn steers(c: char) -> bool {
    c.is_control() || SEPARATORS_AND_OVERRIDES.contains(&c) || DIRECTION_ISOLATES.contains(&c)
}

/// Spells out the characters that steer a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(steers) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    Cow::Owned(safe)
}
