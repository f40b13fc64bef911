//! `hexprof trend`. The analyzer's own tests measure how often a step is found.

use serde_json::{Value, json};

use super::{Op, capture, decode, log, mul_mat, op, repeated};
use crate::support::{Scratch, V75_LOG, column, corpus};

const DRIFT: [f64; 8] = [1.0, 1.04, 0.97, 1.02, 0.96, 1.03, 0.99, 1.05];
const NIGHTS: &str = "n0 n1 n2 n3 n4 n5 n6 n7";

/// The product takes `factor` times longer from the sixth night on.
fn nights(factor: f64) -> Scratch {
    let scratch = Scratch::new();
    for (night, drift) in DRIFT.into_iter().enumerate() {
        let product = 1000.0 * drift * if night >= 5 { factor } else { 1.0 };
        scratch.write(&format!("n{night}"), repeated(decode(product, 100.0 * drift), 4));
    }
    scratch
}

fn places(series: &Value) -> Value {
    column(&series["changes"], "at")
}

#[test]
fn the_run_at_which_an_op_changed_is_named_and_drift_is_not() {
    let scratch = nights(1.3);
    let result = scratch.json(&format!("trend {NIGHTS}"));
    assert_eq!(column(&result["series"], "op"), json!(["MUL_MAT", "ADD"]));
    assert_eq!([places(&result["series"][0]), places(&result["series"][1])], [json!([5]), json!([])]);
    assert_eq!(places(&result["passes"][0]), json!([5]));
    assert!(scratch.text(&format!("trend {NIGHTS} -o t.svg")).contains("+33.3% at n5"));
    assert!(scratch.read("t.svg").contains("+33.3% at n5"));
    assert_eq!(places(&scratch.json(&format!("trend {NIGHTS} --threshold 50"))["series"][0]), json!([]));
    assert!(nights(1.0).text(&format!("trend {NIGHTS}")).starts_with("No op changed beyond drift in 8 runs"));
}

#[test]
fn a_failed_run_has_no_point() {
    let scratch = nights(1.0);
    scratch.write("n3", capture(&[("GGML_HEXAGON_OPMASK", "1")], &repeated(decode(10.0, 10.0), 4)));
    let result = scratch.json(&format!("trend {NIGHTS}"));
    assert_eq!(
        [&result["series"][0]["points"][3]["usec"], &places(&result["series"][0])],
        [&json!(null), &json!([])]
    );
    assert_eq!(column(&result["warnings"], "code"), json!(["run-left-out"]));
}

/// The head size and the product's 128 are each the number of keys at one length.
fn token(keys: u32) -> Vec<Op> {
    let attention = |layer: u32| {
        let dims = format!("256:1 x 256:{keys} x 256:{keys} -> 256:1");
        let names = format!("q x k x v -> fattn-{layer}");
        op("FLASH_ATTN_EXT", &names, &dims, "f32 x f16 x f16 -> f32", "----", 20.0 + f64::from(keys) / 4.0)
    };
    (0..2).flat_map(|layer| [mul_mat(layer, 1, "----", 500.0), attention(layer)]).collect()
}

#[test]
fn attention_is_one_series_over_the_keys_even_where_another_dim_equals_them() {
    let scratch = Scratch::new();
    scratch.write("a", log(&[128, 128, 256, 256].map(token))).write("b", log(&[512, 512, 1024].map(token)));
    let result = scratch.json("trend a b --over context");
    let series = &result["series"];
    assert_eq!(column(series, "dims"), json!(["256:1 x 256:n x 256:n -> 256:1", "128:64 x 128:1 -> 64:1"]));
    assert_eq!(column(&series[0]["points"], "x"), json!([128, 256, 512, 1024]));
    assert_eq!(column(series, "usec_per_unit"), json!([0.25, 0.0]));
    assert_eq!([&series[0]["usec_at_zero"], &result["passes"][0]["usec_per_unit"]], [20.0, 0.5]);
}

#[test]
fn a_slow_layer_shows_in_every_pass() {
    let pass =
        (0..12).map(|layer| mul_mat(layer, 1, "----", if layer == 7 { 300.0 } else { 100.0 })).collect();
    let scratch = Scratch::new();
    let result = scratch.write("a", repeated(pass, 3)).json("trend a --over layer");
    assert_eq!(result["grids"][0]["layers"][7]["usec"], json!([300, 300, 300]));
    assert_eq!(places(&result["series"][0]), json!([7, 8]));
    let text = scratch.text("trend a --over layer");
    assert!(text.contains("+200% at layer 7") && text.contains("layer  7  ████"), "{text}");
}

#[test]
fn a_log_that_cannot_answer_says_why() {
    let scratch = Scratch::new();
    scratch.write("one", repeated(token(512), 3)).write("bare", repeated(vec![super::add("c", 5.0)], 3));
    for (line, reason) in [
        ("one", "two whole runs"),
        ("one bare", "no two runs have an op in common"),
        ("one --over context", "decode at 512 keys"),
        ("bare --over context", "does not show the length"),
        ("bare --over layer", "two layers"),
    ] {
        let result = scratch.json(&format!("trend {line}"));
        assert!(result["unanswered"].as_str().unwrap().contains(reason), "{result}");
        assert_eq!(result["series"], json!([]));
    }
}

#[test]
fn a_name_stays_text_in_the_picture() {
    let scratch = Scratch::new();
    let run = repeated(vec![op("ADD", "a -> b", "8:1 -> 8:1", "f32 -> f32", "----", 50.0)], 3);
    scratch.write("a&b", &run).write("c'd", &run);
    let picture = scratch.text("trend 'a&b' \"c'd\" -o -");
    assert!(picture.contains("a&amp;b") && picture.contains("c'd") && !picture.contains("a&b"));
}

#[test]
#[ignore = "needs the corpus"]
fn the_real_logs_layers_add_up_to_its_tokens() {
    let log = corpus(V75_LOG);
    let scratch = Scratch::new();
    let grid = &scratch.json(&format!("trend {log} --over layer --phase decode"))["grids"][0];
    let layers = grid["layers"].as_array().unwrap();
    let in_layers: u64 = layers.iter().map(|layer| layer["usec"][0].as_u64().unwrap()).sum();
    let whole =
        scratch.json(&format!("passes {log} --phase decode"))["passes"][0]["op_usec"].as_u64().unwrap();
    assert!(layers.len() == 30 && (whole * 99 / 100..=whole).contains(&in_layers), "{in_layers} of {whole}");
}
