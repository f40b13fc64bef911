//! Takes lines out of the quoted strings in which a structured logger keeps them, as JSON and logfmt do.

use std::ops::Range;

use hexprof_model::Note;
use memchr::{memchr, memchr2, memrchr};

use super::keyword::{KEYWORDLESS_TIMINGS, find_keyword};

/// What loggers call the field that holds the program's line. A profile line is found in any field.
const MESSAGE_KEYS: [&str; 7] = ["msg", "message", "log", "text", "line", "body", "textPayload"];

/// Replaces each line that holds a message by that message. False if there is none.
pub(super) fn unquote_lines(text: &mut Vec<u8>) -> bool {
    let mut unquoted = Vec::new();
    let mut copied = 0;
    let mut searched = 0;
    while let Some(quote) = memchr(b'"', &text[searched..]).map(|found| searched + found) {
        let start = memrchr(b'\n', &text[..quote]).map_or(0, |newline| newline + 1);
        searched = memchr(b'\n', &text[quote..]).map_or(text.len(), |newline| quote + newline);
        if let Some(message) = message_in(&text[start..searched]) {
            unquoted.extend_from_slice(&text[copied..start]);
            unquoted.extend_from_slice(&message);
            copied = searched;
        }
    }
    if copied > 0 {
        unquoted.extend_from_slice(&text[copied..]);
        *text = unquoted;
    }
    copied > 0
}

fn message_in(line: &[u8]) -> Option<Vec<u8>> {
    if line.starts_with(Note::PREFIX.as_bytes()) {
        return None;
    }
    let is_profile_line = |string: &Range<usize>| {
        let starts_value =
            line[..string.start].trim_ascii_end().last().is_none_or(|byte| b"=:,[".contains(byte));
        starts_value && is_of_profile(&line[string.clone()])
    };
    if let Some(string) = strings_in(line).find(is_profile_line) {
        // The fields in front may hold the time. Their quotes go, so that they are not read again.
        let fields = line[..string.start].iter().map(|byte| if *byte == b'"' { b' ' } else { *byte });
        let message = unescape(&line[string])?;
        return Some(fields.chain(*b" = ").chain(message).collect());
    }
    let string = strings_in(line).find(|string| ends_with_message_key(&line[..string.start]))?;
    // Generated text in front of a profile line can look like a field.
    unescape(&line[string]).filter(|_| !is_of_profile(line))
}

fn is_of_profile(text: &[u8]) -> bool {
    find_keyword(text).is_some() || KEYWORDLESS_TIMINGS.find(text).is_some()
}

/// `msg=` or `"msg": `.
fn ends_with_message_key(text: &[u8]) -> bool {
    let text = text.trim_ascii_end();
    let Some(head) = text.strip_suffix(b"=").or_else(|| text.strip_suffix(b"\":")) else { return false };
    let key = head.rsplit(|byte| !byte.is_ascii_alphanumeric()).next().unwrap_or_default();
    MESSAGE_KEYS.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(key))
}

/// Each string that is closed, with its quotes.
fn strings_in(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + memchr(b'"', &line[end..])?;
        let mut inside = start + 1;
        loop {
            inside += memchr2(b'"', b'\\', line.get(inside..)?)?;
            if line[inside] == b'"' {
                end = inside + 1;
                return Some(start..end);
            }
            // Past the backslash and the character that it escapes.
            inside += 2;
        }
    })
}

/// Without the line end that many loggers keep in the message.
fn unescape(string: &[u8]) -> Option<Vec<u8>> {
    let string = String::from_utf8_lossy(string);
    let parse = |json: &str| serde_json::from_str::<String>(json).ok();
    // logfmt spells a colour's escape code as Go does.
    let message = parse(&string).or_else(|| parse(&string.replace("\\x", "\\u00")))?;
    Some(message.trim_end_matches(['\r', '\n']).into())
}
