//! `hexprof demo`.

use crate::support::Scratch;

#[test]
fn the_demo_reports_and_writes_a_log_a_trace_and_a_flamegraph() {
    let scratch = Scratch::new();
    let output = scratch.run("demo -o tour");
    let report = String::from_utf8(output.stdout).unwrap();
    let notes = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{notes}");
    assert!(report.starts_with("SIMULATED") && report.contains("Hotspots"), "{report}");
    assert!(notes.contains("Try next"), "{notes}");
    let findings = &scratch.json("report tour/speech-encoder.log")["findings"];
    assert_eq!([&findings[0]["code"], &findings[1]["code"]], ["slow-copy", "one-chunk-tiling"]);
    let diff = scratch.json("diff tour/speech-encoder.log tour/speech-encoder-fixed.log");
    assert_eq!(diff["verdict"], "faster");
    assert!(scratch.read("tour/speech-encoder.svg").contains("CONV_2D"));
    scratch.text("trace tour/speech-encoder.log -o again");
    let bytes = |name| std::fs::read(scratch.path(name)).unwrap();
    assert!(bytes("again") == bytes("tour/speech-encoder.perfetto-trace"));
}
