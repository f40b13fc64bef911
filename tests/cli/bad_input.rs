//! Input that is no log, is over a limit, or cannot be answered; and output that cannot be written.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::Stdio;

use serde_json::json;

use crate::logs::{Log, op, pass};
use crate::support::{Scratch, column};

const VIEWS: [&str; 7] =
    ["report --chip v79", "passes", "phases", "tiling --chip v79", "pmu", "trace -o t.json", "flame -o -"];

fn one_pass() -> String {
    Log::new().batch("HTP0", &pass(1, 100)).text.clone()
}

#[test]
fn a_file_without_profile_lines_says_how_to_get_them() {
    let mut rng = fastrand::Rng::with_seed(1);
    let binary: Vec<u8> = (0..100_000).map(|_| rng.u8(..)).collect();
    for content in [&b""[..], b"llama_model_loader: loaded meta data\n", &binary] {
        assert!(
            Scratch::new()
                .write("x.log", content)
                .failure("report x.log", 1)
                .contains("GGML_HEXAGON_PROFILE=1")
        );
    }
    assert!(Scratch::new().failure("report .", 1).contains("is a folder"));
    assert!(
        Scratch::new().write("x.zip", b"PK\x03\x04....").failure("report x.zip", 1).contains("unpack it")
    );
}

#[test]
fn unreadable_profile_lines_are_quoted_and_profiling_is_not_advised() {
    for (from, to) in [(">", "&gt;"), (">", "\\u003e"), (" ", "&nbsp;"), ("|", "\\|")] {
        let message = Scratch::new().write("x.log", one_pass().replace(from, to)).failure("report x.log", 1);
        assert!(message.contains("is unreadable: `") && message.contains(to), "{message}");
        assert!(!message.contains("GGML_HEXAGON_PROFILE"), "{message}");
    }
}

#[test]
fn standard_input_cannot_stand_for_two_logs() {
    let commands = [
        "diff - -",
        "pmu - -",
        "calibrate - - -o x.toml",
        "export - - --run a --run b -o x.csv",
        "bundle - --base - -o x",
    ];
    for command in commands {
        assert!(Scratch::new().failure(command, 2).contains("only one log"), "{command}");
    }
}

#[test]
fn each_kind_of_loss_is_one_counted_warning_with_its_line() {
    let error = "ggml-hex: HTP0 dspcall : dsp-rsp VTCM-TOO-SMALL\n";
    let damaged = "ggml-hex: HTP0 profile-op ADD|a x\n";
    let cut: String = one_pass().split_inclusive('\n').take(3).collect();
    let log = [error, error, damaged, &"x".repeat(3 << 20), "\n", &cut].concat();
    let report = Scratch::new().write("x.log", log).json("report x.log");
    let warnings = ["code", "line", "count"].map(|key| column(&report["warnings"], key));
    assert_eq!(warnings[0], json!(["dsp-error", "damaged-line", "long-line", "incomplete-batch"]));
    assert_eq!(warnings[1..], [json!([1, 3, 4, 5]), json!([2, 1, 1, 1])]);
    assert_eq!(report["totals"]["op_usec"], 110);
}

#[test]
fn an_assumed_clock_is_warned_of_only_where_it_decides_the_wraps() {
    let report = |ops: &[(u64, u64)]| {
        let mut log = "a line of start-up\n".to_owned();
        let mut start = 0;
        for (usec, mhz) in ops {
            let text = op("SILU", "a -> b", "8:1 -> 8:1", "f32 -> f32", "----", 0).0;
            let cycles = usec * mhz;
            let figures = format!("usec {usec} cycles {} start {} mhz 1.0", cycles as u32, start as u32);
            writeln!(log, "ggml-hex: HTP0 profile-op {text}|{figures}").unwrap();
            start += cycles;
        }
        writeln!(log, "ggml-hex: HTP0 profile-batch n-ops {} batch-dur-usec 1 htp-ops-usec 1", ops.len())
            .unwrap();
        Scratch::new().write("x.log", log).json("report x.log")
    };
    let warnings = |ops| ["code", "line", "count"].map(|key| column(&report(ops)["warnings"], key));
    let wrapped = [(5_000_000, 2000), (1_200_000, 2000), (6_000_000, 2000)];
    assert_eq!(warnings(&wrapped), [json!(["assumed-clock"]), json!([2]), json!([2])]);
    assert_eq!(report(&wrapped)["groups"][0]["max_cycles"], 12_000_000_000_u64);
    // 1,100 MHz with no wrap, or 2,485 MHz with one.
    assert_eq!(warnings(&[(3_100_000, 1100)])[0], json!(["assumed-clock"]));
    assert_eq!(warnings(&[(1_200_000, 2000)])[0], json!([]));
    assert_eq!(warnings(&[(5_000_000, 2000), (100, 2000), (6_000_000, 2000)])[0], json!([]));
}

#[test]
fn a_limit_is_refused_by_name() {
    let mut sessions = String::new();
    for session in 0..100 {
        write!(sessions, "{}", one_pass().replace("HTP0", &format!("HTP{session}"))).unwrap();
    }
    let endless = one_pass().replace("n-ops 4", "n-ops 4000000000");
    let newer = format!("# hexprof format 99\n{}", one_pass());
    for (log, words) in
        [(sessions, "limit of 64 sessions"), (endless, "limit of 10000000 records"), (newer, "upgrade")]
    {
        let message = Scratch::new().write("x.log", log).failure("report x.log", 1);
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn huge_dims_give_unknown_work_in_every_view() {
    let (text, usec) = op("MUL_MAT", "w x x -> y", "7:7 x 7:7 -> 7:7", "f16 x f32 -> f32", "hmx-tiled", 50);
    let conv = op("CONV_2D", "w x x -> y", "7:7:7:7 x 7:7:7:7 -> 7:7:7:7", "f16 x f32 -> f32", "----", 5).0;
    let huge = |text: &str| text.replace("7:7", "9223372036854775807:9223372036854775806");
    let scratch = Scratch::new();
    scratch.write("x.log", &Log::new().batch("HTP0", &[(huge(&text), usec), (huge(&conv), 5)]).text);
    let group = &scratch.json("report x.log")["groups"][0];
    assert_eq!(json!([group["total_usec"], group["flops"], group["bytes"]]), json!([50, null, null]));
    for view in VIEWS {
        assert!(matches!(scratch.run(&format!("{view} x.log")).status.code(), Some(0 | 1)), "{view}");
    }
}

#[test]
fn an_output_never_replaces_an_input_and_a_failure_never_a_good_file() {
    let scratch = Scratch::new();
    scratch.write("x.log", one_pass()).write("empty.log", "").write("good", "kept");
    for command in ["trace", "flame"] {
        assert!(scratch.failure(&format!("{command} x.log -o ./x.log"), 2).contains("also an input"));
        scratch.failure(&format!("{command} empty.log -o good"), 1);
    }
    assert_eq!((scratch.read("x.log"), scratch.read("good")), (one_pass(), "kept".into()));
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 3);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let scratch = Scratch::new();
    for line in ["report - --format json", "passes -", "trace - -o -", "flame - -o -"] {
        let mut command = scratch.command(line);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        child.stdin.take().unwrap().write_all(one_pass().as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            (output.status.code(), String::from_utf8_lossy(&output.stderr)),
            (Some(0), "".into()),
            "{line}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    for command in ["trace", "flame"] {
        let message =
            Scratch::new().write("x.log", one_pass()).failure(&format!("{command} x.log -o /dev/full"), 1);
        assert!(message.contains("/dev/full") && message.contains("No space"), "{message}");
    }
}
