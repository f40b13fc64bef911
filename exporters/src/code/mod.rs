//! The code view: a library's functions, an emulated run's hot code, and what moved between two runs.

mod change;
mod library;
mod listing;
mod profile;
mod sources;
mod vtcm;

use hexprof_analyzer::code::Usage;

pub use change::change_document;
pub use library::library_document;
pub use profile::profile_document;
pub use sources::{SourceFile, Sources};
pub use vtcm::vtcm_document;

/// The advice to print for a log that has no profile of the code.
pub const HOW_TO_GET_PROFILES: &str = "\
Only the emulator knows where an op's cycles go. Capture with `hexprof record --target emulator` or \
`hexprof run -o`, or take a device's log there with `hexprof replay --target emulator`.";
/// The advice to print for a library without debug information.
pub const HOW_TO_GET_LINES: &str = "Compile the NPU's library with -g, which does not change its code, and do not \
                                strip it. Compressed debug sections are not read.";

/// How many functions and lines a comparison lists, unless it is asked for all.
pub(crate) const MOVES_SHOWN: usize = 8;
/// A share below this is not worth a word.
const LEAST_STALL_SHOWN: f64 = 0.05;

/// A fraction as a whole percentage: 0.61 is `61%`.
pub fn whole_percent(fraction: f64) -> String {
    format!("{:.0}%", fraction * 100.0)
}

/// The largest causes of stalls, at most `most`, as `cache miss 61%, interlock 12%`.
pub fn stalls(usage: &Usage, most: usize) -> String {
    let shares = usage.stall_shares().into_iter().take(most).filter(|(_, share)| *share >= LEAST_STALL_SHOWN);
    let causes: Vec<_> =
        shares.map(|(cause, share)| format!("{} {}", cause.label(), whole_percent(share))).collect();
    causes.join(", ")
}
