//! What `report` prints for a QNN profile.

use anyhow::Result;
use hexprof_analyzer::hotspots::{Key, Sort};
use hexprof_analyzer::qnn::{QnnOptions, QnnReport};
use hexprof_analyzer::report::ReportOptions;

use crate::failure;
use crate::flags::FormatFlag;
use crate::log_input::Qnn;

pub(crate) fn print(qnn: &Qnn, asked: &ReportOptions, format: FormatFlag) -> Result<()> {
    if asked.keys != Key::DEFAULT && asked.keys.iter().any(|key| !matches!(key, Key::Op | Key::Tensor)) {
        return Err(failure::wrong_usage(
            "a QNN profile names only nodes and their ops: use --by op, or --by tensor for nodes",
        ));
    }
    if matches!(asked.sort, Sort::Headroom | Sort::Dims | Sort::Types) || asked.pmu_slot.is_some() {
        return Err(failure::wrong_usage(
            "a QNN profile has no shapes or PMU counters: sort by avg-cycles, max-cycles, count or op",
        ));
    }
    let mut options = QnnOptions::default();
    options.by_op = asked.keys == [Key::Op];
    options.sort = asked.sort;
    options.top = asked.top;
    let report = QnnReport::new(&qnn.profile, options);
    format.print(&report, qnn.caveats(), || hexprof_exporters::qnn::document(&report))
}
