//! What cannot run gets a message with the cure.

use super::{HOST, HOST_SOURCES, ON_EMULATOR, compile, record, with_package, with_program};

const MACHINE_FIELD: usize = 18;

fn for_machine(number: u8) -> Vec<u8> {
    let mut program = HOST.clone();
    program[MACHINE_FIELD] = number;
    program
}

#[test]
fn a_build_for_another_system_is_named() {
    const RISC_V: u8 = 243;
    let builds = [
        (compile("cc -Wl,--dynamic-linker=/system/bin/linker64", HOST_SOURCES), "is an Android build"),
        (b"MZ\x90\0".to_vec(), "is a Windows build"),
        (for_machine(RISC_V), "neither for arm64 nor"),
    ];
    for (program, cause) in builds {
        let scratch = with_program("test-backend-ops", &program);
        let message = scratch.failure(&record("", "run.log", ""), 1);
        assert!(message.contains(cause) && message.contains("a Linux build"), "{message}");
        assert!(!scratch.path("run.log").exists());
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn an_arm64_build_asks_for_qemu_and_then_for_its_c_library() {
    const ARM64: u8 = 183;
    let scratch = with_program("test-backend-ops", &for_machine(ARM64));
    let refusal = || {
        let mut command = scratch.command(&record("", "run.log", ""));
        command.env("PATH", scratch.path("tmp")).env("QEMU_LD_PREFIX", scratch.path("tmp"));
        String::from_utf8(command.output().unwrap().stderr).unwrap()
    };
    assert!(refusal().contains("apt install qemu-user"));
    scratch.write("tmp/qemu-aarch64", "");
    assert!(refusal().contains("apt install libc6-arm64-cross"));
}

#[test]
fn a_missing_library_is_named_with_those_that_are_there() {
    let scratch = with_package();
    let lib = scratch.path("pkg/llama.cpp/lib");
    std::fs::rename(lib.join("libkernels.so"), lib.join("libkernels-v79.so")).unwrap();
    let message = scratch.failure(&record("", "run.log", ""), 1);
    assert!(
        message.contains("asks for libkernels.so") && message.contains("has libkernels-v79.so"),
        "{message}"
    );
}

#[test]
fn hazards_need_the_emulator_and_perf_is_warned_of() {
    let scratch = with_package();
    assert!(scratch.failure("record --hazards -o run.log -- true", 2).contains("add --target emulator"));
    let message = scratch.failure(&format!("record {ON_EMULATOR} -o run.log -- test-backend-ops perf"), 1);
    assert!(message.contains("only repeats the same work"), "{message}");
}
