//! C programs of many kinds, built by clang at several levels. Each must print what it prints on the host.
#![cfg(target_os = "linux")]

#[path = "../toolchain/mod.rs"]
mod toolchain;

use std::path::Path;
use std::sync::Arc;

use hexprof_emulator::{Driver, Library, Machine, Message, Options};
use hexprof_model::chip::Chip;

/// What makes the two targets agree: Hexagon's `char` is unsigned, and it would fuse products with sums.
const COMMON_FLAGS: [&str; 3] = ["-funsigned-char", "-ffp-contract=off", "-fno-math-errno"];

/// A chip, and the flags of a build for it. With `-mhvx` the compiler vectorises loops by itself.
const BUILDS: [(&str, &[&str]); 6] = [
    ("v73", &["-O0"]),
    ("v75", &["-O1"]),
    ("v75", &["-Os"]),
    ("v79", &["-O2"]),
    ("v73", &["-O2", "-mhvx", "-fvectorize"]),
    ("v81", &["-O3", "-mhvx", "-fvectorize"]),
];

struct Printed(Vec<u8>);

impl Driver for Printed {
    fn message(&mut self, message: Message) {
        self.0.extend(message.bytes);
    }
}

fn emulate(library: Arc<Library>, chip: &str) -> Result<String, Box<dyn std::error::Error>> {
    let mut printed = Printed(Vec::new());
    let mut machine = Machine::new(&Chip::preset(chip).ok_or("no such chip")?, Options::default())?;
    machine.load(library, &mut printed)?;
    machine.call(machine.symbol("main").ok_or("no main")?, &[], &mut printed)?;
    Ok(String::from_utf8(printed.0)?)
}

fn prints_what_the_host_prints(name: &str) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(name);
    let expected = toolchain::printed_on_host(&source, &COMMON_FLAGS);
    assert!(expected.lines().count() > 5);
    for (chip, flags) in BUILDS {
        let architecture = format!("-m{chip}");
        let library = toolchain::library(&source, &[&COMMON_FLAGS, flags, &[&architecture]].concat(), &[]);
        let printed = emulate(library, chip).unwrap_or_else(|stop| panic!("{chip} {flags:?}: {stop}"));
        assert_eq!(printed, expected, "{chip} {flags:?}");
    }
}

#[test]
#[ignore = "needs clang 22"]
fn control_flow_and_calls() {
    prints_what_the_host_prints("control.c");
}

#[test]
#[ignore = "needs clang 22"]
fn integers_bits_and_floats() {
    prints_what_the_host_prints("numbers.c");
}

#[test]
#[ignore = "needs clang 22"]
fn loops_that_the_compiler_pipelines_and_vectorises() {
    prints_what_the_host_prints("loops.c");
}
