//! Takes what a parser accepted through to every view. Any panic or overflow on the way is a fault.

use std::io::{self, Cursor};
use std::sync::{Arc, LazyLock};

use hexprof_analyzer::code::Code;
use hexprof_analyzer::diff::{DiffOptions, Sampler, compare};
use hexprof_analyzer::hotspots::Key;
use hexprof_analyzer::passes::Passes;
use hexprof_analyzer::phases::Phases;
use hexprof_analyzer::report::Report;
use hexprof_analyzer::stacks::Stacks;
use hexprof_analyzer::tiling::{TilingOptions, Tilings};
use hexprof_analyzer::{Labelled, Selection, Stream, pmu};
use hexprof_collector::{ReadOptions, Reader};
use hexprof_exporters as export;
use hexprof_exporters::document::{Document, TextStyle};
use hexprof_exporters::flame::Flame;
use hexprof_exporters::phases::Extent;
use hexprof_exporters::trace::{TraceFormat, TraceWriter};
use hexprof_kernels_under_test::{PlanOptions, RunOptions, Simulation, Workload};
use hexprof_model::RunInfo;
use hexprof_model::chip::Chip;

pub static V79: LazyLock<Chip> = LazyLock::new(|| Chip::preset("v79").expect("a preset"));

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
    VIEWS[bytes.len() % VIEWS.len()](&batches, &reader.runs());
}

type Runs = [Arc<RunInfo>];

/// An input's length picks one. Through all of them at once, the fuzzer would try far fewer inputs.
const VIEWS: [fn(&[Labelled], &Runs); 9] =
    [report, passes, phases, tiling, counters, diff, flame, trace, code];

fn fold<F>(mut fold: F, add: fn(&mut F, &Labelled), batches: &[Labelled]) -> F {
    for labelled in batches {
        add(&mut fold, labelled);
    }
    fold
}

fn report(batches: &[Labelled], runs: &Runs) {
    let view = fold(Report::default(), Report::add, batches).view(runs, Some(&V79));
    present(&view, &export::report::document(&view, &[]));
}

fn passes(batches: &[Labelled], runs: &Runs) {
    let view = fold(Passes::detailed(), Passes::add, batches).finish(runs);
    present(&view, &export::passes::document(&view, 10));
}

fn phases(batches: &[Labelled], _: &Runs) {
    let view = fold(Phases::new(&Key::DEFAULT, Some(&V79)), Phases::add, batches).view(3);
    present(&view, &export::phases::document(&view, Extent::new(10, 2, 80)));
}

fn tiling(batches: &[Labelled], _: &Runs) {
    if let Ok(view) = fold(Tilings::default(), Tilings::add, batches).view(&TilingOptions::new(Some(&V79))) {
        present(&view, &export::tiling::document(&view, Extent::new(10, 2, 80), 4));
    }
}

fn counters(batches: &[Labelled], _: &Runs) {
    let counters = fold(pmu::Counters::new(&Key::DEFAULT, None), pmu::Counters::add, batches);
    let view = pmu::View::merge(&[pmu::CounterLog::new("log", &counters, Some(79))]);
    present(&view, &export::pmu::document(&view, 5));
}

fn diff(batches: &[Labelled], runs: &Runs) {
    let run = [fold(Sampler::default(), Sampler::add, batches).finish(runs)];
    if let Ok(view) = compare(&run, &run, DiffOptions::default()) {
        present(&view, &export::diff::document(&view, 10, true));
    }
}

fn flame(batches: &[Labelled], _: &Runs) {
    let stacks = fold(Stacks::default(), Stacks::add, batches).stacks();
    let op_usec: u64 = batches.iter().flat_map(Labelled::ops).map(|op| op.op.usec.0).sum();
    assert_eq!(stacks.iter().map(|stack| stack.weight).sum::<u64>(), op_usec);
    assert_eq!(Flame::of_op_time(&stacks, false).write_svg(io::sink()).is_ok(), op_usec > 0);
}

fn trace(batches: &[Labelled], _: &Runs) {
    for format in [TraceFormat::Perfetto, TraceFormat::ChromeJson] {
        let writer = TraceWriter::new(io::sink(), format).on_chip(Some(V79.clone()));
        let add = |writer: &mut TraceWriter<_>, labelled: &Labelled| writer.add(labelled).expect("a sink");
        fold(writer, add, batches).finish().expect("a sink");
    }
}

fn code(batches: &[Labelled], _: &Runs) {
    let view = fold(Code::default(), Code::add, batches).view();
    present(&view, &export::code::profile_document(&view, 10, 80));
}

/// Plans any workload, and runs one that is small enough to keep the fuzzer quick.
pub fn simulate(workload: &Workload, chip: &Chip) {
    const MAX_ELEMENTS: u64 = 1 << 13;
    let Ok(simulation) = Simulation::plan(workload, chip, &PlanOptions::for_chip(chip)) else { return };
    let tensors = || workload.ops().flat_map(|(op, _)| op.inputs.iter().chain(&op.outputs));
    let is_small =
        tensors().all(|operand| operand.tensor.bytes().is_some_and(|bytes| bytes <= 4 * MAX_ELEMENTS));
    if !is_small || workload.repeat > 4 {
        return;
    }
    let mut log = Vec::new();
    if let Ok(result) = simulation.run(&RunOptions::default(), Some(&mut log), || {}) {
        present(&result, &export::simulation::document(&result));
        view_log(&log);
    }
}
