//! `check`: runs against budgets.

use serde_json::{Value, json};

use super::{capture, decode, log, prefill};
use crate::qnn::onnx_csv;
use crate::support::{Scratch, V75_LOG, corpus};

fn run() -> String {
    log(&[vec![prefill(2, 90_000.0), prefill(64, 5000.0)], vec![decode(100.0, 50.0); 4]].concat())
}

/// The key, result and value of each check. The exit status must agree.
fn checked(log: &str, budget: &str) -> Value {
    let scratch = Scratch::new();
    let output = scratch.write("log", log).write("b.toml", budget).run("check log -b b.toml --format json");
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(if result["passed"] == true { 0 } else { 3 }));
    result["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| json!([one["key"], one["passed"], one["value"]]))
        .collect()
}

#[test]
fn limits_hold_up_to_their_value_and_skip_the_warm_up() {
    let budget = |limit| {
        format!("[[pass]]\nphase = 'decode'\nmax_op_usec = {limit}\n[[op]]\nop = 'mul_mat'\nmax_usec = 5000")
    };
    assert_eq!(
        checked(&run(), &budget("300")),
        json!([["max_op_usec", true, 300.0], ["max_usec", true, 5000.0]])
    );
    assert_eq!(checked(&run(), &budget("299.5"))[0], json!(["max_op_usec", false, 300.0]));
    assert_eq!(
        checked(&run(), "[[op]]\nphase = 'warmup'\nmax_slowest_usec = 1"),
        json!([["max_slowest_usec", false, 90000.0]])
    );
}

#[test]
fn ops_are_summed_and_counted_in_a_pass() {
    let budget = "[[op]]\nop = 'ADD'\ndims = '64:1 x 64:1'\ntypes = 'f32*'\nlayout = 'contiguous'\ntokens = 1\n\
                  max_usec_per_pass = 100\nmin_count_per_pass = 3\nmax_count_per_pass = 2";
    let expected = json!([
        ["max_usec_per_pass", true, 100.0],
        ["min_count_per_pass", false, 2.0],
        ["max_count_per_pass", true, 2.0]
    ]);
    assert_eq!(checked(&run(), budget), expected);
}

#[test]
fn every_matching_op_must_take_the_path() {
    let passes = |rule: &str| checked(&run(), &format!("[[op]]\nkernel = 'hmx-*'\n{rule}"))[0][1].clone();
    assert_eq!(
        ["op = 'MUL_MAT'\nphase = 'prefill'", "op = 'MUL_MAT'", "op = 'ADD'"].map(passes),
        [true, false, false]
    );
}

#[test]
fn what_matches_nothing_or_is_unknown_fails() {
    for rule in ["[[op]]\nop = 'MUL'\nmax_usec = 1e9", "[[op]]\nop = 'CONT'", "[[pass]]\nphase = 'encoder'"] {
        assert_eq!(checked(&run(), rule), json!([["present", false, null]]));
    }
    assert_eq!(checked(&run(), "[[op]]\nop = 'ADD'"), json!([["present", true, null]]));
    assert_eq!(checked(&run(), "[[pass]]\nmax_wall_usec = 1e9"), json!([["max_wall_usec", false, null]]));
    let skipped = capture(&[("GGML_HEXAGON_OPMASK", "0x3")], &run());
    assert_eq!(checked(&skipped, "[[op]]\nop = 'ADD'")[0], json!(["arithmetic", false, null]));
}

#[test]
fn warnings_fail_unless_allowed() {
    let failing = format!("{}ggml-hex: HTP0 dspcall : dsp-rsp VTCM-TOO-SMALL\n", run());
    assert_eq!(checked(&run(), "no_warnings = true")[0][1], true);
    assert_eq!(checked(&failing, "no_warnings = true")[0][1], false);
    assert_eq!(
        checked(&failing, "\u{feff}no_warnings = true\r\nallow_warnings = ['dsp-error']\r\n")[0][1],
        true
    );
}

#[test]
fn qnn_cycles_are_never_taken_for_time() {
    let budget =
        "[[pass]]\nmax_op_usec = 1e9\nmax_wall_usec = 20\n[[op]]\nnode = '/enc/*Conv*'\nmax_cycles = 1400";
    let expected =
        json!([["max_op_usec", false, null], ["max_wall_usec", true, 20.0], ["max_cycles", true, 1400.0]]);
    assert_eq!(checked(&onnx_csv(2, 1), budget), expected);
}

#[test]
fn a_faulty_budget_is_an_error_that_names_the_fault() {
    let scratch = Scratch::new();
    for (budget, cause) in [
        ("format = 1", "no rule"),
        ("format = 2\nlater = 1", "newer hexprof"),
        ("[[op]]\nmax_us = 1", "unknown field `max_us`"),
        ("[[op]]\nmax_usec = nan", "finite number"),
        ("[[pass]]\nphase = 'tokens'", "the phases are"),
        ("allow_warnings = ['dsp-error']", "no_warnings = true"),
    ] {
        let said = scratch.write("log", run()).write("b.toml", budget).failure("check log -b b.toml", 1);
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn a_closed_pipe_does_not_open_the_gate() {
    let scratch = Scratch::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    scratch.write("log", run()).write("b.toml", "[[op]]\nop = 'CONT'");
    assert_eq!(
        scratch.command("check log -b b.toml").stdout(writer).output().unwrap().status.code(),
        Some(3)
    );
}

#[test]
fn a_run_that_failed_is_within_no_budget() {
    let scratch = Scratch::new();
    let whole = capture(&[], &run());
    for (log, reason) in [
        (
            format!("{}ggml-hex: HTP0 dspcall : dsp-rsp VTCM-TOO-SMALL\n", run()),
            "the NPU rejected ops of the run",
        ),
        (whole.replace("exit 0", "exit 1"), "the run did not end well: exit 1"),
    ] {
        let output =
            scratch.write("log", log).write("b.toml", "[[op]]\nop = 'ADD'").run("check log -b b.toml");
        assert!(String::from_utf8_lossy(&output.stdout).starts_with(&format!("No verdict: {reason}.")));
        assert_eq!(output.status.code(), Some(3));
    }
    let stopped = whole.replace("exit 0", "interrupted");
    assert_eq!(checked(&stopped, "[[op]]\nop = 'ADD'"), json!([["present", true, null]]));
}

#[test]
fn lines_that_arrived_in_a_burst_give_no_wall_time() {
    let stamped = |pass: &str, usec: u32| format!("{pass}# hexprof arrival {usec}\n");
    let text = log(&vec![decode(100.0, 50.0); 8]);
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let wall = |arrivals: [u32; 8]| {
        let passes = lines.chunks(5).zip(arrivals).map(|(pass, usec)| stamped(&pass.concat(), usec));
        checked(&capture(&[], &passes.collect::<String>()), "[[pass]]\nmax_wall_usec = 2000")[0].clone()
    };
    assert_eq!(wall([9, 9, 9, 9, 9, 9, 9, 90_000]), json!(["max_wall_usec", false, null]));
    assert_eq!(wall([1, 2, 3, 4, 5, 6, 7, 8].map(|n| n * 1000)), json!(["max_wall_usec", true, 1000.0]));
}

#[test]
#[ignore = "needs the corpus"]
fn the_documented_budget_holds_for_a_healthy_real_log() {
    let real = corpus(V75_LOG);
    let (_, rest) = include_str!("../../../docs/comparing.md").split_once("# budget.toml").unwrap();
    Scratch::new()
        .write("b.toml", rest.split("```").next().unwrap())
        .text(&format!("check {real} -b b.toml"));
}
