//! What `hexprof code` shows of a capture.

use hexprof_model::code::{Listing, SourceFrame};
use serde::Serialize;

use super::fold::ThreadRow;
use super::usage::{UsageSum, share};
use super::{AnnotatedListing, Code, FunctionRow, LineRow, LoopRow, PushRow, Usage, VtcmMap};
use super::{functions, lines, loops};
use crate::Labelled;
use crate::hotspots::{Grouper, Identity};

/// Where the selected ops' cycles went.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CodeView {
    /// The ops that have a profile.
    pub ops: u64,
    /// The selected ops that have none, and are left out.
    pub ops_without_profile: u64,
    /// The time of `ops`, from the start of each to its end.
    pub op_cycles: u64,
    /// The sum over `threads`, and so over `functions`.
    pub totals: Usage,
    /// The time in which threads waited for work. It is in no other figure.
    pub idle_cycles: u64,
    /// By their numbers.
    pub threads: Vec<ThreadRow>,
    /// The functions that were really called, the costliest first.
    pub functions: Vec<FunctionRow>,
    /// The functions that were inlined into those. Empty without debug information.
    pub inlined_functions: Vec<FunctionRow>,
    /// The costliest first.
    pub loops: Vec<LoopRow>,
    /// The costliest first. Empty without debug information.
    pub lines: Vec<LineRow>,
    /// The cycles that the compiler ties to no line.
    pub cycles_without_line: u64,
    /// The longest waits first.
    pub transfers: Vec<PushRow>,
    /// Of the slowest op of the costliest group that touched VTCM.
    pub vtcm: Option<VtcmMap>,
    /// The functions that were asked for.
    pub listings: Vec<AnnotatedListing>,
}

impl Code {
    /// What has been added so far.
    pub fn view(&self) -> CodeView {
        let profile = self.whole();
        let whole = profile.cycles();
        let mut totals = UsageSum::default();
        profile.samples().for_each(|(place, spent)| totals.add(&place.site, spent));
        let lines = lines::rows(&profile);
        let with_vtcm = self.groups().filter(|group| !group.slowest_vtcm.is_empty());
        CodeView {
            ops: self.groups().map(|group| group.count).sum(),
            ops_without_profile: self.ops_without_profile,
            op_cycles: self.groups().fold(0, |sum, group| sum.saturating_add(group.cycles)),
            totals: totals.usage(whole),
            idle_cycles: profile.threads.iter().fold(0, |sum, thread| sum.saturating_add(thread.idle_cycles)),
            threads: profile.threads.clone(),
            functions: functions::called(&profile),
            inlined_functions: functions::inlined(&profile),
            loops: loops::rows(&profile),
            cycles_without_line: lines
                .iter()
                .fold(whole, |rest, line| rest.saturating_sub(line.usage.cycles)),
            lines,
            transfers: profile.pushes.rows(),
            vtcm: with_vtcm.max_by_key(|group| group.cycles).and_then(VtcmMap::of),
            listings: Vec::new(),
        }
    }

    /// A function of the library that ran, with what was spent at each packet.
    pub fn annotate(
        &self,
        listing: Listing,
        source: impl FnMut(&SourceFrame) -> Option<String>,
    ) -> AnnotatedListing {
        AnnotatedListing::with_profile(listing, Some(&self.whole()), source)
    }
}

impl CodeView {
    /// The part of all the threads' cycles that `cycles` are.
    pub fn share_of(&self, cycles: u64) -> f64 {
        share(cycles, self.totals.cycles)
    }

    /// The costliest line of a function, or of what is inlined in it.
    pub fn hottest_line_of(&self, function: &str) -> Option<&LineRow> {
        let is_in = |frame: &SourceFrame| &*frame.function == function;
        self.lines.iter().find(|line| is_in(&line.frame) || line.inlined_into.iter().any(is_in))
    }

    /// Gives the first `top` lines their text.
    pub fn add_sources(&mut self, top: usize, mut source: impl FnMut(&SourceFrame) -> Option<String>) {
        for line in self.lines.iter_mut().take(top) {
            line.source = source(&line.frame);
        }
    }
}

/// A [`Code`] for each group of the default report.
#[derive(Clone, Debug, Default)]
pub struct CodeByGroup {
    grouper: Grouper,
    folds: Vec<Code>,
}

impl CodeByGroup {
    /// Adds a batch's selected ops.
    pub fn add(&mut self, labelled: &Labelled) {
        for op in labelled.ops().filter(|op| op.op.code.is_some()) {
            let group = self.grouper.group_of(op);
            if group == self.folds.len() {
                self.folds.push(Code::default());
            }
            self.folds[group].add_op(op.op);
        }
    }

    /// `None` if no op of that group has a profile.
    pub fn view(&self, group: &Identity) -> Option<CodeView> {
        let number = self.grouper.identities().iter().position(|known| known == group)?;
        Some(self.folds[number].view())
    }
}
