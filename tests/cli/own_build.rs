//! The commands that run a user's build on the emulator. Our host program and C kernels stand for that build.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::emulated_build::{ON_EMULATOR, with_package};
use crate::support::{Scratch, column};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels-under-test/c");
const CONV: &str = "'CONV_2D 3:3:16:64 x 64:64:16:1' --pad 1";

/// Runs a script with `hexprof` on the path, and gives its standard output.
fn shell(scratch: &Scratch, script: &str) -> String {
    let ours = Path::new(env!("CARGO_BIN_EXE_hexprof")).parent().unwrap();
    let path = format!("{}:{}", ours.display(), std::env::var("PATH").unwrap());
    let output =
        Command::new("sh").args(["-ec", script]).env("PATH", path).current_dir(scratch.path("")).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn replay_runs_a_logs_ops_on_the_build() {
    let scratch = with_package();
    scratch.text(&format!(
        "record {ON_EMULATOR} -q -o first.log -- test-backend-ops conv_2d cont_elements mended_hmx_race"
    ));
    let lines = scratch.read("first.log").replace(" sim 1", "");
    let ops: Vec<_> = lines.lines().filter(|line| line.contains("profile-op")).collect();
    scratch.write("phone.log", ops.join("\n") + "\n");

    let replay = scratch.json(&format!("replay phone.log {ON_EMULATOR} -o emu.log"));
    assert_eq!(column(&replay["rows"], "op"), json!(["CONT", "CONV_2D"]));
    for row in replay["rows"].as_array().unwrap() {
        assert!(row["error"].as_f64().unwrap().abs() < 0.05, "{row}");
    }
    assert_eq!(replay["rows"][1]["assumed"], json!(["stride 1 pad 1 dilation 1"]));
    assert_eq!(column(&replay["skipped"], "op"), json!(["CPY"]));
    assert_eq!(scratch.json("code emu.log --filter ^CONT")["functions"][0]["name"], "copy_elements");

    let limited = scratch.json(&format!("replay phone.log {ON_EMULATOR} --shapes 1"));
    assert_eq!(column(&limited["rows"], "op"), json!(["CONT"]));
    assert!(limited["beyond_limit_share"].as_f64() > Some(0.0));
    assert!(
        scratch
            .failure(&format!("replay phone.log {ON_EMULATOR} --filter ^CPY"), 1)
            .contains("none of the cases")
    );
    assert!(scratch.failure("replay phone.log --target adb", 2).contains("use repro"));
    assert!(
        scratch.failure(&format!("replay phone.log {ON_EMULATOR} -o phone.log"), 2).contains("also an input")
    );
}

#[test]
fn tune_tries_tilings_through_a_knob_and_the_winner_is_faster() {
    let scratch = with_package();
    let trial =
        &scratch.json(&format!("tune {CONV} {ON_EMULATOR} --timing-only --tries 3 -o tuned"))["trials"][0];
    let rows = trial["rows"].as_array().unwrap();
    assert_eq!(column(&trial["rows"], "outcome"), json!(vec!["right"; 4]));
    assert_eq!([&rows[0]["default"], &rows[0]["knobs"]], [&json!(true), &json!({"ct": 128})]);
    let winner = &rows[trial["winner"].as_u64().unwrap() as usize];
    assert!(rows.iter().all(|row| winner["cycles"].as_f64() <= row["cycles"].as_f64()));
    let diff =
        scratch.json(&format!("diff tuned/op1-default.log tuned/op1-ct={}.log", winner["knobs"]["ct"]));
    assert_eq!(diff["rows"][0]["verdict"], "faster");
}

#[test]
fn tune_says_when_the_build_has_no_knob_or_refuses_the_op() {
    let scratch = with_package();
    let without_knob = scratch.text(&format!("tune 'CONT 64:64' --layout transposed {ON_EMULATOR}"));
    assert!(without_knob.contains("The build has no knob for this op"), "{without_knob}");
    let refused = scratch.run(&format!("tune 'MUL_MAT 64:64 x 64:64' {ON_EMULATOR} --format json"));
    let result: Value = serde_json::from_slice(&refused.stdout).unwrap();
    assert_eq!(column(&result["trials"][0]["rows"], "outcome"), json!(["refused"]));
    assert_eq!(refused.status.code(), Some(1));
}

#[test]
fn a_sweep_over_a_case_file_gives_each_shapes_best_and_each_values_cost() {
    let scratch = with_package();
    let cases = [(64, 64), (32, 12)].map(|(width, height)| {
        let plane = 4 * width * height;
        format!(
            "56 0 {width} {height} 64 1 6 1 1 1 1 1 1 2 1 3 3 16 64 2 6 18 288 0 {width} {height} 16 1 4 {} {plane} {} -\n",
            4 * width,
            16 * plane
        )
    });
    scratch.write("cases.txt", cases.concat());
    let line = format!("sweep {ON_EMULATOR} -q -o runs --vary KNOB_CT=,2,48");
    let program = "-- test-backend-ops test --test-file cases.txt";
    let sweep: Value =
        serde_json::from_str(&scratch.text(&format!("{line} --format json {program}"))).unwrap();
    let table = &sweep["by_shape"];
    assert_eq!(column(&table["rules"], "variant"), json!(["KNOB_CT=default", "KNOB_CT=2", "KNOB_CT=48"]));
    let times: Vec<Vec<f64>> = serde_json::from_value(column(&table["shapes"], "usec")).unwrap();
    let least = |times: &Vec<f64>| times.iter().copied().fold(f64::MAX, f64::min);
    for (shape, times) in table["shapes"].as_array().unwrap().iter().zip(&times) {
        assert!(times[shape["best"].as_u64().unwrap() as usize] <= least(times), "{shape}");
    }
    assert_ne!(table["shapes"][0]["best"], table["shapes"][1]["best"]);
    let cost = (times[0][1] + times[1][1]) / times.iter().map(least).sum::<f64>() - 1.0;
    assert!((table["rules"][1]["total_cost"].as_f64().unwrap() - cost).abs() < 1e-9 && cost > 0.0, "{table}");
    assert!(scratch.text(&format!("{line} {program}")).contains("The best single value is KNOB_CT="));
}

#[test]
fn the_knob_header_is_printed_and_refuses_what_is_no_number() {
    let scratch = with_package();
    assert_eq!(
        scratch.text("tune --knob-header"),
        std::fs::read_to_string(Path::new(SOURCES).join("hexprof_knob.h")).unwrap()
    );
    let line =
        format!("record {ON_EMULATOR} --env GGML_HEXAGON_KNOB_CT=8x -o k.log -- test-backend-ops conv_2d");
    assert!(scratch.failure(&line, 1).contains("must be a whole number"));
}

/// The page's `bash` blocks run in order, and what it says of their output must be there.
#[test]
fn the_walk_through_does_what_it_says() {
    let scratch = Scratch::new();
    shell(
        &scratch,
        &format!("mkdir kernels-under-test; cp -R {} kernels-under-test", shell_words::quote(SOURCES)),
    );
    let page = include_str!("../../docs/walk-through.md");
    let blocks = page.split("\n```").skip(1).step_by(2).filter_map(|block| block.strip_prefix("bash\n"));
    let outputs: Vec<String> = blocks.map(|block| shell(&scratch, block)).collect();
    let [_, _, code, tune, diff, _] = &outputs[..] else { panic!("the page has {} steps", outputs.len()) };
    let lines = &scratch.json("code before.log --filter ^CONT")["lines"];
    let source = scratch.read("kernels-under-test/c/cont.c");
    let hottest = source.lines().nth(lines[0]["line"].as_u64().unwrap() as usize - 1).unwrap().trim();
    assert!(page.contains(hottest) && code.contains("copy_elements"), "{hottest}\n{code}");
    assert!(tune.contains(" wins: "), "{tune}");
    assert_eq!(
        column(&scratch.json("diff before.log after.log")["rows"], "verdict"),
        json!(["faster", "faster"]),
        "{diff}"
    );
    assert!(scratch.path("pull-request/report.html").is_file());
}

#[test]
fn calibrate_fits_the_emulator_to_a_slower_chip() {
    let scratch = with_package();
    scratch.write("slow.toml", "base = \"v75\"\n[constants]\nwake_ns = 20000\n");
    let program = "-- test-backend-ops conv_2d";
    scratch.text(&format!(
        "record --target emulator --install-dir pkg --chip slow.toml -q -o slow.log {program}"
    ));
    let fit = scratch.json(&format!("calibrate slow.log {ON_EMULATOR} -o fitted.toml"));
    assert_eq!(column(&fit["rows"], "op"), json!(["CONV_2D"]));
    assert_eq!(fit["left_out"], Value::Null);
    assert!(column(&fit["warnings"], "code").as_array().unwrap().contains(&json!("few-shapes")));
    assert!(
        fit["before"]["worst"].as_f64() > Some(0.2) && fit["after"]["worst"].as_f64() < Some(0.15),
        "{fit}"
    );
    assert!(scratch.read("fitted.toml").contains("slow.log (simulated): 1 shape on the emulator"));

    let other_ops = format!("calibrate slow.log {ON_EMULATOR} -o other.toml -- test-backend-ops cont_tiled");
    assert!(scratch.failure(&other_ops, 1).contains("has no op with the dims"));
}
