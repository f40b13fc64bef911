//! Shorthands for QNN's profiles. hexprof itself presents them through [`crate::report::whole`] and [`Flame::new`].

use hexprof_analyzer::nodes::NodeReport;
use hexprof_analyzer::stacks::Stack;
use hexprof_analyzer::views::CostMetric;
use hexprof_model::nodes::Runtime;

use crate::document::Document;
use crate::flame::Flame;

/// The header, the findings, the latencies and the tables of op types and hotspots.
pub fn document(report: &NodeReport) -> Document {
    crate::report::whole(&report.outline(), &[])
}

impl<'a> Flame<'a> {
    /// The flamegraph of a QNN profile whose cycles are summed over threads.
    pub fn of_qnn_cycles(stacks: &'a [Stack]) -> Self {
        Self::new(stacks, CostMetric::BusyCycles(&Runtime::QNN), false)
    }
}
