//! QNN's event CSV and QHAS JSON.
#![no_main]

use std::io::Cursor;

use hexprof_analyzer::diff::{DiffOptions, Run, compare};
use hexprof_analyzer::qnn::{QnnOptions, QnnReport, stacks};
use hexprof_analyzer::stacks::Stack;
use hexprof_collector::qnn::Sniffed;
use hexprof_exporters::flame::Flame;
use hexprof_fuzz::present;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let sniffed = Sniffed::new(Cursor::new(bytes.to_vec())).ok().filter(Sniffed::is_qnn);
    let Some((profile, _)) = sniffed.and_then(|sniffed| sniffed.read_qnn().ok()) else { return };
    let report = QnnReport::new(&profile, QnnOptions::default());
    present(&report, &hexprof_exporters::qnn::document(&report));
    let stacks: Vec<_> =
        stacks(&profile).into_iter().map(|(frames, cycles)| Stack::new(frames, cycles.0)).collect();
    let _ = Flame::of_qnn_cycles(&stacks).write_svg(std::io::sink());
    let run = [Run::of_qnn(&profile)];
    if let Ok(diff) = compare(&run, &run, DiffOptions::default()) {
        present(&diff, &hexprof_exporters::diff::document(&diff, 10, true));
    }
});
