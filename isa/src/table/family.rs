//! Expands a table's row into the members of its family, one for each value of its choice fields.

use crate::form::{Group, scatter};

const HALF_LENGTH: usize = 13;
/// What stands before the pattern of half of a duplex.
const GROUPS: [(&str, Group); 5] =
    [("A: ", Group::A), ("L1: ", Group::L1), ("L2: ", Group::L2), ("S1: ", Group::S1), ("S2: ", Group::S2)];

/// One member of a family.
pub(super) struct Member {
    /// The group, if it is half of a duplex.
    pub group: Option<Group>,
    /// A character for each bit, the highest first.
    pattern: Vec<u8>,
    /// The bits that are 1, by the pattern or by this member's choices.
    pub bits: u32,
    /// The syntax and the trailing notes, with the choices made.
    pub text: String,
}

impl Member {
    /// The bits that the pattern marks with `letter`.
    pub(super) fn mask_of(&self, letter: u8) -> u32 {
        self.pattern.iter().fold(0, |mask, &mark| mask << 1 | u32::from(mark == letter))
    }
}

/// The members of the row's family.
pub(super) fn expand(row: &str) -> Result<Vec<Member>, String> {
    let (pattern, text) = row.split_once("  ").ok_or("two spaces must part the pattern from the syntax")?;
    let named = GROUPS.iter().find(|(prefix, _)| pattern.starts_with(prefix));
    let group = named.map(|(_, group)| *group);
    let pattern = named.map_or(pattern, |(prefix, _)| &pattern[prefix.len()..]);
    let pattern: Vec<u8> = pattern.bytes().filter(|&mark| mark != b' ').collect();
    if pattern.len() != if group.is_some() { HALF_LENGTH } else { u32::BITS as usize } {
        return Err(format!("the pattern has {} bits", pattern.len()));
    }
    let mut whole = Member { group, pattern, bits: 0, text: text.trim().to_owned() };
    whole.bits = whole.mask_of(b'1');
    let letters = (b'A'..=b'Z').filter(|&letter| letter != b'P');
    let choice_bits = letters.fold(0, |mask, letter| mask | whole.mask_of(letter));
    let mut members = Vec::new();
    for value in 0..1 << choice_bits.count_ones() {
        let bits = whole.bits | scatter(value, choice_bits);
        if let Some(text) = choose(&whole.text, &whole, bits)? {
            members.push(Member {
                group,
                pattern: whole.pattern.clone(),
                bits,
                text: text.replace("\\|", "|"),
            });
        }
    }
    Ok(members)
}

/// Replaces each `{A:x|y}` by what `bits` choose. `None` if they choose a `_`.
fn choose(text: &str, row: &Member, bits: u32) -> Result<Option<String>, String> {
    let Some((before, rest)) = text.split_once('{') else { return Ok(Some(text.to_owned())) };
    let (letters, rest) = rest.split_once(':').ok_or("a choice lacks its colon")?;
    let mut value = 0;
    let mut count = 1;
    for letter in letters.bytes() {
        let mask = row.mask_of(letter);
        value = value << mask.count_ones() | crate::form::gather(bits, mask) as usize;
        count <<= mask.count_ones();
    }
    let Choice { options, after } = split_options(rest).ok_or("a choice lacks its closing brace")?;
    if options.len() != count {
        return Err(format!("choice {letters} has {} options for {count} values", options.len()));
    }
    if options[value] == "_" {
        return Ok(None);
    }
    let rest = choose(&[options[value], after].concat(), row, bits)?;
    Ok(rest.map(|rest| [before, &rest].concat()))
}

/// The options up to the brace that closes a choice, and the text after it.
struct Choice<'a> {
    options: Vec<&'a str>,
    after: &'a str,
}

fn split_options(text: &str) -> Option<Choice<'_>> {
    let mut options = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (at, mark) in text.char_indices() {
        match mark {
            '{' => depth += 1,
            '}' if depth > 0 => depth -= 1,
            '}' => {
                options.push(&text[start..at]);
                return Some(Choice { options, after: &text[at + 1..] });
            }
            '|' if depth == 0 && !text[..at].ends_with('\\') => {
                options.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    None
}
