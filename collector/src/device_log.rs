//! Tells a file that took a device to make from one that hexprof can write again.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::LazyLock;

use hexprof_model::limits::LINE_BYTES;
use hexprof_model::nodes::Runtime;
use hexprof_model::{Note, setting};
use regex::bytes::{Regex, RegexBuilder};

use crate::Sniffed;

/// A program's start-up, with `-v` and the scheduler's graph, takes a few megabytes.
const SEARCHED_BYTES: u64 = 32 << 20;
const PROFILE_LINE: &str =
    r"(?:ggml-hex: [^ ]+|HTP[0-9:]+) profile-(?:op [A-Z]|batch n-ops)| : op-usec [0-9]+ op-cycles";
const START_UP_LINE: &str = "Hexagon Arch version v[0-9]|hwinfo: threads [0-9]|## SPLIT #[0-9]+: \
    |libggml-htp-v[0-9]+[.]so|ggml-hex: Loading driver|ggml-hex: Hexagon backend";
/// The executor ends its op and batch lines with this.
const SIMULATED_MARK: &[u8] = b" sim 1";

/// A file that cannot be made again without running on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceFile {
    /// Written by `hexprof record` or `hexprof sweep`.
    Capture,
    /// The backend's own output.
    Log,
    /// A profile of nodes, written by this runtime's tools.
    Profile(&'static Runtime),
}

impl DeviceFile {
    /// Looks at the start of a file, which may be compressed. A simulated log gives `None`.
    pub fn recognise(source: impl Read + Send + 'static) -> io::Result<Option<Self>> {
        static PROFILE: LazyLock<Regex> = LazyLock::new(|| pattern(PROFILE_LINE));
        static START_UP: LazyLock<Regex> = LazyLock::new(|| pattern(START_UP_LINE));
        let source = Sniffed::new(source)?;
        if let Some(runtime) = source.runtime() {
            return Ok(Some(Self::Profile(runtime)));
        }
        let target_note = format!("{}set {} ", Note::PREFIX, setting::TARGET);
        let simulated_note = format!("{}set {} ", Note::PREFIX, setting::SIMULATED);
        let mut follows_simulated_note = false;
        let mut text = BufReader::new(source.take(SEARCHED_BYTES));
        let mut line = Vec::new();
        let mut has_start_up = false;
        let mut is_simulated = false;
        // A compressed file that is cut ends in an error, after what could be read of it.
        while text.by_ref().take(LINE_BYTES as u64).read_until(b'\n', &mut line).is_ok_and(|count| count > 0)
        {
            // The log of `hexprof run` names its target there, and is quickly made again.
            if line.starts_with(target_note.as_bytes()) && !follows_simulated_note {
                return Ok(Some(Self::Capture));
            }
            if PROFILE.is_match(&line) {
                if !line.trim_ascii_end().ends_with(SIMULATED_MARK) {
                    return Ok(Some(Self::Log));
                }
                is_simulated = true;
            }
            has_start_up = has_start_up || START_UP.is_match(&line);
            follows_simulated_note = line.starts_with(simulated_note.as_bytes());
            line.clear();
        }
        Ok((has_start_up && !is_simulated).then_some(Self::Log))
    }
}

fn pattern(text: &str) -> Regex {
    RegexBuilder::new(text).unicode(false).build().expect("a fixed pattern")
}
