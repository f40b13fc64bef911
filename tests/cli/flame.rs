//! `hexprof flame`.

use crate::logs::{Log, pass};
use crate::support::Scratch;

fn weight(folded: &str) -> u64 {
    folded.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
}

fn tokens(count: usize, usec: u64) -> String {
    let mut log = Log::new();
    log.batch("HTP0", &pass(2, 9000)).batch("HTP0", &pass(64, 400));
    for _ in 0..count {
        log.batch("HTP0", &pass(1, usec));
    }
    log.text
}

#[test]
fn stacks_go_from_session_to_shape_or_in_the_order_given() {
    let scratch = Scratch::new();
    scratch.write("run.log", tokens(3, 100));
    let folded = scratch.text("flame run.log -o -");
    assert!(
        folded.contains("HTP0;decode;layer-1;MUL_MAT;1024:1024 x 1024:1 -> 1024:1, f16 x f32 -> f32 300\n"),
        "{folded}"
    );
    assert_eq!(weight(&folded), scratch.json("report run.log")["totals"]["op_usec"]);
    let reordered = scratch.text("flame run.log --by op,phase --phase decode,prefill -o -");
    assert_eq!(reordered, "ADD;decode 60\nADD;prefill 20\nMUL_MAT;decode 600\nMUL_MAT;prefill 800\n");
}

#[test]
fn engines_divide_a_traced_op_and_still_add_up() {
    let scratch = Scratch::with_samples();
    let folded = scratch.text("flame sample-traces/speech-encoder.log -o -");
    assert_eq!(weight(&folded), scratch.json("report sample-traces/speech-encoder.log")["totals"]["op_usec"]);
    assert!(
        folded.contains(";HVX alone ") && folded.lines().all(|line| line.starts_with("HTP0 (simulated);"))
    );
    scratch.text("flame sample-traces/speech-encoder.log");
    assert!(scratch.read("flame.svg").contains("SIMULATED"));
}

#[test]
fn a_base_of_another_length_is_compared_per_pass_without_warm_up() {
    let scratch = Scratch::new();
    scratch.write("before.log", tokens(8, 100)).write("after.log", tokens(2, 150));
    let folded = scratch.text("flame after.log --base before.log --by phase,op -o -");
    assert_eq!(
        folded,
        "decode;ADD 40 40\ndecode;MUL_MAT 400 600\nprefill;ADD 20 20\nprefill;MUL_MAT 800 800\n"
    );
}
