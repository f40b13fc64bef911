//! Puts the pieces of one line together.

use super::wrapping::{JoinedRecord, Wrapping, characters};
use crate::operands::Operands;
use crate::scan::{Record, Scanned};

/// Every choice of spaces is tried only for so many breaks.
const SEARCHED_BREAKS_LIMIT: usize = 5;

/// The line that the first `pieces` pieces make.
pub(super) struct Joined {
    pub(super) pieces: usize,
    pub(super) text: Vec<u8>,
}

/// `None` unless joining the pieces gives a record that the first one is not, or one with more keys.
pub(super) fn sample(pieces: &[&[u8]]) -> Option<JoinedRecord> {
    pieces.get(1)?;
    let keys_of_first = keys(pieces[0]);
    (2..=pieces.len()).find_map(|count| {
        let lengths = pieces[..count - 1].iter().map(|piece| characters(piece));
        let longest = lengths.clone().max()?;
        let joins = |wrapping| keys(&join(&pieces[..count], wrapping, 0)) > keys_of_first;
        let sample = JoinedRecord {
            shortest: lengths.min()?,
            longest,
            joins_without_spaces: keys(&pieces[..count].concat()) > keys_of_first,
            joins_with_spaces: joins(Wrapping { width: longest, between_words: true }),
        };
        let is_record = sample.joins_without_spaces
            || sample.joins_with_spaces
            || joins(Wrapping { width: longest, between_words: false });
        is_record.then_some(sample)
    })
}

/// The record with the most keys that the pieces make, if it takes more than the first piece.
pub(super) fn record(pieces: &[&[u8]], wrapping: Wrapping) -> Option<Joined> {
    let mut best = None;
    let mut best_keys = keys(pieces[0]);
    for count in 2..=pieces.len() {
        let text = join(&pieces[..count], wrapping, 0);
        let found = keys(&text);
        // A break inside the last number shows only in the width: the piece before it is full. If the piece after
        // it is full too, that piece is the start of the next line.
        let ends_a_number = wrapping.is_full(pieces[count - 2]) && !wrapping.is_full(pieces[count - 1]);
        if found > best_keys || (found.is_some() && found == best_keys && ends_a_number) {
            best = Some(Joined { pieces: count, text });
            best_keys = found;
        }
    }
    let is_all_used = best.as_ref().is_some_and(|joined| joined.pieces == pieces.len());
    if is_all_used { best } else { with_other_spaces(pieces, wrapping, best_keys).or(best) }
}

/// For a break that the width does not explain, as where a space was dropped from the start of a line.
/// The fewest changes win.
fn with_other_spaces(pieces: &[&[u8]], wrapping: Wrapping, keys_to_beat: Option<usize>) -> Option<Joined> {
    let breaks = (pieces.len() - 1).min(SEARCHED_BREAKS_LIMIT);
    let mut changes: Vec<u32> = (1..1 << breaks).collect();
    changes.sort_by_key(|changed| changed.count_ones());
    (2..=breaks + 1).rev().find_map(|count| {
        let texts = changes.iter().filter(|changed| **changed < 1 << (count - 1));
        let mut texts = texts.map(|changed| join(&pieces[..count], wrapping, *changed));
        let text = texts.find(|text| keys(text) > keys_to_beat)?;
        // Generated text after the last figure would be read as part of any record.
        let is_needed = keys(&text) > keys(&text[..text.len() - pieces[count - 1].len()]);
        is_needed.then_some(Joined { pieces: count, text })
    })
}

/// A line that is no record goes on for as long as its pieces fill the width.
pub(super) fn other_line(
    pieces: &[&[u8]],
    wrapping: Wrapping,
    trimmed_counts_as_full: bool,
) -> Option<Joined> {
    let goes_on = |piece: &[u8]| {
        let is_padded = piece.ends_with(b"   ");
        !is_padded
            && (wrapping.is_full(piece) || (trimmed_counts_as_full && wrapping.may_have_been_full(piece)))
    };
    let count = pieces.len().min(1 + pieces.iter().take_while(|piece| goes_on(piece)).count());
    (count > 1).then(|| Joined { pieces: count, text: join(&pieces[..count], wrapping, 0) })
}

/// `changed` has a bit for each break. A set bit overrules the likely number of spaces there: one space becomes
/// none, and any other number becomes one.
fn join(pieces: &[&[u8]], wrapping: Wrapping, changed: u32) -> Vec<u8> {
    let mut text = pieces[0].to_vec();
    for (index, pair) in pieces.windows(2).enumerate() {
        let is_kept = wrapping.between_words && pair[1].starts_with(b" ");
        let likely = if is_kept { 0 } else { wrapping.spaces_after(pair[0]) };
        let spaces = if changed >> index & 1 == 1 { usize::from(likely != 1) } else { likely };
        text.resize(text.len() + spaces, b' ');
        text.extend_from_slice(pair[1]);
    }
    text
}

/// How many optional keys the text has, if it is one whole record.
fn keys(text: &[u8]) -> Option<usize> {
    let scanned = Scanned::of(text.to_vec());
    let [line] = &scanned.lines[..] else { return None };
    let Some(detail) = scanned.detail(line) else { return line.is_record().then_some(0) };
    let operands = String::from_utf8_lossy(scanned.operands(line, &detail).text);
    let is_op = matches!(line.record, Record::Op(_) | Record::UsualOp(_));
    (!is_op || Operands::split(&operands).is_some()).then(|| detail.timings.optional_keys())
}
