//! The imports, called by C programs that clang compiles for Hexagon.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use hexprof_emulator::{Driver, Library, Machine, Message, Options, Stop, Stream};
use hexprof_model::chip::Chip;

#[derive(Default)]
struct Printed(Vec<(Stream, String)>);

impl Driver for Printed {
    fn message(&mut self, message: Message) {
        self.0.push((message.stream, String::from_utf8_lossy(&message.bytes).into_owned()));
    }
}

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/imports").join(name)
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn compile(name: &str, flags: &[&str]) -> Arc<Library> {
    let folder = tempfile::tempdir().unwrap();
    let [object, library] = ["a.o", "a.so"].map(|name| folder.path().join(name));
    let mut clang = Command::new("clang-22");
    output_of(
        clang
            .args(["--target=hexagon", "-mv75", "-nostdlibinc", "-fPIC", "-c"])
            .args(flags)
            .arg(source(name))
            .arg("-o")
            .arg(&object),
    );
    output_of(Command::new("ld.lld-22").arg("-shared").arg(&object).arg("-o").arg(&library));
    Arc::new(Library::open(&library).unwrap())
}

fn run(library: &Arc<Library>, entry: &str, printed: &mut Printed) -> Result<u32, Stop> {
    let mut options = Options::default();
    options.environment = vec![("GIVEN".into(), "yes".into())];
    let mut machine = Machine::new(&Chip::preset("v75").unwrap(), options).unwrap();
    machine.load(Arc::clone(library), printed).unwrap();
    machine.call(machine.symbol(entry).unwrap(), &[], printed).map(|result| result as u32)
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs clang 22"]
fn the_c_library_and_the_helpers_give_what_the_hosts_give() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("portable");
    output_of(Command::new("clang-22").arg(source("portable.c")).args(["-lm", "-o"]).arg(&program));
    let expected = output_of(&mut Command::new(program));
    for flags in [&["-O0"][..], &["-O2", "-fstack-protector-all"], &["-Os"]] {
        let library = compile("portable.c", flags);
        if flags == ["-Os"] {
            assert!(library.imports().iter().any(|import| import.name.ends_with("_before_tailcall")));
        }
        let mut printed = Printed::default();
        let status = run(&library, "main", &mut printed).map_err(|stop| stop.to_string());
        let text: String = printed.0.into_iter().map(|(_, text)| text).collect();
        for (number, (ours, hosts)) in text.lines().zip(expected.lines()).enumerate() {
            assert_eq!(ours, hosts, "line {number} with {flags:?}");
        }
        assert_eq!((status, text.len()), (Ok(0), expected.len()), "{flags:?}");
    }
}

#[test]
#[ignore = "needs clang 22"]
fn threads_vtcm_counters_and_the_log_work() {
    let library = compile("system.c", &["-O2"]);
    let mut printed = Printed::default();
    for entry in ["threads", "posix_threads", "vtcm", "counters", "messages"] {
        let failed_line = run(&library, entry, &mut printed).map_err(|stop| stop.to_string());
        assert_eq!(failed_line, Ok(0), "{entry}");
    }
    let expected =
        [(Stream::Error, "yes!"), (Stream::Log, "a.c:7: 3 tiles"), (Stream::ErrorLog, "a.c:8: none")];
    assert_eq!(printed.0, expected.map(|(stream, text)| (stream, text.to_owned())));
}

#[test]
#[ignore = "needs clang 22"]
fn a_misuse_stops_the_guest_and_is_named() {
    let library = compile("system.c", &["-O0"]);
    for (entry, words) in [
        ("wild_string", "a read of 1 bytes at 0x00000040"),
        ("huge_fill", "a write of 4294967295 bytes"),
        ("huge_width", "over 16 MiB of text"),
        ("second_free", "already free"),
        ("foreign_unlock", "does not hold"),
        ("host_file", "`fopen`, which the emulator does not provide"),
    ] {
        let message = run(&library, entry, &mut Printed::default()).unwrap_err().to_string();
        assert!(message.contains(words) && message.contains(entry), "{message}");
    }
}
