//! The bundle of a profile of nodes. It has no start times, and so no trace.

use anyhow::{Result, ensure};
use hexprof_analyzer::nodes::{self, NodeOptions, NodeReport};
use hexprof_exporters::flame::Flame;
use hexprof_exporters::page::Page;
use hexprof_model::nodes::Profile;

use super::Comparison;
use super::archive::Contents;

const NODES_SHOWN: usize = 300;

pub(super) fn contents(
    mut comparison: Comparison,
    before: Option<&Profile>,
    after: &Profile,
) -> Result<Contents> {
    let stacks = match before.filter(|_| comparison.can_be_drawn()) {
        Some(before) => nodes::stacks_against(after, before),
        None => nodes::stacks(after),
    };
    ensure!(
        !stacks.is_empty(),
        "no selected node has any cycles, so there is nothing to bundle: profile with {}, or loosen --filter",
        after.runtime().node_level_flag
    );
    let mut options = NodeOptions::default();
    options.top = Some(NODES_SHOWN);
    let mut report = NodeReport::new(after, options);
    comparison.publish(report.graphs.iter_mut());
    let mut page = Page::of_nodes(&report, comparison.diff.as_ref(), &comparison.warnings);
    // A profile of nodes names no build and no tokens.
    page.overview = Some(&comparison.overview).filter(|overview| overview.after.tests.is_some());
    comparison.contents(&page, &Flame::of_node_cycles(&stacks, after))
}
