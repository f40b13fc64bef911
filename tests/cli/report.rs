//! `hexprof report`, and the selection flags that every command shares.

use serde_json::{Value, json};

use crate::logs::{Log, op, pass, product};
use crate::support::{Scratch, V75_LOG, column, corpus};

/// A prompt of 64 tokens and then three tokens, the last two between marker lines.
fn chat() -> Scratch {
    let mut log = Log::new();
    log.line("ggml-hex: Hexagon Arch version v79").batch("HTP0", &pass(64, 400)).batch("HTP0", &pass(1, 100));
    log.line("turn begins").batch("HTP0", &pass(1, 110)).batch("HTP0", &pass(1, 150)).line("turn ends");
    log.batch("HTP0:1", &[op("SCALE", "x -> y", "8:8 -> 8:8", "f32 -> f32", "----", 7)]);
    let scratch = Scratch::new();
    scratch.write("run.log", &log.text);
    scratch
}

fn pick(object: &Value, keys: &str) -> Value {
    keys.split(' ').map(|key| object[key].clone()).collect()
}

#[test]
fn a_group_has_its_times_work_and_rates() {
    let report = chat().json("report run.log");
    assert_eq!(report["totals"], json!({"ops": 17, "batches": 5, "events": 0, "op_usec": 1607}));
    assert_eq!(column(&report["sessions"], "op_usec"), json!([1600, 7]));
    let decode = &report["groups"][1];
    assert_eq!(
        pick(decode, "op dims layout kernel"),
        json!(["MUL_MAT", "1024:1024 x 1024:1 -> 1024:1", "contiguous", "hvx-flat"])
    );
    assert_eq!(
        pick(decode, "count total_usec median_usec p95_usec max_usec"),
        json!([6, 720, 110, 150, 150])
    );
    assert_eq!(pick(decode, "flops bytes vtcm_bytes"), json!([2 << 20, (2 << 20) + 8192, 65536]));
    assert!((decode["gbps"].as_f64().unwrap() - 2_105_344.0 / 120_000.0).abs() < 1e-9);
}

#[test]
fn each_key_makes_its_own_groups() {
    let scratch = chat();
    let groups = |key: &str| {
        let groups =
            &scratch.json(&format!("report run.log --device HTP0 --filter 'MUL|ADD' --by {key}"))["groups"];
        json!([column(groups, key), column(groups, "total_usec")])
    };
    assert_eq!(groups("op"), json!([["MUL_MAT", "ADD"], [1520, 80]]));
    assert_eq!(groups("kernel"), json!([["hmx-tiled", "hvx-flat", null], [800, 720, 80]]));
    assert_eq!(groups("layer"), json!([[0, 1], [800, 800]]));
    assert_eq!(groups("role"), json!([["attn_q", "l_out"], [1520, 80]]));
    assert_eq!(groups("phase"), json!([["prefill", "decode"], [820, 780]]));
}

#[test]
fn each_selection_flag_keeps_its_ops() {
    let scratch = chat();
    for (flags, ops, usec) in [
        ("--filter blk.1", 4, 760),
        ("--head 2", 3, 417),
        ("--tail 2", 3, 167),
        ("--filter MUL_MAT --tail 1", 1, 150),
        ("--device HTP0:1", 1, 7),
        ("--device HTP0", 17, 1607),
        ("--phase prefill", 4, 820),
        ("--pass 1-2", 8, 460),
        ("--from begins --to ends", 8, 560),
        ("--to begins", 8, 1040),
    ] {
        let report = scratch.json(&format!("report run.log {flags}"));
        assert_eq!(pick(&report["totals"], "ops op_usec"), json!([ops, usec]), "{flags}");
    }
    let split = scratch.json("report run.log --device split");
    assert_eq!(column(&split["devices"], "device"), json!(["HTP0", "HTP0:1"]));
    assert_eq!(
        column(&scratch.json("report run.log --filter NOPE")["warnings"], "code"),
        json!(["nothing-selected"])
    );
}

#[test]
fn upstreams_flags_sort_cut_and_hide() {
    let scratch = chat();
    assert_eq!(column(&scratch.json("report run.log --sort count -n 2")["groups"], "count"), json!([6, 6]));
    assert_eq!(scratch.json("report run.log --sort op")["groups"][0]["op"], "ADD");
    let text = scratch.text("report run.log --width dims:12 --width dtypes:0");
    assert!(text.contains("1024:1024...") && !text.contains("f16"), "{text}");
    assert!(scratch.failure("report run.log --sort max-pmu", 2).contains("--pmu-index"));
}

#[test]
fn text_fits_80_columns_with_whole_dims_and_no_colour() {
    let dims = "128:512:32:1 x 128:4096:8:1 x 128:4096:8:1 x 4096:512 -> 128:32:512:1";
    let attention = op(
        "FLASH_ATTN_EXT",
        "q x k x v x m -> o",
        dims,
        "f32 x f16 x f16 x f16 -> f32",
        "hmx-pipe vtcm 7",
        90_000,
    );
    let scratch = Scratch::new();
    scratch.write("run.log", &Log::new().batch("HTP0", &[attention, product(0, "ffn_up", 512, 800)]).text);
    let text = scratch.text("report run.log --chip v75");
    assert!(text.contains(dims) && !text.contains('\u{1b}'), "{text}");
    assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
    let coloured = |no_color| {
        let output =
            scratch.command("report run.log").env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color).output();
        output.unwrap().stdout.contains(&0x1b)
    };
    assert_eq!([coloured(""), coloured("1")], [true, false]);
}

#[test]
fn a_group_of_npus_counts_each_op_once_at_its_slowest() {
    let fence = op("MDEV_GROUP", "fence -> fence", "1:1 -> 1:1", "i32 -> i32", "idx 0 count 2", 0);
    let mut log = Log::new();
    log.batch("HTP1:0", &[fence.clone(), product(0, "attn_q", 1, 70), product(0, "attn_k", 1, 20)]);
    log.batch("HTP0", &[fence, product(0, "attn_q", 1, 50), product(0, "attn_k", 1, 30)]);
    let report = Scratch::new().write("run.log", &log.text).json("report run.log");
    assert_eq!(pick(&report["totals"], "ops op_usec"), json!([3, 100]));
    assert_eq!(column(&report["sessions"], "op_usec"), json!([80, 90]));
}

#[test]
fn the_real_log_is_led_by_attention_and_by_time_outside_the_npu() {
    let Some(log) = corpus(V75_LOG) else { return };
    let scratch = Scratch::new();
    let report = scratch.json(&format!("report {log}"));
    assert_eq!(pick(&report["totals"], "ops op_usec"), json!([7413, 1_156_308]));
    assert_eq!(report["groups"][0]["op"], "FLASH_ATTN_EXT");
    let text = scratch.text(&format!("report {log} --chip v75"));
    let first_screen = text.lines().take(24).flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
    for words in [
        "is 51% of prefill",
        "far from the roof",
        "49% of a 72.2 ms decode token",
        "11.3 ms of it in printing",
    ] {
        assert!(first_screen.contains(words), "{words}: {text}");
    }
}
