//! `<string.h>` and `<ctype.h>`.

use super::Table;
use super::guest::SHORT_CYCLES;
use crate::memory::WORD_BYTES;
use crate::{Call, Fault, Outcome};

const BLOCK_CYCLES: u64 = 20;
/// A scalar copy moves eight bytes in a packet of two cycles, and a fill twice that.
const COPIED_IN_A_CYCLE: u64 = 4;
const FILLED_IN_A_CYCLE: u64 = 8;
const WHOLE: u32 = u32::MAX;

pub(super) const TABLE: Table = &[
    ("memcpy", memmove),
    ("memmove", memmove),
    ("__hexagon_memcpy_likely_aligned_min32bytes_mult8bytes", memmove),
    ("hexagon_memcpy_forward_vp4cp4n2", |call| {
        let [to, from, words] = call.words();
        copy(call, to, from, words.saturating_mul(WORD_BYTES)).map(|()| Outcome::Done)
    }),
    ("mempcpy", |call| {
        let [to, from, bytes] = call.words();
        copy(call, to, from, bytes).map(|()| Outcome::Return(to.wrapping_add(bytes)))
    }),
    ("memscpy", memsmove),
    ("memsmove", memsmove),
    ("memset", |call| {
        let [to, byte, bytes] = call.words();
        fill(call, to, byte as u8, bytes).map(|()| Outcome::Done)
    }),
    ("bzero", |call| fill(call, call.argument(0)?, 0, call.argument(1)?).map(|()| Outcome::Done)),
    ("memcmp", memcmp),
    ("bcmp", memcmp),
    ("memchr", |call| {
        let [start, wanted, bytes] = call.words();
        let distance = call.scan(start, bytes, |byte| byte == wanted as u8)?;
        call.read(start, distance)?;
        call.finish(SHORT_CYCLES, if distance < bytes { start + distance } else { 0 })
    }),
    ("memrchr", |call| {
        let [start, wanted, bytes] = call.words();
        let index = call.read(start, bytes)?.iter().rposition(|&byte| byte == wanted as u8);
        found(call, index)
    }),
    ("strlen", |call| length(call, WHOLE)),
    ("strnlen", |call| length(call, call.argument(1)?)),
    ("strcmp", |call| compare(call, WHOLE, |byte| *byte)),
    ("strcoll", |call| compare(call, WHOLE, |byte| *byte)),
    ("strncmp", |call| compare(call, call.argument(2)?, |byte| *byte)),
    ("strcasecmp", |call| compare(call, WHOLE, u8::to_ascii_lowercase)),
    ("strncasecmp", |call| compare(call, call.argument(2)?, u8::to_ascii_lowercase)),
    ("strcpy", |call| append(call, 0, WHOLE, WHOLE).map(|_| Outcome::Done)),
    ("stpcpy", |call| Ok(Outcome::Return(call.argument(0)? + append(call, 0, WHOLE, WHOLE)?))),
    ("strlcpy", |call| append(call, 0, WHOLE, call.argument(2)?).map(Outcome::Return)),
    ("strcat", |call| concatenate(call, WHOLE, WHOLE).map(|_| Outcome::Done)),
    ("strncat", |call| concatenate(call, call.argument(2)?, WHOLE).map(|_| Outcome::Done)),
    ("strlcat", |call| concatenate(call, WHOLE, call.argument(2)?).map(Outcome::Return)),
    ("strncpy", |call| {
        let [to, from, bytes] = call.words();
        let text = call.string_up_to(from, bytes)?;
        fill(call, to, 0, bytes)?;
        call.write(to, &text).map(|()| Outcome::Done)
    }),
    ("strchr", |call| find(call, |text, wanted| text.iter().position(|&byte| byte == wanted))),
    ("strrchr", |call| find(call, |text, wanted| text.iter().rposition(|&byte| byte == wanted))),
    ("strstr", |call| {
        let text = call.string(0)?;
        let part = call.string(1)?;
        found(call, (0..=text.len()).find(|&start| text[start..].starts_with(&part)))
    }),
    ("strspn", |call| span(call, true).map(Outcome::Return)),
    ("strcspn", |call| span(call, false).map(Outcome::Return)),
    ("strpbrk", |call| {
        let text = call.string(0)?;
        let set = call.string(1)?;
        found(call, text.iter().position(|byte| set.contains(byte)))
    }),
    ("strtok", |call| {
        let rest = call.system().next_token;
        let token = next_token(call, rest)?;
        call.system().next_token = token.rest;
        Ok(Outcome::Return(token.start))
    }),
    ("strtok_r", |call| {
        let [_, _, saved] = call.words();
        let rest = call.memory().read_word(saved)?;
        let token = next_token(call, rest)?;
        call.write(saved, &token.rest.to_le_bytes()).map(|()| Outcome::Return(token.start))
    }),
    ("isascii", |call| is(call, u8::is_ascii)),
    ("isalnum", |call| is(call, u8::is_ascii_alphanumeric)),
    ("isalpha", |call| is(call, u8::is_ascii_alphabetic)),
    ("isblank", |call| is(call, |byte| b" \t".contains(byte))),
    ("iscntrl", |call| is(call, u8::is_ascii_control)),
    ("isdigit", |call| is(call, u8::is_ascii_digit)),
    ("isgraph", |call| is(call, u8::is_ascii_graphic)),
    ("islower", |call| is(call, u8::is_ascii_lowercase)),
    ("isprint", |call| is(call, |byte| (b' '..=b'~').contains(byte))),
    ("ispunct", |call| is(call, u8::is_ascii_punctuation)),
    ("isspace", |call| is(call, |byte| SPACES.contains(byte))),
    ("isupper", |call| is(call, u8::is_ascii_uppercase)),
    ("isxdigit", |call| is(call, u8::is_ascii_hexdigit)),
    ("tolower", |call| convert(call, u8::to_ascii_lowercase)),
    ("toupper", |call| convert(call, u8::to_ascii_uppercase)),
];

/// What `isspace` accepts.
pub(super) const SPACES: &[u8] = b" \t\n\x0b\x0c\r";

/// The ranges may overlap.
pub(super) fn copy(call: &mut Call<'_>, to: u32, from: u32, bytes: u32) -> Result<(), Fault> {
    call.spend(BLOCK_CYCLES + u64::from(bytes) / COPIED_IN_A_CYCLE);
    if to.abs_diff(from) >= bytes {
        return call.copy(to, from, bytes);
    }
    let data = call.read(from, bytes)?;
    call.write(to, &data)
}

pub(super) fn fill(call: &mut Call<'_>, to: u32, byte: u8, bytes: u32) -> Result<(), Fault> {
    const STEP: u32 = 4096;
    call.spend(BLOCK_CYCLES + u64::from(bytes) / FILLED_IN_A_CYCLE);
    call.core().touch_range(to, bytes, true)?;
    let pattern = vec![byte; bytes.min(STEP) as usize];
    let mut starts = (0..bytes).step_by(STEP as usize);
    starts.try_for_each(|done| call.memory().write(to + done, &pattern[..(bytes - done).min(STEP) as usize]))
}

/// `r0` already holds the result, here and wherever a function gives [`Outcome::Done`].
fn memmove(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [to, from, bytes] = call.words();
    copy(call, to, from, bytes).map(|()| Outcome::Done)
}

fn memsmove(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [to, room, from, bytes] = call.words();
    copy(call, to, from, bytes.min(room)).map(|()| Outcome::Return(bytes.min(room)))
}

fn memcmp(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [first, second, bytes] = call.words();
    let order = call.read(first, bytes)?.cmp(&call.read(second, bytes)?);
    call.finish(BLOCK_CYCLES + u64::from(bytes) / COPIED_IN_A_CYCLE, order as i32)
}

fn length(call: &mut Call<'_>, limit: u32) -> Result<Outcome, Fault> {
    let length = call.string_up_to(call.argument(0)?, limit)?.len();
    call.finish(SHORT_CYCLES, length as u32)
}

fn compare(call: &mut Call<'_>, limit: u32, fold: fn(&u8) -> u8) -> Result<Outcome, Fault> {
    let [first, second] = call.words();
    let first = call.string_up_to(first, limit)?;
    let second = call.string_up_to(second, limit)?;
    call.finish(SHORT_CYCLES, first.iter().map(fold).cmp(second.iter().map(fold)) as i32)
}

/// Puts at most `limit` bytes of the second argument `offset` bytes into the first, which has `room`. Gives
/// the length that the result would have with room enough.
fn append(call: &mut Call<'_>, offset: u32, limit: u32, room: u32) -> Result<u32, Fault> {
    let [to, from] = call.words();
    let text = call.string_up_to(from, limit)?;
    call.spend(SHORT_CYCLES);
    call.write_string(to + offset, &text, room - offset)?;
    Ok(offset.wrapping_add(text.len() as u32))
}

fn concatenate(call: &mut Call<'_>, limit: u32, room: u32) -> Result<u32, Fault> {
    let offset = call.scan(call.argument(0)?, room, |byte| byte == 0)?;
    append(call, offset, limit, room)
}

fn find(call: &mut Call<'_>, search: fn(&[u8], u8) -> Option<usize>) -> Result<Outcome, Fault> {
    let mut text = call.string(0)?;
    text.push(0);
    found(call, search(&text, call.argument(1)? as u8))
}

fn found(call: &mut Call<'_>, index: Option<usize>) -> Result<Outcome, Fault> {
    let [start] = call.words();
    call.finish(SHORT_CYCLES, index.map_or(0, |index| start + index as u32))
}

fn span(call: &mut Call<'_>, inside: bool) -> Result<u32, Fault> {
    let set = call.string(1)?;
    call.spend(SHORT_CYCLES);
    call.scan(call.argument(0)?, WHOLE, |byte| byte == 0 || set.contains(&byte) != inside)
}

struct Token {
    /// Null if there is none.
    start: u32,
    rest: u32,
}

/// Ends the next token of the first argument, or if that is null of `rest`, with a zero.
fn next_token(call: &mut Call<'_>, rest: u32) -> Result<Token, Fault> {
    let [given] = call.words();
    let from = if given == 0 { rest } else { given };
    let set = call.string(1)?;
    call.spend(SHORT_CYCLES);
    let start = from + call.scan(from, WHOLE, |byte| !set.contains(&byte))?;
    let end = start + call.scan(start, WHOLE, |byte| byte == 0 || set.contains(&byte))?;
    let is_last = call.read(end, 1)? == [0];
    if !is_last {
        call.write(end, &[0])?;
    }
    Ok(Token { start: if end == start { 0 } else { start }, rest: end + u32::from(!is_last) })
}

fn is(call: &mut Call<'_>, test: fn(&u8) -> bool) -> Result<Outcome, Fault> {
    call.finish(SHORT_CYCLES, u8::try_from(call.argument(0)?).is_ok_and(|byte| test(&byte)))
}

fn convert(call: &mut Call<'_>, change: fn(&u8) -> u8) -> Result<Outcome, Fault> {
    let [character] = call.words();
    call.finish(SHORT_CYCLES, u8::try_from(character).map_or(character, |byte| change(&byte).into()))
}
