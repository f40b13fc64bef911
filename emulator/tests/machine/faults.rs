//! A run that cannot go on stops, and says why and where.

use hexprof_emulator::{Fault, Stop};

use crate::guest::{PROBES_SOURCE, probe};

fn stop_of(entry: &str) -> Stop {
    probe(entry).result.unwrap_err()
}

/// `probes.c:N`, for the line with this mark.
fn place(mark: &str) -> String {
    let index = PROBES_SOURCE.lines().position(|line| line.ends_with(&format!("// @{mark}")));
    format!("probes.c:{})", index.unwrap() + 1)
}

#[test]
#[ignore = "needs clang 22"]
fn a_bad_read_has_its_function_line_and_call_stack() {
    let stop = stop_of("wild_read");
    assert_eq!(stop.fault, Fault::Read { address: 64, bytes: 4 });
    let text = stop.to_string();
    let frames: Vec<_> = text.lines().skip(2).collect();
    assert_eq!(frames.len(), 2, "{text}");
    assert!(frames[0].contains("read_word") && frames[0].ends_with(&place("read")), "{text}");
    assert!(frames[1].contains("wild_read") && frames[1].ends_with(&place("caller")), "{text}");
}

#[test]
#[ignore = "needs clang 22"]
fn each_fault_is_named_with_the_entry_that_led_to_it() {
    for (entry, words) in [
        ("misaligned_read", "not a multiple of 4"),
        ("write_to_code", "no writable memory"),
        ("wild_jump", "a jump to 0x00000040"),
        ("traps", "__builtin_trap"),
        ("unknown_word", "cannot be decoded"),
        ("gives_up", &place("abort")),
        ("endless_recursion", "more frames"),
        ("ring_of_descriptors", "has no end"),
    ] {
        let text = stop_of(entry).to_string();
        assert!(text.contains(words) && text.contains(entry), "{text}");
    }
}
