//! Warns where a sweep varied a name that nothing may have read, and so compared identical runs.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use hexprof_model::{Note, Warning, setting};
use hexprof_tuner::sweep::Variant;
use regex::bytes::Regex;

/// A warning for each varied name that lacks the backend's prefix, and that no capture shows in use.
pub(super) fn warnings(variants: &[Variant], captures: &[&Path]) -> Vec<Warning> {
    let varied = variants.iter().flat_map(|variant| &variant.variables).map(|(name, _)| name.as_str());
    let plain: BTreeSet<&str> = varied.filter(|name| !name.starts_with(setting::BACKEND_PREFIX)).collect();
    let unseen = plain.into_iter().filter(|name| !captures.iter().any(|capture| mentions(capture, name)));
    let warning = |name: &str| {
        let message = format!(
            "no run was seen to use {name}, so the variants may be identical. hexprof knows no backend \
             setting of that name, and passed it as a plain environment variable. If the backend reads it, \
             write {}{}.",
            setting::BACKEND_PREFIX,
            name.to_uppercase()
        );
        Warning::new("setting-unused", message)
    };
    unseen.map(warning).collect()
}

/// Whether the command or the program's output has the name as a word. The sweep's own notes do not count.
fn mentions(capture: &Path, name: &str) -> bool {
    let Ok(word) = Regex::new(&format!(r"(?-u:\b){}(?-u:\b)", regex::escape(name))) else { return false };
    let Ok(text) = File::open(capture).and_then(hexprof_collector::decode) else { return false };
    let command_note = format!("{}set {} ", Note::PREFIX, setting::COMMAND);
    let counts =
        |line: &[u8]| !line.starts_with(Note::PREFIX.as_bytes()) || line.starts_with(command_note.as_bytes());
    BufReader::new(text).split(b'\n').map_while(Result::ok).any(|line| counts(&line) && word.is_match(&line))
}
