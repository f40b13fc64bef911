//! The lines that a dying program leaves in a plain log.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// The backend aborts after each of these, and ggml after a failed assertion.
const ABORTS: [&str; 6] = [
    r"ggml-hex: (?:[^ ]+ )?(?:dspqueue_(?:read|write|close)|htp_iface_stop) failed.*",
    r"dspqueue_(?:read|write) failed: 0x.*",
    r"dspcall ?: bad response.*",
    r"ggml-hex: graph-compute [^ ]+ is not supported",
    r"\.(?:c|cpp|h):[0-9]+: (?:GGML_ASSERT\(|fatal error$).*",
    r"ggml-hexagon\.cpp:[0-9]+: .+",
];

/// What a shell or the C++ runtime says of a program that was killed.
const DEATH_NOTICES: [&str; 4] = [
    r"^(?:Segmentation fault|Aborted|Bus error|Illegal instruction|Killed)(?: \(core dumped\))? *$",
    r": line [0-9]+: +[0-9]+ (?:Segmentation fault|Aborted|Bus error|Illegal instruction|Killed)",
    r"^(?:zsh:|\[[0-9]+\] +[0-9]+) (?:segmentation fault|abort|IOT instruction|bus error|killed) ",
    r"^(?:terminate called after throwing|libc\+\+abi: terminating) .*",
];

/// Every line above has one of these. Looking for them is much quicker than compiling the patterns.
const CLUES: &str = "dspqueue_|htp_iface_stop|bad response|graph-compute [^ ]+ is not|GGML_ASSERT\
    |fatal error|ggml-hexagon.cpp:|egmentation fault|Aborted|abort |us error|l instruction|IOT ins|illed|terminat";

/// A sign that the program died, with the words that show it.
pub(crate) enum Crash {
    /// Only a dying program prints this.
    Certain(String),
    /// Generated text could say the same, so it counts only if no profile line follows in that run.
    IfLast(String),
}

impl Crash {
    pub(crate) fn in_line(line: &[u8]) -> Option<Self> {
        static CLUE: LazyLock<Regex> = LazyLock::new(|| any_of(&[CLUES]));
        static ABORT: LazyLock<Regex> = LazyLock::new(|| any_of(&ABORTS));
        static DEATH_NOTICE: LazyLock<Regex> = LazyLock::new(|| any_of(&DEATH_NOTICES));
        if !CLUE.is_match(line) {
            return None;
        }
        let certain = ABORT.find(line).map(|found| Self::Certain(quote(found.as_bytes())));
        certain.or_else(|| DEATH_NOTICE.find(line).map(|found| Self::IfLast(quote(found.as_bytes()))))
    }
}

fn any_of(patterns: &[&str]) -> Regex {
    RegexBuilder::new(&patterns.join("|")).unicode(false).build().expect("a fixed pattern")
}

/// The message, without the place in the source or script that stands before it.
fn quote(words: &[u8]) -> String {
    const QUOTED_CHARACTERS: usize = 80;
    static PLACE: LazyLock<Regex> =
        LazyLock::new(|| any_of(&[r"^[^ ]*:[0-9]+: ", r"^: line [0-9]+: +[0-9]+ "]));
    String::from_utf8_lossy(&PLACE.replace(words, b"")).trim().chars().take(QUOTED_CHARACTERS).collect()
}
