//! `hexprof report`.

use crate::support::{Scratch, V75_LOG, column, corpus};

#[test]
fn the_real_log_is_led_by_attention() {
    let Some(log) = corpus(V75_LOG) else { return };
    let report = Scratch::new().json(&format!("report {log}"));
    assert_eq!(report["totals"]["ops"], 7413);
    assert_eq!(report["totals"]["op_usec"], 1_156_308);
    assert_eq!(column(&report["groups"], "op")[0], "FLASH_ATTN_EXT");
}

#[test]
fn a_file_without_profile_lines_says_how_to_get_them() {
    let scratch = Scratch::new();
    scratch.write("chat.log", "llama_model_loader: loaded meta data\n");
    assert!(scratch.failure("report chat.log", 1).contains("GGML_HEXAGON_PROFILE"));
}
