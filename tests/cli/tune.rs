//! `tune` and `repro`.

use serde_json::{Value, json};

use crate::support::{Scratch, column};

const CONV: &str = "'CONV_2D 3:3:64:128 x 32:16:64:1' --pad 1";
/// A device's lines: a 3x3 convolution, a fused pair of matmuls, a norm and a transpose.
const DEVICE_LOG: &str = "\
ggml-hex: Hexagon Arch version v75
ggml-hex: HTP0 profile-op CONV_2D|conv.weight x a -> b|3:3:64:64 x 56:56:64:1 -> 56:56:64:1|f16 x f32 -> f32|\
2:6:18:1152 x 4:224:12544:802816 -> 4:224:12544:802816|----|usec 900 cycles 900000 start 0 mhz 1000.0
ggml-hex: HTP0 profile-op MUL_MAT+MUL_MAT|up.weight x b x gate.weight -> c|64:32 x 64:1 x 64:96 -> 96:1|\
f16 x f32 x f16 -> f32|2:128 x 4:256 x 2:128 -> 4:384|----|usec 80 cycles 80000 start 900000 mhz 1000.0
ggml-hex: HTP0 profile-op RMS_NORM|c -> d|96:1 -> 96:1|f32 -> f32|4:384 -> 4:384|----|\
usec 70 cycles 70000 start 980000 mhz 1000.0
ggml-hex: HTP0 profile-op CONT|e (transposed) -> f|250:32 -> 250:32|f32 -> f32|128:4! -> 4:1000|----|\
usec 60 cycles 60000 start 1050000 mhz 1000.0
";

fn with_device_log() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("run.log", DEVICE_LOG);
    scratch
}

/// A JSON tiling as `--set` takes it.
fn settings(params: &Value) -> String {
    let pairs = params.as_object().unwrap().iter().map(|(key, value)| format!("{key}={value}"));
    pairs.collect::<Vec<_>>().join(",").replace('"', "")
}

fn warning_codes(result: &Value) -> Vec<String> {
    serde_json::from_value(column(&result["warnings"], "code")).unwrap()
}

#[test]
fn each_candidate_has_the_time_that_sim_gives_it() {
    let scratch = Scratch::new();
    let result = scratch.json(&format!("tune {CONV} --vtcm 1M --threads 4"));
    let candidates = result["candidates"].as_array().unwrap();
    for candidate in candidates {
        let set = settings(&candidate["params"]);
        let op =
            &scratch.json(&format!("sim {CONV} --timing-only --vtcm 1M --threads 4 --set {set}"))["ops"][0];
        assert_eq!([&op["cycles"], &op["vtcm_bytes"]], [&candidate["cycles"], &candidate["vtcm_bytes"]]);
    }
    assert!(candidates.is_sorted_by_key(|candidate| candidate["usec"].as_u64()));
    assert_eq!(candidates.iter().filter(|candidate| candidate["default"] == true).count(), 1);
    assert_eq!([&result["simulated"], &result["ops"][0]["check"]["passed"]], [true, true]);
}

#[test]
fn both_logs_and_the_map_are_written() {
    let scratch = Scratch::new();
    scratch.text(&format!("sim {CONV} --set rb=1,ct=2 --timing-only -o poor.log"));
    let op = &scratch.json("tune --from poor.log -o out")["ops"][0];
    assert_eq!([&op["verdict"], &op["default"]["params"]["ct"]], [&json!("better"), &json!(2)]);
    for name in ["default", "best"] {
        assert_eq!(scratch.json(&format!("report out/{name}.log"))["totals"]["op_usec"], op[name]["usec"]);
    }
    let cells = op["heat_map"]["usec"].as_array().unwrap().iter().flat_map(|row| row.as_array().unwrap());
    let svg = scratch.read("out/heat-map.svg");
    assert_eq!(svg.matches(" µs</text>").count(), cells.filter(|cell| !cell.is_null()).count());
    assert!(svg.contains("Simulated on v79") && svg.contains("-&gt;"));
}

#[test]
fn the_result_does_not_depend_on_the_hosts_cores() {
    let scratch = Scratch::new();
    let on =
        |cores| scratch.command(&format!("tune {CONV}")).env("RAYON_NUM_THREADS", cores).output().unwrap();
    let text = String::from_utf8(on("1").stdout).unwrap();
    assert_eq!(text.as_bytes(), on("3").stdout);
    assert!(text.contains("Heat map") && text.lines().all(|line| line.chars().count() <= 80), "{text}");
}

#[test]
fn a_logs_hottest_ops_are_tuned_and_what_is_assumed_is_said() {
    let scratch = with_device_log();
    let result = scratch.json("tune --from run.log --timing-only");
    assert_eq!(column(&result["ops"], "op"), json!(["CONV_2D", "MUL_MAT+MUL_MAT", "CONT"]));
    assert_eq!([&result["chip"], &result["ops"][0]["logged_usec"]], [&json!("v75"), &json!(900.0)]);
    assert!(warning_codes(&result).contains(&"conv-params-assumed".to_owned()));

    let stated = scratch.json("tune --from run.log --timing-only --top 1 --pad 2");
    assert_eq!(stated["ops"][0]["conv"]["dilation"], json!([2, 2]));
    assert!(!warning_codes(&stated).contains(&"conv-params-assumed".to_owned()));
}

#[test]
fn there_is_no_verdict_where_the_executor_misses_the_measured_time() {
    let scratch = with_device_log();
    let tune = "tune --from run.log --timing-only --filter CONT";
    let op = &scratch.json(tune)["ops"][0];
    assert_eq!([&op["verdict"], &op["values"]], [&Value::Null, &json!([])]);
    let text = scratch.text(tune);
    assert!(text.contains("No verdict: the op took 60 µs") && !text.contains("Best"), "{text}");

    scratch.text(&format!("sim {CONV} --timing-only -o matched.log"));
    let on_one_thread = &scratch.json("tune --from matched.log --timing-only --threads 1")["ops"][0];
    assert!(on_one_thread["verdict"].is_string() && on_one_thread["replay_error"] == 0.0, "{on_one_thread}");
}

#[test]
fn a_tie_has_no_values_to_patch() {
    let text =
        Scratch::new().text("tune 'CONV_2D_DW 3:3:1:256 x 32:250:256:1' --stride 2 --pad 1 --timing-only");
    assert!(text.contains("It is a tie") && !text.contains("Try it on a device"), "{text}");
}

#[test]
fn what_cannot_be_tuned_is_explained() {
    let scratch = with_device_log();
    assert!(scratch.failure("tune --from run.log --filter RMS_NORM", 1).contains("takes a CONV_2D"));
    assert!(scratch.failure("tune --from run.log --filter CONV --pad 9", 1).contains("its output size"));
    assert!(scratch.failure(&format!("tune {CONV} --vtcm 16K"), 1).contains("the limit is 16,384"));
    assert!(scratch.failure("tune resnet-block --filter CONV", 2).contains("--from LOG"));
    assert!(scratch.failure("tune --from run.log --svg run.log", 2).contains("also an input"));
}

#[test]
fn repro_writes_the_cases_and_the_commands_that_run_them() {
    let scratch = with_device_log();
    let result = scratch.json("repro run.log -o hot.txt --target adb:R5");
    let cases = [
        "56 0 56 56 64 1 6 1 1 1 1 1 1 2 1 3 3 64 64 2 6 18 1152 0 56 56 64 1 4 224 12544 802816 conv.weight",
        "29 0 32 1 1 1 0 2 1 64 32 1 1 2 128 4096 4096 0 64 1 1 1 4 256 256 256 up.weight",
        "29 0 96 1 1 1 0 2 1 64 96 1 1 2 128 12288 12288 0 64 1 1 1 4 256 256 256 up.weight.part1",
    ];
    assert_eq!(scratch.read("hot.txt").lines().collect::<Vec<_>>()[..3], cases);
    assert_eq!(result["cases"][2]["assumed"], json!(["eps 0.000001"]));
    assert_eq!(result["cases"][0]["other_conv"][0]["dilation"], json!([2, 2]));
    assert!(
        warning_codes(&result)
            .ends_with(&["conv-params-assumed", "params-assumed", "op-numbers-assumed"].map(String::from))
    );

    assert_eq!(result["commands"][0], "adb -s R5 push hot.txt /data/local/tmp/hexprof-cases.txt");
    let record = result["commands"][1].as_str().unwrap().replace("hexprof record", "record --dry-run");
    assert!(scratch.text(&record).contains("--test-file /data/local/tmp/hexprof-cases.txt"));
    let ops = &scratch.json("sim hot.txt")["ops"];
    assert_eq!([&ops[3]["strides"], &ops[3]["passed"]], [&json!("128:4! -> 4:1000"), &json!(true)]);
}

#[test]
fn op_numbers_come_from_the_users_header() {
    let scratch = with_device_log();
    scratch.write("ggml.h", "\u{feff}enum ggml_op {\r\n GGML_OP_NONE = 0,\r\n GGML_OP_CONT, // x\r\n};\r\n");
    let result = scratch.json("repro run.log --ggml-h ggml.h");
    assert!(scratch.read("cases.txt").starts_with("1 0 250 32 1 1 "));
    assert_eq!(result["left_out"][0]["reason"], "this ggml has no CONV_2D");
    assert!(!warning_codes(&result).contains(&"op-numbers-assumed".to_owned()));
    assert!(scratch.failure("repro run.log --ggml-h run.log", 1).contains("no `enum ggml_op`"));
    assert!(
        scratch.failure("repro run.log --filter RMS_NORM --ggml-h ggml.h", 1).contains("has no RMS_NORM")
    );
}

#[test]
fn the_manuals_table_has_each_built_in_convolution_with_todays_times() {
    let scratch = Scratch::new();
    let manual = include_str!("../../docs/tuning.md");
    for name in ["speech-encoder", "resnet-block", "vae-block"] {
        let result = scratch.json(&format!("sim {name} --timing-only"));
        for op in result["ops"].as_array().unwrap().iter().filter(|op| !op["conv"].is_null()) {
            let [kind, dims, types] = ["op", "dims", "types"].map(|key| op[key].as_str().unwrap());
            let title = format!("{kind} {}", dims.split_once(" ->").unwrap().0);
            let row =
                manual.lines().find(|line| line.starts_with(&format!("| {name} | `{title}` |"))).unwrap();
            let cells: Vec<_> = row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect();
            let [stride, pad] = ["stride", "pad"].map(|key| &op["conv"][key][0]);
            let sim = format!("sim '{title}' --types '{types}' --stride {stride} --pad {pad} --timing-only");
            let usec =
                |tiling| scratch.json(&format!("{sim} --set 'path={tiling}'"))["ops"][0]["usec"].to_string();
            let times = [op["usec"].to_string(), usec(cells[3]), usec(cells[5])];
            assert_eq!(
                times,
                [cells[4], cells[4], cells[6]],
                "docs/tuning.md is stale: run `hexprof tune {name}`"
            );
        }
    }
}

#[test]
fn the_printed_command_confirms_only_a_log_that_ran_the_winner() {
    let scratch = Scratch::new();
    for op in [CONV, "'MUL_MAT 512:512 x 512:125' --types 'q8_0 x f32'"] {
        let result = scratch.json(&format!("tune {op} --timing-only -o out"));
        let arguments: Vec<String> = serde_json::from_value(result["ops"][0]["confirm"].clone()).unwrap();
        for (name, planner) in [("best", "confirmed"), ("default", "refuted")] {
            // A device does not state its plan.
            let log = scratch.read(&format!("out/{name}.log"));
            let lines: String = log.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect();
            scratch.write("device.log", lines.replace(" sim 1", ""));
            let tiling = scratch.json(&format!("tiling device.log {}", shell_words::join(&arguments)));
            assert_eq!(column(&tiling["ops"], "planner"), json!([planner]), "{op}: {name}");
        }
    }
}
