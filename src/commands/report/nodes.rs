//! What `report` prints for a profile of nodes.

use anyhow::Result;
use hexprof_analyzer::hotspots::{Key, Sort};
use hexprof_analyzer::nodes::{NodeOptions, NodeReport};
use hexprof_analyzer::report::ReportOptions;

use crate::failure;
use crate::flags::FormatFlag;
use crate::log_input::Nodes;

pub(crate) fn print(nodes: &Nodes, asked: &ReportOptions, format: FormatFlag) -> Result<()> {
    let profile = nodes.runtime().profile;
    if asked.keys != Key::DEFAULT && asked.keys.iter().any(|key| !matches!(key, Key::Op | Key::Tensor)) {
        return Err(failure::wrong_usage(format!(
            "a {profile} names only nodes and their ops: use --by op, or --by tensor for nodes"
        )));
    }
    if matches!(asked.sort, Sort::Headroom | Sort::Dims | Sort::Types) || asked.pmu_slot.is_some() {
        return Err(failure::wrong_usage(format!(
            "a {profile} has no shapes or PMU counters: sort by avg-cycles, max-cycles, count or op"
        )));
    }
    let mut options = NodeOptions::default();
    options.by_op = asked.keys == [Key::Op];
    options.sort = asked.sort;
    options.top = asked.top;
    let report = NodeReport::new(&nodes.profile, options);
    format.print(&report, nodes.caveats(), || hexprof_exporters::nodes::document(&report))
}
