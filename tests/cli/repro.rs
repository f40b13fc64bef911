//! `repro` on the ops that need params, and on fused ones.

use serde_json::{Value, json};

use crate::support::{Scratch, V75_LOG, column, corpus};

/// A log of one op with these fields, whose tensors have no names.
fn with_op(op: &str, dims: &str, types: &str, strides: &str) -> Scratch {
    let inputs = vec!["a"; dims.split(" x ").count()].join(" x ");
    let scratch = Scratch::new();
    let times = "usec 9 cycles 9000";
    scratch.write(
        "run.log",
        format!("ggml-hex: HTP0 profile-op {op}|{inputs} -> y|{dims}|{types}|{strides}|----|{times}\n"),
    );
    scratch
}

/// The only op's result. Its tensors are f32 rows of 8.
fn of_rows(op: &str, inputs: usize) -> Value {
    let field = |text: &str| format!("{} -> {text}", vec![text; inputs].join(" x "));
    with_op(op, &field("8:2"), &field("f32"), &field("4:32")).json("repro run.log")["cases"][0].clone()
}

/// The op's number, and then the count of its params and each of them.
fn numbers(line: &Value) -> Vec<i64> {
    let words: Vec<i64> = line.as_str().unwrap().split(' ').map_while(|word| word.parse().ok()).collect();
    [&words[..1], &words[6..=6 + words[6] as usize]].concat()
}

fn bits(value: f32) -> i64 {
    value.to_bits().cast_signed().into()
}

fn ops_of(case: &Value) -> Vec<i64> {
    case["lines"].as_array().unwrap().iter().map(|line| numbers(line)[0]).collect()
}

#[test]
fn attention_and_rope_state_what_they_assume() {
    let attention = with_op(
        "FLASH_ATTN_EXT",
        "64:2:4:1 x 64:256:2:1 x 64:256:2:1 x 256:2 -> 64:4:2:1",
        "f32 x f16 x f16 x f16 -> f32",
        "4:1024:256:2048! x 2:256:128:65536! x 2:256:128:65536! x 2:512 -> 4:256:1024:2048",
    );
    let result = attention.json("repro run.log");
    assert_eq!(numbers(&result["cases"][0]["lines"][0]), [74, 4, bits(0.125), 0, 0, 10]);
    assert_eq!(result["warnings"][0]["code"], "params-assumed");
    assert!(attention.text("repro run.log -o - ").contains(" 1 64 256 2 1 2 256 128 65536 "));

    let dims = "64:4:2:1 x 2:1 x 16:1 -> 64:4:2:1";
    let rope =
        with_op("ROPE", dims, "f32 x i32 x f32 -> f32", "4:256:1024:2048 x 4:8 x 4:64 -> 4:256:1024:2048");
    let case = &rope.json("repro run.log")["cases"][0];
    assert_eq!(numbers(&case["lines"][0])[..9], [48, 11, 0, 32, 2, 0, 0, bits(1e4), bits(1.0)]);
    assert_eq!(case["assumed"], json!(["n_dims 32", "mode neox", "freq_base 10000", "no YaRN"]));
}

#[test]
fn a_function_is_a_general_op_with_a_param() {
    assert_eq!(numbers(&of_rows("SILU", 1)["lines"][0]), [91, 1, 10]);
    assert_eq!(numbers(&of_rows("SWIGLU", 2)["lines"][0]), [100, 2, 2, 0]);
    assert_eq!(numbers(&of_rows("RMS_NORM", 1)["lines"][0]), [25, 1, bits(1e-6)]);
    let unnamed = with_op("UNARY", "8:2 -> 8:2", "f32 -> f32", "4:32 -> 4:32");
    assert!(unnamed.failure("repro run.log", 1).contains("which function"));
}

#[test]
fn a_fused_op_becomes_its_parts() {
    const ADD: i64 = 2;
    const MUL: i64 = 7;
    const RMS_NORM: i64 = 25;
    const MUL_MAT: i64 = 29;
    assert_eq!(ops_of(&of_rows("RMS_NORM+MUL+ADD", 3)), [RMS_NORM, MUL, ADD]);
    assert_eq!(ops_of(&of_rows("ADD_NX", 3)), [ADD, ADD]);
    for name in ["MUL_MAT_NX_GLU", "MUL_MAT+MUL_MAT+SWIGLU"] {
        let types = "q4_0 x q4_0 x f16 -> f16";
        let gated = with_op(name, "64:96 x 64:96 x 64:8 -> 96:8", types, "18:36 x 18:36 x 2:128 -> 2:192");
        let case = &gated.json("repro run.log")["cases"][0];
        assert_eq!(ops_of(case), [MUL_MAT, MUL_MAT, 100], "{name}");
        assert!(
            case["lines"][0]
                .as_str()
                .unwrap()
                .starts_with("29 0 96 8 1 1 0 2 2 64 96 1 1 18 36 3456 3456 0 64 8 ")
        );
    }
    let added = with_op(
        "MUL_MAT+ADD",
        "64:96 x 64:8 x 96:1 -> 96:8",
        "f16 x f32 x f32 -> f32",
        "2:128 x 4:256 x 4:384 -> 4:384",
    );
    assert_eq!(ops_of(&added.json("repro run.log")["cases"][0]), [MUL_MAT, ADD]);
    let short = with_op("RMS_NORM+MUL", "8:2 -> 8:2", "f32 -> f32", "4:32 -> 4:32");
    assert!(short.failure("repro run.log", 1).contains("--hex-opfusion 0"));
}

#[test]
fn a_case_of_experts_owns_up_to_running_fewer() {
    let scratch = with_op(
        "MUL_MAT_ID_NX",
        "64:32:8:1 x 64:32:8:1 x 64:1:5:1 x 2:5 -> 32:2:5:1",
        "q4_0 x q4_0 x f32 x i32 -> f32",
        "18:36:1152:9216 x 18:36:1152:9216 x 4:256:256:1280 x 4:8 -> 4:128:256:1280",
    );
    let result = scratch.json("repro run.log");
    assert_eq!(ops_of(&result["cases"][0]), [30, 30]);
    assert!(scratch.read("cases.txt").starts_with("30 0 32 2 5 1 0 3 "));
    assert_eq!(result["warnings"][0]["code"], "fewer-experts");
}

#[test]
fn op_numbers_are_those_of_the_package_or_else_the_checkout_at_hand() {
    let scratch = with_op("ADD", "8:2 x 8:2 -> 8:2", "f32 x f32 -> f32", "4:32 x 4:32 -> 4:32");
    let assumed = scratch.json("repro run.log");
    assert!(assumed["warnings"][0]["message"].as_str().unwrap().contains("GGML_OP_ADD1"));
    let places = [
        ("ggml/include", 5, ""),
        ("pkg-adb/llama.cpp/include", 6, ""),
        ("mine/llama.cpp/include", 7, "--install-dir mine"),
    ];
    for (folder, number, flags) in places {
        std::fs::create_dir_all(scratch.path(folder)).unwrap();
        scratch.write(&format!("{folder}/ggml.h"), format!("enum ggml_op {{ GGML_OP_ADD = {number} }};"));
        let result = scratch.json(&format!("repro run.log --force {flags}"));
        assert_eq!(ops_of(&result["cases"][0]), [number], "{folder}");
        assert_eq!(result["warnings"], json!([]));
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_op_of_the_real_log_has_a_case() {
    let result = Scratch::new().json(&format!("repro {}", corpus(V75_LOG)));
    assert_eq!(result["left_out"], json!([]));
    let times = column(&result["cases"], "total_usec");
    assert_eq!(times.as_array().unwrap().iter().filter_map(Value::as_u64).sum::<u64>(), 1_156_308);
}
