//! Text for standard output, standard error and buffers. There are no files: a guest cannot reach the host.

use super::format::{Arguments, format};
use super::guest::{SHORT_CYCLES, succeed};
use super::{Table, heap};
use crate::memory::{PAIR_BYTES, WORD_BYTES};
use crate::processor::STACK_POINTER;
use crate::{Call, Fault, Memory, Outcome, Stream};

const FORMAT_CYCLES: u64 = 200;
const FORMATTED_BYTE_CYCLES: u64 = 20;

pub(super) const TABLE: Table = &[
    ("printf", |call| print(call, Stream::Output, 0, List::OnStack)),
    ("vprintf", |call| print(call, Stream::Output, 0, List::Given)),
    ("fprintf", |call| stream(call, 0).and_then(|stream| print(call, stream, 1, List::OnStack))),
    ("vfprintf", |call| stream(call, 0).and_then(|stream| print(call, stream, 1, List::Given))),
    ("sprintf", |call| store(call, u32::MAX, 1, List::OnStack)),
    ("vsprintf", |call| store(call, u32::MAX, 1, List::Given)),
    ("snprintf", |call| store(call, call.argument(1)?, 2, List::OnStack)),
    ("vsnprintf", |call| store(call, call.argument(1)?, 2, List::Given)),
    ("asprintf", |call| {
        let text = formatted(call, 1, List::OnStack)?;
        let block = heap::place_string(call, &text)?;
        call.write(call.argument(0)?, &block.to_le_bytes())?;
        call.finish(SHORT_CYCLES, if block == 0 { -1 } else { text.len() as i32 })
    }),
    ("puts", |call| {
        let line = [call.string(0)?, vec![b'\n']].concat();
        put(call, Stream::Output, line, 1)
    }),
    ("fputs", |call| {
        let text = call.string(0)?;
        stream(call, 1).and_then(|stream| put(call, stream, text, 1))
    }),
    ("putchar", |call| put_character(call, Stream::Output)),
    ("putc", |call| stream(call, 1).and_then(|stream| put_character(call, stream))),
    ("fputc", |call| stream(call, 1).and_then(|stream| put_character(call, stream))),
    ("fwrite", |call| {
        let [data, size, count] = call.words();
        let data = call.read(data, size.saturating_mul(count))?;
        stream(call, 3).and_then(|stream| put(call, stream, data, count))
    }),
    ("write", |call| {
        let [descriptor, data, bytes] = call.words();
        let stream = match descriptor {
            1 => Stream::Output,
            2 => Stream::Error,
            _ => return call.finish(SHORT_CYCLES, -1),
        };
        call.read(data, bytes).and_then(|data| put(call, stream, data, bytes))
    }),
    ("fflush", succeed),
    ("setbuf", succeed),
    ("setvbuf", succeed),
];

/// The addresses that stand for the two `FILE`s.
#[derive(Clone, Default)]
pub(super) struct Streams {
    output: Option<u32>,
    error: Option<u32>,
}

impl Streams {
    const FILE_BYTES: u32 = 128;

    pub(super) fn output(&mut self, memory: &mut Memory) -> Option<u32> {
        self.output = self.output.or_else(|| memory.allocate(Self::FILE_BYTES, PAIR_BYTES));
        self.output
    }

    pub(super) fn error(&mut self, memory: &mut Memory) -> Option<u32> {
        self.error = self.error.or_else(|| memory.allocate(Self::FILE_BYTES, PAIR_BYTES));
        self.error
    }
}

/// Where the arguments after a format are. Hexagon puts them all on the stack, however few they are, so a
/// `va_list` is a plain pointer.
#[derive(Clone, Copy)]
pub(super) enum List {
    OnStack,
    /// The argument after the format is a `va_list`.
    Given,
}

struct Cursor<'a, 'b> {
    call: &'a mut Call<'b>,
    next: u32,
}

impl Arguments for Cursor<'_, '_> {
    fn word(&mut self) -> Result<u32, Fault> {
        let word = self.call.memory().read_word(self.next)?;
        self.next = self.next.wrapping_add(WORD_BYTES);
        Ok(word)
    }

    fn pair(&mut self) -> Result<u64, Fault> {
        self.next = self.next.wrapping_add(self.next % PAIR_BYTES);
        Ok(u64::from(self.word()?) | u64::from(self.word()?) << u32::BITS)
    }

    fn string(&mut self, address: u32, limit: u32) -> Result<Vec<u8>, Fault> {
        self.call.string_up_to(address, limit)
    }
}

/// The text for the format in argument `index`.
pub(super) fn formatted(call: &mut Call<'_>, index: u32, list: List) -> Result<Vec<u8>, Fault> {
    let pattern = call.string(index)?;
    let next = match list {
        List::OnStack => call.core().r(STACK_POINTER),
        List::Given => call.argument(index + 1)?,
    };
    let text = format(&pattern, &mut Cursor { call, next })?;
    call.spend(FORMAT_CYCLES + FORMATTED_BYTE_CYCLES * text.len() as u64);
    Ok(text)
}

fn stream(call: &mut Call<'_>, index: u32) -> Result<Stream, Fault> {
    let file = call.argument(index)?;
    let Streams { output, error } = call.system().streams;
    match Some(file) {
        given if given == output => Ok(Stream::Output),
        given if given == error => Ok(Stream::Error),
        _ => Err(Fault::Aborted(format!(
            "a write to the stream {file:#010x}, which is neither stdout nor stderr"
        ))),
    }
}

fn print(call: &mut Call<'_>, stream: Stream, index: u32, list: List) -> Result<Outcome, Fault> {
    let text = formatted(call, index, list)?;
    let length = text.len() as u32;
    put(call, stream, text, length)
}

fn store(call: &mut Call<'_>, room: u32, index: u32, list: List) -> Result<Outcome, Fault> {
    let text = formatted(call, index, list)?;
    call.write_string(call.argument(0)?, &text, room)?;
    Ok(Outcome::Return(text.len() as u32))
}

fn put_character(call: &mut Call<'_>, stream: Stream) -> Result<Outcome, Fault> {
    let character = call.argument(0)? as u8;
    put(call, stream, vec![character], character.into())
}

fn put(call: &mut Call<'_>, stream: Stream, text: Vec<u8>, result: u32) -> Result<Outcome, Fault> {
    call.print(stream, text);
    call.finish(FORMAT_CYCLES, result)
}
