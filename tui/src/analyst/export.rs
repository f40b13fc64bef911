//! Cuts the selection out of the log, for the caller to write.

use std::collections::BTreeSet;
use std::ops::Range;

use hexprof_analyzer::hotspots::Grouper;
use hexprof_analyzer::{Labelled, LabelledOp};
use hexprof_exporters::document::Document;
use hexprof_exporters::report;
use hexprof_model::Warning;

use super::log::{LogFolds, report_by};
use super::{Anchor, inspection};
use crate::feed::Facts;
use crate::store::Stored;

pub(super) const GROUPS_EXPORTED: usize = 20;

/// What the user asked to have written.
pub enum Export<'a> {
    /// The log's batches, with only the chosen ops selected.
    Trace(&'a mut dyn Iterator<Item = Labelled>),
    Markdown {
        document: Document,
        simulated: bool,
        warnings: &'a [Warning],
    },
}

/// Writes an export, given a word for its file's name. It gives the file's name, or what went wrong.
pub type ExportAction = Box<dyn FnMut(&str, Export) -> Result<String, String> + Send>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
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

    fn narrow(&self, stored: &Stored, grouper: &mut Grouper) -> Labelled {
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

pub(super) fn of_log(
    log: &LogFolds,
    scope: &Scope,
    format: Format,
    facts: &Facts,
    action: &mut ExportAction,
) -> Result<String, String> {
    let keys = log.grouped.grouper.keys();
    let mut grouper = log.grouped.grouper.clone();
    let mut batches = log.batches.iter().map(|stored| scope.narrow(stored, &mut grouper));
    let document = match (format, scope) {
        (Format::Trace, _) => return action(scope.word(), Export::Trace(&mut batches)),
        (Format::Markdown, Scope::One(anchor)) => {
            let mut ops = log.batches.iter().flat_map(|stored| stored.labelled.all_ops());
            inspection::document(ops.find(|op| op.op.line == anchor.0).ok_or("no op is selected")?, facts)
        }
        (Format::Markdown, _) => {
            let mut fold = report_by(keys);
            batches.for_each(|labelled| fold.add(&labelled));
            let mut view = fold.view(&facts.runs, facts.chip.as_ref());
            view.groups.truncate(GROUPS_EXPORTED);
            report::document(&view, &[])
        }
    };
    action(scope.word(), Export::Markdown { document, simulated: log.simulated, warnings: &facts.warnings })
}
