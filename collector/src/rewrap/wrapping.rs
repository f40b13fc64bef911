//! How a log's lines were broken, as the records that could be put together show it.

/// A line can have lost this many spaces at its end. Two stand together where a tensor has no name.
const TRIMMED_SPACES_LIMIT: usize = 2;

/// A record that was put together before the width was known.
#[derive(Clone, Copy)]
pub(super) struct JoinedRecord {
    /// Of the pieces other than the last, in characters.
    pub(super) shortest: usize,
    pub(super) longest: usize,
    /// Whether it is also a record if nothing is put between its pieces.
    pub(super) joins_without_spaces: bool,
    /// Whether it is also a record if a space is put at every break.
    pub(super) joins_with_spaces: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Wrapping {
    /// In characters.
    pub(super) width: usize,
    /// Lines were broken at spaces, which were dropped. Otherwise they were broken wherever they were full.
    pub(super) between_words: bool,
}

impl Wrapping {
    /// `None` without samples.
    pub(super) fn of(samples: &[JoinedRecord]) -> Option<Self> {
        let width = samples.iter().map(|sample| sample.longest).max()?;
        let with_spaces = samples.iter().filter(|sample| sample.joins_with_spaces).count();
        let without_spaces = samples.iter().filter(|sample| sample.joins_without_spaces).count();
        let is_ragged = samples.iter().any(|sample| sample.shortest + TRIMMED_SPACES_LIMIT < width);
        Some(Self { width, between_words: is_ragged && with_spaces > without_spaces })
    }

    /// Some tools count bytes. But a terminal counts characters, and that comes first where both fit.
    pub(super) fn is_full(self, piece: &[u8]) -> bool {
        let length = characters(piece);
        let is_full_of_bytes = piece.len() == self.width && length + TRIMMED_SPACES_LIMIT < self.width;
        !self.between_words && (length == self.width || is_full_of_bytes)
    }

    /// Whether the piece was full before it lost any spaces at its end.
    pub(super) fn may_have_been_full(self, piece: &[u8]) -> bool {
        self.is_full(piece) || (!self.between_words && self.spaces_after(piece) > 0)
    }

    /// How many spaces were most likely dropped at the break after this piece.
    pub(super) fn spaces_after(self, piece: &[u8]) -> usize {
        if piece.ends_with(b" ") || self.is_full(piece) {
            return 0;
        }
        if self.between_words {
            // Some tools also break a word after its hyphen.
            return usize::from(!matches!(piece, [.., letter, b'-'] if letter.is_ascii_alphabetic()));
        }
        let missing = self.width.saturating_sub(characters(piece));
        if missing <= TRIMMED_SPACES_LIMIT { missing } else { 0 }
    }
}

pub(super) fn characters(text: &[u8]) -> usize {
    if text.is_ascii() { text.len() } else { String::from_utf8_lossy(text).chars().count() }
}
