//! `record` over adb.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::bench::{Bench, installed, said, system_path};

fn phone(target: &str, devices: &str, link: &str) -> Bench {
    let mut bench = Bench::new(&["--target", target]).with_folder();
    bench.install("tools/adb", include_str!("adb.sh"));
    bench.install("device/getprop", "#!/bin/sh\necho SM8650");
    let path = format!("{}:{}", bench.path("device").display(), system_path());
    bench.variables = vec![("DEVICES", devices.into()), ("LINK", link.into()), ("DEVICE_PATH", path)];
    bench
}

fn one_phone(link: &str) -> Bench {
    phone("adb", "R5=device", link)
}

#[test]
fn a_run_comes_through_exactly_with_or_without_the_shell_protocol() {
    for link in ["modern", "old", "windows"] {
        let bench = one_phone(link);
        assert_eq!(bench.check_a_whole_run().setting("chip").as_deref(), Some("v75"));
        assert!(said(&bench.run("-o failed.log --env THEN=fail"), 1).contains("exit 7"), "{link}");
    }
}

#[test]
fn a_crash_an_interrupt_and_a_missing_program_are_told_apart() {
    one_phone("modern").check_a_crash();
    one_phone("modern").check_an_interrupt();
    one_phone("old").check_a_missing_program();
}

#[test]
#[ignore = "needs mksh, toybox and busybox"]
fn the_device_side_runs_in_androids_shell_and_in_busybox() {
    for (shell, tools) in [("mksh", "toybox"), ("busybox", "busybox")] {
        let [shell, tools] = [shell, tools].map(installed);
        for check in [
            |bench: &Bench| drop(bench.check_a_whole_run()),
            Bench::check_a_crash,
            Bench::check_an_interrupt,
            Bench::check_a_slow_filter,
        ] {
            let bench = one_phone("modern");
            symlink(&shell, bench.path("device/sh")).unwrap();
            for tool in ["cat", "env", "grep", "mkdir", "printf", "rm", "setsid", "sleep", "tail", "wc"] {
                symlink(&tools, bench.path("device").join(tool)).unwrap();
            }
            check(&bench);
        }
    }
}

#[test]
fn a_short_stream_is_completed_from_the_devices_copy() {
    let capture = one_phone("short").check_a_whole_run();
    assert!(capture.setting("fetched-bytes").is_some());
    assert_eq!(capture.count("OPBATCH|----|n-ops 2|----|----|----|usec 30 cycles 60000 start"), 3);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /dev/full")]
fn a_full_disk_on_the_device_ends_the_run() {
    let bench = one_phone("modern");
    let child = bench.start_hanging();
    symlink("/dev/full", bench.path("full")).unwrap();
    fs::rename(bench.path("full"), bench.device_copies()[0].join("room")).unwrap();
    said(&child.wait_with_output().unwrap(), 1);
    assert_eq!(bench.capture("run.log").ended(), "disk full on the device");
    bench.assert_tidy();
}

#[test]
fn settings_in_the_devices_own_environment_are_cleared() {
    let bench = one_phone("modern");
    let output =
        bench.record("-o run.log").args(["sh", "-c", "echo ${GGML_HEXAGON_NHMX-unset}"]).output().unwrap();
    assert_eq!(output.stdout, b"unset\n");
}

#[test]
fn each_trouble_with_devices_has_its_own_message() {
    let troubles = [
        ("adb", "", "no device:"),
        ("adb", "R5=device R6=device", "several devices (R5, R6)"),
        ("adb:R7", "R5=device", "no device R7"),
        ("android", "R5=unauthorized", "R5 is unauthorized"),
    ];
    for (target, devices, message) in troubles {
        let bench = phone(target, devices, "modern");
        let said = said(&bench.run("-o run.log"), 1);
        assert!(said.contains(message), "{said}");
        assert!(!bench.path("run.log").exists());
    }
}

#[test]
fn a_serial_picks_a_board_whose_daemon_becomes_root() {
    let bench = phone("ubuntu:adb:R6", "R5=device R6=device", "modern");
    let output = bench.record("-o run.log").args(["sh", "-c", "echo $HOME"]).output().unwrap();
    assert_eq!(output.stdout, b"/home\n");
    assert_eq!(fs::read_to_string(bench.path("adb")).unwrap(), "root\nwait-for-device\n");
}

#[test]
fn a_dry_run_prints_a_command_that_works_and_runs_nothing() {
    let usual = Bench::new(&["--target", "adb:R5"]).run("--dry-run");
    assert!(
        usual
            .stdout
            .starts_with(b"adb -s R5 shell 'cd /data/local/tmp/llama.cpp && ADSP_LIBRARY_PATH=./lib ")
    );

    let bench = one_phone("modern");
    let line = String::from_utf8(bench.run("-o run.log --dry-run --exact").stdout).unwrap();
    assert!(!bench.path("run.log").exists() && !bench.path("variables").exists());
    let record = bench.record("");
    let variables = record.get_envs().filter_map(|(name, value)| Some((name, value?)));
    said(&Command::new("sh").args(["-c", &line]).envs(variables).output().unwrap(), 0);
    assert_eq!(fs::read_to_string(bench.path("variables")).unwrap(), "A|B 'c' $d\0./lib\0");
}

#[test]
fn a_test_run_keeps_its_verdicts_also_where_the_link_merges_the_outputs() {
    one_phone("modern").check_a_test_run();
    one_phone("old").check_a_test_run();
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn a_slow_filter_gets_to_pass_on_the_last_lines() {
    one_phone("modern").check_a_slow_filter();
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn a_child_that_never_ends_is_stopped_and_warned_of() {
    one_phone("modern").check_a_child_that_never_ends();
}
