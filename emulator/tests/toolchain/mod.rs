//! Builds the tests' programs with clang 22 and lld 22.
#![allow(dead_code, reason = "each test uses a part of it")]

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use hexprof_emulator::Library;

/// Compiles or assembles `source` for Hexagon, and links it into `output`.
pub(crate) fn build(source: &Path, compiler_flags: &[&str], linker_flags: &[&str], output: &Path) {
    let object = output.with_extension("o");
    let mut clang = Command::new("clang-22");
    output_of(clang.args(["--target=hexagon", "-c"]).args(compiler_flags).arg(source).arg("-o").arg(&object));
    output_of(Command::new("ld.lld-22").args(linker_flags).arg(&object).arg("-o").arg(output));
}

/// A C file as a shared object, without a C library. The compiler's flags must name the architecture.
pub(crate) fn library(source: &Path, compiler_flags: &[&str], linker_flags: &[&str]) -> Arc<Library> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let output = folder.path().join("library.so");
    let compiler_flags = [&["-nostdlibinc", "-fPIC"], compiler_flags].concat();
    build(source, &compiler_flags, &[&["-shared"], linker_flags].concat(), &output);
    Arc::new(Library::open(&output).expect("lld writes an ELF file"))
}

/// What a C program prints when it is built for this machine.
pub(crate) fn printed_on_host(source: &Path, flags: &[&str]) -> String {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let program = folder.path().join("program");
    output_of(Command::new("clang-22").args(flags).arg(source).args(["-lm", "-o"]).arg(&program));
    output_of(&mut Command::new(program))
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
