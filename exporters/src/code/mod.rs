//! The code view: a library's functions, an emulated run's hot code, and what moved between two runs.

mod change;
mod library;
mod listing;
mod profile;
mod sources;
mod vtcm;
mod words;

pub use change::change_document;
pub use library::library_document;
pub use profile::profile_document;
pub use sources::{SourceFile, Sources};
pub use vtcm::vtcm_document;
pub use words::{HOW_TO_GET_LINES, stalls, whole_percent};

/// The advice to print for a log that has no profile of the code.
pub const HOW_TO_GET_PROFILES: &str = "\
Only the emulator knows where an op's cycles go. Capture with `hexprof record --target emulator` or \
`hexprof run -o`, or take a device's log there with `hexprof replay --target emulator`.";

/// How many functions and lines a comparison lists, unless it is asked for all.
pub(crate) const MOVES_SHOWN: usize = 8;
