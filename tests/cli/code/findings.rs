//! The findings that name a line, on code that clang compiled.

use std::process::Command;

use super::{emulated, rows, slow_place};
use crate::support::Scratch;

const FAULTS: &str = include_str!("faults.c");
const CODES: [&str; 6] =
    ["scalar-ddr-loop", "hot-spills", "soft-float", "software-divide", "short-dma-rows", "late-prefetch"];

/// Each as `code: message`.
fn findings(scratch: &Scratch, log: &str) -> Vec<String> {
    let report = scratch.json(&format!("report {log}"));
    let of_code =
        rows(&report["findings"]).iter().filter(|finding| CODES.iter().any(|code| finding["code"] == *code));
    of_code.map(|finding| format!("{}: {}", finding["code"].as_str().unwrap(), finding["message"])).collect()
}

#[test]
fn the_slow_copy_is_a_scalar_loop_over_ddr() {
    let found = findings(&emulated("cont_elements"), "k.log");
    let loop_place = format!("copy_elements ({})", slow_place());
    assert!(
        found.iter().any(|text| text.starts_with("scalar-ddr-loop") && text.contains(&loop_place)),
        "{found:?}"
    );
}

#[test]
#[ignore = "needs clang 22"]
fn each_fault_is_named_with_its_line_and_sound_code_gets_no_finding() {
    let scratch = Scratch::new();
    scratch.write("faults.c", FAULTS);
    let headers = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels-under-test/c");
    let compile =
        "--target=hexagon -mv75 -mhvx -mhvx-length=128b -O2 -g -fPIC -ffreestanding -nostdlibinc -c faults.c";
    for command in [
        Command::new("clang-22").args(compile.split(' ')).args(["-I", headers]),
        Command::new("ld.lld-22").args(["-shared", "faults.o", "-o", "faults.so"]),
    ] {
        assert!(command.current_dir(scratch.path("")).status().unwrap().success(), "{command:?}");
    }
    let found = |entry: &str| {
        scratch.text(&format!("run faults.so --entry {entry} -o {entry}.log"));
        findings(&scratch, &format!("{entry}.log"))
    };
    for code in CODES {
        let line = 1 + FAULTS.lines().position(|line| line.ends_with(&format!("// {code}"))).unwrap();
        let found = found(&code.replace('-', "_"));
        let place = format!("(faults.c:{line})");
        assert!(
            found.iter().any(|text| text.starts_with(code) && text.contains(&place)),
            "{place}: {found:?}"
        );
    }
    assert_eq!(found("sound"), [""; 0]);
}
