//! The code in flamegraphs, traces, comparisons and bundles.

use serde_json::{Value, json};

use super::{SLOW_TEXT, emulated, place, rows, slow_place, sum};
use crate::support::Scratch;

#[test]
fn a_flamegraph_shares_the_op_time_out_over_call_stacks_and_lines() {
    let scratch = emulated("cont_elements");
    let folded = scratch.text("flame k.log --by op,function,line -o -");
    let weights = folded.lines().map(|line| line.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap());
    assert_eq!(weights.sum::<u64>(), scratch.json("report k.log")["totals"]["op_usec"]);
    assert!(folded.contains(&format!(";serve_tasks;copy_elements;{} ", slow_place())), "{folded}");
    assert!(scratch.failure("flame k.log --by engine,line", 2).contains("drop one"));
    let message = Scratch::with_samples().failure("flame sample-traces/llm-layer.log --by function", 1);
    assert!(message.contains("--target emulator"), "{message}");
}

#[test]
fn a_trace_has_nested_calls_and_every_true_transfer() {
    let scratch = emulated("cont_tiled");
    scratch.text("trace k.log -o k.json");
    let trace: Value = serde_json::from_str(&scratch.read("k.json")).unwrap();
    let events = rows(&trace["traceEvents"]);
    let transfers: Value =
        events.iter().filter(|event| event["cat"] == "transfer").map(|event| event["args"].clone()).collect();
    let view = scratch.json("code k.log");
    assert_eq!(sum(&transfers, "bytes"), sum(&view["transfers"], "bytes"));
    assert!(
        rows(&transfers)
            .iter()
            .any(|args| args["pushed_by"].as_str().unwrap().starts_with("fetch_tile (cont.c:"))
    );

    let call =
        |name: &str| events.iter().find(|event| event["cat"] == "call" && event["name"] == name).unwrap();
    let outer = call("transpose_by_tile");
    let inner = call("run_on_all");
    assert_eq!(outer["tid"], inner["tid"]);
    assert!(outer["ts"].as_f64() <= inner["ts"].as_f64() && outer["dur"].as_f64() >= inner["dur"].as_f64());
}

#[test]
fn a_diff_names_the_functions_and_lines_that_moved() {
    let scratch = emulated("cont_elements -- 128 128");
    scratch.text("run k.so --no-hazards --entry cont_elements -o large.log -- 256 256");
    let moved = &scratch.json("diff k.log large.log")["code"];
    let function = rows(&moved["functions"]).iter().find(|row| row["name"] == "copy_elements").unwrap();
    assert!(function["after_cycles"].as_u64().unwrap() > 3 * function["before_cycles"].as_u64().unwrap());
    assert!(rows(&moved["lines"]).iter().take(5).any(|line| place(line) == slow_place()), "{moved}");
    assert!(scratch.text("diff k.log large.log").contains("Lines that moved"));
    assert_eq!(scratch.json("diff k.log k.log")["code"], json!({"functions": [], "lines": []}));
}

#[test]
fn a_bundle_has_the_code_and_its_source_only_when_asked() {
    let scratch = emulated("cont_elements");
    // As if the sources had been compiled in this folder, where hexprof finds them unasked.
    let folder = json!(scratch.path("src")).to_string();
    let folder = folder.trim_matches('"');
    scratch.write("k.log", scratch.read("k.log").replace("\"cont.c\"", &format!("\"{folder}/cont.c\"")));
    assert!(scratch.text("code k.log").contains(SLOW_TEXT));

    let in_page = SLOW_TEXT.replace('>', "&gt;");
    scratch.text("bundle k.log --base k.log -o plain");
    let page = scratch.read("plain/report.html");
    assert!(page.contains("Code: hot functions") && page.contains(&slow_place()));
    for name in ["report.html", "summary.md", "flame.svg", "trace.perfetto-trace"] {
        let bytes = std::fs::read(scratch.path(&format!("plain/{name}"))).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        assert!(!text.contains(folder) && !text.contains(SLOW_TEXT) && !text.contains(&in_page), "{name}");
    }
    scratch.text("bundle k.log --with-source -o full");
    assert!(scratch.read("full/report.html").contains(&in_page));
    assert!(scratch.failure("bundle k.log --source-dir src -o other", 2).contains("--with-source"));
}
