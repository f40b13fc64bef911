//! What the log writer prints, as the collector reads it.

use std::io::Cursor;

use hexprof_collector::Reader;
use hexprof_executor::{Ddr, Dma, LogOptions, LogWriter, LoggedOp, Mode, Program};
use hexprof_model::chip::Constant::{BatchFixed, HmxTile};
use hexprof_model::{Batch, Direction, EventKind, KernelParams, Micros, WaitCause, setting};

use crate::rig::{chip, compute, program};

const FIELDS: [&str; 6] =
    ["MUL_MAT", "w x a -> y", "32:32 x 32:32 -> 32:32", "f16 x f32 -> f32", "2:64 x 4:128 -> 4:128", ""];
/// A transfer, a step that outlasts it, a job of 1000 cycles, and the closing stamp.
const CYCLES: u64 = 3000 + 1000 + 1;

/// Thread 1 reads 2000 bytes and pops them late. Then thread 0 waits for HMX.
fn kernel() -> Program {
    program(|machine, [input, ..]| {
        machine.parallel(2, |thread| {
            if thread.index() == 1 {
                thread.dma_push(Dma::new(Ddr::at(1, 0), input, 2000))?;
                compute(thread, 7, 3000)?;
                thread.dma_pop();
            }
            Ok(())
        })?;
        machine.hmx_push(100, 0, |_| Ok(()))?;
        machine.hmx_pop();
        Ok(())
    })
}

/// One batch to write.
#[derive(Debug, PartialEq)]
struct Turn<'a> {
    session: &'a str,
    /// How many times it runs the program.
    ops: usize,
}

fn turn(session: &str, ops: usize) -> Turn<'_> {
    Turn { session, ops }
}

fn written(options: LogOptions, program: &Program, batches: &[Turn]) -> String {
    let chip = chip(&[(HmxTile, 10.0), (BatchFixed, 8000.0)]);
    let mut log = LogWriter::new(Vec::new(), &chip, options).expect("memory");
    for &Turn { session, ops } in batches {
        let op = LoggedOp::new(FIELDS, KernelParams::new("hmx-tiled mc 32"), program);
        log.batch(session, &vec![op; ops]).expect("memory");
        log.host_time(Micros(500));
    }
    String::from_utf8(log.finish().expect("memory")).expect("text")
}

fn read(log: &str) -> Vec<Batch> {
    let mut reader = Reader::new(Cursor::new(log.to_owned())).expect("a log");
    let batches = reader.by_ref().collect::<Result<_, _>>().expect("a log");
    assert_eq!(reader.warnings(), []);
    batches
}

#[test]
fn every_mode_gives_the_same_times_and_plan_and_says_that_it_is_simulated() {
    for mode in [Mode::Times, Mode::Counters, Mode::Trace] {
        let log = written(LogOptions::new(mode), &kernel(), &[turn("HTP0", 2)]);
        let [batch] = &read(&log)[..] else { panic!("{log}") };
        let run = &batch.run;
        assert_eq!((run.profile_mode, run.arch, run.hvx_threads), (Some(mode as u8), Some(75), Some(4)));
        assert_eq!((batch.cycles.unwrap().0, batch.ops.len()), (8000 + 2 * CYCLES, 2));
        assert_eq!(batch.traced, mode == Mode::Trace);
        for op in &batch.ops {
            assert_eq!((op.cycles.0, op.usec.0, op.pmu.is_some()), (CYCLES, 4, mode == Mode::Counters));
            let truth = op.truth.as_ref().unwrap();
            assert_eq!((truth.plan.text(), &truth.regions), ("hmx-tiled mc 32", &kernel().regions));
        }
        for line in log.lines().filter(|line| line.contains("profile-op MUL_MAT")) {
            let mut pasted = Reader::new(Cursor::new(format!("{line}\n"))).unwrap();
            assert!(pasted.next().unwrap().unwrap().run.simulated, "{line}");
        }
    }
}

#[test]
fn mode_2_counts_what_the_model_has_and_marks_the_rest() {
    let mut options = LogOptions::new(Mode::Counters);
    options.pmu_ids = [0x3, 0x100, 0x200, 0x240, 0x212, 0x40, 0x42, 0x7d];
    let batch = read(&written(options.clone(), &kernel(), &[turn("HTP0", 1)])).remove(0);
    assert_eq!(batch.run.pmu_ids, Some(options.pmu_ids));
    assert_eq!(batch.ops[0].pmu, Some([0, 3000, 1000, 2000, 400, 16, 0, 0]));
    assert_eq!(batch.run.setting(setting::PMU_NOT_MODELLED), Some("0x3,0x7d"));
}

#[test]
fn a_dma_span_runs_from_push_to_pop_and_the_notes_hold_the_true_times() {
    let batch = read(&written(LogOptions::new(Mode::Trace), &kernel(), &[turn("HTP0", 1)])).remove(0);
    let op = &batch.ops[0];
    let start = batch.ops[0].start.unwrap();
    let mut spans = Vec::new();
    for (thread, own) in batch.spans_of(op) {
        spans.extend(own.iter().map(|s| (thread.thread, s.kind(), (s.start() - start).0, s.cycles().0)));
    }
    spans.sort_unstable();
    let expected = [
        (1, EventKind::DMA, 0, 3000),
        (1, EventKind::HVX_COMP, 0, 3000),
        (10, EventKind::HMX_COMP, 3000, 1000),
    ];
    assert_eq!(spans, expected);
    let truth = op.truth.as_ref().unwrap();
    let transfers: Vec<_> =
        truth.transfers.iter().map(|t| (t.thread, t.direction, t.operand, t.bytes, t.end.0)).collect();
    assert_eq!(transfers, [(1, Direction::Read, 1, 2000, 2000)]);
    let waits: Vec<_> = truth.waits.iter().map(|wait| (wait.cause, wait.start.0, wait.end.0)).collect();
    assert_eq!(waits, [(WaitCause::Join, 0, 3000), (WaitCause::Hmx, 3000, 4000)]);
}

#[test]
fn sessions_take_turns_and_each_carries_its_own_ring_slots_on() {
    let turns = [turn("HTP0", 255), turn("HTP1", 1), turn("HTP0", 2)];
    let batches = read(&written(LogOptions::new(Mode::Trace), &kernel(), &turns));
    let found: Vec<_> = batches.iter().map(|batch| turn(&batch.session.name, batch.ops.len())).collect();
    assert_eq!(found, turns);
    let slots = |batch: &Batch, kind| -> Vec<_> {
        let spans = batch.threads.iter().flat_map(|thread| &thread.spans);
        spans.filter(|span| span.kind() == kind).map(|span| span.info()).collect()
    };
    assert_eq!([1, 2].map(|batch| slots(&batches[batch], EventKind::DMA)), [vec![0], vec![255, 0]]);
    // Waking and suspending HMX take a slot each: 1 + 255 + 1 + 1 have gone before, in a ring of 16.
    assert_eq!([1, 2].map(|batch| slots(&batches[batch], EventKind::HMX_COMP)), [vec![1], vec![2, 3]]);
    for pair in batches.windows(2) {
        assert_eq!(pair[1].counter_start, Some(pair[0].counter_start.unwrap() + pair[0].cycles.unwrap()));
        assert!(pair[1].first_line_time > pair[0].last_line_time);
    }
}

#[test]
fn stamps_have_32_bits_and_spans_survive_their_wrap() {
    const LONG: u64 = 1_500_000_000;
    let long = program(|machine, _| compute(&mut machine.main(), 0, LONG));
    let log = written(LogOptions::new(Mode::Trace), &long, &[turn("HTP0", 4)]);
    let events = log.lines().filter(|line| line.contains("trace-evt"));
    let stamps: Vec<u32> = events.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect();
    assert!(!stamps.is_sorted());
    let batch = read(&log).remove(0);
    for op in &batch.ops {
        let spans: Vec<_> = batch.spans_of(op).flat_map(|(_, spans)| spans).map(|s| s.cycles().0).collect();
        assert_eq!(spans, [LONG]);
    }
}

#[test]
fn a_batch_holds_1024_ops() {
    let batches = read(&written(LogOptions::new(Mode::Times), &kernel(), &[turn("HTP0", 1030)]));
    assert_eq!(batches.iter().map(|batch| batch.ops.len()).collect::<Vec<_>>(), [1024, 6]);
}

#[test]
fn names_cannot_break_a_line() {
    let mut fields = FIELDS;
    let kernel = kernel();
    fields[1] = "w|\n x a -> y";
    let op = [LoggedOp::new(fields, KernelParams::new("hmx-tiled"), &kernel)];
    let mut log = LogWriter::new(Vec::new(), &chip(&[]), LogOptions::new(Mode::Times)).unwrap();
    assert!(log.batch("HTP 0", &op).unwrap_err().to_string().contains("one word"));
    log.batch("HTP0", &op).unwrap();
    let batches = read(&String::from_utf8(log.finish().unwrap()).unwrap());
    assert_eq!(batches[0].ops[0].shape().dims, FIELDS[2]);
}
