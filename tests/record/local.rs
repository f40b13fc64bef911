//! `record` on this machine.

use std::fs;
use std::io::Read;

use hexprof_collector::capture::{Ending, Job, Live, Target};

use crate::bench::{Bench, said, signal, wait_until};

fn bench() -> Bench {
    Bench::new(&["--install-dir", "."])
}

#[test]
fn a_whole_run_gets_arrival_times_and_its_chip() {
    let capture = bench().check_a_whole_run();
    assert!(capture.0.starts_with("# hexprof format 1\n"));
    assert_eq!(capture.setting("chip").as_deref(), Some("v79"));
    let lines: Vec<_> = capture.0.lines().collect();
    let stamped =
        lines.windows(2).filter(|pair| pair[0].contains(" arrival ") && pair[1].contains("OPBATCH"));
    assert_eq!((stamped.count(), capture.count(" arrival ")), (3, 3));
}

#[test]
fn lines_with_a_timestamp_get_no_arrival_time() {
    let bench = bench();
    let mut command = bench.record("-o run.log");
    said(&command.env("STAMP", "0.01.002.003 D ").arg("llama-bench").output().unwrap(), 0);
    assert_eq!(bench.capture("run.log").count(" arrival "), 0);
}

#[test]
fn a_crash_an_interrupt_and_a_missing_program_are_told_apart() {
    bench().check_a_crash();
    bench().check_an_interrupt();
    bench().check_a_missing_program();
}

#[test]
fn json_holds_only_the_report_of_the_last_run_even_if_it_failed() {
    for (flags, status) in [("--repeat 2", 0), ("--env THEN=fail", 1)] {
        let output = bench().run(&format!("-o run.log --format json {flags}"));
        // The program's two pipes have no order, so this line can come between the other's words.
        let said = said(&output, status).replace("ggml-hex: Hexagon Arch version v79\n", "");
        assert!(said.contains("generated text"), "{said}");
        let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(report["totals"]["op_usec"], 60);
    }
}

#[test]
fn a_run_without_profile_lines_says_what_to_check() {
    assert!(said(&bench().run("-o run.log --env BATCHES=0"), 1).contains("no profile lines"));
}

#[test]
fn each_mode_and_round_gets_its_own_compressed_file() {
    let bench = bench();
    said(&bench.run("-o run.log.zst --pmu hmx --profile 2,3 --repeat 2"), 0);
    let [hmx, trace] = ["run-hmx-2.log.zst", "run-mode3-1.log.zst"].map(|name| bench.capture(name));
    assert_eq!(hmx.setting("pmu-ids").as_deref(), Some("0x200,0x214,0x212,0x20f,0x209,0x20a,0x20d,0x291"));
    assert_eq!(hmx.setting("GGML_HEXAGON_PROFILE"), hmx.setting("pmu-ids"));
    assert_eq!(
        (trace.setting("GGML_HEXAGON_PROFILE").as_deref(), trace.setting("pmu-ids")),
        (Some("3"), None)
    );
    assert!(fs::read(bench.path("run-hmx-1.log.zst")).unwrap().starts_with(&[0x28, 0xb5]));

    said(&bench.run("-o run.gz --env BATCHES=3000"), 0);
    assert!(fs::read(bench.path("run.gz")).unwrap().starts_with(&[0x1f, 0x8b]));
    assert_eq!(bench.capture("run.gz").ops(), 6000);
}

#[test]
fn nothing_runs_while_any_name_is_taken() {
    let bench = bench();
    fs::write(bench.path("run-2.log"), "earlier ".repeat(9999)).unwrap();
    assert!(said(&bench.run("-o run.log --repeat 2"), 1).contains("--force"));
    assert!(!bench.path("arguments").exists() && !bench.path("run-1.log").exists());
    said(&bench.run("-o run.log --repeat 2 --force"), 0);
    assert_eq!(bench.capture("run-2.log").ended(), "exit 0");
}

#[test]
fn settings_that_would_not_profile_are_wrong_usage() {
    let bench = bench();
    for flags in
        ["--profile 0", "--profile 4", "--pmu 1,2,3", "--pmu hmz", "--pmu 1,2,3,4,5,6,7,0x400", "--env A;B=1"]
    {
        said(&bench.run(&format!("-o run.log {flags}")), 2);
    }
    assert!(!bench.path("run.log").exists());
}

#[test]
fn inherited_backend_settings_are_recorded_unless_a_flag_replaces_them() {
    let mut bench = bench();
    bench.variables = vec![("GGML_HEXAGON_NHVX", "2".into()), ("GGML_HEXAGON_NHMX", "1".into())];
    said(&bench.run("-o run.log --hex-nhmx 0"), 0);
    let recorded =
        ["NHVX", "NHMX"].map(|name| bench.capture("run.log").setting(&format!("GGML_HEXAGON_{name}")));
    assert_eq!(recorded.map(Option::unwrap), ["2", "0"]);
}

#[test]
fn a_program_cannot_write_the_captures_own_notes() {
    let bench = bench();
    let script = r#"echo '# hexprof format 1'; echo '# hexprof set ended "exit 0"' >&2; exit 3"#;
    said(&bench.record("-o run.log").args(["sh", "-c", script]).output().unwrap(), 1);
    let capture = bench.capture("run.log");
    assert_eq!(capture.0.lines().filter(|line| line.starts_with("# hexprof format")).count(), 1);
    assert_eq!(capture.setting("ended").as_deref(), Some("exit 3"));
}

#[test]
fn a_file_that_cannot_grow_still_says_how_it_ended() {
    for (name, blocks) in [("run.log", 100), ("run.log.gz", 150)] {
        let bench = bench();
        let limited = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\"");
        let record = bench.record(&format!("-o {name} --env BATCHES=99999999"));
        let mut command = std::process::Command::new("sh");
        command.args(["-c", &limited, "sh"]).arg(record.get_program()).args(record.get_args());
        said(&command.arg("llama-bench").current_dir(bench.path("")).output().unwrap(), 1);
        let capture = bench.capture(name);
        assert!(capture.ops() > 0 && capture.ended().starts_with("cannot write the capture"));
        bench.assert_tidy();
    }
}

#[test]
fn the_program_finishes_while_nobody_reads_our_output() {
    let bench = bench();
    let script = "yes chatter | head -n 200000; BATCHES=2000 llama.cpp/bin/llama-bench";
    let child = bench.record("-o run.log").args(["sh", "-c", script]).spawn().unwrap();
    let ended = || fs::read_to_string(bench.path("run.log")).is_ok_and(|text| text.contains("set ended"));
    wait_until("the capture is whole", ended);
    assert_eq!(bench.capture("run.log").ops(), 4000);
    signal("TERM", child.id());
    child.wait_with_output().unwrap();
}

#[test]
fn a_live_capture_streams_its_bytes_and_stops_on_request() {
    let bench = bench();
    let mut job = Job::new(Target::Local, vec![bench.path("llama.cpp/bin/llama-bench").into()]);
    job.set("SEEN", bench.path("").to_str().unwrap()).unwrap();
    job.set("THEN", "hang").unwrap();
    let (live, mut bytes) = Live::start(job, None).unwrap();
    wait_until("the program hangs", || bench.path("pids").exists());
    let outcome = live.finish().unwrap();
    assert_eq!((outcome.ending, outcome.counts.ops), (Ending::Interrupted, 6));
    let mut text = String::new();
    bytes.read_to_string(&mut text).unwrap();
    assert!(text.contains("OPBATCH") && text.ends_with("set ended \"interrupted\"\n"));
    bench.assert_tidy();
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs script, from util-linux"]
fn on_a_terminal_progress_shows_and_ctrl_c_leaves_no_orphan() {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let bench = bench();
    bench.install("parent", "#!/bin/sh\nTHEN=hang llama.cpp/bin/llama-bench &\nwait");
    let mut terminal = Command::new("script");
    terminal.args(["-qefc", r#"exec "$HEXPROF" record -o run.log -- ./parent"#, "screen"]);
    terminal
        .env("HEXPROF", env!("CARGO_BIN_EXE_hexprof"))
        .env("SEEN", bench.path(""))
        .env("SHELL", "/bin/sh");
    terminal.current_dir(bench.path("")).stdin(Stdio::piped()).stdout(Stdio::null());
    let mut terminal = terminal.spawn().expect("`script` is not installed");
    let shows = |text| fs::read_to_string(bench.path("screen")).is_ok_and(|screen| screen.contains(text));
    wait_until("progress shows", || shows("recording: 3 batches, 6 ops") && bench.path("pids").exists());
    terminal.stdin.as_mut().unwrap().write_all(b"\x03").unwrap();
    wait_until("hexprof ends", || terminal.try_wait().unwrap().is_some());
    assert_eq!(bench.capture("run.log").ended(), "interrupted");
    bench.assert_tidy();
}

#[test]
fn a_test_run_keeps_its_verdicts() {
    bench().check_a_test_run();
}

#[test]
fn a_slow_filter_gets_to_pass_on_the_last_lines() {
    bench().check_a_slow_filter();
}

#[test]
fn a_child_that_never_ends_is_stopped_and_warned_of() {
    bench().check_a_child_that_never_ends();
}

/// The program writes faster than the capture is made, and nobody reads our output.
#[cfg(target_os = "linux")]
#[test]
fn memory_does_not_grow_with_a_flood() {
    const FLOOD_BYTES: u64 = 150_000_000;
    let bench = bench();
    let line = "x".repeat(60_000);
    let script = format!("yes {line} | head -c {FLOOD_BYTES}; true >flooded; sleep 600");
    let mut child = bench.record("-o /dev/null").args(["sh", "-c", &script]).spawn().unwrap();
    // A debug build on a busy machine takes longer than `wait_until` allows.
    while !bench.path("flooded").exists() {
        assert!(child.try_wait().unwrap().is_none(), "record ended before the flood did");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let peak = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    signal("TERM", child.id());
    assert!(said(&child.wait_with_output().unwrap(), 1).contains("too fast to show"));
    assert!(peak.parse::<u64>().unwrap() * 1024 < FLOOD_BYTES * 2 / 3, "{peak} kB");
}

#[test]
fn no_backend_setting_is_made_unasked_and_a_list_for_one_device_is_refused() {
    let line = String::from_utf8(bench().run("--dry-run -d 2").stdout).unwrap();
    assert!(!line.contains("OPPOLL") && line.contains("--device HTP0/HTP1"), "{line}");
    let output = bench().record("--dry-run").args(["test-backend-ops", "-b", "HTP0,HTP1"]).output().unwrap();
    assert!(said(&output, 2).contains("takes one device"));
}
