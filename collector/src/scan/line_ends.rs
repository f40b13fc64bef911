//! Finds a chunk's lines, and drops the bytes that are no part of them.

use memchr::memchr2;
use wide::u8x16;

use super::Cursor;

const ESCAPE: u8 = 0x1b;

/// Strips colours and nulls from `text`, and lists the places of its newlines.
pub(super) fn find(text: &mut Vec<u8>, ends: &mut Vec<u32>) {
    if !find_in_plain(text, ends) {
        strip_colours_and_nulls(text);
        find_in_plain(text, ends);
    }
}

/// False if the text has an escape or a null. Lines are so short that one pass over blocks is several times
/// as fast as a search for each.
fn find_in_plain(text: &[u8], ends: &mut Vec<u32>) -> bool {
    ends.clear();
    let (blocks, rest) = text.as_chunks::<64>();
    let mut last = [b' '; 64];
    last[..rest.len()].copy_from_slice(rest);
    let mut unwanted = u8x16::splat(0);
    for (index, block) in blocks.iter().chain([&last]).enumerate() {
        let mut newlines = 0_u64;
        for (quarter, bytes) in block.as_chunks::<16>().0.iter().enumerate() {
            let bytes = u8x16::from_array(*bytes);
            unwanted |= bytes.simd_eq(u8x16::splat(ESCAPE)) | bytes.simd_eq(u8x16::splat(0));
            newlines |= u64::from(bytes.simd_eq(u8x16::splat(b'\n')).to_bitmask()) << (16 * quarter);
        }
        while newlines != 0 {
            ends.push(index as u32 * 64 + newlines.trailing_zeros());
            newlines &= newlines - 1;
        }
    }
    unwanted.to_bitmask() == 0
}

/// Nulls are what is left of UTF-16 text that was appended to a UTF-8 file.
fn strip_colours_and_nulls(text: &mut Vec<u8>) {
    let (mut read, mut written) = (0, 0);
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
        (read, written) = (next, written + kept - read);
    }
    text.drain(written..read);
}
