//! The rules that need no trace events, each where it fires and where it must not.

use crate::logs::{Log, Op, op, pass, product};
use crate::support::Scratch;

fn finding(log: &Log, code: &str) -> Option<String> {
    let report = Scratch::new().write("run.log", &log.text).json("report run.log --chip v79");
    let found = report["findings"].as_array().unwrap().iter().find(|finding| finding["code"] == code)?;
    Some(found["message"].as_str().unwrap().to_owned())
}

fn among(ops: &[Op], code: &str) -> Option<String> {
    finding(Log::new().batch("HTP0", ops), code)
}

fn tokens(mut before_each: impl FnMut(&mut Log, u64)) -> Log {
    let mut log = Log::new();
    for token in 0..12 {
        before_each(&mut log, token);
        log.batch("HTP0", &pass(1, 500));
    }
    log
}

#[test]
fn a_slow_transposing_copy_is_named_with_its_neighbours() {
    let copy = |strides: &str, usec| {
        let line = format!(
            "CONT|glu (transposed) -> glu (cont)|512:512 -> 512:512|f32 -> f32|{strides} -> 4:2048|----"
        );
        let unary = |name, names| op(name, names, "512:512 -> 512:512", "f32 -> f32", "----", 40);
        among(&[unary("SIGMOID", "x -> glu"), (line, usec), unary("SILU", "glu (cont) -> y")], "slow-copy")
    };
    assert!(copy("2048:4!", 3000).unwrap().contains("fed by SIGMOID (glu) and read by SILU (y)"));
    assert_eq!([copy("2048:4!", 60), copy("4:2048", 3000)], [None, None]);
}

#[test]
fn a_large_product_off_hmx_gets_its_likely_reason() {
    let product = |dims, kernel| {
        among(&[op("MUL_MAT", "w x x -> y", dims, "f16 x f32 -> f32", kernel, 9000)], "off-hmx")
    };
    assert!(
        product("1000:1024 x 1000:256 -> 1024:256", "hvx-flat")
            .unwrap()
            .contains("K, 1000, is no multiple of 32")
    );
    assert_eq!(product("1024:1024 x 1024:256 -> 1024:256", "hmx-tiled"), None);
    assert_eq!(product("8192:8192 x 8192:1 -> 8192:1", "hvx-flat"), None);
}

#[test]
fn an_op_far_from_its_roof_is_named() {
    assert!(among(&[product(0, "attn_q", 512, 50_000)], "far-from-roof").unwrap().contains("(inferred)"));
    assert_eq!(among(&[product(0, "attn_q", 512, 200)], "far-from-roof"), None);
}

#[test]
fn a_finding_on_one_group_leaves_the_finding_on_the_others() {
    let off_hmx =
        op("MUL_MAT", "w x x -> y", "1000:1024 x 1000:256 -> 1024:256", "f16 x f32 -> f32", "hvx-flat", 9001);
    let others = [product(0, "attn_q", 256, 9000), product(0, "attn_k", 288, 9000)];
    assert_eq!(among(std::slice::from_ref(&off_hmx), "far-from-roof"), None);
    assert!(among(&[&[off_hmx], &others[..]].concat(), "far-from-roof").unwrap().contains("18.0 ms"));
}

#[test]
fn time_mostly_outside_the_npu_is_named() {
    let with_host_work = |usec| finding(&tokens(|log, _| _ = log.host_work(usec)), "outside-npu");
    assert!(with_host_work(3100).unwrap().starts_with("75% of a 4.16 ms decode token"));
    assert_eq!(with_host_work(100), None);
}

#[test]
fn the_wait_for_a_prompt_is_no_finding_but_host_time_inside_one_is() {
    let chat = |inside| {
        let (mut log, prompt) = (Log::new(), pass(64, 500));
        for _ in 0..3 {
            log.host_work(20_000_000)
                .batch("HTP0", &prompt[..2])
                .host_work(inside)
                .batch("HTP0", &prompt[2..]);
            log.batch("HTP0", &pass(1, 500)).host_work(5_000_000).batch("HTP0", &pass(1, 500));
        }
        finding(&log, "outside-npu")
    };
    assert_eq!(chat(0), None);
    assert!(chat(3170).unwrap().starts_with("75% of a 4.24 ms prefill pass"));
}

#[test]
fn an_op_that_waits_for_other_npus_is_not_far_from_a_roof() {
    let slow =
        |name| among(&[op(name, "a -> b", "64:64 -> 64:64", "f32 -> f32", "----", 900)], "far-from-roof");
    assert_eq!(["ALLREDUCE", "FENCE_WAIT", "SCALE"].map(|name| slow(name).is_some()), [false, false, true]);
}

#[test]
fn a_slower_second_run_is_no_falling_clock() {
    let mut log = tokens(|_, _| ());
    log.text += &tokens(|log, _| log.mhz = 1400).text;
    assert_eq!(finding(&log, "falling-clock"), None);
    log.text += &tokens(|log, token| log.mhz = if token < 6 { 1800 } else { 1200 }).text;
    assert!(finding(&log, "falling-clock").unwrap().contains("from 1,800 to 1,200 MHz"));
}

#[test]
fn a_falling_clock_is_named() {
    let with_last_rate =
        |mhz| finding(&tokens(|log, token| log.mhz = if token < 6 { 2000 } else { mhz }), "falling-clock");
    assert!(with_last_rate(1400).unwrap().contains("from 2,000 to 1,400 MHz"));
    assert_eq!([with_last_rate(1990), with_last_rate(2400)], [None, None]);
}

#[test]
fn time_outside_the_npu_that_rests_on_arrival_times_says_so() {
    let mut log = tokens(|_, _| ());
    let unstamped = log.text.lines().map(|line| line.split_once(" D ").unwrap().1);
    let arrival = |(index, line): (usize, &str)| {
        let note = line.contains("OPBATCH").then(|| format!("# hexprof arrival {}\n", index * 1000));
        [&note.unwrap_or_default(), line, "\n"].concat()
    };
    log.text = unstamped.enumerate().map(arrival).collect();
    assert!(
        finding(&log, "outside-npu").unwrap().contains("(inferred from when batches reached the recorder)")
    );
}
