//! The rules that need no trace events, each where it fires and where it must not.

use serde_json::{Value, json};

use crate::logs::{Log, Op, op, pass, product};
use crate::support::{Scratch, column};

fn findings(text: &str) -> Value {
    Scratch::new().write("run.log", text).json("report run.log --chip v79")["findings"].clone()
}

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
    assert!(copy("2048:4!", 3000).unwrap().contains("let SIGMOID (glu) write that layout, or SILU (y) read"));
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
    assert!(with_host_work(3100).unwrap().contains("75% of a decode token, 3.10 ms of 4.14 ms"));
    assert_eq!(with_host_work(100), None);
}

#[test]
fn the_wait_for_a_prompt_is_no_finding_but_host_time_inside_one_is() {
    let chat = |inside| {
        let mut log = Log::new();
        let prompt = pass(64, 500);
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
    assert!(chat(3170).unwrap().contains("75% of a prefill pass"));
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
        finding(&log, "outside-npu").unwrap().contains("inferred from when batches reached the recorder")
    );
}

fn transposing(columns: u64, usec: u64) -> Op {
    let dims = format!("{columns}:512");
    (format!("CONT|a (transposed) -> b|{dims} -> {dims}|f32 -> f32|2048:4! -> 4:{}|----", 4 * columns), usec)
}

#[test]
fn one_cause_is_one_finding_without_filler() {
    let copies: Vec<_> = (0..1500).map(|step| transposing(512 + step, 3000)).collect();
    let found = findings(&Log::new().batch("HTP0", &copies).text);
    assert_eq!(column(&found, "code"), json!(["slow-copy"]));
    let message = found[0]["message"].as_str().unwrap();
    assert!(message.contains("and 1,499 more shapes take 4.50 s") && !message.contains("drop"), "{message}");
}

#[test]
fn a_copy_without_hvx_packets_or_dma_is_scalar() {
    let code = |counters: &str| {
        let text = Log::new().batch("HTP0", &[transposing(512, 3000)]).text.trim_end().to_owned();
        findings(&format!("{text} pmu [{counters},0,0,0]\n"))[0]["code"].clone()
    };
    assert_eq!(code("7000000,0,0,0,0"), "scalar-copy");
    assert_eq!([code("7000000,900000,900000,0,0"), code("7000000,0,0,0,5000000")], ["slow-copy"; 2]);
}

#[test]
fn every_reason_that_keeps_an_op_off_hmx_is_listed_and_no_setting_is_blamed() {
    let message = |name, dims, types| {
        let names = if name == "MUL_MAT" { "w x x -> y" } else { "q x k x v -> y" };
        among(&[op(name, names, dims, types, "hvx-flat", 9000)], "off-hmx").unwrap()
    };
    let both = message("MUL_MAT", "1000:1001 x 1000:256 -> 1001:256", "f16 x f32 -> f32");
    assert!(both.contains("K, 1000") && both.contains("N, 1001"), "{both}");
    let batched = message("MUL_MAT", "1024:1024 x 1024:2:64:1 -> 1024:2:64:1", "f32 x f32 -> f32");
    assert!(batched.contains("activations are batched"), "{batched}");
    let heads = "80:64:8:1 x 80:512:8:1 x 80:512:8:1 -> 80:8:64:1";
    assert!(message("FLASH_ATTN_EXT", heads, "f32 x f16 x f16 -> f32").contains("80, is no multiple of 64"));
    let none = message("MUL_MAT", "1024:1024 x 1024:256 -> 1024:256", "f16 x f32 -> f32");
    assert!(none.contains("F32 precision") && !none.contains("setting"), "{none}");
}

#[test]
fn batch_overhead_is_named_where_it_is_much_of_a_token() {
    let in_batches_of = |size, usec| {
        let mut log = Log::new();
        let ops: Vec<_> = (0..12).map(|layer| product(layer, "attn_q", 1, usec)).collect();
        for batch in (0..4).flat_map(|_| ops.chunks(size)) {
            log.batch("HTP0", batch);
        }
        finding(&log, "batch-overhead")
    };
    assert!(in_batches_of(1, 60).unwrap().contains("A pass takes 12 batches"));
    assert_eq!([in_batches_of(12, 60), in_batches_of(1, 600)], [None, None]);
}

#[test]
fn set_up_that_holds_all_threads_up_is_named() {
    let with_set_up = |cycles: u64| {
        let mut log = Log::new();
        log.batch("HTP0", &[product(0, "attn_q", 1, 200)]);
        let start = Log::OVERHEAD * log.mhz;
        for (name, from, to) in [("INIT", 10, cycles), ("HVX_COMP", cycles + 10, 399_000)] {
            log.line(&format!("ggml-hex: HTP0 trace-evt {name}: thread 0 info 0 start {}", start + from));
            log.line(&format!("ggml-hex: HTP0 trace-evt {name}: thread 0 info 0 stop {}", start + to));
        }
        log.text = log.text.replace("n-ops 1|----", "n-ops 1|evt-cnt 4,0,0,0,0,0,0,0,0,0,0");
        finding(&log, "serial-setup")
    };
    assert!(with_set_up(200_010).unwrap().contains("50.0% of its time"));
    assert_eq!(with_set_up(20_000), None);
}

#[test]
fn small_ops_that_read_each_other_are_worth_fusing() {
    let chain = |source: &str, usec| {
        let small = |name, names: &str| op(name, names, "1024:1 -> 1024:1", "f32 -> f32", "----", usec);
        let ops = [
            product(0, "attn_q", 1, 900),
            small("NORM", "x -> norm"),
            small("SILU", &format!("{source} -> y")),
        ];
        among(&ops, "fusable-chain")
    };
    assert!(chain("norm (view)", 40).unwrap().contains("NORM, SILU (80 µs"));
    assert_eq!([chain("other", 40), chain("norm", 2)], [None, None]);
}

#[test]
fn a_layer_that_is_always_slower_is_odd_and_one_stall_is_not() {
    let with_slow = |is_slow: fn(u64) -> bool| {
        let mut log = Log::new();
        for token in 0..6 {
            let usec = |layer| if layer == 5 && is_slow(token) { 900 } else { 100 };
            log.batch(
                "HTP0",
                &(0..8).map(|layer| product(layer, "ffn_up", 1, usec(layer))).collect::<Vec<_>>(),
            );
        }
        finding(&log, "odd-layer")
    };
    assert!(with_slow(|_| true).unwrap().contains("(ffn_up) takes 900 µs in layer 5, 9.00 times"));
    assert_eq!([with_slow(|token| token == 3), with_slow(|_| false)], [None, None]);
}

#[test]
fn the_slow_ops_of_one_layer_are_one_finding() {
    let findings = |slow_up: u32, slow_down: u32| {
        let mut log = Log::new();
        let ops_of = |layer| {
            let up = product(layer, "ffn_up", 1, if layer == slow_up { 900 } else { 100 });
            [up, product(layer, "ffn_down", 1, if layer == slow_down { 700 } else { 100 })]
        };
        for _ in 0..6 {
            log.batch("HTP0", &(0..8).flat_map(ops_of).collect::<Vec<_>>());
        }
        let report = Scratch::new().write("run.log", &log.text).json("report run.log");
        let odd = report["findings"].as_array().unwrap().iter().filter(|found| found["code"] == "odd-layer");
        odd.cloned().collect::<Vec<_>>()
    };
    let together = findings(5, 5);
    assert_eq!(together.len(), 1, "{together:?}");
    let message = together[0]["message"].as_str().unwrap();
    assert!(message.contains("That layer's MUL_MAT (ffn_down) is slow too."), "{message}");
    assert_eq!(together[0]["stakes"][0]["usec_per_pass"], 800.0 + 600.0);
    assert_eq!(findings(5, 2).len(), 2);
}

#[test]
fn attention_on_hvx_fetches_shared_keys_again() {
    let attention = |kv_heads: u64, vtcm: u64| {
        let dims = format!("64:1:32:1 x 64:768:{kv_heads}:1 x 64:768:{kv_heads}:1 x 768:1 -> 64:32");
        let types = "f32 x f16 x f16 x f16 -> f32";
        let kernel = format!("hvx vtcm {vtcm}");
        among(&[op("FLASH_ATTN_EXT", "q x k x v x m -> y", &dims, types, &kernel, 290)], "refetching-tiling")
    };
    let planned = 6 * 49_664;
    assert!(attention(8, planned).unwrap().contains("keys and values 4.00 times"));
    assert_eq!([attention(32, planned), attention(8, 1000)], [None, None]);
}

#[test]
fn a_stake_is_of_one_token_and_leaves_the_printing_out() {
    let stake = &findings(&tokens(|log, _| _ = log.host_work(3100)).text)[0]["stakes"][0];
    let at_work = 2.0 * 510.0 + Log::OVERHEAD as f64;
    assert_eq!([&stake["phase"], &stake["usec_per_pass"]], [&json!("decode"), &json!(3100.0)]);
    assert_eq!(stake["tokens_per_second"], 1e6 / (at_work + 3100.0));
    assert_eq!(stake["tokens_per_second_after"], 1e6 / at_work);
}

#[test]
fn a_simulated_logs_host_time_gives_no_finding_and_no_speed() {
    let simulated = tokens(|log, _| _ = log.host_work(3100)).text.replace(".0\n", ".0 sim 1\n");
    let found = findings(&simulated);
    assert_eq!(column(&found, "code"), json!(["far-from-roof"]));
    assert_eq!(found[0]["stakes"][0]["tokens_per_second"], Value::Null);
}

#[test]
fn an_emulated_capture_shows_its_hazards_and_no_wall_time() {
    let notes = "# hexprof set target \"emulator\"\n";
    let hazard = r#"# hexprof hazard {"kind":"thread-race","op":"CONT 8:8","text":"two threads write 0x10"}"#;
    let log = format!("{notes}{}{hazard}\n", tokens(|log, _| _ = log.host_work(3100)).text);
    let scratch = Scratch::new();
    scratch.write("run.log", &log);
    assert!(scratch.text("report run.log").contains("the emulator found 1 hazard"));
    let report = scratch.json("report run.log");
    assert!(report["warnings"][0]["message"].as_str().unwrap().contains("thread-race in CONT 8:8"));
    let decode = &report["phases"][0];
    assert_eq!([&decode["wall_usec"], &decode["tokens_per_second"]], [&Value::Null; 2]);
    assert_eq!(report["findings"], json!([]));
}

#[test]
fn a_large_op_on_the_cpu_is_named_from_the_schedulers_log() {
    let schedule = |op: &str| {
        format!(
            "## SPLIT #0: CPU # 0 inputs\nnode #  9 ({op:>10}):        result_output ( 256K) [  CPU         ] \
             use=0,c=1:     token_embd.weight ( 136M) [  CPU         ]           result_norm (   8K) [ HTP0         ]\n"
        )
    };
    let log = tokens(|log, _| _ = log.host_work(3100));
    let scratch = Scratch::new();
    scratch.write("run.log", &log.text).write("untimed.log", crate::logs::unstamped(&log));
    scratch.write("head.log", schedule("MUL_MAT")).write("table.log", schedule("GET_ROWS"));
    let first = |files: &str| scratch.json(&format!("report {files}"))["findings"][0].clone();
    let head = first("run.log head.log");
    assert_eq!(head["code"], "cpu-op");
    assert!(
        head["message"]
            .as_str()
            .unwrap()
            .contains("the LM head, runs on CPU, and reads 136 MiB of token_embd")
    );
    assert_eq!(first("run.log table.log")["code"], "outside-npu");
    let untimed = first("untimed.log head.log");
    assert_eq!([&untimed["code"], &untimed["at_stake_usec"]], [&json!("cpu-op"), &Value::Null]);
    assert!(scratch.text("passes run.log head.log").contains("result_output"));
    assert!(scratch.failure("report run.log untimed.log", 1).contains("GGML_SCHED_DEBUG=2"));
}

#[test]
fn rows_shorter_than_a_vector_are_named_as_the_likely_cause() {
    let message =
        |dims| among(&[op("SCALE", "a -> b", dims, "f32 -> f32", "----", 900)], "far-from-roof").unwrap();
    assert!(message("3:2048 -> 3:2048").contains("only 12 bytes"));
    assert!(message("2048:3 -> 2048:3").contains("does not show why"));
}

#[test]
fn a_log_of_very_many_shapes_keeps_each_ones_figures() {
    let copies: Vec<_> = (0..9000).map(|step| transposing(512 + step, 3000)).collect();
    let mut log = Log::new();
    for batch in copies.chunks(1000).chain([&copies[..1], &copies[8999..]]) {
        log.batch("HTP0", batch);
    }
    let report = Scratch::new().write("run.log", &log.text).json("report run.log --top 2");
    assert_eq!(report["group_count"], 9000);
    assert_eq!(column(&report["groups"], "count"), json!([2, 2]));
    assert_eq!(column(&report["groups"], "bytes"), json!([8 * 512 * 512, 8 * 512 * 9511]));
}
