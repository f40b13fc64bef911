//! The bundle of a QNN profile. It has no start times, and so no trace.

use anyhow::{Result, ensure};
use hexprof_analyzer::qnn::{self, QnnOptions, QnnReport};
use hexprof_analyzer::stacks::Stack;
use hexprof_exporters::flame::Flame;
use hexprof_exporters::page::Page;
use hexprof_model::qnn::Profile;

use super::Comparison;
use super::archive::Contents;

const NODES_SHOWN: usize = 300;

pub(super) fn contents(
    mut comparison: Comparison,
    before: Option<&Profile>,
    after: &Profile,
) -> Result<Contents> {
    let stacks = match before.filter(|_| comparison.can_be_drawn()) {
        Some(before) => qnn::stacks_against(after, before),
        None => qnn::stacks(after).into_iter().map(|(frames, cycles)| Stack::new(frames, cycles.0)).collect(),
    };
    ensure!(
        !stacks.is_empty(),
        "no selected node has any cycles, so there is nothing to bundle: profile with --profiling_level detailed, or \
         loosen --filter"
    );
    let mut options = QnnOptions::default();
    options.top = Some(NODES_SHOWN);
    let mut report = QnnReport::new(after, options);
    comparison.publish(report.graphs.iter_mut());
    let mut page = Page::of_qnn(&report, comparison.diff.as_ref(), &comparison.warnings);
    // QNN names no build and no tokens.
    page.overview = Some(&comparison.overview).filter(|overview| overview.after.tests.is_some());
    comparison.contents(&page, &Flame::of_qnn_cycles(&stacks).titled_for(after))
}
