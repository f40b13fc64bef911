//! The exact forms that nearly all op and event lines have. Every byte of such a line is accounted for as it
//! is read, so it needs no search for its end or for colours. `None` means that the general parser must judge.
#![expect(clippy::inline_always, reason = "a call for each line is a tenth of the scan")]

use hexprof_model::{EventKind, pmu};
use wide::u8x16;

use super::colours::ESCAPE;
use super::keyword::OP_KEYWORD;
use super::operand_texts::OperandTexts;
use super::{Cursor, Record, Timings, TraceEvent};

/// The bytes that are examined at once.
const LANES: usize = size_of::<u8x16>();

/// A whole op line with a start and a clock, in the few bytes that must pass from one core to another.
#[derive(Clone, Copy)]
pub(crate) struct UsualOp {
    /// Its number among the texts that the scanner has met.
    pub(crate) entry: u32,
    pub(crate) usec: u32,
    pub(crate) cycles: u32,
    pub(crate) start: u32,
    /// Where its counters are in [`Usual::counters`].
    pmu: Option<u32>,
    pub(crate) simulated: bool,
}

impl UsualOp {
    /// As [`super::Timings::optional_keys`] counts them.
    #[inline]
    pub(crate) fn optional_keys(&self) -> usize {
        /// `start` and `mhz`.
        const ALWAYS_PRESENT: usize = 2;
        ALWAYS_PRESENT + usize::from(self.pmu.is_some()) + usize::from(self.simulated)
    }

    pub(super) fn timings(&self, pmu: Option<pmu::Values>) -> Timings {
        let usec = Some(self.usec);
        let cycles = Some(self.cycles.into());
        let start = Some(self.start.into());
        Timings { usec, cycles, start, has_mhz: true, pmu, simulated: self.simulated, ..Timings::default() }
    }
}

/// A line that has one of the usual forms.
pub(super) struct UsualLine<'a> {
    pub(super) record: Record,
    /// The chunk's text from the line's end on.
    pub(super) rest: &'a [u8],
}

#[derive(Default)]
pub(crate) struct Usual {
    pub(crate) ops: Vec<UsualOp>,
    counters: Vec<pmu::Values>,
    kinds: KindCache,
}

impl Usual {
    pub(super) fn clear(&mut self) {
        self.ops.clear();
        self.counters.clear();
    }

    #[inline]
    pub(crate) fn pmu_of(&self, op: &UsualOp) -> Option<pmu::Values> {
        op.pmu.map(|index| self.counters[index as usize])
    }

    /// `text` runs from a keyword to the chunk's end.
    #[inline(always)]
    pub(super) fn record<'a>(&mut self, text: &'a [u8], texts: &mut OperandTexts) -> Option<UsualLine<'a>> {
        let mut cursor = Cursor(text);
        let record = if cursor.eat(OP_KEYWORD).is_some() {
            self.op(&mut cursor, texts)?
        } else {
            Record::Event(self.event(&mut cursor)?)
        };
        Some(UsualLine { record, rest: cursor.0 })
    }

    #[inline(always)]
    fn op(&mut self, cursor: &mut Cursor, texts: &mut OperandTexts) -> Option<Record> {
        let entry = texts.eat_expected(cursor)?;
        cursor.eat(b"usec ")?;
        let usec = cursor.usual_number()?;
        cursor.eat(b" cycles ")?;
        let cycles = cursor.usual_number()?;
        cursor.eat(b" start ")?;
        let start = cursor.usual_number()?;
        cursor.eat(b" mhz ")?;
        skip_decimal(cursor)?;
        let mut pmu = None;
        if cursor.eat(b" pmu [").is_some() {
            pmu = Some(self.counters.len() as u32);
            self.counters.push(counters(cursor)?);
        }
        let simulated = cursor.eat(b" sim 1").is_some();
        at_line_end(*cursor)?;
        texts.advance(entry);
        self.ops.push(UsualOp { entry: entry as u32, usec, cycles, start, pmu, simulated });
        Some(Record::UsualOp(self.ops.len() as u32 - 1))
    }

    #[inline(always)]
    fn event(&mut self, cursor: &mut Cursor) -> Option<TraceEvent> {
        let follows_op = cursor.eat(b"trace-op ").is_some();
        let kind;
        let thread;
        if follows_op {
            skip_op_name(cursor)?;
            thread = thread_number(cursor)?;
            cursor.eat(b" event ")?;
            kind = self.kinds.read(cursor, b' ')?;
        } else {
            cursor.eat(b"trace-evt ")?;
            kind = self.kinds.read(cursor, b':')?;
            thread = thread_number(cursor)?;
        }
        cursor.eat(b" info ")?;
        let info = cursor.usual_number()?.try_into().ok()?;
        let is_stop = cursor.eat(b" stop ").is_some();
        if !is_stop {
            cursor.eat(b" start ")?;
        }
        let stamp = cursor.usual_number()?;
        at_line_end(*cursor)?;
        Some(TraceEvent { kind: Some(kind), stamp, thread, info, is_stop, follows_op })
    }
}

/// The known event names that were met, each in the slot of its hash.
struct KindCache([CachedKind; KindCache::SLOTS]);

#[derive(Clone, Copy, Default)]
struct CachedKind {
    /// The bytes of the name and of the character after it.
    key: u128,
    kind: Option<EventKind>,
}

impl Default for KindCache {
    fn default() -> Self {
        Self([CachedKind::default(); Self::SLOTS])
    }
}

impl KindCache {
    const SLOTS: usize = 64;

    #[inline(always)]
    fn read(&mut self, cursor: &mut Cursor, end: u8) -> Option<EventKind> {
        const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
        let bytes: &[u8; LANES] = cursor.0.first_chunk()?;
        let length = u8x16::from_array(*bytes).simd_eq(u8x16::splat(end)).to_bitmask().trailing_zeros();
        let name = bytes.get(..length as usize)?;
        // The key includes the character after the name. Without it, a name that ends in nulls would match.
        let key_bits = u8::BITS * (length % LANES as u32 + 1);
        let key = u128::from_le_bytes(*bytes) & (u128::MAX >> (u128::BITS - key_bits));
        let hash = (key as u64 ^ (key >> u64::BITS) as u64).wrapping_mul(MIX);
        let slot = &mut self.0[(hash >> (u64::BITS - Self::SLOTS.ilog2())) as usize];
        if slot.key != key {
            *slot = CachedKind { key, kind: known_kind(name) };
        }
        cursor.0 = &cursor.0[name.len()..];
        slot.kind
    }
}

#[cold]
#[inline(never)]
fn known_kind(name: &[u8]) -> Option<EventKind> {
    EventKind::known(name)
}

/// A bit for each byte that ends a line, starts a colour or is a null.
#[inline(always)]
fn breaks(bytes: u8x16) -> u32 {
    let is = |byte| bytes.simd_eq(u8x16::splat(byte));
    (is(b'\n') | is(ESCAPE) | is(0)).to_bitmask()
}

/// Whether the first `length` bytes are plain text of one line. It checks whole blocks of [`LANES`] bytes, so it
/// can also give false because of the few bytes after them.
#[inline(always)]
pub(super) fn starts_plain(text: &[u8], length: usize) -> bool {
    let blocks = text.as_chunks::<LANES>().0.get(..length.div_ceil(LANES));
    blocks.is_some_and(|blocks| blocks.iter().all(|block| breaks(u8x16::from_array(*block)) == 0))
}

#[inline(always)]
fn at_line_end(cursor: Cursor) -> Option<()> {
    matches!(cursor.0, [b'\n', ..] | [b'\r', b'\n', ..]).then_some(())
}

#[inline(always)]
fn skip_op_name(cursor: &mut Cursor) -> Option<()> {
    loop {
        let bytes = u8x16::from_array(*cursor.0.first_chunk()?);
        let ends = breaks(bytes) | bytes.simd_eq(u8x16::splat(b':')).to_bitmask();
        if ends != 0 {
            cursor.0 = cursor.0.get(ends.trailing_zeros() as usize..)?;
            return Some(());
        }
        cursor.0 = &cursor.0[LANES..];
    }
}

#[inline(always)]
fn skip_decimal(cursor: &mut Cursor) -> Option<()> {
    let bytes = u8x16::from_array(*cursor.0.first_chunk()?);
    let digits = bytes.max(u8x16::splat(b'0')).min(u8x16::splat(b'9')).simd_eq(bytes);
    let length = (digits | bytes.simd_eq(u8x16::splat(b'.'))).to_bitmask().trailing_ones();
    cursor.0 = cursor.0.get(length as usize..)?;
    (length > 0).then_some(())
}

#[inline(always)]
fn thread_number(cursor: &mut Cursor) -> Option<u8> {
    cursor.eat(b": thread ")?;
    let [first, second] = cursor.0.first_chunk()?.map(|byte| byte.wrapping_sub(b'0'));
    if first > 9 {
        return None;
    }
    let has_two_digits = second <= 9;
    cursor.0 = &cursor.0[1 + usize::from(has_two_digits)..];
    Some(if has_two_digits { first * 10 + second } else { first })
}

#[inline(always)]
fn counters(cursor: &mut Cursor) -> Option<pmu::Values> {
    let mut values = pmu::Values::default();
    for (value, end) in values.iter_mut().zip(b",,,,,,,]") {
        *value = cursor.usual_number()?;
        cursor.eat(&[*end])?;
    }
    Some(values)
}

#[cfg(test)]
mod tests {
    use crate::scan::{Record, Scanned, ScannedLine};

    const LINES: [&str; 4] = [
        "1.2 D ggml-hex: HTP0 profile-op ADD|a -> c|8:1 -> 8:1|f32 -> f32|4:32 -> 4:32|----|usec 2 cycles \
         4800 start 4294967295 mhz 2400.0 pmu [1,22,333,0,12345678,123456789,7,8] sim 1",
        "1.2 D ggml-hex: HTP0 profile-op SILU|a -> c|8:1 -> 8:1|f32 -> f32|4:32 -> 4:32|----|usec 21 cycles \
         48000 start 1000 mhz 2400.0",
        "1.2 D ggml-hex: HTP0 trace-evt HVX_W_DEQUANT: thread 10 info 65535 stop 4000000000",
        "1.2 D ggml-hex: HTP0 trace-op MUL_MAT+MUL_MAT+ADD: thread 2 event DMA info 7 start 99",
    ];

    fn meaning(scanned: &Scanned, line: &ScannedLine) -> String {
        match scanned.detail(line) {
            Some(detail) => format!("{:?} {:?}", scanned.operands(line, &detail).text, detail.timings),
            None => format!("{:?}", line.record),
        }
    }

    /// Alone and without a newline, a line can only take the general parser.
    #[test]
    fn a_line_with_any_byte_changed_reads_as_the_general_parser_reads_it() {
        let mut usual_ops = 0;
        for whole in LINES {
            for (at, byte) in (0..whole.len()).flat_map(|at| b"09 :.x\0\x1b\r\n".map(|byte| (at, byte))) {
                let mut line = whole.as_bytes().to_vec();
                line[at] = byte;
                let lead = format!("{whole}\n").repeat(3);
                let scanned = Scanned::of([lead.as_bytes(), &line, b"\r\n", &[b'\n'; 32]].concat());
                let alone = line.split(|byte| *byte == b'\n').flat_map(|piece| {
                    let alone = Scanned::of(piece.to_vec());
                    alone.lines.iter().map(|line| meaning(&alone, line)).collect::<Vec<_>>()
                });
                let among_others: Vec<_> = scanned.lines[3..].iter().map(|l| meaning(&scanned, l)).collect();
                assert_eq!(among_others, alone.collect::<Vec<_>>(), "{}", line.escape_ascii());
                usual_ops += usize::from(matches!(scanned.lines[3].record, Record::UsualOp(_)));
            }
        }
        assert!(usual_ops > 100, "{usual_ops}");
    }
}
