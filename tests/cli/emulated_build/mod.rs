//! `--target emulator`, from the host program to the library and back. Our host program and C kernels stand for
//! a user's build.

mod endings;
mod refusals;

use std::process::Command;
use std::sync::LazyLock;

use hexprof_kernels_under_test::c_kernels::LIBRARY;
use serde_json::json;

use crate::run::HAZARDS;
use crate::support::Scratch;

pub(crate) const ON_EMULATOR: &str = "--target emulator --install-dir pkg --chip v75";
const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const HOST_SOURCES: &str = "host/*.c check.c";

static HOST: LazyLock<Vec<u8>> = LazyLock::new(|| compile("cc", HOST_SOURCES));
static PROBE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    compile("cc", "../../tests/cli/emulated_build/probe.c host/driver.c host/profile.c host/cases.c check.c")
});

fn compile(compiler: &str, sources: &str) -> Vec<u8> {
    let scratch = Scratch::new();
    let mut build = Command::new("sh");
    build.args(["-c", &format!("{compiler} -O2 -o \"$0\" {sources} -ldl")]).arg(scratch.path("program"));
    assert!(build.current_dir(format!("{ROOT}/kernels-under-test/c")).status().unwrap().success());
    std::fs::read(scratch.path("program")).unwrap()
}

/// With the package `pkg`, which holds the kernels and their host program as `test-backend-ops`.
pub(crate) fn with_package() -> Scratch {
    with_program("test-backend-ops", &HOST)
}

fn with_program(name: &str, program: &[u8]) -> Scratch {
    let scratch = Scratch::new();
    for folder in ["pkg/llama.cpp/bin", "pkg/llama.cpp/lib", "tmp"] {
        std::fs::create_dir_all(scratch.path(folder)).unwrap();
    }
    scratch.write("pkg/llama.cpp/lib/libkernels.so", LIBRARY).write("program", program);
    // Another process makes the program: a file that we had open for writing could still be open in a child.
    let mut install = Command::new("install");
    install.arg(scratch.path("program")).arg(scratch.path("pkg/llama.cpp/bin").join(name));
    assert!(install.status().unwrap().success());
    scratch
}

fn record(flags: &str, log: &str, arguments: &str) -> String {
    format!("record {ON_EMULATOR} -q {flags} -o {log} -- test-backend-ops {arguments}")
}

fn lines_with(scratch: &Scratch, log: &str, text: &str) -> Vec<String> {
    scratch.read(log).lines().filter(|line| line.contains(text)).map(str::to_owned).collect()
}

fn check_hazards(scratch: &Scratch) {
    for (name, kind, function) in HAZARDS {
        let log = format!("{name}.log");
        scratch.failure(&record("", &log, &format!("broken_{name} broken_{name}")), 3);
        let found = lines_with(scratch, &log, "# hexprof hazard");
        assert!(found.iter().all(|hazard| hazard.contains(&format!("\"{kind}\""))), "{found:#?}");
        assert!(found[0].contains(&format!("{function} (hazards.c:")), "{found:#?}");
        assert!(!found[1..].contains(&found[0]), "{found:#?}");
        // A stray access stops the NPU, so its op never gets a line.
        assert_eq!(found[0].contains("\"op\":\"CPY 1024"), kind != "out-of-bounds", "{found:#?}");
    }
    let mended = HAZARDS.map(|(name, ..)| format!("mended_{name}")).join(" ");
    scratch.text(&record("", "mended.log", &mended));
    assert_eq!(lines_with(scratch, "mended.log", "): OK").len(), HAZARDS.len());
    assert_eq!(lines_with(scratch, "mended.log", "# hexprof hazard"), [""; 0]);
}

#[test]
fn each_hazard_is_caught_in_the_broken_kernel_and_absent_from_the_mended_one() {
    check_hazards(&with_package());
}

#[test]
fn a_hazard_in_an_ignored_function_is_kept_as_a_message_and_fails_nothing() {
    let scratch = with_package();
    let ignoring = "--ignore-hazards-in other,multiply_by_identity";
    scratch.text(&record(ignoring, "known.log", "broken_hmx_race"));
    assert_eq!(lines_with(&scratch, "known.log", "ignored hazard: race in CPY").len(), 1);
    scratch.failure(&record(ignoring, "new.log", "broken_hmx_race broken_second_chain"), 3);
}

#[test]
fn a_hazard_reaches_the_report_and_the_bundle() {
    let scratch = with_package();
    scratch.failure(&record("", "bad.log", "broken_hmx_race"), 3);
    assert!(scratch.json("report bad.log")["warnings"].to_string().contains("hmx_race (hazards.c:"));
    scratch.text("bundle bad.log -o shared");
    assert!(scratch.read("shared/summary.md").contains("hazards.c:"));
}

#[test]
#[ignore = "needs aarch64-linux-gnu-gcc and qemu-aarch64"]
fn an_arm64_program_gives_the_same_cycles_and_hazards() {
    let arm = with_program("test-backend-ops", &compile("aarch64-linux-gnu-gcc", HOST_SOURCES));
    check_hazards(&arm);
    let [on_arm, native] = [arm, with_package()].map(|scratch| {
        scratch.text(&record("", "run.log", "conv_2d cont_tiled"));
        lines_with(&scratch, "run.log", "profile-op")
    });
    assert_eq!(on_arm, native);
}

#[test]
fn a_capture_is_marked_names_its_library_and_holds_the_code() {
    let scratch = with_package();
    scratch.text(&record("", "run.log", "conv_2d cont_tiled"));
    let records = lines_with(&scratch, "run.log", "profile-op");
    assert!(records.len() == 4 && records.iter().all(|line| line.ends_with(" sim 1")), "{records:#?}");
    let sum =
        Command::new("sha256sum").arg(scratch.path("pkg/llama.cpp/lib/libkernels.so")).output().unwrap();
    assert_eq!(lines_with(&scratch, "run.log", str::from_utf8(&sum.stdout[..64]).unwrap()).len(), 1);
    assert_eq!(lines_with(&scratch, "run.log", "# hexprof code HTP0 op ").len(), 2);
    let report = scratch.json("report run.log");
    assert_eq!([&report["simulated"], &report["warnings"]], [&json!(true), &json!([])]);
}

#[test]
fn repeats_give_the_same_cycles_with_or_without_the_search_for_hazards() {
    let scratch = with_package();
    let output = scratch.run(&record("--repeat 2", "run.log", "cont_tiled"));
    assert!(String::from_utf8_lossy(&output.stderr).contains("one run is enough"));
    scratch.text(&record("--no-hazards", "quick.log", "cont_tiled"));
    let [first, second, quick] =
        ["run-1.log", "run-2.log", "quick.log"].map(|log| lines_with(&scratch, log, "profile-op"));
    assert!(first.len() == 2 && first == second && first == quick, "{first:?} {second:?} {quick:?}");
}

#[test]
fn all_three_modes_work_and_uncounted_events_are_unknown() {
    let scratch = with_package();
    scratch.text(&record(
        "--profile 1,3 --pmu 0x3,0x111,0x212,0x24d,0x7d,0x7d,0x7d,0x7d",
        "run.log",
        "conv_2d",
    ));
    assert_eq!(lines_with(&scratch, "run-mode1.log", "trace-evt"), [""; 0]);
    assert!(lines_with(&scratch, "run-mode3.log", "trace-evt HMX_COMP").len() >= 2);
    let op = &lines_with(&scratch, "run-pmu.log", " pmu [")[0];
    let counts = op.split(['[', ']']).nth(1).unwrap().split(',');
    assert_eq!(
        counts.map(|count| count != "0").collect::<Vec<_>>()[..5],
        [true, true, true, true, false],
        "{op}"
    );
    assert!(lines_with(&scratch, "run-pmu.log", "pmu-not-modelled")[0].contains("\"0x7d"));
}

#[test]
fn each_session_gets_its_own_code_and_hazards() {
    let scratch = with_package();
    let both = "--exact --env GGML_HEXAGON_NDEV=2";
    scratch.failure(&record(both, "run.log", "cont_tiled broken_shared_vtcm"), 3);
    for session in ["HTP0", "HTP1"] {
        assert_eq!(lines_with(&scratch, "run.log", &format!("# hexprof code {session} op ")).len(), 2);
    }
    scratch.text(&record(both, "second.log", "-b HTP1 cont_tiled"));
    assert_eq!(lines_with(&scratch, "second.log", "# hexprof code HTP1 op ").len(), 1);
    let hazards = lines_with(&scratch, "run.log", "# hexprof hazard");
    assert!(hazards.iter().enumerate().all(|(at, hazard)| !hazards[..at].contains(hazard)), "{hazards:#?}");
}

#[test]
fn a_session_can_use_more_buffers_than_its_addresses_hold() {
    let scratch = with_program("probe", &PROBE);
    scratch.text(&format!("record {ON_EMULATOR} -q -o run.log -- probe large"));
    assert_eq!(lines_with(&scratch, "run.log", "profile-op CPY").len(), 6);
}

#[test]
fn a_sweep_runs_each_variant_once() {
    let scratch = with_package();
    scratch.text(&format!(
        "sweep {ON_EMULATOR} -q -o runs --vary GGML_HEXAGON_KNOB_TILED=0,1 -- test-backend-ops cont_elements"
    ));
    let names = std::fs::read_dir(scratch.path("runs")).unwrap().map(|entry| entry.unwrap().file_name());
    let op_of = |name: std::ffi::OsString| {
        lines_with(&scratch, &format!("runs/{}", name.display()), "profile-op CONT")
    };
    let ops: Vec<_> = names.flat_map(op_of).collect();
    assert!(ops.len() == 2 && ops[0] != ops[1], "{ops:#?}");
}

#[test]
#[ignore = "needs clang 22 and lld 22"]
fn the_committed_stand_ins_are_built_from_their_source() {
    let scratch = Scratch::new();
    let folder = format!("{ROOT}/fastrpc/stand-in");
    assert!(Command::new(format!("{folder}/build.sh")).arg(scratch.path("")).status().unwrap().success());
    for name in ["libcdsprpc-aarch64.so", "libcdsprpc-x86_64.so"] {
        let committed = std::fs::read(format!("{folder}/{name}")).unwrap();
        assert!(committed == std::fs::read(scratch.path(name)).unwrap(), "run fastrpc/stand-in/build.sh");
    }
}
