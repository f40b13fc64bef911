//! The words that start a profile record.

use std::sync::LazyLock;

use memchr::memmem::Finder;

pub(super) const OP_KEYWORD: &[u8; 11] = b"profile-op ";

/// Each must start with `profile-` or `trace-`, which are all that [`find_keyword`] looks for.
pub(crate) const KEYWORDS: [&[u8]; 4] = [OP_KEYWORD, b"profile-batch ", b"trace-evt ", b"trace-op "];

/// The oldest dialect's op lines have no keyword, and are known by the start of their timings.
pub(super) static KEYWORDLESS_TIMINGS: LazyLock<Finder> = LazyLock::new(|| Finder::new(" : op-usec "));

/// The first keyword that starts a word.
pub(crate) fn find_keyword(line: &[u8]) -> Option<usize> {
    static HYPHEN: LazyLock<Finder> = LazyLock::new(|| Finder::new("e-"));
    HYPHEN.find_iter(line).find_map(|at| {
        let starts = [at.checked_sub("profil".len()), at.checked_sub("trac".len())];
        starts.into_iter().flatten().find(|&start| has_keyword_at(line, start))
    })
}

#[inline]
pub(crate) fn has_keyword_at(line: &[u8], at: usize) -> bool {
    let starts_word = at == 0 || line.get(at - 1) == Some(&b' ');
    starts_word && KEYWORDS.iter().any(|keyword| line[at..].starts_with(keyword))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_keyword_is_found() {
        for keyword in KEYWORDS {
            assert_eq!(find_keyword(&[b"HTP0 ", keyword].concat()), Some(5), "{}", keyword.escape_ascii());
        }
    }
}
