//! Logs of runs that crashed, or whose test cases failed.

use serde_json::{Value, json};

use crate::logs::{Log, pass};
use crate::support::{Scratch, column, corpus};

fn profile() -> String {
    Log::new().batch("HTP0", &pass(1, 100)).text.clone()
}

fn report(log: &str) -> Value {
    Scratch::new().write("x.log", log).json("report x.log")
}

fn counts(report: &Value) -> Value {
    json!([report["tests"]["passed"], report["tests"]["failed"]])
}

#[test]
fn verdicts_are_read_wherever_the_profile_lands() {
    let good = "  ADD(type=f32,ne=[8,1]): ";
    let bad = "[MUL] ERR = 0.25 > 0.01   MUL(name=a (view),ne=[8,1]): ";
    let unsupported = "  SUB(type=q4_0): not supported [HTP0] \n";
    let ok = "\x1b[1;32mOK\x1b[0m\n";
    let fail = "\x1b[1;31mFAIL\x1b[0m\n";
    let ops = profile();
    let apart = format!("{ops}{good}{ok}{bad}{fail}{unsupported}");
    let mixed = format!("{good}{ops}{ok}{bad}{ops}{fail}{unsupported}");
    let with_chatter = format!("{ops}{good}driver: ready\n{ok}{bad}ggml-hex: HTP0 state OK\n{fail}");
    let stamped = mixed.lines().map(|line| ["2026-01-02T10:00:00Z ", line, "\n"].concat()).collect();
    let closing = "  1/2 tests passed\n\nFailing tests:\n  MUL(name=a (view),ne=[8,1])\n  Backend HTP0: FAIL\n\
                   1/2 backends passed\nFAIL\n";
    for log in [apart, mixed, with_chatter, stamped] {
        for ending in ["", closing] {
            let report = report(&format!("{log}{ending}"));
            let failed = json!([{"case": "MUL(name=a (view),ne=[8,1])", "reason": "ERR = 0.25 > 0.01"}]);
            assert_eq!(report["tests"], json!({"passed": 1, "failed": 1, "failed_cases": failed}), "{log}");
            assert_eq!(column(&report["warnings"], "code"), json!(["failed-test"]), "{log}");
            assert_eq!(column(&report["warnings"], "count"), json!([1]), "{log}");
        }
    }
}

#[test]
fn any_trace_of_a_verdict_counts() {
    let cases = [
        ("  7/9 tests passed\n", json!([7, 2])),
        ("  Backend HTP0: FAIL\n", json!([0, 1])),
        ("  A(n=1): OK\n  B(n=1): not supported [HTP0]\n  2/2 tests passed\n", json!([1, 0])),
        ("\"HTP0\",\"ADD\",\"n=1\",\"test\",\"1\",\"test failed\",\"HTP\"\n", json!([0, 1])),
        ("\"HTP0\",\"ADD\",\"n=1\",\"test\",\"1\",\"\",\"HTP\"\n", json!([1, 0])),
        ("  ADD(n=1):   8190 runs -  12.50 us/run -  48 kB/run\nOK\n", json!([null, null])),
        ("The answer is FAIL\nf(x): FAIL\nOK\nSo 3/4 tests passed\n", json!([null, null])),
    ];
    for (lines, expected) in cases {
        let report = report(&(profile() + lines));
        assert_eq!(counts(&report), expected, "{lines}");
        let is_warned = column(&report["warnings"], "code") == json!(["failed-test"]);
        assert_eq!(is_warned, expected[1].as_u64() > Some(0), "{lines}");
    }
}

#[test]
fn the_report_names_the_failed_cases() {
    let log = profile() + "  ADD(n=1): OK\n[ADD] NaN at index 3 (HTP0=nan CPU=1.0)   ADD(n=2): FAIL\n";
    let text = Scratch::new().write("x.log", log).text("report x.log");
    for words in ["1 passed, 1 failed", "ADD(n=2)", "NaN at index 3"] {
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn a_crash_is_warned_of_once_with_its_words() {
    let endings = [
        ("/a/ggml-hexagon.cpp:15: ggml-hex: dspqueue_read failed: 0x0000002e\nAborted\n", "dspqueue_read"),
        ("0.09.000.000 E ggml-hex: HTP0 dspqueue_write failed: 0x00000027\n", "dspqueue_write"),
        ("ggml-hex: HTP0 dspcall : bad response : size 0 dspbufs 0\n", "bad response"),
        ("/a/ggml-backend.cpp:99: GGML_ASSERT(buffer) failed\n", "`GGML_ASSERT(buffer) failed`"),
        ("Segmentation fault \n", "`Segmentation fault`"),
        ("run.sh: line 4:  812 Aborted   (core dumped) ./llama-cli\n", "`Aborted`"),
    ];
    for (ending, words) in endings {
        let warnings = &report(&(profile() + ending))["warnings"];
        assert_eq!(column(warnings, "code"), json!(["backend-crash"]), "{ending}");
        assert_eq!(warnings[0]["count"], 1, "{ending}");
        assert!(warnings[0]["message"].as_str().unwrap().contains(words), "{warnings}");
    }
}

#[test]
fn generated_text_is_no_crash() {
    let mut log = Log::new();
    log.batch("HTP0", &pass(1, 100));
    log.text += "Segmentation fault\n";
    log.batch("HTP0", &pass(1, 100));
    log.text += "The job was Aborted by a Bus error.\n";
    assert_eq!(report(&log.text)["warnings"], json!([]));
}

#[test]
#[ignore = "needs the corpus"]
fn a_real_test_run_has_its_known_verdicts() {
    let report = Scratch::new().json(&format!("report {}", corpus("emulated/failing-tests.log")));
    assert_eq!(counts(&report), json!([12, 12]));
    let reasons = column(&report["tests"]["failed_cases"], "reason");
    assert_eq!(reasons.as_array().unwrap().iter().filter(|reason| reason.is_string()).count(), 12);
}
