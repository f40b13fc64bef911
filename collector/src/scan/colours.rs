//! Drops the bytes that are no part of any line.

use memchr::memchr2;

use super::Cursor;

pub(super) const ESCAPE: u8 = 0x1b;

/// Nulls are what is left of UTF-16 text that was appended to a UTF-8 file.
pub(super) fn strip_colours_and_nulls(text: &mut Vec<u8>) {
    let mut read = 0;
    let mut written = 0;
    while let Some(found) = memchr2(ESCAPE, 0, &text[read..]) {
        let at = read + found;
        let mut code = Cursor(&text[at..]);
        let is_colour = code.eat(&[ESCAPE, b'[']).is_some_and(|()| {
            code.take_while(|byte| byte.is_ascii_digit() || byte == b';');
            code.eat(b"m").or_else(|| code.eat(b"K")).is_some()
        });
        let next = if is_colour { text.len() - code.0.len() } else { at + 1 };
        let kept = if is_colour || text[at] == 0 { at } else { next };
        text.copy_within(read..kept, written);
        written += kept - read;
        read = next;
    }
    text.drain(written..read);
}
