//! `sweep`: its order, its verdicts, and resuming.

use std::fs;
use std::process::Output;

use serde_json::{Value, json};

use crate::bench::{Bench, said, signal, wait_until};

/// Its op takes 1200 µs over `$GGML_HEXAGON_NHVX`, or over `$CT`. It lists its runs in `runs`, fails for 5,
/// and hangs in the run whose number is in `hang`.
const PROGRAM: &str = r#"#!/bin/sh
threads=${GGML_HEXAGON_NHVX:-${CT:-DEFAULT}}
echo "$threads" >>"$SEEN/runs"
run=$(($(wc -l <"$SEEN/runs")))
echo chatter
[ "$threads" = 5 ] && exit 7
usec=$((1200 / threads + run % 3))
for batch in 1 2 3; do
    echo "ggml-hex: HTP0 profile-op OPBATCH|----|n-ops 1|----|----|----|usec 2000 cycles 4000000 start ${batch}0000000 mhz 2000.0"
    echo "ggml-hex: HTP0 profile-op ADD|a x b -> c|64:1 x 64:1 -> 64:1|f32 x f32 -> f32|4:256 x 4:256 -> 4:256|----|usec $usec cycles $((usec * 2000)) start ${batch}0000100 mhz 2000.0"
done >&2
[ "$run" = "$(cat "$SEEN/hang" 2>/dev/null)" ] && exec sleep 600
exit 0
"#;

fn bench(target: &[&str]) -> Bench {
    let bench = Bench::new(target);
    bench.install("llama.cpp/bin/llama-bench", &PROGRAM.replace("DEFAULT", "4"));
    bench
}

fn sweep(bench: &Bench, flags: &str) -> Output {
    bench.hexprof("sweep", &format!("-o out {flags}")).arg("llama-bench").output().unwrap()
}

fn runs(bench: &Bench) -> String {
    fs::read_to_string(bench.path("runs")).unwrap_or_default().replace('\n', "")
}

/// The name of the best variant.
fn best(output: &Output) -> Value {
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["best"].clone()
}

/// Each variant's verdict against the baseline.
fn verdicts(output: &Output) -> Value {
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    let verdicts =
        result["variants"].as_array().unwrap().iter().map(|variant| variant["diff"]["verdict"].clone());
    verdicts.collect()
}

#[test]
fn values_take_turns_and_are_judged_against_the_first() {
    let bench = bench(&[]).with_folder();
    let output = sweep(&bench, "--vary NHVX=,2,4,6 --format json");
    said(&output, 0);
    assert_eq!(runs(&bench), "424664244246");
    assert_eq!(best(&output), "NHVX=6");
    assert_eq!(verdicts(&output), json!([null, "slower", "same", "faster"]));
    let capture = bench.capture("out/NHVX=2-run3.log");
    assert_eq!(capture.setting("GGML_HEXAGON_NHVX").as_deref(), Some("2"));

    let text = String::from_utf8(sweep(&bench, "--vary NHVX=,2,4,6").stdout).unwrap();
    assert!(
        text.starts_with("Least op time: NHVX=6. Against NHVX=default: op time -33.")
            && text.contains("baseline"),
        "{text}"
    );
    assert_eq!(runs(&bench).len(), 12);
}

#[test]
fn builds_are_compared_over_adb() {
    let mut bench = bench(&["--target", "adb"]);
    bench.install("tools/adb", include_str!("adb.sh"));
    bench.install("new/bin/llama-bench", &PROGRAM.replace("DEFAULT", "8"));
    bench.variables = vec![("DEVICES", "A1=device".into()), ("DEVICE_PATH", crate::bench::system_path())];
    let output = sweep(&bench, "--build old=llama.cpp --build new --repeat 2 --compress --format json");
    said(&output, 0);
    assert_eq!(runs(&bench), "4884");
    assert_eq!(best(&output), "new");
    assert_eq!(bench.capture("out/old-run2.log.zst").ended(), "exit 0");
}

#[test]
fn an_interrupted_sweep_keeps_its_captures_and_resumes() {
    let bench = bench(&[]).with_folder();
    fs::write(bench.path("hang"), "3").unwrap();
    let child = bench.hexprof("sweep", "-o out --vary CT=1,2").arg("llama-bench").spawn().unwrap();
    let hangs = || fs::read_to_string(bench.path("out/CT=2-run2.log")).is_ok_and(|text| text.contains("ADD"));
    wait_until("the third run hangs", hangs);
    signal("INT", child.id());
    assert!(said(&child.wait_with_output().unwrap(), 1).contains("2 of 6 runs kept"));

    let output = sweep(&bench, "--vary CT=1,2 --format json");
    assert!(said(&output, 0).contains("resuming: 2 of 6"));
    assert_eq!(runs(&bench), "1222112");
    assert_eq!(best(&output), "CT=2");
    assert_eq!(bench.capture("out/unfinished/1-CT=2-run2.log").ended(), "interrupted");
}

#[test]
fn captures_of_another_job_are_never_mixed_in() {
    let bench = bench(&[]).with_folder();
    said(&sweep(&bench, "--vary CT=1,2 --repeat 1"), 0);
    assert!(said(&sweep(&bench, "--vary CT=1,2 --repeat 1 --env OTHER=1"), 1).contains("--force"));
    assert_eq!(runs(&bench), "12");
    said(&sweep(&bench, "--vary CT=1,2 --repeat 1 --env OTHER=1 --force"), 0);
    said(&sweep(&bench, "--vary CT=1,2,3 --repeat 1 --env OTHER=1"), 0);
    assert_eq!(runs(&bench), "12123");
}

#[test]
fn a_value_that_fails_does_not_stop_the_others() {
    let bench = bench(&[]).with_folder();
    let output = sweep(&bench, "--vary NHVX=4,5,6 --repeat 2");
    assert!(said(&output, 1).contains("1 variant failed: NHVX=5"));
    assert_eq!(runs(&bench), "45664");
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.contains("failed") && text.contains("faster") && !text.contains("chatter"), "{text}");
}

#[test]
fn wrong_usage_and_a_dry_run_start_nothing() {
    let bench = bench(&[]).with_folder();
    for flags in [
        "--vary NHVX=4",
        "--vary NHVX",
        "--vary A;B=1,2",
        "--vary PROFILE=1,3",
        "--vary CT=1,2 --profile 1,3",
    ] {
        said(&sweep(&bench, flags), 2);
    }
    let printed = String::from_utf8(sweep(&bench, "--vary vtcm-size=4M,8M --dry-run").stdout).unwrap();
    assert!(printed.lines().nth(1).unwrap().contains("GGML_HEXAGON_VTCM_SIZE=8M"), "{printed}");
    assert!(runs(&bench).is_empty() && !bench.path("out").exists());
}

#[test]
fn force_gives_up_the_old_captures_only_for_a_whole_sweep() {
    let bench = bench(&[]).with_folder();
    let flags = "--vary CT=1,2 --repeat 1 --force";
    said(&sweep(&bench, flags), 0);
    let read = |name: &str| fs::read(bench.path(name)).unwrap();
    let old = read("out/CT=2-run1.log");
    said(&bench.hexprof("sweep", &format!("-o out {flags}")).arg("llama-bnech").output().unwrap(), 1);
    assert_eq!(read("out/CT=2-run1.log"), old);
    said(&sweep(&bench, flags), 0);
    assert!(!bench.path("out/replaced").exists());

    let old = read("out/CT=2-run1.log");
    assert!(said(&sweep(&bench, &format!("{flags} --env GGML_HEXAGON_NHVX=5")), 1).contains("are kept in"));
    assert_eq!(read("out/replaced/1-CT=2-run1.log"), old);
}

/// It fails a case with two threads.
const CHECKER: &str = r#"#!/bin/sh
echo "[$*]" >>"$SEEN/checks"
echo "ggml-hex: HTP0 profile-op ADD|a x b -> c|8:1 x 8:1 -> 8:1|f32 x f32 -> f32|4:32 x 4:32 -> 4:32|----|usec 1 cycles 2000 start 100 mhz 2000.0" >&2
echo "  ADD(type=f32,ne=[8,1,1,1]): OK"
[ "$GGML_HEXAGON_NHVX" != 2 ] && exit 0
echo "[ADD] ERR = 0.9 > 0.0005   ADD(type=f32,ne=[7,1,1,1]): FAIL"
exit 1
"#;

#[test]
fn only_variants_that_pass_their_checks_are_timed_and_the_sweep_makes_a_bundle() {
    let bench = bench(&[]).with_folder();
    bench.install("llama.cpp/bin/test-backend-ops", CHECKER);
    let output = sweep(&bench, "--vary NHVX=6,2,4 --check ADD --format json");
    assert!(said(&output, 1).contains("1 variant failed: NHVX=2"));
    assert_eq!(runs(&bench), "644664");
    assert_eq!(verdicts(&output), json!([null, null, "slower"]));
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!([0, 1].map(|place| &result["variants"][place]["tests"]["failed"]), [0, 1]);
    sweep(&bench, "--vary NHVX=6,2,4 --check ADD");
    let checks = fs::read_to_string(bench.path("checks")).unwrap();
    assert_eq!(checks, "[test -o ADD -b HTP0]\n".repeat(4), "only the failed check is run again");

    let bundle = |flags: &[&str]| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_hexprof"));
        command.current_dir(bench.path("")).args(["bundle", "out", "-o", "pr"]).args(flags).output().unwrap()
    };
    assert!(said(&bundle(&[]), 2).contains("give --variant one of the sweep's variants: NHVX=2, NHVX=4"));
    assert!(said(&bundle(&["--variant", "NHVX=2"]), 1).contains("failed its checks"));
    said(&bundle(&["--variant", "NHVX=4"]), 0);
    let summary = fs::read_to_string(bench.path("pr/summary.md")).unwrap();
    for words in
        ["Slower", "1 passed, none failed, before and after", "before: NHVX=6; after: NHVX=4", "3 runs"]
    {
        assert!(summary.contains(words), "{words}: {summary}");
    }
}
