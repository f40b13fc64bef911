//! `diff`: its verdicts, and what it refuses to compare.

use serde_json::{Value, json};

use super::{Op, add, capture, decode, log, log_at, mul_mat, op, prefill, repeated};
use crate::logs;
use crate::qnn::onnx_csv;
use crate::support::{Scratch, V75_LOG, column, corpus};

fn pair(before: &str, after: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a", before).write("b", after);
    scratch
}

/// Also checks that the rows add up to the total.
fn diff(before: &str, after: &str) -> Value {
    let result = pair(before, after).json("diff a b");
    for key in ["before_cycles", "after_cycles", "before_usec", "after_usec"] {
        let sum: f64 = result["rows"].as_array().unwrap().iter().filter_map(|row| row[key].as_f64()).sum();
        assert!((sum - result["total"][key].as_f64().unwrap_or(0.0)).abs() < 1e-3, "{key} of {result}");
    }
    result
}

fn rows(result: &Value, keys: &[&str]) -> Value {
    let rounded = |value: &Value| value.as_f64().map_or(value.clone(), |number| json!(number.round() as i64));
    let row = |row: &Value| keys.iter().map(|key| rounded(&row[key])).collect::<Value>();
    result["rows"].as_array().unwrap().iter().map(row).collect()
}

const FIGURES: [&str; 4] = ["op", "before_usec", "after_usec", "verdict"];

#[test]
fn one_run_a_side_calls_only_what_passes_the_threshold() {
    let scratch = pair(&repeated(decode(1000.0, 100.0), 5), &repeated(decode(1040.0, 300.0), 5));
    let expected = json!([["ADD", 200, 600, "slower"], ["MUL_MAT", 2000, 2080, "same"]]);
    assert_eq!(rows(&scratch.json("diff a b"), &FIGURES), expected);
    assert_eq!(
        column(&scratch.json("diff a b --threshold 3%")["rows"], "verdict"),
        json!(["slower", "slower"])
    );
    assert!(scratch.failure("diff a b --fail-on-regression", 3).contains("1 row slower"));
    assert!(scratch.text("diff b a --fail-on-regression").starts_with("Faster: op time of decode -17.9%"));
}

#[test]
fn repeats_give_an_interval_and_find_a_small_change() {
    let scratch = Scratch::new();
    for (run, drift) in [1.0, 1.004, 0.996].into_iter().enumerate() {
        for (side, usec) in [("a", 1000.0), ("b", 1050.0)] {
            scratch.write(&format!("{side}{run}"), repeated(decode(usec * drift, 500.0 * drift), 4));
        }
    }
    let result = scratch.json("diff --before a0 a1 a2 --after b0 b1 b2");
    assert_eq!(column(&result["rows"], "verdict"), json!(["slower", "same"]));
    let [low, high] = [0, 1].map(|end| result["rows"][0]["interval"][end].as_f64().unwrap());
    assert!(0.035 < low && low < 0.045 && 0.055 < high && high < 0.065);
    assert!(scratch.failure("diff --before a0 ./a0 --after b0", 2).contains("twice"));
    for line in ["diff", "diff a0", "diff --before a0", "diff - -", "diff a0 b0 --threshold nan"] {
        scratch.failure(line, 2);
    }
    assert!(scratch.failure("diff a0 b0 --filter NOTHING", 1).contains("no selected op"));
}

#[test]
fn length_warm_up_a_stall_and_a_cut_pass_change_nothing() {
    let run = |warmup_usec, tokens| {
        [vec![prefill(2, warmup_usec), prefill(64, 5000.0)], vec![decode(100.0, 50.0); tokens]].concat()
    };
    let mut long = run(90_000.0, 40);
    long[9][0].1 = 500.0;
    long[41].truncate(1);
    for result in [diff(&log(&run(100.0, 4)), &log(&long)), diff(&log(&long), &log(&run(100.0, 50)))] {
        assert_eq!(column(&result["sections"], "name"), json!(["prefill of 64 tokens", "decode"]));
        assert_eq!(
            rows(&result, &["before_usec", "after_usec"]),
            json!([[10000, 10000], [200, 200], [100, 100]])
        );
        assert_eq!((&result["verdict"], &result["after"]["warmup_passes"]), (&json!("same"), &json!(1)));
    }
}

#[test]
fn shapes_that_only_a_longer_run_reaches_are_left_out() {
    let with_cache = |length: u32| {
        let dims = format!("{length}:8 -> {length}:8");
        [decode(100.0, 50.0), vec![op("SOFT_MAX", "kq-1 -> p-1", &dims, "f32 -> f32", "----", length.into())]]
            .concat()
    };
    let long = [vec![with_cache(256); 5], vec![with_cache(512); 20]].concat();
    let result = diff(&repeated(with_cache(256), 4), &log(&long));
    assert_eq!(column(&result["rows"], "verdict"), json!(["same", "same", "same"]));
    assert_eq!(column(&result["warnings"], "code"), json!(["unmatched-passes"]));
}

#[test]
fn prompts_cut_to_another_size_compare_per_token() {
    let result = diff(&repeated(prefill(64, 640.0), 2), &repeated(prefill(32, 320.0), 4));
    assert_eq!((&result["sections"][0]["per"], &result["verdict"]), (&json!("token"), &json!("same")));
}

#[test]
fn a_benchmark_that_runs_a_faster_op_more_often_compares_per_op() {
    let run = |usec: f64| {
        log(&[vec![add("out", usec); (6000.0 / usec) as usize], vec![mul_mat(0, 8, "----", 300.0); 20]])
    };
    let expected = json!([["ADD", 200, 100, "faster"], ["MUL_MAT", 300, 300, "same"]]);
    assert_eq!(rows(&diff(&run(200.0), &run(100.0)), &FIGURES), expected);
}

#[test]
fn a_changed_kernel_path_is_one_row() {
    let run = |kernel, usec| repeated(vec![mul_mat(0, 1, kernel, usec), mul_mat(1, 1, kernel, usec)], 3);
    let before = run("hvx-tiled vtcm 100", 400.0);
    let after = run("hmx-tiled vtcm 900", 100.0);
    let result = diff(&before, &after);
    assert_eq!(
        rows(&result, &["before_kernel", "kernel", "verdict"]),
        json!([["hvx-tiled", "hmx-tiled", "faster"]])
    );
    assert_eq!(column(&result["rows"][0]["moved"], "after"), json!(["900"]));
    assert!(pair(&before, &after).text("diff a b").contains("hvx-tiled → hmx-tiled"));
}

#[test]
fn fused_ops_take_their_parts_and_leave_the_rest() {
    let fused = |layer: u32| {
        let names = format!("blk.{layer}.ffn_down.weight x x-{layer} x b -> l_out-{layer}");
        op(
            "MUL_MAT+ADD",
            &names,
            "128:64 x 128:1 x 64:1 -> 64:1",
            "f32 x f32 x f32 -> f32",
            "hvx-tiled",
            110.0,
        )
    };
    let gone = op("SCALE", "a -> b", "64:1 -> 64:1", "f32 -> f32", "----", 30.0);
    let apart = repeated([decode(100.0, 50.0), vec![add("rest", 200.0), gone]].concat(), 3);
    let together = repeated(vec![fused(0), fused(1), add("rest", 200.0)], 3);
    let result = diff(&apart, &together);
    let expected =
        json!([["MUL_MAT+ADD", 300, 220, "faster"], ["SCALE", 30, 0, "removed"], ["ADD", 200, 200, "same"]]);
    assert_eq!(rows(&result, &FIGURES), expected);
    assert_eq!(column(&result["rows"][0]["fusion"]["parts"], "op"), json!(["MUL_MAT", "ADD"]));
    let back = diff(&together, &apart);
    assert_eq!(column(&back["rows"], "verdict"), json!(["slower", "added", "same"]));
    assert_eq!(back["rows"][0]["fusion"]["split"], true);
}

#[test]
fn products_fused_under_either_name_are_reconciled() {
    let product = |name, inputs: &str, dims: &str, usec| {
        let types = format!("{} -> f32", vec!["f32"; inputs.split(" x ").count()].join(" x "));
        op(name, &format!("{inputs} -> out"), &format!("{dims} -> 64:1"), &types, "----", usec)
    };
    let one = |weight| product("MUL_MAT", weight, "128:64 x 128:1", 100.0);
    let chain = repeated(
        vec![product("MUL_MAT+MUL_MAT", "u x x x g", "128:64 x 128:1 x 128:64", 150.0), add("z", 50.0)],
        3,
    );
    let listed = repeated(
        vec![product("MUL_MAT_NX", "u x g x x", "128:64 x 128:64 x 128:1", 120.0), add("z", 50.0)],
        3,
    );
    let apart = repeated(vec![one("u x x"), one("g x x"), add("z", 50.0)], 3);
    assert_eq!(rows(&diff(&apart, &chain), &FIGURES)[0], json!(["MUL_MAT+MUL_MAT", 200, 150, "faster"]));
    assert_eq!(rows(&diff(&chain, &listed), &FIGURES)[0], json!(["MUL_MAT_NX", 150, 120, "faster"]));
}

#[test]
fn tiny_ops_are_judged_in_cycles() {
    let verdict = |before, after| {
        let result = diff(&repeated(decode(100.0, before), 3), &repeated(decode(100.0, after), 3));
        let row = result["rows"].as_array().unwrap().iter().find(|row| row["op"] == "ADD").unwrap().clone();
        json!([row["measure"], row["verdict"]])
    };
    assert_eq!(verdict(1.98, 2.02), json!(["cycles", "same"]));
    assert_eq!(verdict(1.1, 1.9), json!(["cycles", "slower"]));
}

#[test]
fn a_slower_clock_is_not_a_regression() {
    let scratch = pair(&repeated(decode(1000.0, 100.0), 3), &log_at(1600.0, &vec![decode(1250.0, 125.0); 3]));
    let result = scratch.json("diff a b --fail-on-regression");
    assert_eq!(rows(&result, &["verdict", "by_clock", "after_mhz"])[0], json!(["unclear", true, 1600]));
    let text = scratch.text("diff a b");
    assert!(text.contains("cycles 0.0%, clock -20.0%") && text.contains("2,000 → 1,600 MHz"), "{text}");
}

#[test]
fn phases_tiles_and_counters_that_moved_are_named() {
    let scratch = Scratch::new();
    let moved = |mode: &str| {
        for (name, tiles) in [("a", 2), ("b", 8)] {
            scratch.text(&format!(
                "sim 'CONV_2D 3:3:64:64 x 64:16:64:1' --pad 1 --timing-only --set ct={tiles} {mode} -o {name}"
            ));
        }
        let moved = scratch.json("diff a b")["rows"][0]["moved"].clone();
        moved
            .as_array()
            .unwrap()
            .iter()
            .map(|one| format!("{} {}", one["aspect"], one["name"]))
            .collect::<Vec<_>>()
            .join("\n")
    };
    let traced = moved("--profile 3");
    assert!(
        [r#""param" "ct""#, r#""count" "tiles""#, r#""phase""#].iter().all(|text| traced.contains(text)),
        "{traced}"
    );

    let counted = |value: u32| {
        repeated(decode(100.0, 50.0), 3)
            .replace("mhz 2000.0\n", &format!("mhz 2000.0 pmu [{value},1,1,1,1,1,1,1]\n"))
    };
    let moved = &diff(&counted(1000), &counted(3000))["rows"][0]["moved"];
    assert_eq!(
        *moved,
        json!([{"aspect": "counter", "name": "COMMITTED_PKT_ANY", "before": 1000.0, "after": 3000.0, "inferred": true}])
    );
}

#[test]
fn unlike_conditions_are_warned_of() {
    let body = repeated(decode(100.0, 50.0), 3);
    let codes = |settings: &[_], body_after: &str| {
        column(&diff(&capture(&[("chip", "v75")], &body), &capture(settings, body_after))["warnings"], "code")
    };
    assert_eq!(codes(&[("chip", "v75")], &body), json!([]));
    assert_eq!(
        codes(&[("chip", "v79"), ("GGML_HEXAGON_NHVX", "2")], &body),
        json!(["chip-differs", "settings-differ"])
    );
    assert_eq!(codes(&[], &body.replace(".0\n", ".0 sim 1\n")), json!(["partly-simulated"]));
    assert_eq!(codes(&[], &body.replace(".0\n", ".0 pmu [1,1,1,1,1,1,1,1]\n")), json!(["mode-differs"]));
}

#[test]
fn skipped_arithmetic_gets_no_verdict_and_passes_no_gate() {
    let after = |mask| capture(&[("GGML_HEXAGON_OPSTAGE", mask)], &repeated(decode(30.0, 25.0), 3));
    let before = repeated(decode(100.0, 50.0), 3);
    assert_eq!(diff(&before, &after("0x3"))["verdict"], "faster");
    assert_eq!(column(&diff(&before, &after("0x1"))["rows"], "verdict"), json!(["unclear", "unclear"]));
    let scratch = pair(&before, &after("1"));
    assert!(scratch.text("diff a b").starts_with("No verdict: GGML_HEXAGON_OPSTAGE=1"));
    scratch.failure("diff a b --fail-on-regression", 3);
}

#[test]
fn unrelated_workloads_are_warned_of() {
    let result = diff(&log(&[vec![add("c", 50.0)]]), &log(&[prefill(64, 100.0)]));
    assert_eq!(column(&result["warnings"], "code"), json!(["unmatched-passes", "no-common-op"]));
}

#[test]
fn wall_time_shows_what_an_op_costs_on_the_cpu() {
    let run = |ops: usize, host_usec| {
        let mut log = logs::Log::new();
        for _ in 0..5 {
            log.host_work(host_usec).batch("HTP0", &logs::pass(1, 1000)[..ops]);
        }
        log.text
    };
    let wall = &diff(&run(4, 1000), &run(3, 5000))["sections"][0]["wall"];
    assert_eq!([&wall["before_usec"], &wall["after_usec"]], [3060.0, 7045.0]);
    assert_eq!(wall["verdict"], "slower");
}

#[test]
fn stalls_on_one_side_are_not_passed_over() {
    let mut stalling = vec![decode(100.0, 50.0); 20];
    stalling[5][0].1 = 2000.0;
    stalling[11][0].1 = 2000.0;
    let result = diff(&repeated(decode(100.0, 50.0), 20), &log(&stalling));
    assert_eq!(column(&result["warnings"], "code"), json!(["outliers-differ"]));
}

#[test]
fn markdown_fits_a_comment_and_names_stay_text() {
    let run = |usec: f64| {
        let one = |index: u32| {
            op(
                "ADD",
                "a -> b",
                &format!("{index}:1000000:1000:10 -> {index}:1000000:1000:10"),
                "f32 -> f32",
                "<script>`\x1b[2J",
                usec,
            )
        };
        log(&[(1..3000).map(one).collect::<Vec<Op>>()])
    };
    let scratch = pair(&run(100.0), &run(200.0));
    for flags in ["", "--all", "-n 5000"] {
        let markdown = scratch.text(&format!("diff a b --format markdown {flags}"));
        assert!((30_000..=65_536).contains(&markdown.len()), "{}", markdown.len());
        assert!(markdown.starts_with("Slower: op time +100%") && markdown.contains("<details>"));
        assert!(
            markdown.contains("others` |") && markdown.contains("`` <script>`") && !markdown.contains('\x1b')
        );
    }
    assert!(
        scratch.text("diff a b").lines().all(|line| line.chars().count() <= 80 && !line.contains('\x1b'))
    );
}

#[test]
fn qnn_profiles_compare_in_cycles_only() {
    let result = diff(&onnx_csv(2, 1), &onnx_csv(2, 2));
    // One execution of a node can double by chance.
    let expected = json!(["/enc/l.0/Conv_token_1", null, 1400, 2800, "unclear"]);
    assert_eq!(
        rows(&result, &["node", "before_usec", "before_cycles", "after_cycles", "verdict"])[0],
        expected
    );
    assert_eq!(result["sections"][0]["wall"]["after_usec"], 40.0);
    assert!(pair(&onnx_csv(2, 1), &onnx_csv(2, 2)).text("diff a b").contains("summed over threads"));
    assert!(pair(&onnx_csv(2, 1), &repeated(decode(1.0, 1.0), 1)).failure("diff a b", 1).contains("QNN"));
}

#[test]
fn any_numbers_give_a_result() {
    let line = |usec: u64, cycles: u64| {
        format!("ggml-hex: HTP0 profile-op {}|usec {usec} cycles {cycles} start 5 mhz 1.0\n", add("c", 0.0).0)
    };
    let logs = [line(0, 0), line(7, 0), line(0, 7), line(u32::MAX.into(), u32::MAX.into()).repeat(3)];
    for before in &logs {
        for after in &logs {
            let text = pair(before, after).text("diff a b --all");
            assert!(text.contains("total") && !text.contains("NaN") && !text.contains("inf"), "{text}");
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn a_real_log_has_its_known_passes() {
    let whole = corpus(V75_LOG);
    let result = Scratch::new().json(&format!("diff {whole} {whole} --pass 0-9 --fail-on-regression"));
    assert_eq!(column(&result["sections"], "tokens"), json!([208, 512, 1]));
    assert!((result["sections"][2]["before_usec"].as_f64().unwrap() - 36_400.0).abs() < 200.0);
}

#[test]
fn a_run_that_failed_gets_no_verdict_and_passes_no_gate() {
    let passes = [vec![prefill(2, 10.0), prefill(64, 5000.0)], vec![decode(100.0, 50.0); 4]].concat();
    let warmup =
        format!("common_init_from_params: warming up the model with an empty run\n{}", log(&passes[..1]));
    let whole = capture(&[], &log(&passes));
    let rejected = format!("ggml-hex: HTP0 dspcall : dsp-rsp VTCM-TOO-SMALL\n{}", log(&passes));
    for (after, reason) in [
        (
            whole.replace("exit 0", "killed by signal 11"),
            "the after run did not end well: killed by signal 11",
        ),
        (whole.replace("exit 0", "exit 1"), "the after run did not end well: exit 1"),
        (
            whole.replace("# hexprof set ended \"exit 0\"\n", ""),
            "the after run stops without saying how it ended",
        ),
        (capture(&[], &warmup).replace("exit 0", "interrupted"), "the after run has nothing but warm-up"),
        (warmup, "the after run has nothing but warm-up"),
        (rejected, "the NPU rejected ops of the after run"),
    ] {
        let scratch = pair(&whole, &after);
        for format in ["text", "markdown"] {
            let text = scratch.text(&format!("diff a b --format {format}"));
            assert!(text.contains(&format!("No verdict: {reason}.")) && !text.contains("faster"), "{text}");
        }
        scratch.failure("diff a b --fail-on-regression", 3);
        scratch.failure("diff b a --fail-on-regression", 3);
    }
    let stopped = capture(&[], &log(&passes[..5])).replace("exit 0", "interrupted");
    assert_eq!(pair(&whole, &stopped).json("diff a b --fail-on-regression")["verdict"], "same");
}

#[test]
fn one_or_two_executions_decide_only_a_large_change() {
    let verdict = |before: f64, after: f64, passes| {
        let run = |usec, passes| repeated(vec![mul_mat(0, 1, "----", 5000.0), add("z", usec)], passes);
        let result = diff(&run(before, passes), &run(after, 12));
        result["rows"][0]["verdict"].clone()
    };
    assert_eq!([1, 2, 12].map(|passes| verdict(3.6, 4.3, passes)), ["unclear", "unclear", "slower"]);
    assert_eq!([112.0, 150.0].map(|after| verdict(100.0, after, 1)), ["unclear", "slower"]);
}

#[test]
fn a_cut_qnn_inference_is_not_compared() {
    let cut = |text: &str| text[..text.rfind("l.0/Conv").unwrap()].to_owned();
    let result = diff(&onnx_csv(2, 1), &cut(&onnx_csv(3, 1)));
    assert_eq!(column(&result["rows"], "verdict"), json!(["same", "same", "same"]));
    for (inferences, reason) in [(2, "has nothing but warm-up"), (1, "is cut in its only inference")] {
        let result = diff(&onnx_csv(2, 1), &cut(&onnx_csv(inferences, 1)));
        assert_eq!(result["refused"], format!("the after run {reason}"));
    }
}

#[test]
#[ignore = "needs the corpus"]
fn a_real_log_does_not_regress_against_its_own_beginning() {
    let whole = corpus(V75_LOG);
    let scratch = Scratch::new();
    let text = std::fs::read(&shell_words::split(&whole).unwrap()[0]).unwrap();
    let text = String::from_utf8_lossy(&text);
    for (end, _) in text.match_indices("profile-batch").skip(3).take(3) {
        scratch.write("start", &text[..=end + text[end..].find('\n').unwrap()]);
        scratch.text(&format!("diff start {whole} --fail-on-regression"));
    }
}
