//! The little that a capture must know of a line as it passes. The reader does the real parsing.

use std::sync::LazyLock;

use hexprof_model::Note;
use regex::bytes::{Match, Regex};

use super::OpLine;

const TIMESTAMP: &str = r"\d+\.\d\d\.\d{3}\.\d{3}";
const COLOURS: &str = r"(?:\x1b\[[0-9;]*m)*";

macro_rules! pattern {
    ($($format:tt)*) => {{
        static PATTERN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(&format!("(?-u){}", format!($($format)*))).expect("a fixed pattern"));
        &PATTERN
    }};
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LineKind {
    /// `OPBATCH`, before its ops.
    BatchHead,
    /// `profile-batch`, after its ops.
    BatchTail,
    Op,
    /// An op of the dialects without batches.
    LoneOp,
    /// A trace event or one of the executor's notes.
    Detail,
    Other,
}

impl LineKind {
    pub(super) fn of(line: &[u8]) -> Self {
        let keyword = pattern!(r" (?:profile-op (?:OPBATCH\|)?|profile-batch |trace-(?:evt|op) |: op-usec )");
        match keyword.find(line).map(|found| found.as_bytes()) {
            Some(b" profile-op OPBATCH|") => Self::BatchHead,
            Some(b" profile-batch ") => Self::BatchTail,
            Some(b" profile-op ") if !pattern!(" : op-usec ").is_match(line) => Self::Op,
            Some(b" profile-op " | b" : op-usec ") => Self::LoneOp,
            Some(_) => Self::Detail,
            None if line.starts_with(Note::PREFIX.as_bytes()) => Self::Detail,
            None => Self::Other,
        }
    }
}

/// llama.cpp's, or logcat's.
pub(super) fn has_timestamp(line: &[u8]) -> bool {
    pattern!(r"{TIMESTAMP}|\d\d-\d\d \d\d:\d\d:\d\d\.\d{{3}} ").is_match(line)
}

pub(super) fn chip_in(line: &[u8]) -> Option<String> {
    let found = pattern!(r"(?:Hexagon Arch version |libggml-htp-)(v\d\d)\b").captures(line)?;
    Some(String::from_utf8_lossy(&found[1]).into_owned())
}

/// For a line of [`LineKind::Op`].
pub(super) fn op_in(line: &[u8]) -> Option<OpLine> {
    let head = pattern!(
        r"(?<session>[!-~]+) profile-op (?<op>[^|:]+)(?:\|[^|]*\|(?<dims>[^|]*)\||: .*? : (?<older_dims>.*?) : )"
    )
    .captures(line)?;
    let times = pattern!(r"[| ]usec \d+ cycles (?<cycles>\d+)(?: start (?<start>\d+))?")
        .captures_iter(line)
        .last()?;
    let text = |found: Option<Match>| Some(String::from_utf8_lossy(found?.as_bytes()).into_owned());
    let counter = |name| Some(text(times.name(name))?.parse::<u64>().ok()? as u32);
    let dims = head.name("dims").or(head.name("older_dims"));
    Some(OpLine {
        session: text(head.name("session"))?,
        title: format!("{} {}", text(head.name("op"))?, text(dims)?),
        start: counter("start"),
        cycles: counter("cycles")?,
    })
}

/// An op or batch line that says for itself that it is simulated.
pub(super) fn marked_simulated(line: &[u8]) -> Vec<u8> {
    [line.trim_ascii_end(), b" sim 1\n"].concat()
}

/// The part of a log line that a user would have seen without profiling and `-v`. Where the outputs are
/// `merged`, generated text stands in front of other lines.
pub(super) fn for_user(line: &[u8], kind: LineKind, merged: bool) -> &[u8] {
    let debug = pattern!("{COLOURS}{TIMESTAMP}{COLOURS} {COLOURS}D |^{COLOURS}D ").find(line);
    let hidden_from = match kind {
        LineKind::Other => return debug.map_or(line, |debug| &line[..debug.start()]),
        _ if merged => debug.or_else(|| pattern!("ggml-hex: ").find(line)).map(|found| found.start()),
        _ => None,
    };
    &line[..hidden_from.unwrap_or(0)]
}

/// Appends `line`, bracketing the marker of any note that only the capture itself may write.
pub(super) fn push_inert(capture: &mut Vec<u8>, line: &[u8]) {
    let own_note = pattern!("# hexprof (format|arrival|set (?:target|command|ended)) ");
    capture.extend_from_slice(&own_note.replace_all(line, b"# [hexprof] $1 "));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_of_every_dialect_are_told_apart() {
        let lines = [
            ("ggml-hex: HTP0 ADD a 1:1:1:1 -> b 1:1:1:1 : op-usec 1", LineKind::LoneOp),
            ("ggml-hex: HTP0 profile-op ADD: a -> b : op-usec 1", LineKind::LoneOp),
            ("ggml-hex: HTP0 profile-op ADD|a -> b|usec 1", LineKind::Op),
            ("ggml-hex: HTP0 profile-batch n-ops 1", LineKind::BatchTail),
            ("textggml-hex: HTP0 profile-op OPBATCH|----|n-ops 1", LineKind::BatchHead),
            ("ggml-hex: HTP0 trace-evt DMA: thread 0", LineKind::Detail),
            ("ggml-hex: Profiling mode 1", LineKind::Other),
        ];
        for (line, kind) in lines {
            assert_eq!(LineKind::of(line.as_bytes()), kind, "{line}");
        }
    }

    #[test]
    fn an_op_is_placed_in_both_dialects_that_print_a_start() {
        let op =
            |start| OpLine { session: "HTP0:1".into(), title: "ADD 8:2 -> 8:2".into(), start, cycles: 70 };
        let lines = [
            ("x: HTP0:1 profile-op ADD|a -> b|8:2 -> 8:2|f32 -> f32|usec 1 cycles 70 start 9 mhz 7", Some(9)),
            ("x: HTP0:1 profile-op ADD: a -> b : 8:2 -> 8:2 : f32 : usec 1 cycles 70 start 9", Some(9)),
            ("x: HTP0:1 profile-op ADD: a -> b : 8:2 -> 8:2 : f32 : usec 1 cycles 70", None),
        ];
        for (line, start) in lines {
            assert_eq!(op_in(line.as_bytes()), Some(op(start)), "{line}");
        }
    }

    #[test]
    fn the_user_sees_text_and_errors_but_no_debug_lines() {
        let seen =
            |line: &'static str, merged| for_user(line.as_bytes(), LineKind::of(line.as_bytes()), merged);
        assert_eq!(seen("0.01.002.003 E out of memory\n", false), b"0.01.002.003 E out of memory\n");
        assert_eq!(seen("\x1b[34m0.01.002.003\x1b[0m \x1b[33mD loading\n", false), b"");
        assert_eq!(seen(" world0.01.002.003 D ggml-hex: HTP0 profile-op ADD|\n", true), b" world");
        assert_eq!(seen("app: HTP0 profile-op ADD|\n", true), b"");
    }
}
