//! `replay`, `calibrate`, and chip files.

use hexprof_model::chip::{Basis, Chip, Constant};
use serde_json::{Value, json};

use crate::support::{Scratch, V75_LOG, column, corpus};

const V79_MEANS: &str = "v79-gemma4-matmul-means.log";

fn figure(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn warnings(result: &Value) -> Value {
    column(&result["warnings"], "code")
}

/// A device's line for q8_0 weights of 256 by 64, times `m` rows.
fn matmul(m: u64, kernel: &str, usec: u64) -> String {
    format!(
        "ggml-hex: HTP0 profile-op MUL_MAT|w x a -> y|256:64 x 256:{m} -> 64:{m}|q8_0 x f32 -> f32|\
         34:272 x 4:1024 -> 4:256|{kernel}|usec {usec} cycles {}\n",
        usec.saturating_mul(1942)
    )
}

#[test]
fn replay_gives_medians_errors_and_the_share_that_it_leaves_out() {
    let scratch = Scratch::new();
    let other = "ggml-hex: HTP0 profile-op ADD|a x b -> c|8:1 x 8:1 -> 8:1|f32 x f32 -> f32|\
                 4:32 x 4:32 -> 4:32|----|usec 40 cycles 77680\n";
    let own = [10, 12, 98].map(|usec| matmul(1, "hvx-tiled vtcm 1", usec)).concat();
    scratch.write("a.log", own + other + &matmul(2, "hvx-new vtcm 1", 40));
    let replay = scratch.json("replay a.log --chip v75");
    let simulated = scratch.json("sim 'MUL_MAT 256:64 x 256:1' --types 'q8_0 x f32' --chip v75");
    let usec = figure(&simulated["ops"][0]["usec"]);
    let [row] = &replay["rows"].as_array().unwrap()[..] else { panic!("{replay}") };
    assert_eq!(
        [&row["dims"], &row["measured_usec"], &row["count"]],
        [&json!("256:64 x 256:1 -> 64:1"), &json!(12), &json!(3)]
    );
    let predicted = figure(&row["predicted_usec"]);
    assert!((usec..usec + 1.0).contains(&predicted), "{usec} {predicted}");
    assert!((figure(&row["error"]) - (predicted / 12.0 - 1.0)).abs() < 1e-6);
    assert_eq!((&row["planner"], &replay["not_replayed_share"]), (&json!("refuted"), &json!(0.4)));
    let reasons = json!(["no kernel runs it", "the executor has no kernel for the path hvx-new"]);
    assert_eq!(column(&replay["skipped"], "reason"), reasons);
    assert!(warnings(&replay).as_array().unwrap().contains(&json!("planner-refuted")));
    let text = scratch.text("replay a.log --chip v75");
    assert!(text.contains("hvx-tiled (refuted)") && text.contains("Predicted is simulated"), "{text}");
    assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
}

#[test]
fn replay_takes_the_path_that_the_log_names() {
    let scratch = Scratch::new();
    let lines = [matmul(64, "hvx-tiled", 30), matmul(64, "hmx-tiled", 20), matmul(64, "----", 10)];
    let rows = scratch.write("a.log", lines.concat()).json("replay a.log --chip v75")["rows"].take();
    assert_eq!(column(&rows, "kernel"), json!(["hvx-tiled", "hmx-tiled", "hmx-tiled"]));
    assert_eq!(column(&rows, "kernel_inferred"), json!([false, false, true]));
    let without_hmx = "ggml-hex: HTP0 hwinfo: threads 4, hvx 4, hmx 0, vtcm 8 MB\n".to_owned() + &lines[2];
    assert_eq!(
        scratch.write("b.log", without_hmx).json("replay b.log --chip v75")["rows"][0]["kernel"],
        "hvx-tiled"
    );
}

#[test]
fn an_op_that_several_npus_shared_is_not_replayed_as_one_npus() {
    let member = |index: usize| {
        format!(
            "ggml-hex: HTP{index} profile-op OPBATCH|----|n-ops 2|----|----|----|usec 30 cycles 58260 \
             start 0 mhz 1942.0\n\
             ggml-hex: HTP{index} profile-op MDEV_GROUP|f -> f|32:1 -> 32:1|i32 -> i32|4:128 -> 4:128|\
             idx {index} count 2|usec 1 cycles 1942 start 10 mhz 1942.0\n{} start 2000 mhz 1942.0\n",
            matmul(64, "hmx-tiled", 20).trim_end().replace("HTP0", &format!("HTP{index}"))
        )
    };
    let replay = Scratch::new().write("a.log", member(0) + &member(1)).json("replay a.log --chip v75");
    assert_eq!(replay["rows"], json!([]));
    assert!(replay["skipped"][0]["reason"].to_string().contains("several NPUs"), "{replay}");
}

#[test]
fn a_fused_matmul_replays_all_its_weights() {
    let scratch = Scratch::new();
    let line = |op: &str, dims: &str, types: &str, strides: &str| {
        format!(
            "ggml-hex: HTP0 profile-op {op}|w -> y|{dims} -> 2048:1|{types} -> f32|{strides} -> 4:8192|hvx-tiled|usec 100 cycles 194200\n"
        )
    };
    let single = line("MUL_MAT", "2048:2048 x 2048:1", "q8_0 x f32", "34:2176 x 4:8192");
    let fused = line(
        "MUL_MAT+MUL_MAT",
        "2048:2048 x 2048:1 x 2048:2048",
        "q8_0 x f32 x q8_0",
        "34:2176 x 4:8192 x 34:2176",
    );
    let rows = scratch.write("a.log", single + &fused).json("replay a.log --chip v75")["rows"].take();
    let ratio = figure(&rows[1]["predicted_usec"]) / figure(&rows[0]["predicted_usec"]);
    assert!((1.8..2.0).contains(&ratio), "{rows}");
}

#[test]
fn a_simulated_log_replays_exactly_and_a_slower_unit_shows_in_its_phase() {
    let scratch = Scratch::new();
    scratch.text("sim 'CONV_2D 3:3:64:64 x 28:28:64:1' --pad 2 --dilation 2 --set ct=5 --chip v73 --timing-only -o a.log");
    let phase_errors = |replay: &Value| -> Vec<_> {
        let phases = replay["rows"][0]["phases"].as_array().unwrap();
        let missed = phases.iter().filter(|phase| figure(&phase["error"]).abs() > 0.02);
        missed.map(|phase| (phase["phase"].clone(), figure(&phase["error"]).round() as i64)).collect()
    };
    let exact = scratch.json("replay a.log");
    assert!(figure(&exact["error"]["worst"]) < 0.005, "{exact}");
    assert_eq!(
        (phase_errors(&exact), &exact["simulated"], warnings(&exact)),
        (vec![], &json!(true), json!([]))
    );
    scratch.write("slow.toml", "base = 'v73'\n[constants]\nhmx_tile_ns = 19.08");
    assert_eq!(phase_errors(&scratch.json("replay a.log --chip slow.toml")), [(json!("HMX_COMP"), 2)]);
}

#[test]
fn a_devices_convolution_says_that_its_params_are_inferred_until_they_are_stated() {
    let scratch = Scratch::new();
    scratch.write(
        "a.log",
        "ggml-hex: HTP0 profile-op CONV_2D|w x a -> y|3:3:8:8 x 16:16:8:1 -> 16:16:8:1|f16 x f32 -> f32|\
         2:6:18:144 x 4:64:1024:8192 -> 4:64:1024:8192|----|usec 20 cycles 38840\n",
    );
    let inferred =
        |flags| scratch.json(&format!("replay a.log --chip v75 {flags}"))["rows"][0]["conv_inferred"].take();
    assert_eq!([inferred(""), inferred("--stride 1 --pad 2 --dilation 2")], [true, false]);
}

/// Simulates `llm-layer` on v73 with those constants changed, and fits the plain preset to the log.
fn check_recovery(mode: u8, changed: &[(Constant, f64)], tolerance: f64) {
    let scratch = Scratch::new();
    let lines: Vec<_> =
        changed.iter().map(|(constant, value)| format!("{} = {value}", constant.key())).collect();
    scratch.write("true.toml", format!("base = 'v73'\n[constants]\n{}", lines.join("\n")));
    scratch.text(&format!("sim llm-layer --chip true.toml --mode {mode} --timing-only -o a.log"));
    let result = scratch.json("calibrate a.log --chip v73 -o fit.toml");
    let [truth, fitted] =
        ["true.toml", "fit.toml"].map(|name| Chip::from_toml(&scratch.read(name)).expect("a chip"));
    for &constant in Constant::ALL {
        let found = fitted[constant];
        let value = truth[constant];
        assert!((found / value - 1.0).abs() < tolerance, "{} is {found}, not {value}", constant.key());
    }
    assert!(figure(&result["error_before"]["median"]) > 0.1 && figure(&result["error"]["worst"]) < 0.005);
    // No op of the workload transposes anything.
    assert!(result["undetermined"].to_string().contains("hvx_transpose_cycles"));
    assert_eq!(fitted.figure(Constant::HvxTranspose), truth.figure(Constant::HvxTranspose));
    assert_eq!(fitted.mul_mat_error, None, "a simulated log says nothing of a device");
}

#[test]
fn calibration_recovers_changed_constants_from_a_trace() {
    let changed = [
        (Constant::Clock, 1200.0),
        (Constant::DdrBandwidth, 31.0),
        (Constant::DmaRow, 4.0),
        (Constant::HmxTile, 9.5),
        (Constant::HvxDequantise, 60.0),
        (Constant::HvxDotQ4, 120.0),
        (Constant::OpFixed, 11000.0),
        (Constant::BatchFixed, 25000.0),
    ];
    check_recovery(3, &changed, 0.02);
}

#[test]
fn calibration_recovers_changed_constants_from_op_times_alone() {
    check_recovery(
        1,
        &[(Constant::DdrBandwidth, 31.0), (Constant::HmxTile, 9.5), (Constant::OpFixed, 9000.0)],
        0.1,
    );
}

#[test]
fn a_shape_that_is_left_out_has_no_say_in_its_own_prediction() {
    let scratch = Scratch::new();
    let predicted = |usec: u64| {
        let others = [(1, 9), (2, 10), (4, 12)].map(|(m, usec)| matmul(m, "hvx-tiled", usec)).concat();
        scratch.write("a.log", others + &matmul(64, "hvx-tiled", usec));
        let row = scratch.json("calibrate a.log --chip v75 -o fit.toml")["rows"][0].take();
        [figure(&row["predicted_usec"]), (1.0 + figure(&row["left_out_error"])) * usec as f64]
    };
    let [fitted, left_out] = predicted(50);
    let [fitted_slow, left_out_slow] = predicted(100);
    assert!(fitted_slow > 1.5 * fitted, "{fitted} {fitted_slow}");
    assert!((left_out_slow / left_out - 1.0).abs() < 1e-6, "{left_out} {left_out_slow}");
}

#[test]
fn what_cannot_be_fitted_is_refused_and_leaves_no_file() {
    let scratch = Scratch::new();
    let named = |arch| format!("ggml-hex: Hexagon Arch version v{arch}\n{}", matmul(1, "----", 9));
    scratch.write("75.log", named(75)).write("79.log", named(79)).write("bare.log", matmul(1, "----", 9));
    scratch.text("sim 'CONT 8:8' --chip v75 -o sim.log");
    scratch.write("q6.log", named(75).replace("q8_0", "q6_K"));
    let cases = [
        ("bare.log -o fit.toml", 2, "give --chip"),
        ("75.log 79.log -o fit.toml", 1, "fit each chip on its own"),
        ("75.log sim.log -o fit.toml", 1, "fit one kind at a time"),
        ("q6.log -o fit.toml", 1, "f16, f32, q8_0 or q4_0"),
        ("75.log -o 75.log", 2, "is also an input"),
    ];
    for (arguments, status, expected) in cases {
        let message = scratch.failure(&format!("calibrate {arguments}"), status);
        assert!(message.contains(expected) && !scratch.path("fit.toml").exists(), "{message}");
    }
}

#[test]
fn absurd_times_give_a_warning_and_a_chip_file_that_still_loads() {
    let scratch = Scratch::new();
    let lines = [(1, 0), (2, 1), (3, 4_000_000_000), (4, u64::MAX), (5, 1_000_000), (6, 2_000_000)];
    scratch.write("a.log", lines.map(|(m, usec)| matmul(m, "----", usec)).concat());
    let result = scratch.json("calibrate a.log --chip v75 -o fit.toml");
    assert!(warnings(&result).as_array().unwrap().contains(&json!("poor-match")), "{result}");
    scratch.text("replay a.log --chip fit.toml");
}

#[test]
fn chip_files_load_as_windows_editors_save_them() {
    let text = "format = 1\nbase = 'v75'\nname = 'Zoë'\n\n[constants]\nddr_gbps = 20 # µ\n";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let scratch = Scratch::new();
    let replay = |bytes: &[u8]| scratch.write("chip.toml", bytes).json("replay a.log --chip chip.toml");
    scratch.write("a.log", matmul(1, "----", 9));
    let plain = replay(text.as_bytes());
    assert_eq!(plain["chip"], "Zoë");
    assert_ne!(plain["rows"], scratch.json("replay a.log --chip v75")["rows"]);
    for saved in [windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(replay(&saved), plain);
    }
}

#[test]
fn a_bad_chip_file_is_named_with_its_fault() {
    let scratch = Scratch::new();
    let cases: [(&[u8], &str); 5] = [
        (b"", "`base` or `arch`"),
        (b"base = 'v68'", "`v68`"),
        (b"base = 'v75'\n[constants]\nddr_gbps = 47,5", "line 3"),
        (b"base = 'v75'\nddr_gbps = 20", "under `[constants]`"),
        (b"\x7fELF\x02\x01\x01\x00\xff\xfe", "line 1"),
    ];
    for (bytes, expected) in cases {
        let message = scratch.write("chip.toml", bytes).failure("sim 'CONT 8:8' --chip chip.toml", 1);
        assert!(message.contains("chip.toml") && message.contains(expected), "{message}");
    }
    assert!(scratch.failure("sim 'CONT 8:8' --chip v68", 2).contains("v73, v75, v79, v81"));
}

/// The preset must be what the log gives, and must predict shapes that a fit did not see.
fn check_preset(name: &str, log: &str, shapes: usize) {
    let log = corpus(log);
    let scratch = Scratch::new();
    let result = scratch.json(&format!("calibrate {log} --chip {name} --from-scratch -o fit.toml"));
    assert_eq!(result["rows"].as_array().unwrap().len(), shapes);
    let fitted = Chip::from_toml(&scratch.read("fit.toml")).unwrap();
    let preset = Chip::preset(name).unwrap();
    let (error, stated) = fitted.mul_mat_error.zip(preset.mul_mat_error).unwrap();
    assert!(error.median <= 0.10 && error.worst <= 0.25, "{error:?}");
    assert!(
        (error.median - stated.median).abs().max((error.worst - stated.worst).abs()) < 0.005,
        "{error:?}"
    );
    for &constant in Constant::ALL {
        let is_fitted = |chip: &Chip| chip.figure(constant).basis == Basis::Fitted;
        let is_same = (fitted[constant] / preset[constant] - 1.0).abs() < 0.02;
        assert!(is_same && is_fitted(&fitted) == is_fitted(&preset), "{}", constant.key());
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_v75_preset_is_the_fit_of_its_log() {
    check_preset("v75", V75_LOG, 16);
}

#[test]
#[ignore = "needs the corpus"]
fn the_v79_preset_is_the_fit_of_its_means() {
    check_preset("v79", V79_MEANS, 12);
}

#[test]
fn a_plan_that_the_events_refute_is_warned_of_and_not_fitted() {
    let scratch = Scratch::new();
    // A device does not state its plan.
    let device_log = |name: &str, op: &str| {
        scratch.text(&format!("sim {op} --pad 1 --timing-only --profile 3 -o {name}"));
        let log = scratch.read(name).replace(" sim 1", "");
        scratch
            .write(name, log.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect::<String>());
    };
    device_log("usual.log", "'CONV_2D 3:3:64:64 x 32:16:64:1'");
    device_log("other.log", "'CONV_2D 3:3:64:64 x 64:16:64:1' --set ct=2");
    let has = |result: &Value, code: &str| warnings(result).as_array().unwrap().contains(&json!(code));
    for (log, verdict) in [("usual.log", "confirmed"), ("other.log", "refuted")] {
        let replay = scratch.json(&format!("replay {log}"));
        let tune = scratch.json(&format!("tune --from {log} --timing-only"));
        assert_eq!(replay["rows"][0]["planner"], verdict);
        assert_eq!([has(&replay, "planner-refuted"), has(&tune, "other-default")], [verdict == "refuted"; 2]);
    }
    assert!(scratch.failure("calibrate other.log -o fit.toml", 1).contains("its events refute"));
    let both = scratch.json("calibrate usual.log other.log -o fit.toml");
    assert!(has(&both, "ops-left-out"));
    assert_eq!(column(&both["rows"], "planner"), json!(["confirmed"]));
}

/// Attention as a product, at each of these numbers of keys.
fn growing_context(keys: impl Iterator<Item = u64>) -> String {
    let line = |keys: u64| {
        let usec = 20 + keys / 12;
        format!(
            "ggml-hex: HTP0 profile-op MUL_MAT|k x q -> kq|64:{keys}:8:1 x 64:1:32:1 -> {keys}:1:32:1|f16 x f32 -> f32|\
             2:128:{0}:{1} x 4:256:256:8192 -> 4:{2}:{2}:{0}|hvx-tiled|usec {usec} cycles {3}\n",
            128 * keys,
            1024 * keys,
            4 * keys,
            2000 * usec
        )
    };
    keys.map(line).collect()
}

#[test]
fn of_very_many_shapes_the_costliest_are_run_and_the_rest_is_named() {
    let scratch = Scratch::new();
    let left_out = |result: &serde_json::Value| {
        result["warnings"].as_array().unwrap().iter().any(|warning| warning["code"] == "shapes-left-out")
    };
    scratch.write("many", growing_context(1..=21_000));
    let replay = scratch.json("replay many --chip v75");
    let rows = replay["rows"].as_array().unwrap();
    assert!(left_out(&replay) && rows[0]["dims"].as_str().unwrap().starts_with("64:21000:"));
    assert_eq!(rows.len() as u64 + replay["skipped"][0]["count"].as_u64().unwrap(), 21_000);
    assert!(left_out(&scratch.json("calibrate many --chip v75 -o chip.toml")));
    assert!(!left_out(&scratch.write("few", growing_context(32..40)).json("replay few --chip v75")));
}
