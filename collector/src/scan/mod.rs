//! Sorts a chunk's lines into records. This is the hot loop: it allocates nothing for a line.

mod colours;
mod cursor;
mod keyword;
mod operand_texts;
mod quoted;
mod record;
mod timings;
mod usual;

use std::borrow::Cow;

use hexprof_model::Note;
use memchr::{memchr, memchr3, memrchr};

pub(crate) use cursor::Cursor;
pub(crate) use keyword::{KEYWORDS, find_keyword};
pub(crate) use operand_texts::{CachedNode, NodeCache, OperandText};
pub(crate) use record::{COLONS_IN_FOUR_DIMS, Detail, Record, TraceEvent, event_name, is_name};
pub(crate) use timings::Timings;

use self::keyword::OP_KEYWORD;
use self::operand_texts::OperandTexts;
use self::record::Details;
use self::usual::{Usual, UsualLine, UsualOp};
use crate::chunk::Chunk;

#[derive(Clone, Copy, Debug)]
pub(crate) struct ScannedLine {
    /// How many newlines of the chunk come before it.
    pub(crate) index: u32,
    start: u32,
    /// Where the record starts. The word before that names the session.
    keyword: u32,
    end: u32,
    /// The chunk's previous record names the same session.
    pub(crate) same_session: bool,
    pub(crate) record: Record,
}

impl ScannedLine {
    pub(crate) fn is_record(&self) -> bool {
        !matches!(self.record, Record::Damaged | Record::Other)
    }

    pub(crate) fn range(&self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Default)]
pub(crate) struct Scanned {
    pub(crate) chunk: Chunk,
    /// Blank lines are left out. Two records glued together are two of these.
    pub(crate) lines: Vec<ScannedLine>,
    details: Vec<Detail>,
    pub(crate) usual: Usual,
    pub(crate) newlines: u32,
    /// Some line is not a record, so it may be a piece of one.
    pub(crate) has_other_lines: bool,
    /// Some unusual line has a quotation mark, so it may be a logger's record.
    has_quotes: bool,
    /// Kept from one chunk to the next.
    operand_texts: OperandTexts,
}

impl Scanned {
    pub(crate) fn of(text: Vec<u8>) -> Self {
        let mut scanned = Self { chunk: Chunk { text, ..Chunk::default() }, ..Self::default() };
        scanned.scan();
        scanned
    }

    pub(crate) fn text(&self, line: &ScannedLine) -> &[u8] {
        &self.chunk.text[line.range()]
    }

    /// What stands before the record: timestamps, tags, glued text, and last the session.
    pub(crate) fn prefix(&self, line: &ScannedLine) -> &[u8] {
        &self.chunk.text[line.start as usize..line.keyword as usize]
    }

    pub(crate) fn record_text(&self, line: &ScannedLine) -> &[u8] {
        &self.chunk.text[line.keyword as usize..line.end as usize]
    }

    /// Of an op or batch line.
    pub(crate) fn detail(&self, line: &ScannedLine) -> Option<Cow<'_, Detail>> {
        match line.record {
            Record::Op(index) | Record::BatchStart(index) | Record::BatchEnd(index) => {
                Some(Cow::Borrowed(&self.details[index as usize]))
            }
            Record::UsualOp(index) => {
                let op = &self.usual.ops[index as usize];
                let end = OP_KEYWORD.len() + self.operand_texts.length(op.entry as usize);
                let timings = op.timings(self.usual.pmu_of(op));
                Some(Cow::Owned(Detail { operands: OP_KEYWORD.len()..end, entry: Some(op.entry), timings }))
            }
            Record::Event(_) | Record::Damaged | Record::Other => None,
        }
    }

    #[inline]
    pub(crate) fn node_cache(&self, op: &UsualOp) -> &NodeCache {
        self.operand_texts.cache(op.entry as usize)
    }

    #[inline]
    pub(crate) fn operands(&self, line: &ScannedLine, detail: &Detail) -> OperandText<'_> {
        let cache = detail.entry.map(|entry| self.operand_texts.cache(entry as usize));
        OperandText { text: &self.record_text(line)[detail.operands.clone()], cache }
    }

    /// The stream ended in this line, so its last figure may be cut.
    pub(crate) fn is_unterminated(&self, line: &ScannedLine) -> bool {
        line.end as usize == self.chunk.text.len()
    }

    pub(crate) fn scan(&mut self) {
        /// An application's logger can write into a container's.
        const NESTED_LOGGERS_LIMIT: usize = 3;
        self.scan_without_colours();
        for _ in 0..NESTED_LOGGERS_LIMIT {
            if !self.has_quotes || !quoted::unquote_lines(&mut self.chunk.text) {
                break;
            }
            self.scan_without_colours();
        }
    }

    fn scan_without_colours(&mut self) {
        self.operand_texts.bound();
        if !self.scan_with(|text| memchr3(b'\n', colours::ESCAPE, 0, text)) {
            colours::strip_colours_and_nulls(&mut self.chunk.text);
            self.scan_with(|text| memchr(b'\n', text));
        }
    }

    /// False, and unfinished, if `find_end` stops at anything but a newline.
    fn scan_with(&mut self, find_end: fn(&[u8]) -> Option<usize>) -> bool {
        self.lines.clear();
        self.details.clear();
        self.usual.clear();
        let text = &self.chunk.text[..];
        let mut scanner = Scanner {
            text,
            lines: &mut self.lines,
            details: Details { list: &mut self.details, texts: &mut self.operand_texts },
            usual: &mut self.usual,
            index: 0,
            keyword_column: 0,
            session: b"\n",
            session_word: 0,
            has_other_lines: false,
            has_quotes: false,
        };
        let mut start = 0;
        while let Some(length) = find_end(&text[start..]) {
            if text[start + length] != b'\n' {
                return false;
            }
            scanner.line(start, start + length);
            scanner.index += 1;
            start = scanner.usual_lines(start + length + 1);
        }
        scanner.line(start, text.len());
        self.newlines = scanner.index;
        self.has_other_lines = scanner.has_other_lines;
        self.has_quotes = scanner.has_quotes;
        true
    }
}

struct Scanner<'a> {
    text: &'a [u8],
    lines: &'a mut Vec<ScannedLine>,
    details: Details<'a>,
    usual: &'a mut Usual,
    index: u32,
    /// Nearly every line has its keyword where the last one had it, which saves the search.
    keyword_column: usize,
    /// The previous record's session word, with the spaces on both sides.
    session: &'a [u8],
    /// The eight bytes that end with it, or 0.
    session_word: u64,
    has_other_lines: bool,
    has_quotes: bool,
}

impl Scanner<'_> {
    /// Reads on while lines have a usual form. Gives the start of the first that has not.
    #[inline(never)]
    fn usual_lines(&mut self, mut start: usize) -> usize {
        let text = self.text;
        let column = self.keyword_column;
        while let Some((prefix, rest)) = text[start..].split_at_checked(column)
            && prefix.last() == Some(&b' ')
            && usual::starts_plain(&text[start..], column)
            && let Some(UsualLine { record, rest }) = self.usual.record(rest, self.details.texts)
        {
            let end = text.len() - rest.len();
            self.push_record(start, start + column, end, record);
            start = end + 1 + usize::from(text[end] == b'\r');
            self.index += 1;
        }
        start
    }

    fn line(&mut self, start: usize, mut end: usize) {
        while end > start && self.text[end - 1] == b'\r' {
            end -= 1;
        }
        let line = &self.text[start..end];
        self.has_quotes = self.has_quotes || memchr(b'"', line).is_some();
        let guessed = line.get(self.keyword_column.wrapping_sub(1)) == Some(&b' ');
        if guessed
            && let Some(record) = record::parse_from_keyword(&line[self.keyword_column..], &mut self.details)
        {
            self.push_record(start, start + self.keyword_column, end, record);
        } else if start < end {
            self.unusual_line(start, end);
        }
    }

    #[inline(never)]
    fn unusual_line(&mut self, start: usize, end: usize) {
        let line = &self.text[start..end];
        let Some(column) = find_keyword(line).or_else(|| record::find_keywordless_op(line)) else {
            let damaged = record::has_timings(line)
                || record::has_mangled_keyword(line)
                || record::starts_keywordless_op(line);
            return self.push_other(start, end, damaged && !line.starts_with(Note::PREFIX.as_bytes()));
        };
        let usual = self.usual.record(&self.text[start + column..], self.details.texts);
        let record = usual.map(|usual| usual.record);
        if let Some(record) = record.or_else(|| record::parse(&line[column..], &mut self.details)) {
            self.keyword_column = column;
            return self.push_record(start, start + column, end, record);
        }
        // Ordinary text that only mentions a keyword is not a damaged record.
        let after_keyword = line[column..].splitn(2, |byte| *byte == b' ').nth(1).unwrap_or_default();
        let is_prose = keyword::has_keyword_at(line, column)
            && after_keyword.first().is_some_and(|byte| !byte.is_ascii_uppercase() && *byte != b'n');
        self.push_other(start, end, !is_prose);
        if let Some(rest) = glued_record(line, column) {
            self.unusual_line(start + rest, end);
        }
    }

    #[inline(always)]
    #[expect(clippy::inline_always, reason = "a call for each line is a tenth of the scan")]
    fn push_record(&mut self, start: usize, keyword: usize, end: usize, record: Record) {
        let prefix = &self.text[start..keyword];
        let word = prefix.last_chunk().map(|word| u64::from_le_bytes(*word));
        let same_session = match word.filter(|_| self.session.len() <= size_of::<u64>()) {
            Some(word) => {
                (word ^ self.session_word) >> (u64::BITS - u8::BITS * self.session.len() as u32) == 0
            }
            None => prefix.ends_with(self.session),
        };
        if !same_session {
            let space = memrchr(b' ', &prefix[..prefix.len().saturating_sub(1)]);
            self.session = space.map_or(b"\n", |space| &prefix[space..]);
            self.session_word = word.filter(|_| space.is_some()).unwrap_or(0);
        }
        let start = start as u32;
        let keyword = keyword as u32;
        let end = end as u32;
        self.lines.push(ScannedLine { index: self.index, start, keyword, end, same_session, record });
    }

    fn push_other(&mut self, start: usize, end: usize, damaged: bool) {
        let record = if damaged { Record::Damaged } else { Record::Other };
        let start = start as u32;
        let end = end as u32;
        self.lines.push(ScannedLine {
            index: self.index,
            start,
            keyword: end,
            end,
            same_session: false,
            record,
        });
        self.has_other_lines = true;
    }
}

/// A line that was cut can run straight into the next. Gives where the last of them begins, at the latest.
pub(crate) fn glued_record(line: &[u8], first_keyword: usize) -> Option<usize> {
    const PREFIX_ROOM: usize = 48;
    let mut previous = None;
    let mut last = first_keyword;
    while let Some(next) = line.get(last + 1..).and_then(find_keyword) {
        previous = Some(last);
        last = last + 1 + next;
    }
    Some((previous? + 1).max(last.saturating_sub(PREFIX_ROOM)))
}
