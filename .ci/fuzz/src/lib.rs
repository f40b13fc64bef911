//! Takes what a parser accepted through to every view. Any panic or overflow on the way is a fault.

use std::io::{self, Cursor};

use hexprof_analyzer::diff::{DiffOptions, Sampler, compare};
use hexprof_analyzer::hotspots::Key;
use hexprof_analyzer::passes::Passes;
use hexprof_analyzer::phases::Phases;
use hexprof_analyzer::report::Report;
use hexprof_analyzer::stacks::Stacks;
use hexprof_analyzer::tiling::{TilingOptions, Tilings};
use hexprof_analyzer::{Selection, Stream, pmu};
use hexprof_collector::{ReadOptions, Reader};
use hexprof_exporters as export;
use hexprof_exporters::document::{Document, TextStyle};
use hexprof_exporters::flame::Flame;
use hexprof_exporters::phases::Extent;
use hexprof_exporters::trace::{TraceFormat, TraceWriter};
use hexprof_kernels_under_test::{PlanOptions, RunOptions, Simulation, Workload};
use hexprof_model::chip::Chip;

pub fn v79() -> Chip {
    Chip::preset("v79").expect("a preset")
}

pub fn present(view: &impl serde::Serialize, document: &Document) {
    export::json::write(io::sink(), view, false, &[]).expect("every view is valid JSON");
    for text in [document.to_text(TextStyle::new(80, false)), document.to_markdown()] {
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "a control character got through");
    }
}

pub fn view_log(bytes: &[u8]) {
    let mut options = ReadOptions::default();
    options.threads = Some(1);
    let Ok(mut reader) = Reader::with_options(Cursor::new(bytes.to_vec()), options) else { return };
    let batches: Vec<_> =
        Stream::new(Selection::default()).label(&mut reader).map_while(Result::ok).collect();
    if batches.is_empty() {
        return;
    }
    let (runs, chip, extent) = (reader.runs(), v79(), Extent::new(10, 2, 80));
    let (mut report, mut passes, mut stacks) = (Report::default(), Passes::detailed(), Stacks::default());
    let (mut phases, mut tilings) = (Phases::new(&Key::DEFAULT, Some(&chip)), Tilings::default());
    let (mut counters, mut sampler) = (pmu::Counters::new(&Key::DEFAULT, None), Sampler::default());
    let format = if bytes.len().is_multiple_of(2) { TraceFormat::Perfetto } else { TraceFormat::ChromeJson };
    let mut trace = TraceWriter::new(io::sink(), format);
    for labelled in &batches {
        report.add(labelled);
        passes.add(labelled);
        stacks.add(labelled);
        phases.add(labelled);
        tilings.add(labelled);
        counters.add(labelled);
        sampler.add(labelled);
        trace.add(labelled).expect("a sink takes anything");
    }
    trace.finish().expect("a sink takes anything");

    let report = report.view(&runs, Some(&chip));
    present(&report, &export::report::document(&report, &[]));
    let stacks = stacks.stacks();
    assert_eq!(stacks.iter().map(|stack| stack.weight).sum::<u64>(), report.totals.op_usec.0);
    assert_eq!(Flame::of_op_time(&stacks, false).write_svg(io::sink()).is_ok(), !stacks.is_empty());
    let passes = passes.finish(&runs);
    present(&passes, &export::passes::document(&passes, 10));
    let phases = phases.view(3);
    present(&phases, &export::phases::document(&phases, extent));
    if let Ok(tilings) = tilings.view(&TilingOptions::new(Some(&chip))) {
        present(&tilings, &export::tiling::document(&tilings, extent, 4));
    }
    let counters = pmu::View::merge(&[pmu::Source::new("log", &counters, Some(79))]);
    present(&counters, &export::pmu::document(&counters, 5));
    let run = [sampler.finish(&runs)];
    if let Ok(diff) = compare(&run, &run, DiffOptions::default()) {
        present(&diff, &export::diff::document(&diff, 10, true));
    }
}

/// Plans any workload, and runs one that is small enough to keep the fuzzer quick.
pub fn simulate(workload: &Workload, chip: &Chip) {
    const MOST_ELEMENTS: u64 = 1 << 13;
    let Ok(simulation) = Simulation::plan(workload, chip, &PlanOptions::for_chip(chip)) else { return };
    let tensors = || workload.ops().flat_map(|(op, _)| op.inputs.iter().chain(&op.outputs));
    let is_small =
        tensors().all(|operand| operand.tensor.bytes().is_some_and(|bytes| bytes <= 4 * MOST_ELEMENTS));
    if !is_small || workload.repeat > 4 {
        return;
    }
    let mut log = Vec::new();
    if let Ok(result) = simulation.run(&RunOptions::default(), Some(&mut log), || {}) {
        present(&result, &export::simulation::document(&result));
        view_log(&log);
    }
}
