//! Figures that must never be impossible, ops of newer builds, and flags that would do nothing.

use serde_json::{Value, json};

use crate::logs::{Log, Op, op, product};
use crate::support::{Scratch, column};

fn with(ops: &[Op]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("run.log", &Log::new().batch("HTP0", ops).text);
    scratch
}

fn report(ops: &[Op], flags: &str) -> Value {
    with(ops).json(&format!("report run.log {flags}"))
}

/// 8 tokens that each pick one of 32 experts of 2 MiB.
fn experts(usec: u64) -> Op {
    let dims = "1024:1024:32:1 x 1024:1:8:1 x 1:8 -> 1024:1:8:1";
    op("MUL_MAT_ID", "w x x x ids -> y", dims, "f16 x f32 x i32 -> f32", "hmx-tiled", usec)
}

/// 17.2 GFLOPs.
fn large_product(name: &str, kernel: &str, usec: u64) -> Op {
    op(name, "w x x -> y", "4096:2048 x 4096:1024 -> 2048:1024", "q4_0 x f16 -> f16", kernel, usec)
}

#[test]
fn a_bound_on_bytes_is_marked_and_is_no_rate_beyond_the_roof() {
    for flags in ["--chip v79", "", "--chip v79 --by op"] {
        let fast = report(&[experts(50)], flags);
        assert_eq!(
            [&fast["groups"][0]["gbps"], &fast["groups"][0]["roofline"]],
            [&Value::Null; 2],
            "{flags}"
        );
        assert_eq!(fast["warnings"], json!([]));
    }
    let slow = with(&[experts(1000)]);
    assert_eq!(slow.json("report run.log --chip v79")["groups"][0]["bytes_at_most"], true);
    let text = slow.text("report run.log --chip v79");
    assert!(text.contains("≤16.8") && text.contains("≤ is at"), "{text}");
}

#[test]
fn an_op_that_beats_its_roof_has_none_and_is_warned_of() {
    let fast = large_product("MUL_MAT", "hmx-tiled", 800);
    let alone = report(std::slice::from_ref(&fast), "--chip v79");
    assert_eq!(alone["groups"][0]["roofline"], Value::Null);
    assert!((alone["groups"][0]["tflops"].as_f64().unwrap() - 21.47).abs() < 0.01);
    let hidden_in_a_mean = [fast, product(0, "attn_q", 512, 50_000)];
    assert_eq!(report(&hidden_in_a_mean, "--chip v79 --by op")["groups"][0]["roofline"], Value::Null);
    let beyond_the_top = report(&hidden_in_a_mean, "--chip v79 --top 1");
    assert_eq!(column(&beyond_the_top["warnings"], "code"), json!(["impossible-rate"]));
    assert_eq!(report(&[large_product("MUL_MAT", "hmx-tiled", 980)], "--chip v79")["warnings"], json!([]));

    let scratch = with(&hidden_in_a_mean);
    scratch.text("bundle run.log --chip v79 -o out");
    assert!(scratch.read("out/summary.md").contains("impossible-rate"));
}

#[test]
fn a_rate_that_no_chip_can_reach_is_unknown_even_without_a_chip() {
    let copy = op("CONT", "a -> b", "4096:4096 -> 4096:4096", "f32 -> f32", "----", 100);
    let report = report(&[copy], "");
    assert_eq!(report["groups"][0]["gbps"], Value::Null);
    assert_eq!(column(&report["warnings"], "code"), json!(["impossible-rate"]));
}

#[test]
fn integer_hmx_has_its_own_peak_and_is_not_planned_as_fp16() {
    let scratch = with(&[large_product("MUL_MAT", "hmx-w8a8 kgrp 1024 vtcm 7340032", 800)]);
    let fraction = &scratch.json("report run.log --chip v79")["groups"][0]["roofline"]["fraction"];
    assert!((fraction.as_f64().unwrap() - 21.47 / 34.2).abs() < 0.001);
    assert!(scratch.failure("tune --from run.log --chip v79", 1).contains("no kernel for the path hmx-w8a8"));
    assert_eq!(scratch.json("tiling run.log --chip v79")["ops"][0]["planner"], "unchecked");
}

#[test]
fn newer_ops_and_types_have_their_work() {
    let work = |name: &str, dims: &str, types: &str| {
        let names = format!("{} -> y", vec!["a"; dims.split(" x ").count()].join(" x "));
        let group = &report(&[op(name, &names, dims, types, "----", 500)], "")["groups"][0];
        json!([group["flops"], group["bytes"]])
    };
    for name in ["MUL_MAT_NX_GLU", "MUL_MAT+MUL_MAT+GEGLU"] {
        let gated = work(name, "64:128 x 64:128 x 64:8 -> 128:8", "f16 x f16 x f16 -> f16");
        assert_eq!(gated, json!([2 * 2 * 64 * 128 * 8, 2 * (2 * 64 * 128 + 64 * 8 + 128 * 8)]), "{name}");
    }
    // 4 channels in, 6 out, and a batch of 2.
    let volume = work("CONV_3D", "3:3:3:24 x 8:8:8:8 -> 6:6:6:12", "f16 x f32 -> f32");
    assert_eq!(volume[0], 2 * 27 * 4 * 216 * 12);
    assert_eq!(work("MUL_MAT", "64:10 x 64:1 -> 10:1", "nvfp4 x f32 -> f32")[1], 360 + 256 + 40);
    assert_eq!(work("MUL_MAT", "64:10 x 64:1 -> 10:1", "f8_e4m3 x f32 -> f32")[1], 640 + 256 + 40);
}

#[test]
fn an_f16_result_is_simulated_rightly() {
    for rows in [1, 3, 40] {
        let line =
            format!("sim 'MUL_MAT+ADD 64:64 x 64:{rows} x 64:{rows}' --types 'q8_0 x f16 x f16 -> f16'");
        assert_eq!(Scratch::new().json(&line)["ops"][0]["passed"], true, "{rows}");
    }
}

#[test]
fn an_unknown_fused_or_matrix_op_has_no_roof_and_no_finding() {
    for name in ["MUL_MAT+ROPE", "RMS_NORM+MUL_MAT", "OUT_PROD", "GEMM"] {
        let report = report(&[large_product(name, "hvx-flat", 900_000)], "--chip v79");
        assert_eq!(
            [&report["groups"][0]["roofline"], &report["findings"]],
            [&Value::Null, &json!([])],
            "{name}"
        );
    }
}

#[test]
fn tiling_replay_and_tune_agree_on_what_is_refuted() {
    let kernel = "hvx-tiled vtcm 12345";
    let plain = op("MUL_MAT", "w x x -> y", "1024:1024 x 1024:1 -> 1024:1", "f16 x f32 -> f32", kernel, 40);
    let dims = "1024:1024 x 1024:1 x 1024:1024 -> 1024:1";
    let fused = op("MUL_MAT+MUL_MAT", "w x x x v -> y", dims, "q8_0 x f32 x q8_0 -> f32", kernel, 40);
    for (line, planner) in [(plain, "refuted"), (fused, "unchecked")] {
        let scratch = with(&[line]);
        assert_eq!(scratch.json("tiling run.log --chip v79")["ops"][0]["planner"], planner);
        assert_eq!(scratch.json("replay run.log --chip v79")["rows"][0]["planner"], planner);
        let tuned = scratch.text("tune --from run.log --chip v79 --timing-only --format json");
        assert_eq!(tuned.contains("other-default"), planner == "refuted");
    }
}

#[test]
fn a_stated_tiling_runs_where_the_default_does_not_fit() {
    let scratch = Scratch::new();
    let path =
        |line: &str| scratch.json(&format!("sim {line} --timing-only"))["ops"][0]["params"]["path"].clone();
    assert_eq!(
        path("'CONV_2D 3:3:64:64 x 40:40:64:1' --vtcm 190K --set nth=1,rb=1,ct=1,sb=1,st=1"),
        "window"
    );
    assert_eq!(path("'MUL_MAT 1024:64 x 1024:64' --vtcm 256K --set b=1,mc=32,nc=32"), "hmx-tiled");
}

#[test]
fn the_timeline_is_sorted_as_asked() {
    let scratch = with(&[product(0, "a", 64, 900), product(0, "b", 1, 5), product(1, "b", 1, 5)]);
    let counts =
        |flags| column(&scratch.json(&format!("report run.log --timeline {flags}"))["groups"], "count");
    assert_eq!(
        [counts(""), counts("--sort count"), counts("--top 1")],
        [json!([1, 2]), json!([2, 1]), json!([1])]
    );
}

#[test]
fn a_flag_that_does_nothing_is_warned_of() {
    let scratch = with(&[product(0, "attn_q", 1, 50)]);
    let warns = |line: &str| scratch.failure(line, 0).contains("[flag-unused]");
    for line in [
        "report run.log --timeline --width dims:9",
        "report run.log --timeline --pmu-index 1",
        "report run.log --pmu-name packets",
        "report run.log --width layer:3",
        "phases run.log --top 1 --format json",
        "tiling run.log --chip v79 --stride 2",
        "replay run.log --chip v79 --pad 1",
        "flame run.log --chip v79",
        "pmu --list --by op",
        "sim 'CONT 8:8' --timing-only --seed 2",
    ] {
        assert!(warns(line), "{line}");
    }
    for line in
        ["report run.log --width dims:9 --chip v79", "phases run.log --top 1", "sim 'CONT 8:8' --seed 2"]
    {
        assert!(!warns(line), "{line}");
    }
}
