//! The imports, called by C programs that clang compiles for Hexagon.

#[path = "../toolchain/mod.rs"]
mod toolchain;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hexprof_emulator::{Driver, Library, Machine, Message, Options, Stop, Stream};
use hexprof_model::chip::Chip;

#[derive(Default)]
struct Printed(Vec<Message>);

impl Driver for Printed {
    fn message(&mut self, message: Message) {
        self.0.push(message);
    }
}

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/imports").join(name)
}

fn text_of(message: &Message) -> String {
    String::from_utf8_lossy(&message.bytes).into_owned()
}

fn compile(name: &str, flags: &[&str]) -> Arc<Library> {
    toolchain::library(&source(name), &[&["-mv75"], flags].concat(), &[])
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
    let expected = toolchain::printed_on_host(&source("portable.c"), &[]);
    for flags in [&["-O0"][..], &["-O2", "-fstack-protector-all"], &["-Os"]] {
        let library = compile("portable.c", flags);
        if flags == ["-Os"] {
            assert!(library.imports().iter().any(|import| import.name.ends_with("_before_tailcall")));
        }
        let mut printed = Printed::default();
        let status = run(&library, "main", &mut printed).map_err(|stop| stop.to_string());
        let text: String = printed.0.iter().map(text_of).collect();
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
    let found: Vec<_> = printed.0.iter().map(|message| (message.stream, text_of(message))).collect();
    assert_eq!(found, expected.map(|(stream, text)| (stream, text.to_owned())));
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
