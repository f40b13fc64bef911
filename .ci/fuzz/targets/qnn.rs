//! QNN's event CSV and QHAS JSON.
#![no_main]

use std::io::Cursor;

use hexprof_analyzer::diff::{DiffOptions, Run, compare};
use hexprof_analyzer::nodes::{NodeOptions, NodeReport, stacks};
use hexprof_analyzer::views::Recording;
use hexprof_collector::Sniffed;
use hexprof_exporters::flame::Flame;
use hexprof_fuzz::present;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let sniffed = Sniffed::new(Cursor::new(bytes.to_vec())).ok();
    let Some(read) = sniffed.and_then(|sniffed| sniffed.read_nodes().ok()) else { return };
    let profile = read.profile;
    let report = NodeReport::new(&profile, NodeOptions::default());
    present(&report, &hexprof_exporters::report::whole(&report.outline(), &[]));
    let stacks = stacks(&profile);
    let _ = Flame::new(&stacks, Recording::of_nodes(&profile).metric(), false).write_svg(std::io::sink());
    let run = [Run::of_nodes(&profile)];
    if let Ok(diff) = compare(&run, &run, DiffOptions::default()) {
        present(&diff, &hexprof_exporters::diff::document(&diff, 10, true));
    }
});
