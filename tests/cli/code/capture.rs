//! `hexprof code LOG`.

use hexprof_kernels_under_test::c_kernels::LIBRARY;
use serde_json::{Value, json};

use super::{SLOW_TEXT, emulated, place, rows, slow_place, sum};

#[test]
fn the_functions_cycles_add_up_to_the_threads_time() {
    let scratch = emulated("conv_2d -- 32 32 16 32");
    let view = scratch.json("code k.log");
    let threads = &view["threads"];
    assert!(rows(threads).len() > 1, "{threads}");
    assert_eq!(sum(&view["functions"], "cycles"), sum(threads, "cycles"));
    assert_eq!(
        sum(&view["lines"], "cycles") + view["cycles_without_line"].as_u64().unwrap(),
        sum(threads, "cycles")
    );
    // The machine's own clock and counter know nothing of the profile.
    let run = scratch.text("run k.so --no-hazards --entry conv_2d --format json -- 32 32 16 32");
    let run: Value = serde_json::from_str(&run).unwrap();
    let leader = threads[0]["cycles"].as_u64().unwrap() + threads[0]["idle_cycles"].as_u64().unwrap();
    assert!(leader.abs_diff(run["cycles"].as_u64().unwrap()) <= 2, "{leader}, {run}");
    assert_eq!(sum(&view["functions"], "packets"), run["packets"]);
}

#[test]
fn the_slow_copy_is_traced_to_its_loop_and_its_line() {
    let scratch = emulated("cont_elements");
    let view = scratch.json("code k.log --source-dir src -n 1000");
    let line = rows(&view["lines"]).iter().find(|line| line["function"] == "copy_elements").unwrap();
    assert_eq!([json!(place(line)), line["source"].clone()], [json!(slow_place()), json!(SLOW_TEXT)]);
    assert!(line["stalls"]["cache_miss"].as_u64() > Some(0) && line["hvx_fill"] == 0.0, "{line}");
    assert!(rows(&view["loops"]).iter().take(3).any(|row| row["symbol"] == "copy_elements"));

    let view = scratch.json("code k.log --function copy_elements");
    let own = rows(&view["functions"]).iter().find(|row| row["name"] == "copy_elements").unwrap();
    assert_eq!(view["listings"][0]["cycles"], own["total_cycles"]);
    let text = scratch.text("code k.log --function copy_elements --source-dir src");
    assert!(
        text.contains(&format!("{}  {SLOW_TEXT}", slow_place())) && text.contains("// cache miss"),
        "{text}"
    );
}

#[test]
fn transfers_and_vtcm_are_tied_to_the_code_that_made_them() {
    const BYTES: u64 = 256 * 128 * 4;
    let view = emulated("cont_tiled -- 256 128").json("code k.log");
    for (function, direction) in [("fetch_tile", "read"), ("write_tile", "write")] {
        let row = rows(&view["transfers"]).iter().find(|row| row["function"] == function).unwrap();
        assert_eq!(
            json!([row["direction"], row["bytes"], row["row_bytes"]]),
            json!([direction, BYTES, 512.0])
        );
    }
    let waited = sum(&view["transfers"], "wait_cycles") as f64;
    let stalled = view["totals"]["stalls"]["dma_wait"].as_f64().unwrap();
    assert!(waited > 0.0 && (waited / stalled - 1.0).abs() < 0.05, "{waited}, {stalled}");
    assert_eq!(view["vtcm"]["touched_bytes"], 2 * BYTES);
    assert_eq!(view["vtcm"]["regions"][0]["writer"], json!({"engine": "dma", "function": "fetch_tile"}));
}

#[test]
fn without_debug_information_it_works_by_function_and_says_how_to_get_lines() {
    let scratch = emulated("cont_elements -- 64 64");
    let name = LIBRARY.windows(12).rposition(|bytes| bytes == b".debug_line\0").unwrap();
    let mut bare = LIBRARY.to_vec();
    bare[name + 1] = b'x';
    scratch
        .write("bare.so", bare)
        .text("run bare.so --no-hazards --entry cont_elements -o bare.log -- 64 64");
    let view = scratch.json("code bare.log");
    assert_eq!(view["lines"], json!([]));
    assert_eq!(view["functions"], scratch.json("code k.log")["functions"]);
    assert!(scratch.text("code bare.log").contains("with -g"));

    let message = scratch.failure("code k.log --function copy_elements --library bare.so", 1);
    assert!(message.contains("not the library that ran"), "{message}");
}

#[test]
fn a_profile_that_lost_a_line_is_not_shown() {
    let scratch = emulated("cont_elements -- 64 64");
    let log = scratch.read("k.log");
    let lost = log.lines().find(|line| line.contains(" spent [")).unwrap();
    let message = scratch.write("cut.log", log.replace(lost, "")).failure("code cut.log", 1);
    assert!(message.contains("warning") && message.contains("no profile of the code"), "{message}");
}
