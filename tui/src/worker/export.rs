//! What can be exported, and how a selection is cut out of the log.

use std::collections::BTreeSet;
use std::ops::Range;

use hexprof_analyzer::hotspots::Grouper;
use hexprof_analyzer::{Labelled, LabelledOp};
use hexprof_exporters::document::Document;
use hexprof_model::Warning;

use super::anchor::Anchor;
use crate::store::Stored;

pub(super) const GROUPS_EXPORTED: usize = 20;

/// What the user asked to have written.
pub enum Export<'a> {
    /// The log's batches, with only the chosen ops selected.
    Trace(&'a mut dyn Iterator<Item = Labelled>),
    /// A report of the chosen ops or nodes.
    Markdown {
        /// Its body.
        document: Document,
        /// Whether its times are simulated.
        simulated: bool,
        /// The input's warnings, which belong beside it.
        warnings: &'a [Warning],
    },
}

/// Writes an export, given a word for its file's name. It gives the file's name, or what went wrong.
pub type ExportAction = Box<dyn FnMut(&str, Export) -> Result<String, String> + Send>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ExportFormat {
    Trace,
    Markdown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    One(Anchor),
    Groups(BTreeSet<usize>),
    /// The ops that overlap it.
    Time(Range<u64>),
    All,
}

impl Scope {
    pub(super) fn word(&self) -> &'static str {
        match self {
            Self::One(_) => "op",
            Self::Groups(_) => "group",
            Self::Time(_) => "range",
            Self::All => "all",
        }
    }

    /// The batch, with only the ops in this scope selected.
    pub(super) fn narrow(&self, stored: &Stored, grouper: &mut Grouper) -> Labelled {
        let holds = |op: LabelledOp| match self {
            Self::One(anchor) => op.op.line == anchor.0,
            Self::Groups(groups) => groups.contains(&grouper.group_of(op)),
            Self::Time(time) => {
                stored.windows[op.index].start < time.end && stored.windows[op.index].end > time.start
            }
            Self::All => true,
        };
        let mut narrowed = stored.labelled.clone();
        for (label, is_held) in narrowed.labels.iter_mut().zip(stored.labelled.all_ops().map(holds)) {
            label.selected &= is_held;
        }
        narrowed
    }
}
