//! QNN profiles are judged by the accelerator's time.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::support::{Scratch, corpus};

/// An inference of one node for each accelerator time.
fn profile(cycles: u64, times: &[u64]) -> String {
    let mut text =
        "Msg Timestamp,Message,Time,Unit of Measurement,Timing Source,Event Level,Event Identifier\n"
            .to_owned();
    for usec in times {
        write!(
            text,
            "0,BACKEND,{cycles},CYCLES,BACKEND,ROOT,Accelerator (execute) time (cycles)\n\
             0,NODE,{cycles},CYCLES,BACKEND,SUB-EVENT,MatMul_1:OpId_2 (cycles)\n\
             0,BACKEND,{usec},US,BACKEND,ROOT,Accelerator (execute) time\n"
        )
        .unwrap();
    }
    text
}

fn pair(before: &str, after: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a", before).write("b", after);
    scratch
}

#[test]
fn more_cycles_in_less_time_is_faster() {
    let scratch = pair(&profile(1000, &[600; 10]), &profile(3000, &[400; 10]));
    let text = scratch.text("diff a b --fail-on-regression");
    assert!(text.starts_with("Faster: accelerator time -33.3%") && !text.contains("slower"), "{text}");
    assert!(text.contains("more work"), "{text}");
    scratch.failure("diff b a --fail-on-regression", 3);
}

#[test]
fn runs_that_stay_longer_at_one_of_two_speeds_get_no_verdict() {
    let run = |fast: usize| profile(1000, &[vec![250; fast], vec![460; 30 - fast]].concat());
    assert_eq!(pair(&run(27), &run(3)).json("diff a b --fail-on-regression")["verdict"], "unclear");
}

#[test]
fn a_flamegraph_of_a_change_leaves_the_warm_up_out() {
    let warm = |warmup: u64, inferences: usize| {
        let rest = profile(100, &vec![1; inferences]);
        profile(warmup, &[1]) + rest.split_once('\n').unwrap().1
    };
    assert_eq!(
        pair(&warm(9000, 2), &warm(500, 4)).text("flame b --base a -o -"),
        "MatMul;MatMul_1 400 400\n"
    );
}

#[test]
fn cycles_of_a_critical_path_are_not_drawn_against_summed_ones() {
    let summed = profile(1000, &[600; 3]);
    let scratch =
        pair(&summed.replace("(execute) time (cycles)", "(critical path execute) time (cycles)"), &summed);
    assert!(scratch.failure("flame b --base a -o -", 1).contains("one profiling level"));
    scratch.text("bundle b --base a -o out");
    let flame = scratch.read("out/flame.svg");
    assert!(flame.contains("summed over threads") && !flame.contains("than before"));
}

#[test]
fn a_critical_path_has_waits_and_engines() {
    let text = "Msg Timestamp, Message, Time, Unit of Measurement, Timing Source, Event Level, Event Identifier\n\
                1,EXECUTE,110,CYCLES,BACKEND,ROOT,Accelerator (critical path execute) time (cycles)\n\
                1,EXECUTE,100,CYCLES,BACKEND,SUB-EVENT,net.Conv.0:OpId_5 (cycles)\n\
                1,EXECUTE,10,CYCLES,BACKEND,SUB-SUB-EVENT,Wait (Scheduler) time\n\
                1,EXECUTE,30,CYCLES,BACKEND,SUB-SUB-EVENT,Overlap time\n\
                1,EXECUTE,\"\",CYCLES,BACKEND,SUB-SUB-SUB-EVENT,net.Add.1:OpId_6\n\
                1,EXECUTE,\"HMX, DMA\",CYCLES,BACKEND,SUB-SUB-EVENT,Resources\n";
    let scratch = Scratch::new();
    let report = scratch.write("p", text).json("report p");
    let node: Value =
        ["op", "wait_cycles", "overlap_cycles", "engines"].map(|key| report["groups"][0][key].clone()).into();
    assert_eq!(node, json!(["Conv", 10, 30, ["HMX", "DMA"]]));
    assert_eq!(report["warnings"], json!([]));
    assert!(!scratch.text("report p").contains("summed"));
}

#[test]
fn qnns_other_files_get_qnns_own_cure() {
    let scratch = Scratch::new();
    for (content, cure) in [
        ("\x10\0\0\0\0\0RPC (execute) time\0", "qnn-profile-viewer --input_log"),
        (r#"{"header": {"artifact_type": "OP_TRACE"}, "traceEvents": [{"qnn_op_type": 1}]}"#, "QHAS"),
        (r#"{"model.cpp": "m.cpp", "converter_command": "qnn-onnx-converter"}"#, "QHAS"),
    ] {
        let message = scratch.write("p", content).failure("report p", 1);
        assert!(message.contains(cure) && !message.contains("GGML") && !message.contains("cut"), "{message}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn real_runs_get_the_verdict_of_their_accelerator_time() {
    for (before, after, verdicts) in [
        ("prefill-builtin", "prefill-custom-op", ["faster", "slower"]),
        ("decode-a", "decode-b", ["same", "same"]),
        ("attention-builtin", "attention-fused", ["slower", "faster"]),
    ] {
        let [before, after] = [before, after].map(|name| corpus(&format!("qnn/viewer-{name}.csv")));
        let results = [format!("diff {before} {after}"), format!("diff {after} {before}")];
        assert_eq!(results.map(|line| Scratch::new().json(&line)["verdict"].take()), verdicts);
    }
}
