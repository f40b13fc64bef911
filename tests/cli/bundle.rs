//! `hexprof bundle`: its files, its size and its privacy. `page` tests it in a browser.

use std::fs::{self, File};
use std::io::Read;

use crate::logs::{Log, pass};
use crate::support::{Scratch, V75_LOG, corpus};

const FILES: [&str; 4] = ["summary.md", "report.html", "flame.svg", "trace.perfetto-trace"];

/// A prompt, and then tokens that take `usec` each; the 30th takes twice that.
fn chat(tokens: u64, usec: u64) -> String {
    let mut log = Log::new();
    log.batch("HTP0", &pass(64, 900));
    for token in 1..=tokens {
        log.host_work(100).batch("HTP0", &pass(1, if token == 30 { 2 * usec } else { usec }));
    }
    log.text
}

fn bytes(scratch: &Scratch, name: &str) -> Vec<u8> {
    fs::read(scratch.path(name)).unwrap()
}

#[test]
fn the_zip_holds_the_files_and_the_trace_is_that_of_trace() {
    let scratch = Scratch::new();
    scratch.write("old.log", chat(4, 100)).write("new.log", chat(4, 50));
    scratch.text("bundle new.log --base old.log -o deep/out");
    let mut zip = zip::ZipArchive::new(File::open(scratch.path("deep/out/bundle.zip")).unwrap()).unwrap();
    assert_eq!(zip.len(), FILES.len());
    for name in FILES {
        let mut zipped = Vec::new();
        zip.by_name(name).unwrap().read_to_end(&mut zipped).unwrap();
        assert!(zipped == bytes(&scratch, &format!("deep/out/{name}")), "{name}");
    }
    scratch.text("trace new.log --base old.log -o trace");
    assert!(bytes(&scratch, "trace") == bytes(&scratch, "deep/out/trace.perfetto-trace"));
    let summary = scratch.read("deep/out/summary.md");
    assert!(summary.starts_with("Faster") && summary.contains("every pass of both runs"), "{summary}");
}

#[test]
fn a_large_trace_keeps_whole_passes_and_names_them() {
    let scratch = Scratch::new();
    scratch.write("run.log", chat(200, 100));
    let mut piped = scratch.command("bundle - --trace-limit 0.01 -o out");
    assert!(piped.stdin(File::open(scratch.path("run.log")).unwrap()).output().unwrap().status.success());
    let summary = scratch.read("out/summary.md");
    let trace = bytes(&scratch, "out/trace.perfetto-trace");
    assert!((5_000..=10_000).contains(&trace.len()), "{} bytes", trace.len());
    assert!(summary.contains("804 ops"), "the figures cover the whole log: {summary}");
    let named =
        summary.split_once("of 201 passes (prefill 0; decode 30,").unwrap().1.split_once(')').unwrap().0;
    scratch.text(&format!("trace run.log --pass 0,30,{named} -o named"));
    assert!(trace == bytes(&scratch, "named"));
    assert!(scratch.read("out/report.html").contains(&format!("decode 30,{named})")));
}

#[test]
fn a_pass_that_is_too_large_alone_is_cut_and_says_so() {
    let scratch = Scratch::with_samples();
    scratch.text("bundle sample-traces/speech-encoder.log --trace-limit 0.02 -o out");
    assert!((2_000..=20_000).contains(&bytes(&scratch, "out/trace.perfetto-trace").len()));
    assert!(scratch.read("out/summary.md").contains("start of pass 0 (encoder), since no whole pass does"));
}

#[test]
fn nothing_private_gets_in() {
    let capture = |target: &str, home: &str| {
        format!(
            "# hexprof format 1\n# hexprof set target \"{target}\"\n\
             # hexprof set command \"llama-cli -m {home}/m.gguf -p 'SECRET prompt'\"\n\
             # hexprof set GGML_HEXAGON_DUMP \"{home}/dump\"\n\
             llama_model_loader: loaded {home}/m.gguf\nSECRET answer{}\
             # hexprof set ended \"cannot write {home}/run.log on {}\"\n",
            chat(3, 100).replace("mhz 2000.0\n", "mhz 2000.0 SECRET 42\n"),
            target.rsplit([':', '@']).next().unwrap()
        )
    };
    let scratch = Scratch::new();
    scratch.write("SECRET-old.log", capture("adb:R5SECRET", "/home/SECRET"));
    scratch.write("SECRET-new.log", capture("linux:me@SECRET.lan", r"C:\\Users\\Ann SECRET"));
    let told = scratch.failure("bundle SECRET-new.log --base SECRET-old.log -o SECRET", 0);
    assert!(told.contains("/home/SECRET/dump"), "the terminal still gets whole warnings: {told}");
    for name in FILES {
        let text = String::from_utf8_lossy(&bytes(&scratch, &format!("SECRET/{name}"))).into_owned();
        assert_eq!(text.lines().find(|line| line.contains("SECRET")), None, "{name}");
    }
    let summary = scratch.read("SECRET/summary.md");
    assert!(summary.contains("settings-differ") && summary.contains("unfinished-capture"), "{summary}");
}

#[test]
fn a_failure_writes_nothing_and_no_input_is_replaced() {
    let scratch = Scratch::new();
    scratch.write("run.log", chat(1, 100)).write("summary.md", chat(1, 100)).write("empty.log", "");
    assert!(scratch.failure("bundle run.log --filter CONV -o out", 1).contains("no op is selected"));
    assert!(
        scratch.failure("bundle run.log --base empty.log -o out", 1).contains("empty.log has no profile")
    );
    assert!(!scratch.path("out").exists());
    assert!(scratch.failure("bundle run.log -o run.log", 2).contains("not a folder"));
    assert!(scratch.failure("bundle summary.md -o .", 2).contains("also an input"));
}

#[test]
#[ignore = "needs the corpus"]
fn the_real_log_makes_a_comment_without_its_paths() {
    let log = corpus(V75_LOG);
    let scratch = Scratch::new();
    scratch.text(&format!("bundle {log} --chip v75 -o out"));
    assert!(scratch.read("out/summary.md").contains("1,156,308 µs"));
    for name in FILES {
        let text = String::from_utf8_lossy(&bytes(&scratch, &format!("out/{name}"))).into_owned();
        assert!(!text.contains(".gguf") && !text.contains("/data/local"), "{name}");
    }
}
