//! `hexprof passes`.

use serde_json::{Value, json};

use crate::logs::{Log, op, pass, product};
use crate::support::{Scratch, column};

fn passes(log: &Log) -> Value {
    Scratch::new().write("run.log", &log.text).json("passes run.log")
}

#[test]
fn a_token_is_accounted_for_beside_the_programs_own_speed() {
    let mut log = Log::new();
    log.batch("HTP0", &pass(2, 90)).batch("HTP0", &pass(64, 400));
    for _ in 0..4 {
        log.host_work(740).batch("HTP0", &pass(1, 100));
    }
    log.line("common_perf_print:        eval time =       4.00 ms /     4 runs   (1.00 ms per token, 1000.00 tokens per second)");
    let view = passes(&log);
    assert_eq!(
        column(&view["passes"], "phase"),
        json!(["warmup", "prefill", "decode", "decode", "decode", "decode"])
    );
    assert_eq!(column(&view["passes"], "wall_usec"), json!([null, 860, 1000, 1000, 1000, 1000]));
    let keys = [
        "op_usec",
        "overhead_usec",
        "printing_usec",
        "other_usec",
        "tokens_per_second",
        "program_tokens_per_second",
    ];
    assert_eq!(keys.map(|key| view["phases"][2][key].clone()), [220.0, 20.0, 20.0, 740.0, 1000.0, 1000.0]);
}

#[test]
fn a_pass_can_take_several_batches_and_sessions() {
    let mut log = Log::new();
    for tokens in [32, 1, 1] {
        log.batch("HTP0", &[product(0, "attn_q", tokens, 10)])
            .batch("HTP0", &[product(1, "attn_q", tokens, 20)]);
        log.batch("HTP0:1", &[product(2, "attn_q", tokens, 30), product(3, "attn_q", tokens, 40)]);
    }
    let view = passes(&log);
    assert_eq!(column(&view["passes"], "op_usec"), json!([100, 100, 100]));
    assert_eq!(column(&view["passes"], "tokens"), json!([32, 1, 1]));
    assert_eq!(column(&view["sessions"], "op_usec"), json!([90, 210]));
}

#[test]
fn llama_benchs_warm_up_is_a_whole_prompt() {
    let mut log = Log::new();
    log.line("llama-bench: benchmark 1/1: warmup prompt run").batch("HTP0", &pass(64, 900));
    log.line("llama-bench: benchmark 1/1: prompt run 1/1").batch("HTP0", &pass(64, 400));
    assert_eq!(column(&passes(&log)["passes"], "phase"), json!(["warmup", "prefill"]));
}

#[test]
fn an_encoder_is_told_by_its_weights_and_a_nameless_graph_by_its_repeats() {
    let encoder = op(
        "MUL_MAT",
        "a.blk.0.ffn_up.weight x x -> ffn_up-0",
        "64:64 x 64:99 -> 64:99",
        "f16 x f32 -> f32",
        "----",
        5,
    );
    let view = passes(Log::new().batch("HTP0", &[encoder]).batch("HTP0", &pass(64, 400)));
    assert_eq!(column(&view["passes"], "phase"), json!(["encoder", "prefill"]));
    let graph = [1, 2, 3]
        .map(|n| op("SCALE", &format!("leaf_{n} -> node_{n}"), "8:8 -> 8:8", "f32 -> f32", "----", n));
    let view = passes(Log::new().batch("HTP0", &graph[..2]).batch("HTP0", &graph[2..]).batch("HTP0", &graph));
    assert_eq!(column(&view["passes"], "op_usec"), json!([6, 6]));
}

#[test]
fn a_slow_token_is_named_with_the_op_that_made_it_slow() {
    let mut log = Log::new();
    for token in 0..20 {
        log.batch("HTP0", &pass(1, if token == 13 { 900 } else { 100 }));
    }
    let outliers = &passes(&log)["outliers"];
    assert_eq!(column(outliers, "pass"), json!([13]));
    assert_eq!(outliers[0]["ops"][0]["op"], "MUL_MAT");
}

#[test]
fn parallel_decoding_is_told_by_the_last_norm_even_on_another_session() {
    for last_session in ["HTP0", "HTP0:1"] {
        let mut log = Log::new();
        for (tokens, rows) in [(64, 1), (4, 4), (4, 4), (4, 1)] {
            let ops = pass(tokens, 100);
            let dims = format!("1024:{rows} -> 1024:{rows}");
            let norm = op("RMS_NORM", "l_out-1 -> result_norm", &dims, "f32 -> f32", "----", 5);
            log.batch("HTP0", &ops[..2]).batch(last_session, &[&ops[2..], &[norm]].concat());
        }
        assert_eq!(
            column(&passes(&log)["passes"], "phase"),
            json!(["prefill", "decode", "decode", "prefill"])
        );
    }
}

#[test]
fn a_convolutions_channels_are_not_tokens() {
    let graph = [
        op("IM2COL", "k x mel -> node_0", "3:80 x 3000:80 -> 240:3000", "f16 x f32 -> f16", "----", 5),
        op("MUL_MAT", "a x b -> node_3", "240:3000 x 240:384 -> 3000:384", "f16 x f16 -> f32", "----", 5),
        op("MUL_MAT", "w x x -> node_9", "384:384 x 384:1500 -> 384:1500", "f16 x f32 -> f32", "----", 5),
    ];
    assert_eq!(column(&passes(Log::new().batch("HTP0", &graph))["passes"], "tokens"), json!([1500]));
}

#[test]
fn printing_while_a_queued_batch_runs_costs_nothing() {
    let mut log = Log::new();
    let ops = pass(1, 100);
    for _ in 0..4 {
        log.host_work(700).batch("HTP0", &ops[..2]).queued(2 * Log::PRINTING).batch("HTP0", &ops[2..]);
    }
    let account = &passes(&log)["phases"][0];
    let parts = ["wall_usec", "printing_usec", "other_usec"].map(|key| account[key].clone());
    assert_eq!(parts, [970.0, 10.0, 700.0]);
}

#[test]
fn npus_that_overlap_are_said_to() {
    let mut log = Log::new();
    let ops = pass(64, 400);
    for _ in 0..4 {
        log.batch("HTP0:0", &ops[..2]).queued(420).batch("HTP1:0", &ops[2..]);
    }
    let text = Scratch::new().write("run.log", &log.text).text("passes run.log");
    assert!(text.split_whitespace().collect::<Vec<_>>().join(" ").contains("NPUs overlap"), "{text}");
}

#[test]
fn ops_without_batches_have_wall_times() {
    let mut log = Log::new();
    for (tokens, gap) in [(64, 0), (1, 5000), (1, 5000), (1, 100)] {
        log.host_work(gap);
        for (index, (text, usec)) in pass(tokens, 100).into_iter().enumerate() {
            let fields = text.trim_end_matches(|c| c != '|').replacen('|', ": ", 1).replace('|', " : ");
            let times = format!("op-usec {usec} op-cycles {} op-pkts {index} (2.0) call-usec 1", usec * 2000);
            log.host_work(usec + 50).line(&format!("ggml-hex: HTP0 profile-op {fields}{times}"));
        }
    }
    assert_eq!(column(&passes(&log)["passes"], "wall_usec"), json!([null, 5420, 5420, 520]));
}

#[test]
fn an_encoders_two_graphs_are_not_each_others_outliers() {
    let step = |name: &str| op("GELU", name, "8:8 -> 8:8", "f32 -> f32", "----", 100);
    let graph = [step("mel -> a"), step("a -> b"), step("b -> c")];
    let mut log = Log::new();
    for ops in [2, 2, 2, 3, 2, 2] {
        log.batch("HTP0", &graph[..ops]);
    }
    let view = passes(&log);
    assert_eq!((&view["passes"][3]["phase"], &view["outliers"]), (&json!("encoder"), &json!([])));
}
