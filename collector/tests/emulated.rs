//! How a capture of the emulator is read.

use std::io::Cursor;

use hexprof_collector::Reader;
use hexprof_model::{Hazard, Note};

const RUN: &str = "\
0.01.000.000 D ggml-hex: HTP0 profile-op ADD: a x b -> c : 8:1 x 8:1 -> 8:1 : f32 x f32 -> f32 : \
4:32 x 4:32 -> 4:32 : usec 2 cycles 2000 start 100 mhz 1000.0 sim 1
0.01.000.500 D ggml-hex: HTP0 profile-batch n-ops 1 batch-dur-usec 90000 htp-ops-usec 2 sim 1
llama_perf_context_print:        eval time =     900.00 ms /     3 runs
# hexprof set ended \"exit 0\"
";

fn reader(target: &str, notes: &str) -> Reader {
    let log = format!("# hexprof format 1\n# hexprof set target \"{target}\"\n{notes}{RUN}");
    Reader::new(Cursor::new(log)).unwrap()
}

#[test]
fn the_hosts_times_are_dropped_only_under_the_emulator() {
    for (target, is_kept) in [("local", true), ("emulator", false)] {
        let mut reader = reader(target, "");
        let batches: Vec<_> = reader.by_ref().map(Result::unwrap).collect();
        assert_eq!(batches[0].ops[0].usec.0, 2);
        assert_eq!(batches[0].first_line_time.is_some(), is_kept);
        assert_eq!(batches[0].last_line_time.is_some(), is_kept);
        assert_eq!(batches[0].round_trip.is_some(), is_kept);
        assert_eq!(reader.runs()[0].eval.is_some(), is_kept);
    }
}

#[test]
fn each_hazard_is_a_warning_and_its_text_is_never_an_op() {
    let note = |kind| Note::Hazard(Hazard::new(kind, "HTP0 profile-op f : op-usec 3"));
    let mut reader = reader("emulator", &format!("{}\n{}\n", note("one"), note("two")));
    assert_eq!(reader.by_ref().map(|batch| batch.unwrap().ops.len()).sum::<usize>(), 1);
    let warnings = reader.warnings();
    assert_eq!(warnings.iter().map(|warning| warning.code).collect::<Vec<_>>(), ["hazard"; 2]);
    assert!(warnings[1].message.starts_with("line 4: two: HTP0 profile-op f : op-usec 3."), "{warnings:?}");
}
