//! What all the runs of both sides say together.

use anyhow::{Context, Result};
use hexprof_analyzer::diff::{self, Diff, DiffOptions};
use hexprof_analyzer::overview::Overview;
use hexprof_analyzer::views::FlameView;
use hexprof_exporters::diff::COMMENT_LIMIT;
use hexprof_exporters::document::Document;
use hexprof_exporters::flame::Flame;
use hexprof_exporters::page::Page;
use hexprof_exporters::redaction::Redactor;
use hexprof_model::Warning;

use super::archive::Contents;
use super::side::BundleSide;
use crate::output::{self, Caveats};

/// One side alone has no `diff`.
pub(super) struct Comparison {
    pub(super) diff: Option<Diff>,
    pub(super) overview: Overview,
    pub(super) warnings: Vec<Warning>,
    pub(super) simulated: bool,
    redactor: Redactor,
}

impl Comparison {
    pub(super) fn new(before: Option<&BundleSide>, after: &BundleSide, options: DiffOptions) -> Result<Self> {
        let sides = || before.into_iter().chain([after]);
        let diff = before.map(|before| diff::compare(&before.runs, &after.runs, options)).transpose()?;
        let own_warnings = sides().flat_map(|side| &side.warnings);
        Ok(Self {
            overview: Overview::new(
                before.map(|side| side.facts.clone()),
                after.facts.clone(),
                diff.as_ref(),
            ),
            warnings: own_warnings.chain(diff.iter().flat_map(|diff| &diff.warnings)).cloned().collect(),
            simulated: sides().any(|side| side.is_simulated),
            redactor: Redactor::of(sides().flat_map(|side| &side.infos)),
            diff,
        })
    }

    /// Prints the warnings whole, and then takes what is private out of its own texts and out of `others`.
    pub(super) fn publish<'a>(&mut self, others: impl Iterator<Item = &'a mut String>) {
        output::warn(&self.warnings);
        let sides = self.overview.before.iter_mut().chain([&mut self.overview.after]);
        let names = sides.flat_map(|side| side.name.iter_mut().chain(&mut side.models));
        let warnings = self.warnings.iter_mut().map(|warning| &mut warning.message);
        names.chain(warnings).for_each(|text| self.redactor.remove_from(text));
        others.for_each(|text| self.redactor.remove_from(text));
    }

    /// A differential flamegraph would draw lost or failed work as a gain.
    pub(super) fn can_be_drawn(&self) -> bool {
        let is_whole = |diff: &Diff| diff.before.damaged_passes + diff.after.damaged_passes == 0;
        self.diff.as_ref().is_some_and(|diff| diff.refused.is_none() && is_whole(diff))
    }

    /// All but the trace.
    pub(super) fn contents(&self, page: &Page, flame: &FlameView) -> Result<Contents> {
        let caveats = Caveats { simulated: self.simulated, warnings: &self.warnings };
        // Two blank lines part the caveats from the body.
        let room = COMMENT_LIMIT.saturating_sub(caveats.markdown(Document::new()).len() + 2);
        let mut contents = Contents {
            summary: caveats.markdown(page.summary(room)),
            simulated: self.simulated,
            ..Contents::default()
        };
        page.write(&mut contents.page)?;
        let flame = Flame::new(&flame.stacks, flame.metric, self.simulated);
        flame.write_svg(&mut contents.flame).context("cannot draw the flamegraph")?;
        Ok(contents)
    }
}
