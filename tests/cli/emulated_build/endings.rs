//! Whichever side dies, the other ends, the capture says how, and nothing stays behind.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::{ON_EMULATOR, PROBE, lines_with, record, with_package, with_program};
use crate::support::Scratch;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_mins(1);

fn in_own_tmp(scratch: &Scratch, line: &str) -> Command {
    let mut command = scratch.command(line);
    command.env("TMPDIR", scratch.path("tmp"));
    command
}

fn left_behind(scratch: &Scratch) -> Vec<PathBuf> {
    std::fs::read_dir(scratch.path("tmp")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Gives the capture's note of how the run ended.
fn fail(scratch: &Scratch, line: &str) -> String {
    assert_eq!(in_own_tmp(scratch, line).output().unwrap().status.code(), Some(1));
    assert_eq!(left_behind(scratch), [""; 0].map(PathBuf::from));
    lines_with(scratch, "run.log", "# hexprof set ended").remove(0)
}

#[test]
fn a_fault_on_the_npu_ends_the_program_and_is_traced_in_the_capture() {
    let scratch = with_package();
    let ended = fail(&scratch, &record("--no-hazards", "run.log", "cont_tiled broken_outside_vtcm conv_2d"));
    assert!(ended.contains("NPU"), "{ended}");
    assert!(lines_with(&scratch, "run.log", "# hexprof message")[0].contains("hazards.c:"));
    assert_eq!(lines_with(&scratch, "run.log", "): OK").len(), 1);
}

#[test]
fn a_crash_of_the_program_ends_the_npu() {
    let scratch = with_program("probe", &PROBE);
    let ended = fail(&scratch, &format!("record {ON_EMULATOR} -q -o run.log -- probe crash"));
    assert!(ended.contains("signal 6"), "{ended}");
    assert_eq!(lines_with(&scratch, "run.log", "profile-op CPY").len(), 1);
}

#[test]
fn the_socket_is_private_and_the_program_ends_with_a_killed_hexprof() {
    let scratch = with_program("probe", &PROBE);
    let mut command = in_own_tmp(&scratch, &format!("record {ON_EMULATOR} -o run.log -- probe linger"));
    let mut hexprof =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let program = BufReader::new(hexprof.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    // A process that has ended has no command line, even before it is reaped.
    let runs = || std::fs::read(format!("/proc/{program}/cmdline")).is_ok_and(|line| !line.is_empty());
    let folder = left_behind(&scratch).remove(0);
    assert!(runs() && folder.join("socket").exists());
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);

    hexprof.kill().unwrap();
    hexprof.wait().unwrap();
    let killed = Instant::now();
    while runs() {
        assert!(killed.elapsed() < PATIENCE);
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(!folder.exists());
}
