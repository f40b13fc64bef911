//! What one line holds, from its keyword on. No state, so any thread can read any line.

use std::ops::Range;
use std::sync::LazyLock;

use hexprof_model::EventKind;
use memchr::memmem::{self, Finder};
use memchr::{memchr_iter, memrchr};

use super::keyword::{OP_KEYWORD, find_keyword, has_keyword_at};
use super::operand_texts::OperandTexts;
use super::{Cursor, Timings};

/// The oldest dialect always prints four dims, as in `64:32:1:1`.
pub(crate) const COLONS_IN_FOUR_DIMS: usize = 3;
const MAX_NAME_BYTES: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Record {
    Event(TraceEvent),
    /// The number indexes the scan's details.
    Op(u32),
    /// The number indexes the scan's usual ops.
    UsualOp(u32),
    /// An OPBATCH line, which comes before its ops.
    BatchStart(u32),
    /// A `profile-batch` line, which comes after them.
    BatchEnd(u32),
    Damaged,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TraceEvent {
    /// `None` for a name that hexprof does not know; [`event_name`] reads it.
    pub(crate) kind: Option<EventKind>,
    pub(crate) stamp: u32,
    pub(crate) thread: u8,
    pub(crate) info: u16,
    pub(crate) is_stop: bool,
    /// A `trace-op` line, which follows the line of its op.
    pub(crate) follows_op: bool,
}

/// The parts of an op or batch line that are too large for every [`Record`] to make room for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Detail {
    /// From the op's name up to its timings, counted from the keyword.
    pub(crate) operands: Range<usize>,
    /// Their number among the texts that the scanner has met.
    pub(super) entry: Option<u32>,
    pub(crate) timings: Timings,
}

pub(super) struct Details<'a> {
    pub(super) list: &'a mut Vec<Detail>,
    pub(super) texts: &'a mut OperandTexts,
}

/// The oldest dialect has no keyword. Gives where its op's name starts, after the session's.
pub(crate) fn find_keywordless_op(line: &[u8]) -> Option<usize> {
    let head = &line[..super::keyword::KEYWORDLESS_TIMINGS.find(line)?];
    let after_tag = memmem::rfind(head, b"ggml-hex: ").map(|tag| tag + "ggml-hex: ".len());
    let session = after_tag.or_else(|| memmem::find(head, b"HTP"))?;
    Some(session + memchr::memchr(b' ', &head[session..])? + 1)
}

/// Without a keyword, such a line is the end of an op's.
pub(super) fn has_timings(line: &[u8]) -> bool {
    static USEC: LazyLock<Finder> = LazyLock::new(|| Finder::new("usec "));
    USEC.find_iter(line)
        .any(|at| [&b"|"[..], b" : ", b" : op-"].iter().any(|lead| line[..at].ends_with(lead)))
}

/// Whether this is an op line whose spaces were changed, as to `&nbsp;` or tabs.
pub(super) fn has_mangled_keyword(line: &[u8]) -> bool {
    const BARS_IN_AN_OP_LINE: usize = 5;
    static KEYWORD: LazyLock<Finder> = LazyLock::new(|| Finder::new("profile-op"));
    KEYWORD.find(line).is_some_and(|at| memchr_iter(b'|', &line[at..]).count() >= BARS_IN_AN_OP_LINE)
}

/// Whether the line begins as the oldest dialect's op lines do: a session, an op with no colon after it, and
/// then a tensor's four dims.
pub(crate) fn starts_keywordless_op(line: &[u8]) -> bool {
    static TAG: LazyLock<Finder> = LazyLock::new(|| Finder::new("ggml-hex: HTP"));
    let Some(tag) = TAG.find(line) else { return false };
    let mut words = line[tag + "ggml-hex: ".len()..].split(|byte| *byte == b' ').skip(1);
    let is_op =
        |word: &[u8]| word == b"matmul-id" || (is_name(word) && !word.iter().any(u8::is_ascii_lowercase));
    let is_dims = |word: &[u8]| {
        memchr_iter(b':', word).count() == COLONS_IN_FOUR_DIMS
            && word.iter().all(|byte| *byte == b':' || byte.is_ascii_digit())
    };
    words.next().is_some_and(is_op) && words.any(is_dims)
}

/// `text` starts at a keyword, or at the name of a keywordless op.
pub(super) fn parse(text: &[u8], details: &mut Details) -> Option<Record> {
    if has_keyword_at(text, 0) { parse_from_keyword(text, details) } else { op_or_batch(text, 0, details) }
}

/// `None` also if `text` starts with no keyword.
#[inline]
pub(super) fn parse_from_keyword(text: &[u8], details: &mut Details) -> Option<Record> {
    let mut cursor = Cursor(text);
    if cursor.eat(b"trace-evt ").is_some() {
        let kind = event_kind(&mut cursor, b':')?;
        cursor.eat(b": thread ")?;
        let thread = cursor.short_number()?;
        event(cursor, kind.known, thread, false)
    } else if cursor.eat(b"trace-op ").is_some() {
        cursor.take_while(|byte| byte != b':');
        cursor.eat(b": thread ")?;
        let thread = cursor.short_number()?;
        cursor.eat(b" event ")?;
        let kind = event_kind(&mut cursor, b' ')?;
        event(cursor, kind.known, thread, true)
    } else if cursor.eat(OP_KEYWORD).is_some() {
        op_or_batch(text, OP_KEYWORD.len(), details)
    } else {
        cursor.eat(b"profile-batch ")?;
        let timings = Timings::parse(cursor.0)
            .filter(|t| t.rare().op_count.is_some() && t.rare().ops_usec.is_some())?;
        Some(Record::BatchEnd(details.push(Detail { operands: 0..0, entry: None, timings })))
    }
}

impl Details<'_> {
    #[inline]
    fn push(&mut self, detail: Detail) -> u32 {
        self.list.push(detail);
        self.list.len() as u32 - 1
    }
}

struct EventName {
    known: Option<EventKind>,
}

#[inline]
fn event_kind(cursor: &mut Cursor, end: u8) -> Option<EventName> {
    let name = cursor.take_while(|byte| byte != end);
    let known = EventKind::known(name);
    (known.is_some() || is_name(name)).then_some(EventName { known })
}

/// Whether this can be the name of an op or an event.
pub(crate) fn is_name(word: &[u8]) -> bool {
    (1..=MAX_NAME_BYTES).contains(&word.len())
        && word.iter().all(|b| b.is_ascii_alphanumeric() || b"_+-.".contains(b))
}

/// `text` is that of a [`TraceEvent`], from its keyword on.
pub(crate) fn event_name(text: &[u8]) -> &[u8] {
    /// The words before the name in `trace-op OP: thread 0 event NAME`.
    const TRACE_OP_WORDS: usize = 5;
    let position = if text.starts_with(b"trace-evt") { 1 } else { TRACE_OP_WORDS };
    let word = text.split(|byte| *byte == b' ').nth(position).unwrap_or_default();
    word.strip_suffix(b":").unwrap_or(word)
}

fn event(mut cursor: Cursor, kind: Option<EventKind>, thread: u8, follows_op: bool) -> Option<Record> {
    cursor.eat(b" info ")?;
    let info = cursor.short_number()?;
    let is_stop = cursor.eat(b" stop ").is_some();
    if !is_stop {
        cursor.eat(b" start ")?;
    }
    let stamp = cursor.number()?;
    let ends_well = cursor.0.is_empty() || (cursor.at_word_end() && Timings::parse(cursor.0).is_some());
    ends_well.then_some(Record::Event(TraceEvent { kind, stamp, thread, info, is_stop, follows_op }))
}

/// The op's name starts at `name`.
#[inline(never)]
fn op_or_batch(text: &[u8], name: usize, details: &mut Details) -> Option<Record> {
    let separator = match text[name..].iter().find(|byte| b"|: ".contains(byte))? {
        b'|' => memrchr(b'|', text).map(|at| at..at + 1)?,
        _ => memmem::rfind(text, b" : ").map(|at| at..at + " : ".len())?,
    };
    let Range { start: end, end: pairs } = separator;
    let mut timings = Timings::parse(&text[pairs..]).filter(|t| t.usec.is_some() && t.cycles.is_some())?;
    let operands = text.get(name..end)?;
    if operands.starts_with(b"OPBATCH|") {
        read_batch_counts(operands, &mut timings)?;
        return Some(Record::BatchStart(details.push(Detail { operands: name..end, entry: None, timings })));
    }
    u32::try_from(timings.cycles?).ok()?;
    let entry = Some(details.texts.meet(&text[name..pairs], operands.len()) as u32);
    Some(Record::Op(details.push(Detail { operands: name..end, entry, timings })))
}

fn read_batch_counts(fields: &[u8], timings: &mut Timings) -> Option<()> {
    if find_keyword(fields).is_some() {
        return None;
    }
    for bar in memchr_iter(b'|', fields) {
        let mut field = Cursor(&fields[bar + 1..]);
        if field.eat(b"n-ops ").is_some() {
            timings.rare_mut().op_count = Some(field.number()?);
        } else if field.eat(b"evt-cnt ").is_some() {
            let mut counts = Vec::new();
            field.list(|count| counts.push(count))?;
            timings.rare_mut().event_counts = Some(counts);
        }
    }
    timings.rare().op_count.map(drop)
}
