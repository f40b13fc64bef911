//! What the screen can offer for an input. The views ask this, and never what kind of input it is.

use hexprof_analyzer::hotspots::Key;

use super::arrangement::Arrangement;
use super::export::ExportFormat;

/// The choices that an input allows, and the words for what it lacks.
pub(crate) struct Offer {
    /// What one selected thing is called.
    pub(crate) item: &'static str,
    pub(crate) groupings: Vec<Grouping>,
    /// The choices of levels for the flamegraph. Empty if its stacks are fixed.
    pub(crate) stackings: &'static [&'static [Key]],
    pub(crate) exports: &'static [ExportFormat],
    /// Why there can be no timeline. `None` if there can be one.
    pub(crate) no_timeline: Option<String>,
    /// What the view of counters says while there are none.
    pub(crate) no_counters: String,
}

/// One way to group the hotspots.
pub(crate) struct Grouping {
    pub(crate) name: String,
    pub(crate) keys: &'static [Key],
}

impl Grouping {
    pub(super) fn by(keys: &'static [Key]) -> Self {
        Self { name: keys.iter().map(|key| key.name()).collect::<Vec<_>>().join(", "), keys }
    }
}

const GROUPINGS: [&[Key]; 10] = [
    &Key::DEFAULT,
    &[Key::Op],
    &[Key::Op, Key::Kernel],
    &[Key::Op, Key::Phase],
    &[Key::Op, Key::Phase, Key::Shape, Key::Kernel],
    &[Key::Role],
    &[Key::Layer],
    &[Key::Tensor, Key::Op],
    &[Key::Phase],
    &[Key::Session],
];

/// That of a log, which an input is taken for until it has been seen.
impl Default for Offer {
    fn default() -> Self {
        Self {
            item: "op",
            groupings: GROUPINGS.map(Grouping::by).into(),
            stackings: &Arrangement::STACKINGS,
            exports: &[ExportFormat::Markdown, ExportFormat::Trace],
            no_timeline: None,
            no_counters:
                "This log has no PMU counters. Record with --pmu PRESET, or run with GGML_HEXAGON_PROFILE=2."
                    .to_owned(),
        }
    }
}
