//! `sim`.

use serde_json::{Value, json};

use crate::support::{Scratch, column};

const CONV: &str = "'CONV_2D 3:3:64:64 x 56:56:64:1' --pad 1 --chip v81";
const WORKLOAD: &str = "format = 1
# Café
[[op]]
op = 'CONV_2D 3:3:8:8 x 16:16:8:1'
pad = 1
set = { ct = 4 }
[[op]]
op = 'MUL_MAT 64:32 x 64:8'
types = 'q8_0 x f32'
session = 'HTP1'
[[op]]
op = 'CONT 40:33'
layout = 'transposed'
";
const CASES: &str = "56 0 20 10 24 1 6 1 2 1 1 1 1 2 1 3 3 8 24 2 6 18 144 0 20 20 8 1 4 80 1600 12800 stem
35 0 250 32 1 1 0 1 0 250 32 1 1 128 4 128 128 -
";

#[test]
fn one_op_is_planned_run_and_checked() {
    let result = Scratch::new().json(&format!("sim {CONV}"));
    let op = &result["ops"][0];
    assert_eq!(result["simulated"], true);
    assert_eq!([&op["vtcm_bytes"], &op["hmx_jobs"], &op["tile_multiplies"]], [2107392, 4, 3672]);
    assert!((1e-9..5e-4).contains(&op["nmse"].as_f64().unwrap()));
}

#[test]
fn a_stated_parameter_changes_the_run() {
    let result = Scratch::new().json(&format!("sim {CONV} --set ct=17 --timing-only"));
    let op = &result["ops"][0];
    assert_eq!([&op["params"]["ct"], &op["hmx_jobs"], &op["nmse"]], [&json!(17), &json!(6), &Value::Null]);
}

#[test]
fn timing_only_gives_the_identical_log_in_each_mode() {
    let scratch = Scratch::new();
    scratch.write("mine.toml", WORKLOAD);
    for (workload, mode) in [("mine.toml", 1), ("mine.toml", 2), ("mine.toml", 3), ("speech-encoder", 3)] {
        let log = |flag| scratch.text(&format!("sim {workload} --mode {mode} -o - {flag}"));
        let checked = log("");
        assert!(checked == log("--timing-only"), "{workload} in mode {mode}");
        assert_eq!([checked.contains(" pmu ["), checked.contains("trace-evt")], [mode == 2, mode == 3]);
    }
}

#[test]
fn the_report_of_each_built_in_workload_has_its_times() {
    let scratch = Scratch::new();
    for name in ["speech-encoder", "llm-layer", "speech-llm", "resnet-block", "vae-block"] {
        let times =
            column(&scratch.json(&format!("sim {name} --timing-only --mode 1 -o a.log"))["ops"], "usec");
        let total: u64 = times.as_array().unwrap().iter().filter_map(Value::as_u64).sum();
        let report = scratch.json("report a.log");
        assert_eq!([&report["totals"]["op_usec"], &report["simulated"]], [&json!(total), &json!(true)]);
        assert_eq!(report["sessions"].as_array().unwrap().len(), if name == "speech-llm" { 2 } else { 1 });
    }
}

#[test]
fn files_work_as_windows_editors_save_them() {
    let scratch = Scratch::new();
    for (name, text) in [("mine.toml", WORKLOAD), ("cases.txt", CASES)] {
        let log = |bytes: &[u8]| scratch.write(name, bytes).text(&format!("sim {name} --mode 1 -o -"));
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
        let latin1 = text.chars().map(|c| c as u8).collect();
        let no_break = text.replace(" x ", "\u{a0}x\u{a0}").into_bytes();
        let plain = log(text.as_bytes());
        for bytes in [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), marked.into(), latin1, no_break] {
            assert_eq!(log(&bytes), plain, "{name}");
        }
    }
}

#[test]
fn what_cannot_run_is_refused_with_its_limit() {
    let refusals = [
        ("'CONV_2D 3:3:512:512 x 2048:2048:512:1'", 1, "more than 4 GiB"),
        ("'MUL_MAT 9223372036854775807:2 x 9223372036854775807:2'", 1, "more than 4 GiB"),
        ("'CONT 4294967296:4294967296:2'", 1, "more than 4 GiB"),
        ("'CONT 4:4' --strides 4:9223372036854775807", 1, "more than 4 GiB"),
        ("'CONV_2D 1:1:1:1 x 1:1:1:1' --pad 32767", 1, "more than 4 GiB"),
        ("'CONV_2D_DW 9:9:1:8 x 32:32:8:1'", 1, "at most 64 taps"),
        ("'CONV_2D 11:11:2048:32 x 16:16:2048:1'", 1, "the limit is 8,388,608"),
        ("'CONT 0:4'", 1, "is empty"),
        ("'ROPE 64:4'", 1, "no kernel runs ROPE"),
        ("resnet-block --set ct=999", 2, "from 1 to 98"),
        ("resnet-block --set tile=4", 2, "choose from rb, ct"),
        ("resnet-block --threads 7", 2, "from 1 to 6"),
        ("resnet", 2, "resnet-block"),
    ];
    let scratch = Scratch::new();
    for (arguments, status, limit) in refusals {
        let message = scratch.failure(&format!("sim {arguments} -o a.log"), status);
        assert!(message.contains(limit), "{arguments}: {message}");
        assert!(!scratch.path("a.log").exists());
    }
}

#[test]
fn no_output_replaces_a_capture() {
    use std::io::Write;

    let scratch = Scratch::new();
    let sim = "sim 'MUL_MAT 256:64 x 256:1' --timing-only";
    let plain = b"# hexprof format 1\n# hexprof set target \"adb\"\n".to_vec();
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&plain).unwrap();
    // A simulated log can be made again, and is replaced.
    scratch.text(&format!("{sim} -o own.log"));
    scratch.text(&format!("{sim} -o own.log"));
    for capture in [packed.finish().unwrap(), plain] {
        for command in [sim, "repro own.log", "calibrate own.log"] {
            let said = scratch.write("kept", &capture).failure(&format!("{command} -o kept"), 2);
            assert!(said.contains("kept is a capture") && said.contains("--force"), "{said}");
            assert_eq!(std::fs::read(scratch.path("kept")).unwrap(), capture);
        }
    }
}
