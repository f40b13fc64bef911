//! `hexprof report`, and the selection flags that every command shares.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::logs::{Log, op, pass, product, unstamped};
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
fn only_the_part_of_an_operand_that_is_touched_counts() {
    for (name, dims, elements) in [
        ("ADD_ID", "64:4 x 64:128 x 4:1 -> 64:4", Some(3 * 256 + 4)),
        ("IM2COL", "3:3:8:512 x 4:4:8:1 -> 72:4:4:1", Some(128 + 1152)),
        ("REPEAT+GET_ROWS", "64:5000 x 1:1 -> 64:1", Some(64 + 1 + 64)),
        ("GET_ROWS", "64:2 x 10:1 -> 64:10", Some(128 + 10 + 640)),
        ("SSM_SCAN", "4:4:2:8 x 4:2 -> 40:1", Some(32 + 8 + 40)),
        ("SOFT_MAX", "256:1:8:1 x 256:64 -> 256:1:8:1", Some(2 * 2048 + 256)),
        ("FILL", "8:8 -> 8:8", Some(64)),
        ("SET", "64:4096 x 64:1 -> 64:4096", None),
    ] {
        let list = |word| format!("{} -> {word}", vec![word; dims.split(" x ").count()].join(" x "));
        let ops = [op(name, &list("a"), dims, &list("f32"), "----", 5)];
        let report =
            Scratch::new().write("run.log", &Log::new().batch("HTP0", &ops).text).json("report run.log");
        assert_eq!(report["groups"][0]["bytes"], json!(elements.map(|count| 4 * count)), "{name}");
    }
}

#[test]
fn a_programs_own_text_is_not_taken_for_the_backends() {
    let mut log = Log::new();
    log.line("ggml-hex: HTP0 power mode: burst").batch("HTP0", &pass(1, 100));
    for line in [
        "Set the power mode: secret",
        "graph splits = 2 secret",
        "| test | t/s |",
        "| secret | 12.0 |",
        "## SPLIT #0: secret plan # 2",
        "a dspcall gave dsp-rsp secret",
        "Loading driver updates, Arch version v2, Profiling mode 2",
    ] {
        log.line(line);
    }
    let scratch = Scratch::new();
    scratch.write("run.log", &log.batch("HTP0", &pass(1, 100)).text);
    let report = scratch.json("report run.log");
    assert_eq!(pick(&report, "runs warnings"), json!([1, []]));
    assert_eq!(pick(&report["chip"], "name power_mode"), json!([null, "burst"]));
    assert!(!scratch.text("passes run.log --format json").contains("secret"));
}

#[test]
fn text_spliced_into_an_op_line_is_damage_and_a_groups_name_is_not() {
    let mut log = Log::new();
    log.batch("HTP0", &pass(1, 100)).batch("mine", &pass(1, 100));
    for (whole, spliced) in [
        ("f16 x", "fmy secret16 x"),
        ("|----|usec 10 ", "|----secret|usec 10 "),
        ("vtcm 65536", "vtcm 655secret36"),
        ("HTP0 profile-op ADD", "secret profile-op ADD"),
        ("HTP0 profile-op ADD", "HTP0secret profile-op ADD"),
    ] {
        let report =
            Scratch::new().write("run.log", log.text.replacen(whole, spliced, 1)).json("report run.log");
        assert_eq!(report["warnings"][0]["code"], "damaged-line", "{spliced}");
        assert_eq!(column(&report["sessions"], "name"), json!(["HTP0", "mine"]));
        assert!(report["totals"]["ops"] == 7 && !report.to_string().contains("secret"), "{spliced}");
    }
}

#[test]
fn runs_that_count_different_events_in_a_slot_are_warned_of() {
    let run = |first_id| {
        let ops = unstamped(Log::new().batch("HTP0", &pass(1, 100)));
        format!("ggml-hex: Profiling mode 2 : pmu-evt [ {first_id},0x111,3,4,5,6,7,8 ]\n")
            + &ops.replace("2000.0\n", "2000.0 pmu [1,2,3,4,5,6,7,8]\n")
    };
    let scratch = Scratch::new();
    scratch.write("run.log", run("0x3") + &run("0x200"));
    let slot = |slot| {
        let report = scratch.json(&format!("report run.log --chip v79 --pmu-index {slot}"));
        json!([report["pmu_name"], column(&report["warnings"], "code")])
    };
    assert_eq!([slot(0), slot(1)], [json!(["#0", ["mixed-pmu"]]), json!(["HVX_PKT", []])]);
}

/// Three ops of 100 µs a batch, on which thread 1 would have these many spans. It keeps 200 events.
fn overflowing(kernel: &str, batches: &[[u64; 3]]) -> Value {
    let mut text = String::new();
    for (batch, spans) in batches.iter().enumerate() {
        let start = 1_000_000 * batch as u64;
        let count = (2 * spans.iter().sum::<u64>()).min(200);
        let mut line = |record: String| writeln!(text, "ggml-hex: HTP0 {record}").unwrap();
        let time =
            |usec: u64, start: u64| format!("usec {usec} cycles {} start {start} mhz 1000.0", usec * 1000);
        line(format!("profile-op OPBATCH|----|n-ops 3|evt-cnt 0,{count}|----|----|{}", time(300, start)));
        for index in 0..3 {
            let dims = format!("64:{0} -> 64:{0}", 8 << index);
            let (operands, _) = op("SCALE", "a -> b", &dims, "f32 -> f32", kernel, 0);
            line(format!("profile-op {operands}|{}", time(100, start + index * 100_000)));
        }
        let stamps =
            (0..).zip(spans).flat_map(|(op, spans)| (0..2 * spans).map(move |at| op * 100_000 + at * 100));
        for (stamp, end) in stamps.zip(["start", "stop"].into_iter().cycle()).take(200) {
            line(format!("trace-evt HVX_COMP: thread 1 info 0 {end} {}", start + stamp + 10));
        }
    }
    let view = Scratch::new().write("run.log", text).json("phases run.log --each");
    let incomplete = view["ops"].as_array().unwrap().iter().filter(|op| op["complete"] == false);
    json!([column(&view["warnings"], "code"), incomplete.count()])
}

#[test]
fn a_workers_full_buffer_is_told_from_tokens_that_repeat() {
    assert_eq!(overflowing("row-block", &[[60, 61, 62]]), json!([["trace-overflow"], 2]));
    let varied = [[60, 61, 62], [70, 71, 72], [80, 81, 82], [90, 91, 92]];
    assert_eq!(overflowing("----", &varied), json!([["trace-overflow"], 4]));
    assert_eq!(overflowing("----", &[[60, 40, 0]; 4]), json!([[], 0]));
    assert_eq!(overflowing("row-block", &[[30, 30, 40]; 4]), json!([[], 0]));
}

#[test]
#[ignore = "needs the corpus"]
fn the_real_log_is_led_by_attention_and_by_time_outside_the_npu() {
    let log = corpus(V75_LOG);
    let scratch = Scratch::new();
    let report = scratch.json(&format!("report {log}"));
    assert_eq!(pick(&report["totals"], "ops op_usec"), json!([7413, 1_156_308]));
    assert_eq!(report["groups"][0]["op"], "FLASH_ATTN_EXT");
    let text = scratch.text(&format!("report {log} --chip v75"));
    let first_screen = text.lines().take(24).flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
    for words in
        ["51% of prefill", "Attention is far from its roof", "39% of a decode token, 23.8 ms of 60.9 ms"]
    {
        assert!(first_screen.contains(words), "{words}: {text}");
    }
}
