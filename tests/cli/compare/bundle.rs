//! What a bundle tells a reviewer of a change.

use super::{decode, repeated};
use crate::qnn::onnx_csv;
use crate::support::Scratch;

const PASSED: &str = "  ADD(type=f32,ne=[8,1,1,1]): OK\n  ADD(type=f32,ne=[9,1,1,1]): OK\n";
const FAILED: &str = "[ADD] ERR = 0.9 > 0.0005   ADD(type=f32,ne=[7,1,1,1]): FAIL\n";

fn bench_run(build: &str, product_usec: f64) -> String {
    format!(
        "print_info: general.name          = Tiny 1B\nprint_info: file type   = Q4_0\n{}\
         | model | test | t/s |\n| tiny | tg8 | {:.2} ± 0.1 |\n\nbuild: {build}\n",
        repeated(decode(product_usec, 100.0), 4),
        100_000.0 / product_usec
    )
}

/// Three runs a side, in which the product is 5% faster.
fn small_gain() -> Scratch {
    let scratch = Scratch::new();
    for (run, drift) in [1.0, 1.004, 0.996].into_iter().enumerate() {
        scratch.write(&format!("a{run}"), bench_run("aaaaaaa (100)", 1000.0 * drift));
        scratch.write(&format!("b{run}"), bench_run("bbbbbbb (101)", 950.0 * drift));
    }
    scratch
}

const SIDES: &str = "--before a0 a1 a2 --after b0 b1 b2";

#[test]
fn the_summary_opens_with_what_a_maintainer_asks() {
    let scratch = small_gain();
    scratch.write("tests", PASSED).text(&format!("bundle {SIDES} --tests tests --chip v75 -o out"));
    let summary = scratch.read("out/summary.md");
    let lines: Vec<&str> = summary.lines().filter(|line| !line.is_empty()).collect();
    assert!(lines[0].starts_with("Faster"), "{summary}");
    assert_eq!(
        [lines[1], lines[2], lines[4], lines[5]],
        [
            "- **Tests**: before: none in the logs; after: 2 passed, none failed",
            "- **Tokens/s**: tg8 100 → 105 (+5.3%); llama-bench's figures, with profiling on",
            "- **Builds**: before: b100 (aaaaaaa); after: b101 (bbbbbbb)",
            "- **Model**: Tiny 1B, Q4_0, before and after"
        ]
    );
    assert!(lines[3].starts_with("- **Chip**: v75"), "{summary}");
    assert_eq!(summary.matches("| `MUL_MAT` |").count(), 1, "{summary}");
    assert!(!summary.contains("| `ADD` |") && !summary.contains("\\`"), "{summary}");
    assert!(scratch.read("out/report.html").contains("<tr class=\"faster\"><td class=\"code\">MUL_MAT"));

    scratch.text("bundle b0 --base a0 -o out");
    let summary = scratch.read("out/summary.md");
    assert!(!summary.starts_with("Faster") && summary.contains("`hexprof sweep --check`"), "{summary}");
}

#[test]
fn a_failed_test_takes_the_verdict_and_the_speed_away() {
    let scratch = small_gain();
    scratch.write("tests", [PASSED, FAILED].concat()).text(&format!("bundle {SIDES} --tests tests -o out"));
    let summary = scratch.read("out/summary.md");
    assert!(summary.starts_with("No verdict") && summary.contains("1 FAILED, 2 passed"), "{summary}");
    assert!(
        summary.contains("ne=[7,1,1,1]") && !summary.contains("Tokens/s") && !summary.contains('%'),
        "{summary}"
    );
    assert!(scratch.failure("bundle a0 --tests b0 -o out", 1).contains("holds no verdict"));
}

#[test]
fn the_flamegraph_names_each_op_once_with_its_change() {
    let scratch = Scratch::new();
    scratch.write("a", repeated(decode(1000.0, 100.0), 4)).write("b", repeated(decode(500.0, 100.0), 8));
    scratch.text("bundle b --base a -o out");
    let flame = scratch.read("out/flame.svg");
    for frame in ["decode (-45.5%)", "MUL_MAT (-50.0%)", "ADD (0.0%)"] {
        assert_eq!(flame.matches(&format!("<title>{frame} ")).count(), 1, "{frame}");
    }
    assert!(!flame.contains("layer-"));
}

#[test]
fn a_changed_op_has_its_lanes_before_and_after() {
    let scratch = Scratch::with_samples();
    scratch.text("bundle sample-traces/conv-after.log --base sample-traces/conv-before.log -o out");
    let page = scratch.read("out/report.html");
    let card = page.split_once("<article class=\"faster\">").unwrap().1.split_once("</article>").unwrap().0;
    let (before, after) = card.split_once("<b>After:").unwrap();
    assert!(before.contains("width:100.00%") && after.contains("<svg") && !after.contains("width:100.00%"));
}

#[test]
fn a_qnn_profile_gets_a_bundle_without_a_trace() {
    let scratch = small_gain();
    scratch.text("bundle a0 -o out");
    scratch.write("p", onnx_csv(3, 1)).write("q", onnx_csv(3, 2));
    for (line, words) in [("p", "Hotspots by node"), ("q --base p", "accelerator time")] {
        scratch.text(&format!("bundle {line} -o out"));
        assert!(
            scratch.read("out/summary.md").contains(words)
                && scratch.read("out/flame.svg").contains("QNN cycles")
        );
        assert!(
            !scratch.path("out/trace.perfetto-trace").exists()
                && !scratch.read("out/report.html").contains("Perfetto")
        );
    }
    assert!(scratch.failure("bundle p --base a0 -o out", 1).contains("cannot be compared"));
}
