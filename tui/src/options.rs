//! How an explorer starts.

use hexprof_analyzer::hotspots::Key;
use hexprof_exporters::code::Sources;
use hexprof_model::pmu::Ids;

/// What an [`Explorer`](crate::Explorer) needs to know besides its input.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The name of the log or the program, for the title.
    pub name: String,
    /// Whether the log is still being written.
    pub live: bool,
    /// Whether to use colour. Without it, bars are told apart by letters and shades.
    pub colour: bool,
    /// What the hotspots are grouped by at first.
    pub keys: Vec<Key>,
    /// What the PMU counted, for a log that does not say.
    pub pmu_ids: Option<Ids>,
    /// Where the code view finds source text.
    pub sources: Sources,
}

impl Options {
    /// The options for a finished log, in colour, grouped by the default keys.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            live: false,
            colour: true,
            keys: Key::DEFAULT.to_vec(),
            pmu_ids: None,
            sources: Sources::default(),
        }
    }
}
